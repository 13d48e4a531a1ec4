"""Formats results as JSON, or as a table in a file."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any


def format_json(value: Any) -> str:
    return json.dumps(_convert_to_json_types(value), default=str, indent=2)


def write_records(records: Sequence[Mapping[str, Any]], path: str | None, as_json: bool) -> None:
    """Write a table with a row for each record, in the format that `write_tables` selects."""
    import pyarrow as pa

    from inshi.io import write_tables

    write_tables([pa.Table.from_pylist(records)], path, as_json=as_json)


def _convert_to_json_types(value: Any) -> Any:
    """Replace NumPy arrays and scalars with Python's, and NaN and infinity with None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _convert_to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json_types(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
