"""The time of a BPR epoch compared with implicit's, and the recall after equally many epochs."""

import time

import numpy as np
from scipy import sparse

import implicit_datasets
import inshi
import workloads
from als_speed import build_rating_matrix
from harness import THREAD_COUNT, WORK_DIRECTORY, print_table, run_job

RANK = 64
EPOCHS = 20
EVALUATED_USER_COUNT = 3000
#: implicit's default learning rate, and two that are better for so few epochs.
PEER_LEARNING_RATES = (0.01, 0.05, 0.15)


def compute_recall(
    users: np.ndarray, items: np.ndarray, train: sparse.csr_array, test: sparse.csr_array
) -> float:
    """Return recall@20, over the items that are not in `train`."""
    evaluated_users = np.flatnonzero(test.sum(axis=1))[:EVALUATED_USER_COUNT]
    scores = users[evaluated_users] @ items.T
    scores[train[evaluated_users].nonzero()] = -np.inf
    hits = test[evaluated_users][
        np.arange(len(evaluated_users))[:, None], np.argpartition(scores, -20)[:, -20:]
    ]
    return float(np.mean(hits.sum(axis=1) / test[evaluated_users].sum(axis=1)))


def _make_binary_ratings() -> list[sparse.csr_array]:
    split = workloads.make_ratings()
    train, test = (
        build_rating_matrix(split),
        build_rating_matrix(split._replace(X=split.X_test, y=split.y_test)),
    )
    return [(part != 0).astype(np.float32) for part in (train, test - test.multiply(train != 0))]


def _load_gowalla_matrices() -> list[sparse.csr_array]:
    return [
        implicit_datasets.convert_to_matrix(part, (29_858, 40_981))
        for part in implicit_datasets.load_gowalla()
    ]


def main() -> None:
    rows = []
    for name, (train, test) in (
        ("ratings", _make_binary_ratings()),
        ("Gowalla", _load_gowalla_matrices()),
    ):
        end_times = []
        model = inshi.FMRanker(
            loss="bpr",
            n_factors=RANK,
            max_iter=EPOCHS,
            n_jobs=THREAD_COUNT,
            random_state=0,
            verbose=False,
        )
        model.fit(
            train, callbacks=lambda _, end_times=end_times: end_times.append(time.perf_counter())
        )
        epoch_seconds = np.median(np.diff(end_times))
        inshi_recall = compute_recall(*model.ranking_vectors(), train, test)

        sparse.save_npz(WORK_DIRECTORY / "bpr.train.npz", train, compressed=False)
        peer_epoch_seconds, recalls = [], []
        for rate in PEER_LEARNING_RATES:
            result = run_job("bpr_implicit", "implicit", rank=RANK, epochs=EPOCHS, rate=rate)
            peer_epoch_seconds.append(result.metrics["epoch"])
            with np.load(WORK_DIRECTORY / "bpr.factors.npz") as factors:
                recalls.append(compute_recall(factors["users"], factors["items"], train, test))
        times = (
            f"{seconds * 1000:,.0f} ms" for seconds in (epoch_seconds, min(peer_epoch_seconds))
        )
        rows.append(
            [
                name,
                *times,
                f"{min(peer_epoch_seconds) / epoch_seconds:.1f}×",
                f"{inshi_recall:.4f}",
                f"{max(recalls):.4f}",
            ]
        )
    header = ["", "inshi", "implicit", "Ratio", "Recall@20", "implicit's best"]
    print_table(f"A BPR epoch, k={RANK}; recall after {EPOCHS}", header, rows)
