"""Formats the rows of a table as JSON objects, a column at a time."""

import datetime as dt
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from inshi.data import (
    combine_chunks,
    fill_null,
    get_string_bytes,
    is_list_type,
    to_arrow_scalar,
    to_arrow_strings,
)

_TEXT = pa.large_string()
_ESCAPED_CHARACTERS = b'\\"' + bytes(range(ord(" ")))  # the backslash must be replaced first
_ESCAPED_BYTE = re.compile(rb"""[^ -~]|[\\'"]""")


def format_json_rows(table: pa.Table, prefix: str) -> pa.Array:
    """Return a JSON object for each row, after `prefix`."""
    columns = list(map(combine_chunks, table.columns))
    try:
        return _format_objects(table.column_names, columns, prefix)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OverflowError) as error:
        raise ValueError(f"the table cannot be written as JSON: {error}") from None


def _concatenate(*parts: pa.Array | str) -> pa.Array:
    """Concatenate strings row by row. The result is null where any part is."""
    arguments = (to_arrow_scalar(part) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*arguments)


def _format_objects(names: Sequence[str], columns: Sequence[pa.Array], prefix: str) -> pa.Array:
    parts: list[pa.Array | str] = []
    for name, column in zip(names, columns, strict=True):
        start = "," if parts else prefix + "{"
        parts += f"{start}{json.dumps(name, ensure_ascii=False)}:", _format_values(column)
    return _concatenate(*parts, "}")


def _format_values(values: pa.Array) -> pa.Array:
    return fill_null(_format_present_values(values), "null")


def _format_present_values(values: pa.Array) -> pa.Array:
    """Return the JSON of each value. It is null for a null, NaN or infinity."""
    data_type = values.type
    if pa.types.is_dictionary(data_type):
        return _format_present_values(values.dictionary).take(values.indices)
    if isinstance(data_type, pa.JsonType):
        return values.storage.cast(_TEXT)
    if isinstance(values, pa.ExtensionArray) and data_type != pa.uuid():
        return _format_present_values(values.storage)
    if pa.types.is_floating(data_type):
        return _format_floats(values.cast(pa.float64()))
    if pa.types.is_struct(data_type):
        objects = _format_objects(data_type.names, values.flatten(), "")
        return pc.if_else(values.is_valid(), objects, pa.NA)
    if pa.types.is_map(data_type):
        keys = _quote_strings(_convert_to_strings(values.keys))
        members = _concatenate(keys, ":", _format_values(values.items))
        return _join_elements("{", values, members, "}")
    if is_list_type(data_type):
        lists = values.cast(pa.large_list(data_type.value_type))
        return _join_elements("[", lists, _format_values(lists.values), "]")
    literal_tests = pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null
    if any(test(data_type) for test in literal_tests):
        return values.cast(_TEXT)
    return _quote_strings(_convert_to_strings(values))


def _format_floats(values: pa.Array) -> pa.Array:
    """An integral value keeps its `.0`, so that a JSON parser gives the column one type."""
    strings = pc.if_else(pc.is_finite(values), values, pa.NA).cast(_TEXT)
    is_integral = pc.ascii_is_decimal(pc.ascii_ltrim(strings, "-"))
    if is_integral.true_count == 0:
        return strings
    return pc.if_else(is_integral, _concatenate(strings, ".0"), strings)


def _join_elements(opening: str, lists: pa.Array, elements: pa.Array, closing: str) -> pa.Array:
    """Return each list's `elements`, which correspond to ``lists.values``, between brackets."""
    element_lists = pa.LargeListArray.from_arrays(lists.offsets.cast(pa.int64()), elements)
    joined = pc.binary_join(element_lists, to_arrow_scalar(","))
    return pc.if_else(lists.is_valid(), _concatenate(opening, joined, closing), pa.NA)


def _quote_strings(strings: pa.Array) -> pa.Array:
    data = get_string_bytes(strings).tobytes()
    for character in (chr(byte) for byte in _ESCAPED_CHARACTERS if byte in data):
        strings = pc.replace_substring(strings, character, json.dumps(character)[1:-1])
    return _concatenate('"', strings, '"')


def _convert_to_strings(values: pa.Array) -> pa.Array:
    """Return the text of scalars. A time has no trailing zeros, and is in UTC if it has a zone."""
    data_type = values.type
    if pa.types.is_timestamp(data_type) and data_type.tz:
        return _concatenate(_convert_to_strings(values.cast(pa.timestamp(data_type.unit))), "+00")
    if pa.types.is_timestamp(data_type) or pa.types.is_time(data_type):
        strings = values.cast(_TEXT)
        return (
            strings if data_type.unit == "s" else pc.ascii_rtrim(pc.ascii_rtrim(strings, "0"), ".")
        )
    if pa.types.is_duration(data_type):
        return _map_values(_format_duration, values.cast(pa.duration("us"), safe=False))
    if data_type == pa.uuid():
        return _map_values(str, values)
    if "binary" in str(data_type):
        return _map_values(_format_bytes, values)
    return values.cast(_TEXT)


def _map_values(format_value: Callable[[Any], str], values: pa.Array) -> pa.Array:
    strings = ["" if value is None else format_value(value) for value in values.to_pylist()]
    return pc.if_else(values.is_valid(), to_arrow_strings(strings), pa.NA)


def _format_duration(duration: dt.timedelta) -> str:
    """Return hours, minutes and seconds, as in ``-48:00:03.5``."""
    hours, rest = divmod(abs(duration), dt.timedelta(hours=1))
    minutes, seconds = divmod(rest.total_seconds(), 60)
    text = f"{hours:02}:{minutes:02.0f}:{seconds:09.6f}".rstrip("0").removesuffix(".")
    return f"-{text}" if duration.days < 0 else text


def _format_bytes(data: bytes) -> str:
    return _ESCAPED_BYTE.sub(lambda byte: rb"\x%02X" % ord(byte[0]), data).decode()
