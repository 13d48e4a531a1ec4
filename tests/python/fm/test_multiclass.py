"""More than two classes, against a planted softmax model, binary fits and a generic optimizer."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax, softmax
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file

import inshi
from inshi import FFMClassifier, FMClassifier, _core
from inshi.data import as_blocks
from planted import make_classes

SHORT = {"max_iter": 8, "early_stopping": False, "random_state": 0}


def compute_excess_loss(model, encode=lambda X: X):
    """Return the divergence from the true probabilities, as a fraction of a constant's."""
    X, _, expected = make_classes(1000, seed=9)
    null_divergence = entropy(expected, expected.mean(axis=0), axis=1).mean()
    return entropy(expected, model.predict_proba(encode(X)), axis=1).mean() / null_divergence


@pytest.fixture(scope="module")
def fitted():
    return FMClassifier(2, n_draws=8, max_iter=60, random_state=0).fit(*make_classes(2000)[:2])


@pytest.mark.parametrize(
    "model",
    [
        FMClassifier(4),
        FMClassifier(4, solver="als", regularization=2),
        FMClassifier(4, solver="sgd"),
        FFMClassifier(),
    ],
    ids=["mcmc", "als", "sgd", "field-aware"],
)
def test_defaults_recover_a_planted_model(model):
    X, y, _ = make_classes(4500)
    model = clone(model).set_params(max_iter=50, random_state=0).fit(X, y)
    assert compute_excess_loss(model) < 0.06
    probabilities = model.predict_proba(X)
    assert_allclose(probabilities, softmax(model.decision_function(X), axis=1))
    assert_allclose(np.log(probabilities), model.predict_log_proba(X), atol=1e-12)
    assert_array_equal(model.predict(X), model.classes_[probabilities.argmax(axis=1)])


def test_uncalibrated_model_normalizes_the_binary_models():
    X, y, _ = make_classes(300)
    model = FMClassifier(2, calibrate=False, class_weight={"b": 3}, **SHORT).fit(X, y)
    binary_models = [
        clone(model).set_params(class_weight=None).fit(X, y == label, np.where(y == "b", 3, 1))
        for label in "abcd"
    ]
    expected = np.column_stack([binary.predict_proba(X)[:, 1] for binary in binary_models])
    assert_allclose(model.predict_proba(X), expected / expected.sum(axis=1, keepdims=True))
    for name in ("intercept_", "coef_", "factors_", "centres_"):
        assert_array_equal(getattr(model, name), [getattr(each, name) for each in binary_models])
    losses = [binary.history_[-1]["train_loss"] for binary in binary_models]
    assert model.history_[-1] == {"epoch": 8, "train_loss": pytest.approx(np.mean(losses))}


def test_softmax_layer_minimizes_the_penalized_log_loss():
    rng = np.random.default_rng(0)
    margins, weights = rng.normal(-1, 2, (200, 3)), rng.uniform(0, 5, 200)
    y = (margins[:, [1, 1, 2]] + rng.gumbel(size=margins.shape)).argmax(axis=1)
    pair_precision = 2 * np.average((margins**2).sum(axis=1), weights=weights)
    precisions = np.repeat([pair_precision, 10, 1], [9, 3, 2])

    def compute_scores(parameters):
        coefficients = parameters[:9].reshape(3, 3) + parameters[12] * np.eye(3)
        return margins @ coefficients + parameters[9:12] + (1 + parameters[13]) * log_expit(margins)

    def compute_objective(parameters):
        losses = -log_softmax(compute_scores(parameters), axis=1)[np.arange(200), y]
        return losses @ weights / weights.mean() + precisions @ parameters**2 / 2

    rows = _core.Dataset(as_blocks([(margins, None)]), y.astype(float), weights)
    actual = _core.fit_softmax_layer(margins, rows, 1).compute_scores(margins, 1)
    assert_allclose(actual, compute_scores(minimize(compute_objective, np.zeros(14)).x), atol=1e-3)


def test_result_does_not_depend_on_the_thread_count(fitted):
    X, y, _ = make_classes(2000)
    assert_array_equal(
        clone(fitted).set_params(n_jobs=3).fit(X, y).predict_proba(X), fitted.predict_proba(X)
    )


def test_explanation_sums_to_the_score_of_its_class(fitted):
    X = make_classes(50)[0]
    scores = fitted.decision_function(X[:1])[0]
    assert fitted.explain(X[:1]).score == pytest.approx(scores.max())
    assert [fitted.explain(X[:1], label).score for label in "abcd"] == pytest.approx(scores)
    assert fitted.interactions(X)[0][:2] == ("user", "item")
    assert np.shape([[draw.coef for draw in draws] for draws in fitted.draws_]) == (4, 8, 16)


def test_copies_predict_the_same(fitted, tmp_path):
    X = make_classes(50)[0]
    fitted.save(tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(fitted)), inshi.load(tmp_path / "model", mmap=True)):
        assert_array_equal(copy.predict_proba(X), fitted.predict_proba(X))
    compressed = fitted.compress(8)
    assert compressed.factors_.shape == (4, 16, 8)
    assert compute_excess_loss(compressed) < 1.3 * compute_excess_loss(fitted)


