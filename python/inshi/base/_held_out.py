"""Groups held-out events into queries, each with its relevant items."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi._utils import Parameter, ParameterError
from inshi.base._recommender import IndexedEvents
from inshi.metrics import Hits, compute_ranking_metric, estimate_rmse, find_hits

_SCORE_CUTOFF = 10


class RelevantPairs(NamedTuple):
    """Each distinct pair of a query and a relevant item. The arrays have shape (pairs,)."""

    #: The index of one event of the pair.
    rows: NDArray[np.intp]
    query_indices: NDArray[np.intp]
    #: −1 for an item that the model does not know.
    item_indices: NDArray[np.int32]


class HeldOutQueries(NamedTuple):
    """The queries that have a relevant item. A query is a user in one context."""

    #: Shape (queries,). The index of one event of each query.
    rows: NDArray[np.intp]
    #: Shape (queries,). It includes the items that the model does not know.
    relevant_counts: NDArray[np.intp]
    #: Shape (queries, items), boolean.
    relevant_items: sparse.csr_array
    #: Shape (queries, items). The items that may not be recommended, if there is such a rule.
    excluded_items: sparse.csr_array | None
    #: `relevant_items` as they were before any `select_events`.
    held_out_items: sparse.csr_array
    pairs: RelevantPairs

    @classmethod
    def from_pairs(
        cls, pairs: RelevantPairs, item_count: int, excluded_items: sparse.csr_array | None
    ) -> tuple[NDArray[np.intp], HeldOutQueries]:
        """Return the indices of the queries that `pairs` has, and those queries, renumbered."""
        representatives, query_indices = _group_rows(pairs.query_indices)
        kept = pairs.query_indices[representatives]
        is_known = pairs.item_indices >= 0
        cells = query_indices[is_known], pairs.item_indices[is_known]
        relevant_items = sparse.csr_array(
            (np.ones(len(cells[0]), bool), cells), (len(kept), item_count)
        )
        return kept, cls(
            rows=pairs.rows[representatives],
            relevant_counts=np.bincount(query_indices),
            relevant_items=relevant_items,
            excluded_items=None if excluded_items is None else excluded_items[kept],
            held_out_items=relevant_items,
            pairs=pairs._replace(query_indices=query_indices),
        )

    def select_events(
        self, is_selected: NDArray[np.bool_]
    ) -> tuple[NDArray[np.intp], HeldOutQueries]:
        """As `from_pairs`, for the relevant items whose events the mask `is_selected` has."""
        pairs = RelevantPairs._make(array[is_selected[self.pairs.rows]] for array in self.pairs)
        item_count = self.relevant_items.shape[1]
        kept, queries = self.from_pairs(pairs, item_count, self.excluded_items)
        return kept, queries._replace(held_out_items=self.held_out_items[kept])

    def find_hits(self, items: NDArray[np.int32], scores: NDArray[np.float64]) -> Hits:
        """Return the hits in the result of `IndexedEvents.find_top_n` for these queries."""
        query_indices = np.repeat(np.arange(len(items)), items.shape[1])
        is_relevant = self.relevant_items[query_indices, items.flatten()].reshape(items.shape)
        return find_hits(is_relevant & (items >= 0), scores, self.relevant_counts)


def _group_rows(keys: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return one row for each distinct key, in the keys' order, and the group of each row."""
    group_indices = np.unique(keys, return_inverse=True)[1]
    representative_rows = np.empty(group_indices.max(initial=-1) + 1, np.intp)
    representative_rows[group_indices] = np.arange(len(keys))
    return representative_rows, group_indices


def build_held_out_queries(
    events: IndexedEvents,
    context_keys: Iterable[NDArray[Any] | None],
    *,
    exclude_seen: bool,
    min_rating: float | None = None,
) -> HeldOutQueries:
    """Group held-out events by user and context, and collect each group's relevant items.

    Parameters
    ----------
    events : IndexedEvents
    context_keys : iterable of ndarray or None
        `compute_context_keys` of each model that will answer the queries. Two events of one user
        are in one query if all of their keys are equal.
    exclude_seen : bool
        Whether the items that a user interacted with in training are excluded, and not relevant.
    min_rating : float, optional
        The lowest rating of a relevant item. By default every positive interaction is relevant.
    """
    query_rows, query_indices = _group_rows(events.user_codes)
    for keys in context_keys:
        if keys is not None:
            query_rows, query_indices = _group_rows(query_indices << 32 | _group_rows(keys)[1])

    if min_rating is None:
        is_relevant = events.find_positives()
    else:
        is_relevant = events.read_ratings() >= min_rating
    is_known = events.item_indices >= 0
    seen_items = events.find_seen_items(query_rows) if exclude_seen else None
    if seen_items is not None:
        # SciPy writes to an index array that has negative entries.
        is_relevant &= ~(is_known & (seen_items[query_indices, events.item_indices.copy()] > 0))
    if not is_relevant.any():
        raise ParameterError(
            t"the test has no item to find: each event is negative, is rated below "
            t"{Parameter('min_rating')}, or repeats a training item that "
            t"{Parameter('exclude_seen')} excludes"
        )

    rows = np.flatnonzero(is_relevant)
    distinct_pairs, _ = _group_rows(query_indices[rows] << 32 | events.item_codes[rows])
    rows = rows[distinct_pairs]
    pairs = RelevantPairs(rows, query_indices[rows], events.item_indices[rows])
    return HeldOutQueries.from_pairs(pairs, len(events.is_item_known), seen_items)[1]


def score_rankings(events: IndexedEvents, *, exclude_seen: bool) -> float:
    """Return the mean nDCG@10 on held-out `events`: the `score` of a ranking model."""
    context_keys = [events.compute_context_keys()]
    queries = build_held_out_queries(events, context_keys, exclude_seen=exclude_seen)
    items, scores = events.find_top_n(queries.rows, _SCORE_CUTOFF + 1, queries.excluded_items)
    hits = queries.find_hits(items, scores)
    return float(compute_ranking_metric("ndcg", hits, _SCORE_CUTOFF).mean())


def score_ratings(events: IndexedEvents, predictions: NDArray[np.float64]) -> float:
    """Return minus the RMSE on held-out `events`: the `score` of a rating model."""
    return -float(estimate_rmse(predictions - events.read_ratings(), events.user_codes).value)
