"""Fits a pickled (model, arguments) pair, and saves the fitted model."""

import pickle
import time
from pathlib import Path

import numpy as np
from job import measure_call, read_options, report_metrics

options = read_options()
model, arguments = pickle.loads(Path("inshi.pickle").read_bytes())
model.set_params(n_jobs=options.threads, random_state=0, verbose=False)

fits, sweep_seconds = [], []
for _ in range(options.repeats):
    end_times = []

    def record_time(_, end_times=end_times):
        end_times.append(time.perf_counter())

    fits.append(
        measure_call(lambda record_time=record_time: model.fit(*arguments, callbacks=record_time))
    )
    sweep_seconds.append(np.diff(end_times).mean() if len(end_times) > 1 else fits[-1]["seconds"])
model.save("fitted.inshi")
report_metrics(
    sweep=min(sweep_seconds), seconds=min(fit["seconds"] for fit in fits), memory=fits[0]["memory"]
)
