"""Applies new events and attributes to a fitted recommender, without training it again."""

from collections.abc import Callable
from typing import Any

import numpy as np

from inshi._utils import UndoLog
from inshi.base import NET_TOLERANCE, InteractionSchema, has_returns
from inshi.data import FloatArray, Frame, is_frame
from inshi.recommenders._attributes import apply_attributes, read_new_attributes
from inshi.recommenders._dislikes import (
    drop_disliked_events,
    read_dislikes,
    store_dislikes,
    without_dislike_offsets,
)
from inshi.recommenders._new_events import read_new_events
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._decay import Decay, apply_weights
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._entity_index import ResolvedIds, Status
from inshi.recommenders.components._events import Events, find_distinct
from inshi.recommenders.components._interaction_data import InteractionChange, InteractionDelta
from inshi.recommenders.components._interaction_store import convert_to_matrix, make_empty_lists


def apply_update(
    components: Components,
    source: Any,
    tables: tuple[Any, Any],
    schema: InteractionSchema,
    check_values: Callable[[FloatArray, Events], None],
    undo_log: UndoLog,
    thread_count: int,
) -> None:
    """Apply the optional events of `source`, and the optional user and item attribute `tables`."""
    data, _, fold_in, _ = components
    data.require_interactions("be updated")
    if fold_in is not None:
        fold_in.finish_training()

    # All input is read and checked before anything changes.
    users, user_rows = read_new_attributes(data.users, tables[0], schema.user, thread_count)
    items, item_rows = read_new_attributes(data.items, tables[1], schema.item, thread_count)
    events = dislikes = None
    decay = data.decay
    if source is not None:
        events = read_new_events(source, users, items, schema, thread_count)
        check_values(events.values, events)
        users = events.users
        items = events.items
        if schema.dislike is not None and is_frame(source):
            dislikes = read_dislikes(Frame(source, thread_count), users, items, schema)
        if data.decay is not None:
            times = data.decay.read_times(events.frame, schema)
            decay = data.decay.advance(times)
            events = events._replace(
                values=apply_weights(events.values, decay.compute_weights(times))
            )

    undo_log.append((data.cache.clear,))
    components.extend(users, items, undo_log)
    for side, rows in ((Side.ITEMS, item_rows), (Side.USERS, user_rows)):
        if rows is not None:
            apply_attributes(components, side, rows, undo_log)
    if events is None:
        return
    if decay is not None and decay is not data.decay:
        _advance_time(components, decay, undo_log, thread_count)
    if dislikes is None and data.dislikes is None:
        _apply_events(components, events, schema, undo_log, thread_count)
        return
    with without_dislike_offsets(components, events.user_indices, undo_log, thread_count):
        if dislikes is not None:
            store_dislikes(data, dislikes, undo_log)
            _apply_returns(components, dislikes, undo_log, thread_count)
        _apply_events(
            components, drop_disliked_events(data, events), schema, undo_log, thread_count
        )


def fit_dislikes(components: Components, frame: Frame, schema: InteractionSchema) -> None:
    """Add the dislikes among the training events, whose pairs the fit has left out."""
    data = components.data
    if (dislikes := read_dislikes(frame, data.users, data.items, schema)) is None:
        return
    if components.fold_in is not None:
        components.fold_in.finish_training()
    components.extend(dislikes.users, dislikes.items, [])
    with without_dislike_offsets(components, dislikes.user_indices, [], frame.thread_count):
        store_dislikes(data, dislikes, [])


