"""Runs the command line from a small process, since a child's peak memory includes its parent's."""

import resource
import subprocess
import sys

from job import measure_best_seconds, read_options, report_metrics

options = read_options()
command = [
    sys.executable,
    "-m",
    "inshi",
    *options.arguments,
    "--n-jobs",
    str(options.threads),
    "--quiet",
]
seconds = measure_best_seconds(lambda: subprocess.run(command, check=True), 1)
report_metrics(
    seconds=seconds, memory=1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
)
