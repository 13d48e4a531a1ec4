"""Metrics against worked examples and scikit-learn, and splits against leakage."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import ndcg_score, roc_auc_score

import inshi
from inshi import BiasedMF, ImplicitALS, evaluate
from planted import compute_rmse, make_ratings


def make_events(pairs):
    return pd.DataFrame([pair.split() for pair in pairs], columns=["user", "item"])


def fit_fixed_ranking(item_ratings):
    """Return a model that ranks items a to f by `item_ratings`. Ann has seen a, and Bob f."""
    table = make_events([f"critic {item}" for item in "abcdef"] + ["ann a", "bob f"])
    table["rating"] = [*item_ratings, item_ratings[0], item_ratings[-1]]
    return BiasedMF(n_factors=0, solver="als", regularization=1e-3, max_iter=99).fit(table)


def test_metrics_match_a_worked_example():
    # Ann's ranking is b c d e f, with hits at ranks 2 and 4 and one unknown item. Bob's is a to e.
    test = make_events(["ann c", "ann e", "ann e", "ann new", "ann a", "bob a"])
    expected = {
        "precision@4": (2 / 4 + 1 / 4) / 2,
        "recall@4": (2 / 3 + 1) / 2,
        "recall@3": (1 / 3 + 1) / 2,
        "hit_rate@1": 1 / 2,
        "HR@2": 1,
        "ndcg@4": ((1 / np.log2(3) + 1 / np.log2(5)) / (1 + 1 / np.log2(3) + 1 / 2) + 1) / 2,
        "map@4": ((1 / 2 + 2 / 4) / 3 + 1) / 2,
        "mrr@99": (1 / 2 + 1) / 2,
        "auc": ((2 / 3 + 1 / 3 + 0) / 3 + 1) / 2,
        "coverage@2": 3 / 6,
    }
    result = evaluate(fit_fixed_ranking([6, 5, 4, 3, 2, 1]), test, list(expected))
    assert result == pytest.approx(expected)
    assert (result.users, result.unknown_users) == (2, 0)


def test_ties_get_the_worst_rank_and_a_perfect_ranking_scores_one():
    # Each item has one user, so every score ties.
    model = inshi.Popularity().fit(make_events(["ann a", *(f"bob {item}" for item in "bcdef")]))
    tied = evaluate(model, make_events(["ann b"]), ["hit_rate@4", "mrr@5", "auc"])
    assert tied == {"hit_rate@4": 0, "mrr@5": 1 / 5, "auc": 0.5}
    perfect = make_events([f"ann {item}" for item in "bcde"])
    assert evaluate(fit_fixed_ranking([6, 5, 4, 3, 2, 1]), perfect, ["ndcg@2", "map@2"]) == {
        "ndcg@2": 1,
        "map@2": 1,
    }


def test_unknown_users_get_the_fallback_and_are_counted():
    result = evaluate(
        fit_fixed_ranking([6, 5, 4, 3, 2, 1]), make_events(["cy f", "di b", "ann b"]), "hit_rate@2"
    )
    assert result == pytest.approx({"hit_rate@2": 2 / 3})  # a and f are the most popular
    assert (result.users, result.unknown_users) == (3, 2)


def test_ranking_metrics_agree_with_scikit_learn_for_frames_and_matrices(monkeypatch):
    monkeypatch.setattr("inshi.evaluation._rankings._SCORES_PER_BATCH", 200)
    cells = np.random.default_rng(0).integers(6, size=(2, 40, 30)) * (
        np.random.default_rng(1).random((2, 40, 30)) < 0.4
    )
    train, test = map(sparse.coo_array, cells)
    model = ImplicitALS(n_factors=4, random_state=0).fit(train)
    scores = model.user_factors_ @ model.item_factors_.T
    expected = {
        "ndcg@7": ndcg_score(cells[1] >= 2, scores, k=7),
        "auc": roc_auc_score(cells[1] >= 2, scores, average="samples"),
    }
    for events in (test, {"user": test.row, "item": test.col, "stars": test.data}):
        assert evaluate(
            model, events, list(expected), exclude_seen=False, min_rating=2
        ) == pytest.approx(expected)


def test_rmse_and_mae_are_the_defaults_for_rating_models():
    test, model = make_ratings(seed=1), BiasedMF(n_factors=2).fit(make_ratings(500))
    errors = model.predict(test) - test["rating"]
    assert evaluate(model, test) == pytest.approx(
        {"rmse": compute_rmse(errors, 0), "mae": errors.abs().mean()}
    )


def test_invalid_metrics_and_test_sets_are_rejected():
    train = make_ratings(100)
    model = ImplicitALS(n_factors=2).fit(train)
    for arguments, message in [
        ((train, ["ndcg"]), "no metric 'ndcg'; there are .*ndcg@k"),
        ((train, ["recall@0"]), "no metric"),
        ((train, ["rmse"]), "predicts no ratings"),
        ((train,), "no item to find"),
        ((train[:0],), "no events"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(model, *arguments)


def make_orders(seed, row_count=300):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"customer": rng.integers(25, size=row_count), "sku": rng.integers(60, size=row_count)}
    )
    table["order"] = rng.integers(5, size=row_count)
    return table.assign(Timestamp=10 * table["order"] + rng.integers(12, size=row_count))


def count_overlap(train, test, *columns):
    return len(train[list(columns)].merge(test[list(columns)]))


@given(st.integers(0, 999), st.sampled_from([None, "order"]))
def test_no_split_loses_a_row_divides_a_basket_or_leaks(seed, basket):
    table = make_orders(seed)
    random_parts = inshi.random_split(table, basket=basket, random_state=seed)
    time_parts, last_parts = (
        inshi.time_split(table, basket=basket),
        inshi.leave_last_out(table, basket=basket),
    )
    for train, test in (random_parts, time_parts, last_parts):
        pd.testing.assert_frame_equal(pd.concat([train, test]).sort_index(), table)
        assert not (basket and count_overlap(train, test, "customer", "order"))
    assert not count_overlap(*random_parts, "customer", "sku")
    assert [len(test) for _, test in (random_parts, time_parts)] == pytest.approx([60, 60], abs=15)
    assert set(last_parts[0]["customer"]) == set(table["customer"])
    if not basket:
        assert time_parts[0]["Timestamp"].max() < time_parts[1]["Timestamp"].min()
        times = table.groupby("customer")["Timestamp"]
        is_last = (table["Timestamp"] == times.transform("max")) & (times.transform("nunique") > 1)
        assert last_parts[1].index.tolist() == table.index[is_last].tolist()


def test_a_split_is_independent_of_frame_type_and_row_order():
    table = make_orders(0)
    expected = sorted(inshi.random_split(table, random_state=1)[1]["Timestamp"])
    for events in (
        table[::-1],
        pl.DataFrame(table.to_dict("list")),
        pa.table(table),
        table.to_dict("list"),
    ):
        test = inshi.random_split(events, random_state=1)[1]
        assert type(test) is type(events)
        assert sorted(np.asarray(test["Timestamp"])) == expected


def test_a_cutoff_can_be_a_date():
    table = pd.DataFrame({"date": pd.to_datetime(["2024-03-01", "2024-01-15", "2024-02-01"])})
    for cutoff in ("2024-02-01", pd.Timestamp("2024-01-20")):
        assert inshi.time_split(table, cutoff=cutoff)[0].index.tolist() == [1]
    with pytest.raises(ValueError, match="no rows to test on: the cutoff"):
        inshi.time_split(table, cutoff="2030-01-01")
