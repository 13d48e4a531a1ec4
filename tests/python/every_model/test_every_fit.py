"""Difficult training data, for the models whose own test files do not cover it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import inshi
from families import (
    FM_MODELS,
    LINEAR,
    RANKERS,
    RATING_MODELS,
    compute_scores,
    make_log,
    make_model,
    make_queries,
)
from inshi import FFMClassifier, FMClassifier
from planted import (
    CLUSTER_COUNT,
    NOISE,
    compute_rmse,
    make_fields,
    make_positives,
    make_ratings,
    make_regression,
)

CLASSIFIERS = [
    *(FMClassifier(solver=solver) for solver in ("sgd", "als", "mcmc")),
    FMClassifier(loss="hinge"),
    FMClassifier(degree=3),
    FFMClassifier(),
]
POSITIVES = make_log(*make_positives().to_numpy().T)


@pytest.fixture(params=CLASSIFIERS, ids=repr)
def classifier(request):
    return clone(request.param).set_params(random_state=0)


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame])
def test_classes_are_learned_from_large_integers(classifier, kind):
    Z = np.random.default_rng(0).normal(size=(2000, 2))
    X, y = kind((Z * [1e6, 1e5] + [5e6, 1.7e9]).astype(np.int64)), Z[:, 0] * Z[:, 1] > 0
    assert classifier.fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.9


def test_separable_classes_keep_finite_margins(classifier):
    X = np.linspace(-1, 1, 200)[:, None].repeat(3, axis=1)
    classifier.set_params(regularization=0).fit(X, X[:, 0] > 0)
    assert classifier.score(X, X[:, 0] > 0) > 0.97
    assert np.isfinite([record["train_loss"] for record in classifier.history_]).all()
    assert np.isfinite(classifier.decision_function(1e6 * X)).all()


@pytest.mark.parametrize("model", [FMClassifier(solver="als"), FFMClassifier()], ids=repr)
def test_stopping_on_auc_keeps_its_best_epoch(model):
    (X, y), (X_valid, y_valid) = make_fields(1500, count=6), make_fields(1000, count=6, seed=1)
    # With this seed the curve has a peak, and not a plateau whose last epoch may be the best.
    model.set_params(regularization=0.01, early_stopping="auc", random_state=2)
    model.fit(X, y > 0, eval_set=(X_valid, y_valid > 0))
    curve = [record["validation_auc"] for record in model.history_]
    assert curve[model.best_iteration_ - 1] == max(curve) > curve[-1]
    actual = roc_auc_score(y_valid > 0, model.decision_function(X_valid))
    assert actual == pytest.approx(max(curve), rel=1e-4)


@pytest.mark.parametrize("name", RATING_MODELS)
def test_one_large_rating_is_the_largest_predicted(name):
    log = make_log([0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 1, 660])
    predicted = make_model(name).fit(log).predict(log)
    assert predicted.argmax() == 3
    assert compute_rmse(predicted, log["rating"]) < log["rating"].std(ddof=0)


@pytest.mark.parametrize("name", [*RATING_MODELS, "fm-ranker"])
@pytest.mark.parametrize("form", ["frame", "matrix"])
def test_unix_time_attributes_do_not_reduce_accuracy(name, form):
    joined = 1.7e9 + 1e5 * np.random.default_rng(0).normal(size=200)
    table = {"user": range(200), "joined": joined} if form == "frame" else joined[:, None]
    others = make_positives(seed=1).assign(
        item=lambda frame: (frame["item"] + 1 + frame.index % 3) % 80
    )
    log = pd.concat(
        [POSITIVES.assign(rating=5), others.assign(rating=1)][: 1 + (name in RATING_MODELS)]
    )
    model = make_model(name, n_factors=6).fit(log, user_features=table)
    top = model.recommend(range(200), 3)
    assert np.mean(top.item % CLUSTER_COUNT == top.user % CLUSTER_COUNT) > 0.9


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (inshi.FFMRegressor(), make_fields(count=6)),
        (inshi.FMRegressor(degree=3), make_fields(count=6)),
        (inshi.BiasedMF(solver="sgd"), [make_ratings()]),
        (make_model("fpmc"), [POSITIVES]),
        (make_model("pitf"), [POSITIVES]),
    ],
)
def test_divergence_names_the_epoch_and_the_remedy(model, data):
    with pytest.raises(ValueError, match=r"diverged in epoch \d+: .*learning_rate"):
        model.set_params(learning_rate=1e25, regularization=0, random_state=0).fit(*data)


@pytest.mark.parametrize("name", FM_MODELS)
@pytest.mark.parametrize("penalty", [0, "auto", 1e30])
def test_fm_with_more_factors_than_rows_is_finite(name, penalty):
    model = make_model(name, n_factors=15, regularization=penalty).fit(
        np.eye(10), np.arange(10) % 2
    )
    assert np.isfinite(compute_scores(model, np.ones((1, 10)))).all()


@pytest.mark.parametrize("name", RANKERS)
@pytest.mark.parametrize("penalty", [0, "auto", 1e30])
@pytest.mark.parametrize(
    "pairs",
    [([0], [0]), (range(10), range(10)), ([0, 0, 0, 1], [0, 1, 2, 0])],
    ids=["one event", "identity", "has all"],
)
def test_ranker_is_finite_on_degenerate_events(name, penalty, pairs):
    log = make_log(*pairs).assign(time=0)
    model = make_model(name, n_factors=15, regularization=penalty).fit(log)
    assert np.isfinite(model.predict(log)).all()
    assert set(model.recommend(make_queries([0])).item) == set(log["item"]) - set(
        log["item"][log["user"] == 0]
    )


@pytest.mark.parametrize("name", ["fpmc", "pitf"])
def test_positive_of_the_same_context_is_never_a_negative(name):
    """If the nine items were each other's negatives, the loss could not fall below log 9."""
    users, items = np.divmod(np.arange(40 * 9), 9)
    model = make_model(name).fit(make_log([*users, 0], [*items, 9]).assign(time=0))
    assert model.recommend(make_queries([5]), exclude_seen=False).item[-1] == 9
    assert model.history_[-1]["train_loss"] < 0.3


