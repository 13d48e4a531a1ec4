"""What fitting an encoder needs of the partitions: a sample of rows, and all the value counts."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import dask
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from inshi._utils import resolve_thread_count
from inshi.dask._graphs import reduce_tree
from inshi.dask._partitions import Partitions, count_rows
from inshi.dask._session import ClusterSession
from inshi.data import (
    DASK_STRING_ADVICE,
    Frame,
    all_match,
    as_floats,
    check_sparse,
    is_frame,
    is_id_name,
    is_string_type,
    is_stringified_lists,
)
from inshi.encoding import (
    CategoricalFeature,
    Encoder,
    ValueCounts,
    count_values,
    get_sample_size,
    merge_value_counts,
)
from inshi.io import Examples


def draw_sample(session: ClusterSession, partitions: Partitions, row_count: int) -> Any:
    """Return a uniform sample of all `row_count` rows, as an Arrow table or a CSR matrix."""
    tasks = partitions.map(partial(_sample_partition, row_count), each=range(len(partitions.X)))
    samples = [sample for sample in session.compute(tasks) if sample is not None]
    if is_frame(samples[0]):
        return pa.concat_tables(samples, promote_options="permissive")
    return sparse.vstack(samples, format="csr")


def check_sample(sample: Any, encoder: Encoder | None) -> None:
    """Raise `ValueError` unless a model with the parameter `encoder` can encode these rows."""
    if encoder is not None and not is_frame(sample):
        raise ValueError("the model encodes named columns, so the data must be a frame")
    if is_frame(sample) and getattr(encoder, "features", None) is None:
        _reject_stringified_objects(sample)


def count_all_values(
    session: ClusterSession, partitions: Partitions, features: Sequence[CategoricalFeature]
) -> list[ValueCounts]:
    tasks = partitions.map(partial(_count_partition_values, features))
    total = reduce_tree(tasks, partial(merge_value_counts, features))
    return list(session.compute([total])[0])


def as_csr(X: Any) -> sparse.csr_array:
    X = check_sparse(X, "X").tocsr() if sparse.issparse(X) else as_floats(np.asarray(X), "X")
    return sparse.csr_array(X)


def _sample_partition(total_row_count: int, partition: Examples, seed: int) -> Any:
    """Return the partition's part of a uniform sample of all rows, and at least one row."""
    row_count = count_rows(partition.X)

    def draw_row_indices(mean_row_length: float) -> NDArray[np.intp]:
        fraction = get_sample_size(mean_row_length) / total_row_count
        priorities = np.random.default_rng(seed).random(row_count)
        return np.flatnonzero(priorities <= max(fraction, priorities.min()))

    if not is_frame(partition.X):
        matrix = as_csr(partition.X)
        return matrix[draw_row_indices(matrix.nnz / row_count)]
    frame = Frame(partition.X, 1)
    table = pa.table({name: frame.get_column(name) for name in frame.names})
    return table.take(draw_row_indices(len(frame.names)))


def _reject_stringified_objects(sample: pa.Table) -> None:
    """The automatic encoder would treat each stringified list or `Decimal` as one category."""
    if dask.config.get("dataframe.convert-string") is False:
        return
    for name, column in zip(sample.column_names, sample.columns, strict=True):
        if not is_string_type(column.type) or column.null_count == len(column):
            continue
        has_decimals = not is_id_name(name) and all_match(column, r"^-?\d+\.\d+$")
        if has_decimals or is_stringified_lists(column):
            raise ValueError(
                f"column {name!r} holds {'decimals' if has_decimals else 'lists'} that were "
                f"converted to strings. {DASK_STRING_ADVICE}"
            )


def _count_partition_values(
    features: Sequence[CategoricalFeature], partition: Examples
) -> list[ValueCounts]:
    return count_values(features, [partition.X], resolve_thread_count())
