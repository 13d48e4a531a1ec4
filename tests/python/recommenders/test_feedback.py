"""Outcome columns, returns and repeats in implicit feedback, against the equivalent clean log."""

import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import inshi
from inshi import FPMC, NMF, PITF, FMRanker, ImplicitALS
from inshi.base._feedback import net_returns
from planted import make_positives

CLICKS = make_positives(40, 40, 5).assign(time=lambda log: log.index % 3, page=0)
#: Negative impressions. A few users and items occur only in these.
SKIPS = make_positives(44, 48, 5, seed=1).assign(item=lambda log: log["item"] + 1, time=9, page=1)
IMPRESSIONS = pd.concat([SKIPS.assign(click=0), CLICKS.assign(click=1)], ignore_index=True)
OPTIONS = {"n_factors": 4, "max_iter": 3, "random_state": 0, "n_jobs": 1}
MODELS = {
    "implicit-als": lambda: ImplicitALS(**OPTIONS),
    "fm-ranker": lambda: FMRanker(history=True, **OPTIONS),
    "fpmc": lambda: FPMC(**OPTIONS),
    "pitf": lambda: PITF(item="page", tag="item", **OPTIONS),
}


@pytest.fixture(params=MODELS)
def make_model(request):
    return MODELS[request.param]


def assert_same_model(model, expected):
    assert_array_equal(model.user_ids_, expected.user_ids_)
    assert_array_equal(model.item_ids_, expected.item_ids_)
    assert_allclose(model.user_factors_, expected.user_factors_, atol=1e-4)
    assert_allclose(model.item_factors_, expected.item_factors_, atol=1e-4)
    assert_array_equal(
        model.interactions_.to_matrix().toarray(), expected.interactions_.to_matrix().toarray()
    )


@pytest.mark.parametrize(
    ("name", "negative", "positive"),
    [("click", 0, 1), ("Label", -1.0, 1.0), ("is_purchased", False, True), ("rating", 0, 1)],
)
def test_rows_with_a_negative_outcome_are_not_fitted(make_model, name, negative, positive):
    outcomes = np.where(IMPRESSIONS["click"], positive, negative)
    log = IMPRESSIONS.drop(columns="click").assign(**{name: outcomes})
    assert_same_model(make_model().fit(log), make_model().fit(CLICKS))


def test_rows_with_a_negative_outcome_are_not_folded_in(make_model):
    model, expected = (make_model().fit(CLICKS[:150]) for _ in range(2))
    assert_same_model(model.update(SKIPS.assign(click=0)), expected)
    assert_same_model(model.update(IMPRESSIONS), expected.update(CLICKS))
    history, clicked = (log.query("user == 3") for log in (IMPRESSIONS, CLICKS))
    assert_allclose(model.fold_in(history), model.fold_in(clicked), atol=1e-6)
    assert_allclose(model.fold_in({1: 1, 2: 0}), model.fold_in([1]), atol=1e-6)


def test_rows_with_a_negative_outcome_are_not_validated():
    model, expected = (
        FMRanker(**OPTIONS).fit(CLICKS[::2], eval_set=log) for log in (IMPRESSIONS, CLICKS)
    )
    assert model.history_ == expected.history_


@pytest.mark.parametrize("weight", [None, "click"])
def test_rows_with_a_negative_outcome_are_not_evaluated_or_popular(weight):
    clicks = IMPRESSIONS.query("click == 1")
    model = ImplicitALS(weight=weight, **OPTIONS)
    result, expected = (
        inshi.compare([model], log[::2], test=log[1::2]) for log in (IMPRESSIONS, clicks)
    )
    assert dict(result) == dict(expected)


def test_any_positive_outcome_makes_a_row_positive():
    log = IMPRESSIONS.assign(purchased=IMPRESSIONS["click"] * (IMPRESSIONS.index % 2))
    assert_same_model(ImplicitALS(**OPTIONS).fit(log), ImplicitALS(**OPTIONS).fit(CLICKS))


def test_other_flags_contexts_and_graded_ratings_are_not_outcomes(tmp_path):
    flags = CLICKS.index % 2
    model = ImplicitALS(**OPTIONS).fit(CLICKS.assign(is_mobile=flags, rating=7 * flags, label="a"))
    expected = ImplicitALS(**OPTIONS).fit(CLICKS)
    model.save(tmp_path / "model")
    model = inshi.load(tmp_path / "model").update(SKIPS.assign(rating=0))
    assert_same_model(model, expected.update(SKIPS))
    assert len(model.fit(IMPRESSIONS.rename(columns={"click": "rating"})).user_ids_) == 40
    assert len(FMRanker(context=["click"], **OPTIONS).fit(IMPRESSIONS).user_ids_) == 44


def test_unusable_outcomes_are_reported(make_model):
    with pytest.raises(ValueError, match="every outcome, quantity or weight is zero"):
        make_model().fit(SKIPS.assign(click=0))
    with pytest.raises(ValueError, match="'click' has no value at row 3"):
        make_model().fit(CLICKS.assign(click=np.where(CLICKS.index == 3, np.nan, 1)))
    without_user = IMPRESSIONS.assign(user=IMPRESSIONS["user"].where(IMPRESSIONS.index != 300))
    with pytest.raises(ValueError, match="'user' has no value at row 300"):
        make_model().fit(CLICKS).update(without_user)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(-3, 3)), min_size=1))
