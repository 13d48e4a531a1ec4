"""`compress`, and the compact result of a default fit whose draws are very large."""

import os
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

import inshi
from interfaces import predict_with_cpp
from planted import compute_rmse, make_events, make_fields, make_regression, score_by_definition
from planted_clicks import convert_to_frame, make_clicks

X, Y = make_fields(3000)
X_TEST, Y_TEST = make_fields(1000, seed=1)


def fit_sampler(rows=X, targets=Y, **parameters):
    defaults = {"n_factors": 4, "solver": "mcmc", "max_iter": 50, "random_state": 0}
    return inshi.FMRegressor(**defaults | parameters).fit(rows, targets)


def test_the_total_rank_reproduces_the_mean_of_the_draws():
    rows, targets = make_regression(200, 6)
    rows[:, 0] += 1000
    model = fit_sampler(rows, targets, n_draws=5)
    compressed = model.compress()
    assert (compressed.n_factors, model.n_factors, len(model.draws_)) == (20, 4, 5)
    assert_allclose(compressed.predict(rows), model.predict(rows), atol=1e-4)


@pytest.mark.parametrize(
    ("n_factors", "n_draws"), [(4, 8), (16, 40)], ids=["one step", "two steps"]
)
def test_the_factors_are_the_weighted_truncated_svd_of_the_draws(n_factors, n_draws):
    model = fit_sampler(n_factors=n_factors, n_draws=n_draws)
    stacked = np.hstack([draw.factors for draw in model.draws_]) / np.sqrt(n_draws)
    norms = np.sqrt(np.asarray(X.sum(axis=0))).reshape(-1, 1)
    expected = stacked @ np.linalg.svd(norms * stacked)[2][:20].T
    compressed = model.compress(20)
    assert_allclose(compressed.factors_ @ compressed.factors_.T, expected @ expected.T, atol=1e-4)
    assert_allclose(compressed.coef_, model.coef_, atol=1e-5)
    assert_allclose(compressed.predict(X_TEST), score_by_definition(compressed, X_TEST), atol=1e-4)


@pytest.mark.parametrize("row_count", [400, 6000])
def test_a_compressed_classifier_has_the_log_loss_of_its_draws(row_count):
    rows, labels, _ = make_clicks(row_count)
    test_rows, test_labels, _ = make_clicks(5000, seed=1)
    model = inshi.FMClassifier(4, negative_sampling_rate=0.5, random_state=0).fit(rows, labels)
    expected = log_loss(test_labels, model.predict_proba(test_rows))
    actual = log_loss(test_labels, model.compress(16).predict_proba(test_rows))
    assert actual == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("solver", ["als", "sgd"])
def test_a_single_model_loses_only_its_unused_factors(solver):
    model = inshi.FMRegressor(8, solver=solver, random_state=0).fit(X, Y)
    error = compute_rmse(model.predict(X_TEST), Y_TEST)
    assert compute_rmse(model.compress(4).predict(X_TEST), Y_TEST) < 1.02 * error
    linear = model.compress(0)
    assert_allclose(linear.predict(X_TEST), model.intercept_ + X_TEST @ model.coef_, atol=1e-5)


def test_a_compressed_model_saves_and_resumes_training(tmp_path):
    frame, targets = make_events(3000)
    model = fit_sampler(frame, targets).set_params(solver="auto")
    expected = model.predict(frame)
    model.compress(8).save(tmp_path / "model")
    compressed = inshi.load(tmp_path / "model")
    assert_array_equal(compressed.predict(frame), model.compress(8).predict(frame))
    test_frame, test_targets = make_events(1000, seed=1)
    error = compute_rmse(compressed.predict(test_frame), test_targets)
    updated = clone(compressed).fit(*make_events(500, seed=2), init_model=compressed)
    assert compute_rmse(updated.predict(test_frame), test_targets) < 1.01 * error
    model.compress(8).partial_fit(*make_events(500, seed=2))
    assert_array_equal(model.predict(frame), expected)


def test_invalid_uses_are_rejected():
    with pytest.raises(NotFittedError):
        inshi.FMRegressor().compress()
    model = fit_sampler(max_iter=5)
    with pytest.raises(ValueError, match="n_factors must be from 0 to 1024, got -1"):
        model.compress(-1)
    with pytest.raises(ValueError, match="return_std needs MCMC's draws"):
        model.compress().predict(X, return_std=True)
    assert not hasattr(model.compress(), "draws_")
    with pytest.raises(ValueError, match="compress needs an FM of degree 2"):
        inshi.FMRegressor(degree=3, max_iter=1).fit(X, Y).compress()


@pytest.fixture(scope="module")
def wide_models():
    """A default fit, whose 32 draws would take 105 MB, and the same chain with all of them."""
    rows, labels, _ = make_clicks(4000)
    features = [inshi.OneHot(name, hash_buckets=55_000) for name in ("user", "item", "page")]
    model = inshi.FMClassifier(4, solver="mcmc", encoder=inshi.Encoder(features), random_state=0)
    model.set_params(max_iter=60, negative_sampling_rate=0.5)
    frame = convert_to_frame(rows)
    return clone(model).fit(frame, labels), model.set_params(n_draws=32).fit(frame, labels)


def test_very_large_draws_are_compact_by_default(wide_models, tmp_path):
    compact, full = wide_models
    frame = convert_to_frame(make_clicks(20, seed=1)[0])
    expected = full.compress(16).predict_proba(frame)[:, 1]
    compact.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 27e6
    assert (len(compact.draws_), len(full.draws_)) == (4, 32)
    for model in (compact, inshi.load(tmp_path / "model"), pickle.loads(pickle.dumps(compact))):
        assert_array_equal(model.predict_proba(frame)[:, 1], expected)
    assert sum(compact.explain(frame[:1]).values()) == pytest.approx(
        compact.decision_function(frame[:1])[0], abs=1e-5
    )
    labels, std = compact.predict(frame, return_std=True)
    assert_array_equal(labels, expected > 0.5)
    assert std.mean() == pytest.approx(full.predict(frame, return_std=True)[1].mean(), rel=0.3)
    if "INSHI_PROBE" in os.environ:
        served = predict_with_cpp(tmp_path / "model", frame.to_dict("records"))
        assert_allclose(served, expected, rtol=1e-5)


def test_a_compact_model_exports_its_compressed_fm(wide_models):
    members, link, _, calibration = wide_models[0].get_score_functions()[0]
    assert ([member.rank for member in members], link.name, calibration) == ([16], "logit", None)


@pytest.mark.parametrize("solver", ["auto", "sgd"])
def test_a_warm_start_improves_a_compact_model(wide_models, solver):
    compact = wide_models[0]
    rows, labels, _ = make_clicks(1500, seed=2)
    updated = clone(compact).set_params(solver=solver, max_iter=None)
    updated.fit(convert_to_frame(rows), labels, init_model=compact)
    test_rows, test_labels, _ = make_clicks(5000, seed=1)
    before, after = (
        log_loss(test_labels, 1 / (1 + np.exp(-model.decision_function(frame)) / 2))
        for model in (compact, updated)
        for frame in [convert_to_frame(test_rows)]
    )
    assert after < before
