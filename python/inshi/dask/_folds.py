"""Assigns each partition's rows to the folds of cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inshi.linear import FoldRequest, RegressionData, count_fold_rows


@dataclass(frozen=True)
class FoldPlan:
    """The folds of one partition. A stratum is a class, or else all the rows."""

    #: Of shape (n_strata, n_folds).
    row_counts: NDArray[np.int64]
    #: None keeps each stratum's rows in order.
    seed: tuple[int, int] | None


def plan_folds(
    request: FoldRequest,
    count_rows: Callable[[], NDArray[np.int64]],
    stratum_order: Sequence[int] = (0,),
) -> list[FoldPlan] | None:
    """Return a plan for each partition, or None for one fold.

    `count_rows` returns the size of each stratum in each partition. With the strata in the order in
    which they first appear, unshuffled folds equal those of a fit in one process.
    """
    if request.fold_count == 1:
        return None
    counts = count_rows().reshape(-1, len(stratum_order))
    if counts.sum() < request.fold_count:
        raise ValueError(f"{counts.sum()} rows cannot be split into {request.fold_count} folds")
    fold_counts = np.empty((*counts.shape, request.fold_count), np.int64)
    start = 0
    for stratum in stratum_order:
        sizes: Any = counts[:, stratum]
        fold_ends = count_fold_rows(start, sizes.sum(), request.fold_count).cumsum()
        for partition, (first, size) in enumerate(zip(sizes.cumsum() - sizes, sizes, strict=True)):
            if request.seed is None:
                row_counts = np.diff(np.clip(fold_ends - first, 0, size), prepend=0)
            else:
                row_counts = count_fold_rows(start + first, size, request.fold_count)
            fold_counts[partition, stratum] = row_counts
        start += sizes.sum()
    return [
        FoldPlan(row_counts, None if request.seed is None else (request.seed, partition))
        for partition, row_counts in enumerate(fold_counts)
    ]


def list_fold_rows(data: RegressionData, plan: FoldPlan | None) -> list[NDArray[np.intp]]:
    """Return the ascending rows of each fold."""
    if plan is None:
        return [np.arange(data.row_count)]
    stratum_count, fold_count = plan.row_counts.shape
    random = None if plan.seed is None else np.random.default_rng(plan.seed)
    fold_indices = np.empty(data.row_count, np.intp)
    for stratum, row_counts in enumerate(plan.row_counts):
        indices = np.repeat(np.arange(fold_count), row_counts)
        rows = slice(None) if stratum_count == 1 else data.targets[0] == stratum
        fold_indices[rows] = indices if random is None else random.permutation(indices)
    return [np.flatnonzero(fold_indices == fold) for fold in range(fold_count)]
