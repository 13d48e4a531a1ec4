"""Factorization machines trained on a Dask cluster, against local fits."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_poisson_deviance

import inshi
import planted
from clusters import make_uneven_array, make_uneven_frame

FAST_OPTIONS = {"max_iter": 6, "early_stopping": False, "random_state": 0}
TRAINING_ROWS = 20_000


@pytest.fixture(scope="module")
def fields():
    return planted.make_fields(2 * TRAINING_ROWS, count=3)


@pytest.mark.parametrize(
    "model",
    [
        inshi.FMRegressor(4, solver="sgd", **FAST_OPTIONS),
        inshi.FMRegressor(4, degree=3, **FAST_OPTIONS),
        inshi.FFMRegressor(**FAST_OPTIONS),
        inshi.FMRegressor(4, solver="sgd", regularization=3, max_iter=8, random_state=0),
    ],
    ids=["pairs", "triples", "fields", "stopped early"],
)
def test_rows_sorted_by_target_give_the_local_loss(client, fields, model):
    X, y = fields
    order = np.argsort(y[:TRAINING_ROWS])
    distributed = inshi.dask.fit(
        clone(model), make_uneven_array(sparse.csr_matrix(X[order])), y[order]
    )
    local = clone(model).fit(X[order], y[order])
    distributed_rmse, local_rmse = (
        planted.compute_rmse(fitted.predict(X[TRAINING_ROWS:]), y[TRAINING_ROWS:])
        for fitted in (distributed, local)
    )
    assert distributed_rmse < 1.01 * local_rmse < 1.2 * planted.NOISE
    assert vars(distributed).keys() == vars(local).keys()
    assert distributed.history_[0].keys() == local.history_[0].keys()


@pytest.fixture(scope="module")
def table():
    """Ids, a category that some partitions lack, a set, and a numeric column far from zero."""
    X, score = planted.make_events(2 * TRAINING_ROWS)
    random, rows = np.random.default_rng(0), np.arange(len(X))
    X["price"] = random.normal(1e6, 1, len(X))
    X["shop"] = pd.Series(np.where(rows % TRAINING_ROWS < 8000, None, rows % 3), dtype="Int64")
    X["kind"] = pd.Categorical(np.where(rows % 2, "new", "used"))
    score = score + X["price"] - 1e6 + random.logistic(size=len(X))
    return X.assign(bought=np.where(score > 0.5, "yes", "no"))


@pytest.mark.parametrize(
    ("estimator", "shard_count"), [(inshi.FMClassifier, 8), (inshi.FFMClassifier, 2)]
)
def test_frame_is_encoded_and_classified_as_in_a_local_fit(
    client, table, estimator, shard_count, tmp_path, monkeypatch
):
    monkeypatch.setattr("inshi.dask._rows._MAX_SHARDS_PER_ROUND", shard_count)
    options = FAST_OPTIONS | ({"solver": "sgd"} if estimator is inshi.FMClassifier else {})
    model = estimator(4, class_weight="balanced", **options)
    train, test = table[:TRAINING_ROWS], table[TRAINING_ROWS:]
    inshi.dask.fit(model, make_uneven_frame(train), "bought").save(tmp_path / "model")
    distributed = inshi.load(tmp_path / "model")
    local = clone(model).fit(train.drop(columns="bought"), train["bought"])
    assert distributed.solver_ == local.solver_ == "sgd"
    assert (
        distributed.encoder_.get_feature_names_out().tolist()
        == local.encoder_.get_feature_names_out().tolist()
    )

    probabilities = inshi.dask.predict(
        distributed, make_uneven_frame(test), method="predict_proba"
    ).compute()
    expected = pd.DataFrame(distributed.predict_proba(test), test.index, ["no", "yes"])
    pd.testing.assert_frame_equal(probabilities, expected)
    labels = inshi.dask.predict(distributed, make_uneven_frame(test)).compute()
    assert labels.tolist() == distributed.predict(test).tolist()
    assert log_loss(test["bought"], probabilities) < 1.01 * log_loss(
        test["bought"], local.predict_proba(test)
    )


def test_ids_are_counted_across_partitions(client):
    users = np.arange(9000) % 3000  # each is common enough only once all partitions are counted
    frame = pd.DataFrame({"user": users, "y": users % 2 * 1.0})
    encoder = inshi.Encoder([inshi.OneHot("user", min_count=3)])
    model = inshi.dask.fit(
        inshi.FMRegressor(0, encoder=encoder, **FAST_OPTIONS | {"max_iter": 2}),
        make_uneven_frame(frame),
        "y",
    )
    assert model.encoder_.n_features_out_ == 3000
    assert np.corrcoef(model.predict(frame), frame["y"])[0, 1] > 0.95


@pytest.mark.usefixtures("two_shards_per_round")
def test_dense_rows_weights_and_an_eval_set(client):
    X, y = planted.make_regression(12_000, 6)
    weights = np.arange(10_000) % 2 * 3.0
    y_with_outliers = np.where(weights > 0, y[:10_000], 1e4)
    arguments = {"sample_weight": weights, "eval_set": (X[10_000:], y[10_000:])}
    model = inshi.FMRegressor(2, solver="sgd", **FAST_OPTIONS)
    distributed = inshi.dask.fit(
        clone(model), make_uneven_array(X[:10_000]), y_with_outliers, **arguments
    )
    local = clone(model).fit(X[:10_000], y_with_outliers, **arguments)
    assert (
        distributed.history_[-1]["validation_rmse"] < 1.01 * local.history_[-1]["validation_rmse"]
    )


@pytest.mark.parametrize("weights", [None, np.arange(20_000) % 2 * 3.0], ids=["plain", "weighted"])
def test_a_rare_class_counts_among_capped_held_out_rows(client, monkeypatch, weights):
    monkeypatch.setattr("inshi.dask._rows._MAX_HELD_OUT_ENTRIES", 100)
    monkeypatch.setattr("inshi.dask._rows._MIN_SHARD_ENTRIES", 1 << 20)  # fewer tasks
    X, y = make_uneven_array(np.zeros((20_000, 1))), np.arange(20_000) >= 19_880
    model = inshi.FMClassifier(0, regularization=1, max_iter=2, random_state=0)
    inshi.dask.fit(model, X, y, sample_weight=weights)
    rate = (1 - model.validation_fraction) * y.mean()  # among the rows left to train on
    expected = entropy([rate, 1 - rate])
    assert model.history_[-1]["validation_log_loss"] == pytest.approx(expected, rel=0.1)


def test_poisson_loss_matches_a_local_fit_and_rejects_a_negative_count(client):
    X, y = planted.make_regression(3000, 3)
    counts = np.random.default_rng(0).poisson(np.exp(y / y.std())).astype(float)
    model = inshi.FMRegressor(2, loss="poisson", **FAST_OPTIONS)
    distributed = inshi.dask.fit(clone(model), make_uneven_array(X), counts)
    local = clone(model).fit(X, counts)
    assert mean_poisson_deviance(counts, distributed.predict(X)) < 1.02 * mean_poisson_deviance(
        counts, local.predict(X)
    )
    counts[0] = -1
    with pytest.raises(ValueError, match=r"partition \d+: y is negative at row 0"):
        inshi.dask.fit(model, make_uneven_array(X), counts)


def test_three_rows_can_be_fitted(client):
    X, y = planted.make_regression(3, 2)
    model = inshi.dask.fit(inshi.FMRegressor(max_iter=10), make_uneven_array(X), y)
    assert planted.compute_rmse(model.predict(X), y) < y.std()


def test_tweedie_loss_with_an_exposure_gives_the_local_deviance(client):
    X, y, means = planted.make_claims(4000, 1.5)
    model = inshi.FMRegressor(4, loss="tweedie", power=1.2, **FAST_OPTIONS)
    frame = make_uneven_frame(X.assign(y=y))
    distributed = inshi.dask.fit(clone(model), frame, "y", exposure="years")
    distributed_deviance, local_deviance = (
        mean_poisson_deviance(means, fitted.predict(X))
        for fitted in (distributed, model.fit(X, y, exposure="years"))
    )
    assert distributed_deviance < 1.3 * local_deviance


def test_many_classes_give_the_local_loss(client):
    X, y, probabilities = planted.make_classes(2000)
    model = inshi.FMClassifier(4, calibrate=False, regularization=1, max_iter=4, random_state=0)
    distributed = inshi.dask.fit(clone(model), make_uneven_frame(X.assign(y=y)), "y")
    scores = inshi.dask.predict(distributed, make_uneven_frame(X), method="decision_function")
    assert list(scores.compute()) == list(scores) == list("abcd")
    distributed_loss, local_loss = (
        entropy(probabilities, fitted.predict_proba(X), axis=1).mean()
        for fitted in (distributed, model.fit(X, y))
    )
    assert distributed_loss < 1.3 * local_loss


def test_invalid_row_error_names_its_partition_and_row(client):
    X, y = planted.make_regression(1000, 3)

    def insert_nan(values):
        return np.where(np.arange(1000) == 402, np.nan, values.T).T

    with pytest.raises(ValueError, match="partition 4: y has no value at row 2"):
        inshi.dask.fit(inshi.FMClassifier(), make_uneven_array(X), insert_nan(y > 2))
    with pytest.raises(ValueError, match=r"partition 4: X contains NaN.*row 2"):
        inshi.dask.fit(inshi.FMRegressor(), make_uneven_array(insert_nan(X)), y)
    with pytest.raises(ValueError, match="1,000 distinct numbers in 1,000 rows"):
        inshi.dask.fit(inshi.FMClassifier(), make_uneven_array(X), np.arange(1000))
