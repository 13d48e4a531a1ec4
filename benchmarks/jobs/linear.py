"""Times one tool at the loosest tolerance that reaches each relative duality gap."""

import warnings

import numpy as np
from job import measure_best_seconds, measure_call, read_options, report_metrics
from linear_solvers import LASSO, RIDGE, run_adelie_cv
from scipy import sparse

warnings.simplefilter("ignore")
options = read_options()
X = (
    np.load(f"{options.data}.npy")
    if options.data != "sparse"
    else sparse.csc_matrix(sparse.load_npz("sparse.npz"))
)
y, alphas = np.load(f"{options.data}.y.npy"), np.array(options.alphas)
if options.by_rows:
    X = X.tocsr() if sparse.issparse(X) else np.ascontiguousarray(X)


def compute_gap_and_objective(coefs):
    """Return the largest duality gap and the mean objective, relative to the objective at zero."""
    coefs = (coefs.toarray() if sparse.issparse(coefs) else coefs).reshape(X.shape[1], -1)
    if coefs.shape[1] < len(alphas):
        return np.inf, np.inf
    residuals = y[:, None] - X @ coefs
    squares, correlations = (residuals**2).sum(axis=0), X.T @ residuals
    if options.job == "ridge":
        objectives = squares + alphas * (coefs**2).sum(axis=0)
        gaps = ((correlations - alphas * coefs) ** 2).sum(axis=0) / alphas
    else:
        dual_scale = np.minimum(1, len(y) * alphas / np.abs(correlations).max(axis=0))
        objectives = squares + 2 * len(y) * alphas * np.abs(coefs).sum(axis=0)
        gaps = objectives - 2 * dual_scale * (y @ residuals) + dual_scale**2 * squares
    return gaps.max() / (y @ y), objectives.mean() / (y @ y)


if options.tool == "inshi":
    import inshi

    inshi.Lasso().fit([[0], [1]], [0, 1])  # A warm-up, so that imports do not count as memory.
solve, tolerances = (RIDGE if options.job == "ridge" else LASSO)[options.tool]
if options.tool == "skglm":  # It compiles on first use.
    solve(X[:, :200], y, alphas[:2], tolerances[0], options.threads)
results = []
remaining_gaps = list(options.gaps)
max_tol = np.inf
for tol in tolerances:
    if tol > max_tol:
        continue
    solutions = []

    def run_solver(tol=tol, solutions=solutions):
        solutions[:] = [solve(X, y, alphas, tol, options.threads)]

    first_run = measure_call(run_solver)
    gap, objective = compute_gap_and_objective(solutions[0])
    while remaining_gaps and gap <= remaining_gaps[0]:
        repeat_seconds = measure_best_seconds(run_solver, 4 if first_run["seconds"] < 0.5 else 1)
        results.append(
            {
                "seconds": min(repeat_seconds, first_run["seconds"]),
                "memory": first_run["memory"],
                "objective": objective,
                "tol": tol,
            }
        )
        remaining_gaps.pop(0)
    if not remaining_gaps or first_run["seconds"] > options.timeout:
        break
    # The gap falls no faster than the tolerance, so looser tolerances are skipped.
    max_tol = tol * min(1, 3 * remaining_gaps[0] / gap) if np.isfinite(gap) else tol
if options.job == "cv":
    results[0]["seconds"] = measure_best_seconds(
        lambda: run_adelie_cv(X, y, alphas, results[0]["tol"], options.threads), 1
    )
report_metrics(results=results)
