"""Groups events into each user's sequence of baskets."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi._utils import MAX_INT
from inshi.base import MIN_REPEAT_FRACTION, InteractionSchema
from inshi.data import NO_INDEX, Frame, IndexArray, find_role_column, has_role_column
from inshi.encoding import (
    IdVocabulary,
    compute_basket_end_times,
    read_event_times,
)


def build_averaging_matrix(
    offsets: NDArray[Any], items: IndexArray, item_count: int
) -> sparse.csr_array:
    """Return a row for each list of `items`, in which each of its n items has the value 1/n."""
    sizes = np.diff(offsets)
    values = np.repeat(1 / np.maximum(sizes, 1), sizes).astype(np.float32)
    return sparse.csr_array((values, items, offsets), (len(sizes), item_count))


def normalize_baskets(baskets: sparse.csr_array) -> sparse.csr_array:
    """Return `baskets` with the value 1/n for each of a row's n stored items."""
    return build_averaging_matrix(baskets.indptr, baskets.indices, baskets.shape[1])


class Baskets(NamedTuple):
    """Baskets in order of user, then time, then basket id."""

    #: Shape (events,). The basket of each event.
    event_baskets: NDArray[np.intp]
    #: Shape (baskets,).
    users: NDArray[np.int64]
    #: Shape (baskets,). The time of the basket's last event.
    times: NDArray[np.float64]
    #: Shape (baskets,). A hash of the basket's id, or `NO_INDEX` if it has none.
    id_hashes: NDArray[np.int64]
    #: Shape (baskets, items). Each of a basket's n items has the value 1/n.
    items: sparse.csr_array

    @classmethod
    def from_events(
        cls,
        users: IndexArray,
        items: IndexArray,
        frame: Frame | None,
        schema: InteractionSchema,
        item_count: int,
        *,
        allow_missing_columns: bool = False,
    ) -> Self:
        """Group by the schema's `time` and `basket` columns. Without times, rows are in order."""
        if frame is None:
            raise TypeError("FPMC needs the order of the events, so they must be a frame")

        def find_column(role: str, option: str | int | None) -> str | None:
            if option is None:
                return None
            if allow_missing_columns and not has_role_column(role, option, frame.names):
                return None
            return find_role_column(role, option, frame.names)

        time_column = find_column("time", schema.time)
        basket_column = find_column("basket", schema.basket)
        if time_column is None:
            times = np.arange(frame.row_count, dtype=np.float64)
        else:
            times = read_event_times(frame, time_column)

        if basket_column is None:
            id_hashes = np.full(len(times), NO_INDEX)
            ranks = _rank_densely(times)
        else:
            ids = frame.get_ids(basket_column)
            times = compute_basket_end_times(times, users, ids)
            buckets = ids.hash_to_buckets(MAX_INT).astype(np.int64)
            id_hashes = np.where(ids.is_missing, NO_INDEX, buckets)[ids.codes]
            id_ranks = IdVocabulary.fit(ids, ids.counts > 0, None).find(ids)[ids.codes]
            ranks = _rank_densely(_rank_densely(times) << 32 | id_ranks + 1)

        keys, event_baskets = np.unique(users.astype(np.int64) << 32 | ranks, return_inverse=True)
        last_events = np.empty(len(keys), np.intp)
        last_events[event_baskets] = np.arange(len(times))
        cells = np.ones(len(times), np.float32), (event_baskets, items)
        matrix = normalize_baskets(sparse.csr_array(cells, (len(keys), item_count)))
        return cls(event_baskets, keys >> 32, times[last_events], id_hashes[last_events], matrix)

    def find_last_baskets(self, user_count: int) -> NDArray[np.intp]:
        """Return the index of each user's last basket, or `NO_INDEX`."""
        last_baskets = np.full(user_count, NO_INDEX)
        last_baskets[self.users] = np.arange(len(self.users))
        return last_baskets

    def has_repeats(self) -> bool:
        """Return whether enough items repeat one of the user's earlier baskets to be no noise."""
        baskets, items = self.items.tocoo().coords
        pairs = sparse.csr_array((np.ones(len(baskets), bool), (self.users[baskets], items)))
        return bool(1 - pairs.nnz / len(baskets) >= MIN_REPEAT_FRACTION)


def _rank_densely(values: NDArray[Any]) -> NDArray[np.intp]:
    return np.unique(values, return_inverse=True)[1]
