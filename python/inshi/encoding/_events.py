"""Features of the events that `fit` saw for a row's user: all their items, or the last ones."""

import copy
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import check_choice
from inshi.data import NO_INDEX, Frame, IdColumn, IndexArray
from inshi.encoding._feature import NORMS, Feature, create_feature_schema, create_id_input
from inshi.encoding._formatting import FEATURE_DEFAULTS
from inshi.encoding._vocabulary import IdVocabulary

_ATTRIBUTE_KEYS = ("users_", "items_", "times_", "keys_", "codes_")
_ATTRIBUTE_NAMES = {"keys_": "event_keys_", "codes_": "event_items_"}


class _Events(NamedTuple):
    users: IndexArray
    items: IndexArray
    times: NDArray[np.float64]

    def take(self, selection: NDArray[Any]) -> _Events:
        return _Events(self.users[selection], self.items[selection], self.times[selection])


def read_event_times(frame: Frame, name: str | int) -> NDArray[np.float64]:
    """Return the column `name` as numbers. Raise `ValueError` if any is missing."""
    times = frame.get_numbers(name)
    if (is_missing := np.isnan(times)).any():
        raise ValueError(f"column {name!r} has no time at row {is_missing.argmax()}")
    return times


def compute_basket_end_times(
    times: NDArray[np.float64], users: NDArray[Any], baskets: IdColumn
) -> NDArray[np.float64]:
    """Return the latest time in each row's basket, or the row's own time if it has no basket."""
    pairs = users.astype(np.int64) << 32 | baskets.codes
    distinct_pairs, basket_indices = np.unique(pairs, return_inverse=True)
    end_times = np.full(len(distinct_pairs), -np.inf)
    np.maximum.at(end_times, basket_indices, times)
    return np.where(baskets.is_missing[baskets.codes], times, end_times[basket_indices])


def _mark_run_starts(*sorted_keys: NDArray[Any]) -> NDArray[np.bool_]:
    """Return whether each row differs from the previous row in any key."""
    is_start = np.ones(len(sorted_keys[0]), bool)
    changes: list[Any] = [key[1:] != key[:-1] for key in sorted_keys]
    is_start[1:] = np.any(changes, axis=0)
    return is_start


class EventFeature(Feature):
    """Stores events sorted by user and time, so that those of a row are one contiguous range.

    Attributes
    ----------
    users_, items_ : IdVocabulary
    times_ : array
        The distinct times, ascending.
    event_keys_ : array of shape (events,)
        ``user * len(times_)`` plus the index of the event's time, ascending.
    event_items_ : array of shape (events,)
    """

    by: str | int
    time: str | int | None

    def _read_times(self, frame: Frame) -> NDArray[np.float64]:
        if self.time is None:
            return np.zeros(frame.row_count)
        return read_event_times(frame, self.time)

    def _merge_events(
        self, frame: Frame, times: NDArray[np.float64], previous: Self | None
    ) -> _Events:
        """Fit the vocabularies, and return all the events, sorted by user, item and time."""
        users, items = frame.get_ids(self.by), frame.get_ids(self.column)
        previous_users = previous.users_ if previous else None
        previous_items = previous.items_ if previous else None
        self.users_: IdVocabulary = IdVocabulary.fit(users, users.counts > 0, previous_users)
        self.items_: IdVocabulary = IdVocabulary.fit(items, items.counts > 0, previous_items)
        events = _Events(
            self.users_.find(users)[users.codes], self.items_.find(items)[items.codes], times
        )
        if previous is not None:
            user_codes, time_indices = np.divmod(previous.event_keys_, max(len(previous.times_), 1))
            events = _Events(
                np.append(self.users_.find_vocabulary(previous.users_)[user_codes], events.users),
                np.append(self.map_columns(previous)[previous.event_items_], events.items),
                np.append(previous.times_[time_indices], events.times),
            )
        events = events.take((events.users != NO_INDEX) & (events.items != NO_INDEX))
        pairs = events.users.astype(np.int64) << 32 | events.items
        return events.take(np.lexsort((events.times, pairs)))

    def _store_events(self, events: _Events) -> None:
        times, time_indices = np.unique(events.times, return_inverse=True)
        keys = events.users.astype(np.int64) * len(times) + time_indices
        order = np.argsort(keys, kind="stable")
        self.times_: NDArray[np.float64] = times
        self.event_keys_: NDArray[np.int64] = keys[order]
        self.event_items_: IndexArray = events.items[order]

    def get_input_columns(self) -> dict[str | int, bool]:
        columns = {self.by: not self.users_.is_non_string}
        return columns if self.time is None else columns | {self.time: False}

    def _read_inputs(self, frame: Frame) -> list[_core.InputColumn]:
        inputs = [create_id_input(frame.get_ids(self.by), self.users_)]
        if self.time is not None:
            inputs.append(_core.InputColumn.from_numbers(self._read_times(frame)))
        return inputs

    @property
    def width(self) -> int:
        return len(self.items_)

    def get_column_names(self, columns: NDArray[Any]) -> list[str]:
        return [f"{self.name}={item}" for item in self.items_.strings.take(columns).to_pylist()]

    def map_columns(self, previous: Self) -> IndexArray:
        return self.items_.find_vocabulary(previous.items_)


