"""Dislikes: items that a user never gets, and that move the user away from similar items."""

import contextlib
from collections.abc import Iterator

import numpy as np

from inshi import _core
from inshi._utils import UndoLog
from inshi.base import DISLIKE_VALUE, InteractionSchema
from inshi.data import Frame, IndexArray
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._entity_index import EntityIndex
from inshi.recommenders.components._events import Events, find_distinct
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._interaction_store import (
    InteractionStore,
    convert_to_lists,
    convert_to_matrix,
    make_empty_lists,
)
from inshi.recommenders.components._undo import log_attributes


def read_dislikes(
    frame: Frame, users: EntityIndex, items: EntityIndex, schema: InteractionSchema
) -> Events | None:
    """Return the rows that are dislikes, if any, with indexes extended by their new ids."""
    is_dislike = schema.find_dislikes(frame)
    if is_dislike is None or not is_dislike.any():
        return None
    rows = frame.take(np.flatnonzero(is_dislike))
    users, user_indices = users.extend(rows, users.find_column(frame.names, schema.user))
    items, item_indices = items.extend(rows, items.find_column(frame.names, schema.item))
    values = np.full(len(user_indices), DISLIKE_VALUE, np.float32)
    return Events(users, items, user_indices, item_indices, values)


def store_dislikes(data: InteractionData, dislikes: Events, undo_log: UndoLog) -> None:
    if data.dislikes is None:
        log_attributes(undo_log, data)
        lists = make_empty_lists(len(data.users))
        data.dislikes = InteractionStore(lambda: lists, data.shape, averages_duplicates=True)
    users, owners = find_distinct(dislikes.user_indices)
    ones = np.ones(len(owners), np.float32)
    added = _core.group_by_user(owners, dislikes.item_indices, ones, len(users), True, 1)
    undo_log.append((data.dislikes.replace, users, data.dislikes.gather(users)))
    data.dislikes.add(users, added)
    data.cache.invalidate(Side.USERS)


def drop_disliked_events(data: InteractionData, events: Events) -> Events:
    """Return the events whose user does not dislike their item."""
    if data.dislikes is None or len(events.values) == 0:
        return events
    users, owners = find_distinct(events.user_indices)
    disliked = convert_to_matrix(data.dislikes.gather(users), len(data.items))
    return events.select(disliked[owners, events.item_indices] == 0)


@contextlib.contextmanager
def without_dislike_offsets(
    components: Components, users: IndexArray, undo_log: UndoLog, thread_count: int
) -> Iterator[None]:
    """Take the part that their dislikes add out of the users' factors, and then add it afresh."""
    _add_offsets(components, users, -1, undo_log, thread_count)
    yield
    _add_offsets(components, users, 1, undo_log, thread_count)


def _add_offsets(
    components: Components, users: IndexArray, sign: int, undo_log: UndoLog, thread_count: int
) -> None:
    data, _, fold_in, _ = components
    if data.dislikes is None or fold_in is None:
        return
    users = np.unique(users)
    users = users[
        (np.diff(data.dislikes.gather(users).offsets) > 0) & (data.users.status[users] > 0)
    ]
    if len(users) == 0:
        return
    dislikes = convert_to_matrix(data.dislikes.gather(users), len(data.items))
    dislikes.data[data.items.status[dislikes.indices] == 0] = 0
    dislikes.eliminate_zeros()
    histories = data.require_interactions("be updated").gather(users)
    steps = fold_in.compute_event_steps(histories, convert_to_lists(dislikes), thread_count)
    previous = fold_in.scorer.gather_parameters(Side.USERS, users)
    parameters = previous.copy()
    parameters[:, :-1] += sign * _core.DISLIKE_INPUT * steps[:, :-1]
    fold_in.scorer.set_parameters(Side.USERS, users, parameters, previous, undo_log)
    fold_in.refresh_step(Side.ITEMS, users)
