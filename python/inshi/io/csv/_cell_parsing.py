"""Parses one block of a column's strings, in every format that fits all of them.

A format is "boolean", a decimal mark or a date order. The core parses plainly spelled numbers in
one pass, and Arrow ISO 8601 times. Other spellings are matched once for each distinct value.
"""

import itertools
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inshi import _core
from inshi.data import (
    DATE_ORDERS,
    DATE_PATTERN,
    NUMBER_PATTERN,
    all_match,
    get_string_buffers,
    get_string_bytes,
    get_string_offsets,
    nullify_missing_tokens,
    parse_dates_by_order,
    parse_iso_times,
)
from inshi.io.csv._options import DECIMAL_MARKS

#: Matches at least the numbers of every format, and no integer with a leading zero.
_POSSIBLE_NUMBER = re.compile(r"(?!0[0-9]+$)([\W\de]|inf(inity)?)++$", re.IGNORECASE)
_INTEGER_PATTERN = r"^[+-]?\d+$"
_BYTES_AFTER_LEADING_ZERO = list(b"0123456789xX")  # Arrow would parse 0x1F as a number
_GROUPED_DIGITS = "[1-9]\\d{{0,2}}([{}'\u2019 \u00a0\u202f]\\d{{3}})+"
_INDIAN_GROUPED_DIGITS = r"[1-9]\d?(,\d\d)+,\d{3}"
#: By decimal mark.
_NUMBER_PATTERNS = {
    ".": NUMBER_PATTERN
    + rf"|^[+-]?({_GROUPED_DIGITS.format(',')}|{_INDIAN_GROUPED_DIGITS})(\.\d+)?$",
    ",": NUMBER_PATTERN.replace(r"\.", ",") + rf"|^[+-]?{_GROUPED_DIGITS.format('.')}(,\d+)?$",
}
_CURRENCY = "[ \u00a0]?[$€£¥₹][ \u00a0]?"
_ACCOUNTING_REPLACEMENTS = (
    ("^\u2212", "-"),
    (rf"^([-(]?){_CURRENCY}|{_CURRENCY}(\)?)$", r"\1\2"),
    (r"^\((\d[\d,]*\.\d+)\)$|^(\d[\d,.]*)-$", r"-\1\2"),  # but (1995) and (0,25) are labels
)


class ParsedCells(NamedTuple):
    #: The values, if all formats agree on them. Otherwise the strings.
    values: pa.Array
    #: The type under each format that fits, or None if every cell is missing. Integers that
    #: overflow int64 have the type of the strings.
    types: Mapping[str, pa.DataType] | None
    #: For two formats, a string that they parse to different values.
    ambiguous_values: Mapping[tuple[str, str], str] = {}


def parse_cells(strings: pa.Array) -> ParsedCells:
    """Parse trimmed `strings`. A missing token becomes null if the other cells are converted."""
    plain, values = _parse_plain_cells(strings)
    match plain.type:
        case _core.PlainType.missing:
            return ParsedCells(strings, None)
        case _core.PlainType.boolean:
            return ParsedCells(values.cast(pa.bool_()), {"boolean": pa.bool_()})
        case _core.PlainType.integer:
            return ParsedCells(values, dict.fromkeys(DECIMAL_MARKS, pa.int64()))
        case _core.PlainType.decimal if plain.example_index < 0:
            return ParsedCells(values, {plain.decimal_mark: pa.float64()})

    example = strings[plain.example_index].as_py()
    if plain.type == _core.PlainType.decimal:
        types = dict.fromkeys(DECIMAL_MARKS, pa.int64()) | {plain.decimal_mark: pa.float64()}
        return ParsedCells(strings, types, {DECIMAL_MARKS: example})
    if not (_POSSIBLE_NUMBER.match(example) or re.match(DATE_PATTERN, example)):
        return ParsedCells(strings, {})
    if (times := parse_iso_times(strings)) is not None:
        return ParsedCells(times, dict.fromkeys(DATE_ORDERS, times.type))
    return _parse_distinct_cells(strings)


