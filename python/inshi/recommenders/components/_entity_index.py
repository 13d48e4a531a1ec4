"""The mapping between ids and indices for a model's users, or its items."""

import enum
import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import resolve_thread_count
from inshi.base import MAX_PLAIN_ROWS
from inshi.data import (
    MAX_EXACT_FLOAT,
    NO_INDEX,
    Frame,
    IdColumn,
    IndexArray,
    find_role_column,
    is_frame,
    make_read_only,
    read_required_ids,
    to_numpy,
)
from inshi.encoding import IdVocabulary
from inshi.recommenders.components._cold_start import ColdStartRegressor
from inshi.serialization import Schema, Serializable, State


class Status(enum.IntEnum):
    """Where the model's knowledge of an id comes from. Model files store these values."""

    #: The id is only listed, like an empty row of a matrix.
    UNKNOWN = 0
    TRAINED = 1
    FROM_ATTRIBUTES = 2
    FOLDED_IN = 3


class ResolvedIds(NamedTuple):
    """The ids of a query, and their indices."""

    #: As the caller passed them.
    ids: NDArray[Any]
    #: `NO_INDEX` for an unknown id.
    indices: IndexArray
    #: The frame that held the ids, if any. Its other columns may be a context.
    frame: Frame | None = None

    def check_known(self, role: str) -> None:
        if (is_unknown := self.indices == NO_INDEX).any():
            raise ValueError(f"the model knows no {role} {self.ids[is_unknown].tolist()[0]!r}")


