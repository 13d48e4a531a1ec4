"""Finds the rows of implicit feedback that are not positive: negative outcomes, and returns."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inshi.data import FeedbackColumns, FloatArray, Frame, IndexArray, all_true, as_floats

#: A net amount below this fraction of the purchases is float32 rounding error.
NET_TOLERANCE = 1e-6
#: Up to this many values, as in one user's update, Python reduces them faster than NumPy.
_MAX_SCALAR_REDUCTION = 16
_PRECHECK_ROW_COUNT = 1024


def _read_if_numeric(frame: Frame, name: str) -> FloatArray | None:
    try:
        return frame.get_numbers(name)
    except TypeError, ValueError:
        return None


def _read_if_outcome(frame: Frame, name: str) -> FloatArray | None:
    """Return the column if it has a value and each value is -1, 0 or 1, and otherwise None."""
    values = _read_if_numeric(frame, name)
    if values is None:
        return None
    # The first rows rule out most columns.
    for part in (values[:_PRECHECK_ROW_COUNT], values):
        is_missing = np.isnan(part)
        if not all_true((np.abs(part) == 1) | (part == 0) | is_missing):
            return None
    return None if all_true(is_missing) else values


def find_non_outcomes(frame: Frame, names: Sequence[str]) -> list[str]:
    """Return those of the columns `names` whose values are not binary outcomes."""
    return [name for name in names if _read_if_outcome(frame, name) is None]


def read_feedback(frame: Frame, columns: FeedbackColumns) -> FloatArray:
    """Return each row's quantity (by default 1), or 0 if it has outcomes and none is positive."""
    values: FloatArray = np.ones(frame.row_count, np.float32)
    if columns.quantities:
        quantities = _read_if_numeric(frame, columns.quantities[0])
        if quantities is not None:
            values = np.where(np.isnan(quantities), 1, quantities)
    positives = []
    for name in columns.outcomes:
        if (outcomes := _read_if_outcome(frame, name)) is None:
            continue
        if (is_missing := np.isnan(outcomes)).any():
            raise ValueError(
                f"outcome column {name!r} has no value at row {is_missing.argmax()}: "
                "set it to 0 or 1, or drop the column to count every row"
            )
        positives.append(outcomes > 0)
    if positives:
        values = values * functools.reduce(np.logical_or, positives)
    return values


def read_flags(frame: Frame, name: str) -> NDArray[np.bool_]:
    """Return a column of booleans, or of 0s and 1s. A missing value is false."""
    values = np.nan_to_num(frame.get_numbers(name))
    if (is_invalid := (values != 0) & (values != 1)).any():
        row = is_invalid.argmax()
        raise ValueError(
            f"column {name!r} must hold 0 and 1, or booleans, but has {values[row]:g} at row {row}"
        )
    return np.asarray(values == 1)


def compute_range(values: NDArray[Any]) -> tuple[float, float]:
    """Return the minimum and maximum: NaN if any value is, and (inf, -inf) for no values."""
    if 0 < len(values) <= _MAX_SCALAR_REDUCTION:
        scalars = values.tolist()
        if not math.isnan(sum(scalars)):
            return min(scalars), max(scalars)
    floats = as_floats(values, "values")
    return float(floats.min(initial=np.inf)), float(floats.max(initial=-np.inf))


def has_returns(values: NDArray[Any]) -> bool:
    return compute_range(values)[0] < 0


def net_returns(users: IndexArray, items: IndexArray, values: FloatArray) -> FloatArray:
    """Cancel negative against positive `values` within each (user, item) pair.

    A pair keeps its sum, divided in proportion among the rows that have the sum's sign. Its other
    rows become 0.
    """
    if not has_returns(values):
        return values
    rows = np.flatnonzero(np.isin(users, users[values < 0]))
    keys = users[rows].astype(np.int64) << 32 | items[rows].astype(np.uint32)
    pairs = np.unique(keys, return_inverse=True)[1]
    amounts = values[rows]
    bought = np.bincount(pairs, amounts.clip(min=0))[pairs]
    returned = np.bincount(pairs, -amounts.clip(max=0))[pairs]
    net = bought - returned
    is_kept = (np.sign(amounts) == np.sign(net)) & (np.abs(net) > NET_TOLERANCE * bought)
    gross = np.maximum(bought, returned)
    netted = values.copy()
    netted[rows] = 0
    netted[rows[is_kept]] = amounts[is_kept] * (np.abs(net)[is_kept] / gross[is_kept])
    return netted
