"""Every rule equals a plain sort-and-filter of `predict`, for every model and interface."""

import collections
import copy
import functools
import os
import pickle
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from families import RECOMMENDERS, make_log, make_model, make_queries
from interfaces import get_command_error, get_command_json, requires_probe

USER_COUNT = 40
ITEM_COUNT = 150
UNKNOWN_ID = 999
USERS = [*range(USER_COUNT), UNKNOWN_ID, 3, UNKNOWN_ID + 1]


def make_events(item_count=ITEM_COUNT):
    random = np.random.default_rng(0)
    items = np.append(np.arange(item_count), item_count * random.random(6 * item_count) ** 2)
    return make_log(random.integers(USER_COUNT, size=len(items)), items.astype(int))


@functools.cache
def fit_model(name, item_count=ITEM_COUNT):
    return make_model(name, max_iter=3, n_jobs=1).fit(make_events(item_count))


def draw_rules(random, item_count=ITEM_COUNT):
    """Return a random subset of the rules. Each has unknown ids, and lacks some known ones."""

    def draw_items(fraction):
        return [*np.flatnonzero(random.random(item_count) < fraction).tolist(), UNKNOWN_ID]

    def draw_filter(fraction):
        if random.random() < 0.5:
            return draw_items(fraction)
        pairs = [(user, item) for user in USERS[1:-1] for item in draw_items(fraction)]
        return pd.DataFrame(random.permutation(pairs), columns=["user", "item"])

    grouped = draw_items(random.choice([0.9, 1]))
    groups = random.zipf(1.5, len(grouped)) % random.choice([3, 100])
    boosted = draw_items(0.2)
    choices = [
        {"allowed": draw_filter(random.choice([0.05, 0.7]))},
        {"blocked": draw_filter(0.3)},
        {
            "groups": pd.DataFrame({"item": grouped, "group": groups}),
            "max_per_group": int(random.integers(1, 4)),
        },
        {"boost": pd.DataFrame({"item": boosted, "boost": random.normal(0, 0.3, len(boosted))})},
        {"popularity_penalty": random.uniform(-0.5, 2)},
    ]
    return {key: value for rule in choices if random.random() < 0.5 for key, value in rule.items()}


def sort_and_filter(scores, seen, key, n, rules, events, only_seen=False):
    """Return the expected (item, score) pairs for one query, whose `scores` are by item."""

    def list_items(source):
        is_keyed = isinstance(source, pd.DataFrame)
        return set(source["item"][source.iloc[:, 0] == key] if is_keyed else source)

    log_counts = np.log1p(events.groupby("item")["user"].nunique().to_numpy())
    scores = scores - rules.get("popularity_penalty", 0) * log_counts / log_counts.max()
    if "boost" in rules:
        boosts = rules["boost"].set_index("item")["boost"]
        scores = scores + boosts.reindex(range(len(scores)), fill_value=0).to_numpy()
    eligible = set(seen) if only_seen else set(range(len(scores))) - set(seen)
    eligible &= list_items(rules.get("allowed", eligible))
    eligible -= list_items(rules.get("blocked", ()))
    groups = dict(rules["groups"].to_numpy().tolist()) if "groups" in rules else {}
    counts = collections.Counter()
    expected = {}
    for item in sorted(eligible, key=lambda item: (-scores[item], item)):
        counts[groups.get(item)] += 1
        if item not in groups or counts[groups[item]] <= rules["max_per_group"]:
            expected[item] = scores[item]
    return list(expected.values())[:n], {item: scores[item] for item in eligible}, groups


def check_list(top, query, expected, rules):
    """Items whose scores differ only by rounding may be in either order."""
    expected_scores, eligible_scores, groups = expected
    items = top.item[top.query == query].tolist()
    scores = top.score[top.query == query]
    assert len(set(items)) == len(items)
    assert_allclose(scores, expected_scores, atol=2e-5)
    assert_allclose(scores, [eligible_scores[item] for item in items], atol=2e-5)
    sizes = collections.Counter(groups[item] for item in items if item in groups)
    assert max(sizes.values(), default=0) <= rules.get("max_per_group", 0)


def predict_all(model, user, events):
    item_count = len(model.item_ids_)
    if user >= UNKNOWN_ID:
        return events.groupby("item")["user"].nunique().to_numpy() / USER_COUNT
    pairs = {"user": np.full(item_count, user), "item": np.arange(item_count)}
    pairs["page"] = np.zeros(item_count, int)
    return model.predict(pairs, clip=False) if hasattr(model, "rating") else model.predict(pairs)


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_rules_equal_a_sort_and_filter_of_predict(name):
    model = fit_model(name)
    events = make_events()
    users = USERS[:USER_COUNT] if name == "pitf" else USERS  # PITF's fallback is for the page
    random = np.random.default_rng(list(name.encode()))
    for seen_rule in ("exclude_seen", "only_seen", None, "exclude_seen", None):
        rules = draw_rules(random)
        n = int(random.choice([3, 10, 200]))
        options = {"exclude_seen": False} | ({seen_rule: True} if seen_rule else {})
        top = model.recommend(make_queries(users), n, **options, **rules)
        prepared = model.prepare_rules(**rules)
        for query in (0, 1, *range(len(users) - 4, len(users))):
            user = users[query]
            seen = events["item"][events["user"] == user] if seen_rule else ()
            scores = predict_all(model, user, events)
            only_seen = seen_rule == "only_seen"
            expected = sort_and_filter(scores, seen, user, n, rules, events, only_seen)
            check_list(top, query, expected, rules)
            alone = model.recommend(make_queries([user]), n, **options, rules=prepared)
            check_list(alone, 0, expected, rules)


