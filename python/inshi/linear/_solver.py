"""The interface to the core's least-squares solvers, which the estimators and the paths share.

Bounds and groups are beyond those solvers, so they go to the proximal Newton one.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from inshi import _core
from inshi._utils import Parameter, ParameterError
from inshi.linear._data import RegressionData
from inshi.linear._folds import Folds
from inshi.linear._glm_rows import LocalGlmRows
from inshi.linear._glm_solver import GlmSolver
from inshi.linear._matrices import Float64Array, as_float64
from inshi.linear._options import SolverOptions, warn_not_converged
from inshi.linear._solution import AlphaGrid, PathSolution


@dataclass(frozen=True)
class LinearSolver:
    options: SolverOptions

    def solve_alpha(
        self, data: RegressionData, alpha: float, initial_coefs: ArrayLike | None = None
    ) -> PathSolution:
        """Solve for one α, with standard errors if it is unpenalized."""
        solution = self.solve_path(data, AlphaGrid.from_alpha(alpha), initial_coefs)
        return GlmSolver(self.options).complete_solution(LocalGlmRows(data), solution)

    def solve_path(
        self, data: RegressionData, grid: AlphaGrid, initial_coefs: ArrayLike | None = None
    ) -> PathSolution:
        solve = self._solve_by_newton if self._needs_newton else self._solve_directly
        solution = solve(data, grid, initial_coefs)
        if data.target_shifts is None or data.column_shifts is None:
            return solution
        return replace(
            solution,
            intercepts=solution.intercepts + data.target_shifts[:, None],
            means=solution.means + data.column_shifts,
        )

    def cross_validate(
        self, data: RegressionData, grid: AlphaGrid, folds: Folds
    ) -> tuple[Float64Array, Float64Array, Float64Array]:
        """Return the alphas, mean squared errors (n_folds, n_targets, n_alphas) and variances."""
        if self._needs_newton:
            return self._cross_validate_by_newton(data, grid, folds)
        alphas, errors, converged = _core.cross_validate(
            data.linear_data,
            folds,
            grid.values,
            grid.is_relative,
            self.options.create_linear_options(data.layout),
            self.options.thread_count,
        )
        if not converged:
            warn_not_converged(None)
        _, variances = data.linear_data.get_moments()
        return alphas, errors.reshape(len(folds), -1, len(alphas)), variances

    def compute_leave_one_out_residuals(
        self, data: RegressionData, alphas: Float64Array
    ) -> Float64Array:
        """Return ridge's residuals, of shape (n_targets, n_alphas, n_samples)."""
        if self._needs_newton:
            raise ParameterError(
                t"exact leave-one-out does not support {Parameter('bounds')}: set {Parameter('cv')}"
            )
        residuals = _core.compute_leave_one_out_residuals(
            data.linear_data,
            alphas,
            self.options.create_linear_options(data.layout),
            self.options.thread_count,
        )
        return residuals.reshape(data.target_count, len(alphas), -1)

    @property
    def _needs_newton(self) -> bool:
        options = self.options
        has_groups = options.feature_groups is not None and options.l1_ratio is not None
        return has_groups or options.bounds is not None

    def _solve_directly(
        self, data: RegressionData, grid: AlphaGrid, initial_coefs: ArrayLike | None
    ) -> PathSolution:
        alphas, coefs, intercepts, gaps, iteration_counts, converged = _core.fit_linear(
            data.linear_data,
            grid.values,
            grid.is_relative,
            self.options.create_linear_options(data.layout, initial_coefs),
            self.options.thread_count,
        )
        if not converged.all():
            warn_not_converged(gaps.max())
        shape = data.target_count, len(alphas)
        means, variances = data.linear_data.get_moments()
        return PathSolution(
            alphas=alphas,
            columns=np.arange(data.column_count),
            coefs=coefs.reshape(*shape, -1),
            intercepts=intercepts.reshape(shape),
            duality_gaps=gaps.reshape(shape),
            iteration_counts=iteration_counts.reshape(shape),
            means=means,
            variances=variances,
        )

    def _create_glm_solver(self) -> GlmSolver:
        options = self.options
        if options.l1_ratio is None:  # ridge's objective is twice that of the sum of the losses
            options = replace(options, l1_ratio=0, sum_loss=True, tol=options.tol**2)
        return GlmSolver(options)

    def _resolve_shared_grid(self, data: RegressionData, grid: AlphaGrid) -> AlphaGrid:
        """Resolve a relative grid for all the targets, from the largest α of any."""
        if not grid.is_relative or data.target_count == 1:
            return grid
        first = AlphaGrid(np.ones(1), is_relative=True)
        solver = self._create_glm_solver()
        paths = (solver.solve_path(rows, first) for rows in _split_targets(data))
        return AlphaGrid(grid.values * max(path.alphas[0] for path in paths))

    def _solve_by_newton(
        self, data: RegressionData, grid: AlphaGrid, initial_coefs: ArrayLike | None
    ) -> PathSolution:
        solver = self._create_glm_solver()
        grid = self._resolve_shared_grid(data, grid)
        starts: list[Float64Array | None] = [None] * data.target_count
        if initial_coefs is not None:
            starts = list(np.array_split(as_float64(initial_coefs, "coef_").ravel(), len(starts)))
        parts = [
            solver.solve_path(rows, grid, start)
            for rows, start in zip(_split_targets(data), starts, strict=True)
        ]
        solution = PathSolution.concatenate(parts, axis=0)
        intercepts = solution.intercepts
        if data.column_shifts is not None:
            intercepts = intercepts - solution.coefs @ data.column_shifts[solution.columns]
        gaps = solution.duality_gaps * (2 if self.options.l1_ratio is None else 1)
        return replace(solution, intercepts=intercepts, duality_gaps=gaps, deviances=None)

    def _cross_validate_by_newton(
        self, data: RegressionData, grid: AlphaGrid, folds: Folds
    ) -> tuple[Float64Array, Float64Array, Float64Array]:
        solver = self._create_glm_solver()
        grid = self._resolve_shared_grid(data, grid)
        results = [
            solver.cross_validate(rows, grid, _core.Metric.deviance)
            for rows in _split_targets(data, folds)
        ]
        (path, *_), _ = results[0]
        return path.alphas, np.stack([errors for _, errors in results], axis=1), path.variances


def _split_targets(data: RegressionData, folds: Folds = ()) -> list[LocalGlmRows]:
    targets = (slice(index, index + 1) for index in range(data.target_count))
    return [LocalGlmRows(data.select_targets(target), folds) for target in targets]
