"""Calls the core's solvers."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from inshi import _core
from inshi._utils import Parameter, ParameterError
from inshi.data import (
    CoreRows,
    LoadOptions,
    Offsets,
    TargetEncoder,
    TrainingData,
    as_targets_and_weights,
)
from inshi.fm._base import BaseFM
from inshi.fm._holdout import Holdout, select_latest_rows
from inshi.fm._rows import EncodedRows, RowEncoder
from inshi.fm._state import EnsembleState, TrainableState
from inshi.fm._warm_start import initialize_state

#: The result of training one score function.
type SingleFit = tuple[TrainableState, _core.TrainingReport]


@dataclass(frozen=True)
class FitPlan:
    """What a call of `fit` has resolved, and all the classes of a multiclass model share."""

    data: TrainingData
    sample: EncodedRows
    eval_set: Sequence[Any] | None
    solver: str
    options: _core.FmOptions
    load_options: LoadOptions
    #: Takes any validation rows.
    build_stopping: Callable[[_core.Dataset | None], _core.Stopping]
    thread_count: int

    def load_rows(self, target_encoder: TargetEncoder) -> CoreRows:
        return self.data.load(self.sample, target_encoder, self.load_options)

    def load_validation(self, target_encoder: TargetEncoder) -> _core.Dataset | None:
        if self.eval_set is None:
            return None
        return _build_validation_set(
            self.eval_set,
            self.sample.batch_encoder,
            target_encoder,
            self.load_options.use_blocks,
            self.thread_count,
        )

    @functools.cached_property
    def _time_holdout(self) -> Holdout | None:
        options = self.load_options
        if not (self.data.is_in_memory and 0 < options.holdout_fraction < 1):
            return None
        return select_latest_rows(self.sample, options.holdout_fraction, options.use_blocks)

    def train(
        self,
        target_encoder: TargetEncoder,
        previous: BaseFM | None,
        fit_callbacks: _core.FitCallbacks,
        rows: CoreRows | None = None,
    ) -> SingleFit:
        """Train a new model or a copy of `previous` on `rows`, which by default are all rows."""
        stopping = self.build_stopping(self.load_validation(target_encoder))
        if previous is None and self._time_holdout is not None:
            stopping.set_holdout(*self._time_holdout)
        initial_state = None
        if not self.load_options.use_blocks:
            initial_state = initialize_state(
                previous, self.sample, self.options, self.solver, copy=True
            )
        return _run_solver(
            self.solver,
            initial_state,
            self.load_rows(target_encoder) if rows is None else rows,
            self.options,
            stopping,
            self.thread_count,
            fit_callbacks,
        )


def _build_validation_set(
    eval_set: Sequence[Any],
    row_encoder: RowEncoder,
    target_encoder: TargetEncoder,
    use_blocks: bool,
    thread_count: int,
) -> _core.Dataset:
    """Encode `fit`'s argument `eval_set` in the same way as the training rows."""
    if isinstance(eval_set, list) and len(eval_set) == 1:  # LightGBM's and XGBoost's form
        eval_set = eval_set[0]
    if not isinstance(eval_set, tuple | list) or len(eval_set) not in (2, 3, 4):
        raise TypeError(
            "eval_set must be (X, y), (X, y, sample_weight) or (X, y, sample_weight, offset)"
        )
    X, y, weights, offset, *_ = [*list(eval_set), None, None]
    try:
        if offset is not None:
            target_encoder = replace(target_encoder, offsets=Offsets(offset))
        elif target_encoder.offsets.has_arrays:
            raise ValueError(
                "it has no offsets, but the training rows do: pass (X, y, sample_weight, offset), "
                "where offset includes the logarithm of any exposure"
            )
        rows = row_encoder.encode(X, thread_count)
        matrix = rows.build_scoring_blocks() if use_blocks else rows.flat_matrix
        return target_encoder.build_dataset(matrix, X, *as_targets_and_weights(y, weights))
    except ValueError as error:
        raise ParameterError(t"{Parameter('eval_set')}: {error}") from None


def _run_solver(
    solver: str,
    initial_state: TrainableState | None,
    rows: CoreRows,
    options: _core.FmOptions,
    stopping: _core.Stopping,
    thread_count: int,
    fit_callbacks: _core.FitCallbacks,
) -> SingleFit:
    """Train `initial_state` in place or, if it is None, a new model by the block solver."""
    if initial_state is None:
        assert isinstance(rows, _core.Dataset)
        block_options = _core.make_block_options(options, _core.SolverType[solver])
        result = _core.fit_blocks(rows, block_options, stopping, thread_count, fit_callbacks)
        return EnsembleState(result.model, result.state), result.report
    arguments = _core.make_sgd_options(options), stopping, thread_count, fit_callbacks
    if isinstance(initial_state, EnsembleState):
        assert isinstance(rows, _core.Dataset | _core.RowStore)
        ensemble, sgd_state = initial_state
        return initial_state, _core.warm_start(ensemble, sgd_state, rows, *arguments)
    return initial_state, _core.train_sgd(initial_state, rows, *arguments)


def train_one_epoch(
    state: TrainableState, batch: _core.Dataset, options: _core.FmOptions, thread_count: int
) -> _core.TrainingReport:
    """Update `state` in place. If this raises, `state` is unchanged."""
    sgd_options = _core.make_sgd_options(options)
    if not isinstance(state, EnsembleState):
        return _core.partial_fit_sgd(state, batch, sgd_options, thread_count)
    stopping = _core.Stopping(
        max_epochs=1,
        early=False,
        metric=None,
        max_stalled_epochs=1,
        validation=None,
        validation_fraction=0.5,
    )
    fit_callbacks = _core.FitCallbacks(lambda *_: False, None)
    return _core.warm_start(*state, batch, sgd_options, stopping, thread_count, fit_callbacks)
