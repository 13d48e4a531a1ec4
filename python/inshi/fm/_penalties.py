"""Resolves `regularization` and `feature_groups` to one pair of penalties for each group."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inshi import _core
from inshi._utils import Parameter, ParameterError, check_float_or_auto
from inshi.data import IndexArray
from inshi.encoding import Bins, Encoder, Numeric, OneHot
from inshi.fm._rows import EncodedRows

type Regularization = str | float | Sequence[float | str] | Mapping[int | str, float | str]
#: For each group, the keys that select it in a dict: its number and, in an encoder, its name.
type _GroupKeys = list[list[int | str]]


class Penalties(NamedTuple):
    #: (linear, factors) for each group, or one pair for all. None selects the automatic penalty.
    by_group: list[tuple[float | None, float | None]]
    #: Each column's group. It is empty if the solver is to find the groups.
    groups: IndexArray


def resolve_penalties(
    regularization: Regularization,
    linear_regularization: Regularization | None,
    feature_groups: ArrayLike | None,
    rows: EncodedRows,
) -> Penalties:
    """Validate the estimator's parameters of these names, for the columns of `rows`."""
    if linear_regularization is None:
        linear_regularization = regularization
    has_group_values = any(
        isinstance(value, Mapping) or np.ndim(value) > 0
        for value in (regularization, linear_regularization)
    )
    groups = np.empty(0, np.int32)
    keys: _GroupKeys = [[]]
    if has_group_values or feature_groups is not None or rows.encoder is not None:
        groups, keys = _resolve_groups(feature_groups, rows)
    # `regularization` is checked first, so that an error names the parameter that the user set.
    factor_penalties = _expand_to_groups("regularization", regularization, keys)
    linear_penalties = _expand_to_groups("linear_regularization", linear_regularization, keys)
    pairs = list(zip(linear_penalties, factor_penalties, strict=True))
    if len(set(pairs)) > 1:
        return Penalties(pairs, groups)
    if feature_groups is None and rows.encoder is not None:
        if all(isinstance(feature, Numeric) for feature in rows.encoder.features_):
            return Penalties(pairs[:1], groups[:0])  # the solver groups them as a matrix's columns
        groups = np.where(_find_slopes(rows.encoder)[groups], _core.LINEAR_ONLY_GROUP, groups)
    return Penalties(pairs[:1], groups)


def _find_slopes(encoder: Encoder) -> NDArray[np.bool_]:
    """Return whether each feature is a `Numeric` of a column that also has `Bins` or a `OneHot`.

    Those represent the column's interactions with bounded values, so the slope needs no factors.
    """
    features = encoder.features_
    bounded_columns = {feature.name for feature in features if isinstance(feature, Bins | OneHot)}
    return np.array(
        [isinstance(feature, Numeric) and feature.name in bounded_columns for feature in features]
    )


def _resolve_groups(
    feature_groups: ArrayLike | None, rows: EncodedRows
) -> tuple[IndexArray, _GroupKeys]:
    if feature_groups is None:
        if rows.encoder is None:
            raise ParameterError(
                t"a penalty for each group needs {Parameter('feature_groups')}, or a frame"
            )
        features = enumerate(rows.encoder.features_)
        return rows.encoder.feature_groups_, [[index, feature.name] for index, feature in features]

    labels = np.asarray(feature_groups)
    if labels.shape != (rows.column_count,) or labels.dtype.kind not in "iu":
        raise ValueError(
            f"feature_groups must have an integer for each of X's {rows.column_count} "
            f"columns, but has {labels.dtype} of shape {labels.shape}"
        )
    distinct_labels, groups = np.unique(labels, return_inverse=True)
    return groups.astype(np.int32), [[label] for label in distinct_labels.tolist()]


def _expand_to_groups(name: str, value: Any, keys: _GroupKeys) -> list[float | None]:
    """Return the parameter `name`'s penalty for each group."""
    if isinstance(value, Mapping):
        all_keys = [key for group_keys in keys for key in group_keys]
        if unknown := [key for key in value if key not in all_keys]:
            raise ValueError(f"{name} names no group in {unknown}; the groups are {all_keys}")
        value = [
            next((value[key] for key in group_keys if key in value), "auto") for group_keys in keys
        ]
    elif np.ndim(value) == 0:
        value = [value] * len(keys)
    if len(value) != len(keys):
        raise ValueError(f"{name} has {len(value)} values, but there are {len(keys)} groups")
    return [check_float_or_auto(name, penalty) for penalty in value]
