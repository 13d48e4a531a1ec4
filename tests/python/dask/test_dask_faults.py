"""Workers that die, fits that are stopped, and data that no worker could hold."""

import functools
import os
import signal
import threading

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

import inshi
import planted
from clusters import fork_workers, make_uneven_array, make_uneven_frame, start_local_cluster

SHORT = {"max_iter": 3, "early_stopping": False, "random_state": 0}
MEMORY_LIMIT = 600_000_000


@pytest.fixture
def disposable_cluster():
    """A cluster for one test, since Dask does not always replace a killed worker."""
    with fork_workers(), start_local_cluster() as client:
        yield client


def make_jobs():
    """Wide enough that the factors are scattered, and so can be lost."""
    X, y = planted.make_fields(20_000, size=2000)
    users, items = X.indices.reshape(-1, 2).T
    events = pd.DataFrame({"user": users, "item": items, "rating": y})
    rows = make_uneven_array(sparse.csr_matrix(X))
    return [
        (inshi.BiasedMF(**SHORT), (make_uneven_frame(events),), events),
        (inshi.ImplicitALS(n_factors=32, **SHORT), (make_uneven_frame(events),), events),
        (inshi.FMRegressor(**SHORT), (rows, y), X),
    ]


@functools.cache
def predict_without_faults(job):
    """It uses the current cluster. Every cluster has two threads, and so gives the same bits."""
    model, data, queries = make_jobs()[job]
    return inshi.dask.fit(model, *data).predict(queries)


@pytest.mark.usefixtures("two_shards_per_round")
@pytest.mark.parametrize("job", range(3), ids=["ratings", "implicit", "sgd"])
def test_a_killed_worker_does_not_change_the_model(disposable_cluster, job):
    model, data, queries = make_jobs()[job]
    expected = predict_without_faults(job)
    pids = sorted(disposable_cluster.run(os.getpid).values())
    kill_timer = threading.Timer(0.01, os.kill, (pids[job % 2], signal.SIGKILL))

    def schedule_kill(record):
        if record["epoch"] == 1:
            kill_timer.start()

    actual = inshi.dask.fit(clone(model), *data, callbacks=schedule_kill).predict(queries)
    assert kill_timer.finished.is_set()
    np.testing.assert_array_equal(actual, expected)


def test_a_worker_killed_while_reading_does_not_change_a_linear_model(disposable_cluster, tmp_path):
    def die_once(block, block_id):
        if block_id[0] == 5 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    X, y = planted.make_regression(1000, 5)
    rows = da.from_array(X, (100, 5))
    expected = inshi.dask.fit(inshi.LassoCV(), rows, y)
    actual = inshi.dask.fit(inshi.LassoCV(), rows.map_blocks(die_once, meta=X[:0]), y)
    assert (tmp_path / "died").exists()
    np.testing.assert_array_equal(actual.coef_, expected.coef_)


@pytest.mark.usefixtures("two_shards_per_round")
@pytest.mark.parametrize("job", [0, 2], ids=["ratings", "sgd"])
def test_interrupted_fit_resumes_from_its_checkpoint(client, tmp_path, job):
    def interrupt(record):
        if record["epoch"] == 2:
            raise KeyboardInterrupt

    model, data, queries = make_jobs()[job]
    checkpoint = inshi.Checkpoint(tmp_path / "checkpoint", every=0)
    with pytest.raises(KeyboardInterrupt):
        inshi.dask.fit(clone(model), *data, callbacks=[checkpoint, interrupt])
    assert os.path.exists(checkpoint.path)
    actual = inshi.dask.fit(clone(model), *data, callbacks=checkpoint).predict(queries)
    np.testing.assert_array_equal(actual, predict_without_faults(job))


def test_a_failed_fit_leaves_nothing_on_the_workers(client):
    def interrupt(record):
        raise KeyboardInterrupt

    events, before = planted.make_ratings(100), set(client.futures)
    invalid = dd.from_pandas(events.assign(rating=events["rating"].shift()), 2)
    with pytest.raises(ValueError, match="no value"):
        inshi.dask.fit(inshi.BiasedMF(**SHORT), invalid)
    with pytest.raises(KeyboardInterrupt) as caught:  # as a notebook keeps the last traceback
        inshi.dask.fit(inshi.BiasedMF(**SHORT), dd.from_pandas(events, 2), callbacks=interrupt)
    client.scheduler_info()  # futures are released in the client's thread, before this request
    assert caught.traceback
    assert set(client.futures) <= before


def test_adaptive_cluster_scales_up():
    X, y = planted.make_regression(100, 3)
    with start_local_cluster(n_workers=0, processes=False, protocol="tcp://") as client:
        client.cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1000)
        actual = inshi.dask.fit(inshi.Ridge(), da.from_array(X), y, client)
    np.testing.assert_allclose(actual.coef_, inshi.Ridge().fit(X, y).coef_)


def make_ratings(seed, rows=400_000):
    random = np.random.default_rng(seed)
    users, items = random.integers(2000, size=(2, rows))
    preferences = (users % 3 - 1) * (items % 5 - 2)
    return pd.DataFrame(
        {"user": users, "item": items, "rating": preferences + random.normal(0, 0.5, rows)}
    )


def test_the_data_may_be_larger_than_a_worker_s_memory():
    events = dd.from_map(make_ratings, range(64), meta=make_ratings(0, 0))
    assert 64 * make_ratings(0).memory_usage().sum() > MEMORY_LIMIT
    X = da.random.default_rng(0).random((4_000_000, 20), chunks=(200_000, 20))
    assert X.nbytes > MEMORY_LIMIT
    unseen = make_ratings(99, 10_000)

    # A worker that nears its limit would pause for ever; this way it is killed, and the test ends.
    never_pause = dask.config.set({"distributed.worker.memory.pause": False})
    with never_pause, start_local_cluster(memory_limit=MEMORY_LIMIT) as client:
        pids = client.run(os.getpid)
        ridge = inshi.dask.fit(inshi.Ridge(), X, X @ np.arange(20.0) + 1)
        np.testing.assert_allclose(ridge.coef_, np.arange(20), atol=1e-4)
        model = inshi.BiasedMF(n_factors=4, regularization=1, **SHORT).set_params(max_iter=2)
        inshi.dask.fit(model, events, history=False)
        assert planted.compute_rmse(model.predict(unseen), unseen["rating"]) < 0.51
        assert client.run(os.getpid) == pids, "a worker ran out of memory"
