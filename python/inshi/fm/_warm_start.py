"""Prepares a fitted model's state for further training."""

import itertools

import numpy as np

from inshi import _core
from inshi._utils import read_locked
from inshi.encoding import Encoder
from inshi.fm._base import BaseFM
from inshi.fm._history_shift import iter_history_shifts
from inshi.fm._rows import EncodedRows
from inshi.fm._state import (
    EnsembleState,
    FMState,
    TrainableState,
    as_sgd_model,
    get_compressed_model,
    get_members,
)


def initialize_state(
    previous: BaseFM | None,
    sample: EncodedRows,
    options: _core.FmOptions,
    solver: str,
    *,
    copy: bool,
) -> TrainableState:
    """Return a new SGD model, or the state of `previous`, which must have one score function."""
    if previous is None:
        return _core.SgdModel(sample.column_count, options.rank, options.interactions)
    return _prepare_warm_start(previous, sample, options, solver, copy=copy)


@read_locked
def _prepare_warm_start(
    previous: BaseFM, sample: EncodedRows, options: _core.FmOptions, solver: str, *, copy: bool
) -> TrainableState:
    state = previous._get_first_state()
    _check_same_structure(state, options)
    if sample.column_map is None:
        previous._check_column_count(sample.column_count)
    return _prepare_state(
        state,
        previous.encoder_,
        sample,
        options.interactions,
        keep_draws=solver == "mcmc",
        copy=copy,
    )


def _check_same_structure(state: FMState, options: _core.FmOptions) -> None:
    """Raise `ValueError` if `options` asks for another rank or degree than `state` has."""
    model = get_members(state)[0]
    for name, requested, fitted in (
        ("n_factors", options.rank, model.rank),
        ("degree", options.interactions.degree, model.interactions.degree),
    ):
        if requested != fitted:
            raise ValueError(f"{name} is {requested}, but the model has {fitted}")


def _prepare_state(
    state: FMState,
    encoder: Encoder | None,
    rows: EncodedRows,
    interactions: _core.Interactions,
    *,
    keep_draws: bool,
    copy: bool,
) -> TrainableState:
    """Return `state` with a feature for each column of `rows`.

    Parameters
    ----------
    state, encoder
        The fitted model's.
    rows : EncodedRows
        The new rows, encoded by an extension of `encoder`.
    interactions : Interactions
        The degree, and the field of each column of `rows`.
    keep_draws : bool
        Whether MCMC's draws are kept. Otherwise their mean becomes an SGD model.
    copy : bool
        If False, the result is `state` itself unless it must be converted or resized.
    """
    trainable = state if keep_draws and isinstance(state, EnsembleState) else as_sgd_model(state)
    shifts = []
    if encoder is not None and (copy or keep_draws):
        shifts = list(iter_history_shifts(encoder, rows))
    column_map = rows.column_map
    if column_map is None:
        if not (copy or shifts):
            return trainable
        column_map = np.arange(rows.column_count, dtype=np.int32)

    if isinstance(trainable, EnsembleState):
        trainable = EnsembleState(*_core.resize_features(*trainable, rows.column_count, column_map))
    else:
        trainable = trainable.resize_features(rows.column_count, column_map, interactions)
    models = filter(None, [*get_members(trainable), get_compressed_model(trainable)])
    for shift, model in itertools.product(shifts, models):
        shift.adjust_parameters(model)
    return trainable
