"""A model's likelihood, and the conversion of the caller's y to that likelihood's targets."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import check_choice
from inshi.data import (
    as_vector,
    convert_to_numpy,
    find_class_indices,
    find_classes,
    read_survival_targets,
)
from inshi.linear._matrices import Float64Array, as_float64

type ClassWeight = str | Mapping[Hashable, float] | None

#: By loss, the power of the mean that the variance is proportional to, if the dispersion is free.
_VARIANCE_POWERS = {"squared": 0.0, "gamma": 2.0}


class Response(NamedTuple):
    """The values that a likelihood explains."""

    #: Of shape (n_targets, n_samples): numbers, class indices or times.
    targets: Float64Array
    weights: Float64Array | None
    #: For Cox's model: 1, or 0 for a censored time.
    events: Float64Array | None = None
    #: Whether the caller's y has no axis of targets.
    is_target_1d: bool = True


@dataclass(frozen=True, eq=False)
class GlmFamily:
    """A loss by the core's name, with what is needed to convert any batch of y.

    "logistic" stands for the multinomial loss if there are more than two `classes`.
    """

    loss: str
    power: float = 1.5
    class_weight: ClassWeight = None
    #: The sorted labels, and the multiplier of each one's sample weights. `fit_classes` sets them.
    classes: NDArray[Any] | None = None
    class_weights: Float64Array | None = None
    #: Whether y may have several columns, each of which is fitted alone.
    is_multi_target: bool = False

    @cached_property
    def objective(self) -> _core.Objective:
        class_count = 2 if self.classes is None else len(self.classes)
        loss = "multinomial" if class_count > 2 else self.loss
        return _core.create_objective(loss, self.power, class_count)

    @property
    def is_survival(self) -> bool:
        return self.objective.task is _core.TaskType.survival

    @property
    def variance_power(self) -> float | None:
        """None if the likelihood fixes the dispersion."""
        return self.power if self.loss == "tweedie" else _VARIANCE_POWERS.get(self.loss)

    def drop_classes(self) -> Self:
        """Return the family before `fit_classes`."""
        return self if self.classes is None else replace(self, classes=None, class_weights=None)

    def fit_classes(self, labels: NDArray[Any], weights: Float64Array | None) -> Self:
        """Return a copy with the distinct `labels` as its classes."""
        classes = find_classes(labels)
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {classes.item(0)!r}; training needs two")
        if self.class_weight is None:
            return replace(self, classes=classes)
        from sklearn.utils.class_weight import compute_class_weight  # it imports scipy.stats

        if not isinstance(self.class_weight, Mapping):
            check_choice("class_weight", self.class_weight, (None, "balanced"))
        elif unknown := [label for label in self.class_weight if label not in classes.tolist()]:
            raise ValueError(
                f"class_weight names {unknown}, but the classes are {classes.tolist()}"
            )
        totals = np.bincount(find_class_indices(labels, classes), weights)
        # The core reports an invalid sample weight later, with its row.
        totals = np.where(np.isfinite(totals) & (totals > 0), totals, 1)
        class_weights = compute_class_weight(
            self.class_weight, classes=classes, y=classes, sample_weight=totals
        )
        return replace(self, classes=classes, class_weights=class_weights)

    def read_response(self, y: Any, weights: Float64Array | None) -> Response:
        """Convert y. The core checks that the values are in the loss's domain."""
        if self.is_survival:
            times, events = read_survival_targets(y)
            return Response(times[None], weights, events)
        if self.is_multi_target:
            targets = y.toarray() if sparse.issparse(y) else convert_to_numpy(y, "y")
            if targets.ndim not in (1, 2):
                raise ValueError(f"y must have one or two dimensions, got shape {targets.shape}")
            by_target = np.atleast_2d(as_float64(targets.T, "y"))
            return Response(by_target, weights, is_target_1d=targets.ndim == 1)
        if self.classes is None:
            return Response(as_float64(as_vector(y, "y"), "y")[None], weights)
        indices = find_class_indices(as_vector(y, "y"), self.classes)
        if self.class_weights is not None:
            weights = self.class_weights[indices] * (1 if weights is None else weights)
        return Response(indices.astype(np.float64)[None], weights)


LEAST_SQUARES = GlmFamily("squared", is_multi_target=True)


def check_target_count(row_count: int, shape: tuple[int, ...]) -> None:
    if shape[0] != row_count:
        raise ValueError(f"X has {row_count} rows, but y has shape {shape}")
