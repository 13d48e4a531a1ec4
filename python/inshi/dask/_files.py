"""Reads files as partitions, as the command line reads them. Workers must see the same paths.

Workers read Parquet directly. Text is parsed once, on the client, since a column's type depends on
all of its cells; the workers then read the batches from a scratch directory.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from dask import delayed
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi.dask._partitions import Partitions
from inshi.data import as_matrix
from inshi.io import (
    ColumnSelection,
    Examples,
    ParquetSource,
    SparseRows,
    TableFiles,
    add_directory_to_errors,
    add_path_to_errors,
    check_mixed_type_columns,
    open_parquet,
    read_parquet,
)

_CELLS_PER_PARTITION = 1 << 23


class _RowRange(NamedTuple):
    """The rows of one partition, and the function that reads them on a worker."""

    #: The name of their file or files in error messages.
    source_name: str
    first_row: int
    row_count: int
    load: Callable[[], Any]

    def format_location(self) -> str:
        if self.first_row == 0:
            return self.source_name
        return f"{self.source_name}, counting from row {self.first_row}"


def build_table_partitions(
    files: TableFiles, columns: ColumnSelection, scratch_directory: str
) -> tuple[Partitions, int]:
    """Return the partitions of a table's `columns`, and their total number of rows."""
    if isinstance(files.source, ParquetSource):
        ranges = _group_row_groups(files.source, files.paths, columns)
    else:
        ranges = _spill_text_batches(files, columns, scratch_directory)
    example_ranges = [
        row_range._replace(load=partial(_load_examples, row_range, columns))
        for row_range in ranges
        if row_range.row_count
    ]
    return _build_partitions(
        example_ranges,
        files.display_name,
        has_targets=bool(columns.target),
        has_weights=bool(columns.weight),
    )


def build_sparse_partitions(
    batches: Iterable[SparseRows], source_name: str, scratch_directory: str
) -> tuple[Partitions, int, NDArray[np.int32] | None]:
    """Return the partitions of libsvm or libffm text, their row count and each column's field."""
    saved_batches = []
    first_row = 0
    position_voter = _core.PositionVoter()
    for batch in batches:
        position_voter.add_rows(as_matrix(batch.X))
        path = os.path.join(scratch_directory, f"{first_row}.npz")
        with add_directory_to_errors(scratch_directory):
            np.savez(
                path, data=batch.X.data, indices=batch.X.indices, indptr=batch.X.indptr, y=batch.y
            )
        saved_batches.append((path, first_row, len(batch.y)))
        first_row += len(batch.y)
    # The last batch has the columns and the fields of all.
    ranges = [
        _RowRange(source_name, start, row_count, partial(_load_sparse_rows, path, batch.X.shape[1]))
        for path, start, row_count in saved_batches
    ]
    partitions, row_count = _build_partitions(
        ranges, source_name, has_targets=True, has_weights=False
    )
    fields = batch.fields
    if (positions := position_voter.get_fields(batch.X.shape[1])) is not None:
        fields = np.maximum(positions, 0)
    return partitions, row_count, fields


def _build_partitions(
    ranges: Sequence[_RowRange], source_name: str, *, has_targets: bool, has_weights: bool
) -> tuple[Partitions, int]:
    """Return the partitions of `ranges`, which load `Examples`, and their total number of rows."""
    row_count = sum(row_range.row_count for row_range in ranges)
    if row_count == 0:
        raise ValueError(f"{source_name}: there are no rows")
    tasks = [delayed(row_range.load)() for row_range in ranges]
    partitions = Partitions(
        [task[0] for task in tasks],
        [task[1] if has_targets else None for task in tasks],
        [task[2] if has_weights else None for task in tasks],
        [row_range.format_location() for row_range in ranges],
    )
    return partitions, row_count


def _group_row_groups(
    source: ParquetSource, paths: Sequence[str], columns: ColumnSelection
) -> Iterator[_RowRange]:
    """Yield runs of each file's row groups with about `_CELLS_PER_PARTITION` cells."""
    names = list(dict.fromkeys(columns.names))
    schema = source.find_common_schema(names)
    for path in paths:
        with open_parquet(path) as file:
            metadata = file.metadata
        row_groups = []
        first_row = row_count = 0
        for index in range(metadata.num_row_groups):
            row_groups.append(index)
            row_count += metadata.row_group(index).num_rows
            is_last = index + 1 == metadata.num_row_groups
            if is_last or row_count * len(names) >= _CELLS_PER_PARTITION:
                load = partial(_load_row_groups, os.path.abspath(path), row_groups, schema, names)
                yield _RowRange(path, first_row, row_count, load)
                first_row += row_count
                row_groups, row_count = [], 0


def _spill_text_batches(
    files: TableFiles, columns: ColumnSelection, scratch_directory: str
) -> Iterator[_RowRange]:
    """Write each typed batch to an Arrow file in `scratch_directory`, and yield its rows."""
    first_row = 0
    with files.open_batches(columns.names, columns.ids, scratch_directory) as batches:
        for batch in batches:
            path = os.path.join(scratch_directory, f"{first_row}.arrow")
            with (
                add_directory_to_errors(scratch_directory),
                pa.ipc.new_file(path, batch.schema) as writer,
            ):
                writer.write_table(batch)
            yield _RowRange(files.display_name, first_row, len(batch), partial(_load_batch, path))
            first_row += len(batch)


def _load_row_groups(
    path: str, row_groups: list[int], schema: pa.Schema, names: list[str]
) -> pa.Table:
    batches = read_parquet(path, schema, row_groups=row_groups)
    return pa.concat_tables(batches).combine_chunks().rename_columns(names)


def _load_batch(path: str) -> pa.Table:
    with pa.OSFile(path) as file:
        return pa.ipc.open_file(file).read_all()


def _load_examples(row_range: _RowRange, columns: ColumnSelection) -> Examples:
    table = row_range.load()
    with add_path_to_errors(row_range.source_name):
        examples = columns.split(table, row_range.first_row)
        if columns.target:
            check_mixed_type_columns(examples.X, columns.text_features, row_range.first_row)
    return examples


def _load_sparse_rows(path: str, column_count: int) -> Examples:
    with np.load(path) as file:
        y = file["y"]
        arrays = file["data"], file["indices"], file["indptr"]
    return Examples(sparse.csr_array(arrays, (len(y), column_count)), y)
