"""Warm starts, in which the fitted model is a prior as strong as its training rows."""

import copy
import pickle
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss

import inshi
import real_data
import warm_start
from families import FM_MODELS, compute_scores, make_model
from inshi.fm._training import MAX_HISTORY_LENGTH
from planted import NOISE, compute_rmse, make_events, make_fields

needs_data = pytest.mark.skipif(
    real_data.get_data_directory() is None, reason="INSHI_DATA is not set"
)


def make_noisy_rows(row_count, seed):
    """Three fields, with about as much noise as signal."""
    X, y = make_fields(row_count, count=3, size=40, seed=seed)
    return X, y + np.random.default_rng(seed).normal(size=row_count)


def update(model, X, y, *arguments, **options):
    estimator = clone(model)
    if "solver" in estimator.get_params():
        estimator.set_params(solver="auto")
    return estimator.set_params(**options).fit(X, y, *arguments, init_model=model)


@pytest.mark.parametrize("name", FM_MODELS)
def test_small_batches_from_the_same_distribution_improve_every_model(name):
    def to_target(y):
        return y > 0 if is_classifier(model) else y

    def compute_error(model):
        margins = compute_scores(model, X_test)
        if model.loss == "hinge":
            return np.maximum(1 - np.sign(y_test) * margins, 0).mean()
        if is_classifier(model):
            return log_loss(y_test > 0, model.predict_proba(X_test))
        return compute_rmse(margins, y_test)

    (X, y), (X_test, y_test) = make_noisy_rows(5000, 0), make_noisy_rows(8000, 1)
    model = make_model(name, n_draws=8)
    errors = [compute_error(model.fit(X[:2000], to_target(y[:2000])))]
    for rows in np.split(np.arange(2000, 5000), 20):
        model = update(model, X[rows], to_target(y[rows]))
        errors.append(compute_error(model))
    assert max(errors) < 1.005 * errors[0]
    assert errors[-1] < 0.99 * errors[0]


@pytest.mark.parametrize("weight", [1, 3])
def test_a_rare_feature_gets_its_posterior_mean(weight):
    """Alone in its rows, a linear weight is a ridge regression on the previous and new targets."""
    random = np.random.default_rng(0)
    identity = sparse.eye_array(4001, format="csr")
    X = identity[np.arange(40_000) % 4000]
    previous = inshi.FMRegressor(0, solver="als", regularization=2).fit(
        X, random.normal(size=40_000)
    )
    new_rows = identity[[0, 0, 0, 4000, 4000]]
    model = update(previous, new_rows, previous.intercept_ + np.full(5, 4.0), np.full(5, weight))
    expected_coef = (12 * previous.coef_[0] + 3 * weight * 4) / (12 + 3 * weight)
    assert_allclose(
        model.coef_[[0, 4000]], [expected_coef, 2 * weight * 4 / (2 + 2 * weight)], rtol=0.02
    )
    assert_array_equal(model.coef_[1:4000], previous.coef_[1:4000])


@pytest.mark.parametrize("solver", ["mcmc", "sgd"])
def test_one_outlying_batch_barely_shifts_the_base_rate(solver):
    def draw_day(seed, shift):
        random = np.random.default_rng(seed)
        X = pd.DataFrame(random.choice(list("abcd"), size=(500, 8))).add_prefix("c")
        return X, random.logistic(size=500) < shift + (X["c0"] == "a") - 1

    days = [draw_day(seed, 0) for seed in range(14)]
    X, y = (pd.concat(parts) for parts in zip(*days, strict=True))
    previous = inshi.FMClassifier(4, solver=solver, max_iter=50, random_state=0).fit(X, y)
    outlier_day = draw_day(99, 2)
    rate = update(previous, *outlier_day).predict_proba(X)[:, 1].mean()
    assert 0 < (rate - y.mean()) / (outlier_day[1].mean() - y.mean()) < 0.2  # a refit gives 1 / 15


