"""Resolves `n_jobs` to a thread count, and keeps the threads in one team during a call."""

import functools
import os
import sys
from collections.abc import Callable
from numbers import Integral
from typing import Any, cast

from inshi import _core
from inshi._utils._affinity import restore_cpu_affinity

MAX_THREADS = 1024


@functools.cache
def _count_usable_cores() -> int:
    """Unlike OpenMP's count, this respects a container's CPU quota."""
    import joblib

    restore_cpu_affinity()
    return int(joblib.cpu_count())


def _get_thread_limit() -> int:
    """In a Dask task, OMP_NUM_THREADS defaults to 1, even if no nanny has set it."""
    limit = min(_core.thread_limit(), _count_usable_cores())
    task_state = getattr(sys.modules.get("distributed.utils"), "thread_state", None)
    if not hasattr(task_state, "execution_state"):
        return limit
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return min(limit, int(requested) if requested.isdecimal() else 1)


def resolve_thread_count(n_jobs: int | None = None) -> int:
    """None and -1 give OpenMP's thread limit, -2 one thread fewer, and so on."""
    if n_jobs is None:
        n_jobs = -1
    if not isinstance(n_jobs, (int, Integral)) or n_jobs == 0 or n_jobs > MAX_THREADS:
        raise ValueError(f"n_jobs must be None, negative, or 1 to {MAX_THREADS}, got {n_jobs!r}")
    if n_jobs > 0:
        return int(n_jobs)
    return max(1, _get_thread_limit() + 1 + int(n_jobs))


def run_in_team[Result](function: Callable[[], Result], thread_count: int) -> Result:
    """Call `function` inside one OpenMP region, which all its calls of the core then share.

    Each region ends in a barrier, which takes milliseconds if another process has one of the cores.
    """
    return cast(Result, _core.run_in_team(function, thread_count))


def with_thread_team[Method: Callable[..., Any]](method: Method) -> Method:
    """Runs `method` by `run_in_team`, with the `n_jobs` of its first argument."""

    @functools.wraps(method)
    def call_in_team(model: Any, *args: Any, **kwargs: Any) -> Any:
        thread_count = resolve_thread_count(model.n_jobs)
        return run_in_team(functools.partial(method, model, *args, **kwargs), thread_count)

    return cast(Method, call_in_team)
