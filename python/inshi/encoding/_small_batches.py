"""Encodes a few rows without Arrow, whose cost for each column is that of hundreds of rows."""

from collections.abc import Sequence
from typing import Any

from inshi import _core
from inshi.data import MAX_SMALL_ROW_COUNT, convert_small_frame
from inshi.encoding._encoded import MIN_ROWS_FOR_SHARING
from inshi.encoding._events import History
from inshi.encoding._feature import Feature


class SmallBatchEncoder:
    """Passes Python's own values to the primitives of fitted `features`, row by row."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._compiled = [feature.compiled for feature in features]
        self._core = _core.DictEncoder(self._compiled)
        self._max_row_count = MAX_SMALL_ROW_COUNT
        if any(isinstance(feature, History) for feature in features):
            self._max_row_count = MIN_ROWS_FOR_SHARING - 1  # shared blocks round differently

    def is_current(self, features: Sequence[Feature]) -> bool:
        """Return whether `features` are those that it was created from, unchanged."""
        return self._compiled == [feature.compiled for feature in features]

    def try_encode(self, X: Any, normalize: bool) -> _core.OwnedRows | None:
        """Return the matrix that the batch path would, or None if that path must decide."""
        columns = convert_small_frame(X, len(self._compiled))
        if columns is None:
            return None
        return self._core.encode(columns, self._max_row_count, normalize)
