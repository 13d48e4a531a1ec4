"""The same data, options and seed give the same model from C++ and from Python."""

import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone

import inshi
from planted import make_ratings
from workloads import make_one_hot

pytestmark = pytest.mark.skipif("INSHI_PROBE" not in os.environ, reason="INSHI_PROBE is not set")
#: A probe from another compiler or for another CPU rounds differently, and training amplifies that.
same_build_only = pytest.mark.skipif(
    "INSHI_FOREIGN_PROBE" in os.environ, reason="the probe is from another build"
)


def make_events():
    """The values are exact in float32. Some weights are returns."""
    events = make_ratings(700).assign(weight=1.0)
    events["rating"] = (events["rating"] * 8).round() / 8
    # User 77 returns everything, user 78 only returns, and user 79 returns half of one item.
    returns = pd.DataFrame(
        {
            "user": [77, 77, 78, 79, 79, 79],
            "item": [*["film 31"] * 5, "film 40"],
            "rating": 10.0,
            "weight": [2.0, -2.0, -1.0, 4.0, -2.0, 1.0],
        }
    )
    events = pd.concat([events, returns], ignore_index=True)
    return events.assign(
        user_column=events["user"] % 30, item_column=events["item"].str[5:].astype(int)
    )


EVENTS = make_events()
X = make_one_hot(EVENTS[["user_column", "item_column"]].to_numpy(), 60)
FIELDS = np.repeat(np.int32([0, 1]), 30)
REGRESSION = {"X": X, "y": EVENTS["rating"]}
CLASSIFICATION = {"X": X, "y": (EVENTS["rating"] > 10).astype(float)}
PAIRS = {"events": EVENTS[["user", "item"]]}
RATED = {"events": EVENTS[["user", "item", "rating"]]}
WEIGHTED = {"events": EVENTS[["user", "item", "weight"]]}

#: By its name in probe_recipes.hpp: the estimator, and the arguments of `fit`. A parameter is set
#: only if C++ sets it too, so the others compare the defaults of the two languages.
CASES = {
    "fm_regressor": (inshi.FMRegressor(), REGRESSION),
    "fm_classifier": (inshi.FMClassifier(), CLASSIFICATION),
    "fm_classes": (
        inshi.FMClassifier(2, max_iter=50),
        {"X": X, "y": (EVENTS["rating"] > 11) - 2.0 * (EVENTS["rating"] < 9)},
    ),
    "fm_tweedie": (inshi.FMRegressor(2, loss="tweedie", power=1.25), REGRESSION),
    "fm_few_epochs": (
        inshi.FMClassifier(3, max_iter=9, early_stopping="auc", n_iter_no_change=2, random_state=5),
        CLASSIFICATION,
    ),
    "fm_als": (
        inshi.FMRegressor(3, solver="als", linear_regularization=1, regularization=2),
        REGRESSION,
    ),
    "ffm_regressor": (inshi.FFMRegressor(fields=FIELDS), REGRESSION),
    "ffm_classifier": (inshi.FFMClassifier(fields=FIELDS), CLASSIFICATION),
    "ridge": (inshi.Ridge(max_iter=1000), REGRESSION),  # what None resolves to
    "lasso": (inshi.Lasso(0.001), REGRESSION),
    "elastic_net": (inshi.ElasticNet(0.001), REGRESSION),
    "logistic": (inshi.LogisticRegression(), CLASSIFICATION),
    "tweedie": (
        inshi.TweedieRegressor(power=1.25, link="log", alpha=0.001, l1_ratio=1),
        REGRESSION,
    ),
    "cox": (
        inshi.CoxRegressor(alpha=0.001, l1_ratio=1),
        {"X": X, "y": np.column_stack([REGRESSION["y"], CLASSIFICATION["y"]])},
    ),
    "biased_mf": (inshi.BiasedMF(), RATED),
    "biased_mf_penalized": (inshi.BiasedMF(n_factors=3, regularization=2), RATED),
    "biased_mf_sgd": (inshi.BiasedMF(n_factors=3, learning_rate=0.3), RATED),
    "biased_mf_no_biases": (inshi.BiasedMF(n_factors=3, biases=False, n_draws=4), RATED),
    "biased_mf_zeros": (inshi.BiasedMF(n_factors=3, missing="zero"), RATED),
    "nmf": (inshi.NMF(), RATED),
    "nmf_block_options": (inshi.NMF(n_factors=3), RATED),
    "nmf_zeros": (
        inshi.NMF(n_factors=3, missing="zero"),
        {"events": WEIGHTED["events"].rename(columns={"weight": "rating"})},
    ),
    "implicit_als": (inshi.ImplicitALS(), PAIRS),
    "implicit_als_returns": (
        inshi.ImplicitALS(weight="weight", n_factors=4, biases=True),
        WEIGHTED,
    ),
    "ease": (inshi.EASE(), PAIRS),
    "slim_returns": (inshi.SLIM(weight="weight", n_neighbors=9), WEIGHTED),
    "hybrid": (inshi.HybridRecommender(), PAIRS),
    "hybrid_returns": (
        inshi.HybridRecommender(n_factors=4),
        {
            "events": WEIGHTED["events"]
            .rename(columns={"weight": "quantity"})
            .assign(time=EVENTS["rating"])
        },
    ),
    "ranker": (inshi.FMRanker(), PAIRS),
    "ranker_returns": (
        inshi.FMRanker(n_factors=4, max_iter=3, early_stopping=True),
        PAIRS | {"sample_weight": EVENTS["weight"]},
    ),
}


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recipes")
    lines = (
        f"user=i{row.user}\titem=s{row.item}\trating=f{row.rating}\tweight=f{row.weight}"
        f"\tuser_column=i{row.user_column}\titem_column=i{row.item_column}\n"
        for row in EVENTS.itertuples()
    )
    command = [os.environ["INSHI_PROBE"], directory, "recipes"]
    subprocess.run(command, input="".join(lines), text=True, check=True)
    assert {path.name for path in directory.iterdir()} == CASES.keys()
    return directory