def test_the_hybrid_applies_rules_to_its_candidates_in_a_larger_catalog():
    model = fit_model("hybrid", 600)
    events = make_events(600)
    groups = pd.DataFrame({"item": np.arange(600), "group": np.minimum(np.arange(600) // 110, 4)})
    boost = pd.DataFrame({"item": [599, 0], "boost": [50.0, -50.0]})
    top = model.recommend(USERS, groups=groups, max_per_group=2, boost=boost, exclude_seen=False)
    assert (
        top.to_pandas().groupby(["query", groups["group"][top.item].to_numpy()]).size() == 2
    ).all()
    assert_array_equal(top.item[top.rank == 1], np.full(len(USERS), 599))
    assert len(top) == 10 * len(USERS)
    assert 0 not in top.item
    rules = {"popularity_penalty": 2}
    expected = sort_and_filter(predict_all(model, 1, events), (), 1, 10, rules, events)
    check_list(model.recommend(1, exclude_seen=False, **rules), 0, expected, rules)


@pytest.mark.parametrize("name", ["implicit-als", "slim", "hybrid"])
def test_similar_items_takes_the_rules_and_skips_unknown_ids(name):
    model = fit_model(name)
    random = np.random.default_rng(1)
    for _ in range(4):
        rules = draw_rules(random)
        for key in rules.keys() & {"allowed", "blocked"}:
            if isinstance(rules[key], pd.DataFrame):
                rules[key] = rules[key].rename(columns={"user": "to"})
        similar = model.similar_items([5, UNKNOWN_ID, 7], 6, **rules)
        assert 1 not in similar.query
        for query, item in ((0, 5), (2, 7)):
            unfiltered = model.similar_items(item, ITEM_COUNT)
            scores = np.zeros(ITEM_COUNT)
            scores[unfiltered.item] = unfiltered.score
            expected = sort_and_filter(scores, [item], item, 6, rules, make_events())
            check_list(similar, query, expected, rules)
    assert len(model.similar_items([UNKNOWN_ID])) == 0
    with pytest.raises(ValueError, match="knows no item 999"):
        model.similar_items(UNKNOWN_ID)
    with pytest.raises(ValueError, match="the queries are not users"):
        model.similar_items(5, allowed={"user": [1], "item": [2]})


def test_prepared_rules_combine_with_those_of_the_call():
    model = fit_model("implicit-als")
    prepared = model.prepare_rules(allowed=range(50), blocked={1: [4, 5]}, boost={7: 1})
    top = model.recommend(
        [1, 2], 99, rules=prepared, allowed=range(3, 99), blocked={1: [6]}, boost={7: 2}
    )
    expected = model.recommend(
        [1, 2], 99, allowed=range(3, 50), blocked={1: [4, 5, 6]}, boost={7: 3}
    )
    pd.testing.assert_frame_equal(top.to_pandas(), expected.to_pandas())
    prepared = model.prepare_rules(allowed={1: [4, 5]})
    assert model.recommend(1, rules=prepared, allowed={1: [5, 6]}, exclude_seen=False).item == [5]


@pytest.mark.parametrize("name", ["implicit-als", "slim", "popularity"])
def test_prepared_rules_follow_the_model_and_not_their_arguments(name):
    model = copy.deepcopy(fit_model(name))
    stock = [3, 4, UNKNOWN_ID]
    prepared = model.prepare_rules(allowed=stock, blocked=iter([4]), popularity_penalty=1)
    stock.clear()

    def check_items(rules, expected_items):
        top = model.recommend(1, rules=rules, exclude_seen=False)
        expected = model.recommend(
            1, allowed=expected_items, popularity_penalty=1, exclude_seen=False
        )
        assert sorted(top.item) == expected_items
        assert_array_equal(top.score, expected.score)

    check_items(prepared, [3])
    model.update(make_log([1, 2], [UNKNOWN_ID, 3]))
    check_items(prepared, [3, UNKNOWN_ID])
    model.update(make_log(range(100, 130), 3))
    check_items(prepared, [3, UNKNOWN_ID])
    model.fit(make_log([1, 1, 2, 2], [0, UNKNOWN_ID, 4, 0]))
    check_items(pickle.loads(pickle.dumps(prepared)), [UNKNOWN_ID])


def test_only_seen_applies_to_a_history_and_to_a_basket():
    model = fit_model("fpmc")
    seen = set(make_events().query("user == 1")["item"])
    assert set(model.recommend(history=[8, 9], only_seen=True).item) == {8, 9}
    assert set(model.recommend(1, 99, basket=[149], only_seen=True).item) == seen | {149}
    assert 0 not in model.recommend(UNKNOWN_ID, basket=[0]).item


def test_values_may_be_a_dict_a_series_or_a_wider_frame():
    model = fit_model("popularity")
    groups = {item: None if item < 2 else "other" for item in range(ITEM_COUNT)}
    wide = pd.DataFrame({"price": 1, "item": list(groups), "Group": list(groups.values())})
    for source in (groups, pd.Series(groups), wide):
        top = model.recommend(UNKNOWN_ID, groups=source, max_per_group=1, boost=pd.Series({9: 5}))
        assert top.item.tolist() == [9, 0, 1]
    assert len(model.recommend(1, groups={}, max_per_group=1, boost={}, blocked={})) == 10


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"groups": {1: "a"}}, "pass both groups and max_per_group"),
        ({"max_per_group": 2}, "pass both groups and max_per_group"),
        ({"groups": {1: "a"}, "max_per_group": 0}, "max_per_group must be"),
        ({"groups": {"item": [1, 1], "aisle": [1, 2]}, "max_per_group": 1}, "row 1 gives its item"),
        ({"groups": {"item": [1], "a": [1], "b": [1]}, "max_per_group": 1}, "one other column"),
        ({"boost": [1, 2]}, "boost: expected a frame of"),
        ({"boost": {1: 1, 2: np.nan}}, "boost: expected finite numbers, but row 1"),
        ({"boost": {"user": [1], "item": [1], "boost": [1]}}, "boost: it applies to every user"),
        ({"popularity_penalty": np.inf}, "popularity_penalty must be a number"),
        ({"only_seen": True, "exclude_seen": True}, "together leave no item"),
        ({"only_seen": "no"}, "only_seen"),
        ({"rules": {"allowed": [1]}}, "rules must be the result of prepare_rules"),
    ],
)
def test_invalid_rules_are_rejected(rules, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit_model("popularity").recommend(1, **rules)


def write_rule_flags(rules):
    flags = []
    for name, value in rules.items():
        if isinstance(value, list | pd.DataFrame):
            table = value if isinstance(value, pd.DataFrame) else pd.DataFrame({"item": value})
            table.to_csv(f"{name}.csv", index=False)
            value = f"{name}.csv"
        flags.append(f"--{name.replace('_', '-')}={value}")
    return " ".join(flags)


def format_probe_rules(rules):
    """Return the probe's arguments, in which a filter for each user has a list for each row."""
    arguments = []
    for name, value in rules.items():
        if isinstance(value, pd.DataFrame) and "user" in value:
            lists = [value["item"][value["user"] == user] for user in USERS]
            arguments += [f"{name}_by_row:{','.join(map(str, items))}" for items in lists]
        elif isinstance(value, pd.DataFrame):
            cells = [str(cell) for row in value.itertuples(index=False) for cell in row]
            arguments.append(f"{name}:{','.join(cells)}")
        else:
            arguments.append(f"{name}:{','.join(map(str, np.atleast_1d(value)))}")
    return arguments


def test_the_command_line_applies_the_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = fit_model("slim")
    model.save("m")
    pd.DataFrame({"user": USERS}).to_csv("users.csv", index=False)
    random = np.random.default_rng(2)
    for only_seen in (False, False, True, False):
        rules = draw_rules(random)
        flags = write_rule_flags(rules) + " --only-seen" * only_seen
        rows = get_command_json(f"recommend m --users users.csv {flags}")
        expected = model.recommend(USERS, only_seen=only_seen, **rules)
        assert [row["item"] for row in rows] == expected.item.tolist()
    flags = write_rule_flags({"allowed": pd.DataFrame({"to": [5, 7], "item": [1, 2]})})
    rows = get_command_json(f"recommend m --similar-to 5 --similar-to 999 --similar-to 7 {flags}")
    assert [row["item"] for row in rows] == [1, 2]
    assert "--groups and --max-per-group" in get_command_error(
        "recommend m --user 1 --max-per-group 1"
    )


@requires_probe
@pytest.mark.parametrize("name", ["biased-mf-als", "slim", "hybrid", "popularity"])
def test_cpp_applies_the_rules(name, tmp_path):
    model = fit_model(name)
    model.save(tmp_path / "m")
    random = np.random.default_rng(list(name.encode()))
    for only_seen in (False, False, True, False):
        rules = draw_rules(random)
        arguments = format_probe_rules(rules) + ["only_seen"] * only_seen
        output = subprocess.check_output(
            [os.environ["INSHI_PROBE"], tmp_path / "m", "recommend", "10", *arguments],
            input="\n".join(f"user=i{user}" for user in USERS),
            text=True,
        )
        rows = np.array(output.split(), float).reshape(-1, 4)
        expected = model.recommend(USERS, only_seen=only_seen, **rules)
        assert_array_equal(rows[:, :2], np.column_stack([expected.query, expected.item]))
        assert_allclose(rows[:, 2], expected.score, atol=1e-5)
