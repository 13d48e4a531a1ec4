"""Regularization paths of least squares: the solutions for a descending sequence of α."""

from typing import Any

from numpy.typing import ArrayLike

from inshi.data import RowValues
from inshi.encoding import Encoder
from inshi.linear._data import FitArguments, RegressionData, call_with_data
from inshi.linear._family import LEAST_SQUARES
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._options import SolverOptions
from inshi.linear._path_result import PathSource, RegularizationPath
from inshi.linear._solution import AlphaGrid
from inshi.linear._solver import LinearSolver

#: That grid starts from 1000 times the lasso's first α, and should end near least squares.
_BOUNDED_RIDGE_EPS = 1e-6
_IGNORED_OPTIONS = {
    "precompute",
    "copy_X",
    "selection",
    "random_state",
    "Xy",
    "verbose",
    "check_input",
}


def enet_path(
    X: Any,
    y: ArrayLike,
    *,
    l1_ratio: float = 0.5,
    alphas: int | ArrayLike | None = 100,
    eps: float = 1e-3,
    sample_weight: ArrayLike | None = None,
    offset: RowValues = None,
    fit_intercept: bool = False,
    standardize: bool = False,
    penalty_factor: PenaltyFactor = None,
    feature_groups: FeatureGroups = None,
    bounds: Bounds = None,
    encoder: Encoder | None = None,
    positive: bool = False,
    tol: float = 1e-4,
    max_iter: int = 1000,
    coef_init: ArrayLike | None = None,
    return_n_iter: bool = False,
    n_jobs: int | None = None,
    n_alphas: int | None = None,
    **ignored: Any,
) -> RegularizationPath:
    """Fit `ElasticNet` for many values of α, each warm-started from the previous solution.

    Parameters
    ----------
    X : array, sparse matrix or frame of shape (n_samples, n_features)
    y : array of shape (n_samples,) or (n_samples, 1)
    l1_ratio : float, default=0.5
        The weight of the L1 penalty, from 0 to 1.
    alphas : int or array, default=100
        The values of α, or their number. A number gives a log-spaced grid that descends from the
        smallest α at which every coefficient is zero.
    eps : float, default=1e-3
        The ratio of that grid's last value to its first.
    sample_weight : float or array of shape (n_samples,), optional
    fit_intercept : bool, default=False
        Whether to fit an intercept, which is never penalized.
    standardize : bool, default=False
        Penalize the coefficients as if each column had unit variance. They stay in the units of X.
    penalty_factor : array of shape (n_features,) or dict, optional
        Multiplies each column's penalty; 0 leaves a column unpenalized. A dict is by column name.
    offset, feature_groups, bounds, encoder
        As in `PoissonRegressor` and its `fit`.
    positive : bool, default=False
        Constrain the coefficients to be nonnegative.
    tol : float, default=1e-4
        Stop when the duality gap is at most `tol` times the objective at zero coefficients.
    max_iter : int, default=1000
        The maximum number of coordinate-descent sweeps for each α.
    coef_init : array of shape (n_features,), optional
        The initial coefficients.
    return_n_iter : bool, default=False
        Append the number of sweeps for each α to the tuple.
    n_jobs : int, optional
        The number of threads; by default, all available. The result does not depend on it.
    n_alphas : int, optional
        The number of values of α. It overrides `alphas`.
    **ignored
        scikit-learn's `precompute`, `copy_X`, `selection`, `random_state`, `Xy`, `verbose` and
        `check_input`, which have no effect.

    Returns
    -------
    RegularizationPath
        The tuple ``(alphas, coefs, gaps)``, in descending α, with further attributes.
    """
    if unknown := ignored.keys() - _IGNORED_OPTIONS:
        raise TypeError(f"a path has no option {min(unknown)!r}")
    options = SolverOptions(
        l1_ratio=l1_ratio,
        fit_intercept=fit_intercept,
        standardize=standardize,
        penalty_factor=penalty_factor,
        feature_groups=feature_groups,
        bounds=bounds,
        positive=positive,
        tol=tol,
        max_iter=max_iter,
        n_jobs=n_jobs,
    )
    arguments = FitArguments(X, y, sample_weight, offset)
    grid = AlphaGrid.from_parameters(n_alphas or alphas, eps)
    source = _solve_path(arguments, encoder, options, grid, coef_init)
    return RegularizationPath.from_source(source, return_n_iter)


