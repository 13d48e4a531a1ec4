"""Reads recommendations that another system made, and applies the filters of `recommend`."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inshi import recommenders
from inshi._utils import resolve_thread_count
from inshi.data import (
    Frame,
    find_role_column,
    has_role_column,
    is_frame,
    match_column,
    read_required_ids,
)
from inshi.evaluation._listed_events import ListedEvents
from inshi.evaluation._lists import RankedLists, encode_pairs, number_within_groups

_ID_FILTER_NAMES = ("allowed", "blocked", "groups", "max_per_group")
#: The rules that only remove items from a list. The others need a model's scores.
FILTER_NAMES = ("only_seen", *_ID_FILTER_NAMES)


def is_list_table(value: Any) -> bool:
    """Return whether `value` is a frame, a dict of lists by user, or a result of `recommend`."""
    return is_frame(value) or isinstance(value, Mapping) or _is_result(value)


class UnfilteredLists(NamedTuple):
    """Lists as they were given, with what the rules say about each entry."""

    lists: RankedLists
    #: Whether `allowed` and `blocked` admit it.
    is_eligible: NDArray[np.bool_]
    #: The code of its item's group, or −1.
    groups: NDArray[Any]


class ListReader:
    """Converts recommendations to the indices of `events`, and drops those that break `rules`."""

    def __init__(self, events: ListedEvents, rules: Mapping[str, Any]) -> None:
        self._events = events
        self._rules = rules

    def read(self, source: Any, users: Sequence[Any] = ()) -> UnfilteredLists:
        """Read one of `is_list_table` or, given their `users`, a list of items for each."""
        frame = self._convert_to_frame(source, users)
        if frame.row_count == 0:
            no_indices = np.empty(0, np.int32)
            no_lists = RankedLists(no_indices, no_indices, np.empty(0))
            return UnfilteredLists(no_lists, np.empty(0, bool), no_indices)
        columns = self._find_columns(frame)
        lists = RankedLists(*self._encode(frame, columns), _read_scores(frame))
        keys = encode_pairs(lists.users, lists.items)
        _reject_duplicates(keys, frame, columns)
        is_eligible, groups = self._look_up_rules(keys, frame, columns)
        order = np.lexsort((-lists.scores, lists.users))
        return UnfilteredLists(lists.select(order), is_eligible[order], groups[order])

    def apply_filters(self, unfiltered: UnfilteredLists, exclude_seen: bool) -> RankedLists:
        """Return the entries that `recommend` could have given."""
        lists, is_eligible, groups = unfiltered
        if exclude_seen:
            is_eligible = is_eligible & ~self._events.find_repeats(lists)
        elif self._rules.get("only_seen"):
            is_eligible = is_eligible & self._events.find_repeats(lists)
        lists, groups = lists.select(is_eligible), groups[is_eligible]
        if "groups" not in self._rules:
            return lists
        cells = np.unique(encode_pairs(lists.users, groups + 1), return_inverse=True)[1]
        order = np.argsort(cells, kind="stable")
        positions = np.empty(len(cells), np.intp)
        positions[order] = number_within_groups(cells[order])
        return lists.select((groups < 0) | (positions < self._rules["max_per_group"]))

    def _convert_to_frame(self, source: Any, users: Sequence[Any]) -> Frame:
        if _is_result(source):
            source = vars(source)
        elif isinstance(source, Mapping) and not self._has_id_columns(list(map(str, source))):
            source = _flatten_lists(list(source), list(source.values()))
        elif not is_frame(source):
            source = _flatten_lists(users, source)
        return Frame(source, resolve_thread_count())

    def _has_id_columns(self, names: Sequence[str]) -> bool:
        events = self._events
        return has_role_column("user", "user", names, events.user_column) and has_role_column(
            "item", "item", names, events.item_column
        )

    def _find_columns(self, frame: Frame) -> tuple[str, str]:
        return (
            find_role_column("user", "user", frame.names, self._events.user_column),
            find_role_column("item", "item", frame.names, self._events.item_column),
        )

    def _encode(self, frame: Frame, columns: tuple[str, str]) -> tuple[NDArray[Any], NDArray[Any]]:
        user_ids, item_ids = (read_required_ids(frame, name) for name in columns)
        return self._events.users.encode(user_ids), self._events.items.encode(item_ids)

    def _look_up_rules(
        self, keys: NDArray[np.int64], frame: Frame, columns: tuple[str, str]
    ) -> tuple[NDArray[np.bool_], NDArray[Any]]:
        """Return `is_eligible` and `groups` for the rows of `frame`.

        A model that has seen just these pairs reads the rules, so they mean what they mean in
        `recommend`, and have its error messages.
        """
        is_eligible, groups = np.ones(len(keys), bool), np.full(len(keys), -1)
        rules = {name: self._rules[name] for name in _ID_FILTER_NAMES if name in self._rules}
        if not rules:
            return is_eligible, groups
        names = self._events.user_column, self._events.item_column
        pairs = dict(zip(names, map(frame.get_decoded_column, columns), strict=True))
        model = recommenders.Popularity(*names).fit(pairs)
        model.prepare_rules(**rules)  # which validates them together
        if "groups" in rules:
            groups = model.find_item_groups(rules["groups"])[model.index_pairs(pairs)[1]]
        if filters := {name: rules[name] for name in ("allowed", "blocked") if name in rules}:
            max_length = int(np.bincount(keys >> 32).max())
            eligible = model.recommend(model.user_ids_, max_length, only_seen=True, **filters)
            eligible_lists = ListReader(self._events, {}).read(eligible).lists
            is_eligible = np.isin(keys, encode_pairs(eligible_lists.users, eligible_lists.items))
        return is_eligible, groups


def _is_result(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and hasattr(value, "user") and hasattr(value, "rank")


def _flatten_lists(users: Sequence[Any], lists: Any) -> dict[str, Any]:
    """Return a frame whose rows are in the order of rank."""
    is_sequence = isinstance(lists, Sequence | np.ndarray) and len(lists) == len(users)
    if not is_sequence or any(np.isscalar(items) or items is None for items in lists):
        raise TypeError(
            "recommendations must be a frame with columns of users and items, a dict of each "
            f"user's items, or a list of items for each user, but got {lists!r:.80}"
        )
    lists = [items.tolist() if isinstance(items, np.ndarray) else list(items) for items in lists]
    return {
        "user": [user for user, items in zip(users, lists, strict=True) for _ in items],
        "item": list(itertools.chain.from_iterable(lists)),
    }


def _read_scores(frame: Frame) -> NDArray[np.float64]:
    """Return numbers that order each list, best first: by rank, score or else row."""
    for name, sign in (("rank", -1), ("score", 1)):
        if (column := match_column(name, frame.names)) is not None:
            values = frame.get_numbers(column)
            if (is_missing := np.isnan(values)).any():
                raise ValueError(f"column {column!r} has no value at row {is_missing.argmax()}")
            return sign * values
    return -np.arange(frame.row_count, dtype=np.float64)


def _reject_duplicates(keys: NDArray[np.int64], frame: Frame, columns: tuple[str, str]) -> None:
    order = np.argsort(keys, kind="stable")
    if len(repeated_rows := order[1:][np.diff(keys[order]) == 0]):
        row = int(repeated_rows.min())
        user, item = (frame.get_decoded_column(name)[row].as_py() for name in columns)
        raise ValueError(
            f"the recommendations have item {item!r} for user {user!r} again at row {row}: give "
            "each user one list of distinct items"
        )
