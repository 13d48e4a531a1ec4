"""A frame of events of any library, and subsets of its rows."""

import functools
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inshi._utils import resolve_thread_count
from inshi.data import Frame, IdColumn, find_role_column, is_frame, read_required_ids
from inshi.encoding import compute_basket_end_times, read_event_times

type Column = str | int


class EventTable:
    """A frame of events, with the columns that the splits group by."""

    def __init__(self, events: Any, user: Column = "user", basket: Column | None = None) -> None:
        if not is_frame(events):
            raise TypeError(f"events must be a frame, not {type(events).__name__}")
        self.frame = Frame(events, resolve_thread_count())
        if self.frame.row_count == 0:
            raise ValueError("there are no events")
        self._events = events
        self._user = user
        self._basket = basket

    @functools.cached_property
    def user_ranks(self) -> NDArray[np.int64]:
        return self._rank_ids("user", self._user)

    def find_column(self, role: str, option: Column) -> str:
        return find_role_column(role, option, self.frame.names)

    def encode_user_pairs(self, role: str, option: Column) -> NDArray[np.intp]:
        """Return a code for each row's pair of a user and an id of `role`."""
        keys = self.user_ranks << 32 | self._rank_ids(role, option)
        return np.unique(keys, return_inverse=True)[1]

    def read_times(self, option: Column) -> NDArray[np.float64]:
        """Return each row's time or, with baskets, the last time of its basket."""
        times = read_event_times(self.frame, self.find_column("time", option))
        if self._basket is None:
            return times
        user_codes = self._read_ids("user", self._user).codes
        return compute_basket_end_times(times, user_codes, self._read_ids("basket", self._basket))

    def split_rows(self, is_test: NDArray[np.bool_], empty_reason: str) -> tuple[Any, Any]:
        """Return the training and test frames. `empty_reason` explains an empty one."""
        if is_test.all() or not is_test.any():
            side = "train" if is_test.all() else "test"
            raise ValueError(f"the split leaves no rows to {side} on: {empty_reason}")
        return self.select_rows(np.flatnonzero(~is_test)), self.select_rows(np.flatnonzero(is_test))

    def _read_ids(self, role: str, option: Column) -> IdColumn:
        return read_required_ids(self.frame, self.find_column(role, option))

    def _rank_ids(self, role: str, option: Column) -> NDArray[np.int64]:
        """Return the rank of each row's id, which does not depend on the order of the rows."""
        ids = self._read_ids(role, option)
        return np.asarray(pc.rank(ids.values), np.int64)[ids.codes]

    def select_rows(self, rows: NDArray[np.intp]) -> Any:
        if isinstance(self._events, dict):
            return {name: self.frame.get_column(name).take(rows) for name in self._events}
        try:
            return _take_rows(self._events, rows)
        except pa.ArrowNotImplementedError:  # Arrow cannot take from views or run-end encodings
            return _take_rows(self._simplify_columns(), rows)

    def _simplify_columns(self) -> Any:
        """Return a copy of an Arrow or pandas frame, with `Frame`'s types for its Arrow columns."""
        columns = {name: self.frame.get_column(name) for name in self.frame.names}
        if isinstance(self._events, pa.Table | pa.RecordBatch):
            return type(self._events).from_pydict(columns)
        simplified = self._events.copy(deep=False)
        for key, dtype in self._events.dtypes.items():
            if hasattr(dtype, "pyarrow_dtype"):
                simplified[key] = type(self._events[key].array)(columns[str(key)])
        return simplified


def _take_rows(frame: Any, rows: NDArray[np.intp]) -> Any:
    if isinstance(frame, pa.RecordBatch):
        return frame.take(rows)
    return nw.from_native(frame, eager_only=True)[rows].to_native()
