"""Events as parallel arrays of indices."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi.data import FloatArray, Frame, IndexArray, all_true
from inshi.recommenders.components._entity_index import EntityIndex


class Events(NamedTuple):
    """A user index, an item index and a value for each event."""

    users: EntityIndex
    items: EntityIndex
    user_indices: IndexArray
    item_indices: IndexArray
    values: FloatArray
    #: The events' rows, unless they came from a matrix.
    frame: Frame | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    def select(self, is_kept: NDArray[np.bool_]) -> Events:
        """Return a copy with only the kept events. The entity indexes do not change."""
        return self._replace(
            user_indices=self.user_indices[is_kept],
            item_indices=self.item_indices[is_kept],
            values=self.values[is_kept],
            frame=self.frame and self.frame.take(np.flatnonzero(is_kept)),
        )

    def to_matrix(self) -> sparse.csr_array:
        """Return the (users, items) matrix in which a repeated pair's values are summed."""
        return sparse.csr_array((self.values, (self.user_indices, self.item_indices)), self.shape)


def find_distinct(indices: IndexArray) -> tuple[IndexArray, NDArray[Any]]:
    """Return ``np.unique(indices, return_inverse=True)``, faster for the events of one user."""
    if len(indices) == 1 or all_true(indices == indices[0]):
        return indices[:1], np.zeros(len(indices), np.int32)
    return np.unique(indices, return_inverse=True)