@pytest.mark.parametrize("in_place", [False, True])
def test_every_draw_is_updated(in_place):
    X, y = make_events(3000)
    previous = inshi.FMRegressor(4, n_draws=6, random_state=0).fit(X[:2000], y[:2000])
    X = X.assign(user=X["user"].replace(0, 99))
    if in_place:
        model = copy.copy(previous).partial_fit(X[2000:], y[2000:])
    else:
        model = update(previous, X[2000:], y[2000:])
    assert (model.solver_, len(model.draws_)) == ("mcmc", 6)
    rows = X["user"] == 99
    assert (
        compute_rmse(model.predict(X[rows]), y[rows])
        < 1.1 * NOISE
        < compute_rmse(previous.predict(X[rows]), y[rows])
    )
    assert (model.predict(X, return_std=True)[1] > model.noise_).all()
    assert update(previous, X[2000:], y[2000:], solver="sgd").solver_ == "sgd"


def test_result_is_independent_of_threads_and_robust_to_epochs_and_order():
    (X, y), (X_test, y_test) = make_noisy_rows(5000, 0), make_noisy_rows(4000, 1)
    previous = inshi.FMRegressor(4, n_draws=4, random_state=0).fit(X[:2000], y[:2000])
    rows = np.arange(2000, 5000)
    expected = update(previous, X[rows], y[rows], n_jobs=1).predict(X_test)
    assert_array_equal(update(previous, X[rows], y[rows], n_jobs=3).predict(X_test), expected)

    rows = rows[y[rows].argsort()]
    long_run = update(previous, X[rows], y[rows], early_stopping=False, max_iter=20)
    assert long_run.n_iter_ == 20
    assert compute_rmse(long_run.predict(X_test), y_test) < 1.01 * compute_rmse(expected, y_test)


