"""Generalized linear models and raw frames on a cluster equal those in one process."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

import inshi
from clusters import make_uneven_array, make_uneven_frame
from glm_problems import make_glm, make_glm_cv, make_policies, make_problem

TIGHT = {"tol": 1e-11}


@pytest.mark.parametrize(
    ("family", "model"),
    [
        ("gaussian", inshi.LassoCV(alphas=4, feature_groups="columns", **TIGHT)),
        ("gaussian", inshi.RidgeCV()),
        ("gaussian", inshi.Ridge(0)),
        ("multinomial", make_glm_cv("multinomial", 0.5, alphas=[9], cv=2, class_weight="balanced")),
        ("poisson", make_glm("poisson", alpha=0.02, l1_ratio=0.5, standardize=True, **TIGHT)),
        ("gamma", make_glm("gamma", alpha=0, **TIGHT)),
    ],
)
def test_a_raw_frame_matches_a_local_fit(client, family, model):
    table, y = make_policies(family)
    table = table.assign(shift=np.sin(np.arange(240)), w=1 + np.arange(240) % 3)
    arguments = {} if family == "multinomial" else {"offset": "shift"}
    local = clone(model).fit(table.drop(columns="w"), y, table["w"], **arguments)
    data = make_uneven_frame(table.assign(y=y))
    model = inshi.dask.fit(clone(model), data, "y", sample_weight="w", **arguments)
    actual, expected = (fitted.get_coef_table().astype(float) for fitted in (model, local))
    tolerance = 1e-2 if family == "multinomial" else 1e-5
    assert list(actual.index) == list(expected.index)
    assert_allclose(
        actual.drop(columns="entry_order"),
        expected.drop(columns="entry_order"),
        tolerance,
        tolerance,
    )
    assert_allclose(getattr(model, "cv_mean_", 0), getattr(local, "cv_mean_", 0), tolerance / 10)
    assert_allclose(inshi.dask.predict(model, data).compute(), model.predict(table))


def test_sparse_rows_and_an_exposure_array_match_a_local_fit(client):
    X, y = make_problem("tweedie", 200)
    years = np.linspace(0.5, 2, 200)
    model = make_glm("tweedie", alpha=0.03, l1_ratio=1, bounds=(-0.2, 0.2), **TIGHT)
    expected = clone(model).fit(X, y, exposure=years)
    rows = make_uneven_array(sparse.csr_matrix(X))
    inshi.dask.fit(model, rows, y, exposure=da.from_array(years, 70))
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)


def test_shuffled_folds_mix_sorted_rows(client):
    x = np.linspace(0, 1, 400)
    model = inshi.RidgeCV([1e-3], cv=4, scoring="neg_mean_squared_error", random_state=0)
    errors = [
        inshi.dask.fit(
            model.set_params(shuffle=shuffle), make_uneven_array(x[:, None]), x**2
        ).cv_mean_
        for shuffle in (False, True)
    ]
    assert errors[1] == pytest.approx(1 / 180, rel=0.1)
    assert errors[0] > 3 * errors[1]


def test_unsupported_fits_and_invalid_targets_are_rejected(client):
    X, y = make_problem("poisson", 1000)
    with pytest.raises(TypeError, match="CoxRegressor cannot train on a cluster"):
        inshi.dask.fit(inshi.CoxRegressor(), None, y)
    with pytest.raises(ValueError, match="scoring='auc' needs every row's prediction"):
        inshi.dask.fit(inshi.LogisticRegressionCV(scoring="auc"), None, y)
    with pytest.raises(ValueError, match="FMClassifier takes no offset"):
        inshi.dask.fit(inshi.FMClassifier(), dd.from_array(X), y, offset="0")
    y[402] = -1
    with pytest.raises(ValueError, match="partition 4: y is negative at row 2"):
        inshi.dask.fit(inshi.PoissonRegressor(), make_uneven_array(X), y)
