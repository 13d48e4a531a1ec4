"""The lasso and the elastic net, against their optimality conditions and scikit-learn."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import inshi
from inshi import ElasticNet, ElasticNetCV, Lasso, LassoCV
from linear_workloads import make_gaussian_problem, make_sparse_problem
from planted import LAYOUTS, make_regression


def compute_relative_gaps(X, y, path, l1_ratio=1.0):
    """Return duality gaps ÷ the objective at zero, treating the L2 penalty as extra rows of X."""
    l1, l2 = (len(y) * fraction * path.alphas for fraction in (l1_ratio, 1 - l1_ratio))
    residuals = y[:, None] - X @ path.coefs - path.intercepts
    squares = (residuals**2).sum(axis=0) + l2 * path.l2_norms**2
    dual_scale = np.minimum(1, l1 / np.abs(X.T @ residuals - l2 * path.coefs).max(axis=0))
    gaps = squares * (1 + dual_scale**2) / 2 + l1 * path.l1_norms - dual_scale * (y @ residuals)
    return gaps / (y @ y / 2)


@given(
    shape=st.tuples(st.integers(2, 70), st.integers(1, 90)),
    seed=st.integers(0, 10**6),
    layout=st.sampled_from(list(LAYOUTS)),
    l1_ratio=st.sampled_from([1, 0.5, 0.01]),
    alpha=st.sampled_from([1, 0.1, 1e-3]),
    flags=st.tuples(*[st.booleans()] * 5),
)
def test_solutions_satisfy_the_kkt_conditions(shape, seed, layout, l1_ratio, alpha, flags):
    intercept, standardize, positive, weighted, has_factors = flags
    (X, y), random = make_regression(*shape, seed), np.random.default_rng(seed)
    weights = random.integers(0, 4, len(y)) + np.eye(len(y))[0] if weighted else np.ones(len(y))
    factors = random.choice([0, 0.5, 1, 1, 3], shape[1]) if has_factors else np.ones(shape[1])
    options = {"fit_intercept": intercept, "standardize": standardize, "positive": positive}
    model = ElasticNet(alpha, l1_ratio=l1_ratio, penalty_factor=factors, tol=1e-12, **options)
    model.fit(LAYOUTS[layout](X), y, weights)

    residuals = weights * (y - model.predict(X)) / weights.sum()
    centered = X - intercept * np.average(X, 0, weights)
    scales = np.sqrt(np.average(centered**2, 0, weights)) if standardize else 1
    b, bound = model.coef_, alpha * l1_ratio * factors * scales
    correlations = X.T @ residuals - alpha * (1 - l1_ratio) * factors * scales**2 * b
    assert_allclose(correlations[b != 0], (bound * np.sign(b))[b != 0], atol=1e-6)
    assert ((correlations if positive else np.abs(correlations)) <= bound + 1e-6).all()
    assert abs(residuals.sum()) < 1e-9 if intercept else model.intercept_ == 0
    assert not positive or (b >= 0).all()


@cache
def compute_sklearn_path(shape, **options):
    """scikit-learn is slow at this tolerance, so every instruction set shares one result."""
    return linear_model.enet_path(*make_regression(*shape), max_iter=10**5, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(300, 40), (700, 130), (90, 3100)], ids=str)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_path_reaches_its_duality_gap_and_matches_scikit_learn(simd, layout, shape, l1_ratio):
    X, y = make_regression(*shape)
    options = {"l1_ratio": l1_ratio, "alphas": 12, "eps": 0.02, "tol": 1e-9}
    path = inshi.enet_path(LAYOUTS[layout](X), y, **options)
    assert compute_relative_gaps(X, y, path, l1_ratio).max() < 2e-9
    assert (path.gaps <= 1e-9 * np.mean(y**2) / 2).all()
    assert not path.coefs[:, 0].any()
    if layout == "rows":
        alphas, coefs, _ = compute_sklearn_path(shape, **options)
        assert_allclose(path.alphas, alphas)
        assert_allclose(path.coefs, coefs, atol=1e-4)


def make_spectra():
    random, wavelengths = np.random.default_rng(0), np.linspace(0, 1, 400)
    peaks = np.exp(-(((wavelengths - random.random((12, 1))) / 0.2) ** 2))
    concentrations = random.random((150, 12))
    return concentrations @ peaks + 1e-4 * random.normal(size=(150, 400)), concentrations[:, 0]


def make_polynomial_features():
    x = np.linspace(0, 1, 200)
    return x[:, None] ** np.arange(1, 16), np.sin(9 * x)


def make_duplicate_columns():
    X, y = make_regression(30, 60)
    return np.hstack([X, X, -2 * X]), y


@pytest.mark.parametrize(
    "make_data",
    [
        make_spectra,
        make_polynomial_features,
        make_duplicate_columns,
        lambda: make_gaussian_problem(150, 900, 20, 0.99),
    ],
)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.9])
def test_defaults_reach_their_tolerance_on_collinear_columns(make_data, l1_ratio):
    X, y = make_data()
    path = inshi.enet_path(X, y, l1_ratio=l1_ratio, eps=1e-6, fit_intercept=True)
    cold_start = inshi.enet_path(
        X, y, l1_ratio=l1_ratio, alphas=path.alphas[-1:], fit_intercept=True
    )
    for result in (path, cold_start):
        assert compute_relative_gaps(X, y, result, l1_ratio).max() < 1e-4


@pytest.mark.parametrize("dense", [False, True])
def test_thousands_of_active_columns_are_solved_without_their_gram_matrix(dense):
    X, y = make_gaussian_problem(40, 6000, 10) if dense else make_sparse_problem(1500, 9000)
    factors = np.append(0, np.ones(X.shape[1] - 1))
    path = inshi.enet_path(X, y, l1_ratio=0.002, alphas=5, eps=0.003, tol=1e-7, fit_intercept=True)
    assert np.count_nonzero(path.coefs[:, -1]) > 2500
    assert compute_relative_gaps(X, y, path, 0.002).max() < 1e-4
    unpenalized = ElasticNet(path.alphas[-1], l1_ratio=0.002, penalty_factor=factors).fit(X, y)
    assert abs(X.T @ (y - unpenalized.predict(X)))[0] < 1e-9


def test_single_feature_solution_is_a_soft_threshold():
    X, y = make_regression(50, 1)
    x, covariance = X[:, 0] - X.mean(), np.cov(X[:, 0], y, bias=True)[0, 1]
    for alpha in np.abs(covariance) * np.array([0.1, 1.9, 2.1]):
        expected = (
            np.sign(covariance) * max(abs(covariance) - alpha / 2, 0) / (np.mean(x**2) + alpha / 2)
        )
        assert ElasticNet(alpha).fit(X, y).coef_[0] == pytest.approx(expected, abs=1e-12)


def test_reaching_max_iter_warns_and_reports_the_true_duality_gap():
    X, y = make_gaussian_problem(300, 2000, 100)
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        path = inshi.lasso_path(X, y, alphas=[0.01], max_iter=2)
    assert path.gaps[0] == pytest.approx(compute_relative_gaps(X, y, path)[0] * np.mean(y**2) / 2)


def test_warm_start_from_the_solution_takes_one_iteration():
    X, y = make_gaussian_problem(200, 900, 30)
    model = Lasso(0.02, warm_start=True, standardize=True).fit(X, y)
    cold_coefs, cold_iterations = model.coef_, model.n_iter_
    assert model.fit(X, y).n_iter_ == 1 < cold_iterations
    assert_allclose(model.coef_, cold_coefs, atol=1e-9)


@pytest.mark.parametrize("cv", [None, 3, ShuffleSplit(4, random_state=0)], ids=str)
@pytest.mark.parametrize("layout", ["rows", "csr", "csc"])
def test_cross_validation_matches_scikit_learn(cv, layout):
    X, y = make_regression(80, 30)
    weights = np.random.default_rng(0).random(80)
    options = {"l1_ratio": [0.3, 1], "alphas": 15, "cv": cv, "tol": 1e-11, "max_iter": 10**5}
    actual = ElasticNetCV(**options).fit(LAYOUTS[layout](X), y, weights)
    expected = linear_model.ElasticNetCV(**options).fit(X, y, weights)
    for name in ("alphas_", "mse_path_", "alpha_", "l1_ratio_", "coef_", "intercept_"):
        assert_allclose(getattr(actual, name), getattr(expected, name), rtol=1e-5, atol=1e-7)


def test_folds_are_standardized_separately_and_1se_rule_selects_alpha():
    X, y = make_regression(60, 12)
    X, alphas = X * np.geomspace(1e-3, 1e3, 12), np.geomspace(2, 0.01, 20)
    model = LassoCV(alphas=alphas, standardize=True, rule="1se", cv=GroupKFold(4)).fit(
        X, y, groups=np.arange(60) % 8
    )
    errors = np.empty((20, 4))
    for fold, (train, test) in enumerate(GroupKFold(4).split(X, y, np.arange(60) % 8)):
        for index, alpha in enumerate(alphas):
            pipeline = make_pipeline(StandardScaler(), linear_model.Lasso(alpha, tol=1e-12))
            errors[index, fold] = np.mean(
                (pipeline.fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2
            )
    assert_allclose(model.mse_path_, errors, rtol=1e-6)
    mean, standard_error = errors.mean(axis=1), errors.std(axis=1, ddof=1) / 2
    assert_allclose(model.cv_se_, standard_error, rtol=1e-5)
    assert (
        model.alpha_
        == alphas[mean <= mean.min() + standard_error[mean.argmin()]].max()
        > model.alpha_min_
    )
    assert_allclose(model.coef_, Lasso(model.alpha_, standardize=True).fit(X, y).coef_)


def test_grid_starts_where_only_unpenalized_coefficients_are_nonzero():
    X, y = make_regression(50, 8)
    path = inshi.lasso_path(
        X, y, penalty_factor={0: 0, 3: 0}, fit_intercept=True, eps=0.9, alphas=50
    )
    least_squares = linear_model.LinearRegression().fit(X[:, [0, 3]], y)
    assert_allclose(path.coefs[[0, 3], 0], least_squares.coef_)
    assert np.count_nonzero(np.abs(path.coefs[:, :2]) > 1e-12, axis=0).tolist() == [2, 3]


def test_targets_are_fitted_independently():
    X, y = make_regression(40, 10)
    Y = np.column_stack([y, X[:, 0] - y])
    multi_target = Lasso(0.1).fit(X, Y)
    for index in range(2):
        assert_allclose(
            multi_target.predict(X)[:, index], Lasso(0.1).fit(X, Y[:, index]).predict(X)
        )


@pytest.mark.parametrize("name", ["lasso_path", "enet_path"])
def test_path_rejects_multiple_targets(name):
    X, y = make_regression(40, 10)
    compute_path, sklearn_path = getattr(inshi, name), getattr(linear_model, name)
    with pytest.raises(ValueError, match=r"2 targets.* each column of y .*sklearn"):
        compute_path(X, np.column_stack([y, -y]))
    options = {"alphas": [1, 0.1], "tol": 1e-12}
    assert_allclose(
        compute_path(X, y[:, None], **options)[1],
        sklearn_path(X, y[:, None], **options)[1],
        atol=1e-6,
    )


@pytest.mark.parametrize(
    "make_data",
    [
        lambda: make_gaussian_problem(400, 3000, 40),
        lambda: make_gaussian_problem(9000, 200, 20),
        lambda: make_sparse_problem(4000, 3000),
    ],
)
def test_results_are_bit_identical_at_any_thread_count(make_data):
    X, y = make_data()
    for matrix in (X, X.tocsr() if sparse.issparse(X) else np.asfortranarray(X)):
        for model in (LassoCV(alphas=10, eps=0.03, cv=KFold(3)), inshi.Ridge()):
            serial, parallel = (
                model.set_params(n_jobs=thread_count).fit(matrix, y).coef_
                for thread_count in (1, 7)
            )
            assert_array_equal(serial, parallel)
