"""What item attributes cost the items that have events, and what they do for those without."""

from typing import Any

import numpy as np
import pandas as pd

import implicit_datasets
import inshi
import rating_datasets
from harness import THREAD_COUNT, print_table
from ranking_accuracy import compute_cold_item_auc

OPTIONS = {"n_jobs": THREAD_COUNT, "random_state": 0, "verbose": False}
MODEL_CLASSES = inshi.FMRanker, inshi.ImplicitALS, inshi.HybridRecommender
_COLD_FRACTION = 0.08


def load_films() -> tuple[pd.DataFrame, ...]:
    train, test = (part[["user", "item"]] for part in rating_datasets.load_movielens_100k(1))
    return train, test, rating_datasets.load_movielens_100k_attributes()[1]


#: By name: the loader, and whether to exclude seen items.
CASES = {
    "MovieLens 100K": (load_films, True),
    "The Complete Journey": (implicit_datasets.load_complete_journey, False),
}


def measure_row(name: str, model_class: Any) -> list[str]:
    """Some items' events are left out. The catalog's items without events remain candidates."""
    load, exclude_seen = CASES[name]
    train, test, items = load()
    cold = items[np.isin(items["item"], train["item"])].sample(frac=_COLD_FRACTION, random_state=0)
    is_cold = train["item"].isin(cold["item"])
    test = test[test["item"].isin(train["item"][~is_cold])]
    models = [
        model_class(**OPTIONS).fit(train[~is_cold], item_features=table)
        for table in (None, items.drop(cold.index))
    ]
    values = [
        inshi.evaluate(model, test, "ndcg@10", exclude_seen=exclude_seen)["ndcg@10"]
        for model in models
    ]
    values.append(compute_cold_item_auc(models[1], cold, train[is_cold]))
    return [name, model_class.__name__, *(f"{value:.4f}" for value in values)]


def main() -> None:
    rows = [measure_row(name, model_class) for name in CASES for model_class in MODEL_CLASSES]
    header = ["Data", "Model", "nDCG@10", "… with attributes", "Cold items' AUC"]
    print_table("Item attributes, with no option set", header, rows)
