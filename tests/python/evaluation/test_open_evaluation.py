"""Recommendations from any source, rules and segments, against a loop over the users."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import inshi
from interfaces import get_command_error, get_command_json, run_command

K = 4
METRICS = [f"recall@{K}", f"ndcg@{K}", f"novelty@{K}"]
_RNG = np.random.default_rng(0)
TRAIN = pd.DataFrame({"user": _RNG.integers(30, size=300), "item": _RNG.zipf(1.2, 300) % 40})
TEST = pd.DataFrame({"user": _RNG.integers(34, size=200), "item": _RNG.zipf(1.2, 200) % 45})
SEEN = set(TRAIN.itertuples(index=False, name=None))
MODEL = inshi.ImplicitALS(n_factors=4, random_state=0).fit(TRAIN)
#: Every item for every user, in a random order.
LISTS = {user: _RNG.permutation(45).tolist() for user in range(34)}
FRAME = pd.DataFrame(
    [(user, item, rank) for user, items in LISTS.items() for rank, item in enumerate(items)],
    columns=["user", "item", "rank"],
)
PER_USER = FRAME[["user", "item"]].sample(frac=0.3, random_state=0)
GROUPS = {item: f"group {item % 3}" for item in range(35)}
RULES = {
    "none": {},
    "allowed": {"allowed": list(range(0, 45, 5))},
    "per user": {"allowed": PER_USER, "blocked": [1]},
    "groups": {"groups": GROUPS, "max_per_group": 1},
    "only seen": {"only_seen": True},
}


class ListRecommender:
    def recommend(self, users, k):
        return [LISTS[user][:k] for user in users]


def convert_to_lists(result):
    return result.to_pandas().groupby("user")["item"].agg(list).to_dict()


def filter_lists(lists, exclude_seen, allowed=None, blocked=(), groups=None, **rules):
    if isinstance(allowed, pd.DataFrame):
        allowed_pairs = set(allowed.itertuples(index=False, name=None))
    else:
        allowed_pairs = {(user, item) for user in lists for item in allowed or range(45)}
    filtered = {}
    for user, items in lists.items():
        kept = filtered[user] = []
        for item in items:
            is_seen = (user, item) in SEEN
            if (is_seen and exclude_seen) or (rules.get("only_seen") and not is_seen):
                continue
            is_full = groups and item in groups and groups[item] in map(groups.get, kept)
            if (user, item) in allowed_pairs and item not in blocked and not is_full:
                kept.append(item)
    return filtered


def compute_expected(lists, is_relevant):
    """Return `METRICS`, where `is_relevant(user, item)` selects the test events to find."""
    users_per_item = TRAIN.groupby("item")["user"].nunique()
    recalls, ndcgs, novelties = [], [], []
    for user, items in TEST.groupby("user")["item"]:
        if relevant := {item for item in items if is_relevant(user, item)}:
            top = lists.get(user, [])[:K]
            gains = [1 / np.log2(2 + rank) for rank, item in enumerate(top) if item in relevant]
            recalls.append(len(gains) / len(relevant))
            ndcgs.append(sum(gains) / sum(1 / np.log2(2 + np.arange(min(K, len(relevant))))))
            counts = np.array([users_per_item.get(item, 0) for item in top])
            novelties += [np.mean(-np.log2((counts + 1) / 31))] if top else []
    means = map(np.mean, (recalls, ndcgs, novelties))
    return pytest.approx(dict(zip(METRICS, means, strict=True)))


def select_relevant(exclude_seen, rules):
    if rules.get("only_seen"):
        return lambda *pair: pair in SEEN
    return lambda *pair: not (exclude_seen and pair in SEEN)


@pytest.mark.parametrize(
    "source",
    [
        FRAME.sample(frac=1, random_state=0),
        FRAME.drop(columns="rank"),
        FRAME.assign(Score=-FRAME["rank"]).drop(columns="rank")[::-1],
        pl.from_pandas(FRAME.astype({"user": str, "item": str}).rename(columns={"user": "userId"})),
        LISTS,
        ListRecommender(),
    ],
    ids=["ranks", "row order", "scores", "strings", "dict", "object"],
)
def test_every_form_of_recommendations(source):
    result = inshi.evaluate(source, TEST, METRICS, TRAIN)
    assert result.exclude_seen is False
    assert result == compute_expected(LISTS, lambda *pair: True)


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("source", [FRAME, ListRecommender()], ids=["frame", "object"])
def test_filters_apply_to_any_source(source, name):
    rules = RULES[name]
    exclude_seen = name != "only seen"
    result = inshi.evaluate(source, TEST, METRICS, TRAIN, exclude_seen=exclude_seen, **rules)
    lists = filter_lists(LISTS, exclude_seen, **rules)
    assert result == compute_expected(lists, select_relevant(exclude_seen, rules))


@pytest.mark.parametrize(
    "rules",
    [*RULES.values(), {"boost": {3: 0.5}, "popularity_penalty": 0.3}],
    ids=[*RULES, "scores"],
)
def test_model_is_evaluated_on_what_it_recommends(rules):
    test = TEST[TEST["user"] < 30]  # the fallback has ties
    top = MODEL.recommend(test["user"].unique(), K, **rules)
    result = inshi.evaluate(MODEL, test, METRICS, **rules)
    only_seen = rules.get("only_seen", False)
    assert result == pytest.approx(inshi.evaluate(top, test, METRICS, TRAIN, only_seen=only_seen))
    if not only_seen:
        assert result == inshi.evaluate(MODEL, test, METRICS, rules=MODEL.prepare_rules(**rules))


@pytest.mark.parametrize("name", ["per user", "groups", "only seen"])
def test_baselines_follow_the_filters(name):
    comparison = inshi.compare({"given": FRAME}, TRAIN, TEST, METRICS[:2], **RULES[name])
    counts = TRAIN.value_counts(["user", "item"])
    popularity = TRAIN.groupby("item")["user"].nunique()
    for baseline, repeat_weight in (("popularity", 0), ("buy again", 100)):
        scores = [
            (user, item, repeat_weight * counts.get((user, item), 0) + popularity[item])
            for user in LISTS
            for item in popularity.index
        ]
        frame = pd.DataFrame(scores, columns=["user", "item", "score"])
        expected = inshi.evaluate(frame, TEST, METRICS[:2], TRAIN, **RULES[name])
        assert comparison[baseline] == pytest.approx(expected)


def test_lists_of_users_are_not_compared_with_a_model_of_tags():
    train, test = (
        frame.assign(tag=frame["item"] % 7, item=frame.index % 9) for frame in (TRAIN, TEST)
    )
    model = inshi.PITF(n_factors=2, max_iter=1)
    assert list(inshi.compare(model, train, test, blocked=[1])) == ["PITF"]
    with pytest.raises(ValueError, match="models of tags cannot be compared"):
        inshi.compare([model, FRAME], train, test)


@pytest.mark.parametrize("is_model", [False, True])
def test_segments_restrict_the_items_to_find(is_model):
    source, lists = FRAME, LISTS
    if is_model:
        source = MODEL
        lists = convert_to_lists(MODEL.recommend(range(34), K, exclude_seen=False))
    train = None if is_model else TRAIN
    result = inshi.evaluate(source, TEST, METRICS, train, exclude_seen=False, segments=True)
    users, items = set(TRAIN["user"]), set(TRAIN["item"])
    assert result.segments == {
        "repeat items": compute_expected(lists, lambda *pair: pair in SEEN),
        "new items": compute_expected(lists, lambda *pair: pair not in SEEN),
        "warm users": compute_expected(lists, lambda user, item: user in users),
        "cold users": compute_expected(lists, lambda user, item: user not in users),
        "warm items": compute_expected(lists, lambda user, item: item in items),
        "cold items": compute_expected(lists, lambda user, item: item not in items),
    }
    assert result.segments["cold users"].users == result.unknown_users == 4


def test_segments_of_ratings_and_of_the_auc_equal_those_of_their_rows():
    train, test = (frame.assign(rating=1 + frame["item"] % 5) for frame in (TRAIN, TEST))
    model = inshi.BiasedMF(n_factors=2, solver="als").fit(train)
    segments = inshi.evaluate(model, test, ["rmse", "auc"], segments=True).segments
    expected = inshi.evaluate(model, test[test["user"] >= 30], ["rmse", "auc"])
    assert segments["cold users"] == pytest.approx(expected)
    assert np.isnan(segments["repeat items"]["auc"])


def test_missing_lists_score_zero_and_matrices_are_events():
    lists = {user: LISTS[user] for user in range(10)}
    train, test = (
        sparse.coo_array((np.ones(len(frame)), frame.to_numpy().T)) for frame in (TRAIN, TEST)
    )
    result = inshi.evaluate(lists, test, METRICS, train)
    assert result == compute_expected(lists, lambda *pair: True)
    assert (result.users, result.unknown_users) == (34, 24)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (pd.concat([FRAME, FRAME[:1]]), {}, "for user 0 again at row 1530"),
        (FRAME.assign(rank=np.nan), {}, "column 'rank' has no value at row 0"),
        (FRAME.assign(user=FRAME["user"] + 100), {}, "no user of the test"),
        (FRAME.drop(columns="item"), {}, "no item column"),
        (FRAME, {"metrics": "auc"}, "need a model's scores"),
        (FRAME, {"metrics": "novelty@3"}, "novelty needs the training events: pass train"),
        (FRAME, {"segments": True}, "segments=True needs the training events"),
        (FRAME, {"boost": {1: 1}}, "boost cannot be applied to given recommendations"),
        (FRAME, {"groups": GROUPS}, "max_per_group"),
        (ListRecommender(), {"popularity_penalty": 1}, "ListRecommender.recommend"),
        (MODEL, {"metrics": "auc", "blocked": [1]}, "blocked does not apply"),
        (MODEL, {"user": "customer"}, "names its own columns"),
        (MODEL, {"alowed": [1]}, "unexpected keyword argument 'alowed'"),
        ("model.inshi", {}, "expected an inshi model, a frame of recommendations"),
    ],
)
def test_invalid_input_names_its_cause(source, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        inshi.evaluate(source, TEST, **options)


def test_command_line_equals_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = {"train": TRAIN, "test": TEST, "lists": FRAME, "allowed": PER_USER}
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    MODEL.save("model")
    flags = f"--metric {','.join(METRICS)} --allowed allowed.csv --segments --include-seen"
    options = {"allowed": PER_USER, "segments": True, "exclude_seen": False}
    for path, source in (("model", MODEL), ("lists.csv", FRAME)):
        expected = inshi.evaluate(source, TEST, METRICS, TRAIN, **options)
        document = get_command_json(f"evaluate {path} test.csv --train train.csv {flags}")
        for name, segment in expected.segments.items():
            actual = {metric: document["segments"][name][metric] for metric in METRICS}
            assert actual == pytest.approx(segment)

    command = "compare train.csv --model popularity --recommendations lists.csv"
    row = get_command_json(f"{command} --test test.csv {flags}")[1]
    assert row["model"] == "lists.csv"
    assert row["ndcg@4 new items"] == pytest.approx(expected.segments["new items"]["ndcg@4"])
    assert "cold items" in run_command(f"evaluate model test.csv {flags}").stdout
    assert "pass its own as --test" in get_command_error(command)
    assert "pass --train" in get_command_error("evaluate lists.csv test.csv --segments")
