"""Reads Arrow columns, including columns of strings, as numbers or times."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inshi.data._buffers import to_arrow_strings, to_numpy
from inshi.data._dates import parse_times
from inshi.data._patterns import NUMBER_PATTERN, NUMERIC_MISSING_TOKENS
from inshi.data._strings import all_match, find_first_mismatch

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
DASK_STRING_ADVICE = (
    "Dask does this by default: call dask.config.set({'dataframe.convert-string': False}) "
    "before creating the frame"
)

_STRINGIFIED_LIST_PATTERN = (
    r"""(?s)^(\[(\s*(['"].*['"]|[-+.\de,\s]*|np\..*))\]"""
    r"""|[({](['"].*['"],?|[-+.\d]+,[-+.\de,\s]*)?[)}]|set\(\))$"""
)
_LIST_TYPES = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)


def is_string_type(data_type: pa.DataType) -> bool:
    return data_type in (pa.string(), pa.large_string(), pa.string_view())


def is_time_type(data_type: pa.DataType) -> bool:
    """Return whether `data_type` is a timestamp or a date."""
    return bool(pa.types.is_timestamp(data_type) or pa.types.is_date(data_type))


def is_list_type(data_type: pa.DataType) -> bool:
    return isinstance(data_type, _LIST_TYPES)


def is_stringified_lists(strings: pa.Array) -> bool:
    """Return whether there are values, and each is the `str` of a list, tuple, set or array."""
    return strings.null_count < len(strings) and all_match(strings, _STRINGIFIED_LIST_PATTERN)


def nullify_missing_tokens(strings: pa.Array) -> pa.Array:
    """Trim whitespace, and replace each of `NUMERIC_MISSING_TOKENS`, in any case, with null."""
    trimmed = pc.utf8_trim_whitespace(strings.cast(pa.large_string()))
    is_missing = pc.is_in(pc.ascii_lower(trimmed), to_arrow_strings(NUMERIC_MISSING_TOKENS))
    return pc.if_else(is_missing, pa.NA, trimmed)


def as_times(column: pa.Array, name: str) -> pa.Array:
    """Convert the column `name` to timestamps. Strings are parsed."""
    if is_string_type(column.type):
        times = parse_times(nullify_missing_tokens(column), name)
        if times is not None:
            return times
    elif pa.types.is_timestamp(column.type):
        return column
    elif pa.types.is_date(column.type):
        return column.cast(pa.timestamp("s"))
    elif pc.all(pc.is_null(column, nan_is_null=True), min_count=0).as_py():
        return pa.nulls(len(column), pa.timestamp("s"))
    raise ValueError(f"column {name!r} must hold dates, but starts with {column[:3].to_pylist()}")


def as_numbers(column: pa.Array, name: str) -> NDArray[np.float64]:
    """Convert the column `name` to finite numbers, with NaN for a missing value.

    Strings are parsed. A time becomes seconds since 1970, and a duration seconds.
    """
    if pa.types.is_float64(column.type):
        return _check_finite(to_numpy(column), name)
    if is_string_type(column.type):
        column = _parse_numbers_or_times(nullify_missing_tokens(column), name)
    if is_time_type(column.type):
        column = as_times(column, name)
    ticks_per_second = 1
    if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
        ticks_per_second = TICKS_PER_SECOND[column.type.unit]
        column = column.cast(pa.int64())
    try:
        numbers = to_numpy(column.cast(pa.float64(), safe=False))
    except pa.ArrowException:
        raise TypeError(f"column {name!r} must hold numbers, not {column.type}") from None
    return _check_finite(numbers if ticks_per_second == 1 else numbers / ticks_per_second, name)


def _check_finite(numbers: NDArray[np.float64], name: str) -> NDArray[np.float64]:
    if np.count_nonzero(is_infinite := np.isinf(numbers)):
        raise ValueError(f"column {name!r} contains infinity at row {is_infinite.argmax()}")
    return numbers


def _parse_numbers_or_times(strings: pa.Array, name: str) -> pa.Array:
    """Return timestamps, or else `strings` once it is certain that they cast to numbers."""
    if all_match(strings, NUMBER_PATTERN):
        return strings
    if (times := parse_times(strings, name)) is not None:
        return times
    row = find_first_mismatch(strings, NUMBER_PATTERN)
    value = strings[row].as_py()
    raise ValueError(f"column {name!r} must hold numbers, but row {row} has {value!r}")
