"""An FFM's fields in libFM text whose fields have interleaved indices."""

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import inshi
from inshi.cli import main
from planted import compute_rmse

COLUMN_COUNT = 1500
#: The position of each index in a line.
POSITIONS = np.random.default_rng(0).permutation(COLUMN_COUNT) % 3
OPTIONS = {"max_iter": 2, "early_stopping": False, "regularization": 1.0, "random_state": 0}


def make_lines(row_count, column_limit=COLUMN_COUNT):
    """Return the indices of each line, with shape (row_count, 3)."""
    rng = np.random.default_rng(column_limit)
    candidates = [np.flatnonzero(POSITIONS[:column_limit] == field) for field in range(3)]
    return np.column_stack([rng.choice(columns, row_count) for columns in candidates])


def write_lines(path, lines):
    path.write_text(
        "".join(f"{line[0] % 2} {' '.join(f'{index}:1' for index in line)}\n" for line in lines)
    )
    return path


@pytest.fixture
def path(tmp_path):
    return write_lines(tmp_path / "train.libfm", make_lines(8000))


@pytest.mark.parametrize("normalize", [False, True])
def test_model_equals_that_with_explicit_fields(path, normalize):
    X, y = inshi.read_libsvm(path)
    model = inshi.FFMClassifier(normalize=normalize, **OPTIONS).fit(X, y)
    assert_array_equal(model.fields_, POSITIONS)
    sorted_X = X.sorted_indices()
    expected = inshi.FFMClassifier(fields=POSITIONS, normalize=normalize, **OPTIONS)
    assert_array_equal(model.predict_proba(X), expected.fit(sorted_X, y).predict_proba(sorted_X))


def test_slices_and_batches_have_the_fields(path):
    X, y = inshi.read_libsvm(path)
    rows = np.random.default_rng(0).permutation(len(y))[:1000]
    columns = X[rows].indices
    for method in ("fit", "partial_fit"):
        model = getattr(inshi.FFMRegressor(**OPTIONS), method)(X[rows], y[rows])
        assert_array_equal(model.fields_[columns], POSITIONS[columns])


def test_stream_has_the_fields_of_all_batches(path, monkeypatch):
    monkeypatch.setattr("inshi.fm._stream.BATCH_BYTES", 20_000)
    monkeypatch.setattr("inshi.io._libsvm._CHUNK_BYTES", 10_000)
    model = inshi.FFMClassifier(**OPTIONS).fit(inshi.read_stream(path))
    assert_array_equal(model.fields_, POSITIONS)


@pytest.mark.parametrize("stream_flag", ["--stream", "--no-stream"])
def test_command_line_fits_and_predicts(path, tmp_path, stream_flag):
    model_path, output_path = tmp_path / "model.inshi", tmp_path / "predictions.csv"
    for arguments in (
        ["fit", path, "--model", "ffm", "--max-iter", 2, stream_flag, "--out", model_path],
        ["predict", model_path, path, "--out", output_path],
    ):
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == 0, result.output
    model = inshi.load(model_path)
    assert_array_equal(model.fields_, POSITIONS)
    expected = model.predict_proba(inshi.read_libsvm(path)[0])[:, 1]
    assert_allclose(inshi.read_table(output_path)["prediction"], expected, atol=1e-5)


def test_warm_start_gives_new_indices_their_fields(path, tmp_path):
    first_path = write_lines(tmp_path / "first.libfm", make_lines(1000, column_limit=900))
    first = inshi.FFMClassifier(**OPTIONS).fit(*inshi.read_libsvm(first_path))
    model = inshi.FFMClassifier(**OPTIONS).fit(*inshi.read_libsvm(path), init_model=first)
    assert_array_equal(model.fields_, POSITIONS)


def test_minority_of_displaced_indices_is_outvoted(tmp_path):
    lines = make_lines(12_000)
    lines[::100] = lines[::100, ::-1]
    X, y = inshi.read_libsvm(write_lines(tmp_path / "train.libfm", lines))
    assert_array_equal(inshi.FFMClassifier(**OPTIONS).fit(X, y).fields_, POSITIONS)


def test_shuffled_lines_are_sorted_and_have_no_fields(tmp_path):
    lines = np.random.default_rng(0).permuted(make_lines(8000), axis=1)
    lines = np.column_stack([lines, lines + COLUMN_COUNT, lines + 2 * COLUMN_COUNT])
    X, y = inshi.read_libsvm(write_lines(tmp_path / "train.libfm", lines))
    assert_array_equal(X.indices.reshape(lines.shape), np.sort(lines))
    with pytest.raises(ValueError, match="over 256 fields"):
        inshi.FFMClassifier().fit(X, y)


def test_interleaved_fields_have_the_priors_of_consecutive_ones():
    """The users' weights are large, and the other two fields have no effect."""
    random = np.random.default_rng(0)
    ids = random.integers(300, size=(4000, 3))
    means = 2 * random.normal(size=300)[ids[:, 0]]
    targets = means + random.normal(size=len(ids))
    errors = []
    for columns in (ids + 300 * np.arange(3), random.permutation(900)[ids + 300 * np.arange(3)]):
        rows = sparse.csr_array((np.ones(ids.size), columns.ravel(), 3 * np.arange(len(ids) + 1)))
        model = inshi.FMRegressor(0, solver="mcmc", random_state=0).fit(rows[:3000], targets[:3000])
        errors.append(compute_rmse(model.predict(rows[3000:]), means[3000:]))
    assert errors[1] == pytest.approx(errors[0], rel=0.05)
