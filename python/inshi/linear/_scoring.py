"""Calls the scorer of a cross-validated model with scikit-learn's arguments."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import _safe_indexing

from inshi.linear._base import LinearModel
from inshi.linear._data import RegressionData, to_sample_major
from inshi.linear._layout import FeatureLayout
from inshi.linear._matrices import Float64Array
from inshi.linear._solution import PathSolution

#: The name of a scikit-learn scorer, or a function ``scorer(estimator, X, y)``.
type Scoring = str | Callable[..., float]


class _IdentityRegressor(RegressorMixin, BaseEstimator):
    """Lets a scorer evaluate predictions that are already computed."""

    def predict(self, predictions: Float64Array) -> Float64Array:
        return predictions


def _accepts_sample_weight(scorer: Any) -> bool:
    # A scorer from `make_scorer` passes it to its metric.
    parameters = inspect.signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    return any(
        parameter.name == "sample_weight" or parameter.kind is parameter.VAR_KEYWORD
        for parameter in parameters
    )


class BoundScorer:
    """A scikit-learn scorer, with the data and metadata of one call to `fit`.

    Parameters
    ----------
    scoring : str or callable
    X, y
        As the caller passed them, so that the scorer sees frames as frames.
    weights : ndarray of shape (n_samples,) or None
    metadata : dict or None
        The scorer's routed arguments. None, if routing is disabled, passes it `weights`.
    """

    def __init__(
        self,
        scoring: Scoring,
        X: Any,
        y: Any,
        weights: Float64Array | None,
        metadata: dict[str, Any] | None,
    ) -> None:
        from sklearn.metrics import get_scorer  # deferred, because it imports scipy.stats

        self._scoring = scoring
        self._scorer = get_scorer(scoring)
        self._X = X
        self._y = y
        if metadata is None and weights is not None and _accepts_sample_weight(self._scorer):
            metadata = {"sample_weight": weights}
        self._metadata = metadata or {}

    def score_predictions(self, predictions: Float64Array, targets: Float64Array) -> float:
        """Score every row. Both arrays have shape (n_targets, n_samples)."""
        score = self._scorer(
            _IdentityRegressor(),
            to_sample_major(predictions),
            to_sample_major(targets),
            **self._metadata,
        )
        return float(score)

    def score_path(
        self,
        create_model: Callable[[FeatureLayout, PathSolution], LinearModel],
        data: RegressionData,
        path: PathSolution,
        rows: NDArray[np.intp],
    ) -> list[float]:
        """Return the score on `rows` of the model for each α, for the targets of `data`."""
        y = to_sample_major(data.targets)
        if data.family.classes is not None:
            y = data.family.classes[y.astype(np.intp)]
        elif data.events is not None:
            y = np.column_stack([y, data.events])
        is_pandas_target = hasattr(self._y, "iloc") and self._y.size == y.size
        y = _safe_indexing(self._y if is_pandas_target else y, rows)
        metadata = {
            name: _safe_indexing(value, rows) if np.shape(value)[:1] == (data.row_count,) else value
            for name, value in self._metadata.items()
        }
        # A named scorer only predicts, so the rows need not be encoded again for each α.
        if callable(self._scoring) and hasattr(self._X, "columns"):
            X = _safe_indexing(self._X, rows)
            layout = replace(data.layout, offset_column=None, exposure_column=None)
        else:
            X = data.features[rows]
            layout = FeatureLayout(data.column_count)
        scores = []
        for index in range(len(path.alphas)):
            model = create_model(layout, path.select_alphas([index]))
            model._scorer_offsets = None if data.offsets is None else data.offsets[:, rows].T
            scores.append(float(self._scorer(model, X, y, **metadata)))
        return scores
