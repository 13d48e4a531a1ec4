"""Selects an objective by name, and the metrics that evaluate it."""

from inshi import _core
from inshi._utils import check_choice, check_float


def resolve_objective(loss: str, task: _core.TaskType, power: float) -> _core.Objective:
    """Return the objective named `loss`. Raise `ValueError` unless FMs have it for `task`."""
    names = [
        objective.name
        for objective in _core.list_objectives()
        if objective.task is task and objective.is_supported_by_factor_models
    ]
    check_choice("loss", loss, names)
    return _core.get_objective(_core.Loss[loss], check_float("power", power))


def get_evaluation_metrics(objective: _core.Objective) -> tuple[str, ...]:
    """Return the names of the metrics that apply to a model of `objective`, in report order."""
    if objective.task is _core.TaskType.multiclass_classification:
        return "log_loss", "accuracy"
    if not objective.is_classification:
        # The deviances of two families cannot be compared, so each has its family's name.
        names = dict.fromkeys(
            f"{objective.name}_deviance" if metric is _core.Metric.deviance else metric.name
            for metric in objective.metrics
        )
        return (*names,) if objective.task is _core.TaskType.survival else (*names, "r2")
    if objective.has_probabilities:
        return "log_loss", "auc", "accuracy"
    return "auc", "accuracy"
