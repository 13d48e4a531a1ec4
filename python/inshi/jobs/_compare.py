"""Fits several models on one split of data files, and evaluates them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from inshi.evaluation import (
    are_recommenders,
    compare,
    compare_supervised,
    reject_recommender_options,
)
from inshi.ingestion import (
    RuleFiles,
    read_attribute_tables,
    read_events,
    read_recommendations,
    read_rules,
    read_training_set,
)
from inshi.jobs._estimators import (
    check_parameter_names,
    create_estimator,
    create_supervised_estimator,
    list_parameter_names,
)
from inshi.jobs._evaluate import fit_id_model
from inshi.jobs._options import MetricOptions, TrainingOptions, reject_options
from inshi.registry import ModelSpec, get_specs_by_name

if TYPE_CHECKING:
    from inshi.evaluation import Comparison, SupervisedComparison


def compare_files(
    model_names: Sequence[str],
    paths: Sequence[str],
    test_path: str | None,
    options: MetricOptions,
    training: TrainingOptions,
    *,
    folds: int | None = None,
    recommendation_paths: Sequence[str] = (),
) -> Comparison | SupervisedComparison:
    """Compare the models of these registry names. Each gets the hyperparameters that it has.

    Without `test_path`, a fifth of the rows is held out, or each of `folds` periods. The tables
    at `recommendation_paths` are compared too.
    """
    specs_by_name = {name: get_specs_by_name(name) for name in model_names}
    all_specs = [spec for specs in specs_by_name.values() for spec in specs]
    subject = " or ".join(specs_by_name)
    training = training.resolve_roles(all_specs, subject)
    check_parameter_names(training.hyperparameters, all_specs, subject)
    if not are_recommenders(all_specs):
        reject_options(subject, folds=folds, recommendations=recommendation_paths)
        reject_options(subject, **training.attribute_paths, **asdict(options.rules))
        return _compare_supervised(specs_by_name, paths, test_path, options, training)
    reject_options(subject, ignore=training.ignore, ids=training.ids)
    check_parameter_names(training.role_parameters, all_specs, subject)
    return _compare_recommenders(
        specs_by_name, paths, test_path, options, training, folds, recommendation_paths
    )


def _select_hyperparameters(
    training: TrainingOptions, specs: Sequence[ModelSpec]
) -> TrainingOptions:
    """Return `training` with only the hyperparameters that one of `specs` has."""
    names = list_parameter_names(specs)
    selected = {name: value for name, value in training.hyperparameters.items() if name in names}
    return replace(training, hyperparameters=selected)


def _compare_recommenders(
    specs_by_name: Mapping[str, Sequence[ModelSpec]],
    paths: Sequence[str],
    test_path: str | None,
    options: MetricOptions,
    training: TrainingOptions,
    folds: int | None,
    recommendation_paths: Sequence[str],
) -> Comparison:
    optional = training.runtime_parameters | training.role_parameters
    models_by_name = {
        name: create_estimator(
            specs[0], _select_hyperparameters(training, specs).hyperparameters, optional
        )
        for name, specs in specs_by_name.items()
    }
    models = list(models_by_name.values())
    reader = training.reader
    events = read_events(paths, reader, models, all_columns=True, require_times=not test_path)
    test = read_events(test_path, reader, models, all_columns=True) if test_path else None
    attribute_model = next((model for model in models if model.accepts_attributes), models[0])
    tables, rules = {}, {}
    if recommendation_paths or options.rules != RuleFiles():
        id_model = fit_id_model(models[0], events)
        tables = {
            path: read_recommendations(id_model, path, reader) for path in recommendation_paths
        }
        rules = dict(read_rules(id_model, options.rules, reader))
    return compare(
        models_by_name | tables,
        events,
        test,
        options.metrics or None,
        folds=folds,
        **options.get_keywords(),
        **rules,
        **read_attribute_tables(attribute_model, training.attribute_paths, reader),
    )


def _compare_supervised(
    specs_by_name: Mapping[str, Sequence[ModelSpec]],
    paths: Sequence[str],
    test_path: str | None,
    options: MetricOptions,
    training: TrainingOptions,
) -> SupervisedComparison:
    reject_recommender_options(**options.get_keywords())
    all_specs = [spec for specs in specs_by_name.values() for spec in specs]
    training_set = read_training_set(paths, training.reader, training.columns, all_specs)
    models = {
        name: create_supervised_estimator(
            specs, training_set, _select_hyperparameters(training, specs)
        )
        for name, specs in specs_by_name.items()
    }
    test = None
    if test_path:
        schema = training_set.get_input_schema(all_specs)
        test = schema.read_examples([test_path], training.reader, training.columns)
    return compare_supervised(
        models,
        training_set.examples,
        test,
        options.metrics or None,
        random_state=training.random_state,
        fit_arguments=training_set.fit_arguments,
    )
