"""Trains a classifier of more than two classes: a binary FM for each, then the softmax layer."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.base import FitObserver
from inshi.data import TargetEncoder
from inshi.fm._base import BaseFM
from inshi.fm._solvers import FitPlan, SingleFit
from inshi.fm._state import MulticlassState


def train_classes(
    target_encoder: TargetEncoder,
    previous: BaseFM | None,
    train_class: Callable[[TargetEncoder, BaseFM | None], SingleFit],
) -> tuple[MulticlassState, _core.TrainingReport]:
    """Call `train_class` with each class's targets and previous model, which it must not modify.

    The softmax layer is that of `previous`, or else the untrained one.
    """
    previous_models: Sequence[BaseFM | None] = [None] * target_encoder.class_count
    layer = _core.SoftmaxLayer(target_encoder.class_count)
    if previous is not None:
        assert isinstance(previous._state, MulticlassState)
        previous_models = previous._split_classes()
        layer = previous._state.layer
    fits = [
        train_class(replace(target_encoder, positive_index=index), model)
        for index, model in enumerate(previous_models)
    ]
    states, reports = zip(*fits, strict=True)
    return MulticlassState(states, layer), _core.average_reports(reports)


def fit_multiclass(
    plan: FitPlan,
    target_encoder: TargetEncoder,
    previous: BaseFM | None,
    observer: FitObserver,
    *,
    calibrate: bool,
) -> tuple[MulticlassState, _core.TrainingReport]:
    """Train every class and, if `calibrate` and there are rows to do it on, the softmax layer."""

    def train_class(class_targets: TargetEncoder, class_model: BaseFM | None) -> SingleFit:
        assert class_targets.positive_index is not None
        fit_callbacks = observer.start_part({"class_index": class_targets.positive_index})
        return plan.train(class_targets, class_model, fit_callbacks)

    state, report = train_classes(target_encoder, previous, train_class)
    if calibrate and previous is None and plan.data.is_in_memory:
        state = state._replace(layer=_cross_fit_layer(plan, target_encoder, observer))
    elif calibrate and previous is None and (rows := plan.load_validation(target_encoder)):
        margins = state.compute_margins(rows.features, plan.thread_count)
        state = state._replace(layer=_core.fit_softmax_layer(margins, rows, plan.thread_count))
    return state, report


def _cross_fit_layer(
    plan: FitPlan, target_encoder: TargetEncoder, observer: FitObserver
) -> _core.SoftmaxLayer:
    def compute_margins(class_index: int, rows: _core.Dataset) -> NDArray[np.float64]:
        class_targets = replace(target_encoder, positive_index=class_index)
        state, _ = plan.train(class_targets, None, observer.start_part(None), rows)
        return state.model.predict(rows.features, plan.thread_count)

    data = plan.load_rows(target_encoder)
    assert isinstance(data, _core.Dataset)
    return _core.cross_fit_softmax_layer(
        data, target_encoder.class_count, plan.options.seed, compute_margins, plan.thread_count
    )
