"""A classifier's probabilities are calibrated, also after negative sampling and updates."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, ndtr
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file

import inshi
from interfaces import predict_with_cpp
from planted import score_by_definition
from planted_clicks import convert_to_frame, fit_slope_and_intercept, make_clicks

X, Y, _ = make_clicks(12_000)
X_TEST, Y_TEST, _ = make_clicks(30_000, seed=1)
#: About three standard errors of a slope from the 1,200 labels that MCMC hides.
SLOPE_TOLERANCE = 0.2
#: A penalty that is too strong makes each of these underconfident.
UNDERCONFIDENT = {
    "mcmc": inshi.FMClassifier(3, solver="mcmc", regularization=30, max_iter=120),
    "als": inshi.FMClassifier(3, solver="als", regularization=60),
    "sgd": inshi.FMClassifier(3, solver="sgd", regularization=12),
    "degree 3": inshi.FMClassifier(3, degree=3, regularization=12),
    "field-aware": inshi.FFMClassifier(2, regularization=12),
}


def make_model(name, **parameters):
    return clone(UNDERCONFIDENT[name]).set_params(random_state=0, n_jobs=1, **parameters)


def compute_test_slope(model):
    return fit_slope_and_intercept(model.decision_function(X_TEST), Y_TEST)[0]


def sample_negatives(rate, row_count, seed):
    rows, labels, _ = make_clicks(row_count, seed, intercept=-3)
    is_kept = labels | (np.random.default_rng(seed).random(row_count) < rate)
    return rows[is_kept], labels[is_kept]


@pytest.mark.parametrize("name", UNDERCONFIDENT)
def test_underconfidence_is_corrected(name):
    assert compute_test_slope(make_model(name, calibrate=False).fit(X, Y)) > 1.3
    assert compute_test_slope(make_model(name).fit(X, Y)) == pytest.approx(1, abs=SLOPE_TOLERANCE)


@pytest.mark.parametrize("name", ["als", "sgd", "degree 3", "field-aware"])
def test_calibration_is_an_affine_map_that_preserves_the_mean_probability(name):
    raw, calibrated = (
        make_model(name, calibrate=calibrate)
        .fit(X, Y, eval_set=(X_TEST, Y_TEST))
        .decision_function(X_TEST)
        for calibrate in (False, True)
    )
    scale, offset = np.polyfit(raw, calibrated, 1)
    assert_allclose(calibrated, scale * raw + offset, atol=1e-4)
    assert scale == pytest.approx(fit_slope_and_intercept(raw, Y_TEST)[0], rel=0.01)
    assert expit(calibrated).mean() == pytest.approx(expit(raw).mean(), abs=1e-4)


def test_the_parameters_of_sgd_include_the_calibration():
    model = make_model("sgd", negative_sampling_rate=0.5).fit(X, Y)
    expected = score_by_definition(model, X_TEST[:50])
    assert_allclose(model.decision_function(X_TEST[:50]), expected, atol=1e-5)


@pytest.mark.parametrize("row_count", [30, 499, 600])
def test_few_rows_leave_the_posterior_mean_unchanged(row_count):
    model = inshi.FMClassifier(2, solver="mcmc", random_state=0).fit(X[:row_count], Y[:row_count])
    rows = X_TEST[:20].toarray()
    scores = [
        intercept + rows @ coef + np.einsum("ri,ij,rj->r", rows, np.triu(V @ V.T, 1), rows)
        for intercept, coef, V in model.draws_
    ]
    assert_allclose(model.predict_proba(rows)[:, 1], ndtr(scores).mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("name", ["mcmc", "als", "sgd", "field-aware"])
def test_the_sampling_rate_adds_its_logarithm_to_the_log_odds(name):
    plain, corrected = (
        make_model(name, negative_sampling_rate=rate).fit(X[:3000], Y[:3000]) for rate in (1, 0.2)
    )
    expected = plain.decision_function(X_TEST) + np.log(0.2)
    assert_allclose(corrected.decision_function(X_TEST), expected, atol=1e-5)


@pytest.mark.parametrize("solver", ["auto", "als", "sgd"])
def test_predictions_are_for_the_population_after_updates_at_other_rates(solver):
    rows, _, log_odds = make_clicks(10_000, 9, intercept=-3)

    def assert_predicts_the_population(model):
        mean = model.predict_proba(rows)[:, 1].mean()
        assert mean == pytest.approx(expit(log_odds).mean(), rel=0.15)

    model = inshi.FMClassifier(3, solver=solver, negative_sampling_rate=0.25, random_state=0)
    assert_predicts_the_population(model.fit(*sample_negatives(0.25, 30_000, 1)))
    updated = clone(model).set_params(solver="auto", negative_sampling_rate=0.1)
    assert_predicts_the_population(updated.fit(*sample_negatives(0.1, 3000, 2), init_model=model))
    updated.set_params(negative_sampling_rate=0.5)
    assert_predicts_the_population(updated.partial_fit(*sample_negatives(0.5, 3000, 3)))


@pytest.mark.parametrize("name", ["mcmc", "als", "sgd"])
def test_a_warm_start_keeps_the_calibration(name):
    model = make_model(name).fit(X, Y)
    slope = compute_test_slope(model)
    rows, labels, _ = make_clicks(300, seed=2)
    updated = clone(model).set_params(solver="auto").fit(rows, labels, init_model=model)
    assert compute_test_slope(updated) == pytest.approx(slope, abs=0.1)


def test_a_stream_is_calibrated(tmp_path):
    dump_svmlight_file(X, Y.astype(int), str(tmp_path / "rows.txt"))
    model = make_model("sgd").fit(inshi.read_stream(tmp_path / "rows.txt"))
    assert compute_test_slope(model) == pytest.approx(1, abs=SLOPE_TOLERANCE)


def test_the_standard_deviation_is_that_of_the_corrected_probability():
    plain, corrected = (
        make_model("mcmc", calibrate=False, negative_sampling_rate=rate).fit(X, Y)
        for rate in (1, 0.1)
    )
    probability = plain.predict_proba(X_TEST[:100])[:, 1]
    derivative = 0.1 / (1 - 0.9 * probability) ** 2
    expected = derivative * plain.predict(X_TEST[:100], return_std=True)[1]
    assert_allclose(corrected.predict(X_TEST[:100], return_std=True)[1], expected, rtol=1e-6)


@pytest.mark.parametrize("name", ["mcmc", "als", "sgd"])
def test_files_cpp_and_onnx_give_the_calibrated_probabilities(name, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = make_model(name, negative_sampling_rate=0.3).fit(convert_to_frame(X), Y)
    frame = convert_to_frame(X_TEST[:20])
    expected = model.predict_proba(frame)[:, 1]
    model.save(tmp_path / "model")
    assert_array_equal(inshi.load(tmp_path / "model").predict_proba(frame)[:, 1], expected)
    assert sum(model.explain(frame[:1]).values()) == pytest.approx(
        model.decision_function(frame[:1])[0], abs=1e-5
    )
    session = onnxruntime.InferenceSession(inshi.to_onnx(model).SerializeToString())
    inputs = {column: frame[column].to_numpy(object) for column in frame}
    assert_allclose(session.run(None, inputs)[0], expected, rtol=1e-5)
    if "INSHI_PROBE" in os.environ:
        served = predict_with_cpp(tmp_path / "model", frame.to_dict("records"))
        assert_allclose(served, expected, rtol=1e-5)


def test_a_chain_resumes_from_a_checkpoint_while_labels_are_hidden(tmp_path):
    def interrupt(record):
        if record["epoch"] == 30:
            raise KeyboardInterrupt

    model = make_model("mcmc")
    checkpoint = inshi.Checkpoint(tmp_path / "state", every=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:4000], Y[:4000], callbacks=[checkpoint, interrupt])
    resumed = clone(model).fit(X[:4000], Y[:4000], callbacks=checkpoint)
    expected = model.set_params(n_jobs=2).fit(X[:4000], Y[:4000]).decision_function(X_TEST)
    assert_array_equal(resumed.decision_function(X_TEST), expected)


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        *(
            ({"negative_sampling_rate": rate, "solver": solver}, ValueError, "above 0 and at most")
            for rate in (0, -1, 1.5, np.nan)
            for solver in ("sgd", "mcmc")
        ),
        ({"negative_sampling_rate": "half"}, TypeError, "negative_sampling_rate must be a number"),
        ({"negative_sampling_rate": 0.5, "loss": "hinge"}, ValueError, "needs the logistic loss"),
        ({"calibrate": "yes"}, ValueError, "calibrate must be one of"),
    ],
)
def test_invalid_parameters_are_rejected(parameters, error, message):
    with pytest.raises(error, match=message):
        inshi.FMClassifier(**parameters).fit(X[:50], Y[:50])
