"""Events that lose weight with time, and dislikes, in `fit` and `update`."""

import datetime
import os
import pickle
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import inshi
from families import make_log, make_model
from interfaces import get_command_json, requires_probe, run_command

GROUP_SIZE = 8
ITEMS = np.arange(3 * GROUP_SIZE)
DECAYING_MODELS = ["implicit-als", "ease", "slim", "fm-ranker", "fpmc", "popularity"]


def make_events(row_count=900):
    """Each user has items of one of three groups, at times from 0 to 100."""
    random = np.random.default_rng(0)
    users = random.integers(150, size=row_count)
    events = make_log(
        users, users % 3 * GROUP_SIZE + random.integers(GROUP_SIZE, size=row_count), 1
    )
    return events.assign(time=np.linspace(0, 100, row_count), disliked=False)


def make_user_events(user, items, time, disliked=False):
    return make_log(np.full(len(items), user), items, 1).assign(time=time, disliked=disliked)


def predict_items(model, user):
    return model.predict({"user": np.full(len(ITEMS), user), "item": ITEMS})


def sum_decayed_values(events, half_life):
    weights = 0.5 ** ((events["time"].max() - events["time"]) / half_life)
    return events.assign(value=weights).pivot_table("value", "user", "item", "sum", fill_value=0)


@pytest.mark.parametrize("name", DECAYING_MODELS)
def test_stored_values_halve_in_fit_and_in_update(name, tmp_path):
    events = make_events()
    model = make_model(name, half_life=20, max_iter=2, n_jobs=1).fit(events)
    assert_allclose(model.interactions_.to_matrix().toarray(), sum_decayed_values(events, 20), 1e-5)
    model.save(tmp_path / "m")
    added = pd.concat([make_user_events(3, [1, 20], [130, 90]), make_user_events(150, [2], 110)])
    expected = sum_decayed_values(pd.concat([events, added]), 20)
    for copy in (inshi.load(tmp_path / "m"), model):
        assert_allclose(copy.update(added).interactions_.to_matrix().toarray(), expected, 1e-5)


@pytest.mark.parametrize("name", ["implicit-als", "ease", "slim"])
def test_a_half_life_equals_weights_by_hand(name):
    events = make_events()
    weighted = events.assign(rating=0.5 ** ((100 - events["time"]) / 20))
    expected = predict_items(make_model(name).fit(weighted), 1)
    dates = events.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(events["time"], "D"))
    for half_life, source in [(20, events), ("20d", dates), (datetime.timedelta(20), dates)]:
        model = pickle.loads(pickle.dumps(make_model(name, half_life=half_life).fit(source)))
        assert_allclose(predict_items(model, 1), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["implicit-als", "slim", "fm-ranker"])
def test_recent_events_outweigh_more_numerous_old_ones(name):
    old = make_user_events(150, [0, 1, 2, 3, 4, 5], 100)
    new = make_user_events(150, [8, 9], 600)
    for half_life, expected_group in ((None, 0), (100, 1)):
        # The automatic confidence is too low on data this dense to tell events apart.
        model = make_model(name, half_life=half_life, confidence_scale=20).fit(make_events())
        model.update(old).update(new)
        assert model.recommend(150, 1).item // GROUP_SIZE == expected_group
        assert (
            model.recommend(history=pd.concat([old, new]), n=1).item // GROUP_SIZE == expected_group
        )


def test_popularity_with_a_half_life_ranks_what_is_recent(tmp_path):
    events = {
        "user": [1, 2, 3, 1],
        "item": list("aaab"),
        "date": ["2024-01-01"] * 3 + ["2024-01-15"],
    }
    model = inshi.Popularity(half_life=np.timedelta64(1, "W")).fit(events)
    model.save(tmp_path / "m")
    top = inshi.load(tmp_path / "m").recommend(9)
    assert top.item.tolist() == ["b", "a"]
    assert_allclose(top.score, [1 / 3, 1 / 4])


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        ({"half_life": 0}, {}, "must be positive"),
        ({"half_life": "1 month"}, {}, "such as '30d'"),
        ({"half_life": 30}, {"time": pd.Timestamp("2024-01-01")}, "needs a unit"),
        ({"half_life": 1e-3}, {}, "over 99% of the events"),
        ({"half_life": 9, "time": "when"}, {}, "no time column 'when'"),
        ({"half_life": 9, "confidence": "binary"}, {}, "has no effect"),
        ({"dislike": "thumbs"}, {}, "thumbs"),
        ({"dislike": "disliked"}, {"disliked": -1}, "must hold 0 and 1"),
    ],
)
def test_invalid_options_are_rejected(options, columns, message):
    with pytest.raises(ValueError, match=message):
        inshi.ImplicitALS(**options).fit(make_events().assign(**columns))


