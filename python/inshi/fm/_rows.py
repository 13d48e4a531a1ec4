"""Converts an estimator's X to the core's matrices, directly or through an encoder."""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.base import clone

from inshi import _core
from inshi.data import (
    Frame,
    IndexArray,
    TrainingData,
    as_blocks,
    as_floats,
    check_sparse,
    has_column_names,
    is_frame,
    sum_duplicates,
)
from inshi.encoding import EncodedFrame, Encoder


@dataclass(frozen=True)
class RowEncoder:
    """A model's preprocessing: its fitted encoder, if any, and then optional normalization."""

    encoder: Encoder | None
    normalize: bool

    def encode(self, X: Any, thread_count: int) -> EncodedRows:
        """Return the rows of `X`. Without an encoder, a frame's columns are read as numbers."""
        if self.encoder is not None:
            return EncodedRows(self.encoder.create_frame(X, thread_count), self)
        if is_frame(X):
            frame = Frame(X, thread_count)
            X = np.array([frame.get_numbers(name) for name in frame.names]).T
        return EncodedRows(X, self)

    def encode_matrix(self, X: Any, thread_count: int) -> Any:
        """Return the rows of `X` as an array or a sparse matrix."""
        return self.encode(X, thread_count).to_matrix()


class EncodedRows:
    """Rows that are encoded on first use, in the layout that the solver takes.

    Attributes
    ----------
    source : Frame, array or sparse matrix
        A `Frame` if there is an encoder.
    batch_encoder : RowEncoder
    column_map : ndarray or None
        In a warm start that adds columns, the new index of each of the fitted model's columns.
    """

    def __init__(
        self, source: Any, batch_encoder: RowEncoder, column_map: IndexArray | None = None
    ) -> None:
        self.source = source
        self.batch_encoder = batch_encoder
        self.encoder = batch_encoder.encoder
        self.column_map = column_map

    @property
    def column_count(self) -> int:
        return self.flat_matrix.columns if self.encoder is None else self.encoder.n_features_out_

    def to_matrix(self) -> Any:
        """Return the rows as an array or a sparse matrix."""
        X = self.source
        if self.encoder is not None:
            X = EncodedFrame(self.encoder.features_, X).to_csr()
        return _normalize_rows(X) if self.batch_encoder.normalize else X

    @functools.cached_property
    def flat_matrix(self) -> _core.BlockMatrix:
        """The rows as one block, with every entry materialized."""
        return as_blocks([(self.to_matrix(), None)])

    @functools.cached_property
    def block_matrix(self) -> _core.BlockMatrix:
        """The rows with each group of repeated features, such as a user's history, stored once."""
        if self.encoder is None:
            return self.flat_matrix
        blocks = EncodedFrame(self.encoder.features_, self.source).to_blocks(thorough=True)
        if blocks.is_flat:
            self.flat_matrix = blocks
        pa.default_memory_pool().release_unused()  # the core cannot reuse what Arrow has freed
        return blocks

    def build_scoring_blocks(self) -> _core.BlockMatrix:
        """Return blocks for a single pass, from a cheaper search than `block_matrix` makes."""
        if self.encoder is None:
            return self.flat_matrix
        return EncodedFrame(self.encoder.features_, self.source).to_blocks(thorough=False)

    def pad_columns(self, fitted_column_count: int) -> EncodedRows:
        """Pad a sparse matrix to a fitted model's width. Any further columns are new features."""
        if self.encoder is not None or not sparse.issparse(self.source):
            return self
        X = check_sparse(self.source, "X").tocsr()
        shape = X.shape[0], max(X.shape[1], fitted_column_count)
        padded = type(X)((X.data, X.indices, X.indptr), shape)
        column_map = np.arange(fitted_column_count, dtype=np.int32)
        return EncodedRows(padded, self.batch_encoder, column_map)


def _normalize_rows(X: Any) -> Any:
    """Scale each row to unit length. A non-finite row is unchanged, for the core to report."""
    if sparse.issparse(X):
        X = sparse.csr_array(sum_duplicates(check_sparse(X, "X").tocsr()), dtype=np.float64)
    else:
        X = as_floats(np.asarray(X), "X").astype(np.float64)
    norms = np.sqrt((X * X).sum(axis=-1))
    X = X * (1 / np.where((norms > 0) & (norms < np.inf), norms, 1))[..., None]
    return X.tocsr() if sparse.issparse(X) else X


def fit_row_encoder(
    data: TrainingData,
    encoder: Encoder | None,
    normalize: bool,
    thread_count: int,
    excluded_columns: Collection[str],
    *,
    bin_fractions: bool = True,
) -> EncodedRows:
    """Fit a clone of `encoder`, or for a frame the default one, and return the encoded sample."""
    data.check_encoder(encoder, is_warm_start=False)
    if encoder is None and not is_frame(data.sample):
        return EncodedRows(data.sample, RowEncoder(None, normalize))
    if encoder is not None and not isinstance(encoder, Encoder):
        raise TypeError(f"encoder must be an inshi.Encoder, got {encoder!r}")
    fitted = Encoder() if encoder is None else clone(encoder)
    frame = Frame(data.sample, thread_count).drop(excluded_columns)
    # As scikit-learn expects, fractions in a frame without names are fitted as an array's are.
    bin_fractions = bin_fractions and has_column_names(data.sample)
    fitted.fit_frame(frame, data.get_value_counter(thread_count), bin_fractions=bin_fractions)
    return EncodedRows(frame, RowEncoder(fitted, normalize))


def extend_row_encoder(
    data: TrainingData, encoder: Encoder | None, normalize: bool, thread_count: int
) -> EncodedRows:
    """Add the new ids and events to a copy of `encoder`, and return the encoded sample."""
    data.check_encoder(encoder, is_warm_start=True)
    if encoder is None:
        return RowEncoder(None, normalize).encode(data.sample, thread_count)
    frame = encoder.create_frame(data.sample, thread_count)
    extended, column_map = encoder.extend(frame, data.get_value_counter(thread_count))
    return EncodedRows(frame, RowEncoder(extended, normalize), column_map)
