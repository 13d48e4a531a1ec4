"""The features that an encoder chooses by default, and how well models learn with them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes
from sklearn.model_selection import cross_val_score

from inshi import Encoder, FMRegressor
from planted import NOISE, compute_rmse, make_events

INTEGERS = np.arange(1000) % 10
SLOPE = "Numeric('x', standardize=True, clip=True)"
ID_OR_MEASUREMENT = [SLOPE, "Bins('x', n_bins=7, trim=0.01)", "OneHot('x', min_count=5)"]


def get_chosen_features(name, values):
    """Return the features of one column, as the encoder prints them."""
    printed = str(Encoder().fit(pd.DataFrame({name: values})))
    return [line.split(",  #")[0].strip() for line in printed.splitlines()[1:-1]]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (INTEGERS.astype(str), ["OneHot('x')"]),
        (INTEGERS > 4, ["OneHot('x')"]),
        (pd.Categorical(INTEGERS), ["OneHot('x')"]),
        (np.arange(100).astype(str), ["OneHot('x', min_count=2)"]),
        ([*np.arange(100).astype(str), None, None], ["OneHot('x', min_count=2)"]),
        ([[number] for number in INTEGERS], ["MultiHot('x')"]),
        (INTEGERS / 4, [SLOPE, "Bins('x', n_bins=7, trim=0.01)"]),
        (INTEGERS[:20] / 4, [SLOPE]),
        (INTEGERS[:20], ["Numeric('x', clip=True)"]),
        (INTEGERS, ID_OR_MEASUREMENT),
        (np.where(INTEGERS > 0, INTEGERS, np.nan), ID_OR_MEASUREMENT),
        (INTEGERS % 8, [SLOPE, "OneHot('x')"]),
        (np.arange(100), [SLOPE, "Bins('x', n_bins=3, trim=0.01)", "OneHot('x', min_count=5)"]),
        (np.full(100, np.nan), [SLOPE, "OneHot('x')"]),
        (
            pd.to_datetime(INTEGERS, unit="D"),
            ["Calendar('x', full_cycles=True)", "Bins('x', n_bins=15, impute_above=True)"],
        ),
        (
            pd.to_datetime(10 * INTEGERS, unit="D"),
            ["Calendar('x', full_cycles=True)", SLOPE, "Bins('x', n_bins=15, impute_above=True)"],
        ),
    ],
)
def test_the_column_type_determines_the_features(values, expected):
    assert get_chosen_features("x", values) == expected


def test_the_name_marks_an_id():
    for name in ("user", "Item", "shop_id", "User ID", "movieId", "id", "userid"):
        assert get_chosen_features(name, INTEGERS) == [f"OneHot({name!r})"]
    for name in ("paid", "grid", "user_age", "items", "ids_seen"):
        assert f"Bins({name!r}, n_bins=7, trim=0.01)" in get_chosen_features(name, INTEGERS)


def test_integers_are_learned_as_ids_and_as_measurements():
    X, y = make_events(9000)
    price = np.random.default_rng(3).integers(1_000_000, 9_000_000, len(y))
    X, y = X.rename(columns={"user": "shop"}).assign(price=price), y + price / 1e6
    model = FMRegressor(random_state=0).fit(X[:8000], y[:8000])
    assert compute_rmse(model.predict(X[8000:]), y[8000:]) < 1.25 * NOISE


def test_a_small_frame_of_integer_measurements_scores_nearly_as_its_array_does():
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    frame_score, array_score = (
        cross_val_score(FMRegressor(random_state=0), data, y).mean() for data in (X, X.to_numpy())
    )
    assert frame_score > array_score - 0.05


def test_a_small_frame_of_integer_ids_scores_as_with_strings():
    X, y = make_events(3900)
    X = X.rename(columns={"user": "shop"})
    integer_error, string_error = (
        compute_rmse(
            FMRegressor(random_state=0).fit(data[:900], y[:900]).predict(data[900:]), y[900:]
        )
        for data in (X, X.astype(str))
    )
    assert integer_error < 1.1 * string_error


@pytest.mark.parametrize("size", [1, 1e3])
def test_a_column_that_varies_only_by_rounding_has_no_effect(solver, size):
    X, y = make_events(600)
    X["day"] = (np.arange(600) % 3).astype(str)
    X["fraction"] = np.where(y > 0, 0.3 * size + 0.01, np.nextafter(0.3 * size + 0.01, 0))
    model = FMRegressor(solver=solver, random_state=0).fit(X, y)
    assert_allclose(model.predict(X.assign(fraction=size / 3)), model.predict(X), atol=1e-4)


def test_an_estimator_matches_columns_by_name_and_accepts_unseen_ids():
    X, y = make_events()
    model = FMRegressor(regularization={"user": 2, "item": 2}, random_state=0).fit(X, y)
    assert model.feature_names_in_.tolist() == ["user", "item"]
    assert_array_equal(model.predict(X[["item", "user"]].assign(extra=1)), model.predict(X))
    assert model.predict({"user": [999], "item": [None]}) == pytest.approx([y.mean()], abs=0.1)


def test_a_missing_value_unseen_in_training_scores_as_the_mean(solver):
    random = np.random.default_rng(0)
    row_count = 1000
    days = random.integers(700, size=row_count)
    X = pd.DataFrame(
        {
            "date": pd.to_datetime(days, unit="D"),
            "number": random.normal(size=row_count),
            "integer": random.geometric(0.2, row_count),
            "boolean": random.random(row_count) < 0.1,
            "string": random.choice(list("abc"), row_count, p=[0.8, 0.1, 0.1]),
            "tags": [random.choice(list("pqr"), 2).tolist() for _ in days],
        }
    )
    y = (
        days / 200
        + X["number"]
        + np.log(X["integer"])
        + 3 * X["boolean"]
        + 2 * (X["string"] == "a")
    )
    y += ["p" in tags for tags in X["tags"]] + random.normal(0, 0.5, row_count)
    model = FMRegressor(solver=solver, random_state=0).fit(X, y)
    repeated_row = X.iloc[[0] * row_count].reset_index(drop=True)
    for name in X:
        average = model.predict(repeated_row.assign(**{name: X[name]})).mean()
        tolerance = (
            0.35 if name == "integer" else 0.15
        )  # its two features also interact with each other
        assert model.predict(X[:1].assign(**{name: None})) == pytest.approx(
            [average], abs=tolerance
        )


def test_months_unseen_in_training_score_as_the_mean(solver):
    random = np.random.default_rng(0)
    dates = pd.Series(pd.to_datetime(random.integers(181, size=2000), unit="D"))
    X = pd.DataFrame({"date": dates, "category": random.choice(list("abc"), len(dates))})
    y = (dates.dt.day_of_week > 4) * (1 + (X["category"] == "a")) + 3 * (X["category"] == "b")
    model = FMRegressor(solver=solver, random_state=0).fit(X, y + random.normal(0, 0.5, len(y)))
    assert compute_rmse(model.predict(X.assign(date=dates + pd.Timedelta(weeks=26))), y) < 0.2


def test_a_column_whose_values_were_all_infrequent_is_not_needed_again():
    X, y = make_events(200)
    with_ids = X.assign(request=[f"r{row}" for row in range(len(X))])
    model = FMRegressor(solver="sgd", max_iter=3, random_state=0).fit(with_ids, y)
    assert_array_equal(model.predict(X), model.predict(with_ids))
    assert_array_equal(model.predict(X), model.predict(X.assign(request=None)))
    before = model.predict(X).mean()
    assert model.partial_fit(X, y + 5).predict(X).mean() > before
