"""Helpers for every job. Jobs run in the peers' environments, so this must not import inshi."""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace


def read_options() -> SimpleNamespace:
    return SimpleNamespace(**json.loads(sys.argv[1]))


def report_metrics(**metrics: object) -> None:
    print(f"\n{json.dumps(metrics)}")


def measure_best_seconds(call: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def _read_memory_bytes(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure_call(call: Callable[[], object]) -> dict[str, float]:
    """Return the call's time, and its increase of peak resident memory in bytes (Linux only)."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    initial_bytes = _read_memory_bytes("VmRSS")
    seconds = measure_best_seconds(call, 1)
    return {"seconds": seconds, "memory": _read_memory_bytes("VmHWM") - initial_bytes}