@pytest.mark.parametrize("name", ["fpmc", "pitf"])
def test_multithreaded_fit_is_reproducible(name):
    log = make_log(*make_positives(1500, 400, 12).to_numpy().T)
    serial, parallel, repeated = (
        make_model(name, n_negatives=16, max_iter=2, n_jobs=jobs).fit(log).item_factors_
        for jobs in (1, 4, 4)
    )
    assert_array_equal(parallel, repeated)
    assert not np.array_equal(serial, parallel)


@pytest.mark.parametrize("name", RATING_MODELS)
@pytest.mark.parametrize("by", ["rating", "user"])
def test_sorted_ratings_train_as_well_as_shuffled_ones(name, by):
    test = make_ratings(2000, seed=1)
    model = make_model(name, n_factors=8).fit(make_ratings().sort_values(by))
    assert compute_rmse(model.predict(test), test["rating"]) < 1.25 * NOISE


def test_sorted_labels_train_as_well_as_shuffled_ones(classifier):
    (X, y), (X_test, y_test) = make_fields(3000), make_fields(2000, seed=1)
    shuffled, in_order = (
        classifier.set_params(n_factors=4).fit(X[rows], y[rows] > 0).score(X_test, y_test > 0)
        for rows in (slice(None), np.argsort(y))
    )
    assert in_order > shuffled - 0.02


@pytest.mark.parametrize("name", ["fm-ranker", "pitf"])
def test_events_sorted_by_item_rank_as_well_as_shuffled_ones(name):
    top = make_model(name).fit(POSITIVES.sort_values("item")).recommend(make_queries(range(200)), 3)
    assert np.mean(top.item % CLUSTER_COUNT == top.user % CLUSTER_COUNT) > 0.9


@pytest.mark.parametrize("name", [name for name in LINEAR if name != "ridge-cv"])
def test_integer_weights_equal_repeated_rows_in_each_fold(name):
    (X, y), weights = make_regression(45, 6), np.arange(45) % 4

    def fit_coefficients(rows, *arguments):
        folds = [
            (np.flatnonzero(rows % 3 != fold), np.flatnonzero(rows % 3 == fold))
            for fold in range(3)
        ]
        return make_model(name, cv=folds).fit(X[rows], y[rows], *arguments).coef_

    rows = np.arange(45)
    assert_allclose(
        fit_coefficients(rows, weights), fit_coefficients(rows.repeat(weights)), atol=1e-8
    )


@pytest.mark.parametrize("model", [inshi.NMF(), inshi.BiasedMF(biases=False)], ids=repr)
@pytest.mark.parametrize(("rows", "ids"), [(7, 4), (200, 30), (450, 300)])
def test_few_ratings_without_biases_are_not_all_shrunk_to_zero(model, rows, ids):
    log = make_log(*np.random.default_rng(0).integers(ids, size=(2, rows)))
    predicted = model.set_params(random_state=0).fit(log).predict(log, clip=False)
    assert compute_rmse(predicted, log["rating"]) < log["rating"].std()


@pytest.mark.parametrize("model", [inshi.NMF(), inshi.BiasedMF(solver="als")], ids=repr)
@pytest.mark.parametrize("rows", [300, 3000])
def test_very_sparse_ratings_predict_about_as_well_as_their_mean(model, rows):
    rng = np.random.default_rng(0)
    users, items = rng.integers(rows // 2, size=(2, rows))
    rating, truth = 3.5 + 0.3 * np.sin(users) + rng.uniform(-1.5, 1.5, (2, rows))
    model.set_params(random_state=0).fit({"user": users, "item": items, "rating": rating})
    predicted = model.predict({"user": users, "item": rng.permutation(items)})
    assert compute_rmse(predicted, truth) < 1.08 * truth.std()


def test_plain_factorization_of_few_dense_ratings_is_as_good_by_default_as_by_als():
    log = make_ratings(2700)
    default, als = (
        inshi.BiasedMF(biases=False, solver=solver, random_state=0)
        .fit(log[:700])
        .predict(log[700:])
        for solver in ("auto", "als")
    )
    assert compute_rmse(default, log["rating"][700:]) < 1.05 * compute_rmse(
        als, log["rating"][700:]
    )
