"""Whole calls of the headline jobs, beside another build of inshi, to detect regressions.

INSHI_BASELINE names a directory into which ``pip install --target`` has put that build. The two
builds run in two processes and alternate, so that both see the same load on the host. Run as a
script, this file is one of those processes.
"""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file

import inshi
import linear_workloads
import workloads
from harness import THREAD_COUNT, print_table
from jobs.job import measure_best_seconds

_ROUND_COUNT = 5
_OPTIONS = {"n_jobs": THREAD_COUNT, "random_state": 0, "early_stopping": False}

_make_ratings = functools.cache(lambda: workloads.make_ratings(2_000_000))
_make_clicks = functools.cache(lambda: workloads.make_clicks(300_000, test_row_count=1000))
_make_plays = functools.cache(lambda: workloads.make_skewed_plays(30_000, 20_000, 1_000_000))


def _make_events(row_count: int) -> pd.DataFrame:
    ratings = _make_ratings()
    return pd.DataFrame(workloads.convert_to_events(ratings.X[:row_count], ratings.y[:row_count]))


def _prepare_fit(model: object, *data: object) -> Callable[[], object]:
    return functools.partial(model.fit, *data)


def _prepare_scoring() -> Callable[[], object]:
    X, y, *_ = _make_clicks()
    model = inshi.FMClassifier(16, solver="sgd", max_iter=1, **_OPTIONS).fit(X, y)
    return lambda: [model.predict_proba(X) for _ in range(5)]


def _prepare_recommending(is_batch: bool) -> Callable[[], object]:
    model = inshi.ImplicitALS(n_factors=64, max_iter=1, **_OPTIONS).fit(_make_plays())
    if is_batch:
        return lambda: model.recommend(model.user_ids_, 10)
    return lambda: [model.recommend(user, 10) for user in range(1000)]


def _prepare_encoding() -> Callable[[], object]:
    frame = _make_events(2_000_000)[["user", "item"]].astype(str).astype("string[pyarrow]")
    return lambda: inshi.Encoder(n_jobs=THREAD_COUNT).fit_transform(frame)


def _prepare_row_prediction() -> Callable[[], object]:
    events = _make_events(50_000)
    y = events.pop("rating")
    model = inshi.FMRegressor(solver="sgd", max_iter=1, **_OPTIONS).fit(events, y)
    row = events[:1]
    return lambda: [model.predict(row) for _ in range(200)]


def _prepare_command(is_csv: bool) -> Callable[[], object]:
    if is_csv:
        _make_events(2_000_000).to_csv("data", index=False)
    else:
        X, y, *_ = _make_ratings()
        dump_svmlight_file(X[:1_000_000], y[:1_000_000], "data")
    options = "--model fm --solver sgd --max-iter 5 --early-stopping false --out model"
    command = [sys.executable, "-m", "inshi", "fit", "data", *options.split()]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def _prepare_path(
    make_problem: Callable[[], tuple[np.ndarray, np.ndarray]],
) -> Callable[[], object]:
    X, y = make_problem()
    return lambda: inshi.lasso_path(X, y, fit_intercept=True, n_jobs=THREAD_COUNT)


#: Each builds its input, and returns the call to time.
_JOBS: dict[str, Callable[[], Callable[[], object]]] = {
    "SGD on ratings": lambda: _prepare_fit(
        inshi.FMRegressor(32, solver="sgd", max_iter=10, **_OPTIONS), *_make_ratings()[:2]
    ),
    "SGD on clicks": lambda: _prepare_fit(
        inshi.FMClassifier(16, solver="sgd", max_iter=4, **_OPTIONS), *_make_clicks()[:2]
    ),
    "Field-aware machine": lambda: _prepare_fit(
        inshi.FFMClassifier(4, max_iter=1, **_OPTIONS), *_make_clicks()[:2]
    ),
    "libsvm to a saved model": lambda: _prepare_command(is_csv=False),
    "CSV to a saved model": lambda: _prepare_command(is_csv=True),
    "Gibbs sampling": lambda: _prepare_fit(
        inshi.BiasedMF(solver="mcmc", max_iter=10, **_OPTIONS), _make_events(1_000_000)
    ),
    "Gibbs sampling with histories": lambda: _prepare_fit(
        inshi.SVDpp(solver="mcmc", max_iter=5, **_OPTIONS), _make_events(100_000)
    ),
    "Implicit ALS": lambda: _prepare_fit(
        inshi.ImplicitALS(n_factors=64, max_iter=5, **_OPTIONS), _make_plays()
    ),
    "BPR": lambda: _prepare_fit(
        inshi.FMRanker(n_factors=64, loss="bpr", max_iter=3, **_OPTIONS), _make_plays()
    ),
    "NMF": lambda: _prepare_fit(
        inshi.NMF(n_factors=32, missing="zero", max_iter=5, **_OPTIONS), _make_plays()
    ),
    "Top 10 for every user": lambda: _prepare_recommending(is_batch=True),
    "Top 10 for one user, 1,000 times": lambda: _prepare_recommending(is_batch=False),
    "Scoring an FM": _prepare_scoring,
    "Predicting one raw row, 200 times": _prepare_row_prediction,
    "Encoding string ids": _prepare_encoding,
    "Lasso path on wide data": lambda: _prepare_path(linear_workloads.make_wide_problem),
    "Lasso path on tall data": lambda: _prepare_path(linear_workloads.make_tall_problem),
}


def _serve_requests() -> None:
    """Time the job that each line of standard input names."""
    prepare_job = functools.lru_cache(maxsize=1)(lambda name: _JOBS[name]())
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        for line in sys.stdin:
            print(measure_best_seconds(prepare_job(line.strip()), 1), flush=True)


def _start_process(environment: dict[str, str]) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )


def _time_job(process: subprocess.Popen[str], name: str) -> float:
    print(name, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main() -> None:
    if "INSHI_BASELINE" not in os.environ:
        print("\nbaseline_speed is skipped: INSHI_BASELINE is not set")
        return
    baseline_path = {"PYTHONPATH": os.path.abspath(os.environ["INSHI_BASELINE"])}
    rows = []
    with _start_process({}) as current, _start_process(baseline_path) as baseline:
        for name in _JOBS:
            rounds = [
                (_time_job(current, name), _time_job(baseline, name)) for _ in range(_ROUND_COUNT)
            ]
            seconds, baseline_seconds = np.min(rounds, axis=0)
            ratio = seconds / baseline_seconds
            rows.append([name, f"{seconds:.3f}", f"{baseline_seconds:.3f}", f"{ratio:.2f}"])
    header = ["Job", "This build, s", "Baseline, s", "Time ratio"]
    print_table(f"Whole calls, the best of {_ROUND_COUNT}", header, rows)


if __name__ == "__main__":
    _serve_requests()
