"""What the generalized linear models share, apart from cross-validation."""

from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from inshi._utils import check_choice, copy_on_write, read_locked
from inshi.data import RowValues
from inshi.linear._data import FitArguments, RegressionData, read_weights
from inshi.linear._distributed import DistributedRegressionData
from inshi.linear._family import GlmFamily, Response, check_target_count
from inshi.linear._folds import FoldRequest, FoldSplitter
from inshi.linear._glm_rows import GlmRows, LocalGlmRows
from inshi.linear._glm_solver import GlmSolver
from inshi.linear._layout import FeatureLayout
from inshi.linear._matrices import Float64Array
from inshi.linear._solution import AlphaGrid, PathSolution

#: The stored parameters and attributes that these models have, beside those of every linear model.
GLM_PARAMETERS = ("tol", "max_iter")
GLM_ATTRIBUTES = ("solver_", "deviance_", "null_deviance_")

_SKLEARN_SOLVERS = (
    "auto",
    "lbfgs",
    "liblinear",
    "newton-cd",
    "newton-cd-gram",
    "newton-cg",
    "newton-cholesky",
    "sag",
    "saga",
)


class GlmMixin(BaseEstimator):
    """Fits a `LinearModel` by proximal Newton steps, at the α of its parameters."""

    n_iter_: Any

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        offset: RowValues = None,
        *,
        exposure: RowValues = None,
        strata: RowValues = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
            A frame may have categories, dates and missing values.
        y : array of shape (n_samples,)
            For Cox's model, a time and an event column.
        sample_weight : float or array of shape (n_samples,), optional
            An integer weight equals a repeated row.
        offset : array of shape (n_samples,) or str, optional
            Added to the scores; with over two classes it has a column for each. A string names a
            column of X, which is then no feature, and which every prediction reads too.
        exposure : array of shape (n_samples,) or str, optional
            For a log link: multiplies the mean, as an offset of its logarithm does.
        strata : array of shape (n_samples,) or str, optional
            For Cox's model: each stratum has its own baseline hazard.

        Returns
        -------
        self
        """
        arguments = FitArguments(X, y, sample_weight, offset, exposure, strata)
        self._fit_rows(GlmMixin._fit_alpha, arguments)
        return self

    def _create_solver(self, l1_ratio: float) -> GlmSolver:
        check_choice("solver", getattr(self, "solver", "auto"), _SKLEARN_SOLVERS)
        return GlmSolver(self._create_options(l1_ratio))

    def _solve_path(self, data: RegressionData, l1_ratio: float, grid: AlphaGrid) -> PathSolution:
        return self._create_solver(l1_ratio).solve_path(LocalGlmRows(data), grid)

    @copy_on_write
    def _fit_rows(
        self,
        fit: Callable[[Any, GlmRows], None],
        arguments: FitArguments,
        splitter: FoldSplitter | None = None,
    ) -> None:
        """Call ``fit(model, rows)``, with the rows in this process or on a cluster."""
        if isinstance(source := arguments.X, DistributedRegressionData):
            self.check_distributed_fit()
            request = splitter.create_request() if splitter else FoldRequest()
            fit(
                self, source.load_glm_rows(self.encoder, self._get_family().drop_classes(), request)
            )
            return

        def fit_data(data: RegressionData) -> None:
            fit(self, LocalGlmRows(data, splitter.split(data) if splitter else ()))

        self._call_with_data(fit_data, arguments)

    def _fit_alpha(self, rows: GlmRows) -> None:
        solver = self._create_solver(self.l1_ratio)
        grid = AlphaGrid.from_alpha(self._get_alpha())
        solution = solver.solve_path(rows, grid, self._get_initial_coefs(rows.layout))
        self._set_solution(rows.layout, rows.family, solver.complete_solution(rows, solution))

    def _set_solution(
        self, layout: FeatureLayout, family: GlmFamily, solution: PathSolution
    ) -> None:
        """Set the fitted attributes from the `solution` for one α, with scikit-learn's shapes."""
        coefs = solution.expand_coefs(layout.feature_count)[:, 0].copy()
        intercepts = solution.intercepts[:, 0].copy()
        iteration_count = max(int(solution.iteration_counts[0, 0]), 1)
        if family.classes is None:
            self.coef_, self.intercept_, self.n_iter_ = coefs[0], intercepts[0], iteration_count
        else:
            self.coef_, self.intercept_ = coefs, intercepts
            self.n_iter_ = np.array([iteration_count], np.int32)
            self.classes_ = family.classes
        self.dual_gap_ = solution.duality_gaps[0, 0]
        self.deviance_ = None if solution.deviances is None else solution.deviances[0]
        self.null_deviance_ = solution.null_deviance
        self.solver_ = "proximal-newton"
        self._set_common_attributes(layout, solution)

    @read_locked
    def _compute_predictions(self, X: Any, offset: RowValues, exposure: RowValues) -> Float64Array:
        """Return the inverse link of the scores."""
        scores = np.ascontiguousarray(self._compute_scores(X, offset, exposure))
        self.objective.transform_scores(scores.reshape(-1))
        return scores

    def _read_test_response(
        self, y: Any, sample_weight: ArrayLike | None, row_count: int
    ) -> Response:
        response = self._get_family().read_response(y, read_weights(sample_weight, row_count))
        check_target_count(row_count, response.targets.shape[1:])
        return cast(Response, response)
