"""Results state the users that a mean is over, and whether seen items count."""

import json

import pandas as pd
import pytest

import inshi
from interfaces import run_command

TRAIN = pd.DataFrame({"user": list("aabbcc"), "item": list("wxxyyz"), "rating": [1, 2, 3, 4, 5, 3]})
#: User a has a new item, b only a repeat, and d and e are unknown; e's rating is low.
TEST = pd.DataFrame({"user": list("abde"), "item": list("yxww"), "rating": [5, 5, 5, 1]})


@pytest.mark.parametrize(
    ("metrics", "options", "expected"),
    [
        ("recall@2", {}, (3, 2, 1, True)),
        ("auc", {"min_rating": 4}, (2, 1, 2, True)),
        ("recall@2", {"exclude_seen": False}, (4, 2, 0, False)),
        ("rmse", {}, (4, 2, 0, None)),
    ],
)
def test_evaluate_counts_the_users_in_the_mean(metrics, options, expected):
    result = inshi.evaluate(inshi.BiasedMF().fit(TRAIN), TEST, metrics, **options)
    actual = result.users, result.unknown_users, result.skipped_users, result.exclude_seen
    assert actual == expected
    assert result.user_counts == {metrics: expected[0]}


def test_each_metric_has_a_separate_user_count():
    metrics = ["rmse", "recall@2"]
    result = inshi.evaluate(inshi.BiasedMF().fit(TRAIN), TEST, metrics)
    table = inshi.compare(
        [inshi.ImplicitALS(), inshi.BiasedMF()], TRAIN, TEST, metrics, exclude_seen=True
    )
    for text in (repr(result), repr(table)):
        assert text.endswith(
            "over 3 users, 2 unknown. 1 more had no item to find. rmse is over 4 users. "
            "Seen items are excluded."
        )
    assert set(table.to_pandas()["users"]) == {3}


def test_the_command_line_reports_user_counts_and_exclude_seen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inshi.ImplicitALS().fit(TRAIN).save("model")
    TEST.to_csv("test.csv", index=False)
    assert run_command("evaluate model test.csv").stdout.splitlines()[-3:] == [
        "3 users, 2 unknown users",
        "1 more had no item to find.",
        "Seen items are excluded.",
    ]
    result = json.loads(run_command("evaluate model test.csv --json").stdout)
    assert (result["users"], result["skipped_users"], result["exclude_seen"]) == (3, 1, True)
