"""Fits a pickled model on single-threaded workers, from a directory of Parquet files."""

import pickle
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
from distributed import Client, LocalCluster
from job import measure_best_seconds, read_options, report_metrics
from sklearn.base import clone

import inshi

if __name__ == "__main__":
    options = read_options()
    model = pickle.loads(Path("inshi.pickle").read_bytes()).set_params(verbose=False)
    address = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=options.threads,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False},
            **address,
        ) as cluster,
        Client(cluster),
    ):
        data = dd.read_parquet(options.directory)
        # A warm-up, so that the workers have imported their modules.
        inshi.dask.fit(
            clone(model).set_params(max_iter=1), data.head(10_000, compute=False), options.y
        )
        end_times = []

        def record_time(_):
            end_times.append(time.perf_counter())

        seconds = measure_best_seconds(
            lambda: inshi.dask.fit(model, data, options.y, callbacks=record_time), 1
        )
    model.save("fitted.inshi")
    report_metrics(
        seconds=seconds, sweep=np.diff(end_times).mean() if len(end_times) > 1 else seconds
    )
