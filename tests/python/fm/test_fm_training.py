"""Early stopping, the history, callbacks and `partial_fit`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics

import inshi
import workloads
from inshi import FMClassifier, FMRegressor
from planted import NOISE, compute_rmse, make_events, make_fields

REFERENCE_METRICS = {
    "rmse": lambda y, scores, weights: metrics.root_mean_squared_error(
        y, scores, sample_weight=weights
    ),
    "mae": lambda y, scores, weights: metrics.mean_absolute_error(y, scores, sample_weight=weights),
    "log_loss": lambda y, scores, weights: metrics.log_loss(
        y, 1 / (1 + np.exp(-scores)), sample_weight=weights
    ),
    "hinge_loss": lambda y, scores, weights: metrics.hinge_loss(y, scores, sample_weight=weights),
    "auc": lambda y, scores, weights: metrics.roc_auc_score(y, scores, sample_weight=weights),
    "accuracy": lambda y, scores, weights: metrics.accuracy_score(
        y, scores > 0, sample_weight=weights
    ),
}


@pytest.mark.parametrize("metric", REFERENCE_METRICS)
def test_early_stopping_keeps_the_named_metrics_best_epoch(metric):
    (X, y), (X_validation, y_validation) = make_fields(1500, count=6), make_fields(count=6, seed=1)
    estimator = FMRegressor if metric in ("rmse", "mae") else FMClassifier
    if estimator is FMClassifier:
        y, y_validation = y > 0, y_validation > 0
    weights = np.random.default_rng(0).random(len(y_validation))
    model = estimator(regularization=0.01, early_stopping=metric, random_state=0)
    if estimator is FMClassifier:
        model.set_params(calibrate=False)  # `history_` has the metrics from before the calibration
    model.fit(X, y, eval_set=(X_validation, y_validation, weights))

    curve = [record[f"validation_{metric}"] for record in model.history_]
    best = max(curve) if metric in ("auc", "accuracy") else min(curve)
    scores = getattr(model, "decision_function", model.predict)(X_validation)
    assert curve[model.best_iteration_ - 1] == best != curve[-1]
    assert REFERENCE_METRICS[metric](y_validation, scores, weights) == pytest.approx(best, rel=1e-4)


def test_without_early_stopping_exactly_max_iter_epochs_run():
    X, y = make_fields()
    model = FMRegressor(max_iter=37, early_stopping=False, random_state=0).fit(
        X, y, eval_set=(X, y)
    )
    assert [record["epoch"] for record in model.history_] == list(range(1, 38))
    assert (model.n_iter_, model.solver_) == (37, "sgd")
    last = model.history_[-1]
    assert last["validation_rmse"] == pytest.approx(compute_rmse(model.predict(X), y), rel=1e-4)
    assert last["train_loss"] == pytest.approx(last["validation_rmse"] ** 2 / 2, rel=0.05)


def test_refit_includes_the_held_out_rows():
    X, y = np.eye(600), np.random.default_rng(0).normal(size=600)
    model = FMRegressor(0, regularization=0.1, early_stopping=True, random_state=0).fit(X, y)
    assert "validation_rmse" in model.history_[0]
    assert np.all(model.coef_ != 0)


def test_callback_receives_each_record_and_can_stop_training():
    records = []
    model = FMRegressor(random_state=0)
    model.fit(*make_fields(), callbacks=[records.append, lambda record: record["epoch"] == 3])
    assert records == model.history_
    assert model.n_iter_ == 3


def test_failed_fit_leaves_the_model_unchanged():
    X, y = make_fields()
    model = FMRegressor(random_state=0).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ZeroDivisionError):
        model.fit(X[:, :5], y, callbacks=lambda record: 1 / 0)
    with pytest.raises(ValueError, match="NaN at row 0"):
        model.partial_fit(X, y * np.nan)
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize(("verbose", "is_shown"), [(True, True), (False, False), ("auto", False)])
def test_progress_goes_to_standard_error(capsys, verbose, is_shown):
    FMRegressor(verbose=verbose).fit(*make_fields())
    output = capsys.readouterr()
    assert (output.out, "epochs" in output.err) == ("", is_shown)


@pytest.mark.parametrize("batch_size", [50, 2000])
def test_partial_fit_converges_to_the_noise_level(batch_size):
    (X, y), (X_test, y_test) = make_fields(40_000), make_fields(seed=1)
    model = FMRegressor(random_state=0)
    for start in range(0, len(y), batch_size):
        model.partial_fit(X[start : start + batch_size], 50 + y[start : start + batch_size])
    assert compute_rmse(model.predict(X_test), 50 + y_test) < 1.25 * NOISE
    assert model.n_iter_ == len(y) // batch_size


def test_partial_fit_adds_new_ids_and_preserves_existing_scores():
    X, y = make_events()
    is_initial = (X["user"] % 2 == 0).to_numpy()
    model = FMRegressor(solver="sgd", random_state=0).fit(X[is_initial], y[is_initial])
    before = model.predict(X[is_initial])
    model.partial_fit(pd.DataFrame({"user": [1], "item": ["a new film"]}), [0.0])
    assert_allclose(model.predict(X[is_initial]), before, atol=0.02)

    for _ in range(15):
        model.partial_fit(X, y)
    assert compute_rmse(model.predict(X[~is_initial]), y[~is_initial]) < 1.2 * NOISE


def test_an_encoder_extended_by_batches_equals_one_fitted_on_all_rows():
    X, y = make_events(300)
    X = X.assign(time=np.arange(300) % 17, tags=X["item"] + "|x").sort_values("user")
    X.loc[X.index[-1], "item"] = None
    encoder = inshi.Encoder(
        [
            inshi.OneHot("item"),
            inshi.MultiHot("tags"),
            inshi.History("item", by="user", time="time"),
            inshi.LastItem("item", by="user", time="time"),
        ]
    )
    model = FMRegressor(encoder=encoder)
    for rows in np.array_split(np.arange(300), 7):
        model.partial_fit(X.iloc[rows], y[rows])
    assert_array_equal(model.encoder_.transform(X).toarray(), encoder.fit_transform(X).toarray())


def test_a_first_batch_of_one_class_needs_the_classes():
    X = np.eye(2)
    with pytest.raises(ValueError, match="classes="):
        FMClassifier().partial_fit(X[:1], ["a"])
    model = FMClassifier(random_state=0).partial_fit(X[:1], ["a"], classes=["b", "a"])
    for _ in range(200):
        model.partial_fit(X, ["a", "b"])
    assert model.predict(X).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="'c' at row 1"):
        model.partial_fit(X, ["a", "c"])


@pytest.fixture(scope="module")
def wide_clicks():
    return workloads.make_clicks(2000, test_row_count=5000)


def compute_click_loss(split, scale=1, **options):
    model = FMClassifier(8, solver="sgd", random_state=0, **options).fit(split.X * scale, split.y)
    return workloads.compute_test_loss(split, model.decision_function(split.X_test * scale))


def test_wide_data_beats_a_constant_without_a_penalty_search(wide_clicks):
    assert compute_click_loss(wide_clicks, max_iter=10, early_stopping=False) < np.log(2)


def test_rows_at_unit_length_train_as_rows_of_ones_do(wide_clicks):
    options = {"max_iter": 5, "early_stopping": False}
    unit_length_loss = compute_click_loss(wide_clicks, 39**-0.5, **options)
    assert unit_length_loss == pytest.approx(compute_click_loss(wide_clicks, **options), abs=1e-4)


def test_dense_column_does_not_slow_convergence_on_unit_length_rows():
    rng = np.random.default_rng(0)
    ones = rng.random((5000, 300)) < 0.05
    words = ones / np.linalg.norm(ones, axis=1, keepdims=True)
    y = words @ rng.normal(size=300) + rng.normal(0, 0.3, 5000)

    def compute_r2(X):
        model = FMRegressor(4, solver="sgd", max_iter=2, early_stopping=False, random_state=0)
        return model.fit(sparse.csr_array(X[:4000]), y[:4000]).score(X[4000:], y[4000:])

    assert compute_r2(np.column_stack([words, rng.normal(size=5000)])) > compute_r2(words) - 0.04
