"""Model files with 16-bit factors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open

import inshi
from families import compute_scores
from interfaces import get_command_error, predict_with_cpp, requires_probe, run_command
from planted import make_fields, make_ratings
from saved_models import FIXTURE_DIRECTORY, make_table

ROWS = make_table(20, 0).drop(columns="rating")
NAMES = [
    "fm-sgd",
    "fm-mcmc",
    "fm-degree-3",
    "ffm-classifier",
    "biased-mf-mcmc",
    "svdpp",
    "nmf",
    "implicit-als",
    "fm-ranker-context",
    "fpmc",
    "pitf",
    "hybrid",
]


@pytest.fixture(autouse=True)
def change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_arrays(path):
    with safe_open(path, "numpy") as file:
        return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


@pytest.mark.parametrize("name", NAMES)
def test_only_factors_change_and_by_the_documented_formula(name):
    model = inshi.load(FIXTURE_DIRECTORY / f"{name}.inshi")
    model.save("exact")
    model.save("narrow", dtype="float16")
    loaded = inshi.load("narrow", mmap=True)
    loaded.save("widened")
    exact, narrow, widened = map(read_arrays, ("exact", "narrow", "widened"))
    assert widened.keys() == exact.keys()
    factor_names = {key for key in narrow if narrow[key].dtype == np.float16}
    assert factor_names >= {key for key in exact if key.endswith(".factors")} != set()
    for key in exact.keys() - factor_names:
        assert_array_equal(widened[key], exact[key], err_msg=key)
    for key in factor_names:
        exponents = narrow[f"{key}.exponents"].astype(int)[:, None]
        rows = np.ldexp(narrow[key].reshape(len(exponents), -1).astype(float), exponents - 141)
        assert_array_equal(widened[key].ravel(), rows.ravel().astype(np.float32))
        assert_allclose(widened[key], exact[key], rtol=2**-11, atol=1e-11)
    assert_allclose(compute_scores(loaded, ROWS), compute_scores(model, ROWS), atol=0.02)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_columns_in_extreme_units_keep_their_interactions(scale):
    X, y = make_fields(600)
    X = X.multiply(np.where(np.arange(X.shape[1]) < 30, scale, 1)).tocsr()
    model = inshi.FMRegressor(4, solver="sgd", regularization=1e-30, max_iter=5, random_state=0)
    model.fit(X, y).save("narrow", dtype=np.float16)
    assert_allclose(inshi.load("narrow").factors_, model.factors_, rtol=2**-11)


@requires_probe
def test_command_line_writes_a_file_that_cpp_and_python_score_alike(tmp_path):
    ratings = make_ratings(600)
    ratings.to_csv("ratings.csv", index=False)
    command = "fit ratings.csv --model biased-mf --n-factors 64 --solver als --max-iter 2"
    run_command(f"{command} --no-save-history --out exact")
    run_command(f"{command} --no-save-history --out narrow --save-dtype float16")
    assert (tmp_path / "narrow").stat().st_size < 0.65 * (tmp_path / "exact").stat().st_size
    pairs = ratings[["user", "item"]][:20].astype(str)
    expected = inshi.load("narrow").predict(pairs)
    assert_array_equal(predict_with_cpp("narrow", pairs.to_dict("records")), expected)


def test_corrupt_file_is_rejected_even_if_mapped(tmp_path):
    X, y = make_fields(300, size=1000)
    inshi.FMRegressor(solver="sgd", max_iter=1).fit(X, y).save("narrow", dtype="float16")
    content = bytearray((tmp_path / "narrow").read_bytes())
    content[content.index(read_arrays("narrow")["fm.factors"].tobytes()) + 5000] ^= 1
    (tmp_path / "narrow").write_bytes(content)
    with pytest.raises(ValueError, match="checksum"):
        inshi.load("narrow", mmap=True)


def test_invalid_requests_write_nothing(tmp_path):
    with pytest.raises(ValueError, match="dtype must be one of 'float32', 'float16', got 'int8'"):
        inshi.load(FIXTURE_DIRECTORY / "nmf.inshi").save("narrow", dtype="int8")
    with pytest.raises(ValueError, match="the model has none"):
        inshi.load(FIXTURE_DIRECTORY / "ease.inshi").save("narrow", dtype="float16")
    pd.DataFrame({"x": [1.5, 2.5, 4], "y": [1, 2, 3]}).to_csv("rows.csv", index=False)
    error = get_command_error("fit rows.csv --model ridge --save-dtype float16 --out narrow")
    assert "--save-dtype does not apply to ridge" in error
    assert not (tmp_path / "narrow").exists()
