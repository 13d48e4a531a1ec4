"""Chooses features from the types and names of a frame's columns."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inshi.data import (
    DATE_PATTERN,
    MAX_EXACT_FLOAT,
    NUMBER_PATTERN,
    Frame,
    all_match,
    as_times,
    is_id_name,
    is_list_type,
    is_string_type,
    is_time_name,
    is_time_type,
    nullify_missing_tokens,
)
from inshi.encoding._calendar import Calendar
from inshi.encoding._categorical import MultiHot, OneHot
from inshi.encoding._feature import Feature
from inshi.encoding._numeric import Bins, Numeric
from inshi.encoding._text import Text, is_free_text

#: With fewer rows, value counts are uninformative, and each bin would hold about one row.
_MIN_ROWS_FOR_COUNTS = 32
#: The `min_count` of integers that may be either ids or measurements.
_INTEGER_MIN_COUNT = 5
#: The `min_count` of a column in which no value repeats, which makes every value infrequent.
_UNIQUE_ID_MIN_COUNT = 2
#: The number of bins is this factor times the cube root of the row count, as for a histogram.
_BINS_PER_CUBE_ROOT = 2 / 3
_TIME_BINS_PER_SQUARE_ROOT = 0.45
_MAX_BIN_COUNT = 24
#: Only the slope distinguishes this fraction of the values at each end.
_TRIM = 0.01
#: Bins triple the entries of a fractional column. In a larger frame, or in a stream whose sample is
#: larger, that could make MCMC too costly, and would slow SGD as much.
_MAX_CELLS_TO_BIN_FRACTIONS = 2_000_000
#: A date as YYYYMMDD and a Unix time are above this, and a duration that is named "time" is not.
_MIN_NUMERIC_TIMESTAMP = 1e7
_MAX_YYYYMMDD = 99991231
#: Over a shorter span, a slope would fit the daily and weekly cycles, and extrapolate them.
_MIN_TREND_SECONDS = 30 * 86400
#: Nearly every column of categories shows that it is one within this many rows.
_PROBE_LENGTH = 64
_NUMBER_OR_DATE_PATTERN = f"({NUMBER_PATTERN})|({DATE_PATTERN})"


def choose_features(frame: Frame, *, bin_fractions: bool = True) -> list[Feature]:
    """Return the default features of all the columns. See `choose_column_features`."""
    bin_fractions &= frame.row_count * len(frame.names) <= _MAX_CELLS_TO_BIN_FRACTIONS
    return [
        feature
        for name in frame.names
        for feature in choose_column_features(frame, name, bin_fractions=bin_fractions)
    ]


def choose_column_features(
    frame: Frame, name: str, *, bin_fractions: bool = False
) -> list[Feature]:
    """Return the default features of the column `name`.

    A number has a slope, and bins for its deviation from that line. Without `bin_fractions`, only
    integers and times have bins.
    """
    data_type = frame.get_column(name).type
    if is_list_type(data_type):
        return [MultiHot(name)]
    slope = Numeric(name, standardize=True, clip=True)
    bins = _choose_bins(frame, name)
    slopes = [] if _is_brief_time(frame, name) else [slope]
    if is_time_type(data_type):
        return [Calendar(name, full_cycles=True), *slopes, bins]
    is_duration = pa.types.is_duration(data_type)
    if not is_duration and (not _is_number_type(data_type) or is_id_name(name)):
        if frame.row_count >= _MIN_ROWS_FOR_COUNTS and is_free_text(frame, name):
            return [Text(name, min_count=_UNIQUE_ID_MIN_COUNT)]
        # A column in which nothing repeats, such as a row number, would only fit noise.
        return [OneHot(name, min_count=_UNIQUE_ID_MIN_COUNT if _is_unique(frame, name) else 1)]
    has_integers = not is_duration and _has_only_integers(frame, name)
    if frame.row_count < _MIN_ROWS_FOR_COUNTS:
        return [Numeric(name, clip=True) if has_integers else slope]
    if has_integers:
        features = _choose_integer_features(frame, name, bins)
        # Beside a column for every value a slope helps only MCMC's priors, and it slows SGD.
        return features if len(features) == 1 and not bin_fractions else [*slopes, *features]
    return [slope, bins] if bin_fractions else [slope]


def choose_linear_features(frame: Frame) -> list[Feature]:
    """Return the default features of a linear model, to which a number is never a category."""
    return [
        Numeric(name) if is_numeric_column(frame, name) else choose_column_features(frame, name)[0]
        for name in frame.names
    ]


def is_numeric_column(frame: Frame, name: str) -> bool:
    """Return whether column `name` holds numbers, booleans, times or durations.

    Strings count if they are all dates, or all numbers and not all integers, which may be codes.
    """
    column = frame.get_column(name)
    data_type = column.type
    if is_string_type(data_type):
        return not is_id_name(name) and _has_only_numeric_strings(column, name)
    predicates = _is_number_type, is_time_type, pa.types.is_duration, pa.types.is_boolean
    return pa.types.is_null(data_type) or any(predicate(data_type) for predicate in predicates)


def is_timestamp_column(frame: Frame, name: str) -> bool:
    """Return whether column `name` holds times, or numbers whose name and size are a time's."""
    data_type = frame.get_column(name).type
    if not (_is_number_type(data_type) and is_time_name(name)):
        return is_time_type(data_type)
    return bool(np.fmin.reduce(frame.get_numbers(name), initial=np.inf) > _MIN_NUMERIC_TIMESTAMP)


