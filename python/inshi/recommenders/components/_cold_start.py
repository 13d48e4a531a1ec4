"""Embeddings for ids that have attributes but no events."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi.data import Frame, IndexArray
from inshi.encoding import Encoder
from inshi.serialization import Schema, Serializable

#: The ridge penalty. An attribute's effect is shrunk by half when this many ids have it.
_PENALTY = 3
#: Embeddings from implicit feedback are noisier than those from ratings, so they count for less.
_MEAN_IMPLICIT_WEIGHT = 0.3
#: A column that at least this fraction of the ids fill is scaled by its standard deviation.
_MIN_DENSE_FRACTION = 0.9


class ColdStartRegressor(Serializable):
    """A ridge regression of trained ids' factors and bias on their attributes (Gantner 2010).

    The attributes' own FM parameters would not suffice: training leaves part of their effect in the
    ids' parameters, and a cold id also lacks any history features.

    Parameters
    ----------
    encoder : Encoder or None
        None if the attributes were a matrix.
    coef : ndarray of shape (attribute columns, n_factors + 1)
    intercept : ndarray of shape (n_factors + 1,)
    nonnegative : bool
        Whether predictions are clipped at 0.
    user_feature_indices : ndarray of shape (2, pairs) or None
        Each user, and a column that was derived from that user's attributes. None for items.

    Attributes
    ----------
    rows : list of ndarray
        The CSR values, indices and offsets of the ids' encoded attributes, from which `update`
        finds what has changed. A file of 0.1.0 lacks them.
    """

    schema = Schema(
        "AttributeMap",
        parameters=("encoder", "slopes", "offsets", "nonnegative", "holders"),
        attributes=("rows",),
        names={"slopes": "coef", "offsets": "intercept", "holders": "user_feature_indices"},
        optional=("rows",),
    )

    rows: list[NDArray[Any]]

    def __init__(
        self,
        encoder: Encoder | None,
        coef: NDArray[np.float64],
        intercept: NDArray[np.float64],
        nonnegative: bool,
        user_feature_indices: IndexArray | None,
    ) -> None:
        self.encoder = encoder
        self.coef = coef
        self.intercept = intercept
        self.nonnegative = nonnegative
        self.user_feature_indices = user_feature_indices

    def encode(self, frame: Frame) -> sparse.csr_array:
        if self.encoder is None:
            raise ValueError("the model was fitted on a matrix of attributes, but got a frame")
        return self.encoder.encode_frame(frame)

    def predict(self, attributes: sparse.csr_array) -> NDArray[np.float32]:
        """Return the factors and then the bias for each row of encoded `attributes`."""
        parameters = (attributes @ self.coef + self.intercept).astype(np.float32)
        return np.asarray(parameters.clip(0) if self.nonnegative else parameters)

    def get_rows(self, id_count: int) -> sparse.csr_array:
        """Return each id's encoded attributes. The row of an id that has none is empty."""
        shape = id_count, len(self.coef)
        if not hasattr(self, "rows"):
            return sparse.csr_array(shape, dtype=np.float32)
        values, indices, offsets = self.rows
        offsets = np.pad(offsets, (0, id_count + 1 - len(offsets)), "edge")
        rows = sparse.csr_array((values, indices, offsets), shape)
        rows.check_format()  # they may be from a corrupt file
        return rows

    def replace_rows(self, rows: sparse.csr_array) -> Self:
        """Return a copy with these encoded attributes of all the ids."""
        regressor = copy.copy(self)
        regressor.rows = [rows.data.astype(np.float32), rows.indices, rows.indptr]
        return regressor

    def select_users(self, is_kept: NDArray[np.bool_]) -> Self | None:
        """Return a copy without the columns that only removed users had, or None if none remain."""
        if self.user_feature_indices is None:
            return None
        users, columns = self.user_feature_indices[:, is_kept[self.user_feature_indices[0]]]
        is_orphaned = np.bincount(columns, minlength=len(self.coef)) == 0
        if is_orphaned.all():
            return None
        if self.encoder is None:
            encoder = None
            is_remaining = np.ones_like(is_orphaned)
        else:
            encoder, is_remaining = self.encoder.drop_columns(is_orphaned)
        coef = np.where(is_orphaned[:, None], 0, self.coef)[is_remaining]
        pairs = renumber_pairs(users, columns, is_kept, is_remaining)
        rows = self.get_rows(len(is_kept))[is_kept][:, is_remaining]
        return type(self)(encoder, coef, self.intercept, self.nonnegative, pairs).replace_rows(rows)


def renumber_pairs(
    users: IndexArray,
    columns: IndexArray,
    is_user_kept: NDArray[np.bool_],
    is_column_kept: NDArray[np.bool_],
) -> IndexArray:
    """Return the (user, column) pairs as two rows of indices among the kept users and columns."""
    return (
        np.array([np.cumsum(is_user_kept)[users], np.cumsum(is_column_kept)[columns]], np.int32) - 1
    )


def compute_implicit_weights(event_counts: NDArray[Any]) -> NDArray[np.float64]:
    """Return each id's weight in the regression of a model of implicit feedback.

    An embedding that few events determine is noisy, but an id without events most resembles those.
    """
    weights = np.sqrt(event_counts, dtype=np.float64)
    return np.asarray(_MEAN_IMPLICIT_WEIGHT * weights / weights[weights > 0].mean())


def fit_cold_start_coefficients(
    attributes: sparse.csr_array,
    is_trained: NDArray[np.bool_],
    targets: NDArray[np.float32],
    weights: NDArray[np.float64] | None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return `coef` and `intercept`. `targets` and `weights` have a row for each trained id."""
    from sklearn.linear_model import Ridge  # slow to import, and seldom needed

    attributes = attributes.astype(np.float64)
    scales = _compute_column_scales(attributes)
    ridge = Ridge(_PENALTY, solver="sparse_cg")
    ridge.fit(
        attributes[is_trained] @ sparse.diags_array(scales), targets.astype(np.float64), weights
    )
    coef = ridge.coef_.reshape(targets.shape[1], -1).T * scales[:, None]
    return coef, np.atleast_1d(ridge.intercept_)


def _compute_column_scales(columns: sparse.csr_array) -> NDArray[np.float64]:
    """Return 1 / the standard deviation of a dense column, or 1 / the RMS of a column's entries."""
    row_count = columns.shape[0]
    entry_counts = np.bincount(columns.indices, minlength=columns.shape[1])
    mean_squares = columns.power(2).sum(axis=0) / np.maximum(entry_counts, 1)
    variances = mean_squares * entry_counts / row_count - columns.mean(axis=0) ** 2
    is_dense = entry_counts >= _MIN_DENSE_FRACTION * row_count
    squared_scales = np.where(
        is_dense & (variances > 1e-12 * mean_squares), variances, mean_squares
    )
    return np.asarray(np.where(squared_scales > 0, squared_scales, 1) ** -0.5)
