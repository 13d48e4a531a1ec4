"""Means over sampling units, such as users, with confidence intervals."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: The 0.975 quantile of the standard normal distribution.
_Z_95 = 1.959964
_MAX_JACKKNIFE_GROUPS = 20


class Estimate(NamedTuple):
    """A metric's value and its 95% confidence interval. What is undefined is NaN."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    #: The distinct codes of the sampling units that the value is computed over.
    units: NDArray[np.intp] = np.empty(0, np.intp)
    #: Each unit's first-order contribution to the error of the value, or None if it is unknown.
    #: They add across estimates, which gives the intervals of differences and of averages.
    influences: NDArray[Any] | None = None


class Difference(NamedTuple):
    """One value minus another, with the 95% confidence interval of their paired difference."""

    value: float
    low: float
    high: float


def find_distinct(codes: NDArray[Any]) -> NDArray[np.intp]:
    """Return the distinct values among the non-negative integers `codes`, in ascending order."""
    return np.flatnonzero(np.bincount(codes))


def estimate_mean(
    values: NDArray[Any], user_codes: NDArray[Any], upper_bound: float = np.inf
) -> Estimate:
    """Return the mean of `values`, with a normal interval that is clipped to [0, `upper_bound`].

    One user's values are not independent, so the standard error is clustered by `user_codes`.
    """
    if len(values) == 0:
        return Estimate()
    mean = values.mean()
    units, influences = _sum_by_unit(user_codes, (values - mean) / len(values))
    margin = _Z_95 * _compute_standard_error(influences)
    low, high = np.clip([mean - margin, mean + margin], 0, upper_bound)
    return Estimate(mean, low, high, units, influences)


def estimate_rmse(errors: NDArray[Any], user_codes: NDArray[Any]) -> Estimate:
    """Return the root mean square of `errors`, with the square root of the mean's interval."""
    mean_square = estimate_mean(errors**2, user_codes)
    value, low, high = np.sqrt([mean_square.value, mean_square.low, mean_square.high])
    influences = mean_square.influences
    if influences is not None and value > 0:
        influences = influences / (2 * value)  # the delta method
    return Estimate(value, low, high, mean_square.units, influences)


def estimate_by_jackknife(
    value: float, compute_value: Callable[[NDArray[np.bool_]], float], row_count: int
) -> Estimate:
    """Return `value` with an interval, from `compute_value` on masks that each omit a group.

    The groups of rows are the sampling units, and depend only on `row_count`.
    """
    group_count = min(row_count, _MAX_JACKKNIFE_GROUPS)
    if group_count < 2 or not np.isfinite(value):
        return Estimate(value)
    groups = np.random.default_rng(0).permutation(row_count) % group_count
    values = np.array([compute_value(groups != group) for group in range(group_count)])
    if not np.isfinite(values).all():
        return Estimate(value)
    influences = (values.mean() - values) * (group_count - 1) / group_count
    margin = _compute_student_margin(influences)
    return Estimate(value, value - margin, value + margin, np.arange(group_count), influences)


def estimate_difference(first: Estimate, second: Estimate) -> Difference:
    """Return `first` minus `second`. A unit that both have is one paired observation."""
    value = float(first.value - second.value)
    margin = np.nan
    if first.influences is not None and second.influences is not None:
        units = np.concatenate([first.units, second.units])
        influences = np.concatenate([first.influences, -second.influences])
        margin = _compute_student_margin(_sum_by_unit(units, influences)[1])
    return Difference(value, value - margin, value + margin)


def average_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """Return the mean of the defined `estimates`. A unit that several have counts once."""
    estimates = [estimate for estimate in estimates if not np.isnan(estimate.value)]
    if not estimates:
        return Estimate()
    mean = float(np.mean([estimate.value for estimate in estimates]))
    all_units = np.concatenate([estimate.units for estimate in estimates])
    parts = [estimate.influences for estimate in estimates if estimate.influences is not None]
    if len(parts) < len(estimates):
        return Estimate(mean, units=find_distinct(all_units))
    units, influences = _sum_by_unit(all_units, np.concatenate(parts) / len(parts))
    margin = _Z_95 * _compute_standard_error(influences)
    # The parts' own intervals are clipped to the metric's range.
    upper_bound = np.max([estimate.high for estimate in estimates])
    low, high = np.clip([mean - margin, mean + margin], 0, upper_bound)
    return Estimate(mean, low, high, units, influences)


def _sum_by_unit(
    codes: NDArray[Any], values: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    units = find_distinct(codes)
    return units, np.bincount(codes, values)[units]


def _compute_standard_error(influences: NDArray[Any]) -> float:
    unit_count = len(influences)
    if unit_count < 2:
        return np.nan
    return float(np.sqrt(np.sum(influences**2) * unit_count / (unit_count - 1)))


def _compute_student_margin(influences: NDArray[Any]) -> float:
    """Return half the width of a 95% interval by Student's t, since the units may be few."""
    from scipy.special import stdtrit

    return float(stdtrit(len(influences) - 1, 0.975) * _compute_standard_error(influences))
