"""Estimates how much faster a whole fit can be on more cores than this host has.

The fit runs on one thread, with its work divided for many, and the core records each task's CPU
time. The estimate replays every loop's tasks on that many threads, and adds all time outside the
loops, Python's included. It ignores memory bandwidth and the movement of cache lines between cores.

``python core_scaling.py "LassoCV, tall" 16`` shows where one fit would spend its time.
"""

import heapq
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from default_fits import LARGE_FITS, Fit
from harness import print_table
from inshi import _core
from jobs.job import measure_best_seconds
from real_data import get_data_directory

#: To start and join a loop, a cache line passes through every thread.
_LOOP_SECONDS_PER_THREAD = 0.125e-6


class Estimate(NamedTuple):
    #: Each counter's key is the mangled type of a loop's task function.
    serial_seconds_before: Counter[str]
    parallel_seconds: Counter[str]
    task_seconds: Counter[str]
    loop_counts: Counter[str]

    @property
    def seconds(self) -> float:
        return self.serial_seconds_before.total() + self.parallel_seconds.total()


def compute_makespan(task_seconds: Sequence[float], thread_count: int) -> float:
    """Return when the last task ends, if each goes in turn to the thread that is free first."""
    end_times = [0.0] * thread_count
    for seconds in task_seconds:
        heapq.heapreplace(end_times, end_times[0] + seconds)
    return max(end_times)


def estimate_fit(fit: Fit, thread_count: int) -> Estimate:
    _core.start_task_recording()
    previous_end = time.process_time()
    try:
        fit(thread_count)
        fit_end = time.process_time()
    finally:
        loops = _core.stop_task_recording()
    estimate = Estimate(Counter(), Counter(), Counter(), Counter())
    for loop in loops:
        name, tasks = loop.function_type, loop.task_seconds
        overhead = _LOOP_SECONDS_PER_THREAD * loop.thread_count if len(tasks) > 1 else 0
        estimate.serial_seconds_before[name] += loop.start_seconds - previous_end
        estimate.parallel_seconds[name] += compute_makespan(tasks, loop.thread_count) + overhead
        estimate.task_seconds[name] += sum(tasks)
        estimate.loop_counts[name] += 1
        previous_end = loop.start_seconds + sum(tasks)
    estimate.serial_seconds_before["the end"] += fit_end - previous_end
    return estimate


def measure_one_thread_seconds(fit: Fit) -> float:
    start = time.process_time()
    fit(1)
    return time.process_time() - start


def _demangle(function_type: str) -> str:
    """Return the function that contains a loop. GCC marks a file-local type with an asterisk."""
    command = ["c++filt", "--types", function_type.lstrip("*")]
    name = subprocess.check_output(command, text=True).replace("(anonymous namespace)::", "")
    return name.replace("inshi::", "").removeprefix("runtime::").partition("(")[0].strip()[:70]


def print_profile(fit: Fit, thread_count: int, row_count: int = 12) -> None:
    """Print the estimate, and the loops and serial gaps that contribute most to it."""
    estimate = estimate_fit(fit, thread_count)
    costs = estimate.serial_seconds_before + estimate.parallel_seconds
    columns = (estimate.serial_seconds_before, estimate.parallel_seconds, estimate.task_seconds)
    rows = [
        [
            _demangle(name),
            *(f"{1000 * column[name]:.1f}" for column in columns),
            str(estimate.loop_counts[name]),
        ]
        for name, _ in costs.most_common(row_count)
    ]
    serial_seconds = estimate.serial_seconds_before.total()
    print_table(
        f"{estimate.seconds:.3f} s on {thread_count} threads, {serial_seconds:.3f} s of it serial; "
        f"{serial_seconds + estimate.task_seconds.total():.3f} s of CPU time",
        ["Loop", "Serial before it, ms", "Parallel, ms", "Its tasks' sum, ms", "Calls"],
        rows,
    )


def _measure_row(name: str) -> list[str]:
    fit = LARGE_FITS[name]()
    two_thread_seconds = measure_best_seconds(lambda: fit(2), 1)
    seconds = measure_one_thread_seconds(fit)
    estimates = (estimate_fit(fit, thread_count).seconds for thread_count in (2, 16, 64))
    speedups = (f"{seconds / divisor:.1f}×" for divisor in (two_thread_seconds, *estimates))
    return [name, f"{seconds:.2f}", *speedups]


def main() -> None:
    skipped_workloads = () if get_data_directory() else ("Gowalla", "MovieLens 1M")
    names = [name for name in LARGE_FITS if not name.endswith(skipped_workloads)]
    print_table(
        "Speed-up of a whole default fit. The estimates ignore memory bandwidth",
        ["Fit", "One thread, s", "2, measured", "2, estimated", "16, estimated", "64, estimated"],
        [_measure_row(name) for name in names],
    )


if __name__ == "__main__":
    selected_fit = LARGE_FITS[sys.argv[1]]()
    print(f"{measure_one_thread_seconds(selected_fit):.3f} s on one thread")
    for argument in sys.argv[2:]:
        print_profile(selected_fit, int(argument))
