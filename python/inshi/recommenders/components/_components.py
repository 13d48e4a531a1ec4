"""The composition of a fitted recommender, and the queries that involve several of its parts."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from inshi import _core
from inshi._utils import UndoLog
from inshi.base import InteractionSchema
from inshi.data import NO_INDEX, Frame, IndexArray, check_sparse
from inshi.recommenders.components._context import ContextModel
from inshi.recommenders.components._entity_index import EntityIndex
from inshi.recommenders.components._fold_in import FoldInSolver
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._scorer import Queries, Scorer, Scores
from inshi.serialization import State

#: Context offsets are dense, so they are computed for this many pairs at a time.
_PAIRS_PER_BATCH = 2**14
_FIRST_HISTORY = np.zeros(1, np.int32)
_UNKNOWN_USER = np.full(1, NO_INDEX, np.int32)


class Components(NamedTuple):
    """Everything that a fitted recommender serves from. `update` and `forget` modify the parts."""

    data: InteractionData
    scorer: Scorer
    fold_in: FoldInSolver | None = None
    context: ContextModel | None = None

    def to_state(self, *, include_history: bool) -> State:
        """Return the parts' stored keys, except for the scorer's `get_arrays`."""
        state = self.data.to_state(include_history=include_history)
        if self.fold_in is not None:
            state |= self.fold_in.to_state()
        if self.context is not None:
            state |= self.context.to_state(include_history=include_history)
        return state

    def extend(self, users: EntityIndex, items: EntityIndex, undo_log: UndoLog) -> None:
        """Replace the indexes with ones that may have new ids at the end."""
        if users is self.data.users and items is self.data.items:
            return
        self.scorer.reserve(users, items, undo_log)
        self.data.extend(users, items, undo_log)
        if self.context is not None:
            self.context.extend(undo_log)

    def build_queries(
        self, users: IndexArray, frame: Frame | None, schema: InteractionSchema
    ) -> Queries:
        """Return a query for each of `users`, in any context that its row of `frame` has."""
        if frame is None or self.context is None:
            return Queries(users)
        return self.context.build_queries(users, frame, schema)

    def build_history_query(self, history: _core.InteractionLists, thread_count: int) -> Queries:
        """Return the query, without a context, of an anonymous user with this one list of items."""
        if len(history.items) == 0:
            return Queries(_UNKNOWN_USER)
        return self.build_history_queries(_FIRST_HISTORY, history, thread_count)

    def build_history_queries(
        self, users: IndexArray, histories: _core.InteractionLists, thread_count: int
    ) -> Queries:
        """Return the queries, without a context, whose `users` index anonymous `histories`."""
        if self.fold_in is None:
            return Queries(users, histories=histories)
        parameters = self.fold_in.embed_history(histories, thread_count)
        return Queries(users, (parameters[:, :-1], parameters[:, -1]), histories=histories)

    def find_seen_items(
        self, users: IndexArray, frame: Frame | None, schema: InteractionSchema
    ) -> _core.InteractionLists | None:
        """Return what `exclude_seen` excludes for each query, or None for nothing."""
        if self.context is None:
            return self.data.gather_seen_items(users)
        return self.context.find_seen_items(users, frame, schema)

    def score_pairs(self, pairs: Any, schema: InteractionSchema, thread_count: int) -> Scores:
        """Score a frame, an array or a matrix of pairs, in any context that they have."""
        data = self.data
        users, items, frame = index_pairs(pairs, data.users, data.items, schema, thread_count)
        context = self.context
        if context is None or frame is None or (features := context.encode(frame, schema)) is None:
            return self.scorer.score_pairs(Queries(users), items, thread_count)
        scores = np.empty(len(users))
        for start in range(0, len(scores), _PAIRS_PER_BATCH):
            batch = slice(start, start + _PAIRS_PER_BATCH)
            queries = Queries(users[batch], None, context.compute_offsets(features[batch]))
            scores[batch] = self.scorer.score_pairs(queries, items[batch], thread_count)
        return scores


def index_pairs(
    pairs: Any, users: EntityIndex, items: EntityIndex, schema: InteractionSchema, thread_count: int
) -> tuple[IndexArray, IndexArray, Frame | None]:
    """Return the user and item indices of `pairs`, and their frame unless they are a matrix."""
    if not sparse.issparse(pairs):
        frame = Frame(pairs, thread_count, [users.column, items.column])
        return users.encode_frame(frame, schema.user), items.encode_frame(frame, schema.item), frame
    # A matrix's positions are ids. It may have more rows, since its last users may be forgotten.
    user_count = users.compute_matrix_length()
    item_count = items.compute_matrix_length()
    if pairs.shape[0] < user_count or pairs.shape[1] != item_count:
        raise ValueError(
            f"the matrix has shape {pairs.shape}, but the model has {user_count} users and "
            f"{item_count} items"
        )
    rows, columns = check_sparse(pairs, "the matrix").tocoo().coords
    user_indices = users.encode_positions(rows, pairs.shape[0])
    return user_indices, items.encode_positions(columns, item_count), None
