"""An FM with offsets or many classes serves alike from Python, the command line, C++ and ONNX."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss
from test_cpp import predict_in_cpp
from test_onnx import run_graph

import inshi
from interfaces import get_command_error, get_command_json, requires_probe, run_command
from planted import make_claims, make_classes


@pytest.fixture(autouse=True)
def change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_table(seed=0, row_count=200):
    table, amounts, _ = make_claims(row_count, 1.5, seed)
    return table.assign(shift=np.sin(np.arange(row_count))), amounts


def run_onnx(model, rows, **options):
    exported = inshi.to_onnx(model, **options)
    names = [graph_input.name for graph_input in exported.graph.input]
    return run_graph(exported, {name: rows[name].to_numpy() for name in names})


@pytest.fixture(scope="module", params=["mcmc", "tweedie", "field-aware"])
def regressor(request):
    table, amounts = make_table()
    if request.param == "mcmc":
        return inshi.FMRegressor(2, n_draws=3, random_state=0).fit(table, amounts, offset="shift")
    model_type = inshi.FMRegressor if request.param == "tweedie" else inshi.FFMRegressor
    model = model_type(2, loss="tweedie", power=1.2, max_iter=10, random_state=0)
    return model.fit(table, amounts, offset="shift", exposure="years")


@requires_probe
def test_cpp_adds_the_offsets(regressor):
    rows = make_table(1, 12)[0]
    assert_allclose(predict_in_cpp(regressor, rows), regressor.predict(rows), 1e-4)
    expected = regressor.predict(rows, offset=rows["shift"] + 0.5)
    assert_allclose(predict_in_cpp(regressor, rows, "outputs"), expected, 1e-4)


def test_onnx_adds_the_offsets(regressor):
    rows = make_table(1, 12)[0]
    assert_allclose(run_onnx(regressor, rows), regressor.predict(rows), 1e-4)
    expected = regressor.predict(rows, offset=rows["shift"] + 2)
    assert_allclose(run_onnx(regressor, rows.assign(offset=2.0), offset=True), expected, 1e-4)


def test_predict_command_adds_the_offsets(regressor):
    regressor.save("m")
    assert inshi.load("m").get_params() == regressor.get_params()
    rows = make_table(1, 12)[0]
    rows.to_csv("rows.csv", index=False)
    rows.to_parquet("rows.parquet")
    for path in ("rows.csv", "rows.parquet"):  # the direct path and the general one
        output = pd.read_csv(io.StringIO(run_command(f"predict m {path}").stdout))
        assert_allclose(output["prediction"], regressor.predict(rows), 1e-8)


def test_fit_command_takes_an_exposure():
    for seed, path in enumerate(["train.csv", "next.csv"]):
        table, amounts = make_table(seed)
        table.assign(y=amounts).to_csv(path, index=False)
    flags = "--loss tweedie --power 1.2 --exposure Years --ignore shift --max-iter 10"
    assert get_command_json(f"fit train.csv {flags} --out m")["exposure"] == "years"
    expected = inshi.evaluate(inshi.load("m"), (table, amounts))
    assert get_command_json("evaluate m next.csv") == pytest.approx(expected | {"rows": 200})
    comparison = get_command_json(f"compare train.csv --test next.csv --model fm {flags}")
    assert comparison[0]["tweedie_deviance"] == pytest.approx(expected["tweedie_deviance"])
    for arguments in (f"{flags} --stream --validation next.csv", "--warm-start m --allow-repeats"):
        assert get_command_json(f"fit train.csv {arguments} --out m2")["exposure"] == "years"
    message = get_command_error("fit next.csv --warm-start m --exposure shift --out m2")
    assert "cannot change the exposure column from 'years' to 'shift'" in message


@pytest.fixture(scope="module", params=["mcmc", "hinge", "field-aware", "compressed"])
def classifier(request):
    options = {"max_iter": 10, "random_state": 0}
    if request.param == "field-aware":
        model = inshi.FFMClassifier(2, normalize=True, **options)
    elif request.param == "hinge":
        model = inshi.FMClassifier(2, loss="hinge", degree=3, **options)
    else:
        model = inshi.FMClassifier(2, solver="mcmc", n_draws=3, **options)
    model.fit(*make_labeled_table())
    return model.compress(4) if request.param == "compressed" else model


def make_labeled_table(seed=0, row_count=200):
    table, labels, _ = make_classes(row_count, seed)
    return table.assign(price=np.cos(np.arange(row_count)) + 5), labels


@requires_probe
def test_cpp_gives_every_class(classifier):
    rows = make_labeled_table(1, 12)[0]
    expected = classifier.predict_proba(rows)
    assert_allclose(predict_in_cpp(classifier, rows, "outputs"), expected.ravel(), 1e-4)
    assert_allclose(predict_in_cpp(classifier, rows), expected.argmax(axis=1))


def test_onnx_gives_every_class(classifier):
    rows = make_labeled_table(1, 12)[0]
    assert_allclose(run_onnx(classifier, rows), classifier.predict_proba(rows), 1e-4, strict=True)


def test_command_line_classifies_a_target_of_many_labels():
    for seed, path in enumerate(["train.csv", "next.csv"]):
        table, labels = make_labeled_table(seed)
        table.assign(y=labels).to_csv(path, index=False)
    assert get_command_json("fit train.csv --max-iter 10 --out m")["classes"] == list("abcd")
    assert get_command_json("info m")["model"] == "fm-classifier"
    model = inshi.load("m")
    output = pd.read_csv(io.StringIO(run_command("predict m next.csv").stdout))
    assert output.pop("class").tolist() == model.predict(table).tolist()
    assert list(output) == [f"probability_{label}" for label in "abcd"]
    assert_allclose(output, model.predict_proba(table), 1e-8)

    expected = log_loss(labels, model.predict_proba(table))
    assert get_command_json("evaluate m next.csv")["log_loss"] == pytest.approx(expected)
    comparison = get_command_json("compare train.csv --test next.csv --model fm --max-iter 10")
    assert comparison[0]["log_loss"] == pytest.approx(expected)
    for arguments in ("--model ffm --stream --validation train.csv", "--warm-start m"):
        assert get_command_json(f"fit next.csv {arguments} --out m2")["classes"] == list("abcd")
    message = get_command_error("fit train.csv --model fm-regressor --out m2")
    assert "column 'y' has 4 different labels" in message
