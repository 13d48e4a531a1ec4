"""What each recommender computes, against NumPy, scikit-learn and planted models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, stats

import inshi
from inshi import NMF, BiasedMF, ImplicitALS, SVDpp
from planted import NOISE, compute_rmse, make_ratings

FIXED_EPOCHS = {"early_stopping": False, "random_state": 0}


def make_counts(user_count=40, item_count=25, seed=0):
    random = np.random.default_rng(seed)
    shape = user_count, item_count
    return random.poisson(2, shape) * (random.random(shape) < 0.3).astype(float)


def compute_all_scores(model):
    pairs = model.user_factors_.astype(float) @ model.item_factors_.T
    return model.intercept_ + model.user_biases_[:, None] + model.item_biases_ + pairs


@pytest.mark.parametrize("solver", ["als", "mcmc", "sgd"])
def test_biased_mf_equals_the_fm_of_user_and_item(solver):
    table, options = (
        make_ratings(),
        {"solver": solver, "max_iter": 20, "n_factors": 5, **FIXED_EPOCHS},
    )
    mf = BiasedMF(**options).fit(table)
    fm = inshi.FMRegressor(n_draws=20, **options).fit(table[["user", "item"]], table["rating"])
    assert fm.intercept_ == pytest.approx(mf.intercept_, abs=1e-5)
    assert_allclose(fm.coef_, np.append(mf.user_biases_, mf.item_biases_), atol=1e-5)
    assert_allclose(fm.factors_, np.vstack([mf.user_factors_, mf.item_factors_]), atol=1e-5)


def test_svdpp_equals_the_fm_with_a_history_feature():
    table, options = (
        make_ratings(700),
        {"solver": "als", "max_iter": 5, "n_factors": 3, **FIXED_EPOCHS},
    )
    features = [inshi.History("item", by="user"), inshi.OneHot("user"), inshi.OneHot("item")]
    fm = inshi.FMRegressor(encoder=inshi.Encoder(features), **options).fit(table, table["rating"])
    assert_allclose(
        SVDpp(**options).fit(table).predict(table, clip=False), fm.predict(table), atol=1e-3
    )


@pytest.mark.parametrize("biases", [True, False])
@pytest.mark.parametrize("missing", ["ignore", "zero"])
def test_each_items_parameters_equal_a_numpy_solve(simd, missing, biases):
    cells = make_counts()
    model = BiasedMF(
        n_factors=4,
        solver="als",
        missing=missing,
        biases=biases,
        regularization=2,
        bias_regularization=5,
        max_iter=300,
        **FIXED_EPOCHS,
    ).fit(sparse.csr_array(cells))
    design = np.column_stack([model.user_factors_, np.full(len(cells), biases)]).astype(float)
    for item, column in enumerate(cells.T):
        rows = (column > 0) | (missing == "zero")
        target = (column - model.intercept_ - model.user_biases_)[rows]
        gram = design[rows].T @ design[rows] + np.diag([2, 2, 2, 2, 5])
        actual = [*model.item_factors_[item], model.item_biases_[item]]
        assert_allclose(actual, np.linalg.solve(gram, design[rows].T @ target), atol=1e-3)
    assert biases or not (model.intercept_ or model.user_biases_.any())


def test_unbiased_mf_of_a_full_matrix_is_the_truncated_svd():
    cells = make_counts()
    model = BiasedMF(n_factors=3, biases=False, missing="zero", max_iter=500, **FIXED_EPOCHS)
    left, values, right = np.linalg.svd(cells)
    assert_allclose(
        compute_all_scores(model.fit(sparse.csr_array(cells))),
        left[:, :3] * values[:3] @ right[:3],
        atol=2e-3,
    )


def compute_implicit_terms(cells, confidence, frequency_scaling):
    amounts = {"linear": cells, "log": np.log1p(cells), "binary": cells > 0}[confidence]
    weights = 1 + 3 * amounts
    return weights, [0.05 * weights.sum(axis=side) ** frequency_scaling for side in (1, 0)]


@pytest.mark.parametrize(
    ("confidence", "frequency_scaling", "biases"),
    [("linear", 1, False), ("log", 0.5, True), ("binary", 0, False), ("linear", 1, True)],
)
@pytest.mark.parametrize(("solver", "rank"), [("exact", 5), ("exact", 20), ("cg", 20), ("cg", 70)])
def test_implicit_als_solves_the_stated_problem(
    simd, confidence, frequency_scaling, biases, solver, rank
):
    cells = make_counts(60, 45)
    model = ImplicitALS(
        n_factors=rank,
        confidence=confidence,
        confidence_scale=3,
        regularization=0.05,
        frequency_scaling=frequency_scaling,
        biases=biases,
        solver=solver,
        cg_steps=60,
        max_iter=4,
        **FIXED_EPOCHS,
    ).fit(sparse.csr_array(cells))
    weights, (user_penalties, item_penalties) = compute_implicit_terms(
        cells, confidence, frequency_scaling
    )
    users = np.column_stack([model.user_factors_, model.user_biases_]).astype(float)
    items = np.column_stack([model.item_factors_, model.item_biases_]).astype(float)

    design = np.column_stack([model.user_factors_, np.full(len(cells), biases)]).astype(float)
    for item, weight in enumerate(weights.T):
        gram = design.T @ (weight[:, None] * design) + item_penalties[item] * np.eye(rank + 1)
        target = (cells[:, item] > 0) - model.intercept_ - model.user_biases_
        assert_allclose(items[item], np.linalg.solve(gram, design.T @ (weight * target)), atol=5e-3)

    loss = np.sum(weights * ((cells > 0) - compute_all_scores(model)) ** 2)
    penalty = user_penalties @ np.sum(users**2, axis=1) + item_penalties @ np.sum(items**2, axis=1)
    assert model.history_[-1]["objective"] == pytest.approx((loss + penalty) / 2, rel=2e-3)


def test_conjugate_gradient_steps_approach_the_exact_objective():
    cells = sparse.csr_array(make_counts(300, 200))
    exact, iterative = (
        ImplicitALS(n_factors=32, solver=solver, max_iter=30, **FIXED_EPOCHS)
        .fit(cells)
        .history_[-1]["objective"]
        for solver in ("exact", "cg")
    )
    assert iterative == pytest.approx(exact, rel=2e-3)


@pytest.mark.parametrize("missing", ["ignore", "zero"])
def test_nmf_converges_to_non_negative_least_squares_solutions(simd, missing):
    cells = make_counts()
    model = NMF(n_factors=3, missing=missing, regularization=0.5, max_iter=400, **FIXED_EPOCHS)
    design = model.fit(sparse.csr_array(cells)).user_factors_.astype(float)
    assert design.min() == 0
    for item, column in enumerate(cells.T):
        rows = (column > 0) | (missing == "zero")
        stacked = np.vstack([design[rows], np.sqrt(0.5) * np.eye(3)])
        exact = optimize.nnls(stacked, np.append(column[rows], np.zeros(3)))[0]
        assert_allclose(model.item_factors_[item], exact, atol=1e-3)


def test_nmf_recovers_a_non_negative_product():
    random = np.random.default_rng(0)
    cells = random.exponential(size=(60, 3)) @ random.exponential(size=(3, 50))
    cells[7] = 0
    model = NMF(n_factors=3, missing="zero", random_state=0).fit(sparse.csr_array(cells))
    assert compute_rmse(compute_all_scores(model), cells) < 0.01 * cells.std()
    assert not model.user_factors_[7].any()


@pytest.mark.parametrize(
    "model",
    [
        BiasedMF(solver="als"),
        BiasedMF(n_factors=4, missing="zero"),
        SVDpp(solver="als"),
        NMF(),
        NMF(missing="zero"),
        ImplicitALS(n_factors=20, weight="rating", biases=True),
        ImplicitALS(n_factors=20, solver="exact"),
    ],
    ids=repr,
)
def test_the_objective_never_rises(model):
    curve = [
        record["objective"]
        for record in model.set_params(max_iter=25, **FIXED_EPOCHS).fit(make_ratings(900)).history_
    ]
    assert len(curve) == 25
    assert np.all(np.diff(curve) <= 1e-5 * curve[0])
    assert curve[-1] < curve[0]


@pytest.mark.parametrize("model", [BiasedMF, SVDpp])
def test_intervals_cover_for_known_and_unknown_users(model):
    train, test = make_ratings(1500), make_ratings(seed=1)
    fitted = model(n_factors=4, random_state=0).fit(train)
    for pairs, tolerance in ((test, 0.04), (test.assign(user=-1), 0.06)):
        predicted, stddev = fitted.predict(pairs, return_std=True)
        is_covered = np.abs(test["rating"] - predicted) < stats.norm.ppf(0.95) * stddev
        assert is_covered.mean() == pytest.approx(0.9, abs=tolerance)


@pytest.mark.parametrize(
    "model",
    [
        BiasedMF(n_factors=4),
        BiasedMF(n_factors=4, solver="als"),
        BiasedMF(solver="sgd"),
        SVDpp(n_factors=4),
        NMF(n_factors=4),
    ],
    ids=repr,
)
@pytest.mark.parametrize("as_matrix", [False, True])
def test_attributes_predict_cold_items(model, as_matrix):
    random = np.random.default_rng(0)
    kinds, preferences = np.arange(200) % 3, random.uniform(1, 5, (40, 3))
    users, items = random.integers(40, size=8000), random.integers(200, size=8000)
    table = pd.DataFrame({"user": users, "item": items})
    table["rating"] = (preferences[users, kinds[items]] + random.normal(0, NOISE, 8000)).clip(0)
    warm, cold = table[items < 150], table[items >= 150]
    if as_matrix:
        warm = sparse.coo_array((warm["rating"], (warm["user"], warm["item"])), (40, 200))
    item_features = (
        np.eye(3)[kinds] * [1, 1e-3, 1e6]
        if as_matrix
        else {"Item ID": range(200), "kind": kinds.astype(str)}
    )
    model.set_params(random_state=0)
    assert compute_rmse(model.fit(warm).predict(cold), cold["rating"]) > 0.9
    assert (
        compute_rmse(model.fit(warm, item_features=item_features).predict(cold), cold["rating"])
        < 1.5 * NOISE
    )


def test_repeated_pairs_are_separate_ratings_but_their_weights_are_summed():
    twice = {"user": [0, 0, 1], "item": [0, 0, 1], "rating": [1, 4, 2]}
    once = {"user": [0, 1], "item": [0, 1], "rating": [5, 2]}
    separate = BiasedMF(solver="als", regularization=1e-3).fit(twice)
    assert_allclose(separate.predict(once), [2.5, 2], atol=0.01)
    for model in (ImplicitALS(weight="rating", confidence="log"), NMF(missing="zero")):
        model.set_params(random_state=0)
        assert_allclose(model.fit(twice).predict(once), model.fit(once).predict(once), rtol=1e-5)
