"""Factorization machines by SGD, compared with xLearn and modern-fm."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import inshi
import workloads
from harness import WORK_DIRECTORY, print_table, run_job

EPOCHS = 10
RANKS = {"ratings": 32, "clicks": 16, "ragged": 16}
#: (normalize rows, options): xLearn's defaults, and the best settings from a small search.
XLEARN_SETTINGS = {
    "ratings": [(True, {}), (False, {"lr": 0.1, "lambda": 0.02, "init": 0.1})],
    "clicks": [(True, {}), (True, {"lr": 0.2, "lambda": 0.0005, "init": 0.1})],
}


class Workload:
    """A data set of `workloads`, written to files that inshi's job and the peers' jobs read."""

    format = "libsvm"

    def __init__(self, name: str, *size: int, **job: Any) -> None:
        self.name = name
        self.split = getattr(workloads, f"make_{name}")(*size)
        self.settings = XLEARN_SETTINGS.get(name, [(True, {})])
        X, y, X_test, y_test, is_classification = self.split
        self.job = {
            "data": name,
            "rank": RANKS.get(name),
            "epochs": EPOCHS,
            "is_classification": is_classification,
        } | job
        np.save(WORK_DIRECTORY / f"{name}.y.npy", y)
        for part, rows, targets in (("train", X, y), ("test", X_test, y_test)):
            sparse.save_npz(WORK_DIRECTORY / f"{name}.{part}.npz", rows, compressed=False)
            self.write_rows(rows, targets, WORK_DIRECTORY / f"{name}.{part}.{self.format}")
            (WORK_DIRECTORY / f"{name}.{part}.{self.format}.bin").unlink(missing_ok=True)

    def write_rows(self, rows: sparse.csr_array, targets: np.ndarray, path: Path) -> None:
        dump_svmlight_file(rows, targets, str(path))

    def read_loss(self) -> float:
        scores = WORK_DIRECTORY / "scores.txt"
        loss = workloads.compute_test_loss(self.split, np.loadtxt(scores))
        scores.unlink()
        return loss

    def run_inshi(self, **changes: Any) -> dict[str, float]:
        metrics = run_job(
            "fm_inshi", **{"simd": None, "fields": None, "degree": 2, **self.job, **changes}
        ).metrics
        return metrics | {"loss": self.read_loss()}

    def run_xlearn(self) -> dict[str, float]:
        """Return xLearn's best value of each metric, over its settings."""
        runs = []
        for normalize, settings in self.settings:
            result = run_job(
                "fm_xlearn",
                "xlearn",
                normalize=normalize,
                settings=settings,
                format=self.format,
                **self.job,
            )
            epoch = (
                result.get_seconds_between("Start to train", "Start to save") / self.job["epochs"]
            )
            predict = result.get_seconds_between("Start to predict", "The test loss")
            runs.append(
                result.metrics | {"epoch": epoch, "predict": predict, "loss": self.read_loss()}
            )
        return {metric: np.nanmin([run[metric] for run in runs]) for metric in runs[0]}

    def format_rate(self, seconds: float) -> str:
        return f"{len(self.split.y) / seconds / 1e6:.1f}M"

    def compute_memory_limit(self) -> float:
        X = self.split.X
        model_bytes = 4 * X.shape[1] * (RANKS[self.name] + 1)
        return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes + 2 * model_bytes


def _compare_with_peers(workload: Workload, inshi_metrics: dict[str, float]) -> None:
    xlearn = workload.run_xlearn()
    modern = run_job("fm_modern_fm", "modern-fm", **workload.job).metrics

    def format_row(title: str, metric: str, format_value: Any) -> list[str]:
        peers = [peer.get(metric) for peer in (xlearn, modern)]
        ratio = min(filter(None, peers)) / inshi_metrics[metric]
        cells = [format_value(value) if value else "" for value in (inshi_metrics[metric], *peers)]
        return [title, *cells, "" if metric == "loss" else f"{ratio:.1f}×"]

    limit_megabytes = workload.compute_memory_limit() / 1e6
    print_table(
        f"{workload.name}, k={workload.job['rank']}: inshi may add {limit_megabytes:.0f} MB",
        ["", "inshi", "xLearn", "modern-fm", "Ratio"],
        [
            format_row("Epoch, rows/s", "epoch", workload.format_rate),
            format_row("Prediction, rows/s", "predict", workload.format_rate),
            format_row(
                f"Whole fit of {EPOCHS} epochs", "seconds", lambda seconds: f"{seconds:.2f} s"
            ),
            format_row("Memory added", "memory", lambda size: f"{size / 1e6:.0f} MB"),
            format_row("Held-out loss", "loss", lambda loss: f"{loss:.4f}"),
        ],
    )


def _compare_variants(workload: Workload, inshi_metrics: dict[str, float]) -> None:
    changes = {f"n_jobs={threads}": {"threads": threads} for threads in (1, 8, 32)}
    changes |= {f"n_factors={rank}": {"rank": rank} for rank in (0, 10, 50)}
    changes |= {level: {"simd": level} for level in inshi.simd_levels()[:-1]}
    rows = []
    for title, run in {
        "as above": inshi_metrics,
        **{title: workload.run_inshi(**change) for title, change in changes.items()},
    }.items():
        relative = f"{inshi_metrics['epoch'] / run['epoch']:.2f}"
        speeds = [
            workload.format_rate(run["epoch"]),
            relative,
            workload.format_rate(run["predict"]),
        ]
        rows.append([title, *speeds, f"{run['loss']:.4f}"])
    header = ["inshi", "Epoch, rows/s", "Relative", "Prediction, rows/s", "Held-out loss"]
    print_table(f"{workload.name}, with one change", header, rows)
    tuned = workload.run_inshi(epochs=None)
    print(f"\nWith early stopping and the penalty search: {tuned['seconds']:.1f} s,", end=" ")
    print(f"{tuned['memory'] / 1e6:.0f} MB, held-out loss {tuned['loss']:.4f}")


def main() -> None:
    for name in RANKS:
        workload = Workload(name)
        inshi_metrics = workload.run_inshi()
        _compare_with_peers(workload, inshi_metrics)
        _compare_variants(workload, inshi_metrics)
