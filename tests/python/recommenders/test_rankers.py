"""FMRanker, FPMC and PITF, on planted interactions and against their formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import inshi
from inshi import FPMC, PITF, FMRanker
from planted import CLUSTER_COUNT, make_positives, make_sequences, make_tag_assignments

LOSSES = ["softmax", "bpr", "warp"]


def compute_kind_precision(top):
    return np.mean(top.user.astype(int) % CLUSTER_COUNT == top.item.astype(int) % CLUSTER_COUNT)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_factors", [5, 32, 70])
def test_each_loss_finds_the_planted_kinds(simd, loss, n_factors):
    model = FMRanker(loss=loss, n_factors=n_factors, random_state=0).fit(make_positives())
    assert compute_kind_precision(model.recommend(model.user_ids_, 5)) > 0.9
    assert model.history_[-1]["train_loss"] < 0.8 * model.history_[0]["train_loss"]


@pytest.mark.parametrize("history", [False, True])
def test_parallel_fits_are_reproducible_and_as_accurate_as_serial(history):
    train, test = inshi.random_split(make_positives(3000, 1200, 20), random_state=0)
    options = {
        "n_factors": 16,
        "n_negatives": 16,
        "max_iter": 8,
        "history": history,
        "random_state": 1,
    }
    models = [FMRanker(n_jobs=jobs, **options).fit(train) for jobs in (1, 8, 8)]
    assert_array_equal(models[1].item_factors_, models[2].item_factors_)
    assert not np.array_equal(models[0].item_factors_, models[1].item_factors_)
    serial, parallel = (inshi.evaluate(model, test, "auc")["auc"] for model in models[:2])
    assert serial > 0.85
    assert parallel == pytest.approx(serial, abs=0.01)


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_grouped_events_train_reproducibly_and_as_accurately_as_single_events(n_jobs):
    """With under 32 negatives, each event is a row of its own."""
    train, test = inshi.random_split(make_positives(2000, 300, 20), random_state=0)
    options = {"n_factors": 8, "max_iter": 6, "n_jobs": n_jobs, "random_state": 1}
    models = [FMRanker(n_negatives=count, **options).fit(train) for count in (28, 40, 40)]
    assert_array_equal(models[1].item_factors_, models[2].item_factors_)
    single, grouped = (inshi.evaluate(model, test, "auc")["auc"] for model in models[:2])
    assert single > 0.85
    assert grouped == pytest.approx(single, abs=0.01)


def test_grouped_events_have_the_softmax_loss_over_the_users_other_items():
    """With no learning, all scores are near 0. Each item is a negative unless it is seen."""
    events = make_positives(600, 70, 10)
    weights = 1.0 + events["item"] % 3
    model = FMRanker(max_iter=1, learning_rate=1e-9, random_state=0)
    loss = model.fit(events, sample_weight=weights).history_[0]["train_loss"]
    assert loss == pytest.approx(np.log(1 + events["item"].nunique() - 10), abs=0.02)


def test_the_history_feature_omits_the_events_item():
    events = pd.DataFrame({"user": np.arange(4000), "item": np.arange(4000) % 8})
    losses = [
        FMRanker(history=history, max_iter=1, random_state=0).fit(events).history_[0]["train_loss"]
        for history in (False, True)
    ]
    assert_allclose(losses, np.log(8), atol=0.02)


def test_a_context_changes_the_ranking_and_defaults_to_the_mean():
    random = np.random.default_rng(0)
    events = pd.DataFrame(
        {"user": random.integers(50, size=4000), "sky": random.choice(["sun", "rain"], 4000)}
    )
    events["item"] = np.where(events["sky"] == "sun", 0, 10) + random.integers(10, size=4000)
    model = FMRanker(context=["sky"], random_state=0).fit(events)
    queries = pd.DataFrame({"user": [3, 3], "sky": ["sun", "rain"]})
    top = model.recommend(queries, 10, exclude_seen=False)
    assert (top.item[:10] < 10).all()
    assert (top.item[10:] >= 10).all()
    assert_allclose(
        model.predict(queries.iloc[top.query].assign(item=top.item)), top.score, atol=1e-5
    )
    assert_allclose(
        model.predict(events[["user", "item"]].assign(user=3, item=4)).mean(),
        model.predict(events.assign(user=3, item=4)).mean(),
        atol=1e-4,
    )
    assert (model.recommend({"User ID": 3, "Sky": "rain"}, exclude_seen=False).item >= 10).all()
    assert (model.recommend(history={"item": [1], "sky": "rain"}).item >= 10).all()
    parts = model.explain({"user": 3, "sky": "sun"}, top.item[0])
    assert parts["sky=sun"] > 0
    assert parts.score == pytest.approx(top.score[0], abs=1e-5)
    assert inshi.evaluate(model, events, "recall@10", exclude_seen=False)["recall@10"] == 1


def test_a_context_of_large_magnitude_does_not_prevent_learning():
    events = make_positives().assign(price=lambda table: 1e6 * (1 + table.index % 7))
    model = FMRanker(context=[inshi.Numeric("price")], random_state=0).fit(events)
    assert compute_kind_precision(model.recommend(model.user_ids_, 5)) > 0.9


@pytest.mark.parametrize("context", ["item", [inshi.History("item", by="user")]])
def test_a_context_that_leaks_the_item_is_rejected(context):
    with pytest.raises(ValueError, match="leaks the items"):
        FMRanker(context=context).fit(make_positives())


def test_ids_without_events_are_ranked_from_their_attributes():
    events = make_positives().query("item < 72 and user < 190")
    users, items = (
        pd.DataFrame(
            {
                role: np.arange(count),
                "kind": [f"kind {index % CLUSTER_COUNT}" for index in range(count)],
            }
        )
        for role, count in (("user", 200), ("item", 80))
    )
    model = FMRanker(random_state=0).fit(events, users, items)
    assert compute_kind_precision(model.recommend(range(200), 2, allowed=range(72, 80))) > 0.95


def test_zero_weights_and_stored_zeros_are_ignored():
    events = make_positives()
    noise = events.assign(item=events["item"].to_numpy()[::-1])
    weights = np.repeat([1, 0], len(events))
    unweighted = FMRanker(random_state=0).fit(events)
    combined = pd.concat([events, noise])
    weighted = FMRanker(random_state=0).fit(combined, sample_weight=weights)
    stored = FMRanker(random_state=0).fit(
        sparse.coo_array((weights, (combined["user"], combined["item"])))
    )
    for model in (weighted, stored):
        assert_array_equal(model.item_factors_, unweighted.item_factors_)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "cells", [[[1]], [[1, 1, 1], [1, 0, 0]], np.ones((3, 3))], ids=["one", "all", "full"]
)
def test_users_with_no_negatives_train(loss, cells):
    model = FMRanker(loss=loss).fit(sparse.csr_array(np.array(cells)))
    assert np.isfinite(model.user_factors_).all()
    assert len(model.recommend(0)) == 0


@pytest.mark.parametrize("loss", LOSSES)
def test_a_users_positives_are_never_sampled_as_negatives(loss):
    """All users have items 0 to 8, and only user 0 has item 9, the only possible negative."""
    cells = np.ones((40, 10))
    cells[1:, 9] = 0
    model = FMRanker(loss=loss, random_state=0).fit(sparse.csr_array(cells))
    assert model.recommend(5, exclude_seen=False).item[-1] == 9
    assert model.history_[-1]["train_loss"] < 0.3


@pytest.mark.parametrize("model_class", [FMRanker, FPMC, PITF])
def test_held_out_events_are_evaluated_and_can_stop_training(model_class):
    events = {FMRanker: make_positives, FPMC: make_sequences, PITF: make_tag_assignments}[
        model_class
    ]()
    train, test = (
        inshi.leave_last_out(events)
        if model_class is FPMC
        else inshi.random_split(events, random_state=0)
    )
    model = model_class(n_factors=8, random_state=0).fit(train, eval_set=test)
    ndcgs = [record["validation_ndcg"] for record in model.history_]
    assert 0.3 < ndcgs[-1] <= 1
    early_stopped = model_class(n_factors=8, early_stopping=True, random_state=0).fit(train)
    ndcgs = [record["validation_ndcg"] for record in early_stopped.history_]
    assert early_stopped.best_iteration_ == 1 + np.argmax(ndcgs)
    assert early_stopped.score(test) > 0.8 * model.score(test)


def test_fpmc_learns_transitions_and_scores_by_its_formula():
    train, test = inshi.leave_last_out(make_sequences())
    model = FPMC(random_state=0).fit(train.sample(frac=1, random_state=0))
    assert not model.repeats_
    assert inshi.evaluate(model, test, "hit_rate@2")["hit_rate@2"] > 0.9

    last = train[train["user"] == 5]["item"].iloc[-1]
    user_part = model.user_factors_[5] - model.last_item_factors_[last]
    expected = model.item_biases_ + model.item_factors_ @ (
        user_part + model.last_item_factors_[[3, 8]].mean(axis=0)
    )
    top = model.recommend(5, 1000, basket=[3, 8, "no such item"], exclude_seen=False)
    assert_allclose(top.score, expected[top.item], atol=1e-5)
    assert_allclose(model.recommend(5, basket=last).score, model.recommend(5).score, atol=1e-5)
    assert model.explain(5, last + 1)[f"last basket: {last}"] > 0


def test_fpmc_scores_an_anonymous_basket_by_its_formula():
    model = FPMC(n_factors=4, max_iter=2, random_state=0).fit(make_sequences())
    top = model.recommend(basket=20)
    expected = model.item_biases_ + model.item_factors_ @ model.fold_in([20])
    assert_allclose(top.score, expected[top.item], atol=1e-5)


def test_fpmc_serves_unknown_users_from_their_last_items():
    model = FPMC(random_state=0).fit(make_sequences())
    timed_history = pd.DataFrame({"item": [20, 18], "time": [9, 2]})
    for arguments in ({"basket": [20]}, {"history": [18, 20]}, {"history": timed_history}):
        top = model.recommend(n=3, **arguments)
        assert set(top.item) >= {21, 22}
        assert not top.fallback.any()
    assert set(model.recommend("unknown", 3, basket=20).item) >= {21, 22}
    assert model.recommend(basket=["no such item"]).fallback.all()


@pytest.mark.parametrize(
    ("names", "other_names"),
    [
        (["customer_id", "product_id", "order_date"], ["ship_date", "Email", "Product Name"]),
        (["CustomerID", "StockCode", "InvoiceDate"], ["InvoiceNo"]),
        (["Email", "Lineitem sku", "Created at"], ["Name", "Paid at", "Lineitem name"]),
        (["Customer Email", "Product Name", "Order Date"], ["Order Number"]),
    ],
)
def test_the_columns_of_a_shops_export_are_found(names, other_names):
    events = make_sequences()[["user", "item", "time"]]
    export = events.set_axis(names, axis=1).assign(**dict.fromkeys(other_names, 1))
    model = FPMC(n_factors=4, max_iter=2, random_state=0)
    expected = model.fit(events).user_factors_
    assert_array_equal(model.fit(export).user_factors_, expected)
    with pytest.raises(ValueError, match="no user column"):
        model.recommend({"Billing Email": ["a@example.com"]})


def test_fpmc_finds_baskets_by_time_by_id_or_by_order():
    events = make_sequences()
    by_time = FPMC(random_state=0).fit(events.assign(time=events["time"] // 2))
    by_id = FPMC(basket="order", random_state=0).fit(events.assign(order=events["time"] // 2))
    assert_array_equal(by_id.user_factors_, by_time.user_factors_)
    in_order = FPMC(time=None, random_state=0).fit(events[["user", "item"]])
    assert_array_equal(in_order.user_factors_, FPMC(random_state=0).fit(events).user_factors_)
    with pytest.raises(ValueError, match="no time column"):
        FPMC().fit(events[["user", "item"]])
    with pytest.raises(TypeError, match="must be a frame"):
        FPMC().fit(sparse.eye_array(3))


def test_fpmc_recommends_repeats_where_the_data_has_them():
    events = pd.DataFrame(
        [(user, user % 20, time) for user in range(100) for time in range(4)],
        columns=["user", "item", "time"],
    )
    model = FPMC(random_state=0).fit(events)
    assert model.recommend(range(20), 1).item.tolist() == list(range(20))
    assert 7 not in model.recommend(7, exclude_seen=True).item
    assert 7 not in FPMC(repeats=False).fit(events).recommend(7).item


def test_fpmc_replaces_the_last_basket_only_with_a_later_basket():
    model = FPMC(random_state=0).fit(make_sequences())
    model.update({"user": [1, 900, 900], "item": [50, 30, 70], "time": [100, 7, 3]})
    model.update({"user": 1, "item": 10, "time": -5})
    assert set(model.recommend(1, 2, exclude_seen=False).item) == {51, 52}
    assert set(model.recommend(900, 4).item) >= {31, 32}
    model.update({"user": 1, "item": "51", "time": 100})
    assert {"last basket: 50", "last basket: 51"} <= model.explain(1, 52).keys()


def test_pitf_scores_by_its_formula_and_excludes_only_the_pairs_tags():
    events = make_tag_assignments()
    model = PITF(random_state=0).fit(events)
    user, item = events.iloc[0][["user", "item"]]
    seen_tags = set(events.query("user == @user and item == @item")["tag"])
    context = (
        model.user_factors_[user] + model.context_factors_[list(model.context_ids_).index(item)]
    )
    expected = pd.Series(model.item_biases_ + model.item_factors_ @ context, model.item_ids_)

    top = model.recommend({"user": user, "item": item}, 100)
    assert set(top.item) == set(model.item_ids_) - seen_tags
    assert_allclose(top.score, expected[top.item], atol=1e-5)
    assert_allclose(
        model.predict({"user": user, "item": item, "tag": top.item}), top.score, atol=1e-5
    )
    assert model.explain({"user": user, "item": item}, top.item[0]).score == pytest.approx(
        top.score[0], abs=1e-5
    )


def test_pitf_is_evaluated_per_pair_and_tags_an_unknown_users_item():
    train, test = inshi.random_split(make_tag_assignments(), random_state=0)
    model = PITF(random_state=0).fit(train)
    assert inshi.evaluate(model, test, "precision@2")["precision@2"] > 0.9
    top = model.recommend({"user": ["unknown"] * 2, "item": [7, 999]}, 1)
    assert top.item[0] == "topic 7"
    assert top.fallback.all()


def test_pitf_excludes_the_tags_of_several_updates():
    cells = np.random.default_rng(0).integers(8, size=(400, 3))
    events = pd.DataFrame(cells, columns=["user", "item", "tag"])
    model = PITF(max_iter=1, random_state=0).fit(events[:100])
    for first in range(100, 400, 50):
        model.update(events[first : first + 50])
    pairs = events[["user", "item"]].drop_duplicates()
    top = model.recommend(pairs, 8)
    recommended = {
        (*pairs.iloc[query], tag) for query, tag in zip(top.query, top.item, strict=True)
    }
    possible = {(*pair, tag) for pair in pairs.to_numpy() for tag in range(8)}
    assert recommended == possible - set(map(tuple, cells))


def test_pitf_updates_and_forgets_tag_assignments(tmp_path):
    model = PITF(random_state=0).fit(make_tag_assignments())
    model.update({"user": [1, 2, 3], "item": 500, "tag": "topic 4"})
    model.forget(0).save(tmp_path / "model")
    model = inshi.load(tmp_path / "model")
    assert "topic 4" in model.recommend({"user": 9, "item": 500}, 2).item
    assert "topic 4" not in model.recommend({"user": 2, "item": 500}, 100).item


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hinge"}, "loss must be one of"),
        ({"n_negatives": 10**6}, "n_negatives must be"),
        ({"learning_rate": 0}, "learning_rate must be"),
        ({"learning_rate": 1e25, "regularization": 0}, "diverged in epoch"),
        ({"regularization": -1}, "not negative"),
        ({"n_factors": 0}, "n_factors must be"),
        ({"context": ["weather"]}, "no column 'weather'"),
    ],
)
def test_invalid_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        FMRanker(**options).fit(make_positives())


def test_basket_ids_separate_orders_of_one_day_and_merge_updates():
    orders = pd.DataFrame(
        {"user": "a", "item": list("wyzx"), "order": [1, 10, 10, 9], "date": [1, 2, 2, 2]}
    )
    model = FPMC(basket="order").fit(orders)

    def get_last_basket():
        return {name[-1] for name in model.explain("a", "w") if name.startswith("last basket")}

    assert get_last_basket() == {"y", "z"}
    model.update({"user": "a", "item": "w", "order": 10, "date": 3})
    assert get_last_basket() == {"w", "y", "z"}
    model.update({"user": "a", "item": "x", "order": 11, "date": 3})
    assert get_last_basket() == {"x"}
    assert len(model.recommend(history=orders[["user", "item"]][:2])) == 2


def test_pitf_names_item_features_in_errors_about_tag_attributes():
    table = {"tag": ["topic 1"]}
    with pytest.raises(ValueError, match=r"^item_features: there is no column beside"):
        PITF(max_iter=1).fit(make_tag_assignments(), item_features=table)
    with pytest.raises(ValueError, match=r"^item_features: the model was fitted without"):
        PITF(max_iter=1).fit(make_tag_assignments()).update(item_features=table)


@pytest.mark.parametrize("catalog_size", [12, 500])
def test_the_automatic_penalty_weakens_as_users_repeat_items(catalog_size):
    random = np.random.default_rng(0)
    user, time = np.divmod(np.arange(6000) // 5, 6)
    item = user + random.integers(catalog_size, size=len(user))
    events = pd.DataFrame({"user": user, "item": item, "time": time}).sample(frac=1, random_state=0)
    repeat_fraction = events.drop_duplicates().duplicated(["user", "item"]).mean()
    next_basket = inshi.FPMC(n_factors=8, max_iter=1).fit(events)
    assert next_basket.regularization_["factors"] == pytest.approx(
        0.25 * (1 - repeat_fraction) ** 0.5
    )
    # Without baskets, repeats are not recommended, so memorizing them would not help.
    assert inshi.FMRanker(n_factors=8, max_iter=1).fit(events).regularization_["factors"] == 0.25
