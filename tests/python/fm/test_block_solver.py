"""ALS and Gibbs sampling for factorization machines, against NumPy and planted models."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, stats
from sklearn.linear_model import Ridge

import inshi
from inshi import FMClassifier, FMRegressor
from inshi.data import InMemoryData
from inshi.fm._rows import fit_row_encoder
from planted import NOISE, compute_rmse, make_events, make_fields, score_by_definition


def make_als(rank, sweeps, penalty=3.0, estimator=FMRegressor, **options):
    options |= {"regularization": penalty, "early_stopping": False, "random_state": 0}
    return estimator(rank, solver="als", max_iter=sweeps, **options)


def make_ragged_rows(rows, columns, density=0.4, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < density)
    return X, 5 * (X[:, 0] * X[:, -1] + random.normal(size=rows)), random.uniform(0.5, 3, rows)


def sweep_in_numpy(model, X, y, weights, penalty):
    """Each feature's ridge regression in turn, and then the intercept."""
    intercept, table = model.intercept_, np.column_stack([model.coef_, model.factors_])
    for column, x in enumerate(X.T):
        table[column] = 0
        sums = X @ table[:, 1:]
        offsets = intercept + X @ table[:, 0] + (sums**2 - X**2 @ table[:, 1:] ** 2).sum(axis=1) / 2
        design = x[:, None] * np.column_stack([np.ones(len(y)), sums])
        gram = design.T @ (weights[:, None] * design) + penalty * np.eye(design.shape[1])
        table[column] = np.linalg.solve(gram, design.T @ (weights * (y - offsets)))
    residuals = y - offsets - design @ table[-1]
    return intercept + np.average(residuals, weights=weights), table


@pytest.mark.parametrize("rank", [0, 1, 3, 8, 10, 15, 16, 31, 33, 70])
@pytest.mark.parametrize("shape", ["ragged", "long columns", "three fields", "two fields"])
def test_a_sweep_solves_each_features_ridge_regression(simd, rank, shape):
    X, y, weights = (
        make_ragged_rows(12_000, 4) if shape == "long columns" else make_ragged_rows(500, 9)
    )
    if "fields" in shape:
        X, y = make_fields(500, count=2 if "two" in shape else 3, size=9)
        X = X.toarray().astype(float)
    if rank % 2:
        weights = np.ones(len(y))
    before, after = (make_als(rank, n).fit(X, y, None if rank % 2 else weights) for n in (2, 3))
    intercept, table = sweep_in_numpy(before, X, y, weights, 3.0)
    assert_allclose(np.column_stack([after.coef_, after.factors_]), table, atol=5e-3)
    assert after.intercept_ == pytest.approx(intercept, abs=1e-3)


@given(st.integers(0, 999), st.integers(1, 60), st.integers(1, 9), st.integers(0, 20))
def test_the_objective_is_as_stated_and_never_rises(seed, rows, columns, rank):
    X, y, weights = make_ragged_rows(rows + 20, columns, seed=seed)
    model = make_als(rank, 8).fit(X, y, weights)
    curve = np.array([record["objective"] for record in model.history_])
    assert np.all(np.diff(curve) <= 1e-5 * curve[0])
    penalty = 3 * (np.sum(model.coef_**2) + np.sum(model.factors_**2))
    expected = (weights @ (score_by_definition(model, X) - y) ** 2 + penalty) / 2
    assert curve[-1] == pytest.approx(expected, rel=1e-4)


def test_als_at_rank_zero_is_ridge_regression():
    X, y, weights = make_ragged_rows(300, 5, density=1)
    X = X * [1, 300, 0.2, 1, 1] + [0, 1e4, 0, -2, 0]
    model, reference = make_als(0, 60, 80).fit(X, y, weights), Ridge(alpha=80).fit(X, y, weights)
    assert_allclose(model.coef_, reference.coef_, rtol=1e-3)
    assert model.intercept_ == pytest.approx(reference.intercept_, rel=1e-3)


