"""The component that scores pairs and finds the top n. The core does the computation."""

import abc
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import UndoLog
from inshi.data import IndexArray
from inshi.recommenders.components._derived_cache import BOTH_SIDES, Side
from inshi.recommenders.components._entity_index import EntityIndex, Status
from inshi.recommenders.components._events import Events
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._interaction_store import InteractionStore
from inshi.serialization import State

type Factors = NDArray[np.float32]
type Scores = NDArray[np.float64]


class Queries(NamedTuple):
    """A batch of users in their contexts, as `Queries` in cpp/src/retrieval/scorer.hpp."""

    #: Shape (queries,). A user's index, `NO_INDEX` or `_core.MEAN_USER`.
    users: IndexArray
    #: Factors and biases that `users` indexes instead of the model's own users.
    user_embeddings: tuple[Factors, NDArray[np.float32]] | None = None
    #: Shape (queries, n_factors). What each query's context adds to its user's factors.
    context_offsets: Factors | None = None
    #: Anonymous histories that `users` indexes instead of the model's own users.
    histories: _core.InteractionLists | _core.EventSequences | None = None


class ItemFilter(NamedTuple):
    """The items that a search may return, as `ItemFilter` in cpp/src/retrieval/scorer.hpp."""

    #: Each of the lists has one for each query.
    seen: _core.InteractionLists | None = None
    #: Whether the seen items are the only ones permitted, instead of being excluded.
    only_seen: bool = False
    allowed: _core.InteractionLists | None = None
    blocked: _core.InteractionLists | None = None
    disliked: _core.InteractionLists | None = None
    rules: _core.ResolvedRules | None = None


def search_scorer(
    core: _core.Scorer, queries: Queries, item_filter: ItemFilter, n: int, thread_count: int
) -> tuple[IndexArray, Scores]:
    """Return the `n` best items of each query, and their scores."""
    arguments = *queries, *item_filter
    return core.find_top_n(*arguments, n, thread_count)


class Scorer(abc.ABC):
    """The parameters from which a model's scores are computed.

    A subclass builds the matching `_core.Scorer`. If it has parameters for each user or item, it
    also overrides the methods that resize and save them.
    """

    def __init__(self, data: InteractionData) -> None:
        self.data = data

    @abc.abstractmethod
    def get_core(self) -> _core.Scorer:
        """Return the core's scorer for the current parameters."""

    @abc.abstractmethod
    def score_all_items(self, queries: Queries) -> NDArray[np.floating]:
        """Return a new (queries, items) array that ranks each row as `find_top_n` does."""

    def score_pairs(self, queries: Queries, items: IndexArray, thread_count: int) -> Scores:
        """Score query i with ``items[i]``. An unknown user or item gets the known ones' mean."""
        return self.get_core().score_pairs(*queries, items, thread_count)

    def find_top_n(
        self, queries: Queries, item_filter: ItemFilter, n: int, thread_count: int
    ) -> tuple[IndexArray, Scores]:
        """Return the best items and their scores, each of shape (queries, min(n, items)).

        A row is padded with `NO_INDEX`. An unknown user gets the most popular items.
        """
        core = self.data.cache.get("ranking", BOTH_SIDES, self._build_ranking_core)
        return search_scorer(core, queries, item_filter, min(n, len(self.data.items)), thread_count)

    def reserve(self, users: EntityIndex, items: EntityIndex, undo_log: UndoLog) -> None:  # noqa: B027
        """Allocate parameters for extended indexes, before they replace those of `data`."""

    def apply_events(self, events: Events, undo_log: UndoLog, thread_count: int) -> None:
        """Without a `FoldInSolver`, make the items of `events` known. The store has the events."""
        self.data.set_status(Side.ITEMS, events.item_indices, Status.TRAINED, undo_log)

    def fill_missing_histories(self, interactions: InteractionStore) -> Self:
        """Return a scorer that reads `interactions`, if it needs histories and has none."""
        return self

    def select_users(self, is_kept: NDArray[np.bool_], undo_log: UndoLog) -> None:  # noqa: B027
        """Drop the parameters of the other users, before `data` drops them."""

    def get_arrays(self, *, copy: bool) -> State:
        """Return the parameters that the core owns, as objects with a ``write(archive)`` method."""
        return {}

    def _build_ranking_core(self) -> _core.Scorer:
        return _core.FallbackScorer(self.get_core(), self.data.get_popularity_scorer())
