"""Applies attributes to trained components: in `update`, and in a fit that trains without them."""

from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi._utils import UndoLog
from inshi.data import Frame, IndexArray, is_frame
from inshi.recommenders._errors import prefix_error
from inshi.recommenders.components._cold_start import compute_implicit_weights
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._embedding_scorer import Parameters
from inshi.recommenders.components._entity_index import EntityIndex, Status
from inshi.recommenders.components._undo import log_attributes
from inshi.recommenders.training._entity_features import (
    Attributes,
    AttributeSource,
    build_entity_features,
    check_one_row_per_entity,
    read_attribute_matrix,
)


class Embeddings(Protocol):
    """The parameters that attributes predict: those of a `FoldInSolver`, or of a `HybridScorer`."""

    def gather_parameters(self, side: Side, indices: IndexArray) -> Parameters:
        """Return a copy of the entities' parameters."""

    def replace_parameters(
        self, side: Side, indices: IndexArray, parameters: Parameters, undo_log: UndoLog
    ) -> None:
        """Overwrite the entities' parameters, after any change to their statuses."""


class AttributeRows(NamedTuple):
    """The encoded attributes of some distinct entities. No row is empty."""

    indices: IndexArray
    rows: sparse.csr_array


class TrainingAttributes(NamedTuple):
    """One side's index, extended by the ids that only have attributes, and its attributes."""

    entities: EntityIndex
    attributes: Attributes | None


def read_training_attributes(
    entities: EntityIndex, source: AttributeSource, option: str | int, thread_count: int
) -> TrainingAttributes:
    """Fit the encoder, and encode the table. The `entities` keep their indices."""
    if is_frame(source.table):
        try:
            frame = Frame(source.table, thread_count)
            entities, _ = entities.extend(frame, entities.find_column(frame.names, option))
        except ValueError as error:
            raise prefix_error(error, entities.features_parameter) from None
    indices = np.arange(len(entities) if source.table is not None else 0, dtype=np.int32)
    features = build_entity_features(
        entities, indices, source, option, nonnegative=False, thread_count=thread_count
    )
    if features.attributes is None:
        return TrainingAttributes(entities, None)
    rows, sources, encoder = features.attributes
    order = features.event_indices
    return TrainingAttributes(entities, Attributes(rows[order], sources[order], encoder))


def fit_attributes(
    components: Components,
    users: TrainingAttributes,
    items: TrainingAttributes,
    *,
    shrinkage: float = 1,
) -> None:
    """Regress the trained embeddings on the attributes, and embed the ids that have no events.

    Every prediction is multiplied by `shrinkage`.
    """
    data = components.data
    components.extend(users.entities, items.entities, [])
    for side, (entities, attributes) in ((Side.ITEMS, items), (Side.USERS, users)):
        if attributes is None:
            continue
        lists = data.require_interactions("take attributes").gather_all()
        counts = (
            np.bincount(lists.items, minlength=len(entities)) if side else np.diff(lists.offsets)
        )
        is_trained = counts > 0
        trained = np.flatnonzero(is_trained).astype(np.int32)
        targets = shrinkage * _get_embeddings(components).gather_parameters(side, trained)
        entities.cold_start = attributes.fit_regressor(
            entities.role, is_trained, targets, compute_implicit_weights(counts)
        )
        indices = np.arange(len(entities), dtype=np.int32)
        apply_attributes(components, side, _drop_empty_rows(indices, attributes.rows), [])


def read_new_attributes(
    entities: EntityIndex, table: Any, option: str | int, thread_count: int
) -> tuple[EntityIndex, AttributeRows | None]:
    """Return the index extended by the ids of an optional `table`, and its encoded rows."""
    if table is None:
        return entities, None
    try:
        regressor = entities.cold_start
        if regressor is None:
            raise ValueError("the model was fitted without them, or has forgotten them")
        if is_frame(table):
            frame = Frame(table, thread_count)
            rows = regressor.encode(frame)
            extended, indices = entities.extend(frame, entities.find_column(frame.names, option))
            check_one_row_per_entity(extended, indices)
        else:
            rows = read_attribute_matrix(table, nonnegative=regressor.nonnegative)
            extended, indices = entities.extend_positions(np.arange(rows.shape[0]), thread_count)
        if rows.shape[1] != len(regressor.coef):
            raise ValueError(f"it has {rows.shape[1]} columns, but fit had {len(regressor.coef)}")
    except ValueError as error:
        raise prefix_error(error, entities.features_parameter) from None
    return extended, _drop_empty_rows(indices, rows)


def apply_attributes(
    components: Components, side: Side, attributes: AttributeRows, undo_log: UndoLog
) -> None:
    """Give an entity without events the parameters that its attributes predict.

    An entity with events moves by the change in that prediction, if it had attributes before.
    """
    indices, rows = attributes
    entities = components.data.get_index(side)
    regressor = entities.cold_start
    assert regressor is not None
    stored_rows = regressor.get_rows(len(entities))
    previous_rows = stored_rows[indices]
    changes = rows.astype(np.float32) - previous_rows
    is_cold = np.isin(entities.status[indices], (Status.UNKNOWN, Status.FROM_ATTRIBUTES))
    is_moved = ~is_cold & _has_entries(previous_rows) & _has_entries(changes)

    embeddings = _get_embeddings(components)
    if is_cold.any():
        components.data.set_status(side, indices[is_cold], Status.FROM_ATTRIBUTES, undo_log)
        parameters = regressor.predict(rows[is_cold])
        embeddings.replace_parameters(side, indices[is_cold], parameters, undo_log)
    if is_moved.any():
        parameters = embeddings.gather_parameters(side, indices[is_moved])
        parameters += changes[is_moved] @ regressor.coef
        if regressor.nonnegative:
            parameters = parameters.clip(0)
        embeddings.replace_parameters(side, indices[is_moved], parameters, undo_log)

    order = np.arange(len(entities))
    order[indices] = len(entities) + np.arange(len(indices))
    log_attributes(undo_log, entities)
    entities.cold_start = regressor.replace_rows(sparse.vstack([stored_rows, rows], "csr")[order])


def _get_embeddings(components: Components) -> Embeddings:
    return components.fold_in or cast(Embeddings, components.scorer)


def _has_entries(rows: sparse.csr_array) -> NDArray[np.bool_]:
    return np.asarray(np.diff(rows.indptr) > 0)


def _drop_empty_rows(indices: IndexArray, rows: sparse.csr_array) -> AttributeRows:
    is_kept = _has_entries(rows)
    return AttributeRows(indices[is_kept], rows[is_kept])