def is_unique_id_column(frame: Frame, name: str) -> bool:
    """Return whether the default encoder ignores the values of `name`, because none repeats."""
    return choose_column_features(frame, name) == [OneHot(name, min_count=_UNIQUE_ID_MIN_COUNT)]


def _is_brief_time(frame: Frame, name: str) -> bool:
    """Return whether column `name` holds times or Unix seconds that span too little for a trend."""
    if not is_timestamp_column(frame, name):
        return False
    times = frame.get_numbers(name)
    first, last = np.fmin.reduce(times, initial=np.inf), np.fmax.reduce(times, initial=-np.inf)
    has_seconds = is_time_type(frame.get_column(name).type) or first > _MAX_YYYYMMDD
    return bool(has_seconds and last - first < _MIN_TREND_SECONDS)


def _choose_bins(frame: Frame, name: str) -> Bins:
    """A time has more bins, to absorb the brief fluctuations that other features would fit."""
    if is_timestamp_column(frame, name):
        bin_count = math.ceil(_TIME_BINS_PER_SQUARE_ROOT * math.sqrt(frame.row_count))
        return Bins(name, min(bin_count, _MAX_BIN_COUNT), impute_above=True)
    bin_count = round(_BINS_PER_CUBE_ROOT * math.cbrt(frame.row_count))
    return Bins(name, min(bin_count, _MAX_BIN_COUNT), trim=_TRIM)


def _choose_integer_features(frame: Frame, name: str, bins: Bins) -> list[Feature]:
    """Integers may be ids or measurements. Either mistake would ruin the model, so encode both."""
    ids = frame.get_ids(name)
    counts = ids.counts[(ids.counts > 0) & ~ids.is_missing]
    if len(counts) <= bins.n_bins + 1:  # each value could be an edge
        return [OneHot(name)]
    return [bins, OneHot(name, min_count=_INTEGER_MIN_COUNT)]


def _is_number_type(data_type: pa.DataType) -> bool:
    predicates = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(predicate(data_type) for predicate in predicates)


def _has_only_numeric_strings(column: pa.Array, name: str) -> bool:
    if not all_match(nullify_missing_tokens(column[:_PROBE_LENGTH]), _NUMBER_OR_DATE_PATTERN):
        return False
    strings = nullify_missing_tokens(pc.unique(column))
    if all_match(strings, NUMBER_PATTERN):
        return not all_match(strings, r"^[+-]?\d+$")
    try:
        as_times(strings, name)  # the pattern also matches text such as "red car 12"
    except ValueError:
        return False
    return True


def _is_unique(frame: Frame, name: str) -> bool:
    ids = frame.get_ids(name)
    counts = ids.counts[~ids.is_missing]
    return bool(counts.sum() >= _MIN_ROWS_FOR_COUNTS and counts.max() == 1)


def _has_only_integers(frame: Frame, name: str) -> bool:
    if pa.types.is_integer(frame.get_column(name).type):
        return True
    numbers = frame.get_numbers(name)
    has_fraction = np.count_nonzero(np.floor(numbers) < numbers)
    return not (has_fraction or np.count_nonzero(np.abs(numbers) > MAX_EXACT_FLOAT))
