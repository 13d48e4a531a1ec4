"""`complete_basket`, in Python, the command line and C++."""

import copy
import functools
import os
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import inshi
from families import RECOMMENDERS, make_model, make_small_log
from interfaces import get_command_error, get_command_json, requires_probe

ITEM_COUNT = 40
CARTS = [[4, 9], [99], [], [7, 7, 20, 99]]


def make_orders():
    """Items 2k and 2k + 1 are bought together. Every user buys most items, in some order."""
    random = np.random.default_rng(0)
    rows = [
        (order % 10, 2 * pair + member, order)
        for order in range(500)
        for pair in random.choice(ITEM_COUNT // 2, 3, replace=False)
        for member in (0, 1)
        if random.random() < 0.9
    ]
    return pd.DataFrame(rows, columns=["user", "item", "order"])


@functools.cache
def fit_model(name):
    if name == "slim":
        return inshi.SLIM(user="order").fit(make_orders())
    return make_model(name, basket="order", time=None, max_iter=2, n_jobs=1).fit(make_orders())


@pytest.mark.parametrize("name", ["hybrid", "fpmc", "slim"])
def test_the_best_completion_is_the_item_that_is_bought_together(name):
    top = fit_model(name).complete_basket([[item] for item in range(ITEM_COUNT)], 1)
    assert_array_equal(top.item, np.arange(ITEM_COUNT) ^ 1)


def test_scores_are_those_of_a_slim_of_the_baskets():
    reference = inshi.SLIM(user="order", n_neighbors=64, popularity_exponent=0).fit(make_orders())
    top = fit_model("hybrid").complete_basket([4, 9], ITEM_COUNT)
    assert_allclose(top.score, reference.item_weights_[[4, 9]].sum(axis=0)[top.item], atol=2e-6)


@pytest.mark.parametrize("name", sorted(RECOMMENDERS.keys() - {"fpmc", "pitf"}))
def test_without_baskets_each_is_completed_as_a_history(name):
    model = make_model(name, max_iter=2, time=None, n_jobs=1).fit(make_small_log())
    top = model.complete_basket(CARTS, 20)
    for query, cart in enumerate(CARTS):
        expected = model.recommend(history=sorted(set(cart)), n=20, exclude_seen=True)
        assert_allclose(top.score[top.query == query], expected.score, atol=1e-5)
        assert_array_equal(top.fallback[top.query == query], expected.fallback)
        assert set(top.item[top.query == query]) == set(range(15)) - set(cart)


def test_baskets_may_be_lists_a_dict_a_series_or_a_frame():
    model = fit_model("hybrid")
    carts = {"z": [4, 9], "a": [20]}
    frame = pd.DataFrame({"Order ID": ["z", "a", "z"], "item": [4, 20, 9], "user": 1})
    expected = np.append(*(model.complete_basket(items, 3).item for items in carts.values()))
    for source in (carts, pd.Series(carts), frame, pl.from_pandas(frame)):
        top = model.complete_basket(source, 3, blocked={"other": [5]})
        assert_array_equal(top.item, expected)
        assert top.basket.tolist() == list("zzzaaa")
    lists = pl.Series(carts.values())
    for source in (map(set, carts.values()), lists, lists.to_arrow()):
        assert_array_equal(model.complete_basket(source, 3).item, expected)
    for source in ({4, 9}, {4: 2, 9: 1}, frame[["item"]][::2], np.array([4, 9])):
        assert_array_equal(model.complete_basket(source, 3).item, expected[:3])
    with pytest.raises(ValueError, match="'trolley_id' may identify baskets"):
        model.complete_basket({"trolley_id": [1, 2], "item": [4, 9]})
    with pytest.raises(TypeError, match="basket 1 must be a list of ids"):
        model.complete_basket([[4], 9])


def test_rules_apply_to_completions():
    model = fit_model("fpmc")
    stock = model.prepare_rules(allowed=[4, 5, 8, 30])
    top = model.complete_basket(
        {"a": [4], "b": [4]}, rules=stock, blocked={"b": [5]}, boost={30: 9}
    )
    assert top.item.tolist() == [30, 5, 8, 30, 8]


def test_completions_survive_saving_and_updates(tmp_path):
    model = copy.deepcopy(fit_model("hybrid"))
    model.save(tmp_path / "m", history=False)
    expected = model.complete_basket(CARTS)
    assert_array_equal(inshi.load(tmp_path / "m").complete_basket(CARTS).score, expected.score)
    model.update({"user": [1], "item": [77], "order": [999]}).forget(2)
    assert set(model.complete_basket([4, 77], 99).item) == set(range(ITEM_COUNT)) - {4}
    assert model.complete_basket([4, 77], 1).item == [5]


def test_the_command_line_completes_one_basket_or_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit_model("hybrid").save("m")
    rows = get_command_json("recommend m --complete 4 --complete 9 -n 2")
    assert {row["item"] for row in rows} == {5, 8}
    (tmp_path / "carts.csv").write_text("cart_id,item\n007,4\n7,9\n")
    (tmp_path / "blocked.csv").write_text("cart_id,item\n7,5\n")
    rows = get_command_json("recommend m --baskets carts.csv --blocked blocked.csv -n 1")
    assert [(row["basket"], row["item"]) for row in rows] == [("007", 5), ("7", 8)]
    assert "no seen items" in get_command_error("recommend m --complete 4 --only-seen", 2)


@requires_probe
@pytest.mark.parametrize("name", ["hybrid", "fpmc", "slim"])
def test_cpp_completes_baskets(name, tmp_path):
    model = fit_model(name)
    model.save(tmp_path / "m")
    output = subprocess.check_output(
        [os.environ["INSHI_PROBE"], tmp_path / "m", "baskets", "5", "blocked:5"],
        input="\n".join("\t".join(f"item=i{item}" for item in cart) for cart in CARTS),
        text=True,
    )
    top = model.complete_basket(CARTS, 5, blocked=[5])
    expected = np.column_stack([top.query, top.item, top.score, top.fallback])
    assert_allclose(np.array(output.split(), float).reshape(-1, 4), expected, atol=1e-6)
