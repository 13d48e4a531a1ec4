"""Converts the arguments of `fit` to what the core reads."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from inshi import _core
from inshi.data import (
    Frame,
    RowValues,
    as_compressed_matrix,
    as_matrix,
    as_vector,
    check_exposure,
    has_column_names,
    read_required_ids,
    sum_duplicates,
    wrap_frame,
)
from inshi.encoding import Encoder
from inshi.linear._family import GlmFamily, check_target_count
from inshi.linear._layout import FeatureLayout, encode_training_frame, fit_encoder
from inshi.linear._matrices import (
    EncoderRequiredError,
    Features,
    Float64Array,
    as_core_vector,
    as_float64,
    check_finite,
    read_training_matrix,
)


class FitArguments(NamedTuple):
    """The data that a call of `fit` was given."""

    X: Any
    y: Any
    sample_weight: ArrayLike | None = None
    offset: RowValues = None
    exposure: RowValues = None
    strata: RowValues = None

    @property
    def non_feature_columns(self) -> list[str]:
        """The columns of X that other arguments name."""
        return [name for name in (self.offset, self.exposure, self.strata) if isinstance(name, str)]


@dataclass(frozen=True, kw_only=True)
class RegressionData:
    """The training data of a linear model. The core checks that its values are finite."""

    #: Dense, CSR or CSC, of shape (n_samples, n_features).
    features: Any
    layout: FeatureLayout
    family: GlmFamily
    # These four are a `Response`.
    targets: Float64Array
    weights: Float64Array | None
    events: Float64Array | None = None
    is_target_1d: bool = True
    #: Added to the scores, of shape (n_outputs, n_samples).
    offsets: Float64Array | None = None
    strata: NDArray[np.int32] | None = None
    #: What has already been subtracted from each column and each target, to preserve precision.
    column_shifts: Float64Array | None = None
    target_shifts: Float64Array | None = None
    #: What errors call the columns, if X was a frame of numbers.
    column_labels: list[str] | None = None

    @property
    def row_count(self) -> int:
        return int(self.features.shape[0])

    @property
    def column_count(self) -> int:
        return int(self.features.shape[1])

    @property
    def target_count(self) -> int:
        return len(self.targets)

    @property
    def total_weight(self) -> float:
        return self.row_count if self.weights is None else float(self.weights.sum())

    @cached_property
    def net_targets(self) -> Float64Array:
        """The targets minus the offsets, which is how least squares fits an offset."""
        return self.targets if self.offsets is None else self.targets - self.offsets

    def select_targets(self, targets: slice) -> Self:
        return replace(
            self,
            targets=self.targets[targets],
            offsets=None if self.offsets is None else self.offsets[targets],
            target_shifts=None if self.target_shifts is None else self.target_shifts[targets],
        )

    def select_rows(self, rows: NDArray[np.intp]) -> Self:
        arrays = {
            name: values.take(rows, axis=-1)
            for name in ("targets", "weights", "events", "offsets", "strata")
            if (values := getattr(self, name)) is not None
        }
        return replace(self, features=self.features[rows], **arrays)

    def flatten_single_target(self) -> Self:
        """Return the same data, with a y of one column treated as one-dimensional."""
        return replace(self, is_target_1d=self.target_count == 1)

    def check_features(self) -> None:
        """Raise for a NaN or an infinity. In a frame, a NaN is an `EncoderRequiredError`."""
        values = self.features.data if sparse.issparse(self.features) else self.features
        if self.column_labels and np.isnan(values).any():
            raise EncoderRequiredError from None
        check_finite(self.features, self.column_labels)

    @cached_property
    def linear_data(self) -> _core.LinearData:
        """The least-squares solver's view. It keeps the products of X from one call to the next."""
        return _core.LinearData(
            self._create_core_matrix(),
            self.net_targets,
            as_core_vector(self.weights),
            as_core_vector(self.column_shifts),
        )

    @cached_property
    def glm_data(self) -> _core.GlmData:
        """The proximal Newton solver's view, for one target."""
        return _core.GlmData(
            self._create_core_matrix(),
            as_core_vector(self.targets),
            as_core_vector(self.weights),
            as_core_vector(self.offsets),
            as_core_vector(self.events),
            as_core_vector(self.strata, np.int32),
        )

    def _create_core_matrix(self) -> _core.Matrix:
        convert_matrix = as_compressed_matrix if sparse.issparse(self.features) else as_matrix
        return convert_matrix(self.features)


