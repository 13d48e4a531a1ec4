"""The training of the factorization machines: `fit`, warm starts and `partial_fit`."""

import abc
import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inshi import _core
from inshi._utils import (
    Parameter,
    ParameterError,
    check_choice,
    check_float_or_auto,
    check_integer,
    copy_on_write,
    get_undo_log,
    resolve_thread_count,
    with_thread_team,
)
from inshi.base import (
    Callbacks,
    build_stopping,
    get_epoch_count,
    get_holdout_fraction,
    observe_fit,
    record_training,
    resolve_metric,
    resolve_seed,
)
from inshi.data import (
    NO_OFFSETS,
    InMemoryData,
    LoadOptions,
    Offsets,
    TargetEncoder,
    TrainingData,
    wrap_frame,
)
from inshi.encoding import Encoder, reject_event_features
from inshi.fm._base import BaseFM, MixinBase
from inshi.fm._multiclass import fit_multiclass, train_classes
from inshi.fm._penalties import resolve_penalties
from inshi.fm._rows import EncodedRows, extend_row_encoder, fit_row_encoder
from inshi.fm._solvers import FitPlan, SingleFit, train_one_epoch
from inshi.fm._state import (
    EnsembleState,
    FittedState,
    InferenceState,
    MulticlassState,
)
from inshi.fm._warm_start import initialize_state

#: `partial_fit` keeps the records of this many epochs, the most recent ones.
MAX_HISTORY_LENGTH = 1000
_NO_FIELDS = np.empty(0, np.int32)


