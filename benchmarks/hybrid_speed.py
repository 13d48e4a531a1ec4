"""The hybrid recommender's fit beside the `FMRanker` of INSHI_BASELINE, its top 10 beside
`ImplicitALS`'s, and its cost on data of extreme shapes."""

import json
import os
import resource
import subprocess
import sys

import numpy as np
import pandas as pd

import implicit_datasets
import inshi
from harness import THREAD_COUNT, print_table
from jobs.job import measure_best_seconds
from real_data import get_data_directory

OPTIONS = {"n_jobs": THREAD_COUNT, "random_state": 0, "verbose": False}
#: By name: the loader, and the metric.
CASES = {
    "Gowalla": (implicit_datasets.load_gowalla, "recall@20"),
    "Ta-Feng": (implicit_datasets.load_ta_feng, "recall@10"),
    "Beauty": (implicit_datasets.load_beauty, "recall@10"),
}


def make_large_catalog() -> pd.DataFrame:
    """A million items in groups of 100, with two million events of 200,000 users."""
    random = np.random.default_rng(0)
    rows = np.arange(2_000_000)
    users = rows // 10
    items = np.where(rows % 2, rows // 2, users // 20 * 100 + random.integers(100, size=len(rows)))
    return pd.DataFrame({"user": users, "item": items, "time": random.permutation(rows)})


def make_large_user() -> pd.DataFrame:
    """One user has a million events of 100,000 items, and 10,000 others have 10 each."""
    random = np.random.default_rng(0)
    users = np.append(np.zeros(1_000_000, int), 1 + np.arange(100_000) // 10)
    items, times = random.integers([[100_000], [1000]], size=(2, len(users)))
    return pd.DataFrame({"user": users, "item": items, "time": times})


def make_universal_item() -> pd.DataFrame:
    """200,000 users have item 0, and four of 20,000 others."""
    random = np.random.default_rng(0)
    users, times = np.divmod(np.arange(1_000_000), 5)
    items = np.where(times == users % 5, 0, random.integers(20_000, size=len(users)))
    return pd.DataFrame({"user": users, "item": items, "time": times})


SHAPES = {
    "A million items": make_large_catalog,
    "A user with a million events": make_large_user,
    "An item that everyone has": make_universal_item,
}


def run_job(name: str) -> tuple[float, float]:
    """Return a fit's seconds, and the peak GB for a shape or else the metric of `FMRanker`."""
    if name in SHAPES:
        events = SHAPES[name]()
        model = inshi.HybridRecommender(**OPTIONS)
        seconds = measure_best_seconds(lambda: model.fit(events).recommend([0, 1]), 1)
        return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    load, metric = CASES[name]
    train, test = load()
    ranker = inshi.FMRanker(**OPTIONS)
    seconds = measure_best_seconds(lambda: ranker.fit(train), 1)
    return seconds, inshi.evaluate(ranker, test, metric, exclude_seen=name != "Ta-Feng")[metric]


def run_in_process(name: str, **environment: str) -> list[float]:
    command = [sys.executable, __file__, name]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def measure_row(name: str) -> list[str]:
    load, metric = CASES[name]
    train, test = load()
    baseline_seconds, baseline_value = run_in_process(name, PYTHONPATH=os.environ["INSHI_BASELINE"])
    hybrid = inshi.HybridRecommender(**OPTIONS)
    seconds = measure_best_seconds(lambda: hybrid.fit(train), 1)
    top_seconds, als_top_seconds = (
        measure_best_seconds(lambda model=model: model.recommend(model.user_ids_), 2)
        for model in (hybrid, inshi.ImplicitALS(**OPTIONS).fit(train))
    )
    return [
        name,
        f"{seconds:.1f} / {baseline_seconds:.1f} = {seconds / baseline_seconds:.2f}",
        f"{inshi.evaluate(hybrid, test, metric)[metric]:.4f} / {baseline_value:.4f}",
        f"{top_seconds:.2f} / {als_top_seconds:.2f} = {top_seconds / als_top_seconds:.1f}",
    ]


def main() -> None:
    rows = [[name, *(f"{value:.1f}" for value in run_in_process(name))] for name in SHAPES]
    print_table("The hybrid's fit on extreme shapes", ["Data", "Seconds", "Peak GB"], rows)
    if "INSHI_BASELINE" not in os.environ or not get_data_directory():
        print("\nThe rest of hybrid_speed is skipped: it needs INSHI_BASELINE and INSHI_DATA")
        return
    header = ["Data", "Fit / FMRanker's, s", "Recall", "Top 10 for all / ImplicitALS's, s"]
    print_table("The hybrid's speed", header, [measure_row(name) for name in CASES])


if __name__ == "__main__":
    print(json.dumps(run_job(sys.argv[1])))
