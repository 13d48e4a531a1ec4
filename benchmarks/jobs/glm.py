"""Times one tool on one job, and saves its solutions. A run past the timeout kills it."""

import os
import signal
import subprocess
import warnings
from pathlib import Path

import glm_solvers
import numpy as np
from glm_problem import GlmProblem
from job import measure_best_seconds, measure_call, read_options, report_metrics
from scipy import sparse

warnings.simplefilter("ignore")
options = read_options()
directory = Path(options.directory)
problem = GlmProblem.load(directory)
alphas = np.array(options.alphas)


def run_glmnet():
    """Return the seconds and the solutions of R's glmnet, which reads its arrays from raw files."""
    X = sparse.csc_matrix(problem.X) if sparse.issparse(problem.X) else None
    arrays = {
        "y": problem.y,
        "weights": problem.weights,
        "events": problem.events,
        "alphas": alphas,
    }
    arrays |= (
        {"values": problem.X.T}
        if X is None
        else {"values": X.data, "indices": X.indices, "offsets": X.indptr}
    )
    for name, array in arrays.items():
        np.asarray([] if array is None else array, np.float64).tofile(directory / f"{name}.bin")
    script = Path(__file__).with_name("glmnet.R")
    arguments = [directory, problem.family, options.job, options.timeout]
    run = subprocess.run(
        [os.environ.get("INSHI_RSCRIPT", "Rscript"), script, *map(str, arguments)],
        stdout=subprocess.PIPE,
    )
    if run.returncode == -signal.SIGALRM:
        signal.raise_signal(signal.SIGALRM)
    run.check_returncode()
    if options.job == "cv":
        return float(run.stdout), None
    solutions = np.fromfile(directory / "solutions.bin").reshape(
        -1, len(alphas), problem.X.shape[1] + 1
    )
    return float(run.stdout), (solutions[:, :, 1:].swapaxes(0, 1), solutions[:, :, 0].T)


def run_python_tool():
    """Return the seconds, the solutions and the added memory."""
    frame_path = directory / "frame.parquet"
    frame = None
    if frame_path.exists() and options.tool in ("inshi", "glum"):
        import pandas as pd

        frame = pd.read_parquet(frame_path)
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="float"), "category"))
    prepare = getattr(glm_solvers, f"prepare_{options.tool}")
    solve = prepare(problem._replace(frame=frame), alphas, options.job, options.tool_threads)
    results = []
    signal.setitimer(signal.ITIMER_REAL, options.timeout)
    first_run = measure_call(lambda: results.append(solve()))
    signal.setitimer(signal.ITIMER_REAL, 0)
    seconds = first_run["seconds"]
    if seconds < 2:
        seconds = min(seconds, measure_best_seconds(solve, 3 if seconds < 0.7 else 1))
    return seconds, results[0], first_run["memory"]


seconds, solutions, memory = (*run_glmnet(), 0) if options.tool == "glmnet" else run_python_tool()
if solutions is not None:
    np.savez(
        directory / "solutions.npz",
        coefs=solutions[0][options.checked],
        intercepts=solutions[1][options.checked],
    )
report_metrics(seconds=seconds, memory=memory)
