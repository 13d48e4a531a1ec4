"""The recommender's side of a distributed fit."""

from typing import Any

import numpy as np

from inshi import _core
from inshi._utils import Parameter, ParameterError
from inshi.base import EntitySummary, GroupedInteractions, InteractionSchema
from inshi.recommenders.components._entity_index import EntityIndex
from inshi.recommenders.components._interaction_data import History
from inshi.recommenders.components._interaction_store import InteractionStore


def reject_arguments(model: object, **arguments: Any) -> None:
    """Raise `ValueError` if any of these `arguments` of `fit` is not None."""
    for name, value in arguments.items():
        if value is not None:
            raise ParameterError(
                t"{type(model).__name__} takes no {Parameter(name)} with these options"
            )


def build_entity_index(role: str, summary: EntitySummary) -> EntityIndex:
    return EntityIndex(role, summary.column, summary.ids, summary.has_events.astype(np.uint8))


def fetch_history(grouped: GroupedInteractions, schema: InteractionSchema) -> History:
    history = grouped.fetch_history()
    if not isinstance(history, _core.InteractionLists):
        return history
    shape = len(grouped.users.ids), len(grouped.items.ids)
    return InteractionStore(lambda: history, shape, schema.averages_duplicates)
