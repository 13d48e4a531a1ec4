"""Times inshi's SGD training and prediction, and saves the test scores."""

import time

import numpy as np
from job import measure_best_seconds, measure_call, read_options, report_metrics
from scipy import sparse

import inshi

options = read_options()
if options.simd:
    inshi.set_simd_level(options.simd)
X, X_test = (sparse.load_npz(f"{options.data}.{part}.npz") for part in ("train", "test"))
y = np.load(f"{options.data}.y.npy")
stopping = {"max_iter": options.epochs, "early_stopping": False} if options.epochs else {}
common = {"n_jobs": options.threads, "random_state": 0, "verbose": False, **stopping}
if options.fields:
    model = inshi.FFMClassifier(options.rank, fields=np.load(options.fields), **common)
else:
    estimator = inshi.FMClassifier if options.is_classification else inshi.FMRegressor
    model = estimator(options.rank, degree=options.degree, solver="sgd", **common)

fits, epoch_seconds = [], []
for _ in range(1 if options.fields else 3):
    end_times = []

    def record_time(_, end_times=end_times):
        end_times.append(time.perf_counter())

    fits.append(
        measure_call(lambda record_time=record_time: model.fit(X, y, callbacks=record_time))
    )
    epoch_seconds.append(np.diff(end_times).mean())

score = model.decision_function if options.is_classification else model.predict
np.savetxt("scores.txt", score(X_test))
report_metrics(
    epoch=min(epoch_seconds),
    seconds=min(fit["seconds"] for fit in fits),
    memory=fits[0]["memory"],
    predict=measure_best_seconds(lambda: score(X), 2 if options.fields else 5),
)
