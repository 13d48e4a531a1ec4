"""The FM features of each user, or of each item: its id, its attributes and its history."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi.data import Frame, IndexArray, as_floats, check_sparse, is_frame, read_required_ids
from inshi.encoding import (
    Bins,
    CategoricalFeature,
    Encoder,
    Feature,
    Numeric,
    choose_column_features,
)
from inshi.recommenders._errors import prefix_error
from inshi.recommenders.components._cold_start import (
    ColdStartRegressor,
    fit_cold_start_coefficients,
)
from inshi.recommenders.components._entity_index import EntityIndex, Status


class Attributes(NamedTuple):
    """The encoded `user_features` or `item_features`."""

    #: Shape (entities, columns).
    rows: sparse.csr_array
    #: Shape (entities, columns). Which columns were derived from each entity's values.
    sources: sparse.csr_array
    #: None if they were a matrix.
    encoder: Encoder | None

    def fit_regressor(
        self,
        role: str,
        is_trained: NDArray[np.bool_],
        targets: NDArray[np.float32],
        weights: NDArray[np.float64] | None,
        *,
        nonnegative: bool = False,
    ) -> ColdStartRegressor:
        """`targets` has the parameters of each trained entity, and `weights` one for any entity."""
        weights = None if weights is None else weights[is_trained]
        coef, intercept = fit_cold_start_coefficients(self.rows, is_trained, targets, weights)
        user_pairs = np.array(self.sources.nonzero(), np.int32) if role == "user" else None
        regressor = ColdStartRegressor(self.encoder, coef, intercept, nonnegative, user_pairs)
        return regressor.replace_rows(self.rows)


class AttributeSource(NamedTuple):
    """The arguments of `fit` that give the attributes of one side."""

    #: A frame, a matrix or None.
    table: Any
    #: Of a frame's columns. None chooses features automatically.
    encoder: Encoder | None


class EntityFeatures(NamedTuple):
    """The feature rows of one side, which the events refer to."""

    entities: EntityIndex
    #: Shape (events,). The entity of each event.
    event_indices: IndexArray
    #: Shape (entities, features). The ids' one-hot columns are last.
    rows: sparse.csr_array
    #: Shape (features,). The regularization group of each feature.
    groups: IndexArray
    attributes: Attributes | None = None

    @classmethod
    def from_ids(cls, entities: EntityIndex, event_indices: IndexArray) -> Self:
        identity = sparse.eye_array(len(entities), dtype=np.float32, format="csr")
        return cls(entities, event_indices, identity, np.zeros(len(entities), np.int32))

    def prepend_columns(self, columns: sparse.csr_array, groups: IndexArray) -> Self:
        """They precede the id, so that each sweep leaves it only what they cannot explain."""
        return self._replace(
            rows=sparse.hstack([columns, self.rows], format="csr"),
            groups=np.append(groups, groups.max() + 1 + self.groups),
        )

    def prepend_attributes(self, attributes: Attributes, groups: IndexArray) -> Self:
        return self.prepend_columns(attributes.rows, groups)._replace(attributes=attributes)

    def initialize_cold_entities(
        self,
        is_trained: NDArray[np.bool_],
        factors: NDArray[np.float32],
        biases: NDArray[np.float32],
        weights: NDArray[np.float64] | None,
        *,
        nonnegative: bool = False,
    ) -> None:
        """Set the status of the untrained entities and, from any attributes, their parameters.

        The entity index keeps the regressor, for the entities that `update` adds.
        """
        entities = self.entities
        entities.status[~is_trained] = Status.UNKNOWN
        if self.attributes is None:
            return
        rows = self.attributes.rows
        entities.status[~is_trained & (np.diff(rows.indptr) > 0)] = Status.FROM_ATTRIBUTES
        targets = np.column_stack([factors[is_trained], biases[is_trained]])
        entities.cold_start = self.attributes.fit_regressor(
            entities.role, is_trained, targets, weights, nonnegative=nonnegative
        )
        parameters = entities.cold_start.predict(rows[~is_trained])
        factors[~is_trained] = parameters[:, :-1]
        biases[~is_trained] = parameters[:, -1]


def build_history_features(
    users: IndexArray, items: IndexArray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Return a (users, items) matrix in which each of a user's n distinct items is 1/√n."""
    history = sparse.csr_array((np.ones(len(users), np.float32), (users, items)), shape)
    sizes = np.diff(history.indptr)
    history.data = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes).astype(np.float32)
    return history


def build_entity_features(
    entities: EntityIndex,
    event_indices: IndexArray,
    source: AttributeSource,
    option: str | int,
    *,
    nonnegative: bool,
    thread_count: int,
) -> EntityFeatures:
    """Combine the ids with an optional table of attributes, whose own ids join the index.

    `option` is the parameter that names the id column. With `nonnegative`, no feature is negative.
    """
    table, encoder = source
    if encoder is not None:
        name = f"{entities.features_parameter.removesuffix('_features')}_encoder"
        if not isinstance(encoder, Encoder):
            raise TypeError(f"{name} must be an inshi.Encoder, got {encoder!r}")
        if not is_frame(table):
            raise ValueError(f"{name} needs a frame as {entities.features_parameter}")
    if table is None:
        return EntityFeatures.from_ids(entities, event_indices)
    try:
        if is_frame(table):
            frame = Frame(table, thread_count)
            return _build_from_frame(entities, event_indices, frame, encoder, option, nonnegative)
        return _build_from_matrix(entities, event_indices, table, nonnegative)
    except ValueError as error:
        raise prefix_error(error, entities.features_parameter) from None


