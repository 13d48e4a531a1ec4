"""The recommenders' test accuracy on public data, with default parameters except where shown."""

from collections.abc import Callable
from typing import Any

import numpy as np

import inshi
import rating_datasets
import real_data
from harness import print_table

SEEDS = range(3)
#: The equivalent of α₀ = 0.3 and λ = 0.007 in Rendle et al. 2022.
PAPER_PARAMETERS = {
    "n_factors": 192,
    "confidence_scale": 1 / 0.3,
    "regularization": 0.007 * 1.3,
    "max_iter": 12,
}


def compute_full_feature_rmse(**options: Any) -> float:
    ratings, encoder = rating_datasets.load_movielens_100k_with_features()
    model = inshi.FMRegressor(encoder=encoder, **options).fit(
        ratings.train, ratings.train["rating"]
    )
    return ratings.compute_rmse(model.predict(ratings.test))


def _create_evaluations() -> dict[str, Callable[..., float]]:
    folds = [rating_datasets.load_movielens_100k(fold) for fold in range(1, 6)]
    large_split = rating_datasets.load_movielens_1m()
    tables = dict(
        zip(
            ("user_features", "item_features"),
            rating_datasets.load_movielens_100k_attributes(),
            strict=True,
        )
    )

    def compute_mean_rmse(**options: Any) -> float:
        return np.mean([fold.evaluate_model(inshi.BiasedMF(**options)) for fold in folds])

    return {
        "MovieLens 100K u1–u5, RMSE: `BiasedMF`": compute_mean_rmse,
        "… by ALS": lambda **seed: compute_mean_rmse(solver="als", **seed),
        "… by SGD": lambda **seed: compute_mean_rmse(solver="sgd", **seed),
        "MovieLens 100K u1, RMSE: `BiasedMF`": lambda **seed: folds[0].evaluate_model(
            inshi.BiasedMF(**seed)
        ),
        "… with attributes": lambda **seed: folds[0].evaluate_model(
            inshi.BiasedMF(**seed), **tables
        ),
        "… `SVDpp`": lambda **seed: folds[0].evaluate_model(inshi.SVDpp(**seed)),
        "… `NMF`": lambda **seed: folds[0].evaluate_model(inshi.NMF(**seed)),
        "… `FMRegressor` with both histories, attributes and the day": compute_full_feature_rmse,
        "MovieLens 1M, RMSE: `BiasedMF`": lambda **seed: large_split.evaluate_model(
            inshi.BiasedMF(**seed)
        ),
        "NCF split, HR@10: `ImplicitALS`": lambda **seed: rating_datasets.compute_ncf_hit_rate(
            inshi.ImplicitALS(**seed)
        ),
        "… with the 2022 paper's settings": lambda **seed: rating_datasets.compute_ncf_hit_rate(
            inshi.ImplicitALS(**PAPER_PARAMETERS, **seed)
        ),
    }


def main() -> None:
    if real_data.get_data_directory() is None:
        print("\nSet INSHI_DATA to measure the recommenders on public data.")
        return
    rows = []
    for title, evaluate in _create_evaluations().items():
        values = [evaluate(random_state=seed) for seed in SEEDS]
        rows.append([title, f"{np.mean(values):.4f}", f"{min(values):.4f} to {max(values):.4f}"])
    print_table("The recommenders' accuracy", ["", f"Mean of {len(SEEDS)} seeds", "Range"], rows)
