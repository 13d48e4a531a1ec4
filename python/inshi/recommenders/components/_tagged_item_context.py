"""PITF's context: the item that is being tagged. The model's own "items" are the tags."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import UndoLog
from inshi.base import InteractionSchema
from inshi.data import NO_INDEX, Frame, IndexArray, has_role_column
from inshi.recommenders.components._context import ContextModel
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._entity_index import EntityIndex, ResolvedIds, Status
from inshi.recommenders.components._events import Events
from inshi.recommenders.components._interaction_data import InteractionDelta
from inshi.recommenders.components._interaction_store import UNIT_VALUES, make_empty_lists
from inshi.recommenders.components._regression_fold_in import FoldInRegressor, RegressionStep
from inshi.recommenders.components._scorer import Factors, Queries, Scores
from inshi.recommenders.components._tag_assignments import TagAssignments, pack_pairs, unpack_pairs
from inshi.recommenders.components._undo import assign_rows, log_attributes
from inshi.serialization import State


def require_triples(frame: Frame | None) -> Frame:
    """Return `frame`, which is None for a matrix. A matrix cannot hold triples."""
    if frame is None:
        raise TypeError("PITF needs a frame with columns of users, items and tags")
    return frame


def encode_one_hot(indices: NDArray[Any], column_count: int) -> sparse.csr_array:
    """Return a row for each index. That of `NO_INDEX` is empty."""
    is_known = indices != NO_INDEX
    offsets = np.cumulative_sum(is_known, include_initial=True)
    values = np.ones(offsets[-1], np.float32)
    return sparse.csr_array((values, indices[is_known], offsets), (len(indices), column_count))


class TaggedItemContext(ContextModel):
    """A context of one item.

    Parameters
    ----------
    scorer : EmbeddingScorer
    items : EntityIndex
        The items that have been tagged.
    factors : ndarray of shape (items, n_factors)
    regressor : FoldInRegressor
        From an item's tags to its factors, for the items that `update` adds.
    assignments : TagAssignments or None
        None if the model was saved without histories.
    """

    KEYS = ("tagged_", "context_factors_", "tagged_map_", "posts_", "usual_context_")
    stores_history = True
    excludes_history_items = False
    items: EntityIndex

    def __init__(
        self,
        scorer: EmbeddingScorer,
        items: EntityIndex,
        factors: Factors,
        regressor: FoldInRegressor,
        assignments: TagAssignments | None,
    ) -> None:
        super().__init__(scorer.data, factors)
        self.scorer = scorer
        self.items = items
        self._regressor = regressor
        self._assignments = assignments

    @classmethod
    def from_state(cls, scorer: EmbeddingScorer, state: State) -> Self:
        items, factors, regressor, assignments, _ = (state[key] for key in cls.KEYS)
        if factors.shape != (expected_shape := (len(items), scorer.model.rank)):
            raise ValueError(
                f"context_factors_ has shape {factors.shape}, expected {expected_shape}"
            )
        return cls(scorer, items, factors, regressor, assignments)

    def to_state(self, *, include_history: bool) -> State:
        assignments = self._assignments if include_history else None
        mean_factors = np.zeros(self.scorer.model.rank, np.float32)  # users include no context
        values = self.items, self.factors, self._regressor, assignments, mean_factors
        return dict(zip(self.KEYS, values, strict=True))

    def encode(self, frame: Frame, schema: InteractionSchema) -> sparse.csr_array | None:
        items = self._find_items(frame, schema)
        return None if items is None else encode_one_hot(items, len(self.items))

    def compute_keys(self, frame: Frame, schema: InteractionSchema) -> NDArray[Any] | None:
        return frame.get_ids(self.items.find_column(frame.names, schema.context_item)).codes

    def build_queries(self, users: IndexArray, frame: Frame, schema: InteractionSchema) -> Queries:
        """An unknown user of a known item gets the mean user's tags for it, not the fallback."""
        features = self.encode(frame, schema)
        if features is None:
            return Queries(users)
        has_known_item = np.diff(features.indptr) > 0
        users = np.where((users == NO_INDEX) & has_known_item, _core.MEAN_USER, users)
        return Queries(users, None, self.compute_offsets(features))

    def find_seen_items(
        self, users: IndexArray, frame: Frame | None, schema: InteractionSchema
    ) -> _core.InteractionLists | None:
        """Return the tags that each user gave the item of that query."""
        items = self._find_items(frame, schema)
        if items is None:
            return None
        self.data.check_can_exclude_seen()
        assert self._assignments is not None
        return self._assignments.gather_tags(pack_pairs(users, items), len(self.data.items))

    def explain(
        self, user: ResolvedIds, item_factors: Scores, schema: InteractionSchema
    ) -> dict[str, float]:
        items = self._find_items(user.frame, schema)
        if items is None or items[0] == NO_INDEX:
            return {}
        return {f"item {self.items.labels[items[0]]}": float(self.factors[items[0]] @ item_factors)}

    def apply_events(
        self, events: Events, schema: InteractionSchema, undo_log: UndoLog, thread_count: int
    ) -> None:
        """Store the triples, and fold in each untrained item from all of its tags."""
        assert self._assignments is not None
        frame = require_triples(events.frame)
        column = self.items.find_column(frame.names, schema.context_item)
        items, item_indices = self.items.extend(frame, column)
        keys = pack_pairs(events.user_indices, item_indices)
        assignments = self._assignments.merge(keys, events.item_indices)
        is_untrained = np.isin(items.status[item_indices], (Status.UNKNOWN, Status.FOLDED_IN))
        untrained = np.unique(item_indices[is_untrained])
        factors = np.pad(self.factors, [(0, len(items) - len(self.items)), (0, 0)])
        factors[untrained] = self._fold_in_items(untrained, assignments, thread_count)

        log_attributes(undo_log, self)
        assign_rows(undo_log, items.status, untrained, Status.FOLDED_IN)
        self.items = items
        self.factors = factors
        self._assignments = assignments

    def select_users(self, is_kept: NDArray[np.bool_], undo_log: UndoLog) -> None:
        log_attributes(undo_log, self)
        self._assignments = self._assignments and self._assignments.select_users(is_kept)

    def _find_items(self, frame: Frame | None, schema: InteractionSchema) -> IndexArray | None:
        option = schema.context_item
        if frame is None or not has_role_column("item", option, frame.names, self.items.column):
            return None
        return self.items.encode_frame(frame, option)

    def _fold_in_items(
        self, items: IndexArray, assignments: TagAssignments, thread_count: int
    ) -> Factors:
        _, tagged_items = unpack_pairs(assignments.keys)
        is_selected = np.isin(tagged_items, items)
        rows = items.searchsorted(tagged_items[is_selected])
        tags = _core.group_by_user(
            rows, assignments.tags[is_selected], UNIT_VALUES, len(items), False, thread_count
        )
        step = RegressionStep(self._regressor, self.scorer.get_factors(Side.ITEMS))
        factors = np.tile(step.initial_parameters, (len(items), 1))
        step.update(
            InteractionDelta(make_empty_lists(len(items)), tags, tags), factors, thread_count
        )
        return factors
