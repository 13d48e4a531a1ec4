"""Top-N recommendations, against a sort of `predict`."""

import copy
import functools
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity

import inshi
from inshi import NMF, BiasedMF, ImplicitALS, SVDpp
from planted import make_ratings

TABLE = make_ratings(400)
MODELS = {
    "mcmc": lambda: BiasedMF(n_factors=5),
    "no factors": lambda: BiasedMF(n_factors=0, solver="als"),
    "svdpp": lambda: SVDpp(n_factors=3, solver="sgd"),
    "nmf": lambda: NMF(n_factors=9, missing="zero"),
    "implicit": lambda: ImplicitALS(n_factors=18, biases=True),
}


@functools.cache
def fit_model(name):
    return MODELS[name]().set_params(random_state=0).fit(TABLE)


@pytest.fixture(params=MODELS)
def model(request):
    return copy.deepcopy(fit_model(request.param))


def predict_all_pairs(model):
    pairs = pd.MultiIndex.from_product([model.user_ids_, model.item_ids_], names=["user", "item"])
    pairs = pairs.to_frame(index=False)
    unclipped = {} if isinstance(model, ImplicitALS) else {"clip": False}
    return pairs.assign(score=model.predict(pairs, **unclipped))


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"exclude_seen": False},
        {"allowed": ["film 31", "film 35", "film 40", "no such film"]},
        {"allowed": {"film 31", "film 32", "film 33"}, "blocked": "film 32", "exclude_seen": False},
        {"blocked": pd.Series([f"film {number}" for number in range(30, 50)])},
        {"allowed": []},
    ],
    ids=lambda filters: " ".join(filters),
)
def test_recommendations_equal_a_sort_of_the_eligible_scores(simd, model, filters):
    pairs = predict_all_pairs(model)
    if filters.get("exclude_seen", True):
        seen = pairs.merge(TABLE[["user", "item"]].drop_duplicates(), how="left", indicator=True)
        pairs = pairs[seen["_merge"] == "left_only"]
    pairs = pairs[pairs["item"].isin(filters.get("allowed", pairs["item"]))]
    pairs = pairs[~pairs["item"].isin(np.atleast_1d(filters.get("blocked", [])))]
    pairs = pairs.sort_values(["user", "score"], ascending=[True, False])
    ranks = pairs.groupby("user").cumcount().to_numpy() + 1
    scores = dict(zip(zip(pairs["user"], pairs["item"], strict=True), pairs["score"], strict=True))

    for n in (1, 7, 1000):
        top = model.recommend(model.user_ids_, n, **filters)
        assert_array_equal(top.user, pairs["user"].to_numpy()[ranks <= n])
        assert_allclose(top.score, pairs["score"].to_numpy()[ranks <= n], atol=1e-4)
        assert_array_equal(top.rank, ranks[ranks <= n])
        # Scores that differ by a rounding error may come in either order.
        served = list(zip(top.user.tolist(), top.item.tolist(), strict=True))
        assert_allclose([scores[pair] for pair in served], top.score, atol=1e-4)
        assert not top.fallback.any()
        assert len(set(served)) == len(served)


def test_users_can_be_passed_in_any_container(model):
    expected = model.recommend([7]).to_pandas()
    forms = [
        7,
        np.int32(7),
        7.0,
        "7",
        (7,),
        np.array([7]),
        pl.Series([7]),
        {"User ID": [7], "x": [1]},
    ]
    for users in forms:
        top = model.recommend(users)
        assert_array_equal(top.item, expected["item"])
        assert_array_equal(top.score, expected["score"])
    assert model.recommend([3, 7, 3], 2).query.tolist() == [0, 0, 1, 1, 2, 2]
    assert len(model.recommend([])) == 0
    assert model.recommend(7).to_arrow().column_names == list(expected)


def test_an_unknown_user_gets_the_popular_items_and_a_flag(model):
    top = model.recommend([2, 999, None], 3, blocked=["film 30"]).to_pandas()
    popularity = TABLE[TABLE["item"] != "film 30"].groupby("item")["user"].nunique() / 30
    assert top["fallback"].tolist() == [False] * 3 + [True] * 6
    assert top["user"].tolist() == [2] * 3 + [999] * 3 + [None] * 3
    assert top["item"][3:6].tolist() == popularity.nlargest(3).index.tolist()
    assert_allclose(top["score"][3:6], popularity.nlargest(3))


def test_ties_keep_the_order_of_the_ids_and_empty_columns_are_never_served():
    cells = sparse.csr_array(np.array([[0, 0, 0, 0, 2], [1, 1, 0, 1, 2.0]]))
    model = BiasedMF(n_factors=0, solver="als").fit(cells)
    assert model.recommend(0).item.tolist() == [0, 1, 3]
    assert len(model.recommend(1)) == 0