class FMTrainingMixin(MixinBase, metaclass=abc.ABCMeta):
    """Trains a `BaseFM`. A subclass says how targets are encoded."""

    @copy_on_write
    @with_thread_team
    def _fit(
        self,
        data: TrainingData,
        eval_set: Sequence[Any] | None,
        callbacks: Callbacks,
        init_model: Self | None,
        offsets: Offsets = NO_OFFSETS,
    ) -> Self:
        """Implement the regressors' and the classifiers' `fit`."""
        thread_count = resolve_thread_count(self.n_jobs)
        previous = self._check_init_model(init_model)
        offsets = self._resolve_offsets(offsets, data, previous)
        sample = self._encode_sample(data, previous, offsets, thread_count)
        if previous is not None:
            sample = sample.pad_columns(previous._get_first_member().feature_count)
        target_encoder = replace(self._fit_target_encoder(data, previous), offsets=offsets)
        metric = resolve_metric(self.early_stopping, target_encoder.objective.metrics)
        seed = resolve_seed(self.random_state)
        options = self._build_options(data, sample, target_encoder, seed, previous)
        if not data.is_in_memory:
            target_encoder.check_labels(data.labels)
        load_options = LoadOptions(True, get_holdout_fraction(self, eval_set), seed, self.n_jobs)

        stopping = build_stopping(self, metric, None)
        if previous is not None or not data.is_in_memory:
            solver = self._select_incremental_solver(data, target_encoder.objective, previous)
        elif self.solver != "auto":
            solver = self.solver
        elif _core.may_select_block_solver(options, stopping):
            blocks = data.load(sample, target_encoder, load_options)
            assert isinstance(blocks, _core.Dataset)
            solver = _core.select_solver(blocks, options, stopping, thread_count).name
        else:
            solver = "sgd"
        use_blocks = solver != "sgd" and previous is None
        if solver == "mcmc" and self.early_stopping == "auto":
            load_options = load_options._replace(holdout_fraction=0)

        plan = FitPlan(
            data,
            sample,
            eval_set,
            solver,
            options,
            load_options._replace(use_blocks=use_blocks),
            functools.partial(build_stopping, self, metric),
            thread_count,
        )
        state: FittedState
        with observe_fit(self, metric, callbacks) as observer:
            if target_encoder.class_count > 2:
                calibrate = bool(self.get_params(deep=False)["calibrate"])
                state, report = fit_multiclass(
                    plan, target_encoder, previous, observer, calibrate=calibrate
                )
            else:
                state, report = plan.train(target_encoder, previous, observer.start_fit())

        self._set_fitted_state(state, sample, target_encoder)
        record_training(self, solver, report, metric)
        if previous is not None:
            self.training_schema_ = previous.training_schema_
            self.file_fingerprints_ = previous.file_fingerprints_
        return self

    def _partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        classes: NDArray[Any] | None = None,
        offsets: Offsets = NO_OFFSETS,
    ) -> Self:
        """Train for one epoch, in place where possible. The caller holds the write lock."""
        if isinstance(X, TrainingData):
            raise TypeError("partial_fit takes a batch; give a stream to fit, with init_model")
        thread_count = resolve_thread_count(self.n_jobs)
        previous = self if self.__sklearn_is_fitted__() else None
        data = InMemoryData(X, y, sample_weight)
        offsets = self._resolve_offsets(offsets, data, previous)
        sample = self._encode_sample(data, previous, offsets, thread_count)
        target_encoder = replace(self._fit_target_encoder(data, previous, classes), offsets=offsets)
        objective = target_encoder.objective
        if previous is not None and sample.column_map is None:
            self._check_column_count(sample.column_count)
        seed = resolve_seed(self.random_state)
        options = self._build_options(data, sample, target_encoder, seed, previous, is_batch=True)
        solver = self._select_incremental_solver(data, objective, previous)
        load_options = LoadOptions(False, 0, seed, self.n_jobs)
        history = [] if previous is None else self.history_[1 - MAX_HISTORY_LENGTH :]
        fingerprints = self.file_fingerprints_

        def train_class(class_targets: TargetEncoder, class_model: BaseFM | None) -> SingleFit:
            # The classes are updated in turn, so only copies keep the whole update atomic.
            state = initialize_state(class_model, sample, options, solver, copy=True)
            batch = data.load(sample, class_targets, load_options)
            return state, train_one_epoch(state, batch, options, thread_count)

        if target_encoder.class_count > 2:
            multiclass_state, report = train_classes(target_encoder, previous, train_class)
            self._set_fitted_state(multiclass_state, sample, target_encoder)
        else:
            state = initialize_state(previous, sample, options, solver, copy=False)
            batch = data.load(sample, target_encoder, load_options)
            if previous is not None and state is self._state:
                undo = _restore_unless_trained, self, vars(self).copy(), state.state.row_count
                get_undo_log(self)[:] = [undo]
            self._set_fitted_state(state, sample, target_encoder)
            report = train_one_epoch(state, batch, options, thread_count)

        record_training(self, solver, report, objective.default_metric)
        self.history_ = [*history, self.history_[0] | {"epoch": get_epoch_count(history) + 1}]
        self.best_iteration_ = len(self.history_)
        self.file_fingerprints_ = fingerprints
        return self

    def _check_supports_partial_fit(self) -> bool:
        if self.solver in ("als", "mcmc"):
            raise AttributeError(f"partial_fit needs solver='sgd' or 'auto', not {self.solver!r}")
        return True

    def _check_init_model(self, init_model: Self | None) -> Self | None:
        if init_model is None:
            return None
        if type(init_model) is not type(self):
            raise TypeError(
                f"init_model must be an {type(self).__name__}, not {type(init_model).__name__}"
            )
        return init_model.check_fitted()

    def _resolve_offsets(
        self, offsets: Offsets, data: TrainingData, previous: Self | None
    ) -> Offsets:
        """Validate `offsets`. In a warm start, they default to the columns of `previous`."""
        for name, values in offsets._asdict().items():
            if isinstance(values, str):
                wrap_frame(data.sample, name, values).get_column(values)
            elif values is not None and not data.is_in_memory:
                raise ParameterError(
                    t"for a stream or on a cluster, {Parameter(name)} must name a column"
                )
        return offsets if previous is None else offsets.fill_from(previous._get_offset_columns())

    def _encode_sample(
        self, data: TrainingData, previous: Self | None, offsets: Offsets, thread_count: int
    ) -> EncodedRows:
        normalize = self._get_normalize()
        if previous is None:
            # Bins would make SGD three times slower on fractional numbers, and an FFM nine times.
            return fit_row_encoder(
                data,
                self.encoder,
                normalize,
                thread_count,
                offsets.column_names,
                bin_fractions=self.solver != "sgd",
            )
        return extend_row_encoder(data, previous.encoder_, normalize, thread_count)

    @abc.abstractmethod
    def _fit_target_encoder(
        self, data: TrainingData, previous: Self | None, classes: NDArray[Any] | None = None
    ) -> TargetEncoder:
        """Resolve the objective and, unless `classes` or `previous` gives them, the classes."""

    def _build_options(
        self,
        data: TrainingData,
        sample: EncodedRows,
        target_encoder: TargetEncoder,
        seed: int,
        previous: Self | None,
        *,
        is_batch: bool = False,
    ) -> _core.FmOptions:
        """Validate the hyperparameters, and convert them to the core's options."""
        check_choice("solver", self.solver, ("auto", "sgd", "als", "mcmc"))
        rank = check_integer("n_factors", self.n_factors, 0, _core.MAX_RANK)
        penalties = resolve_penalties(
            self.regularization, self.linear_regularization, self.feature_groups, sample
        )
        objective = target_encoder.objective
        draw_count = None if self.n_draws is None else check_integer("n_draws", self.n_draws, 1)
        if draw_count is None and (class_count := target_encoder.class_count) > 2:
            draw_count = _core.limit_draw_count(sample.column_count, rank, class_count)
        return _core.FmOptions(
            rank=rank,
            loss=objective.loss,
            power=objective.power,
            solver=None if self.solver == "auto" else _core.SolverType[self.solver],
            learning_rate=check_float_or_auto("learning_rate", self.learning_rate),
            penalties=penalties.by_group,
            groups=penalties.groups,
            draw_count=draw_count,
            seed=seed,
            interactions=self._resolve_interactions(data, sample, previous, is_batch),
            calibration=self._build_calibration_options(),
        )

    def _build_calibration_options(self) -> _core.CalibrationOptions:
        return _core.CalibrationOptions(enabled=False, negative_sampling_rate=1)

    def _resolve_interactions(
        self, data: TrainingData, sample: EncodedRows, previous: Self | None, is_batch: bool
    ) -> _core.Interactions:
        degree = check_integer("degree", self.degree, 2, _core.MAX_DEGREE)
        return _core.Interactions(degree, 0, _NO_FIELDS)

    def check_distributed_fit(self) -> None:
        """Raise `ValueError` if the parameters rule out fitting on a cluster."""
        if self.solver not in ("auto", "sgd"):
            raise ParameterError(
                t"on a cluster the solver must be sgd or auto, not "
                t"{Parameter('solver', self.solver)}: ALS and MCMC read all rows for each field"
            )
        if isinstance(self.encoder, Encoder):  # `fit` reports any other type
            reject_event_features(self.encoder.features or ())

    def _select_incremental_solver(
        self, data: TrainingData, objective: _core.Objective, previous: Self | None
    ) -> str:
        """Return "mcmc" if each of `previous`'s draws is to be updated, and otherwise "sgd"."""
        if self.solver not in ("auto", "sgd"):
            raise ParameterError(
                t"a stream or a warm start needs {Parameter('solver', 'sgd')} or 'auto', "
                t"not {self.solver!r}"
            )
        keeps_draws = (
            previous is not None
            and self.solver == "auto"
            and previous.solver_ == "mcmc"
            and previous._fitted_objective.loss is objective.loss
            and isinstance(state := previous._get_first_state(), EnsembleState)
            and _core.is_incremental(state.state, data.n_rows)
        )
        return "mcmc" if keeps_draws else "sgd"

    def _set_fitted_state(
        self, state: FittedState, sample: EncodedRows, target_encoder: TargetEncoder
    ) -> None:
        self._state = state
        self._fitted_objective = target_encoder.objective
        self.encoder_ = sample.encoder
        if sample.encoder is None:
            self.n_features_in_ = sample.column_count
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.n_features_in_ = sample.encoder.n_features_in_
            self.feature_names_in_ = sample.encoder.feature_names_in_
        if target_encoder.classes is None:
            self.offset_column_, self.exposure_column_ = target_encoder.offsets.get_columns()
        else:
            self.classes_ = target_encoder.classes


def _restore_unless_trained(model: BaseFM, attributes: dict[str, Any], row_count: float) -> None:
    """Undo `partial_fit`'s changes to the attributes, unless the core has committed the batch.

    The core commits atomically and in place, after which only the new attributes match it.
    """
    assert not isinstance(model._state, InferenceState | MulticlassState)
    if model._state.state.row_count == row_count:
        model.__dict__ = attributes
