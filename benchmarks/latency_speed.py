"""The fixed costs of small requests: starting a command, and predicting for a row of a frame.

Rows are timed beside the build that INSHI_BASELINE names, as in `baseline_speed`. Run as a script,
this file times them with the build that it imports.
"""

import functools
import json
import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import inshi
import workloads
from harness import THREAD_COUNT, WORK_DIRECTORY, print_table
from jobs.job import measure_best_seconds

_ROUND_COUNT = 5
_SECONDS_PER_ROUND = 0.05
_WIDE_COLUMN_COUNT = 5000
_OPTIONS = {"n_jobs": THREAD_COUNT, "random_state": 0, "verbose": False}


def _make_mixed_frame(row_count: int) -> pd.DataFrame:
    """Return 25 columns: strings, floats, integers, a flag and a time."""
    random = np.random.default_rng(0)
    columns: dict[str, Any] = {}
    for index in range(10):
        columns[f"category{index}"] = [f"id{code}" for code in random.zipf(1.5, row_count) % 999]
    for index in range(8):
        columns[f"amount{index}"] = random.normal(size=row_count)
    for index in range(5):
        columns[f"count{index}"] = random.poisson(20, row_count)
    columns["flag"] = random.random(row_count) < 0.5
    columns["time"] = pd.to_datetime(
        1_700_000_000 + random.integers(10**7, size=row_count), unit="s"
    )
    return pd.DataFrame(columns)


def _measure_call_seconds(call: Callable[[], object]) -> float:
    call_count = 1 + int(_SECONDS_PER_ROUND / measure_best_seconds(call, 2))
    return min(timeit.repeat(call, number=call_count, repeat=3)) / call_count


def _measure_rows() -> dict[str, float]:
    frame = _make_mixed_frame(2000)
    labels = frame["amount0"] > 0
    record = frame[:1].to_dict("records")[0]
    sgd = inshi.FMClassifier(solver="sgd", max_iter=2, **_OPTIONS).fit(frame, labels)
    mcmc = inshi.FMRegressor(solver="mcmc", max_iter=40, **_OPTIONS).fit(frame, labels)
    pandas_row = frame[:1]
    pandas_rows = frame[:10]
    polars_row = pl.DataFrame([record])

    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(200, _WIDE_COLUMN_COUNT)))
    wide = wide.add_prefix("x")
    targets = wide["x0"]
    wide_fm = inshi.FMRegressor(solver="sgd", max_iter=1, early_stopping=False, **_OPTIONS)
    fit_seconds = measure_best_seconds(lambda: wide_fm.fit(wide, targets), 1)
    wide_row = wide[:1]
    ridge = inshi.Ridge().fit(wide, targets)
    wide_record = wide_row.to_dict("records")[0]
    calls = {
        "A dict of 25 mixed columns, SGD, `predict_proba`": lambda: sgd.predict_proba(record),
        "… MCMC with 32 draws, `predict`": lambda: mcmc.predict(record),
        "… as a pandas frame, SGD": lambda: sgd.predict_proba(pandas_row),
        "… as a Polars frame, SGD": lambda: sgd.predict_proba(polars_row),
        "… 10 rows of pandas, SGD": lambda: sgd.predict_proba(pandas_rows),
        "A pandas row of 5,000 columns, FM": lambda: wide_fm.predict(wide_row),
        "… `Ridge`": lambda: ridge.predict(wide_row),
        "… as a dict, `Ridge`": lambda: ridge.predict(wide_record),
    }
    seconds = {title: _measure_call_seconds(call) for title, call in calls.items()}
    return seconds | {"Fitting an FM on 200 such rows": fit_seconds}


def compare_rows() -> None:
    environments = os.environ, os.environ | {"PYTHONPATH": os.environ["INSHI_BASELINE"]}
    current, baseline = (
        json.loads(subprocess.check_output([sys.executable, __file__], env=environment))
        for environment in environments
    )
    rows = [
        [
            title,
            f"{1e6 * seconds:,.0f}",
            f"{1e6 * baseline[title]:,.0f}",
            f"{baseline[title] / seconds:.1f}×",
        ]
        for title, seconds in current.items()
    ]
    print_table("Microseconds for a call", ["", "inshi", "Baseline", "Ratio"], rows)


def compare_commands() -> None:
    events = pd.DataFrame(workloads.make_string_events(20_000))
    inshi.ImplicitALS(n_factors=32, max_iter=2, **_OPTIONS).fit(events).save(WORK_DIRECTORY / "als")
    frame = _make_mixed_frame(2000)
    model = inshi.FMClassifier(solver="sgd", max_iter=2, **_OPTIONS).fit(
        frame, frame["amount0"] > 0
    )
    model.save(WORK_DIRECTORY / "fm")
    frame[:100].to_csv(WORK_DIRECTORY / "rows.csv", index=False)

    commands = {"import sklearn.base": ["-c", "import sklearn.base"]}
    for arguments in (
        "info fm",
        f"recommend als --user {events['user'][0]}",
        "predict fm rows.csv",
        f"recommend als --similar-to {events['item'][0]}",
    ):
        commands[f"inshi {arguments}"] = ["-m", "inshi", *arguments.split()]

    def run_python(arguments: list[str]) -> None:
        command = [sys.executable, *arguments]
        subprocess.run(command, cwd=WORK_DIRECTORY, check=True, capture_output=True)

    rounds = [
        [
            timeit.timeit(functools.partial(run_python, command), number=1)
            for command in commands.values()
        ]
        for _ in range(_ROUND_COUNT)
    ]
    best_seconds = np.min(rounds, axis=0)
    rows = [
        [f"`{title}`", f"{seconds:.2f}", f"{seconds / best_seconds[0]:.2f}"]
        for title, seconds in zip(commands, best_seconds, strict=True)
    ]
    print_table("A whole process", ["", "Seconds", "Ratio"], rows)


def main() -> None:
    compare_commands()
    if "INSHI_BASELINE" in os.environ:
        compare_rows()


if __name__ == "__main__":
    print(json.dumps(_measure_rows()))