def convert_cells(strings: pa.Array, value_format: str, data_type: pa.DataType) -> pa.Array:
    """Return as `data_type` the `strings` that `parse_cells` kept, and that `value_format` fits."""
    plain, values = _parse_plain_cells(strings)
    if plain.type == _core.PlainType.missing:
        return pa.nulls(len(strings), data_type)
    if plain.type == _core.PlainType.decimal and plain.decimal_mark == value_format:
        return values
    distinct = _list_distinct_values(strings)
    values = _parse_by_format(distinct)[value_format].cast(data_type, safe=False)
    return values.take(pc.index_in(strings, distinct))


def _parse_plain_cells(strings: pa.Array) -> tuple[_core.PlainCells, pa.Array]:
    """Return the core's description of `strings`, and their values unless its type is `other`."""
    count = len(strings)
    validity, values = pa.allocate_buffer((count + 7) // 8), pa.allocate_buffer(8 * count)
    plain = _core.parse_plain_cells(
        *get_string_buffers(strings),
        np.frombuffer(values, np.int64),
        np.frombuffer(validity, np.uint8),
    )
    data_type = pa.float64() if plain.type == _core.PlainType.decimal else pa.int64()
    return plain, pa.Array.from_buffers(data_type, count, [validity, values])


def _parse_distinct_cells(strings: pa.Array) -> ParsedCells:
    """Return what `parse_cells` does, for numbers and dates in any spelling."""
    distinct = _list_distinct_values(strings)
    parsed = _parse_by_format(distinct)
    types = {value_format: values.type for value_format, values in parsed.items()}
    ambiguous_values = {}
    for pair in itertools.combinations(parsed, 2):
        first, second = parsed[pair[0]], parsed[pair[1]]
        if first == second:
            continue
        if pair == DECIMAL_MARKS:
            first, second = (values.cast(pa.float64(), safe=False) for values in (first, second))
        if len(differing := distinct.filter(pc.not_equal(first, second))):
            ambiguous_values[pair] = differing[0].as_py()
    if ambiguous_values or not parsed or strings.type in types.values():
        return ParsedCells(strings, types, ambiguous_values)
    values = next(iter(parsed.values()))
    return ParsedCells(values.take(pc.index_in(strings, distinct)), types)


def _list_distinct_values(strings: pa.Array) -> pa.Array:
    return nullify_missing_tokens(pc.unique(strings)).drop_null()


def _parse_by_format(strings: pa.Array) -> dict[str, pa.Array]:
    """Return the values of `strings` under each date order or decimal mark that fits them all."""
    if dates := parse_dates_by_order(strings):
        return dates
    strings = _remove_accounting_notation(strings)
    marks = [mark for mark in DECIMAL_MARKS if all_match(strings, _NUMBER_PATTERNS[mark])]
    if not marks or _has_leading_zero(strings):
        return {}
    return {mark: _parse_numbers(_normalize_marks(strings, mark)) for mark in marks}


def _has_leading_zero(strings: pa.Array) -> bool:
    data, offsets = get_string_bytes(strings), get_string_offsets(strings)
    starts = offsets[:-1][np.diff(offsets) > 1] - offsets[0]
    bytes_after_zero = data[starts[data[starts] == ord("0")] + 1]
    return bool(np.isin(bytes_after_zero, _BYTES_AFTER_LEADING_ZERO).any())


def _remove_accounting_notation(strings: pa.Array) -> pa.Array:
    """Return amounts without currency signs, and with a leading ASCII minus if negative."""
    if not pc.any(pc.match_substring_regex(strings, "[$(]|-$|[^ -~]")).as_py():
        return strings
    for pattern, replacement in _ACCOUNTING_REPLACEMENTS:
        strings = pc.replace_substring_regex(strings, pattern, replacement)
    return strings


def _normalize_marks(strings: pa.Array, decimal_mark: str) -> pa.Array:
    """Return numbers without thousands marks or a plus sign, and with a decimal point."""
    ungrouped = pc.replace_substring_regex(strings, rf"[^-\w{decimal_mark}]", "")
    return pc.replace_substring(ungrouped, ",", ".")


def _parse_numbers(strings: pa.Array) -> pa.Array:
    """Return `strings` as int64 or float64, or unchanged if an integer overflows."""
    try:
        return strings.cast(pa.int64() if all_match(strings, _INTEGER_PATTERN) else pa.float64())
    except pa.ArrowInvalid:
        return strings
