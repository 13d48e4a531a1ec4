"""One file of a linear model serves raw rows alike from Python, the command line, C++ and ONNX."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_cpp import predict_in_cpp, run_probe
from test_onnx import pad_rows, run_graph

import inshi
from glm_problems import FAMILIES, make_glm, make_policies, make_problem
from interfaces import get_command_error, get_command_json, requires_probe, run_command

FLAGS = {
    "gaussian": "--model elastic-net --offset shift --ignore years",
    "binomial": "--model logistic --offset shift --ignore years",
    "multinomial": "--model logistic --ignore years,shift",
    "poisson": "--model poisson --exposure years --offset shift",
    "gamma": "--model gamma --ignore years,shift",
    "tweedie": "--model tweedie --power 1.5 --exposure Years --ignore shift",
    "cox": "--model cox --time days --event died --strata is_new --ignore years,shift",
}
ARGUMENTS = {
    "gaussian": {"offset": "shift"},
    "binomial": {"offset": "shift"},
    "poisson": {"offset": "shift", "exposure": "years"},
    "tweedie": {"exposure": "years"},
    "cox": {"strata": "is_new"},
}


@pytest.fixture(autouse=True)
def change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_table(family, seed=0):
    table, y = make_policies(family, 120, seed)
    table = table.assign(years=np.linspace(0.5, 2, 120), shift=np.sin(np.arange(120)))
    table["brand"] = "b" + table["brand"].astype(str)
    return table, np.array(["low", "mid", "top"])[y] if "nomial" in family else y


def fit_model(family):
    table, y = make_table(family)
    arguments = ARGUMENTS.get(family, {})
    table = table.drop(columns=list({"years", "shift"} - set(arguments.values())))
    return make_glm(family, alpha=0.02, l1_ratio=0.5).fit(table, y, **arguments)


def make_queries():
    rows = make_table("poisson", 1)[0][:12]
    rows.loc[:1, "town"] = ["Rome", None]
    return rows


def predict_outputs(model, X, *offsets):
    if not hasattr(model, "classes_"):
        return model.predict(X, *offsets)
    probabilities = model.predict_proba(X, *offsets)
    return probabilities[:, 1] if len(model.classes_) == 2 else probabilities


@requires_probe
@pytest.mark.parametrize("family", FAMILIES)
def test_cpp_matches_python(family):
    model, rows = fit_model(family), make_queries()
    expected = predict_outputs(model, rows)
    offsets = 0.5 + rows["shift"] if model.offset_column_ else 0.5
    shifted = predict_outputs(model, rows, offsets)
    assert_allclose(predict_in_cpp(model, rows, "outputs"), shifted.ravel(), 1e-12)
    if family == "multinomial":
        expected = expected.argmax(axis=1)
    assert_allclose(predict_in_cpp(model, rows), expected, 1e-12)


@requires_probe
def test_cpp_rejects_a_zero_exposure():
    fit_model("poisson").save("model")
    assert (
        "'years' must be above zero" in run_probe(make_queries().assign(years=0), "predict").stderr
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_onnx_matches_python(family):
    model, rows = fit_model(family), make_queries()
    exported = inshi.to_onnx(model)
    columns = rows.fillna({"town": ""})
    inputs = {
        name: columns[name].to_numpy(object if name in ("town", "brand") else float)
        for name in (graph_input.name for graph_input in exported.graph.input)
    }
    assert_allclose(run_graph(exported, inputs), predict_outputs(model, rows), 1e-10, strict=True)


@pytest.mark.parametrize("family", ["multinomial", "poisson"])
def test_onnx_takes_a_matrix_and_an_offset(family):
    X, y = make_problem(family)
    model = make_glm(family).fit(X, y)
    offsets = np.random.default_rng(0).normal(size=predict_outputs(model, X).shape)
    for inputs, is_sparse in (({"X": X}, False), (pad_rows(X), True)):
        exported = inshi.to_onnx(model, sparse=is_sparse, offset=True)
        actual = run_graph(exported, inputs | {"offset": offsets})
        assert_allclose(actual, predict_outputs(model, X, offsets), 1e-10)


def write_table(family, path, seed=0):
    table, y = make_table(family, seed)
    labels = {"days": y[:, 0], "died": y[:, 1]} if family == "cox" else {"y": y}
    table.assign(**labels).to_csv(path, index=False)
    return table, y


@pytest.mark.parametrize("family", FAMILIES)
def test_command_line_matches_python(family):
    write_table(family, "train.csv")
    run_command(f"fit train.csv {FLAGS[family]} --alpha 0.02 --l1-ratio 0.5 --out m")
    model, rows = fit_model(family), make_queries()
    assert list(get_command_json("info m")["coefficients"]) == list(model.named_coef_)
    rows.to_csv("rows.csv", index=False)
    rows.to_parquet("rows.parquet")
    for path in ("rows.csv", "rows.parquet"):  # the direct path and the general one
        output = pd.read_csv(io.StringIO(run_command(f"predict m {path}").stdout))
        if "nomial" in family:
            assert_array_equal(output.pop("class"), model.predict(rows))
        assert_allclose(output.squeeze(), predict_outputs(model, rows), 1e-8)

    expected = inshi.evaluate(model, write_table(family, "test.csv", 2))
    assert get_command_json("evaluate m test.csv") == pytest.approx(expected | {"rows": 120})
    comparison = get_command_json(
        f"compare train.csv --test test.csv {FLAGS[family]} --alpha 0.02 --l1-ratio 0.5"
    )
    assert {name: comparison[0][name] for name in expected} == pytest.approx(expected)
    assert list(comparison[1]) == list(comparison[0])


def test_command_line_ids_are_categories_even_if_they_are_fractions():
    write_table("poisson", "train.csv")
    flags = "train.csv --model poisson --ids power"
    assert "power is missing" in get_command_json(f"fit {flags} --out m")["coefficients"]
    expected = get_command_json("evaluate m train.csv")["rmse"]
    assert get_command_json(f"compare {flags} --test train.csv")[0]["rmse"] == expected


def test_command_line_shuffles_the_folds_by_its_seed():
    table, y = write_table("poisson", "train.csv")
    options = {"l1_ratio": 1, "alphas": 5, "feature_groups": "columns", "bounds": {"age": (0, 1)}}
    flags = """--l1-ratio 1 --alphas 5 --feature-groups columns --bounds '{"age": [0, 1]}'"""
    for flag, shuffle in (("--seed 3", True), ("--shuffle false", False)):
        run_command(f"fit train.csv --model poisson-cv {flags} {flag} --out m")
        expected = inshi.PoissonRegressorCV(shuffle=shuffle, random_state=3, **options)
        assert_allclose(inshi.load("m").cv_mean_, expected.fit(table, y).cv_mean_)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model fm-classifier --offset shift", "--offset does not apply to fm-classifier"),
        ("--model logistic --exposure years", "--exposure does not apply to logistic"),
        ("--model poisson --strata town", "--strata does not apply to poisson"),
        ("--model poisson --exposure shift", "exposure must be above zero, but is 0 at row 0"),
        ("--model poisson --offset power", "column 'power' has no value at row 5"),
        ("--model cox --time y", "pass --event to say which is the event"),
    ],
)
def test_command_line_errors_name_the_cause(flags, message):
    write_table("poisson", "train.csv")
    assert message in get_command_error(f"fit train.csv {flags} --out m")
