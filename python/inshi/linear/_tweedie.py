"""Regression with Tweedie's distributions, of which Poisson's and the gamma are two, at one α."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from inshi import _core
from inshi._utils import check_choice, check_float, read_locked
from inshi.data import RowValues
from inshi.encoding import Encoder
from inshi.linear._base import LinearModel, make_linear_schema
from inshi.linear._family import GlmFamily, Response
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._glm import GLM_ATTRIBUTES, GLM_PARAMETERS, GlmMixin
from inshi.linear._glm_rows import evaluate_scores
from inshi.linear._matrices import Float64Array

_PARAMETERS = (
    "alpha",
    "l1_ratio",
    "fit_intercept",
    "warm_start",
    "solver",
    "verbose",
    *GLM_PARAMETERS,
)


def _fit_null_scores(
    family: GlmFamily, response: Response, offsets: Float64Array | None
) -> Float64Array:
    """Return `offsets` plus the intercept that minimizes the deviance, which has a closed form."""
    (y,) = response.targets
    offsets = np.zeros_like(y) if offsets is None else offsets
    if family.objective.link is _core.Link.identity:
        return np.asarray(offsets + np.average(y - offsets, weights=response.weights))
    power = 1 if family.variance_power is None else family.variance_power
    weights = np.exp((2 - power) * offsets) * (1 if response.weights is None else response.weights)
    rate = np.average(y * np.exp(-offsets), weights=weights)
    return np.asarray(offsets + (np.log(rate) if rate > 0 else -_core.MAX_LOG_MEAN))


class TweedieMixin(RegressorMixin):
    """Makes a `LinearModel` predict a mean. A subclass has a `_loss`, or a `power` and a `link`."""

    _loss = "tweedie"

    def predict(
        self, X: Any, offset: RowValues = None, *, exposure: RowValues = None
    ) -> Float64Array:
        """Predict the mean.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
            If the model was fitted with column names, a frame's columns are matched by name.
        offset, exposure : float, array or str, optional
            As in `fit`. By default, each is the column that `fit` was given, or else has no effect.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return np.asarray(self._compute_predictions(X, offset, exposure))

    @read_locked
    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: RowValues = None,
        *,
        exposure: RowValues = None,
    ) -> float:
        """Return D², the fraction of the deviance that the features explain.

        The null model has the offsets and the best intercept for y. See `fit` for the parameters.
        """
        scores = self._compute_scores(X, offset, exposure)
        response = self._read_test_response(y, sample_weight, len(scores))
        offsets = self._read_offsets(X, offset, exposure, scores.shape)
        family = self._get_family()
        deviance = evaluate_scores(family.objective, _core.Metric.deviance, scores, response)
        null_scores = _fit_null_scores(family, response, offsets)
        null_deviance = evaluate_scores(
            family.objective, _core.Metric.deviance, null_scores, response
        )
        return 1 - deviance / null_deviance if null_deviance > 0 else float(deviance <= 0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        power = getattr(self, "power", 1)
        tags.target_tags.positive_only = isinstance(power, Real) and float(power) > 0
        return tags

    def _get_family(self) -> GlmFamily:
        if self._loss != "tweedie":
            return GlmFamily(self._loss)
        power = check_float("power", self.power)
        check_choice("link", self.link, ("auto", "identity", "log"))
        if self.link == "log" or (self.link == "auto" and power > 0):
            return GlmFamily("tweedie", power)
        if power != 0:
            raise ValueError(f"the identity link needs power=0, got {power:g}: set link='log'")
        return GlmFamily("squared")


class PoissonRegressor(TweedieMixin, GlmMixin, LinearModel):
    """Poisson regression for counts and rates, with a log link and L1 and L2 penalties.

    It minimizes::

        ½ mean deviance + α ρ ‖b‖₁ + ½ α (1 − ρ) ‖b‖²

    Parameters
    ----------
    alpha : float, default=1.0
        α, the strength of the penalty. At 0 the fit has standard errors.
    l1_ratio : float, default=0.0
        ρ, from 0 to 1.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is never penalized.
    standardize : bool, default=False
        Penalize the coefficients as if each feature had unit variance. They stay in the units of X.
    penalty_factor : array or dict, optional
        Multiplies each feature's penalty; 0 leaves it unpenalized. A dict is by the name of a
        column of X, or of one feature, such as ``"town=Oslo"``.
    feature_groups : "columns", array, dict or list of lists, optional
        The group lasso, in which √size ‖b_group‖₂ replaces a group's part of ‖b‖₁. "columns" keeps
        together the features of each column of X, such as a factor's levels. Otherwise give a group
        label for each column, labels by name, or the names in each group.
    bounds : (lower, upper) or dict, optional
        Limits on the coefficients, which must contain 0. Each is None, a number, an array or a dict
        by name. A dict of ``(lower, upper)`` by name works too.
    encoder : Encoder, optional
        The features of a frame. By default a category has one for each level, and a number or a
        date is one, with an indicator if it has missing values.
    tol : float, default=1e-4
        Stop when the duality gap is at most `tol` times the objective at zero coefficients.
    max_iter : int, default=100
        The maximum number of Newton steps.
    warm_start : bool, default=False
        Start from the coefficients of the previous fit.
    n_jobs : int, optional
        The number of threads; by default, all available. The result does not depend on it.
    solver, verbose
        Accepted for compatibility with scikit-learn, and ignored.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    named_coef_ : dict
        The coefficients by feature name. `get_coef_table` has more.
    encoder_ : Encoder or None
        The fitted encoder. It is None if X was all numbers, with none missing.
    dual_gap_ : float
        The duality gap: an upper bound on the objective minus its minimum.
    deviance_, null_deviance_ : float
        The mean training deviance, and that of the model with only an intercept and the offsets.
    n_iter_ : int
        The number of Newton steps.
    """

    schema = make_linear_schema("PoissonRegressor", _PARAMETERS, GLM_ATTRIBUTES)
    _loss = "poisson"

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        tol: float = 1e-4,
        max_iter: int = 100,
        warm_start: bool = False,
        n_jobs: int | None = None,
        solver: str = "auto",
        verbose: int = 0,
    ) -> None:
        self._set_parameters(locals())


