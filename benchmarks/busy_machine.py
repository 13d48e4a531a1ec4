"""Whole default fits that share the cores with a busy process, or with a second such fit.

Run as a script, this file is the second fit: it repeats the fit that its argument names.
"""

import contextlib
import signal
import subprocess
import sys
from collections.abc import Iterator

import numpy as np

from default_fits import SMALL_FITS, Fit
from harness import print_table
from jobs.job import measure_best_seconds

_ROUND_COUNT = 5
_BUSY_LOOP = ["-c", "print(flush=True)\nwhile True: pass"]


@contextlib.contextmanager
def _start_paused(arguments: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    """Run Python until it prints a line, which it does when it begins its work."""
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGSTOP)
            yield process
        finally:
            process.kill()


def _time_fit(fit: Fit, n_jobs: int | None) -> float:
    return measure_best_seconds(lambda: fit(n_jobs), 1)


def _time_beside(fit: Fit, neighbor: subprocess.Popen[bytes]) -> float:
    neighbor.send_signal(signal.SIGCONT)
    seconds = _time_fit(fit, None)
    neighbor.send_signal(signal.SIGSTOP)
    return seconds


def _measure_row(name: str) -> list[str]:
    fit = SMALL_FITS[name]()
    with _start_paused(_BUSY_LOOP) as busy_loop, _start_paused([__file__, name]) as second_fit:
        # The conditions alternate, so that each sees the same load on the host.
        rounds = [
            (
                _time_fit(fit, 1),
                _time_fit(fit, None),
                _time_beside(fit, busy_loop),
                _time_beside(fit, second_fit),
            )
            for _ in range(_ROUND_COUNT)
        ]
    # The best time would reward a lucky assignment of threads to cores.
    one_thread_seconds, *times = np.median(rounds, axis=0)
    ratios = (f"{seconds / one_thread_seconds:.2f}" for seconds in times)
    return [name, f"{one_thread_seconds:.2f}", *ratios]


def main() -> None:
    print_table(
        "Time at the default n_jobs, over the time of one thread on an idle machine",
        ["Fit", "One thread, s", "Idle", "Beside a busy process", "Beside the same fit"],
        [_measure_row(name) for name in SMALL_FITS],
    )


if __name__ == "__main__":
    repeated_fit = SMALL_FITS[sys.argv[1]]()
    repeated_fit(None)
    print(flush=True)
    while True:
        repeated_fit(None)
