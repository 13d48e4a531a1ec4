"""Undoes a side effect of ``OMP_PROC_BIND`` and ``OMP_PLACES`` on the importing thread."""

import os

_BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY")


def _get_cpu_sets(library_path: str) -> list[set[int]]:
    """Return the CPUs of each OpenMP "place" of a loaded runtime."""
    import ctypes  # deferred, because few processes bind their threads

    runtime = ctypes.CDLL(library_path)
    cpu_sets = []
    for index in range(runtime["omp_get_num_places"]()):
        cpus = (ctypes.c_int * runtime["omp_get_place_num_procs"](index))()
        runtime["omp_get_place_proc_ids"](index, cpus)
        cpu_sets.append(set(cpus))
    return cpu_sets


def restore_cpu_affinity() -> None:
    """If an OpenMP runtime has bound this thread to its first CPU set, allow it all of them.

    A runtime binds the thread that loads it. Whatever then reads or inherits the affinity mask
    sees one set: joblib, Arrow, and another runtime, such as scikit-learn's or ours.
    """
    if not hasattr(os, "sched_setaffinity") or os.environ.keys().isdisjoint(_BINDING_VARIABLES):
        return
    import threadpoolctl  # type: ignore[import-untyped]

    for library in threadpoolctl.ThreadpoolController().select(user_api="openmp").info():
        cpu_sets = _get_cpu_sets(library["filepath"])
        if cpu_sets and os.sched_getaffinity(0) == cpu_sets[0]:
            os.sched_setaffinity(0, set().union(*cpu_sets))
