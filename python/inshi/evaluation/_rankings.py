"""The top items of held-out queries, and the metrics of them."""

import functools
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi.base import HeldOutQueries
from inshi.metrics import (
    Estimate,
    Hits,
    compute_coverage,
    compute_novelty,
    compute_ranking_metric,
    count_concordant_pairs,
    estimate_mean,
    find_distinct,
)

#: The size of the dense (queries, items) array of scores that the AUC holds at a time.
_SCORES_PER_BATCH = 2**22


class ItemRanker(Protocol):
    """The part of `IndexedEvents` that ranks items, which is all that a baseline provides."""

    def find_top_n(
        self, rows: NDArray[np.intp], n: int, excluded: sparse.csr_array | None
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...

    def score_items(self, rows: NDArray[np.intp]) -> NDArray[np.floating]: ...


@dataclass(frozen=True)
class Rankings:
    """A ranker's answers to queries. Each estimate takes the code of each query's user."""

    ranker: ItemRanker
    queries: HeldOutQueries
    #: Shape (queries, n), as `ItemRanker.find_top_n` returns them.
    items: NDArray[np.int32]
    scores: NDArray[np.float64]
    #: Whether `queries` has only some of the test events.
    is_segment: bool = False

    @classmethod
    def from_queries(cls, ranker: ItemRanker, queries: HeldOutQueries, n: int) -> Rankings:
        if n > 1:
            return cls(ranker, queries, *ranker.find_top_n(queries.rows, n, queries.excluded_items))
        shape = len(queries.rows), 0  # no metric has a cutoff
        return cls(ranker, queries, np.empty(shape, np.int32), np.empty(shape))

    def select_events(self, is_selected: NDArray[np.bool_]) -> Rankings:
        """Return the same lists, with only the selected test events as their items to find."""
        kept, queries = self.queries.select_events(is_selected)
        return Rankings(self.ranker, queries, self.items[kept], self.scores[kept], is_segment=True)

    @functools.cached_property
    def _hits(self) -> Hits:
        return self.queries.find_hits(self.items, self.scores)

    def estimate_accuracy(self, name: str, k: int, users: NDArray[Any]) -> Estimate:
        return estimate_mean(compute_ranking_metric(name, self._hits, k), users, upper_bound=1)

    def estimate_coverage(
        self, k: int, users: NDArray[Any], is_item_known: NDArray[np.bool_]
    ) -> Estimate:
        coverage = compute_coverage(self.items[:, :k], int(is_item_known.sum()))
        return Estimate(coverage, units=find_distinct(users))

    def estimate_novelty(self, k: int, users: NDArray[Any], history: sparse.csr_array) -> Estimate:
        user_count = np.count_nonzero(history.count_nonzero(axis=1))
        has_items = self.items[:, 0] >= 0
        users_per_item = history.count_nonzero(axis=0)
        values = compute_novelty(self.items[has_items, :k], users_per_item, int(user_count))
        return estimate_mean(values, users[has_items])

    def estimate_auc(self, users: NDArray[Any], is_item_known: NDArray[np.bool_]) -> Estimate:
        """Return the mean AUC of the queries that have a negative item."""
        queries = self.queries
        non_negatives = queries.held_out_items
        if queries.excluded_items is not None:
            non_negatives = non_negatives + queries.excluded_items
        concordant_counts, negative_counts = np.empty((2, len(queries.rows)))
        batch_size = max(1, _SCORES_PER_BATCH // len(is_item_known))
        for start in range(0, len(queries.rows), batch_size):
            batch = slice(start, start + batch_size)
            scores = self.ranker.score_items(queries.rows[batch])
            query_indices, item_indices = queries.relevant_items[batch].tocoo().coords
            positives = scores[query_indices, item_indices]
            scores[non_negatives[batch].tocoo().coords] = np.inf
            scores[:, ~is_item_known] = np.inf
            negative_counts[batch] = np.count_nonzero(scores < np.inf, axis=1)
            concordant_counts[batch] = count_concordant_pairs(scores, query_indices, positives)
        has_negatives = negative_counts > 0
        if not (has_negatives.any() or self.is_segment):
            raise ValueError("AUC needs a user with an item that is neither held out nor seen")
        pair_counts = negative_counts * queries.relevant_counts
        areas = concordant_counts[has_negatives] / pair_counts[has_negatives]
        return estimate_mean(areas, users[has_negatives], upper_bound=1)
