"""Training on rows that stay on disk, and warm starts with new ids and columns."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import log_loss

import inshi
from inshi.encoding import _batches
from inshi.fm import _stream
from inshi.io import _libsvm
from planted import NOISE, compute_rmse, make_events, make_fields
from small_batches import use_small_table_batches


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_libsvm, "_CHUNK_BYTES", 2000)
    monkeypatch.setattr(_stream, "BATCH_BYTES", 10_000)
    use_small_table_batches(monkeypatch, block_bytes=1 << 22)
    monkeypatch.setattr(_batches, "_SAMPLED_CELLS", 1)


def write_libffm(path, X, y):
    rows = zip(y, X.indices.reshape(len(y), -1), strict=True)
    with open(path, "w") as file:
        for label, row in rows:
            print(int(label), *(f"{field}:{index}:1" for field, index in enumerate(row)), file=file)


def test_files_sorted_by_target_train_as_well_as_memory(tmp_path):
    X, y = make_fields(12_000, count=3)
    for part, rows in enumerate(np.array_split(np.argsort(y), 3)):
        dump_svmlight_file(X[rows], y[rows], f"part{part}.txt")
    stream = inshi.read_stream("part*.txt", folder=tmp_path)
    model = inshi.FMRegressor(4, random_state=0).fit(stream)
    X_test, y_test = make_fields(count=3, seed=1)
    assert (stream.n_rows, model.solver_) == (len(y), "sgd")
    assert compute_rmse(model.predict(X_test), y_test) < 1.12 * NOISE
    assert_array_equal(inshi.FMRegressor(4, random_state=0).fit(stream).factors_, model.factors_)
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_many_segments_train_as_well_as_memory(monkeypatch, n_jobs):
    """Over 8 million entries, with a column of Unix times and rows sorted by label."""
    monkeypatch.setattr(_libsvm, "_CHUNK_BYTES", 1 << 20)
    monkeypatch.setattr(_stream, "BATCH_BYTES", 1 << 22)
    X, y = make_fields(4000, count=30)
    time_fraction = np.random.default_rng(0).random(len(y))
    X, y = (
        sparse.hstack([X, 1.7e9 + 1e6 * time_fraction[:, None]], format="csr"),
        (y + 3 * time_fraction > 2) * 1,
    )
    order = np.argsort(y)
    for label in (0, 1):
        dump_svmlight_file(X[y == label], y[y == label], f"{label}.txt")
        Path(f"{label}.txt").write_text(Path(f"{label}.txt").read_text() * 70)
    stream = inshi.read_stream(["0.txt", "1.txt"])
    model = inshi.FMClassifier(4, max_iter=2, early_stopping=False, random_state=0, n_jobs=n_jobs)
    streamed = log_loss(y, model.fit(stream).predict_proba(X))
    rows = np.tile(order, 70)
    assert streamed < 0.02 + log_loss(y, model.fit(X[rows], y[rows]).predict_proba(X)) < 0.3


@pytest.mark.parametrize("options", [{}, {"normalize": True}, {"class_weight": "balanced"}])
def test_ffm_classifier_streams_arbitrary_labels(options):
    X, y = make_fields(8000, count=3)
    write_libffm("rows.ffm", X, labels := np.where(y > 1, 7, 4))
    stream = inshi.read_stream("rows.ffm")
    model = inshi.FFMClassifier(fields=stream.fields, random_state=0, **options)
    streamed = model.fit(stream).predict_proba(X)[:, 1]
    assert model.classes_.tolist() == [4, 7]
    # The two fits visit the rows in different orders, and differ by 0.023 to 0.031 over seeds.
    assert np.mean(np.abs(streamed - model.fit(X, labels).predict_proba(X)[:, 1])) < 0.04


def test_streamed_table_gets_the_same_encoder_as_in_memory():
    X, y = make_events(9000)
    X["size"] = np.arange(len(y)) % 1500  # too rare for a column of its own in any one batch
    X.loc[len(y) - 1, "item"] = "007"
    table = X.assign(label=np.where(y > 0, "yes", "no"), note="x", w=2.0)
    for part in range(3):
        table[part * 3000 : (part + 1) * 3000].to_csv(f"part{part}.csv", index=False)
    stream = inshi.read_stream("part*.csv", ignore=["note"], weight="w")
    model = inshi.FMClassifier(4, random_state=0).fit(stream)
    names = [
        set(encoder.get_feature_names_out()) for encoder in (model.encoder_, inshi.Encoder().fit(X))
    ]
    assert {"item=007", "size=1499"} <= names[0]
    assert all(" near " in name for name in names[0] ^ names[1])
    assert np.mean(model.predict(X) == table["label"]) > 0.88


def test_unsupported_stream_options_are_rejected():
    X, y = make_events(200)
    X.assign(y=y).to_csv("rows.csv", index=False)
    stream = inshi.read_stream("rows.csv")
    with pytest.raises(ValueError, match="needs solver='sgd'"):
        inshi.FMRegressor(solver="mcmc").fit(stream)
    with pytest.raises(ValueError, match="has its own y"):
        inshi.FMRegressor().fit(stream, y)
    with pytest.raises(ValueError, match="cannot be fitted on a stream"):
        inshi.FMRegressor(encoder=inshi.Encoder([inshi.History("item", by="user")])).fit(stream)
    with pytest.raises(FileNotFoundError, match="nowhere"):
        inshi.read_stream("rows.csv", folder="nowhere")


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("estimator", [inshi.FMRegressor, inshi.FFMRegressor])
def test_a_warm_start_learns_new_ids_and_keeps_the_old(estimator, streamed):
    X, y = make_events(16_000)
    is_new = X["user"] >= 20
    previous = estimator(4, random_state=0).fit(X[~is_new], y[~is_new])
    before = previous.predict(X)
    X[is_new].assign(y=y[is_new]).to_csv("today.csv", index=False)
    rows = (inshi.read_stream("today.csv"),) if streamed else (X[is_new], y[is_new])
    errors = estimator(4, random_state=0).fit(*rows, init_model=previous).predict(X) - y
    assert (
        compute_rmse(errors[is_new], 0)
        < 1.5 * NOISE
        < 0.5 * compute_rmse(before[is_new], y[is_new])
    )
    assert compute_rmse(errors[~is_new], 0) < 1.15 * NOISE
    assert_array_equal(previous.predict(X), before)


def test_warm_start_adds_matrix_columns_and_their_fields():
    X, y = make_fields(16_000)
    is_new = X.indices[1::2] >= 50
    (
        write_libffm("0.ffm", X[~is_new], y[~is_new] > 0),
        write_libffm("1.ffm", X[is_new], y[is_new] > 0),
    )
    model = None
    for day in ("0.ffm", "1.ffm", "0.ffm"):
        rows, labels, column_fields = inshi.read_libffm(day)
        model = inshi.FFMClassifier(fields=column_fields, random_state=0).fit(
            rows, labels, init_model=model
        )
    assert_array_equal(model.fields_, np.arange(60) // 30)
    assert np.mean(model.predict(X[is_new]) == (y[is_new] > 0)) > 0.85
    with pytest.raises(ValueError, match="fields differ"):
        inshi.FFMClassifier(fields=1 + np.arange(60) % 2).fit(X, y > 0, init_model=model)


def test_a_warm_start_keeps_the_classes():
    X, y = make_events(600)
    previous = inshi.FMClassifier(2, random_state=0).fit(X, np.where(y > 0, "a", "b"))
    model = inshi.FMClassifier(2).fit(X[:5], ["b"] * 5, init_model=previous)
    assert_allclose(
        model.predict_proba(X).mean(axis=0), previous.predict_proba(X).mean(axis=0), atol=0.1
    )
    with pytest.raises(ValueError, match="'c' at row 0"):
        inshi.FMClassifier(2).fit(X[:1], pd.Series(["c"]), init_model=previous)
    with pytest.raises(ValueError, match="n_factors is 3, but the model has 2"):
        inshi.FMClassifier(3).fit(X[:1], ["a"], init_model=previous)


def make_clicks(day):
    generated = runpy.run_path(str(Path(__file__).parents[3] / "examples/generated.py"))
    X = generated["make_clicks"](day).drop(columns="request_id")
    y = X.pop("click")
    return X.assign(time=pd.to_datetime(X["time"])), y


@pytest.mark.parametrize("solver", ["mcmc", "sgd"])
def test_nightly_warm_starts_beat_a_fit_on_the_last_day(solver):
    first, second, third, (X, y) = map(make_clicks, (1, 2, 3, 4))
    options = {"random_state": 0, "n_jobs": 1}
    model, last_day_model = (
        inshi.FMClassifier(solver=solver, **options).fit(*day) for day in (first, third)
    )
    for day in (second, third):
        model = inshi.FMClassifier(**options).fit(*day, init_model=model)
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, last_day_model.predict_proba(X))


def test_small_batch_preserves_an_mcmc_models_accuracy_and_penalties():
    (X, y), (X_test, y_test) = make_events(3000), make_events(3000, seed=1)
    previous = inshi.FMRegressor(solver="mcmc", random_state=0).fit(X[50:], y[50:])
    updated = inshi.FMRegressor(random_state=0).fit(X[:50], y[:50], init_model=previous)
    assert compute_rmse(updated.predict(X_test), y_test) < 1.1 * compute_rmse(
        previous.predict(X_test), y_test
    )
    assert updated.regularization_ == pytest.approx(previous.regularization_, rel=0.3)
