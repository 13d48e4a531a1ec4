"""Computes the metrics of a regressor's or a classifier's predictions, by its objective."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.base import get_evaluation_metrics
from inshi.data import find_class_indices
from inshi.evaluation._supervised_results import SupervisedEvaluation
from inshi.io import Examples
from inshi.metrics import CALIBRATION_METRICS, SUPERVISED_METRICS, Estimate, estimate_by_jackknife

_SURVIVAL = _core.TaskType.survival


class _ScoredRows(NamedTuple):
    targets: Any
    predictions: Any
    weights: NDArray[np.float64] | None


def list_metrics(objective: _core.Objective) -> tuple[str, ...]:
    """Return the default metrics, and those that are computed only on request."""
    names = get_evaluation_metrics(objective)
    return (*names, *CALIBRATION_METRICS) if "log_loss" in names else names


def compute_metrics(
    test: Examples,
    classes: NDArray[Any] | None,
    predictions: NDArray[np.float64],
    names: Sequence[str],
    objectives: Sequence[_core.Objective],
    *,
    with_intervals: bool,
) -> SupervisedEvaluation:
    """Compute each metric of `names` for the first of `objectives` that has it, or give NaN."""
    targets = encode_targets(test.y, classes)
    _check_test_rows(targets, test.weights)
    rows = _ScoredRows(targets, predictions, test.weights)
    estimates = dict.fromkeys(names, Estimate())
    for name in names:
        for objective in objectives:
            if name.lower() in list_metrics(objective):
                estimates[name] = _estimate_metric(name.lower(), objective, rows, with_intervals)
                break
    return SupervisedEvaluation(estimates, len(targets))


def _estimate_metric(
    name: str, objective: _core.Objective, rows: _ScoredRows, with_interval: bool
) -> Estimate:
    def compute_on_subset(is_kept: NDArray[np.bool_]) -> float:
        subset = _ScoredRows(*(None if array is None else array[is_kept] for array in rows))
        if subset.weights is not None and not subset.weights.any():
            return np.nan
        try:
            return _compute_metric(name, objective, subset)
        except ValueError:  # the subset lacks what the metric needs, such as an event
            return np.nan

    value = _compute_metric(name, objective, rows)
    if not with_interval:
        return Estimate(value)
    return estimate_by_jackknife(value, compute_on_subset, len(rows.targets))


def _compute_metric(name: str, objective: _core.Objective, rows: _ScoredRows) -> float:
    targets, predictions, weights = rows
    events = np.empty(0)
    if objective.task is _SURVIVAL:
        targets, events = targets.T
    if targets.size * objective.output_count != predictions.size:
        raise ValueError(f"y has shape {targets.shape}, but the predictions {predictions.shape}")
    if name in CALIBRATION_METRICS:
        return CALIBRATION_METRICS[name](targets, predictions, weights)
    if name in SUPERVISED_METRICS and objective.output_count == 1:
        return SUPERVISED_METRICS[name](targets.reshape(predictions.shape), predictions, weights)

    scores = np.log(predictions) if objective.link is _core.Link.log else predictions
    weights = np.empty(0) if weights is None else weights
    is_deviance = name == "log_loss" or name.endswith("_deviance")
    metric = _core.Metric.deviance if is_deviance else _core.Metric[name]
    strata = np.empty(0, np.int32)
    value = _core.evaluate_glm_scores(objective, metric, scores.T, targets, weights, events, strata)
    return value / 2 if name == "log_loss" else value


def _check_test_rows(
    targets: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
) -> None:
    if len(targets) == 0:
        raise ValueError("test has no rows")
    if weights is not None and weights.shape != (len(targets),):
        raise ValueError(f"test has {len(targets):,} rows, but weights of shape {weights.shape}")
    for name, values in (("y", targets), ("sample_weight", weights)):
        if values is not None and not (is_finite := np.isfinite(values)).all():
            raise ValueError(f"{name} is NaN or infinite at row {np.nonzero(~is_finite)[0][0]}")
    if weights is not None and not weights.sum() > 0:
        raise ValueError(f"sample_weight must have a positive sum, got {weights.sum()}")


def encode_targets(y: NDArray[Any], classes: NDArray[Any] | None) -> NDArray[np.float64]:
    """Return a regressor's targets, or the index in `classes` of each label."""
    targets = y if classes is None else find_class_indices(y.ravel(), classes).reshape(y.shape)
    return targets.astype(np.float64, copy=False)
