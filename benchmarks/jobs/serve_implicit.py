"""Times implicit's recommendation, evaluation and fold-in, with the factors that inshi fitted."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As implicit recommends.

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.evaluation import ranking_metrics_at_k
from job import measure_best_seconds, read_options, report_metrics
from scipy import sparse

options = read_options()
train, test = (
    sparse.csr_matrix(sparse.load_npz(f"serve.{part}.npz")) for part in ("train", "test")
)
model = AlternatingLeastSquares(options.rank, num_threads=options.threads)
with np.load("factors.npz") as factors:
    model.user_factors, model.item_factors = factors["users"], factors["items"]

all_users = np.arange(train.shape[0])
rows = [train[user] for user in range(options.query_count)]  # Slicing is not timed.
ranking_metrics = {}
new_users = range(len(all_users), len(all_users) + options.new_user_count)


def time_per_user(call):
    return measure_best_seconds(lambda: [call(*query) for query in enumerate(rows)]) / len(rows)


report_metrics(
    all=measure_best_seconds(lambda: model.recommend(all_users, train), 3),
    single=time_per_user(model.recommend),
    evaluate=measure_best_seconds(
        lambda: ranking_metrics.update(
            ranking_metrics_at_k(model, train, test, 10, False, options.threads)
        ),
        2,
    ),
    ndcg=ranking_metrics["ndcg"],
    fold_in=time_per_user(model.recalculate_user),
    history=time_per_user(lambda user, row: model.recommend(user, row, recalculate_user=True)),
    known=time_per_user(lambda user, row: model.partial_fit_users([user], row)),
    new=measure_best_seconds(
        lambda: [
            model.partial_fit_users([user], row) for user, row in zip(new_users, rows, strict=False)
        ],
        1,
    )
    / len(new_users),
)
