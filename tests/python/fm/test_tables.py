"""Default FMs on ordinary tables, beside the linear model that generated them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss

import inshi
from inshi import FFMRegressor, FMClassifier, FMRegressor, Numeric
from planted import compute_rmse


def make_numbers(row_count, column_count=6, seed=0):
    """Return a frame of standard normal columns, and noise."""
    values = np.random.default_rng(seed).normal(size=(row_count, column_count + 1))
    return pd.DataFrame(values[:, 1:]).add_prefix("x"), values[:, 0]


def compute_test_rmse(model, X, y, train_count):
    model.fit(X[:train_count], y[:train_count])
    return compute_rmse(model.predict(X[train_count:]), y[train_count:])


def compare_with_least_squares(X, y, train_count):
    return compute_test_rmse(FMRegressor(random_state=0), X, y, train_count) / compute_test_rmse(
        LinearRegression(), X, y, train_count
    )


def test_skewed_integers_keep_their_slope():
    X, noise = make_numbers(3000, 3)
    X = (300 * np.exp(X)).round().astype(int)
    assert compare_with_least_squares(X, X.sum(axis=1) + 50 * noise, 2000) < 1.03


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize(("train_count", "column_count"), [(300, 6), (60, 30)])
def test_interactions_shrink_away_from_a_linear_target(as_array, train_count, column_count):
    X, noise = make_numbers(2000, column_count)
    y = X.sum(axis=1) + noise
    assert compare_with_least_squares(X.to_numpy() if as_array else X, y, train_count) < 1.04


def test_chance_labels_score_as_a_constant_does():
    X, noise = make_numbers(3000)
    X, y = X.assign(**(X[["x0", "x1", "x2"]] * 3).round().astype(str)), noise > 0.5
    probabilities = FMClassifier(random_state=0).fit(X[:1000], y[:1000]).predict_proba(X[1000:])
    assert log_loss(y[1000:], probabilities) < 1.01 * log_loss(y[1000:], np.full(2000, y.mean()))


def test_numbers_bend_and_interact():
    X, noise = make_numbers(3000)
    y = X["x0"].abs() + np.tanh(X["x1"]) * np.cos(X["x2"]) + 0.2 * noise
    assert compute_test_rmse(FMRegressor(random_state=0), X, y, 2000) < 0.25


def test_extreme_targets_are_not_memorized():
    X, noise = make_numbers(4000)
    y = X["x0"] + np.exp(1.5 * noise)
    assert compare_with_least_squares(X, y, 800) < 1.02


@pytest.mark.parametrize("solver", ["mcmc", "als"])
def test_a_binned_number_has_a_slope_with_no_factors(solver):
    X, noise = make_numbers(200, 2)
    model = FMRegressor(solver=solver, random_state=0).fit(X, X["x0"] * (3 + X["x1"]) + noise)
    is_slope = np.isin(model.encoder_.get_feature_names_out(), X.columns)
    assert_array_equal(model.factors_.any(axis=1), ~is_slope)


@pytest.mark.parametrize(
    "model", [FMRegressor(), FMRegressor(solver="sgd"), FFMRegressor()], ids=repr
)
def test_an_outlying_input_gives_a_bounded_prediction(model):
    X, noise = make_numbers(600, 3)
    y = X["x0"] + X["x1"] * X["x2"] + noise
    predictions = model.set_params(random_state=0).fit(X, y).predict(X[:50] * 1e6)
    assert np.abs(predictions).max() < 10 * np.abs(y).max()


def test_clip_extends_the_range_to_whole_standard_deviations():
    encoder = inshi.Encoder([Numeric("x", clip=True)]).fit({"x": [8.0, 12.0]})
    values = encoder.transform({"x": [-100, 7, 13.5, 100, np.nan]}).toarray()
    assert_allclose(values[:, 0], [6, 7, 13.5, 14, 10])


def test_trim_moves_the_outer_edges_to_quantiles():
    X = {"x": np.arange(101)}
    encoder = inshi.Encoder([inshi.Bins("x", 2, trim=0.1)]).fit(X)
    assert_array_equal(encoder.features_[0].edges_, [10, 50, 90])
    with pytest.raises(ValueError, match=r"trim must be from 0 to 0\.5, got 0\.6"):
        inshi.Encoder([inshi.Bins("x", trim=0.6)]).fit(X)


def test_later_batches_widen_the_clipping_range():
    model = FMRegressor(encoder=inshi.Encoder([Numeric("x", clip=True)]))
    for values in ([8.0, 12.0], [20.0, 20.0]):
        model.partial_fit(pd.DataFrame({"x": values}), [0, 1])
    assert_allclose(model.encoder_.transform({"x": [-100, 100]}).toarray()[:, 0], [6, 34])
