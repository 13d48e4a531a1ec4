"""`read_libsvm`, against scikit-learn and on invalid input."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from inshi import read_libsvm


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, name="rows.txt", **options):
        (tmp_path / name).write_bytes(text)
        X, y = read_libsvm(tmp_path / name, **options)
        return X.toarray().tolist(), y.tolist()

    return read_text


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("row_count", [1, 30, 20_000])
def test_the_result_equals_that_of_scikit_learn(tmp_path, seed, row_count):
    rng = np.random.default_rng(seed)
    X = sparse.csr_array(rng.normal(size=(row_count, 6)) * (rng.random((row_count, 6)) < 0.4))
    X.data *= 10.0 ** rng.integers(-20, 20, X.nnz)
    path = str(tmp_path / "random.libsvm")
    dump_svmlight_file(X, rng.normal(size=row_count), path)
    actual_X, actual_y = read_libsvm(path, n_features=6)
    expected_X, expected_y = load_svmlight_file(path, n_features=6, zero_based=True)
    assert (actual_X != expected_X).nnz == 0
    assert_array_equal(actual_y, expected_y)


def test_comments_blank_lines_and_unsorted_indices_are_accepted(read_text):
    text = b"\xef\xbb\xbf# title\r\n+1 qid:12345678901234567 2:1 1:1\t2:.5 # note\r\n\r\n"
    text += b"-1 0:1e-400\n5"
    expected = [[0, 1, 1.5], [0, 0, 0], [0, 0, 0]], [1, -1, 5]
    assert read_text(text) == read_text(gzip.compress(text), "rows.gz") == expected


def test_the_index_is_the_column_for_any_n_features(read_text):
    assert read_text(b"1 1:5\n", n_features=3)[0] == [[0, 5, 0]]
    assert read_text(b"1 1:5 9:1\n", n_features=2)[0] == [[0, 5]]


@pytest.mark.parametrize(
    "line", [b"1 5000000000:1", b"1 3:", b"1 3:x", b"1 -3:1", b"1 1:2:3", b"a 1:1", b"1 3:nan"]
)
def test_an_error_names_the_invalid_line(read_text, line):
    with pytest.raises(ValueError, match=r"rows\.txt: line 100001: expected"):
        read_text(b"1 0:1 1:1 2:1\n" * 100_000 + line)


def test_missing_and_truncated_files_are_errors(read_text, tmp_path):
    with pytest.raises(FileNotFoundError):
        read_libsvm(tmp_path / "absent")
    with pytest.raises(ValueError, match="corrupt or truncated gzip file"):
        read_text(gzip.compress(b"1 0:1\n")[:-6], "rows.gz")
