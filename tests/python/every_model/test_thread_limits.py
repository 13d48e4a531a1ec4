"""The default thread count under OpenMP's binding variables."""

import os
import subprocess
import sys

import pytest

from inshi._utils import resolve_thread_count


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="there are no affinity masks")
@pytest.mark.parametrize(
    ("variables", "modules"),
    [({"OMP_PROC_BIND": "true"}, "inshi, sklearn"), ({"OMP_PLACES": "threads"}, "sklearn, inshi")],
)
def test_binding_does_not_reduce_the_thread_count(variables, modules):
    script = f"import {modules}, inshi._utils; print(inshi._utils.resolve_thread_count())"
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables)
    assert int(output) == resolve_thread_count()
