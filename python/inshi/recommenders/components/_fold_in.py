"""Fold-in: updates the embeddings of one side from its interactions, with the other side fixed."""

import abc
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import UndoLog
from inshi.data import IndexArray
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer, Parameters
from inshi.recommenders.components._entity_index import EntityIndex, Status
from inshi.recommenders.components._interaction_data import InteractionChange, InteractionDelta
from inshi.recommenders.components._interaction_store import make_empty_lists
from inshi.serialization import State

_ONE_EMPTY_LIST = make_empty_lists(1)
_FROM_INTERACTIONS = frozenset({Status.TRAINED.value, Status.FOLDED_IN.value})
#: Indexed by an entity's status before fold-in.
_STATUS_AFTER_FOLD_IN = np.array(
    [Status.TRAINED if status is Status.TRAINED else Status.FOLDED_IN for status in Status],
    np.uint8,
)


class FoldInStep(Protocol):
    """Computes the parameters of one side, for fixed embeddings of the other."""

    #: The parameters of an entity with no interactions.
    initial_parameters: Parameters

    def update(self, delta: InteractionDelta, parameters: Parameters, thread_count: int) -> None:
        """Update `parameters` in place. It has a row for each list of `delta`."""

    def compute_contributions(self, history: _core.InteractionLists, item: int) -> NDArray[Any]:
        """Return what each entry of one user's `history` adds to the score of `item`."""


class FoldInSolver(abc.ABC):
    """Applies new interactions to the embeddings of `scorer`. A subclass supplies the step."""

    #: Whether an item that an anonymous history repeats counts each time.
    counts_duplicates = True

    def __init__(self, scorer: EmbeddingScorer) -> None:
        self.scorer = scorer
        self.data = scorer.data

    @abc.abstractmethod
    def get_step(self, side: Side) -> FoldInStep:
        """Return the step for `side`. After the first call, this takes constant time."""

    def compute_event_steps(
        self, histories: _core.InteractionLists, added: _core.InteractionLists, thread_count: int
    ) -> Parameters:
        """Return what an event for each of `added` contributes to its user's parameters."""
        parameters = np.zeros((len(added), self.scorer.model.rank + 1), np.float32)
        empty = make_empty_lists(len(added))
        self.get_step(Side.USERS).update(
            InteractionDelta(empty, added, added), parameters, thread_count
        )
        return parameters

    def refresh_step(self, side: Side, fixed_indices: IndexArray) -> None:  # noqa: B027
        """Update any copy that the step for `side` has of the other side's changed entities."""

    def finish_training(self) -> None:  # noqa: B027
        """Do any work that `fit` deferred. It must precede every change to the model."""

    def to_state(self) -> State:
        return {}

    def embed_history(self, history: _core.InteractionLists, thread_count: int) -> Parameters:
        """Return a row of parameters for a new user with each list of `history`."""
        step = self.get_step(Side.USERS)
        parameters = step.initial_parameters[None].repeat(len(history), axis=0)
        empty = _ONE_EMPTY_LIST if len(history) == 1 else make_empty_lists(len(history))
        step.update(InteractionDelta(empty, history, history), parameters, thread_count)
        return parameters

    def gather_parameters(self, side: Side, indices: IndexArray) -> Parameters:
        return self.scorer.gather_parameters(side, indices)

    def replace_parameters(
        self, side: Side, indices: IndexArray, parameters: Parameters, undo_log: UndoLog
    ) -> None:
        """Overwrite the entities' parameters, after any change to their statuses."""
        previous = self.gather_parameters(side, indices)
        self.scorer.set_parameters(side, indices, parameters, previous, undo_log)
        self.refresh_step(side.other, indices)

    def apply_changes(
        self,
        user_change: InteractionChange,
        item_change: InteractionChange | None,
        undo_log: UndoLog,
        thread_count: int,
    ) -> None:
        """Fold in interactions that the store already has.

        `item_change` has the items that `fit` did not see. They move with each event, as users do.
        """
        if item_change is None:
            self._fold_in(Side.USERS, user_change, None, undo_log, thread_count)
            return

        def fold_in_connected(side: Side, change: InteractionChange) -> NDArray[np.bool_]:
            is_connected = _has_known_entry(change.delta.after, self.data.get_index(side.other))
            self._fold_in(side, change, is_connected, undo_log, thread_count)
            return is_connected

        # First the users who have a known item, then the untrained items from those users, and
        # last the users who have only such items.
        users = user_change.indices[~fold_in_connected(Side.USERS, user_change)]
        fold_in_connected(Side.ITEMS, item_change)
        if len(users):
            histories = self.data.require_interactions("be updated").gather(users)
            delta = InteractionDelta(make_empty_lists(len(users)), histories, histories)
            fold_in_connected(Side.USERS, InteractionChange(users, delta))

    def _fold_in(
        self,
        side: Side,
        change: InteractionChange,
        is_stored: NDArray[np.bool_] | None,
        undo_log: UndoLog,
        thread_count: int,
    ) -> None:
        """Take the step for `change`, and keep the result where `is_stored` (None: for all)."""
        indices, delta = change
        step = self.get_step(side)
        status = self.data.get_index(side).status.take(indices)
        distinct_statuses = set(status.tobytes())  # faster than NumPy for one user
        previous = self.scorer.gather_parameters(side, indices)
        parameters = previous.copy()
        if Status.UNKNOWN in distinct_statuses:
            parameters[status == Status.UNKNOWN] = step.initial_parameters
        step.update(delta, parameters, thread_count)
        if is_stored is not None:
            indices = indices[is_stored]
            parameters = parameters[is_stored]
            previous = previous[is_stored]
            status = status[is_stored]
        if not distinct_statuses <= _FROM_INTERACTIONS:
            self.data.set_status(side, indices, _STATUS_AFTER_FOLD_IN.take(status), undo_log)
        self.scorer.set_parameters(side, indices, parameters, previous, undo_log)
        self.refresh_step(side.other, indices)


def _has_known_entry(lists: _core.InteractionLists, entities: EntityIndex) -> NDArray[np.bool_]:
    """Return whether each list has an entry that `entities` knows."""
    is_known = entities.status.take(lists.items).astype(bool)
    if len(lists) == 1:
        return np.asarray(is_known.any(keepdims=True))
    known_counts: NDArray[np.int64] = np.cumulative_sum(is_known, include_initial=True)
    return np.diff(known_counts[lists.offsets]) > 0
