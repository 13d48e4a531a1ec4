"""Ranks pairs of column groups by the strength of their interaction over many rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from inshi import _core
from inshi.data import NO_INDEX, IndexArray
from inshi.encoding import Encoder
from inshi.fm._explain import center_rows
from inshi.fm._parameters import get_embeddings, is_field_aware

# The number of sampled rows follows from these budgets, within these bounds.
_MAX_MULTIPLY_ADDS = 10**9
_MAX_STORED_VALUES = 5 * 10**6
_MIN_SAMPLED_ROWS = 32
_MAX_SAMPLED_ROWS = 5000
#: A matrix without groups is compared on this many of its densest columns.
_MAX_COLUMNS = 256


class Interaction(NamedTuple):
    """Two column names, and the root mean square of their interaction's term in the score."""

    first: str
    second: str
    strength: float


def rank_interactions(
    members_by_class: Sequence[Sequence[_core.FmModel]],
    encoder: Encoder | None,
    group_labels: ArrayLike | None,
    rows: sparse.csr_array,
    count: int,
) -> list[Interaction]:
    """Return the `count` strongest interactions on the encoded `rows`, net of main effects.

    `group_labels` is the estimator's `fields` if it is field-aware, and else its `feature_groups`.
    """
    if rows.shape[0] < 2:
        raise ValueError(f"interactions needs several rows, but X has {rows.shape[0]}")
    groups, names = _assign_groups(members_by_class[0][0], encoder, group_labels, rows)
    sample = rows[_sample_row_indices(members_by_class[0], len(names), rows.shape[0])]
    mean_squares = sum(
        _compute_mean_squares(members, sample, groups, names) for members in members_by_class
    )
    names = list(dict.fromkeys(names))
    firsts, seconds = np.triu_indices(len(names), 1)
    strengths = np.sqrt(np.asarray(mean_squares)[firsts, seconds] / len(members_by_class))
    return [
        Interaction(names[firsts[pair]], names[seconds[pair]], float(strengths[pair]))
        for pair in np.argsort(-strengths, kind="stable")[:count]
    ]


def _compute_mean_squares(
    members: Sequence[_core.FmModel],
    rows: sparse.csr_array,
    groups: IndexArray,
    names: Sequence[str],
) -> NDArray[np.float64]:
    """Return the mean square of the members' mean term, for each pair of distinct `names`."""
    sample = center_rows(rows, members[0]).tocsc()
    used_columns = np.flatnonzero((np.diff(sample.indptr) > 0) & (groups != NO_INDEX))
    group_columns = [used_columns[groups[used_columns] == group] for group in range(len(names))]
    submatrices = [sample[:, columns].tocsr() for columns in group_columns]
    terms = np.zeros((sample.shape[0], len(names), len(names)), np.float32)
    for model in members:
        terms += _compute_group_terms(model, submatrices, group_columns)
    terms = _merge_groups_by_name(terms, names)
    sums_of_squares = np.einsum("rab,rab->ab", terms, terms, dtype=np.float64)
    return np.asarray(sums_of_squares / (len(terms) * len(members) ** 2))


def _assign_groups(
    model: _core.FmModel,
    encoder: Encoder | None,
    group_labels: ArrayLike | None,
    rows: sparse.csr_array,
) -> tuple[IndexArray, list[str]]:
    """Return each column's group or `NO_INDEX`, and each group's name, which need not be unique.

    In a field-aware model the groups are the fields.
    """
    if encoder is not None and (
        not is_field_aware(model) or np.array_equal(model.fields, encoder.feature_groups_)
    ):
        return encoder.feature_groups_, [feature.name for feature in encoder.features_]
    if is_field_aware(model):
        field_count = model.interactions.field_count
        labels = np.arange(field_count) if group_labels is None else np.unique(group_labels)
        return model.fields, [f"field {label}" for label in labels]
    if group_labels is not None:
        labels, groups = np.unique(group_labels, return_inverse=True)
        return groups.astype(np.int32), [f"group {label}" for label in labels]
    entry_counts = np.bincount(rows.indices, minlength=rows.shape[1])
    columns = np.sort(np.argsort(-entry_counts, kind="stable")[:_MAX_COLUMNS])
    groups = np.full(len(entry_counts), NO_INDEX)
    groups[columns] = np.arange(len(columns))
    return groups.astype(np.int32), [f"x{column}" for column in columns]


def _sample_row_indices(
    members: Sequence[_core.FmModel], group_count: int, row_count: int
) -> NDArray[np.intp]:
    rank = max(members[0].rank, 1)
    pair_count = group_count**2
    multiply_adds_per_row = pair_count * rank * len(members)
    values_per_row = pair_count * (rank if is_field_aware(members[0]) else 1)
    size = min(_MAX_MULTIPLY_ADDS // multiply_adds_per_row, _MAX_STORED_VALUES // values_per_row)
    size = min(max(size, _MIN_SAMPLED_ROWS), _MAX_SAMPLED_ROWS, row_count)
    return np.sort(np.random.default_rng(0).choice(row_count, size, replace=False))


def _compute_group_terms(
    model: _core.FmModel,
    submatrices: Sequence[sparse.csr_array],
    group_columns: Sequence[NDArray[Any]],
) -> NDArray[np.float64]:
    """Return each row's term for each pair of groups, of shape (rows, groups, groups)."""
    vector_count = len(submatrices) if is_field_aware(model) else 1
    width = vector_count * model.rank
    sums_by_group = [
        submatrix @ get_embeddings(model, columns)[:, :vector_count].reshape(len(columns), width)
        for submatrix, columns in zip(submatrices, group_columns, strict=True)
    ]
    sums = np.stack(sums_by_group, axis=1)
    sums -= sums.mean(axis=0)  # which removes each group's main effect from the products
    if not is_field_aware(model):
        return np.asarray(sums @ sums.swapaxes(1, 2))
    sums = sums.reshape(len(sums), vector_count, vector_count, model.rank)
    return np.asarray(np.einsum("rabk,rbak->rab", sums, sums))


def _merge_groups_by_name(terms: NDArray[Any], names: Sequence[str]) -> NDArray[Any]:
    """Sum the terms of groups that have the same name. `terms` is overwritten."""
    first_groups: dict[str, int] = {}
    for group, name in enumerate(names):
        first = first_groups.setdefault(name, group)
        if first != group:
            terms[:, first] += terms[:, group]
            terms[:, :, first] += terms[:, :, group]
    kept = list(first_groups.values())
    return terms.take(kept, axis=1).take(kept, axis=2)
