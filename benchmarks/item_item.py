"""EASE and SLIM: their fits beside the peers', their accuracy, and a million items."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import implicit_datasets
import inshi
from harness import THREAD_COUNT, WORK_DIRECTORY, print_table, run_job
from jobs.job import measure_call

#: The peers' scores are dense, so the comparisons evaluate a sample of the users.
_SAMPLED_USER_COUNT = 4000
_EXACT_ITEM_COUNT = 10_000
_EXACT_PENALTY = 300
_PEERS = {"irspack": "implicit", "lenskit": "lenskit", "sansa": "sansa"}
_ACCURACY_DATA = {
    "Gowalla": implicit_datasets.load_gowalla,
    "Amazon-Book": implicit_datasets.load_amazon_book,
    "MovieLens 1M": implicit_datasets.load_movielens_1m_pairs,
    "Last.fm": implicit_datasets.load_lastfm_artists,
}


class Contender(NamedTuple):
    library: str
    model: str
    parameters: dict[str, Any]


def write_split(split: implicit_datasets.Split, item_count: int | None = None) -> None:
    """Write the matrices that the job reads, with only the `item_count` most popular items."""
    shape = tuple(pd.concat(split)[["user", "item"]].max() + 1)
    train, test = (implicit_datasets.convert_to_matrix(events, shape) for events in split)
    items = np.sort(np.argsort(-train.sum(0), stable=True)[:item_count])
    is_sampled = np.random.default_rng(0).permutation(shape[0]) < _SAMPLED_USER_COUNT
    test = sparse.diags_array(is_sampled.astype(np.float32)) @ test
    for part, matrix in (("train", train), ("test", test)):
        sparse.save_npz(WORK_DIRECTORY / f"item_item.{part}.npz", matrix[:, items], False)


def compare_fits(title: str, contenders: list[Contender]) -> None:
    """The first contender's time is the denominator of the ratios."""
    results = [
        run_job("item_item", _PEERS.get(contender.library), **contender._asdict()).metrics
        for contender in contenders
    ]
    rows = [
        [
            f"{contender.library} {contender.model}",
            f"{result['seconds']:.1f} s",
            f"{result['seconds'] / results[0]['seconds']:.1f}×",
            f"{result['memory'] / 1e9:.2f} GB",
            f"{result['recall']:.4f}",
        ]
        for contender, result in zip(contenders, results, strict=True)
    ]
    print_table(title, ["Model", "Fit", "Ratio", "Memory", "Recall@20"], rows)


def compare_exact_ease() -> None:
    write_split(implicit_datasets.load_amazon_book(), _EXACT_ITEM_COUNT)
    penalty = {"regularization": _EXACT_PENALTY}
    contenders = [
        Contender("inshi", "EASE", penalty | {"n_neighbors": None}),
        Contender("irspack", "DenseSLIMRecommender", {"reg": _EXACT_PENALTY}),
        Contender("lenskit", "EASE, PyTorch", penalty | {"solver": "torch"}),
        Contender("lenskit", "EASE, SciPy", penalty | {"solver": "scipy"}),
    ]
    compare_fits("Exact EASE, on Amazon-Book's 10,000 most popular items", contenders)


def compare_slim() -> None:
    write_split(implicit_datasets.load_gowalla())
    # An L2 penalty of 90 and an L1 penalty of 0.27. One sweep is its fastest; the default is 100.
    parameters = {"alpha": 0.003, "l1_ratio": 0.003, "n_iter": 1, "n_threads": THREAD_COUNT}
    contenders = [
        Contender("inshi", "SLIM", {}),
        Contender("irspack", "SLIMRecommender", parameters),
    ]
    compare_fits("SLIM, on Gowalla", contenders)


def compare_sparse_ease() -> None:
    write_split(implicit_datasets.load_amazon_book())
    # The penalty and the density are those of SANSA's documentation.
    parameters = {"l2": 20, "density": 5e-5, "scans": 1, "finetune_steps": 5}
    contenders = [Contender("inshi", "EASE", {}), Contender("sansa", "SANSA", parameters)]
    compare_fits("Sparse EASE, on Amazon-Book", contenders)


def measure_accuracy() -> None:
    rows = []
    for name, load in _ACCURACY_DATA.items():
        models = [model_class(n_jobs=THREAD_COUNT) for model_class in (inshi.EASE, inshi.SLIM)]
        table = inshi.compare(models, *load(), ["recall@20"])
        rows.append([name, *(f"{table[model]['recall@20']:.4f}" for model in table.models)])
    print_table("Recall@20, with no option set", ["Data", "EASE", "SLIM"], rows)


def make_zipf_events(user_count: int, item_count: int, event_count: int) -> pd.DataFrame:
    """Every item has an event. For the others, an item's probability is inverse to its rank."""
    random = np.random.default_rng(0)
    items = (item_count ** random.random(event_count)).astype(np.int32) - 1
    items[:item_count] = np.arange(item_count)
    users = random.integers(user_count, size=event_count, dtype=np.int32)
    return pd.DataFrame({"user": users, "item": items})


def measure_extreme_shape() -> None:
    user_count, item_count = 500_000, 1_000_000
    parts = [
        make_zipf_events(user_count, item_count, 5_000_000),
        pd.DataFrame({"user": -1, "item": np.arange(item_count, dtype=np.int32)}),
        pd.DataFrame({"user": np.arange(user_count, dtype=np.int32), "item": -1}),
    ]
    events = pd.concat(parts)
    cost = measure_call(lambda: inshi.EASE(n_jobs=THREAD_COUNT).fit(events))
    print_table(
        "EASE on a million items, with a user who has them all and an item that every user has",
        ["Fit", "Memory"],
        [[f"{cost['seconds']:.1f} s", f"{cost['memory'] / 1e9:.2f} GB"]],
    )


def main() -> None:
    compare_exact_ease()
    compare_slim()
    compare_sparse_ease()
    measure_accuracy()
    measure_extreme_shape()
