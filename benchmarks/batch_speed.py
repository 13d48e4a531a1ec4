"""From text to a saved model: reading, end-to-end processes, and streaming."""

import shutil
import time
from typing import Any

import numpy as np

import inshi
import workloads
from fm_speed import EPOCHS, RANKS, Workload
from harness import WORK_DIRECTORY, print_table, run_job

LARGE_FILE_BYTES = 4e9
SGD_FLAGS = ["--max-iter", EPOCHS, "--early-stopping", "false", "--solver", "sgd"]


def run_fit_command(workload: Workload, path: str, *options: Any) -> dict[str, float]:
    """Run `inshi fit`, and return its time, its peak resident memory and its model's test loss."""
    arguments = [
        "fit",
        path,
        "--out",
        "fitted.inshi",
        "--n-factors",
        RANKS[workload.name],
        *options,
    ]
    metrics = run_job("command_line", arguments=list(map(str, arguments))).metrics
    model = inshi.load(WORK_DIRECTORY / "fitted.inshi")
    X_test = workload.split.X_test[:, : model.n_features_in_]
    scores = getattr(model, "decision_function", model.predict)(X_test)
    return metrics | {"loss": workloads.compute_test_loss(workload.split, scores)}


def _run_xlearn(workload: Workload) -> dict[str, float]:
    """Return xLearn's best value of each metric, over its settings."""
    seconds, losses = [], []
    for normalize, settings in workload.settings:
        options = {"normalize": normalize, "settings": settings, "format": "libsvm", **workload.job}
        start = time.perf_counter()
        result = run_job("fm_xlearn", "xlearn", **options)
        seconds.append(result.get_arrival_time("Fitted") - start)
        losses.append(
            workloads.compute_test_loss(workload.split, np.loadtxt(WORK_DIRECTORY / "scores.txt"))
        )
    return {"seconds": min(seconds), "loss": np.nanmin(losses)}


def _measure_workload(workload: Workload) -> dict[str, str]:
    path = f"{workload.name}.train.libsvm"
    megabytes = (WORK_DIRECTORY / path).stat().st_size / 1e6
    read = run_job("read_text", path=path).metrics
    inshi_metrics = min(
        (run_fit_command(workload, path, *SGD_FLAGS) for _ in range(3)),
        key=lambda run: run["seconds"],
    )
    streamed = run_fit_command(workload, path, *SGD_FLAGS, "--stream")
    xlearn = _run_xlearn(workload)
    epochs = run_job("stream", path=path, **workload.job).metrics

    def format_ratio(
        seconds: float, baseline_seconds: float, format_value: Any, digits: int = 1
    ) -> str:
        speedup = baseline_seconds / seconds
        return f"{format_value(seconds)} / {format_value(baseline_seconds)}: {speedup:.{digits}f}×"

    return {
        "Reading against scikit-learn, MB/s": format_ratio(
            read["inshi"], read["scikit-learn"], lambda seconds: f"{megabytes / seconds:,.0f}"
        ),
        "Text to model against xLearn, s": format_ratio(
            inshi_metrics["seconds"], xlearn["seconds"], "{:.2f}".format
        ),
        "… with --stream": format_ratio(streamed["seconds"], xlearn["seconds"], "{:.2f}".format),
        "Loss: in memory, streamed, xLearn": ", ".join(
            f"{run['loss']:.4f}" for run in (inshi_metrics, streamed, xlearn)
        ),
        "Streamed epoch against memory's, rows/s": format_ratio(
            epochs["cached"], epochs["memory"], workload.format_rate, 2
        ),
        "… with nothing in the system's cache": format_ratio(
            epochs["disk"], epochs["memory"], workload.format_rate, 2
        ),
    }


def _measure_large_file(workload: Workload) -> str:
    path = WORK_DIRECTORY / "large.libsvm"
    with open(path, "wb") as large:
        while large.tell() < LARGE_FILE_BYTES:
            with open(WORK_DIRECTORY / f"{workload.name}.train.libsvm", "rb") as part:
                shutil.copyfileobj(part, large)
    run = run_fit_command(workload, path.name, "--max-iter", 2, "--early-stopping", "false")
    size = path.stat().st_size
    path.unlink()
    return f"{size / 1e9:.1f} GB in {run['seconds']:.0f} s and {run['memory'] / 1e6:.0f} MB"


def main() -> None:
    columns = {}
    for name in RANKS:
        workload = Workload(name)
        columns[name] = _measure_workload(workload) | {
            "The file repeated, 2 epochs": _measure_large_file(workload)
        }
    rows = [[title, *(column[title] for column in columns.values())] for title in columns[name]]
    print_table(f"From text, {EPOCHS} epochs", ["inshi / the other", *columns], rows)
