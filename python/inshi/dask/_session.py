"""A Dask client for the duration of one fit, which owns the futures that the fit creates."""

import importlib.metadata
import warnings
import weakref
from collections.abc import Sequence
from typing import Any, Self

import distributed
from dask.delayed import Delayed

from inshi._utils import Parameter, ParameterError

_MAX_SHARD_BYTES = 1 << 27
#: A shard's fraction of one worker thread's memory. A task may hold several copies of its shard,
#: which Dask cannot spill.
_SHARD_MEMORY_FRACTION = 1 / 32


def _get_version() -> str:
    return importlib.metadata.version("inshi")


class ClusterSession:
    """A context manager that releases its futures on exit.

    Parameters
    ----------
    client : distributed.Client or None
        None selects the current client.

    Attributes
    ----------
    thread_count : int
        The workers' threads at the start. Shards are sized from it, so a worker that joins later
        changes no result.
    max_shard_bytes : float
    is_direct : bool
        Whether data bypasses the scheduler. Workers on other hosts may be unreachable from here.
    """

    def __init__(self, client: distributed.Client | None) -> None:
        try:
            self.client = client or distributed.get_client()
        except ValueError:
            raise ParameterError(
                t"there is no cluster: start a dask.distributed.Client, or pass one as "
                t"{Parameter('client')}"
            ) from None
        self._futures: weakref.WeakSet[distributed.Future] = weakref.WeakSet()
        # Waits for a worker. Only a submitted task makes an adaptive cluster scale up.
        self.client.submit(int, pure=False).result()
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        self.thread_count: int = max(sum(worker["nthreads"] for worker in workers), 1)
        self.is_direct = bool(self.client.direct_to_workers) or all(
            worker["host"] == "127.0.0.1" for worker in workers
        )
        shard_limits = [
            _SHARD_MEMORY_FRACTION * worker["memory_limit"] / worker["nthreads"]
            for worker in workers
            if worker["memory_limit"]
        ]
        self.max_shard_bytes: float = min([_MAX_SHARD_BYTES, *shard_limits])
        self._check_worker_versions()

    def _check_worker_versions(self) -> None:
        expected = _get_version()
        for worker, version in self.client.run(_get_version, on_error="return").items():
            if version != expected and not isinstance(version, OSError):
                raise ValueError(f"{worker} must have inshi {expected}, but reports {version}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Free the workers' shards, which an exception's traceback would otherwise keep alive."""
        for future in list(self._futures):
            future.release()

    def submit(self, tasks: Sequence[Delayed]) -> list[distributed.Future]:
        """Start `tasks`, and leave their results on the workers."""
        with warnings.catch_warnings():
            # Ids and encoders are in the graph on purpose: scattered data dies with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = list(self.client.compute(list(tasks)))
        self._futures.update(futures)
        return futures

    def compute(self, tasks: Sequence[Delayed]) -> list[Any]:
        """Run `tasks`, and return their results."""
        return list(self.client.gather(self.submit(tasks)))
