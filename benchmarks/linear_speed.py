"""Lasso and ridge compared with the fastest peer for each job, at an equal duality gap."""

import functools
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

import inshi
import linear_workloads
from harness import THREAD_COUNT, WORK_DIRECTORY, print_table, run_job
from jobs.job import measure_best_seconds

ENVIRONMENTS = {
    "skglm": "lasso",
    "celer": "lasso",
    "glmnet": "lasso",
    "adelie": "adelie",
    "adelie, by Gram": "adelie",
}
#: The peers that are fastest for each path. The others are slower, and take minutes.
PATH_PEERS = {
    "wide": ["adelie", "glmnet"],
    "sparse": ["glmnet", "adelie"],
    "leukemia": ["glmnet", "adelie", "celer"],
    "tall": ["adelie, by Gram", "scikit-learn"],
}
FIT_PEERS = ["skglm", "adelie", "celer", "glmnet", "scikit-learn"]
HEADER = ["Job", "inshi", "By rows", "Fastest peer", "Ratio", "Objective − peer's", "Memory ÷ X"]


class SavedProblem(NamedTuple):
    #: The smallest α at which every lasso coefficient is zero.
    max_alpha: float
    #: The size of X.
    byte_count: int


@functools.cache
def save_problem(name: str) -> SavedProblem:
    """Write a problem of `linear_workloads` to the files that the jobs read."""
    X, y = getattr(linear_workloads, f"make_{name}_problem")()
    if sparse.issparse(X):
        sparse.save_npz(WORK_DIRECTORY / "sparse.npz", X, compressed=False)
        byte_count = X.data.nbytes + X.indices.nbytes
    else:
        np.save(WORK_DIRECTORY / name, np.asfortranarray(X))
        byte_count = X.nbytes
    np.save(WORK_DIRECTORY / f"{name}.y.npy", y)
    return SavedProblem(np.abs(X.T @ y).max() / len(y), byte_count)


def _run_tool(
    tool: str,
    data: str,
    job: str,
    alphas: Any,
    gaps: list[float],
    by_rows: bool = False,
    timeout: float = 20,
) -> list[dict[str, float]]:
    options = {"tool": tool, "data": data, "job": job, "alphas": list(alphas), "gaps": gaps}
    return run_job(
        "linear", ENVIRONMENTS.get(tool), **options, by_rows=by_rows, timeout=timeout
    ).metrics["results"]


def compare_with_peers(
    title: str, data: str, job: str, alphas: Any, gaps: list[float], peers: list[str]
) -> list[list[str]]:
    """Return a table row for each relative duality gap in `gaps`."""
    column_major = _run_tool("inshi", data, job, alphas, gaps)
    row_major = _run_tool("inshi", data, job, alphas, gaps, by_rows=True)
    peer_results = {}
    timeout = 60.0
    for peer in peers:
        results = _run_tool(peer, data, job, alphas, gaps, timeout=timeout)
        peer_results[peer] = results
        # A tighter tolerance is never faster, so a peer is stopped once it cannot be the fastest.
        if len(results) == len(gaps):
            timeout = min(timeout, 1.5 * results[-1]["seconds"])
    rows = []
    for index, gap in enumerate(gaps):
        reached = {
            peer: results[index] for peer, results in peer_results.items() if len(results) > index
        }
        name = min(reached, key=lambda peer: reached[peer]["seconds"])
        result, best = column_major[index], reached[name]
        memory = (
            f"{layout_results[index]['memory'] / save_problem(data).byte_count:.2f}"
            for layout_results in (column_major, row_major)
        )
        rows.append(
            [
                f"{title}, {data}, gap {gap:.0e}",
                _format_milliseconds(result["seconds"]),
                _format_milliseconds(row_major[index]["seconds"]),
                f"{name} {_format_milliseconds(best['seconds'])}",
                f"{best['seconds'] / result['seconds']:.1f}×",
                f"{result['objective'] - best['objective']:.0e}",
                "; ".join(memory),
            ]
        )
    return rows


def _format_milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{0 if seconds > 0.02 else 2}f} ms"


def make_alpha_path(data: str) -> np.ndarray:
    return save_problem(data).max_alpha * np.geomspace(1, 0.01, 100)


def _benchmark_fits() -> None:
    rows = []
    for data, peers in PATH_PEERS.items():
        rows += compare_with_peers(
            "Path", data, "lasso", make_alpha_path(data), [1e-4, 1e-6], peers
        )
        rows += compare_with_peers(
            "Lasso", data, "lasso", [save_problem(data).max_alpha / 20], [1e-4], FIT_PEERS
        )
        rows += compare_with_peers(
            "Ridge", data, "ridge", [1.0], [1e-8], ["scikit-learn", "scikit-learn, LSQR"]
        )
    print_table("Paths and single fits", HEADER, rows)