def make_estimator(name):
    """C++ has no unseeded mode: its default seed is 0."""
    estimator = clone(CASES[name][0])
    if hasattr(estimator, "n_factors") and estimator.random_state is None:
        estimator.set_params(random_state=0)
    return estimator


def read_stored_keys(path):
    contents = path.read_bytes()
    header = json.loads(contents[8 : 8 + int.from_bytes(contents[:8], "little")])
    return json.loads(header["__metadata__"]["model"])["fields"].keys()


@pytest.mark.parametrize("name", CASES)
def test_cpp_writes_every_parameter_and_has_pythons_defaults(name, model_directory):
    expected = make_estimator(name)
    loaded = inshi.load(model_directory / name)
    assert type(loaded) is type(expected)
    required_keys = set(expected.schema.keys) - set(expected.schema.optional)
    assert required_keys - read_stored_keys(model_directory / name) == set()
    assert_equal(loaded.get_params(), expected.get_params())


@same_build_only
@pytest.mark.parametrize("name", CASES)
def test_cpp_trains_the_same_model(name, model_directory):
    expected = make_estimator(name).fit(**CASES[name][1])
    loaded = inshi.load(model_directory / name)
    if hasattr(expected, "n_neighbors"):
        assert loaded.popularity_exponent_ == expected.popularity_exponent_
        assert_array_equal(loaded.predict(PAIRS["events"]), expected.predict(PAIRS["events"]))
        return
    if isinstance(expected, inshi.HybridRecommender):
        assert (loaded.coef_, loaded.summary()) == (expected.coef_, expected.summary())
        assert_array_equal(loaded.predict(PAIRS["events"]), expected.predict(PAIRS["events"]))
        return
    if not hasattr(expected, "n_factors"):
        assert_allclose(loaded.predict(X), expected.predict(X), 1e-12)
        return
    for attribute in ("solver_", "history_", "best_iteration_", "regularization_"):
        assert getattr(loaded, attribute) == getattr(expected, attribute)
    if not hasattr(expected, "recommend"):
        method = "decision_function" if hasattr(expected, "classes_") else "predict"
        assert_array_equal(getattr(loaded, method)(X), getattr(expected, method)(X))
        return
    for attribute in ("user_ids_", "item_ids_", "user_factors_", "item_factors_"):
        assert_array_equal(getattr(loaded, attribute), getattr(expected, attribute))
    unknown = pd.DataFrame({"user": [999, 3, 999], "item": ["film 31", "new", "new"]})
    pairs = pd.concat([PAIRS["events"], unknown])
    assert_array_equal(loaded.predict(pairs), expected.predict(pairs))
    users = [3, 77, 78, 79, 999]
    assert_array_equal(loaded.recommend(users, 5).item, expected.recommend(users, 5).item)
