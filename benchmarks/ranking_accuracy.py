"""The rankers with default parameters, on public data."""

import time
from typing import Any

import numpy as np
import pandas as pd

import implicit_datasets
import inshi
import rating_datasets
from harness import THREAD_COUNT, print_table

OPTIONS = {"n_jobs": THREAD_COUNT, "random_state": 0, "verbose": False}


def compute_f1_at_5(result: dict[str, float]) -> float:
    return 2 / (1 / result["precision@5"] + 1 / result["recall@5"])


def compute_cold_film_auc(model: Any) -> float:
    """Hold out a fifth of MovieLens 100K's films, and return the users' mean AUC among them."""
    ratings = pd.concat(rating_datasets.load_movielens_100k(1))
    films = rating_datasets.load_movielens_100k_attributes()[1]
    cold = films.sample(frac=0.2, random_state=0)
    is_cold = ratings["item"].isin(cold["item"])
    model.fit(ratings[~is_cold], item_features=films.drop(cold.index))
    return compute_cold_item_auc(model, cold, ratings[is_cold])


def compute_cold_item_auc(model: Any, items: pd.DataFrame, events: pd.DataFrame) -> float:
    """Add `items` by their attributes, and return the users' mean AUC of `events` among them."""
    top = model.update(item_features=items).recommend(
        model.user_ids_, len(items), allowed=items["item"]
    )
    ranked = top.to_pandas()
    ranked["position"] = ranked.groupby("user")["score"].rank()  # A tie counts as a half.
    positives = ranked.merge(events[["user", "item"]].drop_duplicates())
    users = positives.groupby("user")["position"].agg(["mean", "size"])
    return float(np.mean((users["mean"] - (users["size"] + 1) / 2) / (len(items) - users["size"])))


def compute_fold_in_recall(model: Any) -> tuple[float, float]:
    """Return the recall of a tenth of Gowalla's users: when trained on, and when folded in."""
    train, test = implicit_datasets.load_gowalla()
    is_folded_in = train["user"] % 10 == 0
    test = test[test["user"] % 10 == 0]
    trained = inshi.evaluate(model, test, "recall@20")
    folded = inshi.evaluate(
        model.fit(train[~is_folded_in]).update(train[is_folded_in]), test, "recall@20"
    )
    return trained["recall@20"], folded["recall@20"]


def main() -> None:
    cases = [
        ("Amazon Beauty", implicit_datasets.load_beauty, inshi.FPMC, ["hit_rate@10"]),
        ("Ta-Feng", implicit_datasets.load_ta_feng, inshi.FPMC, ["recall@10"]),
        (
            "Last.fm tags",
            implicit_datasets.load_lastfm_tags,
            inshi.PITF,
            ["precision@5", "recall@5"],
        ),
        ("Gowalla", implicit_datasets.load_gowalla, inshi.FMRanker, ["recall@20"]),
    ]
    rows = []
    for data, load, model_class, metrics in cases:
        classes = [model_class] if model_class is inshi.PITF else [model_class, inshi.ImplicitALS]
        table = inshi.compare([each_class(**OPTIONS) for each_class in classes], *load(), metrics)
        for name, result in table.items():
            title, value = (
                ("F1@5", compute_f1_at_5(result))
                if model_class is inshi.PITF
                else (metrics[0], result[metrics[0]])
            )
            rows.append([data, name, title, f"{value:.4f}", f"{table.seconds[name][0]:.1f} s"])
    for name, model in table.models.items():
        trained, folded = compute_fold_in_recall(model)
        rows.append(
            ["Gowalla", name, "recall@20, trained; folded in", f"{trained:.4f}; {folded:.4f}", ""]
        )
    start = time.perf_counter()
    auc = compute_cold_film_auc(inshi.FMRanker(**OPTIONS))
    rows.append(
        ["New films", "FMRanker", "AUC", f"{auc:.4f}", f"{time.perf_counter() - start:.1f} s"]
    )
    print_table("Ranking, with no option set", ["Data", "Model", "Metric", "Value", "Fit"], rows)
