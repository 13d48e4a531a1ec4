"""Dask's defaults: lists converted to strings, and a worker without a nanny."""

from decimal import Decimal

import dask
import dask.dataframe as dd
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import inshi
from clusters import start_local_cluster
from inshi._utils import resolve_thread_count

FRAME = pd.DataFrame({"tags": [["a"], ["a", "b"], []] * 20, "y": [1.0, 5.0, 0.0] * 20})


@pytest.fixture(scope="module")
def client():
    with start_local_cluster(n_workers=1, processes=False, protocol="tcp://") as started:
        yield started


def test_a_task_gets_one_thread_unless_more_are_requested(client, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert client.gather(client.map(resolve_thread_count, [None, 2], pure=False)) == [1, 2]


def test_lists_converted_to_strings_are_rejected(client):
    model, converted = inshi.FMRegressor(max_iter=2), dd.from_pandas(FRAME, npartitions=2)
    with pytest.raises(ValueError, match=r"'tags' .*dataframe\.convert-string"):
        inshi.dask.fit(model, converted, "y")
    model.fit(FRAME[["tags"]], FRAME["y"])
    with pytest.raises(ValueError, match=r"'tags' .*dataframe\.convert-string"):
        inshi.dask.predict(model, converted).compute()
    with dask.config.set({"dataframe.convert-string": False}):
        lists = dd.from_pandas(FRAME, npartitions=2)
        assert_allclose(inshi.dask.predict(model, lists).compute(), model.predict(FRAME))


def test_decimals_converted_to_strings_are_rejected(client):
    frame = dd.from_pandas(pd.DataFrame({"price": [Decimal("1.50")] * 4, "y": 1.0}))
    with pytest.raises(ValueError, match=r"'price' holds decimals .*dataframe\.convert-string"):
        inshi.dask.fit(inshi.FMRegressor(), frame, "y")
