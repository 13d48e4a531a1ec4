"""Recognizes files that only resemble a table, so that the error can name the cause."""

import itertools
import re
from collections.abc import Sequence

from inshi.io.csv._dialect import WHITE_SPACE, Dialect
from inshi.io.csv._rows import Row
from inshi.io.csv._sample import Sample

_FORMAT_SIGNATURES = {
    "a workbook or a zip archive": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "JSON": rb'[\[\s]*\{\s*"[^"]*"\s*:',
    "a Matrix Market file": rb"%%MatrixMarket",
}
#: A file with two row widths is more likely a table with a ragged row.
_MIN_LIST_WIDTHS = 3


def check_no_other_format(first_bytes: bytes) -> None:
    for description, signature in _FORMAT_SIGNATURES.items():
        if re.match(signature, first_bytes):
            raise ValueError(f"this is {description}: save the table in it as CSV or Parquet")


def check_no_count_lines(rows: Sequence[Row], separator: str) -> None:
    """Reject short lines of integers above a table, which could also be truncated rows of it."""
    width = len(rows[-1].cells)

    def is_count_line(row: Row) -> bool:
        return len(row.cells) < width and "".join("".join(row.cells).split()).isdecimal()

    count_rows = list(itertools.takewhile(is_count_line, rows))
    table = rows[len(count_rows) :]
    if 0 < len(count_rows) < len(table) and all(len(row.cells) == width for row in table):
        raise ValueError(
            f"line {rows[0].line}, {separator.join(rows[0].cells)!r}, has fewer cells than the "
            f"{width} of the table that starts at line {table[0].line}: if the lines above it are "
            f"counts, remove them, as `tail -n +{table[0].line}` does"
        )


def check_no_item_lists(rows: Sequence[Row], sample: Sample, separator: str) -> None:
    """Reject `rows` of `sample` that are a unique id followed by any number of ids."""
    if separator == "\t" and " " in sample.text and all(len(row.cells) == 1 for row in rows):
        separator = WHITE_SPACE
        rows = sample.split_rows(Dialect(separator))
    if len({len(row.cells) for row in rows}) < _MIN_LIST_WIDTHS:
        return
    id_lists = [list(filter(None, row.cells)) for row in rows]
    lengths = set(map(len, id_lists))
    if (
        len(lengths) >= _MIN_LIST_WIDTHS
        and len({ids[0] for ids in id_lists}) == len(id_lists)
        and all(re.fullmatch(r"[-\w]*\d[-\w]*", cell) for ids in id_lists for cell in ids)
    ):
        raise ValueError(
            f"its lines have {min(lengths)} to {max(lengths)} cells, as in a file with one line "
            f"for each user and all of that user's items: {format_item_lists_remedy(separator)}"
        )


def format_item_lists_remedy(separator: str = WHITE_SPACE) -> str:
    """Return advice on converting a file with one line for each user to one for each event."""
    option = "" if separator == WHITE_SPACE else f"-F {separator!r} "
    return (
        "write one row for each user and item, as "
        f"""`awk {option}'{{for (i = 2; i <= NF; i++) print $1 "," $i}}'` does"""
    )
