"""Behavior that all matrix-factorization recommenders share."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import inshi
from inshi import NMF, BiasedMF, ImplicitALS, SVDpp
from planted import NOISE, compute_rmse, make_ratings

RATING_MODELS = [
    BiasedMF(n_factors=4),
    BiasedMF(n_factors=4, solver="als"),
    BiasedMF(n_factors=4, solver="sgd"),
    BiasedMF(n_factors=6, biases=False),
    BiasedMF(n_factors=6, biases=False, solver="sgd"),
    SVDpp(n_factors=4),
    SVDpp(n_factors=4, solver="als"),
    SVDpp(n_factors=4, solver="sgd"),
    NMF(n_factors=8),
]
FULL_MATRIX_MODELS = [
    BiasedMF(n_factors=4, missing="zero"),
    BiasedMF(n_factors=4, missing="zero", solver="mcmc"),
    NMF(n_factors=4, missing="zero"),
    ImplicitALS(weight="rating", n_factors=20),
    ImplicitALS(weight="rating", n_factors=4, biases=True, confidence="log"),
]


@pytest.fixture(params=RATING_MODELS + FULL_MATRIX_MODELS, ids=repr)
def model(request):
    return clone(request.param).set_params(random_state=0)


@pytest.fixture
def table():
    return make_ratings(700).drop_duplicates(["user", "item"]).sort_values(["user", "item"])


def predict_unclipped(model, pairs):
    return model.predict(pairs, **({} if isinstance(model, ImplicitALS) else {"clip": False}))


@pytest.mark.parametrize("model", RATING_MODELS, ids=repr, indirect=True)
def test_ratings_are_fitted_and_clipped(model):
    train, test = make_ratings(), make_ratings(seed=1)
    assert compute_rmse(model.fit(train).predict(test), test["rating"]) < 1.25 * NOISE
    train["rating"] = train["rating"].clip(9, 11)
    assert np.ptp(model.fit(train).predict(test, clip=False)) > 2
    assert_array_equal(model.predict(test), model.predict(test, clip=False).clip(9, 11))


@pytest.mark.parametrize("model", FULL_MATRIX_MODELS, ids=repr, indirect=True)
def test_unseen_items_of_the_users_kind_score_higher(model):
    users, items = np.nonzero(np.random.default_rng(0).random((120, 90)) < 0.5)
    is_same_kind = users % 2 == items % 2
    pairs = pd.DataFrame({"user": users, "item": items, "rating": 1})
    predicted = model.set_params(n_factors=2).fit(pairs[is_same_kind][::2]).predict(pairs)
    assert predicted[is_same_kind][1::2].mean() > predicted[~is_same_kind].mean() + 0.15


def test_the_exposed_parameters_give_the_scores(model, table):
    model.fit(table)
    users = pd.Index(model.user_ids_).get_indexer(table["user"])
    items = pd.Index(model.item_ids_).get_indexer(table["item"])
    expected = (
        model.intercept_ + model.user_biases_[users].astype(float) + model.item_biases_[items]
    )
    expected += np.sum(model.user_factors_[users] * model.item_factors_[items], axis=1)
    assert_allclose(predict_unclipped(model, table), expected, atol=1e-4)


def test_an_unknown_id_gets_the_mean_over_the_known(model, table):
    model.fit(table)
    users, items = np.meshgrid(model.user_ids_, model.item_ids_, indexing="ij")
    known = predict_unclipped(model, {"user": users.ravel(), "item": items.ravel()}).reshape(
        users.shape
    )
    queries = {
        "user": [-5, users[3, 0], -5, None],
        "item": [items[0, 2], "new", "new", items[0, 2]],
    }
    is_weighted = getattr(model, "missing", None) == "ignore" and not model.intercept_
    mean_weights = [
        table.groupby(role).size() if is_weighted else None for role in ("user", "item")
    ]
    user_means = np.average(known, 0, mean_weights[0])
    overall_mean = np.average(user_means, 0, mean_weights[1])
    expected = [
        user_means[2],
        np.average(known[3], 0, mean_weights[1]),
        overall_mean,
        user_means[2],
    ]
    assert_allclose(predict_unclipped(model, queries), expected, atol=1e-4)


def test_every_kind_of_input_gives_the_same_model(model, table):
    expected = model.fit(table).predict(table)
    renamed = table.set_axis(["User ID", "movieId", "Rating"], axis=1).iloc[:, ::-1]
    for frame in (pl.DataFrame(table.to_dict("list")), pa.table(table), renamed):
        assert_array_equal(model.fit(frame).predict(table), expected)
    assert_array_equal(model.predict(table[["user", "item"]].to_numpy()), expected)
    assert_array_equal(model.predict(renamed.astype({"User ID": str})), expected)
    assert model.predict(table[:0]).shape == (0,)

    positions = table["user"], table["item"].factorize(sort=True)[0]
    cells = sparse.coo_array((table["rating"], positions))
    for matrix in (cells, cells.tocsr(), sparse.csr_matrix(cells)):
        assert_allclose(model.fit(matrix).predict(cells), expected, atol=1e-3)
    assert_array_equal(model.predict(np.column_stack(positions)), model.predict(cells))


@pytest.mark.parametrize("ids", [[1, 4294967297, 2**53 + 1, 2**53], ["007", "7", "7.0", "é"]])
def test_ids_stay_distinct_and_keep_their_type(model, ids):
    model.fit({"user": ids, "item": ids[::-1], "rating": [1, 2, 3, 4]})
    assert sorted(model.user_ids_.tolist()) == sorted(model.item_ids_.tolist()) == sorted(ids)


@pytest.mark.parametrize("method", ["read", "map", "pickle"])
def test_a_restored_model_has_the_same_predictions_and_parameters(model, table, tmp_path, method):
    model.fit(table).save(tmp_path / "model")
    restored = (
        pickle.loads(pickle.dumps(model))
        if method == "pickle"
        else inshi.load(tmp_path / "model", mmap=method == "map")
    )
    queries = pd.concat([table, table.assign(user=-1)])
    options = {"return_std": True} if model.solver_ == "mcmc" else {}
    assert_array_equal(restored.predict(queries, **options), model.predict(queries, **options))
    assert (restored.get_params(), restored.history_) == (model.get_params(), model.history_)


def test_any_number_of_threads_gives_the_same_bits(model):
    random = np.random.default_rng(0)
    users, items = random.integers(3000, size=70_000), random.zipf(1.5, 70_000) % 900
    table = {"user": users, "item": items, "rating": random.integers(1, 6, 70_000)}
    model.set_params(max_iter=3, early_stopping=False, n_jobs=2)
    expected = model.fit(table).predict(table)
    for thread_count in (2,) if model.solver_ == "sgd" else (1, 5):
        assert_array_equal(
            model.set_params(n_jobs=thread_count).fit(table).predict(table), expected
        )
    assert model.n_iter_ == 3
    assert not np.array_equal(model.set_params(random_state=1).fit(table).predict(table), expected)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (np.eye(10), {"n_factors": 15}),
        (np.eye(10), {"n_factors": 40, "regularization": 0}),
        (np.eye(50, 9, k=7), {"regularization": 1e30}),
        (np.ones((1, 1)), {}),
        (np.vstack([np.ones(9), np.eye(9)]), {}),
        (np.diag([1, 1, 1, 660]), {}),
        (1e9 * np.eye(30), {}),
    ],
    ids=["identity", "no penalty", "huge penalty", "one event", "has all", "outlier", "billions"],
)
def test_degenerate_matrices_give_finite_models(model, cells, options):
    matrix = sparse.coo_array(cells)
    if (
        model.get_interaction_schema().averages_duplicates
        and matrix.nnz > 1
        and np.ptp(matrix.data) == 0
    ):
        # A rating model rejects constant ratings, so the first cell is rated again.
        coords = [[*indices, 0] for indices in matrix.coords]
        matrix = sparse.coo_array((np.append(matrix.data, 2 * matrix.data[0]), coords), cells.shape)
    model.set_params(**options).fit(matrix)
    assert np.isfinite(predict_unclipped(model, sparse.csr_array(np.ones(cells.shape)))).all()


def test_the_input_is_never_written_to(model):
    cells = sparse.csr_array(
        (np.float32([1, 2, 3, 0]), np.int32([2, 0, 2, 1]), np.int32([0, 3, 4]))
    )
    for array in (cells.data, cells.indices, cells.indptr):
        array.flags.writeable = False
    model.fit(cells).predict(cells)
    assert_array_equal(cells.indices, [2, 0, 2, 1])


def test_a_failed_fit_leaves_the_previous_model(model, table):
    with pytest.raises(NotFittedError):
        model.predict(table)
    before = model.fit(table).predict(table)
    with pytest.raises(ZeroDivisionError):
        model.fit(table[:50], callbacks=lambda record: 1 / 0)
    assert_array_equal(model.predict(table), before)


def test_errors_for_invalid_events_name_the_column_and_row(model, table):
    cells = sparse.csr_array(np.diag([1.0, 2, 3]))
    out_of_range, missing = cells.copy(), cells.copy()
    out_of_range.indices[1], missing.data[2] = 10**9, np.nan
    for events, message in [
        (
            table.assign(rating=np.where(np.arange(len(table)) == 5, np.nan, 1)),
            "'rating'.*NaN.*row 5",
        ),
        (table.assign(rating="good"), "'rating' must hold numbers, but row 0 has 'good'"),
        (
            table.assign(item=[None, *table["item"][1:]]),
            "'item' has no value at row 0: leave out such rows",
        ),
        (table.drop(columns="user"), "no user column 'user' among .*: name it with user="),
        (table.rename(columns={"item": "movie"}).assign(song=1), r"any of \['movie', 'song'\]"),
        (table[:0], "no events"),
        (missing, "NaN.* at row 2, column 2"),
        (out_of_range, "indices must be < 3"),
        (sparse.csr_array((3, 3)), "no stored cells"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(events)
    with pytest.raises(TypeError, match=r"frame .* or a SciPy sparse matrix"):
        model.fit(np.eye(3))
    with pytest.raises(ValueError, match=r"shape \(2, 3\), but the model has 3 users"):
        model.fit(cells).predict(cells[:2])


def test_nmf_rejects_negative_ratings():
    with pytest.raises(ValueError, match="negative rating, -2, at row 1"):
        NMF().fit({"user": [1, 2], "item": [1, 2], "rating": [1, -2]})


def test_an_empty_row_of_a_matrix_is_an_unknown_user():
    cells = sparse.csr_array(np.array([[5, 4.0], [0, 0], [3, 4]]))
    for model in (NMF(), ImplicitALS(), BiasedMF(biases=False, solver="sgd")):
        first, empty, last, unknown = predict_unclipped(
            model.fit(cells), [[0, 0], [1, 0], [2, 0], [9, 0]]
        )
        assert empty == unknown == pytest.approx((first + last) / 2, abs=1e-5)


@pytest.mark.parametrize("model", RATING_MODELS, ids=repr, indirect=True)
def test_a_user_whose_ratings_have_no_weight_is_unknown(model, table):
    model.fit(table, sample_weight=table["user"] != 3)
    assert model.predict([[3, "film 31"]]) == model.predict([[-1, "film 31"]])


def test_repeated_cells_of_small_integers_do_not_overflow():
    cells = sparse.coo_array((np.ones(256, np.uint8), np.zeros((2, 256), int)))
    assert NMF(missing="zero").fit(cells).predict([[0, 0]]) == pytest.approx(256, rel=1e-3)


def test_invalid_attribute_tables_are_rejected(table):
    for attributes, message in [
        ({"user": [1, 1], "age": [3, 4]}, "user '1' has more than one row"),
        ({"user": ["ann"], "age": [3]}, "none of the ids"),
        ({"name": [1], "age": [3]}, "no user column"),
        (np.eye(30, 0), "no columns"),
        (np.eye(4), "a row for each of the 30"),
    ]:
        with pytest.raises(ValueError, match=f"user_features: .*{message}"):
            BiasedMF().fit(table, user_features=attributes)


@pytest.mark.parametrize("solver", ["als", "mcmc", "sgd"])
def test_held_out_ratings_and_weights_are_used(solver):
    train, test = make_ratings(), make_ratings(seed=1)
    corrupted = pd.concat([train, train.assign(rating=99)])
    weights = np.repeat([1, 0], len(train))
    model = BiasedMF(n_factors=4, solver=solver, random_state=0)
    model.fit(corrupted, sample_weight=weights, eval_set=pd.concat([test, test.assign(user=-1)]))
    best = model.history_[model.best_iteration_ - 1]["validation_rmse"]
    assert best == pytest.approx(compute_rmse(model.predict(test), test["rating"]), rel=0.01)
    assert best < 1.25 * NOISE
    assert model.rating_range_[1] == train["rating"].max()


@pytest.mark.parametrize(
    ("model_class", "option"),
    [
        (BiasedMF, {"solver": "newton"}),
        (BiasedMF, {"missing": "mean"}),
        (BiasedMF, {"biases": "yes"}),
        (BiasedMF, {"bias_regularization": "high"}),
        (BiasedMF, {"n_draws": 0}),
        (SVDpp, {"regularization": -1}),
        (SVDpp, {"early_stopping": "auc"}),
        (NMF, {"n_factors": 0}),
        (NMF, {"rating": "stars"}),
        (ImplicitALS, {"confidence": "root"}),
        (ImplicitALS, {"confidence_scale": -1}),
        (ImplicitALS, {"frequency_scaling": 2}),
        (ImplicitALS, {"cg_steps": 0}),
        (ImplicitALS, {"tol": -1}),
        (ImplicitALS, {"weight": "plays"}),
    ],
    ids=str,
)
def test_an_invalid_parameter_is_named(table, model_class, option):
    with pytest.raises((ValueError, TypeError), match=next(iter(option))):
        model_class(**option).fit(table)
