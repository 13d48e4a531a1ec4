"""The Poisson loss, against scikit-learn, finite differences and a planted model."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_absolute_error, mean_poisson_deviance

import inshi
from inshi import FFMRegressor, FMRegressor
from workloads import make_one_hot

ID_COUNT = 30
UNTIL_CONVERGED = {"max_iter": 3000, "early_stopping": False, "random_state": 0}


def make_counts(row_count, mean=3.0, seed=0):
    """Return one-hot users and items, their counts, and the true means, which have rank 2."""
    parameters = np.random.default_rng(0).normal(0, 0.6, (2 * ID_COUNT, 3))
    rng = np.random.default_rng(seed + 1)
    columns = rng.integers(ID_COUNT, size=(row_count, 2)) + ID_COUNT * np.arange(2)
    users, items = parameters[columns.T]
    means = np.exp(users[:, 0] + items[:, 0] + np.sum(users[:, 1:] * items[:, 1:], axis=1))
    means *= mean / 1.6
    return make_one_hot(columns, 2 * ID_COUNT), rng.poisson(means).astype(float), means


def compute_excess_deviance(model, mean=3.0):
    """Return the model's test deviance above the true means', as a fraction of a constant's."""
    X, _, means = make_counts(4000, mean, seed=1)
    null_deviance = mean_poisson_deviance(means, np.full_like(means, means.mean()))
    return mean_poisson_deviance(means, model.predict(X)) / null_deviance


@pytest.fixture(scope="module")
def fitted():
    X, y, _ = make_counts(6000)
    return FMRegressor(4, loss="poisson", random_state=0).fit(X, y)


@pytest.mark.parametrize("target_scale", [0.01, 1, 1000])
def test_rank_zero_matches_poisson_regressor(target_scale):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4)) * [1, 3, 0.2, 1] + [0, 10, 0, -2]
    y = target_scale * rng.poisson(np.exp(X @ [0.5, -0.1, 1, 0] + 2))
    weights = rng.uniform(0.5, 4, 300)
    penalty = 100 * target_scale
    model = FMRegressor(0, loss="poisson", regularization=penalty, **UNTIL_CONVERGED)
    reference = PoissonRegressor(alpha=penalty / weights.sum(), solver="newton-cholesky", tol=1e-9)
    assert_allclose(model.fit(X, y, weights).coef_, reference.fit(X, y, weights).coef_, atol=5e-3)
    assert_allclose(model.predict(X), reference.predict(X), rtol=0.01)


def test_fit_is_a_stationary_point_by_finite_differences():
    X, y, _ = make_counts(2000)
    X = X.toarray()
    penalty = 20
    model = FMRegressor(2, loss="poisson", regularization=penalty, **UNTIL_CONVERGED).fit(X, y)

    def compute_loss(factors):
        pairs = ((X @ factors) ** 2 - X**2 @ factors**2).sum(axis=1) / 2
        scores = model.intercept_ + X @ model.coef_ + pairs
        return np.sum(np.exp(scores) - y * scores)

    factors = model.factors_.astype(float)
    steps = 1e-5 * np.eye(factors.size).reshape(-1, *factors.shape)
    gradient = [(compute_loss(factors + h) - compute_loss(factors - h)) / 2e-5 for h in steps]
    penalty_gradient = penalty * factors.ravel()
    assert np.abs(gradient + penalty_gradient).max() < 0.05 * np.abs(penalty_gradient).max()


@pytest.mark.parametrize(("mean", "max_excess"), [(0.2, 0.25), (3, 0.04), (1e5, 0.002)])
@pytest.mark.parametrize(
    "model",
    [FMRegressor(), FMRegressor(4, degree=3), FFMRegressor()],
    ids=["pairs", "degree 3", "field-aware"],
)
def test_defaults_recover_a_planted_model(model, mean, max_excess):
    X, y, _ = make_counts(10_000, mean)
    model = clone(model).set_params(loss="poisson", random_state=0).fit(X, y)
    assert model.solver_ == "sgd"
    assert "validation_poisson_deviance" in model.history_[0]
    assert compute_excess_deviance(model, mean) < max_excess
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.03)


@pytest.mark.parametrize(
    ("metric", "reference"),
    [("poisson_deviance", mean_poisson_deviance), ("mae", mean_absolute_error)],
)
def test_validation_metric_is_in_the_units_of_the_target(simd, metric, reference):
    X, y, _ = make_counts(1000)
    X_validation, y_validation, _ = make_counts(1000, seed=1)
    weights = np.random.default_rng(0).random(1000)
    model = FMRegressor(2, loss="poisson", regularization=1, early_stopping=metric, random_state=0)
    model.fit(X, y, eval_set=(X_validation, y_validation, weights))
    expected = reference(y_validation, model.predict(X_validation), sample_weight=weights)
    best = model.history_[model.best_iteration_ - 1]
    assert best[f"validation_{metric}"] == pytest.approx(expected, rel=1e-4)


