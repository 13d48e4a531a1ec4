"""Popularity, against pandas' counts of distinct users."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import inshi
from families import make_log, make_small_log

LOG = make_small_log()


def compute_popularity(log):
    """In descending order, with ties in the order of the ids."""
    fractions = log.groupby("item")["user"].nunique() / log["user"].nunique()
    return fractions.sort_values(ascending=False, kind="stable")


def assert_serves_popularity(model, log):
    expected = compute_popularity(log)
    top = model.recommend(log["user"].iloc[0], 99, exclude_seen=False)
    assert_array_equal(top.item, expected.index)
    assert_allclose(top.score, expected, rtol=1e-6)
    assert_array_equal(model.predict({"user": 99, "item": top.item}), top.score)


def test_scores_are_fractions_of_distinct_users():
    model = inshi.Popularity().fit(LOG)
    assert_serves_popularity(model, LOG)
    assert model.predict([[0, 99]]) == pytest.approx(compute_popularity(LOG).mean())
    assert model.recommend([0, 99], 1).fallback.tolist() == [False, True]


def test_seen_items_and_an_anonymous_history_are_excluded():
    model = inshi.Popularity().fit(LOG)
    seen = LOG.query("user == 0")["item"]
    expected = compute_popularity(LOG).index.drop(seen.unique())
    for top in (model.recommend(0, 99), model.recommend(n=99, history=seen)):
        assert_array_equal(top.item, expected)
        assert not top.fallback.any()


def test_update_and_forget_equal_a_new_fit():
    later = make_log([0, 50, 50, 1], [70, 70, 3, 3])
    log = pd.concat([LOG, later])
    model = inshi.Popularity().fit(LOG)
    assert_serves_popularity(model, LOG)
    assert_serves_popularity(model.update(later), log)
    assert not model.recommend(50).fallback.any()
    assert_serves_popularity(model.forget(50), log.query("user != 50"))


def test_negative_outcomes_and_returns_do_not_count():
    clicked = np.arange(len(LOG)) % 3 > 0
    model = inshi.Popularity().fit(LOG.assign(click=clicked))
    assert_serves_popularity(model, LOG[clicked])
    purchase = {"user": 0, "item": model.recommend(0).item[0], "quantity": 1}
    model.update(purchase).update(purchase | {"quantity": -1})
    assert_serves_popularity(model, LOG[clicked])


def test_a_model_saved_without_histories_keeps_its_scores(tmp_path):
    inshi.Popularity().fit(LOG).save(tmp_path / "model", history=False)
    model = inshi.load(tmp_path / "model")
    assert not model.has_interactions
    assert_serves_popularity(model, LOG)
    with pytest.raises(ValueError, match="saved without histories"):
        model.recommend(0)
