"""Paired differences, the winner, and rolling folds."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import inshi
from interfaces import get_command_error, get_command_json
from planted import make_ratings, make_regression

_RNG = np.random.default_rng(0)
_USERS = _RNG.integers(60, size=1200)
#: Each user keeps to one of three sets of items.
EVENTS = pd.DataFrame(
    {"user": _USERS, "item": 3 * _RNG.integers(20, size=1200) + _USERS % 3, "time": range(1200)}
)


class ResidueRecommender:
    """Knows the planted sets, and orders them by the training events."""

    def fit(self, events):
        self.items = events["item"].value_counts().index

    def recommend(self, users, n):
        return {user: self.items[self.items % 3 == user % 3][:n] for user in users}


def compute_hit_rates(lists, test):
    return test.groupby("user")["item"].apply(
        lambda items: float(items.isin(lists[items.name]).any())
    )


def test_difference_equals_a_paired_t_interval():
    train, test = inshi.time_split(EVENTS)
    lists = {name: dict(enumerate(_RNG.random((60, 60)).argsort()[:, :5])) for name in "ab"}
    comparison = inshi.compare(lists, train, test, "hit_rate@5", exclude_seen=False)
    first, second = (compute_hit_rates(lists[name], test) for name in "ab")
    interval = stats.ttest_rel(first, second).confidence_interval()
    assert comparison.get_difference("a", "b") == pytest.approx(
        ((first - second).mean(), *interval)
    )


def test_winner_needs_a_significant_lead_over_every_model():
    comparison = inshi.compare(ResidueRecommender(), EVENTS, exclude_seen=True)
    assert comparison.winner == "ResidueRecommender"
    assert "ResidueRecommender wins on recall@10" in repr(pickle.loads(pickle.dumps(comparison)))
    table = comparison.to_pandas()
    assert table["winner"].tolist() == [True, False, False]
    assert (table["recall@10 difference high"][1:] < 0).all()

    tied = inshi.compare([ResidueRecommender(), ResidueRecommender()], EVENTS, exclude_seen=True)
    assert tied.winner is None
    assert "No clear winner on recall@10" in repr(tied)


def test_lower_error_wins():
    comparison = inshi.compare(inshi.BiasedMF(n_factors=4, solver="als"), make_ratings(3000))
    assert comparison.winner == "BiasedMF"
    assert comparison.get_difference("BiasedMF", "biases alone", "rmse").high < 0


def test_supervised_difference_of_twenty_rows_equals_a_paired_t_interval():
    X, y = make_regression(120, 3)
    comparison = inshi.compare(inshi.Ridge(), (X[20:], y[20:]), (X[:20], y[:20]), "mae")
    errors = np.abs(y[:20] - [comparison.models["Ridge"].predict(X[:20]), [y[20:].mean()] * 20])
    interval = stats.ttest_rel(*errors).confidence_interval()
    assert comparison.get_difference("Ridge", "constant")[1:] == pytest.approx(tuple(interval))
    assert comparison.winner == "Ridge"


def test_rolling_splits_train_on_everything_earlier():
    events = EVENTS.assign(time=EVENTS["time"] // 10).sample(frac=1, random_state=0)
    splits = list(inshi.rolling_splits(events, 3))
    assert [(len(train), len(test)) for train, test in splits] == [
        (840, 120),
        (960, 120),
        (1080, 120),
    ]
    assert all(train["time"].max() + 1 == test["time"].min() for train, test in splits)
    with pytest.raises(ValueError, match="too few distinct times for folds=3"):
        inshi.rolling_splits(events.assign(time=events["time"] // 60), 3)
    with pytest.raises(ValueError, match="no rows to train on"):
        inshi.rolling_splits(events, 4, test_size=0.25)


def test_folds_are_averaged_with_each_user_as_one_observation():
    options = {"metrics": "hit_rate@3", "exclude_seen": False, "segments": True}
    comparison = inshi.compare({"a": ResidueRecommender()}, EVENTS, folds=2, **options)
    hit_rates = []
    for fold, (train, test) in zip(comparison.folds, inshi.rolling_splits(EVENTS, 2), strict=True):
        assert fold.models["a"].items.tolist() == train["item"].value_counts().index.tolist()
        hit_rates.append(compute_hit_rates(fold.models["a"].recommend(range(60), 3), test))
    result = comparison["a"]
    assert result["hit_rate@3"] == pytest.approx(np.mean([rates.mean() for rates in hit_rates]))
    residuals = pd.concat((rates - rates.mean()) / len(rates) / 2 for rates in hit_rates)
    by_user = residuals.groupby(level=0).sum()
    margin = stats.norm.ppf(0.975) * by_user.std() * np.sqrt(len(by_user))
    assert np.ptp(result.intervals["hit_rate@3"]) == pytest.approx(2 * margin)
    assert result.users == len(by_user)
    assert "new items" in result.segments


def test_command_line_takes_folds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    EVENTS.to_csv("events.csv", index=False)
    EVENTS.drop(columns="time").to_csv("untimed.csv", index=False)
    rows = get_command_json("compare events.csv --model popularity --folds 2")
    expected = inshi.compare(inshi.Popularity(), EVENTS, folds=2)["buy again"]
    assert rows[1]["ndcg@10"] == pytest.approx(expected["ndcg@10"])
    error = get_command_error("compare untimed.csv --model popularity --folds 2")
    assert "--folds needs a time column" in error
