"""Accuracy, calibration, size and speed of default classifiers on Frappe_x1 and MovieLens_x1."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import inshi
import real_data
from harness import print_table
from workloads import Split

DATASETS = {"Frappe_x1": "frappe/frappe", "MovieLens_x1": "ml-tag/ml-tag"}
HEADER = ["", "AUC", "Log-loss", "Slope", "File, MB", "Fit, CPU s", "Prediction, ns a row"]


def load_split(prefix: str) -> Split:
    train, test = (
        real_data.get_data_directory() / f"{prefix}.{part}.libfm.gz" for part in ("train", "test")
    )
    X_test, y_test = inshi.read_libsvm(test)
    X, y = inshi.read_libsvm(train)
    column_count = max(X.shape[1], X_test.shape[1])
    for matrix in (X, X_test):
        matrix.resize(matrix.shape[0], column_count)
    return Split(X, y, X_test, y_test, True)


def measure_prediction_seconds(model: Any, X: Any) -> float:
    start = time.process_time()
    model.decision_function(X)
    return time.process_time() - start


def describe_model(model: Any, split: Split, fit_seconds: float) -> list[str]:
    log_odds = model.decision_function(split.X_test)
    slope = LogisticRegression(alpha=1e-6).fit(log_odds[:, None], split.y_test).coef_.item()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "model.inshi"
        model.save(path)
        byte_count = path.stat().st_size
    seconds = min(measure_prediction_seconds(model, split.X_test) for _ in range(3))
    return [
        f"{roc_auc_score(split.y_test, log_odds):.4f}",
        f"{log_loss(split.y_test, model.predict_proba(split.X_test)):.4f}",
        f"{slope:.2f}",
        f"{byte_count / 1e6:.1f}",
        f"{fit_seconds:.1f}",
        f"{seconds / np.size(log_odds) * 1e9:.0f}",
    ]


def evaluate_dataset(name: str) -> None:
    split = load_split(DATASETS[name])
    rows = []
    for estimator in (inshi.FMClassifier, inshi.FFMClassifier):
        start = time.process_time()
        model = estimator(n_jobs=1, random_state=0).fit(split.X, split.y)
        rows.append(
            [estimator.__name__, *describe_model(model, split, time.process_time() - start)]
        )
        for rank in (64, 32) if estimator is inshi.FMClassifier else ():
            start = time.process_time()
            compressed = model.compress(rank)
            cells = describe_model(compressed, split, time.process_time() - start)
            rows.append([f"… compress({rank})", *cells])
    print_table(f"{name}: the test file, on one thread", HEADER, rows)


def main() -> None:
    if real_data.get_data_directory() is None:
        print("\nSet INSHI_DATA to measure accuracy on public data.")
        return
    for name in DATASETS:
        evaluate_dataset(name)
