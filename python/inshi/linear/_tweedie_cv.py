"""Poisson, gamma and Tweedie regression, with the penalty selected by cross-validation."""

import numpy as np
from numpy.typing import ArrayLike

from inshi.encoding import Encoder
from inshi.linear._base import LinearModel, make_linear_schema
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._folds import CvParameter
from inshi.linear._glm_cv import GLM_CV_ATTRIBUTES, GLM_CV_PARAMETERS, GlmCvMixin
from inshi.linear._scoring import Scoring
from inshi.linear._tweedie import TweedieMixin

_PARAMETERS = ("l1_ratio", "fit_intercept", *GLM_CV_PARAMETERS)


class PoissonRegressorCV(TweedieMixin, GlmCvMixin, LinearModel):
    """`PoissonRegressor`, with α and ρ selected by cross-validation.

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.0
        The values of ρ; 1 is the lasso. With several, the curve gets a leading axis for them.
    alphas : int or array, default=100
        The values of α, or their number. A number gives a log-spaced grid that descends from the
        smallest α at which every coefficient is zero, or would be with ρ = 0.001. It is extended if
        the error is still falling at its end.
    eps : float, default=1e-3
        The ratio of that grid's last value to its first.
    cv : int, splitter, iterable of (train, test) or array of fold ids, optional
        By default, 5 folds. Each is centered and scaled by its training rows.
    shuffle : bool, default=False
        If `cv` is a number, assign the rows to the folds at random.
    random_state : int or RandomState, optional
        The seed of that shuffle.
    scoring : str or callable, optional
        "deviance", the default, or a scikit-learn scorer.
    rule : {"min", "1se"}, default="min"
        Select the α with the lowest error, or the largest within one standard error of that.
    fit_intercept, standardize, penalty_factor, feature_groups, bounds, encoder
        As in `PoissonRegressor`.
    tol, max_iter, n_jobs
        As in `PoissonRegressor`.

    Attributes
    ----------
    coef_, intercept_, named_coef_, encoder_, dual_gap_, deviance_, null_deviance_, n_iter_
        As in `PoissonRegressor`.
    alpha_, l1_ratio_ : float
        The selected α and ρ.
    alpha_min_, alpha_1se_ : float
        The α that each rule selects.
    alphas_, cv_mean_, cv_se_ : ndarray of shape (n_alphas,)
        Each α, its mean error over the folds, and the standard error of that mean.
    cv_measure_ : str
        What that error is, such as "mean deviance".
    scores_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas)
        Each fold's score, which is higher if better, so a deviance is negated. It is NaN if the
        fold's test rows do not define it, and the curve then leaves that fold out.
    path_ : RegularizationPath
        The path of all rows, at the selected ρ. It is not saved.
    """

    schema = make_linear_schema("PoissonRegressorCV", _PARAMETERS, GLM_CV_ATTRIBUTES)
    _loss = "poisson"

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
        fit_intercept: bool = True,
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


class GammaRegressorCV(TweedieMixin, GlmCvMixin, LinearModel):
    """`GammaRegressor`, with α and ρ selected by cross-validation.

    Its parameters and attributes are those of `PoissonRegressorCV`.
    """

    schema = make_linear_schema("GammaRegressorCV", _PARAMETERS, GLM_CV_ATTRIBUTES)
    _loss = "gamma"
    __init__ = PoissonRegressorCV.__init__


class TweedieRegressorCV(TweedieMixin, GlmCvMixin, LinearModel):
    """`TweedieRegressor`, with α and ρ selected by cross-validation.

    Its attributes and other parameters are those of `PoissonRegressorCV`.

    Parameters
    ----------
    power, link
        As in `TweedieRegressor`.
    """

    schema = make_linear_schema(
        "TweedieRegressorCV", ("power", "link", *_PARAMETERS), GLM_CV_ATTRIBUTES
    )

    def __init__(
        self,
        *,
        power: float = 0.0,
        link: str = "auto",
        l1_ratio: float | ArrayLike = 0.0,
        alphas: int | ArrayLike = 100,
        eps: float = 1e-3,
        cv: CvParameter = None,
        shuffle: bool = False,
        scoring: Scoring | None = None,
        rule: str = "min",
        fit_intercept: bool = True,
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
