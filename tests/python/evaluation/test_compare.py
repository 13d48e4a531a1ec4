"""`compare`, its baselines and confidence intervals, and scikit-learn's grid search."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.model_selection import GridSearchCV, KFold

import inshi
from inshi import FPMC, PITF, BiasedMF, FMRanker, ImplicitALS
from planted import make_positives, make_ratings, make_sequences, make_tag_assignments


def make_events(*rows):
    return pd.DataFrame([row.split() for row in rows], columns=["user", "item"])


def test_the_baselines_match_a_worked_example():
    train = make_events("a x", "a z", "a z", "b x", "b y", "c x", "c y", "c w", "c w", "c w")
    # "popularity" ranks x, y and then a tie. "buy again" ranks z, x, y for a, and w, x, y for c.
    test = make_events("a z", "c y", "new x")
    comparison = inshi.compare(ImplicitALS(), train, test, ["mrr@3", "auc"])
    assert not comparison.exclude_seen
    assert comparison["popularity"]["mrr@3"] == pytest.approx((0 + 1 / 2 + 1) / 3)
    assert comparison["buy again"]["mrr@3"] == pytest.approx((1 + 1 / 3 + 1) / 3)
    assert comparison["buy again"]["auc"] == pytest.approx((1 + 1 / 3 + 1) / 3)
    assert comparison["popularity"].unknown_users == 1


def test_compare_fits_copies_and_agrees_with_evaluate():
    models = [FPMC(random_state=0), ImplicitALS(n_factors=8), ImplicitALS(n_factors=4)]
    comparison = inshi.compare(models, make_sequences())
    assert list(comparison) == ["FPMC", "ImplicitALS 1", "ImplicitALS 2", "popularity", "buy again"]
    assert not hasattr(models[0], "history_")
    assert comparison["FPMC"] == inshi.evaluate(
        comparison.models["FPMC"], inshi.time_split(make_sequences())[1]
    )
    assert (
        comparison["FPMC"].intervals["ndcg@10"][0]
        > comparison["popularity"].intervals["ndcg@10"][1]
    )
    assert comparison["buy again"] == pytest.approx(comparison["popularity"])
    assert (comparison.to_pandas()["fit_seconds"] > 0).all()
    assert f"{comparison['FPMC']['recall@10']:.4f} (" in repr(comparison)


def test_rating_and_tag_models_get_their_baselines():
    comparison = inshi.compare({"custom": BiasedMF(n_factors=4)}, make_ratings())
    assert list(comparison) == ["custom", "biases alone"]
    assert comparison["custom"]["rmse"] < comparison["biases alone"]["rmse"] / 2
    comparison = inshi.compare(PITF(), make_tag_assignments(), metrics="recall@2")
    assert (
        comparison["PITF"]["recall@2"]
        > comparison["buy again"]["recall@2"]
        > comparison["popularity"]["recall@2"]
    )


def test_an_interval_is_that_of_the_mean_over_users():
    train, test = inshi.leave_last_out(make_sequences())
    model = ImplicitALS(n_factors=4, random_state=0).fit(train)
    top = model.recommend(test, 10).to_pandas()
    hits = test["user"].isin(top.merge(test)["user"])
    expected = stats.norm.interval(0.95, hits.mean(), stats.sem(hits))
    assert_allclose(inshi.evaluate(model, test, "hr@10").intervals["hr@10"], expected, atol=1e-6)


def test_the_fit_does_not_depend_on_the_test_period():
    events = make_sequences()
    altered = events.assign(
        item=np.where(events["time"] >= 6, events["item"] + 1000, events["item"])
    )
    first, second = (
        inshi.compare(FPMC(random_state=0), data).models["FPMC"] for data in (events, altered)
    )
    assert_array_equal(first.item_ids_, second.item_ids_)
    assert_array_equal(first.user_factors_, second.user_factors_)


@pytest.mark.parametrize(
    ("model", "events"),
    [
        (BiasedMF(), make_ratings),
        (ImplicitALS(), make_positives),
        (FMRanker(), make_positives),
        (PITF(), make_tag_assignments),
    ],
)
def test_a_grid_search_prefers_enough_factors(model, events):
    folds = KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(
        model.set_params(random_state=0), {"n_factors": [1, 4]}, cv=folds, error_score="raise"
    )
    assert search.fit(events()).best_params_ == {"n_factors": 4}


def test_a_column_with_a_date_suffix_determines_the_split():
    events = make_sequences().rename(columns={"time": "visit_date"})
    assert "latest by 'visit_date'" in repr(inshi.compare(ImplicitALS(n_factors=2), events))


def test_a_cutoff_is_in_the_zone_of_the_time_column():
    events = pd.DataFrame(
        {"time": pd.date_range("2024-02-29 20:00", periods=24, freq="h", tz="Asia/Tokyo")}
    )
    for cutoff in ("2024-03-01", np.datetime64("2024-03-01")):
        assert len(inshi.time_split(events, cutoff=cutoff)[0]) == 4


def test_a_random_split_that_would_hold_out_entire_users_is_rejected():
    events = pd.DataFrame(
        {"user": np.arange(200) // 10, "order": np.arange(200) // 2, "item": np.arange(200) % 3}
    )
    with pytest.raises(ValueError, match="whole users"):
        inshi.random_split(events, basket="order")


def test_a_model_replaces_the_baseline_of_its_name():
    train = make_events("a x", "b x", "b y", "c z")
    comparison = inshi.compare({"popularity": ImplicitALS(n_factors=2)}, train, make_events("a y"))
    assert list(comparison) == ["popularity", "buy again"]
    assert list(comparison.models) == ["popularity"]
