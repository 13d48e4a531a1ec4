"""Assigns each column of a matrix to a field."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inshi import _core
from inshi.data import IndexArray

#: Hash collisions move less than this fraction of the features to another field between files.
_MAX_MISMATCH_FRACTION = 0.25


def encode_fields(fields: ArrayLike, column_count: int) -> IndexArray:
    """Validate a label for each column, and number the labels from 0 in sorted order."""
    labels = np.asarray(fields)
    if labels.shape != (column_count,):
        raise ValueError(
            f"fields has shape {labels.shape}, but X, once encoded, has {column_count} columns"
        )
    distinct_labels, codes = np.unique(labels, return_inverse=True)
    if len(distinct_labels) > _core.MAX_FIELDS:
        raise ValueError(
            f"there are {len(distinct_labels)} fields, and the limit is {_core.MAX_FIELDS}"
        )
    return codes.astype(np.int32)


def extend_fields(
    model: _core.FmModel,
    fields: ArrayLike | None,
    column_count: int,
    has_label: NDArray[np.bool] | None = None,
) -> IndexArray:
    """Return the fields of a fitted model that grows to `column_count` columns.

    Trained features keep their fields, and decide by majority which field each label in `fields`
    means. Only the columns in the mask `has_label` vote. By default it excludes label 0, which a
    libffm file gives to every column that it lacks.
    """
    if fields is None:
        if column_count > model.feature_count:
            raise ValueError(
                "X has new columns, whose fields must be given: with fields=, or by libffm text"
            )
        return model.fields
    labels = np.asarray(fields)
    distinct_labels, codes = np.unique(labels, return_inverse=True)
    if labels.ndim != 1 or len(labels) > column_count or len(distinct_labels) > _core.MAX_FIELDS:
        raise ValueError(
            f"fields must give the field of each of X's {column_count} columns, but has shape "
            f"{labels.shape} and {len(distinct_labels)} distinct values"
        )

    field_count = model.interactions.field_count
    trained_columns = np.flatnonzero(model.embedding_indices)
    voting_columns = trained_columns[trained_columns < len(labels)]
    has_label = labels != 0 if has_label is None else has_label
    voting_columns = voting_columns[has_label[voting_columns]]
    cells = codes[voting_columns] * field_count + model.fields[voting_columns]
    cell_count = len(distinct_labels) * field_count
    votes = np.bincount(cells, minlength=cell_count).reshape(-1, field_count)
    if votes.max(axis=1).sum() < (1 - _MAX_MISMATCH_FRACTION) * len(voting_columns):
        raise ValueError("the fields differ from those that the model has")

    # A label without votes is valid only if it is the index of a field.
    fallback: Any = -1
    if labels.dtype.kind in "iu":
        fallback = np.where(np.isin(distinct_labels, range(field_count)), distinct_labels, -1)
    field_of_label = np.where(votes.any(axis=1), votes.argmax(axis=1), fallback)
    if unknown := distinct_labels[field_of_label < 0].tolist():
        raise ValueError(f"the model has no field {unknown[0]!r}")

    extended = np.pad(model.fields, (0, column_count - model.feature_count))
    extended[: len(labels)] = field_of_label[codes]
    extended[trained_columns] = model.fields[trained_columns]
    return extended


def extend_fields_by_position(
    model: _core.FmModel, voter: _core.PositionVoter, column_count: int
) -> IndexArray:
    """Return the fields of a fitted model that grows to `column_count` columns, without labels.

    If the model's fields are positions in the rows that `voter` has counted, each untrained column
    takes the field of its position.
    """
    if (positions := voter.get_fields(column_count)) is not None:
        is_present = positions >= 0
        # The order of the entries may be incidental, and contradict the model's fields.
        with contextlib.suppress(ValueError):
            extended = extend_fields(model, np.maximum(positions, 0), column_count, is_present)
            previous = np.pad(model.fields, (0, column_count - model.feature_count))
            return np.where(is_present, extended, previous)
    return extend_fields(model, None, column_count)
