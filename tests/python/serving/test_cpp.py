"""C++ serves the models that Python saves, and Python loads those that C++ trains."""

import contextlib
import io
import json
import os
import re
import subprocess
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.datasets import dump_svmlight_file

import inshi
from inshi import Bins, Calendar, History, LastItem, MultiHot, Numeric, OneHot, _core
from planted import (
    NOISE,
    compute_rmse,
    make_fields,
    make_positives,
    make_ratings,
    make_regression,
    make_sequences,
    make_tag_assignments,
)
from texts import make_texts

pytestmark = pytest.mark.skipif("INSHI_PROBE" not in os.environ, reason="INSHI_PROBE is not set")
#: A probe from another compiler, or for another CPU, rounds differently. This build's does not.
TOLERANCE = 1e-5 if "INSHI_FOREIGN_PROBE" in os.environ else 0


@pytest.fixture(autouse=True)
def change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def format_cell(value):
    """Prefix `value` with the letter that tells the probe which C++ type to pass."""
    if isinstance(value, list):
        return "l" + ",".join(value)
    if isinstance(value, pd.Timestamp):
        return f"s{value.isoformat()}"
    if pd.isna(value):
        return "n"
    return {str: "s", int: "i", float: "f", bool: "b"}[type(value)] + str(value)


def run_probe(rows, *arguments, path="model", executable=None):
    """Run tests/cpp/probe.cpp on the frame `rows`, and return the completed process."""
    lines = (
        "\t".join(f"{name}={format_cell(value)}" for name, value in row.items()) + "\n"
        for row in rows.to_dict("records")
    )
    command = [executable or os.environ["INSHI_PROBE"], path, *map(str, arguments)]
    return subprocess.run(
        command, input="".join(lines), capture_output=True, text=True, errors="replace"
    )


def predict_in_cpp(model, rows, *arguments):
    model.save("model")
    result = run_probe(rows, *arguments or ["predict"])
    assert result.returncode == 0, result.stderr
    return np.array(result.stdout.split(), float)


def predict_in_python(model, X):
    if not hasattr(model, "classes_"):
        return model.predict(X)
    return model.decision_function(X) if model.loss == "hinge" else model.predict_proba(X)[:, 1]


def make_table(row_count, seed):
    """Return X and y. Seed 1 has ids that seed 0 lacks, and wider ranges of numbers and times."""
    random = np.random.default_rng(seed)
    scale = 1 + seed / 4
    words = np.array(["a", "b", "é", "007", "7", "x y", "rare", "new"])[: 7 + seed]
    seconds = pd.to_timedelta((random.uniform(-scale, scale, row_count) * 4e7).round(), "s")
    X = pd.DataFrame(
        {
            "user": random.integers(20 * scale, size=row_count),
            "item": random.choice(words, row_count),
            "new": random.random(row_count) < 0.5,
            "tags": ["| ".join(random.choice(words, random.integers(4))) for _ in range(row_count)],
            "list": [random.choice(words, random.integers(4)).tolist() for _ in range(row_count)],
            "price": 1e6 + random.normal(0, scale, row_count),
            "age": random.integers(90 * scale, size=row_count).astype(float),
            "when": pd.Timestamp("2024-03-01") + seconds,
            "zoned": (pd.Timestamp("2024-03-01", tz="UTC") + seconds).tz_convert(
                "America/St_Johns"
            ),
        }
    )
    for name in ("item", "price", "age", "zoned"):
        X.loc[random.random(row_count) < 0.05, name] = None
    return X, (X["user"] % 3) * X["new"] + X["price"].fillna(1e6) - 1e6 + random.normal(
        0, 0.1, row_count
    )


X, Y = make_table(400, 0)
X_NEW = make_table(200, 1)[0].assign(zoned=lambda frame: frame["zoned"].dt.tz_convert("Asia/Tokyo"))
FEATURES = {
    "ids": [
        OneHot("user", min_count=20),
        OneHot("item"),
        OneHot("new"),
        OneHot("age", hash_buckets=7),
    ],
    "sets": [
        MultiHot("tags", norm="l2"),
        MultiHot("list", norm="l1", hash_buckets=3),
        OneHot("user"),
    ],
    "numbers": [
        Numeric("price"),
        Numeric("age", standardize=True),
        Numeric("price", clip=True),
        Numeric("when"),
        Bins("price", 5),
    ],
    "times": [
        Calendar("when"),
        Calendar("zoned"),
        Bins("zoned"),
        Bins("age"),
        Bins("price", 2, trim=0.1, impute_above=True),
    ],
    "events": [
        History("item", "user", "when"),
        LastItem("item", "user", "when"),
        History("age", "user", norm=None),
    ],
    "automatic": None,
}
FM_MODELS = [
    inshi.FMRegressor(5, solver="sgd"),
    inshi.FMRegressor(0, solver="als"),
    inshi.FMRegressor(4, degree=3),
    inshi.FMClassifier(4, solver="mcmc", n_draws=5),
    inshi.FMClassifier(20, loss="hinge"),
    inshi.FFMRegressor(),
    inshi.FFMClassifier(normalize=True),
]


