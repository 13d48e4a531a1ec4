"""Reads a file that needs nothing but splitting, without importing NumPy or Arrow."""

import codecs
import re
from typing import NamedTuple

from inshi.io.csv._dialect import Dialect
from inshi.io.csv._header import is_total_row
from inshi.io.csv._layout import infer_layout
from inshi.io.csv._options import CsvOptions
from inshi.io.csv._sample import Sample
from inshi.io.csv._unsupported import check_no_other_format

_INFERRED_OPTIONS = CsvOptions(None, None, None, "utf-8", None, None)
_PLAIN_DIALECTS = (Dialect(","), Dialect("\t"))
_SPECIAL_BYTES = (b'"', b"\r", b"\0", codecs.BOM_UTF8)
#: One cell like this can make the general reader take the point of 1.234 for a thousands mark.
_DECIMAL_COMMA_PATTERN = r"\d(,\d|\.\d{3}\.\d{3})"


class PlainTable(NamedTuple):
    """A table without quotes. Whoever splits `lines` must check each one's number of cells."""

    names: list[str]
    has_header: bool
    separator: str
    #: The rows in UTF-8. Each ends in a line feed.
    lines: bytes
    may_have_decimal_commas: bool

    def list_cells(self, name: str) -> list[str]:
        """Return one column. Raise `ValueError` if it is absent, or has an empty or padded cell."""
        index = self.names.index(name)
        rows = [line.split(self.separator) for line in self.lines.decode().split("\n")[:-1]]
        if set(map(len, rows)) != {len(self.names)}:
            raise ValueError("the rows differ in length")
        cells = [row[index] for row in rows]
        if not all(cells) or list(map(str.strip, cells)) != cells:
            raise ValueError(f"column {name!r} has an empty or padded cell")
        return cells


def read_plain_table(path: str) -> PlainTable:
    """Read comma- or tab-separated UTF-8 text, with the layout that `open_csv` would infer.

    Raises
    ------
    ValueError
        If the file has anything but an optional header and rows, such as quotes, a title or totals.
    """
    with open(path, "rb") as file:
        check_no_other_format(file.peek(64))
        # The layout needs only the start, so another format is rejected before it is read whole.
        layout = infer_layout(Sample(file, "utf-8"), _INFERRED_OPTIONS)
        file.seek(0)
        text = file.read()
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n")
    if not text.endswith(b"\n"):
        text += b"\n"
    if not text.isascii():
        text.decode()  # which validates it

    names = list(layout.columns)
    has_header = layout.header is not None
    separator = layout.dialect.separator
    header_line = text[: text.index(b"\n") + 1] if has_header else b""
    lines = text[len(header_line) :]
    last_row = lines[lines.rfind(b"\n", 0, -1) + 1 :].decode().split(separator)
    last_row = list(map(str.strip, last_row))
    is_plain = (
        layout.dialect in _PLAIN_DIALECTS
        and layout.first_data_line == 1 + has_header
        and len(names) == layout.width == len(last_row)
        and not any(special in text for special in _SPECIAL_BYTES)
        and any(last_row)
        and not is_total_row(last_row, layout.sample_rows)
        and not (has_header and _may_repeat_header(text, names[0], separator))
    )
    if not is_plain:
        raise ValueError(f"{path} is not a plain table")
    sample = "\n".join(map("\n".join, layout.sample_rows))
    has_decimal_commas = re.search(_DECIMAL_COMMA_PATTERN, sample) is not None
    return PlainTable(names, has_header, separator, lines, has_decimal_commas)


def _may_repeat_header(text: bytes, first_name: str, separator: str) -> bool:
    ending = separator if separator.encode() in text[: text.index(b"\n")] else "\n"
    return f"\n{first_name}{ending}".encode() in text