def test_a_stored_zero_is_no_implicit_event():
    cells = sparse.csr_array(([1.0, 0, 1], [0, 1, 1], [0, 2, 3]))
    assert ImplicitALS().fit(cells).recommend(0).item.tolist() == [1]


@pytest.mark.parametrize("role", ["item", "user"])
def test_similar_ids_have_the_greatest_cosines(role):
    model = ImplicitALS(n_factors=6, random_state=0).fit(TABLE)
    ids, cosines = (
        getattr(model, f"{role}_ids_"),
        cosine_similarity(getattr(model, f"{role}_factors_")),
    )
    np.fill_diagonal(cosines, -2)
    similar = getattr(model, f"similar_{role}s")(ids, 4)
    assert_array_equal(similar.to, ids.repeat(4))
    assert_array_equal(getattr(similar, role), ids[np.argsort(-cosines)[:, :4]].ravel())
    assert_allclose(similar.score, -np.sort(-cosines)[:, :4].ravel(), atol=1e-5)
    with pytest.raises(ValueError, match=f"knows no {role} 'unknown'"):
        getattr(model, f"similar_{role}s")("unknown")


def test_ranking_vectors_differ_from_the_scores_by_a_constant_for_each_user(model):
    users, items = model.ranking_vectors()
    differences = (
        predict_all_pairs(model)["score"].to_numpy().reshape(len(users), -1) - users @ items.T
    )
    assert np.ptp(differences, axis=1).max() < 1e-4


def test_a_restored_or_refitted_model_uses_no_stale_cache(model, tmp_path):
    expected = model.recommend([1, 2, 999]).to_pandas()
    model.save(tmp_path / "model")
    for restored in (pickle.loads(pickle.dumps(model)), inshi.load(tmp_path / "model", mmap=True)):
        pd.testing.assert_frame_equal(restored.recommend([1, 2, 999]).to_pandas(), expected)
    assert set(model.fit(TABLE.assign(item=TABLE["item"].str.upper())).recommend(1).item) <= set(
        model.item_ids_
    )


def test_a_model_saved_without_histories_cannot_exclude_seen_items(model, tmp_path):
    model.save(tmp_path / "model", history=False)
    assert b"seen_.items" not in (tmp_path / "model").read_bytes()
    restored = inshi.load(tmp_path / "model")
    with pytest.raises(ValueError, match="saved without histories"):
        restored.recommend(1)
    actual = restored.recommend([1, 999], exclude_seen=False)
    expected = model.recommend([1, 999], exclude_seen=False)
    pd.testing.assert_frame_equal(actual.to_pandas(), expected.to_pandas())
    assert len(model.recommend(1)) > 0


def test_forget_removes_the_user_and_changes_no_other_recommendations(model, tmp_path):
    model.fit(TABLE.assign(user=[f"person {user}." for user in TABLE["user"]]))
    other_users = [user for user in model.user_ids_ if user != "person 12."]
    before = model.recommend(other_users).to_pandas()
    model.save(tmp_path / "model")
    model = inshi.load(tmp_path / "model", mmap=True).forget("person 12.")
    model.save(tmp_path / "model")
    assert b"person 12." not in (tmp_path / "model").read_bytes() + pickle.dumps(model)
    assert model.recommend("person 12.").fallback.all()
    pd.testing.assert_frame_equal(
        inshi.load(tmp_path / "model").recommend(other_users).to_pandas(), before
    )
    with pytest.raises(ValueError, match=r"knows no user 'person 12\.'"):
        model.forget(["person 1.", "person 12."])
    with pytest.raises(ValueError, match="all of its users"):
        model.forget(other_users)


def test_a_missing_value_denotes_the_only_id_that_is_a_missing_token():
    model = ImplicitALS(n_factors=2).fit({"user": ["NA", "bob"], "item": [1, 2]})
    assert model.predict({"user": [None], "item": 1}) == model.predict({"user": "NA", "item": 1})
    assert model.recommend().fallback.all()
    model.update({"user": ["null"], "item": [2]})
    assert model.recommend([None]).fallback.all()


def test_a_scalar_date_is_an_id():
    days = pd.to_datetime(["2020-01-01", "2020-01-02"])
    model = ImplicitALS(n_factors=2).fit(pd.DataFrame({"user": days, "item": [1, 2]}))
    assert model.recommend(days[0]).item.tolist() == [2]


def test_integer_ids_beyond_64_bits_stay_distinct():
    items = [Decimal(10**20), Decimal(10**20 + 1)]
    model = ImplicitALS(n_factors=2).fit({"user": [1, 2], "item": items})
    assert list(map(int, model.item_ids_)) == items
