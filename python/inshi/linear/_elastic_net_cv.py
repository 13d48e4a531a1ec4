"""The elastic net and the lasso, with the penalty selected by cross-validation."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from inshi.data import RowValues
from inshi.encoding import Encoder
from inshi.linear._base import LinearModel, make_linear_schema
from inshi.linear._cross_validation import CV_PARAMETERS, CrossValidationMixin
from inshi.linear._data import FitArguments, RegressionData
from inshi.linear._elastic_net import DESCENT_PARAMETERS
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._folds import CvParameter, Folds
from inshi.linear._grid_search import (
    CURVE_ATTRIBUTES,
    CvResult,
    list_l1_ratios,
    search_grid,
    select_penalty,
)
from inshi.linear._least_squares import LeastSquaresMixin
from inshi.linear._path_result import PathSource
from inshi.linear._paths import enet_path, lasso_path
from inshi.linear._solution import AlphaGrid

_PARAMETERS = ("eps", "verbose", *CV_PARAMETERS, *DESCENT_PARAMETERS)
_ATTRIBUTES = (*CURVE_ATTRIBUTES, "mse_path_", "l1_ratio_")


class _ElasticNetCvMixin(CrossValidationMixin, LeastSquaresMixin):
    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        offset: RowValues = None,
        **metadata: Any,
    ) -> Self:
        """Select the penalty by cross-validation, and refit on all rows.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
            A frame may have categories, dates and missing values.
        y : array of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array of shape (n_samples,), optional
        offset : array of y's shape or str, optional
            Added to the predictions. A string names a column of X, which is then no feature.
        groups : array of shape (n_samples,), optional
            Passed to the splitter.
        **metadata
            Routed to the splitter, if scikit-learn's metadata routing is enabled.

        Returns
        -------
        self
        """
        routed = self._route_metadata(sample_weight, groups, metadata)
        arguments = FitArguments(X, y, sample_weight, offset)
        self._fit_rows(_ElasticNetCvMixin._fit_folds, arguments, routed.splitter)
        return self

    def _fit_folds(self, data: RegressionData, folds: Folds) -> None:
        def evaluate_grid(l1_ratio: float, grid: AlphaGrid, _: CvResult | None) -> CvResult:
            solver = self._create_solver(l1_ratio)
            alphas, errors, variances = solver.cross_validate(data, grid, folds)
            return CvResult(alphas, errors.mean(axis=1).T, variances)

        grid = AlphaGrid.from_parameters(self.alphas, self.eps)
        l1_ratios = list_l1_ratios(self.l1_ratio, "l1_ratio")
        results = search_grid(evaluate_grid, l1_ratios, grid, self.standardize)
        best, attributes = select_penalty(results, self.rule, grid)
        solver = self._create_solver(l1_ratios[best])
        solution = solver.solve_alpha(data, attributes["alpha_"])
        self._set_solution(data.flatten_single_target(), [solution])
        mse_path = np.array([result.errors for result in results]).squeeze()
        self.__dict__.update(attributes, mse_path_=mse_path, l1_ratio_=l1_ratios[best])

        # Most of a path's time goes to the smallest α, whose fits are worse than the selected one.
        alphas = results[best].alphas
        path = solver.solve_path(data, AlphaGrid(alphas[alphas >= attributes["alpha_min_"]]))
        source = PathSource(path, data.layout, data.family, data.target_count > 1)
        self._set_path(source, l1_ratios[best])


class ElasticNetCV(_ElasticNetCvMixin, LinearModel):
    """`ElasticNet`, with α and ρ selected by cross-validation.

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.5
        The values of ρ. With several, the curve and `mse_path_` get a leading axis for them.
    alphas : int or array, default=100
        The values of α, or their number. A number gives a log-spaced grid that descends from the
        smallest α at which every coefficient is zero, and is extended if the error is still falling
        at its end.
    eps : float, default=1e-3
        The ratio of that grid's last value to its first.
    cv : int, splitter, iterable of (train, test) or array of fold ids, optional
        By default, 5 unshuffled folds. Each is centered and scaled by its training rows.
    shuffle : bool, default=False
        If `cv` is a number, assign the rows to the folds at random.
    random_state : int or RandomState, optional
        The seed of that shuffle.
    rule : {"min", "1se"}, default="min"
        Select the α with the lowest error, or the largest within one standard error of that.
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
    n_jobs : int, optional
        The number of threads; by default, all available. The result does not depend on it.
    precompute, copy_X, selection, verbose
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
    alpha_ : float
        The selected α.
    alpha_min_, alpha_1se_ : float
        The α that each rule selects.
    alphas_, cv_mean_, cv_se_ : ndarray of shape (n_alphas,)
        Each α, its mean error over the folds, and the standard error of that mean.
    path_ : RegularizationPath
        The path of all rows, down to `alpha_min_`. It is not saved.
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        The mean squared test errors. Several targets share one α, and this is their mean.
    l1_ratio_ : float
        The selected ρ.
    """

    schema = make_linear_schema("ElasticNetCV", ("l1_ratio", *_PARAMETERS), _ATTRIBUTES)
    path = staticmethod(enet_path)

    l1_ratio: float | ArrayLike
    alphas: int | ArrayLike | None
    eps: float

    def __init__(
        self,
        *,
        l1_ratio: float | ArrayLike = 0.5,
        alphas: int | ArrayLike | None = 100,
        eps: float = 1e-3,
        cv: CvParameter = None,
        shuffle: bool = False,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        positive: bool = False,
        tol: float = 1e-4,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        precompute: bool | str | ArrayLike = "auto",
        copy_X: bool = True,
        selection: str = "cyclic",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | int = 0,
    ) -> None:
        self._set_parameters(locals())


class LassoCV(_ElasticNetCvMixin, LinearModel):
    """`Lasso`, with α selected by cross-validation.

    Parameters
    ----------
    alphas : int or array, default=100
        The values of α, or their number. A number gives a log-spaced grid that descends from the
        smallest α at which every coefficient is zero, and is extended if the error is still falling
        at its end.
    eps : float, default=1e-3
        The ratio of that grid's last value to its first.
    cv : int, splitter, iterable of (train, test) or array of fold ids, optional
        By default, 5 unshuffled folds. Each is centered and scaled by its training rows.
    shuffle : bool, default=False
        If `cv` is a number, assign the rows to the folds at random.
    random_state : int or RandomState, optional
        The seed of that shuffle.
    rule : {"min", "1se"}, default="min"
        Select the α with the lowest error, or the largest within one standard error of that.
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
    n_jobs : int, optional
        The number of threads; by default, all available. The result does not depend on it.
    precompute, copy_X, selection, verbose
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
    alpha_ : float
        The selected α.
    alpha_min_, alpha_1se_ : float
        The α that each rule selects.
    alphas_, cv_mean_, cv_se_ : ndarray of shape (n_alphas,)
        Each α, its mean error over the folds, and the standard error of that mean.
    path_ : RegularizationPath
        The path of all rows, down to `alpha_min_`. It is not saved.
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        The mean squared test errors. Several targets share one α, and this is their mean.
    """

    schema = make_linear_schema("LassoCV", _PARAMETERS, _ATTRIBUTES)
    path = staticmethod(lasso_path)

    l1_ratio = 1.0
    alphas: int | ArrayLike | None
    eps: float

    def __init__(
        self,
        *,
        alphas: int | ArrayLike | None = 100,
        eps: float = 1e-3,
        cv: CvParameter = None,
        shuffle: bool = False,
        rule: str = "min",
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        positive: bool = False,
        tol: float = 1e-4,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        precompute: bool | str | ArrayLike = "auto",
        copy_X: bool = True,
        selection: str = "cyclic",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | int = False,
    ) -> None:
        self._set_parameters(locals())
