"""Each user's events in order of time, as the hybrid recommender keeps them."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import UndoLog
from inshi.data import IndexArray
from inshi.recommenders.components._undo import assign_rows, log_attributes
from inshi.serialization import Schema, Serializable, State

NO_TIMES: NDArray[np.float64] = np.empty(0)
NO_BASKET_IDS: IndexArray = np.empty(0, np.int32)
#: When the arrays grow, they get room for this fraction more events, so an update seldom copies.
_SPARE_EVENT_FRACTION = 0.25


class EventColumns(NamedTuple):
    """Parallel arrays with an entry for each event. The last two may be empty instead."""

    items: IndexArray
    times: NDArray[np.float64] = NO_TIMES
    #: Hashes of the ids, or `_core.NO_BASKET_ID`.
    basket_ids: IndexArray = NO_BASKET_IDS

    def get_arrays(self) -> list[NDArray[Any]]:
        return [self.items, self.times, self.basket_ids]

    def take(self, indices: NDArray[Any]) -> EventColumns:
        arrays = [array[indices] if len(array) else array for array in self.get_arrays()]
        return EventColumns(*arrays)

    def append(self, other: EventColumns) -> EventColumns:
        pairs = zip(self.get_arrays(), other.get_arrays(), strict=True)
        return EventColumns(*(np.append(first, second) for first, second in pairs))


class SequenceStore(Serializable):
    """The arrays of cpp/include/inshi/event_sequences.hpp.

    A changed sequence is written after all others, so the time of a change does not depend on the
    other users.

    Parameters
    ----------
    starts, stops : ndarray of shape (users,)
        The range of each user's events in `columns`.
    columns : EventColumns
    """

    schema = Schema(
        "EventSequences", attributes=("starts", "stops", "items", "times", "basket_ids")
    )

    def __init__(
        self, starts: NDArray[np.int64], stops: NDArray[np.int64], columns: EventColumns
    ) -> None:
        self._set_arrays(starts, stops, columns, len(columns.items))

    @classmethod
    def from_events(
        cls, users: IndexArray, columns: EventColumns, user_count: int, thread_count: int
    ) -> Self:
        """Group events, which may be in any order."""
        starts, stops, *grouped = _core.group_into_sequences(
            users, *columns, user_count, thread_count
        )
        return cls(starts, stops, EventColumns._make(grouped))

    def __len__(self) -> int:
        return len(self._starts)

    def gather(self, users: NDArray[Any]) -> tuple[IndexArray, EventColumns]:
        """Return the users' events in order, and for each event its user's index in `users`."""
        starts = self._starts[users]
        lengths = self._stops[users] - starts
        owners = np.arange(len(users), dtype=np.int32).repeat(lengths)
        shifts = starts - (lengths.cumsum() - lengths)
        return owners, self._columns.take(np.arange(len(owners)) + shifts[owners])

    def make_columns(self, items: IndexArray, time: float) -> EventColumns:
        """Return events of one `time` and no basket id, with the columns that this store has."""
        _, times, basket_ids = self._columns
        return EventColumns(
            items,
            np.full(len(items), time) if len(times) else NO_TIMES,
            np.full(len(items), _core.NO_BASKET_ID, np.int32) if len(basket_ids) else NO_BASKET_IDS,
        )

    def select_users(self, users: NDArray[Any]) -> Self:
        """Return a new store of these users, with no unused events."""
        lengths = self._stops[users] - self._starts[users]
        stops = lengths.cumsum()
        return type(self)(stops - lengths, stops, self.gather(users)[1])

    def add_users(self, user_count: int, undo_log: UndoLog) -> None:
        """Add empty sequences, until there are `user_count`."""
        if added_count := user_count - len(self):
            log_attributes(undo_log, self)
            starts, stops = (np.pad(ends, (0, added_count)) for ends in (self._starts, self._stops))
            self._set_arrays(starts, stops, self._columns, self._used_count)

    def replace(self, users: IndexArray, sequences: SequenceStore, undo_log: UndoLog) -> None:
        """Give each of the distinct `users` the matching one of `sequences`."""
        log_attributes(undo_log, self)
        added_count = sequences._used_count
        if self._used_count + added_count >= len(self._columns.items):
            self._reserve(added_count)
        start = self._used_count
        for column, added in zip(
            self._columns.get_arrays(), sequences._columns.get_arrays(), strict=True
        ):
            column[start : start + len(added)] = added
        assign_rows(undo_log, self._starts, users, start + sequences._starts)
        assign_rows(undo_log, self._stops, users, start + sequences._stops)
        self._used_count += added_count

    def to_state(self) -> State:
        compact = self.select_users(np.arange(len(self)))
        arrays = compact._starts, compact._stops, *compact._columns
        return dict(zip(self.schema.keys, arrays, strict=True))

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive | None = None) -> Self:
        starts, stops, *columns = (state[key] for key in cls.schema.keys)
        return cls(starts, stops, EventColumns._make(columns))  # the core checks what it reads

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.to_state(),)

    def _set_arrays(
        self,
        starts: NDArray[np.int64],
        stops: NDArray[np.int64],
        columns: EventColumns,
        used_count: int,
    ) -> None:
        self._starts = starts
        self._stops = stops
        self._columns = columns
        self._used_count = used_count
        #: A view of the arrays.
        self.core = _core.EventSequences(starts, stops, *columns)

    def _reserve(self, added_count: int) -> None:
        """Drop the unused events, and make room for at least `added_count` more."""
        compact = self.select_users(np.arange(len(self)))
        padding = 0, added_count + int(_SPARE_EVENT_FRACTION * compact._used_count)
        columns = EventColumns._make(
            np.pad(column, padding) if len(original) else original
            for column, original in zip(
                compact._columns.get_arrays(), self._columns.get_arrays(), strict=True
            )
        )
        self._set_arrays(compact._starts, compact._stops, columns, compact._used_count)
