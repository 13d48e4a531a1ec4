"""Converts targets and sample weights to the arrays that the core trains on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inshi import _core
from inshi.data._arrays import FloatArray, as_floats, as_vector, as_weights
from inshi.data._offsets import NO_OFFSETS, Offsets, check_exposure


def as_targets_and_weights(
    y: ArrayLike | None, sample_weight: ArrayLike | None = None
) -> tuple[NDArray[Any], FloatArray]:
    """Return both as vectors. The weights are empty if `sample_weight` is None."""
    targets = as_vector(y, "y")
    return targets, as_weights(sample_weight, len(targets))


@dataclass(frozen=True, eq=False)
class TargetEncoder:
    """Validates targets for an objective, and encodes class labels as their indices.

    Attributes
    ----------
    objective : Objective
    classes : ndarray of shape (n_classes,), optional
        A classifier's sorted labels.
    class_weights : ndarray of shape (n_classes,), optional
        The multiplier of each class's sample weights.
    offsets : Offsets
        A regressor's. They are absorbed into the targets and the weights.
    positive_index : int, optional
        The class that is trained against all others. It is encoded as 1, and they as 0.
    """

    objective: _core.Objective
    classes: NDArray[Any] | None = None
    class_weights: NDArray[np.float64] | None = None
    offsets: Offsets = NO_OFFSETS
    positive_index: int | None = None

    @property
    def class_count(self) -> int:
        """The number of classes, or 0 for a regressor."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def positive_label(self) -> Any:
        """The label that a binary fit encodes as 1."""
        assert self.classes is not None
        return self.classes.item(1 if self.positive_index is None else self.positive_index)

    def encode(
        self, X: Any, y: NDArray[Any], weights: FloatArray, first_row: int = 0
    ) -> tuple[FloatArray, FloatArray]:
        """Return the core's targets and weights. Empty `weights` mean unit weights.

        `X` has any columns that `offsets` names. Errors number the rows from `first_row`.
        """
        if self.classes is None:
            targets = as_floats(y, "y")
            self.objective.check_targets(targets, first_row)
            check_exposure(self.objective, self.offsets.exposure)
            offsets = self.offsets.read(X, targets.shape, first_row)
            if offsets is None:
                return targets, weights
            return self.objective.absorb_offsets(targets, weights, offsets, first_row)
        if self.offsets.has_arrays:
            raise ValueError("an offset is for regressors, not for a classifier")
        indices = find_class_indices(y, self.classes, first_row)
        if self.class_weights is not None:
            multipliers = self.class_weights[indices]
            weights = multipliers * weights if len(weights) else multipliers
        encoded = indices if self.positive_index is None else indices == self.positive_index
        return encoded.astype(np.float32), weights

    def check_labels(self, labels: NDArray[Any]) -> None:
        """Raise `ValueError` if a distinct value of y is an unknown class, or is not a number."""
        if self.classes is None:
            as_floats(labels, "y")
            return
        classes = self.classes.tolist()
        for label in labels.tolist():
            if label not in classes:
                raise ValueError(f"y has {label!r}, but the classes are {classes}")

    def build_dataset(
        self,
        rows: _core.BlockMatrix,
        X: Any,
        y: NDArray[Any],
        weights: FloatArray,
        first_row: int = 0,
    ) -> _core.Dataset:
        """Return `rows`, which encode `X`, together with the encoded targets and weights."""
        for name, length in (("y", len(y)), ("sample_weight", len(weights) or len(y))):
            if length != rows.rows:
                raise ValueError(f"X has {rows.rows} rows but {name} has {length}")
        return _core.Dataset(rows, *self.encode(X, y, weights, first_row))


def find_classes(labels: NDArray[Any]) -> NDArray[Any]:
    """Return the sorted distinct `labels`, none of which may be missing or a fraction."""
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported, but y is complex")
    # Hashing objects is much faster than sorting them.
    is_object = labels.dtype == object
    distinct = list(dict.fromkeys(labels.tolist())) if is_object else np.unique(labels).tolist()
    if not all(map(_is_present, distinct)):
        row = next(row for row, label in enumerate(labels.tolist()) if not _is_present(label))
        text = str(labels[row]).replace("nan", "NaN")
        raise ValueError(f"y contains {text} at row {row}")
    for label in distinct:
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(f"Unknown label type: y is continuous, with values such as {label}")
    try:
        return np.array(sorted(distinct), labels.dtype)
    except TypeError:
        raise ValueError(f"y has labels of several types, such as {distinct[:5]}") from None


def _is_present(label: Any) -> bool:
    return bool(np.isfinite(label)) if isinstance(label, float) else np.isscalar(label)


def find_class_indices(
    labels: NDArray[Any], classes: NDArray[Any], first_row: int = 0
) -> NDArray[np.intp]:
    """Return the index in `classes` of each of `labels`. Errors number rows from `first_row`."""
    kinds = {labels.dtype.kind, classes.dtype.kind}
    if len(classes) == 2:  # two comparisons are faster than a search
        indices = np.asarray(labels == classes[1], np.intp)
        indices -= (labels != classes[0]) & (indices == 0)
    elif kinds <= set("biuf") or kinds == {"U"}:
        indices = classes.searchsorted(labels).clip(max=len(classes) - 1)
        indices[classes[indices] != labels] = -1
    else:
        by_label = {label: index for index, label in enumerate(classes.tolist())}
        indices = np.array([by_label.get(label, -1) for label in labels.tolist()], np.intp)
    if indices.min(initial=0) < 0:
        row = int(indices.argmin())
        raise ValueError(
            f"y has {labels.item(row)!r} at row {first_row + row}, but the classes are "
            f"{classes.tolist()}"
        )
    return np.asarray(indices)