def test_a_time_that_would_erase_every_history_changes_nothing():
    model = make_model("slim", half_life=20).fit(make_events())
    expected = predict_items(model, 1)
    with pytest.raises(ValueError, match="every history would be forgotten"):
        model.update(make_user_events(2, [1], 100_000))
    assert_array_equal(predict_items(model, 1), expected)
    with pytest.raises(ValueError, match="half_life needs the events as a frame"):
        model.fit(model.interactions_.to_matrix())


@pytest.mark.parametrize("step", ["fit", "update"])
@pytest.mark.parametrize("name", [*DECAYING_MODELS, "hybrid"])
def test_disliked_items_are_never_recommended_and_repel_similar_ones(name, step, tmp_path):
    likes = pd.concat([make_user_events(user, [0, 1, 8, 9], 100) for user in (150, 151)])
    dislikes = [
        make_user_events(user, items, 100, True) for user, items in ((150, [9, 10, 11]), (152, [0]))
    ]
    model = make_model(name, dislike="disliked", n_jobs=1)
    if step == "fit":
        model.fit(pd.concat([make_events(), likes, *dislikes]))
    else:
        model.fit(pd.concat([make_events(), likes])).update(pd.concat(dislikes))
    model.update(make_user_events(150, [10], 100).drop(columns="disliked"))
    model.forget(0).save(tmp_path / "m")
    model = inshi.load(tmp_path / "m")
    top = model.recommend([150, 152], 99, exclude_seen=False)
    assert set(top.item[top.user == 150]) == set(ITEMS) - {9, 10, 11}
    assert set(top.item[top.user == 152]) == set(ITEMS) - {0}
    assert set(model.recommend(150, only_seen=True).item) == {0, 1, 8}
    if name not in ("popularity", "hybrid"):
        change = predict_items(model, 150) - predict_items(model, 151)
        assert change[12:16].mean() < change[2:8].mean()
        assert model.explain(150, 12).score == pytest.approx(
            predict_items(model, 150)[12], abs=1e-5
        )


@pytest.mark.parametrize("name", ["implicit-als", "slim", "fm-ranker"])
def test_a_dislike_lowers_similar_items_by_the_same_amount_in_any_order(name):
    model = make_model(name, dislike="disliked", n_jobs=1).fit(make_events())
    likes, dislike = make_user_events(150, [0, 8], 100), make_user_events(151, [9], 100, True)
    model.update(likes).update(dislike.assign(user=150))
    model.update(dislike).update(likes[:1].assign(user=151)).update(likes[1:].assign(user=151))
    model.update(likes.assign(user=152))
    assert_allclose(predict_items(model, 150), predict_items(model, 151), atol=1e-4)
    assert (predict_items(model, 150) - predict_items(model, 152))[10:16].mean() < -1e-3


def test_the_command_line_takes_both(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events = make_events()
    added = make_user_events(1, [0, 12], 150, [False, True])
    events.to_csv("events.csv", index=False)
    added.to_csv("added.csv", index=False)
    run_command("fit events.csv --model ease --half-life 20 --dislike disliked --out m")
    run_command("fit added.csv --warm-start m --out m")
    rows = get_command_json("recommend m --user 1 -n 99")
    expected = (
        inshi.EASE(half_life=20, dislike="disliked").fit(events).update(added).recommend(1, 99)
    )
    assert_allclose([row["score"] for row in rows], expected.score, atol=1e-5)
    assert "12" not in [str(row["item"]) for row in rows]


@requires_probe
@pytest.mark.parametrize("name", ["implicit-als", "slim"])
def test_cpp_serves_both(name, tmp_path):
    dislikes = [make_user_events(user, [9, 0], 100, True) for user in (1, 150)]
    model = make_model(name, half_life=20, dislike="disliked").fit(
        pd.concat([make_events(), *dislikes])
    )
    model.save(tmp_path / "m")
    command = [os.environ["INSHI_PROBE"], tmp_path / "m", "recommend", "99", "include_seen"]
    output = subprocess.check_output(command, input="user=i1\nuser=i150", text=True)
    top = model.recommend([1, 150], 99, exclude_seen=False)
    expected = np.column_stack([top.query, top.item, top.score, top.fallback])
    assert_allclose(np.array(output.split(), float).reshape(-1, 4), expected, atol=1e-6)
