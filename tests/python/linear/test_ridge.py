"""Ridge, against NumPy's solves, brute force, exact fractions and scikit-learn."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from sklearn import linear_model
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import inshi
from inshi import Ridge, RidgeCV
from linear_workloads import make_gaussian_problem, make_sparse_problem
from planted import LAYOUTS, make_regression


def solve_by_svd(X, y, alpha, weights=None):
    """Return ridge's coefficients and intercept, from NumPy's SVD."""
    weights = np.ones(len(y)) if weights is None else weights
    means, mean = np.average(X, 0, weights), np.average(y, 0, weights)
    U, s, Vt = np.linalg.svd((X - means) * np.sqrt(weights)[:, None], full_matrices=False)
    coefs = Vt.T @ (
        np.where(s > 1e-12 * s[0], s / (s**2 + alpha + 1e-300), 0)
        * (U.T @ ((y - mean) * np.sqrt(weights)))
    )
    return coefs, mean - means @ coefs


def solve_exactly(X, y, penalties):
    """Return the coefficients and then the intercept, by Gaussian elimination in fractions."""
    A = np.vectorize(Fraction)(np.column_stack([X, np.ones(len(y)), y]))
    system = A[:, :-1].T @ A
    for index, penalty in enumerate(np.broadcast_to(penalties, X.shape[1])):
        system[index, index] += Fraction(float(penalty))
    for index in range(len(system)):
        system[index] /= system[index, index]
        others = np.arange(len(system)) != index
        system[others] -= np.outer(system[others, index], system[index])
    return system[:, -1].astype(float)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(60, 7), (31, 30), (25, 70), (700, 130)], ids=str)
def test_fits_and_paths_match_the_svd_solution(simd, layout, shape):
    X, y = make_regression(*shape)
    weights, alphas = np.random.default_rng(0).integers(0, 4, len(y)), [30, 0.5, 0]
    path = inshi.ridge_path(
        LAYOUTS[layout](X), y, alphas=alphas, sample_weight=weights, fit_intercept=True
    )
    for index, alpha in enumerate(alphas):
        coefs, intercept = solve_by_svd(X, y, alpha, weights)
        model = Ridge(alpha).fit(LAYOUTS[layout](X), y, weights)
        assert_allclose([model.coef_, path.coefs[:, index]], [coefs, coefs], atol=1e-9)
        assert_allclose([model.intercept_, path.intercepts[index]], intercept, atol=1e-8)
        assert max(model.dual_gap_, path.gaps[index]) < 1e-9


@pytest.mark.parametrize("shape", [(2500, 600), (600, 2500)], ids=str)
@pytest.mark.parametrize("correlation", [0.5, 0.99999])
def test_large_fits_are_refined_to_float64_accuracy(shape, correlation):
    X, y = make_gaussian_problem(*shape, 30, correlation)
    expected = solve_by_svd(X, y, 0.01)[0]
    for coefs in (
        Ridge(0.01).fit(X, y).coef_,
        inshi.ridge_path(X, y, alphas=[1, 0.01]).coefs[:, 1],
    ):
        assert_allclose(coefs, expected, atol=1e-7 * np.abs(expected).max())


def test_large_sparse_input_iterates_to_the_duality_gap_tolerance():
    X, y = make_sparse_problem(900, 1500)
    model, (coefs, _) = Ridge().fit(X.tocsr(), y), solve_by_svd(X.toarray(), y, 1)
    assert model.solver_ == "iterative"
    assert np.sum((model.coef_ - coefs) ** 2) <= model.dual_gap_ <= 1e-8 * y @ y


@pytest.mark.parametrize("alpha", [0, 1e-6, 10])
def test_polynomials_of_high_degree_match_exact_arithmetic(alpha):
    x = np.linspace(0, 30, 40)[:, None]
    y, polynomial = np.sin(x[:, 0] / 4), PolynomialFeatures(10, include_bias=False)
    X = polynomial.fit_transform(x)
    expected = solve_exactly(X, y, alpha)
    assert_allclose(
        make_pipeline(polynomial, Ridge(alpha)).fit(x, y)[-1].coef_, expected[:-1], rtol=1e-6
    )
    assert_allclose(
        inshi.ridge_path(X, y, alphas=[99, alpha], fit_intercept=True).coefs[:, 1],
        expected[:-1],
        rtol=1e-5,
    )


@pytest.mark.parametrize("shape", [(40, 9), (9, 14)], ids=str)
def test_huge_columns_and_penalty_factors_match_exact_arithmetic(shape):
    X, y = make_regression(*shape)
    factors = np.append([0, 0.1, 1], np.full(shape[1] - 3, 2))
    for scaled, penalty_factor in ((X, factors), (X * np.append(1e9, np.ones(shape[1] - 1)), None)):
        expected = solve_exactly(scaled, y, 3 if penalty_factor is None else 3 * penalty_factor)[
            :-1
        ]
        assert_allclose(
            Ridge(3, penalty_factor=penalty_factor).fit(scaled, y).coef_, expected, rtol=1e-6
        )
        path = inshi.ridge_path(
            scaled, y, alphas=[50, 3], penalty_factor=penalty_factor, fit_intercept=True
        )
        assert_allclose(path.coefs[:, 1], expected, rtol=1e-6)


def test_positive_ridge_is_nonnegative_least_squares():
    X, y = make_regression(40, 25)
    expected = optimize.nnls(np.vstack([X, 2 * np.eye(25)]), np.append(y, np.zeros(25)))[0]
    assert_allclose(
        Ridge(4, positive=True, fit_intercept=False).fit(X, y).coef_, expected, atol=1e-8
    )


def make_high_leverage_data():
    """One column is nonzero in a single row, whose leverage is then 1, and one is a duplicate."""
    X, y = make_regression(30, 5)
    return np.column_stack([X, np.eye(30)[4], X[:, 0]]), y


@pytest.mark.parametrize(
    "make_data",
    [
        lambda: make_regression(30, 6),
        lambda: make_regression(12, 40),
        lambda: make_regression(11, 10),
        make_high_leverage_data,
    ],
)
@pytest.mark.parametrize("layout", ["rows", "csr", "csc"])
@pytest.mark.parametrize("min_alpha", [1e-15, 0.1])
def test_leave_one_out_matches_brute_force(make_data, layout, min_alpha):
    (X, y), alphas = make_data(), [min_alpha, 1, 100]
    weights = np.random.default_rng(0).random(len(y)) + 0.5
    model = RidgeCV(alphas, store_cv_results=True).fit(LAYOUTS[layout](X), y, weights)
    for row in range(len(y)):
        train = np.arange(len(y)) != row
        fits = [solve_by_svd(X[train], y[train], alpha, weights[train]) for alpha in alphas]
        errors = [
            weights[row] * (X[row] @ coefs + intercept - y[row]) ** 2 for coefs, intercept in fits
        ]
        assert_allclose(model.cv_results_[row], errors, rtol=1e-5)


@pytest.mark.parametrize("cv", [None, 4, TimeSeriesSplit(3)], ids=["loo", "folds", "times"])
@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error", "neg_mean_absolute_error"])
@pytest.mark.parametrize("shape", [(70, 20), (30, 50)], ids=str)
@pytest.mark.parametrize("target_count", [1, 2])
def test_cross_validation_matches_scikit_learn(cv, scoring, shape, target_count):
    X, y = make_regression(*shape)
    y = y if target_count == 1 else np.column_stack([y, X[:, 1] + np.sin(y)])
    options = {"alphas": np.geomspace(0.01, 1000, 9), "cv": cv, "scoring": scoring}
    actual, expected = (module.RidgeCV(**options).fit(X, y) for module in (inshi, linear_model))
    for name in ("alpha_", "best_score_", "coef_", "intercept_"):
        assert_allclose(getattr(actual, name), getattr(expected, name), rtol=1e-7, atol=1e-10)


def test_alpha_per_target_matches_scikit_learn():
    X, y = make_regression(50, 10)
    Y = np.column_stack([X[:, 0], np.random.default_rng(5).normal(size=50), y])
    actual, expected = (
        module.RidgeCV([0.01, 3, 1000], alpha_per_target=True).fit(X, Y)
        for module in (inshi, linear_model)
    )
    assert len(set(actual.alpha_)) > 1
    assert_allclose(actual.alpha_, expected.alpha_)
    assert_allclose(actual.coef_, expected.coef_)


def test_default_path_spans_from_near_zero_to_near_least_squares():
    X, y = make_regression(50, 10)
    norms = inshi.ridge_path(X, y).l2_norms / np.linalg.norm(np.linalg.lstsq(X, y)[0])
    assert norms[0] < 0.01
    assert norms[-1] > 0.999
    assert (np.diff(norms) > 0).all()


def test_single_row_folds_are_scored_by_squared_error():
    X, y = make_regression(30, 12)
    leave_one_out, k_fold = (
        RidgeCV(np.geomspace(1e4, 0.01, 7), cv=cv).fit(X, y) for cv in (None, 30)
    )
    assert_allclose(k_fold.cv_mean_, leave_one_out.cv_mean_)
    with pytest.raises(ValueError, match="needs several folds"):
        RidgeCV(scoring="r2", rule="1se").fit(X, y)