def lasso_path(X: Any, y: ArrayLike, **options: Any) -> RegularizationPath:
    """Fit `Lasso` for many values of α, each warm-started from the previous solution.

    Parameters
    ----------
    X : array, sparse matrix or frame of shape (n_samples, n_features)
    y : array of shape (n_samples,) or (n_samples, 1)
    **options
        Those of `enet_path`, except `l1_ratio`. By default there is no intercept.

    Returns
    -------
    RegularizationPath
        The tuple ``(alphas, coefs, gaps)``, in descending α, with further attributes.
    """
    return enet_path(X, y, l1_ratio=1.0, **options)


def ridge_path(
    X: Any,
    y: ArrayLike,
    *,
    alphas: int | ArrayLike | None = 100,
    sample_weight: ArrayLike | None = None,
    offset: RowValues = None,
    fit_intercept: bool = False,
    standardize: bool = False,
    penalty_factor: PenaltyFactor = None,
    feature_groups: FeatureGroups = None,
    bounds: Bounds = None,
    encoder: Encoder | None = None,
    positive: bool = False,
    tol: float = 1e-4,
    max_iter: int | None = None,
    n_jobs: int | None = None,
) -> RegularizationPath:
    """Fit `Ridge` for many values of α, from one factorization.

    Parameters
    ----------
    X : array, sparse matrix or frame of shape (n_samples, n_features)
    y : array of shape (n_samples,) or (n_samples, n_targets)
    alphas : int or array, default=100
        The values of α, or their number. A number gives a log-spaced grid, from nearly zero
        coefficients to nearly least squares.
    sample_weight : float or array of shape (n_samples,), optional
    fit_intercept : bool, default=False
        Whether to fit an intercept, which is never penalized.
    standardize : bool, default=False
        Penalize the coefficients as if each column had unit variance. They stay in the units of X.
    penalty_factor : array of shape (n_features,) or dict, optional
        Multiplies each column's penalty; 0 leaves a column unpenalized. A dict is by column name.
    offset, feature_groups, bounds, encoder
        As in `PoissonRegressor` and its `fit`.
    positive : bool, default=False
        Constrain the coefficients to be nonnegative.
    tol, max_iter
        As in `Ridge`.
    n_jobs : int, optional
        The number of threads; by default, all available. The result does not depend on it.

    Returns
    -------
    RegularizationPath
        The tuple ``(alphas, coefs, gaps)``, in descending α, with further attributes.
    """
    options = SolverOptions(
        l1_ratio=None,
        fit_intercept=fit_intercept,
        standardize=standardize,
        penalty_factor=penalty_factor,
        feature_groups=feature_groups,
        bounds=bounds,
        positive=positive,
        tol=tol,
        max_iter=max_iter,
        n_jobs=n_jobs,
    )
    # Only the number of a relative grid's values matters, unless there are bounds.
    grid = AlphaGrid.from_parameters(alphas, _BOUNDED_RIDGE_EPS)
    arguments = FitArguments(X, y, sample_weight, offset)
    return RegularizationPath.from_source(_solve_path(arguments, encoder, options, grid))


def _solve_path(
    arguments: FitArguments,
    encoder: Encoder | None,
    options: SolverOptions,
    grid: AlphaGrid,
    initial_coefs: ArrayLike | None = None,
) -> PathSource:
    def solve_data(data: RegressionData) -> PathSource:
        if data.target_count > 1 and options.l1_ratio is not None:
            raise ValueError(
                f"y has {data.target_count} targets, but a lasso or elastic-net path takes one. "
                "Call it on each column of y or, for a multi-task model whose targets share their "
                "features, call sklearn.linear_model.lasso_path or enet_path"
            )
        solution = LinearSolver(options).solve_path(data, grid, initial_coefs)
        return PathSource(solution, data.layout, data.family, not data.is_target_1d)

    return call_with_data(solve_data, arguments, LEAST_SQUARES, encoder, options.thread_count)
