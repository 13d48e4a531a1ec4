"""The second pass over a recommender's events, which groups them by user and by item."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from dask import delayed
from dask.delayed import Delayed
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import resolve_thread_count
from inshi.base import InteractionSchema, ValueTransform
from inshi.dask._event_statistics import ROLES, EventStatistics, IndexedPartition, Vocabularies
from inshi.dask._graphs import PiecesByShard, broadcast_value, shuffle_partitions
from inshi.dask._labels import HoldOut, Labels
from inshi.dask._partitions import Partitions
from inshi.dask._ranges import Bounds, compute_balanced_bounds, group_rows_by_range
from inshi.dask._session import ClusterSession
from inshi.dask._shards import create_message
from inshi.data import FloatArray, IndexArray, as_weights
from inshi.io import Examples

_BYTES_PER_EVENT = 16
#: Solving one entity's normal equations takes about as long as reading this many events.
_EVENTS_PER_SOLVE = 40


class EventShard(NamedTuple):
    """All events of a range of users, or of items. The partners are the other entity type."""

    entity_count: int
    partner_count: int
    #: Relative to the shard's first entity.
    entities: IndexArray
    partners: IndexArray
    labels: Labels
    #: Applied to the values in the message only, so that histories keep the raw ones.
    transform: ValueTransform | None = None

    def to_message(self) -> _core.Message:
        labels = self.labels
        if self.transform:
            labels = labels._replace(targets=self.transform(labels.targets.astype(np.float32)))
        sizes = np.int64(self.entity_count), np.int64(self.partner_count)
        return create_message(*sizes, self.entities, self.partners, *labels.to_arrays())

    def sum_pairs(
        self, schema: InteractionSchema, is_matrix: bool, transform: ValueTransform | None
    ) -> Self:
        """Return one event for each pair whose values have a nonzero sum, net of any returns."""
        values: FloatArray = self.labels.targets.astype(np.float64)
        if schema.nets_returns:
            values = schema.net_values(self.entities, self.partners, values, is_matrix).clip(min=0)
        shape = self.entity_count, self.partner_count
        sums = sparse.csr_array((values, (self.entities, self.partners)), shape)
        sums.eliminate_zeros()
        entities, partners = (indices.astype(np.int32) for indices in sums.tocoo().coords)
        labels = HoldOut().create_labels(sums.data, np.empty(0), [0])
        return self._replace(
            entities=entities, partners=partners, labels=labels, transform=transform
        )

    def list_partners(self, average: bool) -> _core.InteractionLists:
        """Return each entity's distinct partners, with the sum or the mean of their values."""
        values = self.labels.targets.astype(np.float32)
        if np.all(values == 1):
            values = values[:0]
        return _core.group_by_user(
            self.entities, self.partners, values, self.entity_count, average, resolve_thread_count()
        )


def compute_shard_bounds(statistics: EventStatistics, session: ClusterSession) -> list[Bounds]:
    """Return the ranges of the user shards, and of the item shards."""
    size_bytes = int(statistics.entities[0].counts.sum()) * _BYTES_PER_EVENT
    shards_per_thread = math.ceil(size_bytes / session.thread_count / session.max_shard_bytes)
    shard_count = session.thread_count * shards_per_thread
    return [
        compute_balanced_bounds(entities.counts + _EVENTS_PER_SOLVE, shard_count)
        for entities in statistics.entities
    ]


def _split_partition(
    index_partition: Callable[[Examples, Vocabularies, int], IndexedPartition],
    bounds: Sequence[Bounds],
    hold_out: HoldOut,
    partition: Examples,
    vocabularies: Vocabularies,
    offsets: tuple[int, int],
) -> PiecesByShard:
    first_event, first_row = offsets
    users, items, values = index_partition(partition, vocabularies, first_row)
    labels = hold_out.create_labels(
        values, as_weights(partition.weights, len(values)), [first_event]
    )
    # One record array for each piece: many small arrays would fragment the heap.
    columns = {"user": users, "item": items} | labels._asdict()
    columns = {name: column for name, column in columns.items() if len(column) == len(values)}
    events = np.empty(len(values), [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        events[name] = column
    pieces: dict[int, list[Any]] = {}
    first_shard = 0
    for indices, side_bounds in zip((users, items), bounds, strict=True):
        for shard, rows in group_rows_by_range(indices, side_bounds).items():
            pieces[first_shard + shard] = [events.take(rows)]
        first_shard += len(side_bounds) - 1
    return pieces


def _concatenate_pieces(
    side: int, entity_range: range, partner_count: int, pieces: list[Any]
) -> EventShard:
    def concatenate_field(name: str, minimum_dtype: type) -> NDArray[Any]:
        arrays = [piece[name] for piece in pieces if name in piece.dtype.names]
        return np.concatenate([np.empty(0, minimum_dtype), *arrays])

    entities = concatenate_field(ROLES[side], np.int32)
    entities -= entity_range.start
    partners = concatenate_field(ROLES[1 - side], np.int32)
    labels = Labels(
        concatenate_field("targets", np.float32),
        concatenate_field("weights", np.float32),
        concatenate_field("held_out", np.uint8),
    )
    return EventShard(len(entity_range), partner_count, entities, partners, labels)


def build_event_shards(
    partitions: Partitions, statistics: EventStatistics, bounds: Sequence[Bounds], hold_out: HoldOut
) -> list[Delayed]:
    """Return a lazy `EventShard` for each range of users, and then for each range of items."""
    offsets = list(zip(statistics.event_offsets[:-1], statistics.row_offsets[:-1], strict=True))
    vocabularies = [(entities.column, entities.ids) for entities in statistics.entities]
    split = partial(_split_partition, statistics.index_partition, bounds, hold_out)
    sources = partitions.map(split, broadcast_value(vocabularies), each=offsets)
    builders = [
        delayed(partial(_concatenate_pieces, side, range(*ends), int(bounds[1 - side][-1])))
        for side in range(2)
        for ends in itertools.pairwise(bounds[side].tolist())
    ]
    shuffled = shuffle_partitions(sources, len(builders))
    return [build(pieces) for build, pieces in zip(builders, shuffled, strict=True)]
