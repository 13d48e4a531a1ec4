"""Ranked lists of any length, as parallel arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class RankedLists(NamedTuple):
    """An entry for each recommendation, sorted by user and then by descending score."""

    users: NDArray[Any]
    items: NDArray[Any]
    scores: NDArray[np.float64]

    @classmethod
    def from_parts(cls, parts: Sequence[RankedLists]) -> RankedLists:
        """Concatenate `parts`, whose entries may be in any order, and sort them."""
        lists = cls(*map(np.concatenate, zip(*parts, strict=True)))
        return lists.select(np.lexsort((-lists.scores, lists.users)))

    def select(self, selection: NDArray[Any]) -> RankedLists:
        """Return the entries at a mask or at indices."""
        return RankedLists(*(array[selection] for array in self))

    def count_entries(self, users: NDArray[Any]) -> NDArray[np.intp]:
        """Return the length of each user's list."""
        ends = self.users.searchsorted(users, "right")
        return np.asarray(ends - self.users.searchsorted(users))

    def to_padded(
        self, users: NDArray[Any], n: int
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Return the first `n` items and scores of each user, as `ItemRanker.find_top_n` does."""
        lengths = self.count_entries(users)
        positions = np.arange(min(n, int(lengths.max(initial=1))))
        is_filled = positions < lengths[:, None]
        entries = (self.users.searchsorted(users)[:, None] + positions)[is_filled]
        items = np.full(is_filled.shape, -1, np.int32)
        scores = np.full(is_filled.shape, -np.inf)
        items[is_filled] = self.items[entries]
        scores[is_filled] = self.scores[entries]
        return items, scores


def number_within_groups(group_indices: NDArray[np.integer]) -> NDArray[np.intp]:
    """Return each element's position in its group. `group_indices` is sorted."""
    sizes = np.bincount(group_indices)
    return np.arange(len(group_indices)) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def encode_pairs(users: NDArray[Any], items: NDArray[Any]) -> NDArray[np.int64]:
    """Return a key for each pair of indices, which sorts by user and then by item."""
    return np.asarray(users.astype(np.int64) << 32 | items)
