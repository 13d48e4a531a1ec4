"""Linear models fitted on a cluster equal those fitted in one process."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import KFold

import inshi
import planted
from clusters import make_uneven_array, make_uneven_frame

TIGHT_TOLERANCE = {"tol": 1e-13, "max_iter": 100_000}
ALPHAS = np.geomspace(0.1, 1000, 9)
MODELS = [
    inshi.Ridge(30),
    inshi.Ridge(0),
    inshi.Ridge(3, fit_intercept=False, positive=True, tol=1e-8),
    inshi.Lasso(0.1, **TIGHT_TOLERANCE),
    inshi.Lasso(0.1, standardize=True, penalty_factor=[0, 2, *[1] * 10], **TIGHT_TOLERANCE),
    inshi.ElasticNet(0.1, fit_intercept=False, **TIGHT_TOLERANCE),
    inshi.LassoCV(alphas=12, rule="1se", standardize=True, **TIGHT_TOLERANCE),
    inshi.ElasticNetCV(l1_ratio=[0.3, 0.9], alphas=6, cv=KFold(3), **TIGHT_TOLERANCE),
    inshi.RidgeCV(ALPHAS, cv=7),
    inshi.RidgeCV(ALPHAS, cv=4, scoring="neg_mean_squared_error", alpha_per_target=True),
    inshi.RidgeCV(ALPHAS, standardize=True, rule="1se"),
    inshi.RidgeCV(ALPHAS, fit_intercept=False, alpha_per_target=True),
]


def assert_same_fitted_attributes(model, local, tolerance=1e-7):
    assert vars(model).keys() == vars(local).keys()
    for name, expected in vars(local).items():
        if name.endswith("_") and name not in ("n_iter_", "dual_gap_"):
            actual = getattr(model, name)
            assert type(actual) is type(expected), name
            if np.asarray(expected).dtype.kind == "f":
                np.testing.assert_allclose(actual, expected, tolerance, tolerance, err_msg=name)
            else:
                np.testing.assert_array_equal(actual, expected, name)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("form", ["array", "weighted frame", "sparse with two targets"])
def test_distributed_fit_matches_local_fit(client, model, form):
    X, y = planted.make_regression(1003, 12)
    if form == "array":
        local = clone(model).fit(X, y)
        distributed = inshi.dask.fit(clone(model), make_uneven_array(X), da.from_array(y, 100))
    elif form == "weighted frame":
        X, weights = pd.DataFrame(X).add_prefix("x"), np.arange(1003) % 4 * (np.arange(1003) > 5)
        local = clone(model).fit(X, y, weights)
        data = make_uneven_frame(X.assign(y=y, w=weights))
        distributed = inshi.dask.fit(clone(model), data, "y", sample_weight="w")
    else:
        X, y = sparse.csr_matrix(X), np.column_stack([y, X[:, 7] + np.sin(y)])
        local = clone(model).fit(X.toarray(), y)
        distributed = inshi.dask.fit(clone(model), make_uneven_array(X), y)
    assert_same_fitted_attributes(distributed, local)


def test_distributed_fit_matches_scikit_learn(client):
    X, y = planted.make_regression(800, 10)
    distributed = inshi.dask.fit(
        inshi.LassoCV(alphas=20, **TIGHT_TOLERANCE), da.from_array(X, (90, 4)), y
    )
    expected = linear_model.LassoCV(alphas=20, **TIGHT_TOLERANCE).fit(X, y)
    for name in ("alpha_", "coef_", "intercept_", "mse_path_"):
        np.testing.assert_allclose(getattr(distributed, name), getattr(expected, name), atol=1e-8)


def test_large_mean_constant_and_duplicate_columns_lose_no_precision(client):
    X, y = planted.make_regression(900, 5)
    X[:, 0] += np.arange(900) // 64  # so that the partitions' means differ
    rounding_noise = np.where(np.arange(900) % 3, 0.1 + 0.2, 0.3)
    X, y = np.column_stack([X, np.full(900, 0.7), rounding_noise, X[:, 1]]), np.round(64 * y) / 64
    expected = inshi.Ridge(0, standardize=True).fit(X, y)
    X[:, 0] += 2**40
    distributed = inshi.dask.fit(inshi.Ridge(0, standardize=True), make_uneven_array(X), y + 2**40)
    np.testing.assert_allclose(distributed.coef_, expected.coef_, atol=1e-11)
    assert distributed.coef_[5:7].tolist() == [0, 0]
    np.testing.assert_allclose(
        distributed.predict(X) - 2**40, expected.predict(X - 2**40 * np.eye(8)[0]), atol=1e-2
    )


def test_polynomial_features_are_solved_to_qr_accuracy(client):
    x = np.linspace(0, 1, 2000)
    X, planted_coefs = np.vander(x, 10, increasing=True)[:, 1:], np.arange(1.0, 10)
    distributed = inshi.dask.fit(inshi.Ridge(0), make_uneven_array(X), X @ planted_coefs)
    np.testing.assert_allclose(distributed.coef_, planted_coefs, rtol=1e-6)


def test_wide_data_and_multi_block_partitions_match_local_fit(client):
    X, y = planted.make_regression(30, 50)
    for model in (inshi.Ridge(), inshi.RidgeCV()):
        assert_same_fitted_attributes(
            inshi.dask.fit(clone(model), make_uneven_array(X), y), clone(model).fit(X, y)
        )
    X, y = planted.make_regression(130_000, 70)
    assert_same_fitted_attributes(
        inshi.dask.fit(inshi.Ridge(), da.from_array(X, -1), y), inshi.Ridge().fit(X, y)
    )


def test_predictions_keep_the_shape_of_the_targets(client):
    X, y = planted.make_regression(200, 4)
    frame = pd.DataFrame(X).add_prefix("x").assign(a=y, b=-y)
    model = inshi.dask.fit(inshi.Ridge(), make_uneven_frame(frame), ["a", "b"])
    for data in (make_uneven_frame(frame), da.from_array(X, (70, 3))):
        np.testing.assert_allclose(inshi.dask.predict(model, data).compute(), model.predict(X))
    lazy = inshi.dask.predict(model.fit(X, y), make_uneven_array(X))
    assert lazy.shape == (200,)
    np.testing.assert_allclose(lazy.compute(), model.predict(X))


def test_invalid_data_errors_give_the_location(client):
    X, y = planted.make_regression(1000, 3)

    def fit(X, y, model=None, **options):
        return inshi.dask.fit(model or inshi.Lasso(), X, y, **options)

    with pytest.raises(ValueError, match=r"1000 rows, but y has shape \(999"):
        fit(make_uneven_array(X), y[1:])
    with pytest.raises(ValueError, match="partition 2: sample_weight is negative at row 4"):
        fit(make_uneven_array(X), y, sample_weight=1 - 2.0 * (np.arange(1000) == 5))
    with pytest.raises(ValueError, match="none whose weight is above zero"):
        fit(make_uneven_array(X), y, sample_weight=0 * y)
    with pytest.raises(ValueError, match="3 rows cannot be split into 5 folds"):
        fit(make_uneven_array(X[:3]), y[:3], inshi.LassoCV())
    frame = make_uneven_frame(pd.DataFrame(X).add_prefix("x"))
    with pytest.raises(ValueError, match="partition 2: there are 399 rows, but y has"):
        fit(frame, frame["x0"][frame["x0"].index != 7])
    with pytest.raises(ValueError, match="on a cluster the limit is 10,000"):
        fit(da.zeros((5, 10_001)), y[:5])
    X[402, 1] = np.nan
    with pytest.raises(ValueError, match="partition 4: X contains NaN, at row 2, column 1"):
        fit(make_uneven_array(X), y)
