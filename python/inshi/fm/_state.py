"""The forms of a fitted FM's parameters and optimizer state. SGD's form is `_core.SgdModel`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import Parameter, ParameterError


class EnsembleState(NamedTuple):
    """The result of ALS or MCMC, with the statistics from which SGD can resume."""

    model: _core.FmEnsemble
    state: _core.SgdState

    def write(self, archive: _core.Archive) -> None:
        self.model.write(archive)
        self.state.write(archive)


class InferenceState(NamedTuple):
    """Parameters without optimizer state, which can predict but not resume training."""

    model: _core.FmModel

    def write(self, archive: _core.Archive) -> None:
        self.model.write(archive)


type TrainableState = _core.SgdModel | EnsembleState
type FMState = TrainableState | InferenceState


class MulticlassState(NamedTuple):
    """The binary model of each of more than two classes, and the layer that combines them."""

    class_states: tuple[FMState, ...]
    layer: _core.SoftmaxLayer

    def write(self, archive: _core.Archive) -> None:
        self.layer.write(archive)
        for index, state in enumerate(self.class_states):
            arrays = _core.Archive()
            state.write(arrays)
            archive.put_nested(_core.get_class_prefix(index), arrays)

    def compute_margins(self, rows: _core.BlockMatrix, thread_count: int) -> NDArray[np.float64]:
        """Return each class's margin against the others, of shape (rows, classes)."""
        margins = np.empty((rows.rows, len(self.class_states)))
        for index, state in enumerate(self.class_states):
            margins[:, index] = state.model.predict(rows, thread_count)
        return margins


type FittedState = FMState | MulticlassState


def list_class_states(state: FittedState) -> tuple[FMState, ...]:
    """Return the state of each class if there are more than two, and otherwise only `state`."""
    return state.class_states if isinstance(state, MulticlassState) else (state,)


def map_class_states(function: Callable[[FMState], FMState], state: FittedState) -> FittedState:
    """Return a state in which `function` has replaced each of `list_class_states`."""
    if not isinstance(state, MulticlassState):
        return function(state)
    return state._replace(class_states=tuple(map(function, state.class_states)))


def read_state(archive: _core.Archive) -> FittedState:
    """Read the form of state that `archive` holds."""
    if not archive.contains("softmax.class_count"):
        return _read_single_state(archive)
    layer = _core.SoftmaxLayer.read(archive)
    prefixes = map(_core.get_class_prefix, range(layer.class_count))
    states = tuple(_read_single_state(archive.get_nested(prefix)) for prefix in prefixes)
    return MulticlassState(states, layer)


def _read_single_state(archive: _core.Archive) -> FMState:
    if archive.contains("ensemble.size_and_link"):
        return EnsembleState(_core.FmEnsemble.read(archive), _core.SgdState.read(archive))
    if archive.contains("sgd.totals"):
        return _core.SgdModel.read(archive)
    return InferenceState(_core.FmModel.read(archive))


def get_members(state: FMState) -> list[_core.FmModel]:
    """Return MCMC's draws, or the single model of another solver."""
    return state.model.members if isinstance(state, EnsembleState) else [state.model]


def get_compressed_model(state: FMState) -> _core.FmModel | None:
    """Return the FM that predicts in place of very large draws, if `state` has one."""
    return state.model.compressed if isinstance(state, EnsembleState) else None


def get_scoring_members(state: FMState) -> list[_core.FmModel]:
    """Return the models that predictions come from."""
    compressed = get_compressed_model(state)
    return get_members(state) if compressed is None else [compressed]


def get_probit_calibration(state: FMState) -> tuple[float, float] | None:
    """Return the scale and offset of the log odds, if `get_scoring_members` have probit scores."""
    if not isinstance(state, EnsembleState) or state.model.compressed is not None:
        return None
    return state.model.calibration if state.model.link is _core.Link.probit else None


def compress_state(state: FMState, rank: int, thread_count: int) -> _core.SgdModel:
    """Return one FM of at most `rank` factors whose scores approximate those of `state`."""
    if isinstance(state, InferenceState):
        raise ValueError(
            "compress needs the training state, which a model that was imported from libFM lacks"
        )
    if isinstance(state, EnsembleState):
        return _core.compress(state.model, state.state, rank, thread_count)
    return _core.compress(state, rank, thread_count)


def as_sgd_model(state: FMState) -> _core.SgdModel:
    """Return `state` itself if SGD produced it, and otherwise a conversion of it."""
    if isinstance(state, InferenceState):
        raise ParameterError(
            t"cannot resume training: the model has no optimizer state. Save an FFM with "
            t"{Parameter('optimizer', True)}, or give a libFM model to inshi libfm -load_model"
        )
    return _core.convert_to_sgd_model(*state) if isinstance(state, EnsembleState) else state