class EntityIndex(Serializable):
    """The ids of one role, with a status for each. Only `status` and `cold_start` ever change.

    Parameters
    ----------
    role : {"user", "item", "tag"}
    column : str
        The name of the column that held the ids during `fit`.
    ids : IdVocabulary
    status : ndarray of shape (ids,)
        A `Status` for each id.
    mean_weights : ndarray of shape (ids,), optional
        Each id's weight in the mean that replaces an unknown id. By default the known ids have 1.
    cold_start : ColdStartRegressor, optional
        Present if `fit` had attributes for these ids.
    """

    schema = Schema(
        "Axis",
        parameters=("role", "column", "ids", "known", "shares", "attributes"),
        names={"known": "status", "shares": "mean_weights", "attributes": "cold_start"},
    )

    def __init__(
        self,
        role: str,
        column: str,
        ids: IdVocabulary,
        status: NDArray[np.uint8],
        mean_weights: NDArray[np.float64] | None = None,
        cold_start: ColdStartRegressor | None = None,
    ) -> None:
        self.role = role
        self.column = column
        self.ids = ids
        self.status = status
        self.mean_weights = mean_weights
        self.cold_start = cold_start

    @classmethod
    def from_column(cls, role: str, column: IdColumn) -> Self:
        """Index the ids that occur in `column`."""
        ids = IdVocabulary.fit(column, column.counts > 0, None)
        return cls(role, column.name, ids, np.full(len(ids), Status.TRAINED, np.uint8))

    @classmethod
    def from_positions(cls, role: str, has_events: NDArray[np.bool_]) -> Self:
        """Index the rows or columns of a matrix. Their ids are their positions."""
        return cls(role, role, IdVocabulary.from_range(len(has_events)), has_events.view(np.uint8))

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive) -> Self:
        index = super().from_state(state, archive)
        shapes = {array.shape for array in (index.status, index.mean_weights) if array is not None}
        if shapes != {(len(index),)} or not index.status.any():
            raise ValueError(
                f"the {index.role} index is inconsistent: it has {len(index)} ids, arrays of "
                f"shapes {sorted(shapes)}, and {np.count_nonzero(index.status)} known ids"
            )
        return index

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles get their own `status`, and no cached labels."""
        arguments = self.ids, self.status.copy(), self.mean_weights, self.cold_start
        return type(self), (self.role, self.column, *arguments)

    def __len__(self) -> int:
        return len(self.ids)

    @functools.cached_property
    def labels(self) -> NDArray[Any]:
        """The id at each index. Ids that `fit` read as numbers are numbers."""
        return _convert_to_labels(self.ids.strings, self.ids.is_non_string)

    @property
    def is_known(self) -> NDArray[np.bool_]:
        return self.status.astype(bool)

    @property
    def features_parameter(self) -> str:
        """The parameter of `fit` and `update` that takes these ids' attributes."""
        return "user_features" if self.role == "user" else "item_features"

    def find_column(self, names: Sequence[str], option: str | int) -> str:
        """Return the one of `names` that holds these ids. `option` is the role's parameter."""
        return find_role_column(self.role, option, names, self.column)

    def encode(self, column: IdColumn) -> IndexArray:
        """Return each row's index, or `NO_INDEX` for an unknown id."""
        indices = self.ids.find(column)
        if column.has_missing_rows:
            indices[column.is_missing] = self.ids.find_missing_id()
        return column.map_rows(self._mask_unknown(indices))

    def encode_frame(self, frame: Frame, option: str | int) -> IndexArray:
        """Find the column of `frame` that holds these ids, and return each row's index."""
        return self._encode_named_column(frame, self.find_column(frame.names, option))

    def try_encode(self, ids: Any) -> IndexArray | None:
        """Look up a few known ids of the fitted type without Arrow, or else return None."""
        indices = self.ids.try_find(ids)
        if indices is None or Status.UNKNOWN in self.status.take(indices).tobytes():
            return None
        return indices

    def encode_positions(self, positions: NDArray[Any], length: int) -> IndexArray:
        """Return the index of each of a matrix's row or column `positions`, all below `length`."""
        indices = np.full(length, NO_INDEX, np.int32)
        indices[self.labels] = self._mask_unknown(np.arange(len(self)))
        return np.asarray(indices.take(positions))

    def compute_matrix_length(self) -> int:
        """Return the number of rows or columns that a matrix needs to hold every id."""
        if self.labels.dtype.kind != "i" or self.labels.min() < 0:
            raise ValueError(f"the model's {self.role}s are not numbered from 0, so pass a frame")
        return int(self.labels.max()) + 1

    def resolve(self, ids: Any, option: str | int, thread_count: int) -> ResolvedIds:
        """Look up one id, a collection of ids, or the role's column of a frame."""
        if ids is None:  # unknown, although a missing value in a column may denote the id "NA"
            return ResolvedIds(np.full(1, None), np.full(1, NO_INDEX, np.int32))
        if (indices := self.try_encode(ids)) is not None:
            return ResolvedIds(self.labels.take(indices), indices)
        if came_in_frame := is_frame(ids):
            frame = Frame(ids, thread_count)
            name = self.find_column(frame.names, option)
        else:
            if not (np.isscalar(ids) or hasattr(ids, "__array__")):
                ids = list(ids) if isinstance(ids, Iterable) else [ids]
            frame = Frame({self.role: ids}, thread_count)
            name = self.role
        column = frame.get_decoded_column(name)
        self._check_id_type(column.type)
        values = np.array(column.to_pylist(), object) if column.null_count else to_numpy(column)
        indices = self._encode_named_column(frame, name)
        return ResolvedIds(values, indices, frame if came_in_frame else None)

    def resolve_one(self, ids: Any, option: str | int, thread_count: int) -> ResolvedIds:
        """As `resolve`, but raise `ValueError` unless `ids` is exactly one known id."""
        resolved = self.resolve(ids, option, thread_count)
        if len(resolved.indices) != 1:
            raise ValueError(f"expected one {self.role}, but got {len(resolved.indices)}")
        resolved.check_known(self.role)
        return resolved

    def find_indices(self, ids: Any) -> IndexArray:
        """Return the index of each id in a column, a list or a frame, or `NO_INDEX`."""
        return self.resolve(ids, self.role, resolve_thread_count()).indices

    def find_listed(self, ids: NDArray[Any], thread_count: int) -> IndexArray:
        """Return the index of each id, even if its status is `UNKNOWN`, or `NO_INDEX`."""
        column = Frame({self.role: ids}, thread_count).get_ids(self.role)
        return self.ids.find(column).take(column.codes)

    def compute_mean(self, values: NDArray[Any]) -> Any:
        """Return the weighted mean of `values`, which has a row for each id."""
        weights = self.is_known if self.mean_weights is None else self.mean_weights
        return (weights / weights.sum()).astype(values.dtype) @ values

    def mask_biases(self, biases: Any) -> NDArray[np.float32]:
        """Return `biases` with −infinity for the unknown ids, which the core then skips."""
        return np.asarray(np.where(self.is_known, biases, -np.inf), np.float32)

    def merge(self, column: IdColumn) -> Self:
        """Return a re-sorted index that also has the ids of an attribute table's `column`."""
        ids = IdVocabulary.fit(column, column.counts > 0, self.ids)
        status = np.zeros(len(ids), np.uint8)
        status[ids.find_vocabulary(self.ids)] = self.status
        described = ids.find(column)[column.codes]
        status[described[status[described] == Status.UNKNOWN]] = Status.FROM_ATTRIBUTES
        return type(self)(self.role, self.column, ids, status)

    def extend(self, frame: Frame, name: str) -> tuple[Self, IndexArray]:
        """Return an index with the column's new ids appended as `UNKNOWN`, and each row's index."""
        raw_ids = frame.get_raw_column(name)
        if frame.row_count <= MAX_PLAIN_ROWS and hasattr(raw_ids, "to_list"):  # pandas or Polars
            raw_ids = raw_ids.to_list()
        if (indices := self.ids.try_find(raw_ids)) is not None:
            return self, indices
        column = read_required_ids(frame, name)
        ids = self.ids.extend(column)
        if (indices := ids.try_find(raw_ids)) is None:
            indices = ids.find(column).take(column.codes)
        if len(ids) == len(self):
            return self, indices

        new_labels = _convert_to_labels(ids.strings[len(self) :], ids.is_non_string)
        if ids.is_non_string and new_labels.dtype == object and self.labels.dtype != object:
            raise ValueError(
                f"column {name!r} has {new_labels[-1]!r}, but the model's {self.role}s are numbers"
            )
        zeros = np.zeros(len(new_labels), np.uint8)
        status = np.concatenate([self.status, zeros])
        weights = None if self.mean_weights is None else np.concatenate([self.mean_weights, zeros])
        extended = type(self)(self.role, self.column, ids, status, weights, self.cold_start)
        if new_labels.dtype == self.labels.dtype:  # otherwise all are converted again, on first use
            extended.labels = make_read_only(np.append(self.labels, new_labels))
        return extended, indices

    def extend_positions(
        self, positions: NDArray[Any], thread_count: int
    ) -> tuple[Self, IndexArray]:
        """Call `extend` with ids that are a matrix's row or column positions."""
        return self.extend(Frame({self.role: positions}, thread_count), self.role)

    def select(self, is_kept: NDArray[np.bool_]) -> Self:
        """Return an index of the kept users, without the attributes that only the others had."""
        weights = None if self.mean_weights is None else self.mean_weights[is_kept]
        cold_start = self.cold_start and self.cold_start.select_users(is_kept)
        ids = self.ids.select(is_kept)
        return type(self)(self.role, self.column, ids, self.status[is_kept], weights, cold_start)

    def _encode_named_column(self, frame: Frame, name: str) -> IndexArray:
        if (indices := self.try_encode(frame.get_raw_column(name))) is not None:
            return indices
        read_ids = frame.get_ids if self.ids.is_non_string else frame.get_ids_for_lookup
        return self.encode(read_ids(name))

    def _mask_unknown(self, indices: NDArray[Any]) -> IndexArray:
        return np.where(self.status[indices], indices, NO_INDEX).astype(np.int32, copy=False)

    def _check_id_type(self, id_type: pa.DataType) -> None:
        if pa.types.is_list(id_type) or pa.types.is_large_list(id_type):
            raise TypeError(f"expected one {self.role} id in each entry, but got {id_type}")
        if pa.types.is_boolean(id_type) and len(self) > 2:
            raise TypeError(
                f"expected {self.role} ids, but got booleans: convert a mask to ids by indexing "
                "the ids with it, as in ids[mask]"
            )


def _convert_to_labels(strings: pa.Array, is_non_string: bool) -> NDArray[Any]:
    """Return ids as numbers if they were not strings and the conversion is exact."""
    for numeric_type in (pa.int64(), pa.uint64(), pa.float64()) if is_non_string else ():
        try:
            labels = to_numpy(strings.cast(numeric_type))
        except pa.ArrowInvalid:
            continue
        if numeric_type != pa.float64() or np.abs(labels).max(initial=0) <= MAX_EXACT_FLOAT:
            return labels
    return make_read_only(to_numpy(strings))
