"""Reads the data rows of one delimited text file, as strings."""

import functools
import gzip
import os
from collections.abc import Iterable, Iterator, Sequence
from string.templatelib import Template

import pyarrow as pa
import pyarrow.compute as pc

from inshi._utils import Parameter, ParameterError
from inshi.data import combine_chunks, fill_null, to_arrow_scalar
from inshi.io._files import open_data
from inshi.io._formulas import is_escaped_output, unescape_formulas
from inshi.io._thread_pool import ThreadPool
from inshi.io.csv._decoding import TextBlock, decode_blocks
from inshi.io.csv._dialect import WHITE_SPACE, normalize_blocks
from inshi.io.csv._header import is_total_row
from inshi.io.csv._layout import Layout, infer_layout
from inshi.io.csv._options import CsvOptions
from inshi.io.csv._rows import Row, split_rows
from inshi.io.csv._sample import Sample
from inshi.io.csv._separator import SEPARATORS
from inshi.io.csv._splitting import Columns, split_columns, transpose_rows
from inshi.io.csv._unsupported import check_no_other_format

_BLOCK_BYTES = 2 << 20
#: A small file has smaller blocks, so that threads can share it.
_MIN_BLOCK_COUNT = 8
_MIN_BLOCK_BYTES = 512 << 10
#: A block has a fixed cost for each column, so its limits grow by a step for this many.
_COLUMNS_PER_BLOCK_STEP = 32
_MAX_BLOCK_STEPS = 16


class CsvFile:
    """A delimited text file. Opening it reads only the sample, and infers `layout`."""

    def __init__(self, path: str, options: CsvOptions) -> None:
        self._path = path
        self._encoding = options.encoding
        with open_data(path) as file:
            check_no_other_format(file.read(64))
            file.seek(0)
            self.layout = infer_layout(Sample(file, options.encoding), options)
        self._width = self.layout.width
        self._column_indices = set(self.layout.columns.values())

    def read_blocks(self, names: Sequence[str], pool: ThreadPool) -> Iterator[Columns]:
        """Yield non-empty blocks of the trimmed cells of columns `names`. Empty cells are null."""
        layout = self.layout
        is_escaped = layout.header is not None and is_escaped_output(layout.header)
        for columns in _drop_total_row(self._split_blocks(pool), layout):
            selected = [columns[layout.columns[name]] for name in names]
            yield list(map(_unescape_formulas, selected)) if is_escaped else selected

    def _choose_block_bytes(self) -> int:
        """The thread count is not used, so that batches are the same at any."""
        steps = min(1 + self._width // _COLUMNS_PER_BLOCK_STEP, _MAX_BLOCK_STEPS)
        block_bytes = max(os.path.getsize(self._path) // _MIN_BLOCK_COUNT, steps * _MIN_BLOCK_BYTES)
        return min(block_bytes, steps * _BLOCK_BYTES)

    def _split_blocks(self, pool: ThreadPool) -> Iterator[Columns]:
        with open_data(self._path) as file:
            blocks = decode_blocks(
                file, self._encoding, self._choose_block_bytes(), self.layout.first_data_line
            )
            blocks = normalize_blocks(blocks, self.layout.dialect)
            try:
                yield from pool.map(self._split_block, blocks)
            except ValueError:
                # Corruption may be the cause, and gzip verifies its checksum only at the end.
                while isinstance(file, gzip.GzipFile) and file.read(_BLOCK_BYTES):
                    pass
                raise

    def _split_block(self, block: TextBlock) -> Columns:
        """Return the data rows of a normalized block, with a column for each cell index."""
        layout = self.layout
        columns = split_columns(block, layout.dialect.delimiter)
        if not self._fits_layout(columns):
            rows = split_rows(block, layout.dialect.delimiter)
            self._check_rows(rows)  # which passes if the rows differ only in empty cells
            columns = transpose_rows(rows, self._width)
        columns = _drop_empty_rows(columns[: self._width])
        if layout.header is not None and layout.is_header_unlike_data:
            columns = _drop_repeated_headers(columns, layout.header)
        return columns

    def _fits_layout(self, columns: Columns) -> bool:
        """Return whether `columns` include all those of the layout, and any other is empty."""
        other_indices = set(range(len(columns))) - self._column_indices
        return len(columns) >= self._width and all(
            columns[index].null_count == len(columns[index]) for index in other_indices
        )

    def _check_rows(self, rows: Iterable[Row]) -> None:
        """Raise for the first of `rows` that is short, or has a value outside the columns."""
        for row in rows:
            filled_indices = (index for index, cell in enumerate(row.cells) if cell)
            if len(row.cells) < self._width or not self._column_indices.issuperset(filled_indices):
                raise ParameterError(_format_ragged_row_error(row, self.layout))


def _format_ragged_row_error(row: Row, layout: Layout) -> Template:
    reference = layout.reference_row
    separator = layout.dialect.separator
    cell_count = len(row.cells)
    location = f"line {row.line}, {separator.join(row.cells)[:60]!r},"
    remedy = t"pass {Parameter('names', 'a,b,...')} for all {cell_count}"
    if cell_count == len(reference.cells):
        return t"{location} has a value in a column with no name: {remedy}"
    if all(len(cells) == cell_count for cells in layout.sample_rows):
        return t"{location} has {cell_count} cells under {len(reference.cells)} names: {remedy}"
    message = (
        t"{location} has {cell_count} {'cell' if cell_count == 1 else 'cells'} where line "
        t"{reference.line} has {layout.width}: correct it"
    )
    for candidate in (*SEPARATORS, WHITE_SPACE):
        if candidate != separator and any(candidate in cell for cell in row.cells):
            return (
                t"{message} or, if {separator!r} does not separate the cells, "
                t"pass {Parameter('separator', candidate)}, or whichever does"
            )
    return message


def _unescape_formulas(cells: pa.Array) -> pa.Array:
    return combine_chunks(unescape_formulas(pa.chunked_array([cells])))


def _drop_empty_rows(columns: Columns) -> Columns:
    if any(column.null_count == 0 for column in columns):
        return columns
    is_filled = functools.reduce(pc.or_, (column.is_valid() for column in columns))
    return [column.filter(is_filled) for column in columns] if is_filled.false_count else columns


def _drop_repeated_headers(columns: Columns, header: list[str]) -> Columns:
    """Return `columns` without the rows that equal `header`, which concatenated files have."""
    is_header = to_arrow_scalar(True)
    for column, name in reversed(list(zip(columns, header, strict=False))):
        is_header = pc.and_(is_header, pc.equal(fill_null(column, ""), to_arrow_scalar(name)))
        if is_header.true_count == 0:
            return columns
    is_data = pc.invert(is_header)
    return [column.filter(is_data) for column in columns]


def _drop_total_row(blocks: Iterable[Columns], layout: Layout) -> Iterator[Columns]:
    """Yield the non-empty `blocks`, without the file's last row if it holds totals."""
    previous = None
    for columns in filter(lambda columns: len(columns[0]), blocks):
        if previous is not None:
            yield previous
        previous = columns
    if previous is None:
        return
    if not is_total_row([column[-1].as_py() or "" for column in previous], layout.sample_rows):
        yield previous
    elif len(previous[0]) > 1:
        yield [column[:-1] for column in previous]
