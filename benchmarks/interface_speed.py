"""The same end-to-end calls through each interface, from a CSV file of skewed string ids."""

import json
import subprocess
import sys
from typing import Any

import pandas as pd

import inshi
import workloads
from harness import THREAD_COUNT, WORK_DIRECTORY, build_cpp_program, print_table
from jobs.job import measure_best_seconds

RANK = 37
EPOCHS = 3
QUERY_COUNT = 1000
REPEATS = 2
#: Each model's class, and its options in addition to the common ones.
MODELS = {
    "biased-mf": (inshi.BiasedMF, {"solver": "als"}),
    "implicit-als": (inshi.ImplicitALS, {}),
    "fm-ranker": (inshi.FMRanker, {}),
}
COMMON_OPTIONS = {
    "n_factors": RANK,
    "max_iter": EPOCHS,
    "early_stopping": False,
    "n_jobs": THREAD_COUNT,
}
EVENTS_PATH, USERS_PATH, MODEL_PATH = (
    WORK_DIRECTORY / f"end_to_end.{suffix}" for suffix in ("csv", "users.csv", "inshi")
)


def _time_python(name: str) -> list[float]:
    estimator, options = MODELS[name]
    calls = (
        lambda: (
            estimator(**COMMON_OPTIONS, **options, verbose=False)
            .fit(inshi.read_table(EVENTS_PATH))
            .save(MODEL_PATH)
        ),
        lambda: inshi.load(MODEL_PATH).predict(inshi.read_table(EVENTS_PATH)),
        lambda: inshi.load(MODEL_PATH).recommend(inshi.read_table(USERS_PATH)),
    )
    return [measure_best_seconds(call, REPEATS) for call in calls]


def _time_command_line(name: str) -> list[float]:
    def time_command(*arguments: Any) -> float:
        command = [sys.executable, "-m", "inshi", *map(str, arguments)]
        return measure_best_seconds(
            lambda: subprocess.run(command, check=True, capture_output=True), REPEATS
        )

    options = COMMON_OPTIONS | MODELS[name][1]
    flags = (f"--{option.replace('_', '-')}={value}" for option, value in options.items())
    return [
        time_command("fit", EVENTS_PATH, "--model", name, "--out", MODEL_PATH, *flags),
        time_command("predict", MODEL_PATH, EVENTS_PATH),
        time_command("recommend", MODEL_PATH, "--users", USERS_PATH),
    ]


def _time_cpp(name: str) -> list[float]:
    arguments = (
        build_cpp_program("end_to_end"),
        name,
        EVENTS_PATH,
        RANK,
        EPOCHS,
        THREAD_COUNT,
        QUERY_COUNT,
    )
    return json.loads(subprocess.check_output(list(map(str, arguments)), cwd=WORK_DIRECTORY))


def main() -> None:
    rows = []
    for count in (20_000, 2_000_000):
        events = pd.DataFrame(workloads.make_string_events(count))
        events.to_csv(EVENTS_PATH, index=False)
        events[["user"]][:QUERY_COUNT].to_csv(USERS_PATH, index=False)
        for name in MODELS:
            calls = zip(_time_python(name), _time_command_line(name), _time_cpp(name), strict=True)
            cells = (" / ".join(f"{elapsed:.2g}" for elapsed in call) for call in calls)
            rows.append([f"{name}, {count:,} events", *cells])
    header = ["", "Fit and save", "Load and predict", f"Load, and {QUERY_COUNT:,} lists"]
    print_table("Seconds through Python / the command line / C++", header, rows)
