"""A click model that is retrained each night from the day's log, and served by C++.

    python nightly_clicks.py SERVE

SERVE is the program that `make examples` builds from serve.cpp.
"""

import subprocess
import sys

import generated
import pandas as pd
from sklearn.metrics import log_loss

if len(sys.argv) != 2:
    sys.exit(__doc__)


def run_nightly_job(log, *options):
    """`inshi fit` replaces the model file atomically, so a server never reads a partial one."""
    command = ["fit", log, *options, "--out", "clicks.inshi", "--quiet"]
    subprocess.run([sys.executable, "-m", "inshi", *command], check=True)


def predict_in_cpp(requests):
    """Return each row's click probability, from its raw values."""
    cells = [f"{column}=" + requests[column].astype(str) for column in requests]
    lines = "\n".join(map("\t".join, zip(*cells, strict=True)))
    output = subprocess.check_output([sys.argv[1], "clicks.inshi"], input=lines, text=True)
    return [float(number) for number in output.split()]


# Each night's model is evaluated on the requests of day 4, whose ads did not run on day 1.
requests = generated.make_clicks(day=4)
clicked = requests.pop("click")
losses = {"a constant": log_loss(clicked, [clicked.mean()] * len(clicked))}

options = ["--ignore", "request_id"]
for day in (1, 2, 3):
    log = f"clicks-{day}.csv.gz"
    generated.make_clicks(day).to_csv(log, index=False)
    run_nightly_job(log, *options)
    options = ["--warm-start", "clicks.inshi"]
    probabilities = predict_in_cpp(requests)
    losses[f"night {day}'s model"] = log_loss(clicked, probabilities)
print(pd.Series(losses).to_frame("log loss on day 4").round(4))
