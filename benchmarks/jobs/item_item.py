"""Fits an item-item model in one library, and reports its time, memory and Recall@20."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from job import measure_call, read_options, report_metrics
from scipy import sparse

TOP_COUNT = 20
USERS_PER_BATCH = 500
#: A fit on this many items first compiles or loads whatever the library defers.
WARM_UP_ITEM_COUNT = 300

#: Returns the scores of all items, for a matrix of histories.
ScoreFunction = Callable[[sparse.csr_matrix], Any]

options = read_options()


def fit_inshi(matrix: sparse.csr_matrix) -> ScoreFunction:
    import inshi

    model = getattr(inshi, options.model)(n_jobs=options.threads, **options.parameters).fit(matrix)
    weights = functools.cache(lambda: model.item_weights_)
    return lambda histories: histories @ weights()


def fit_irspack(matrix: sparse.csr_matrix) -> ScoreFunction:
    import irspack

    model = getattr(irspack, options.model)(matrix, **options.parameters).learn()
    return model.get_score_cold_user


def fit_lenskit(dataset: Any) -> ScoreFunction:
    from lenskit.knn import EASEScorer
    from lenskit.training import TrainingOptions

    model = EASEScorer(regularization=options.parameters["regularization"])
    environment = {"LK_EASE_SOLVER": options.parameters["solver"]}
    model.train(dataset, TrainingOptions(environment=environment))
    return lambda histories: histories @ model.weights


def make_lenskit_dataset(matrix: sparse.csr_matrix) -> Any:
    import pandas as pd
    from lenskit.data import from_interactions_df

    users, items = matrix.tocoo().coords
    return from_interactions_df(pd.DataFrame({"user_id": users, "item_id": items}))


def fit_sansa(matrix: sparse.csr_matrix) -> ScoreFunction:
    import sansa

    # The warm-up has as many weights for each item.
    config = sansa.SANSAConfig(
        l2=options.parameters["l2"],
        weight_matrix_density=options.parameters["density"] * (train.shape[1] / matrix.shape[1]),
        gramian_factorizer_config=sansa.ICFGramianFactorizerConfig(),
        lower_triangle_inverter_config=sansa.UMRUnitLowerTriangleInverterConfig(
            scans=options.parameters["scans"], finetune_steps=options.parameters["finetune_steps"]
        ),
    )
    model = sansa.SANSA(config)
    model.fit(matrix.copy())
    return model.forward


def compute_recall(compute_scores: ScoreFunction) -> float:
    """Return the mean over the users who have test items."""
    users = np.flatnonzero(np.diff(test.indptr))
    recalls = []
    for batch in np.array_split(users, 1 + len(users) // USERS_PER_BATCH):
        scores = compute_scores(train[batch])
        scores = scores.toarray() if sparse.issparse(scores) else np.asarray(scores)
        scores[train[batch].nonzero()] = -np.inf
        top = np.argpartition(scores, -TOP_COUNT)[:, -TOP_COUNT:]
        hit_counts = test[batch[:, None], top].toarray().sum(1)
        recalls.append(hit_counts / np.diff(test.indptr)[batch])
    return float(np.concatenate(recalls).mean())


FIT_FUNCTIONS = {
    "inshi": fit_inshi,
    "irspack": fit_irspack,
    "lenskit": fit_lenskit,
    "sansa": fit_sansa,
}
train, test = (
    sparse.csr_matrix(sparse.load_npz(f"item_item.{part}.npz")) for part in ("train", "test")
)
fit = FIT_FUNCTIONS[options.library]
warm_up_data, data = train[:, :WARM_UP_ITEM_COUNT], train
if options.library == "lenskit":
    warm_up_data, data = map(make_lenskit_dataset, (warm_up_data, data))
fit(warm_up_data)
score_functions = []
metrics = measure_call(lambda: score_functions.append(fit(data)))
report_metrics(**metrics, recall=compute_recall(*score_functions))
