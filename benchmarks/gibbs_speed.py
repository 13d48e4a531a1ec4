"""Gibbs sampling compared with myFM, on public data."""

import pickle
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import log_loss

import inshi
import rating_datasets
import real_data
from fit_timing import find_min_sweeps, load_peer_scores, time_fit
from harness import WORK_DIRECTORY, print_table, run_job

Blocks = tuple[Any, list[tuple[np.ndarray, Any]]]  # The flat matrix, and each shared block.


def run_myfm(
    train: Blocks, test: Blocks, y: Any, groups: Any, **job_options: Any
) -> dict[str, float]:
    def get_csr_arrays(rows: Any) -> tuple[Any, ...]:  # The peer's SciPy version may differ.
        return rows.data, rows.indices, rows.indptr, rows.shape

    data = {"y": np.asarray(y), "groups": np.asarray(groups).tolist()}
    for name, (flat, shared) in {"train": train, "test": test}.items():
        data[name] = (
            get_csr_arrays(flat),
            [(row_indices, get_csr_arrays(rows)) for row_indices, rows in shared],
        )
    (WORK_DIRECTORY / "myfm.pickle").write_bytes(pickle.dumps(data))
    return run_job("gibbs_myfm", "myfm", **{"is_classification": False, **job_options}).metrics


def _format_row(
    title: str, metric: str, inshi_metrics: dict[str, float], peer: dict[str, float]
) -> list[str]:
    times = [
        f"{metrics[metric] * 1000:,.1f} ms" if metric == "sweep" else f"{metrics[metric]:.2f} s"
        for metrics in (inshi_metrics, peer)
    ]
    losses = f"{inshi_metrics['loss']:.4f} / {peer['loss']:.4f}"
    memory = f"{inshi_metrics['memory'] / 1e6:.0f} / {peer['memory'] / 1e6:.0f} MB"
    scaling = f"{inshi_metrics['one thread'][metric] / inshi_metrics[metric]:.2f}×"
    return [title, *times, f"{peer[metric] / inshi_metrics[metric]:.1f}×", losses, memory, scaling]


def _run_inshi(model: Any, compute_loss: Any, *arguments: Any) -> dict[str, Any]:
    metrics, fitted = time_fit(clone(model), *arguments)
    single_thread = time_fit(clone(model), *arguments, threads=1, repeats=2)[0]
    return metrics | {"loss": compute_loss(fitted), "one thread": single_thread}


def _benchmark_biased_mf(
    name: str, data: rating_datasets.Ratings, rank: int, sweeps: int
) -> list[list[str]]:
    encoder = inshi.Encoder([inshi.OneHot("user"), inshi.OneHot("item")]).fit(data.train)
    train, test = ((encoder.transform(part), []) for part in data)
    peer = run_myfm(
        train, test, data.train["rating"], encoder.feature_groups_, rank=rank, sweeps=sweeps
    )
    peer["loss"] = data.compute_rmse(load_peer_scores().clip(1, 5))
    same_settings, default = (
        _run_inshi(model, lambda fitted: data.compute_rmse(fitted.predict(data.test)), data.train)
        for model in (
            inshi.BiasedMF(n_factors=rank, solver="mcmc", max_iter=sweeps),
            inshi.BiasedMF(),
        )
    )
    return [
        _format_row(f"{name}, k={rank}: one of {sweeps} sweeps", "sweep", same_settings, peer),
        _format_row(f"{name}: that whole fit, against `BiasedMF()`", "seconds", default, peer),
    ]


def _convert_to_blocks(encoder: inshi.Encoder, frame: Any) -> Blocks:
    """Keep the day's columns flat, and make shared blocks of the user's and item's columns."""
    names = [feature.name for feature in encoder.features_]
    user, item = (
        np.searchsorted(encoder.feature_groups_, names.index(key)) for key in ("user", "item")
    )
    rows, shared = encoder.transform(frame), []
    for key, columns in (("user", slice(user, item)), ("item", slice(item, None))):
        _, first_rows, row_indices = np.unique(frame[key], return_index=True, return_inverse=True)
        shared.append((row_indices, sparse.csr_array(rows[first_rows][:, columns])))
    return rows[:, :user], shared


