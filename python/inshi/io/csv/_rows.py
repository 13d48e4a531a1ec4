"""Splits normalized text into rows of any lengths, for the sample and for ragged blocks."""

import csv
import io
from typing import NamedTuple

from inshi.io.csv._decoding import TextBlock


class Row(NamedTuple):
    #: The number of its first line in the file, from 1.
    line: int
    cells: list[str]


def split_rows(block: TextBlock, delimiter: str) -> list[Row]:
    """Return the rows of `block` that have a non-empty cell. The cells are trimmed."""
    # The limit is the process's, so it is only ever raised: another thread may be reading.
    csv.field_size_limit(max(csv.field_size_limit(), len(block.text)))
    reader = csv.reader(io.StringIO(block.text.decode()), delimiter=delimiter)
    rows = []
    line_number = block.first_line
    for padded_cells in reader:
        if any(cells := list(map(str.strip, padded_cells))):
            rows.append(Row(line_number, cells))
        line_number = block.first_line + reader.line_num
    return rows
