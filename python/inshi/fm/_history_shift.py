"""Preserves an FM's scores when a warm start's events lengthen its users' histories.

Training determined only the sum of a user's own parameters and those of the user's history. A
longer history would add noise to that sum, so the user's own parameters absorb the difference.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi.data import Frame
from inshi.encoding import EncodedFrame, Encoder, History, OneHot
from inshi.fm._parameters import get_dense_centers, is_second_order
from inshi.fm._rows import EncodedRows


class HistoryShift(NamedTuple):
    """The change in the histories of one id column's users, in the extended encoder's columns."""

    id_columns: NDArray[Any]
    #: The encoded histories before and after the new events, of shape (users, columns).
    previous: sparse.csr_array
    current: sparse.csr_array

    def adjust_parameters(self, model: _core.FmModel) -> None:
        """Change the users' own weights and factors, in place, to compensate."""
        if not is_second_order(model):
            return
        vectors = model.factors[self.id_columns].astype(np.float64)
        previous_scores, previous_sums = _compute_history_terms(model, self.previous, vectors)
        vectors += previous_sums - self.current @ model.factors
        current_scores, _ = _compute_history_terms(model, self.current, vectors)
        model.factors[self.id_columns] = vectors
        model.weights[self.id_columns] += previous_scores - current_scores


def _compute_history_terms(
    model: _core.FmModel, histories: sparse.csr_array, id_vectors: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the score of each id with its history, up to a constant, and the history's Σ x v."""
    columns = np.unique(histories.indices)
    histories = histories[:, columns]
    factors = model.factors[columns].astype(np.float64)
    sums = histories @ factors
    squared_norms = np.sum(factors**2, axis=1)
    linear = model.weights[columns] + get_dense_centers(model)[columns] * squared_norms
    squares = np.sum((id_vectors + sums) ** 2 - id_vectors**2, axis=1)
    return histories @ linear + (squares - histories.power(2) @ squared_norms) / 2, sums


def iter_history_shifts(previous: Encoder, rows: EncodedRows) -> Iterator[HistoryShift]:
    """Yield a shift for each `OneHot` of ids that have a `History` without times.

    `rows` are encoded by an extension of `previous`. A shift covers their previously known ids.
    """
    current = rows.encoder
    assert current is not None
    frame: Frame = rows.source
    column_count = rows.column_count
    identity = np.arange(column_count)
    column_map = identity if rows.column_map is None else rows.column_map
    for index, feature in enumerate(previous.features_):
        history_indices = [
            other_index
            for other_index, other in enumerate(previous.features_)
            if type(other) is History and other.time is None and other.by == feature.column
        ]
        if not (history_indices and isinstance(feature, OneHot)):
            continue
        codes, first_rows = np.unique(feature.encode(frame)[0].codes, return_index=True)
        has_column = (codes >= 0) & (codes < len(feature.categories_))
        if not has_column.any():
            continue
        users = frame.take(first_rows[has_column])
        yield HistoryShift(
            column_map[previous.get_column_offsets()[index] + codes[has_column]],
            _encode_features(previous, history_indices, users, column_map, column_count),
            _encode_features(current, history_indices, users, identity, column_count),
        )


def _encode_features(
    encoder: Encoder,
    indices: Sequence[int],
    frame: Frame,
    column_map: NDArray[Any],
    column_count: int,
) -> sparse.csr_array:
    """Encode only the features at `indices`, with the encoder's column i at ``column_map[i]``."""
    rows = EncodedFrame([encoder.features_[index] for index in indices], frame).to_csr()
    selected_columns = column_map[np.isin(encoder.feature_groups_, indices)]
    arrays = rows.data.astype(np.float64), selected_columns[rows.indices], rows.indptr
    return sparse.csr_array(arrays, (frame.row_count, column_count))
