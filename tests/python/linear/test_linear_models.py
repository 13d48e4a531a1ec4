"""Behavior that all linear models share: ill-conditioned and invalid input, frames and saving."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import inshi
from inshi import ElasticNet, ElasticNetCV, Lasso, LassoCV, Ridge, RidgeCV
from planted import LAYOUTS, make_regression

MODELS = [
    Lasso(0.05),
    ElasticNet(0.05),
    Ridge(),
    LassoCV(alphas=9, cv=3),
    ElasticNetCV(alphas=9, cv=3),
    RidgeCV(),
    RidgeCV(cv=3),
]
X, y = make_regression(45, 6)


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


@parametrize_with_checks(
    [Lasso(), ElasticNet(), Ridge(), LassoCV(alphas=9), ElasticNetCV(alphas=9), RidgeCV()]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_result_and_is_not_modified(model, layout):
    weights, matrix = np.arange(45) % 3, LAYOUTS[layout](X)
    pickled = pickle.dumps(matrix)
    expected = clone(model).fit(X, y, weights).predict(X)
    assert_allclose(model.fit(matrix, y, weights).predict(matrix), expected, atol=1e-8)
    assert pickle.dumps(matrix) == pickled


def test_duplicate_and_unsorted_sparse_entries_are_summed(model):
    entries = sparse.csr_array(np.hstack([X, X])[:, ::-1] / 2)
    noncanonical = sparse.csr_array(
        (entries.data, 5 - entries.indices % 6, entries.indptr), X.shape
    )
    assert_allclose(clone(model).fit(noncanonical, y).coef_, model.fit(X, y).coef_, atol=1e-9)


def test_integer_weights_equal_repeated_rows_including_the_grid():
    weights = np.arange(45) % 4
    for compute_path in (inshi.lasso_path, inshi.ridge_path):
        options = {"fit_intercept": True, "standardize": True, "alphas": 7}
        weighted = compute_path(X, y, sample_weight=weights, **options)
        repeated = compute_path(X.repeat(weights, axis=0), y.repeat(weights), **options)
        assert_allclose(weighted.alphas, repeated.alphas)
        assert_allclose(weighted.coefs, repeated.coefs, atol=1e-9)


@pytest.mark.parametrize("layout", ["rows", "columns", "csr", "csc"])
@pytest.mark.parametrize("standardize", [False, True])
def test_constant_and_large_mean_columns_lose_no_precision(model, layout, standardize):
    model.set_params(standardize=standardize)
    ill_conditioned = np.column_stack(
        [X + np.array([1e9, 0, 0, 0, 0, 0]), np.where(y > 2, 0.3, 0.1 + 0.2), np.zeros(45)]
    )
    expected = clone(model).fit(X, y)
    model.fit(LAYOUTS[layout](ill_conditioned), y)
    assert_allclose(model.coef_[:6], expected.coef_, atol=1e-9)
    assert_array_equal(model.coef_[6:], 0)
    assert_allclose(model.predict(ill_conditioned), expected.predict(X), atol=1e-5)


def test_constant_target_gives_only_an_intercept(model):
    model.fit(X, np.full(45, 0.1))
    assert not model.coef_.any()
    assert model.intercept_ == 0.1
    assert np.isfinite(model.fit(X, np.where(np.arange(45) < 30, 0.1, y)).predict(X)).all()


@pytest.mark.parametrize("scale", [1e-12, 0.01, 1e8])
def test_scaling_the_data_only_rescales_alpha(scale):
    for model_class in (Lasso, Ridge):
        assert_allclose(
            model_class(0.1 * scale**2).fit(X * scale, y * scale).coef_,
            model_class(0.1).fit(X, y).coef_,
            atol=1e-9,
        )


def test_zero_penalty_gives_minimum_norm_least_squares():
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(45)]), y)[0][:6]
    for unpenalized in (
        Lasso(0),
        Ridge(0),
        Lasso(penalty_factor=np.zeros(6)),
        Ridge(penalty_factor=np.zeros(6)),
    ):
        assert_allclose(unpenalized.fit(X, y).coef_, expected, atol=1e-9)
        assert_allclose(
            unpenalized.fit(np.hstack([X[:, :3], X[:, :3]]), y).predict(np.hstack([X[:, :3]] * 2)),
            Ridge(0).fit(X[:, :3], y).predict(X[:, :3]),
        )
    assert_allclose(Ridge(0).fit(np.hstack([X, X]), y).coef_, np.tile(expected / 2, 2))


@pytest.mark.parametrize("library", [pd, pl])
def test_frame_columns_are_matched_by_name_after_saving(model, library, tmp_path):
    columns = dict(zip("abcdef", X.T, strict=True))
    if "cv" in model.get_params():
        model.set_params(cv=KFold(3))
    model.set_params(penalty_factor={"c": 1e9}).fit(library.DataFrame(columns), y)
    assert abs(model.named_coef_["c"]) < 1e-6
    model.save(tmp_path / "model")
    shuffled = library.DataFrame({"extra": ["text"] * 45} | dict(reversed(columns.items())))
    for restored in (inshi.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_allclose(restored.predict(shuffled), model.predict(X), atol=1e-12)
    with pytest.raises(ValueError, match="no column 'b'"):
        model.predict({"a": [1]})


def replace_element(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((replace_element(X, (7, 2), np.nan), y), "NaN, at row 7, column 2"),
        ((sparse.csc_array(replace_element(X, (7, 2), np.inf)), y), "infinity, at row 7, column 2"),
        (
            (np.asfortranarray(replace_element(X, (0, 5), 1e200)), y),
            "at row 0, column 5, but the limit",
        ),
        (
            (pd.DataFrame(replace_element(X, (3, 1), np.inf), columns=list("abcdef")), y),
            "row 3, column 'b'",
        ),
        ((X, replace_element(y, 4, np.nan)), "y contains NaN, at row 4"),
        ((X, y[1:]), "45 rows, but y has shape"),
        ((X, y, replace_element(np.ones(45), 9, -1)), "negative at row 9"),
        ((X, y, np.zeros(45)), "zero"),
    ],
)
def test_invalid_data_errors_give_the_location(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Lasso(-1), "alpha must be"),
        (Ridge([1, 2]), "2 values, but y has 1"),
        (ElasticNet(l1_ratio=2), "l1_ratio must be"),
        (ElasticNetCV(l1_ratio=0), "give the alphas"),
        (Lasso(penalty_factor=[1, 2]), "penalty_factor has shape"),
        (Lasso(penalty_factor={"z": 1}), "names 'z'"),
        (LassoCV(cv=[([0, 1], [99])]), "invalid indices for X's 45 rows"),
        (LassoCV(rule="best"), "rule must be"),
        (RidgeCV([0, 1]), "above zero"),
        (RidgeCV(positive=True), "without the positive constraint"),
    ],
)
def test_invalid_parameter_errors_name_the_parameter(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize("dtype", ["object", "category"])
def test_a_string_column_equals_its_dummies(dtype):
    table = pd.DataFrame({"town": ["Oslo", "Lima"], "sex": ["f", "m"]}, dtype=dtype).assign(age=3)
    dummies = pd.get_dummies(table, columns=["town", "sex"])
    model = inshi.Ridge().fit(dummies, [1, 2])
    assert list(model.named_coef_) == ["age", "town_Lima", "town_Oslo", "sex_f", "sex_m"]
    assert_allclose(inshi.Ridge().fit(table, [1, 2]).predict(table), model.predict(dummies))
