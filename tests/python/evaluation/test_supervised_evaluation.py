"""`inshi.evaluate` and `inshi.compare` for regressors and classifiers."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics

import inshi
from inshi.metrics import SUPERVISED_METRICS
from planted import make_regression

X, Y = make_regression(200, 4)
WEIGHTS = np.arange(200) % 3
LABELS = np.where(Y > 2, "yes", "no")
FRAME = pd.DataFrame(X, columns=list("abcd"))


def make_classifier(loss="logistic"):
    return inshi.FMClassifier(2, loss=loss, max_iter=3, random_state=0)


def test_regression_metrics_agree_with_their_definitions():
    model = inshi.Ridge().fit(X, Y)
    errors = model.predict(X) - Y
    evaluation = inshi.evaluate(model, (X, Y, WEIGHTS))
    assert evaluation.row_count == 200
    assert evaluation == pytest.approx(
        {
            "rmse": np.sqrt(np.average(errors**2, weights=WEIGHTS)),
            "mae": np.average(np.abs(errors), weights=WEIGHTS),
            "r2": model.score(X, Y, WEIGHTS),
        }
    )


def test_objective_selects_the_metrics():
    model = make_classifier("hinge").fit(X, LABELS)
    assert list(inshi.evaluate(model, (X, LABELS))) == ["auc", "accuracy"]
    with pytest.raises(ValueError, match="metric must be one of 'auc', 'accuracy', got 'log_loss'"):
        inshi.evaluate(model, (X, LABELS), "log_loss")


@pytest.mark.parametrize(
    "features",
    [X, sparse.csr_array(X), FRAME, pa.table(FRAME)],
    ids=lambda data: type(data).__name__,
)
def test_compare_splits_any_input_alike_and_fits_copies(features):
    model = inshi.Ridge()
    comparison = inshi.compare([model], (features, Y, WEIGHTS))
    assert list(comparison.to_pandas().index) == ["Ridge", "constant"]
    assert comparison["Ridge"].row_count == 40
    assert comparison["Ridge"] == pytest.approx(inshi.compare(model, (X, Y, WEIGHTS))["Ridge"])
    assert hasattr(comparison.models["Ridge"], "coef_")
    assert not hasattr(model, "coef_")


def test_compare_has_a_constant_baseline_and_nan_for_a_metric_that_does_not_apply():
    models = {"logistic": make_classifier(), "hinge": make_classifier("hinge")}
    comparison = inshi.compare(models, (X[:150], LABELS[:150]), (X[150:], LABELS[150:]))
    probabilities = np.full(50, np.mean(LABELS[:150] == "yes"))
    expected = metrics.log_loss(LABELS[150:], probabilities)
    assert comparison["constant"]["log_loss"] == pytest.approx(expected)
    assert comparison["constant"]["auc"] == 0.5
    assert np.isnan(comparison["hinge"]["log_loss"])


def test_invalid_arguments_are_named():
    model = make_classifier().fit(X, LABELS)
    with pytest.raises(TypeError, match=r"test must be \(X, y\)"):
        inshi.evaluate(model, FRAME)
    with pytest.raises(ValueError, match="200 rows in X, but 10 in y"):
        inshi.evaluate(model, (X, LABELS[:10]))
    with pytest.raises(ValueError, match="y has 'maybe' at row 1"):
        inshi.evaluate(model, (X[:2], ["no", "maybe"]))
    with pytest.raises(ValueError, match="min_rating applies only to recommenders"):
        inshi.evaluate(model, (X, LABELS), min_rating=0)
    with pytest.raises(ValueError, match="classifiers cannot be compared with regressors"):
        inshi.compare([model, inshi.Ridge()], (X, Y))
    with pytest.raises(ValueError, match="recommenders cannot be compared"):
        inshi.compare([model, inshi.NMF()], (X, Y))


@pytest.mark.parametrize("has_weights", [False, True])
def test_metrics_equal_scikit_learns_with_ties_and_constant_targets(has_weights):
    random = np.random.default_rng(0)
    weights = random.integers(3, size=50).astype(float) if has_weights else None
    counts = random.poisson(1, (50, 3)) * [1.0, 1, 0]
    means = random.integers(1, 4, (50, 3)).astype(float)
    cases = [
        ("rmse", metrics.root_mean_squared_error, counts, means),
        ("mae", metrics.mean_absolute_error, counts, means),
        ("r2", metrics.r2_score, counts, means),
        ("r2", metrics.r2_score, counts, counts),
        ("poisson_deviance", metrics.mean_poisson_deviance, counts[:, 0], means[:, 0]),
        ("auc", metrics.roc_auc_score, np.sign(counts[:, 0]), means[:, 0]),
    ]
    for name, compute_expected, y, predictions in cases:
        expected = compute_expected(y, predictions, sample_weight=weights)
        assert SUPERVISED_METRICS[name](y, predictions, weights) == pytest.approx(expected)


def test_invalid_test_rows_are_rejected():
    model = inshi.Ridge().fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="y is NaN or infinite at row 1"):
        inshi.evaluate(model, ([[0], [1]], [0, np.nan]))
    with pytest.raises(ValueError, match=r"2 rows, but weights of shape \(1,\)"):
        inshi.evaluate(model, ([[0], [1]], [0, 1], [1]))
    with pytest.raises(ValueError, match=r"y has shape \(2, 2\)"):
        inshi.evaluate(model, ([[0], [1]], np.eye(2)))
