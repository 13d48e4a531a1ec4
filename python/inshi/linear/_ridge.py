"""Ridge regression at given values of α."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from inshi._utils import check_choice
from inshi.data import RowValues
from inshi.encoding import Encoder
from inshi.linear._base import LinearModel, make_linear_schema
from inshi.linear._data import FitArguments, RegressionData
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._folds import Folds
from inshi.linear._least_squares import LEAST_SQUARES_PARAMETERS, LeastSquaresMixin
from inshi.linear._matrices import Float64Array, as_float64

_SKLEARN_SOLVERS = ("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")
#: With these solvers, scikit-learn's `n_iter_` is an array.
_SOLVERS_WITH_ITERATION_ARRAY = ("lsqr", "sag", "saga")


class Ridge(LeastSquaresMixin, LinearModel):
    """Linear regression with an L2 penalty (Hoerl and Kennard 1970).

    For each target, it minimizes::

        ‖y − X b − intercept‖² + α ‖b‖²

    At α = 0 it gives the minimum-norm least-squares solution.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default=1.0
        α, the strength of the penalty.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is never penalized.
    standardize : bool, default=False
        Penalize the coefficients as if each column had unit variance. They stay in the units of X.
    penalty_factor : array of shape (n_features,) or dict, optional
        Multiplies each column's penalty; 0 leaves a column unpenalized. A dict is by column name.
    feature_groups, bounds, encoder
        As in `PoissonRegressor`. Groups do not change an L2 penalty.
    positive : bool, default=False
        Constrain the coefficients to be nonnegative.
    tol : float, default=1e-4
        With `positive`, or a large sparse X, the solver iterates until the duality gap is at most
        ``tol ** 2`` times the objective at zero coefficients. Otherwise the solution is exact.
    max_iter : int, optional
        The maximum number of those iterations; by default, 1000.
    n_jobs : int, optional
        The number of threads; by default, all available. The result does not depend on it.
    solver, copy_X, random_state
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
    solver_ : {"direct", "iterative"}
        The kind of method that was used.
    """

    schema = make_linear_schema(
        "Ridge",
        (*LEAST_SQUARES_PARAMETERS, "alpha", "tol", "max_iter", "solver", "copy_X", "random_state"),
        ("solver_",),
    )

    alpha: float | ArrayLike
    solver: str

    def __init__(
        self,
        alpha: float | ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        positive: bool = False,
        tol: float = 1e-4,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        solver: str = "auto",
        copy_X: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self._set_parameters(locals())

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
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

        Returns
        -------
        self
        """
        check_choice("solver", self.solver, _SKLEARN_SOLVERS)
        self._fit_rows(Ridge._fit_alphas, FitArguments(X, y, sample_weight, offset))
        return self

    def _fit_alphas(self, data: RegressionData, folds: Folds) -> None:
        fit_ridge(self, data, as_float64(self.alpha, "alpha").ravel())
        if self.solver in _SOLVERS_WITH_ITERATION_ARRAY:
            self.n_iter_ = np.array(self.n_iter_, np.int32, ndmin=1)


def fit_ridge(model: LeastSquaresMixin, data: RegressionData, alphas: Float64Array) -> None:
    """Set the fitted attributes of `model`. `alphas` has one value, or one for each target."""
    if len(alphas) not in (1, data.target_count):
        raise ValueError(f"alpha has {len(alphas)} values, but y has {data.target_count} targets")
    solver = model._create_solver(l1_ratio=None)
    if len(set(alphas)) == 1:
        solutions = [solver.solve_alpha(data, alphas[0])]
    else:
        solutions = [
            solver.solve_alpha(data.select_targets(slice(index, index + 1)), alpha)
            for index, alpha in enumerate(alphas)
        ]
    model._set_solution(data, solutions)
    is_iterative = any(solution.iteration_counts.any() for solution in solutions)
    model.solver_ = "iterative" if is_iterative else "direct"
