"""A file with cells such as NA gives the same predictions, whichever library reads it."""

import csv

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import inshi
from inshi import Encoder, History, MultiHot, OneHot
from inshi.encoding import MISSING_TOKENS
from interfaces import predict_with_command, predict_with_cpp, requires_probe, run_command

FEATURES = {
    "one-hot": OneHot("x"),
    "infrequent": OneHot("x", min_count=3),
    "hashed": OneHot("x", hash_buckets=1000),
    "multi-hot": MultiHot("x", min_count=3),
    "hashed multi-hot": MultiHot("x", hash_buckets=1000),
    "history": History("item", by="x"),
}
SERVED_CELLS = ["oak", "elm|oak", "new", "NA|oak", *MISSING_TOKENS]


def write_table(path, cells):
    with open(path, "w", newline="") as file:
        rows = [(cell, f"i{len(cell)}", 10 * len(cell)) for cell in cells]
        csv.writer(file).writerows([("x", "item", "y"), *rows])
    return path


@pytest.fixture(
    params=[(pd.read_csv, "NA"), (inshi.read_table, "None"), (pl.read_csv, "oak")],
    ids=["pandas", "inshi", "no token"],
)
def training_table(request, tmp_path):
    read, token = request.param
    return read(write_table(tmp_path / "train.csv", ["oak", "elm|oak", token] * 9 + ["NA|ash"]))


def fit_model(feature, table):
    model = inshi.FMRegressor(0, solver="als", regularization=0.01, encoder=Encoder([feature]))
    return model.fit(table, table["y"])


def test_the_tokens_are_those_of_pandas():
    assert set(MISSING_TOKENS) == pd._libs.parsers.STR_NA_VALUES


@requires_probe
@pytest.mark.parametrize("name", FEATURES)
def test_every_reader_gives_the_same_predictions(name, training_table, tmp_path):
    model = fit_model(FEATURES[name], training_table)
    model.save(model_path := tmp_path / "model")
    path = write_table(tmp_path / "test.csv", SERVED_CELLS)
    expected = model.predict(pd.read_csv(path))
    assert_allclose(model.predict(pl.read_csv(path)), expected)
    assert_allclose(predict_with_command(model_path, path), expected, 1e-6)
    rows = [{"x": cell} for cell in SERVED_CELLS]
    assert_allclose(predict_with_cpp(model_path, rows), expected, 1e-6)


@pytest.mark.parametrize("name", ["one-hot", "infrequent", "multi-hot"])
def test_onnx_gives_the_same_predictions(name, training_table):
    model = fit_model(FEATURES[name], training_table)
    cells = [[*cell.split("|"), ""][:2] if "multi" in name else cell for cell in SERVED_CELLS]
    session = onnxruntime.InferenceSession(inshi.to_onnx(model).SerializeToString())
    (actual,) = session.run(None, {"x": np.array(cells, object)})
    assert_allclose(actual, model.predict({"x": SERVED_CELLS}), 1e-5)


@pytest.mark.parametrize("options", [[], ["--stream"]])
def test_a_category_from_the_command_line_is_found_from_pandas(options, tmp_path):
    path = write_table(tmp_path / "train.csv", ["oak", "walnut", "NA"] * 40)
    model_path = str(tmp_path / "model")
    run_command(["fit", str(path), "--ignore", "item", "--out", model_path, *options])
    assert_allclose(inshi.load(model_path).predict(pd.read_csv(path))[:3], [30, 60, 20], atol=2)


@pytest.mark.parametrize("feature", [OneHot("x"), OneHot("x", hash_buckets=1000), MultiHot("x")])
def test_tokens_that_fit_distinguished_stay_distinct(feature):
    rows = Encoder([feature]).fit_transform({"x": ["NA", "null", "ZA", None]}).toarray()
    assert len(np.unique(rows, axis=0)) == 4


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (None, "NA", ["x=a", "x is missing"]),
        ("NA", None, ["x=NA", "x=a"]),
        ("NA", "null", ["x=NA", "x=a", "x=null"]),
        ("a", "NA", ["x=NA", "x=a"]),
    ],
)
def test_a_batch_from_another_reader_adds_no_column(first, second, expected):
    model = inshi.FMRegressor(encoder=Encoder([OneHot("x")]))
    for cell in (first, second):
        model.partial_fit({"x": ["a", cell]}, [1, 2])
    assert model.encoder_.get_feature_names_out().tolist() == expected


@requires_probe
@pytest.mark.parametrize("token", ["NA", None])
def test_tokens_are_inferred_for_a_model_file_without_them(token, tmp_path):
    model = fit_model(OneHot("x"), {"x": ["a", token] * 9, "y": [1, 5] * 9})
    del model.encoder_.features_[0].missing_tokens_
    model.save(tmp_path / "model")
    cells = ["NA", "None", ""]
    assert_allclose(inshi.load(tmp_path / "model").predict({"x": cells}), 5, 0.01)
    assert_allclose(predict_with_cpp(tmp_path / "model", [{"x": cell} for cell in cells]), 5, 0.01)


def test_users_named_like_tokens_keep_their_histories():
    events = {"user": ["NA", "null", "ann"], "item": ["a", "b", "c"]}
    assert_array_equal(
        Encoder([History("item", "user")]).fit_transform(events).toarray(), np.eye(3)
    )


@requires_probe
def test_a_missing_user_of_a_recommender_is_the_user_named_like_a_token(tmp_path):
    events = {"user": ["NA", "NA", "bob", "bob"], "item": list("abab"), "rating": [5, 4, 1, 2]}
    model = inshi.BiasedMF(n_factors=0, regularization=0.01).fit(events)
    assert_allclose(model.predict({"user": [None, "NA"], "item": ["a", "a"]}), 4.5, 0.02)
    model.save(tmp_path / "model")
    assert_allclose(predict_with_cpp(tmp_path / "model", [{"user": "", "item": "a"}]), 4.5, 0.02)
