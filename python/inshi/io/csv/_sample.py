"""The first lines of a file, from which its dialect and layout are inferred."""

import io
from collections import Counter
from collections.abc import Sequence
from typing import IO

from inshi.io.csv._decoding import TextBlock, decode_blocks
from inshi.io.csv._dialect import Dialect, normalize_blocks
from inshi.io.csv._rows import Row, split_rows

MAX_TITLE_ROWS = 30
_MAX_LINES = 1000
_MAX_BYTES = 100_000
_BLOCK_BYTES = 1 << 16


class Sample:
    """Up to 1,000 non-empty lines. If they are long, just more than a title can have."""

    def __init__(self, file: IO[bytes], encoding: str) -> None:
        self.text = b"".join(_read_first_lines(file, encoding)).decode()
        self.lines = self.text.split("\n")[:-1]
        self._rows: dict[Dialect, list[Row]] = {}

    def split_rows(self, dialect: Dialect) -> list[Row]:
        """Return the non-empty rows that the sample has in `dialect`."""
        if dialect not in self._rows:
            blocks = normalize_blocks([TextBlock(self.text.encode())], dialect)
            self._rows[dialect] = [
                row for block in blocks for row in split_rows(block, dialect.delimiter)
            ]
        return self._rows[dialect]


def find_modal_width(rows: Sequence[Row]) -> tuple[int, int]:
    """Return the most frequent number of cells above one, and how many rows have it.

    The width of a later row wins a tie, since a title comes first.
    """
    widths = Counter([len(row.cells) for row in reversed(rows)])
    del widths[1]
    return widths.most_common(1)[0] if widths else (1, 0)


def _read_first_lines(file: IO[bytes], encoding: str) -> list[bytes]:
    lines = []
    non_empty_count = byte_count = 0
    for block in decode_blocks(file, encoding, _BLOCK_BYTES):
        for line in io.BytesIO(block.text):
            lines.append(line)
            byte_count += len(line)
            if line.lstrip(b" \t,;|\n"):
                non_empty_count += 1
            is_long = byte_count > _MAX_BYTES and non_empty_count > MAX_TITLE_ROWS
            if non_empty_count >= _MAX_LINES or is_long:
                return lines
    return lines
