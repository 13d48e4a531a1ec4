"""Saving, loading and pickling."""

import json
import pickle
import resource
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors import safe_open

import inshi
from inshi import FMClassifier, FMRegressor, _core
from planted import make_events, make_fields


@pytest.fixture(scope="module")
def data():
    X, y = make_events(800)
    return X.assign(time=np.arange(800).astype("datetime64[D]"), tags="a|b", price=y / 7), y


@pytest.fixture(scope="module")
def model(data):
    features = [
        inshi.OneHot("user", min_count=25),
        inshi.OneHot("item", hash_buckets=50),
        inshi.MultiHot("tags"),
        inshi.Numeric("price"),
        inshi.Bins("time"),
        inshi.Calendar("time"),
        inshi.History("item", by="user"),
        inshi.LastItem("item", by="user", time="time"),
    ]
    options = {"class_weight": {"no": 2}, "regularization": {0: 3.5}, "random_state": 0}
    labels = np.where(data[1] > 0, "yes", "no")
    return FMClassifier(10, encoder=inshi.Encoder(features), **options).fit(data[0], labels)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.inshi")
    return tmp_path / "model.inshi"


@pytest.mark.parametrize("method", ["read", "map", "pickle"])
def test_restored_model_equals_the_original(model, data, path, method):
    copy = (
        pickle.loads(pickle.dumps(model))
        if method == "pickle"
        else inshi.load(path, mmap=method == "map")
    )
    assert_array_equal(copy.predict_proba(data[0]), model.predict_proba(data[0]))
    assert_array_equal(copy.predict(data[0]), model.predict(data[0]))
    assert repr(copy) == repr(model)
    assert copy.history_ == model.history_
    assert_array_equal(
        copy.encoder_.get_feature_names_out(), model.encoder_.get_feature_names_out()
    )


@pytest.mark.parametrize("estimator", [FMRegressor, FMClassifier])
def test_every_solvers_model_round_trips_and_resumes(solver, estimator, data, tmp_path):
    X, y = data[0], data[1] > 0
    model = estimator(3, solver=solver, max_iter=9, random_state=0).fit(X, y)
    model.save(tmp_path / "model")
    copies = [pickle.loads(pickle.dumps(model)), inshi.load(tmp_path / "model", mmap=True)]
    options = {"return_std": True} if solver == "mcmc" else {}
    for copy in copies:
        assert_array_equal(copy.predict(X, **options), model.predict(X, **options))
    for variant in (model, *copies):
        assert_array_equal(variant.set_params(solver="auto").partial_fit(X, y).coef_, model.coef_)


def test_training_resumes_from_a_mapped_file_without_modifying_it(tmp_path):
    X, y = make_fields()
    model = FMRegressor(random_state=0).partial_fit(X, y)
    model.save(path := tmp_path / "model")
    saved = path.read_bytes()
    resumed = inshi.load(path, mmap=True).partial_fit(X, y)
    assert_array_equal(resumed.predict(X), model.partial_fit(X, y).predict(X))
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    "labels",
    [[False, True], [-1, 1], [0.0, 1.0], *(np.array(["b", "é"], dtype) for dtype in "OUT")],
)
def test_classes_keep_their_type(tmp_path, labels):
    model = FMClassifier(random_state=np.random.RandomState(0)).fit(np.eye(2), labels)
    model.save(tmp_path / "model")
    assert_array_equal(inshi.load(tmp_path / "model").classes_, model.classes_, strict=True)


def test_an_encoder_is_saved_alone(model, data, tmp_path):
    model.encoder_.save(tmp_path / "encoder")
    assert (
        inshi.load(tmp_path / "encoder").transform(data[0]) != model.encoder_.transform(data[0])
    ).nnz == 0


def test_the_file_is_safetensors(model, path):
    with safe_open(path, "numpy") as file:
        assert_array_equal(file.get_tensor("fm.factors")[:, :10], model.factors_)
        assert json.loads(file.metadata()["model"])["type"] == "FMClassifier"


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda file: b"",
        lambda file: file[:-1],
        lambda file: file + b"\0",
        lambda file: file[:-9] + bytes([file[-9] ^ 1]) + file[-8:],
        lambda file: file.replace(b"yes", b"yep"),
        lambda file: pickle.dumps(FMRegressor()),
    ],
)
@pytest.mark.parametrize("mmap", [False, True])
def test_corrupt_file_is_rejected(path, corrupt, mmap):
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(ValueError, match=r"model\.inshi"):
        inshi.load(path, mmap=mmap)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"hash_buckets": 50', '"hash_buckets": 51'),
        ("FMClassifier", "Popen"),
        ("classes_", "other_"),
    ],
)
def test_inconsistent_file_is_rejected_despite_its_checksum(path, old, new):
    archive = _core.Archive.load(str(path), False)
    archive.put_text("model", archive.get_text("model").replace(old, new))
    archive.save(str(path))
    with pytest.raises(ValueError, match="not a usable inshi model"):
        inshi.load(path)


def test_a_failed_write_leaves_the_old_file(model, path):
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"model\.inshi"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_missing_paths_are_os_errors(model, tmp_path):
    for call in (inshi.load, model.save):
        with pytest.raises(FileNotFoundError, match="nowhere"):
            call(tmp_path / "nowhere/model")


def test_a_mapped_file_is_checked_only_at_the_ends_of_its_arrays(tmp_path):
    FMRegressor(64, max_iter=1, solver="sgd").fit(*make_fields(500)).save(
        path := tmp_path / "model"
    )
    corrupted = bytearray(path.read_bytes())
    corrupted[corrupted.index(inshi.load(path).factors_[30].tobytes())] ^= 1
    path.write_bytes(corrupted)
    assert inshi.load(path, mmap=True).factors_.shape == (60, 64)
    with pytest.raises(ValueError, match="checksum is wrong"):
        inshi.load(path)


def test_save_never_writes_what_load_would_reject(tmp_path):
    model = inshi.FMRegressor(2, max_iter=1).fit(np.eye(3), [1, 2, 3])
    model.save(path := tmp_path / "model")
    expected = path.read_bytes()
    model.n_features_in_ = 4
    with pytest.raises(ValueError, match=r"was not written.*has 4 columns"):
        model.save(path)
    assert path.read_bytes() == expected


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
def test_save_does_not_replace_the_file_behind_a_descriptor(tmp_path):
    model = inshi.Ridge().fit(np.eye(3), [1, 2, 3])
    with open(tmp_path / "log", "w") as log, pytest.raises(ValueError, match="open descriptor"):
        model.save(f"/dev/fd/{log.fileno()}")
    assert (tmp_path / "log").read_text() == ""