def forget_users(
    components: Components, users: Any, option: str | int, undo_log: UndoLog, thread_count: int
) -> None:
    """Remove `users` from every component. `option` is the parameter that names their column."""
    data, scorer, fold_in, context = components
    ids = data.users.resolve(users, option, thread_count).ids
    indices = data.users.find_listed(ids, thread_count)
    ResolvedIds(ids, indices).check_known("user")
    is_kept = np.ones(len(data.users), bool)
    is_kept[indices] = False
    if not data.users.status[is_kept].any():
        raise ValueError("a model cannot forget all of its users")

    if fold_in is not None:
        fold_in.finish_training()
    undo_log.append((data.cache.clear,))
    scorer.select_users(is_kept, undo_log)
    data.select_users(is_kept, undo_log)
    if context is not None:
        context.select_users(is_kept, undo_log)


def _advance_time(
    components: Components, decay: Decay, undo_log: UndoLog, thread_count: int
) -> None:
    """Decay every history up to the reference time of `decay`, and fold in that change."""
    data, _, fold_in, _ = components
    assert data.decay is not None
    factor = float(decay.compute_weights(data.decay.reference_time))
    store = data.require_interactions("be updated")
    users = np.flatnonzero(np.diff(store.gather_all().offsets)).astype(np.int32)
    with without_dislike_offsets(components, users, undo_log, thread_count):
        data.scale_interactions(decay, factor, undo_log)
        if fold_in is not None:
            after = data.require_interactions("be updated").gather(users)
            delta = InteractionDelta(store.gather(users), make_empty_lists(len(users)), after)
            fold_in.apply_changes(InteractionChange(users, delta), None, undo_log, thread_count)


def _apply_events(
    components: Components,
    events: Events,
    schema: InteractionSchema,
    undo_log: UndoLog,
    thread_count: int,
) -> None:
    context = components.context
    if schema.nets_returns and has_returns(events.values):
        _apply_returns(components, events.select(events.values < 0), undo_log, thread_count)
        events = events.select(events.values > 0)
    if len(events.values):
        _add_events(components, events, False, undo_log, thread_count)
        if context is not None:
            context.apply_events(events, schema, undo_log, thread_count)


def _add_events(
    components: Components, events: Events, are_returns: bool, undo_log: UndoLog, thread_count: int
) -> None:
    """Add `events` to the store, and fold them in."""
    data, scorer, fold_in, _ = components
    if fold_in is None:
        # The scorer reads the store itself, so the events count as they would in `fit`.
        users, _ = data.add_interactions(events, undo_log, thread_count, drop_zeros=are_returns)
        scorer.apply_events(events, undo_log, thread_count)
        data.set_status(Side.USERS, users, Status.TRAINED, undo_log)
        return
    item_change = data.add_to_untrained_items(events, thread_count, drop_zeros=are_returns)
    user_change = data.add_interactions(events, undo_log, thread_count, drop_zeros=are_returns)
    fold_in.apply_changes(user_change, item_change, undo_log, thread_count)


def _apply_returns(
    components: Components, returns: Events, undo_log: UndoLog, thread_count: int
) -> None:
    """A return cancels at most the value that its user has stored for the item."""
    data = components.data
    store = data.require_interactions("be updated")
    pairs = returns.to_matrix().tocoo()
    user_indices, item_indices = (indices.astype(np.int32) for indices in pairs.coords)
    users, rows = find_distinct(user_indices)
    stored = convert_to_matrix(store.gather(users), len(data.items))[rows, item_indices]
    if stored.any():
        values = np.where(-pairs.data < (1 - NET_TOLERANCE) * stored, pairs.data, -stored)
        events = Events(data.users, data.items, user_indices, item_indices, values)
        events = events.select(stored > 0)
        _add_events(components, events, True, undo_log, thread_count)
        affected = np.unique(events.user_indices)
        emptied = affected[np.diff(store.gather(affected).offsets) == 0]
        data.set_status(Side.USERS, emptied, Status.UNKNOWN, undo_log)
        if components.fold_in is not None:
            components.fold_in.refresh_step(Side.ITEMS, emptied)
        if not data.users.status.any():
            raise ValueError("the returns would cancel every interaction that the model has")
    if components.context is not None:
        components.context.apply_returns(users, undo_log)