@dataclass
class History(EventFeature):
    """The items that the row's user interacted with, in the events that `fit` saw.

    Each item counts once.

    Parameters
    ----------
    column, by : str
        The columns of items and of users.
    time : str, optional
        The column of times. With it, only strictly earlier events count. Without it all do, as in
        SVD++.
    norm : {"l2", "l1", None}, default="l2"
        Each of a row's n items has the value 1/√n, 1/n or 1.
    """

    column: str | int
    by: str | int
    time: str | int | None = FEATURE_DEFAULTS["History"]["time"]
    norm: str | None = FEATURE_DEFAULTS["History"]["norm"]

    schema = create_feature_schema(
        "History", ("column", "by", "time", "norm"), _ATTRIBUTE_KEYS, _ATTRIBUTE_NAMES
    )

    @property
    def name(self) -> str:
        return f"{self.column} history"

    def _fit(self, frame: Frame, previous: Self | None) -> None:
        check_choice("norm", self.norm, NORMS)
        events = self._merge_events(frame, self._read_times(frame), previous)
        self._store_events(events.take(_mark_run_starts(events.users, events.items)))

    def restrict_events(self, frame: Frame) -> Self:
        """Return a copy with the same columns, and only the events of these training rows."""
        empty = copy.copy(self)
        empty.event_keys_, empty.event_items_ = self.event_keys_[:0], self.event_items_[:0]
        return self.fit_copy(frame, empty)


@dataclass
class LastItem(EventFeature):
    """The user's last item strictly before the row, in the events that `fit` saw.

    Items with the same time are a basket, and each of its n items has the value 1/n.

    Parameters
    ----------
    column, by, time : str
        The columns of items, of users and of times.
    basket : str, optional
        The column of basket ids, if a basket's items differ in time. A basket has the time of its
        last item.
    """

    column: str | int
    by: str | int
    time: str | int
    basket: str | int | None = FEATURE_DEFAULTS["LastItem"]["basket"]

    schema = create_feature_schema(
        "LastItem", ("column", "by", "time", "basket"), _ATTRIBUTE_KEYS, _ATTRIBUTE_NAMES
    )

    @property
    def name(self) -> str:
        return f"last {self.column}"

    def _fit(self, frame: Frame, previous: Self | None) -> None:
        if self.time is None:
            raise ValueError("LastItem needs a column of times, but got time=None")
        times = self._read_times(frame)
        if self.basket is not None:
            users = frame.get_ids(self.by).codes
            times = compute_basket_end_times(times, users, frame.get_ids(self.basket))
        events = self._merge_events(frame, times, previous)
        self._store_events(events.take(_mark_run_starts(*events)))
