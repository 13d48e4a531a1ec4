"""Metrics of regressors and binary classifiers, by name.

They equal scikit-learn's, whose module takes longer to import than most evaluations take to run.
With several targets, a metric is the mean of each one's.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[np.float64]
#: Takes the targets, the predictions and any sample weights. For a classifier, a target is 1 for
#: the positive class and 0 for the other, and a prediction is the `decision_function`.
type SupervisedMetric = Callable[[_Floats, _Floats, _Floats | None], float]


def _compute_rmse(y: _Floats, predictions: _Floats, weights: _Floats | None) -> float:
    return float(np.sqrt(np.average((y - predictions) ** 2, 0, weights)).mean())


def _compute_mae(y: _Floats, predictions: _Floats, weights: _Floats | None) -> float:
    return float(np.average(np.abs(y - predictions), 0, weights).mean())


def _compute_r2(y: _Floats, predictions: _Floats, weights: _Floats | None) -> float:
    """A constant target has 1 if it is predicted exactly, and otherwise 0. One row gives NaN."""
    if len(y) < 2:
        return np.nan
    errors = np.average((y - predictions) ** 2, 0, weights)
    variances = np.average((y - np.average(y, 0, weights)) ** 2, 0, weights)
    ratios = np.where(variances > 0, errors / np.where(variances > 0, variances, 1), errors > 0)
    return float(1 - ratios.mean())


def _compute_poisson_deviance(y: _Floats, means: _Floats, weights: _Floats | None) -> float:
    if (y < 0).any():
        raise ValueError(f"y is negative at row {(y < 0).argmax()}, so it has no Poisson deviance")
    deviances = 2 * (y * np.log(np.where(y > 0, y / means, 1)) - y + means)
    return float(np.average(deviances, weights=weights))


def _compute_log_loss(y: _Floats, margins: _Floats, weights: _Floats | None) -> float:
    return float(np.average(np.logaddexp(0, np.where(y > 0, -margins, margins)), weights=weights))


def _compute_auc(y: _Floats, margins: _Floats, weights: _Floats | None) -> float:
    """Return NaN unless both classes occur."""
    order = np.argsort(margins)
    sorted_margins = margins[order]
    tie_starts = np.flatnonzero(np.append(True, sorted_margins[1:] != sorted_margins[:-1]))
    row_weights = 1 if weights is None else weights[order]
    labels = y[order]
    positives = np.add.reduceat(labels * row_weights, tie_starts)
    negatives = np.add.reduceat((1 - labels) * row_weights, tie_starts)
    pair_weight = positives.sum() * negatives.sum()
    if pair_weight == 0:
        return np.nan
    return float(positives @ (np.cumsum(negatives) - negatives / 2) / pair_weight)


def _compute_accuracy(y: _Floats, margins: _Floats, weights: _Floats | None) -> float:
    return float(np.average((margins > 0) == (y > 0), weights=weights))


SUPERVISED_METRICS: dict[str, SupervisedMetric] = {
    "rmse": _compute_rmse,
    "mae": _compute_mae,
    "r2": _compute_r2,
    "poisson_deviance": _compute_poisson_deviance,
    "log_loss": _compute_log_loss,
    "auc": _compute_auc,
    "accuracy": _compute_accuracy,
}
