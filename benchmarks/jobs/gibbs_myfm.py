"""Fits myFM on pickled train and test blocks: (flat matrix, [(row indices, shared matrix)])."""

import pickle
import time
from pathlib import Path

import myfm
import numpy as np
from job import measure_call, read_options, report_metrics
from scipy import sparse

options = read_options()
data = pickle.loads(Path("myfm.pickle").read_bytes())


def make_matrix(arrays):
    return sparse.csr_matrix(arrays[:3], shape=arrays[3], dtype=np.float64)


def make_inputs(part):
    flat, shared = data[part]
    return make_matrix(flat), [
        myfm.RelationBlock(row_indices, make_matrix(rows)) for row_indices, rows in shared
    ]


end_times = []


def record_time(*_):
    end_times.append(time.perf_counter())
    return False, None


X, blocks = make_inputs("train")
model = (myfm.MyFMClassifier if options.is_classification else myfm.MyFMRegressor)(options.rank)
metrics = measure_call(
    lambda: model.fit(
        X, data["y"], blocks, n_iter=options.sweeps, grouping=data["groups"], callback=record_time
    )
)
np.savetxt(
    "scores.txt",
    (model.predict_proba if options.is_classification else model.predict)(*make_inputs("test")),
)
report_metrics(**metrics, sweep=np.diff(end_times).mean())
