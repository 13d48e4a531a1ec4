import contextlib
import os
from unittest import mock

import pytest
from hypothesis import settings

import inshi

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(params=inshi.simd_levels())
def simd(request):
    before = inshi.simd_level()
    inshi.set_simd_level(request.param)
    yield request.param
    inshi.set_simd_level(before)


@pytest.fixture(params=["sgd", "als", "mcmc"])
def solver(request):
    return request.param


@pytest.fixture(scope="session")
def scheduler_address():
    """One cluster for all modules, since its workers take seconds to start."""
    from clusters import fork_workers, start_local_cluster

    with contextlib.ExitStack() as stack:
        # Dask sets OMP_NUM_THREADS in this process, which later tests' subprocesses would inherit.
        with mock.patch.dict(os.environ), fork_workers():
            cluster_client = stack.enter_context(start_local_cluster(set_as_default=False))
        yield cluster_client.scheduler.address


@pytest.fixture
def two_shards_per_round(monkeypatch):
    """For a test of something other than SGD's merging, since each task takes milliseconds."""
    monkeypatch.setattr("inshi.dask._rows._MAX_SHARDS_PER_ROUND", 2)


@pytest.fixture(scope="module")
def client(scheduler_address):
    from distributed import Client

    with Client(scheduler_address) as module_client:
        yield module_client