class GammaRegressor(TweedieMixin, GlmMixin, LinearModel):
    """Gamma regression for positive amounts, with a log link and L1 and L2 penalties.

    Its objective, parameters and attributes are those of `PoissonRegressor`, with the gamma
    deviance.
    """

    schema = make_linear_schema("GammaRegressor", _PARAMETERS, GLM_ATTRIBUTES)
    _loss = "gamma"
    __init__ = PoissonRegressor.__init__


class TweedieRegressor(TweedieMixin, GlmMixin, LinearModel):
    """Regression whose variance is a power of the mean, with L1 and L2 penalties.

    Its objective, attributes and other parameters are those of `PoissonRegressor`, with Tweedie's
    deviance.

    Parameters
    ----------
    power : float, default=0.0
        0 is the normal distribution, 1 Poisson's, 2 the gamma and 3 the inverse Gaussian. One
        between 1 and 2 suits amounts that are often exactly zero. None lies between 0 and 1.
    link : {"auto", "identity", "log"}, default="auto"
        "auto" is the log if `power` is above 0. The identity is only for a `power` of 0.
    """

    schema = make_linear_schema("TweedieRegressor", ("power", "link", *_PARAMETERS), GLM_ATTRIBUTES)

    def __init__(
        self,
        *,
        power: float = 0.0,
        link: str = "auto",
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        tol: float = 1e-4,
        max_iter: int = 100,
        warm_start: bool = False,
        n_jobs: int | None = None,
        solver: str = "auto",
        verbose: int = 0,
    ) -> None:
        self._set_parameters(locals())
