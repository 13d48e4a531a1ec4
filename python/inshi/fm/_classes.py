"""Finds the classes of a target, and their weights."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import check_choice, check_float
from inshi.data import FloatArray, find_class_indices, find_classes

type ClassWeight = str | Mapping[Hashable, float] | None

#: These are checked first, so that a continuous target is rejected without sorting it.
_LEADING_ROW_COUNT = 1000
#: Above this many, numbers that occur under twice on average are amounts, and not classes.
_MAX_UNREPEATED_NUMBERS = 20


def fit_classes(y: NDArray[Any], row_count: int | None = None) -> NDArray[Any]:
    """Return the sorted classes of `y`. `row_count` is that of the data, if it is known."""
    if len(y) == 0:
        raise ValueError("y has no rows")
    find_classes(y[:_LEADING_ROW_COUNT])
    classes = _find_pair(y)
    if classes is None:
        classes = find_classes(y)
    class_count = len(classes)
    if class_count < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}; training needs two "
            "(partial_fit can be given all of them as classes=)"
        )
    is_numeric = classes.dtype.kind in "iuf"
    if class_count > _core.MAX_CLASS_COUNT:
        advice = "use a regressor" if is_numeric else "merge rare ones, or rank them with FMRanker"
        raise ValueError(
            f"y has more than the limit of {_core.MAX_CLASS_COUNT:,} classes: {advice}"
        )
    if is_numeric and row_count and class_count > max(_MAX_UNREPEATED_NUMBERS, row_count / 2):
        raise ValueError(
            f"y has {class_count:,} distinct numbers in {row_count:,} rows, so it is unlikely to "
            "be classes: use a regressor, or convert y to strings"
        )
    return classes


def _find_pair(y: NDArray[Any]) -> NDArray[Any] | None:
    """Return the sorted labels if `y` has exactly two valid ones, and otherwise None.

    It takes three passes, which is much faster than sorting.
    """
    try:
        is_first = y == y[0]
        pair = y[[0, int(is_first.argmin())]]
        is_binary = np.count_nonzero(is_first) + np.count_nonzero(y == pair[1]) == len(y)
        return find_classes(pair) if is_binary else None
    except TypeError, ValueError:  # a missing label, which the caller reports with its row
        return None


def compute_class_weights(
    class_weight: ClassWeight, classes: NDArray[Any], y: NDArray[Any], weights: FloatArray
) -> NDArray[np.float64] | None:
    """Return the weight of each class, or None if `class_weight` is None."""
    if isinstance(class_weight, Mapping):
        labels = classes.tolist()
        if unknown := [label for label in class_weight if label not in labels]:
            raise ValueError(f"class_weight names {unknown}, but the classes are {labels}")
        values = [check_float("class_weight", class_weight.get(label, 1)) for label in labels]
        if not all(0 <= value < math.inf for value in values):
            raise ValueError(f"class_weight must be finite and not negative, got {values}")
        return np.array(values)

    check_choice("class_weight", class_weight, (None, "balanced"))
    if class_weight is None:
        return None
    # The core reports an invalid sample weight later, with its row.
    has_valid_weights = len(weights) == len(y) and np.isfinite(weights).all() and weights.min() >= 0
    indices = find_class_indices(y, classes)
    totals = np.bincount(indices, weights if has_valid_weights else None, len(classes))
    return np.asarray(totals.mean() / np.where(totals > 0, totals, 1))
