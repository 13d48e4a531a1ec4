"""Factorizing the ratings workload, compared with libmf, implicit, irspack and scikit-learn."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

import inshi
import workloads
from fit_timing import find_min_sweeps, load_peer_scores, time_fit
from harness import WORK_DIRECTORY, print_table, run_job

USER_COUNT, ITEM_COUNT = 70_000, 10_000
#: libmf's defaults, and the best settings from a small search.
LIBMF_SETTINGS = [{}, {"lambda_p1": 0, "lambda_q1": 0, "lambda_p2": 0.03, "lambda_q2": 0.03}]
IMPLICIT_SWEEPS = 10
IMPLICIT_PENALTY = 50.0


def _measure_thread_scaling(
    model: Any, data: Any, inshi_metrics: dict[str, float], metric: str
) -> str:
    """Refit on one thread, and format the speedup of `inshi_metrics` over that."""
    single_thread = time_fit(clone(model), data, threads=1, repeats=2)[0]
    return f"{single_thread[metric] / inshi_metrics[metric]:.2f}×"


def _benchmark_biased_mf(split: workloads.Split, rank: int = 32) -> None:
    train, test = (
        workloads.convert_to_events(split.X, split.y),
        workloads.convert_to_events(split.X_test, split.y_test),
    )
    for name, part in {"train": train, "test": test}.items():
        np.save(
            WORK_DIRECTORY / f"triples.{name}.npy",
            np.column_stack(list(part.values())).astype(np.float32),
        )

    def compute_rmse(fitted: inshi.BiasedMF) -> float:
        return workloads.compute_test_loss(split, fitted.predict(test))

    rows = []
    for settings in LIBMF_SETTINGS:
        peer = run_job("mf_libmf", "libmf", rank=rank, settings=settings).metrics
        target = workloads.compute_test_loss(split, load_peer_scores())
        rows.append(
            [
                f"libmf, {'tuned' if settings else 'defaults'}",
                "20",
                f"{peer['seconds']:.2f} s",
                f"{target:.4f}",
                "",
                "",
            ]
        )
        for solver in ("sgd", "als", "mcmc"):
            model = inshi.BiasedMF(n_factors=rank, solver=solver)
            model = find_min_sweeps(
                model,
                lambda fitted, target=target: compute_rmse(fitted) <= target,
                train,
                max_sweeps=12,
            )
            if model is None:
                rows.append([f"inshi, {solver}", "over 12", "", "", "", ""])
                continue
            inshi_metrics, fitted = time_fit(clone(model), train)
            ratios = [
                f"{peer['seconds'] / inshi_metrics['seconds']:.1f}×",
                _measure_thread_scaling(model, train, inshi_metrics, "sweep"),
            ]
            rows.append(
                [
                    f"inshi, {solver}",
                    str(model.max_iter),
                    f"{inshi_metrics['seconds']:.2f} s",
                    f"{compute_rmse(fitted):.4f}",
                    *ratios,
                ]
            )
    inshi_metrics, fitted = time_fit(inshi.BiasedMF(n_factors=rank), train, repeats=2)
    rows.append(
        [
            f"inshi, defaults ({fitted.solver_})",
            "",
            f"{inshi_metrics['seconds']:.2f} s",
            f"{compute_rmse(fitted):.4f}",
            f"{peer['seconds'] / inshi_metrics['seconds']:.1f}×",  # against tuned libmf
            "",
        ]
    )
    header = ["", "Epochs", "Whole fit", "RMSE", "Ratio", "2 threads against 1"]
    print_table(f"BiasedMF, k={rank}, to libmf's RMSE", header, rows)


def _compute_squared_error(
    matrix: Any, users: Any, items: Any, weights: Any, targets: Any
) -> float:
    """Sum over all pairs. Stored entries have `weights` and `targets`; the rest have 1 and 0."""
    users, items = users.astype(float), items.astype(float)
    rows, columns = matrix.tocoo().coords
    chunks = np.array_split(np.arange(matrix.nnz), 500)
    scores = np.concatenate(
        [np.vecdot(users[rows[chunk]], items[columns[chunk]]) for chunk in chunks]
    )
    stored = np.sum(weights * (targets - scores) ** 2 - scores**2)
    return float(stored + np.sum((users.T @ users) * (items.T @ items)))


def _load_peer_factors() -> tuple[np.ndarray, np.ndarray]:
    with np.load(WORK_DIRECTORY / "factors.npz") as factors:
        return factors["users"], factors["items"]


def benchmark_implicit_als(matrix: Any, ranks: tuple[int, ...] = (64, 128, 256)) -> None:
    sparse.save_npz(WORK_DIRECTORY / "interactions.npz", matrix, compressed=False)

    def compute_objective(users: np.ndarray, items: np.ndarray) -> str:
        penalty = IMPLICIT_PENALTY * (np.sum(users**2, dtype=float) + np.sum(items**2, dtype=float))
        error = _compute_squared_error(matrix, users, items, 1 + matrix.data, 1)
        return f"{(error + penalty) / 1e6:.4f}"

    def format_row(name: str, metrics: dict[str, float], *factors: np.ndarray) -> list[str]:
        sizes = (
            f"{metrics['sweep']:.3f} s",
            f"{metrics['seconds']:.2f} s",
            f"{metrics['memory'] / 1e6:.0f} MB",
        )
        return [f"{name}, k={rank}", *sizes, compute_objective(*factors)]

    rows = []
    for rank in ranks:
        job_options = {"rank": rank, "sweeps": IMPLICIT_SWEEPS, "penalty": IMPLICIT_PENALTY}
        fastest = np.inf
        for library in ("implicit", "irspack"):
            peer = run_job("implicit_peers", "implicit", library=library, **job_options).metrics
            rows.append([*format_row(library, peer, *_load_peer_factors()), "", ""])
            fastest = min(fastest, peer["sweep"])
        model = inshi.ImplicitALS(
            n_factors=rank,
            confidence_scale=1,
            regularization=IMPLICIT_PENALTY,
            frequency_scaling=0,
            max_iter=IMPLICIT_SWEEPS,
            early_stopping=False,
        )
        inshi_metrics, fitted = time_fit(model, matrix)
        ratios = [
            f"{fastest / inshi_metrics['sweep']:.1f}×",
            _measure_thread_scaling(model, matrix, inshi_metrics, "sweep"),
        ]
        rows.append(
            [
                *format_row("inshi", inshi_metrics, fitted.user_factors_, fitted.item_factors_),
                *ratios,
            ]
        )
    header = [
        "",
        "Sweep",
        "Whole fit",
        "Memory added",
        "Objective / 10⁶",
        "Ratio",
        "2 threads against 1",
    ]
    print_table(f"ImplicitALS, {IMPLICIT_SWEEPS} sweeps", header, rows)


def _benchmark_nmf(matrix: Any, rank: int = 32) -> None:
    def compute_objective(users: np.ndarray, items: np.ndarray) -> float:
        return _compute_squared_error(matrix, users, items, 1, matrix.data) / 1e6

    def compute_model_objective(fitted: inshi.NMF) -> float:
        return compute_objective(fitted.user_factors_, fitted.item_factors_)

    rows = []
    for sweeps in (20, 100):
        peers = []
        for solver in ("cd", "mu"):
            seconds = run_job("nmf_sklearn", rank=rank, solver=solver, sweeps=sweeps).metrics[
                "seconds"
            ]
            peers.append((compute_objective(*_load_peer_factors()), seconds))
            rows.append(
                [
                    f"scikit-learn, {solver}",
                    str(sweeps),
                    f"{seconds:.2f} s",
                    f"{peers[-1][0]:.4f}",
                    "",
                    "",
                ]
            )
        target, seconds = min(peers)
        model = inshi.NMF(n_factors=rank, missing="zero")
        model = find_min_sweeps(
            model,
            lambda fitted, target=target: compute_model_objective(fitted) <= target,
            matrix,
            max_sweeps=2 * sweeps,
            step=sweeps // 20,
        )
        if model is None:  # Each initialization converges to its own local minimum.
            rows.append(["inshi", f"over {2 * sweeps}", "", "", "", ""])
            continue
        inshi_metrics, fitted = time_fit(clone(model), matrix)
        ratios = [
            f"{seconds / inshi_metrics['seconds']:.1f}×",
            _measure_thread_scaling(model, matrix, inshi_metrics, "sweep"),
        ]
        rows.append(
            [
                "inshi",
                str(model.max_iter),
                f"{inshi_metrics['seconds']:.2f} s",
                f"{compute_model_objective(fitted):.4f}",
                *ratios,
            ]
        )
    header = ["", "Sweeps", "Whole fit", "Objective / 10⁶", "Ratio", "2 threads against 1"]
    print_table(f"NMF, k={rank}, to the objective of scikit-learn's better solver", header, rows)


def build_rating_matrix(split: workloads.Split) -> sparse.csr_array:
    """Return each pair's first rating, clipped to at least 0.5."""
    events = workloads.convert_to_events(split.X, split.y)
    pair_keys = events["user"].astype(np.int64) * ITEM_COUNT + events["item"]
    _, first = np.unique(pair_keys, return_index=True)
    coordinates = events["user"][first], events["item"][first]
    return sparse.csr_array(
        (events["rating"][first].clip(0.5), coordinates), (USER_COUNT, ITEM_COUNT)
    )


def main() -> None:
    split = workloads.make_ratings()
    _benchmark_biased_mf(split)
    matrix = build_rating_matrix(split)
    benchmark_implicit_als(matrix)
    _benchmark_nmf(matrix)
