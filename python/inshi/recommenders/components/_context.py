"""The component that makes a ranker's scores depend on more than the user and the item."""

import abc
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import UndoLog
from inshi.base import InteractionSchema
from inshi.data import Frame, IndexArray
from inshi.encoding import Encoder
from inshi.recommenders.components._entity_index import EntityIndex, ResolvedIds
from inshi.recommenders.components._events import Events
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._scorer import Factors, Queries, Scores
from inshi.serialization import State

_NO_FACTORS: Factors = np.empty((0, 0), np.float32)


class ContextModel(abc.ABC):
    """Sparse context features, whose factors are added to a user's.

    The defaults describe a context that queries do not carry, and that `update` does not change.

    Parameters
    ----------
    data : InteractionData
    factors : ndarray of shape (context features, n_factors), optional
    """

    #: Whether recommendations depend on more of a user's history than its (user, item) pairs.
    stores_history: ClassVar[bool] = False
    #: Whether `exclude_seen` applies to the items of an anonymous history.
    excludes_history_items: ClassVar[bool] = True
    #: The default of `exclude_seen` is the opposite of this.
    recommends_repeats: bool = False
    #: Of the context's columns, if it has an encoder.
    encoder: Encoder | None = None
    #: The context's own ids, if it has any.
    items: EntityIndex | None = None

    def __init__(self, data: InteractionData, factors: Factors = _NO_FACTORS) -> None:
        self.data = data
        self.factors = factors

    @abc.abstractmethod
    def to_state(self, *, include_history: bool) -> State: ...

    def select_users(self, is_kept: NDArray[np.bool_], undo_log: UndoLog) -> None:  # noqa: B027
        """Remove what is stored about the other users."""

    def explain(
        self, user: ResolvedIds, item_factors: Scores, schema: InteractionSchema
    ) -> dict[str, float]:
        """Return the context's named terms of the inner product with `item_factors`."""
        return {}

    def encode(self, frame: Frame, schema: InteractionSchema) -> sparse.csr_array | None:
        """Return each row's context features, or None if `frame` has no context."""
        return None

    def compute_offsets(self, features: sparse.csr_array) -> Factors:
        """Return what each row of `features` adds to a stored user's factors."""
        return np.asarray(features @ self.factors, np.float32)

    def compute_keys(self, frame: Frame, schema: InteractionSchema) -> NDArray[Any] | None:
        """Return a number that rows of one context share, or None if `frame` has no context."""
        return None

    def build_queries(self, users: IndexArray, frame: Frame, schema: InteractionSchema) -> Queries:
        """Return a query for each of `users`, in the context of its row of `frame`."""
        features = self.encode(frame, schema)
        return Queries(users, None, None if features is None else self.compute_offsets(features))

    def compute_history_offset(
        self, history: Any, schema: InteractionSchema, thread_count: int
    ) -> Factors | None:
        """Return the context's part, of shape (1, n_factors), of an anonymous history's factors."""
        return None

    def find_seen_items(
        self, users: IndexArray, frame: Frame | None, schema: InteractionSchema
    ) -> _core.InteractionLists | None:
        """Return what `exclude_seen` excludes for each query, or None for nothing."""
        return self.data.gather_seen_items(users)

    def extend(self, undo_log: UndoLog) -> None:  # noqa: B027
        """Grow any per-user or per-item arrays to the extended indexes of `data`."""

    def apply_events(  # noqa: B027
        self, events: Events, schema: InteractionSchema, undo_log: UndoLog, thread_count: int
    ) -> None:
        """Take in positive `events`, after they have been stored and folded in."""

    def apply_returns(self, users: IndexArray, undo_log: UndoLog) -> None:  # noqa: B027
        """React to returns by the distinct `users`, after their histories have been reduced."""
