"""Range partitioning of entity indices among shards."""

import numpy as np
from numpy.typing import NDArray

from inshi.data import IndexArray

#: The first index of each range, followed by the number of indices.
type Bounds = NDArray[np.int64]


def compute_balanced_bounds(costs: NDArray[np.int64], range_count: int) -> Bounds:
    """Split the indices of `costs` into at most `range_count` ranges of about equal total cost."""
    cumulative_costs = np.cumsum(costs)
    quantiles = np.linspace(0, cumulative_costs[-1], range_count + 1)[1:-1]
    return np.unique(np.concatenate([[0], cumulative_costs.searchsorted(quantiles), [len(costs)]]))


def group_rows_by_range(indices: IndexArray, bounds: Bounds) -> dict[int, NDArray[np.intp]]:
    """Return the rows of each non-empty range, in ascending order. Index -1 is in the last one."""
    range_count = len(bounds) - 1
    # NumPy sorts 8-bit and 16-bit keys by radix.
    range_numbers = np.arange(range_count, dtype=np.min_scalar_type(range_count))
    row_ranges = np.repeat(range_numbers, np.diff(bounds))[indices]
    ends = np.cumsum(np.bincount(row_ranges, minlength=range_count))
    groups = np.split(row_ranges.argsort(kind="stable"), ends[:-1])
    return {number: rows for number, rows in enumerate(groups) if len(rows)}
