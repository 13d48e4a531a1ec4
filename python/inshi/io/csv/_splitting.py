"""Splits normalized text into columns of trimmed strings, with Arrow's CSV reader."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from inshi import _core
from inshi.data import combine_chunks, get_string_buffers, to_arrow_strings
from inshi.io.csv._decoding import TextBlock
from inshi.io.csv._rows import Row

#: The cells of a block. Unlike a table, a list has no cost for each of thousands of columns.
type Columns = list[pa.Array]

_STRING_CONVERSION = pyarrow.csv.ConvertOptions(
    check_utf8=False,  # decoding did
    default_column_type=pa.large_string(),
    null_values=[""],
    strings_can_be_null=True,
)


def split_columns(block: TextBlock, delimiter: str) -> Columns:
    """Return the columns of `block`, or none if its rows differ in length. Empty cells are null."""
    options = pyarrow.csv.ReadOptions(
        use_threads=False, block_size=len(block.text) + 1, autogenerate_column_names=True
    )
    dialect = pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    # Held until the reader is gone: the thread that reads ahead must not need the GIL to free it.
    text = pa.py_buffer(block.text)
    try:
        table = pyarrow.csv.read_csv(text, options, dialect, _STRING_CONVERSION)
    except pa.ArrowInvalid:
        return []
    return [_trim_cells(combine_chunks(column)) for column in table.columns]


def transpose_rows(rows: Sequence[Row], column_count: int) -> Columns:
    """Return the first `column_count` columns of `rows`, as `split_columns` would."""
    columns = ([row.cells[index] for row in rows] for index in range(column_count))
    return [_nullify_empty_cells(to_arrow_strings(cells)) for cells in columns]


def _trim_cells(cells: pa.Array) -> pa.Array:
    if not _core.has_padded_cell(*get_string_buffers(cells)):
        return cells
    return _nullify_empty_cells(pc.utf8_trim_whitespace(cells))


def _nullify_empty_cells(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.binary_length(cells).cast(pa.bool_()), cells, pa.NA)
