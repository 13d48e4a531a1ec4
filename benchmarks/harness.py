"""Installs the peers, runs each job in a process of its own, and prints the result tables."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

THREAD_COUNT = 2
JOBS_DIRECTORY = Path(__file__).parent / "jobs"
WORK_DIRECTORY = Path(
    os.environ.get("INSHI_BENCH_DIR", Path(__file__).parents[1] / "build/bench")
).resolve()

#: The arguments of each `pip install`, in order.
_PEER_REQUIREMENTS = {
    "xlearn": [
        ["wheel", "setuptools<80", "numpy", "cmake"],
        ["--no-build-isolation", "xlearn==0.40a1"],
    ],
    "modern-fm": [["modern-fm==1.1.2"]],
    "myfm": [["myfm==0.5.0"]],
    "libmf": [["wheel", "setuptools<80", "numpy"], ["--no-build-isolation", "libmf==0.9.2"]],
    "implicit": [["implicit==0.7.3", "irspack==0.5.2"]],
    # SANSA uses scikit-sparse's interface from before 0.5. That needs the system's SuiteSparse.
    "sansa": [["sansa==1.1.0", "scikit-sparse==0.4.16"]],
    "lenskit": [["lenskit==2026.4.0"]],
    "lasso": [["skglm==0.5", "celer==0.7.4", "python-glmnet==2.6.1"]],
    "adelie": [["adelie==1.1.52"]],
    "glum": [["glum==3.4.1", "pyarrow"]],
    "onnxruntime": [["onnxruntime==1.32.0"]],
    "vowpalwabbit": [["vowpalwabbit==9.11.9"]],
    "spark": [["pyspark==4.3.0", "numpy"]],
}
#: These peers have no build for the project's Python version. adelie's latest is for 3.12.
_PEERS_ON_OLDER_PYTHON = ("lasso", "adelie")
_OLDER_PYTHON = os.environ.get("INSHI_PEER_PYTHON", "python3.11")


class JobError(RuntimeError):
    def __init__(self, message: str, exit_status: int) -> None:
        super().__init__(message)
        #: Negative for a signal.
        self.exit_status = exit_status


class JobResult(NamedTuple):
    #: What the job passed to `report_metrics`.
    metrics: dict[str, Any]
    #: The arrival time and the text of each line of output.
    log: list[tuple[float, str]]

    def get_seconds_between(self, start: str, end: str) -> float:
        """Return the time from the first line that contains `start` to the first with `end`."""
        return self.get_arrival_time(end) - self.get_arrival_time(start)

    def get_arrival_time(self, text: str) -> float:
        return next(timestamp for timestamp, line in self.log if text in line)


def _make_environment(python: Path) -> dict[str, str]:
    excluded = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # They slow the peers' BLAS.
    inherited = {name: value for name, value in os.environ.items() if name not in excluded}
    return {
        "USER": "bench",  # xLearn crashes without one
        **inherited,
        "PATH": f"{python.parent}{os.pathsep}{inherited['PATH']}",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "TQDM_DISABLE": "1",
    }


def prepare_python(peer: str | None) -> Path:
    """Return the interpreter of the peer's virtual environment, which is created if needed."""
    if peer is None:
        return Path(sys.executable)
    environment = WORK_DIRECTORY / "peers" / peer
    python, ready_marker = environment / "bin/python", environment / "ready"
    if not ready_marker.exists():
        print(f"Installing {peer}", file=sys.stderr)
        base_python = _OLDER_PYTHON if peer in _PEERS_ON_OLDER_PYTHON else sys.executable
        subprocess.run([base_python, "-m", "venv", "--clear", environment], check=True)
        for arguments in _PEER_REQUIREMENTS[peer]:
            command = [python, "-m", "pip", "install", "--quiet", *arguments]
            subprocess.run(command, check=True, env=_make_environment(python))
        ready_marker.touch()
    return python


def run_job(script: str, peer: str | None = None, **options: Any) -> JobResult:
    """Run ``jobs/{script}.py`` in the environment of `peer`, and pass it `options`."""
    python = prepare_python(peer)
    command = [
        python,
        JOBS_DIRECTORY / f"{script}.py",
        json.dumps({"threads": THREAD_COUNT, **options}),
    ]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        env=_make_environment(python),
        cwd=WORK_DIRECTORY,
    ) as job:
        log = [(time.perf_counter(), line) for line in job.stdout]
    if job.returncode != 0:
        raise JobError(f"{script} failed:\n{''.join(line for _, line in log)}", job.returncode)
    return JobResult(json.loads(log[-1][1]), log)


def build_cpp_program(name: str) -> Path:
    """Build the C++ jobs against the installed wheel's library, and return the path of `name`."""
    build_directory = WORK_DIRECTORY / "cpp"
    cmake_directory = subprocess.check_output(
        [sys.executable, "-m", "inshi", "--cmake-dir"], text=True
    )
    options = ["-DCMAKE_BUILD_TYPE=Release", f"-Dinshi_DIR={cmake_directory.strip()}"]
    for arguments in (
        ["-S", JOBS_DIRECTORY, "-B", build_directory, *options],
        ["--build", build_directory],
    ):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    return build_directory / name


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a Markdown table."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print(f"\n{title}\n")
    for row in (header, ["-" * width for width in widths], *rows):
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)
