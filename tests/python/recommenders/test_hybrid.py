"""The hybrid recommender: what it learns, its approximate search, and its event sequences."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import inshi
from inshi import HybridRecommender

USER_COUNT = 400
ITEM_COUNT = 300
GROUP_SIZE = 15


def fit_hybrid(events, **options):
    return HybridRecommender(**{"n_factors": 8, "random_state": 0} | options).fit(events)


def make_events(kind, user_count=USER_COUNT, basket_count=8):
    """Each user has baskets of one item, which `kind` draws.

    "groups" takes distinct items from the user's group, "chain" follows a cycle of the items,
    "habits" repeats three items of the user, and "noise" is uniform.
    """
    random = np.random.default_rng(0)
    users, times = np.divmod(np.arange(user_count * basket_count), basket_count)
    if kind == "groups":
        members = random.random((user_count, GROUP_SIZE)).argsort()[users, times]
        items = users % (ITEM_COUNT // GROUP_SIZE) * GROUP_SIZE + members
    elif kind == "chain":
        items = (random.integers(ITEM_COUNT, size=user_count)[users] + times) % ITEM_COUNT
    elif kind == "habits":
        habits = random.integers(ITEM_COUNT, size=(user_count, 3))
        items = habits[users, random.integers(3, size=len(users))]
    else:
        items = random.integers(ITEM_COUNT, size=len(users))
    return pd.DataFrame({"user": users, "item": items, "time": times})


def make_baskets():
    """Baskets of three items from the user's group, some of which are repeats."""
    random = np.random.default_rng(1)
    rows = np.arange(USER_COUNT * 12)
    users = rows // 12
    items = (users % 20 * GROUP_SIZE + random.geometric(0.12, len(rows))) % ITEM_COUNT
    times = rows % 12 // 3 + users % 7
    return pd.DataFrame({"user": users, "item": items, "time": times, "order": rows // 3})


def predict_all(model, users):
    users, items = np.meshgrid(users, model.item_ids_, indexing="ij")
    return model.predict({"user": users.ravel(), "item": items.ravel()}).reshape(users.shape)


BASKETS = make_baskets()


@pytest.fixture(scope="module")
def fitted():
    return fit_hybrid(BASKETS)


@pytest.fixture
def model(fitted):
    return pickle.loads(pickle.dumps(fitted))


@pytest.mark.parametrize(
    ("kind", "time", "n", "min_recall"),
    [("groups", None, 8, 0.95), ("chain", "auto", 1, 0.9), ("habits", "auto", 3, 0.9)],
)
def test_each_planted_structure_is_learned(kind, time, n, min_recall):
    events = make_events(kind)
    is_test = events["time"] == 7
    model = fit_hybrid(events[~is_test], time=time)
    assert inshi.evaluate(model, events[is_test], f"recall@{n}")[f"recall@{n}"] > min_recall
    assert model.repeats_ == (kind == "habits")
    assert ("transitions" in model.components_) <= (time is not None)


def make_sittings():
    """Each user takes ten items from each of three groups, one group at a time."""
    random = np.random.default_rng(0)
    users, times = np.divmod(np.arange(USER_COUNT * 30), 30)
    groups = random.random((USER_COUNT, ITEM_COUNT // GROUP_SIZE)).argsort()[users, times // 10]
    members = random.random((USER_COUNT, 3, GROUP_SIZE)).argsort()[users, times // 10, times % 10]
    return pd.DataFrame({"user": users, "item": groups * GROUP_SIZE + members, "time": times})


def test_times_do_not_make_a_random_split_worse_than_a_component():
    events = make_sittings()
    is_test = np.random.default_rng(0).random(len(events)) < 0.2
    models = {
        "auto": HybridRecommender(n_factors=8, random_state=0),
        "next": HybridRecommender(n_factors=8, random_state=0, next_weight=1),
        "slim": inshi.SLIM(random_state=0),
    }
    table = inshi.compare(models, events[~is_test], events[is_test], "recall@20")
    recalls = {name: table[name]["recall@20"] for name in models}
    assert recalls["next"] < 0.9 * recalls["slim"]
    assert recalls["auto"] > 0.99 * recalls["slim"]
    assert table.models["auto"].next_weight_ < table.models["next"].next_weight_ == 1


def test_next_weight_is_checked_and_needs_an_order():
    assert fit_hybrid(BASKETS[:240], time=None, next_weight=0.5).next_weight_ == 0
    for weight in (-0.1, 1.5, np.nan):
        with pytest.raises(ValueError, match="next_weight must be from 0 to 1"):
            fit_hybrid(BASKETS[:240], next_weight=weight)


def test_components_that_do_not_help_are_dropped():
    events = make_events("noise", 6000, 4)
    model = fit_hybrid(events, repeats=False)
    assert {"factors", "item-item", "transitions"} <= set(model.dropped_components_)
    assert model.coef_.keys() == {"baseline", *model.components_}
    assert "factors            dropped" in model.summary()
    assert len(model.recommend(0, 50)) == 50
    assert 0 not in model.similar_items(0).item


def test_fit_prints_its_choices_unless_silenced(capsys):
    summary = fit_hybrid(BASKETS[:240], verbose="log").summary()
    assert capsys.readouterr().err.endswith(f"{summary}\n")
    fit_hybrid(BASKETS[:240], verbose=False)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("exclude_seen", [False, True])
def test_top_n_has_the_scores_of_predict_and_nearly_all_of_its_best(fitted, exclude_seen):
    users = np.arange(0, USER_COUNT, 4)
    scores = predict_all(fitted, users)
    if exclude_seen:
        seen = BASKETS[BASKETS["user"].isin(users)]
        scores[seen["user"] // 4, fitted.item_ids_.searchsorted(seen["item"])] = -np.inf
    top = fitted.recommend(users, 10, exclude_seen=exclude_seen)
    assert_array_equal(top.score, scores[top.query, fitted.item_ids_.searchsorted(top.item)])
    assert np.mean(top.score >= np.sort(scores)[top.query, -10]) > 0.97
    everything = fitted.recommend(users, ITEM_COUNT // 2, exclude_seen=exclude_seen)
    assert_array_equal(everything.score, np.sort(scores)[:, : -ITEM_COUNT // 2 - 1 : -1].ravel())


def test_top_n_of_few_allowed_items_is_exact(fitted):
    allowed = fitted.item_ids_[::GROUP_SIZE]
    top = fitted.recommend(range(49), 5, allowed=allowed)
    expected = np.sort(predict_all(fitted, range(49))[:, ::GROUP_SIZE])[:, :-6:-1]
    assert_array_equal(top.score, expected.ravel())


def test_result_depends_on_neither_row_order_nor_copied_rows(fitted):
    model = fit_hybrid(pd.concat([BASKETS, BASKETS]).sample(frac=1, random_state=0))
    assert model.coef_ == fitted.coef_
    assert_array_equal(predict_all(model, range(9)), predict_all(fitted, range(9)))


def test_rows_that_were_all_read_twice_are_not_repeats():
    pairs = make_events("groups", 60)[["user", "item"]]
    assert not fit_hybrid(pd.concat([pairs, pairs])).repeats_
    assert fit_hybrid(pd.concat([pairs, pairs[:50]])).repeats_


def test_changing_test_period_rows_changes_nothing_learned():
    def fit_in_comparison(events):
        models = {"hybrid": HybridRecommender(n_factors=8, random_state=0)}
        return inshi.compare(models, events).models["hybrid"]

    events = BASKETS[:1200]
    is_test = events.index.isin(inshi.time_split(events)[1].index)
    changed = events.assign(item=np.where(is_test, events["item"][::-1], events["item"]))
    original, model = map(fit_in_comparison, (events, changed))
    assert model.coef_ == original.coef_
    assert_array_equal(predict_all(model, range(9)), predict_all(original, range(9)))


def test_held_out_events_do_not_leak_into_the_components():
    """If the components had seen them, they would seem to predict uniform noise."""
    for time in ("auto", None):
        model = fit_hybrid(make_events("noise", 1000), time=time, repeats=False)
        assert max(model.components_.values()) < 0.03


def test_repeat_terms_follow_their_definitions(model):
    coefs = model.coef_["repeats"]
    # Moving item 7 to an earlier basket of the same size changes only the terms of its age.
    for user, items in {-1: [5, 9, 5, 21, 20, 5, 9, 7], -2: [5, 9, 5, 7, 20, 5, 9, 21]}.items():
        model.update({"user": user, "item": items, "time": np.arange(8) // 2})

    def compute_age_terms(age):
        decays = np.array([0.5, 0.8, 0.95])
        short, medium, long = decays ** (age - 1) / (decays ** np.arange(4)[:, None]).sum(axis=0)
        signals = {
            "in last basket": age == 1,
            "age": np.log(age),
            "rate since first event": 1 / age,
            "short-term frequency": short,
            "medium-term frequency": medium,
            "long-term frequency": long,
            "log medium-term frequency": np.log1p(medium / 0.02),
            "log long-term frequency": np.log1p(long / 0.02),
            "share of user's baskets": np.log1p(long / 2 / 0.002),
        }
        return sum(coefs[name] * value for name, value in signals.items())

    difference = model.explain(-1, 7)["repeats"] - model.explain(-2, 7)["repeats"]
    assert difference == pytest.approx(compute_age_terms(1) - compute_age_terms(3), abs=1e-5)


def test_explanation_sums_to_the_served_score(fitted):
    top = fitted.recommend(3, 12)
    explanations = [fitted.explain(3, item) for item in top.item]
    assert_allclose([explanation.score for explanation in explanations], top.score, atol=1e-4)
    cited = set().union(*(explanation.history for explanation in explanations))
    assert cited
    assert cited <= set(BASKETS["item"][BASKETS["user"] == 3])


def test_similar_items_are_of_the_same_group():
    similar = fit_hybrid(make_events("groups")).similar_items(range(ITEM_COUNT), 3)
    assert np.mean(similar.item // GROUP_SIZE == similar.to // GROUP_SIZE) > 0.95
    assert not np.any(similar.item == similar.to)


@pytest.mark.parametrize("options", [{}, {"basket": "order"}, {"time": None}], ids=str)
def test_stored_anonymous_and_updated_histories_give_the_same_scores(options):
    model = fit_hybrid(BASKETS[:1200], **options)
    events = BASKETS[BASKETS["user"] == 5]
    expected = model.recommend(5)
    anonymous = model.recommend(history=events.drop(columns="user"))
    # The batches are out of order, and divide baskets.
    for rows in np.random.default_rng(0).permutation(12).reshape(4, 3):
        model.update(events.iloc[rows].assign(user=-1))
    for actual in (anonymous, model.recommend(-1), model.recommend(5)):
        assert_array_equal(actual.item, expected.item)
        assert_array_equal(actual.score, expected.score)


def test_events_without_times_come_last():
    model = fit_hybrid(make_events("chain").eval("time = 1.7e18 + 1e9 * time"))
    assert model.recommend(history=[40, 41, 42], n=1).item == 43
    model.update({"user": [-1, -1], "item": [9, 5], "time": [1.8e18, 1.9e18]})
    model.update({"user": [-1, -1], "item": [101, 100]})
    expected = model.recommend(
        history={"item": [9, 5, 101, 100], "time": 2e18 + 1e9 * np.arange(4)}
    )
    assert_array_equal(model.recommend(-1).score, expected.score)


def test_many_updates_equal_one(model, fitted):
    added = make_baskets().sample(300, random_state=0).eval("time = time + 3")
    for _, batch in added.groupby(np.arange(300) // 5):
        model.update(batch.assign(user=batch["user"] % 4))
    expected = pickle.loads(pickle.dumps(fitted)).update(added.assign(user=added["user"] % 4))
    assert_array_equal(predict_all(model, range(9)), predict_all(expected, range(9)))


def test_return_cancels_the_latest_purchase(model):
    expected = predict_all(model, [3])
    item = BASKETS["item"][BASKETS["user"] == 3].drop_duplicates(keep=False).iloc[0]
    for quantity in (1, -1):
        model.update({"user": [3], "item": [item], "time": [99], "quantity": [quantity]})
        assert np.array_equal(predict_all(model, [3]), expected) == (quantity < 0)


def test_new_item_is_recommended_to_users_like_its_own():
    model = fit_hybrid(make_events("groups"), time=None)
    model.update({"user": np.arange(0, 200, 20), "item": 1000})
    top = model.recommend(range(200, USER_COUNT), 8)
    assert set(top.user[top.item == 1000]) == set(range(200, USER_COUNT, 20))


def test_failed_update_changes_nothing(model):
    expected = pickle.dumps(model)
    with pytest.raises(ValueError, match="'time' contains infinity at row 1"):
        model.update({"user": [0, -1], "item": [1000, 3], "time": [9, np.inf]})
    assert pickle.dumps(model) == expected


def test_forgotten_user_leaves_no_event_in_the_file(model, tmp_path):
    time = np.float64(123456.789)
    model.update({"user": [3], "item": [5], "time": [time]}).save(tmp_path / "before")
    expected = predict_all(model, [4, 5])
    model.forget(3).save(tmp_path / "after")
    assert time.tobytes() in (tmp_path / "before").read_bytes()
    assert time.tobytes() not in (tmp_path / "after").read_bytes()
    assert_array_equal(predict_all(model, [4, 5]), expected)


def test_model_without_histories_serves_anonymous_users(fitted, tmp_path):
    fitted.save(tmp_path / "model", history=False)
    loaded = inshi.load(tmp_path / "model")
    for query in ({"history": [5, 9]}, {"users": -1}):
        assert loaded.recommend(**query).to_arrow() == fitted.recommend(**query).to_arrow()
    with pytest.raises(ValueError, match="saved without histories"):
        loaded.recommend(3)


@pytest.mark.parametrize(
    "pairs",
    [([0], [0]), (range(10), range(10)), ([0, 0, 0, 1], [0, 1, 2, 0]), ([0] * 9, range(9))],
    ids=["one event", "identity", "has all", "one user"],
)
@pytest.mark.parametrize("time", ["auto", None])
def test_degenerate_events_give_finite_scores(pairs, time):
    events = pd.DataFrame({"user": pairs[0], "item": pairs[1], "time": range(len(pairs[0]))})
    model = fit_hybrid(events, time=time)
    assert np.isfinite(predict_all(model, [0, -1])).all()
    assert set(model.recommend(0).item) == set(events["item"][events["user"] > 0]) - {0}


def test_one_user_with_very_large_baskets_is_not_quadratic():
    """Pairing each item of a basket with each of the next would take 10¹⁰ steps."""
    rows = np.arange(200_000)
    large = pd.DataFrame({"user": -1, "item": rows % 70_000, "time": rows // 70_000})
    model = fit_hybrid(pd.concat([BASKETS, large]), n_factors=0)
    assert len(model.recommend(-1)) == 10


def test_matrix_has_no_order_and_no_named_columns():
    events = make_events("groups", 60)
    matrix = sparse.coo_array((np.ones(len(events)), (events["user"], events["item"])))
    assert fit_hybrid(matrix).time_column_ is None
    with pytest.raises(TypeError, match="must be a frame"):
        fit_hybrid(matrix, time="time")
    with pytest.raises(ValueError, match="no time column 'when'"):
        fit_hybrid(events, time="when")
