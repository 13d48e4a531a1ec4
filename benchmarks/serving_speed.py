"""Top-10 recommendation, evaluation and updates, beside implicit with the same factors."""

from typing import Any

import numpy as np
from scipy import sparse

import inshi
import workloads
from als_speed import build_rating_matrix
from harness import THREAD_COUNT, WORK_DIRECTORY, print_table, run_job
from jobs.job import measure_best_seconds

RANK = 64
#: How many users are queried one at a time, and how many are added one at a time.
QUERY_COUNT = 1000
NEW_USER_COUNT = 300
LARGE_USER_COUNT = 100_000
LARGE_ITEM_COUNT = 2_000_000


def measure_update_seconds(model: Any) -> tuple[float, float]:
    """Return the time of one event for a trained item, and for an item that `update` has added."""
    random = np.random.default_rng(0)
    users = random.integers(LARGE_USER_COUNT, size=LARGE_ITEM_COUNT)
    model.fit({"user": users, "item": np.arange(LARGE_ITEM_COUNT)})
    added_items = LARGE_ITEM_COUNT + np.arange(10)
    model.update({"user": users[:10], "item": added_items})

    def time_per_event(items: np.ndarray) -> float:
        def add_events() -> None:
            for user, item in np.column_stack([random.choice(users, len(items)), items]).tolist():
                model.update({"user": user, "item": item})

        return measure_best_seconds(add_events) / len(items)

    return time_per_event(random.integers(LARGE_ITEM_COUNT, size=10)), time_per_event(added_items)


def print_update_times() -> None:
    rows = []
    for model_class in (inshi.ImplicitALS, inshi.FMRanker):
        model = model_class(
            n_factors=16, max_iter=1, n_jobs=THREAD_COUNT, random_state=0, verbose=False
        )
        trained, added = measure_update_seconds(model)
        times = (f"{seconds * 1000:,.3f} ms" for seconds in (trained, added))
        rows.append([model_class.__name__, *times, f"{added / trained:.1f}×"])
    header = ["", "A trained item", "An item added since", "Ratio"]
    print_table(f"One event, at {LARGE_ITEM_COUNT:,} items", header, rows)


def print_serving_times() -> None:
    split = workloads.make_ratings()
    train, test = (
        build_rating_matrix(split),
        build_rating_matrix(split._replace(X=split.X_test, y=split.y_test)),
    )
    test = test - test.multiply(train > 0)
    model = inshi.ImplicitALS(
        n_factors=RANK, n_jobs=THREAD_COUNT, random_state=0, verbose=False
    ).fit(train)
    np.savez(WORK_DIRECTORY / "factors.npz", users=model.user_factors_, items=model.item_factors_)
    for name, part in {"train": train, "test": test}.items():
        sparse.save_npz(WORK_DIRECTORY / f"serve.{name}.npz", part, compressed=False)

    metrics = ["precision@10", "map@10", "ndcg@10"]
    histories = np.split(train.indices, train.indptr[1 : QUERY_COUNT + 1])[:QUERY_COUNT]

    def time_per_user(call, count: int = QUERY_COUNT, repeats: int = 5) -> float:
        return (
            measure_best_seconds(
                lambda: [call(*query) for query in enumerate(histories[:count])], repeats
            )
            / count
        )

    ndcg = inshi.evaluate(model, test)["ndcg@10"]
    inshi_seconds = {
        "all": measure_best_seconds(lambda: model.recommend(model.user_ids_), 3),
        "single": time_per_user(lambda user, _: model.recommend(user)),
        "evaluate": measure_best_seconds(lambda: inshi.evaluate(model, test, metrics), 2),
        "fold_in": time_per_user(lambda _, items: model.fold_in(items)),
        "history": time_per_user(lambda _, items: model.recommend(history=items)),
        "known": time_per_user(lambda user, items: model.update({"user": user, "item": items[:1]})),
        "new": time_per_user(
            lambda user, items: model.update({"user": 10**6 + user, "item": items}),
            NEW_USER_COUNT,
            1,
        ),
    }
    peer = run_job(
        "serve_implicit",
        "implicit",
        rank=RANK,
        query_count=QUERY_COUNT,
        new_user_count=NEW_USER_COUNT,
    ).metrics
    titles = {
        "all": "All users",
        "single": "One user",
        "evaluate": "Evaluation",
        "fold_in": "Folding in one user",
        "history": "… and their top-10",
        "known": "Updating a known user",
        "new": "Adding a user",
    }
    rows = [
        [
            title,
            *(f"{seconds[operation] * 1000:,.3f} ms" for seconds in (inshi_seconds, peer)),
            f"{peer[operation] / inshi_seconds[operation]:.1f}×",
        ]
        for operation, title in titles.items()
    ]
    rows.append(["nDCG@10", f"{ndcg:.4f}", f"{peer['ndcg']:.4f}", ""])
    print_table(f"Top-10 of unseen items, k={RANK}", ["", "inshi", "implicit", "Ratio"], rows)


def main() -> None:
    print_serving_times()
    print_update_times()
