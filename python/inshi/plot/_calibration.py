"""The plot of a classifier's probabilities against the observed frequencies."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inshi._utils import check_integer
from inshi.data import as_vector, find_class_indices
from inshi.metrics import CALIBRATION_METRICS, compute_calibration_bins
from inshi.plot._common import add_literal_legend, get_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def calibration_curve(
    models: Any,
    X: Any,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    n_bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Plot the observed frequency against the predicted probability, with 95% intervals.

    A calibrated model follows the diagonal. With more than two classes, the probability is that of
    each row's most probable class. The legend has the calibration slope and error.

    Parameters
    ----------
    models : classifier, or dict of them by name
        Anything fitted that has `predict_proba` and `classes_`, such as a pipeline.
    X, y, sample_weight
        Held-out rows.
    n_bins : int, default=10
        The number of points. Each stands for about the same number of rows.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_integer("n_bins", n_bins, 1)
    named_models = models if isinstance(models, Mapping) else {type(models).__name__: models}
    labels = as_vector(y, "y")
    weights = None if sample_weight is None else _check_weights(sample_weight, len(labels))
    predictions = {name: _predict_scores(model, X, labels) for name, model in named_models.items()}
    ax = get_axes(ax)
    handles, captions = [], []
    for name, (targets, scores) in predictions.items():
        bins = compute_calibration_bins(targets, scores, weights, n_bins)
        bounds = _compute_wilson_interval(bins.observed, bins.effective_sizes)
        errors = np.abs(bounds - bins.observed)
        handles.append(ax.errorbar(bins.predicted, bins.observed, errors, marker="o", markersize=4))
        slope, error = (metric(targets, scores, weights) for metric in CALIBRATION_METRICS.values())
        captions.append(f"{name}: slope {slope:.2f}, error {error:.3g}")
    # Rare events fill only a corner of the unit square.
    limits = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.axline((0, 0), slope=1, color="black", linestyle="--", linewidth=1, zorder=0)
    ax.set(xlim=limits, ylim=limits, xlabel="predicted probability", ylabel="observed frequency")
    add_literal_legend(ax, handles, captions, frameon=False)
    return ax


def _check_weights(sample_weight: ArrayLike, row_count: int) -> NDArray[np.float64]:
    weights = as_vector(sample_weight, "sample_weight").astype(np.float64)
    if len(weights) != row_count or not (0 < weights.sum() < np.inf and weights.min() >= 0):
        raise ValueError(
            f"sample_weight must be {row_count:,} finite numbers, none negative and not all zero"
        )
    return weights


def _predict_scores(
    model: Any, X: Any, labels: NDArray[Any]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the class indices, and the log odds or, for more classes, the log probabilities."""
    if not hasattr(model, "predict_proba"):
        raise TypeError(f"{type(model).__name__} gives no probabilities")
    scores = np.log(np.maximum(model.predict_proba(X), np.finfo(np.float64).tiny, dtype=np.float64))
    if len(scores) != len(labels):
        raise ValueError(f"X has {len(scores):,} rows, but y has {len(labels):,}")
    targets = find_class_indices(labels, model.classes_).astype(np.float64)
    return targets, scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def _compute_wilson_interval(
    frequencies: NDArray[np.float64], sizes: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the 95% bounds, of shape (2, bins). They stay apart at a frequency of 0 or 1."""
    shrinkage = 1.96**2 / sizes
    margins = np.sqrt(shrinkage * frequencies * (1 - frequencies) + shrinkage**2 / 4)
    return np.asarray((frequencies + shrinkage / 2 + [-margins, margins]) / (1 + shrinkage))
