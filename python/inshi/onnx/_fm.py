"""The scores of factorization machines. The work depends on a row's entries, not on its width.

In the formulas, z is a row after centering.
"""

from collections.abc import Sequence

import numpy as np

from inshi._core import FmModel, SoftmaxLayer
from inshi.base import FMScoreFunction
from inshi.onnx._graph import Tensor, concatenate_columns
from inshi.onnx._links import compute_calibrated_log_odds, compute_log_logistic
from inshi.onnx._rows import SparseRows


def compute_fm_scores(members: Sequence[FmModel], rows: SparseRows) -> Tensor:
    """Return float64 scores of shape [batch, members].

    The members, such as MCMC's draws, are stacked for each feature, so one gather reads them all.
    """
    first = members[0]
    byte_count = sum(member.weights.nbytes + member.embeddings.nbytes for member in members)
    rows.values.graph.check_capacity(byte_count)
    rows = rows.center(*first.centers, first.feature_count)
    scores = _compute_linear_terms(members, rows)
    if len(first.fields):
        scores += _compute_field_aware_terms(first, rows)
    elif first.rank:
        for order in range(2, first.interactions.degree + 1):
            scores += _compute_interaction_terms(members, order, rows)
    return scores.astype(np.float64) + np.array([member.intercept for member in members])


def compute_class_scores(
    functions: Sequence[FMScoreFunction], layer: SoftmaxLayer, rows: SparseRows
) -> Tensor:
    """Return the scores whose softmax is the classes' probabilities, of shape [batch, classes]."""
    columns = []
    for function in functions:
        scores = compute_fm_scores(function.members, rows)
        if function.calibration is not None:
            scores = compute_calibrated_log_odds(scores, *function.calibration).unsqueeze(1)
        columns.append(scores)
    margins = concatenate_columns(columns)
    coefficients = margins.graph.add_constant(layer.coefficients, np.float64)
    log_probabilities = compute_log_logistic(margins)
    return (
        margins @ coefficients + log_probabilities * layer.log_probability_weight + layer.intercepts
    )


def _compute_linear_terms(members: Sequence[FmModel], rows: SparseRows) -> Tensor:
    """Return Σ w_i z_i."""
    graph = rows.values.graph
    if len(members) == 1:
        weights = graph.add_constant(members[0].weights, np.float32).gather_scalars(rows.indices)
        return (weights * rows.values.astype(np.float32)).sum(1, keepdims=True)
    weights = graph.add_constant(np.stack([member.weights for member in members], 1), np.float32)
    return rows.compute_weighted_sum(weights[rows.indices])


def _compute_interaction_terms(members: Sequence[FmModel], order: int, rows: SparseRows) -> Tensor:
    """Return Σ_{i1<…<il} Σ_f Π v_{i,f} z_i, for l = `order`.

    Each entry multiplies the prefix sum of the products of the order below. For pairs, the identity
    ½ ((Σ vz)² − Σ v²z²) is no faster, and cancels catastrophically when one value is large.
    """
    graph = rows.values.graph
    factors = np.stack([member.embeddings[:, order - 2] for member in members], 1)
    # [batch, entries, members, rank]
    vectors = graph.add_constant(factors, np.float32)[rows.indices]
    products = terms = vectors * rows.values.astype(np.float32).unsqueeze(2, 3)
    for _ in range(order - 1):
        products = terms * products.op("CumSum", graph.add_constant(1, np.int64), exclusive=True)
    if len(members) == 1:  # onnxruntime reduces a single last axis much faster
        return products.op("Flatten").sum(1, keepdims=True)
    return products.sum(1).sum(2)


def _compute_field_aware_terms(model: FmModel, rows: SparseRows) -> Tensor:
    """Return Σ_{i<j} <v_{i,field(j)}, v_{j,field(i)}> z_i z_j."""
    graph = rows.values.graph
    vectors = graph.add_constant(model.embeddings, np.float32).op("Reshape", [-1, model.rank])
    embedding_indices = graph.add_constant(model.embedding_indices, np.int32)
    first_vectors = embedding_indices.gather_scalars(rows.indices) * model.interactions.field_count
    fields = graph.add_constant(model.fields, np.int32).gather_scalars(rows.indices)
    values = rows.values.astype(np.float32)

    # The pairs i < j are the nonzeros of a strictly upper triangular matrix.
    entry_count = values.op("Shape", dtype=np.int64, start=1)
    ones = graph.add_constant(1, np.float32).op("Expand", entry_count.op("Tile", [2]))
    pairs = ones.op("Trilu", graph.add_constant(1, np.int64)).op("NonZero", dtype=np.int64)
    i, j = (pairs[graph.add_constant(axis, np.int64)] for axis in (0, 1))

    products = (
        vectors[first_vectors.take(i, 1) + fields.take(j, 1)]
        * vectors[first_vectors.take(j, 1) + fields.take(i, 1)]
    )
    return ((values.take(i, 1) * values.take(j, 1)).unsqueeze(1) @ products).sum(2)
