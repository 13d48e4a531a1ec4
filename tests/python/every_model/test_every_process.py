"""Fork and SIGINT, for the engines that test_runtime.py does not cover."""

from test_runtime import run_script

SETUP = """
import signal, threading, numpy as np
from families import *
log = make_log(*planted.make_positives(1000, 1200, 10).to_numpy().T)
X, y = planted.make_regression(3000, 200)
NAMES = ["ffm-regressor", "biased-mf-als", "svdpp", "nmf-of-counts", "implicit-als", *RANKERS]

def fit_model(name, **options):
    model = make_model(name, n_jobs=2, early_stopping=False, **options)
    if name in RECOMMENDERS:
        return model.fit(log)
    return model.fit(X if name in LINEAR else X[:, :9], y)
"""


def test_a_forked_child_trains_and_recommends_with_threads():
    script = """
def compute_outputs(name):
    if name in LINEAR:
        return fit_model(name).coef_
    model = fit_model(name, max_iter=2)
    return model.recommend(make_queries(range(1000))).score if name in RECOMMENDERS else model.coef_

for name in [*NAMES, "lasso-cv", "ridge-cv"]:
    expected = compute_outputs(name)
    if os.fork() == 0:
        os._exit(7 if np.array_equal(compute_outputs(name), expected) else 1)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
    assert run_script(SETUP + script).split() == ["7"] * 10


def test_sigint_interrupts_each_engine():
    script = """
signal.signal(signal.SIGINT, signal.default_int_handler)
folds = [(np.arange(2900), np.arange(2900, 3000))] * 5000
for name in [*NAMES, "lasso-cv", "ridge-cv"]:
    long_search = {"cv": folds, "alphas": np.geomspace(1, 1e-4, 300)} if name in LINEAR else {}
    threading.Timer(0.15, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        fit_model(name, max_iter=10**9, **long_search)
    except KeyboardInterrupt:
        print("interrupted")
"""
    assert run_script(SETUP + script).split() == ["interrupted"] * 10
