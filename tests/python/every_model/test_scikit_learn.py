import inspect

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from inshi import Encoder, FFMClassifier, FFMRegressor, FMClassifier, FMRegressor
from planted import make_events

ORDER_DEPENDENT_CHECKS = {
    f"check_sample_weight_equivalence_on_{layout}_data": "repeated rows change the order of steps"
    for layout in ("dense", "sparse")
}


@parametrize_with_checks(
    [
        FMRegressor(),
        FMClassifier(max_iter=50),  # the fewest sweeps that select MCMC: three classes take 12 fits
        *(
            estimator.set_params(max_iter=40)  # by default, so few rows get up to 500 epochs
            for estimator in (
                FMClassifier(loss="hinge"),
                FMRegressor(solver="sgd"),
                FMRegressor(solver="als"),
                FMClassifier(solver="als"),
                FMRegressor(degree=3),
                FFMRegressor(),
                FFMClassifier(),
            )
        ),
    ],
    expected_failed_checks=lambda estimator: ORDER_DEPENDENT_CHECKS,
    xfail_strict=True,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_both_estimators_have_the_same_defaults_except_the_loss():
    regressor, classifier = (
        inspect.signature(cls).parameters for cls in (FMRegressor, FMClassifier)
    )
    differing = [name for name in regressor if classifier.get(name) != regressor[name]]
    assert differing == ["loss", "power"]


def test_a_grid_search_over_a_pipeline_prefers_factors():
    pipeline = make_pipeline(Encoder(), FMRegressor(random_state=0))
    search = GridSearchCV(pipeline, {"fmregressor__n_factors": [0, 4]}, cv=3).fit(*make_events())
    assert search.best_params_ == {"fmregressor__n_factors": 4}
    assert search.best_score_ > 0.9


def test_one_vs_rest_handles_more_than_two_classes():
    X, y = make_events()
    labels = np.digitize(y, [-1, 1])
    assert OneVsRestClassifier(FMClassifier(random_state=0)).fit(X, labels).score(X, labels) > 0.8
