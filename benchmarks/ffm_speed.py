"""Field-aware FMs compared with xLearn's, and degree 3 with degree 2, on the clicks workload."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy import sparse

from fm_speed import Workload
from harness import WORK_DIRECTORY, print_table

EPOCHS = 2
#: xLearn's epoch time varies between runs, and it is given its fastest.
XLEARN_RUN_COUNT = 2


class FieldWorkload(Workload):
    """Each row has one entry in each field, in order."""

    format = "libffm"

    def __init__(self, name: str, *size: int, **job: Any) -> None:
        super().__init__(name, *size, fields="fields.npy", **job)
        self.settings = self.settings[:1] * XLEARN_RUN_COUNT
        np.save(WORK_DIRECTORY / "fields.npy", self.find_fields())

    def find_fields(self) -> np.ndarray:
        rows = sparse.vstack([self.split.X, self.split.X_test])
        columns = rows.indices.reshape(rows.shape[0], -1)
        fields = np.zeros(rows.shape[1], int)
        fields[columns] = np.arange(columns.shape[1])
        return fields

    def write_rows(self, rows: sparse.csr_array, targets: np.ndarray, path: Path) -> None:
        fields = self.find_fields()
        tokens = pa.array([f"{field}:{column}:1" for column, field in enumerate(fields)])
        columns = [
            targets.astype(int),
            *(tokens.take(indices) for indices in rows.indices.reshape(len(targets), -1).T),
        ]
        options = csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")
        csv.write_csv(pa.table(columns, names=list(map(str, range(len(columns))))), path, options)


def main() -> None:
    workload = FieldWorkload("clicks")
    rows = []
    for rank in (4, 8):
        workload.job |= {"rank": rank, "epochs": EPOCHS}
        inshi_metrics, peer = workload.run_inshi(), workload.run_xlearn()
        for title, metric, format_value in (
            (
                "epoch, M rows/s",
                "epoch",
                lambda seconds: f"{len(workload.split.y) / seconds / 1e6:.2f}",
            ),
            (
                "prediction, M rows/s",
                "predict",
                lambda seconds: f"{len(workload.split.y) / seconds / 1e6:.2f}",
            ),
            ("memory, MB", "memory", lambda size: f"{size / 1e6:.0f}"),
            ("log-loss", "loss", lambda loss: f"{loss:.4f}"),
        ):
            ratio = "" if metric == "loss" else f"{peer[metric] / inshi_metrics[metric]:.1f}×"
            rows.append(
                [
                    f"k={rank}: {title}",
                    format_value(inshi_metrics[metric]),
                    format_value(peer[metric]),
                    ratio,
                ]
            )
    print_table(f"FFM on clicks, {EPOCHS} epochs", ["", "inshi", "xLearn", "Ratio"], rows)

    degree_2, degree_3 = (
        workload.run_inshi(rank=16, epochs=3, degree=degree, fields=None) for degree in (2, 3)
    )
    slowdown = degree_3["epoch"] / degree_2["epoch"]
    print(f"\nAn epoch of degree 3 takes {slowdown:.1f} times degree 2's;", end=" ")
    print(f"log-loss {degree_3['loss']:.4f} against {degree_2['loss']:.4f}")