@pytest.mark.parametrize("solver", ["mcmc", "als"])
@pytest.mark.parametrize("item_count", [6, 30])
def test_longer_histories_alone_change_no_score(solver, item_count):
    """With six items, the histories' columns are so dense that they are centered."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"user": random.integers(40, size=900), "price": random.normal(size=900)})
    table["item"] = random.integers(item_count, size=900)
    table.loc[890:, "item"] = 99
    features = [
        *(inshi.OneHot("user"), inshi.History("item", by="user"), inshi.Numeric("price")),
        *(inshi.OneHot("item"), inshi.History("user", by="item")),
    ]
    options = {"encoder": inshi.Encoder(features), "n_draws": 3, "random_state": 0}
    y = random.normal(size=900) + table["price"] * (table["user"] % 2)
    previous = inshi.FMRegressor(2, solver=solver, **options).fit(table[:800], y[:800])
    model = update(previous, table[800:], y[800:], np.full(100, 1e-9))
    assert_allclose(model.predict(table[:800]), previous.predict(table[:800]), atol=0.02)


def test_updates_with_long_histories_do_not_overshoot():
    table, y = make_events(8000)
    y += np.random.default_rng(0).normal(size=8000)
    features = [inshi.OneHot("user"), inshi.History("item", by="user"), inshi.OneHot("item")]
    model = inshi.FMRegressor(4, encoder=inshi.Encoder(features), n_draws=8, random_state=0)
    model.fit(table[:5000], y[:5000])
    X_test, y_test = make_events(4000, seed=1)
    first_error = compute_rmse(model.predict(X_test), y_test)
    for rows in np.split(np.arange(5000, 8000), 15):
        model = update(model, table.iloc[rows], y[rows])
    assert compute_rmse(model.predict(X_test), y_test) < first_error


def test_eval_set_is_scored_with_the_features_that_the_batch_lacks():
    X, y = make_fields(3000)
    previous = inshi.FMRegressor(4, solver="sgd", random_state=0).fit(X, y)
    model = clone(previous).fit(X[:5], y[:5], eval_set=(X, y), init_model=previous)
    assert_allclose(
        model.history_[-1]["validation_rmse"], compute_rmse(model.predict(X), y), rtol=1e-4
    )


def test_batch_much_larger_than_the_training_data_matches_a_refit():
    (X, y), (X_test, y_test) = make_fields(6000), make_fields(2000, seed=1)
    previous = inshi.FMRegressor(4, random_state=0).fit(X[:100], y[:100])
    refit = inshi.FMRegressor(4, solver="sgd", random_state=0).fit(X, y)
    error = compute_rmse(update(previous, X[100:], y[100:]).predict(X_test), y_test)
    assert error < 1.05 * compute_rmse(refit.predict(X_test), y_test)


@pytest.mark.parametrize("column_count", [60, 500])
def test_few_epochs_on_a_wide_table_are_no_worse_than_a_constant(column_count):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(10, size=(1500, column_count))).add_prefix("c")
    y = X["c0"] + random.normal(size=1500)
    X = inshi.Encoder().fit_transform(X)
    model = inshi.FMRegressor(max_iter=2, early_stopping=False, random_state=0)
    assert clone(model).partial_fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > -0.05
    assert model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > -0.05


def test_partial_fit_keeps_a_bounded_history():
    model = inshi.FMRegressor(2, random_state=0)
    for _ in range(MAX_HISTORY_LENGTH + 5):
        model.partial_fit(np.ones((1, 3)), [1.0])
    assert len(model.history_) == MAX_HISTORY_LENGTH
    assert model.n_iter_ == model.history_[model.best_iteration_ - 1]["epoch"]
    assert model.n_iter_ == MAX_HISTORY_LENGTH + 5


@pytest.mark.parametrize("solver", ["sgd", "auto"])
@pytest.mark.parametrize("has_new_ids", [False, True])
def test_an_interrupted_partial_fit_leaves_the_old_model_or_the_new(solver, has_new_ids):
    X, y = make_events(700)
    base = inshi.FMRegressor(2, solver=solver, n_draws=2, random_state=0).fit(X[:600], y[:600])
    batch = X[600:].assign(user=X["user"][600:] + 10 * has_new_ids)

    def train_until(event_number):
        model = copy.copy(base)
        remaining = event_number

        def interrupt(frame, event, _):
            nonlocal remaining
            is_traced = frame.f_code.co_filename.endswith(("fm/_base.py", "fm/_training.py"))
            if event in ("call", "c_return") and is_traced:
                remaining -= 1
                if remaining == 0:
                    raise KeyboardInterrupt

        sys.setprofile(interrupt)
        try:
            model.partial_fit(batch, y[600:])
        except KeyboardInterrupt:
            pass
        finally:
            sys.setprofile(None)
        return model, event_number - remaining

    def get_signature(model):
        return model.predict(batch).tobytes(), model.encoder_.features_[0].imputation_row_count_

    updated, event_count = train_until(0)
    outcomes = {get_signature(train_until(number)[0]) for number in range(1, event_count + 1)}
    assert outcomes | {get_signature(updated)} == {get_signature(base), get_signature(updated)}
    assert get_signature(base) != get_signature(updated)


def test_concurrent_partial_fit_calls_are_serialized():
    X, y = make_events(300)
    model = inshi.FMRegressor(2, solver="sgd", random_state=0).fit(X, y)
    epoch_count = model.n_iter_

    def add_users(first):
        for user in range(first, first + 15):
            model.partial_fit(X[:3].assign(user=user), y[:3])

    writers = [threading.Thread(target=add_users, args=(first,)) for first in (100, 200)]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        assert np.isfinite(pickle.loads(pickle.dumps(model)).predict(X[:3])).all()
    assert model.n_iter_ == epoch_count + 30
    assert model.encoder_.features_[0].width == 30 + 30


@needs_data
def test_movielens_improves_each_night():
    nights = warm_start.load_movielens()
    models = (model for model, _ in warm_start.train_nightly(nights))
    errors = [warm_start.compute_test_metric(model, nights) for model in models]
    assert max(errors) == errors[0]
    assert errors[-1] <= 0.9


@needs_data
def test_frappe_improves_each_night():
    nights = warm_start.load_frappe()
    models = (model for model, _ in warm_start.train_nightly(nights))
    aucs = [warm_start.compute_test_metric(model, nights) for model in models]
    assert aucs == sorted(aucs)
    assert aucs[-1] >= 0.955


def test_flights_are_predicted_no_worse_than_with_no_update():
    nights = warm_start.load_flights(warm_start.FLIGHT_COLUMNS["weekday"])
    first, *models, _ = (model for model, _ in warm_start.train_nightly(nights))
    unchanged = warm_start.compute_next_day_loss([first] * len(models), nights)
    assert warm_start.compute_next_day_loss(models, nights) < unchanged
