"""Real clusters of worker processes on this host, and unevenly partitioned data."""

import contextlib
import itertools
import os
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask import delayed
from distributed import Client, LocalCluster
from distributed.utils import get_mp_context

#: Fractions of the rows at which partitions end: uneven, and three of them empty.
PARTITION_BOUNDS = [0, 0, 0.001, 0.4, 0.4, 0.47, 1, 1]
#: Dask's monitoring would otherwise take 7% of a core for as long as a cluster is open.
_MINIMAL_MONITORING = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
}


@contextlib.contextmanager
def start_local_cluster(set_as_default=True, **options):
    settings = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": None} | options
    # With no dashboard address, the scheduler's health page would listen on every interface.
    address = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ))  # Dask sets OMP_NUM_THREADS here too
        with dask.config.set(_MINIMAL_MONITORING):
            cluster = stack.enter_context(LocalCluster(**address, **settings))
        yield stack.enter_context(Client(cluster, set_as_default=set_as_default))


@contextlib.contextmanager
def fork_workers():
    """Start workers from a fork server that has imported the slow libraries."""
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        get_mp_context().set_forkserver_preload(["inshi.dask", "sklearn.base"])
        yield


def _compute_row_ranges(rows):
    return itertools.pairwise(np.ceil(np.array(PARTITION_BOUNDS) * rows).astype(int))


def make_uneven_frame(frame):
    parts = [delayed(frame.iloc[first:last]) for first, last in _compute_row_ranges(len(frame))]
    return dd.from_delayed(parts, meta=frame.iloc[:0], verify_meta=False)


def make_uneven_array(array):
    lengths = tuple(last - first for first, last in _compute_row_ranges(array.shape[0]))
    return da.from_array(array, chunks=(lengths, *array.shape[1:]), asarray=False)
