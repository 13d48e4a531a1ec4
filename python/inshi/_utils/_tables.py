"""Tables for a terminal."""

import math
from collections.abc import Mapping, Sequence


def format_table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a line for each row. All columns but the first are right-aligned."""
    first_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name.ljust(first_width), *map(str.rjust, cells, widths, strict=True)]).rstrip()
        for name, *cells in rows
    ]


def format_records(records: Sequence[Mapping[str, str | float]]) -> str:
    """Return a table with a row for each record, and their keys as its header. NaN is blank."""
    rows = [[format_cell(value) for value in record.values()] for record in records]
    return "\n".join(format_table([list(records[0]), *rows]))


def format_cell(value: str | float) -> str:
    """Return a string as it is, NaN as a blank, and a number to four decimals or three digits."""
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return ""
    return f"{value:.4f}" if abs(value) >= 0.01 else f"{value:.3g}"