def _time_sklearn_ridge_cv(X: Any, y: Any, alphas: np.ndarray) -> float:
    """Estimate the time from a tenth of `alphas`: scikit-learn refits each at the same cost."""
    sampled_alphas = alphas[::10]
    refit_seconds = measure_best_seconds(lambda: linear_model.Ridge().fit(X, y), 2)
    return refit_seconds + 10 * (
        measure_best_seconds(lambda: linear_model.RidgeCV(sampled_alphas, cv=4).fit(X, y), 1)
        - refit_seconds
    )


def _benchmark_cross_validation() -> None:
    rows = []

    def add_row(title: str, fit_inshi: Any, peer: str, seconds: float, repeats: int = 3) -> None:
        inshi_seconds = measure_best_seconds(fit_inshi, repeats)
        rows.append(
            [
                title,
                _format_milliseconds(inshi_seconds),
                f"{peer} {_format_milliseconds(seconds)}",
                f"{seconds / inshi_seconds:.1f}×",
            ]
        )

    wide = linear_workloads.make_wide_problem()
    tall = linear_workloads.make_tall_problem()
    alphas = np.geomspace(1e-2, 1e5, 50)
    lasso = inshi.LassoCV(eps=0.01, cv=KFold(5), n_jobs=THREAD_COUNT)
    add_row(
        "LassoCV, wide",
        lambda: lasso.fit(*wide),
        "adelie",
        _run_tool("adelie", "wide", "cv", make_alpha_path("wide"), [1e-4])[0]["seconds"],
    )
    add_row(
        "LassoCV at the defaults, tall",
        lambda: inshi.LassoCV(n_jobs=THREAD_COUNT).fit(*tall),
        "scikit-learn",
        measure_best_seconds(lambda: linear_model.LassoCV().fit(*tall), 1),
    )
    for name, data in (("wide", wide), ("tall", tall)):
        fit_k_fold, fit_leave_one_out = (
            functools.partial(inshi.RidgeCV(alphas, cv=cv, n_jobs=THREAD_COUNT).fit, *data)
            for cv in (4, None)
        )
        add_row(
            f"RidgeCV, 4 folds, {name}",
            fit_k_fold,
            "scikit-learn",
            _time_sklearn_ridge_cv(*data, alphas),
        )
        add_row(
            f"RidgeCV, leave-one-out, {name}",
            fit_leave_one_out,
            "scikit-learn",
            measure_best_seconds(functools.partial(linear_model.RidgeCV(alphas).fit, *data), 2),
        )

    small = load_diabetes(return_X_y=True)
    for name, options in (
        ("LassoCV", {}),
        ("Lasso", {"alpha": 0.1}),
        ("RidgeCV", {}),
        ("Ridge", {}),
    ):
        fit_inshi, fit_sklearn = (
            functools.partial(getattr(module, name)(**options).fit, *small)
            for module in (inshi, linear_model)
        )
        add_row(
            f"{name}, 442 × 10",
            fit_inshi,
            "scikit-learn",
            measure_best_seconds(fit_sklearn, 30),
            30,
        )
    print_table("Cross-validation, and small data", ["Job", "inshi", "Peer", "Ratio"], rows)


def _benchmark_predictions() -> None:
    """Also times one BLAS pass over X, which memory bandwidth limits, as a bound for every job."""
    rows = []
    for name in ("tall", "wide", "thin"):
        X, y = getattr(linear_workloads, f"make_{name}_problem")()
        models = [module.Ridge().fit(X[:100], y[:100]) for module in (inshi, linear_model)]
        for order in "FC":
            matrix = np.asarray(X, order=order)
            calls = [functools.partial(model.predict, matrix) for model in models]
            # The first repeats compete with BLAS's threads, which spin after each call.
            seconds = [
                measure_best_seconds(call, 20)
                for call in (*calls, functools.partial(np.matmul, matrix, models[0].coef_))
            ]
            times = map(_format_milliseconds, seconds)
            rows.append([f"{name}, order {order}", *times, f"{seconds[1] / seconds[0]:.1f}×"])
    print_table("Prediction", ["Data", "inshi", "scikit-learn", "X @ coef", "Ratio"], rows)


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    _benchmark_fits()
    _benchmark_cross_validation()
    _benchmark_predictions()
