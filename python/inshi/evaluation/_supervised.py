"""Evaluates and compares regressors and classifiers, by the metrics of their objectives."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.base import clone
from sklearn.utils import _safe_indexing, check_consistent_length

from inshi import _core
from inshi._utils import Parameter, ParameterError, check_choice
from inshi.base import get_evaluation_metrics
from inshi.data import read_survival_targets
from inshi.evaluation._supervised_metrics import compute_metrics, encode_targets, list_metrics
from inshi.evaluation._supervised_results import SupervisedComparison, SupervisedEvaluation
from inshi.io import Examples

if TYPE_CHECKING:
    from inshi.base import Estimator

_TEST_FRACTION = 0.2
_BASELINE_NAME = "constant"
_SURVIVAL = _core.TaskType.survival


def reject_recommender_options(**options: object) -> None:
    """Raise for the first of `options` that is not None."""
    for name, value in options.items():
        if value is not None:
            parameter = Parameter(name, value) if isinstance(value, bool) else Parameter(name)
            raise ParameterError(t"{parameter} applies only to recommenders")


def evaluate_supervised(
    model: Estimator, test: Any, metrics: str | Sequence[str] | None
) -> SupervisedEvaluation:
    """Implement `inshi.evaluate` for a fitted regressor or classifier."""
    objective = model.objective
    names = _parse_metrics(metrics, get_evaluation_metrics(objective), list_metrics(objective))
    examples = _to_examples(test, "test", objective)
    return _evaluate_model(model, examples, names, with_intervals=False)


def compare_supervised(
    models: Mapping[str, Estimator],
    data: Any,
    test: Any,
    metrics: str | Sequence[str] | None,
    *,
    random_state: int = 0,
    fit_arguments: Mapping[str, str] | None = None,
) -> SupervisedComparison:
    """Implement `inshi.compare` for regressors, classifiers or survival models.

    `random_state` seeds the split. `fit_arguments` name columns of X, such as the offset.
    """
    if _BASELINE_NAME in models:
        raise ValueError(f"models has the name {_BASELINE_NAME!r}, which a baseline has: rename it")
    objectives = [model.objective for model in models.values()]
    if len({objective.is_classification for objective in objectives}) > 1:
        raise ValueError(
            "classifiers cannot be compared with regressors: for a target with two values, "
            "use a regressor such as fm-regressor"
        )
    if len({objective.task is _SURVIVAL for objective in objectives}) > 1:
        raise ValueError("a survival model can be compared only with other survival models")
    supported_names = dict.fromkeys(name for item in objectives for name in list_metrics(item))
    names = _parse_metrics(metrics, get_evaluation_metrics(objectives[0]), supported_names)
    train = _to_examples(data, "events", objectives[0])
    if test is None:
        train, test_examples = _split_examples(train, random_state)
    else:
        test_examples = _to_examples(test, "test", objectives[0])

    comparison = SupervisedComparison()
    for name, model in models.items():
        start_time = time.perf_counter()
        comparison.models[name] = clone(model).fit(
            train.X, train.y, sample_weight=train.weights, **fit_arguments or {}
        )
        comparison.fit_seconds[name] = time.perf_counter() - start_time

    # Only now is it known whether there are more than two classes.
    fitted_models = list(comparison.models.values())
    if metrics is None:
        names = get_evaluation_metrics(fitted_models[0].objective)
    for name, model in comparison.models.items():
        comparison[name] = _evaluate_model(model, test_examples, names, with_intervals=True)

    start_time = time.perf_counter()
    classes = fitted_models[0].classes_ if objectives[0].is_classification else None
    constant = _fit_constant(train, objectives[0], classes)
    comparison.fit_seconds[_BASELINE_NAME] = time.perf_counter() - start_time
    predictions = np.full((len(test_examples.y), *constant.shape), constant)
    objectives = [model.objective for model in fitted_models]
    comparison[_BASELINE_NAME] = compute_metrics(
        test_examples, classes, predictions, names, objectives, with_intervals=True
    )
    return comparison


def _fit_constant(
    train: Examples, objective: _core.Objective, classes: NDArray[Any] | None
) -> NDArray[np.float64]:
    """Return the best prediction, or `decision_function`, that is the same for every row."""
    if objective.task is _SURVIVAL:
        return np.zeros(())
    targets = encode_targets(train.y, classes)
    if classes is not None and len(classes) > 2:
        totals = np.bincount(targets.astype(np.intp), train.weights, len(classes))
        return np.asarray(np.log(np.maximum(totals, np.finfo(np.float64).tiny)))
    mean = np.average(targets, axis=0, weights=train.weights)
    return np.asarray(mean if classes is None else logit(mean))


def _parse_metrics(
    metrics: str | Sequence[str] | None,
    default_names: Sequence[str],
    supported_names: Collection[str],
) -> Sequence[str]:
    if metrics is None:
        return default_names
    names = [metrics] if isinstance(metrics, str) else metrics
    if len(names) == 0:
        raise ValueError("metrics is empty: pass None for the default ones")
    for name in names:
        check_choice("metric", str(name).lower(), supported_names)
    return names


def _to_examples(data: Any, parameter_name: str, objective: _core.Objective) -> Examples:
    if not isinstance(data, tuple | list) or len(data) not in (2, 3):
        raise TypeError(
            f"for a regressor or a classifier, {parameter_name} must be (X, y) or "
            f"(X, y, sample_weight), got {type(data).__name__}"
        )
    X, y, weights = Examples(*data)
    if objective.task is _SURVIVAL:
        y = np.column_stack(read_survival_targets(y))
    return Examples(X, np.asarray(y), None if weights is None else np.asarray(weights, np.float64))


def _split_examples(examples: Examples, random_state: int) -> tuple[Examples, Examples]:
    """Return the training rows and a random fifth of test rows, each in their original order."""
    X, y, weights = examples
    check_consistent_length(X, y, weights)

    def select_rows(indices: NDArray[np.int64]) -> Examples:
        rows = np.sort(indices)
        return Examples(
            _safe_indexing(X, rows), y[rows], None if weights is None else weights[rows]
        )

    order = np.random.default_rng(random_state).permutation(len(y))
    test_count = max(1, round(_TEST_FRACTION * len(y)))
    return select_rows(order[test_count:]), select_rows(order[:test_count])


def _evaluate_model(
    model: Estimator, test: Examples, names: Sequence[str], *, with_intervals: bool
) -> SupervisedEvaluation:
    if model.objective.is_classification:
        predictions = model.decision_function(test.X)
        classes = model.classes_
    else:
        predictions = model.predict(test.X)
        classes = None
    if len(predictions) != len(test.y):
        raise ValueError(f"test has {len(predictions):,} rows in X, but {len(test.y):,} in y")
    return compute_metrics(
        test, classes, predictions, names, [model.objective], with_intervals=with_intervals
    )
