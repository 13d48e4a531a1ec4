"""A half-life: an event's value halves for each such period between it and a reference time."""

import datetime
import math
import re
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from inshi._utils import Parameter, ParameterError, check_float
from inshi.base import InteractionSchema
from inshi.data import FloatArray, Frame, find_role_column, has_role_column
from inshi.encoding import read_event_times

type HalfLife = float | str | datetime.timedelta | np.timedelta64 | None

#: A decayed value stays above this, so that its item still counts as seen.
_MIN_VALUE = 1e-9
#: After this many half-lives an event has a millionth of its value.
_MAX_HALF_LIVES = 20
#: The reference time follows the events in steps of at least this many half-lives, since each step
#: takes a pass over the model.
_MIN_STEP = 1 / 16
_SECONDS_BY_UNIT = {
    "s|sec|second": 1,
    "min|minute": 60,
    "h|hour": 3600,
    "d|day": 86400,
    "w|week": 7 * 86400,
    "y|year": 365.25 * 86400,
}


def format_half_life(half_life: Any) -> Any:
    """Return a duration as text, which a model file can store, and any other value as it is."""
    if isinstance(half_life, datetime.timedelta):
        return f"{half_life.total_seconds()}s"
    if isinstance(half_life, np.timedelta64):
        return f"{half_life / np.timedelta64(1, 's')}s"
    return half_life


def _parse_duration(text: str) -> float:
    for unit, seconds in _SECONDS_BY_UNIT.items():
        if match := re.fullmatch(rf"\s*(\d+\.?\d*(?:e[-+]\d+)?)\s*(?:{unit})s?\s*", text.lower()):
            return float(match[1]) * seconds
    raise ParameterError(
        t"{Parameter('half_life')} must be a positive number, or one with the unit s, min, h, d, "
        t"w or y, such as '30d', but got {text!r}"
    )


def apply_weights(values: FloatArray, weights: Any) -> NDArray[np.float32]:
    """Return the positive `values` times their `weights`, and the others as they are."""
    decayed = np.maximum(values * weights, _MIN_VALUE)
    return np.where(values > 0, decayed, values).astype(np.float32)


class Decay(NamedTuple):
    """Both fields are in the units of the time column, which for timestamps are seconds."""

    half_life: float
    #: An event of this time has its full value.
    reference_time: float

    @classmethod
    def fit(cls, frame: Frame | None, schema: InteractionSchema) -> Self | None:
        """Return the decay up to the latest event, or None if `schema` has no half-life."""
        if schema.half_life is None:
            return None
        if frame is None or schema.time is None:
            raise ParameterError(t"{Parameter('half_life')} needs a frame with a time column")
        name = find_role_column("time", schema.time, frame.names)
        option = format_half_life(schema.half_life)
        column_type = frame.get_decoded_column(name).type
        if isinstance(option, str):
            half_life = _parse_duration(option)
        elif pa.types.is_integer(column_type) or pa.types.is_floating(column_type):
            half_life = check_float("half_life", option)
        else:
            raise ParameterError(
                t"column {name!r} holds dates, so the half-life needs a unit: pass "
                t"{Parameter('half_life', f'{option}d')} for days"
            )
        if not 0 < half_life < math.inf:
            raise ParameterError(
                t"{Parameter('half_life')} must be positive and finite, got {option!r}"
            )
        times = read_event_times(frame, name)
        decay = cls(half_life, float(times.max()))
        if not np.mean(decay._compute_ages(times) <= _MAX_HALF_LIVES) >= 0.01:
            raise ParameterError(
                t"with {Parameter('half_life', option)}, over 99% of the events are more than "
                t"{_MAX_HALF_LIVES} half-lives before the latest, at {decay.reference_time:.12g}, "
                t"and would not count: check its unit, and the times in column {name!r}"
            )
        return decay

    def compute_weights(self, times: Any) -> NDArray[np.float64]:
        return np.asarray(np.exp2(-self._compute_ages(times)))

    def read_times(self, frame: Frame | None, schema: InteractionSchema) -> Any:
        """Return the time of each event. Without a time column, all have the reference time."""
        if (
            frame is None
            or schema.time is None
            or not has_role_column("time", schema.time, frame.names)
        ):
            return self.reference_time
        return read_event_times(frame, find_role_column("time", schema.time, frame.names))

    def advance(self, times: Any) -> Decay:
        """Return the decay after new events, which is this one if the time has hardly changed."""
        latest_time = float(np.max(times, initial=self.reference_time))
        step = -self._compute_ages(latest_time)
        if step > _MAX_HALF_LIVES:
            raise ValueError(
                f"an event at time {latest_time:.12g} is {step:.3g} half-lives after the model's "
                f"latest, at {self.reference_time:.12g}, so every history would be forgotten: "
                "check the time, or fit again"
            )
        return self if step < _MIN_STEP else Decay(self.half_life, latest_time)

    def _compute_ages(self, times: Any) -> Any:
        return (self.reference_time - times) / self.half_life
