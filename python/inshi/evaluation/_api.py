"""`evaluate` and `compare`, which dispatch on the model's row in the registry."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, overload

from inshi import recommenders
from inshi._utils import Parameter, ParameterError
from inshi.base import SupervisedModel
from inshi.evaluation._compare import RecommenderComparison
from inshi.evaluation._external import evaluate_external, is_external
from inshi.evaluation._metric_names import parse_metrics
from inshi.evaluation._models import evaluate_recommender
from inshi.evaluation._options import EvaluationOptions, select_rules
from inshi.evaluation._results import Comparison, Evaluation
from inshi.evaluation._supervised import (
    compare_supervised,
    evaluate_supervised,
    reject_recommender_options,
)
from inshi.evaluation._supervised_results import SupervisedComparison, SupervisedEvaluation
from inshi.registry import ModelSpec, find_spec

type _Models[Model] = Model | Sequence[Model] | Mapping[str, Model]
type _Metrics = str | Sequence[str] | None


@overload
def evaluate(
    model: SupervisedModel, test: Any, metrics: _Metrics = None
) -> SupervisedEvaluation: ...
@overload
def evaluate(
    model: Any, test: Any, metrics: _Metrics = None, train: Any = None, **options: Any
) -> Evaluation: ...
def evaluate(
    model: Any,
    test: Any,
    metrics: _Metrics = None,
    train: Any = None,
    *,
    exclude_seen: bool | None = None,
    min_rating: float | None = None,
    segments: bool = False,
    user: str | int | None = None,
    item: str | int | None = None,
    **rules: Any,
) -> Evaluation | SupervisedEvaluation:
    """Compute the metrics of a fitted model, or of given recommendations, on held-out data.

    Ranking metrics rank all items, and are means over the users that have a relevant item; for a
    model with contexts, over each user's contexts. An unknown user is scored by the model's
    fallback, an unknown item is a miss, and tied items all get the worst of their ranks.

    Parameters
    ----------
    model : model, frame, dict, or object with a method ``recommend(users, n)``
        A frame of recommendations has users and items, in the order of its column "rank", or else
        of "score", or else of its rows. A dict has each user's items, best first. The method may
        return either, or a list of items for each user. A test user without a list scores 0.
    test : frame, sparse matrix of shape (users, items), or tuple
        A recommender's events. Any other model takes ``(X, y)`` or ``(X, y, sample_weight)``.
    metrics : str or list of str, optional
        For a recommender, "rmse", "mae" and "auc"; and with a cutoff, as in "ndcg@10": "precision",
        "recall", "hit_rate", "ndcg", "map", "mrr", "coverage" and "novelty". The default is "rmse"
        and "mae" for a rating model, and otherwise "recall@10" and "ndcg@10". Any other model gets
        the metrics of its objective. A classifier also takes "calibration_slope" and
        "calibration_error".
    train : frame or sparse matrix, optional
        The training events, which say what is seen, popular or cold. inshi's recommenders store
        their own.
    exclude_seen : bool, optional
        Whether a user's training items are excluded from both the recommendations and the relevant
        items. The default is that of the model's `recommend`. For other recommendations it is True
        if there is a `train` and they have none of its pairs.
    min_rating : float, optional
        The lowest rating of a relevant item.
    segments : bool, default=False
        Also evaluate repeat and new items, warm and cold users, and warm and cold items apart.
    user, item : str or int, optional
        The id columns of `test` and `train`, unless `model` is inshi's. By default they are found
        by their names.
    **rules
        `only_seen`, `allowed`, `blocked`, `groups` and the other rules of `recommend`. They change
        the recommendations. Only `only_seen` changes the relevant items too.

    Returns
    -------
    Evaluation or SupervisedEvaluation
        A dict of each metric's value. A recommender's has confidence intervals, user counts and any
        segments as attributes.
    """
    rules = select_rules(rules)
    if not _is_recommender(model):
        reject_recommender_options(
            train=train,
            exclude_seen=exclude_seen,
            min_rating=min_rating,
            segments=segments or None,
            user=user,
            item=item,
            **rules,
        )
        return evaluate_supervised(model, test, metrics)
    parsed_metrics = parse_metrics(metrics, [model])
    options = EvaluationOptions(parsed_metrics, exclude_seen, min_rating, segments, rules)
    columns = _select_id_columns([model], user=user, item=item)
    if not is_external(model):
        return evaluate_recommender(model, test, train, options)
    schema = recommenders.Popularity(**columns).get_interaction_schema()
    return evaluate_external(model, test, train, schema, options)


@overload
def compare(
    models: _Models[SupervisedModel], events: Any, test: Any = None, metrics: _Metrics = None
) -> SupervisedComparison: ...
@overload
def compare(
    models: _Models[Any], events: Any, test: Any = None, metrics: _Metrics = None, **options: Any
) -> Comparison: ...
def compare(
    models: _Models[Any],
    events: Any,
    test: Any = None,
    metrics: _Metrics = None,
    *,
    folds: int | None = None,
    exclude_seen: bool | None = None,
    min_rating: float | None = None,
    segments: bool = False,
    user: str | int | None = None,
    item: str | int | None = None,
    user_features: Any = None,
    item_features: Any = None,
    **rules: Any,
) -> Comparison | SupervisedComparison:
    """Fit copies of several models, evaluate them beside simple baselines, and find the winner.

    The ranking baselines are "popularity", the items with the most users, and "buy again", each
    user's most frequent items and then the popular ones. The rating baseline is "biases alone".
    Regressors and classifiers are compared with "constant", the mean of the training targets.

    Parameters
    ----------
    models : model, list of models, or dict of them by name
        All recommenders, all regressors or all classifiers. A recommender is anything that
        `evaluate` takes. If it has no method ``fit(events)``, `test` must be given.
    events : frame, sparse matrix of shape (users, items), or tuple
        Regressors and classifiers take ``(X, y)`` or ``(X, y, sample_weight)``.
    test : like `events`, optional
        By default a fifth of `events`: the latest if they are a recommender's and have times, and
        otherwise a random one.
    metrics, min_rating, segments, user, item, **rules
        As for `evaluate`. The first metric decides the winner.
    folds : int, optional
        Instead of one split, average over this many of `rolling_splits`.
    exclude_seen : bool, optional
        By default True, unless 1% of the test events repeat one of the user's training items.
    user_features, item_features : frame, optional
        Attributes, for the models that take them.

    Returns
    -------
    Comparison or SupervisedComparison
        A dict of each model's evaluation, which prints as a table. It has the attribute `winner`
        and the method `get_difference`.
    """
    rules = select_rules(rules)
    named_models: dict[str, Any] = _name_models(models)
    tables = {"user_features": user_features, "item_features": item_features}
    if not _get_common_kind(map(_is_recommender, named_models.values())):
        reject_recommender_options(
            folds=folds,
            exclude_seen=exclude_seen,
            min_rating=min_rating,
            segments=segments or None,
            user=user,
            item=item,
            **tables,
            **rules,
        )
        return compare_supervised(named_models, events, test, metrics)
    parsed_metrics = parse_metrics(metrics, list(named_models.values()))
    return RecommenderComparison(
        named_models,
        recommenders.Popularity(**_select_id_columns(named_models.values(), user=user, item=item)),
        EvaluationOptions(parsed_metrics, exclude_seen, min_rating, segments, rules),
        {name: table for name, table in tables.items() if table is not None},
    ).run(events, test, folds)


def are_recommenders(specs: Iterable[ModelSpec]) -> bool:
    """Return whether the models to compare are recommenders. Raise if only some are."""
    return _get_common_kind(spec.is_recommender for spec in specs)


def _is_recommender(model: Any) -> bool:
    if is_external(model):
        return True
    if (spec := find_spec(model)) is None:
        raise TypeError(
            "expected an inshi model, a frame of recommendations or an object with a recommend "
            f"method, got {type(model).__name__}"
        )
    return spec.is_recommender


def _get_common_kind(is_recommender: Iterable[bool]) -> bool:
    kinds = set(is_recommender)
    if len(kinds) > 1:
        raise ValueError("recommenders cannot be compared with regressors or classifiers")
    return kinds.pop()


def _select_id_columns(models: Iterable[Any], **columns: str | int | None) -> dict[str, Any]:
    """Return the `columns` that are set. inshi's models have their own parameters for them."""
    selected = {role: name for role, name in columns.items() if name is not None}
    if selected and not all(map(is_external, models)):
        parameter = Parameter(next(iter(selected)))
        raise ParameterError(t"{parameter} does not apply: an inshi model names its own columns")
    return selected


def _name_models[Model](models: _Models[Model]) -> dict[str, Model]:
    """Return `models` by name. The default is the class name, numbered if several have it."""
    if isinstance(models, Mapping):
        named_models = {str(name): model for name, model in models.items()}
    else:
        listed = list(models) if isinstance(models, Sequence) else [models]
        totals = Counter(type(model).__name__ for model in listed)
        numbers: Counter[str] = Counter()
        named_models = {}
        for model in listed:
            name = type(model).__name__
            numbers[name] += 1
            named_models[name if totals[name] == 1 else f"{name} {numbers[name]}"] = model
    if not named_models:
        raise ValueError("models is empty: compare needs at least one model")
    return named_models
