"""Generalized linear models compared with the fastest peer for each job, at their objectives."""

import signal
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

import inshi
from glm_workloads import WORKLOADS
from harness import THREAD_COUNT, WORK_DIRECTORY, JobError, print_table, run_job
from jobs.glm_problem import TWEEDIE_POWER, GlmProblem

ENVIRONMENTS = {"adelie": "adelie", "glum": "glum", "skglm": "lasso"}
#: adelie's second thread slows some jobs, so it is also run with one.
SERIAL_ADELIE = "adelie, one thread"
_DENSE_LOGISTIC_PEERS = ["glmnet", SERIAL_ADELIE, "adelie", "skglm", "glum", "sklearn"]
#: The peers that can fit each workload, with the likeliest to be fastest first. adelie's
#: multinomial model has another penalty, and glum runs out of memory on wide, sparse data.
PEERS = {
    "newsgroups": ["adelie", "glmnet", "skglm", "sklearn"],
    "wide": ["adelie", "glmnet", "skglm", "sklearn"],
    "tall": ["adelie", "glmnet", "glum", "skglm", "sklearn"],
    "poisson": ["adelie", "glum", "glmnet", "sklearn"],
    "tweedie": ["glum", "sklearn"],
    "r8": ["glmnet", "sklearn"],
    "cox": ["adelie", "glmnet", "skglm"],
    "groups": ["adelie"],
    "small": _DENSE_LOGISTIC_PEERS,
    "correlated": _DENSE_LOGISTIC_PEERS,
    "flat": ["glmnet", SERIAL_ADELIE, "adelie", "skglm"],
    "thin": ["glmnet", "adelie", "glum", "sklearn"],
    "wide cox": [SERIAL_ADELIE, "adelie", "glmnet"],
}
RELATIVE_ALPHAS = {
    "path": np.geomspace(1, 0.01, 100),
    "fit": np.array([0.05]),
    "cv": np.geomspace(1, 0.01, 100),
}
#: A peer is stopped at this multiple of inshi's time, or a little after the fastest peer's.
MAX_RATIO = {"path": 10, "fit": 10, "cv": 5}
#: Allows for the imports and the page faults of a first run.
TIMEOUT_MARGIN_SECONDS = 1.5
HEADER = ["Job", "inshi", "Fastest peer", "Ratio", "Objective − peer's", "Memory ÷ X"]


class Measurement(NamedTuple):
    seconds: float
    memory: float
    #: At every eleventh α. Cross-validation has none.
    objectives: np.ndarray


def save_problem(name: str) -> tuple[Path, GlmProblem]:
    directory = WORK_DIRECTORY / "glm" / name
    if not (directory / "arrays.npz").exists():
        WORKLOADS[name]().save(directory)
    return directory, GlmProblem.load(directory)


def compute_max_alpha(problem: GlmProblem) -> float:
    y = problem.y if problem.events is None else np.column_stack([problem.y, problem.events])
    groups = np.arange(problem.X.shape[1]) // problem.group_size
    path = inshi.glm_path(
        problem.X,
        y,
        family=str(problem.family),
        power=TWEEDIE_POWER,
        alphas=1,
        sample_weight=problem.weights,
        feature_groups=groups,
    )
    return path.alphas[0]


def measure_tool(
    tool: str, directory: Path, problem: GlmProblem, job: str, alphas: np.ndarray, timeout: float
) -> Measurement | None:
    """Return None if the tool exceeded `timeout`."""
    name = tool.partition(",")[0]
    checked = list(range(0, len(alphas), 11))
    try:
        result = run_job(
            "glm",
            ENVIRONMENTS.get(name),
            tool=name,
            tool_threads=1 if tool == SERIAL_ADELIE else THREAD_COUNT,
            directory=str(directory),
            job=job,
            alphas=alphas.tolist(),
            checked=checked,
            timeout=timeout,
        )
    except JobError as error:
        if error.exit_status != -signal.SIGALRM:
            raise
        return None
    objectives = []
    if job != "cv":
        solutions = np.load(directory / "solutions.npz")
        checked_solutions = zip(
            alphas[checked], solutions["coefs"], solutions["intercepts"], strict=True
        )
        objectives = [problem.compute_objective(*solution) for solution in checked_solutions]
    return Measurement(result.metrics["seconds"], result.metrics["memory"], np.array(objectives))


def list_peers(name: str, job: str) -> list[str]:
    if job != "cv":
        return PEERS[name]
    # Cross-validation is six paths, so only the two tools with the fastest paths take part.
    return [tool for tool in PEERS[name] if tool not in ("skglm", "sklearn")][:2]


def compare_job(name: str, job: str) -> list[str]:
    directory, problem = save_problem(name)
    alphas = compute_max_alpha(problem) * RELATIVE_ALPHAS[job]
    ours = measure_tool("inshi", directory, problem, job, alphas, timeout=600)
    best_tool, best = None, Measurement(MAX_RATIO[job] * ours.seconds, 0, ours.objectives)
    for tool in list_peers(name, job):
        timeout = best.seconds + TIMEOUT_MARGIN_SECONDS
        peer = measure_tool(tool, directory, problem, job, alphas, timeout)
        print(
            f"{name}, {job}: {tool} {f'{peer.seconds:.3g}' if peer else f'> {timeout:.3g}'} s",
            file=sys.stderr,
        )
        if peer and (peer.seconds < best.seconds or best_tool is None):
            best_tool, best = tool, peer
    X = problem.X
    byte_count = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    excess = (ours.objectives - best.objectives) / np.abs(best.objectives)
    return [
        f"{name}, {job}",
        f"{ours.seconds:.3g} s",
        f"{best_tool} {best.seconds:.3g} s" if best_tool else "none finished",
        f"{'' if best_tool else 'over '}{best.seconds / ours.seconds:.1f}×",
        f"{excess.mean():.0e}" if best_tool and job != "cv" else "",
        f"{ours.memory / byte_count:.2f}",
    ]


def main() -> None:
    for job in RELATIVE_ALPHAS:
        print_table(
            f"Generalized linear models: {job}",
            HEADER,
            [compare_job(name, job) for name in WORKLOADS],
        )
