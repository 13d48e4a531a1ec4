import copy

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

import inshi
import planted
from clusters import make_uneven_array, make_uneven_frame
from inshi import _core

SHORT = {"max_iter": 2, "early_stopping": False, "random_state": 3}
MODELS = {
    "biased": inshi.BiasedMF(n_factors=5, solver="als", **SHORT),
    "no biases": inshi.BiasedMF(n_factors=3, solver="als", biases=False, regularization=2, **SHORT),
    "only biases": inshi.BiasedMF(n_factors=0, solver="als", **SHORT),
    "zeros": inshi.BiasedMF(n_factors=3, missing="zero", regularization=1, **SHORT),
    "nmf": inshi.NMF(n_factors=4, **SHORT),
    "nmf of zeros": inshi.NMF(n_factors=4, missing="zero", **SHORT),
    "implicit": inshi.ImplicitALS(n_factors=4, **SHORT),
    "implicit by conjugate gradients": inshi.ImplicitALS(
        weight="rating", n_factors=20, confidence="log", biases=True, **SHORT
    ),
    "stopped early": inshi.BiasedMF(n_factors=2, solver="als", max_iter=3, random_state=3),
    "stopped on mae": inshi.NMF(
        n_factors=2, max_iter=6, regularization=3, early_stopping="mae", random_state=3
    ),
}


@pytest.fixture(scope="module")
def ratings():
    """Pairs repeat, and the first rows' user has no others."""
    events = planted.make_ratings(3000)
    events["user"] += 40 * (np.arange(3000) % 7)
    events.loc[:1, "user"] = 1000
    return events.assign(rating=events["rating"].abs())


def assert_models_match(model, local, pairs):
    assert model.user_ids_.tolist() == local.user_ids_.tolist()
    assert model.item_ids_.tolist() == local.item_ids_.tolist()
    np.testing.assert_allclose(model.predict(pairs), local.predict(pairs), rtol=0, atol=2e-3)
    pd.testing.assert_frame_equal(
        pd.DataFrame(model.history_), pd.DataFrame(local.history_), rtol=1e-3
    )
    assert vars(model).keys() == vars(local).keys()
    assert model.regularization_ == pytest.approx(local.regularization_, rel=1e-2)
    assert getattr(model, "rating_range_", 0) == pytest.approx(getattr(local, "rating_range_", 0))
    np.testing.assert_allclose(
        model.interactions_.to_matrix().toarray(),
        local.interactions_.to_matrix().toarray(),
        rtol=1e-6,
    )


@pytest.mark.parametrize("name", MODELS)
def test_distributed_fit_matches_the_local_fit(client, ratings, name):
    model = inshi.dask.fit(clone(MODELS[name]), make_uneven_frame(ratings))
    assert_models_match(model, clone(MODELS[name]).fit(ratings), ratings)


@pytest.mark.parametrize("name", ["biased", "nmf of zeros", "implicit"])
def test_an_array_of_sparse_chunks_is_a_matrix_of_users_and_items(client, name):
    cells = sparse.random_array((90, 40), density=0.2, rng=0).toarray()
    cells[[0, 50, 89]] = cells[:, 7] = 0
    cells = sparse.csr_matrix(cells)
    model = inshi.dask.fit(clone(MODELS[name]), make_uneven_array(cells))
    assert_models_match(
        model, clone(MODELS[name]).fit(cells), sparse.csr_array(np.ones(cells.shape))
    )


def test_weights_count_and_rows_of_no_weight_do_not(client, ratings):
    weights = np.random.default_rng(0).choice([0, 0.1, 3], len(ratings)) * (ratings["user"] != 1000)
    ratings = ratings.assign(rating=np.where(weights > 0, ratings["rating"], 1e6))
    model = clone(MODELS["stopped early"]).set_params(regularization=2)
    local = clone(model).fit(ratings, sample_weight=weights)
    inshi.dask.fit(model, make_uneven_frame(ratings.assign(trust=weights)), sample_weight="trust")
    assert_models_match(model, local, ratings)


