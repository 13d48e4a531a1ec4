"""Code written for scikit-learn's linear models works when only the import changes."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import inshi

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3))
Y = X[:, 0] + 2 + RNG.normal(size=40)
WEIGHTS = RNG.uniform(0.5, 2, 40)
TARGETS = {"vector": Y, "column": Y[:, None], "matrix": np.column_stack([Y, -Y])}
NAMES = ["Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"]
CASES = [
    (name, {"fit_intercept": fit_intercept}, target)
    for name in NAMES
    for fit_intercept in (True, False)
    for target in TARGETS
    if target != "matrix" or name not in ("LassoCV", "ElasticNetCV")
] + [
    ("Ridge", {"solver": "lsqr"}, "vector"),
    ("RidgeCV", {"cv": 3}, "vector"),
    ("RidgeCV", {"store_cv_results": True, "alpha_per_target": True}, "matrix"),
    ("LassoCV", {"alphas": [0.1]}, "vector"),
    ("ElasticNetCV", {"l1_ratio": [0.2, 0.9], "alphas": 5}, "vector"),
    ("ElasticNetCV", {"l1_ratio": [0.2, 0.9], "alphas": [0.1]}, "vector"),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize(("name", "options", "target"), CASES)
def test_attributes_have_the_same_types_and_shapes(name, options, target, tmp_path):
    expected, model = (
        getattr(module, name)(**options).fit(X, TARGETS[target]) for module in (linear_model, inshi)
    )
    model.save(tmp_path / "model")
    for actual in (model, inshi.load(tmp_path / "model")):
        for attribute in dir(expected):
            value = getattr(expected, attribute, None)
            if attribute.endswith("_") and not attribute.startswith("_") and value is not None:
                assert isinstance(getattr(actual, attribute), type(value)), attribute
                assert np.shape(getattr(actual, attribute)) == np.shape(value), attribute
        assert_allclose(actual.predict(X), expected.predict(X), atol=0.01, strict=True)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("target", ["vector", "column"])
@pytest.mark.parametrize("name", NAMES[2:])
def test_path_methods_return_the_same_values(name, target):
    expected, actual = (
        getattr(module, name)().path(X, TARGETS[target], alphas=5, return_n_iter=True)
        for module in (linear_model, inshi)
    )
    for index in range(3):
        assert_allclose(actual[index], expected[index], atol=0.01, strict=True)
    assert list(map(type, actual[3])) == [int] * 5


@pytest.mark.parametrize("name", NAMES)
def test_coefficients_may_be_assigned_without_fit(name, tmp_path):
    model = getattr(inshi, name)()
    model.coef_, model.intercept_ = [1, 2, 3], 4
    model.save(tmp_path / "model")
    for actual in (model, inshi.load(tmp_path / "model")):
        assert_allclose(actual.predict(X), X @ [1, 2, 3] + 4)
        assert actual.named_coef_ == {"x0": 1, "x1": 2, "x2": 3}


@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV", "ElasticNetCV"])
def test_groups_are_routed_to_the_inner_splitter(name):
    def compute_scores(module):
        model = getattr(module, name)(alphas=[0.01, 0.3, 3], cv=GroupKFold(3))
        groups = np.arange(40) % 6
        return cross_validate(model, X, Y, params={"groups": groups}, cv=GroupKFold(2))[
            "test_score"
        ]

    with sklearn.config_context(enable_metadata_routing=True):
        assert_allclose(compute_scores(inshi), compute_scores(linear_model), atol=1e-3)


@pytest.mark.parametrize("model", [inshi.LassoCV(), inshi.RidgeCV(scoring=lambda *_: 1.0)])
def test_routing_without_metadata_changes_nothing(model):
    expected = model.fit(X, Y).coef_
    with sklearn.config_context(enable_metadata_routing=True):
        assert_allclose(model.fit(X, Y).coef_, expected)


def test_metadata_is_routed_to_a_scorer():
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = make_scorer(mean_absolute_error, greater_is_better=False)
        scorer.set_score_request(sample_weight="score_weight")
        expected, actual = (
            module.RidgeCV(cv=3, scoring=scorer).fit(X, Y, score_weight=WEIGHTS)
            for module in (linear_model, inshi)
        )
    assert actual.best_score_ == pytest.approx(expected.best_score_)


def score_frame(model, X, y):
    return -(y - model.predict(X)).abs()[X["a"] > 0].mean() - model.alpha / 100


@pytest.mark.filterwarnings("ignore:The scoring .* does not support sample_weight")
@pytest.mark.parametrize(
    ("scoring", "cv", "weights"),
    [
        (score_frame, 3, None),
        (score_frame, 3, WEIGHTS),
        (lambda model, X, y: np.nan if model.alpha < 1 else -model.alpha, 3, None),
        (make_scorer(lambda y, predicted: -np.abs(y - predicted).max()), 3, WEIGHTS),
        (lambda model, X, y: -np.abs(y - model.predict(X)).mean(), None, None),
        ("neg_mean_absolute_error", 3, WEIGHTS),
        ("neg_mean_absolute_error", None, WEIGHTS),
    ],
)
@pytest.mark.filterwarnings("ignore:One or more of the test scores are non-finite")
def test_scorers_choose_the_same_alpha(scoring, cv, weights):
    frame = pd.DataFrame(X, columns=list("abc"))
    expected, actual = (
        module.RidgeCV(scoring=scoring, cv=cv).fit(frame, pd.Series(Y), weights)
        for module in (linear_model, inshi)
    )
    assert actual.alpha_ == expected.alpha_
    assert actual.best_score_ == pytest.approx(expected.best_score_)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output_gives_frames_with_the_encoded_names(library):
    homes = pd.DataFrame({"town": list("abab"), "area": [1.5, 2, 3, 5]}, index=[9, 8, 7, 6])
    encoder = inshi.Encoder([inshi.OneHot("town"), inshi.Numeric("area")])
    pipeline = make_pipeline(encoder, StandardScaler(), inshi.Ridge()).set_output(transform=library)
    assert list(pipeline.fit(homes, [1, 2, 3, 4])[-1].named_coef_) == ["town=a", "town=b", "area"]
    assert_allclose(encoder.transform(homes), [[1, 0, 1.5], [0, 1, 2], [1, 0, 3], [0, 1, 5]])


@pytest.mark.parametrize("interface", ["sparray", "spmatrix"])
def test_sparse_coefficients_follow_the_sparse_interface(interface):
    with sklearn.config_context(sparse_interface=interface):
        expected = linear_model.Lasso(alpha=0.3).fit(X, Y).sparse_coef_
        actual = inshi.Lasso(alpha=0.3).fit(X, Y).sparse_coef_
    assert type(actual) is type(expected)
    assert actual.nnz == expected.nnz
    assert_allclose(actual.toarray(), expected.toarray(), atol=1e-3)
