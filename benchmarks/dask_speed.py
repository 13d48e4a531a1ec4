"""A cluster of single-threaded workers, compared with threads and with Spark on equal cores."""

import pickle
import shutil
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

import inshi
import real_data
import workloads
from fit_timing import find_min_sweeps, time_fit
from harness import THREAD_COUNT, WORK_DIRECTORY, print_table, run_job
from jobs.job import measure_best_seconds

RANK = 32
#: Spark's defaults, and then the best penalty from a small search, with decreasing sweep counts.
SPARK_RUNS = [
    {"maxIter": 10, "regParam": 0.1},
    {"maxIter": 5, "regParam": 0.05},
    {"maxIter": 5, "regParam": 0.05, "numUserBlocks": 10, "numItemBlocks": 10},
    {"maxIter": 3, "regParam": 0.05},
]


def _write_parquet(directory: str, parts: Iterable[Any]) -> None:
    shutil.rmtree(WORK_DIRECTORY / directory, ignore_errors=True)
    (WORK_DIRECTORY / directory).mkdir()
    for index, part in enumerate(parts):
        pd.DataFrame(part).to_parquet(WORK_DIRECTORY / directory / f"{index:03}.parquet")


def _partition_table(table: Any, count: int = 4) -> list[pd.DataFrame]:
    table = pd.DataFrame(table)
    return [
        table[len(table) * index // count : len(table) * (index + 1) // count]
        for index in range(count)
    ]


def _fit_on_cluster(
    model: Any, directory: str, y: str | None = None
) -> tuple[dict[str, float], Any]:
    (WORK_DIRECTORY / "inshi.pickle").write_bytes(
        pickle.dumps(clone(model).set_params(random_state=model.random_state or 0))
    )
    metrics = run_job("fit_dask", directory=directory, y=y).metrics
    return metrics, inshi.load(WORK_DIRECTORY / "fitted.inshi")


def _compare_with_threads() -> None:
    _write_parquet("ratings.many", workloads.make_many_ratings())
    events = pd.read_parquet(WORK_DIRECTORY / "ratings.many")
    rows = []
    fixed_sweeps = {"max_iter": 6, "early_stopping": False}
    for model in (
        inshi.BiasedMF(n_factors=RANK, solver="als", **fixed_sweeps),
        inshi.ImplicitALS(n_factors=64, **fixed_sweeps),
    ):
        cluster, cluster_model = _fit_on_cluster(model, "ratings.many")
        local, local_model = time_fit(model, events, repeats=1)
        max_difference = abs(
            cluster_model.predict(events[::500]) - local_model.predict(events[::500])
        ).max()
        sweeps, fits = (
            f"{cluster[metric]:.2f} / {local[metric]:.2f} s" for metric in ("sweep", "seconds")
        )
        name = f"{type(model).__name__}, k={model.n_factors}"
        rows.append(
            [
                name,
                sweeps,
                f"{local['sweep'] / cluster['sweep']:.0%}",
                fits,
                f"{max_difference:.0e}",
            ]
        )
    header = ["Workers / threads", "Sweep", "Speed", "Six sweeps, whole", "Largest difference"]
    print_table("50M ratings", header, rows)


def _compare_with_spark() -> None:
    split = workloads.make_ratings()
    train, test = (
        workloads.convert_to_events(split.X, split.y),
        workloads.convert_to_events(split.X_test, split.y_test),
    )
    _write_parquet("ratings.train", _partition_table(train))
    _write_parquet("ratings.test", [test])

    def compute_rmse(fitted: inshi.BiasedMF) -> float:
        return workloads.compute_test_loss(split, fitted.predict(test))

    rows = []
    peers = run_job("als_spark", "spark", rank=RANK, runs=SPARK_RUNS).metrics["runs"]
    for spark_parameters, peer in zip(SPARK_RUNS, peers, strict=True):
        block_count = spark_parameters.get("numUserBlocks", THREAD_COUNT)
        name = f"Spark, λ = {spark_parameters['regParam']}, {block_count} blocks"
        rows.append(
            [
                name,
                str(spark_parameters["maxIter"]),
                f"{peer['seconds']:.1f} s",
                f"{peer['rmse']:.4f}",
                "",
            ]
        )
        model = inshi.BiasedMF(n_factors=RANK, solver="als")
        model = find_min_sweeps(
            model,
            lambda fitted, peer=peer: compute_rmse(fitted) <= peer["rmse"],
            train,
            max_sweeps=30,
        )
        if model is None:
            rows.append(["inshi", "over 30", "", "", ""])
            continue
        inshi_metrics, fitted = _fit_on_cluster(model, "ratings.train")
        cells = (
            f"{inshi_metrics['seconds']:.1f} s",
            f"{compute_rmse(fitted):.4f}",
            f"{peer['seconds'] / inshi_metrics['seconds']:.1f}×",
        )
        rows.append(["inshi", str(model.max_iter), *cells])
    print_table(
        f"ALS on ratings, k={RANK}, to Spark's RMSE",
        ["", "Sweeps", "Whole fit", "RMSE", "Ratio"],
        rows,
    )


def _convert_to_frames(split: workloads.Split) -> workloads.Split:
    """Convert one-hot fields to columns of ids."""
    X, X_test = (
        pd.DataFrame(rows.indices.reshape(rows.shape[0], -1)).add_prefix("field").add_suffix("_id")
        for rows in (split.X, split.X_test)
    )
    return split._replace(X=X, X_test=X_test)


def _compare_losses(
    name: str, model: Any, split: workloads.Split, seed_count: int = 1
) -> list[str]:
    split = _convert_to_frames(split)
    _write_parquet("rows", _partition_table(split.X.assign(y=split.y)))
    method = "decision_function" if split.is_classification else "predict"

    def fit_locally(seeded: Any) -> tuple[dict[str, float], Any]:
        seconds = measure_best_seconds(
            lambda: seeded.set_params(n_jobs=THREAD_COUNT).fit(split.X, split.y), 1
        )
        return {"seconds": seconds}, seeded

    row = [name]
    for fit in (fit_locally, partial(_fit_on_cluster, directory="rows", y="y")):
        fits = [
            fit(clone(model).set_params(random_state=seed, verbose=False))
            for seed in range(seed_count)
        ]
        losses = [
            workloads.compute_test_loss(split, getattr(fitted, method)(split.X_test))
            for _, fitted in fits
        ]
        deviation = f" ± {np.std(losses, ddof=1):.4f}" if seed_count > 1 else ""
        row.append(f"{np.mean(losses):.4f}{deviation}, {fits[0][0]['seconds']:.1f} s")
    return row


def _compare_sgd_losses() -> None:
    rows = [
        _compare_losses("FM, ratings", inshi.FMRegressor(solver="sgd"), workloads.make_ratings()),
        _compare_losses("FM, clicks", inshi.FMClassifier(solver="sgd"), workloads.make_clicks()),
    ]
    if real_data.get_data_directory():  # Frappe's loss varies by over 1% between seeds.
        models = {"FM": inshi.FMClassifier(solver="sgd"), "FFM": inshi.FFMClassifier()}
        rows += [
            _compare_losses(f"{name}, Frappe", model, real_data.load_frappe(), 4)
            for name, model in models.items()
        ]
    header = ["", "One machine", "Two workers"]
    print_table("SGD at its defaults: held-out loss, and the whole fit", header, rows)


def main() -> None:
    _compare_with_threads()
    _compare_with_spark()
    _compare_sgd_losses()
