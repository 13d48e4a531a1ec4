"""Parses columns of dates in the common formats, and infers the order of day, month and year."""

import contextlib
import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inshi.data._patterns import DATE_ORDERS, DATE_PATTERN
from inshi.data._strings import PREFIX_LENGTH, all_match

_SUBMICROSECOND_PATTERN = r"\.\d{6}\d*[1-9]"
_MONTHS = "january february march april may june july august september october november december"
#: The number of each month, by its name and by each abbreviation of three or more letters.
_MONTH_NUMBERS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in range(3, len(name) + 1)
}

#: The strings that each named group of `DATE_PATTERN` captured.
type _Groups = dict[str, pa.Array]


def parse_times(strings: pa.Array, name: str) -> pa.Array | None:
    """Return the timestamps of column `name`, or None unless every non-null value is a date.

    Raises
    ------
    ValueError
        If the column is valid both day-first and month-first, with different results.
    """
    if not all_match(strings[:PREFIX_LENGTH], DATE_PATTERN):
        return None
    if (times := parse_iso_times(strings)) is not None:
        return times
    distinct = pc.unique(strings).drop_null()
    if len(distinct) == 0:
        return pa.nulls(len(strings), pa.timestamp("us"))
    if not (times_by_order := parse_dates_by_order(distinct)):
        return None
    orders = select_likely_orders(times_by_order, distinct[0].as_py())
    times, *alternatives = (times_by_order[order] for order in orders)
    for alternative in alternatives:
        if alternative != times:
            example = distinct.filter(pc.not_equal(times, alternative))[0]
            raise ValueError(
                f"column {name!r} has dates such as {example} that could be day-first or "
                "month-first: write them as year-month-day"
            )
    return times.take(pc.index_in(strings, distinct))


def parse_iso_times(strings: pa.Array) -> pa.Array | None:
    """Return timestamps by Arrow's fast parser, or None unless every value is in ISO 8601."""
    prefix = strings[:PREFIX_LENGTH]
    # Arrow would compile the pattern in every call, which takes longer than matching a prefix.
    if all(map(re.compile(DATE_PATTERN, re.ASCII).match, prefix.drop_null().to_pylist())):
        for data_type in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with contextlib.suppress(pa.ArrowInvalid):
                prefix.cast(data_type)  # a cast of the whole column is slow to fail
                return strings.cast(data_type)
    return None


def parse_dates_by_order(strings: pa.Array) -> dict[str, pa.Array]:
    """Return the timestamps under each of `DATE_ORDERS` in which every value is valid.

    `strings` has no nulls. A leading four-digit year, or a month's name, fixes the order of that
    value whatever the order of the column.
    """
    if not all_match(strings[:PREFIX_LENGTH], DATE_PATTERN):
        return {}
    if (times := parse_iso_times(strings)) is not None:
        return dict.fromkeys(DATE_ORDERS, times)
    matches = pc.extract_regex(pc.ascii_lower(strings), DATE_PATTERN)
    if matches.null_count:
        return {}
    groups = {field.name: matches.field(field.name) for field in matches.type}
    has_zone = pc.any(pc.not_equal(groups["zone"], "")).as_py()
    data_type = pa.timestamp("us", "UTC" if has_zone else None)
    time_of_day = _compute_time_of_day(groups)
    candidates = {order: _compute_dates(groups, order) + time_of_day for order in DATE_ORDERS}
    return {
        order: pa.array(times, data_type)
        for order, times in candidates.items()
        if not np.isnat(times).any()
    }


def select_likely_orders(orders: Collection[str], example: str) -> list[str]:
    """Drop "ymd" from `orders`, unless it is the only one or `example` starts like "24-".

    31/01/24 is valid as a day of 2031, but two-digit years come first only before a dash.
    """
    likely_orders = [order for order in orders if order != "ymd" or re.match(r"\d\d-", example)]
    return likely_orders or list(orders)


def convert_dates_to_iso(strings: pa.Array, name: str) -> pa.Array:
    """Rewrite the valid dates among `strings` in ISO 8601, and keep every other value.

    `name` is the column's, for messages. Times finer than a microsecond are kept as they are.
    """
    is_date = pc.and_not(
        pc.match_substring_regex(strings, DATE_PATTERN),
        pc.match_substring_regex(strings, _SUBMICROSECOND_PATTERN),
    )
    if is_date.true_count == 0:
        return strings
    if (times := parse_times(pc.if_else(is_date, strings, None), name)) is not None:
        return pc.coalesce(times.cast(strings.type), strings)
    if len(strings) == 1:
        return strings
    middle = len(strings) // 2  # bisect to isolate the invalid dates
    halves = strings[:middle], strings[middle:]
    return pa.concat_arrays([convert_dates_to_iso(half, name) for half in halves])


def _parse_integers(digits: pa.Array) -> NDArray[np.int64]:
    """An empty string is 0."""
    return np.asarray(pc.ascii_lpad(pc.ascii_ltrim(digits, "+"), 1, "0").cast(pa.int64()))


def _compute_dates(groups: _Groups, order: str) -> NDArray[np.datetime64]:
    """Return each value's date when read in `order`, or NaT where that date does not exist."""
    fields = pa.concat_arrays([groups["first"], groups["middle"], groups["last"]])
    name_indices = pc.index_in(fields, pa.array(_MONTH_NUMBERS, fields.type))
    named_months = pa.array(_MONTH_NUMBERS.values(), fields.type).take(name_indices)
    digits = pc.if_else(pc.ascii_is_decimal(fields), fields, "")
    numbers = _parse_integers(pc.coalesce(named_months, digits)).reshape(3, -1)
    digit_counts = np.asarray(pc.binary_length(digits)).reshape(3, -1)  # 0 for a month's name

    is_year_first = (digit_counts[0] == 4) | ((order == "ymd") & (digit_counts[:2] > 0).all(axis=0))
    is_month_first = (digit_counts[0] == 0) | ((order == "mdy") & (digit_counts[1] > 0))
    # The index of the field that holds the year, the month and the day.
    field_indices = np.select(
        [is_year_first, is_month_first], [[[0], [1], [2]], [[2], [0], [1]]], [[2], [1], [0]]
    )
    year, month, day = np.take_along_axis(numbers, field_indices, 0)
    year_digits, _, day_digits = np.take_along_axis(digit_counts, field_indices, 0)
    year = np.where(year_digits == 2, (year - 69) % 100 + 1969, year)  # POSIX: 1969 to 2068
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    dates = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    is_valid = (year >= 1000) & (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == months)
    return np.where(is_valid & (day_digits > 0), dates, np.datetime64("NaT", "D"))


def _compute_time_of_day(groups: _Groups) -> NDArray[np.timedelta64]:
    """Return each value's time since midnight, in UTC if it has a zone, or NaT if it is invalid."""
    hour, minute, second = (_parse_integers(groups[name]) for name in ("hour", "minute", "second"))
    is_valid = (hour < 24) & (minute < 60) & (second <= 60)
    is_am, is_pm = (np.asarray(pc.equal(groups["meridiem"], suffix)) for suffix in ("am", "pm"))
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    zone_sign = np.where(np.asarray(pc.starts_with(groups["zone_hour"], "-")), -1, 1)
    hour -= _parse_integers(groups["zone_hour"])
    minute = minute - zone_sign * _parse_integers(groups["zone_minute"])
    seconds = ((hour * 60 + minute) * 60 + second).astype("m8[s]")
    microseconds = _parse_integers(pc.ascii_rpad(groups["fraction"], 6, "0")).astype("m8[us]")
    return np.where(is_valid, seconds + microseconds, np.timedelta64("NaT", "us"))
