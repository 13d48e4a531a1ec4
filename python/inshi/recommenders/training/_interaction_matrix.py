"""The (users, items) matrix of summed values, for models to which an absent pair is a zero."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from inshi import _core
from inshi.base import DistributedInteractions, InteractionSchema, ValueTransform
from inshi.data import FloatArray, all_true, as_floats, as_matrix, sum_duplicates
from inshi.recommenders.components._decay import Decay
from inshi.recommenders.components._entity_index import EntityIndex, Status
from inshi.recommenders.components._interaction_data import History, InteractionData
from inshi.recommenders.components._interaction_store import (
    InteractionStore,
    convert_to_matrix,
    get_list_values,
)
from inshi.recommenders.training._distributed import build_entity_index, fetch_history
from inshi.recommenders.training._events import decay_events, index_matrix_positions, read_events


class InteractionMatrix(NamedTuple):
    """An interaction matrix that is in memory or distributed."""

    users: EntityIndex
    items: EntityIndex
    #: What the engine trains on.
    cells: _core.Matrix | _core.GroupedEvents
    #: Called after training, so that its copy of the cells and the engine's never coexist.
    collect_history: Callable[[], History]
    #: Returns the minimum and maximum cell, counting the absent ones as 0.
    compute_value_range: Callable[[], list[float]]
    #: Those that a distributed source found.
    non_outcome_columns: Sequence[str] = ()
    decay: Decay | None = None

    def build_data(self) -> InteractionData:
        data = InteractionData(self.users, self.items, self.collect_history())
        data.decay = self.decay
        return data


def read_interaction_matrix(
    source: Any, schema: InteractionSchema, transform: ValueTransform | None, thread_count: int
) -> InteractionMatrix:
    """Sum the values of each pair. The engine trains on `transform` of the sums."""
    if isinstance(source, DistributedInteractions):
        return _group_distributed(source, schema, transform)
    if sparse.issparse(source):
        matrix = schema.validate_matrix(source)
        if not (schema.nets_returns and matrix.data.min() <= 0):
            return _wrap_matrix(matrix, transform)
    return _group_events(source, schema, transform, thread_count)


def _wrap_matrix(matrix: Any, transform: ValueTransform | None) -> InteractionMatrix:
    """`matrix` has no returns. If it is in CSR format, it is not copied."""
    if matrix.dtype.kind != "f":  # small integers would overflow as duplicates are summed
        entries = matrix.tocoo()
        values = as_floats(entries.data, "the matrix")
        matrix = sparse.coo_array((values, entries.coords), entries.shape)
    matrix = matrix.tocsr()
    nonempty_rows = np.flatnonzero(np.diff(matrix.indptr))
    users, items = index_matrix_positions(matrix.shape, nonempty_rows, matrix.indices)
    cells = matrix
    if transform is not None:
        cells = sum_duplicates(matrix)
        values = transform(cells.data.astype(np.float32, copy=False))
        cells = type(cells)((values, cells.indices, cells.indptr), cells.shape)
    return InteractionMatrix(
        users,
        items,
        as_matrix(cells),
        lambda: InteractionStore.from_matrix(matrix),
        lambda: _compute_cell_range(sum_duplicates(matrix).data),
    )


def _group_distributed(
    source: DistributedInteractions, schema: InteractionSchema, transform: ValueTransform | None
) -> InteractionMatrix:
    grouped = source.group_summed_pairs(schema, transform)
    minimum, maximum = grouped.value_range
    return InteractionMatrix(
        build_entity_index("user", grouped.users),
        build_entity_index("item", grouped.items),
        grouped.events,
        lambda: fetch_history(grouped, schema),
        lambda: [min(minimum, 0.0), max(maximum, 0.0)],
        grouped.non_outcome_columns,
    )


def _group_events(
    source: Any, schema: InteractionSchema, transform: ValueTransform | None, thread_count: int
) -> InteractionMatrix:
    """The engine and the interaction store share one sorted copy of the events."""
    events = read_events(source, schema, thread_count)
    if schema.nets_returns and not all_true(events.values):
        events = events.select(events.values != 0)
        for entities, indices in (
            (events.users, events.user_indices),
            (events.items, events.item_indices),
        ):
            entities.status[np.bincount(indices, minlength=len(entities)) == 0] = Status.UNKNOWN
    events, decay = decay_events(events, schema)
    user_count, item_count = shape = events.shape
    lists = _core.group_by_user(
        events.user_indices, events.item_indices, events.values, user_count, False, thread_count
    )
    sums = get_list_values(lists)
    values = sums if transform is None else transform(sums)

    def collect_history() -> History:
        if all_true(lists.values):
            return InteractionStore(lambda: lists, shape, averages_duplicates=False)
        return InteractionStore.from_matrix(convert_to_matrix(lists, item_count))

    return InteractionMatrix(
        events.users,
        events.items,
        _core.Matrix.sparse(item_count, lists.offsets, lists.items, values, False),
        collect_history,
        lambda: _compute_cell_range(sums),
        decay=decay,
    )


def _compute_cell_range(sums: FloatArray) -> list[float]:
    return [float(sums.min(initial=0)), float(sums.max(initial=0))]
