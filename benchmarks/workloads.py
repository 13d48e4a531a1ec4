"""Synthetic data with a planted model, so that a low test loss is known to be achievable."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

TEST_ROW_COUNT = 200_000
FIELD_SIZES = np.geomspace(4, 200_000, 39).astype(int)


class Split(NamedTuple):
    X: Any
    y: Any
    X_test: Any
    y_test: Any
    is_classification: bool


def make_one_hot(columns: np.ndarray, width: int) -> sparse.csr_array:
    """Return rows of ones at the indices in `columns`, which has shape (n_rows, n_fields)."""
    rows, fields = columns.shape
    offsets = np.arange(0, columns.size + 1, fields, dtype=np.int32)
    values = np.ones(columns.size, np.float32)
    return sparse.csr_array((values, columns.astype(np.int32).ravel(), offsets), (rows, width))


def _sample_zipf(
    random: np.random.Generator, size: int, rows: int, offset: int, power: float
) -> Any:
    """Sample shuffled ids below `size`, with probability ∝ (rank + offset)^−power."""
    probabilities = (np.arange(size) + offset) ** -power
    return random.permutation(size)[
        random.choice(size, rows, p=probabilities / probabilities.sum())
    ]


def _compute_fm_scores(X: sparse.csr_array, weights: np.ndarray, factors: np.ndarray) -> Any:
    return X @ weights + ((X @ factors) ** 2 - X.power(2) @ factors**2).sum(axis=1) / 2


def _split_rows(
    X: sparse.csr_array,
    y: np.ndarray,
    is_classification: bool,
    test_row_count: int = TEST_ROW_COUNT,
) -> Split:
    end = X.shape[0] - test_row_count
    y = y.astype(np.float32)
    return Split(X[:end], y[:end], X[end:], y[end:], is_classification)


def make_ratings(rows: int = 5_000_000) -> Split:
    """70,000 users × 10,000 items, each drawn ∝ (rank + 10)^−0.8; rank 8, with noise of 0.5."""
    random = np.random.default_rng(0)
    rows += TEST_ROW_COUNT
    users, items = (_sample_zipf(random, size, rows, 10, 0.8) for size in (70_000, 10_000))
    X = make_one_hot(np.column_stack([users, 70_000 + items]), 80_000)
    scores = _compute_fm_scores(
        X, random.normal(0, 0.3, 80_000), random.normal(0, 0.4, (80_000, 8))
    )
    return _split_rows(X, 3.5 + scores + random.normal(0, 0.5, rows), is_classification=False)


def make_many_ratings(
    part_count: int = 20, rows: int = 2_500_000
) -> Iterator[dict[str, np.ndarray]]:
    """Yield partitions of a workload with ten times the ratings, users and items."""
    random = np.random.default_rng(0)
    biases, factors = random.normal(0, 0.3, 800_000), random.normal(0, 0.4, (800_000, 8))
    users, items = (
        _sample_zipf(random, size, part_count * rows, 10, 0.8) for size in (700_000, 100_000)
    )
    for part_users, part_items in zip(
        np.split(users, part_count), np.split(700_000 + items, part_count), strict=True
    ):
        scores = (
            3.5
            + biases[part_users]
            + biases[part_items]
            + np.vecdot(factors[part_users], factors[part_items])
        )
        yield {
            "user": part_users,
            "item": part_items,
            "rating": random.normal(scores, 0.5).astype(np.float32),
        }


def convert_to_events(X: Any, y: np.ndarray) -> dict[str, np.ndarray]:
    """Convert the one-hot rows of `make_ratings` to columns of ids."""
    return {"user": X.indices[::2].copy(), "item": X.indices[1::2] - 70_000, "rating": y}


def _sample_fields(
    random: np.random.Generator, rows: int, sizes: np.ndarray = FIELD_SIZES
) -> sparse.csr_array:
    columns = np.column_stack([_sample_zipf(random, size, rows, 1, 1.1) for size in sizes])
    return make_one_hot(columns + np.cumsum(sizes) - sizes, sizes.sum())


def _add_binary_labels(
    random: np.random.Generator, X: sparse.csr_array, test_row_count: int = TEST_ROW_COUNT
) -> Split:
    width = X.shape[1]
    scores = _compute_fm_scores(
        X, random.normal(0, 0.15, width), random.normal(0, 0.14, (width, 4))
    )
    return _split_rows(
        X, random.random(len(scores)) < expit(scores - scores.mean()), True, test_row_count
    )


def make_clicks(rows: int = 1_000_000, test_row_count: int = TEST_ROW_COUNT) -> Split:
    """39 one-hot fields of 4 to 200,000 values, Zipf 1.1 in each; labels from a rank-4 model."""
    random = np.random.default_rng(0)
    return _add_binary_labels(random, _sample_fields(random, rows + test_row_count), test_row_count)


def make_ragged(rows: int = 1_000_000) -> Split:
    """The clicks workload with real values. Each row keeps from 20% to 100% of the fields."""
    random = np.random.default_rng(1)
    X = _sample_fields(random, rows + TEST_ROW_COUNT)
    kept = random.random((X.shape[0], 39)) < random.uniform(0.2, 1, (X.shape[0], 1))
    kept[:, 0] = True  # xLearn crashes on an empty row
    X.data *= kept.ravel() * random.uniform(0.5, 1.5, X.nnz).astype(np.float32)
    X.eliminate_zeros()
    return _add_binary_labels(random, X)


def make_few_clicks() -> Split:
    return make_clicks(20_000)


def make_fields(rows: int, field_count: int) -> Split:
    """Clicks with another number of fields, of 4 to 20,000 values."""
    random = np.random.default_rng(8)
    X = _sample_fields(random, rows + rows // 5, np.geomspace(4, 20_000, field_count).astype(int))
    return _add_binary_labels(random, X, rows // 5)


def make_long_rows(rows: int = 30_000) -> Split:
    """About 500 of 50,000 words a row, Zipf 0.9, at unit length."""
    random = np.random.default_rng(2)
    words = _sample_zipf(random, 50_000, 700 * rows, 1, 0.9).reshape(rows, -1)
    X = make_one_hot(words, 50_000)
    X.sum_duplicates()
    X.data /= sparse.linalg.norm(X, axis=1).repeat(np.diff(X.indptr)).astype(np.float32)
    scores = _compute_fm_scores(X, random.normal(0, 2, 50_000), random.normal(0, 0.7, (50_000, 4)))
    return _split_rows(X, random.random(rows) < expit(scores - scores.mean()), True, rows // 6)


def make_dense_rows(rows: int = 300_000) -> Split:
    """27 Gaussian columns; rank 3, with noise of 0.5."""
    random = np.random.default_rng(3)
    X = sparse.csr_array(random.normal(size=(rows, 27)).astype(np.float32))
    scores = _compute_fm_scores(X, random.normal(0, 0.2, 27), random.normal(0, 0.15, (27, 3)))
    return _split_rows(X, scores + random.normal(0, 0.5, rows), False, rows // 6)


def make_skewed_plays(users: int, items: int, draws: int) -> sparse.csr_array:
    """Zipf 1.2 users and items, so a few rows have most entries, and most rows have one or two."""
    random = np.random.default_rng(4)
    coordinates = (
        _sample_zipf(random, size, draws, 5, 1.2).astype(np.int32) for size in (users, items)
    )
    plays = sparse.csr_array((np.ones(draws, np.float32), tuple(coordinates)), (users, items))
    plays.data = np.log2(1 + plays.data)
    return plays


def make_string_events(rows: int) -> dict[str, np.ndarray]:
    """A user for every 10 rows and an item for every 40, both Zipf 1, with ratings of 1 to 5."""
    random = np.random.default_rng(5)
    users, items = (
        _sample_zipf(random, rows // rows_per_id, rows, 1, 1.0).astype(str)
        for rows_per_id in (10, 40)
    )
    return {"user": "u" + users, "item": "i" + items, "rating": random.integers(1, 6, rows)}


def make_mixed_columns(rows: int) -> dict[str, np.ndarray]:
    """15 columns of floats, 10 of integers, 10 of strings and 5 of dates. A third have nulls."""
    random = np.random.default_rng(6)
    columns = []
    for _ in range(5):
        columns += [random.normal(0, 10**i, rows).round(2 + 2 * i) for i in range(3)]
        columns += [random.integers(-5, limit, rows) for limit in (100, 10_000)]
        columns += ["c" + random.integers(0, limit, rows).astype(str) for limit in (100, 1000)]
        columns.append(random.integers(18_000, 20_000, rows).astype("M8[D]"))
    return {
        f"x{i}": np.ma.array(column, mask=random.random(rows) < (0 if i % 3 else 0.05))
        for i, column in enumerate(columns)
    }


def make_many_columns() -> dict[str, np.ndarray]:
    """200 rows of 5,000 Gaussian columns, rounded to four decimals."""
    columns = np.random.default_rng(7).normal(size=(5000, 200)).round(4)
    return {f"x{i}": column for i, column in enumerate(columns)}


def compute_test_loss(split: Split, scores: np.ndarray) -> float:
    """Return the RMSE of predictions, or the log-loss of a classifier's margins."""
    if split.is_classification:
        return float(np.logaddexp(0, np.where(split.y_test > 0, -scores, scores)).mean())
    return float(np.sqrt(np.mean((scores - split.y_test) ** 2)))
