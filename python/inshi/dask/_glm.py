"""A generalized linear model's rows on a cluster. Each Newton step sums their derivatives."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from dask import delayed
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import resolve_thread_count
from inshi.dask._folds import FoldPlan, list_fold_rows, plan_folds
from inshi.dask._graphs import broadcast_value, reduce_tree
from inshi.dask._linear_reader import PartitionReader
from inshi.dask._moments import Moments
from inshi.dask._partitions import check_row_count
from inshi.dask._session import ClusterSession
from inshi.dask._summaries import Summary, fetch_summary, summarize_partition
from inshi.data import as_targets_and_weights, find_class_indices, find_classes
from inshi.io import Examples
from inshi.linear import (
    AlphaGrid,
    CoreCrossValidation,
    Float64Array,
    FoldRequest,
    GlmFamily,
    GlmRows,
    Information,
    LocalGlmRows,
    PathSolution,
    RegressionData,
    compute_row_scores,
    evaluate_scores,
)


@dataclass(frozen=True)
class _Shard:
    """One partition's encoded rows. A fold with no weight in it is absent."""

    data_by_fold: dict[int, RegressionData]
    summary: Summary

    def __sizeof__(self) -> int:
        def count_bytes(data: RegressionData) -> int:
            X = data.features
            arrays = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,)
            return sum(array.nbytes for array in (*arrays, data.targets))

        return sum(map(count_bytes, self.data_by_fold.values()))


class _ClassCounts(NamedTuple):
    """The labels of one partition, in the order in which they first appear."""

    labels: NDArray[Any]
    row_counts: NDArray[np.int64]
    total_weights: Float64Array


def load_glm_rows(reader: PartitionReader, family: GlmFamily, folds: FoldRequest) -> GlmRows:
    if family.objective.is_classification:
        family, plans = _plan_classes(reader, family, folds)
    else:
        plans = plan_folds(folds, reader.count_partition_rows)
    shards = reader.submit(family, _create_shard, plans)
    summaries = [delayed(_get_summary)(shard) for shard in shards]
    summary = fetch_summary(reader.session, summaries, folds.fold_count)
    return _DistributedGlmRows(reader.session, shards, family, summary)


class _DistributedGlmRows(GlmRows):
    def __init__(
        self, session: ClusterSession, shards: Sequence[Any], family: GlmFamily, summary: Summary
    ) -> None:
        self._session = session
        self._shards = shards
        self._moments_by_fold = summary.moments_by_fold
        self._folds = list(summary.moments_by_fold)
        self.layout = summary.layout
        self.family = family
        self.total_weight = sum(fold.total_weight for fold in summary.moments_by_fold.values())

    def fit_path(
        self, grid: AlphaGrid, options: _core.GlmOptions, thread_count: int
    ) -> _core.GlmPath:
        return self._fit_folds(self._folds, grid, options, thread_count)

    def cross_validate(
        self, grid: AlphaGrid, metric: _core.Metric, options: _core.GlmOptions, thread_count: int
    ) -> CoreCrossValidation:
        path = self.fit_path(grid, options, thread_count)
        fold_paths = []
        scores = []
        for fold in self._folds:
            training_folds = [other for other in self._folds if other != fold]
            fold_path = self._fit_folds(
                training_folds, AlphaGrid(path.alphas), options, thread_count
            )
            solution = PathSolution.from_glm_path(fold_path, self.family.objective.output_count)
            (totals,) = self._sum_folds([fold], partial(_sum_metric, metric, solution))
            fold_paths.append(fold_path)
            scores.append(totals / self._moments_by_fold[fold].total_weight)
        return path, fold_paths, np.concatenate(scores)

    def compute_information(
        self, centers: Float64Array, parameters: Float64Array, thread_count: int
    ) -> Information:
        function = partial(_compute_information, centers, parameters)
        return Information(*self._sum_folds(self._folds, function))

    def _fit_folds(
        self, folds: list[int], grid: AlphaGrid, options: _core.GlmOptions, thread_count: int
    ) -> _core.GlmPath:
        def differentiate(centers: Float64Array, parameters: Float64Array) -> tuple[Any, ...]:
            return self._sum_folds(folds, partial(_differentiate, centers, parameters))

        moments = Moments.merge([self._moments_by_fold[fold] for fold in folds])
        features = slice(self.layout.feature_count)
        return _core.fit_remote_glm(
            self.family.objective,
            moments.total_weight,
            moments.means[features],
            moments.variances[features],
            differentiate,
            grid.values,
            grid.is_relative,
            options,
            thread_count,
        )

    def _sum_folds(
        self, folds: list[int], function: Callable[[RegressionData], tuple[Any, ...]]
    ) -> tuple[Any, ...]:
        """Make one pass over the rows of `folds`, and sum each element of the results."""
        broadcast = broadcast_value((folds, function))
        tasks = [delayed(_sum_shard)(shard, broadcast) for shard in self._shards]
        return tuple(self._session.compute([reduce_tree(tasks, _sum_tuples)])[0])