@pytest.mark.parametrize("solver", ["als", "mcmc"])
def test_nearly_collinear_columns_are_resolved(solver):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 1)) + 0.1 * random.normal(size=(2000, 20))
    y = 10 * (X[:, 0] - X[:, 1]) + 0.1 * random.normal(size=2000)
    model = FMRegressor(solver=solver, random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.98


def test_als_at_rank_zero_is_probit_regression():
    X, y, weights = make_ragged_rows(400, 3, density=0.7)
    signs = np.sign(y + 5 * X[:, 1] + 2)

    def compute_objective(theta):
        losses = -stats.norm.logcdf(signs * (theta[0] + X @ theta[1:]))
        return weights @ losses + 3 * theta[1:] @ theta[1:] / 2

    reference = optimize.minimize(compute_objective, np.zeros(4))
    model = make_als(0, 100, estimator=FMClassifier).fit(X, signs, weights)
    assert_allclose([model.intercept_, *model.coef_], reference.x, atol=1e-4)
    assert model.history_[-1]["objective"] == pytest.approx(reference.fun, rel=1e-5)
    assert_allclose(
        model.predict_proba(X)[:, 1], stats.norm.cdf(score_by_definition(model, X)), atol=1e-6
    )


@pytest.mark.parametrize("count", [2, 3])
def test_gibbs_draws_from_the_exact_posterior_of_a_linear_model(simd, count):
    X, y = make_fields(120, count, size=4)
    model = FMRegressor(
        0, solver="mcmc", regularization=2, max_iter=6000, n_draws=2000, random_state=0
    )
    predicted, std = model.fit(X, y).predict(X, return_std=True)

    design = np.column_stack([np.ones(len(y)), X.toarray()])
    precision = design.T @ design + np.diag([0] + [2] * X.shape[1])
    mean = np.linalg.solve(precision, design.T @ y)
    variance = (y @ y - mean @ precision @ mean) / (len(y) - 1)
    posterior_variance = variance * np.sum(design @ np.linalg.inv(precision) * design, axis=1)
    assert_allclose(predicted, design @ mean, atol=0.03)
    assert model.noise_ == pytest.approx(np.sqrt(variance), rel=0.02)
    assert_allclose(std**2 - model.noise_**2, posterior_variance, rtol=0.15)


@pytest.mark.parametrize("count", [2, 4])
def test_gibbs_recovers_a_planted_model_and_its_intervals_cover(simd, count):
    (X, y), (X_test, y_test) = make_fields(1500, count), make_fields(count=count, seed=1)
    model = FMRegressor(4, solver="mcmc", max_iter=400, random_state=0).fit(X, y)
    assert model.noise_ == pytest.approx(NOISE, rel=0.08)

    true_factors = np.random.default_rng(0).normal(size=(count * 30, 2))
    planted = (true_factors[:30] - true_factors[:30].mean(0)) @ (
        true_factors[30:60] - true_factors[30:60].mean(0)
    ).T
    recovered = np.mean(
        [draw.factors[:30] @ draw.factors[30:60].T for draw in model.draws_], axis=0
    )
    assert compute_rmse(recovered, planted) < 0.12 * planted.std()

    predicted, std = model.predict(X_test, return_std=True)
    for level in (0.5, 0.9):
        covered = np.abs(y_test - predicted) < stats.norm.ppf((1 + level) / 2) * std
        assert covered.mean() == pytest.approx(level, abs=0.03)


def test_gibbs_learns_a_prior_for_each_group():
    random = np.random.default_rng(0)
    X, _ = make_fields(20_000, count=2, size=400)
    y = X @ (random.normal(size=800) * np.repeat([2, 0.02], 400)) + random.normal(size=20_000)
    coef = FMRegressor(0, solver="mcmc", random_state=0).fit(X, y).coef_
    assert coef[:400].std() == pytest.approx(2, rel=0.1)
    assert coef[400:].std() < 0.05  # under one prior for both it would be the noise's 0.14


def test_a_prediction_is_the_mean_over_the_draws():
    X, y, _ = make_ragged_rows(300, 6, density=0.95)
    regressor = FMRegressor(3, solver="mcmc", n_draws=7, random_state=0).fit(X + 4, y)
    classifier = FMClassifier(3, solver="mcmc", n_draws=7, random_state=0).fit(X, y > 0)

    def score_draws(model, X):
        draws = (pd.Series(draw._asdict()).add_suffix("_") for draw in model.draws_)
        return np.array([score_by_definition(draw, X) for draw in draws])

    assert score_draws(regressor, X).shape == (7, 300)
    assert_allclose(regressor.predict(X + 4), score_draws(regressor, X + 4).mean(axis=0), atol=1e-3)
    probabilities = stats.norm.cdf(score_draws(classifier, X))
    assert_allclose(classifier.predict_proba(X)[:, 1], probabilities.mean(axis=0), atol=1e-5)
    assert_allclose(
        classifier.predict(X, return_std=True)[1], probabilities.std(0, ddof=1), atol=1e-5
    )


def test_probit_sampling_recovers_planted_probabilities():
    X, y = make_fields(20_000)
    true_factors = np.random.default_rng(0).normal(size=(60, 2))
    users, items = X.indices.reshape(-1, 2).T
    probabilities = stats.norm.cdf(np.sum(true_factors[users] * true_factors[items], axis=1))
    labels = np.random.default_rng(9).random(len(y)) < probabilities
    model = FMClassifier(4, solver="mcmc", random_state=0).fit(X, labels)
    assert compute_rmse(model.predict_proba(X)[:, 1], probabilities) < 0.045


@pytest.mark.parametrize("solver", ["als", "mcmc"])
def test_separable_classes_have_stable_tails(solver):
    X = np.linspace(-1, 1, 200)[:, None]
    model = FMClassifier(solver=solver, regularization=0, max_iter=500, random_state=0)
    model.fit(X, X[:, 0] > 0)
    assert model.score(X, X[:, 0] > 0) > 0.98
    assert np.isfinite([record["train_loss"] for record in model.history_]).all()
    assert np.isfinite(model.predict_log_proba(1e6 * X)).all()


def disable_imputation(model):
    """Encode an unknown id as an empty row, as in a matrix or a wide feature."""
    for feature in model.encoder_.features_:
        feature.imputation_row_ = None
    return model


def test_unseen_id_gets_the_mean_score():
    X, y = make_events()
    model = disable_imputation(FMRegressor(solver="mcmc", random_state=0).fit(X, y + X["user"] % 7))
    all_users = pd.DataFrame({"user": range(30), "item": "film 31"})
    unknown_user_score = model.predict({"user": [99], "item": ["film 31"]})
    assert unknown_user_score[0] == pytest.approx(model.predict(all_users).mean(), abs=1e-4)


@pytest.fixture(scope="module")
def data_with_shared_features():
    X, y = make_events(3000)
    tags = [[f"tag {user % k}" for k in (3, 5, 7)] for user in X["user"]]
    features = [
        inshi.OneHot("user"),
        inshi.OneHot("item"),
        inshi.History("item", by="user"),
        inshi.Numeric("age"),
        inshi.MultiHot("tags"),
        inshi.OneHot("day"),
        inshi.Numeric("hour"),
        inshi.History("user", by="item", norm="l1"),
    ]
    X = X.assign(
        age=20.5 + X["user"] % 11,
        tags=tags,
        day=np.arange(len(y)) % 4,
        hour=1 + np.arange(len(y)) % 23,
    )
    return X[::3], y[::3], inshi.Encoder(features)


@pytest.mark.parametrize("estimator", [FMRegressor, FMClassifier])
@pytest.mark.parametrize("solver", ["als", "mcmc"])
@pytest.mark.parametrize("rank", [0, 3, 17])
def test_blocked_and_flat_rows_give_the_same_model(
    simd, data_with_shared_features, estimator, solver, rank
):
    X, y, encoder = data_with_shared_features
    y = y if estimator is FMRegressor else y > 0
    weights = np.arange(len(y)) % 3 if rank == 3 else None
    # A rounding error can flip a rejection in the latent targets' draws, and the fits then differ.
    sweeps = 1 if (estimator, solver) == (FMClassifier, "mcmc") else 4
    options = {"solver": solver, "max_iter": sweeps, "early_stopping": False, "random_state": 0}
    blocked = estimator(rank, encoder=encoder, **options).fit(X, y, weights)
    rows, groups = blocked.encoder_.transform(X), blocked.encoder_.feature_groups_
    flat = estimator(rank, feature_groups=groups, **options).fit(rows, y, weights)
    assert_allclose(blocked.factors_, flat.factors_, atol=2e-3)
    scores = "predict" if estimator is FMRegressor else "decision_function"
    assert_allclose(getattr(blocked, scores)(X), getattr(flat, scores)(rows), atol=5e-3)


@pytest.mark.parametrize("noise", [0.2, 0.001])
@pytest.mark.parametrize("repeats", [(), (2, 3, 5)])
def test_sampler_is_stable_with_unidentifiable_parameters(noise, repeats):
    random = np.random.default_rng(0)
    users, items = random.integers(21, size=9000), random.integers(2, size=9000)
    X = {"user": users, **{f"{k} id": users % k for k in repeats}, "item": items}
    y = users % 4 * items + random.normal(0, noise, 9000)
    model = FMRegressor(32, solver="mcmc", max_iter=400, random_state=0).fit(X, y)
    assert compute_rmse(model.predict(X), y) == pytest.approx(noise, rel=0.1)


def test_encoder_detects_shared_blocks(data_with_shared_features):
    X, y, encoder = data_with_shared_features

    def has_shared_blocks(X, encoder=None):
        rows = fit_row_encoder(
            InMemoryData(X, y, None), encoder, normalize=False, thread_count=1, excluded_columns=()
        )
        return not rows.block_matrix.is_flat

    assert has_shared_blocks(X, encoder)
    assert has_shared_blocks(X[["user", "age", "tags", "item"]])
    assert not has_shared_blocks(X[["user", "item", "day"]])


def test_histories_cost_per_user_and_not_per_row():
    """Materialized, these rows would have 4 × 10¹⁰ entries."""
    X = pd.DataFrame({"user": np.arange(400_000) % 4, "item": np.arange(400_000) // 4})
    encoder = inshi.Encoder([inshi.OneHot("user"), inshi.History("item", by="user")])
    model = FMRegressor(
        2, encoder=encoder, solver="als", regularization=1, early_stopping=False, max_iter=2
    )
    assert compute_rmse(model.fit(X, X["user"]).predict(X), X["user"]) < 0.01


@pytest.mark.parametrize("solver", ["als", "mcmc"])
@pytest.mark.parametrize(
    ("estimator", "count"), [(FMRegressor, 2), (FMRegressor, 3), (FMClassifier, 3)]
)
@pytest.mark.parametrize("size", [5, 2000])
def test_any_number_of_threads_gives_the_same_bits(solver, estimator, count, size):
    X, y = make_fields(70_000, count, size)
    y = y if estimator is FMRegressor else y > 0
    options = {"solver": solver, "max_iter": 3, "early_stopping": False, "random_state": 0}
    first, *others = (estimator(9, n_jobs=n, **options).fit(X, y) for n in (1, 2, 7))
    for other in others:
        assert_array_equal(other.factors_, first.factors_)
        assert other.history_ == first.history_


@pytest.mark.parametrize(
    ("options", "solver"),
    [
        ({}, "mcmc"),
        ({"early_stopping": False, "max_iter": 60}, "mcmc"),
        ({"max_iter": 5}, "sgd"),
        ({"loss": "hinge"}, "sgd"),
        ({"learning_rate": 0.1}, "sgd"),
        ({"regularization": 2}, "sgd"),
        ({"early_stopping": "auc"}, "sgd"),
        ({"n_factors": 2000}, "sgd"),
    ],
    ids=str,
)
def test_auto_follows_the_options(options, solver):
    X, y = make_fields(200)
    assert FMClassifier(**options).fit(X, y > 0).solver_ == solver


def test_auto_follows_the_shape():
    def get_selected_solver(*data):
        return FMRegressor(verbose=False).fit(*data, callbacks=lambda record: True).solver_

    X, y = make_fields(1000, count=12)
    assert get_selected_solver(X, y) == get_selected_solver(X, y, 1 + np.arange(1000) % 2) == "mcmc"
    assert get_selected_solver(X, np.exp(3 * y)) == get_selected_solver(X, y, np.exp(y)) == "sgd"
    assert (
        get_selected_solver(*make_fields(1000, count=12, size=500)) == "sgd"
    )  # most features are seen once
    X, y = make_fields(100)
    assert (
        get_selected_solver(sparse.hstack([X, sparse.csr_array((100, 10**6))]), y) == "sgd"
    )  # large draws


@pytest.mark.parametrize("solver", ["als", "mcmc"])
def test_validation_metric_matches_the_predictions(solver, data_with_shared_features):
    X, y, encoder = data_with_shared_features
    model = FMRegressor(2, solver=solver, encoder=encoder, early_stopping=True, random_state=0)
    model.fit(X[:700], y[:700], eval_set=(X[700:], y[700:]))
    best = model.history_[model.best_iteration_ - 1]["validation_rmse"]
    assert best == pytest.approx(compute_rmse(model.predict(X[700:]), y[700:]), rel=1e-4)
    assert best < 2 * NOISE


def test_partial_fit_resumes_from_an_mcmc_model():
    (X, y), (X_test, y_test) = make_fields(), make_fields(seed=1)
    model = FMRegressor(random_state=0).fit(X, y)
    assert model.solver_ == "mcmc"
    assert model.partial_fit(X, y).solver_ == "mcmc"
    assert compute_rmse(model.predict(X_test), y_test) < 1.3 * NOISE


def test_unsupported_solver_options_are_rejected():
    X, y = make_fields(100)
    assert not hasattr(FMRegressor(solver="mcmc"), "partial_fit")
    with pytest.raises(ValueError, match="hinge loss needs solver='sgd'"):
        FMClassifier(loss="hinge", solver="als").fit(X, y > 0)
    with pytest.raises(ValueError, match="return_std needs solver='mcmc'"):
        FMRegressor(solver="als").fit(X, y).predict(X, return_std=True)
    with pytest.raises(ValueError, match="0 to 1024 factors"):
        FMRegressor(2000, solver="als").fit(X, y)
    with pytest.raises(MemoryError, match=r"needs \d+\.\d GB"):
        FMRegressor(500, solver="mcmc").fit(sparse.csr_array((100, 2 * 10**9)), y)


@pytest.mark.parametrize("seed", range(3))
def test_an_unseen_weekday_scores_as_the_mean_of_the_seen_ones(seed):
    X, y = make_events(2000)
    hours = np.random.default_rng(0).integers(72, size=len(y))
    X["time"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(hours, "h")
    encoder = inshi.Encoder([inshi.OneHot("user"), inshi.Calendar("time"), inshi.OneHot("item")])
    model = FMRegressor(solver="mcmc", encoder=encoder, random_state=seed).fit(X, y)
    model = disable_imputation(model)
    *seen, unseen = (
        model.predict(X.assign(time=pd.Timestamp(2024, 3, day, 9))) for day in (1, 2, 3, 4)
    )
    assert_allclose(unseen, np.mean(seen, axis=0), atol=1e-4)
