"""Reads the files of a fit job and trains its model, in this process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from inshi._utils import copy_shallow
from inshi.ingestion import (
    TrainingSet,
    exceeds_memory_threshold,
    read_attribute_tables,
    read_events,
    read_training_events,
    read_training_set,
    read_update_events,
)
from inshi.io import Examples
from inshi.jobs._estimators import create_estimator, create_supervised_estimator, set_parameters
from inshi.jobs._options import FitOptions, TrainingOptions, reject_options
from inshi.registry import Capability, ModelSpec

if TYPE_CHECKING:
    import pyarrow as pa

    from inshi.base import Checkpoint, Estimator


@dataclass(frozen=True)
class FitTask:
    """A fit job whose model, data files and working files have been resolved."""

    paths: Sequence[str]
    model_name: str
    #: One spec, or the regressor and the classifier of a group name.
    specs: Sequence[ModelSpec]
    init_model: Estimator | None
    options: FitOptions
    training: TrainingOptions
    checkpoint: Checkpoint
    scratch_directory: str

    def supports(self, capability: Capability) -> bool:
        return all(spec.supports(capability) for spec in self.specs)

    def check_options(self) -> None:
        """Reject the options that the model has no use for."""
        name, options, training = self.model_name, self.options, self.training
        if self.specs[0].is_recommender:
            reject_options(name, ignore=training.ignore, ids=training.ids)
        else:
            reject_options(name, **training.attribute_paths, omit_history=options.omit_history)
        if not self.supports(Capability.STREAMING):
            reject_options(name, stream=options.stream)
        if "n_factors" not in self.specs[0].get_defaults():
            reject_options(name, save_dtype=options.save_dtype)
        if not self.supports(Capability.VALIDATION):
            reject_options(name, eval_set=options.eval_set)

    def create_recommender(self) -> Estimator:
        parameters = {**self.training.hyperparameters, **self.training.role_parameters}
        return create_estimator(self.specs[0], parameters, self.training.runtime_parameters)

    def read_validation_events(self, model: Estimator) -> pa.Table | None:
        if not self.options.eval_set:
            return None
        return read_events(self.options.eval_set, self.training.reader, [model])

    def read_validation_examples(self, training_set: TrainingSet) -> Examples | None:
        if not self.options.eval_set:
            return None
        return training_set.get_input_schema(self.specs).read_examples(
            [self.options.eval_set], self.training.reader, self.training.columns
        )

    def build_fit_arguments(self, eval_set: object) -> dict[str, Any]:
        """Return the optional arguments of `fit` that apply, since not every model has them."""
        arguments: dict[str, Any] = {}
        if self.supports(Capability.CALLBACKS):
            arguments["callbacks"] = [self.checkpoint]
        if eval_set is not None:
            arguments["eval_set"] = eval_set
        if self.init_model is not None:
            arguments["init_model"] = self.init_model
        return arguments


def train_recommender(task: FitTask) -> tuple[Estimator, int]:
    """Return the fitted or updated recommender, and the number of events."""
    if task.init_model is not None:
        return _update_recommender(task, task.init_model)
    reader = task.training.reader
    model = task.create_recommender()
    events, column_names = read_training_events(task.paths, reader, model)
    attribute_tables = read_attribute_tables(model, task.training.attribute_paths, reader)
    arguments = task.build_fit_arguments(task.read_validation_events(model))
    model.fit(events, **attribute_tables, **arguments)
    model.training_schema_ = {"columns": column_names}
    return model, len(events)


def _update_recommender(task: FitTask, model: Estimator) -> tuple[Estimator, int]:
    training = task.training
    current_values = model.get_params(deep=False)
    changed_parameters = {
        name: value != current_values[name] for name, value in training.hyperparameters.items()
    }
    reject_options(
        "a warm start that folds in events", eval_set=task.options.eval_set, **changed_parameters
    )
    set_parameters(model, training.role_parameters, training.runtime_parameters)
    events = read_update_events(model, task.paths, training.reader)
    model.update(events, **read_attribute_tables(model, training.attribute_paths, training.reader))
    return model, len(events)


def train_supervised(task: FitTask) -> tuple[Estimator, int]:
    """Return the fitted regressor or classifier, and the number of rows."""
    training = task.training
    training_set = read_training_set(
        task.paths,
        training.reader,
        training.columns,
        task.specs,
        init_model=task.init_model,
        scratch_directory=task.scratch_directory if _should_stream(task) else None,
    )
    if task.init_model is None:
        model = create_supervised_estimator(task.specs, training_set, training)
    else:
        model = copy_shallow(task.init_model)
        if model.solver_ != "sgd":  # a number of sweeps does not carry over to epochs
            model.set_params(solver="auto", max_iter=None, early_stopping="auto")
        optional = training.runtime_parameters | {"fields": training_set.fields}
        set_parameters(model, training.hyperparameters, optional)
    arguments = task.build_fit_arguments(task.read_validation_examples(training_set))
    model.fit(*training_set.examples, **training_set.fit_arguments, **arguments)
    if training_set.training_schema:
        model.training_schema_ = training_set.training_schema
    return model, training_set.row_count


def _should_stream(task: FitTask) -> bool:
    if task.options.stream is not None:
        return task.options.stream
    return (
        task.supports(Capability.STREAMING)
        and task.training.hyperparameters.get("solver", "auto") in ("auto", "sgd")
        and exceeds_memory_threshold(task.paths)
    )
