"""The encoder, which concatenates features into sparse rows."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from inshi import _core
from inshi._utils import MAX_INT, FilePath, resolve_thread_count
from inshi.data import Frame, IndexArray
from inshi.encoding._automatic import choose_features
from inshi.encoding._batches import CountValues, fit_features
from inshi.encoding._categorical import CategoricalFeature
from inshi.encoding._encoded import EncodedFrame
from inshi.encoding._entries import assemble_rows
from inshi.encoding._feature import Feature
from inshi.encoding._formatting import format_feature_line
from inshi.encoding._numeric import Bins, Numeric
from inshi.encoding._small_batches import SmallBatchEncoder
from inshi.encoding._unknown_counts import UnknownCount
from inshi.encoding._vocabulary import IdVocabulary
from inshi.serialization import Schema, Serializable, State, write_model

_ATTRIBUTE_KEYS = ("features_", "feature_names_in_", "n_features_in_", "period_timestamps_")


class Encoder(Serializable, TransformerMixin, BaseEstimator):
    """Encodes a pandas, Polars or Arrow frame as sparse rows. Columns are matched by name.

    Parameters
    ----------
    features : list, optional
        `OneHot`, `MultiHot`, `Text`, `Numeric`, `Bins`, `Calendar`, `History` and `LastItem`
        features, in the order of their encoded columns. By default they are chosen from the types
        and names of the frame's columns; print the fitted encoder to see them.
    n_jobs : int, optional
        The number of threads. By default, one for each available core.

    Attributes
    ----------
    features_ : list
        The fitted features. Each is one group for `regularization`.
    feature_groups_ : array of shape (n_features_out_,)
        For each encoded column, the index of its feature in `features_`.
    feature_names_in_ : array of str
        The columns of the frame that `fit` saw.
    n_features_out_ : int
        The number of encoded columns.
    """

    schema = Schema(
        "Encoder",
        parameters=("features", "n_jobs"),
        attributes=_ATTRIBUTE_KEYS,
        optional=_ATTRIBUTE_KEYS,
    )

    _small_batch_encoder: SmallBatchEncoder | None = None

    def __init__(self, features: Sequence[Feature] | None = None, *, n_jobs: int | None = None):
        self.features = features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the categories, bins and events of the frame `X`. `y` is ignored."""
        self.fit_frame(Frame(X, resolve_thread_count(self.n_jobs)))
        return self

    def transform(self, X: Any) -> Any:
        """Encode the frame `X`. A row's result does not depend on the other rows.

        Returns
        -------
        CSR array of shape (rows, n_features_out_)
            Or a dense frame, if `set_output` requests one.
        """
        frame = self.create_frame(X, resolve_thread_count(self.n_jobs))
        return self._format_output(self.encode_frame(frame))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Call `fit` and then `transform`, but convert the columns of `X` only once."""
        frame = Frame(X, resolve_thread_count(self.n_jobs))
        self.fit_frame(frame)
        return self._format_output(self.encode_frame(frame))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return a name for each encoded column, such as ``user=196``."""
        return self.get_column_names(np.arange(self.n_features_out_))

    def save(self, path: FilePath) -> None:
        """Write the fitted encoder to a file that `inshi.load` opens."""
        self._get_fitted_features()
        write_model(self, path)

    @property
    def feature_groups_(self) -> IndexArray:
        widths = [feature.width for feature in self._get_fitted_features()]
        return np.repeat(np.arange(len(widths), dtype=np.int32), widths)

    @property
    def n_features_out_(self) -> int:
        return sum(feature.width for feature in self._get_fitted_features())

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        if not hasattr(self, "features_"):
            return str(super().__repr__(N_CHAR_MAX))
        return "\n".join(["Encoder([", *(f"    {line}" for line in self.format_features()), "])"])

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name != "_small_batch_encoder"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive) -> Self:
        encoder = super().from_state(state, archive)
        if "features_" in state:
            _check_features(encoder.features_)
        return encoder

    # The estimators use the methods below, which take a `Frame` so that it is converted once.

    def create_frame(self, X: Any, thread_count: int) -> Frame:
        """Wrap `X` for the fitted encoder. An array's columns get the names that `fit` saw."""
        self._get_fitted_features()
        if isinstance(X, Frame):
            return X
        frame = Frame(X, thread_count, self.feature_names_in_.tolist())
        frame.period_ordinals = not hasattr(self, "period_timestamps_")
        return frame

    def fit_frame(
        self, frame: Frame, count_all: CountValues | None = None, *, bin_fractions: bool = True
    ) -> None:
        """Fit on `frame`. With `count_all`, it is a sample of the data which that counts.

        `bin_fractions` is for the default features: see `choose_column_features`.
        """
        if frame.row_count == 0:
            raise ValueError("X has no rows")
        features = self.features
        if features is None:
            features = frame.run_in_team(
                lambda: choose_features(frame, bin_fractions=bin_fractions)
            )
        if not isinstance(features, Sequence) or not all(
            isinstance(feature, Feature) for feature in features
        ):
            raise TypeError(f"features must be a list such as [OneHot('user')], got {features!r}")
        fitted_features = frame.run_in_team(
            lambda: fit_features(features, frame, count_all, extend=False)
        )
        _check_features(fitted_features)
        self.features_: list[Feature] = fitted_features
        self.feature_names_in_ = np.array(frame.names, object)
        self.n_features_in_ = len(frame.names)
        self.period_timestamps_ = True

    def encode_frame(self, frame: Frame) -> sparse.csr_array:
        """Return the encoded rows of `frame`."""
        return EncodedFrame(self.features_, frame).to_csr()

    def try_encode_small_batch(self, X: Any, normalize: bool) -> _core.OwnedRows | None:
        """Return the rows of a small frame or dict quickly, or None if they need a `Frame`."""
        encoder = self._small_batch_encoder
        if encoder is None or not encoder.is_current(self.features_):
            encoder = self._small_batch_encoder = SmallBatchEncoder(self.features_)
        return encoder.try_encode(X, normalize)

    def format_features(self) -> list[str]:
        """Return a line for each fitted feature."""
        return [
            format_feature_line(feature.format_call(), feature.width) for feature in self.features_
        ]

    def extend(
        self, frame: Frame, count_all: CountValues | None = None
    ) -> tuple[Self, IndexArray | None]:
        """Return a copy that also has the ids and events of `frame`, and a map of the columns.

        The map has the new index of each of this encoder's columns. It is None if none was added.
        """
        extended = copy.copy(self)
        extended.features_ = fit_features(self.features_, frame, count_all, extend=True)
        _check_features(extended.features_)
        if extended.n_features_out_ == self.n_features_out_:
            return extended, None
        triples = zip(
            extended.get_column_offsets(), extended.features_, self.features_, strict=True
        )
        column_maps = [offset + new.map_columns(old) for offset, new, old in triples]
        return extended, np.concatenate(column_maps)

    def drop_columns(self, drop_mask: NDArray[np.bool_]) -> tuple[Self, NDArray[np.bool_]]:
        """Return a copy with no value of the columns in `drop_mask`, and which columns remain."""
        masks = np.split(drop_mask, self.get_column_offsets()[1:])
        results = [
            feature.drop_columns(mask) for feature, mask in zip(self.features_, masks, strict=True)
        ]
        reduced = copy.copy(self)
        reduced.features_ = [feature for feature, _ in results]
        return reduced, np.concatenate([keep_mask for _, keep_mask in results])

    def find_source_columns(self, frame: Frame) -> sparse.csr_array:
        """For each training row, mark the columns whose fitted state reveals its values."""
        blocks = [
            block.shift_columns(offset)
            for offset, feature in zip(self.get_column_offsets(), self.features_, strict=True)
            for block in feature.find_source_entries(frame)
        ]
        return assemble_rows(blocks, (frame.row_count, self.n_features_out_), frame.thread_count)

    def count_unknown_rows(self, frame: Frame) -> list[UnknownCount]:
        """Return for each feature the number of rows with an id outside its vocabulary."""
        counts = []
        for feature in self.features_:
            if isinstance(feature, Bins | Numeric):
                counts.append(UnknownCount(str(feature.column), is_numeric=True))
                continue
            column = str(next(iter(feature.get_input_columns()), ""))
            has_infrequent = isinstance(feature, CategoricalFeature) and feature.has_infrequent_
            counts.append(UnknownCount(column, feature.count_unknown_rows(frame), has_infrequent))
        return counts

    def get_column_offsets(self) -> list[int]:
        """Return the first encoded column of each feature."""
        widths = [feature.width for feature in self._get_fitted_features()]
        return list(itertools.accumulate(widths[:-1], initial=0))

    def get_column_names(self, columns: NDArray[Any]) -> NDArray[np.object_]:
        """Return the names of the encoded `columns`, which may repeat and be in any order."""
        offsets = self.get_column_offsets()
        distinct_columns, inverse = np.unique(columns, return_inverse=True)
        groups = np.split(distinct_columns, distinct_columns.searchsorted(offsets[1:]))
        names = [
            name
            for feature, offset, group in zip(self.features_, offsets, groups, strict=True)
            for name in feature.get_column_names(group - offset)
        ]
        return np.asarray(np.array(names, object)[inverse], object)

    def get_input_columns(self) -> dict[str, bool]:
        """Return the columns that `transform` reads, and whether each holds string ids."""
        columns: dict[str, bool] = {}
        for feature in self._get_fitted_features():
            for name, is_string in feature.get_input_columns().items():
                columns[str(name)] = is_string or columns.get(str(name), False)
        # Even if no column affects the result, one is needed for the number of rows.
        return columns or {str(self.features_[0].column): True}

    def get_constant_columns(self) -> dict[str, bool]:
        """Return the columns whose values were all infrequent, and whether each holds strings.

        `transform` does not read them, but `extend` does if they are present.
        """
        return {
            feature.name: not feature.categories_.is_non_string
            for feature in self._get_categorical_features()
            if not feature.get_input_columns()
        }

    def get_vocabularies(self) -> dict[str, IdVocabulary]:
        """Return the fitted categories of each categorical column."""
        return {feature.name: feature.categories_ for feature in self._get_categorical_features()}

    def _get_categorical_features(self) -> list[CategoricalFeature]:
        features = self._get_fitted_features()
        return [feature for feature in features if isinstance(feature, CategoricalFeature)]

    def _get_fitted_features(self) -> list[Feature]:
        if not hasattr(self, "features_"):
            raise NotFittedError("this Encoder is not fitted yet: call fit first")
        return self.features_

    def _format_output(self, rows: sparse.csr_array) -> Any:
        """scikit-learn wraps only a dense array in the frame that `set_output` requests."""
        output_config = getattr(self, "_sklearn_output_config", {})
        if output_config.get("transform", get_config()["transform_output"]) == "default":
            return rows
        byte_count = rows.shape[0] * rows.shape[1] * rows.dtype.itemsize
        _core.require_memory(byte_count, "the dense frame that set_output requests")
        return rows.toarray()


def _check_features(features: list[Feature]) -> None:
    width = sum(feature.width for feature in features)
    if not 0 < width <= MAX_INT:
        raise ValueError(f"the features give {width} columns; there must be 1 to {MAX_INT}")
    for feature in features:
        row = feature.imputation_row_
        if row is not None and row.shape != (feature.width,):
            raise ValueError(
                f"feature {feature.name!r} has an imputation row of shape {row.shape}, "
                f"expected width={feature.width}"
            )
