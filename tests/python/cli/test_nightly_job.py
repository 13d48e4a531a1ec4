"""The nightly job is safe to kill, to repeat, and to start twice."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import inshi
from inshi.ingestion import _fingerprints
from inshi.jobs._lock import lock_output
from interfaces import get_command_error, get_command_json, run_command
from planted import make_ratings

MODELS = ["fm", "fm --solver sgd --stream", "ffm", "biased-mf", "implicit-als"]


@pytest.fixture(autouse=True)
def daily_files(working_directory):
    for day in (1, 2, 3):
        make_ratings(400, seed=day).to_csv(f"day-{day}.csv", index=False)


def fit_first_day(model="biased-mf"):
    run_command(f"fit day-1.csv --model {model} --n-factors 2 --out m")


@pytest.mark.parametrize("model", MODELS)
def test_recorded_file_leaves_the_model_unchanged(model):
    fit_first_day(model)
    run_command("fit day-2.csv --warm-start m --out m")
    expected = Path("m").read_bytes()
    Path("renamed.gz").write_bytes(gzip.compress(Path("day-2.csv").read_bytes()))
    for data in ("day-2.csv --resume", "day-1.csv", "renamed.gz --quiet"):
        result = run_command(f"fit {data} --warm-start m --out m")
        assert "m already has its rows (--allow-repeats would" in result.stderr
        assert Path("m").read_bytes() == expected
    assert get_command_json("fit day-2.csv --warm-start m --out copy")["rows"] == 0
    assert Path("copy").read_bytes() == expected
    assert get_command_json("fit day-2.csv --warm-start m --out m --allow-repeats")["rows"] == 400


def test_glob_over_old_and_new_files_applies_only_the_new():
    fit_first_day()
    run_command("fit day-2.csv day-3.csv --warm-start m --out expected")
    Path("day-4.csv").write_bytes(Path("day-3.csv").read_bytes())
    result = run_command("fit day-*.csv --warm-start m --out m")
    assert "day-4.csv: it is a copy of day-3.csv" in result.stderr
    assert Path("m").read_bytes() == Path("expected").read_bytes()
    assert sorted(os.listdir()) == [*(f"day-{day}.csv" for day in (1, 2, 3, 4)), "expected", "m"]


def test_recorded_file_with_appended_rows_is_rejected():
    fit_first_day()
    size = os.path.getsize("day-1.csv")
    make_ratings(10, seed=9).to_csv("day-1.csv", mode="a", index=False, header=False)
    error = get_command_error("fit day-1.csv --warm-start m --out m")
    assert f"its first {size:,} bytes are a file that m already has" in error


def test_fingerprints_survive_updates_in_python_but_not_a_new_fit():
    table = make_ratings(400, seed=3)
    X, y = table.drop(columns="rating").astype(str), table["rating"]
    fit_first_day("fm")
    model = inshi.FMRegressor(2).fit(X, y, init_model=inshi.load("m")).partial_fit(X, y)
    model.save("m")
    assert get_command_json("fit day-1.csv --warm-start m --out m")["rows"] == 0
    model.fit(X, y).save("m")
    assert get_command_json("fit day-1.csv --warm-start m --out m")["rows"] == 400


def test_fingerprint_count_is_bounded(monkeypatch):
    monkeypatch.setattr(_fingerprints, "MAX_RECORDED_FILES", 2)
    fit_first_day()
    run_command("fit day-2.csv day-3.csv --warm-start m --out m")
    assert get_command_json("fit day-*.csv --warm-start m --out m")["rows"] == 400


def test_second_job_waits_and_keeps_the_first_jobs_events():
    fit_first_day("implicit-als")
    make_ratings(20).assign(user=77).to_csv("late.csv", index=False)
    os.symlink("m", "link")
    command = [sys.executable, "-m", "inshi", "fit", "late.csv", "--warm-start=m", "--out=link"]
    with lock_output("m"):
        job = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert "Waiting for another job" in job.stderr.readline()
        inshi.load("m").update({"user": ["88"], "item": ["film 31"]}).save("m")
    job.communicate()
    assert job.returncode == 0
    assert np.isin(["77", "88"], inshi.load("m").user_ids_).all()


def test_stale_lock_file_does_not_block():
    Path(".m.inshi-lock").touch()
    fit_first_day()
    assert not Path(".m.inshi-lock").exists()
