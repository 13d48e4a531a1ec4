"""Metrics of how well a classifier's probabilities match the observed frequencies.

Each takes the class indices, the `decision_function` and any sample weights. With more than two
classes, the event is that the most probable class is the right one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp

from inshi.metrics._supervised import SupervisedMetric

type _Floats = NDArray[np.float64]

_MAX_NEWTON_STEPS = 100
_NEWTON_TOLERANCE = 1e-14
#: The log odds of a probability of 0 or 1 are clipped to this.
_MAX_LOG_ODDS = 700


class CalibrationBins(NamedTuple):
    """Rows grouped by predicted probability. Each array has shape (bins,)."""

    #: The mean predicted probability.
    predicted: _Floats
    #: The frequency of the event.
    observed: _Floats
    #: The fraction of the total sample weight.
    weights: _Floats
    #: Kish's effective sample size, which is the row count for equal weights.
    effective_sizes: _Floats


def compute_calibration_bins(
    y: _Floats, scores: _Floats, weights: _Floats | None, bin_count: int = 10
) -> CalibrationBins:
    """Return up to `bin_count` bins of about equal weight. Equal scores share a bin."""
    events, log_odds, weights = _reduce_to_binary(y, scores, weights)
    _, score_ranks = np.unique(log_odds, return_inverse=True)
    score_weights = np.bincount(score_ranks, weights)
    midpoints = np.cumsum(score_weights) - score_weights / 2
    bins = np.minimum(midpoints * bin_count, bin_count - 1).astype(np.intp)
    row_bins = np.unique(bins, return_inverse=True)[1][score_ranks]
    totals = np.bincount(row_bins, weights)
    return CalibrationBins(
        predicted=np.bincount(row_bins, weights * expit(log_odds)) / totals,
        observed=np.bincount(row_bins, weights * events) / totals,
        weights=totals.astype(np.float64),
        effective_sizes=totals**2 / np.bincount(row_bins, weights**2),
    )


def _compute_calibration_error(y: _Floats, scores: _Floats, weights: _Floats | None) -> float:
    """Return the mean absolute difference of predicted and observed frequency, over ten bins."""
    bins = compute_calibration_bins(y, scores, weights)
    return float(bins.weights @ np.abs(bins.predicted - bins.observed))


def _compute_calibration_slope(y: _Floats, scores: _Floats, weights: _Floats | None) -> float:
    """Return the slope of a logistic regression of the event on the predicted log odds.

    It is NaN for one class or a constant prediction, and infinite if the classes are separated.
    """
    events, log_odds, weights = _reduce_to_binary(y, scores, weights)
    if events.all() or not events.any() or np.ptp(log_odds) == 0:
        return np.nan
    if log_odds[events].min() >= log_odds[~events].max():
        return np.inf
    if log_odds[events].max() <= log_odds[~events].min():
        return -np.inf
    centered = log_odds - weights @ log_odds
    scale = np.sqrt(weights @ centered**2)
    design = np.stack([np.ones(len(events)), centered / scale])
    return float(_fit_logistic_regression(design, events, weights)[1] / scale)


def _fit_logistic_regression(design: _Floats, y: NDArray[np.bool_], weights: _Floats) -> _Floats:
    """Minimize the log loss by Newton's method. `design` has shape (coefficients, rows)."""

    def compute_loss(coef: _Floats) -> float:
        return float(weights @ np.logaddexp(0, np.where(y, -1, 1) * (coef @ design)))

    coef = np.zeros(len(design))
    loss = compute_loss(coef)
    for _ in range(_MAX_NEWTON_STEPS):
        probabilities = expit(coef @ design)
        gradient = design @ (weights * (probabilities - y))
        hessian = (design * (weights * probabilities * (1 - probabilities))) @ design.T
        step = np.linalg.lstsq(hessian, gradient)[0]
        if gradient @ step <= _NEWTON_TOLERANCE * loss:
            break
        while (next_loss := compute_loss(coef - step)) > loss:
            step /= 2
        coef, loss = coef - step, next_loss
    return coef


def _reduce_to_binary(
    y: _Floats, scores: _Floats, weights: _Floats | None
) -> tuple[NDArray[np.bool_], _Floats, _Floats]:
    """Return the events, their log odds, and weights that are positive and sum to 1."""
    y = y.ravel()
    events = y > 0
    if scores.ndim == 2:
        top_classes = scores.argmax(axis=1)
        is_top = np.arange(scores.shape[1]) == top_classes[:, None]
        events = y == top_classes
        scores = scores.max(axis=1) - logsumexp(np.where(is_top, -np.inf, scores), axis=1)
    weights = np.ones(len(y)) if weights is None else weights
    is_counted = weights > 0
    log_odds = scores[is_counted].clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    return events[is_counted], log_odds, weights[is_counted] / weights[is_counted].sum()


CALIBRATION_METRICS: dict[str, SupervisedMetric] = {
    "calibration_slope": _compute_calibration_slope,
    "calibration_error": _compute_calibration_error,
}