def _benchmark_histories(rank: int, sweeps: int = 200) -> list[str]:
    data, encoder = rating_datasets.load_movielens_100k_with_features()
    fitted, y = clone(encoder).fit(data.train), data.train["rating"]
    train, test = (_convert_to_blocks(fitted, part) for part in data)
    peer = run_myfm(train, test, y, fitted.feature_groups_, rank=rank, sweeps=sweeps)
    peer["loss"] = data.compute_rmse(load_peer_scores())
    model = inshi.FMRegressor(rank, solver="mcmc", max_iter=sweeps, encoder=encoder)
    inshi_metrics = _run_inshi(
        model, lambda fitted: data.compute_rmse(fitted.predict(data.test)), data.train, y
    )
    return _format_row(
        f"MovieLens 100K with histories, k={rank}: a sweep", "sweep", inshi_metrics, peer
    )


def _benchmark_svdpp() -> list[str]:
    """myFM fits the same features, as relation blocks."""
    data = rating_datasets.load_movielens_100k(1)
    features = [inshi.OneHot("user"), inshi.History("item", by="user"), inshi.OneHot("item")]
    encoder = inshi.Encoder(features).fit(data.train)
    train, test = (_convert_to_blocks(encoder, part) for part in data)
    peer = run_myfm(train, test, data.train["rating"], encoder.feature_groups_, rank=16, sweeps=120)
    peer["loss"] = data.compute_rmse(load_peer_scores().clip(1, 5))
    inshi_metrics = _run_inshi(
        inshi.SVDpp(), lambda fitted: data.compute_rmse(fitted.predict(data.test)), data.train
    )
    return _format_row("MovieLens 100K, `SVDpp()`: a sweep", "sweep", inshi_metrics, peer)


def _benchmark_frappe(rank: int = 16, sweeps: int = 200) -> list[str]:
    X, y, X_test, y_test, _ = real_data.load_frappe()
    fields = np.searchsorted(
        X.indices.reshape(-1, 10).min(axis=0)[1:], np.arange(X.shape[1]), "right"
    )
    peer = run_myfm(
        (X, []), (X_test, []), y > 0, fields, rank=rank, sweeps=sweeps, is_classification=True
    )
    peer["loss"] = log_loss(y_test, load_peer_scores())

    def compute_loss(fitted: inshi.FMClassifier) -> float:
        return log_loss(y_test, fitted.predict_proba(X_test))

    model = inshi.FMClassifier(rank, solver="mcmc")
    model = find_min_sweeps(
        model, lambda fitted: compute_loss(fitted) <= peer["loss"], X, y, max_sweeps=400, step=20
    )
    title = f"Frappe, k={rank}: to the log-loss of {sweeps} sweeps, in {model.max_iter}"
    return _format_row(title, "seconds", _run_inshi(model, compute_loss, X, y), peer)


def main() -> None:
    if real_data.get_data_directory() is None:
        print("\nSet INSHI_DATA to time Gibbs sampling on public data.")
        return
    rows = [
        *_benchmark_biased_mf("MovieLens 1M", rating_datasets.load_movielens_1m(), 32, 100),
        *_benchmark_biased_mf("MovieLens 100K", rating_datasets.load_movielens_100k(1), 10, 200),
        _benchmark_histories(10),
        _benchmark_histories(32, 100),
        _benchmark_svdpp(),
        _benchmark_frappe(),
    ]
    header = ["", "inshi", "myFM", "Ratio", "Held-out loss", "Memory added", "2 threads against 1"]
    print_table("Gibbs sampling", header, rows)
