"""The first pass over a recommender's events, which finds their ids and counts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask import delayed
from dask.delayed import Delayed
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import resolve_thread_count
from inshi.base import NO_POSITIVES_MESSAGE, EntitySummary, InteractionSchema
from inshi.dask._graphs import reduce_tree
from inshi.dask._partitions import Partitions, compute_offsets, count_rows
from inshi.dask._session import ClusterSession
from inshi.data import (
    NO_INDEX,
    FloatArray,
    Frame,
    IndexArray,
    as_blocks,
    as_floats,
    as_weights,
    check_sparse,
    read_required_ids,
)
from inshi.encoding import IdVocabulary, OneHot, ValueCounts, merge_value_counts
from inshi.io import Examples

ROLES = "user", "item"

#: The column and the ids of the users, and of the items.
type Vocabularies = Sequence[tuple[str, IdVocabulary]]


class IndexedPartition(NamedTuple):
    users: IndexArray
    items: IndexArray
    values: FloatArray


class EventStatistics(NamedTuple):
    #: The users and the items. Their counts include events of weight zero.
    entities: tuple[EntitySummary, EntitySummary]
    #: Each partition's first event, among those of positive weight, followed by their total.
    event_offsets: list[int]
    #: Likewise for the rows of a matrix.
    row_offsets: list[int]
    #: Takes a partition, the `Vocabularies` and the partition's row offset.
    index_partition: Callable[[Examples, Vocabularies, int], IndexedPartition]
    non_outcome_columns: tuple[str, ...] = ()


def compute_event_statistics(
    session: ClusterSession, partitions: Partitions, schema: InteractionSchema
) -> EventStatistics:
    if partitions.shape is None:
        return _compute_frame_statistics(session, partitions, schema)
    return _compute_matrix_statistics(session, partitions, schema)


def _get_pair_item(index: int, pair: Any) -> Any:
    return None if pair is None else pair[index]


def _unzip_pairs(pairs: Sequence[Delayed]) -> tuple[list[Delayed], ...]:
    return tuple([delayed(_get_pair_item)(i, pair) for pair in pairs] for i in range(2))


class _FrameSummary(NamedTuple):
    weighted_row_count: int
    non_outcome_columns: list[str]


def _count_weighted_rows(partition: Examples, values: FloatArray) -> int:
    """Validate the sample weights, and count the positive ones."""
    weights = as_weights(partition.weights, len(values))
    if len(weights) == 0:
        return len(values)
    _core.check_partition(_core.Dataset(as_blocks([(values[:, None], None)]), values, weights), 1)
    return int(np.count_nonzero(weights))


def _merge_id_counts(partition_counts: Sequence[list[ValueCounts]]) -> list[ValueCounts]:
    return merge_value_counts([OneHot(role) for role in ROLES], partition_counts)


def _summarize_frame(
    schema: InteractionSchema, partition: Examples
) -> tuple[_FrameSummary, list[ValueCounts]]:
    frame = Frame(partition.X, resolve_thread_count())
    names = schema.find_id_columns(frame.names)
    values = schema.read_values(frame)
    weighted_row_count = _count_weighted_rows(partition, values)
    columns = [schema.select_training_ids(read_required_ids(frame, name), values) for name in names]
    id_counts = [ValueCounts(column, column.counts, False) for column in columns]
    summary = _FrameSummary(weighted_row_count, schema.find_non_outcome_columns(frame))
    return summary, _merge_id_counts([id_counts])


def _index_frame(
    schema: InteractionSchema, partition: Examples, vocabularies: Vocabularies, _first_row: int
) -> IndexedPartition:
    frame = Frame(partition.X, resolve_thread_count())
    users, items = (
        ids.find(frame.get_ids(name)).take(frame.get_ids(name).codes) for name, ids in vocabularies
    )
    values = schema.read_values(frame)
    is_known = (users != NO_INDEX) & (items != NO_INDEX)
    if is_known.all():
        return IndexedPartition(users, items, values)
    # Ids that occur only in non-positive implicit events are not learned.
    if not schema.is_implicit or (values[~is_known] > 0).any():
        raise ValueError("its second reading has new ids: persist data that is random")
    return IndexedPartition(users[is_known], items[is_known], values[is_known])


def _summarize_ids(value_counts: ValueCounts) -> EntitySummary:
    column = value_counts.ids
    occurs = value_counts.counts > 0
    ids = IdVocabulary.fit(column, occurs, None)
    counts = np.zeros(len(ids), np.int64)
    counts[ids.find(column)[occurs]] = value_counts.counts[occurs]
    return EntitySummary(column.name, ids, counts > 0, counts)


def _compute_frame_statistics(
    session: ClusterSession, partitions: Partitions, schema: InteractionSchema
) -> EventStatistics:
    summaries, id_counts = _unzip_pairs(partitions.map(partial(_summarize_frame, schema)))
    *summaries, totals = session.compute([*summaries, reduce_tree(id_counts, _merge_id_counts)])
    offsets = compute_offsets([summary and summary.weighted_row_count for summary in summaries])
    by_partition = [set(summary.non_outcome_columns) for summary in summaries if summary]
    non_outcomes = tuple(sorted(set().union(*by_partition)))
    schema = schema.ignore_columns(non_outcomes)
    if any(len(names) < len(non_outcomes) for names in by_partition):
        # A column was binary in some partitions only, so their counts omit rows.
        recounted = _compute_frame_statistics(session, partitions, schema)
        return recounted._replace(non_outcome_columns=non_outcomes)
    if not totals[0].counts.any():
        raise ValueError(NO_POSITIVES_MESSAGE)
    users, items = map(_summarize_ids, totals)
    index_partition = partial(_index_frame, schema)
    return EventStatistics((users, items), offsets, offsets, index_partition, non_outcomes)


def _index_matrix(
    schema: InteractionSchema, partition: Examples, _vocabularies: Vocabularies, first_row: int
) -> IndexedPartition:
    if not sparse.issparse(partition.X):
        raise TypeError("events must be a frame, or an array whose chunks are SciPy sparse")
    chunk = check_sparse(partition.X, "the matrix")
    cells = (schema.validate_matrix(chunk) if chunk.nnz else chunk).tocoo()
    users, items = (indices.astype(np.int32) for indices in cells.coords)
    return IndexedPartition(users + first_row, items, as_floats(cells.data, "the matrix"))


def _count_matrix_cells(
    schema: InteractionSchema, partition: Examples
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    users, items, _ = _index_matrix(schema, partition, (), 0)
    row_counts = np.bincount(users, minlength=count_rows(partition.X))
    return row_counts, np.bincount(items, minlength=partition.X.shape[1])


def _compute_matrix_statistics(
    session: ClusterSession, partitions: Partitions, schema: InteractionSchema
) -> EventStatistics:
    if partitions.weights[0] is not None:
        raise ValueError("sample_weight needs the events as a frame")
    by_user, by_item = _unzip_pairs(partitions.map(partial(_count_matrix_cells, schema)))
    *results, item_counts = session.compute([*by_user, reduce_tree(by_item, sum)])
    user_counts = [np.empty(0, np.int64) if counts is None else counts for counts in results]
    event_offsets = compute_offsets([int(counts.sum()) for counts in user_counts])
    row_offsets = compute_offsets([len(counts) for counts in user_counts])
    users, items = (
        EntitySummary(role, IdVocabulary.from_range(len(counts)), counts > 0, counts)
        for role, counts in zip(ROLES, (np.concatenate(user_counts), item_counts), strict=True)
    )
    index_partition = partial(_index_matrix, schema)
    return EventStatistics((users, items), event_offsets, row_offsets, index_partition)
