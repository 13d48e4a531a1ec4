"""Threads, interrupts and fork."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from inshi import FMRegressor, simd_levels
from planted import NOISE, compute_rmse, make_fields

#: Long enough to distinguish a hang from a slow host.
TIMEOUT_SECONDS = 60
SOLVERS = ["sgd", "als", "mcmc"]
IMPORT_DIRECTORIES = [
    str(Path(__file__).parents[1] / "support"),
    str(Path(__file__).parents[3] / "benchmarks"),
]
SETUP = f"""
import os, sys; sys.path[:0] = {IMPORT_DIRECTORIES}
import inshi, planted
X, y = planted.make_fields(200_000)
"""


def run_script(script, prelude="", **environment):
    command = [sys.executable, "-c", prelude + SETUP + script]
    process = subprocess.run(
        command,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    return process.stdout.strip() or process.stderr


@pytest.mark.parametrize(("row_count", "field_count"), [(1_500_000, 2), (350_000, 12)])
def test_any_thread_count_trains_accurately_and_reproducibly(row_count, field_count):
    (X, y), (X_test, y_test) = (
        make_fields(row_count, field_count, 500),
        make_fields(9000, field_count, 500, seed=1),
    )
    for thread_count in (1, 2, 8, 32):
        model = FMRegressor(
            4, max_iter=8, early_stopping=False, n_jobs=thread_count, random_state=0
        )
        predicted = model.fit(X, y).predict(X_test)
        assert compute_rmse(predicted, y_test) < 1.06 * NOISE
        assert_array_equal(model.fit(X, y).predict(X_test), predicted)


def test_another_seed_gives_another_model():
    first, second = (FMRegressor(random_state=seed).fit(*make_fields()) for seed in (0, 1))
    assert not np.allclose(first.factors_, second.factors_)


def test_sigint_interrupts_a_fit():
    script = f"""
import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
signal_start = lambda record: record["epoch"] == 1 and print(flush=True)
for solver in {SOLVERS}:
    model = inshi.FMRegressor(solver=solver, max_iter=10**9, early_stopping=False)
    try:
        model.fit(X, y, callbacks=signal_start)
    except KeyboardInterrupt:
        print("interrupted", solver, flush=True)
"""
    # The alarm ends a child that ignores the signal.
    command = [
        sys.executable,
        "-c",
        f"import signal; signal.alarm({TIMEOUT_SECONDS})" + SETUP + script,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        for solver in SOLVERS:
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == f"interrupted {solver}\n"


def test_a_forked_child_can_use_threads():
    script = f"""
for solver in {SOLVERS}:
    model = inshi.FMRegressor(solver=solver, max_iter=2, early_stopping=False, random_state=0)
    expected = model.set_params(n_jobs=2).fit(X, y).predict(X)
    if os.fork() == 0:
        os._exit(7 if (model.fit(X, y).predict(X) == expected).all() else 1)
    print(os.waitstatus_to_exitcode(os.wait()[1]), (model.predict(X) == expected).all(), flush=True)
"""
    assert run_script(script).splitlines() == ["7 True"] * len(SOLVERS)


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="counts Linux threads"
)
def test_threadpoolctl_limits_the_threads():
    script = """
import threadpoolctl
def count_new_threads():
    before = len(os.listdir("/proc/self/task"))
    model.fit(X, y).predict(X)
    return len(os.listdir("/proc/self/task")) - before
model = inshi.FMRegressor(max_iter=2, early_stopping=False)
with threadpoolctl.threadpool_limits(1):
    print(count_new_threads())
print(count_new_threads())
"""
    assert run_script(script, OMP_NUM_THREADS="2").split() == ["0", "1"]


@pytest.mark.parametrize("order", ["inshi, numpy, sklearn", "numpy, sklearn, inshi"])
def test_other_libraries_threads_coexist_with_ours(order):
    """A repaired wheel has its own OpenMP runtime, as scikit-learn's has."""
    script = """
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
table = numpy.random.default_rng(0).random((2000, 300))
model = inshi.FMRegressor(max_iter=2, early_stopping=False, n_jobs=2, random_state=0)
expected = model.fit(X, y).predict(X)
KMeans(4, max_iter=3, random_state=0).fit(table @ table[:300].T)
print((model.fit(X, y).predict(X) == expected).all())
with threadpool_limits(3, "openmp"):
    print(inshi._core.thread_limit())
print(inshi._core.thread_limit(), flush=True)
if os.fork() == 0:
    os._exit(7 if (model.fit(X, y).predict(X) == expected).all() else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_script(script, f"import {order}", OMP_NUM_THREADS="2").split() == [
        "True",
        "3",
        "2",
        "7",
    ]


def test_environment_variable_selects_the_instruction_set():
    command = [sys.executable, "-c", "import inshi; print(inshi.simd_level())"]
    environment = os.environ | {"INSHI_SIMD": simd_levels()[0]}
    assert subprocess.check_output(command, env=environment, text=True).strip() == simd_levels()[0]
