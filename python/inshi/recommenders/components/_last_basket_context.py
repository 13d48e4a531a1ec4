"""FPMC's context: the user's last basket. Each stored user's factors include its mean factors."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi._utils import UndoLog
from inshi.base import InteractionSchema
from inshi.data import NO_INDEX, IndexArray
from inshi.recommenders.components._baskets import Baskets, build_averaging_matrix
from inshi.recommenders.components._context import ContextModel
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer, Parameters
from inshi.recommenders.components._entity_index import ResolvedIds
from inshi.recommenders.components._events import Events
from inshi.recommenders.components._history import resolve_history
from inshi.recommenders.components._interaction_data import resize_store
from inshi.recommenders.components._interaction_store import (
    InteractionStore,
    convert_to_lists,
    convert_to_matrix,
)
from inshi.recommenders.components._scorer import Factors, Queries, Scores
from inshi.recommenders.components._undo import assign_rows, log_attributes
from inshi.serialization import State


class LastBaskets(NamedTuple):
    """Each user's last basket."""

    items: InteractionStore
    #: Shape (users,). −infinity for a user with no basket.
    times: NDArray[np.float64]
    #: Shape (users,). A hash of the basket's id, or `NO_INDEX`.
    id_hashes: NDArray[np.int64]


class LastBasketContext(ContextModel):
    """A first-order Markov chain over baskets.

    Parameters
    ----------
    scorer : EmbeddingScorer
    factors : ndarray of shape (items, n_factors)
        What each item adds to a user's factors if it is the entire last basket.
    last_baskets : LastBaskets or None
        None if the model was saved without histories.
    recommends_repeats : bool
    """

    KEYS = ("repeats_", "last_item_factors_", "last_baskets_", "last_ends_")
    stores_history = True

    def __init__(
        self,
        scorer: EmbeddingScorer,
        factors: Factors,
        last_baskets: LastBaskets | None,
        recommends_repeats: bool,
    ) -> None:
        super().__init__(scorer.data, factors)
        self.scorer = scorer
        self.last_baskets = last_baskets
        self.recommends_repeats = recommends_repeats

    @classmethod
    def from_state(cls, scorer: EmbeddingScorer, state: State) -> Self:
        repeats, factors, items, ends = (state[key] for key in cls.KEYS)
        shapes = [factors.shape]
        expected_shapes = [scorer.get_factors(Side.ITEMS).shape]
        if has_history := scorer.data.interactions is not None:
            shapes += [items.shape, ends.shape]
            expected_shapes += [scorer.data.shape, (len(scorer.data.users), 2)]
        if shapes != expected_shapes:
            raise ValueError(
                f"the baskets' arrays have shapes {shapes}, expected {expected_shapes}"
            )
        if not has_history:
            return cls(scorer, factors, None, repeats)
        last_baskets = LastBaskets(items, ends[:, 0].copy(), ends[:, 1].astype(np.int64))
        return cls(scorer, factors, last_baskets, repeats)

    def to_state(self, *, include_history: bool) -> State:
        items = ends = None
        if include_history and self.last_baskets is not None:
            items = self.last_baskets.items
            ends = np.column_stack([self.last_baskets.times, self.last_baskets.id_hashes])
        return dict(
            zip(self.KEYS, (self.recommends_repeats, self.factors, items, ends), strict=True)
        )

    def build_basket_queries(
        self, users: IndexArray | None, basket: IndexArray, basket_user: Parameters
    ) -> Queries:
        """Return queries in which the distinct items of `basket` replace the last basket.

        `basket_user` is folded in from the basket, and replaces each unknown user. `users` is None
        for one anonymous query.
        """
        indices = np.full(1, NO_INDEX, np.int32) if users is None else users
        is_unknown = indices == NO_INDEX
        factors = self.scorer.compute_query_factors(Queries(indices))
        biases = self.scorer.get_biases(Side.USERS)[indices]
        if users is not None:
            factors -= self._compute_basket_factors(users)
        rows = np.arange(len(indices), dtype=np.int32)
        if len(basket):
            factors[is_unknown] = basket_user[:, :-1]
            biases[is_unknown] = basket_user[0, -1]
            factors += self.factors[basket].mean(axis=0)
        else:
            rows[is_unknown] = NO_INDEX
        return Queries(rows, (factors, biases))

    def compute_history_offset(
        self, history: Any, schema: InteractionSchema, thread_count: int
    ) -> Factors | None:
        """A history's last basket is its last item, or the items of its last time or basket id."""
        _, items, frame = resolve_history(history, self.data.items, schema, thread_count)
        is_counted = items != NO_INDEX
        if frame is not None:
            is_counted &= schema.find_positives(frame, np.zeros_like(items), items)
        rows = np.flatnonzero(is_counted)
        if len(rows) == 0:
            return None
        if frame is None:
            last_basket = items[rows[-1:]]
        else:
            baskets = Baskets.from_events(
                np.zeros(len(rows), np.int32),
                items[rows],
                frame.take(rows),
                schema,
                len(self.data.items),
                allow_missing_columns=True,
            )
            last_basket = baskets.items[[-1]].indices
        return np.asarray(self.factors[last_basket].mean(axis=0, keepdims=True))

    def explain(
        self, user: ResolvedIds, item_factors: Scores, schema: InteractionSchema
    ) -> dict[str, float]:
        if self.last_baskets is None:
            return {}
        items = self.last_baskets.items.gather(user.indices).items
        terms = self.factors[items] @ item_factors / len(items)
        names = (f"last basket: {item}" for item in self.data.items.labels[items])
        return dict(zip(names, terms.tolist(), strict=True))

    def extend(self, undo_log: UndoLog) -> None:
        items, times, id_hashes = self._require_last_baskets()
        log_attributes(undo_log, self)
        resize_store(items, self.data.shape, undo_log)
        if new_user_count := len(self.data.users) - len(times):
            times = np.append(times, np.full(new_user_count, -np.inf))
            id_hashes = np.append(id_hashes, np.full(new_user_count, NO_INDEX))
            self.last_baskets = LastBaskets(items, times, id_hashes)
        if new_item_count := len(self.data.items) - len(self.factors):
            self.factors = np.pad(self.factors, [(0, new_item_count), (0, 0)])

    def apply_events(
        self, events: Events, schema: InteractionSchema, undo_log: UndoLog, thread_count: int
    ) -> None:
        """A user's newest basket is merged with the stored one, or replaces an earlier one."""
        stored = self._require_last_baskets()
        baskets = Baskets.from_events(
            events.user_indices, events.item_indices, events.frame, schema, len(events.items)
        )
        newest = baskets.find_last_baskets(len(events.users))
        users = np.flatnonzero(newest != NO_INDEX).astype(np.int32)
        newest = newest[users]
        times = baskets.times[newest]
        id_hashes = baskets.id_hashes[newest]
        stored_times = stored.times[users]
        if schema.time is None:  # the times are row numbers, which start again in each batch
            times += 1 + np.maximum(stored_times, 0)
        has_same_id = id_hashes == stored.id_hashes[users]
        is_same = has_same_id & ((id_hashes != NO_INDEX) | (times == stored_times))
        is_last = is_same | (times >= stored_times)
        times[is_same] = np.maximum(times, stored_times)[is_same]

        users = users[is_last]
        added = baskets.items[newest[is_last]].sign()
        self._modify_baskets(users, users[~is_same[is_last]], added, undo_log)
        assign_rows(undo_log, stored.times, users, times[is_last])
        assign_rows(undo_log, stored.id_hashes, users, id_hashes[is_last])

    def apply_returns(self, users: IndexArray, undo_log: UndoLog) -> None:
        """An item that has left a user's history also leaves their last basket."""
        stores = self._require_last_baskets().items, self.data.require_interactions("be updated")
        baskets, histories = (
            convert_to_matrix(store.gather(users), len(self.data.items), binary=True)
            for store in stores
        )
        self._modify_baskets(users, users, baskets.multiply(histories), undo_log)

    def select_users(self, is_kept: NDArray[np.bool_], undo_log: UndoLog) -> None:
        if self.last_baskets is not None:
            items, times, id_hashes = self.last_baskets
            log_attributes(undo_log, self)
            items = items.select_users(is_kept)
            self.last_baskets = LastBaskets(items, times[is_kept], id_hashes[is_kept])

    def _require_last_baskets(self) -> LastBaskets:
        self.data.require_interactions("find a user's last basket")
        assert self.last_baskets is not None
        return self.last_baskets

    def _compute_basket_factors(self, users: IndexArray) -> Factors:
        baskets = self._require_last_baskets().items.gather(users)
        weights = build_averaging_matrix(baskets.offsets, baskets.items, len(self.data.items))
        return np.asarray(weights @ self.factors)

    def _modify_baskets(
        self,
        users: IndexArray,
        cleared_users: IndexArray,
        added: sparse.csr_array,
        undo_log: UndoLog,
    ) -> None:
        """Empty the baskets of `cleared_users`, then add a row of `added` for each of `users`."""
        baskets = self._require_last_baskets().items
        previous = self.scorer.gather_parameters(Side.USERS, users)
        parameters = previous.copy()
        parameters[:, :-1] -= self._compute_basket_factors(users)
        undo_log.append((baskets.replace, users, baskets.gather(users)))
        baskets.clear(cleared_users)
        baskets.add(users, convert_to_lists(added))
        parameters[:, :-1] += self._compute_basket_factors(users)
        self.scorer.set_parameters(Side.USERS, users, parameters, previous, undo_log)
