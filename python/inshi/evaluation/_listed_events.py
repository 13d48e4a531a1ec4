"""Test events and recommendations in indices of their own, since they come with no model."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi._utils import resolve_thread_count
from inshi.base import InteractionSchema
from inshi.data import FloatArray, Frame, IdColumn, IndexArray, is_frame, read_required_ids
from inshi.encoding import IdVocabulary
from inshi.evaluation._lists import RankedLists, encode_pairs


class GrowingIndex:
    """Numbers ids in the order of their columns. 7 and "7" are one id, as they are to a model."""

    def __init__(self, column: IdColumn) -> None:
        self._ids = IdVocabulary.fit(column, column.counts > 0, None)

    def __len__(self) -> int:
        return len(self._ids)

    def encode(self, column: IdColumn) -> IndexArray:
        """Add the new ids of `column`, and return the index of each of its rows."""
        self._ids = self._ids.extend(column)
        return self._ids.find(column).take(column.codes)


class ListedEvents:
    """Implements `inshi.base.IndexedEvents` for lists that any system made.

    Read all lists through `users` and `items`, and set `lists`, before evaluating.

    Attributes
    ----------
    test : Frame
    user_column, item_column : str
        The columns of `test`.
    """

    lists: RankedLists

    def __init__(self, test: Any, train: Any, schema: InteractionSchema) -> None:
        self.test = _convert_to_frame(test, "test", schema)
        self.user_column, self.item_column = schema.find_id_columns(self.test.names)
        self.has_history = train is not None
        user_ids, item_ids = _read_id_columns(self.test, schema)
        self.user_codes, self.item_codes = user_ids.codes, item_ids.codes
        self.users, self.items = GrowingIndex(user_ids), GrowingIndex(item_ids)
        self.user_indices = self.users.encode(user_ids)
        self.item_indices = self.items.encode(item_ids)
        self._seen_keys = np.empty(0, np.int64)
        if train is not None:
            frame = _convert_to_frame(train, "train", schema)
            schema = schema.ignore_columns(schema.find_non_outcome_columns(frame))
            user_ids, item_ids = _read_id_columns(frame, schema)
            pairs = self.users.encode(user_ids), self.items.encode(item_ids)
            self._seen_keys = np.unique(encode_pairs(*pairs)[schema.find_positives(frame, *pairs)])
        self._schema = schema

    def find_repeats(self, lists: RankedLists) -> NDArray[np.bool_]:
        """Return which entries of `lists` are training interactions."""
        keys = encode_pairs(lists.users, lists.items)
        return self._seen_keys.searchsorted(keys, "right") > self._seen_keys.searchsorted(keys)

    def find_unknown_users(self) -> NDArray[np.bool_]:
        """Return whether each event's user has no list, or is absent from the training events."""
        is_unknown = self.lists.count_entries(self.user_indices) == 0
        if self.has_history:
            is_unknown |= self._interactions.count_nonzero(axis=1)[self.user_indices] == 0
        return np.asarray(is_unknown)

    @property
    def user_count(self) -> int:
        return len(self.users)

    @functools.cached_property
    def is_item_known(self) -> NDArray[np.bool_]:
        """The catalog: the items of the training events and of the lists."""
        items = np.concatenate([self._interactions.indices, self.lists.items])
        return np.bincount(items, minlength=len(self.items)) > 0

    def read_ratings(self) -> FloatArray:
        schema = self._schema
        rating = "rating" if schema.is_implicit else schema.value
        rating_schema = schema._replace(value_role="rating", value=rating, is_signed=True)
        return rating_schema.read_values(self.test)

    def find_positives(self) -> NDArray[np.bool_]:
        return self._schema.find_positives(self.test, self.user_codes, self.item_codes)

    def compute_context_keys(self) -> None:
        return None

    def get_interactions(self) -> sparse.csr_array:
        return self._interactions

    def find_seen_items(self, rows: NDArray[np.intp]) -> sparse.csr_array:
        return self._interactions[self.user_indices[rows]]

    def find_top_n(
        self, rows: NDArray[np.intp], n: int, excluded: sparse.csr_array | None
    ) -> tuple[IndexArray, NDArray[np.float64]]:
        """`lists` already lacks the excluded items."""
        return self.lists.to_padded(self.user_indices[rows], n)

    def score_items(self, rows: NDArray[np.intp]) -> NDArray[np.floating]:
        raise NotImplementedError("lists have no score for the items that they omit")

    @functools.cached_property
    def _interactions(self) -> sparse.csr_array:
        cells = np.divmod(self._seen_keys, 2**32)
        shape = len(self.users), len(self.items)
        return sparse.csr_array((np.ones(len(self._seen_keys), np.float32), cells), shape)


def _convert_to_frame(events: Any, name: str, schema: InteractionSchema) -> Frame:
    """Wrap a frame, or list the cells of a sparse matrix."""
    if sparse.issparse(events):
        cells = schema.validate_matrix(events).tocoo()
        values = dict.fromkeys(("rating", "quantity"), cells.data)
        events = {str(schema.user): cells.row, str(schema.item): cells.col, **values}
    elif not is_frame(events):
        raise TypeError(f"{name} must be a frame or a sparse matrix, not {type(events).__name__}")
    frame = Frame(events, resolve_thread_count())
    if frame.row_count == 0:
        raise ValueError(f"{name} has no events")
    return frame


def _read_id_columns(frame: Frame, schema: InteractionSchema) -> tuple[IdColumn, IdColumn]:
    user_column, item_column = schema.find_id_columns(frame.names)
    return read_required_ids(frame, user_column), read_required_ids(frame, item_column)
