"""Evaluates a fitted model, or a table of recommendations, on held-out files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from inshi import recommenders
from inshi.evaluation import evaluate
from inshi.ingestion import (
    ColumnOptions,
    InputSchema,
    ReaderOptions,
    UnknownIdCounter,
    get_encoder,
    read_events,
    read_recommendations,
    read_rules,
    read_test_events,
)
from inshi.jobs._estimators import set_parameters
from inshi.jobs._options import MetricOptions, reject_options
from inshi.registry import get_spec

if TYPE_CHECKING:
    from inshi.base import Estimator, Recommender
    from inshi.evaluation import Evaluation, SupervisedEvaluation


class EvaluationReport(NamedTuple):
    evaluation: Evaluation | SupervisedEvaluation
    #: For each column of the model's encoder, the number of rows with an unknown id, if any.
    unknown_row_counts: dict[str, int]


def evaluate_files(
    model: Estimator,
    paths: Sequence[str],
    options: MetricOptions,
    columns: ColumnOptions,
    reader: ReaderOptions,
    train_path: str | None = None,
) -> EvaluationReport:
    """Read the files as `model` takes them, evaluate it, and log the counts of unknown ids."""
    unknown_ids = UnknownIdCounter(get_encoder(model), reader.n_jobs)
    if get_spec(model).is_recommender:
        reject_options("a recommender's test", weight=columns.weight)
        if columns.target:
            set_parameters(model, {"rating": columns.target}, {})
        metric_names = {name.lower() for name in options.metrics}
        test = read_test_events(
            model,
            paths,
            reader,
            has_rating_metric=not metric_names or not metric_names.isdisjoint(("rmse", "mae")),
            has_min_rating=options.min_rating is not None,
        )
        unknown_ids.count_rows(test)
        keywords = options.get_keywords() | read_rules(model, options.rules, reader)
        if train_path is not None:
            keywords["train"] = read_test_events(
                model, train_path, reader, has_rating_metric=False, has_min_rating=False
            )
    else:
        reject_options("a regressor or a classifier", train=train_path, **asdict(options.rules))
        keywords = options.get_keywords()
        examples = InputSchema.from_model(model).read_examples(paths, reader, columns)
        test = examples._replace(X=unknown_ids.count_rows(examples.X))
    evaluation = evaluate(model, test, options.metrics or None, **keywords)
    unknown_ids.log_counts()
    return EvaluationReport(evaluation, unknown_ids.counts)


def evaluate_recommendation_file(
    path: str,
    test_paths: Sequence[str],
    options: MetricOptions,
    id_columns: Mapping[str, Any],
    reader: ReaderOptions,
    train_path: str | None = None,
) -> Evaluation:
    """Evaluate the table at `path`. `id_columns` has any "user" and "item" of the events."""
    unfitted = recommenders.Popularity(**id_columns)
    test = read_events(test_paths, reader, [unfitted], all_columns=True)
    train = read_events(train_path, reader, [unfitted]) if train_path else None
    id_model = fit_id_model(unfitted, test if train is None else train)
    return evaluate(
        read_recommendations(id_model, path, reader),
        test,
        options.metrics or None,
        train,
        **id_columns,
        **options.get_keywords(),
        **read_rules(id_model, options.rules, reader),
    )


def fit_id_model(model: Recommender, events: pa.Table) -> Recommender:
    """Return a cheap model with the ids of `events`, by which other files' ids are read."""
    columns = model.get_interaction_schema().find_id_columns(events.column_names)
    return recommenders.Popularity(*columns).fit(events.select(columns))