def fit_fm(estimator, features=None):
    model = clone(estimator).set_params(max_iter=8, random_state=0, encoder=inshi.Encoder(features))
    return model.fit(X, Y > 0.5 if is_classifier(model) else Y)


@pytest.mark.parametrize("features", FEATURES)
def test_every_feature_matches_python(features):
    model = fit_fm(FM_MODELS[0], FEATURES[features])
    expected = model.predict(X_NEW)
    assert expected.std() > 1e-3
    # Python sums a shared history separately, and so rounds differently.
    tolerance = TOLERANCE + 1e-6 * (features == "events")
    assert_allclose(predict_in_cpp(model, X_NEW.iloc[:, ::-1]), expected, 0, tolerance)


@pytest.mark.parametrize("estimator", FM_MODELS)
def test_every_fm_matches_python_for_rows_and_for_candidates(estimator):
    model = fit_fm(estimator)
    relative_tolerance = 1e-6 * hasattr(model, "normalize")
    assert_allclose(
        predict_in_cpp(model, X_NEW),
        predict_in_python(model, X_NEW),
        relative_tolerance,
        TOLERANCE + 1e-15,
    )
    candidate_columns = ["item", "tags", "price"]
    expanded = (
        X_NEW.iloc[[0] * len(X_NEW)].reset_index(drop=True).assign(**X_NEW[candidate_columns])
    )
    assert_allclose(
        predict_in_cpp(model, X_NEW, "candidates", ",".join(candidate_columns)),
        predict_in_python(model, expanded),
        atol=1e-5,
    )


def test_poisson_predictions_match_python():
    model = inshi.FMRegressor(4, loss="poisson", max_iter=8, random_state=0).fit(X, np.exp(Y))
    assert_allclose(predict_in_cpp(model, X_NEW), model.predict(X_NEW), TOLERANCE + 1e-15)


def test_missing_values_are_imputed_and_a_constant_feature_needs_no_column():
    complete = X.dropna()[:20].assign(
        request=lambda frame: frame.index.astype(str) + "r", tags="a|b"
    )
    features = [OneHot("request", min_count=2), OneHot("item"), MultiHot("tags"), Bins("age")]
    encoder = inshi.Encoder([*features, Calendar("zoned")])
    model = inshi.FMRegressor(4, max_iter=8, random_state=0, encoder=encoder)
    model.fit(complete, Y[complete.index])
    assert_allclose(predict_in_cpp(model, X_NEW), model.predict(X_NEW), 0, TOLERANCE)
    model.set_params(encoder=inshi.Encoder(features[:1])).fit(complete, Y[complete.index])
    assert_allclose(predict_in_cpp(model, X_NEW), model.predict(X_NEW), 0, TOLERANCE)


def test_every_form_of_a_value_has_the_same_hash_bucket():
    rows = pd.DataFrame({"x": ["True", "false", "-07.50", "1.5x", "+", "00"]})
    encoder = inshi.Encoder([OneHot("x", hash_buckets=999)])
    model = inshi.FMRegressor(0, solver="als", encoder=encoder).fit(rows, np.arange(6))
    for queries in (rows["x"], [True, 0, -7.5, "1.5x", "+", False], ["+1.0", 0.0, "-7.5"]):
        actual = predict_in_cpp(model, pd.DataFrame({"x": queries}, dtype=object))
        assert_allclose(actual, model.predict(rows[: len(actual)]), 0, TOLERANCE)


def test_strings_are_parsed_as_in_python():
    model = fit_fm(
        FM_MODELS[0],
        [
            OneHot("user"),
            OneHot("new"),
            Bins("age"),
            OneHot("age"),
            Calendar("when"),
            MultiHot("tags"),
        ],
    )
    strings = pd.DataFrame(
        {
            "user": ["007", "+7.0", "7.5", "-0", "x"],
            "tags": ["a\u2003|\vb", "\u00a0", "é |x y", "", "a||b"],
            "new": ["TRUE", "false", "", "1", "True"],
            "age": [" 12 ", "+1e1", "NA", "", ".5"],
            "when": [
                "2024-02-29",
                "2024-01-31 23:59",
                "1969-12-31T23:59:59.25",
                "null",
                "2030-06-01",
            ],
        }
    )
    assert_allclose(predict_in_cpp(model, strings), model.predict(strings), 0, TOLERANCE)
    assert model.predict(strings[2:3]) == model.predict(strings[2:3].assign(age=np.nan))


