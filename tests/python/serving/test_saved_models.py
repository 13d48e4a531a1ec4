"""Files that earlier versions saved still load. If one fails, fix the loader and not the file."""

import io
import json
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from test_cpp import run_probe

import inshi
from families import LINEAR, MODELS, compute_scores
from saved_models import FIXTURE_DIRECTORY, compute_predictions, make_targets

NAMES = sorted(path.stem for path in FIXTURE_DIRECTORY.glob("*.json"))
RECORDS = {name: json.loads((FIXTURE_DIRECTORY / f"{name}.json").read_text()) for name in NAMES}
FM_NAMES = [
    name for name in NAMES if RECORDS[name]["class"].endswith(("FMRegressor", "FMClassifier"))
]
RECOMMENDERS = [name for name in NAMES if "top item" in RECORDS[name]["answers"]]
#: Another instruction set rounds differently.
TOLERANCE = 2e-5


def load_fixture(name, **options):
    return inshi.load(FIXTURE_DIRECTORY / f"{name}.inshi", **options), pd.DataFrame(
        RECORDS[name]["rows"]
    )


def assert_outputs(actual, name):
    for key, expected in RECORDS[name]["answers"].items():
        if isinstance(expected[0], float):
            assert_allclose(actual[key], expected, TOLERANCE, TOLERANCE, err_msg=key)
        else:
            assert_array_equal(actual[key], expected, key)


def test_every_public_model_has_a_file():
    savable = {name for name in inshi.__all__ if hasattr(getattr(inshi, name), "save")}
    assert savable == {record["class"] for record in RECORDS.values()}
    assert MODELS.keys() <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("mmap", [False, True])
def test_outputs_are_unchanged_also_after_saving_again(name, mmap, tmp_path):
    model, rows = load_fixture(name, mmap=mmap)
    assert type(model) is getattr(inshi, RECORDS[name]["class"])
    assert_outputs(compute_predictions(model, rows), name)
    model.save(tmp_path / "again")
    assert_outputs(compute_predictions(inshi.load(tmp_path / "again"), rows), name)


def test_multiclass_fm_resumes_training():
    model, rows = load_fixture("fm-multiclass")
    before = model.predict_proba(rows)[:, 2].mean()
    labels = [2] * (len(rows) - 2) + [0, 1]
    warm_started = clone(model).fit(rows, labels, init_model=model)
    for updated in (warm_started, model.partial_fit(rows, labels)):
        assert updated.predict_proba(rows)[:, 2].mean() > before


@pytest.mark.parametrize("name", [name for name in FM_NAMES if name != "fm-multiclass"])
def test_fm_resumes_training(name):
    model, rows = load_fixture(name)
    y, before = make_targets(model, rows), compute_scores(model, rows)
    flipped = np.where(y == "yes", "no", "yes") if is_classifier(model) else y + 5
    direction = np.where(flipped == "yes", 1, -1) if is_classifier(model) else 1
    model.set_params(**{"solver": "sgd"} if "solver" in model.get_params() else {})
    warm_started = clone(model).fit(rows, flipped, init_model=model)
    for updated in (warm_started, model.partial_fit(rows, flipped)):
        assert np.mean(direction * (compute_scores(updated, rows) - before)) > 0


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_recommender_folds_in_a_new_user(name):
    model, rows = load_fixture(name)
    known = rows[rows["user"].isin(model.user_ids_)]
    before = model.recommend(known, 3).item
    new = rows[rows["item"].isin(model.item_ids_)][:2].assign(user=99, page=0)
    top = model.update(new).recommend(new[:1], 99, exclude_seen=True)
    assert set(top.item) == set(model.item_ids_) - set(new["item"])
    assert not top.fallback.any()
    if name != "popularity":  # whose scores every update changes
        assert_array_equal(model.recommend(known, 3).item, before)


@pytest.mark.parametrize("name", LINEAR)
def test_a_linear_model_keeps_its_names(name):
    model, rows = load_fixture(name)
    by_name = model.intercept_ + sum(rows[key] * value for key, value in model.named_coef_.items())
    assert_allclose(by_name, RECORDS[name]["answers"]["predictions"])


@pytest.mark.skipif("INSHI_PROBE" not in os.environ, reason="INSHI_PROBE is not set")
@pytest.mark.parametrize("name", [name for name in NAMES if RECORDS[name]["class"] != "Encoder"])
def test_cpp_gives_the_recorded_outputs(name):
    rows, expected = pd.DataFrame(RECORDS[name]["rows"]).astype(object), RECORDS[name]["answers"]

    def serve(*arguments):
        result = run_probe(rows, *arguments, path=FIXTURE_DIRECTORY / f"{name}.inshi")
        assert result.returncode == 0, result.stderr
        return pd.read_csv(io.StringIO(result.stdout), sep="\t", header=None)

    is_binary = "Classifier" in RECORDS[name]["class"] and len(expected["scores"]) == len(rows)
    numbers = "scores" if is_binary else "predictions"
    assert_allclose(serve("predict")[0], expected.get("chances", expected[numbers]), atol=TOLERANCE)
    if name in RECOMMENDERS:
        top = serve("recommend", 3)
        assert top[1].tolist() == expected["top item"]
        assert_allclose(top[2], expected["top score"], atol=TOLERANCE)
