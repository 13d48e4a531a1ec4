"""The transport of the core's jobs to the workers that hold the shards, and of their responses."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import distributed
import numpy as np
from dask import delayed
from dask.delayed import Delayed

from inshi import _core
from inshi._utils import resolve_thread_count
from inshi.dask._graphs import broadcast_value
from inshi.dask._session import ClusterSession
from inshi.data import FloatArray

#: A smaller message is embedded in its task, which saves a round trip.
_MIN_BYTES_TO_SCATTER = 1 << 16
#: How often a job is submitted, if workers keep dying with its scattered messages.
_MAX_ATTEMPTS = 5
_EMPTY_MESSAGE = _core.Message([])


def create_message(*arrays: Any) -> _core.Message:
    """`arrays` must have the order and the dtypes of the fields of the C++ struct."""
    return _core.Message([np.ascontiguousarray(array).view(np.uint8) for array in arrays])


def narrow_losslessly(values: FloatArray) -> FloatArray:
    """Return `values` as float32 if that is exact, and otherwise unchanged."""
    narrow = values.astype(np.float32)
    return narrow if np.array_equal(narrow, values) else values


def split_by_precision(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the float32 and float64 fields of a C++ `FloatBuffer`. One of them is empty."""
    return (values, values[:0]) if values.dtype == np.float32 else (values[:0], values)


def _run_job(
    job: _core.Job,
    n_jobs: int | None,
    shard: Any,
    common: _core.Message,
    specific: _core.Message = _EMPTY_MESSAGE,
) -> _core.Message:
    message = shard if isinstance(shard, _core.Message) else shard.to_message()
    return _core.run_job(job, message, common, specific, resolve_thread_count(n_jobs))


class RemoteShards:
    """Shards on the workers, each with a `to_message` method. Dask recomputes one that is lost."""

    def __init__(
        self, session: ClusterSession, shards: Sequence[Delayed], n_jobs: int | None
    ) -> None:
        self._session = session
        self._client = session.client
        self._n_jobs = n_jobs
        self.input_shards = session.submit(shards)
        self._prepared_shards: list[distributed.Future] = []

    def to_cluster(self) -> _core.Cluster:
        return _core.Cluster(
            lambda *request: self._run_with_retries(self.input_shards, *request),
            self._prepare_shards,
            lambda *request: self._run_with_retries(self._prepared_shards, *request),
        )

    def _prepare_shards(self, job: _core.Job, common: _core.Message) -> None:
        self._prepared_shards = []  # so that the workers never hold two sets
        run_job = delayed(partial(_run_job, job, self._n_jobs))
        broadcast = broadcast_value(common)
        tasks = [run_job(shard, broadcast) for shard in self.input_shards]
        self._prepared_shards = self._session.submit(tasks)

    def _run_with_retries(
        self,
        shards: list[distributed.Future],
        job: _core.Job,
        shard_indices: list[int],
        common: _core.Message,
        per_shard: list[_core.Message],
    ) -> list[_core.Message]:
        selected = [shards[i] for i in shard_indices]
        request = job, selected, common, per_shard or [_EMPTY_MESSAGE] * len(selected)
        for _ in range(_MAX_ATTEMPTS - 1):
            try:
                return self._run_once(*request)
            except (CancelledError, OSError) as error:
                # Dask recomputes a lost shard, but has no copy of a scattered message.
                has_failed_shard = any(shard.status == "error" for shard in shards)
                if self._client.status != "running" or has_failed_shard:
                    raise
                error.__traceback__ = None  # Dask keeps the error, which would keep the messages
        return self._run_once(*request)

    def _run_once(
        self,
        job: _core.Job,
        shards: list[distributed.Future],
        common: _core.Message,
        per_shard: list[_core.Message],
    ) -> list[_core.Message]:
        distributed.wait(shards)
        workers_by_key = self._client.who_has(shards)
        indices_by_worker = defaultdict(list)
        for i, shard in enumerate(shards):
            indices_by_worker[min(workers_by_key.get(shard.key, ()), default=None)].append(i)

        # The client sends it once, and the workers then fetch it from each other.
        (scattered,) = self._scatter([common], next(iter(indices_by_worker)))
        futures: dict[int, distributed.Future] = {}
        for worker, indices in indices_by_worker.items():
            submitted = self._client.map(
                partial(_run_job, job, self._n_jobs),
                [shards[i] for i in indices],
                [scattered] * len(indices),
                self._scatter([per_shard[i] for i in indices], worker),
                key=job.name,
                pure=False,
                workers=worker,
                allow_other_workers=worker is not None,
            )
            futures.update(zip(indices, submitted, strict=True))
        # Each response is fetched while the other jobs are still running.
        responses: dict[Any, _core.Message] = {}
        for batch in distributed.as_completed(futures.values(), loop=self._client.loop).batches():
            by_key = {future.key: future for future in batch}
            responses |= self._client.gather(by_key, direct=self._session.is_direct)
        return [responses[futures[i].key] for i in range(len(shards))]

    def _scatter(self, messages: list[_core.Message], worker: str | None) -> list[Any]:
        if sum(map(sys.getsizeof, messages)) < _MIN_BYTES_TO_SCATTER:
            return messages
        return list(
            self._client.scatter(
                messages, workers=worker, hash=False, timeout=1, direct=self._session.is_direct
            )
        )
