"""Cross-validation: its criteria, its folds, and the extension of an automatic grid."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, metrics
from sklearn.base import clone
from sklearn.model_selection import KFold, PredefinedSplit, StratifiedKFold

import inshi
from glm_problems import make_glm, make_glm_cv, make_policies, make_problem
from planted import make_regression

TIGHT = {"tol": 1e-12}


def score_deviance(power):
    return lambda model, X, y, weights, offsets: (
        -metrics.mean_tweedie_deviance(
            y, model.predict(X, offsets), sample_weight=weights, power=power
        )
    )


def score_log_loss(model, X, y, weights, offsets):
    return -metrics.log_loss(y, model.predict_proba(X, offsets), sample_weight=weights)


def score_auc(model, X, y, weights, offsets):
    return metrics.roc_auc_score(y, model.decision_function(X, offsets), sample_weight=weights)


def score_accuracy(model, X, y, weights, offsets):
    return np.average(model.predict(X, offsets) == y, weights=weights)


@pytest.mark.parametrize(
    ("family", "scoring", "score_model"),
    [
        ("binomial", None, lambda *arguments: 2 * score_log_loss(*arguments)),
        ("binomial", "auc", score_auc),
        ("multinomial", "neg_log_loss", score_log_loss),
        ("multinomial", "misclassification", score_accuracy),
        ("poisson", None, score_deviance(1)),
        ("poisson", "neg_mean_poisson_deviance", score_deviance(1)),
        ("gamma", None, score_deviance(2)),
        ("tweedie", "deviance", score_deviance(1.5)),
        ("cox", "concordance", lambda model, *arguments: model.score(*arguments)),
    ],
)
def test_scores_equal_those_of_a_separate_fit_in_each_fold(family, scoring, score_model):
    X, y = make_problem(family, 90)
    X *= np.geomspace(0.01, 100, 6)
    weights = 1.0 + np.arange(90) % 2
    offsets = np.sin(np.arange(90 * 3)).reshape(90, 3)[:, : 3 if family == "multinomial" else 1] / 4
    alphas = np.array([0.1, 0.01]) * (60 if "nomial" in family else 1)
    fold_ids = np.arange(90) % 3
    options = {"l1_ratio": 0.7, "standardize": True, **TIGHT}
    model = make_glm_cv(family, alphas=alphas, cv=fold_ids, scoring=scoring, **options)
    model.fit(X, y, weights, offsets)

    def fit_rows(alpha, rows):
        return make_glm(family, alpha=alpha, **options).fit(
            X[rows], y[rows], weights[rows], offsets[rows]
        )

    expected = [
        [
            score_model(fit_rows(alpha, train), X[test], y[test], weights[test], offsets[test])
            for alpha in alphas
        ]
        for train, test in PredefinedSplit(fold_ids).split()
    ]
    assert_allclose(model.scores_[:, 0], expected, atol=1e-5)
    assert model.alpha_ == alphas[np.mean(expected, axis=0).argmax()]
    assert_allclose(model.cv_se_, np.std(expected, axis=0, ddof=1) / np.sqrt(3), atol=1e-5)
    assert_allclose(model.coef_, fit_rows(model.alpha_, slice(None)).coef_, 1e-4, 1e-5)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("binomial", {"scoring": "neg_log_loss", "alphas": 5}),
        ("binomial", {"scoring": "f1", "alphas": [1, 30, 5], "class_weight": "balanced"}),
        ("multinomial", {"scoring": "neg_log_loss", "alphas": [1, 9], "l1_ratios": [0.2, 0.9]}),
        ("binomial", {"scoring": "roc_auc", "alphas": [50, 1], "refit": False}),
    ],
)
def test_logistic_cv_has_scikit_learns_results(family, options):
    X, y = make_problem(family, 83)
    labels = np.array(["c", "a", "b"])[y] if family == "multinomial" else y
    expected = linear_model.LogisticRegressionCV(**options, cv=3, tol=1e-10, max_iter=1000)
    expected.fit(X, labels)
    model = inshi.LogisticRegressionCV(**options, cv=3, **TIGHT).fit(X, labels)
    for name in (
        "alphas_",
        "alpha_",
        "l1_ratio_",
        "scores_",
        "coef_",
        "intercept_",
        "coefs_paths_",
    ):
        assert_allclose(
            getattr(model, name), getattr(expected, name), atol=2e-4, err_msg=name, strict=True
        )
    assert model.n_iter_.shape == expected.n_iter_.shape
    assert model.score(X, labels) == pytest.approx(expected.score(X, labels), abs=1e-5)


def test_one_standard_error_rule_selects_a_sparser_model():
    X, y = make_problem("poisson", 150, 20)
    model = inshi.PoissonRegressorCV(l1_ratio=1, alphas=20, rule="1se").fit(X, y)
    best = model.cv_mean_.argmin()
    is_within_1se = model.cv_mean_ <= model.cv_mean_[best] + model.cv_se_[best]
    assert model.alpha_ == model.alphas_[is_within_1se].max() > model.alpha_min_
    assert np.count_nonzero(model.coef_) < model.path_.nonzero_counts[best]


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(
    ("model", "family", "splitter"),
    [
        (inshi.LassoCV(alphas=3), "gaussian", KFold),
        (inshi.RidgeCV(), "gaussian", KFold),
        (inshi.PoissonRegressorCV(alphas=3), "poisson", KFold),
        (inshi.LogisticRegressionCV(alphas=[1]), "multinomial", StratifiedKFold),
    ],
)
def test_a_count_and_fold_ids_give_scikit_learns_folds(model, family, splitter, shuffle):
    X, y = make_problem(family, 83)
    folds = list(splitter(4, shuffle=shuffle, random_state=7 if shuffle else None).split(X, y))
    fold_ids = np.empty(83, object)
    for name, (_, test) in zip("abcd", folds, strict=True):
        fold_ids[test] = name
    expected = clone(model).set_params(cv=folds).fit(X, y).cv_mean_
    for options in ({"cv": 4, "shuffle": shuffle, "random_state": 7}, {"cv": pd.Series(fold_ids)}):
        assert_array_equal(clone(model).set_params(**options).fit(X, y).cv_mean_, expected)


@pytest.mark.parametrize("scoring", [None, "misclassification"])
@pytest.mark.parametrize("class_count", [2, 3])
def test_a_class_that_a_fold_lacks_does_not_break_it(class_count, scoring):
    X, y = make_problem("binomial", 40)
    y = np.append(class_count - 1, y[1:] * (class_count - 2))
    model = inshi.LogisticRegressionCV(scoring=scoring, alphas=[10, 1]).fit(X, y)
    assert np.isfinite(model.cv_mean_).all()
    assert model.predict_proba(X).shape == (40, class_count)


def test_a_fold_without_an_auc_is_left_out():
    X, y = make_problem("binomial", 60)
    model = inshi.LogisticRegressionCV(scoring="auc", alphas=[1])
    model.set_params(cv=np.where(np.arange(60) < 50, np.arange(60) % 2, 2 + y)).fit(X, y)
    assert np.isnan(model.scores_[2:]).all()
    assert model.cv_mean_ == pytest.approx(1 - model.scores_[:2].mean())
    with pytest.raises(ValueError, match="no fold's test rows define"):
        model.set_params(cv=np.where(np.arange(60) < 9, y, -1)).fit(X, y)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_a_best_alpha_at_the_end_extends_an_automatic_grid(family):
    X, y = make_problem(family, 300)
    model = make_glm_cv(family, l1_ratio=[0.5, 1], alphas=5, eps=0.5, cv=3, **TIGHT).fit(X, y)
    assert model.alphas_.shape == model.cv_mean_.shape
    assert (np.diff(model.alphas_) < 0).all()
    assert model.alpha_ < 0.2 * model.alphas_[:, 0].min()
    explicit = make_glm_cv(family, alphas=model.alphas_[1], cv=3, **TIGHT).fit(X, y)
    assert_allclose(explicit.cv_mean_, model.cv_mean_[1], 1e-5)
    assert len(explicit.set_params(alphas=model.alphas_[1, :3]).fit(X, y).alphas_) == 3


def test_the_fixed_logistic_grid_extends_upward():
    X, y = make_problem("binomial", 40, 30)
    model = inshi.LogisticRegressionCV(alphas=5).fit(1e3 * X, np.roll(y, 9))
    assert model.alpha_ > 1e4
    assert (np.diff(model.alphas_) < 0).all()


def test_the_grid_passes_the_plateau_before_a_small_column_enters():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 2))
    model = inshi.LassoCV().fit(X * [1e4, 1], X.sum(axis=1) + random.normal(0, 0.1, 200))
    assert model.coef_[1] == pytest.approx(1, abs=0.05)


def test_a_flat_curve_keeps_scikit_learns_grid():
    X, y = make_regression(2000, 3)
    expected = linear_model.LassoCV(alphas=10).fit(X, y)
    assert expected.alpha_ == expected.alphas_[-1]
    assert_allclose(inshi.LassoCV(alphas=10).fit(X, y).alphas_, expected.alphas_)


def test_a_callable_scorer_gets_the_frame_and_the_labels():
    table, y = make_policies("binomial")
    labels = pd.Series(np.where(y, "yes", "no"))

    def score_frame(model, rows, labels):
        assert list(rows.columns) == list(table.columns)
        return (model.predict(rows) == labels).mean()

    folds = StratifiedKFold(3).split(table, labels)
    actual = inshi.LogisticRegressionCV(alphas=[9, 1], cv=folds, scoring=score_frame).fit(
        table, labels
    )
    expected = inshi.LogisticRegressionCV(alphas=[9, 1], cv=3, scoring="accuracy").fit(
        table, labels
    )
    assert_allclose(actual.scores_, expected.scores_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": "auc"}, "scoring='auc' does not apply to the poisson loss"),
        ({"cv": [0, 1]}, "80 rows, but cv has 2 fold ids"),
        ({"cv": np.zeros(80)}, "at least two different fold ids"),
        ({"cv": [0, 1, None, 1] * 20}, "'cv' has no value at row 2"),
        ({"l1_ratio": []}, "at least one value"),
    ],
)
def test_invalid_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        inshi.PoissonRegressorCV(**options).fit(*make_problem("poisson"))
