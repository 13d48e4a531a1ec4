"""The scorer of the hybrid recommender: a linear function of signals from each user's events."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import UndoLog, resolve_thread_count
from inshi.data import NO_INDEX, IndexArray
from inshi.recommenders.components._derived_cache import BOTH_SIDES, Side
from inshi.recommenders.components._embedding_scorer import Parameters
from inshi.recommenders.components._entity_index import EntityIndex, Status
from inshi.recommenders.components._events import Events
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._interaction_store import convert_to_matrix
from inshi.recommenders.components._neighbors import normalize_rows
from inshi.recommenders.components._scorer import (
    Factors,
    ItemFilter,
    Queries,
    Scorer,
    search_scorer,
)
from inshi.recommenders.components._sequence_store import SequenceStore
from inshi.recommenders.components._undo import log_attributes
from inshi.serialization import State

_NO_ITEMS: IndexArray = np.empty(0, np.int32)
#: The number of items that stand for the history of a user who has only attributes.
_PROXY_HISTORY_LENGTH = 10


class HybridScorer(Scorer):
    """It has no parameters for a user, so a user's scores change as soon as their events do.

    Parameters
    ----------
    data : InteractionData
    parameters : _core.HybridParameters
    sequences : SequenceStore or None
        None if the model was saved without histories.
    """

    def __init__(
        self,
        data: InteractionData,
        parameters: _core.HybridParameters,
        sequences: SequenceStore | None,
    ) -> None:
        super().__init__(data)
        self.parameters = parameters
        self.sequences = sequences

    @classmethod
    def from_state(cls, data: InteractionData, state: State) -> Self:
        """`state` includes the result of `get_arrays` or `read_arrays`."""
        parameters = state["hybrid"]
        sequences = state["sequences_"]
        shape = sequences and len(sequences), parameters.item_count
        expected_shape = data.interactions and len(data.users), len(data.items)
        if shape != expected_shape:
            raise ValueError(f"it has sequences and items {shape}, expected {expected_shape}")
        return cls(data, parameters, sequences)

    @staticmethod
    def read_arrays(archive: _core.Archive) -> State:
        return {"hybrid": _core.HybridParameters.read(archive)}

    def get_arrays(self, *, copy: bool) -> State:
        return {"hybrid": self.parameters}  # they are replaced, and never modified

    def get_core(self) -> _core.HybridScorer:
        return self.data.cache.get("hybrid", BOTH_SIDES, self._build_core)

    def score_all_items(self, queries: Queries) -> NDArray[np.floating]:
        scores = self.get_core().score_all_items(queries.users, resolve_thread_count())
        scores[queries.users == NO_INDEX] = self.data.get_popularity()
        return scores

    def require_sequences(self) -> SequenceStore:
        self.data.require_interactions("be updated")
        assert self.sequences is not None
        return self.sequences

    def reserve(self, users: EntityIndex, items: EntityIndex, undo_log: UndoLog) -> None:
        self.require_sequences().add_users(len(users), undo_log)
        if len(items) > self.parameters.item_count:
            self._fold_in(items, _NO_ITEMS, undo_log, 1)

    def apply_events(self, events: Events, undo_log: UndoLog, thread_count: int) -> None:
        """Remove any proxy histories. The sequences get the events later, from the context."""
        statuses = self.data.users.status.take(events.user_indices)
        users = np.unique(events.user_indices[statuses == Status.FROM_ATTRIBUTES.value])
        if len(users):
            self._replace_histories(users, np.empty((len(users), 0), np.int32), undo_log)

    def gather_parameters(self, side: Side, indices: IndexArray) -> Parameters:
        """Return items' factors and biases, or the mean direction of users' items and a 0."""
        model = self.parameters.factors
        if side is Side.ITEMS:
            return np.column_stack([model.factors[indices], model.weights[indices]])
        lists = self.data.require_interactions("be updated").gather(indices)
        histories = convert_to_matrix(lists, len(self.data.items)).sign()
        directions = normalize_rows(histories @ normalize_rows(model.factors))
        return np.pad(directions, ((0, 0), (0, 1)))

    def replace_parameters(
        self, side: Side, indices: IndexArray, parameters: Parameters, undo_log: UndoLog
    ) -> None:
        """Overwrite items' embeddings. A user without events gets a proxy history instead."""
        if side is Side.USERS:
            is_cold = self.data.users.status[indices] == Status.FROM_ATTRIBUTES
            if is_cold.any():
                proxy_items = self._find_proxy_items(parameters[is_cold, :-1])
                self._replace_histories(indices[is_cold], proxy_items, undo_log)
            return
        log_attributes(undo_log, self)
        self.parameters = self.parameters.unshare_factors()
        self.parameters.factors.factors[indices] = parameters[:, :-1]
        self.parameters.factors.weights[indices] = parameters[:, -1]
        self.data.cache.invalidate(Side.ITEMS)

    def fold_in_items(self, items: IndexArray, undo_log: UndoLog, thread_count: int) -> None:
        """Estimate those of `items` that `fit` did not see, from the sequences."""
        untrained = items[self.data.items.status.take(items) != Status.TRAINED.value]
        if len(untrained):
            self.data.set_status(Side.ITEMS, untrained, Status.FOLDED_IN, undo_log)
            self._fold_in(self.data.items, untrained, undo_log, thread_count)

    def select_users(self, is_kept: NDArray[np.bool_], undo_log: UndoLog) -> None:
        if self.sequences is not None:
            log_attributes(undo_log, self)
            self.sequences = self.sequences.select_users(np.flatnonzero(is_kept))

    def _find_proxy_items(self, directions: Factors) -> IndexArray:
        """Return a row for each direction: the trained items that the factors rank highest."""
        is_trained = self.data.items.status == Status.TRAINED
        table = _core.EmbeddingTable(self.parameters.factors, 0, is_trained.view(np.uint8), None)
        scorer = _core.EmbeddingScorer(table, table)
        embeddings = normalize_rows(directions), np.zeros(len(directions), np.float32)
        queries = Queries(np.arange(len(directions), dtype=np.int32), embeddings)
        length = min(_PROXY_HISTORY_LENGTH, int(is_trained.sum()))
        return search_scorer(scorer, queries, ItemFilter(), length, resolve_thread_count())[0]

    def _replace_histories(self, users: IndexArray, items: IndexArray, undo_log: UndoLog) -> None:
        """Give each user one basket, of their row of `items`."""
        store = self.require_sequences()
        owners = np.arange(len(users), dtype=np.int32).repeat(items.shape[1])
        columns = store.make_columns(items.ravel(), self.parameters.end_time)
        store.replace(users, SequenceStore.from_events(owners, columns, len(users), 1), undo_log)
        self.data.cache.invalidate(Side.USERS)

    def _fold_in(
        self, items: EntityIndex, changed_items: IndexArray, undo_log: UndoLog, thread_count: int
    ) -> None:
        log_attributes(undo_log, self)
        self.parameters = _core.fold_in_hybrid_items(
            self.parameters,
            self.require_sequences().core,
            items.status == Status.TRAINED,
            changed_items,
            thread_count,
        )
        self.data.cache.invalidate(Side.ITEMS)

    def _build_core(self) -> _core.HybridScorer:
        table = self.data.cache.get(
            "hybrid table",
            (Side.ITEMS,),
            lambda: _core.HybridTable(self.parameters, self.data.items.status),
        )
        return _core.HybridScorer(table, None if self.sequences is None else self.sequences.core)
