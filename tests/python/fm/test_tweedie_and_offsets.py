"""The gamma and Tweedie losses, and offsets, against scikit-learn and a generic optimizer."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.metrics import mean_tweedie_deviance

import inshi
from inshi import FFMRegressor, FMRegressor
from planted import make_claims

UNTIL_CONVERGED = {"max_iter": 2000, "early_stopping": False, "random_state": 0}
#: Each loss, and its variance power.
LOSSES = [("squared", 0), ("poisson", 1), ("tweedie", 1.3), ("gamma", 2)]


def make_regressor(loss, power, *arguments, **options):
    return FMRegressor(*arguments, loss=loss, power=power if loss == "tweedie" else 1.5, **options)


@pytest.mark.parametrize(("loss", "power"), LOSSES)
def test_rank_zero_minimizes_the_penalized_deviance_with_an_offset(loss, power):
    rng = np.random.default_rng(0)
    X, offsets, weights = rng.normal(size=(300, 3)), rng.normal(0, 0.5, 300), rng.uniform(1, 3, 300)
    y = rng.gamma(4, 20 * np.exp(X @ [0.5, -0.3, 0] + offsets))
    penalty = 100 * y.mean() ** (2 - power) if power else 100

    def predict(parameters):
        scores = parameters[0] + X @ parameters[1:] + offsets
        return np.exp(scores) if power else scores

    def compute_objective(parameters):
        deviance = mean_tweedie_deviance(y, predict(parameters), sample_weight=weights, power=power)
        return np.log(deviance * weights.sum() + penalty * parameters[1:] @ parameters[1:])

    expected = predict(minimize(compute_objective, [4, 0, 0, 0], tol=1e-9).x)
    model = make_regressor(loss, power, 0, regularization=penalty, **UNTIL_CONVERGED)
    model.fit(X, y, weights, offset=offsets)
    assert_allclose(model.predict(X, offset=offsets), expected, rtol=0.01, atol=0.3)


@pytest.mark.parametrize("model", [FMRegressor(4), FFMRegressor()], ids=["pairs", "field-aware"])
@pytest.mark.parametrize(("loss", "power"), [("tweedie", 1.5), ("gamma", 2)])
def test_defaults_recover_a_planted_model(model, loss, power):
    X, y, _ = make_claims(8000, power)
    model = clone(model).set_params(loss=loss, random_state=0).fit(X, y, exposure="years")
    assert list(model.feature_names_in_) == ["driver", "region"]
    X, _, means = make_claims(2000, power, seed=1)
    constant = X["years"] * means.sum() / X["years"].sum()
    null_deviance = mean_tweedie_deviance(means, constant, power=power)
    assert mean_tweedie_deviance(means, model.predict(X), power=power) < 0.1 * null_deviance


@pytest.mark.parametrize("power", [1, 1 + 1e-6, 1.4, 2 - 1e-6, 2])
def test_validation_deviance_matches_scikit_learn(power):
    X, y, _ = make_claims(1000, 2)
    model = FMRegressor(2, loss="tweedie", power=power, regularization=1, random_state=0)
    model.fit(X[:600], y[:600], eval_set=(X[600:], y[600:]))
    expected = mean_tweedie_deviance(y[600:], model.predict(X[600:]), power=power)
    best = model.history_[model.best_iteration_ - 1]
    assert best["validation_deviance"] == pytest.approx(expected, rel=1e-4)
    assert inshi.evaluate(model, (X[600:], y[600:]))["tweedie_deviance"] == pytest.approx(expected)


@pytest.fixture(scope="module")
def fitted():
    X, y, _ = make_claims(2000, 1.5)
    return FMRegressor(2, loss="tweedie", power=1.2, random_state=0).fit(X, y, exposure="years")


def test_exposure_column_equals_an_array_of_offsets(fitted):
    X, y, _ = make_claims(2000, 1.5)
    offsets = np.log(X.pop("years"))
    model = clone(fitted).fit(X, y, offset=offsets)
    assert model.offset_column_ is model.exposure_column_ is None
    assert_array_equal(model.predict(X), fitted.predict(X, exposure=1))
    assert_allclose(
        model.predict(X, offset=offsets), fitted.predict(X.assign(years=np.exp(offsets)))
    )


def test_explanation_includes_the_offset(fitted):
    row = make_claims(1, 1.5)[0]
    explanation = fitted.explain(row)
    assert explanation["(offset)"] == pytest.approx(np.log(row["years"][0]))
    assert explanation.score == pytest.approx(np.log(fitted.predict(row)[0]), abs=1e-5)


def test_further_training_reads_the_fitted_column(fitted):
    X, y, _ = make_claims(1000, 1.5, seed=2)
    X["years"] *= 100
    updated = clone(fitted).fit(X, 100 * y, init_model=fitted)
    assert updated.predict(X).sum() == pytest.approx(100 * y.sum(), rel=0.1)
    assert updated.partial_fit(X, 100 * y).predict(X).sum() == pytest.approx(100 * y.sum(), rel=0.1)


def test_mcmc_with_an_offset_fits_the_difference():
    X, y, _ = make_claims(300, 2)
    offsets = 100 * X.pop("years")
    model = FMRegressor(2, solver="mcmc", max_iter=20, random_state=0)
    mean, std = clone(model).fit(X, y - offsets).predict(X, return_std=True)
    actual = model.fit(X, y, offset=offsets).predict(X, return_std=True, offset=offsets)
    assert_allclose(actual, (mean + offsets, std))


def test_validation_rows_take_their_own_offsets():
    X, y, _ = make_claims(600, 1.5)
    model = FMRegressor(2, loss="poisson", regularization=1, random_state=0)
    expected = clone(model).fit(X[:400], y[:400], eval_set=(X[400:], y[400:]), exposure="years")
    years = X.pop("years")
    with pytest.raises(ValueError, match="eval_set: it has no offsets, but the training rows do"):
        model.fit(X[:400], y[:400], eval_set=(X[400:], y[400:]), exposure=years[:400])
    eval_set = X[400:], y[400:], None, np.log(years[400:])
    assert model.fit(X[:400], y[:400], None, eval_set, exposure=years[:400]).history_ == (
        expected.history_
    )


def test_stream_reads_the_exposure_column(fitted, tmp_path):
    X, y, _ = make_claims(2000, 1.5)
    X.assign(y=y).to_csv(tmp_path / "claims.csv", index=False)
    stream = inshi.read_stream(tmp_path / "claims.csv")
    deviances = [
        mean_tweedie_deviance(y, model.predict(X), power=1.2)
        for model in (clone(fitted).fit(stream, exposure="years"), fitted)
    ]
    assert deviances[0] == pytest.approx(deviances[1], rel=0.05)
    with pytest.raises(ValueError, match="exposure must name a column"):
        clone(fitted).fit(stream, exposure=X["years"])


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (FMRegressor(loss="gamma"), {}, "y is not positive at row 0: 0, but the gamma loss"),
        (FMRegressor(loss="tweedie", power=2.5), {}, "power must be from 1 to 2, got 2.5"),
        (FMRegressor(loss="tweedie", solver="als"), {}, "tweedie loss needs solver='sgd'"),
        (FMRegressor(), {"exposure": "x"}, "exposure needs a log link"),
        (FMRegressor(), {"offset": "z"}, "'z'"),
        (FMRegressor(), {"offset": [1, 2]}, r"offset has shape \(2,\), expected \(4,\)"),
        (
            FMRegressor(),
            {"offset": [1, 2, np.nan, 4]},
            "offset must be finite, but is nan at row 2",
        ),
        (FMRegressor(loss="poisson"), {"exposure": "x"}, "above zero, but is 0 at row 1"),
        (
            FMRegressor(loss="poisson"),
            {"offset": "x"},
            "offset is 365 at row 3, but must be within",
        ),
    ],
)
def test_invalid_arguments_are_rejected(model, arguments, message):
    X = pd.DataFrame({"x": [1, 0, 2, 365], "town": list("abab")})
    with pytest.raises(ValueError, match=message):
        model.fit(X, [0, 1, 0, 1], **arguments)
