"""Held-out events in a fitted recommender's indices, for evaluation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi.base import InteractionSchema
from inshi.data import FloatArray, Frame, IndexArray, read_required_ids
from inshi.recommenders.components._components import Components, index_pairs
from inshi.recommenders.components._interaction_store import convert_to_lists, convert_to_matrix
from inshi.recommenders.components._scorer import ItemFilter, Queries, Scores
from inshi.recommenders.training._events import as_event_frame, read_events


class ComponentEvents:
    """Implements `inshi.base.IndexedEvents` on a recommender's components."""

    def __init__(
        self, components: Components, source: Any, schema: InteractionSchema, thread_count: int
    ) -> None:
        users = components.data.users
        items = components.data.items
        self._components = components
        self._schema = schema
        self._thread_count = thread_count
        self.user_count = len(users)
        self.is_item_known = items.is_known

        rating = "rating" if schema.is_implicit else schema.value
        self._rating_schema = schema._replace(value_role="rating", value=rating, is_signed=True)
        self._source = source
        self._frame: Frame | None = None
        if sparse.issparse(source):
            cells = read_events(source, self._rating_schema, thread_count)
            self._matrix_values = cells.values
            self.user_codes = cells.user_indices
            self.item_codes = cells.item_indices
            self.user_indices, self.item_indices, _ = index_pairs(
                source, users, items, schema, thread_count
            )
            return
        self._frame = frame = as_event_frame(source, thread_count)
        if frame.row_count == 0:
            raise ValueError("the test has no events")
        user_ids = read_required_ids(frame, users.find_column(frame.names, schema.user))
        item_ids = read_required_ids(frame, items.find_column(frame.names, schema.item))
        self.user_codes = user_ids.codes
        self.item_codes = item_ids.codes
        self.user_indices = users.encode(user_ids)
        self.item_indices = items.encode(item_ids)

    def read_ratings(self) -> FloatArray:
        if self._frame is None:
            return self._matrix_values
        return self._rating_schema.read_values(self._frame)

    def find_positives(self) -> NDArray[np.bool_]:
        events = self._frame or self._source
        return self._schema.find_positives(events, self.user_codes, self.item_codes)

    def compute_context_keys(self) -> NDArray[Any] | None:
        context = self._components.context
        if context is None or self._frame is None:
            return None
        return context.compute_keys(self._frame, self._schema)

    def get_interactions(self) -> sparse.csr_array:
        interactions = self._components.data.interactions
        assert interactions is not None
        return convert_to_matrix(interactions.gather_all(), len(self.is_item_known), binary=True)

    def find_seen_items(self, rows: NDArray[np.intp]) -> sparse.csr_array:
        item_count = len(self.is_item_known)
        seen = self._components.find_seen_items(*self._select(rows), self._schema)
        if seen is None:
            return sparse.csr_array((len(rows), item_count), dtype=np.float32)
        return convert_to_matrix(seen, item_count, binary=True)

    def find_top_n(
        self, rows: NDArray[np.intp], n: int, excluded: sparse.csr_array | None
    ) -> tuple[IndexArray, Scores]:
        item_filter = ItemFilter(None if excluded is None else convert_to_lists(excluded))
        if (dislikes := self._components.data.dislikes) is not None:
            item_filter = item_filter._replace(disliked=dislikes.gather(self.user_indices[rows]))
        queries = self._build_queries(rows)
        return self._components.scorer.find_top_n(queries, item_filter, n, self._thread_count)

    def score_items(self, rows: NDArray[np.intp]) -> NDArray[np.floating]:
        return self._components.scorer.score_all_items(self._build_queries(rows))

    def _select(self, rows: NDArray[np.intp]) -> tuple[IndexArray, Frame | None]:
        return self.user_indices[rows], self._frame and self._frame.take(rows)

    def _build_queries(self, rows: NDArray[np.intp]) -> Queries:
        return self._components.build_queries(*self._select(rows), self._schema)