def test_fractions_are_the_same_ids():
    rows = pd.DataFrame({"rate": [1e-4, -5e-4, 1e-6, 9e-7, 1.5e-12, 0.1 + 0.2, 1e10 + 0.5, 3.0]})
    model = inshi.FMRegressor(0, solver="als", encoder=inshi.Encoder([OneHot("rate")]))
    assert_allclose(
        predict_in_cpp(model.fit(rows, np.arange(8)), rows), model.predict(rows), 0, TOLERANCE
    )


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"item": "a"}, "no column 'price'"),
        ({"item": "a", "price": "cheap"}, "column 'price' must hold a number"),
        ({"item": "a", "price": "2024-02-30"}, "but has '2024-02-30'"),
        ({"item": "a", "price": np.inf}, "column 'price' contains infinity"),
        ({"item": ["a"], "price": 1}, "column 'item' takes one value"),
        ({"item": 1e17, "price": 1}, "too large to be exact"),
        ({"item": 8, "price": 1}, "fitted on strings such as '08'"),
        ({"item": 1.5, "price": 1}, "fitted on strings such as '1.50'"),
        ({"item": "a", "price": 1, "day": "1/1/2024"}, "has times as ids"),
    ],
)
def test_an_invalid_row_gets_an_error_with_the_cause(row, message):
    rows = pd.DataFrame({"item": ["1.50", "08"], "price": [1.5, 2], "day": pd.Timestamp("2024")})
    encoder = inshi.Encoder([OneHot("item"), Numeric("price"), OneHot("day")])
    inshi.FMRegressor(encoder=encoder).fit(rows, [1, 2]).save("model")
    assert message in run_probe(pd.DataFrame([{"day": None} | row]), "predict").stderr


@pytest.mark.parametrize("model", [inshi.Ridge(), inshi.LassoCV(), inshi.RidgeCV([1, np.e])])
def test_linear_models_match_python(model):
    numbers, y = make_regression(100, 4)
    rows = pd.DataFrame(numbers, columns=list("abcd"))
    actual = predict_in_cpp(model.fit(rows, y), rows[list("dcba")])
    # The two sum the terms in different orders, and the terms may cancel.
    assert_allclose(actual, model.predict(rows), 1e-14, max(TOLERANCE, 1e-14))


CONTEXTS = make_positives().assign(
    device=lambda frame: frame["item"] % 2 == 0, hour=lambda frame: frame["item"] / 7
)
RECOMMENDERS = {
    "ratings": (
        inshi.BiasedMF(n_factors=5, biases=False),
        make_ratings(500).rename(columns={"user": "User ID"}),
    ),
    "histories": (inshi.SVDpp(), make_ratings(500)),
    "implicit": (inshi.ImplicitALS(n_factors=20), make_positives()),
    "contexts": (inshi.FMRanker(n_factors=8, context=["device", "hour"]), CONTEXTS),
    "baskets": (inshi.FPMC(n_factors=8, repeats=True), make_sequences()),
    "tags": (inshi.PITF(n_factors=8), make_tag_assignments()),
    "popularity": (inshi.Popularity(), make_positives()),
}


def assert_same_recommendations(model, queries, option="", **filters):
    expected = model.recommend(queries, 7, **filters)
    result = run_probe(queries, "recommend", 7, option)
    assert result.returncode == 0, result.stderr
    actual = pd.read_csv(io.StringIO(result.stdout), sep="\t", header=None, dtype={1: str})
    assert actual[[0, 1, 3]].to_numpy().tolist() == list(
        map(list, zip(expected.query, map(str, expected.item), expected.fallback, strict=True))
    )
    assert_allclose(actual[2], expected.score, atol=1e-5)


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_recommenders_match_pythons_scores_and_top_items(name):
    model, events = RECOMMENDERS[name]
    options = {} if name == "popularity" else {"random_state": 0, "max_iter": 5}
    model = clone(model).set_params(**options).fit(events)
    rows = events[::37].rename(columns={"User ID": "user"}).reset_index(drop=True)
    rows.loc[:2, "user"] = 9999
    rows.loc[2:4, "item"] = "unseen" if name in ("ratings", "histories") else 9999
    assert_allclose(predict_in_cpp(model, rows), model.predict(rows), atol=1e-5)
    expanded = rows.assign(**rows.drop(columns="item").iloc[0])
    assert_allclose(
        predict_in_cpp(model, rows, "candidates", "item"), model.predict(expanded), atol=1e-5
    )

    items = [*map(str, model.item_ids_[::2]), "unseen"]
    assert_same_recommendations(model, rows)
    assert_same_recommendations(model, rows[["user"]], "include_seen", exclude_seen=False)
    assert_same_recommendations(model, rows, f"allowed:{','.join(items)}", allowed=items)
    assert_same_recommendations(model, rows, f"blocked:{','.join(items)}", blocked=items)
    model.save("model", history=False)
    assert_same_recommendations(model, rows, "include_seen", exclude_seen=False)
    assert name == "baskets" or "without histories" in run_probe(rows, "recommend", 1).stderr


