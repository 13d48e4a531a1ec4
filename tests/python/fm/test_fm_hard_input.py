"""Ill-conditioned data that must still train, and invalid input that errors must identify."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from inshi import FFMRegressor, FMClassifier, FMRegressor
from planted import NOISE, compute_rmse, make_events, make_fields

REGRESSORS = {
    **{name: functools.partial(FMRegressor, solver=name) for name in ("sgd", "als", "mcmc")},
    "degree 3": functools.partial(FMRegressor, degree=3),
    "field-aware": FFMRegressor,
}


@pytest.fixture(params=REGRESSORS)
def regressor(request):
    return REGRESSORS[request.param]


@pytest.mark.parametrize(("offset", "scale"), [(0, 1e6), (1.7e9, 1e5), (1e9, 1), (0, 1e-6)])
def test_fit_is_accurate_for_any_column_offset_and_scale(regressor, offset, scale):
    X, y = make_fields()
    z = np.random.default_rng(5).normal(size=len(y))
    X, y = sparse.hstack([X, (offset + scale * z)[:, None]], "csr"), y + 2 * z
    model = regressor(random_state=0).fit(X[:5000], y[:5000])
    assert compute_rmse(model.predict(X[5000:]), y[5000:]) < 1.25 * NOISE


@pytest.mark.parametrize(("offset", "scale"), [(0, 1e7), (1e10, 1), (0, 1e-8)])
def test_fit_is_equivariant_to_target_offset_and_scale(regressor, offset, scale):
    X, y = make_fields()
    model = regressor(max_iter=10, early_stopping=False, random_state=0)
    expected = model.fit(X, y).predict(X)
    assert_allclose(
        (model.fit(X, offset + scale * y).predict(X) - offset) / scale, expected, atol=1e-3
    )


def test_fit_is_robust_to_one_outlying_feature_value(regressor):
    X, y = make_fields()
    X.data[0] = 200
    model = regressor(random_state=0).fit(X[:5000], y[:5000])
    assert compute_rmse(model.predict(X[5000:]), y[5000:]) < 1.5 * NOISE


def test_one_outlying_target_is_fitted(regressor):
    y = np.array([1, 1, 1, 660.0])
    assert (
        compute_rmse(regressor(random_state=0).fit(np.eye(4), y).predict(np.eye(4)), y)
        < 0.9 * y.std()
    )


@pytest.mark.parametrize(
    ("X", "y", "options"),
    [
        (np.eye(10), np.arange(10), {"n_factors": 15}),
        (sparse.csr_array(([1.0], ([3], [2])), (50, 9)), np.arange(50), {"regularization": 1e30}),
        (np.zeros((600, 3)), np.arange(600), {}),
        (np.ones((1, 2)), [4], {}),
    ],
)
def test_degenerate_problems_give_finite_models(solver, X, y, options):
    model = FMRegressor(solver=solver, random_state=0, **options).fit(X, y)
    assert np.isfinite(model.factors_).all()
    assert model.predict(X).mean() == pytest.approx(np.mean(y), rel=0.05)


def test_a_constant_target_is_predicted(regressor):
    X, _ = make_fields()
    assert_allclose(regressor().fit(X, np.full(X.shape[0], 3.7)).predict(X), 3.7)


def test_separable_classes_keep_a_finite_loss():
    X = np.linspace(-1, 1, 200)[:, None]
    model = FMClassifier(regularization=0, learning_rate=100, random_state=0).fit(X, X[:, 0] > 0)
    assert np.isfinite([record["train_loss"] for record in model.history_]).all()
    assert model.predict_proba(1e6 * X[[0, -1]]).tolist() == [[1, 0], [0, 1]]
    assert np.isfinite(model.predict_log_proba(1e6 * X)).all()


def test_divergence_error_names_the_epoch_and_learning_rate():
    with pytest.raises(ValueError, match=r"diverged in epoch \d+: set a lower learning_rate"):
        FMRegressor(learning_rate=1e12, regularization=0).fit(*make_fields(count=6))


@pytest.mark.parametrize("sort_key", ["target", "user"])
def test_sorted_rows_train_as_well_as_shuffled_ones(sort_key):
    (X, y), (X_test, y_test) = make_fields(20_000), make_fields(seed=1)
    order = np.argsort(y if sort_key == "target" else X.indices[::2], kind="stable")
    model = FMRegressor(max_iter=3, early_stopping=False, random_state=0)
    shuffled = compute_rmse(model.fit(X, y).predict(X_test), y_test)
    assert compute_rmse(model.fit(X[order], y[order]).predict(X_test), y_test) < 1.02 * shuffled


def test_fit_and_predict_do_not_modify_input(regressor):
    X = sparse.csr_array((np.array([1, 2, 3]), np.array([2, 0, 2]), np.array([0, 3, 3])), (2, 3))
    y = np.array([1.0, 2.0])
    for array in (X.data, X.indices, X.indptr, y):
        array.flags.writeable = False
    regressor().fit(X, y, y).predict(X)
    assert_array_equal(X.indices, [2, 0, 2])


@pytest.mark.parametrize(
    ("invalid", "description"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "1e.200")]
)
def test_invalid_number_error_names_its_row_and_column(regressor, invalid, description):
    X, y = np.ones((9, 4)), np.arange(9.0)
    invalid_X, invalid_y = X.copy(), y.copy()
    invalid_X[7, 2] = invalid_y[5] = invalid
    model = regressor().fit(X, y)
    for call, message in [
        (lambda: model.fit(invalid_X, y), f"X contains {description}.* at row 7, column 2"),
        (
            lambda: model.predict(sparse.csr_array(invalid_X)),
            f"X contains {description}.* row 7, column 2",
        ),
        (lambda: model.fit(X, invalid_y), f"y contains {description}.* at row 5"),
        (lambda: model.fit(X, y, invalid_y), f"sample_weight contains {description}.* at row 5"),
        (
            lambda: model.fit(X, y, eval_set=(X, invalid_y)),
            f"eval_set: y contains {description}.* at row 5",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array])
def test_out_of_range_index_is_rejected(regressor, layout):
    X = layout(np.eye(3))
    X.indices[1] = 10**9
    with pytest.raises(ValueError, match=r"row 1 has column 1000000000|indices must be < 3"):
        regressor().fit(X, [1, 2, 3])


def test_shapes_are_checked():
    X, y = make_fields(100)
    with pytest.raises(NotFittedError):
        FMRegressor().predict(X)
    with pytest.raises(ValueError, match="X has 60 rows but y has 100"):
        FMRegressor().fit(X.T, y)
    with pytest.raises(ValueError, match="X has 100 features, but FMRegressor is expecting 60"):
        FMRegressor().fit(X, y).predict(X.T)
    with pytest.raises(ValueError, match="negative at row 0"):
        FMRegressor().fit(X, y, -np.ones(100))


def test_memory_error_states_the_required_size():
    X = sparse.csr_array(([1.0], [5], [0, 1]), (1, 2_000_000_000))
    with pytest.raises(MemoryError, match=r"needs 4104\.0 GB"):
        FMRegressor(500).fit(X, [1])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1, 2.5], "y is continuous"),
        ([1, 1, 1], "only one class"),
        ([0, 1, np.nan], "NaN at row 2"),
        (["a", None, "a"], "None at row 1"),
        (pd.array([True, None, False]), "<NA> at row 1"),
    ],
)
def test_labels_must_be_classes(y, message):
    with pytest.raises(ValueError, match=message):
        FMClassifier().fit(np.eye(3), y)


@pytest.mark.parametrize(
    "option",
    [
        {"n_factors": -1},
        {"n_factors": 2.5},
        {"degree": 1},
        {"solver": "newton"},
        {"max_iter": 0},
        {"regularization": -1},
        {"regularization": "high"},
        {"regularization": [1, 2, 3]},
        {"regularization": {"film": 1}},
        {"early_stopping": "rmse"},
        {"learning_rate": 0},
        {"validation_fraction": 1},
        {"feature_groups": [0, 1]},
        {"loss": "squared"},
        {"class_weight": {"cat": 2}},
        {"class_weight": {True: -1}},
        {"encoder": "auto"},
        {"n_jobs": 0},
        {"random_state": -1},
        {"verbose": "loud"},
    ],
    ids=str,
)
def test_invalid_parameter_error_names_the_parameter(option):
    X, y = make_events(100)
    with pytest.raises((ValueError, TypeError), match=next(iter(option))):
        FMClassifier(**option).fit(X, y > 0)


@pytest.mark.parametrize("pair", [(0.3, 0.3), (0.3, 0.1 + 0.2), (1, np.nextafter(1, 0))], ids=str)
def test_column_constant_up_to_rounding_has_no_effect(solver, pair):
    X, y = make_fields(600)
    X_rounded, X_shifted = (
        sparse.hstack([X, np.where(y > 0, *values)[:, None]], format="csr")
        for values in (pair, (2.0, 2.0))
    )
    model = FMRegressor(solver=solver, random_state=0).fit(X_rounded, y)
    assert not model.factors_[-1].any()
    assert_allclose(model.predict(X_shifted), model.predict(X_rounded), atol=1e-4)


def test_id_with_an_empty_column_gets_the_mean_score(solver):
    X, y = make_fields()
    users, items = X.indices.reshape(-1, 2).T
    y, seen = y + users % 7 + items % 5, items != 45
    model = FMRegressor(solver=solver, random_state=0).fit(X[seen], y[seen])
    all_pairs = np.hstack([np.eye(30).repeat(30, axis=0), np.tile(np.eye(30), (30, 1))])
    table = model.predict(all_pairs).reshape(30, 30)
    assert compute_rmse(table[:, 15], np.delete(table, 15, axis=1).mean(axis=1)) < NOISE
