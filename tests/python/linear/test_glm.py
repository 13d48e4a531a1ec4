"""The generalized linear models at given α: optimality, independent references and bad input."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import inshi
from glm_problems import FAMILIES, compute_score_gradients, make_glm, make_problem
from planted import LAYOUTS

TIGHT = {"tol": 1e-13}
GROUPS = np.arange(12) // 3
PENALTIES = {
    "lasso": {},
    "elastic net": {"l1_ratio": 0.4, "standardize": True},
    "ridge": {"l1_ratio": 0},
    "no intercept": {"fit_intercept": False},
    "factors": {"penalty_factor": np.arange(12) % 3},
    "bounds": {"bounds": (np.tile([0, -np.inf, -0.05], 4), np.tile([0.1, 0, np.inf], 4))},
    "group lasso": {"feature_groups": GROUPS},
    "group elastic net": {"feature_groups": GROUPS, "l1_ratio": 0.5, "standardize": True},
}


def compute_optimality_error(gradients, coefs, alpha, options):
    """Return how far a proximal gradient step moves `coefs`, which is zero only at the optimum."""
    l1_ratio = options.get("l1_ratio", 1)
    strengths = alpha * options.get("penalty_factor", np.ones(len(coefs)))
    moved = coefs - gradients - (1 - l1_ratio) * strengths * coefs
    groups = options.get("feature_groups", np.arange(len(coefs)))
    norms = np.sqrt(np.bincount(groups, moved**2))[groups]
    thresholds = l1_ratio * strengths * np.sqrt(np.bincount(groups))[groups]
    moved *= np.maximum(1 - thresholds / np.maximum(norms, 1e-300), 0)
    return np.abs(np.clip(moved, *options.get("bounds", (None, None))) - coefs).max()


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("family", FAMILIES)
def test_paths_satisfy_the_optimality_conditions(family, penalty):
    options = PENALTIES[penalty]
    seed = FAMILIES.index(family) + 10 * list(PENALTIES).index(penalty)
    X, y = make_problem(family, 30 + 10 * (seed % 7), 12, seed)
    random = np.random.default_rng(seed)
    weights = random.integers(1, 4, len(X)).astype(float)
    offsets = random.normal(0, 0.3, (len(X), 3 if family == "multinomial" else 1))
    strata = np.arange(len(X)) % 2 if family == "cox" else None
    arguments = {"sample_weight": weights, "offset": offsets, "strata": strata}
    path = inshi.glm_path(X, y, family=family, alphas=4, eps=0.05, **arguments, **options, **TIGHT)

    scales = np.ones(12)
    if options.get("standardize"):
        scales = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal())
    for index, alpha in enumerate(path.alphas):
        coefs = np.atleast_2d(path.coefs[..., index])
        scores = X @ coefs.T + path.intercepts[..., index] + offsets
        gradients = compute_score_gradients(family, scores, y, weights, strata) / weights.sum()
        if options.get("fit_intercept", True):
            assert_allclose(gradients.sum(axis=0), 0, atol=1e-6)
        for by_column, output_coefs in zip(gradients.T @ X, coefs, strict=True):
            error = compute_optimality_error(
                by_column / scales, output_coefs * scales, alpha, options
            )
            assert error < 1e-6
    assert path.coefs[..., -1].any()
    if penalty in ("lasso", "elastic net", "group lasso"):
        assert not path.coefs[..., 0].any()


@pytest.mark.parametrize("family", FAMILIES[1:])
@pytest.mark.parametrize("shape", [(200, 8), (30, 90)])
def test_default_fits_reach_their_tolerance_and_the_gap_bounds_the_error(family, shape):
    X, y = make_problem(family, *shape)
    paths = [
        inshi.glm_path(X, y, family=family, alphas=8, eps=0.02, tol=tol) for tol in (1e-4, 1e-11)
    ]
    loose, tight = (
        path.deviances / 2 + path.alphas * np.atleast_2d(path.l1_norms).sum(axis=0)
        for path in paths
    )
    assert (paths[0].gaps <= 1e-4 * paths[0].null_deviance / 2).all()
    assert (loose - tight <= paths[0].gaps + 1e-12).all()
    assert np.isfinite(make_glm(family).fit(X, y).dual_gap_)


@pytest.mark.parametrize(
    ("family", "name", "options"),
    [
        ("binomial", "LogisticRegression", {"class_weight": "balanced"}),
        ("binomial", "LogisticRegression", {"alpha": 3, "l1_ratio": 1, "fit_intercept": False}),
        ("multinomial", "LogisticRegression", {"class_weight": {2: 3}}),
        ("multinomial", "LogisticRegression", {"alpha": 2, "l1_ratio": 0.5}),
        ("poisson", "PoissonRegressor", {}),
        ("poisson", "PoissonRegressor", {"alpha": 0.1, "l1_ratio": 1}),
        ("gamma", "GammaRegressor", {"alpha": 0.1, "l1_ratio": 0.3}),
        ("gaussian", "TweedieRegressor", {}),
        ("tweedie", "TweedieRegressor", {"power": 1.3, "alpha": 0.1}),
        ("gamma", "TweedieRegressor", {"power": 3, "alpha": 0.1}),
        ("gamma", "TweedieRegressor", {"link": "log"}),
    ],
)
def test_scikit_learn_code_gives_the_same_results(family, name, options):
    X, y = make_problem(family)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    expected = getattr(linear_model, name)(**options, tol=1e-10, max_iter=1000).fit(X, y, weights)
    model = getattr(inshi, name)(**options, **TIGHT).fit(X, y, weights)
    for attribute in ("coef_", "intercept_"):
        assert_allclose(
            getattr(model, attribute), getattr(expected, attribute), atol=2e-5, strict=True
        )
    assert np.shape(model.n_iter_) == np.shape(expected.n_iter_)
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        if hasattr(expected, method):
            assert_allclose(
                getattr(model, method)(X), getattr(expected, method)(X), atol=2e-4, strict=True
            )
    assert model.score(X, y, weights) == pytest.approx(expected.score(X, y, weights), abs=1e-5)


def test_c_is_the_reciprocal_of_alpha():
    X, y = make_problem("binomial")
    for C, alpha in ((0.25, 4), (np.inf, 0)):
        expected = inshi.LogisticRegression(alpha=alpha).fit(X, y).coef_
        assert_array_equal(inshi.LogisticRegression(C=C).fit(X, y).coef_, expected)


def fit_statsmodels(family, X, y, offsets, strata):
    """Return the parameters, standard errors and p-values, with any intercept first."""
    if family == "cox":
        result = sm.PHReg(y[:, 0], X, y[:, 1], strata=strata, offset=offsets, ties="efron").fit()
        return result.params, result.bse, result.pvalues
    log = sm.families.links.Log()
    distribution = {
        "gaussian": sm.families.Gaussian(),
        "binomial": sm.families.Binomial(),
        "poisson": sm.families.Poisson(),
        "gamma": sm.families.Gamma(log),
        "tweedie": sm.families.Tweedie(log, 1.5),
    }[family]
    has_dispersion = family not in ("binomial", "poisson")
    model = sm.GLM(y, sm.add_constant(X), distribution, offsets)
    result = model.fit(tol=1e-13, use_t=has_dispersion)
    return result.params, result.bse, result.pvalues


@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "multinomial"])
def test_unpenalized_fit_matches_statsmodels(family):
    X, y = make_problem(family, 120, 4)
    offsets = np.sin(np.arange(120)) / 3
    strata = np.arange(120) % 3
    arguments = {"strata": strata} if family == "cox" else {}
    table = (
        make_glm(family, alpha=0, **TIGHT).fit(X, y, offset=offsets, **arguments).get_coef_table()
    )
    expected = fit_statsmodels(family, X, y, offsets, strata)
    assert_allclose(table[["coef", "standard_error", "p_value"]].T, expected, 1e-4, 1e-6)


def test_unpenalized_multinomial_fit_matches_statsmodels():
    X, y = make_problem("multinomial", 150, 3)
    table = make_glm("multinomial", alpha=0, **TIGHT).fit(X, y).get_coef_table()
    result = sm.MNLogit(y, sm.add_constant(X)).fit(disp=False)
    # statsmodels fixes the first class at zero, and inshi the mean of the classes.
    centering = np.kron((np.eye(3) - 1 / 3)[:, 1:], np.eye(4))
    covariance = centering @ result.cov_params() @ centering.T
    assert_allclose(table["coef"], centering @ result.params.T.ravel(), atol=1e-6)
    assert_allclose(table["standard_error"], np.sqrt(covariance.diagonal()), 1e-5)
    assert table.index.names == ["class", "feature"]


@pytest.mark.parametrize("family", FAMILIES)
def test_integer_weights_equal_repeated_rows_including_the_grid(family):
    X, y = make_problem(family)
    weights = np.arange(len(X)) % 4
    options = {"family": family, "alphas": 5, "eps": 0.05, "standardize": True, **TIGHT}
    weighted = inshi.glm_path(X, y, sample_weight=weights, **options)
    repeated = inshi.glm_path(X.repeat(weights, axis=0), y.repeat(weights, axis=0), **options)
    assert_allclose(weighted.alphas, repeated.alphas)
    assert_allclose(weighted.coefs, repeated.coefs, atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_layout_and_thread_count_gives_the_same_fit(family):
    X, y = make_problem(family)
    model = make_glm(family, alpha=0.05, l1_ratio=0.8, feature_groups=np.arange(6) // 2, **TIGHT)
    expected = clone(model).set_params(n_jobs=1).fit(X, y).coef_
    assert_array_equal(clone(model).set_params(n_jobs=3).fit(X, y).coef_, expected)
    for convert in LAYOUTS.values():
        assert_allclose(model.fit(convert(X), y).coef_, expected, atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_path_predicts_as_the_model_at_each_alpha(family):
    X, y = make_problem(family)
    path = inshi.glm_path(X, y, family=family, alphas=[0.1, 0.02], l1_ratio=0.5, **TIGHT)
    is_classifier = family in ("binomial", "multinomial")
    model = make_glm(family, alpha=0.02 * (len(X) if is_classifier else 1), l1_ratio=0.5, **TIGHT)
    model.fit(X, y)
    expected = model.predict_proba(X) if is_classifier else model.predict(X)
    actual = path.predict(sparse.csr_array(X))[..., 1]
    assert_allclose(actual, expected[:, 1] if family == "binomial" else expected, atol=1e-5)


def test_exposure_offset_and_weighted_rates_are_one_model():
    X, counts = make_problem("poisson")
    years = np.linspace(0.5, 2, len(X))
    model = inshi.PoissonRegressor(alpha=0, **TIGHT)
    expected = clone(model).fit(X, counts / years, years).predict(X) * years
    assert_allclose(model.fit(X, counts, exposure=years).predict(X, exposure=years), expected, 1e-6)
    offsets = np.log(years)
    assert_allclose(model.fit(X, counts, None, offsets).predict(X, offsets), expected, 1e-6)


@pytest.mark.parametrize("family", ["poisson", "gamma", "tweedie"])
def test_score_is_relative_to_the_intercept_and_the_offsets(family):
    X, y = make_problem(family)
    arguments = y, 1 + np.arange(len(X)) % 3, np.sin(np.arange(len(X)))
    model = make_glm(family).fit(X, *arguments)
    assert model.score(X, *arguments) == pytest.approx(1 - model.deviance_ / model.null_deviance_)


@pytest.mark.parametrize("model", [inshi.Ridge(9), inshi.Lasso(0.05), inshi.ElasticNet(0.05)])
def test_least_squares_is_unchanged_by_inactive_bounds_and_single_groups(model):
    X, y = make_problem("gaussian")
    targets = np.column_stack([y, X[:, 0] - y])
    model = clone(model).set_params(tol=1e-7 if isinstance(model, inshi.Ridge) else 1e-13)
    expected = clone(model).fit(X, targets)
    model.set_params(bounds=(-50, 50), feature_groups="columns").fit(X, targets)
    assert_allclose(model.predict(X), expected.predict(X), atol=1e-6)
    positive = clone(expected).set_params(positive=True).fit(X, targets)
    assert_allclose(
        model.set_params(bounds=(0, None)).fit(X, targets).coef_, positive.coef_, atol=1e-6
    )


def test_a_warm_start_at_the_solution_takes_fewer_steps():
    X, y = make_problem("multinomial")
    model = inshi.LogisticRegression(warm_start=True, tol=1e-10).fit(X, y)
    first_count = model.n_iter_[0]
    assert model.fit(X, y).n_iter_[0] < first_count
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        inshi.LogisticRegression(max_iter=1, tol=1e-12).fit(X, y)


def test_survival_targets_may_be_an_array_a_frame_or_records():
    X, y = make_problem("cox")
    times, events = y.T
    model = inshi.CoxRegressor(alpha=0.1)
    expected = clone(model).fit(X, y)
    records = np.array(list(zip(events, times, strict=True)), [("died", bool), ("days", float)])
    for targets in (records, pd.DataFrame({"status": events, "t": times}), y.tolist()):
        assert_array_equal(model.fit(X, targets).coef_, expected.coef_)
    risks = expected.predict(X)
    is_earlier = (times[:, None] < times) | ((times[:, None] == times) & (events == 0))
    is_comparable = (events[:, None] > 0) & is_earlier
    agreements = (np.sign(risks[:, None] - risks) + 1) / 2
    assert expected.score(X, records) == pytest.approx(agreements[is_comparable].mean())


@pytest.mark.parametrize("class_count", [2, 3])
def test_separable_classes_give_a_finite_path(class_count):
    X = np.column_stack([np.arange(30.0), np.cos(np.arange(30))])
    y = np.arange(30) * class_count // 30
    family = "binomial" if class_count == 2 else "multinomial"
    path = inshi.glm_path(X, y, family=family, eps=1e-6, alphas=20)
    assert np.isfinite(path.coefs).all()
    assert path.deviances[-1] < 0.01
    model = inshi.LogisticRegression(alpha=1e-8).fit(X, y)
    assert np.isfinite(model.predict_log_proba(100 * X)).all()
    assert model.score(X, y) == 1


X = make_problem("gaussian", 6, 2)[0]
COUNTS = np.array([1, 0, 2, 3, 1, 4])


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (inshi.PoissonRegressor(), {"y": COUNTS - 1}, "negative at row 1"),
        (inshi.PoissonRegressor(), {"y": 0 * COUNTS}, "needs a positive mean"),
        (inshi.GammaRegressor(), {"y": COUNTS}, "row 1"),
        (
            inshi.PoissonRegressor(),
            {"exposure": COUNTS},
            "exposure must be above zero, but is 0 at row 1",
        ),
        (
            inshi.PoissonRegressor(),
            {"offset": np.where(COUNTS, 0, -np.inf)},
            "row 1, as the log of a zero",
        ),
        (inshi.PoissonRegressor(), {"offset": [1, 2]}, r"offset has shape \(2,\), expected \(6,\)"),
        (inshi.PoissonRegressor(), {"offset": "years"}, "X has no named columns"),
        (inshi.PoissonRegressor(), {"strata": COUNTS}, "strata are for Cox's model"),
        (inshi.PoissonRegressor(bounds=(1, 2)), {}, r"those of 'x0' are \(1, 2\)"),
        (inshi.PoissonRegressor(bounds=(0,)), {}, "bounds must be pairs"),
        (inshi.PoissonRegressor(feature_groups=[[0], [0, 1]]), {}, "0 in two groups"),
        (inshi.PoissonRegressor(feature_groups=[0]), {}, "feature_groups has shape"),
        (inshi.TweedieRegressor(power=0.5), {}, "power must be"),
        (inshi.TweedieRegressor(power=1, link="identity"), {}, "identity link needs power=0"),
        (inshi.LogisticRegression(), {"y": ["a"] * 6}, "only one class, 'a'"),
        (inshi.LogisticRegression(), {"y": ["a", "b", None] * 2}, "y contains None at row 2"),
        (inshi.LogisticRegression(), {"y": COUNTS / 2}, "continuous"),
        (inshi.LogisticRegression(), {"exposure": COUNTS}, "exposure needs a log link"),
        (inshi.LogisticRegression(class_weight={7: 2}), {}, r"class_weight names \[7\]"),
        (inshi.LogisticRegression(C=2, alpha=3), {}, "alpha or C, not both"),
        (inshi.CoxRegressor(), {}, "a time and an event column"),
        (inshi.CoxRegressor(), {"y": np.column_stack([COUNTS, 0 * COUNTS])}, "needs an event"),
        (inshi.CoxRegressor(), {"y": np.column_stack([COUNTS, COUNTS])}, "is 2 at row 2"),
        (inshi.RidgeCV(bounds=(0, 1)), {}, "leave-one-out does not support bounds"),
    ],
)
def test_invalid_input_errors_name_the_cause(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, **{"y": COUNTS} | arguments)
    assert not hasattr(model, "coef_")


@parametrize_with_checks(
    [
        inshi.LogisticRegression(),
        inshi.LogisticRegressionCV(alphas=[1, 10], cv=3, tol=1e-14),
        inshi.PoissonRegressor(),
        inshi.GammaRegressorCV(alphas=[0.1, 1], cv=3),
        inshi.TweedieRegressor(),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)
