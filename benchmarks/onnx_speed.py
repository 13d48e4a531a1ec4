"""Batch prediction, compared with onnxruntime on inshi's export of the same model."""

import numpy as np
from scipy import sparse

import inshi
import workloads
from fm_speed import RANKS
from harness import WORK_DIRECTORY, print_table, run_job

#: The number of rows that each model is fitted on, and then scores.
ROW_COUNTS = {"ratings": 5_000_000, "clicks": 500_000}
BATCH_SIZES = (64, 256, 1024, 4096, 16_384)


def _compare_runtimes(name: str) -> list[str]:
    X, y, _, _, is_classification = getattr(workloads, f"make_{name}")(ROW_COUNTS[name])
    estimator = inshi.FMClassifier if is_classification else inshi.FMRegressor
    model = estimator(RANKS[name], solver="sgd", max_iter=2, early_stopping=False, random_state=0)
    model.fit(X, y).save(WORK_DIRECTORY / "exported.inshi")
    (WORK_DIRECTORY / "exported.onnx").write_bytes(inshi.to_onnx(model).SerializeToString())
    sparse.save_npz(WORK_DIRECTORY / "exported.rows.npz", X, compressed=False)
    # All rows have the same length, so onnxruntime processes no padding.
    np.savez(
        WORK_DIRECTORY / "exported.padded.npz",
        indices=X.indices.astype(np.int64).reshape(len(y), -1),
        values=X.data.astype(np.float64).reshape(len(y), -1),
    )

    inshi_metrics = run_job("predict_inshi").metrics
    peer = run_job("predict_onnxruntime", "onnxruntime", batch_sizes=BATCH_SIZES).metrics
    difference = np.load(WORK_DIRECTORY / "inshi.scores.npy") - np.load(
        WORK_DIRECTORY / "onnxruntime.scores.npy"
    )
    return [
        f"{name}, k={RANKS[name]}",
        *(f"{len(y) / metrics['seconds'] / 1e6:.1f}M" for metrics in (inshi_metrics, peer)),
        f"{peer['seconds'] / inshi_metrics['seconds']:.1f}×",
        peer["setting"],
        f"{np.abs(difference).max():.0e}",
    ]


def main() -> None:
    header = ["", "inshi", "onnxruntime", "Ratio", "Its best setting", "Largest difference"]
    print_table("Prediction, rows/s", header, [_compare_runtimes(name) for name in ROW_COUNTS])
