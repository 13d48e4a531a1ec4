"""In-place changes that are rolled back if the enclosing `write_locked` call fails."""

from typing import Any

from numpy.typing import NDArray

from inshi._utils import UndoLog


def assign_rows(undo_log: UndoLog, array: NDArray[Any], rows: NDArray[Any], values: Any) -> None:
    """Set ``array[rows] = values``, and log the previous values."""
    undo_log.append((array.__setitem__, rows, array[rows]))
    array[rows] = values


def log_attributes(undo_log: UndoLog, component: object) -> None:
    """Log the attributes of `component`. Call this before rebinding any of them."""
    undo_log.append((setattr, component, "__dict__", vars(component).copy()))
