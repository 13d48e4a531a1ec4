"""`inshi libfm` follows libFM's flags, penalties, log and text model."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import dump_svmlight_file

import inshi
from interfaces import run_command
from planted import NOISE, compute_rmse, make_fields

TRAIN, TEST = make_fields(6000, count=3), make_fields(800, count=3, seed=1)
METHOD_FLAGS = {
    "mcmc": "",
    "als": "-regular 0,1,1",
    "sgd": "-learn_rate 0.03 -regular '0;0.001;0.001'",
    "sgda": "-learn_rate 0.03 -validation validation",
}
TEXT_MODEL = "#global bias W0\n0.5\n#unary interactions Wj\n1\n2\n3\n"
TEXT_MODEL += "#pairwise interactions Vj,f\n1 2\n3 4\n5 6\n"


@pytest.fixture(autouse=True)
def input_files(working_directory):
    for name, rows in {
        "train": TRAIN,
        "test": TEST,
        "validation": make_fields(800, 3, seed=2),
    }.items():
        dump_svmlight_file(*rows, name)


def run_libfm(flags, exit_code=0):
    result = run_command(f"libfm -train train --test test -seed 1 {flags}", exit_code)
    return result.stderr if exit_code else result.stdout


def parse_log(output):
    return np.array(re.findall(r"(?m)^#Iter= *(\d+)\tTrain=(\S+)\tTest=(\S+)$", output), float)


def fit_and_load(flags):
    run_libfm(f"-task r -save_model model {flags}")
    return inshi.load("model")


@pytest.mark.parametrize("method", METHOD_FLAGS)
@pytest.mark.parametrize("task", "rc")
def test_log_matches_the_predictions_and_both_are_accurate(method, task):
    flags = f"-task {task} -method {method} {METHOD_FLAGS[method]} -dim 1,1,4 -iter 60"
    log = parse_log(run_libfm(f"{flags} -out out -rlog log"))
    out, y = np.loadtxt("out"), TEST[1]
    metric = compute_rmse(out, y) if task == "r" else np.mean((out > 0.5) == (y > 0))
    assert metric < 1.2 * NOISE if task == "r" else metric > 0.86
    low, high = (TRAIN[1].min(), TRAIN[1].max()) if task == "r" else (0, 1)
    assert low - 1e-5 <= out.min() < out.max() <= high + 1e-5
    assert log[:, 0].tolist() == list(range(60))
    assert_allclose(log[-1, 2], metric, 1e-4)
    assert_allclose(pd.read_csv("log", sep="\t")["rmse" if task == "r" else "accuracy"], log[:, 2])


def test_als_without_factors_is_ridge_with_each_groups_penalty():
    np.savetxt("groups", np.arange(90) // 60, "%d")
    model = fit_and_load("-method als -dim 1,1,0 -iter 200 -meta groups -regular 0,50,400,0,0")
    X = np.column_stack([np.ones(6000), TRAIN[0].toarray()])
    expected = np.linalg.solve(X.T @ X + np.diag([0] + [50] * 60 + [400] * 30), X.T @ TRAIN[1])
    assert_allclose([model.intercept_, *model.coef_], expected, atol=2e-3)


def test_sgd_takes_libfms_steps():
    Path("model").write_text(TEXT_MODEL)
    Path("train").write_text("20 0:1 1:1\n9 2:1\n")
    Path("test").write_text("0 0:1\n")
    model = fit_and_load(
        "-method sgd -dim 0,1,2 -iter 1 -learn_rate 0.001 -regular 0,2,3 -load_model model"
    )
    errors = np.array([5.5, 5.5, 5.5])
    w, V = np.array([1, 2, 3]), np.array([[1, 2], [3, 4], [5, 6]])
    assert_allclose(model.coef_ - w, 0.001 * (errors - 2 * w), rtol=0.02, atol=2e-5)
    assert_allclose(
        model.factors_ - V, 0.001 * (5.5 * np.array([V[1], V[0], [0, 0]]) - 3 * V), 0.02
    )


@pytest.mark.parametrize("method", ["als", "sgd"])
@pytest.mark.parametrize("dim", ["1,1,3", "0,1,3", "1,0,3", "0,0,3", "1,1,0", "1,0,0"])
def test_text_model_has_the_enabled_terms_and_predicts_the_same(method, dim):
    flags = f"-method {method} {METHOD_FLAGS[method]} -dim {dim}"
    model = fit_and_load(f"{flags} -iter 5 -out out")
    text, out = Path("model").read_text(), np.loadtxt("out")
    assert ["#global bias W0\n" in text, "#unary interactions Wj\n" in text] == [
        dim[0] == "1",
        dim[2] == "1",
    ]
    assert_allclose(model.predict(TEST[0]).clip(TRAIN[1].min(), TRAIN[1].max()), out, atol=1e-5)
    run_libfm(f"-task r {flags} -iter 0 -load_model model -out reloaded")
    assert_allclose(np.loadtxt("reloaded"), out, atol=1e-5)


def test_training_resumes_from_a_loaded_model():
    flags = "-task r -method als -regular 0,1,1"
    uninterrupted = parse_log(run_libfm(f"{flags} -iter 6"))
    run_libfm(f"{flags} -iter 3 -save_model model")
    assert_allclose(
        parse_log(run_libfm(f"{flags} -iter 3 -load_model model"))[:, 1:],
        uninterrupted[3:, 1:],
        1e-3,
    )


@pytest.mark.parametrize(
    "text", [TEXT_MODEL, "\ufeff" + TEXT_MODEL.replace("\n", " \r\n"), TEXT_MODEL[:-1]]
)
def test_load_imports_a_text_model(text):
    Path("model").write_bytes(text.encode())
    inshi.load("model").save("converted")
    assert_allclose(inshi.load("converted").predict([[1, 0, 2]]), 0.5 + 7 + 2 * 17)
    dump_svmlight_file([[0.1, 0, 0]], [1], "test")
    dump_svmlight_file([[0, 1, 0]], [1], "train")
    run_libfm("-task c -method sgd -dim 1,1,2 -iter 0 -load_model model -out out")
    assert_allclose(np.loadtxt("out"), expit(0.6), 1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT_MODEL[:-4], "3 weights, but factors for 2"),
        (TEXT_MODEL[:-2], "number of columns changed"),
        (TEXT_MODEL.replace("3 4", "3 nan"), "row 1 has nan"),
        (TEXT_MODEL[:40], "each heading once"),
    ],
)
def test_corrupt_text_model_is_rejected(text, message):
    Path("model").write_text(text)
    with pytest.raises(ValueError, match=f"model: .*{message}"):
        inshi.load("model")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-task r -relation a,b", "--user-features"),
        ("-task r -cache_size 1000", "inshi fit --stream"),
        ("-task r -speed 1", "'-speed' is not one of libFM's flags"),
        ("", "-task is required"),
        ("-task r -method sgda", "-validation is required"),
        ("-task r -dim 1,8", "-dim takes numbers such as 1,1,8"),
        ("-task r -method als -regular 1,2", "1 value, 3, or"),
        ("-task r -save_model m", "cannot hold mcmc"),
        ("-task r -out test", "would overwrite the input file"),
        ("-task r -meta absent", "absent: No such file"),
        ("-task r -method sgd -learn_rate 5", "diverged"),
    ],
)
def test_invalid_flags_give_a_message_and_a_non_zero_exit_code(flags, message):
    assert message in run_libfm(flags, exit_code=1)
