"""The calls that score and rank items. They serve from `Components`, and assume no factors."""

import abc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from inshi import _core
from inshi._utils import (
    Parameter,
    ParameterError,
    check_choice,
    check_integer,
    read_locked,
    resolve_thread_count,
)
from inshi.base import InteractionSchema
from inshi.data import NO_INDEX, FloatArray, IndexArray
from inshi.recommenders._basket_mixin import BasketMixin
from inshi.recommenders._results import Recommendations
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._entity_index import ResolvedIds
from inshi.recommenders.components._events import Events
from inshi.recommenders.components._history import read_history
from inshi.recommenders.components._scorer import ItemFilter, Queries, Scores
from inshi.recommenders.rules._item_sets import KeyColumn, RuleColumns
from inshi.recommenders.rules._item_values import read_groups
from inshi.recommenders.rules._prepared import PreparedRules, RuleArguments

_ANONYMOUS_ID = np.full(1, None)


class ServingMixin(BasketMixin):
    """The part of `BaseRecommender` that only reads a fitted model."""

    # From `BaseRecommender`.
    check_fitted: Callable[[], Any]
    user: str | int
    item: str | int
    n_jobs: int | None
    _components: Components

    @abc.abstractmethod
    def get_interaction_schema(self) -> InteractionSchema:
        """Return the columns that the model reads, and what their values mean."""

    def _check_values(self, values: FloatArray, events: Events | None = None) -> None:
        """Raise `ValueError` if the fitted model cannot accept one of the new `values`."""

    def _get_default_value(self) -> float:
        """Return the value of an item in a history that has no values."""
        return 1

    @read_locked
    def predict(self, pairs: Any) -> Scores:
        """Return the score of each pair, in any context that it has.

        An unknown user gets the mean score of the known users, and an unknown item that of the
        known items.

        Parameters
        ----------
        pairs : frame, array of shape (pairs, 2), or sparse matrix
            Users and items. A matrix stands for its stored cells, in the order of ``tocoo()``.

        Returns
        -------
        ndarray of shape (pairs,)
        """
        return self._get_components().score_pairs(
            pairs, self.get_interaction_schema(), resolve_thread_count(self.n_jobs)
        )

    @read_locked
    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        history: Any = None,
        exclude_seen: bool | None = None,
        only_seen: bool = False,
        allowed: Any = None,
        blocked: Any = None,
        groups: Any = None,
        max_per_group: int | None = None,
        boost: Any = None,
        popularity_penalty: float = 0,
        rules: PreparedRules | None = None,
    ) -> Recommendations:
        """Return each user's top n items, or as many as are eligible.

        Ties keep the order of `item_ids_`. An unknown user gets the items that the most users
        interacted with, under the same rules, and is flagged in ``fallback``. The rules ignore
        unknown items.

        Parameters
        ----------
        users : one id, a collection of ids, or a frame with a user column and any context
        n : int
        history : item ids, a dict of their ratings, or a frame of one user's events, optional
            Instead of `users`: recommend to an anonymous user with these interactions. The model
            does not change.
        exclude_seen : bool, optional
            Leave out the items that the user interacted with. The default is True, except for a
            model that recommends repeats.
        only_seen : bool
            Choose only among the items that the user interacted with.
        allowed, blocked : item ids, a frame of (user, item), or a dict of each user's items
            Choose only among these, and never these. Plain ids apply to every user. A user who has
            no items in a frame or dict for `allowed` gets none.
        groups : a frame of (item, group), or a dict or series of each item's group, optional
            An item has at most one group. Items without one are not limited.
        max_per_group : int, optional
            The most items of one group in a user's list.
        boost : a frame of (item, boost), or a dict or series of each item's boost, optional
            Added to those items' scores. It may be negative.
        popularity_penalty : float
            Each score falls by this times ``log(1 + the item's users) / log(1 + the most users of
            any item)``, and so by at most this.
        rules : PreparedRules, optional
            From `prepare_rules`. They apply together with the other arguments.

        Returns
        -------
        Recommendations
            The arrays ``user``, ``item``, ``score``, ``rank``, ``query`` and ``fallback``, with one
            entry for each recommendation, and the methods ``to_pandas`` and ``to_arrow``.
        """
        components = self._get_components()
        schema = self.get_interaction_schema()
        thread_count = resolve_thread_count(self.n_jobs)
        needs_seen = self._needs_seen_items(exclude_seen, only_seen)
        seen = None
        if history is None:
            if only_seen:
                components.data.require_interactions("choose among the items that a user has seen")
            resolved = components.data.users.resolve(users, self.user, thread_count)
            queries = components.build_queries(resolved.indices, resolved.frame, schema)
            if needs_seen:
                seen = components.find_seen_items(resolved.indices, resolved.frame, schema)
        elif users is None:
            queries, items = self._build_history_query(history, schema, thread_count)
            resolved = ResolvedIds(_ANONYMOUS_ID, queries.users)
            context = components.context
            if only_seen or (needs_seen and (context is None or context.excludes_history_items)):
                seen = items
        else:
            raise ValueError("pass users or history, not both; update adds to a user's history")
        item_filter = ItemFilter(seen, only_seen)
        # Without rules, even collecting the arguments would add a tenth to a small call.
        if popularity_penalty or not (
            allowed is blocked is groups is max_per_group is boost is rules is None
        ):
            arguments = RuleArguments(
                allowed, blocked, groups, max_per_group, boost, popularity_penalty, rules
            )
            item_filter = self._apply_rules(item_filter, arguments, resolved.ids)
        return self._build_recommendations(resolved, queries, item_filter, n, thread_count)

    @read_locked
    def prepare_rules(
        self,
        *,
        allowed: Any = None,
        blocked: Any = None,
        groups: Any = None,
        max_per_group: int | None = None,
        boost: Any = None,
        popularity_penalty: float = 0,
    ) -> PreparedRules:
        """Look up rules once, such as a store's stock, to pass to many calls as ``rules=``.

        Parameters
        ----------
        allowed, blocked, groups, max_per_group, boost, popularity_penalty
            As in `recommend`. They are copied.

        Returns
        -------
        PreparedRules
            It stays valid after `update` and `fit`, and for other models.
        """
        prepared = PreparedRules(
            RuleArguments(allowed, blocked, groups, max_per_group, boost, popularity_penalty)
        )
        prepared.get_indexed(self._get_components().data, self._get_rule_columns)
        return prepared

    @read_locked
    def find_item_groups(self, groups: Any) -> IndexArray:
        """Return a code for the group of each of `item_ids_`, or −1. `groups` is `recommend`'s."""
        columns = self._get_rule_columns()
        items, codes = read_groups(groups, columns)
        is_grouped = (items != NO_INDEX) & (codes != NO_INDEX)
        item_groups = np.full(len(columns.items), NO_INDEX, np.int32)
        item_groups[items[is_grouped]] = codes[is_grouped]
        return item_groups

    def is_user_column(self, name: str) -> bool:
        """Return whether a column of this name would be read as users."""
        return self._get_rule_columns().find_key([name]) is not None

    def resolve_exclude_seen(self, exclude_seen: bool | None) -> bool:
        """Validate `exclude_seen`, and replace None with the fitted model's default."""
        context = self._get_components().context
        if exclude_seen is None:
            return context is None or not context.recommends_repeats
        check_choice("exclude_seen", exclude_seen, (None, True, False))
        return bool(exclude_seen)

    def _get_components(self) -> Components:
        self.check_fitted()
        return self._components

    def _needs_seen_items(self, exclude_seen: bool | None, only_seen: bool) -> bool:
        if only_seen is False:
            return self.resolve_exclude_seen(exclude_seen)
        check_choice("only_seen", only_seen, (True, False))
        excludes_seen = self.resolve_exclude_seen(exclude_seen)
        if not only_seen:
            return excludes_seen
        if exclude_seen:
            raise ParameterError(
                t"{Parameter('only_seen')} and {Parameter('exclude_seen')} together leave no item"
            )
        return True

    def _read_history(
        self, history: Any, schema: InteractionSchema, thread_count: int
    ) -> _core.InteractionLists:
        """Return the known items of an anonymous history, as one list."""
        data, _, fold_in, _ = self._components
        items, values = read_history(
            history,
            data.items,
            schema,
            self._get_default_value(),
            self._check_values,
            data.decay,
            thread_count,
        )
        average = schema.averages_duplicates or not (fold_in is None or fold_in.counts_duplicates)
        users = np.zeros(len(items), np.int32)
        return _core.group_by_user(users, items, values, 1, average, thread_count)

    def _build_history_query(
        self, history: Any, schema: InteractionSchema, thread_count: int
    ) -> tuple[Queries, _core.InteractionLists]:
        """Return an anonymous user's query, in the history's context, and the history's items."""
        context = self._components.context
        if context is not None and isinstance(history, Iterator):  # it is read twice
            history = list(history)
        items = self._read_history(history, schema, thread_count)
        query = self._components.build_history_query(items, thread_count)
        if context is not None and len(items.items):
            offset = context.compute_history_offset(history, schema, thread_count)
            query = query._replace(context_offsets=offset)
        return query, items

    def _get_rule_columns(self, *keys: KeyColumn) -> RuleColumns:
        """`keys` has the column that identifies the queries, unless they are users."""
        data = self._get_components().data
        user_key = KeyColumn("user", self.user, data.users.column)
        item_option = self.get_interaction_schema().item
        return RuleColumns(
            data.items, item_option, (*keys, user_key), resolve_thread_count(self.n_jobs)
        )

    def _apply_rules(
        self, item_filter: ItemFilter, arguments: RuleArguments, query_ids: Any, *keys: KeyColumn
    ) -> ItemFilter:
        data = self._components.data
        return arguments.apply(item_filter, data, query_ids, lambda: self._get_rule_columns(*keys))

    def _build_recommendations(
        self,
        users: ResolvedIds,
        queries: Queries,
        item_filter: ItemFilter,
        n: int,
        thread_count: int,
    ) -> Recommendations:
        data = self._components.data
        n = check_integer("n", n, 1)
        if data.dislikes is not None and users.ids is not _ANONYMOUS_ID:
            item_filter = item_filter._replace(disliked=data.gather_dislikes(users, thread_count))
        top = self._components.scorer.find_top_n(queries, item_filter, n, thread_count)
        query_indices, ranks, items, scores = _core.flatten_top_items(*top)
        is_fallback = np.zeros(len(items), bool)
        if NO_INDEX in users.indices.tolist():  # faster than NumPy for one user
            is_fallback = users.indices.take(query_indices) == NO_INDEX
        user_ids = users.ids.take(query_indices)
        item_ids = data.items.labels.take(items)
        return Recommendations(user_ids, item_ids, scores, ranks, query_indices, is_fallback)
