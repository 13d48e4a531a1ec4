"""Rows with a time: what early stopping holds out, and predictions for later rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from inshi import Bins, Encoder, FMClassifier, FMRegressor, History, OneHot
from planted import compute_rmse

START = pd.Timestamp("2024-01-01")


def make_daily_rows(daily_effects, rows_per_day=20):
    random = np.random.default_rng(0)
    days = np.arange(len(daily_effects)).repeat(rows_per_day)
    shop = random.integers(5, size=len(days))
    X = pd.DataFrame({"shop": shop.astype(str), "time": START + pd.to_timedelta(days, "D")})
    return X, shop + daily_effects[days] + random.normal(0, 0.3, len(days))


def convert_to_unix_time(X):
    return X.assign(time=(X["time"] - pd.Timestamp(0)).dt.total_seconds().astype(int))


def get_best_validation(model, metric):
    return model.history_[model.best_iteration_ - 1][f"validation_{metric}"]


@pytest.mark.parametrize("convert", [pd.DataFrame, convert_to_unix_time])
@pytest.mark.parametrize("solver", ["sgd", "als"])
def test_the_latest_rows_are_held_out(solver, convert):
    X, y = make_daily_rows(np.repeat([0, 10], [40, 10]))
    X = convert(X.assign(birth=X["time"].to_numpy()[::-1] - pd.Timedelta(days=9000)))
    order = np.random.default_rng(0).permutation(len(y))
    model = FMRegressor(solver=solver, random_state=0).fit(X.iloc[order], y[order])
    assert get_best_validation(model, "rmse") == pytest.approx(10, abs=1)
    assert compute_rmse(model.predict(X), y) < 3  # the refit saw the step


@pytest.mark.parametrize("day_count", [1, 50])
def test_the_holdout_is_random_if_times_are_equal_or_the_latest_lack_a_class(day_count):
    X, y = make_daily_rows(np.zeros(day_count), 1000 // day_count)
    labels = (y > 2.5) & (np.arange(1000) < 800)
    model = FMClassifier(early_stopping="auc", random_state=0).fit(X, labels)
    assert get_best_validation(model, "auc") > 0.85


@pytest.mark.parametrize("solver", ["sgd", "als"])
def test_a_history_hides_the_future_from_held_out_rows(solver):
    """Whether an event is its user's last is chance, but a whole history reveals it."""
    random = np.random.default_rng(0)
    users = np.arange(2000).repeat(random.geometric(0.5, 2000))
    X = pd.DataFrame({"user": users, "item": random.integers(30, size=len(users))})
    X["time"] = START + pd.to_timedelta(np.arange(len(users)), "h")
    is_last = np.diff(users, append=-1) != 0
    encoder = Encoder([OneHot("item"), History("item", by="user", norm=None)])
    model = FMClassifier(solver=solver, encoder=encoder, early_stopping="auc", random_state=0)
    assert get_best_validation(model.fit(X.drop(columns="time"), is_last), "auc") > 0.7
    assert get_best_validation(model.fit(X, is_last), "auc") < 0.56
    assert_allclose(model.encoder_.transform(X).toarray(), encoder.fit_transform(X).toarray())


@pytest.mark.parametrize("convert", [pd.DataFrame, convert_to_unix_time])
def test_a_forecast_does_not_repeat_the_last_days(convert):
    effects = np.random.default_rng(1).normal(0, 0.5, 28 + 7)
    effects[26:] = [3, 3, *[0] * 7]
    X, y = make_daily_rows(effects)
    X, is_past = convert(X), np.arange(len(y)) < 28 * 20
    model = FMRegressor(random_state=0).fit(X[is_past], y[is_past])
    assert abs(np.mean(model.predict(X[~is_past]) - y[~is_past])) < 1


def test_a_forecast_follows_a_trend(solver):
    X, y = make_daily_rows(np.arange(60) / 10)
    model = FMRegressor(solver=solver, random_state=0).fit(X[:1000], y[:1000])
    assert compute_rmse(model.predict(X[1000:]), y[1000:]) < 1


def test_impute_above_gives_the_mean_row_also_after_later_batches():
    model = FMRegressor(encoder=Encoder([Bins("x", 1, impute_above=True)]))
    for values in ([0, 0, 0, 1, np.nan], [5.0]):
        model.partial_fit(pd.DataFrame({"x": values}), np.zeros(len(values)))
        rows = model.encoder_.transform({"x": [-1, 1, 1.5, np.nan]}).toarray()
        assert_allclose(rows, [[1, 0], [0, 1], [0.75, 0.25], [0.75, 0.25]])
