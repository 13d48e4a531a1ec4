"""The median epoch time with the rows in memory, in a cached scratch file, and on disk."""

import os
import statistics
import time
from pathlib import Path

from job import read_options, report_metrics

import inshi

options = read_options()
estimator = inshi.FMClassifier if options.is_classification else inshi.FMRegressor
model = estimator(
    options.rank,
    solver="sgd",
    max_iter=options.epochs,
    early_stopping=False,
    n_jobs=options.threads,
)


def evict_scratch_files() -> None:
    for link in Path("/proc/self/fd").iterdir():
        if link.is_symlink() and ".inshi-" in os.readlink(link):
            os.fsync(int(link.name))
            os.posix_fadvise(int(link.name), 0, 0, os.POSIX_FADV_DONTNEED)


def measure_epoch_seconds(*rows: object, between_epochs=lambda: None) -> float:
    end_times, start_times = [], []

    def record_time(_: object) -> None:
        end_times.append(time.perf_counter())
        between_epochs()
        start_times.append(time.perf_counter())

    model.fit(*rows, callbacks=record_time)
    return statistics.median(
        end - start for start, end in zip(start_times, end_times[1:], strict=False)
    )


rows, stream = inshi.read_libsvm(options.path), inshi.read_stream(options.path, folder=".")
runs = [
    {
        "memory": measure_epoch_seconds(*rows),
        "cached": measure_epoch_seconds(stream),
        "disk": measure_epoch_seconds(stream, between_epochs=evict_scratch_files),
    }
    for _ in range(3)
]
report_metrics(**{name: min(run[name] for run in runs) for name in runs[0]})
