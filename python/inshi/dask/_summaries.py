"""Reduces the partitions of a linear model's data to the moments of each fold.

Rows here have the features followed by the targets.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from inshi.dask._folds import FoldPlan, list_fold_rows
from inshi.dask._graphs import reduce_tree
from inshi.dask._moments import Moments
from inshi.dask._partitions import check_row_count
from inshi.dask._session import ClusterSession
from inshi.linear import LEAST_SQUARES, FeatureLayout, Float64Array, RegressionData, Ridge

MAX_COLUMNS = 10_000
#: A partition is densified in blocks of about this many values, or of this many rows per column if
#: that is more.
_VALUES_PER_BLOCK = 1 << 22
_MIN_ROWS_PER_COLUMN = 4


class Summary(NamedTuple):
    """The moments of one or more partitions. A fold with no weight in them is absent."""

    layout: FeatureLayout
    is_target_1d: bool
    moments_by_fold: dict[int, Moments]

    def make_data(
        self, rows: Float64Array, weights: Float64Array, shifts: Float64Array | None
    ) -> RegressionData:
        """Split `rows` of least squares, from which any `shifts` have been subtracted."""
        features, targets = slice(self.layout.feature_count), slice(self.layout.feature_count, None)
        return RegressionData(
            features=np.ascontiguousarray(rows[:, features]),
            layout=self.layout,
            family=LEAST_SQUARES,
            targets=rows[:, targets].T.copy(),
            is_target_1d=self.is_target_1d,
            weights=weights,
            column_shifts=None if shifts is None else shifts[features],
            target_shifts=None if shifts is None else shifts[targets],
        )


def densify_rows(data: RegressionData, selection: Any) -> tuple[Float64Array, Float64Array]:
    """Return a copy of the selected rows, and their weights."""
    features = data.features[selection]
    if sparse.issparse(features):
        features = features.toarray()
    targets = data.net_targets if data.family.is_multi_target else data.targets
    rows = np.concatenate([features, targets[:, selection].T], axis=1, dtype=np.float64)
    return rows, np.ones(len(rows)) if data.weights is None else data.weights[selection]


def summarize_partition(data: RegressionData, plan: FoldPlan | None) -> Summary:
    output_count = data.family.objective.output_count
    if data.column_count * output_count > MAX_COLUMNS:
        classes = f" for each of {output_count} classes" if output_count > 1 else ""
        raise ValueError(
            f"X has {data.column_count:,} columns{classes}, and on a cluster the limit is "
            f"{MAX_COLUMNS:,}: their Gram matrix must fit in each worker"
        )
    width = data.column_count + data.target_count
    block_size = max(_VALUES_PER_BLOCK // width, _MIN_ROWS_PER_COLUMN * width)
    moments_by_fold: dict[int, Moments] = {}
    for fold, fold_rows in enumerate(list_fold_rows(data, plan)):
        for start in range(0, len(fold_rows), block_size):
            block = fold_rows[start : start + block_size]
            is_range = block[-1] - block[0] == len(block) - 1  # which needs one copy fewer
            rows, weights = densify_rows(
                data, slice(block[0], block[-1] + 1) if is_range else block
            )
            if not (np.isfinite(rows).all() and 0 <= weights.min() <= weights.max() < np.inf):
                # This raises the error that names the value and its location.
                Ridge().fit(data.features, data.targets.T, data.weights)
            if not weights.any():
                continue
            moments = Moments.from_rows(rows, weights)
            if fold in moments_by_fold:
                moments = Moments.merge([moments_by_fold[fold], moments])
            moments_by_fold[fold] = moments
    return Summary(data.layout, data.is_target_1d, moments_by_fold)


def merge_summaries(summaries: Sequence[Summary]) -> Summary:
    by_fold: dict[int, list[Moments]] = {}
    for summary in summaries:
        for fold, moments in summary.moments_by_fold.items():
            by_fold.setdefault(fold, []).append(moments)
    merged = {fold: Moments.merge(by_fold[fold]) for fold in sorted(by_fold)}
    return summaries[0]._replace(moments_by_fold=merged)


def fetch_summary(session: ClusterSession, summaries: Sequence[Any], fold_count: int) -> Summary:
    """Merge the partitions' lazy `summaries`, and check that every fold has some weight."""
    (summary,) = session.compute([reduce_tree(summaries, merge_summaries)])
    check_row_count(len(summary.moments_by_fold) if summary else 0)
    if len(summary.moments_by_fold) < fold_count:
        raise ValueError("a fold has no test row of weight above zero")
    return Summary(*summary)
