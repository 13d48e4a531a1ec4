"""Connects a fit's callbacks, checkpoint and progress display to the core's training loop."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from inshi import _core
from inshi._utils import track_epochs
from inshi.base._checkpoint import Checkpoint
from inshi.base._training import EpochRecord, make_epoch_record

type Callback = Callable[[EpochRecord], bool | None] | Checkpoint
type Callbacks = Callback | Sequence[Callback]


class _ObservableEstimator(Protocol):
    verbose: bool | str

    def get_params(self, deep: bool = ...) -> dict[str, Any]: ...


class FitObserver:
    """Creates the core's callbacks for a fit, or for each of the fits that a model consists of."""

    def __init__(
        self,
        estimator: _ObservableEstimator,
        metric: _core.Metric,
        callbacks: Callbacks | None,
        show_progress: Callable[[_core.Epoch], None],
    ) -> None:
        if isinstance(callbacks, Checkpoint) or callable(callbacks):
            callbacks = [callbacks]
        self._functions = [item for item in callbacks or () if not isinstance(item, Checkpoint)]
        self._checkpoints = [item for item in callbacks or () if isinstance(item, Checkpoint)]
        if len(self._checkpoints) > 1:
            raise ValueError("callbacks has several checkpoints, but a fit takes one Checkpoint")
        self._estimator = estimator
        self._metric = metric
        self._show_progress = show_progress
        self._part_indices = itertools.count()

    def start_fit(self) -> _core.FitCallbacks:
        """Return the callbacks of a model's only fit."""
        return self._create_callbacks({}, None)

    def start_part(self, extra_values: EpochRecord | None) -> _core.FitCallbacks:
        """Return the callbacks of the next of several fits, each of which has its own checkpoint.

        `extra_values` are added to its records. With None, the callbacks receive no records.
        """
        return self._create_callbacks(extra_values, next(self._part_indices))

    def _create_callbacks(
        self, extra_values: EpochRecord | None, part_index: int | None
    ) -> _core.FitCallbacks:
        def handle_epoch(epoch: _core.Epoch, _snapshot: object) -> bool:
            self._show_progress(epoch)
            if epoch.stage is not _core.Stage.train or extra_values is None:
                return False
            stop_requests = [
                function(make_epoch_record(epoch, self._metric) | extra_values)
                for function in self._functions
            ]
            return any(stop_requests)

        checkpoint = None
        if self._checkpoints:
            parameters = self._estimator.get_params(deep=False)
            checkpoint = self._checkpoints[0]._to_core(
                type(self._estimator), parameters, part_index
            )
        return _core.FitCallbacks(handle_epoch, checkpoint)


@contextlib.contextmanager
def observe_fit(
    estimator: _ObservableEstimator, metric: _core.Metric, callbacks: Callbacks | None
) -> Iterator[FitObserver]:
    """Yield the observer of a fit, and close the progress display afterwards.

    The callbacks receive the epochs of the run that `history_` records, and not those of the
    penalty search or the refit. The run stops once any of them returns True.
    """
    with track_epochs(estimator.verbose, metric.name) as show_progress:
        yield FitObserver(estimator, metric, callbacks, show_progress)


@contextlib.contextmanager
def observe_epochs(
    estimator: _ObservableEstimator, metric: _core.Metric, callbacks: Callbacks | None
) -> Iterator[_core.FitCallbacks]:
    """Like `observe_fit`, for a model that takes one call of the core."""
    with observe_fit(estimator, metric, callbacks) as observer:
        yield observer.start_fit()
