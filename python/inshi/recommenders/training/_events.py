"""Reads training events from a frame or a sparse matrix, and indexes their ids."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi.base import NO_POSITIVES_MESSAGE, InteractionSchema, has_returns
from inshi.data import Frame, as_floats, is_frame, read_required_ids
from inshi.recommenders.components._decay import Decay, apply_weights
from inshi.recommenders.components._entity_index import EntityIndex
from inshi.recommenders.components._events import Events


def as_event_frame(events: Any, thread_count: int) -> Frame:
    """Wrap `events`, which are not a sparse matrix, or raise `TypeError` if they are no frame."""
    if not is_frame(events):
        raise TypeError(
            "events must be a frame with columns of users and items, or a SciPy sparse matrix of "
            f"users × items, not {type(events).__name__}"
        )
    return Frame(events, thread_count)


def read_events(source: Any, schema: InteractionSchema, thread_count: int) -> Events:
    """Return one event for each row, or stored cell, of `source`.

    A return, and the purchases that it cancels, have the value 0. So does a negative outcome. The
    ids of such an event may have `NO_INDEX`.
    """
    is_matrix = sparse.issparse(source)
    events = (
        _read_matrix(source, schema) if is_matrix else _read_frame(source, schema, thread_count)
    )
    if not schema.nets_returns:
        return events
    values = schema.net_values(events.user_indices, events.item_indices, events.values, is_matrix)
    return events._replace(values=values.clip(min=0) if has_returns(values) else values)


def decay_events(events: Events, schema: InteractionSchema) -> tuple[Events, Decay | None]:
    """Weight the values of training events by any half-life of `schema`."""
    if (decay := Decay.fit(events.frame, schema)) is None:
        return events, None
    weights = decay.compute_weights(decay.read_times(events.frame, schema))
    return events._replace(values=apply_weights(events.values, weights)), decay


def index_matrix_positions(
    shape: tuple[int, int], rows: NDArray[Any], columns: NDArray[Any]
) -> tuple[EntityIndex, EntityIndex]:
    """Return a matrix's user and item indexes, in which only `rows` and `columns` are known."""
    has_row_events = np.zeros(shape[0], bool)
    has_row_events[rows] = True
    has_column_events = np.zeros(shape[1], bool)
    has_column_events[columns] = True
    return (
        EntityIndex.from_positions("user", has_row_events),
        EntityIndex.from_positions("item", has_column_events),
    )


def _read_matrix(matrix: Any, schema: InteractionSchema) -> Events:
    cells = schema.validate_matrix(matrix).tocoo()
    rows, columns = (indices.astype(np.int32, copy=False) for indices in cells.coords)
    users, items = index_matrix_positions(cells.shape, rows, columns)
    return Events(users, items, rows, columns, as_floats(cells.data, "the matrix"))


def _read_frame(source: Any, schema: InteractionSchema, thread_count: int) -> Events:
    frame = as_event_frame(source, thread_count)
    if frame.row_count == 0:
        raise ValueError("there are no events: the frame has no rows")
    user_ids, item_ids = (
        read_required_ids(frame, name) for name in schema.find_id_columns(frame.names)
    )
    values = schema.read_values(frame)
    users = EntityIndex.from_column("user", schema.select_training_ids(user_ids, values))
    items = EntityIndex.from_column(schema.item_role, schema.select_training_ids(item_ids, values))
    if len(users) == 0:
        raise ValueError(NO_POSITIVES_MESSAGE)
    return Events(users, items, users.encode(user_ids), items.encode(item_ids), values, frame)
