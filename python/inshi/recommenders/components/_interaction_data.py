"""The users, the items and their interactions, which a recommender's other components share."""

import copy
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import Parameter, ParameterError, UndoLog
from inshi.data import NO_INDEX, FloatArray, IndexArray
from inshi.recommenders.components._decay import Decay, apply_weights
from inshi.recommenders.components._derived_cache import BOTH_SIDES, DerivedCache, Side
from inshi.recommenders.components._entity_index import EntityIndex, ResolvedIds, Status
from inshi.recommenders.components._events import Events, find_distinct
from inshi.recommenders.components._interaction_store import InteractionStore, get_list_values
from inshi.recommenders.components._undo import assign_rows, log_attributes
from inshi.serialization import State

#: Each user's items or, without those, the fraction of the users who interacted with each item.
type History = InteractionStore | NDArray[np.float64]

_ONLY_TRAINED = frozenset({Status.TRAINED.value})
_NO_HISTORIES = "the model was saved without histories, or left them on its cluster"


class InteractionDelta(NamedTuple):
    """A change to the interactions of users, or of items. Each field has a list per entity."""

    before: _core.InteractionLists
    added: _core.InteractionLists
    after: _core.InteractionLists


class InteractionChange(NamedTuple):
    """The distinct users, or items, whose interactions changed."""

    indices: IndexArray
    delta: InteractionDelta