@pytest.mark.parametrize("model", [inshi.EASE(), inshi.SLIM(n_neighbors=5)], ids=repr)
def test_item_item_models_match_python_after_an_update_and_for_histories(model):
    events = make_positives()
    model = clone(model).fit(events).forget([3])
    model.update(pd.DataFrame({"user": [500, 500, 2, 2], "item": [1, 900, 900, 900]}))
    rows = pd.DataFrame({"user": [500, 2, 3, 4, 4], "item": [900, 1, 1, 9999, 2]})
    assert_allclose(predict_in_cpp(model, rows), model.predict(rows), atol=1e-7)
    assert_same_recommendations(model, rows)
    assert_same_recommendations(model, rows, "blocked:1,2,900", blocked=[1, 2, 900])

    model.save("model", history=False)
    assert "without histories" in run_probe(rows, "predict").stderr
    for history in (["1", "900", "1", "unseen"], ["unseen"]):
        expected = model.recommend(history=history, n=7)
        result = run_probe(pd.DataFrame({"user": [history]}), "history", 7)
        assert result.returncode == 0, result.stderr
        actual = pd.read_csv(io.StringIO(result.stdout), sep="\t", header=None)
        assert actual[0].tolist() == expected.item.tolist()
        assert_allclose(actual[1], expected.score, atol=1e-7)


def test_an_updated_recommender_is_served_with_its_updates():
    model = inshi.ImplicitALS(n_factors=4, random_state=0).fit(make_positives()).forget([3])
    model.update(pd.DataFrame({"user": [500, 500, 2], "item": [1, 900, 900]})).save("model")
    assert_same_recommendations(model, pd.DataFrame({"user": [500, 2, 3, 4]}))


def test_models_that_cpp_trains_are_fully_usable_in_python(tmp_path):
    events = make_ratings()
    matrix, _ = make_fields()
    y = events["rating"]
    result = run_probe(events, "train", path=tmp_path)
    assert result.returncode == 0, result.stderr
    actual = {
        line.split()[0]: np.array(line.split()[1:], float) for line in result.stdout.splitlines()
    }
    assert len(actual) == 9
    for name, numbers in actual.items():
        model = inshi.load(name)
        is_recommender = hasattr(model, "recommend")
        assert_allclose(
            predict_in_python(model, events if is_recommender else matrix), numbers, atol=1e-12
        )
        if is_recommender:
            assert len(model.update(events[:3].assign(user=99, weight=2)).recommend(99, 4)) == 4
        elif hasattr(model, "partial_fit"):
            model.partial_fit(matrix, np.sign(y - 10) if hasattr(model, "classes_") else y)
        model.save("again")
        repr(inshi.load("again"))
    assert max(compute_rmse(actual[name], y) for name in ("sgd", "ratings")) < 1.1 * NOISE
    assert min(np.mean((actual[name] > 0.5) == (y > 10)) for name in ("fields", "gibbs")) > 0.9
    assert_allclose(actual["ridge"], inshi.Ridge(2).fit(matrix, y).predict(matrix))


@pytest.fixture(scope="module")
def sanitized_probe():
    path = os.environ.get("INSHI_SANITIZED_PROBE")
    if not path:
        pytest.skip("INSHI_SANITIZED_PROBE is not set")
    binary = Path(path).read_bytes()
    is_sanitized = b"__asan_report_load" in binary and b"__ubsan_handle" in binary
    assert is_sanitized, f"{path} was not built with -fsanitize=address,undefined"
    return path


