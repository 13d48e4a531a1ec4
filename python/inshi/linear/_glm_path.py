"""The regularization path of any generalized linear model."""

from typing import Any

from numpy.typing import ArrayLike

from inshi._utils import check_choice, check_float
from inshi.data import RowValues
from inshi.encoding import Encoder
from inshi.linear._data import FitArguments, RegressionData, call_with_data
from inshi.linear._family import GlmFamily
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._glm_rows import LocalGlmRows
from inshi.linear._glm_solver import GlmSolver
from inshi.linear._options import SolverOptions
from inshi.linear._path_result import PathSource, RegularizationPath
from inshi.linear._solution import AlphaGrid
from inshi.linear._solver import LinearSolver

#: The core's name for the loss of each of glmnet's families.
_LOSSES = {
    "gaussian": "squared",
    "binomial": "logistic",
    "multinomial": "multinomial",
    "poisson": "poisson",
    "gamma": "gamma",
    "tweedie": "tweedie",
    "cox": "cox",
}


def glm_path(
    X: Any,
    y: Any,
    *,
    family: str = "gaussian",
    power: float = 1.5,
    l1_ratio: float = 1.0,
    alphas: int | ArrayLike | None = 100,
    eps: float = 1e-3,
    sample_weight: ArrayLike | None = None,
    offset: RowValues = None,
    exposure: RowValues = None,
    strata: RowValues = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    penalty_factor: PenaltyFactor = None,
    feature_groups: FeatureGroups = None,
    bounds: Bounds = None,
    encoder: Encoder | None = None,
    tol: float = 1e-4,
    max_iter: int | None = None,
    coef_init: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> RegularizationPath:
    """Fit a generalized linear model for many values of α, each from the previous solution.

    It minimizes::

        the mean negative log-likelihood + α ρ ‖b‖₁ + ½ α (1 − ρ) ‖b‖²

    Parameters
    ----------
    X : array, sparse matrix or frame of shape (n_samples, n_features)
    y : array of shape (n_samples,)
        Numbers or class labels. For "cox", a time and an event column, as for `CoxRegressor`.
    family : {"gaussian", "binomial", "multinomial", "poisson", "gamma", "tweedie", "cox"}
        "poisson", "gamma" and "tweedie" have the log link.
    power : float, default=1.5
        For "tweedie": the variance is proportional to this power of the mean.
    l1_ratio : float, default=1.0
        ρ, from 0 to 1.
    alphas : int or array, default=100
        The values of α, or their number. A number gives a log-spaced grid that descends from the
        smallest α at which every coefficient is zero, or would be with ρ = 0.001.
    eps : float, default=1e-3
        The ratio of that grid's last value to its first.
    sample_weight, offset, exposure, strata
        As in `PoissonRegressor.fit`.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is never penalized. Cox's model has none.
    standardize, penalty_factor, feature_groups, bounds, encoder, tol, n_jobs
        As in `PoissonRegressor`.
    max_iter : int, optional
        The maximum number of iterations for each α; by default, 1000.
    coef_init : array of shape (n_features,) or (n_classes, n_features), optional
        The initial coefficients.

    Returns
    -------
    RegularizationPath
        The tuple ``(alphas, coefs, gaps)``, in descending α, with further attributes.
    """
    check_choice("family", family, _LOSSES)
    grid = AlphaGrid.from_parameters(alphas, eps)
    options = SolverOptions(
        l1_ratio=check_float("l1_ratio", l1_ratio),
        fit_intercept=fit_intercept and family != "cox",
        standardize=standardize,
        penalty_factor=penalty_factor,
        feature_groups=feature_groups,
        bounds=bounds,
        tol=tol,
        max_iter=max_iter,
        n_jobs=n_jobs,
    )

    def solve_path(data: RegressionData) -> RegularizationPath:
        output_count = data.family.objective.output_count
        if family == "binomial" and output_count > 1:
            raise ValueError(f"y has {output_count} classes, so family must be 'multinomial'")
        if family == "gaussian" and l1_ratio > 0:
            solution = LinearSolver(options).solve_path(data, grid, coef_init)
        else:
            solution = GlmSolver(options).solve_path(LocalGlmRows(data), grid, coef_init)
        source = PathSource(solution, data.layout, data.family, output_count > 1)
        return RegularizationPath.from_source(source)

    arguments = FitArguments(X, y, sample_weight, offset, exposure, strata)
    glm_family = GlmFamily(_LOSSES[family], check_float("power", power))
    return call_with_data(solve_path, arguments, glm_family, encoder, options.thread_count)
