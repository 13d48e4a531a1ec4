"""An FM's training data on a cluster: encoded on the workers, and shuffled into shards for SGD."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from dask import delayed
from scipy import sparse

from inshi import _core
from inshi._utils import resolve_thread_count
from inshi.dask._graphs import PiecesByShard, broadcast_value, shuffle_partitions
from inshi.dask._labels import HoldOut, Labels
from inshi.dask._partitions import Partitions, check_row_count
from inshi.dask._sampling import as_csr, check_sample, count_all_values, draw_sample
from inshi.dask._session import ClusterSession
from inshi.dask._shards import RemoteShards, create_message, narrow_losslessly, split_by_precision
from inshi.data import (
    BatchEncoder,
    EncodedSample,
    LabelCounter,
    LoadOptions,
    TargetEncoder,
    TrainingData,
    as_blocks,
    as_floats,
    as_targets_and_weights,
    sum_label_weights,
)
from inshi.encoding import (
    CountValues,
    Encoder,
)
from inshi.io import Examples

_MIN_SHARD_ENTRIES = 1 << 12
_BYTES_PER_ENTRY = 12
# Shards exchange parameters only between rounds, and averaging them reduces their noise. With these
# numbers of rounds and shards, the loss matches that of a local fit.
_MIN_ROUNDS = 4
_MIN_SHARDS_PER_ROUND = 8
_MAX_SHARDS_PER_ROUND = 32
#: The validation rows are scored on the client, so their size is limited.
_MAX_HELD_OUT_ENTRIES = 1 << 24


@dataclass(frozen=True)
class _RowShard:
    """Encoded rows: a shard, or the piece that one partition contributes to it."""

    X: sparse.csr_array
    labels: Labels

    @classmethod
    def concatenate(cls, column_count: int, pieces: Sequence[Self]) -> Self:
        empty = sparse.csr_array((0, column_count), dtype=np.float32)
        X = sparse.vstack([empty, *(piece.X for piece in pieces)], format="csr")
        return cls(X, Labels.concatenate([piece.labels for piece in pieces]))

    def take(self, row_indices: Any) -> Self:
        return type(self)(self.X[row_indices], self.labels.take(row_indices))

    def take_held_out(self) -> Self:
        return self.take(np.flatnonzero(self.labels.held_out))

    def __sizeof__(self) -> int:
        arrays = self.X.data, self.X.indices, self.X.indptr, *self.labels
        return sum(array.nbytes for array in arrays)

    def to_message(self) -> _core.Message:
        X = self.X
        structure = np.int64(X.shape[1]), X.indptr.astype(np.int64), X.indices.astype(np.int32)
        return create_message(*structure, *split_by_precision(X.data), *self.labels.to_arrays())


class _LabelStatistics(NamedTuple):
    """The targets of one partition. An active row is one of positive weight."""

    row_count: int
    weight_by_label: dict[Any, float]
    active_row_count: int
    active_count_by_label: dict[Any, float]

    def get_stratum_sizes(self, target_encoder: TargetEncoder) -> list[float]:
        if target_encoder.classes is None:
            return [self.active_row_count]
        positive_count = self.active_count_by_label.get(target_encoder.positive_label, 0)
        return [self.active_row_count - positive_count, positive_count]


def _compute_label_statistics(partition: Examples) -> _LabelStatistics:
    y, weights = as_targets_and_weights(partition.y, partition.weights)
    if y.dtype.kind in "fO":
        is_missing = pa.array(y, from_pandas=True).is_null()
        if is_missing.true_count:
            raise ValueError(f"y has no value at row {is_missing.index(True).as_py()}")
    active_y = y[weights > 0] if len(weights) else y
    counts = sum_label_weights(active_y, None)
    totals = sum_label_weights(y, weights) if len(weights) else counts
    return _LabelStatistics(len(y), totals, len(active_y), counts)


def _split_partition(
    shard_count: int,
    n_jobs: int | None,
    hold_out: HoldOut,
    partition: Examples,
    encoders: tuple[BatchEncoder, TargetEncoder],
    stratum_offsets: list[int],
) -> PiecesByShard:
    """Encode and validate a partition, and assign its rows evenly and at random to the shards."""
    batch_encoder, target_encoder = encoders
    thread_count = resolve_thread_count(n_jobs)
    X = as_csr(batch_encoder.encode_matrix(partition.X, thread_count))
    y, weights = target_encoder.encode(
        partition.X, *as_targets_and_weights(partition.y, partition.weights)
    )
    _core.check_partition(_core.Dataset(as_blocks([(X, None)]), y, weights), thread_count)
    X = sparse.csr_array((narrow_losslessly(as_floats(X.data, "X")), X.indices, X.indptr), X.shape)
    rows = _RowShard(X, hold_out.create_labels(y, weights, stratum_offsets))
    first_row = sum(stratum_offsets)
    order = np.random.default_rng([hold_out.seed, first_row]).permutation(len(y))
    return {
        (first_row + i) % shard_count: [rows.take(np.sort(order[i::shard_count]))]
        for i in range(min(shard_count, len(y)))
    }


def _plan_rounds(entry_count: float, session: ClusterSession) -> tuple[int, int]:
    """Return the number of shards in a round, and of rounds in an epoch."""
    shards_per_round = min(
        max(session.thread_count, _MIN_SHARDS_PER_ROUND),
        math.ceil(entry_count / _MIN_SHARD_ENTRIES / _MIN_ROUNDS),
        _MAX_SHARDS_PER_ROUND,
    )
    total_bytes = entry_count * _BYTES_PER_ENTRY
    round_count = math.ceil(total_bytes / shards_per_round / session.max_shard_bytes)
    return shards_per_round, max(round_count, _MIN_ROUNDS if shards_per_round > 1 else 1)


class DistributedRows(TrainingData):
    """The partitions of a Dask collection, as an argument of an FM's ``fit``.

    The targets are read first. X is then read for a sample, for a frame's value counts, and to be
    shuffled into shards.
    """

    def __init__(self, session: ClusterSession, partitions: Partitions) -> None:
        partitions.check_targets()
        self._session = session
        self._partitions = partitions
        results = session.compute(partitions.drop_features().map(_compute_label_statistics))
        self._statistics = [result or _LabelStatistics(0, {}, 0, {}) for result in results]
        check_row_count(sum(statistics.active_row_count for statistics in self._statistics))
        self.n_rows = sum(statistics.row_count for statistics in self._statistics)
        label_counter = LabelCounter()
        for statistics in self._statistics:
            label_counter.add_totals(statistics.weight_by_label)
        self.labels, self.label_weights = label_counter.to_arrays()
        self.sample = draw_sample(session, partitions, self.n_rows)

    def check_encoder(self, encoder: Encoder | None, *, is_warm_start: bool) -> None:
        if is_warm_start:
            raise ValueError("a cluster trains only a new model")
        check_sample(self.sample, encoder)

    def get_value_counter(self, thread_count: int) -> CountValues:
        return partial(count_all_values, self._session, self._partitions)

    def load(
        self, sample: EncodedSample, target_encoder: TargetEncoder, options: LoadOptions
    ) -> _core.ShardedRows:
        matrix = sample.to_matrix()
        entry_count = self.n_rows * (matrix.nnz / matrix.shape[0] + 1)
        shards_per_round, round_count = _plan_rounds(entry_count, self._session)
        shard_count = shards_per_round * round_count

        sizes = np.array(
            [entry.get_stratum_sizes(target_encoder) for entry in self._statistics],
            np.int64,
        )
        hold_out = HoldOut((options.holdout_fraction,), options.seed).limit_rows(
            _MAX_HELD_OUT_ENTRIES * self.n_rows / entry_count, sizes.sum(axis=0)
        )
        pieces = self._partitions.map(
            partial(_split_partition, shard_count, options.n_jobs, hold_out),
            broadcast_value((sample.batch_encoder, target_encoder)),
            each=(sizes.cumsum(axis=0) - sizes).tolist(),
        )
        concatenate = delayed(partial(_RowShard.concatenate, sample.column_count))
        tasks = list(map(concatenate, shuffle_partitions(pieces, shard_count)))
        shards = RemoteShards(self._session, tasks, options.n_jobs)

        def fetch_validation_set() -> _core.Dataset:
            tasks = [delayed(_RowShard.take_held_out)(shard) for shard in shards.input_shards]
            rows = _RowShard.concatenate(sample.column_count, self._session.compute(tasks))
            # The core has only a view of the dataset, so this reference keeps it alive.
            self._validation_set = _core.Dataset(
                as_blocks([(rows.X, None)]), rows.labels.targets, hold_out.reweight(rows.labels)
            )
            return self._validation_set

        return _core.ShardedRows(
            shards.to_cluster(), shard_count, round_count, fetch_validation_set
        )
