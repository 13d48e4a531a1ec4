"""The distinct (user, item, tag) triples that a tag recommender has seen."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.data import IndexArray
from inshi.recommenders.components._interaction_store import UNIT_VALUES
from inshi.serialization import Schema, Serializable

type PairKeys = NDArray[np.int64]


def pack_pairs(first: NDArray[Any], second: NDArray[Any]) -> PairKeys:
    """Return keys that sort as the pairs do. A key is negative if either index is `NO_INDEX`."""
    return np.asarray(first.astype(np.int64) << 32 | second)


def unpack_pairs(keys: PairKeys) -> tuple[IndexArray, IndexArray]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


class TagAssignments(Serializable):
    """Immutable triples, sorted by user, item and tag.

    Parameters
    ----------
    keys : ndarray of shape (triples,)
        The packed user and item.
    tags : ndarray of shape (triples,)
    """

    schema = Schema("Posts", parameters=("keys", "tags"))

    def __init__(self, keys: PairKeys, tags: IndexArray) -> None:
        self.keys = keys
        self.tags = tags

    @classmethod
    def from_events(cls, keys: PairKeys, tags: IndexArray) -> Self:
        """Sort and deduplicate triples that are in any order."""
        distinct_keys, key_ranks = np.unique(keys, return_inverse=True)
        triples = np.sort(pack_pairs(key_ranks, tags))
        ranks, tags = unpack_pairs(triples[np.diff(triples, prepend=-1) != 0])
        return cls(distinct_keys[ranks], tags)

    def merge(self, keys: PairKeys, tags: IndexArray) -> Self:
        """Return a copy with more triples. Only those whose key is in `keys` are sorted again."""
        _, affected = self._find_entries(np.unique(keys))
        merged = self.from_events(
            np.append(self.keys[affected], keys), np.append(self.tags[affected], tags)
        )
        other_keys = np.delete(self.keys, affected)
        other_tags = np.delete(self.tags, affected)
        positions = other_keys.searchsorted(merged.keys)
        return type(self)(
            np.insert(other_keys, positions, merged.keys),
            np.insert(other_tags, positions, merged.tags),
        )

    def select_users(self, is_kept: NDArray[np.bool_]) -> Self:
        """Return the triples of the kept users, who are renumbered."""
        users, items = unpack_pairs(self.keys)
        keys = pack_pairs((np.cumsum(is_kept) - 1)[users], items)
        return type(self)(keys[is_kept[users]], self.tags[is_kept[users]])

    def gather_tags(self, keys: PairKeys, tag_count: int) -> _core.InteractionLists:
        """Return the list of tags for each (user, item) key."""
        offsets, entries = self._find_entries(keys)
        return _core.InteractionLists(offsets, self.tags[entries], UNIT_VALUES, tag_count)

    def _find_entries(self, keys: PairKeys) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the indices of each key's triples in compressed form: offsets, then indices."""
        starts = self.keys.searchsorted(keys, "left")
        lengths = self.keys.searchsorted(keys, "right") - starts
        offsets = np.cumulative_sum(lengths, include_initial=True)
        return offsets, np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
