"""The "buy again" baseline: a user's most frequent items, and then the most popular ones."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi.evaluation._lists import number_within_groups


class BuyAgainRanker:
    """An `ItemRanker` that scores an item by the user's event count plus its popularity.

    Popularity is below 1, so it only orders the items of equal count.

    Parameters
    ----------
    event_counts : csr_array of shape (users, items)
        The number of training events of each pair.
    user_indices : ndarray of shape (test events,)
        The row of `event_counts` for each test event, or -1 for an unknown user.
    is_item_known : ndarray of shape (items,)
    """

    def __init__(
        self,
        event_counts: sparse.csr_array,
        user_indices: NDArray[np.int32],
        is_item_known: NDArray[np.bool_],
    ) -> None:
        user_count, item_count = event_counts.shape
        empty_row = sparse.csr_array((1, item_count))  # which the index -1 selects
        self._event_counts = sparse.vstack([event_counts, empty_row], format="csr")
        self._user_indices = user_indices
        users_per_item = np.bincount(event_counts.indices, minlength=item_count)
        self._popularity = users_per_item / (user_count + 1)
        order = np.argsort(-self._popularity, kind="stable")
        self._items_by_popularity = order[is_item_known[order]]

    def score_items(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        counts = self._event_counts[self._user_indices[rows]]
        return np.asarray(counts.toarray() + self._popularity)

    def find_top_n(
        self, rows: NDArray[np.intp], n: int, excluded: sparse.csr_array | None
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Rank only each user's own items and n popular ones, which include the top n."""
        n = min(n, len(self._popularity))
        counts = self._event_counts[self._user_indices[rows]]
        if excluded is None:
            excluded = sparse.csr_array(counts.shape)
        counts = counts - counts.multiply(excluded)
        # The 0.5 of a popular item stores its cell, and is then rounded away.
        candidates = (counts + 0.5 * self._select_popular_items(n, excluded)).tocoo()
        query_indices, items = candidates.coords
        scores = np.floor(candidates.data) + self._popularity[items]
        order = np.lexsort((items, -scores, query_indices))

        positions = number_within_groups(query_indices)
        is_top = positions < n
        cells = query_indices[is_top], positions[is_top]
        top_items = np.full((len(rows), n), -1, np.int32)
        top_scores = np.full((len(rows), n), -np.inf)
        top_items[cells] = items[order[is_top]]
        top_scores[cells] = scores[order[is_top]]
        return top_items, top_scores

    def _select_popular_items(self, n: int, excluded: sparse.csr_array) -> sparse.csr_array:
        """Return a matrix with a 1 for each query's n most popular items that are not excluded."""
        candidate_counts = np.minimum(n + np.diff(excluded.indptr), len(self._items_by_popularity))
        query_indices = np.repeat(np.arange(len(candidate_counts)), candidate_counts)
        items = self._items_by_popularity[number_within_groups(query_indices)]
        kept = np.flatnonzero(excluded[query_indices, items] == 0)
        kept = kept[number_within_groups(query_indices[kept]) < n]
        cells = query_indices[kept], items[kept]
        return sparse.csr_array((np.ones(len(kept)), cells), excluded.shape)
