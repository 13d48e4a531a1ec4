"""The errors by which `RidgeCV` compares values of α.

A "target group" is a slice of the targets that share one α. An error is a negated score.
"""

import numpy as np
from numpy.typing import NDArray

from inshi.linear._data import RegressionData
from inshi.linear._grid_search import CvCurve
from inshi.linear._matrices import Float64Array
from inshi.linear._scoring import BoundScorer, Scoring
from inshi.linear._solver import LinearSolver

NEGATIVE_MSE = "neg_mean_squared_error"


def list_target_groups(data: RegressionData, alpha_per_target: bool) -> list[slice]:
    if alpha_per_target:
        return [slice(target, target + 1) for target in range(data.target_count)]
    return [slice(data.target_count)]


def get_curve_offset(scoring: Scoring | None) -> float:
    """Return what a curve adds to the negated scores, so that R² is shown as 1 − R²."""
    return 1.0 if scoring == "r2" else 0.0


def describe_error(scoring: Scoring | None) -> str:
    if scoring in (None, NEGATIVE_MSE):
        return "mean squared error"
    return "1 − R²" if scoring == "r2" else "−score"


def make_curves(
    alphas: Float64Array, errors: list[Float64Array], scoring: Scoring | None
) -> list[CvCurve]:
    offset = get_curve_offset(scoring)
    return [CvCurve.from_errors(alphas, offset + group_errors) for group_errors in errors]


def compute_squared_errors(
    solver: LinearSolver, data: RegressionData, alphas: Float64Array
) -> Float64Array:
    """Return the weighted leave-one-out errors, with shape (n_targets, n_alphas, n_samples)."""
    errors = solver.compute_leave_one_out_residuals(data, alphas)
    errors *= errors
    if data.weights is not None:
        errors *= data.weights
    return errors


def average_targets(errors: Float64Array) -> Float64Array:
    """Return the mean over the first axis. A single target is not copied."""
    return np.asarray(errors[0] if len(errors) == 1 else errors.mean(axis=0))


def compute_row_errors(
    solver: LinearSolver, alphas: Float64Array, alpha_per_target: bool, data: RegressionData
) -> Float64Array:
    """Return the leave-one-out errors, with shape (n_target_groups × n_alphas, n_samples)."""
    errors = compute_squared_errors(solver, data, alphas)
    target_groups = list_target_groups(data, alpha_per_target)
    return np.concatenate([average_targets(errors[group]) for group in target_groups])


def score_predictions(
    scorer: BoundScorer, predictions: Float64Array, targets: Float64Array
) -> Float64Array:
    """Return the errors, as (n_alphas, 1), of predictions (n_targets, n_alphas, n_samples)."""
    by_alpha = predictions.swapaxes(0, 1)
    return -np.array([[scorer.score_predictions(predicted, targets)] for predicted in by_alpha])


def compute_target_variances(data: RegressionData, rows: NDArray[np.intp]) -> Float64Array:
    weights = None if data.weights is None else data.weights[rows]
    targets = data.net_targets[:, rows]
    targets = targets - targets[:, :1]  # A constant target then has a variance of exactly zero.
    deviations = targets - np.average(targets, 1, weights)[:, None]
    return np.asarray(np.average(deviations**2, 1, weights))
