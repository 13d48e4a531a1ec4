"""What business rules add to `recommend`, for a batch and for one user."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import inshi
from harness import THREAD_COUNT, print_table
from jobs.job import measure_best_seconds

USER_COUNT = 2_500
ITEM_COUNT = 20_000
EVENT_COUNT = 300_000
STOCK_SIZE = 10_000
#: Each user has this many items in a filter of their own.
BLOCKED_COUNT = 50
ALLOWED_COUNT = 200
QUERY_COUNT = 200


def draw_skewed(random: np.random.Generator, limit: int, size: int) -> np.ndarray:
    return (limit * random.random(size) ** 3).astype(int)


def make_events() -> pd.DataFrame:
    """Every item occurs. Half of a user's events are near an item of their own."""
    random = np.random.default_rng(0)
    users = random.integers(USER_COUNT, size=EVENT_COUNT)
    centers = random.integers(ITEM_COUNT, size=USER_COUNT)[users] * random.integers(
        2, size=EVENT_COUNT
    )
    items = (centers + draw_skewed(random, ITEM_COUNT, EVENT_COUNT)) % ITEM_COUNT
    items[:ITEM_COUNT] = np.arange(ITEM_COUNT)
    return pd.DataFrame({"user": users, "item": items})


def make_batch_rules() -> dict[str, dict[str, Any]]:
    random = np.random.default_rng(1)

    def draw_pairs(count: int) -> pd.DataFrame:
        users = np.arange(USER_COUNT).repeat(count)
        return pd.DataFrame({"user": users, "item": random.integers(ITEM_COUNT, size=len(users))})

    def cap_groups(group_count: int) -> dict[str, Any]:
        groups = draw_skewed(random, group_count, ITEM_COUNT)
        return {
            "groups": pd.DataFrame({"item": np.arange(ITEM_COUNT), "group": groups}),
            "max_per_group": 2,
        }

    return {
        "Blocked, 300 groups": {"blocked": draw_pairs(BLOCKED_COUNT), **cap_groups(300)},
        "Blocked, 10 groups": {"blocked": draw_pairs(BLOCKED_COUNT), **cap_groups(10)},
        "Allowed, 300 groups": {"allowed": draw_pairs(ALLOWED_COUNT), **cap_groups(300)},
    }


def measure_in_turn(calls: list[Callable[[], Any]], round_count: int) -> np.ndarray:
    """Return each call's best time. They alternate, so that a busy period affects them alike."""
    rounds = [[measure_best_seconds(call, 1) for call in calls] for _ in range(round_count)]
    return np.min(rounds, axis=0)


def measure_model(model: Any) -> list[str]:
    users = model.user_ids_
    batch_rules = [{}, *make_batch_rules().values()]
    batches = measure_in_turn(
        [lambda rules=rules: model.recommend(users, **rules) for rules in batch_rules], 4
    )
    stock = np.random.default_rng(2).permutation(ITEM_COUNT)[:STOCK_SIZE]
    prepared = model.prepare_rules(allowed=stock)
    calls = [
        lambda: [model.recommend(user) for user in range(QUERY_COUNT)],
        lambda: [model.recommend(user, rules=prepared) for user in range(QUERY_COUNT)],
    ]
    plain, filtered = measure_in_turn(calls, 15) / QUERY_COUNT
    return [
        f"{batches[0] * 1e3:.0f} ms",
        *(f"{ratio:.2f}×" for ratio in batches[1:] / batches[0]),
        f"{plain * 1e6:.0f} µs",
        f"{filtered / plain:.2f}×",
    ]


def make_models() -> list[Any]:
    options = {"n_jobs": THREAD_COUNT, "random_state": 0, "verbose": False}
    return [
        inshi.ImplicitALS(max_iter=3, **options),
        inshi.FMRanker(**options),
        inshi.SLIM(**options),
        inshi.HybridRecommender(**options),
    ]


def print_times(models: list[Any]) -> None:
    rows = [[type(model).__name__, *measure_model(model)] for model in models]
    header = ["", "All users", *make_batch_rules(), "One user", "Prepared stock"]
    print_table(f"Top-10 of {ITEM_COUNT:,} items, and the cost of rules", header, rows)


def main() -> None:
    events = make_events()
    print_times([model.fit(events) for model in make_models()])
