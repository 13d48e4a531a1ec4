"""Combines delimited text files into one table, and converts its columns to their types."""

import contextlib
import functools
from collections.abc import Collection, Iterable, Iterator, Mapping

import pyarrow as pa

from inshi._utils import FilePath
from inshi.data import combine_chunks, normalize_name, select_likely_orders, to_arrow_strings
from inshi.io._files import add_path_to_errors, format_paths
from inshi.io._names import check_same_columns
from inshi.io._source import BatchReader, TableSource, merge_batches
from inshi.io._spill import SpillFile
from inshi.io._thread_pool import ThreadPool
from inshi.io.csv._cell_parsing import ParsedCells, parse_cells
from inshi.io.csv._column_types import ColumnType, FileConventions
from inshi.io.csv._file import CsvFile
from inshi.io.csv._options import CsvOptions
from inshi.io.csv._splitting import Columns

type _BlockStore = list[pa.Table] | SpillFile


def open_csv(paths: list[str], options: CsvOptions, thread_count: int) -> TableSource:
    """Open delimited text files, gzipped or not, as one table. Only their starts are read."""
    files = [CsvFile(path, options) for path in paths]
    for file in files[1:]:
        _rename_columns(file.layout.columns, files[0].layout.columns)
    check_same_columns({path: file.layout.columns for path, file in zip(paths, files, strict=True)})
    return _CsvSource(files, format_paths(paths), options, thread_count)


def _rename_columns(columns: dict[str, int], expected_names: Collection[str]) -> None:
    """Rename the keys of `columns` that differ from an expected name only in case or spacing."""
    absent_names = {normalize_name(name): name for name in expected_names if name not in columns}
    for name in [name for name in columns if name not in expected_names]:
        if normalize_name(name) in absent_names:
            columns[absent_names.pop(normalize_name(name))] = columns.pop(name)


class _CsvSource:
    """A column's type depends on all of its cells, so every block is stored before any is returned.

    Each block is parsed as soon as it is split, on the evidence of its own cells, so that strings
    of numbers are never stored. If another block then shows that the column is text, the files are
    read again.
    """

    def __init__(
        self, files: list[CsvFile], display_name: str, options: CsvOptions, thread_count: int
    ) -> None:
        self._files = files
        self._display_name = display_name
        self._options = options
        self._thread_count = thread_count
        self.names = list(files[0].layout.columns)
        self.has_header = files[0].layout.header is not None
        self.separator: str | None = files[0].layout.dialect.separator

    def read_sample(self, name: str) -> list[str]:
        for file in self._files:
            if file.layout.sample_rows:
                return list(filter(None, file.layout.get_sample_cells(name)))
        return []

    def read_batches(self, columns: list[str], text: Collection[str]) -> list[pa.Table]:
        blocks: list[pa.Table] = []
        column_types = self._store_blocks(columns, text, blocks)
        return list(_convert_blocks(blocks, column_types))

    @contextlib.contextmanager
    def open_batches(
        self, columns: list[str], text: Collection[str], scratch_directory: FilePath | None
    ) -> Iterator[BatchReader]:
        with contextlib.closing(SpillFile(scratch_directory)) as blocks:
            column_types = self._store_blocks(columns, text, blocks)
            yield lambda: merge_batches(_convert_blocks(blocks, column_types))

    def _store_blocks(
        self, names: list[str], text: Collection[str], store: _BlockStore
    ) -> dict[str, ColumnType]:
        """Fill `store` with the parsed blocks of the columns `names`, and return their types."""
        column_types = {name: ColumnType(name, is_text=name in text) for name in names}
        for block in self._parse_blocks(column_types):
            for column_type, cells in zip(column_types.values(), block, strict=True):
                column_type.observe(cells)
            store.append(pa.Table.from_arrays([cells.values for cells in block], names))

        requested_formats = self._options.decimal, self._options.date_order
        with add_path_to_errors(self._display_name):
            for column_type in column_types.values():
                column_type.choose_format(requested_formats, lambda: self._conventions)
        if lost_names := [name for name in names if column_types[name].has_lost_strings]:
            store.clear()
            return self._store_blocks(names, {*text, *lost_names}, store)
        return column_types

    def _parse_blocks(self, column_types: Mapping[str, ColumnType]) -> Iterator[list[ParsedCells]]:
        def parse_block(columns: Columns) -> list[ParsedCells]:
            return [
                ParsedCells(strings, {}) if column_type.is_text else parse_cells(strings)
                for strings, column_type in zip(columns, column_types.values(), strict=True)
            ]

        names = list(column_types)
        with contextlib.closing(ThreadPool(self._thread_count)) as pool:
            blocks = (block for file in self._files for block in file.read_blocks(names, pool))
            yield from pool.map(parse_block, blocks)

    @functools.cached_property
    def _conventions(self) -> FileConventions:
        formats: set[str] = set()
        for layout in (file.layout for file in self._files):
            for name in layout.columns:
                cells = layout.get_sample_cells(name)
                types = parse_cells(to_arrow_strings(cells)).types or {}
                candidates = select_likely_orders(types, next(filter(None, cells), ""))
                if len(candidates) == 1:
                    formats.update(candidates)
        has_semicolons = any(file.layout.dialect.separator == ";" for file in self._files)
        return FileConventions(formats, has_semicolons)


def _convert_blocks(
    blocks: Iterable[pa.Table], column_types: Mapping[str, ColumnType]
) -> Iterator[pa.Table]:
    """Yield `blocks` with the columns' final types, or an empty table if there are none."""
    schema = pa.schema({name: column_type.data_type for name, column_type in column_types.items()})
    is_empty = True
    for block in blocks:
        is_empty = False
        if block.schema == schema:
            yield block
        else:
            columns = map(combine_chunks, block.columns)
            converted = map(ColumnType.convert, column_types.values(), columns, strict=True)
            yield pa.Table.from_arrays(list(converted), schema=schema)
    if is_empty:
        yield pa.Table.from_arrays([to_arrow_strings([])] * len(schema), schema=schema)
