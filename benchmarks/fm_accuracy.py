"""Test loss on public data, with default parameters."""

import numpy as np

import real_data
from harness import print_table
from workloads import Split

SEEDS = range(5)


def _format_mean_and_worst(losses: list[float]) -> str:
    return f"{np.mean(losses):.4f} ({max(losses):.4f})"


def _evaluate_solvers(splits: list[Split]) -> list[str]:
    """Return, for each solver, the mean and the worst loss over the seeds."""
    cells = []
    for solver in ("auto", "sgd", "als"):
        losses = [
            np.mean([real_data.compute_default_loss(split, seed, solver) for split in splits])
            for seed in SEEDS
        ]
        cells.append(_format_mean_and_worst(losses))
    return cells


def _evaluate_other_interactions() -> None:
    split = real_data.load_frappe()
    losses = {
        "Field-aware": [real_data.compute_field_aware_loss(split, seed) for seed in SEEDS],
        "Degree 3": [real_data.compute_default_loss(split, seed, degree=3) for seed in SEEDS],
    }
    rows = [[name, _format_mean_and_worst(seed_losses)] for name, seed_losses in losses.items()]
    print_table("Beyond pairs, on Frappe", ["", "Log-loss"], rows)


def main() -> None:
    if real_data.get_data_directory() is None:
        print("\nSet INSHI_DATA to measure accuracy on public data.")
        return
    folds = [real_data.load_movielens_100k(fold) for fold in range(1, 6)]
    rows = [["MovieLens 100K u1–u5, RMSE", *_evaluate_solvers(folds), ""]]
    for name in ("frappe", "adult", "criteo", "avazu"):
        split = getattr(real_data, f"load_{name}")()
        linear = "" if name == "frappe" else f"{real_data.compute_tuned_logistic_loss(split):.4f}"
        rows.append([f"{name.title()}, log-loss", *_evaluate_solvers([split]), linear])
    header = ["", "Defaults", "SGD", "ALS", "Tuned logistic regression"]
    print_table(f"Factorization machines: the mean of {len(SEEDS)} seeds (the worst)", header, rows)
    _evaluate_other_interactions()
