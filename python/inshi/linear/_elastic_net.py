"""The elastic net and the lasso, at one value of α."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from inshi.data import RowValues
from inshi.encoding import Encoder
from inshi.linear._base import LinearModel, make_linear_schema
from inshi.linear._data import FitArguments, RegressionData
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._folds import Folds
from inshi.linear._least_squares import LEAST_SQUARES_PARAMETERS, LeastSquaresMixin
from inshi.linear._paths import enet_path

#: The stored parameters that these models and their cross-validated forms share.
DESCENT_PARAMETERS = (
    *LEAST_SQUARES_PARAMETERS,
    "tol",
    "max_iter",
    "precompute",
    "copy_X",
    "selection",
    "random_state",
)


class _ElasticNetMixin(LeastSquaresMixin):
    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
        *,
        offset: RowValues = None,
    ) -> Self:
        """Fit each target separately.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
            A frame may have categories, dates and missing values.
        y : array of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array of shape (n_samples,), optional
        offset : array of y's shape or str, optional
            Added to the predictions. A string names a column of X, which is then no feature.
        check_input : bool
            Ignored: the input is always checked.

        Returns
        -------
        self
        """
        self._fit_rows(_ElasticNetMixin._fit_alpha, FitArguments(X, y, sample_weight, offset))
        return self

    def _fit_alpha(self, data: RegressionData, folds: Folds) -> None:
        solver = self._create_solver(self.l1_ratio)
        initial_coefs = self._get_initial_coefs(data.layout)
        self._set_solution(data, [solver.solve_alpha(data, self.alpha, initial_coefs)])


class ElasticNet(_ElasticNetMixin, LinearModel):
    """Linear regression with L1 and L2 penalties (Zou and Hastie 2005).

    For each target, it minimizes::

        ‖y − X b − intercept‖² / 2n + α ρ ‖b‖₁ + ½ α (1 − ρ) ‖b‖²

    Parameters
    ----------
    alpha : float, default=1.0
        α, the strength of the penalty.
    l1_ratio : float, default=0.5
        ρ, from 0 to 1.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is never penalized.
    standardize : bool, default=False
        Penalize the coefficients as if each column had unit variance. They stay in the units of X.
    penalty_factor : array of shape (n_features,) or dict, optional
        Multiplies each column's penalty; 0 leaves a column unpenalized. A dict is by column name.
    feature_groups, bounds, encoder
        The group lasso, limits on the coefficients, and a frame's features. See `PoissonRegressor`.
    positive : bool, default=False
        Constrain the coefficients to be nonnegative.
    tol : float, default=1e-4
        Stop when the duality gap is at most `tol` times the objective at zero coefficients.
    max_iter : int, default=1000
        The maximum number of coordinate-descent sweeps for each α.
    warm_start : bool, default=False
        Start from the coefficients of the previous fit.
    n_jobs : int, optional
        The number of threads; by default, all available. The result does not depend on it.
    precompute, copy_X, selection, random_state
        Accepted for compatibility with scikit-learn, and ignored.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    named_coef_ : dict
        The coefficients by feature name.
    dual_gap_ : float or ndarray of shape (n_targets,)
        The duality gap: an upper bound on the objective minus its minimum.
    n_iter_ : int or list of int
        The number of iterations for each target.
    """

    schema = make_linear_schema(
        "ElasticNet", ("alpha", "l1_ratio", "warm_start", *DESCENT_PARAMETERS)
    )
    path = staticmethod(enet_path)

    alpha: float
    l1_ratio: float
    warm_start: bool

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        positive: bool = False,
        tol: float = 1e-4,
        max_iter: int = 1000,
        warm_start: bool = False,
        n_jobs: int | None = None,
        precompute: bool | ArrayLike = False,
        copy_X: bool = True,
        selection: str = "cyclic",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self._set_parameters(locals())


class Lasso(_ElasticNetMixin, LinearModel):
    """Linear regression with an L1 penalty, which gives sparse coefficients (Tibshirani 1996).

    For each target, it minimizes::

        ‖y − X b − intercept‖² / 2n + α ‖b‖₁

    Parameters
    ----------
    alpha : float, default=1.0
        α, the strength of the penalty.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is never penalized.
    standardize : bool, default=False
        Penalize the coefficients as if each column had unit variance. They stay in the units of X.
    penalty_factor : array of shape (n_features,) or dict, optional
        Multiplies each column's penalty; 0 leaves a column unpenalized. A dict is by column name.
    feature_groups, bounds, encoder
        The group lasso, limits on the coefficients, and a frame's features. See `PoissonRegressor`.
    positive : bool, default=False
        Constrain the coefficients to be nonnegative.
    tol : float, default=1e-4
        Stop when the duality gap is at most `tol` times the objective at zero coefficients.
    max_iter : int, default=1000
        The maximum number of coordinate-descent sweeps for each α.
    warm_start : bool, default=False
        Start from the coefficients of the previous fit.
    n_jobs : int, optional
        The number of threads; by default, all available. The result does not depend on it.
    precompute, copy_X, selection, random_state
        Accepted for compatibility with scikit-learn, and ignored.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    named_coef_ : dict
        The coefficients by feature name.
    dual_gap_ : float or ndarray of shape (n_targets,)
        The duality gap: an upper bound on the objective minus its minimum.
    n_iter_ : int or list of int
        The number of iterations for each target.
    """

    schema = make_linear_schema("Lasso", ("alpha", "warm_start", *DESCENT_PARAMETERS))
    path = staticmethod(enet_path)

    alpha: float
    l1_ratio = 1.0
    warm_start: bool

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        positive: bool = False,
        tol: float = 1e-4,
        max_iter: int = 1000,
        warm_start: bool = False,
        n_jobs: int | None = None,
        precompute: bool | ArrayLike = False,
        copy_X: bool = True,
        selection: str = "cyclic",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self._set_parameters(locals())
