"""A core model's parameters as NumPy arrays, in the terms of the FM's formula."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.data import make_read_only


class Parameters(NamedTuple):
    """The parameters of one FM, such as a draw of MCMC."""

    intercept: float
    coef: NDArray[np.float64]
    factors: NDArray[np.float32]


def is_field_aware(model: _core.FmModel) -> bool:
    return len(model.fields) > 0


def is_second_order(model: _core.FmModel) -> bool:
    """Return whether the model is of degree 2 and not field-aware."""
    return model.interactions.degree == 2 and not is_field_aware(model)


def get_embeddings(model: _core.FmModel, columns: Any) -> NDArray[np.float32]:
    """Return the columns' factors, of shape (columns, orders or fields, rank)."""
    indices: Any = model.embedding_indices[columns] if is_field_aware(model) else columns
    embeddings: NDArray[np.float32] = model.embeddings[indices]
    return embeddings


def get_dense_centers(model: _core.FmModel) -> NDArray[np.float64]:
    """Return the center of every column, which is 0 for a column that was not centered."""
    columns, values = model.centers
    centers = np.zeros(model.feature_count)
    centers[columns] = values
    return centers


def compute_parameters(model: _core.FmModel) -> Parameters:
    """Return the parameters. A second-order model's absorb its centers, which others' cannot."""
    factors = make_read_only(model.factors)
    coef = model.weights.astype(np.float64)
    columns, centers = model.centers
    if not columns or not is_second_order(model):
        return Parameters(model.intercept, coef, factors)
    # Expanding <v_i, v_j> (x_i − c_i)(x_j − c_j) adds linear and constant terms.
    scaled_factors = factors[columns] * np.array(centers)[:, None]
    constant = np.sum(scaled_factors[1:] * np.cumsum(scaled_factors, axis=0)[:-1])
    intercept = float(model.intercept - coef[columns] @ centers + constant)
    coef -= factors @ scaled_factors.sum(axis=0)
    coef[columns] += np.sum(factors[columns] * scaled_factors, axis=1)
    return Parameters(intercept, coef, factors)
