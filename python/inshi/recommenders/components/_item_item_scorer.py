"""The scorer of item-item models: a weight from each item of a history to each other item."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import UndoLog, resolve_thread_count
from inshi.data import NO_INDEX, make_read_only
from inshi.recommenders.components._derived_cache import BOTH_SIDES, Side
from inshi.recommenders.components._entity_index import EntityIndex, Status
from inshi.recommenders.components._events import Events
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._interaction_store import InteractionStore, convert_to_matrix
from inshi.recommenders.components._scorer import Queries, Scorer
from inshi.recommenders.components._undo import log_attributes
from inshi.serialization import State


class ItemItemScorer(Scorer):
    """It has no parameters for a user, so a user's scores change as soon as their history does.

    Parameters
    ----------
    data : InteractionData
    weights : _core.ItemWeights
    options : _core.ItemItemOptions
        Those that the fit resolved. `update` regresses new items with them.
    """

    def __init__(
        self, data: InteractionData, weights: _core.ItemWeights, options: _core.ItemItemOptions
    ) -> None:
        if weights.item_count != len(data.items):
            raise ValueError(
                f"it has {len(data.items)} items, but weights for {weights.item_count}"
            )
        super().__init__(data)
        self.weights = weights
        self._options = options

    def get_arrays(self, *, copy: bool) -> State:
        return {"item_weights": self.weights}  # they are replaced, and never modified

    def get_core(self) -> _core.ItemItemScorer:
        return self.data.cache.get("item-item", BOTH_SIDES, self._build_core)

    def score_all_items(self, queries: Queries) -> NDArray[np.floating]:
        scores = self.get_core().score_all_items(queries.users, resolve_thread_count())
        scores[queries.users == NO_INDEX] = self.data.get_popularity()
        return scores

    def compute_terms(self, history: _core.InteractionLists, item: int) -> list[float]:
        """Return what each entry of one user's `history` adds to the score of `item`."""
        self._get_table().check()
        return self.weights.compute_terms(history, item)

    def convert_to_matrix(self) -> NDArray[np.float32] | sparse.csr_array:
        """Return the (items, items) weights, which are dense if the fitted ones are."""
        self._get_table().check()
        item_count = len(self.data.items)
        matrix = sparse.csr_array((item_count, item_count), dtype=np.float32)
        for rows in filter(len, (self.weights.sparse, self.weights.folded_in)):
            part = convert_to_matrix(rows, item_count)
            part.resize(matrix.shape)
            matrix += part
        dense = self.weights.dense
        if dense.size == 0:
            return matrix
        if len(dense) == item_count and matrix.nnz == 0:
            return make_read_only(dense)
        return np.pad(dense, (0, item_count - len(dense))) + matrix.toarray()

    def reserve(self, users: EntityIndex, items: EntityIndex, undo_log: UndoLog) -> None:
        if len(items) > self.weights.item_count:
            self._set_weights(self.weights.copy_resized(len(items)), undo_log)

    def apply_events(self, events: Events, undo_log: UndoLog, thread_count: int) -> None:
        status = self.data.items.status
        items = events.item_indices[status.take(events.item_indices) != Status.TRAINED.value]
        if len(items) == 0:
            return
        self._get_table().check()
        self.data.set_status(Side.ITEMS, items, Status.FOLDED_IN, undo_log)
        interactions = self.data.require_interactions("be updated").gather_all()
        is_trained = status == Status.TRAINED
        weights = _core.fold_in_items(
            self.weights, self._options, interactions, is_trained, items, thread_count
        )
        self._set_weights(weights, undo_log)

    def fill_missing_histories(self, interactions: InteractionStore) -> Self:
        if self.data.interactions is not None:
            return self
        data = InteractionData(self.data.users, self.data.items, interactions)
        return type(self)(data, self.weights, self._options)

    def _set_weights(self, weights: _core.ItemWeights, undo_log: UndoLog) -> None:
        log_attributes(undo_log, self)
        self.weights = weights
        self.data.cache.invalidate(Side.ITEMS)

    def _get_table(self) -> _core.ItemTable:
        return self.data.cache.get(
            "item weights",
            (Side.ITEMS,),
            lambda: _core.ItemTable(self.weights, self.data.items.status),
        )

    def _build_core(self) -> _core.ItemItemScorer:
        store = self.data.interactions
        interactions = None if store is None else store.core
        dislikes = None if self.data.dislikes is None else self.data.dislikes.core
        return _core.ItemItemScorer(self._get_table(), interactions, dislikes, len(self.data.users))
