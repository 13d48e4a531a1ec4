"""Encoding string ids, compared with `pandas.factorize`, which builds no sparse matrix."""

import pandas as pd

import inshi
import workloads
from harness import THREAD_COUNT, print_table
from jobs.job import measure_best_seconds


def _compare_encoders(title: str, frame: pd.DataFrame) -> list[str]:
    inshi_seconds = measure_best_seconds(
        lambda: inshi.Encoder(n_jobs=THREAD_COUNT).fit_transform(frame)
    )
    pandas_seconds = measure_best_seconds(lambda: [pd.factorize(frame[name]) for name in frame])
    return [
        title,
        f"{inshi_seconds:.3f} s",
        f"{pandas_seconds:.3f} s",
        f"{inshi_seconds / pandas_seconds:.2f}",
    ]


def main() -> None:
    pairs = workloads.make_ratings().X.indices.reshape(-1, 2)
    string_ids = {
        name: [f"{name}_{number}" for number in numbers.tolist()]
        for name, numbers in zip(("user", "item"), pairs.T, strict=True)
    }
    print_table(
        "Encoding 5M rows of user and item ids",
        ["Columns of", "inshi", "pandas.factorize", "Time ratio"],
        [
            _compare_encoders("Arrow text", pd.DataFrame(string_ids, dtype="string[pyarrow]")),
            _compare_encoders("Python strings", pd.DataFrame(string_ids, dtype=object)),
        ],
    )
