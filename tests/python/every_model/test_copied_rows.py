"""Duplicated rows add no information, but rows that repeat at random do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import inshi
from families import FM_MODELS, RANKERS, RATING_MODELS, compute_scores, fit_supervised, make_model
from planted import compute_rmse, make_sequences

GEOMETRIC_COUNTS = np.random.default_rng(0).geometric(0.6, 6000)


def make_ratings(row_count, seed=0):
    """Sparse and noisy, so a model that counts each row twice memorizes them."""
    factor_random, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
    user_factors, item_factors = factor_random.normal(0, 0.6, (2, 200, 2))
    user, item = random.integers(200, size=(2, row_count))
    rating = 5 + (user_factors[user] * item_factors[item]).sum(axis=1)
    return pd.DataFrame({"user": user, "item": item, "rating": random.normal(rating).round()})


def fit_table(model, table):
    if hasattr(model, "recommend"):
        return model.fit(table)
    return fit_supervised(model, table[["user", "item"]], table["rating"].to_numpy())


@pytest.mark.parametrize("name", [*FM_MODELS, *RATING_MODELS])
def test_duplicating_every_row_gives_the_same_model(name):
    table = make_ratings(1500).drop_duplicates(["user", "item"])
    expected = compute_scores(fit_table(make_model(name), table), table)
    assert_allclose(
        compute_scores(fit_table(make_model(name), pd.concat([table, table])), table),
        expected,
        atol=1e-4,
    )


@pytest.mark.parametrize("solver", ["mcmc", "sgd"])
@pytest.mark.parametrize(
    "counts", [[2], [1, 2], [1] * 9 + [10], [1, 2, 3], GEOMETRIC_COUNTS], ids=len
)
def test_shuffled_duplicates_do_not_increase_the_error(solver, counts):
    table, test = make_ratings(6000), make_ratings(8000, seed=1)
    duplicated = table.loc[table.index.repeat(np.resize(counts, len(table)))].sample(
        frac=1, random_state=0
    )
    model = inshi.BiasedMF(n_factors=8, solver=solver, random_state=0)
    errors = [
        compute_rmse(model.fit(rows).predict(test), test["rating"]) for rows in (table, duplicated)
    ]
    assert errors[1] < errors[0] + 0.01


@pytest.mark.parametrize("name", RANKERS)
def test_a_ranker_trains_once_on_a_log_that_was_loaded_twice(name):
    log = make_sequences(100).assign(page=0)
    expected = make_model(name).fit(log)
    assert_allclose(
        make_model(name).fit(pd.concat([log, log])).item_factors_, expected.item_factors_, atol=1e-5
    )
    repeated = make_model(name).fit(pd.concat([log, log[1:]]))
    assert not np.allclose(repeated.item_factors_, expected.item_factors_, atol=1e-3)


def test_stream_drops_duplicates(tmp_path):
    table, test = make_ratings(6000), make_ratings(8000, seed=1)
    pd.concat([table, table]).to_csv(tmp_path / "twice.csv", index=False)
    streamed = inshi.FMRegressor(random_state=0).fit(inshi.read_stream(tmp_path / "twice.csv"))
    expected = fit_table(inshi.FMRegressor(solver="sgd", random_state=0), table)
    errors = [compute_rmse(model.predict(test), test["rating"]) for model in (expected, streamed)]
    assert errors[1] < errors[0] + 0.01


def make_repeating_rows(kind, random):
    cells = random.integers(1600, size=8000) if kind != "replicated" else np.arange(1600).repeat(3)
    y = (
        random.random(len(cells)) < 0.1 + 0.1 * (cells % 3)
        if kind != "noiseless"
        else cells % 7 < 3
    )
    if kind == "oversampled":
        cells = np.arange(1600)
        cells = cells.repeat(np.where(y[:1600], 4, 1))
        y = y[cells]
    return {"user": cells // 40, "item": cells % 40}, y


@pytest.mark.parametrize("row_count", [8000, 100_000])
@pytest.mark.parametrize("is_resampled", [False, True])
def test_rare_repeats_with_little_noise_are_dropped_only_from_a_resample(row_count, is_resampled):
    random = np.random.default_rng(0)
    X = random.integers(round((4 * row_count) ** (1 / 3)), size=(row_count, 3))
    y = (X[:, 0] % 2 == X[:, 1] % 2) != (random.random(row_count) < 0.02)
    if is_resampled:
        rows = random.integers(row_count, size=row_count)
        X, y = X[rows], y[rows]
    model = inshi.FMClassifier(2, solver="sgd", max_iter=2, random_state=0)
    model.fit(pd.DataFrame(X).add_suffix("_id"), y)
    distinct_count = len(np.unique(np.column_stack([X, y]), axis=0))
    assert model._state.state.row_count == (distinct_count if is_resampled else row_count)


@pytest.mark.parametrize("kind", ["noisy", "noiseless", "replicated", "oversampled"])
@pytest.mark.parametrize("seed", range(3))
def test_random_and_designed_repeats_are_all_kept(kind, seed):
    X, y = make_repeating_rows(kind, np.random.default_rng(seed))
    model = inshi.FMClassifier(2, solver="sgd", max_iter=2, random_state=0).fit(X, y)
    assert_array_equal(model._state.state.row_count, len(y))
