"""Reads the history of an anonymous user: item ids, a dict of their values, or a frame."""

from collections.abc import Callable
from typing import Any

import numpy as np

from inshi.base import InteractionSchema
from inshi.data import NO_INDEX, FloatArray, Frame, IndexArray, find_role_column, has_role_column
from inshi.recommenders.components._decay import Decay, apply_weights
from inshi.recommenders.components._entity_index import EntityIndex, ResolvedIds


def resolve_history(
    history: Any, items: EntityIndex, schema: InteractionSchema, thread_count: int
) -> ResolvedIds:
    """Look up the history's items. A dict from items to their values is read as a frame."""
    if isinstance(history, dict):
        keys = list(map(str, history))
        if not has_role_column(items.role, schema.item, keys, items.column):
            value_column = str(schema.value or "quantity")
            history = {items.column: list(history), value_column: list(history.values())}
    return items.resolve(history, schema.item, thread_count)


def read_history(
    history: Any,
    items: EntityIndex,
    schema: InteractionSchema,
    default_value: float,
    check_values: Callable[[FloatArray], None],
    decay: Decay | None,
    thread_count: int,
) -> tuple[IndexArray, FloatArray]:
    """Return the known items that count as interactions, and their values."""
    if (indices := items.try_encode(history)) is not None:
        return indices, np.array(default_value, np.float32).repeat(len(indices))
    _, indices, frame = resolve_history(history, items, schema, thread_count)
    values: FloatArray
    if frame is None:
        values = np.full(len(indices), default_value, np.float32)
    else:
        _check_one_user(frame, schema)
        values = schema.read_optional_values(frame, default_value)
        check_values(values)
        values = schema.net_values(np.zeros_like(indices), indices, values, is_matrix=False)
        if decay is not None:
            times = decay.read_times(frame, schema)
            values = apply_weights(values, decay.advance(times).compute_weights(times))
    is_kept = indices != NO_INDEX
    if schema.nets_returns:
        is_kept &= values > 0
    elif not schema.averages_duplicates:
        is_kept &= values != 0
    return indices[is_kept], values[is_kept]


def _check_one_user(frame: Frame, schema: InteractionSchema) -> None:
    if has_role_column("user", schema.user, frame.names):
        ids = frame.get_ids(find_role_column("user", schema.user, frame.names))
        if (user_count := np.count_nonzero(ids.counts)) > 1:
            raise ValueError(f"history must hold one user's events, but has {user_count} users")
