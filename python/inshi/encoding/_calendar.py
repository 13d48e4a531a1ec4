"""The calendar components of a date."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inshi import _core
from inshi.data import (
    NO_INDEX,
    TICKS_PER_SECOND,
    Frame,
    IndexArray,
    as_times,
    fill_null,
    to_arrow,
    to_numpy,
)
from inshi.encoding._feature import Feature, create_feature_schema
from inshi.encoding._formatting import FEATURE_DEFAULTS

_SECONDS_PER_DAY = 86_400
#: The label of each encoded column, for each component.
_COMPONENT_LABELS = {
    "month": range(1, 13),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "hour": range(24),
}
#: The span of times, in days, in which every value of each component can occur.
_MIN_CYCLE_DAYS = {"month": 334, "weekday": 6, "hour": 23 / 24}


@dataclass
class Calendar(Feature):
    """A date's month, weekday and hour, each one-hot, in the time zone that `fit` saw.

    A component that was constant during `fit` is omitted. A missing date is imputed as the mean
    training row, or has no entry if `fit` saw any. If it saw none, a month, weekday or hour that it
    did not see is imputed too.

    Parameters
    ----------
    column : str
    full_cycles : bool, default=False
        Also omit a component unless the times span about one of its cycles: a year, a week or a
        day. Within less than a year, a month's effect would only repeat that of the latest rows.
    """

    column: str | int
    full_cycles: bool = FEATURE_DEFAULTS["Calendar"]["full_cycles"]

    imputes_missing = True
    schema = create_feature_schema(
        "Calendar",
        ("column",),
        ("zone_", "zone_changes_", "zone_offsets_", "parts_"),
        {
            "zone_changes_": "utc_offset_transitions_",
            "zone_offsets_": "utc_offsets_",
            "parts_": "components_",
        },
        optional_parameters=("full_cycles",),
    )

    def _fit(self, frame: Frame, previous: Self | None) -> None:
        times = self._read_times(frame)
        self.zone_: str | None = previous.zone_ if previous else times.type.tz
        self.utc_offset_transitions_, self.utc_offsets_ = _tabulate_utc_offsets(self.zone_)

        # Encode the candidate components, to find those that vary.
        components = previous.components_ if previous else []
        candidates = [name for name in _COMPONENT_LABELS if name not in components]
        if self.full_cycles:
            seconds = frame.get_numbers(self.column)
            days = (np.fmax.reduce(seconds) - np.fmin.reduce(seconds)) / _SECONDS_PER_DAY
            candidates = [name for name in candidates if days >= _MIN_CYCLE_DAYS[name]]
        self.components_: list[str] = candidates
        self.imputation_row_ = None
        blocks = self.compiled.encode([self._convert_times(times)], len(times), frame.thread_count)
        self.components_ = components + [
            name
            for name, (_, codes, *_) in zip(candidates, blocks, strict=True)
            if _has_distinct_codes(codes)
        ]

    def _read_inputs(self, frame: Frame) -> list[_core.InputColumn]:
        return [self._convert_times(self._read_times(frame))]

    def _read_times(self, frame: Frame) -> pa.Array:
        return as_times(frame.get_decoded_column(self.column), self.name)

    def _convert_times(self, times: pa.Array) -> _core.InputColumn:
        if times.type.tz and not self.zone_:  # `fit` saw local times, so use the column's own zone
            times = pc.local_timestamp(times)
        # Round down as integers, since a float could round a time up into the next hour.
        ticks = to_numpy(fill_null(times.cast(pa.int64()), 0))
        seconds = (ticks // TICKS_PER_SECOND[times.type.unit]).astype(np.float64)
        if times.null_count:
            seconds[to_numpy(times.is_null())] = np.nan
        return _core.InputColumn.from_numbers(seconds, is_local_time=not times.type.tz)

    @property
    def width(self) -> int:
        return sum(len(_COMPONENT_LABELS[component]) for component in self.components_)

    def get_column_names(self, columns: NDArray[Any]) -> list[str]:
        names = [
            f"{self.name} {component}={label}"
            for component in self.components_
            for label in _COMPONENT_LABELS[component]
        ]
        return [names[column] for column in columns]


def _has_distinct_codes(codes: IndexArray) -> bool:
    return bool(np.any((codes != codes.max(initial=NO_INDEX)) & (codes != NO_INDEX)))


@functools.cache
def _tabulate_utc_offsets(zone: str | None) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the instants from 1900 to 2100 at which the offset of `zone` changes, and the offsets.

    There is one more offset than instants, and all are in seconds. A model stores them, because
    C++ has no portable time zone database.
    """

    def compute_offsets(instants: NDArray[np.int64]) -> NDArray[np.int64]:
        local_times = pc.local_timestamp(to_arrow(instants).cast(pa.timestamp("s", zone)))
        return np.asarray(to_numpy(local_times.cast(pa.int64())) - instants)

    days = np.arange(-70 * 365, 131 * 365) * _SECONDS_PER_DAY
    changed_days = np.flatnonzero(np.diff(compute_offsets(days)))
    before, after = days[changed_days], days[changed_days + 1]
    for _ in range(_SECONDS_PER_DAY.bit_length()):  # bisect each such day to the second
        middle = (before + after) // 2
        is_unchanged = compute_offsets(middle) == compute_offsets(before)
        before = np.where(is_unchanged, middle, before)
        after = np.where(is_unchanged, after, middle)
    return after, compute_offsets(np.append(days[0], after))
