"""Supplies a linear model's `fit` with surrogate rows, or with shards for each Newton step."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from inshi.dask._folds import plan_folds
from inshi.dask._glm import load_glm_rows
from inshi.dask._graphs import reduce_tree
from inshi.dask._linear_reader import PartitionReader
from inshi.dask._moments import Moments
from inshi.dask._partitions import Partitions
from inshi.dask._session import ClusterSession
from inshi.dask._summaries import (
    Summary,
    densify_rows,
    fetch_summary,
    merge_summaries,
    summarize_partition,
)
from inshi.encoding import Encoder
from inshi.linear import (
    LEAST_SQUARES,
    ComputeRowErrors,
    DistributedRegressionData,
    FoldRequest,
    GlmFamily,
    GlmRows,
    LeaveOneOutSummary,
    RegressionData,
    SurrogateData,
)


class DistributedLinearData(DistributedRegressionData):
    """Partitions of a Dask collection, as the training data of a linear model."""

    def __init__(self, session: ClusterSession, partitions: Partitions) -> None:
        partitions.check_targets()
        self._session = session
        self._partitions = partitions

    def compute_surrogate(
        self, encoder: Encoder | None, folds: FoldRequest, *, center: bool
    ) -> SurrogateData:
        reader = PartitionReader(self._session, self._partitions, encoder)
        plans = plan_folds(folds, reader.count_partition_rows)
        summaries = reader.submit(LEAST_SQUARES, summarize_partition, plans)
        return self._reduce_summaries(summaries, folds.fold_count, center)

    def summarize_leave_one_out(
        self, encoder: Encoder | None, compute_errors: ComputeRowErrors, *, center: bool
    ) -> LeaveOneOutSummary:
        reader = PartitionReader(self._session, self._partitions, encoder)
        # Both passes use the summaries, which stay on the workers.
        summaries = reader.submit(LEAST_SQUARES, summarize_partition)
        surrogate = self._reduce_summaries(summaries, 1, center)
        compute_moments = partial(_compute_error_moments, compute_errors, center)
        moments = reader.map(LEAST_SQUARES, compute_moments, _merge_complements(summaries))
        (errors,) = self._session.compute([reduce_tree(moments, Moments.merge)])
        return LeaveOneOutSummary(surrogate.data, errors.means, errors.compute_standard_errors())

    def load_glm_rows(
        self, encoder: Encoder | None, family: GlmFamily, folds: FoldRequest
    ) -> GlmRows:
        reader = PartitionReader(self._session, self._partitions, encoder)
        return load_glm_rows(reader, family, folds)

    def _reduce_summaries(
        self, summaries: Sequence[Any], fold_count: int, center: bool
    ) -> SurrogateData:
        summary = fetch_summary(self._session, summaries, fold_count)
        folds = summary.moments_by_fold.values()
        shifts = summary.moments_by_fold[0].means * center
        rows, weights = zip(*(fold.make_surrogate_rows(shifts) for fold in folds), strict=True)
        data = summary.make_data(
            np.vstack(rows), np.concatenate(weights), shifts if center else None
        )
        return SurrogateData(data, np.repeat(np.arange(fold_count), list(map(len, weights))))


def _merge_complements(summaries: Sequence[Any], outer: Sequence[Any] = ()) -> list[Any]:
    """Return, for each summary, the lazy merge of all the others and of `outer`.

    Subtracting each from the total would be simpler, but would lose precision.
    """
    if len(summaries) == 1:
        return [reduce_tree(outer, merge_summaries) if outer else None]
    left, right = summaries[: len(summaries) // 2], summaries[len(summaries) // 2 :]
    return [
        *_merge_complements(left, [reduce_tree([*outer, *right], merge_summaries)]),
        *_merge_complements(right, [reduce_tree([*outer, *left], merge_summaries)]),
    ]


def _compute_error_moments(
    compute_errors: ComputeRowErrors, center: bool, data: RegressionData, complement: Summary | None
) -> Moments:
    """Return the moments of the partition's errors. `complement` summarizes all other rows."""
    rows, weights = densify_rows(data, slice(None))
    shifts = rows[weights.argmax()] * center
    rows -= shifts
    if complement and complement.moments_by_fold:
        other_rows, other_weights = complement.moments_by_fold[0].make_surrogate_rows(shifts)
        rows = np.vstack([rows, other_rows])
        weights = np.append(weights, other_weights)
    summary = Summary(data.layout, data.is_target_1d, {})
    errors = compute_errors(summary.make_data(rows, weights, shifts if center else None))
    return Moments.from_rows(errors[:, : data.row_count].T.copy(), np.ones(data.row_count))
