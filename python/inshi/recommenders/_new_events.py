"""Reads the events of an update, whose ids a fitted recommender may not have yet."""

from typing import Any

import numpy as np
from scipy import sparse

from inshi.base import InteractionSchema, compute_range
from inshi.data import all_true, read_required_ids
from inshi.recommenders.components._entity_index import EntityIndex
from inshi.recommenders.components._events import Events
from inshi.recommenders.training._events import as_event_frame


def read_new_events(
    source: Any,
    users: EntityIndex,
    items: EntityIndex,
    schema: InteractionSchema,
    thread_count: int,
) -> Events:
    """Return the events that change a pair's value, with indexes extended by any new ids."""
    if sparse.issparse(source):
        cells = schema.validate_matrix(source).tocoo()
        users, user_indices = users.extend_positions(cells.coords[0], thread_count)
        items, item_indices = items.extend_positions(cells.coords[1], thread_count)
        values = cells.data.astype(np.float32, copy=False)
        return _net_events(Events(users, items, user_indices, item_indices, values), schema)

    frame = as_event_frame(source, thread_count)
    user_column = users.find_column(frame.names, schema.user)
    item_column = items.find_column(frame.names, schema.item)
    values = schema.read_values(frame, is_dict=type(source) is dict)
    is_net = schema.averages_duplicates or compute_range(values) == (1, 1)
    if not is_net and schema.is_implicit and not all_true(values):
        for name in (user_column, item_column):
            read_required_ids(frame, name)  # an error must give the row's index in the whole frame
        frame = frame.take(np.flatnonzero(values))
        values = values[values != 0]
    users, user_indices = users.extend(frame, user_column)
    items, item_indices = items.extend(frame, item_column)
    values = values.astype(np.float32, copy=False)
    events = Events(users, items, user_indices, item_indices, values, frame)
    return events if is_net else _net_events(events, schema)


def _net_events(events: Events, schema: InteractionSchema) -> Events:
    """Net the returns, and drop the events that then add nothing."""
    values = schema.net_values(
        events.user_indices, events.item_indices, events.values, is_matrix=events.frame is None
    )
    if values is not events.values:
        events = events._replace(values=values)
    return events if schema.averages_duplicates or all_true(values) else events.select(values != 0)
