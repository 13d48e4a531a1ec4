"""Regression problems, as (X, y). The dense ones are centered."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, sparse

from real_data import get_data_directory


def _add_targets(random: np.random.Generator, X: Any, nonzero_count: int) -> tuple[Any, np.ndarray]:
    """Return X, and a centered y from sparse coefficients. The signal's norm is 3 × the noise's."""
    coefs = np.zeros(X.shape[1])
    coefs[random.choice(len(coefs), nonzero_count, replace=False)] = random.normal(
        size=nonzero_count
    )
    noiseless, noise = X @ coefs, random.normal(size=X.shape[0])
    y = noiseless + noise * np.linalg.norm(noiseless) / np.linalg.norm(noise) / 3
    return X, y - y.mean()


def make_gaussian_problem(
    rows: int, columns: int, nonzero_count: int, correlation: float = 0.5
) -> tuple[Any, np.ndarray]:
    """Gaussian columns, with an AR(1) `correlation` between neighbors."""
    random = np.random.default_rng(0)
    X = signal.lfilter(
        [np.sqrt(1 - correlation**2)], [1, -correlation], random.normal(size=(rows, columns))
    )
    return _add_targets(random, X - X.mean(axis=0), nonzero_count)


def make_wide_problem() -> tuple[Any, np.ndarray]:
    return make_gaussian_problem(1000, 10_000, 100)


def make_tall_problem() -> tuple[Any, np.ndarray]:
    return make_gaussian_problem(100_000, 500, 50)


def make_correlated_problem() -> tuple[Any, np.ndarray]:
    return make_gaussian_problem(1500, 1700, 60, correlation=0.95)


def make_thin_problem() -> tuple[Any, np.ndarray]:
    return make_gaussian_problem(2_000_000, 13, 6)


def make_flat_problem() -> tuple[Any, np.ndarray]:
    return make_gaussian_problem(150, 120_000, 12)


def make_sparse_problem(rows: int = 20_000, columns: int = 50_000) -> tuple[Any, np.ndarray]:
    """Rows of unit norm. Each samples 100 Zipf-distributed columns, of which about 76 differ."""
    random = np.random.default_rng(0)
    probabilities = 1 / np.arange(1, columns + 1)
    sampled_columns = random.permutation(columns)[
        random.choice(columns, 100 * rows, p=probabilities / probabilities.sum())
    ]
    coordinates = np.arange(rows, dtype=np.int32).repeat(100), sampled_columns.astype(np.int32)
    X = sparse.csr_array((np.ones(len(sampled_columns)), coordinates), (rows, columns))
    X.data = random.uniform(0.5, 1.5, X.nnz)
    X.data /= sparse.linalg.norm(X, axis=1).repeat(np.diff(X.indptr))
    return _add_targets(random, X.tocsc(), 300)


def make_leukemia_problem() -> tuple[Any, np.ndarray]:
    """72 × 7,129, standardized (Golub et al. 1999)."""
    files = ("leukemia_train.csv.gz", "leukemia_test.csv")
    table = np.vstack([pd.read_csv(get_data_directory() / "leukemia" / name) for name in files])
    table = (table - table.mean(axis=0)) / table.std(axis=0)
    return table[:, 1:], table[:, 0]
