"""The interface to the core's proximal Newton solver."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from inshi import _core
from inshi.linear._glm_rows import GlmRows
from inshi.linear._matrices import Float64Array
from inshi.linear._options import SolverOptions, warn_not_converged
from inshi.linear._solution import AlphaGrid, PathSolution
from inshi.linear._standard_errors import add_standard_errors


@dataclass(frozen=True)
class GlmSolver:
    options: SolverOptions

    def solve_path(
        self, rows: GlmRows, grid: AlphaGrid, initial_coefs: ArrayLike | None = None
    ) -> PathSolution:
        core_options = self.options.create_glm_options(rows.layout, initial_coefs)
        path = rows.fit_path(grid, core_options, self.options.thread_count)
        if not path.converged.all():
            warn_not_converged(path.gaps.max())
        return PathSolution.from_glm_path(path, rows.family.objective.output_count)

    def cross_validate(
        self,
        rows: GlmRows,
        grid: AlphaGrid,
        metric: _core.Metric,
        initial_coefs: ArrayLike | None = None,
    ) -> tuple[list[PathSolution], Float64Array]:
        """Return the path of all rows and then each fold's, and scores (n_folds, n_alphas)."""
        core_options = self.options.create_glm_options(rows.layout, initial_coefs)
        path, fold_paths, scores = rows.cross_validate(
            grid, metric, core_options, self.options.thread_count
        )
        if not path.converged.all():
            warn_not_converged(path.gaps.max())
        elif not all(fold_path.converged.all() for fold_path in fold_paths):
            warn_not_converged(None)
        output_count = rows.family.objective.output_count
        solutions = [PathSolution.from_glm_path(item, output_count) for item in (path, *fold_paths)]
        return solutions, scores.reshape(len(fold_paths), -1)

    def complete_solution(self, rows: GlmRows, solution: PathSolution) -> PathSolution:
        """Return the `solution` for one α, with standard errors if it is unpenalized."""
        options = self.options
        if not options.is_unpenalized(solution.alphas[0], rows.layout):
            return solution
        return add_standard_errors(rows, solution, options.fit_intercept, options.thread_count)