def call_with_data[Result](
    function: Callable[[RegressionData], Result],
    arguments: FitArguments,
    family: GlmFamily,
    encoder: Encoder | None,
    thread_count: int,
) -> Result:
    """Call `function` on the converted `arguments`. `encoder` is the unfitted parameter.

    Searching a frame of numbers for missing values would add a pass over X to every fit. The core
    finds them in its own first pass, so `function` is called again, with an encoder, if it fails.
    """
    if encoder is None:
        with contextlib.suppress(EncoderRequiredError):
            data = read_data(arguments, family, None, thread_count)
            try:
                return function(data)
            except ValueError:
                if data.column_labels:
                    data.check_features()
                raise
    frame = Frame(arguments.X, thread_count).drop(arguments.non_feature_columns)
    return function(read_data(arguments, family, fit_encoder(encoder, frame), thread_count, frame))


def read_data(
    arguments: FitArguments,
    family: GlmFamily,
    encoder: Encoder | None,
    thread_count: int,
    frame: Frame | None = None,
) -> RegressionData:
    """Convert `arguments`, and check their shapes.

    `encoder` is fitted, and `frame` is X if that has been wrapped already. A classifier's `family`
    gets its classes from y, unless it has them.
    """
    X, y, sample_weight, offset, exposure, strata = arguments
    if encoder is None:
        features = read_training_matrix(X, arguments.non_feature_columns)
    else:
        matrix = encode_training_frame(encoder, frame or encoder.create_frame(X, thread_count))
        features = Features(matrix, encoder.feature_names_in_ if has_column_names(X) else None)
    row_count, feature_count = features.matrix.shape
    if row_count == 0:
        raise ValueError("X has no rows")
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    weights = read_weights(sample_weight, row_count)
    if family.objective.is_classification:
        y = as_vector(y, "y")
        check_target_count(row_count, y.shape)
        if family.classes is None:
            family = family.fit_classes(y, weights)
    response = family.read_response(y, weights)
    check_target_count(row_count, response.targets.T.shape[: 1 if response.is_target_1d else 2])

    layout = FeatureLayout(
        feature_count,
        features.names,
        encoder,
        offset_column=offset if isinstance(offset, str) else None,
        exposure_column=exposure if isinstance(exposure, str) else None,
    )
    check_exposure(family.objective, exposure)
    output_count = len(response.targets) * family.objective.output_count
    score_shape = (row_count,) if output_count == 1 else (row_count, output_count)
    offsets = layout.read_offsets(X, offset, exposure, score_shape)
    is_sparse = sparse.issparse(features.matrix) and encoder is None
    return RegressionData(
        features=sum_duplicates(features.matrix) if is_sparse else features.matrix,
        layout=layout,
        family=family,
        **response._asdict(),
        offsets=None if offsets is None else np.atleast_2d(offsets.T),
        strata=read_strata(X, strata, family, row_count),
        column_labels=features.labels,
    )


def read_weights(sample_weight: ArrayLike | None, row_count: int) -> Float64Array | None:
    if isinstance(sample_weight, Real):
        sample_weight = np.full(row_count, sample_weight)
    weights = None if sample_weight is None else as_float64(sample_weight, "sample_weight")
    if weights is not None and weights.shape != (row_count,):
        raise ValueError(f"X has {row_count} rows, but sample_weight has shape {weights.shape}")
    return weights


def read_strata(
    X: Any, strata: RowValues, family: GlmFamily, row_count: int
) -> NDArray[np.int32] | None:
    """Return a code for each row's stratum."""
    if strata is None:
        return None
    if not family.is_survival:
        raise ValueError(f"strata are for Cox's model, not the {family.objective.name} loss")
    name = strata if isinstance(strata, str) else "strata"
    frame = wrap_frame(X, "strata", name) if isinstance(strata, str) else Frame({name: strata}, 1)
    if frame.row_count != row_count:
        raise ValueError(f"X has {row_count} rows, but strata has {frame.row_count}")
    return read_required_ids(frame, name).codes


def to_sample_major(targets: Float64Array) -> Float64Array:
    """Convert (n_targets, n_samples) to scikit-learn's (n_samples,) or (n_samples, n_targets)."""
    return targets[0] if len(targets) == 1 else targets.T
