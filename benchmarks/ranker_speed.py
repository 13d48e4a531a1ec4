"""The rankers' whole default fits on public data, beside the build in INSHI_BASELINE."""

import json
import os
import subprocess
import sys

import implicit_datasets
import inshi
from harness import THREAD_COUNT, print_table
from jobs.job import measure_best_seconds
from real_data import get_data_directory

_CASES = {
    "Gowalla": (implicit_datasets.load_gowalla, "FMRanker", "recall@20"),
    "Ta-Feng": (implicit_datasets.load_ta_feng, "FPMC", "recall@10"),
}


def _fit_and_evaluate(name: str) -> tuple[float, float]:
    """Return the fit's time and the metric."""
    load, class_name, metric = _CASES[name]
    train, test = load()
    model = getattr(inshi, class_name)(n_jobs=THREAD_COUNT, random_state=0, verbose=False)
    seconds = measure_best_seconds(lambda: model.fit(train), 1)
    return seconds, inshi.evaluate(model, test, metric)[metric]


def measure_row(name: str) -> list[str]:
    environment = os.environ | {"PYTHONPATH": os.environ["INSHI_BASELINE"]}
    output = subprocess.check_output([sys.executable, __file__, name], env=environment)
    baseline_seconds, baseline_value = json.loads(output)
    seconds, value = _fit_and_evaluate(name)
    return [
        ", ".join([name, *_CASES[name][1:]]),
        f"{seconds:.1f} / {baseline_seconds:.1f}",
        f"{baseline_seconds / seconds:.1f}×",
        f"{value:.4f} / {baseline_value:.4f}",
    ]


def main() -> None:
    if "INSHI_BASELINE" not in os.environ or not get_data_directory():
        print("\nranker_speed is skipped: it needs INSHI_BASELINE and INSHI_DATA")
        return
    header = ["This build / the baseline", "Fit, s", "Ratio", "Metric"]
    print_table("A default fit", header, [measure_row(name) for name in _CASES])


if __name__ == "__main__":
    print(json.dumps(_fit_and_evaluate(sys.argv[1])))