def test_large_ratings_keep_their_precision(client, ratings):
    distant = ratings.assign(rating=ratings["rating"] + 1e9)
    model = inshi.dask.fit(clone(MODELS["biased"]), make_uneven_frame(distant))
    near = clone(MODELS["biased"]).fit(ratings).predict(ratings)
    np.testing.assert_allclose(model.predict(ratings) - 1e9, near, atol=2e-3)


def test_eval_set_and_callbacks_match_the_local_fit(client, ratings):
    arguments = {"eval_set": ratings[2500:], "callbacks": lambda record: record["epoch"] == 2}
    template = clone(MODELS["biased"]).set_params(max_iter=4)
    model = inshi.dask.fit(clone(template), make_uneven_frame(ratings[:2500]), **arguments)
    assert_models_match(model, template.fit(ratings[:2500], **arguments), ratings)
    assert model.n_iter_ == 2


def test_one_event_is_enough(client, ratings):
    model = inshi.dask.fit(inshi.BiasedMF(max_iter=3), make_uneven_frame(ratings[:1]))
    assert model.predict(ratings[:1]) == pytest.approx(ratings["rating"][0])


@given(st.integers(0, 3000), st.integers(0, 300), st.floats(0.001, 0.999), st.integers(0, 99))
def test_held_out_rows_do_not_depend_on_the_partitioning(first, rows, fraction, seed):
    all_rows = _core.make_holdout_mask(0, first + rows, fraction, seed)
    assert (_core.make_holdout_mask(first, first + rows, fraction, seed) == all_rows[first:]).all()


def test_fitted_model_saves_and_updates(client, ratings, tmp_path):
    ratings.rename(columns={"user": "User ID"}).to_parquet(
        tmp_path / "a.parquet", row_group_size=900
    )
    data = dd.read_parquet(tmp_path, split_row_groups=True)
    inshi.dask.fit(inshi.BiasedMF(**SHORT), data, client=client).save(tmp_path / "model")
    models = inshi.load(tmp_path / "model"), inshi.BiasedMF(solver="als", **SHORT).fit(ratings)
    new = pd.DataFrame({"user": [5000], "item": ["film 31"], "rating": [12.0]})
    actual, expected = (
        model.update(new).recommend([3, 5000, -1], n=3).to_pandas() for model in models
    )
    pd.testing.assert_frame_equal(actual, expected, atol=2e-3)


@pytest.fixture(scope="module")
def with_and_without_history(client, ratings):
    return [
        inshi.dask.fit(clone(MODELS["biased"]), make_uneven_frame(ratings), history=history)
        for history in (True, False)
    ]


def test_histories_may_stay_on_the_cluster(ratings, with_and_without_history, monkeypatch):
    with_history, without_history = with_and_without_history
    with pytest.raises(ValueError, match="left them on its cluster"):
        without_history.recommend(3)
    pd.testing.assert_frame_equal(
        *(
            model.recommend([3, -1], exclude_seen=False).to_pandas()
            for model in (with_history, without_history)
        )
    )
    monkeypatch.setattr("inshi.dask._interactions._MAX_HISTORY_EVENTS", len(ratings) - 1)
    assert inshi.dask.fit(clone(with_history), make_uneven_frame(ratings)).interactions_ is None


def test_recommendations_match_the_local_ones(ratings, with_and_without_history):
    with_history, without_history = with_and_without_history
    users = pd.Series([*with_history.user_ids_[::-3], -1, 3, 3], name="user").rename(
        lambda i: 2 * i
    )
    expected = with_history.recommend(users, n=4, blocked=["film 31"]).to_pandas()
    expected = expected.set_index(users.index[expected.pop("query")])
    options = {"n": 4, "blocked": ["film 31"]}
    for queries in (make_uneven_frame(users), make_uneven_frame(users.to_frame())):
        lists = inshi.dask.recommend(with_history, queries, **options)
        pd.testing.assert_frame_equal(lists.compute(), expected)
        assert (lists.dtypes == expected.dtypes).all()
        with_seen = inshi.dask.recommend(
            without_history, queries, seen=make_uneven_frame(ratings), **options
        )
        pd.testing.assert_frame_equal(with_seen.compute().sort_index(kind="stable"), expected)
    from_array = inshi.dask.recommend(with_history, da.from_array(users.to_numpy(), 30), **options)
    assert from_array.compute()["item"].tolist() == expected["item"].tolist()