def test_training_loss_is_half_the_deviance():
    X, y, _ = make_counts(2000)
    model = FMRegressor(2, loss="poisson", max_iter=50, early_stopping=False, random_state=0)
    deviance = mean_poisson_deviance(y, model.fit(X, y).predict(X))
    assert model.history_[-1]["train_loss"] == pytest.approx(deviance / 2, rel=0.02)


def test_partial_fit_converges_after_a_batch_of_zeros():
    X, y, _ = make_counts(30_000)
    model = FMRegressor(4, loss="poisson", random_state=0).partial_fit(X[:5], np.zeros(5))
    for start in range(0, len(y), 500):
        model.partial_fit(X[start : start + 500], y[start : start + 500])
    assert compute_excess_deviance(model) < 0.05


def test_warm_start_improves_the_model(fitted):
    X, y, _ = make_counts(2000, seed=2)
    updated = clone(fitted).fit(X, y, init_model=fitted)
    assert updated.n_iter_ == 1
    assert compute_excess_deviance(updated) < compute_excess_deviance(fitted)


def test_training_cannot_resume_with_another_loss(fitted):
    X, y, _ = make_counts(100)
    message = "loss='squared', since the model was fitted with 'poisson'"
    with pytest.raises(ValueError, match=message):
        FMRegressor(4).fit(X, y, init_model=fitted)
    with pytest.raises(ValueError, match=message):
        pickle.loads(pickle.dumps(fitted)).set_params(loss="squared").partial_fit(X, y)


def test_explanation_sums_to_the_log_of_the_prediction(fitted):
    row = make_counts(1)[0]
    assert fitted.explain(row).score == pytest.approx(np.log(fitted.predict(row)[0]), abs=1e-5)


def test_saved_model_keeps_its_fitted_loss(fitted, tmp_path):
    X = make_counts(100)[0]
    model = pickle.loads(pickle.dumps(fitted)).set_params(loss="squared")
    model.save(tmp_path / "model")
    loaded = inshi.load(tmp_path / "model")
    assert loaded.loss == "poisson"
    assert_array_equal(loaded.predict(X), fitted.predict(X))
    assert_array_equal(model.predict(X), fitted.predict(X))


def test_stream_matches_memory(fitted, tmp_path):
    X, y, _ = make_counts(6000)
    dump_svmlight_file(X, y, str(tmp_path / "counts.txt"))
    streamed = clone(fitted).fit(inshi.read_stream(tmp_path / "counts.txt"))
    assert compute_excess_deviance(streamed) < 1.2 * compute_excess_deviance(fitted)


def test_negative_target_error_names_its_row(tmp_path):
    X, y, _ = make_counts(50)
    invalid_y = np.where(np.arange(50) == 37, -2, y)
    dump_svmlight_file(X, invalid_y, str(tmp_path / "counts.txt"))
    (tmp_path / "counts.csv").write_text(
        "x,y\n" + "".join(f"{row % 3},{target}\n" for row, target in enumerate(invalid_y))
    )
    model = FMRegressor(loss="poisson")
    message = "y is negative at row 37: -2, but the poisson loss needs non-negative targets"
    for call in (
        lambda: model.fit(X, invalid_y),
        lambda: model.partial_fit(X, invalid_y),
        lambda: model.fit(X, y, eval_set=(X, invalid_y)),
        lambda: model.fit(inshi.read_stream(tmp_path / "counts.txt")),
        lambda: model.fit(inshi.read_stream(tmp_path / "counts.csv")),
    ):
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "als"}, "poisson loss needs solver='sgd'"),
        ({"solver": "mcmc"}, "poisson loss needs solver='sgd'"),
        ({"early_stopping": "auc"}, "early_stopping must be one of .*'poisson_deviance'"),
        ({"loss": "logistic"}, "loss must be one of 'squared', 'poisson'"),
    ],
)
def test_unsupported_options_are_rejected(options, message):
    X, y, _ = make_counts(50)
    with pytest.raises(ValueError, match=message):
        FMRegressor(**{"loss": "poisson", **options}).fit(X, y)


@pytest.mark.parametrize("count", [0, 7])
def test_constant_target_is_predicted(count):
    X = make_counts(1000)[0]
    model = FMRegressor(loss="poisson", random_state=0).fit(X, np.full(1000, count))
    assert_allclose(model.predict(X), count, rtol=1e-3, atol=1e-3)


def test_extreme_values_give_finite_predictions():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = rng.poisson(np.exp(X[:, 0]))
    y[0] = 10**6
    model = FMRegressor(loss="poisson", random_state=0).fit(X, y)
    assert np.isfinite([record["train_loss"] for record in model.history_]).all()
    predictions = model.predict(1e6 * X)
    assert predictions.min() > 0
    assert predictions.max() < np.finfo(np.float32).max