class InteractionData:
    """Two entity indexes and an optional interaction store, with the cache of derived values."""

    KEYS = ("users_", "items_", "seen_", "popularity_")
    #: These are stored only if they are not None.
    OPTIONAL_KEYS = ("basket_weights_", "decay_", "dislikes_")

    def __init__(self, users: EntityIndex, items: EntityIndex, history: History) -> None:
        self.users = users
        self.items = items
        self._history = history
        self.cache = DerivedCache()
        #: For each item of `fit`, its weights to the items that are bought with it.
        self.basket_weights: InteractionStore | None = None
        #: How the stored values are weighted by time.
        self.decay: Decay | None = None
        #: The items that each user dislikes.
        self.dislikes: InteractionStore | None = None

    @classmethod
    def from_state(cls, state: State) -> Self:
        history = state["popularity_"] if state["seen_"] is None else state["seen_"]
        data = cls(state["users_"], state["items_"], history)
        expected_shape = data.shape if data.interactions else data.shape[1:]
        if history.shape != expected_shape:
            raise ValueError(f"the histories have shape {history.shape}, expected {expected_shape}")
        data.basket_weights = state.get("basket_weights_")
        data.decay = state.get("decay_") and Decay(*state["decay_"])
        data.dislikes = state.get("dislikes_")
        if data.dislikes is not None and data.dislikes.shape != data.shape:
            raise ValueError(f"dislikes_ has shape {data.dislikes.shape}, expected {data.shape}")
        return data

    def to_state(self, *, include_history: bool) -> State:
        users = self.users
        interactions = self.interactions
        if not include_history:
            users = copy.copy(users)
            users.cold_start = None  # only `update` uses it, and `update` needs the histories
            interactions = None
        popularity = self.get_popularity() if interactions is None else None
        state = dict(zip(self.KEYS, (users, self.items, interactions, popularity), strict=True))
        values = (
            self.basket_weights,
            self.decay and list(self.decay),
            interactions and self.dislikes,
        )
        return state | {
            key: value for key, value in zip(self.OPTIONAL_KEYS, values, strict=True) if value
        }

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @property
    def interactions(self) -> InteractionStore | None:
        return self._history if isinstance(self._history, InteractionStore) else None

    def get_index(self, side: Side) -> EntityIndex:
        return self.items if side else self.users

    def require_interactions(self, purpose: str) -> InteractionStore:
        """Return the store, or raise an error that says that the model cannot `purpose`."""
        if not isinstance(self._history, InteractionStore):
            raise ValueError(f"{_NO_HISTORIES}, so it cannot {purpose}")
        return self._history

    def check_can_exclude_seen(self) -> None:
        if not isinstance(self._history, InteractionStore):
            raise ParameterError(
                t"{_NO_HISTORIES}, so it cannot exclude seen {self.items.role}s: "
                t"pass {Parameter('exclude_seen', False)}"
            )

    def gather_seen_items(self, users: IndexArray) -> _core.InteractionLists:
        self.check_can_exclude_seen()
        return cast(InteractionStore, self._history).gather(users)

    def gather_dislikes(self, users: ResolvedIds, thread_count: int) -> _core.InteractionLists:
        """A user who has only dislikes is unknown, and so is found by id."""
        assert self.dislikes is not None
        indices = users.indices
        if (is_unknown := indices == NO_INDEX).any():
            indices = indices.copy()
            indices[is_unknown] = self.users.find_listed(users.ids[is_unknown], thread_count)
        return self.dislikes.gather(indices)

    def get_popularity_scorer(self) -> _core.PopularityScorer:
        return self.cache.get("popularity", BOTH_SIDES, self._build_popularity_scorer)

    def get_basket_scorer(self) -> _core.Scorer | None:
        """Return the scorer of `basket_weights`, if there are any."""
        if (weights := self.basket_weights) is None:
            return None
        lists = self.cache.get("basket weights", (), weights.gather_all)
        return self.cache.get(
            "basket model",
            BOTH_SIDES,
            lambda: _core.BasketModel(lists, self.get_popularity_scorer()),
        ).get_scorer()

    def get_popularity(self) -> NDArray[np.float64]:
        """Return the fraction of the users who interacted with each item."""
        return self.get_popularity_scorer().get_popularity()

    def set_status(self, side: Side, indices: NDArray[Any], status: Any, undo_log: UndoLog) -> None:
        assign_rows(undo_log, self.get_index(side).status, indices, status)
        self.cache.invalidate(side)

    def add_interactions(
        self, events: Events, undo_log: UndoLog, thread_count: int, *, drop_zeros: bool
    ) -> InteractionChange:
        """Merge `events` into their users' histories."""
        store = self.require_interactions("be updated")
        users, added = _group_events(
            store, events.user_indices, events.item_indices, events.values, thread_count
        )
        before = store.gather(users)
        undo_log.append((store.replace, users, before))
        store.add(users, added, drop_zeros=drop_zeros)
        self.cache.invalidate(Side.USERS)
        return InteractionChange(users, InteractionDelta(before, added, store.gather(users)))

    def scale_interactions(self, decay: Decay, factor: float, undo_log: UndoLog) -> None:
        """Multiply every stored value by `factor`, as the time advances to that of `decay`."""
        old = self.require_interactions("be updated").gather_all()
        values = apply_weights(get_list_values(old), factor)
        lists = _core.InteractionLists(old.offsets, old.items, values, len(self.items))
        log_attributes(undo_log, self)
        self._history = InteractionStore(lambda: lists, self.shape, averages_duplicates=False)
        self.decay = decay
        self.cache.clear()

    def add_to_untrained_items(
        self, events: Events, thread_count: int, *, drop_zeros: bool
    ) -> InteractionChange | None:
        """Merge `events` into the cached users of their items that `fit` did not see.

        Returns None if there is no such item. It must precede `add_interactions`, since the
        cache is built from the histories.
        """
        statuses = self.items.status.take(events.item_indices)
        if set(statuses.tobytes()) == _ONLY_TRAINED:  # faster than NumPy for one event
            return None
        store = self.cache.get("untrained items", (), self._transpose_untrained_items)
        is_untrained = statuses != Status.TRAINED.value
        items = events.item_indices[is_untrained]
        users = events.user_indices[is_untrained]
        values = events.values[is_untrained]
        items, added = _group_events(store, items, users, values, thread_count)
        before = store.gather(items)
        store.shape = len(self.items), len(self.users)
        store.add(items, added, drop_zeros=drop_zeros)
        return InteractionChange(items, InteractionDelta(before, added, store.gather(items)))

    def extend(self, users: EntityIndex, items: EntityIndex, undo_log: UndoLog) -> None:
        """Replace the indexes with ones that have new ids at the end."""
        log_attributes(undo_log, self)
        self.cache.invalidate(Side.USERS)
        if items is not self.items:
            self.cache.invalidate(Side.ITEMS)
        self.users = users
        self.items = items
        resize_store(self.require_interactions("be updated"), self.shape, undo_log)
        if self.dislikes is not None:
            resize_store(self.dislikes, self.shape, undo_log)

    def select_users(self, is_kept: NDArray[np.bool_], undo_log: UndoLog) -> None:
        log_attributes(undo_log, self)
        self.users = self.users.select(is_kept)
        if isinstance(self._history, InteractionStore):
            self._history = self._history.select_users(is_kept)
        if self.dislikes is not None:
            self.dislikes = self.dislikes.select_users(is_kept)
        self.cache.clear()

    def _transpose_untrained_items(self) -> InteractionStore:
        """Return a store with the users of each untrained item, and empty lists for the others."""
        return self.require_interactions("be updated").transpose(
            self.items.status != Status.TRAINED
        )

    def _build_popularity_scorer(self) -> _core.PopularityScorer:
        if isinstance(self._history, InteractionStore):
            return _core.PopularityScorer(
                self.items.status, self._history.core, len(self.users), self.decay is not None
            )
        return _core.PopularityScorer(self.items.status, self._history, len(self.users))


def _group_events(
    store: InteractionStore,
    rows: IndexArray,
    columns: IndexArray,
    values: FloatArray,
    thread_count: int,
) -> tuple[IndexArray, _core.InteractionLists]:
    """Return the distinct `rows`, and a list of each one's `columns` to add to `store`."""
    distinct_rows, positions = find_distinct(rows)
    return distinct_rows, _core.group_by_user(
        positions, columns, values, len(distinct_rows), store.averages_duplicates, thread_count
    )


def resize_store(store: InteractionStore, shape: tuple[int, int], undo_log: UndoLog) -> None:
    undo_log.append((setattr, store, "shape", store.shape))
    store.shape = shape