def test_netting_keeps_each_pairs_sum_and_leaves_it_one_sign(rows):
    log = pd.DataFrame(rows, columns=["user", "item", "quantity"])
    log["net"] = net_returns(*log[["user", "item"]].to_numpy().T, log["quantity"].to_numpy(float))
    sums = log.assign(magnitude=log["net"].abs()).groupby(["user", "item"]).sum()
    assert_allclose(sums["net"], sums["quantity"], atol=1e-9)
    assert_allclose(sums["magnitude"], sums["quantity"].abs(), atol=1e-9)


PURCHASES = CLICKS.assign(quantity=3.0)
RETURNS = pd.concat(
    [
        PURCHASES[0::10].assign(quantity=-1.0),
        PURCHASES[4::10].assign(quantity=-3.0),
        PURCHASES[5::10].assign(quantity=-5.0),
        PURCHASES[3::10].assign(item=lambda log: (log["item"] + 1) % 40, quantity=-1.0),
    ]
)
ORDERS = pd.concat([PURCHASES, RETURNS], ignore_index=True)
NET_ORDERS = PURCHASES.assign(quantity=np.resize([2.0, 3, 3, 3, 0, 0, 3, 3, 3, 3], 200)).query(
    "quantity > 0"
)


def to_matrix(log):
    return sparse.coo_array((log["quantity"], (log["user"], log["item"])), (40, 40))


@pytest.mark.parametrize("convert", [pd.DataFrame, to_matrix])
@pytest.mark.parametrize(
    "model",
    [
        ImplicitALS(weight="quantity", confidence="log", **OPTIONS),
        ImplicitALS(**OPTIONS),
        NMF(rating="quantity", missing="zero", **OPTIONS),
        FMRanker(**OPTIONS),
    ],
    ids=["weighted", "counted", "nmf", "ranker"],
)
def test_returns_net_against_purchases_in_fit(model, convert):
    expected = copy.deepcopy(model).fit(convert(NET_ORDERS))
    assert_same_model(copy.deepcopy(model).fit(convert(ORDERS)), expected)


def test_a_rankers_negative_weights_are_returns():
    model, expected = (
        FPMC(**OPTIONS).fit(log.drop(columns="quantity"), sample_weight=log["quantity"])
        for log in (ORDERS, NET_ORDERS)
    )
    assert_same_model(model, expected)
    with pytest.raises(ValueError, match=r"sample_weight has no value .* at row 2"):
        model.fit(CLICKS[:3], sample_weight=[1, -1, np.nan])


def test_returns_net_against_the_history_in_update():
    model = ImplicitALS(weight="quantity", **OPTIONS).fit(PURCHASES).update(RETURNS)
    assert_array_equal(model.interactions_.to_matrix().toarray(), to_matrix(NET_ORDERS).toarray())
    assert model.interactions_.to_matrix().nnz == len(NET_ORDERS)
    for log in (NET_ORDERS, ORDERS):
        assert_allclose(model.user_factors_[0], model.fold_in(log.query("user == 0")), atol=1e-4)


@pytest.mark.parametrize("model", [ImplicitALS(**OPTIONS), FMRanker(**OPTIONS)], ids=repr)
def test_a_return_undoes_an_update(model):
    model = copy.deepcopy(model).fit(PURCHASES).update(PURCHASES[:1])
    expected = model.recommend(0, 40)
    order = {"user": 0, "item": expected.item[0], "quantity": 1}
    top = model.update(order).update(order | {"quantity": -1}).recommend(0, 40)
    assert_array_equal(top.item, expected.item)
    assert_allclose(top.score, expected.score, atol=1e-4)


def test_a_returned_item_leaves_the_last_basket():
    model, expected = (FPMC(**OPTIONS).fit(PURCHASES) for _ in range(2))
    order = pd.DataFrame({"user": 99, "item": [1, 5], "time": 7, "quantity": 1})
    model.update(order).update(order[1:].assign(quantity=-1))
    assert_same_model(model, expected.update(order[:1]))


def test_a_user_who_returned_everything_gets_the_fallback():
    bought = pd.DataFrame({"user": 99, "item": 1, "quantity": [0.1, 0.2]})
    returned = pd.DataFrame({"user": [99], "item": 1, "quantity": -0.3})
    model = ImplicitALS(weight="quantity", **OPTIONS)
    assert model.fit(pd.concat([PURCHASES, bought, returned])).recommend(99).fallback.all()
    assert not model.update(bought).recommend(99).fallback.any()
    assert model.update(returned).recommend(99).fallback.all()
    with pytest.raises(ValueError, match="cancel every interaction"):
        model.update(PURCHASES.assign(quantity=-3))
    assert not model.recommend(0).fallback.any()


@pytest.mark.parametrize("kind", [FMRanker, FPMC])
def test_repeated_purchases_count_in_a_rankers_update_as_in_fit(kind):
    log = pd.concat([make_positives(), pd.DataFrame({"user": [0], "item": 1})]).assign(time=0)
    repeats = pd.DataFrame({"user": 0, "item": [1] * 30, "time": 0})
    model = kind(n_factors=8, random_state=0).fit(log)
    in_steps = copy.deepcopy(model).update(repeats[:10]).update(repeats[10:])

    def get_top_kind(model):
        return np.bincount(model.recommend(0, exclude_seen=True).item % 4).argmax()

    assert get_top_kind(model) == 0
    assert get_top_kind(model.update(repeats)) == 1
    assert_allclose(in_steps.user_factors_, model.user_factors_, atol=1e-4)
    parts = model.explain(0, 5).history
    assert max(parts, key=parts.get) == 1


def test_a_matrix_cell_is_one_interaction_in_a_rankers_update():
    model, expected = (FMRanker(**OPTIONS).fit(CLICKS) for _ in range(2))
    assert_same_model(model.update(to_matrix(PURCHASES[:7])), expected.update(CLICKS[:7]))
