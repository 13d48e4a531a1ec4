"""Resolves the options that have a value for each feature: penalty factors, bounds and groups.

Each is a sequence, with a value for each feature or for each input column, or a mapping by name. If
X has no names, the keys are indices. An input column stands for all the features that encode it.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inshi.data import convert_to_numpy
from inshi.linear._layout import FeatureLayout
from inshi.linear._matrices import Float64Array, as_float64

type PenaltyFactor = ArrayLike | Mapping[str, float] | Mapping[int, float] | None
#: ``(lower, upper)``, each like a `PenaltyFactor` or one number; or such pairs by name.
type Bounds = Sequence[PenaltyFactor] | Mapping[Any, Sequence[float | None]] | None
#: "columns", a label for each feature, labels by name, or a list of each group's names.
type FeatureGroups = str | ArrayLike | Mapping[Any, Hashable] | Sequence[Sequence[Any]] | None


def resolve_penalty_factors(factors: PenaltyFactor, layout: FeatureLayout) -> Float64Array | None:
    if factors is None:
        return None
    values = _expand_values(factors, "penalty_factor", layout, np.ones(layout.feature_count))
    return as_float64(values, "penalty_factor")


def resolve_bounds(
    bounds: Bounds, positive: bool, layout: FeatureLayout
) -> tuple[Float64Array | None, Float64Array | None]:
    """Return the lower and the upper bounds. A missing-value indicator has its own name."""
    if bounds is None and not positive:
        return None, None
    if isinstance(bounds, Mapping):
        pairs = {key: _check_pair(pair) for key, pair in bounds.items()}
        bounds = [{key: pair[side] for key, pair in pairs.items()} for side in range(2)]

    def resolve_side(values: Any, default: float) -> Float64Array:
        defaults = np.full(layout.feature_count, default)
        if values is None or np.isscalar(values):
            return defaults if values is None else np.full_like(defaults, values)
        expanded = _expand_values(values, "bounds", layout, defaults, prefers_features=True)
        return as_float64(expanded, "bounds")

    lower, upper = (None, None) if bounds is None else _check_pair(bounds)
    lower_bounds = resolve_side(lower, -np.inf).clip(min=0 if positive else None)
    upper_bounds = resolve_side(upper, np.inf)
    if (is_invalid := ~((lower_bounds <= 0) & (upper_bounds >= 0))).any():
        index = int(is_invalid.argmax())
        raise ValueError(
            f"bounds must contain zero, but those of {layout.list_feature_names()[index]!r} are "
            f"({lower_bounds[index]:g}, {upper_bounds[index]:g})"
        )
    return lower_bounds, upper_bounds


def resolve_groups(groups: FeatureGroups, layout: FeatureLayout) -> NDArray[np.int32] | None:
    """Return each feature's group. An input column that is not listed is a group of its own."""
    if groups is None:
        return None
    if isinstance(groups, str):
        if groups != "columns":
            raise ValueError(f"feature_groups must be 'columns' or list groups, got {groups!r}")
        groups = {}
    elif isinstance(groups, list | tuple) and groups and all(map(np.ndim, groups)):
        groups = _label_members(groups)
    unlabeled = np.full(layout.feature_count, None)
    labels = _expand_values(groups, "feature_groups", layout, unlabeled).tolist()
    keys = (
        (label, source if label is None else None)
        for label, source in zip(labels, layout.get_input_indices().tolist(), strict=True)
    )
    codes: dict[Hashable, int] = {}
    return np.array([codes.setdefault(key, len(codes)) for key in keys], np.int32)


def _check_pair(pair: Any) -> tuple[Any, Any]:
    if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
        raise ValueError(f"bounds must be pairs (lower, upper), got {pair!r}")
    return pair[0], pair[1]


def _label_members(groups: Any) -> dict[Any, int]:
    labels: dict[Any, int] = {}
    for label, members in enumerate(groups):
        for member in members:
            if labels.setdefault(member, label) != label:
                raise ValueError(f"feature_groups has {member!r} in two groups")
    return labels


def _expand_values(
    values: Any,
    name: str,
    layout: FeatureLayout,
    defaults: NDArray[Any],
    *,
    prefers_features: bool = False,
) -> NDArray[Any]:
    """Return a value for each feature. `defaults` is overwritten with those of a mapping.

    With `prefers_features`, the name of both an input column and a feature means only the feature.
    """
    has_names = layout.input_names is not None
    # A pandas Series is matched by name if X has names, and otherwise by position.
    if not (isinstance(values, Mapping) or (has_names and hasattr(values, "items"))):
        array = convert_to_numpy(values, name)
        if array.shape == (layout.input_count,):
            return np.asarray(array[layout.get_input_indices()])
        if array.shape != (layout.feature_count,):
            encoded = "" if layout.encoder is None else f" and {layout.feature_count} features"
            raise ValueError(
                f"X has {layout.input_count} columns{encoded}, but {name} has shape {array.shape}"
            )
        return array

    by_key = dict(values.items())
    input_keys = range(layout.input_count) if layout.input_names is None else layout.input_names
    feature_keys = layout.list_feature_names() if has_names or layout.encoder else input_keys
    for key in by_key.keys() - set(input_keys) - set(feature_keys):
        raise ValueError(f"{name} names {key!r}, which is not a column of X")
    by_input = by_key
    if prefers_features:
        by_input = {key: by_key[key] for key in by_key.keys() - set(feature_keys)}
    for index, source in enumerate(layout.get_input_indices().tolist()):
        value = by_key.get(feature_keys[index], by_input.get(input_keys[source]))
        if value is not None:
            defaults[index] = value
    return defaults
