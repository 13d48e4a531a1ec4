"""The hybrid recommender with default parameters on public data, beside its components."""

import numpy as np
import pandas as pd

import implicit_datasets
import inshi
from harness import THREAD_COUNT, print_table

OPTIONS = {"n_jobs": THREAD_COUNT, "random_state": 0, "verbose": False}
#: With one held-out item for each user, recall is the hit rate.
CASES = {
    "Gowalla": (implicit_datasets.load_gowalla, "recall@20"),
    "Amazon-Book": (implicit_datasets.load_amazon_book, "recall@20"),
    "Ta-Feng": (implicit_datasets.load_ta_feng, "recall@10"),
    "Instacart": (implicit_datasets.load_instacart, "recall@10"),
    "Beauty": (implicit_datasets.load_beauty, "recall@10"),
    "Last.fm": (implicit_datasets.load_lastfm_artists, "recall@20"),
    "MovieLens 1M": (implicit_datasets.load_movielens_1m_pairs, "recall@20"),
    "MovieLens 100K": (implicit_datasets.load_movielens_100k_sequences, "recall@10"),
}
#: Those with times, which are also split at random.
TIMED_CASES = "Ta-Feng", "Instacart", "Beauty", "MovieLens 100K"
_SAMPLED_USER_COUNT = 200


def compute_search_recall(model: inshi.HybridRecommender, n: int = 10) -> float:
    """Return the fraction of the exact top n that `recommend` finds, for a sample of the users."""
    users = np.random.default_rng(0).choice(model.user_ids_, _SAMPLED_USER_COUNT, replace=False)
    # With this many requested, every item is a candidate.
    ranking = model.recommend(users, len(model.item_ids_))
    is_top = ranking.rank <= n
    exact = pd.DataFrame({"user": ranking.user[is_top], "item": ranking.item[is_top]})
    return len(exact.merge(model.recommend(users, n).to_pandas())) / len(exact)


def measure_row(name: str, *, is_random: bool = False) -> list[str]:
    load, metric = CASES[name]
    split = implicit_datasets.hold_out_random_fifth(pd.concat(load())) if is_random else load()
    classes = inshi.HybridRecommender, inshi.FMRanker, inshi.SLIM
    table = inshi.compare([model_class(**OPTIONS) for model_class in classes], *split, [metric])
    names = [*table.models, "popularity", "buy again"]
    hybrid = table.models[names[0]]
    return [
        f"{name}, {metric}",
        *(f"{table[name][metric]:.4f}" if name in table else "" for name in names),
        f"{compute_search_recall(hybrid):.1%}",
        f"{hybrid.next_weight_:.1f}",
        ", ".join(hybrid.dropped_components_),
    ]


def main() -> None:
    header = ["Data", "Hybrid", "FMRanker", "SLIM", "Popularity", "Buy again"]
    header += ["Exact top 10 found", "Next weight", "Dropped"]
    print_table("The hybrid, with no option set", header, [measure_row(name) for name in CASES])
    rows = [measure_row(name, is_random=True) for name in TIMED_CASES]
    print_table("The same, with times and a random fifth held out", header, rows)
