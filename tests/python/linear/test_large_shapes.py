"""The methods that tall or wide data selects, against definitions and the general methods."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

import inshi
from glm_problems import compute_score_gradients, draw_targets
from inshi import ElasticNetCV, Lasso, LassoCV, Ridge, RidgeCV
from linear_workloads import make_gaussian_problem
from planted import LAYOUTS, make_regression


def compute_gaps(X, y, path, weights, factors, l1_ratio=1.0, positive=False):
    """Return the duality gaps of a path with an intercept, on the scale of `path.gaps`."""
    weights = weights / weights.sum()
    l1, l2 = (np.outer(factors, fraction * path.alphas) for fraction in (l1_ratio, 1 - l1_ratio))
    residuals = y[:, None] - X @ path.coefs - path.intercepts
    centered = X - weights @ X
    correlations = centered.T @ (weights[:, None] * residuals) - l2 * path.coefs
    scale = 1 / np.maximum(1, ((correlations if positive else abs(correlations)) / l1).max(axis=0))
    squares = weights @ residuals**2 + (l2 * path.coefs**2).sum(axis=0)
    penalties = (l1 * abs(path.coefs) - scale * path.coefs * correlations).sum(axis=0)
    return (1 - scale) ** 2 * squares / 2 + penalties


def make_tall_data(seed):
    """Column 1 is uncorrelated with y, but enters the path to cancel the noise in column 0."""
    random = np.random.default_rng(seed)
    X, y = make_gaussian_problem(9000, 240, 5 + 6 * seed, correlation=0.3 * (seed % 4))
    X[:, 0] = y + 2 * X[:, 1]
    X[:, 2] = np.arange(len(y)) % 1500 == 700  # A sample of the rows misses this column.
    return X * random.uniform(0.5, 2, 240) + 100 * (seed % 3 == 0), y + 60 * X[:, 2]


@pytest.mark.parametrize("seed", range(8))
def test_tall_path_reports_the_duality_gap_over_all_columns(seed):
    (X, y), random = make_tall_data(seed), np.random.default_rng(seed)
    weights = random.integers(0, 4, len(y)) if seed % 2 else np.ones(len(y))
    factors = random.choice([0.5, 1, 3], X.shape[1])
    options = {"l1_ratio": random.choice([1, 0.6]), "positive": seed == 5}
    tolerance = random.choice([1e-4, 1e-9])
    path = inshi.enet_path(
        LAYOUTS["columns" if seed < 4 else "rows"](X),
        y,
        alphas=40,
        eps=random.choice([0.03, 0.003]),
        sample_weight=weights,
        penalty_factor=factors,
        fit_intercept=True,
        tol=tolerance,
        **options,
    )
    assert_allclose(path.gaps, compute_gaps(X, y, path, weights, factors, **options), atol=1e-9)
    assert path.gaps.max() <= tolerance * np.cov(y, aweights=weights, bias=True) / 2


def test_tall_path_reports_true_duality_gaps_at_max_iter():
    X, y = make_gaussian_problem(2000, 600, 40, correlation=0.95)
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        path = inshi.lasso_path(X, y, alphas=3, eps=0.02, fit_intercept=True, max_iter=1)
    expected = compute_gaps(X, y, path, np.ones(len(y)), np.ones(X.shape[1]))
    assert_allclose(path.gaps, expected, atol=1e-9)


def test_wide_path_keeps_true_duality_gaps_while_columns_are_pruned():
    X, y = make_gaussian_problem(200, 3000, 30)
    path = inshi.lasso_path(X, y, fit_intercept=True)
    assert_allclose(path.gaps, compute_gaps(X, y, path, np.ones(200), np.ones(3000)), atol=1e-9)
    assert path.gaps.max() <= 1e-4 * y.var() / 2


def make_wide_sparse_data(shape, entry_count, seed):
    """Column 0 has one large entry, in the last row."""
    random = np.random.default_rng(seed)
    rows = random.integers(shape[0], size=entry_count)
    columns = 1 + ((shape[1] - 1) * random.random(entry_count) ** 3).astype(int)
    X = sparse.csr_array((random.exponential(size=entry_count), (rows, columns)), shape)
    X += sparse.csr_array(([300.0], ([shape[0] - 1], [0])), shape)
    return X, np.tanh(X[:, :30] @ random.normal(size=30))


@pytest.mark.parametrize(
    ("family", "shape", "layout"),
    [
        ("gaussian", (70_000, 80_000), sparse.csr_array),
        ("poisson", (70_000, 80_000), sparse.csc_array),
        ("gaussian", (2000, 2500), sparse.csc_array),
        ("binomial", (2000, 2500), sparse.csr_array),
    ],
)
def test_wide_sparse_path_omits_no_column_above_its_threshold(family, shape, layout):
    X, scores = make_wide_sparse_data(shape, 320_000, seed=0)
    y = draw_targets(family, scores)
    y[-1] = y.max()
    weights = np.random.default_rng(1).choice([0, 1, 2.5], len(y))
    weights[-1] = 2.5
    path = inshi.glm_path(
        layout(X), y, family=family, alphas=10, eps=0.03, sample_weight=weights, tol=1e-9
    )
    for alpha, coefs, intercept in zip(path.alphas, path.coefs.T, path.intercepts, strict=True):
        gradients = compute_score_gradients(family, (X @ coefs + intercept)[:, None], y, weights)
        correlations = abs(X.T @ gradients[:, 0]) / weights.sum()
        assert correlations.max() <= alpha * (1 + 1e-4)
        assert_allclose(correlations[coefs != 0], alpha, rtol=1e-4)
    assert path.coefs[0, 0] == 0 != path.coefs[0, -1]


@pytest.mark.parametrize("seed", range(8))
def test_folds_from_gram_matrices_equal_folds_from_rows(seed):
    (X, y), random = make_regression(400, 12, seed), np.random.default_rng(seed)
    folds = list(KFold(4, shuffle=True, random_state=seed).split(X))
    X[:, 0] += 1e6
    if seed == 1:  # Each of these makes the Gram matrices inaccurate for some fold.
        y = X[:, 1] - X[:, 2]
    if seed == 2:
        X[folds[0][1], 3] += 1e7
    weights = random.integers(0, 3, 400) if seed > 3 else None
    targets = np.column_stack([y, X[:, 4] + np.sin(y)]) if seed % 3 == 0 else y
    # A training set that is not ascending selects the general method.
    reversed_folds = [(train[::-1], test) for train, test in folds]
    for model in (
        ElasticNetCV(alphas=8, tol=1e-12),
        RidgeCV([1e-9, 1, 100], scoring="neg_mean_squared_error"),
    ):
        model.set_params(standardize=seed % 2 == 1)
        actual, expected = (
            model.set_params(cv=cv).fit(X, targets, weights).cv_mean_
            for cv in (folds, reversed_folds)
        )
        assert_allclose(actual, expected, rtol=1e-7, atol=1e-18)


@pytest.mark.parametrize("row_count", [13, 24, 25, 150])
@pytest.mark.parametrize("intercept", [False, True])
def test_wide_leave_one_out_matches_the_hat_matrix(simd, row_count, intercept):
    X, y = make_regression(row_count, 170)
    Y, alphas = np.column_stack([y, np.sin(y)]), [0.5, 30, 1e4]
    weights = np.random.default_rng(0).uniform(0.2, 3, row_count)
    model = RidgeCV(alphas, fit_intercept=intercept, store_cv_results=True).fit(X, Y, weights)
    A = np.column_stack([X, np.full(row_count, float(intercept))])
    for index, alpha in enumerate(alphas):
        penalty = np.diag(np.append(np.full(170, alpha), not intercept))
        hat = A @ np.linalg.solve(A.T * weights @ A + penalty, A.T * weights)
        residuals = (Y - hat @ Y) / (1 - hat.diagonal())[:, None]
        assert_allclose(model.cv_results_[..., index], weights[:, None] * residuals**2, rtol=1e-6)
    refit = Ridge(model.alpha_, fit_intercept=intercept).fit(X, Y, weights)
    assert_allclose(model.coef_, refit.coef_, atol=1e-11)


@pytest.mark.parametrize("shape", [(9000, 240), (200, 2000)], ids=str)
def test_curves_and_paths_are_bit_identical_at_any_thread_count(shape):
    X, y = make_gaussian_problem(*shape, 20)
    for compute in (
        lambda n_jobs: inshi.lasso_path(X, y, alphas=10, eps=0.03, n_jobs=n_jobs).coefs,
        lambda n_jobs: LassoCV(alphas=5, eps=0.1, cv=3, n_jobs=n_jobs).fit(X, y).mse_path_,
        lambda n_jobs: RidgeCV(n_jobs=n_jobs).fit(X, y).cv_mean_,
    ):
        assert_array_equal(compute(1), compute(7))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_prediction_finds_an_invalid_value_whose_coefficient_is_zero(order, dtype):
    X, y = make_regression(70, 21)
    X = np.array(X, dtype, order=order)
    model = Lasso(0.1, penalty_factor={5: 1e9}).fit(X, y)
    assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_, atol=1e-12)
    X[33, 5] = np.inf
    with pytest.raises(ValueError, match="infinity, at row 33, column 5"):
        model.predict(X)
