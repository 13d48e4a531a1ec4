"""Other data shapes, compared with the same peers: odd ranks, skewed counts and long rows."""

import numpy as np
from scipy.special import logit

import als_speed
import inshi
import linear_speed
import workloads
from ffm_speed import FieldWorkload
from fit_timing import load_peer_scores, time_fit
from fm_speed import Workload
from gibbs_speed import run_myfm
from harness import print_table

#: Each workload's rank and thread count.
FM_WORKLOADS = {"few_clicks": (5, 2), "long_rows": (13, 2), "dense_rows": (7, 1)}
#: Each workload's row count, field count and rank.
FFM_WORKLOADS = [(400_000, 5, 6), (100_000, 13, 10), (10_000, 60, 3)]
#: Each workload's row count and rank.
GIBBS_WORKLOADS = [
    ("dense_rows", 12_000, 3),
    ("long_rows", 1200, 5),
    ("ratings", 30_000, 1),
    ("ratings", 30_000, 70),
]
GIBBS_SWEEPS = 20
SGD_HEADER = ["", "Epoch", "Prediction", "Whole fit", "Loss", "With our search: whole fit, loss"]


def _compare_with_xlearn(title: str, workload: Workload) -> list[str]:
    inshi_metrics = workload.run_inshi()
    tuned = workload.run_inshi(epochs=None)
    peer = workload.run_xlearn()
    ratios = (
        f"{peer[metric] / inshi_metrics[metric]:.1f}×" for metric in ("epoch", "predict", "seconds")
    )
    losses = " / ".join(f"{metrics['loss']:.4f}" for metrics in (inshi_metrics, peer))
    with_search = f"{peer['seconds'] / tuned['seconds']:.1f}×, {tuned['loss']:.4f}"
    return [title, *ratios, losses, with_search]


def benchmark_fms() -> None:
    rows = [
        _compare_with_xlearn(
            f"{name}, k={rank}, {threads} thread{'s' * (threads > 1)}",
            Workload(name, rank=rank, threads=threads, epochs=5),
        )
        for name, (rank, threads) in FM_WORKLOADS.items()
    ]
    print_table("Five epochs of SGD against xLearn", SGD_HEADER, rows)


def benchmark_ffms() -> None:
    rows = [
        _compare_with_xlearn(
            f"{row_count:,} rows of {field_count} fields, k={rank}",
            FieldWorkload("fields", row_count, field_count, rank=rank, epochs=5),
        )
        for row_count, field_count, rank in FFM_WORKLOADS
    ]
    print_table("Five epochs of a field-aware FM against xLearn", SGD_HEADER, rows)


def benchmark_gibbs() -> None:
    rows = []
    for name, row_count, rank in GIBBS_WORKLOADS:
        split = getattr(workloads, f"make_{name}")(row_count)
        X_test, y_test = split.X_test[:2000], split.y_test[:2000]
        split = split._replace(X_test=X_test, y_test=y_test)
        estimator = inshi.FMClassifier if split.is_classification else inshi.FMRegressor
        model = estimator(rank, solver="mcmc", max_iter=GIBBS_SWEEPS, early_stopping=False)
        inshi_metrics, fitted = time_fit(model, split.X, split.y)
        groups = np.zeros(split.X.shape[1], int)
        job = {"rank": rank, "sweeps": GIBBS_SWEEPS, "is_classification": split.is_classification}
        peer = run_myfm((split.X, []), (X_test, []), split.y, groups, **job)
        if split.is_classification:
            scores = fitted.decision_function(X_test), logit(load_peer_scores())
        else:
            scores = fitted.predict(X_test), load_peer_scores()
        ratios = (f"{peer[metric] / inshi_metrics[metric]:.1f}×" for metric in ("sweep", "seconds"))
        losses = " / ".join(f"{workloads.compute_test_loss(split, each):.4f}" for each in scores)
        rows.append([f"{name}, {split.X.shape[0]:,} rows, k={rank}", *ratios, losses])
    header = ["", "Sweep", "Whole fit", "Loss"]
    print_table(f"{GIBBS_SWEEPS} sweeps of Gibbs sampling against myFM", header, rows)


def benchmark_factorizations() -> None:
    als_speed.benchmark_implicit_als(workloads.make_skewed_plays(300, 700, 20_000), (10, 37))
    als_speed.benchmark_implicit_als(
        workloads.make_skewed_plays(200_000, 60_000, 4_000_000), (10, 37, 100)
    )


def benchmark_linear_models() -> None:
    rows = []
    for data in ("correlated", "thin", "flat"):
        peers = ["adelie", "glmnet"]
        if data == "thin":
            peers += ["scikit-learn", "adelie, by Gram"]
        rows += linear_speed.compare_with_peers(
            "Path", data, "lasso", linear_speed.make_alpha_path(data), [1e-4], peers
        )
        alpha = linear_speed.save_problem(data).max_alpha / 20
        rows += linear_speed.compare_with_peers(
            "Lasso", data, "lasso", [alpha], [1e-4], linear_speed.FIT_PEERS
        )
        rows += linear_speed.compare_with_peers(
            "Ridge", data, "ridge", [1.0], [1e-8], ["scikit-learn"]
        )
    print_table("Linear models", linear_speed.HEADER, rows)


def main() -> None:
    benchmark_fms()
    benchmark_ffms()
    benchmark_gibbs()
    benchmark_factorizations()
    benchmark_linear_models()
