"""Field-aware FMs and higher degrees, against their definitions and planted effects."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import inshi
from inshi import FFMClassifier, FFMRegressor, FMRegressor
from planted import NOISE, compute_rmse, make_events, make_fields
from workloads import make_one_hot

FAST_OPTIONS = {"max_iter": 4, "early_stopping": False, "regularization": 0.01, "random_state": 0}


def make_ragged_rows(columns):
    """Rows from empty to full, and a last column that is centered."""
    random = np.random.default_rng(0)
    X = random.normal(size=(200, columns)) * (
        random.random((200, columns)) < random.random((200, 1))
    )
    X[:, -1] += 5
    X[0] = 0
    return X, 10 * np.tanh(X[:, 0] * X[:, 1] * X[:, 2]) + X[:, 3]


@pytest.mark.parametrize("degree", [3, 4, 5])
@pytest.mark.parametrize("rank", [3, 8, 20])
def test_higher_degree_scores_match_the_definition(simd, degree, rank):
    X, y = make_ragged_rows(7)
    model = FMRegressor(rank, degree=degree, **FAST_OPTIONS).fit(X, y)
    Z = X - model.centres_
    expected = model.intercept_ + Z @ model.coef_
    for order, factors in enumerate([model.factors_, *model.higher_factors_], 2):
        terms = sum(
            Z[:, columns].prod(axis=1) * factors[list(columns)].prod(axis=0).sum()
            for columns in itertools.combinations(range(7), order)
        )
        assert np.abs(terms).max() > 0.01
        expected += terms
    assert_allclose(model.predict(X), expected, atol=1e-3)


@pytest.mark.parametrize("count", [1, 2, 5, 14])
@pytest.mark.parametrize("rank", [3, 8, 20])
def test_ffm_scores_match_the_definition(simd, count, rank):
    X, y = make_ragged_rows(14)
    column_fields = np.arange(14) * 3 % count
    model = FFMRegressor(rank, fields=column_fields, **FAST_OPTIONS).fit(
        sparse.csr_array(X), y, eval_set=(X, y)
    )
    Z, by_other_column = X - model.centres_, model.factors_[:, column_fields].astype(float)
    pairs = np.triu(np.einsum("ijk,jik->ij", by_other_column, by_other_column), 1)
    expected = model.intercept_ + Z @ model.coef_ + np.einsum("ri,ij,rj->r", Z, pairs, Z)
    assert np.abs(pairs).max() > 0.01
    assert_allclose(model.predict(X), expected, atol=1e-3)
    assert model.history_[-1]["validation_rmse"] == pytest.approx(
        compute_rmse(expected, y), rel=1e-4
    )


def test_ffm_with_one_field_matches_fm():
    (X, y), (X_test, _) = make_fields(), make_fields(seed=1)
    options = {
        "n_factors": 2,
        "regularization": 3,
        "max_iter": 60,
        "early_stopping": False,
        "random_state": 0,
    }
    ffm, fm = (
        FFMRegressor(fields=np.zeros(60), **options),
        FMRegressor(solver="sgd", **options),
    )
    assert compute_rmse(ffm.fit(X, y).predict(X_test), fm.fit(X, y).predict(X_test)) < 0.03


def make_three_way_data(rows, seed, size=12):
    true_factors = np.random.default_rng(0).normal(size=(3, size, 2))
    true_factors = (true_factors - true_factors.mean(axis=1, keepdims=True)) / true_factors.std(
        axis=1, keepdims=True
    )
    random = np.random.default_rng(seed)
    ids = random.integers(size, size=(rows, 3))
    y = true_factors[np.arange(3), ids].prod(axis=1).sum(axis=1) + random.normal(0, NOISE, rows)
    return make_one_hot(ids + size * np.arange(3), 3 * size), y


@pytest.mark.parametrize("seed", range(3))
def test_only_degree_three_learns_a_three_way_effect(seed):
    train, (X, y) = make_three_way_data(8000, 1), make_three_way_data(2000, 2)
    assert (
        compute_rmse(FMRegressor(degree=3, random_state=seed).fit(*train).predict(X), y)
        < 1.2 * NOISE
    )
    assert (
        compute_rmse(FMRegressor(solver="sgd", random_state=seed).fit(*train).predict(X), y)
        > 0.95 * y.std()
    )


MODELS = {"ffm": FFMRegressor, "degree 3": lambda **options: FMRegressor(degree=3, **options)}


@pytest.fixture(params=MODELS)
def make_model(request):
    return MODELS[request.param]


def test_parallel_fit_is_deterministic_and_as_accurate_as_serial(make_model):
    (X, y), (X_test, y_test) = make_fields(60_000, 4), make_fields(2000, 4, seed=1)
    options = {"max_iter": 6, "early_stopping": False, "random_state": 0}
    serial, parallel, repeated = (
        make_model(n_jobs=jobs, **options).fit(X, y).predict(X_test) for jobs in (1, 4, 4)
    )
    assert_array_equal(parallel, repeated)
    assert max(compute_rmse(serial, y_test), compute_rmse(parallel, y_test)) < 1.1 * NOISE


def test_fit_is_accurate_on_large_uncentered_columns(make_model):
    random = np.random.default_rng(0)
    Z = random.normal(size=(3000, 3))
    X, y = Z * [1e6, 1e5, 1] + [5e6, 1.7e9, 0], 1e4 * (Z[:, 0] * Z[:, 1] + Z[:, 2])
    assert make_model(random_state=0).fit(X[:2500], y[:2500]).score(X[2500:], y[2500:]) > 0.97


def test_partial_fit_adds_new_ids_and_resumes_after_saving(make_model, tmp_path):
    (X, y), (X_test, y_test) = make_events(), make_events(seed=1)
    is_initial = (X["user"] < 15).to_numpy()
    model = make_model(random_state=0).partial_fit(X[is_initial], y[is_initial])
    model.save(tmp_path / "model", **({"optimizer": True} if make_model is FFMRegressor else {}))
    copies = inshi.load(tmp_path / "model", mmap=True), pickle.loads(pickle.dumps(model)), model
    for copy in copies:
        for _ in range(12):
            copy.partial_fit(X, y)
        assert_array_equal(copy.predict(X_test), copies[0].predict(X_test))
    assert compute_rmse(model.predict(X_test), y_test) < 1.4 * NOISE


def test_embeddings_are_allocated_only_for_features_that_occur(tmp_path):
    X, y = make_fields()
    wide = sparse.csr_array((X.data, X.indices * 1000, X.indptr), (len(y), 60_000))
    model = FFMRegressor(64, fields=np.arange(60_000) // 30_000, **FAST_OPTIONS).fit(wide, y)
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 30 * 60_000
    assert b"sgd." not in (tmp_path / "model").read_bytes()[:4000]
    assert_array_equal(inshi.load(tmp_path / "model").predict(wide), model.predict(wide))
    with pytest.raises(ValueError, match="optimizer=True"):
        inshi.load(tmp_path / "model").partial_fit(wide, y)

    before = model.predict(wide)
    model.partial_fit(sparse.csr_array(([1.0, 1], [7, 30_007], [0, 2]), (1, 60_000)), [9])
    assert np.flatnonzero(model.factors_.any(axis=(1, 2))).tolist() == sorted(
        {*wide.indices, 7, 30_007}
    )
    assert np.ptp(model.predict(wide) - before) < 1e-5


def test_memory_error_states_the_required_size():
    X = sparse.eye_array(554_000, format="csr")
    with pytest.raises(
        MemoryError, match=r"554000 features, each with 1000 × 4096 factors, needs \d+.\d GB"
    ):
        FFMClassifier(4096, fields=np.arange(554_000) % 1000, early_stopping=False).fit(
            X, np.arange(554_000) % 2
        )


def test_fields_come_from_the_encoder_or_from_the_rows():
    X, y = make_fields(count=3)
    assert_array_equal(FFMRegressor(**FAST_OPTIONS).fit(X, y).fields_, np.arange(90) // 30)
    assert_array_equal(
        FFMRegressor(**FAST_OPTIONS).fit(*make_events()).fields_, np.arange(60) // 30
    )
    with pytest.raises(ValueError, match="fields="):
        FFMRegressor().fit(np.ones((2, 300)), [0, 1])
    with pytest.raises(ValueError, match="has 90 columns"):
        FFMRegressor(fields=[0, 1]).fit(X, y)


def test_normalized_scores_are_invariant_to_row_scale():
    X, y = make_ragged_rows(6)
    model = FFMRegressor(normalize=True, **FAST_OPTIONS).fit(X, y)
    assert_allclose(model.predict(sparse.csr_array(7 * X)), model.predict(X), atol=1e-4)


def test_block_solvers_reject_a_higher_degree():
    with pytest.raises(ValueError, match="needs solver='sgd'"):
        FMRegressor(degree=3, solver="mcmc").fit(*make_fields())


TABLE = pd.DataFrame(
    {
        name: np.random.default_rng(seed).choice(list("abcde"), 3000)
        for seed, name in enumerate(["x", "y", "z"])
    }
)
TABLE["price"] = np.random.default_rng(9).normal(100, 5, 3000)
EFFECT = (TABLE["x"] == "a") * (TABLE["price"] - 100) + 9 * (TABLE["y"] == "b")
EXPLAINABLE_MODELS = [
    FMRegressor(),
    FMRegressor(solver="sgd"),
    FMRegressor(degree=3),
    FFMRegressor(),
    inshi.FMClassifier(),
    FFMClassifier(),
]


@pytest.mark.parametrize("model", EXPLAINABLE_MODELS, ids=repr)
def test_terms_sum_to_the_score_and_the_planted_pair_is_strongest(model):
    is_classifier = hasattr(model, "decision_function")
    model.set_params(random_state=0).fit(TABLE, EFFECT > 2 if is_classifier else EFFECT)
    row = pd.DataFrame({"x": ["a"], "y": ["c"], "z": ["d"], "price": [112.0]})
    terms = model.explain(row)
    score = model.decision_function(row) if is_classifier else model.predict(row)
    assert sum(terms.values()) == pytest.approx(score[0], abs=1e-4)
    assert terms["x=a × price"] > 0.1 * score[0] > 0
    strongest = model.interactions(TABLE, 2)
    assert strongest[0][:2] == ("x", "price")
    if not is_classifier and model.degree == 2:
        assert strongest[0].strength == pytest.approx(5 * 0.4, rel=0.15)
    with pytest.raises(ValueError, match="one row"):
        model.explain(TABLE)


def test_matrix_terms_are_named_by_column_index():
    X = np.random.default_rng(0).normal(size=(1000, 4))
    model = FMRegressor(random_state=0).fit(X, 3 * X[:, 1] * X[:, 3])
    assert model.interactions(X, 1)[0] == ("x1", "x3", pytest.approx(3, rel=0.1))
    assert model.explain([[0, 1, 0, 2]])["x1 × x3"] == pytest.approx(6, rel=0.1)


def test_libffm_text_gives_each_columns_field(tmp_path):
    file = tmp_path / "rows.ffm"
    file.write_bytes(b"\xef\xbb\xbf+1 0:3:1 2:5:0.5 0:3:1\r\n\r\n# note\n0 1:0:2 1:5:1 2:5:1\n")
    X, y, column_fields = inshi.read_libffm(file)
    assert_array_equal(X.toarray(), [[0, 0, 0, 2, 0, 0.5], [2, 0, 0, 0, 0, 2]])
    assert (y.tolist(), column_fields.tolist()) == ([1, 0], [1, 0, 0, 0, 0, 2])

    file.write_text("".join(f"1 0:{user}:1 1:{user % 2}:1\n" for user in range(10)))
    with pytest.raises(ValueError, match="pass n_fields=2"):
        inshi.read_libffm(file)
    file.write_text("1 0:0:1 1:0:1\n0 0:1:1 1:1:1\n")
    X, _, column_fields = inshi.read_libffm(file, n_fields=2)
    assert (X.indices.tolist(), column_fields.tolist()) == ([0, 1, 2, 3], [0, 1, 0, 1])

    file.write_text("1 0:0:1\n1 3:1\n")
    with pytest.raises(
        ValueError, match=r"rows\.ffm.*line 2: expected field:index:value, found '3:1'"
    ):
        inshi.read_libffm(file)


def make_variable_length_rows():
    random = np.random.default_rng(0)
    lengths = np.minimum(random.lognormal(1.3, 1, (3000, 1)), 150)
    return sparse.csr_array((random.random((3000, 200)) < lengths / 200) * 1.0)


def make_heavy_tailed_rows():
    random = np.random.default_rng(0)
    return random.poisson(0.3, (2000, 30)) * random.lognormal(size=(2000, 1))


@pytest.mark.parametrize(
    "make_rows",
    [make_variable_length_rows, make_heavy_tailed_rows, lambda: load_breast_cancer().data],
)
@pytest.mark.parametrize("degree", [2, 3, 4])
def test_training_is_stable_on_long_rows_and_large_values(make_rows, degree):
    X = make_rows()
    y = X @ (np.random.default_rng(1).normal(size=X.shape[1]) / abs(X).mean(axis=0))
    model = (
        FMRegressor(degree=degree) if degree > 2 else FFMRegressor(fields=np.arange(X.shape[1]) % 5)
    )
    model.set_params(max_iter=25)  # the first epochs have the longest steps
    for seed in range(3):
        assert model.set_params(random_state=seed).fit(X, y).score(X, y) > 0.75


def test_factors_of_an_order_above_the_row_length_stay_zero():
    assert not FMRegressor(degree=4, **FAST_OPTIONS).fit(*make_fields()).higher_factors_.any()
