"""The hybrid recommender's context: each user's events, in baskets and in order of time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import MAX_INT, UndoLog
from inshi.base import InteractionSchema
from inshi.data import NO_INDEX, Frame, IndexArray, find_role_column, has_role_column
from inshi.encoding import read_event_times
from inshi.recommenders.components._context import ContextModel
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._events import Events, find_distinct
from inshi.recommenders.components._history import resolve_history
from inshi.recommenders.components._hybrid_scorer import HybridScorer
from inshi.recommenders.components._interaction_store import convert_to_matrix
from inshi.recommenders.components._sequence_store import EventColumns, SequenceStore
from inshi.serialization import State


def read_event_columns(
    items: IndexArray, frame: Frame | None, schema: InteractionSchema, latest_time: float = 0
) -> EventColumns:
    """Return the columns that `schema` names, for the events of `items`.

    If `frame` has no times, the events follow `latest_time` in the order of the rows.
    """
    if schema.time is None and schema.basket is None:
        return EventColumns(items)

    def find_column(role: str, option: str | int | None) -> str | None:
        if frame is None or option is None or not has_role_column(role, option, frame.names):
            return None
        return find_role_column(role, option, frame.names)

    if frame is not None and (time_column := find_column("time", schema.time)):
        times = read_event_times(frame, time_column)
    else:
        step = max(1, 4 * abs(np.spacing(latest_time)))  # 1 would not change a time in nanoseconds
        times = latest_time + step * np.arange(1.0, len(items) + 1)
    if schema.basket is None:
        return EventColumns(items, times)
    hashes = np.full(len(items), _core.NO_BASKET_ID, np.int32)
    if frame is not None and (basket_column := find_column("basket", schema.basket)):
        ids = frame.get_ids(basket_column)
        buckets = ids.hash_to_buckets(MAX_INT).astype(np.int32)
        hashes = np.where(ids.is_missing, _core.NO_BASKET_ID, buckets)[ids.codes]
    return EventColumns(items, times, hashes)


class SequenceContext(ContextModel):
    """Keeps the sequences of `scorer` up to date. It has no factors: the scorer reads them itself.

    Parameters
    ----------
    scorer : HybridScorer
    recommends_repeats : bool
    """

    KEYS = ("repeats_", "sequences_")
    stores_history = True

    def __init__(self, scorer: HybridScorer, recommends_repeats: bool) -> None:
        super().__init__(scorer.data)
        self.scorer = scorer
        self.recommends_repeats = recommends_repeats

    def to_state(self, *, include_history: bool) -> State:
        sequences = self.scorer.sequences if include_history else None
        return dict(zip(self.KEYS, (self.recommends_repeats, sequences), strict=True))

    def read_history(
        self, history: Any, schema: InteractionSchema, thread_count: int
    ) -> _core.EventSequences:
        """Return the known items of an anonymous history, as one sequence."""
        _, items, frame = resolve_history(history, self.data.items, schema, thread_count)
        owners = np.zeros_like(items)
        is_counted = items != NO_INDEX
        if frame is not None:
            is_counted &= schema.find_positives(frame, owners, items)
        columns = read_event_columns(items, frame, schema, self.scorer.parameters.end_time)
        rows = np.flatnonzero(is_counted)
        return SequenceStore.from_events(owners[rows], columns.take(rows), 1, thread_count).core

    def apply_events(
        self, events: Events, schema: InteractionSchema, undo_log: UndoLog, thread_count: int
    ) -> None:
        """The users' events are grouped again, so a new one may be earlier or join a basket."""
        users, added_owners = find_distinct(events.user_indices)
        owners, stored = self.scorer.require_sequences().gather(users)
        latest_time = stored.times.max(initial=self.scorer.parameters.end_time)
        added = read_event_columns(events.item_indices, events.frame, schema, latest_time)
        owners = np.append(owners, added_owners)
        self._replace_events(users, owners, stored.append(added), undo_log, thread_count)
        self.scorer.fold_in_items(events.item_indices, undo_log, thread_count)

    def apply_returns(self, users: IndexArray, undo_log: UndoLog) -> None:
        """A return cancels the user's latest event for the item."""
        owners, stored = self.scorer.require_sequences().gather(users)
        if len(owners) == 0:
            return
        pairs = owners.astype(np.int64) << 32 | stored.items
        order = pairs.argsort(stable=True)
        earlier_counts = np.empty_like(order)
        earlier_counts[order] = np.arange(len(order)) - pairs[order].searchsorted(pairs[order])
        histories = self.data.require_interactions("be updated").gather(users)
        net_counts = convert_to_matrix(histories, len(self.data.items))[owners, stored.items]
        kept = np.flatnonzero(earlier_counts < net_counts)
        self._replace_events(users, owners[kept], stored.take(kept), undo_log, 1)

    def _replace_events(
        self,
        users: IndexArray,
        owners: NDArray[Any],
        columns: EventColumns,
        undo_log: UndoLog,
        thread_count: int,
    ) -> None:
        sequences = SequenceStore.from_events(owners, columns, len(users), thread_count)
        self.scorer.require_sequences().replace(users, sequences, undo_log)
        self.data.cache.invalidate(Side.USERS)