def check_one_row_per_entity(entities: EntityIndex, indices: IndexArray) -> None:
    if (counts := np.bincount(indices)).max(initial=0) > 1:
        duplicate = entities.ids.strings[counts.argmax()].as_py()
        raise ValueError(f"{entities.role} {duplicate!r} has more than one row")


def read_attribute_matrix(table: Any, *, nonnegative: bool) -> sparse.csr_array:
    """Validate a dense or sparse matrix of attributes."""
    if sparse.issparse(table):
        rows = sparse.csr_array(check_sparse(table, "the matrix"))
    else:
        rows = sparse.csr_array(as_floats(np.asarray(table), "the matrix"))
    if rows.ndim != 2 or rows.shape[1] == 0:
        hint = ", and a recommender takes no y" if rows.ndim == 1 else ""
        raise ValueError(f"the matrix has no columns: its shape is {rows.shape}{hint}")
    is_invalid = ~np.isfinite(rows.data) | ((rows.data < 0) & nonnegative)
    if is_invalid.any():
        row, column = (indices[is_invalid.argmax()] for indices in rows.tocoo().coords)
        raise ValueError(f"row {row}, column {column} cannot be {rows.data[is_invalid][0]}")
    return rows


def _choose_features(frame: Frame, id_column: str, role: str, nonnegative: bool) -> list[Feature]:
    features: list[Feature] = []
    for name in frame.names:
        if name == id_column:
            continue
        column_features = choose_column_features(frame, name)
        if nonnegative:  # a slope has negative values
            others = [feature for feature in column_features if not isinstance(feature, Numeric)]
            column_features = others or [Bins(name)]
        for feature in column_features:
            if role == "user" and isinstance(feature, CategoricalFeature):
                # A value that only one user has, such as an address, stays out of the model.
                features.append(replace(feature, min_count=max(feature.min_count, 2)))
            else:
                features.append(feature)
    return features


def _build_from_frame(
    entities: EntityIndex,
    event_indices: IndexArray,
    frame: Frame,
    template: Encoder | None,
    option: str | int,
    nonnegative: bool,
) -> EntityFeatures:
    id_column = entities.find_column(frame.names, option)
    ids = read_required_ids(frame, id_column)
    if len(frame.names) == 1:
        raise ValueError(f"there is no column beside {id_column!r}")
    chosen = None if template is None else template.features
    if chosen is None:
        chosen = _choose_features(frame, id_column, entities.role, nonnegative)
    encoder = Encoder(chosen)
    encoder.fit_frame(frame)
    rows = encoder.encode_frame(frame)
    if nonnegative and (is_negative := rows.data < 0).any():
        [name] = encoder.get_column_names(rows.indices[is_negative][:1])
        raise ValueError(f"{name!r} is encoded as a negative value, which this model cannot take")

    merged = entities.merge(ids)
    indices = merged.encode(ids)
    check_one_row_per_entity(merged, indices)
    if not (merged.status[indices] == Status.TRAINED).any():
        raise ValueError(
            f"none of the ids in column {id_column!r} is among the events' {entities.role}s"
        )
    cells = np.ones(frame.row_count, np.float32), (indices, np.arange(frame.row_count))
    reorder = sparse.csr_array(cells, (len(merged), frame.row_count))
    attributes = Attributes(reorder @ rows, reorder @ encoder.find_source_columns(frame), encoder)
    event_indices = merged.ids.find_vocabulary(entities.ids).take(event_indices)
    features = EntityFeatures.from_ids(merged, event_indices)
    return features.prepend_attributes(attributes, encoder.feature_groups_)


def _build_from_matrix(
    entities: EntityIndex, event_indices: IndexArray, table: Any, nonnegative: bool
) -> EntityFeatures:
    rows = read_attribute_matrix(table, nonnegative=nonnegative)
    if not np.array_equal(entities.labels, np.arange(rows.shape[0])):
        raise ValueError(
            f"a matrix needs the {entities.role}s to be numbered from 0, and a row for each of the "
            f"{len(entities)}, but has shape {rows.shape}; otherwise pass a frame with their ids"
        )
    status = entities.status.copy()
    status[(status == Status.UNKNOWN) & (np.diff(rows.indptr) > 0)] = Status.FROM_ATTRIBUTES
    entities = EntityIndex(entities.role, entities.column, entities.ids, status)
    features = EntityFeatures.from_ids(entities, event_indices)
    return features.prepend_attributes(
        Attributes(rows, rows, None), np.zeros(rows.shape[1], np.int32)
    )
