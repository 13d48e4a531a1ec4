"""The entries that features produce for a batch of rows, and their assembly into a matrix."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi.data import NO_INDEX, IndexArray

#: Multiples of this add exactly in float64, so that their sum does not depend on their order.
_SUM_QUANTUM = 2.0**-24


class EntryBlock(NamedTuple):
    """For each row, at most one entry, or else a range of entries with the same value.

    Attributes
    ----------
    first_column : int
    codes : array
        Encoded columns, counted from `first_column`. Without ranges there is one for each row, or
        `NO_INDEX` for a row with no entry.
    starts, stops : array of shape (rows,), optional
        Row r has ``codes[starts[r]:stops[r]]``. The ranges of different rows may overlap.
    values : array of shape (rows,), optional
        By default every value is 1.
    imputation_row : array, optional
        The dense row, from `first_column`, that replaces a row with no entry in this block.
    """

    first_column: int
    codes: IndexArray
    starts: NDArray[np.int64] | None = None
    stops: NDArray[np.int64] | None = None
    values: NDArray[np.float64] | None = None
    imputation_row: NDArray[np.float64] | None = None

    def shift_columns(self, offset: int) -> EntryBlock:
        return self._replace(first_column=self.first_column + offset)

    def take(self, row_indices: NDArray[np.intp]) -> EntryBlock:
        """Return a block of these rows."""
        values = None if self.values is None else self.values[row_indices]
        if self.starts is None or self.stops is None:
            return self._replace(codes=self.codes[row_indices], values=values)
        starts, stops = self.starts[row_indices], self.stops[row_indices]
        return self._replace(starts=starts, stops=stops, values=values)

    def count_entries(self) -> NDArray[np.int64]:
        """Return the number of entries in each row, before imputation."""
        if self.starts is None or self.stops is None:
            return (self.codes != NO_INDEX).astype(np.int64)
        return self.stops - self.starts

    def has_empty_rows(self) -> bool:
        """Return whether any row has no entry, before imputation."""
        if self.starts is None or self.stops is None:
            return bool(self.codes.min(initial=0) == NO_INDEX)
        return bool((self.stops == self.starts).any())

    def sum_columns(self, width: int, thread_count: int) -> NDArray[np.float64]:
        """Return the sum over the rows of each of `width` columns, before imputation."""
        weights = None
        if self.values is not None:
            weights = np.rint(self.values / _SUM_QUANTUM) * _SUM_QUANTUM
        if self.starts is not None and self.stops is not None:
            # The weight of a position in `codes` is that of the ranges that contain it.
            opened = np.bincount(self.starts, weights, len(self.codes) + 1)
            closed = np.bincount(self.stops, weights, len(self.codes) + 1)
            weights = np.cumsum(opened - closed)[:-1]
        sums = np.zeros(width)
        code_count = width - self.first_column
        if weights is None:
            sums[self.first_column :] = _core.count_codes(self.codes, code_count, thread_count)
        else:
            sums[self.first_column :] = np.bincount(self.codes + 1, weights, code_count + 1)[1:]
        return sums

    def compute_fingerprints(self) -> list[NDArray[Any]]:
        """Return arrays, indexed by row, in all of which two rows agree if their entries do."""
        fingerprints: NDArray[Any] = self.codes
        if self.starts is not None and self.stops is not None:  # a sum of 64-bit hashes
            hashes = np.random.PCG64(0).random_raw(self.codes.max(initial=0) + 1)
            prefix_sums = np.cumulative_sum(hashes[self.codes], include_initial=True)
            fingerprints = prefix_sums[self.stops] - prefix_sums[self.starts]
        return [fingerprints] if self.values is None else [fingerprints, self.values]


def assemble_rows(
    blocks: Sequence[EntryBlock],
    shape: tuple[int, int],
    thread_count: int,
    *,
    use_float64: bool = False,
) -> sparse.csr_array:
    """Return the matrix of `blocks`, whose columns must ascend from one block to the next."""
    arrays = _core.assemble_rows(blocks, shape[0], use_float64, thread_count)
    return sparse.csr_array(arrays, shape=shape)
