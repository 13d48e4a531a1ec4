"""`complete_basket`, which every recommender has."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from inshi import _core
from inshi._utils import MAX_INT, check_integer, read_locked
from inshi.base import InteractionSchema, RuleOptions
from inshi.data import NO_INDEX, list_basket_options
from inshi.recommenders._carts import read_carts
from inshi.recommenders._results import BasketCompletions
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._scorer import ItemFilter, Queries, search_scorer
from inshi.recommenders.rules._item_sets import KeyColumn, RuleColumns
from inshi.recommenders.rules._prepared import RuleArguments


class BasketMixin:
    """Adds `complete_basket` to a `BaseRecommender`."""

    # From `ServingMixin`.
    _get_components: Callable[[], Components]
    _get_default_value: Callable[[], float]
    _get_rule_columns: Callable[..., RuleColumns]
    _apply_rules: Callable[..., ItemFilter]
    get_interaction_schema: Callable[[], InteractionSchema]

    @read_locked
    def complete_basket(
        self, items: Any, n: int = 10, **rules: Unpack[RuleOptions]
    ) -> BasketCompletions:
        """Return the top n items to add to a basket, and never one that is in it.

        `HybridRecommender` and `FPMC` learn which items are bought in the same basket. Other
        models treat the basket as a history, so fit them with the order's id as the user. Unknown
        items are ignored, and a basket with no known item gets the most popular ones.

        Parameters
        ----------
        items : item ids; or a list or a dict of lists of them, or a frame of (basket, item)
            One basket, or many.
        n : int
        **rules
            ``allowed``, ``blocked``, ``groups``, ``max_per_group``, ``boost``,
            ``popularity_penalty`` and ``rules``, as in `recommend`. A filter for each basket is a
            dict, or a frame of (basket, item).

        Returns
        -------
        BasketCompletions
            The arrays ``basket``, ``item``, ``score``, ``rank``, ``query`` and ``fallback``, and
            the methods ``to_pandas`` and ``to_arrow``.
        """
        components = self._get_components()
        data = components.data
        n = min(check_integer("n", n, 1), len(data.items))
        keys = [
            KeyColumn("basket", name)
            for name in list_basket_options(self.get_interaction_schema().basket)
        ]
        columns = self._get_rule_columns(*keys)
        thread_count = columns.thread_count
        ids, lists = read_carts(items, columns)
        values = np.full(len(lists.items), self._get_default_value(), np.float32)
        lists = _core.InteractionLists(lists.offsets, lists.items, values, MAX_INT)
        item_filter = self._apply_rules(ItemFilter(lists), RuleArguments(**rules), ids, *keys)

        users = np.where(np.diff(lists.offsets), np.arange(len(ids)), NO_INDEX).astype(np.int32)
        if (core := data.get_basket_scorer()) is not None:
            top = search_scorer(core, Queries(users, histories=lists), item_filter, n, thread_count)
        else:
            queries = components.build_history_queries(users, lists, thread_count)
            top = components.scorer.find_top_n(queries, item_filter, n, thread_count)
        rows, ranks, indices, scores = _core.flatten_top_items(*top)
        labels = data.items.labels.take(indices)
        return BasketCompletions(ids[rows], labels, scores, ranks, rows, users[rows] == NO_INDEX)
