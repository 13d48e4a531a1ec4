"""Cox's proportional hazards model, for times that may be censored."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from inshi import _core
from inshi._utils import read_locked
from inshi.data import RowValues
from inshi.encoding import Encoder
from inshi.linear._base import LinearModel, make_linear_schema
from inshi.linear._data import read_strata
from inshi.linear._family import GlmFamily
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._folds import CvParameter
from inshi.linear._glm import GLM_ATTRIBUTES, GLM_PARAMETERS, GlmMixin
from inshi.linear._glm_cv import GLM_CV_ATTRIBUTES, GLM_CV_PARAMETERS, GlmCvMixin
from inshi.linear._glm_rows import evaluate_scores
from inshi.linear._matrices import Float64Array
from inshi.linear._scoring import Scoring


class _CoxMixin(BaseEstimator):
    def predict(self, X: Any, offset: RowValues = None) -> Float64Array:
        """Predict the log of the hazard, relative to that of a row whose features are all zero.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
            If the model was fitted with column names, a frame's columns are matched by name.
        offset : array or str, optional
            Added to the predictions. By default, the column that `fit` was given as `offset`.

        Returns
        -------
        ndarray of shape (n_samples,)
            A row with a higher value is expected to have its event sooner.
        """
        return np.asarray(self._compute_scores(X, offset, None))

    @read_locked
    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        offset: RowValues = None,
        *,
        strata: RowValues = None,
    ) -> float:
        """Return Harrell's concordance, over the pairs within any `strata`. See `fit`."""
        scores = self.predict(X, offset)
        response = self._read_test_response(y, sample_weight, len(scores))
        codes = read_strata(X, strata, self._get_family(), len(scores))
        return evaluate_scores(self.objective, _core.Metric.concordance, scores, response, codes)

    def check_distributed_fit(self) -> None:
        """Raise `ValueError`, since a cluster cannot fit this model."""
        raise ValueError("Cox's model cannot train on a cluster: its risk sets span all the rows")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _get_family(self) -> GlmFamily:
        return GlmFamily("cox")


class CoxRegressor(_CoxMixin, GlmMixin, LinearModel):
    """Cox's proportional hazards model (Cox 1972), with L1 and L2 penalties.

    With Efron's rule for tied times, it minimizes::

        −log partial likelihood / n + α ρ ‖b‖₁ + ½ α (1 − ρ) ‖b‖²

    y has a time column and an event column, which is 1 for an event and 0 for a censored time. It
    is an array, a frame or a structured array. The event column is the second, unless the first is
    boolean or is named "event" or "status".

    The parameters and attributes are those of `PoissonRegressor`, except that there is no
    intercept. `fit` also takes `strata`.
    """

    schema = make_linear_schema(
        "CoxRegressor", ("alpha", "l1_ratio", "warm_start", *GLM_PARAMETERS), GLM_ATTRIBUTES
    )

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        tol: float = 1e-4,
        max_iter: int = 100,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._set_parameters(locals())


class CoxRegressorCV(_CoxMixin, GlmCvMixin, LinearModel):
    """`CoxRegressor`, with α and ρ selected by cross-validation.

    The parameters and attributes are those of `PoissonRegressorCV`, except that there is no
    intercept. `scoring` may also be "concordance", and a number of folds divides the events evenly.
    """

    schema = make_linear_schema(
        "CoxRegressorCV", ("l1_ratio", *GLM_CV_PARAMETERS), GLM_CV_ATTRIBUTES
    )

    def __init__(
        self,
        *,
        l1_ratio: float | ArrayLike = 0.0,
        alphas: int | ArrayLike = 100,
        eps: float = 1e-3,
        cv: CvParameter = None,
        shuffle: bool = False,
        scoring: Scoring | None = None,
        rule: str = "min",
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        tol: float = 1e-4,
        max_iter: int = 100,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self._set_parameters(locals())
