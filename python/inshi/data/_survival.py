"""The targets of a survival model: times, and whether each ended in an event or was censored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inshi._utils import Parameter, ParameterError
from inshi.data._arrays import convert_to_numpy
from inshi.data._frame import Frame, is_frame
from inshi.data._names import find_column, format_names, match_column

_TIME_NAMES = ("time", "duration")
_EVENT_NAMES = ("event", "status")


def find_survival_columns(time: str | None, event: str | None, names: Sequence[str]) -> list[str]:
    """Return the `time` and the `event` column. Each defaults to that of a conventional name."""
    columns = []
    for role, requested, defaults in (("time", time, _TIME_NAMES), ("event", event, _EVENT_NAMES)):
        matches = [name for default in defaults if (name := match_column(default, names))]
        if requested is None and len(matches) != 1:
            raise ParameterError(
                t"pass {Parameter(role)} to say which is the {role} of {format_names(names)}"
            )
        columns.append(matches[0] if requested is None else find_column(requested, names))
    return columns


def read_survival_targets(y: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the times and the events. The event column is boolean, named as one, or second."""
    if isinstance(y, np.ndarray) and y.dtype.names:
        y = {name: y[name] for name in y.dtype.names}
    if not is_frame(y):
        y = convert_to_numpy(y, "y")
        if y.ndim != 2:
            raise ValueError(f"y must have a time and an event column, but has shape {y.shape}")
    frame = Frame(y, 1)
    if len(frame.names) != 2:
        raise ValueError(f"y must have a time and an event column, but has {len(frame.names)}")
    time_name, event_name = frame.names
    is_named_event = any(match_column(name, [time_name]) for name in _EVENT_NAMES)
    if is_named_event or frame.get_column(time_name).type == "bool":
        time_name, event_name = event_name, time_name
    times, events = (frame.get_numbers(name) for name in (time_name, event_name))
    if (is_invalid := (events != 0) & (events != 1)).any():
        row = int(is_invalid.argmax())
        raise ValueError(
            f"y's event column {event_name!r} must be 1 for an event and 0 for a censored time, "
            f"but is {events[row]:g} at row {row}"
        )
    return times, events