def test_further_training_improves_the_model_and_adds_ids(fitted):
    X, y, _ = make_classes(4000, seed=2)
    X.loc[:9, "user"] = "new"
    before = fitted.predict_proba(X)
    for updated in (
        clone(fitted).fit(X, y, init_model=fitted),
        pickle.loads(pickle.dumps(fitted)).partial_fit(X, y),
    ):
        assert updated.coef_.shape == (4, 17)
        assert compute_excess_loss(updated) < compute_excess_loss(fitted)
    assert_array_equal(fitted.predict_proba(X), before)


def test_partial_fit_learns_classes_that_the_first_batch_lacks():
    X, y, _ = make_classes(10_000)
    model = FMClassifier(4, random_state=0).partial_fit(X[y == "a"][:50], ["a"] * 50, list("dcba"))
    for start in range(0, len(y), 1000):
        model.partial_fit(X[start : start + 1000], y[start : start + 1000])
    assert model.n_iter_ == 11
    assert compute_excess_loss(model) < 0.1
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="y has 'e' at row 1"):
        model.partial_fit(X[:2], ["a", "e"])
    assert_array_equal(model.predict_proba(X), before)


def test_streams_match_memory(tmp_path):
    X, y, _ = make_classes(4000)
    model = FMClassifier(4, solver="sgd", class_weight={"c": 3}, random_state=0)
    expected = clone(model).fit(X, y)
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    actual = clone(model).fit(inshi.read_stream(tmp_path / "rows.csv"))
    assert np.abs(actual.predict_proba(X) - expected.predict_proba(X)).mean() < 0.02

    matrix, labels = expected.encoder_.transform(X), expected.classes_.searchsorted(y) - 1
    dump_svmlight_file(matrix[:3000], labels[:3000], str(tmp_path / "rows.txt"))
    stream = inshi.read_stream(tmp_path / "rows.txt")
    model.set_params(class_weight={1: 3}).fit(stream, eval_set=(matrix[3000:], labels[3000:]))
    assert model.classes_.tolist() == [-1, 0, 1, 2]
    assert np.abs(model.predict_proba(matrix) - expected.predict_proba(X)).mean() < 0.04


def test_callbacks_receive_each_class_in_turn():
    X, y, _ = make_classes(300)
    records = []

    def stop_after_two(record):
        records.append(record)
        return record["epoch"] == 2

    model = FMClassifier(2, **SHORT).fit(X, y, eval_set=(X, y), callbacks=stop_after_two)
    assert [record["class_index"] for record in records] == [0, 0, 1, 1, 2, 2, 3, 3]
    expected = np.mean([record["validation_log_loss"] for record in records[1::2]])
    assert model.history_[-1]["validation_log_loss"] == pytest.approx(expected)


def test_interrupted_fit_resumes_from_its_checkpoints(tmp_path):
    X, y, _ = make_classes(300)
    model = FMClassifier(2, **SHORT)
    checkpoint = inshi.Checkpoint(tmp_path / "fit[1]", every=0)

    def interrupt(record):
        if (record["class_index"], record["epoch"]) == (2, 5):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), checkpoint:
        model.fit(X, y, callbacks=[checkpoint, interrupt])
    assert len(list(tmp_path.iterdir())) == 3
    with pytest.raises(ValueError, match="other data"):
        model.fit(X[1:], y[1:], callbacks=checkpoint)
    with checkpoint:
        model.fit(X, y, callbacks=checkpoint)
    assert not list(tmp_path.iterdir())
    assert_array_equal(model.predict_proba(X), clone(model).fit(X, y).predict_proba(X))


def test_classes_of_one_row_get_finite_probabilities():
    model = FMClassifier(2, **SHORT).fit(np.eye(3), ["a", "b", "c"])
    assert model.predict_proba(np.eye(3)).min() > 0.01


def test_draws_are_fewer_if_the_model_would_be_very_large():
    assert _core.limit_draw_count(1000, 16, 10) is None
    assert _core.limit_draw_count(30_000, 15, 10) == 256e6 // (30_000 * 16 * 4 * 10)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.arange(2000) / 7, {}, "y is continuous"),
        (np.arange(2000), {}, "limit of 1,000 classes: use a regressor"),
        (np.arange(60) % 40, {}, "40 distinct numbers in 60 rows"),
        ([0, 1, 2], {"negative_sampling_rate": 0.5}, "negative_sampling_rate is for two classes"),
    ],
)
def test_unsuitable_targets_are_rejected(y, options, message):
    with pytest.raises(ValueError, match=message):
        FMClassifier(**options).fit(np.ones((len(y), 1)), y)


def test_unsupported_requests_are_rejected(fitted):
    X = make_classes(1)[0]
    with pytest.raises(ValueError, match="return_std is for two classes, but the model has 4"):
        fitted.predict(X, return_std=True)
    with pytest.raises(ValueError, match="label must be one of"):
        fitted.explain(X, "e")