def _plan_classes(
    reader: PartitionReader, family: GlmFamily, folds: FoldRequest
) -> tuple[GlmFamily, list[FoldPlan] | None]:
    """Read the labels. Return `family` with their classes, and stratified folds."""
    results = reader.session.compute(reader.partitions.drop_features().map(_count_classes))
    present = [result for result in results if result is not None]
    check_row_count(len(present))
    labels, _, total_weights = map(np.concatenate, zip(*present, strict=True))
    family = family.fit_classes(labels, total_weights)
    classes = family.classes
    assert classes is not None
    counts = np.zeros((len(results), len(classes)), np.int64)
    for row, result in zip(counts, results, strict=True):
        if result is not None:
            row[find_class_indices(result.labels, classes)] = result.row_counts
    order = list(dict.fromkeys(find_class_indices(labels, classes).tolist()))
    return family, plan_folds(folds, lambda: counts, order)


def _count_classes(examples: Examples) -> _ClassCounts:
    y, weights = as_targets_and_weights(examples.y, examples.weights)
    classes = find_classes(y)
    indices = find_class_indices(y, classes)
    _, first_rows, row_counts = np.unique(indices, return_index=True, return_counts=True)
    total_weights = np.bincount(indices, weights if len(weights) else None).astype(np.float64)
    order = first_rows.argsort()
    return _ClassCounts(classes[order], row_counts[order], total_weights[order])


def _create_shard(data: RegressionData, plan: FoldPlan | None) -> _Shard:
    summary = summarize_partition(data, plan)
    objective = data.family.objective
    if summary.moments_by_fold:  # The core checks y here, where an error has the partition's row.
        scores = np.zeros((objective.output_count, data.row_count))
        evaluate_scores(objective, _core.Metric.deviance, scores, data)
    fold_rows = list_fold_rows(data, plan)
    data_by_fold = {
        fold: data if plan is None else data.select_rows(fold_rows[fold])
        for fold in summary.moments_by_fold
    }
    return _Shard(data_by_fold, summary)


def _get_summary(shard: _Shard | None) -> Summary | None:
    return None if shard is None else shard.summary


def _sum_tuples(parts: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    return tuple(reduce(operator.add, values) for values in zip(*parts, strict=True))


def _sum_shard(
    shard: _Shard | None, request: tuple[list[int], Callable[[RegressionData], tuple[Any, ...]]]
) -> tuple[Any, ...] | None:
    folds, function = request
    data_by_fold = {} if shard is None else shard.data_by_fold
    # The copies take the cached views of the core, with which Dask could not pickle the shard.
    parts = [function(replace(data_by_fold[fold])) for fold in folds if fold in data_by_fold]
    return _sum_tuples(parts) if parts else None


def _differentiate(
    centers: Float64Array, parameters: Float64Array, data: RegressionData
) -> tuple[Any, ...]:
    problem = data.family.objective, data.glm_data
    return _core.differentiate_glm(*problem, centers, parameters, resolve_thread_count())


def _compute_information(
    centers: Float64Array, parameters: Float64Array, data: RegressionData
) -> Information:
    return LocalGlmRows(data).compute_information(centers, parameters, resolve_thread_count())


def _sum_metric(
    metric: _core.Metric, solution: PathSolution, data: RegressionData
) -> tuple[Float64Array]:
    """Return `metric` at each α, times the total weight."""
    coefs = solution.expand_coefs(data.column_count)
    thread_count = resolve_thread_count()
    values = []
    for index in range(len(solution.alphas)):
        intercepts = solution.intercepts[:, index]
        scores = compute_row_scores(data, coefs[:, index], intercepts, thread_count)
        values.append(evaluate_scores(data.family.objective, metric, scores, data))
    return (data.total_weight * np.array(values),)
