"""The command in a subprocess: its imports, and its files after a signal or a full disk."""

import os
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sklearn.datasets import dump_svmlight_file

import inshi
from interfaces import get_command_error, run_command
from planted import make_fields, make_ratings

INSHI_COMMAND = [sys.executable, "-m", "inshi"]
HEAVY_PACKAGES = [
    "joblib",
    "narwhals",
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "sklearn",
    "tqdm",
]


@pytest.fixture(autouse=True)
def input_file(working_directory):
    dump_svmlight_file(*make_fields(5000, count=3), "rows")


def run_process(command, **options):
    return subprocess.run(
        [*INSHI_COMMAND, *command.split()], capture_output=True, text=True, **options
    )


def list_imported_modules(command):
    log = run_process(command, env=os.environ | {"PYTHONVERBOSE": "1"}, check=True).stderr
    return re.findall(r"(?m)^import '([\w.]+)'", log)


@pytest.mark.parametrize(
    ("signal_number", "options"), [(signal.SIGTERM, ""), (signal.SIGKILL, "--stream")]
)
def test_killed_fit_resumes_to_the_same_file(signal_number, options):
    command = f"fit rows --solver sgd --max-iter 1500 --early-stopping false {options} --out"
    run_command(f"{command} uninterrupted")
    Path("model").write_text("previous model")
    with subprocess.Popen(
        [*INSHI_COMMAND, *f"{command} model -q --checkpoint-every 0".split()]
    ) as job:
        while not os.path.exists("model.checkpoint") and job.poll() is None:
            time.sleep(0.01)
        job.send_signal(signal_number)
    assert job.returncode in (-signal_number, 128 + signal_number)
    assert Path("model").read_text() == "previous model"
    assert "other data, options" in get_command_error(f"{command} model --resume --seed 1")
    assert "Resuming" in run_command(f"{command} model --resume").stderr
    assert Path("model").read_bytes() == Path("uninterrupted").read_bytes()
    assert not os.path.exists("model.checkpoint")


@pytest.mark.parametrize("options", ["", "--stream", "--checkpoint-every 0"])
def test_full_disk_leaves_the_previous_model_and_no_other_file(options):
    Path("model").write_text("previous model")
    result = run_process(
        f"fit rows --max-iter 3 -q --out model {options}",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "File too large" in result.stderr
    assert (Path("model").read_text(), sorted(os.listdir())) == (
        "previous model",
        ["model", "rows"],
    )


@pytest.mark.parametrize(
    ("command", "forbidden_modules"),
    [
        ("--help", "numpy"),
        ("fit --help", "numpy"),
        ("--cmake-dir", "numpy"),
        ("libfm -task r -train rows -test rows -iter 1", "sklearn pyarrow"),
        (
            "fit rows --max-iter 1 --out m",
            "pandas scipy.stats inshi.linear inshi.recommenders",
        ),
        ("fit table.csv --model nmf --out m", "pandas scipy.stats inshi.linear inshi.fm"),
        ("fit rows --model lasso-cv --out m", "pandas scipy.stats"),
    ],
)
def test_command_imports_only_what_it_needs(command, forbidden_modules):
    make_ratings(100).to_csv("table.csv", index=False)
    imported = list_imported_modules(command)
    assert "click" in imported
    assert not [name for name in imported if name.startswith(tuple(forbidden_modules.split()))]


@pytest.mark.parametrize(
    "command", ["info fm", "info mf", "predict fm table.csv", "recommend mf --user 1"]
)
def test_serving_command_imports_no_heavy_module(command):
    ratings = make_ratings(100)
    ratings.to_csv("table.csv", index=False)
    inshi.FMRegressor(2, max_iter=2).fit(ratings.drop(columns="rating"), ratings["rating"]).save(
        "fm"
    )
    inshi.BiasedMF(n_factors=2, max_iter=2).fit(ratings).save("mf")
    packages = {name.partition(".")[0] for name in list_imported_modules(command)}
    assert "click" in packages
    assert packages.isdisjoint(HEAVY_PACKAGES)


def test_deferred_imports_still_work():
    """scikit-learn's metrics and cross-validation use scipy.stats."""
    result = run_process("compare rows --model ridge-cv,lasso-cv --cv 3 --metric r2", check=True)
    assert [line.split()[0] for line in result.stdout.splitlines()[1:]] == [
        "ridge-cv",
        "lasso-cv",
        "constant",
    ]


def test_demo_fm_beats_the_mean_and_the_linear_model():
    output = run_command("demo").stdout
    mean_rmse, linear_rmse, fm_rmse = map(float, re.findall(r" (\d\.\d{4})", output))
    assert mean_rmse > linear_rmse + 0.1 > fm_rmse + 0.11
    assert output.split("Films to try next\n")[1].count("because they liked") == 5
