"""`similar_items`, for any model that has a `NeighborSearch`."""

import abc
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from inshi import _core
from inshi._utils import check_integer, read_locked, resolve_thread_count
from inshi.base import InteractionSchema, RuleOptions
from inshi.data import NO_INDEX
from inshi.recommenders._results import SimilarItems
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._interaction_store import UNIT_VALUES
from inshi.recommenders.components._neighbors import NeighborSearch
from inshi.recommenders.components._scorer import ItemFilter
from inshi.recommenders.rules._item_sets import KeyColumn
from inshi.recommenders.rules._prepared import RuleArguments

_QUERY_KEY = KeyColumn("to", "to")


class SimilarityMixin:
    """Adds `similar_items` to a `BaseRecommender`."""

    # From `BaseRecommender`.
    n_jobs: int | None
    _get_components: Callable[[], Components]
    _apply_rules: Callable[..., ItemFilter]
    get_interaction_schema: Callable[[], InteractionSchema]

    @abc.abstractmethod
    def _get_neighbor_search(self, side: Side) -> NeighborSearch: ...

    @read_locked
    def similar_items(self, items: Any, n: int = 10, **rules: Unpack[RuleOptions]) -> SimilarItems:
        """Return the n other items that are most similar to each of `items`.

        The similarity is the cosine between factors. In a model without factors, it is the score
        for a history of only that item.

        Parameters
        ----------
        items : one id, a collection of ids, or a frame with an item column
            An unknown id in a collection or a frame has no results. Alone, it raises `ValueError`.
        n : int
        **rules
            ``allowed``, ``blocked``, ``groups``, ``max_per_group``, ``boost``,
            ``popularity_penalty`` and ``rules``, as in `recommend`. A filter for each of `items` is
            a dict, or a frame of (to, item).

        Returns
        -------
        SimilarItems
        """
        return SimilarItems(*self._list_neighbors(Side.ITEMS, items, n, RuleArguments(**rules)))

    def _list_neighbors(
        self, side: Side, ids: Any, n: int, arguments: RuleArguments
    ) -> tuple[Any, ...]:
        """Return the fields of `SimilarItems` or `SimilarUsers`."""
        entities = self._get_components().data.get_index(side)
        schema = self.get_interaction_schema()
        thread_count = resolve_thread_count(self.n_jobs)
        n = min(check_integer("n", n, 1), len(entities))
        resolved = entities.resolve(ids, schema.item if side else schema.user, thread_count)
        if ids is None or np.isscalar(ids):
            resolved.check_known(entities.role)
        known = np.flatnonzero(resolved.indices != NO_INDEX)
        offsets = np.arange(len(known) + 1)
        own = _core.InteractionLists(offsets, resolved.indices[known], UNIT_VALUES, len(entities))
        item_filter = self._apply_rules(ItemFilter(own), arguments, resolved.ids[known], _QUERY_KEY)
        top = self._get_neighbor_search(side)(item_filter, n, thread_count)
        rows, ranks, neighbors, scores = _core.flatten_top_items(*top)
        query_indices = known[rows]
        return resolved.ids[query_indices], entities.labels[neighbors], scores, ranks, query_indices
