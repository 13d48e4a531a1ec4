"""Decomposes one row's score into its terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi.data import IndexArray, as_blocks
from inshi.encoding import Bins, Encoder, Numeric
from inshi.fm._parameters import get_dense_centers, get_embeddings, is_field_aware
from inshi.fm._state import FMState, get_probit_calibration, get_scoring_members

#: The number of terms is quadratic in this.
MAX_EXPLAINED_FEATURES = 2000


def center_rows(rows: Any, model: _core.FmModel) -> sparse.csr_array:
    """Return `rows` minus the model's centers, without explicit zeros."""
    rows = sparse.csr_array(rows, dtype=np.float64)
    rows = rows - sparse.csr_array(get_dense_centers(model)[None])[np.zeros(rows.shape[0], int)]
    rows.eliminate_zeros()
    return rows


def explain_row(state: FMState, encoder: Encoder | None, row: Any) -> dict[str, float]:
    """Return the terms of the score of `row`, an encoded matrix of one row or a vector."""
    if getattr(row, "ndim", 2) == 1:
        row = row[None]
    if np.shape(row)[0] != 1:
        raise ValueError(f"explain takes one row, but X has {np.shape(row)[0]}")
    score = float(state.model.predict(as_blocks([(row, None)]), 1)[0])
    members = get_scoring_members(state)
    terms = _compute_terms(members, encoder, center_rows(row, members[0]))
    remainder = score - sum(terms.values())
    if get_probit_calibration(state) is not None:
        terms["from the probit to log odds"] = remainder
    elif members[0].interactions.degree > 2:
        terms["higher orders"] = remainder
    return terms


def _get_term_names(encoder: Encoder, columns: IndexArray) -> list[str]:
    """A number's bins take the name of its slope, since only their sum has a meaning."""
    slope_names = {feature.name for feature in encoder.features_ if isinstance(feature, Numeric)}
    features = (encoder.features_[group] for group in encoder.feature_groups_[columns])
    return [
        feature.name if isinstance(feature, Bins) and feature.name in slope_names else name
        for feature, name in zip(features, encoder.get_column_names(columns), strict=True)
    ]


def _compute_terms(
    members: Sequence[_core.FmModel], encoder: Encoder | None, row: sparse.csr_array
) -> dict[str, float]:
    """Return the intercept and the linear and pairwise terms by name, averaged over `members`."""
    if row.nnz > MAX_EXPLAINED_FEATURES:
        raise ValueError(
            f"the row has {row.nnz} features; at most {MAX_EXPLAINED_FEATURES} can be explained"
        )
    columns = row.indices
    values = row.data
    if encoder is None:
        names = [f"x{column}" for column in columns]
    else:
        names = _get_term_names(encoder, columns)

    weights = np.mean([model.weights[columns] for model in members], axis=0, dtype=np.float64)
    named_terms = list(zip(names, (weights * values).tolist(), strict=True))
    if members[0].rank:
        inner_products = sum(_compute_inner_products(model, columns) for model in members)
        pair_terms = inner_products * np.outer(values, values) / len(members)
        for i, j in zip(*np.triu_indices(len(values), 1), strict=True):
            name = names[i] if names[i] == names[j] else f"{names[i]} × {names[j]}"
            named_terms.append((name, float(pair_terms[i, j])))

    intercept_name = "(intercept)" if "intercept" in names else "intercept"
    terms = {intercept_name: float(np.mean([model.intercept for model in members]))}
    for name, term in named_terms:  # two features of one input column may have the same name
        terms[name] = terms.get(name, 0) + term
    return terms


def _compute_inner_products(model: _core.FmModel, columns: IndexArray) -> NDArray[np.float64]:
    """Return the coefficient of each pair of `columns`, of shape (columns, columns)."""
    embeddings = get_embeddings(model, columns).astype(np.float64)
    if not is_field_aware(model):
        return np.asarray(embeddings[:, 0] @ embeddings[:, 0].T)
    by_other_column = embeddings[:, model.fields[columns]]
    return np.asarray(np.einsum("ijk,jik->ij", by_other_column, by_other_column))
