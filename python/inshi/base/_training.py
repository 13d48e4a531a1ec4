"""Functions that estimators trained in epochs share: seeds, early stopping and the history."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from sklearn.utils import check_random_state

from inshi import _core
from inshi._utils import (
    MAX_INT,
    Parameter,
    ParameterError,
    check_choice,
    check_float,
    check_integer,
)

type Seed = int | np.random.RandomState | np.random.Generator | None
#: One entry of `history_`: the epoch number and its metrics, by name.
type EpochRecord = dict[str, float]


class HasStoppingParameters(Protocol):
    """An estimator with the parameters that control early stopping."""

    max_iter: int | None
    early_stopping: bool | str
    n_iter_no_change: int
    validation_fraction: float


def resolve_seed(random_state: Seed) -> int:
    """Return the integer seed for one fit. A generator, or `None` for the global one, advances."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(MAX_INT))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(MAX_INT))
    return check_integer("random_state", random_state, 0, 2**64 - 1)


def check_max_iter(max_iter: int | None) -> int | None:
    """Validate and return `max_iter`. `None` selects the solver's default."""
    return None if max_iter is None else check_integer("max_iter", max_iter, 1)


def resolve_metric(early_stopping: bool | str, metrics: Sequence[_core.Metric]) -> _core.Metric:
    """Return the member of `metrics` that `early_stopping` names, or else the first."""
    by_name: dict[bool | str, _core.Metric] = {metric.name: metric for metric in metrics}
    check_choice("early_stopping", early_stopping, ("auto", True, False, *by_name))
    return by_name.get(early_stopping, metrics[0])


def build_stopping(
    estimator: HasStoppingParameters, metric: _core.Metric, validation: _core.Dataset | None
) -> _core.Stopping:
    """Validate the estimator's stopping parameters, and convert them to the core's options."""
    return _core.Stopping(
        max_epochs=check_max_iter(estimator.max_iter),
        early=None if estimator.early_stopping == "auto" else bool(estimator.early_stopping),
        metric=metric,
        max_stalled_epochs=check_integer("n_iter_no_change", estimator.n_iter_no_change, 1),
        validation=validation,
        validation_fraction=check_float("validation_fraction", estimator.validation_fraction),
    )


def get_holdout_fraction(estimator: HasStoppingParameters, eval_set: object) -> float:
    """Return the fraction of the training rows that early stopping may hold out, or 0."""
    fraction = check_float("validation_fraction", estimator.validation_fraction)
    return fraction if estimator.early_stopping and eval_set is None else 0


def make_epoch_record(epoch: _core.Epoch, metric: _core.Metric) -> EpochRecord:
    """Convert `epoch` to an entry of `history_`, without the values that it lacks."""
    record = {
        "epoch": epoch.number,
        "train_loss": epoch.train_loss,
        "objective": epoch.objective,
        f"validation_{metric.name}": epoch.validation,
    }
    return {name: value for name, value in record.items() if value is not None}


def record_training(
    estimator: object, solver: str, report: _core.TrainingReport, metric: _core.Metric
) -> None:
    """Set `solver_`, `regularization_`, `history_` and `best_iteration_` on `estimator`.

    The fingerprints of the files that a previous fit was trained on are dropped.
    """
    linear_penalty, factor_penalty = report.selected_penalty
    vars(estimator).pop("file_fingerprints_", None)
    vars(estimator).update(
        solver_=solver,
        regularization_={"linear": linear_penalty, "factors": factor_penalty},
        history_=[make_epoch_record(epoch, metric) for epoch in report.history],
        best_iteration_=report.best_epoch,
    )


def get_epoch_count(history: Sequence[EpochRecord]) -> int:
    """Return the number of epochs run, including any that `history` no longer holds."""
    return int(history[-1]["epoch"]) if history else 0


def check_has_draws(solver: str) -> None:
    """Raise unless a model that `solver` fitted has the draws that `return_std` needs."""
    if solver != "mcmc":
        required = Parameter("solver", "mcmc")
        raise ParameterError(
            t"return_std needs {required}, but this model was fitted by {solver!r}"
        )
