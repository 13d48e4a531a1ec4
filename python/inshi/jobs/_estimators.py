"""Creates and configures estimators from registry entries and a job's options."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from inshi import _core
from inshi._loading import load
from inshi._utils import Parameter, ParameterError
from inshi.registry import ModelSpec, Task, find_spec, get_spec

if TYPE_CHECKING:
    from inshi.base import Estimator
    from inshi.ingestion import TrainingSet
    from inshi.jobs._options import TrainingOptions


def load_estimator(path: str) -> Estimator:
    """Load a file that must hold a model, and not an encoder."""
    model: Estimator = load(path)
    if find_spec(model) is None:
        raise ValueError(f"{path} holds an {type(model).__name__}, which is not a model")
    return model


def load_for_inference(path: str, n_jobs: int | None) -> Estimator:
    model = load_estimator(path)
    model.set_params(n_jobs=n_jobs)
    return model


def list_parameter_names(specs: Sequence[ModelSpec]) -> set[str]:
    """Return the parameters that at least one of the models has."""
    return {name for spec in specs for name in spec.get_defaults()}


def check_parameter_names(names: Collection[str], specs: Sequence[ModelSpec], subject: str) -> None:
    """Raise unless at least one of the models has each parameter. `subject` names the models."""
    if unknown_names := set(names) - list_parameter_names(specs):
        raise ParameterError(t"{Parameter(min(unknown_names))} does not apply to {subject}")


def set_parameters(
    model: Estimator, required: Mapping[str, Any], optional: Mapping[str, Any]
) -> Estimator:
    """Set all the `required` parameters, and the `optional` ones that the model has."""
    spec = get_spec(model)
    check_parameter_names(required, [spec], spec.command_name)
    defaults = spec.get_defaults()
    parameters = {
        name: value for name, value in optional.items() if name in defaults and value is not None
    }
    if defaults.get("verbose") != "auto":  # scikit-learn's parameter, which has no effect here
        parameters.pop("verbose", None)
    model.set_params(**parameters | dict(required))
    return model


def create_estimator(
    spec: ModelSpec, required: Mapping[str, Any], optional: Mapping[str, Any]
) -> Estimator:
    """Construct a model with the parameters that `set_parameters` would set."""
    return set_parameters(spec.import_class()(), required, optional)


def select_spec(
    specs: Sequence[ModelSpec], options: TrainingOptions, *, has_class_labels: bool
) -> ModelSpec:
    """Return a group's regressor or its classifier, by the loss if one is set."""
    if len(specs) == 1:
        return specs[0]
    is_classification = has_class_labels and not (options.offset or options.exposure)
    if (loss := options.hyperparameters.get("loss")) is not None:
        is_classification = _core.get_objective(str(loss)).is_classification
    task = Task.CLASSIFICATION if is_classification else Task.REGRESSION
    return next(spec for spec in specs if spec.task is task)


def create_supervised_estimator(
    specs: Sequence[ModelSpec], training_set: TrainingSet, options: TrainingOptions
) -> Estimator:
    """Construct the model that `select_spec` selects for the targets of `training_set`."""
    spec = select_spec(specs, options, has_class_labels=training_set.has_class_labels)
    optional = options.runtime_parameters | {"fields": training_set.fields}
    return create_estimator(spec, options.hyperparameters, optional)
