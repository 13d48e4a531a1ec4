"""How the columns of the caller's X become a model's features and offsets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from inshi.data import Frame, Offsets, RowValues
from inshi.encoding import CountValues, Encoder, OneHot, choose_linear_features
from inshi.linear._matrices import FeatureNames, Features, Float64Array, read_matrix

#: The bytes of an entry in a CSR matrix, over those in a dense one.
_SPARSE_ENTRY_SIZE = 1.5


@dataclass(frozen=True, eq=False)
class FeatureLayout:
    """The input columns of a model, and its features, each of which has a coefficient."""

    feature_count: int
    #: The columns of X that the features come from. None if X had no names.
    input_names: FeatureNames | None = None
    #: None if each input column is a feature.
    encoder: Encoder | None = None
    offset_column: str | None = None
    exposure_column: str | None = None
    #: A model saved before periods were read as timestamps was fitted on their ordinals.
    period_ordinals: bool = False

    @property
    def input_count(self) -> int:
        return self.feature_count if self.encoder is None else self.encoder.n_features_in_

    def get_feature_names(self) -> FeatureNames | None:
        return self.input_names if self.encoder is None else self.encoder.get_feature_names_out()

    def list_feature_names(self) -> list[str]:
        """Return the names of the features, or x0, x1 and so on if they have none."""
        names = self.get_feature_names()
        return [f"x{i}" for i in range(self.feature_count)] if names is None else names.tolist()

    def get_input_indices(self) -> NDArray[np.intp]:
        """Return the index of the input column that each feature comes from."""
        if self.encoder is None:
            return np.arange(self.feature_count)
        indices = {name: index for index, name in enumerate(self.encoder.feature_names_in_)}
        sources = [indices[str(feature.column)] for feature in self.encoder.features_]
        return np.array(sources)[self.encoder.feature_groups_]

    def list_factors(self) -> list[slice]:
        """Return each range of one-hot features, which sum to 1 in every training row."""
        if self.encoder is None:
            return []
        pairs = zip(self.encoder.features_, self.encoder.get_column_offsets(), strict=True)
        return [
            slice(start, start + feature.width)
            for feature, start in pairs
            if isinstance(feature, OneHot) and feature.width
        ]

    def read_features(self, X: Any, thread_count: int, model_name: str) -> Features:
        """Return the features of rows to predict for."""
        if self.encoder is not None:
            return Features(_encode_rows(self.encoder, X, thread_count))
        features = read_matrix(X, self.input_names, self.period_ordinals)
        if features.matrix.shape[1] != self.feature_count:
            raise ValueError(
                f"X has {features.matrix.shape[1]} features, but {model_name} is expecting "
                f"{self.feature_count} features as input"
            )
        return features

    def read_offsets(
        self, X: Any, offset: RowValues, exposure: RowValues, shape: tuple[int, ...]
    ) -> Float64Array | None:
        """Return ``offset + log(exposure)`` for scores of `shape`, or None if there is neither.

        Each defaults to the column of X that the model was fitted with.
        """
        columns = Offsets(self.offset_column, self.exposure_column)
        return Offsets(offset, exposure).fill_from(columns).read(X, shape)


def fit_encoder(
    encoder: Encoder | None, frame: Frame, count_all: CountValues | None = None
) -> Encoder:
    """Fit a clone of `encoder`, or else the default one. See `Encoder.fit_frame`."""
    if encoder is None:
        encoder = Encoder(frame.run_in_team(lambda: choose_linear_features(frame)))
    elif not isinstance(encoder, Encoder):
        raise TypeError(f"encoder must be an inshi.Encoder, got {encoder!r}")
    else:
        encoder = clone(encoder)
    encoder.fit_frame(frame, count_all)
    return encoder


def encode_training_frame(encoder: Encoder, frame: Frame) -> Any:
    """Return a CSR matrix or, if that would be larger, a dense one."""
    matrix = encoder.encode_frame(frame)
    is_dense_smaller = matrix.shape[0] * matrix.shape[1] <= _SPARSE_ENTRY_SIZE * matrix.nnz
    return matrix.toarray() if is_dense_smaller else matrix


def _encode_rows(encoder: Encoder, X: Any, thread_count: int) -> sparse.csr_array:
    if (rows := encoder.try_encode_small_batch(X, normalize=False)) is not None:
        return sparse.csr_array(rows.copy_csr_arrays(), (rows.rows, rows.columns))
    return encoder.encode_frame(encoder.create_frame(X, thread_count))
