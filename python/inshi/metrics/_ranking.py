"""Metrics of top-N recommendations, and of scores, against each query's relevant items."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type QueryValues = NDArray[np.float64]


class Hits(NamedTuple):
    """The relevant items among the recommendations, sorted by query and then by rank."""

    query_indices: NDArray[np.intp]
    #: Ranks start at 1.
    ranks: NDArray[np.intp]
    #: Shape (queries,). The number of relevant items, whether or not they were recommended.
    relevant_counts: NDArray[np.intp]

    def select_top(self, k: int) -> Hits:
        """Return the hits with a rank of at most `k`."""
        is_kept = self.ranks <= k
        return Hits(self.query_indices[is_kept], self.ranks[is_kept], self.relevant_counts)

    def sum_by_query(self, values: NDArray[np.float64] | None = None) -> QueryValues:
        """Return each query's sum of `values`, one for each hit, or its number of hits."""
        sums = np.bincount(self.query_indices, values, len(self.relevant_counts))
        return sums.astype(np.float64)

    def compute_ordinals(self) -> NDArray[np.intp]:
        """Return 1 for a query's first hit, 2 for its second, and so on."""
        first_hits = np.searchsorted(self.query_indices, self.query_indices)
        return np.arange(1, len(first_hits) + 1) - first_hits


def find_hits(
    is_relevant: NDArray[np.bool_], scores: NDArray[np.float64], relevant_counts: NDArray[np.intp]
) -> Hits:
    """Return the hits of top-N recommendations. Tied items all get the worst of their ranks.

    Parameters
    ----------
    is_relevant, scores : ndarray of shape (queries, n)
        Each row is in descending order of score. A metric at k needs n > k, to detect a tie
        between the last item and one that was not recommended.
    relevant_counts : ndarray of shape (queries,)
    """
    n = scores.shape[1]
    is_last_of_tie = np.ones(scores.shape, bool)
    is_last_of_tie[:, :-1] = scores[:, :-1] != scores[:, 1:]
    ranks = np.where(is_last_of_tie, np.arange(1, n + 1), n)
    worst_ranks = np.minimum.accumulate(ranks[:, ::-1], axis=1, dtype=np.int64)[:, ::-1]
    query_indices, positions = is_relevant.nonzero()
    return Hits(query_indices, worst_ranks[query_indices, positions], relevant_counts)


def _compute_ndcg(hits: Hits, k: int) -> QueryValues:
    ideal_hit_counts = np.minimum(hits.relevant_counts, k)
    ideal_gains = np.cumsum(1 / np.log2(np.arange(2, ideal_hit_counts.max() + 2)))
    gains = hits.sum_by_query(1 / np.log2(hits.ranks + 1))
    return np.asarray(gains / ideal_gains[ideal_hit_counts - 1])


def _compute_average_precision(hits: Hits, k: int) -> QueryValues:
    precisions = hits.compute_ordinals() / hits.ranks
    return hits.sum_by_query(precisions) / np.minimum(hits.relevant_counts, k)


_METRIC_FUNCTIONS: dict[str, Callable[[Hits, int], QueryValues]] = {
    "precision": lambda hits, k: hits.sum_by_query() / k,
    "recall": lambda hits, k: hits.sum_by_query() / hits.relevant_counts,
    "hit_rate": lambda hits, k: np.minimum(hits.sum_by_query(), 1),
    "ndcg": _compute_ndcg,
    "map": _compute_average_precision,
    "mrr": lambda hits, k: hits.sum_by_query((hits.compute_ordinals() == 1) / hits.ranks),
}
RANKING_METRICS = tuple(_METRIC_FUNCTIONS)


def compute_ranking_metric(name: str, hits: Hits, k: int) -> QueryValues:
    """Return one of `RANKING_METRICS` at the cutoff `k`, for each query."""
    return _METRIC_FUNCTIONS[name](hits.select_top(k), k)


def compute_coverage(items: NDArray[np.integer], item_count: int) -> float:
    """Return the fraction of `item_count` items whose index is in `items`. Padding is negative."""
    return np.count_nonzero(np.bincount(items[items >= 0])) / item_count


def compute_novelty(
    items: NDArray[np.integer], users_per_item: NDArray[np.integer], user_count: int
) -> QueryValues:
    """Return the mean self-information, in bits, of each row of `items`. Padding is negative.

    An item's is −log₂ of the fraction of the users who have it. One more user has every item, which
    keeps that of a new item finite.
    """
    bits = np.log2((user_count + 1) / (users_per_item + 1))
    return np.asarray(np.mean(bits[items], axis=1, where=items >= 0))


def count_concordant_pairs(
    negative_scores: NDArray[Any], query_indices: NDArray[Any], positive_scores: NDArray[Any]
) -> QueryValues:
    """Return each query's number of (positive, negative) pairs in the right order, for the AUC.

    A tie counts half.

    Parameters
    ----------
    negative_scores : ndarray of shape (queries, items)
        Infinity for an item that is not a negative. The rows are sorted in place.
    query_indices, positive_scores : ndarray of shape (positives,)
    """
    negative_scores.sort(axis=1)
    query_count, item_count = negative_scores.shape

    def count_negatives(is_below: np.ufunc) -> NDArray[np.intp]:
        """Run a binary search for each positive score, in the row of its query."""
        counts = np.zeros(len(positive_scores), np.intp)
        for bit in reversed(range(item_count.bit_length())):
            candidates = np.minimum(counts + 2**bit, item_count)
            probed_scores = negative_scores[query_indices, candidates - 1]
            counts = np.where(is_below(probed_scores, positive_scores), candidates, counts)
        return counts

    doubled_counts = count_negatives(np.less) + count_negatives(np.less_equal)
    return np.bincount(query_indices, doubled_counts, query_count) / 2
