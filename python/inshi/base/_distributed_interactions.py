"""Interactions that other processes hold. A recommender's `fit` takes them in place of a frame."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.base._interaction_schema import InteractionSchema
from inshi.encoding import IdVocabulary

#: Maps the summed values of (user, item) pairs, as float32, to those that the engine trains on.
type ValueTransform = Callable[[NDArray[np.float32]], NDArray[Any]]


class EntitySummary(NamedTuple):
    """The users, or the items, of distributed interactions."""

    #: The column that held the ids. For a matrix, the role.
    column: str
    ids: IdVocabulary
    #: Whether each id has an event. After summing, whether it has a pair with a nonzero sum.
    has_events: NDArray[np.bool_]
    #: The number of each id's events, or summed pairs, whose sample weight is positive.
    counts: NDArray[np.intp]


class GroupedInteractions(NamedTuple):
    """Interactions that are grouped by user and by item on the workers, and their statistics."""

    users: EntitySummary
    items: EntitySummary
    #: What the block solver trains on.
    events: _core.GroupedEvents
    #: The minimum and maximum value of positive sample weight, before any transform.
    value_range: tuple[float, float]
    #: The columns that are named like outcomes, but are not binary.
    non_outcome_columns: Sequence[str]
    #: Fetches each user's items. If they stay on the workers, it instead fetches the fraction of
    #: the users who interacted with each item.
    fetch_history: Callable[[], _core.InteractionLists | NDArray[np.float64]]


class DistributedInteractions(abc.ABC):
    """The source of a distributed fit. It carries any sample weights. `fit` calls one method."""

    @abc.abstractmethod
    def group_events(
        self, schema: InteractionSchema, validation_fraction: float, seed: int
    ) -> GroupedInteractions:
        """Group every event on its own, and mark `validation_fraction` of them as held out."""

    @abc.abstractmethod
    def group_summed_pairs(
        self, schema: InteractionSchema, transform: ValueTransform | None
    ) -> GroupedInteractions:
        """Group one event for each pair whose values have a nonzero sum, net of any returns."""


class SupportsDistributedFit(Protocol):
    """A recommender whose `fit` takes `DistributedInteractions`."""

    def check_distributed_fit(self, *, sample_weight: Any = None, eval_set: Any = None) -> None:
        """Raise `ValueError` if the parameters, or an argument that is not None, rule it out."""