def corrupt_json(node, random):
    """Replace one value of `node`, at any depth. A larger subtree is more likely to be chosen."""
    keys = list(node) if isinstance(node, dict) else range(len(node))
    (key,) = random.choices(keys, [len(json.dumps(node[key])) // 20 + 1 for key in keys])
    if node[key] and isinstance(node[key], dict | list) and random.random() < 0.9:
        corrupt_json(node[key], random)
    else:
        sibling = node[random.choice(keys)]
        node[key] = random.choice([None, 0, -1, 1e300, "", "x", [], {}, True, sibling])


def corrupt_description(archive, random):
    description = json.loads(archive.get_text("model"))
    corrupt_json(description, random)
    archive.put_text("model", json.dumps(description))


def corrupt_integer_array(archive, random):
    arrays = re.findall(r'"array": "([^"]+)", "dtype": "(int\d+)"', archive.get_text("model"))
    name, dtype = random.choice(arrays)
    integers = getattr(archive, f"get_{dtype}")(name)
    integers[:: random.randint(1, 3)] = random.choice([-1, 0, 1, 7, 2**31 - 1, -(2**31)])


@pytest.mark.parametrize("name", ["fm", "contexts", "tags"])
def test_a_corrupt_model_with_a_valid_checksum_crashes_neither_loader(name, sanitized_probe):
    if name == "fm":
        features = [feature for group in FEATURES.values() for feature in group or []]
        model, rows, modes = fit_fm(FM_MODELS[5], features), X_NEW, [["predict"]]
    else:
        estimator, rows = RECOMMENDERS[name]
        model = clone(estimator).set_params(random_state=0, max_iter=2).fit(rows)
        modes = [["predict"], ["recommend", 3]]
    model.save("intact")

    seed, trial_count = map(int, os.environ.get("INSHI_FUZZ", "0 4000").split())
    random = Random(seed)
    Path("corrupt").mkdir()
    paths = [f"corrupt/{trial}" for trial in range(trial_count // 40)]
    for trial, path in enumerate(paths):
        archive = _core.Archive.load("intact", False)
        (corrupt_description if trial % 2 else corrupt_integer_array)(archive, random)
        archive.save(path)
        with contextlib.suppress(ValueError):
            inshi.load(path)

    for mode in modes:
        result = run_probe(rows[:20], *mode, path="corrupt", executable=sanitized_probe)
        assert "Sanitizer" not in result.stderr
        assert "runtime error" not in result.stderr
        assert result.returncode == 0, result.stderr
        outcomes = [line.split()[-1] for line in result.stderr.splitlines()]
        assert len(outcomes) == len(paths)
        assert set(outcomes) == {"served", "rejected"}


def test_the_examples_train_and_serve():
    def run_example(name, *arguments, text=""):
        command = [os.path.join(os.environ["INSHI_EXAMPLES"], name), *arguments]
        return subprocess.check_output(command, input=text, text=True)

    dump_svmlight_file(*make_fields(), "rows")
    run_example("train", "rows", "model")
    assert (
        compute_rmse(inshi.load("model").predict(make_fields(seed=1)[0]), make_fields(seed=1)[1])
        < 1.2 * NOISE
    )

    model = inshi.BiasedMF().fit(make_ratings(300))
    model.save("model")
    assert float(run_example("serve", "model", text="user=7\titem=film 31\n")) == model.predict(
        [[7, "film 31"]]
    )
    cells = run_example("serve", "model", "3", text="user=7\n").split("\t")[:3]
    assert [cell.split("=")[0] for cell in cells] == model.recommend(7, 3).item.tolist()


@pytest.mark.parametrize("dtype", [bool, int])
def test_true_is_one_and_false_is_zero(dtype):
    labels = np.arange(200) % 2
    model = inshi.FMRegressor(random_state=0).fit({"new": labels.astype(dtype)}, 10.0 * labels)
    for queries in ([False, True], [0, 1], [0.0, 1.0], ["0", "1.0"]):
        assert_allclose(predict_in_cpp(model, pd.DataFrame({"new": queries})), [0, 10], atol=0.1)


@pytest.mark.parametrize(("strings", "query"), [(["0", "1"], True), (["False", "True"], 1)])
def test_a_boolean_that_was_fitted_as_another_string_is_rejected(strings, query):
    inshi.FMRegressor().fit({"new": strings}, [0, 10]).save("model")
    assert "pass it as a string too" in run_probe(pd.DataFrame({"new": [query]}), "predict").stderr


def test_free_text_is_split_as_in_python():
    training, rows = (
        pd.DataFrame({"t": [re.sub("[\t\n\r]", " ", text) for text in make_texts(80, seed)]})
        for seed in (0, 1)
    )
    model = inshi.FMRegressor(2, encoder=inshi.Encoder([inshi.Text("t")]), max_iter=3)
    model.fit(training, Y[: len(training)])
    assert_allclose(predict_in_cpp(model, rows), model.predict(rows), rtol=TOLERANCE)
