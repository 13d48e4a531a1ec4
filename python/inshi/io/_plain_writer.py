"""Writes a table of Python values as `write_tables` would, without importing Arrow."""

import os
from collections.abc import Mapping
from typing import Any

from inshi import _core
from inshi.io._output_files import open_atomic

_SEPARATORS = {"": ",", ".csv": ",", ".tsv": "\t"}


def write_plain_table(columns: Mapping[str, list[Any]], path: str | None) -> bool:
    """Write CSV or TSV that needs no quotes or escapes, or write nothing and return False."""
    separator = _SEPARATORS.get(os.path.splitext(path or "")[1])
    if separator is None:
        return False
    header = _core.format_plain_rows([[name] for name in columns], separator)
    rows = _core.format_plain_rows(list(columns.values()), separator)
    if header is None or rows is None:
        return False
    with open_atomic(path) as file:
        file.writelines([header, rows])
    return True
