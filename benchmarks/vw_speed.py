"""Clicks from text to a saved model, beside Vowpal Wabbit."""

import time

from batch_speed import SGD_FLAGS, run_fit_command
from fm_speed import Workload
from harness import WORK_DIRECTORY, prepare_python, print_table, run_job

#: A quarter of the default rows, since Vowpal Wabbit expands each into 780 quadratic features.
ROW_COUNT = 250_000
TEST_ROW_COUNT = 50_000
THREE_PASSES = "--passes 3 --cache --kill_cache --holdout_off"
#: The best of a small search for each model. 20 bits hold every feature with no collision.
VW_FLAGS = {
    "linear": "-b 20 --ftrl --ftrl_alpha 0.05 --ftrl_beta 1",
    "linear, 3 passes": f"-b 20 --ftrl --ftrl_alpha 0.03 --ftrl_beta 1 {THREE_PASSES}",
    "quadratic": "-b 22 -q aa -l 0.12",
    "rank 4, 3 passes": f"-b 20 -q aa --rank 4 -l 0.01 --power_t 0 {THREE_PASSES} "
    "--decay_learning_rate 0.5",
}
INSHI_FLAGS = {
    "linear, 1 epoch": [*SGD_FLAGS, "--n-factors", 0, "--max-iter", 1],
    "16 factors, 10 epochs": SGD_FLAGS,
    "16 factors, other options default": [],
}


def _write_vw_rows(workload: Workload, part: str) -> str:
    """Convert a libsvm file of ones to Vowpal Wabbit's shortest text, with one namespace."""
    path = WORK_DIRECTORY / f"{workload.name}.{part}.vw"
    with open(path.with_suffix(".libsvm")) as lines, open(path, "w") as output:
        for line in lines:
            label, entries = line.replace(":1", "").split(" ", 1)
            output.write(f"{1 if float(label) > 0 else -1} |a {entries}")
    return path.name


def _run_vw(workload: Workload, flags: str, paths: dict[str, str]) -> dict[str, float]:
    start = time.perf_counter()
    result = run_job("vowpal_wabbit", "vowpalwabbit", flags=flags, **paths)
    return {"seconds": result.get_arrival_time("Fitted") - start, "loss": workload.read_loss()}


def main() -> None:
    prepare_python("vowpalwabbit")  # so that no run includes the installation
    workload = Workload("clicks", ROW_COUNT, TEST_ROW_COUNT)
    paths = {part: _write_vw_rows(workload, part) for part in ("train", "test")}
    runs = {}
    for title, flags in VW_FLAGS.items():
        runs[f"Vowpal Wabbit, {title}"] = _run_vw(workload, flags, paths)
    for title, flags in INSHI_FLAGS.items():
        runs[f"inshi, {title}"] = run_fit_command(workload, "clicks.train.libsvm", *flags)
    print_table(
        f"{ROW_COUNT:,} clicks, from text to a saved model",
        ["", "Seconds", "Held-out log-loss"],
        [[title, f"{run['seconds']:.2f}", f"{run['loss']:.4f}"] for title, run in runs.items()],
    )
