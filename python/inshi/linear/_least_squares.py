"""What ridge, the lasso and the elastic net share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from inshi._utils import copy_on_write
from inshi.data import RowValues
from inshi.linear._data import FitArguments, RegressionData
from inshi.linear._distributed import DistributedRegressionData
from inshi.linear._family import LEAST_SQUARES, GlmFamily
from inshi.linear._folds import FoldRequest, Folds, FoldSplitter, list_folds
from inshi.linear._matrices import Float64Array, as_float64
from inshi.linear._options import check_flag
from inshi.linear._solution import AlphaGrid, PathSolution
from inshi.linear._solver import LinearSolver

#: The stored parameters that these models have, beside those of every linear model.
LEAST_SQUARES_PARAMETERS = ("fit_intercept", "positive")


class LeastSquaresMixin(RegressorMixin):
    """Makes a `LinearModel` a regressor of one or more targets, with the squared loss."""

    def predict(self, X: Any, offset: RowValues = None) -> Float64Array:
        """Predict the targets.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
            If the model was fitted with column names, a frame's columns are matched by name.
        offset : array or str, optional
            Added to the predictions. By default, the column that `fit` was given as `offset`.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
        """
        return np.asarray(self._compute_scores(X, offset, None))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the R² of ``predict(X)``. The arguments may have any type that `fit` takes."""
        if sample_weight is not None:
            sample_weight = as_float64(sample_weight, "sample_weight")
        return float(super().score(X, as_float64(y, "y"), sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _get_family(self) -> GlmFamily:
        return LEAST_SQUARES

    def _create_solver(self, l1_ratio: float | None) -> LinearSolver:
        return LinearSolver(self._create_options(l1_ratio))

    def _solve_path(self, data: RegressionData, l1_ratio: float, grid: AlphaGrid) -> PathSolution:
        return self._create_solver(l1_ratio).solve_path(data, grid)

    @copy_on_write
    def _fit_rows(
        self,
        fit: Callable[[Any, RegressionData, Folds], None],
        arguments: FitArguments,
        splitter: FoldSplitter | None = None,
    ) -> None:
        """Call ``fit(model, data, folds)``, with surrogate rows if the data is on a cluster."""
        if not isinstance(source := arguments.X, DistributedRegressionData):
            self._call_with_data(
                lambda data: fit(self, data, splitter.split(data) if splitter else ()), arguments
            )
            return
        request = splitter.create_request() if splitter else FoldRequest()
        center = check_flag("fit_intercept", self.fit_intercept)
        data, fold_indices = source.compute_surrogate(self.encoder, request, center=center)
        fit(self, data, list_folds(fold_indices, range(request.fold_count)))

    def _set_solution(self, data: RegressionData, solutions: Sequence[PathSolution]) -> None:
        """Set the fitted attributes, with scikit-learn's shapes.

        Each solution has a single α, and together they cover the targets of `data`, in order.
        """
        solution = PathSolution.concatenate(solutions, axis=0)
        coefs = solution.expand_coefs(data.column_count)[:, 0].copy()
        intercepts = solution.intercepts[:, 0]
        gaps = solution.duality_gaps[:, 0]
        iteration_counts = solution.iteration_counts[:, 0].clip(min=1).tolist()
        is_single_target = len(coefs) == 1
        has_intercept_array = self.fit_intercept and not data.is_target_1d
        self.coef_ = coefs[0] if is_single_target else coefs
        self.intercept_ = intercepts if has_intercept_array else intercepts[0]
        self.dual_gap_ = gaps[0] if is_single_target else gaps
        self.n_iter_ = iteration_counts[0] if is_single_target else iteration_counts
        self._set_common_attributes(data.layout, solution)
