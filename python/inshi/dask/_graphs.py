"""The task graphs that every fit uses: a broadcast, a tree reduction and a shuffle."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from dask import delayed
from dask.delayed import Delayed

_REDUCTION_FAN_IN = 8
_SHUFFLE_FAN_OUT = 32

#: Pieces of one partition, by the index of their destination shard.
type PiecesByShard = Mapping[int, list[Any]]


def _return_value[Value](value: Value) -> Value:
    return value


def broadcast_value(value: Any) -> Delayed:
    """Put `value` in the graph once, wrapped so that Dask does not traverse it."""
    return delayed(partial(_return_value, value))()


def _merge_present(merge: Callable[[list[Any]], Any], *values: Any) -> Any:
    present = [value for value in values if value is not None]
    return merge(present) if present else None


def reduce_tree(values: Sequence[Any], merge: Callable[[list[Any]], Any]) -> Delayed:
    """Reduce `values` by `merge`, skipping None.

    The tree's shape depends only on ``len(values)``, so the result is reproducible.
    """
    merge_batch = delayed(partial(_merge_present, merge))
    while True:
        batches = itertools.batched(values, _REDUCTION_FAN_IN, strict=False)
        values = [merge_batch(*batch) for batch in batches]
        if len(values) == 1:
            return values[0]


def _split_by_range(bounds: list[int], source: PiecesByShard | None) -> list[PiecesByShard]:
    return [
        {shard: pieces for shard, pieces in (source or {}).items() if start <= shard < stop}
        for start, stop in itertools.pairwise(bounds)
    ]


def _merge_sources(*sources: PiecesByShard) -> PiecesByShard:
    merged: dict[int, list[Any]] = {}
    for source in sources:
        for shard, pieces in source.items():
            merged.setdefault(shard, []).extend(pieces)
    return merged


def _flatten_sources(*sources: PiecesByShard | None) -> list[Any]:
    return [piece for source in sources for pieces in (source or {}).values() for piece in pieces]


def shuffle_partitions(
    sources: Sequence[Delayed], shard_count: int, first_shard: int = 0
) -> list[Delayed]:
    """Return each shard's list of pieces, in the order of `sources`, which give `PiecesByShard`.

    The shuffle is staged, to avoid sources × shards tasks. The shuffle of Dask's frames was
    slower, and its buffers, which Dask cannot spill, exhausted the memory of small workers.
    """
    if shard_count == 1:
        return [delayed(_flatten_sources)(*sources)]
    fan_out = min(shard_count, _SHUFFLE_FAN_OUT)
    bounds = (first_shard + np.arange(fan_out + 1) * shard_count // fan_out).tolist()
    split = delayed(partial(_split_by_range, bounds), nout=fan_out)
    by_range = zip(*(split(source) for source in sources), strict=True)
    shards = []
    for (start, stop), range_sources in zip(itertools.pairwise(bounds), by_range, strict=True):
        if stop - start > 1:
            batches = itertools.batched(range_sources, fan_out, strict=False)
            range_sources = tuple(delayed(_merge_sources)(*batch) for batch in batches)
        shards += shuffle_partitions(range_sources, stop - start, start)
    return shards