def test_ranker_recommends_for_contexts(client):
    posts = planted.make_tag_assignments()
    model = inshi.PITF(max_iter=2, random_state=0).fit(posts)
    queries = posts[["user", "item"]][:50].reset_index(drop=True)
    lists = inshi.dask.recommend(model, make_uneven_frame(queries), n=2).compute()
    assert lists["item"].tolist() == model.recommend(queries, n=2).item.tolist()


def test_predictions_are_lazy_and_of_the_model_as_it_was(ratings, with_and_without_history):
    def fail_on_read(part):
        raise RuntimeError("it was read")

    model, data = copy.deepcopy(with_and_without_history[0]), make_uneven_frame(ratings)
    unreadable = data.map_partitions(fail_on_read, meta=data._meta)
    for lazy in (inshi.dask.predict(model, unreadable), inshi.dask.recommend(model, unreadable)):
        with pytest.raises(RuntimeError, match="it was read"):
            lazy.compute()
    expected, lazy = model.predict(ratings), inshi.dask.predict(model, data)
    model.update(ratings.assign(rating=0.0))
    pd.testing.assert_series_equal(lazy.compute(), pd.Series(expected, name="prediction"))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("rating", np.nan, "partition 4: column 'rating' has no value .* at row 1"),
        ("item", None, "partition 4: column 'item' has no value at row 1"),
        ("rating", -1, "partition 4: .* a negative rating, -1, at row 1"),
        ("trust", -1, "partition 4: sample_weight is negative at row 1"),
    ],
)
def test_invalid_value_is_located_and_leaves_the_model_unfitted(
    client, ratings, column, value, message
):
    invalid, model = ratings.assign(trust=1.0), inshi.NMF()
    invalid.loc[1201, column] = value
    with pytest.raises(ValueError, match=message):
        inshi.dask.fit(model, make_uneven_frame(invalid), sample_weight="trust")
    assert vars(model) == vars(inshi.NMF())


def test_empty_data_is_rejected(client, ratings):
    with pytest.raises(ValueError, match="no rows"):
        inshi.dask.fit(inshi.ImplicitALS(), make_uneven_frame(ratings[:0]))


def test_constant_ratings_are_rejected(client, ratings):
    with pytest.raises(ValueError, match=r"every rating is 1, .* use ImplicitALS"):
        inshi.dask.fit(inshi.BiasedMF(), make_uneven_frame(ratings.assign(rating=1)))


def test_outcomes_and_returns_give_the_local_model(client, ratings):
    random = np.random.default_rng(0)
    log = ratings.assign(
        click=random.integers(2, size=len(ratings)),
        quantity=random.integers(-2, 4, len(ratings)),
        rating=np.append(random.integers(2, size=len(ratings) - 1), 5),  # binary but for one row
    )
    log.loc[[5, 900, 901], ["user", "click", "quantity"]] = [
        [998, 0, -1],
        [999, 1, 2],
        [999, 1, -2],
    ]
    log.loc[901, "item"] = log.loc[900, "item"]
    data = dd.from_pandas(log, npartitions=2)
    options = {"n_factors": 4, "max_iter": 1, "random_state": 0}
    expected = inshi.ImplicitALS(**options).fit(log)
    model = inshi.dask.fit(inshi.ImplicitALS(**options), data)
    assert model.non_outcome_columns_ == expected.non_outcome_columns_
    assert (model.interactions_.to_matrix() != expected.interactions_.to_matrix()).nnz == 0
    np.testing.assert_allclose(model.predict(log), expected.predict(log), atol=1e-3)
    assert model.recommend([998, 999]).fallback.all()

    users = data["user"].drop_duplicates()
    from_model, from_frame = (
        inshi.dask.recommend(model, users, seen=seen).compute().sort_values(["user", "rank"])
        for seen in (None, data)
    )
    assert from_model["item"].tolist() == from_frame["item"].tolist()
    repeats = inshi.dask.recommend(model, users, allowed=data, exclude_seen=False).compute()
    assert len(repeats) > 0
    assert len(repeats.merge(log.drop_duplicates(["user", "item"]))) == len(repeats)
