"""Whole fits of every engine with no option set, from frames, on small and large inputs."""

import functools
from collections.abc import Callable
from typing import Any

import joblib
import numpy as np
import pandas as pd

import inshi
import linear_workloads
import workloads
from harness import WORK_DIRECTORY
from implicit_datasets import load_gowalla
from rating_datasets import load_movielens_1m

#: Fits a model with the given `n_jobs`.
type Fit = Callable[[int | None], object]

_cache_on_disk = joblib.Memory(WORK_DIRECTORY / "workloads", verbose=0).cache


@_cache_on_disk
def _make_rating_frame(row_count: int) -> pd.DataFrame:
    ratings = workloads.make_ratings(row_count)
    return pd.DataFrame(workloads.convert_to_events(ratings.X, ratings.y))


@_cache_on_disk
def _make_click_frame(row_count: int, field_count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the first `field_count` fields of the clicks workload, as columns of strings."""
    X, y, *_ = workloads.make_clicks(row_count, test_row_count=1)
    fields = X.indices.reshape(row_count, -1).T[:field_count]
    frame = pd.DataFrame({f"field{index}": values for index, values in enumerate(fields)})
    return "v" + frame.astype(str), y


def _make_few_ratings() -> pd.DataFrame:
    """About 80,000 ratings among the 1,500 most frequent users and the 1,500 such items."""
    ratings = _make_rating_frame(400_000)
    users, items = (ratings[name].value_counts().index[:1500] for name in ("user", "item"))
    return ratings[ratings["user"].isin(users) & ratings["item"].isin(items)]


def _make_rating_table(row_count: int) -> tuple[pd.DataFrame, pd.Series]:
    ratings = _make_rating_frame(row_count)
    return ratings[["user", "item"]].add_suffix("_id"), ratings["rating"]


@_cache_on_disk
def _make_regression_frame(row_count: int, column_count: int) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = linear_workloads.make_gaussian_problem(row_count, column_count, 50)
    return pd.DataFrame(X).add_prefix("x"), y


def _bind(estimator: Callable[..., Any], *data: object) -> Fit:
    return lambda n_jobs: estimator(n_jobs=n_jobs).fit(*data)


def _bind_lasso_path(X: pd.DataFrame, y: np.ndarray) -> Fit:
    return lambda n_jobs: inshi.lasso_path(X, y, n_jobs=n_jobs)


_SgdClassifier = functools.partial(inshi.FMClassifier, solver="sgd")
_McmcClassifier = functools.partial(inshi.FMClassifier, solver="mcmc")
_AlsRecommender = functools.partial(inshi.BiasedMF, solver="als")
_McmcSVDpp = functools.partial(inshi.SVDpp, solver="mcmc")
_FullMatrixNMF = functools.partial(inshi.NMF, missing="zero")

#: Each builds its input. The fits take about a second, so a delay of milliseconds shows.
SMALL_FITS: dict[str, Callable[[], Fit]] = {
    "BiasedMF": lambda: _bind(inshi.BiasedMF, _make_few_ratings()),
    "FM by SGD": lambda: _bind(_SgdClassifier, *_make_click_frame(100_000, 20)),
    "FM by MCMC": lambda: _bind(_McmcClassifier, *_make_click_frame(10_000, 10)),
    "FFM": lambda: _bind(inshi.FFMClassifier, *_make_click_frame(50_000, 10)),
    "ImplicitALS": lambda: _bind(inshi.ImplicitALS, _make_few_ratings()),
    "FMRanker": lambda: _bind(inshi.FMRanker, _make_few_ratings()[:30_000]),
    "LassoCV": lambda: _bind(inshi.LassoCV, *_make_regression_frame(500, 3000)),
    "RidgeCV": lambda: _bind(inshi.RidgeCV, *_make_regression_frame(1000, 3000)),
}

LARGE_FITS: dict[str, Callable[[], Fit]] = {
    "BiasedMF, ratings": lambda: _bind(inshi.BiasedMF, _make_rating_frame(5_000_000)),
    "FMRegressor, ratings": lambda: _bind(inshi.FMRegressor, *_make_rating_table(5_000_000)),
    "FMClassifier, clicks": lambda: _bind(inshi.FMClassifier, *_make_click_frame(1_000_000, 39)),
    "FFMClassifier, clicks": lambda: _bind(inshi.FFMClassifier, *_make_click_frame(300_000, 20)),
    "BiasedMF by MCMC, ratings": lambda: _bind(inshi.BiasedMF, _make_rating_frame(1_000_000)),
    "BiasedMF by ALS, ratings": lambda: _bind(_AlsRecommender, _make_rating_frame(5_000_000)),
    "SVDpp, MovieLens 1M": lambda: _bind(_McmcSVDpp, load_movielens_1m().train),
    "NMF with zeros, ratings": lambda: _bind(_FullMatrixNMF, _make_rating_frame(5_000_000).abs()),
    "FM by MCMC, clicks": lambda: _bind(_McmcClassifier, *_make_click_frame(100_000, 10)),
    "ImplicitALS, ratings": lambda: _bind(inshi.ImplicitALS, _make_rating_frame(5_000_000)),
    "FMRanker, Gowalla": lambda: _bind(inshi.FMRanker, load_gowalla()[0]),
    "LassoCV, tall": lambda: _bind(inshi.LassoCV, *_make_regression_frame(100_000, 500)),
    "LassoCV, wide": lambda: _bind(inshi.LassoCV, *_make_regression_frame(1000, 10_000)),
    "RidgeCV, tall": lambda: _bind(inshi.RidgeCV, *_make_regression_frame(100_000, 500)),
    "RidgeCV, wide": lambda: _bind(inshi.RidgeCV, *_make_regression_frame(1000, 10_000)),
    "lasso_path, tall": lambda: _bind_lasso_path(*_make_regression_frame(100_000, 500)),
}
