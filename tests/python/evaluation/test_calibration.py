"""The calibration slope and error, against statsmodels and scikit-learn."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit, softmax
from sklearn.calibration import calibration_curve

import inshi
from inshi.metrics import CALIBRATION_METRICS

compute_slope = CALIBRATION_METRICS["calibration_slope"]
compute_error = CALIBRATION_METRICS["calibration_error"]


def make_outcomes(seed, slope=1.0, row_count=2000):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-1, 2, row_count)
    return (rng.random(row_count) < expit(slope * log_odds)).astype(float), log_odds


@pytest.mark.parametrize("slope", [-1, 0.05, 1, 8])
def test_slope_equals_that_of_a_logistic_regression(slope):
    y, log_odds = make_outcomes(0, slope)
    expected = sm.Logit(y, sm.add_constant(log_odds)).fit(disp=False).params[1]
    assert compute_slope(y, log_odds, None) == pytest.approx(expected, rel=1e-5)


def test_error_equals_that_of_ten_quantile_bins():
    y, log_odds = make_outcomes(1, 0.5)
    observed, predicted = calibration_curve(y, expit(log_odds), n_bins=10, strategy="quantile")
    assert compute_error(y, log_odds, None) == pytest.approx(np.abs(observed - predicted).mean())


@pytest.mark.parametrize("compute_metric", [compute_slope, compute_error])
def test_integer_weights_equal_repeated_rows(compute_metric):
    y, log_odds = make_outcomes(2, 0.7, 301)
    counts = np.random.default_rng(0).integers(4, size=len(y))
    expected = compute_metric(y.repeat(counts), log_odds.repeat(counts), None)
    assert compute_metric(y, log_odds, counts.astype(float)) == pytest.approx(expected, rel=1e-5)


def test_many_classes_are_judged_by_the_most_probable():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(500, 4))
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1).astype(float)
    is_correct = (scores.argmax(axis=1) == y).astype(float)
    log_odds = logit(softmax(scores, axis=1).max(axis=1))
    for compute_metric in (compute_slope, compute_error):
        expected = compute_metric(is_correct, log_odds, None)
        assert compute_metric(y, scores, None) == pytest.approx(expected, rel=1e-5)


def test_degenerate_inputs():
    y = np.array([0.0, 0, 1, 1])
    assert np.isnan(compute_slope(y, np.zeros(4), None))
    assert np.isnan(compute_slope(np.ones(4), np.arange(4.0), None))
    assert compute_slope(y, np.array([-np.inf, -1, 1, np.inf]), None) == np.inf
    assert compute_error(y, np.full(4, logit(0.2)), None) == pytest.approx(0.3)


def test_evaluate_and_compare_take_the_metrics():
    y, log_odds = make_outcomes(3)
    data = log_odds[:, None], y
    models = {"fitted": inshi.LogisticRegression(), "shrunk": inshi.LogisticRegression(alpha=2000)}
    comparison = inshi.compare(models, data, data, ["calibration_slope", "calibration_error"])
    assert comparison["fitted"]["calibration_slope"] == pytest.approx(1, abs=0.01)
    assert comparison["shrunk"]["calibration_slope"] > 2
    assert comparison.get_difference("shrunk", "fitted").low > 0
    result = inshi.evaluate(comparison.models["shrunk"], data, "calibration_error")
    assert result["calibration_error"] == comparison["shrunk"]["calibration_error"]
    with pytest.raises(ValueError, match="metric must be one of"):
        inshi.evaluate(inshi.Ridge().fit(*data), data, "calibration_slope")
