"""Id columns in which every row must have a value."""

from inshi.data._frame import Frame
from inshi.data._ids import IdColumn


def read_required_ids(frame: Frame, name: str) -> IdColumn:
    """Return the ids in column `name`. Raise `ValueError` if any is missing."""
    ids = frame.get_ids(name)
    if ids.has_missing_rows:
        row = ids.is_missing[ids.codes].argmax()
        raise ValueError(f"column {name!r} has no value at row {row}: leave out such rows")
    return ids
