"""Public ratings under INSHI_DATA, and the metrics that papers report on public data."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import inshi
from implicit_datasets import load_gowalla
from real_data import COLUMNS, get_data_directory, load_movielens_100k_frames


class Ratings(NamedTuple):
    train: pd.DataFrame
    test: pd.DataFrame

    def compute_rmse(self, predicted: np.ndarray) -> float:
        return float(np.sqrt(np.mean((predicted - self.test["rating"]) ** 2)))

    def evaluate_model(self, model: Any, **tables: pd.DataFrame) -> float:
        return self.compute_rmse(model.fit(self.train, **tables).predict(self.test))


def load_movielens_100k(fold: int) -> Ratings:
    return Ratings(*load_movielens_100k_frames(fold))


def load_movielens_100k_attributes() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Users' binned ages, genders, occupations and regions; films' years and genres."""
    users, films = (
        pd.read_csv(
            get_data_directory() / f"ml-100k/u.{name}", sep="|", header=None, encoding="latin-1"
        )
        for name in ("user", "item")
    )
    genres = [np.flatnonzero(row) for row in films.iloc[:, 5:].to_numpy()]
    return (
        pd.DataFrame(
            {
                "user": users[0],
                "age": (users[1] // 5).astype(str),
                "gender": users[2],
                "occupation": users[3],
                "region": users[4].str[0],
            }
        ),
        pd.DataFrame({"item": films[0], "year": films[2].str[-4:], "genres": genres}),
    )


def load_movielens_100k_with_features(fold: int = 1) -> tuple[Ratings, inshi.Encoder]:
    """Return the ratings with attributes and the day, and an encoder that adds both histories."""
    users, films = load_movielens_100k_attributes()
    parts = (
        part.assign(day=part["time"] // 86_400).merge(users, how="left").merge(films, how="left")
        for part in load_movielens_100k(fold)
    )
    features = [
        inshi.OneHot("day"),
        *map(inshi.OneHot, users),
        inshi.History("item", by="user"),
        inshi.OneHot("item"),
        inshi.OneHot("year"),
        inshi.MultiHot("genres"),
        inshi.History("user", by="item"),
    ]
    return Ratings(*parts), inshi.Encoder(features)


def load_movielens_1m() -> Ratings:
    """A random tenth is held out."""
    file = get_data_directory() / "ml-1m/ratings_no_timestamp.dat.gz"
    ratings = pd.read_csv(file, sep=":", usecols=[0, 2, 4], header=None).set_axis(
        COLUMNS[:3], axis=1
    )
    is_test = np.random.default_rng(0).random(len(ratings)) < 0.1
    return Ratings(ratings[~is_test], ratings[is_test])


def compute_ncf_hit_rate(model: inshi.ImplicitALS) -> float:
    """HR@10 on MovieLens 1M: each user's last film against 99 fixed negatives. Ties lose."""
    directory = get_data_directory() / "ml-1m/ncf"
    train = pd.read_csv(
        directory / "ml-1m.train.rating.gz", sep="\t", usecols=[0, 1], names=COLUMNS[:2]
    )
    negatives = pd.read_csv(directory / "ml-1m.test.negative.gz", sep="\t", header=None)
    pairs = negatives.pop(0).str.extract(r"(\d+),\s*(\d+)").astype(int)
    items = np.column_stack([pairs[1], negatives])
    queries = {"user": pairs[0].to_numpy().repeat(items.shape[1]), "item": items.ravel()}
    scores = model.fit(train).predict(queries).reshape(items.shape)
    outranks_positive = (scores >= scores[:, :1]) & (items != items[:, :1])
    return float(np.mean(outranks_positive.sum(axis=1) < 10))


def compute_gowalla_recall(model: inshi.ImplicitALS, user_step: int = 1) -> float:
    """Recall@20 over all locations that a user has not visited, for every `user_step`-th user."""
    train, test = load_gowalla()
    return inshi.evaluate(model.fit(train), test[test["user"] % user_step == 0], "recall@20")[
        "recall@20"
    ]
