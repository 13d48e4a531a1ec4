"""Gibbs sampling of long histories, against a closed form and the sampler of flat rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import inshi
from inshi import FMClassifier, FMRegressor

HISTORY = inshi.History("item", by="user")
USER = inshi.OneHot("user")
ITEM = inshi.OneHot("item")


def make_events(user_count=8, item_count=70):
    """The histories differ in length, and average over 32 items, so the sampler augments them."""
    random = np.random.default_rng(0)
    densities = np.geomspace(1, 0.25, user_count)[:, None]
    users, items = np.nonzero(random.random((user_count, item_count)) < densities)
    y = random.normal(size=user_count)[users] * (1 + random.normal(size=item_count)[items])
    return pd.DataFrame({"user": users, "item": items}), y + random.normal(size=len(y))


def make_sampler(rank, sweep_count, **options):
    options |= {"regularization": 4, "max_iter": sweep_count, "n_draws": sweep_count // 2}
    return FMRegressor(rank, solver="mcmc", n_jobs=1, random_state=0, **options)


@pytest.mark.parametrize("features", [[HISTORY, ITEM], [HISTORY, USER, ITEM]])
def test_a_linear_model_has_the_exact_posterior(features):
    X, y = make_events()
    model = make_sampler(0, 4000, encoder=inshi.Encoder(features)).fit(X, y)
    predicted, stddevs = model.predict(X, return_std=True)

    design = np.column_stack([np.ones(len(y)), model.encoder_.transform(X).toarray()])
    precision = design.T @ design + np.diag([0] + [4] * (design.shape[1] - 1))
    mean = np.linalg.solve(precision, design.T @ y)
    variance = (y @ y - mean @ precision @ mean) / (len(y) - 1)
    posterior_variances = variance * np.sum(design @ np.linalg.inv(precision) * design, axis=1)
    assert_allclose(predicted, design @ mean, atol=0.06)
    assert_allclose(stddevs**2 - model.noise_**2, posterior_variances, rtol=0.2)


@pytest.mark.parametrize(
    ("rank", "features"), [(2, [HISTORY, ITEM]), (9, [USER, HISTORY, ITEM])], ids=["no id", "id"]
)
def test_the_posterior_is_that_of_flat_rows(rank, features):
    X, y = make_events()
    weights = 1 + np.arange(len(y)) % 2
    blocked = make_sampler(rank, 3000, encoder=inshi.Encoder(features)).fit(X, y, weights)
    flat = make_sampler(rank, 3000).fit(blocked.encoder_.transform(X), y, weights)
    predicted, stddevs = blocked.predict(X, return_std=True)
    expected, expected_stddevs = flat.predict(blocked.encoder_.transform(X), return_std=True)

    first_losses = [model.history_[0]["train_loss"] for model in (blocked, flat)]
    assert first_losses[0] != pytest.approx(first_losses[1], rel=1e-4)  # the samplers differ
    assert blocked.noise_ == pytest.approx(flat.noise_, rel=0.02)
    assert_allclose(predicted, expected, atol=0.15)
    variances = stddevs**2 - blocked.noise_**2
    expected_variances = expected_stddevs**2 - flat.noise_**2
    assert_allclose(variances, expected_variances, rtol=0.25)
    assert variances.mean() == pytest.approx(expected_variances.mean(), rel=0.04)


def test_every_instruction_set_takes_the_same_steps(simd):
    X, y = make_events()
    model = make_sampler(17, 2, encoder=inshi.Encoder([USER, HISTORY, ITEM]))
    predicted = model.fit(X, y).predict(X)
    inshi.set_simd_level(inshi.simd_levels()[0])
    assert_allclose(predicted, model.fit(X, y).predict(X), atol=1e-3)


@pytest.mark.parametrize("estimator", [FMRegressor, FMClassifier])
def test_any_number_of_threads_gives_the_same_bits(estimator):
    X, y = make_events(120, 90)
    y = y if estimator is FMRegressor else y > 0
    encoder = inshi.Encoder([USER, HISTORY, ITEM, inshi.History("user", by="item")])
    options = {"solver": "mcmc", "max_iter": 3, "encoder": encoder, "random_state": 0}
    first, *others = (estimator(17, n_jobs=n, **options).fit(X, y) for n in (1, 2, 7))
    for other in others:
        assert_array_equal(other.factors_, first.factors_)
        assert other.history_ == first.history_


@pytest.mark.parametrize("regularization", ["auto", 0, 1e-9, 1e9])
@pytest.mark.parametrize("noise", [0, 1])
def test_extreme_priors_and_noise_leave_the_residuals_consistent(simd, regularization, noise):
    """The training loss comes from cached residuals, and the predictions from the parameters."""
    X, y = make_events(16)
    y = X["user"] % 3 + noise * y
    encoder = inshi.Encoder([HISTORY, USER, ITEM])
    options = {"max_iter": 30, "n_draws": 1, "regularization": regularization, "random_state": 0}
    model = FMRegressor(8, solver="mcmc", encoder=encoder, **options).fit(X, y)
    loss = np.mean((model.predict(X) - y) ** 2) / 2
    # Without a prior the factors drift to about 1,000, where float32 rounding shows in the loss.
    tolerance = {"rel": 0.05, "abs": 2e-4} if regularization == 0 else {"rel": 0.02, "abs": 1e-5}
    assert model.history_[-1]["train_loss"] == pytest.approx(loss, **tolerance)
