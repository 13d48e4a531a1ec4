"""A recommender's training data on a cluster. The events stay there, and only factors move."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask import delayed
from numpy.typing import NDArray

from inshi import _core
from inshi.base import (
    DistributedInteractions,
    GroupedInteractions,
    InteractionSchema,
    ValueTransform,
)
from inshi.dask._event_statistics import compute_event_statistics
from inshi.dask._interaction_shards import EventShard, build_event_shards, compute_shard_bounds
from inshi.dask._labels import HoldOut
from inshi.dask._partitions import Partitions
from inshi.dask._session import ClusterSession
from inshi.dask._shards import RemoteShards

#: Up to this many events the histories take at most 256 MB, and are fetched by default.
_MAX_HISTORY_EVENTS = 1 << 25


class _ShardSummary(NamedTuple):
    """The statistics of one shard's events of positive weight."""

    counts: NDArray[np.intp]
    minimum: float
    maximum: float


def _summarize_shard(shard: EventShard) -> _ShardSummary:
    values, weights, _ = shard.labels
    rows = weights > 0 if len(weights) else slice(None)
    return _ShardSummary(
        np.bincount(shard.entities[rows], minlength=shard.entity_count),
        float(values[rows].min(initial=np.inf)),
        float(values[rows].max(initial=-np.inf)),
    )


def _list_partners(average: bool, shard: EventShard) -> tuple[NDArray[Any], ...]:
    lists = shard.list_partners(average)
    return np.diff(lists.offsets), lists.items, lists.values


def _count_partners(shard: EventShard) -> NDArray[Any]:
    return np.diff(shard.list_partners(average=False).offsets)


class DaskInteractions(DistributedInteractions):
    """Partitions of events, which a recommender's `fit` takes in place of a frame.

    Parameters
    ----------
    session : ClusterSession
    partitions : Partitions
    n_jobs : int or None
        The threads of each task.
    history : "auto" or bool
        Whether to fetch each user's items, as in `inshi.dask.fit`.
    """

    def __init__(
        self,
        session: ClusterSession,
        partitions: Partitions,
        n_jobs: int | None,
        history: bool | str = "auto",
    ) -> None:
        self._session = session
        self._partitions = partitions
        self._n_jobs = n_jobs
        self._history = history

    def group_events(
        self, schema: InteractionSchema, validation_fraction: float, seed: int
    ) -> GroupedInteractions:
        return self._build_shards(schema, HoldOut((validation_fraction,), seed), None)

    def group_summed_pairs(
        self, schema: InteractionSchema, transform: ValueTransform | None
    ) -> GroupedInteractions:
        is_matrix = self._partitions.shape is not None
        sum_pairs = partial(
            EventShard.sum_pairs, schema=schema, is_matrix=is_matrix, transform=transform
        )
        grouped = self._build_shards(schema, HoldOut(), sum_pairs)
        return grouped._replace(
            users=grouped.users._replace(has_events=grouped.users.counts > 0),
            items=grouped.items._replace(has_events=grouped.items.counts > 0),
        )

    def _build_shards(
        self,
        schema: InteractionSchema,
        hold_out: HoldOut,
        map_shard: Callable[[EventShard], EventShard] | None,
    ) -> GroupedInteractions:
        statistics = compute_event_statistics(self._session, self._partitions, schema)
        user_bounds, item_bounds = bounds = compute_shard_bounds(statistics, self._session)
        tasks = build_event_shards(self._partitions, statistics, bounds, hold_out)
        if map_shard is not None:
            tasks = [delayed(map_shard)(task) for task in tasks]
        shards = RemoteShards(self._session, tasks, self._n_jobs)
        user_shards = shards.input_shards[: len(user_bounds) - 1]
        item_shards = shards.input_shards[len(user_bounds) - 1 :]

        # The core numbers the users first, and then the items.
        user_count = int(user_bounds[-1])
        feature_bounds = np.append(user_bounds, user_count + item_bounds[1:]).tolist()
        events = _core.GroupedEvents(shards.to_cluster(), feature_bounds, user_count)

        by_user = self._map_shards(_summarize_shard, user_shards)
        by_item = self._map_shards(_summarize_shard, item_shards)
        users, items = (
            entities._replace(counts=np.concatenate([summary.counts for summary in summaries]))
            for entities, summaries in zip(statistics.entities, (by_user, by_item), strict=True)
        )
        minimum = min(summary.minimum for summary in by_user)
        maximum = max(summary.maximum for summary in by_user)

        def fetch_history() -> _core.InteractionLists | NDArray[np.float64]:
            is_small = statistics.entities[0].counts.sum() <= _MAX_HISTORY_EVENTS
            if is_small if self._history == "auto" else self._history:
                return self._fetch_lists(user_shards, len(items.ids), schema.averages_duplicates)
            user_counts = np.concatenate(self._map_shards(_count_partners, item_shards))
            return np.asarray(user_counts / user_count)

        return GroupedInteractions(
            users, items, events, (minimum, maximum), statistics.non_outcome_columns, fetch_history
        )

    def _map_shards(self, function: Callable[[EventShard], Any], shards: list[Any]) -> list[Any]:
        return self._session.compute([delayed(function)(shard) for shard in shards])

    def _fetch_lists(
        self, user_shards: list[Any], item_count: int, average: bool
    ) -> _core.InteractionLists:
        results = self._map_shards(partial(_list_partners, average), user_shards)
        lengths, items, values = zip(*results, strict=True)
        # A shard omits its values if all are 1.
        if any(map(len, values)):
            values = tuple(
                shard_values if len(shard_values) else np.ones(len(shard_items), np.float32)
                for shard_items, shard_values in zip(items, values, strict=True)
            )
        offsets = np.cumulative_sum(np.concatenate(lengths), include_initial=True)
        return _core.InteractionLists(
            offsets, np.concatenate(items), np.concatenate(values), item_count
        )
