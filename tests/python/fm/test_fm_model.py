"""A fitted model's scores and parameters, against independent reference implementations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

from inshi import FMClassifier, FMRegressor
from planted import NOISE, compute_rmse, make_fields, score_by_definition


@pytest.mark.parametrize("rank", [0, 1, 5, 10, 16, 50, 100])
def test_prediction_is_the_sum_over_all_pairs(simd, rank):
    random = np.random.default_rng(rank)
    X = random.normal(size=(200, 12)) * (random.random((200, 12)) < 0.4)
    X[:, :2] = random.normal(5, 2, (200, 2))  # dense columns, which the model centers
    y = X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3]
    model = FMRegressor(rank, regularization=0.1, max_iter=20, random_state=0).fit(X, y)
    assert model.factors_.shape == (12, rank)
    assert_allclose(model.predict(X), score_by_definition(model, X), atol=1e-3)


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 9), st.floats(0.05, 1))
def test_every_layout_of_a_matrix_gives_the_same_model(seed, rows, columns, density):
    random = np.random.default_rng(seed)
    X = random.integers(-3, 4, (rows, columns)) * (random.random((rows, columns)) < density)
    y = random.normal(size=rows)
    halves = sparse.csr_array(X / 2)
    order = np.lexsort((random.random(2 * halves.nnz), np.tile(halves.tocoo().row, 2)))
    noncanonical_csr = sparse.csr_array(
        (
            np.tile(halves.data, 2)[order],
            np.tile(halves.indices, 2)[order].astype(np.int64),
            2 * halves.indptr,
        ),
        X.shape,
    )
    layouts = [
        X.tolist(),
        np.asfortranarray(X, np.float32),
        np.repeat(X, 2, axis=1)[:, ::2],
        sparse.csr_matrix(X),
        sparse.csc_array(X),
        sparse.coo_array(X),
        noncanonical_csr,
    ]
    model = FMRegressor(3, max_iter=3, random_state=0)
    expected = model.fit(X, y).predict(X)
    assert np.isfinite(expected).all()
    for layout in layouts:
        assert_array_equal(model.fit(layout, y).predict(layout), expected)


@pytest.mark.parametrize("count", [2, 5])
def test_planted_interactions_are_recovered(solver, simd, count):
    (X, y), (X_test, y_test) = make_fields(count=count), make_fields(count=count, seed=1)
    assert (
        compute_rmse(FMRegressor(solver=solver, random_state=0).fit(X, y).predict(X_test), y_test)
        < 1.2 * NOISE
    )
    assert (
        compute_rmse(
            FMRegressor(0, solver=solver, random_state=0).fit(X, y).predict(X_test), y_test
        )
        > 1
    )


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_classifiers_learn_interactions(simd, loss):
    (X, y), (X_test, y_test) = make_fields(), make_fields(seed=1)
    model = FMClassifier(loss=loss, solver="sgd", random_state=0).fit(
        X, np.where(y > 0, "yes", "no")
    )
    assert model.score(X_test, np.where(y_test > 0, "yes", "no")) > 0.87
    assert hasattr(model, "predict_proba") == (loss == "logistic")


@pytest.fixture
def linear_problem():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 4)) * [1, 3, 0.2, 1] + [0, 10, 0, -2]
    y = X @ [1, -0.3, 2, 0] + 3 + random.normal(size=300)
    return X, y, random.uniform(0.5, 4, 300)


LONG_RUN = {"max_iter": 3000, "early_stopping": False, "random_state": 0}


def test_rank_zero_is_ridge_regression(linear_problem):
    X, y, weights = linear_problem
    model = FMRegressor(0, regularization=80, **LONG_RUN).fit(X, 100 * y, weights)
    reference = Ridge(alpha=80).fit(X, 100 * y, weights)
    assert_allclose(model.coef_, reference.coef_, atol=0.5)
    assert model.intercept_ == pytest.approx(reference.intercept_, abs=2)


@pytest.mark.parametrize(
    ("loss", "reference"),
    [("logistic", LogisticRegression(alpha=10, tol=1e-8)), ("hinge", SVC(C=0.1, kernel="linear"))],
)
def test_rank_zero_is_the_linear_classifier(linear_problem, loss, reference):
    X, y, weights = linear_problem
    model = FMClassifier(0, loss=loss, regularization=10, **LONG_RUN).fit(X, y > 0, weights)
    assert_allclose(model.coef_, reference.fit(X, y > 0, weights).coef_[0], atol=0.02)


def test_the_fit_is_a_stationary_point_of_the_stated_objective():
    X, y = make_fields(rows=600, size=6)
    X, y, penalty = 3 * X.toarray(), 10 * y, 200
    model = FMRegressor(2, regularization=penalty, **LONG_RUN).fit(X, y)
    V, residuals = model.factors_, model.predict(X) - y
    loss_gradient = X.T @ (residuals[:, None] * (X @ V)) - (X.T**2 @ residuals)[:, None] * V
    assert np.abs(loss_gradient + penalty * V).max() < 0.05 * np.abs(penalty * V).max()


def test_each_group_has_its_own_penalty(solver):
    X, y = make_fields(count=3)
    groups = np.repeat([7, 7, 2], 30)
    for penalties in ([1e9, 1], {2: 1e9}):
        model = FMRegressor(
            regularization=penalties, feature_groups=groups, solver=solver, random_state=0
        )
        model.fit(X, y)
        assert max(np.abs(model.factors_[60:]).max(), np.abs(model.coef_[60:]).max()) < 1e-4
        assert np.abs(model.factors_[:60]).max() > 0.3


def test_weights_and_factors_have_separate_penalties(solver):
    model = FMRegressor(
        regularization=1e9, linear_regularization=0, solver=solver, random_state=0
    ).fit(*make_fields())
    assert np.abs(model.factors_).max() < 1e-3
    assert np.abs(model.coef_).max() > 0.5


def test_zero_weight_rows_have_no_effect(solver):
    X, y = make_fields()
    weights = np.arange(len(y)) % 2
    model = FMRegressor(solver=solver, random_state=0)
    expected = model.fit(X, y, weights).predict(X)
    assert_array_equal(model.fit(X, np.where(weights, y, 1e6), weights).predict(X), expected)


@pytest.mark.parametrize(
    ("class_weight", "probability"), [(None, 0.1), ("balanced", 0.5), ({1: 3}, 0.25)]
)
def test_class_weights_shift_the_probability(solver, class_weight, probability):
    X, y = np.ones((2000, 1)), (np.arange(2000) % 10 == 0).astype(int)
    model = FMClassifier(class_weight=class_weight, solver=solver, random_state=0).fit(X, y)
    assert_allclose(model.predict_proba(X[:1]), [[1 - probability, probability]], atol=0.01)
