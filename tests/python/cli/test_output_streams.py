"""Output to descriptors, and the messages for streams and scratch files that cannot be written."""

import errno
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import inshi
from interfaces import get_command_error, run_command
from planted import make_ratings


@pytest.fixture(autouse=True)
def input_files(working_directory):
    make_ratings(3000).to_csv("data.csv", index=False)
    Path("rows").write_text("1 0:1\n0 1:1\n")
    inshi.NMF(n_factors=2, max_iter=1).fit(make_ratings(300)).save("m")


@pytest.mark.parametrize("path", ["/dev/fd/{}", "/proc/self/fd/{}", "link"])
@pytest.mark.parametrize(
    ("command", "first_line"),
    [
        ("recommend m --user 1 --out", "user,item,score,rank,fallback"),
        ("libfm -task r -train rows -test rows -iter 1 -rlog", "rmse\tmae\ttime_learn"),
    ],
)
def test_descriptor_is_written_at_its_offset(path, command, first_line):
    with open("log", "wb", buffering=0) as log:
        os.symlink(f"/dev/fd/{log.fileno()}", "link")
        log.write(b"before\n")
        run_command(f"{command} {path.format(log.fileno())}")
        log.write(b"after\n")
    lines = Path("log").read_text().splitlines()
    assert [*lines[:2], lines[-1]] == ["before", first_line, "after"]


def test_model_is_written_to_a_descriptor():
    command = "fit rows --max-iter 1 --out"
    with open("log", "wb", buffering=0) as log:
        log.write(b"before\n")
        run_command(f"{command} /dev/fd/{log.fileno()}")
    run_command(f"{command} expected")
    assert Path("log").read_bytes() == b"before\n" + Path("expected").read_bytes()


def test_closed_descriptor_is_named():
    error = get_command_error("recommend m --user 1 --out /dev/fd/999")
    assert error == f"Error: /dev/fd/999: {os.strerror(errno.EBADF)}\n"


@pytest.mark.parametrize(
    ("redirection", "exit_code", "message"),
    [
        ("--version >&-", 1, "Error: cannot write to standard output: it is closed\n"),
        (
            "--help >/dev/full",
            1,
            f"Error: cannot write to standard output: {os.strerror(errno.ENOSPC)}\n",
        ),
        ("fit rows --max-iter 1 --out n >&- 2>&-", 0, ""),
    ],
)
def test_closed_or_full_stream_gives_a_short_message(redirection, exit_code, message):
    command = ["sh", "-c", f'"$0" -m inshi {redirection}', sys.executable]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (exit_code, message)


@pytest.mark.parametrize(
    ("command", "option"),
    [("predict m data.csv --json", "TMPDIR"), ("fit data.csv --stream --out n", "--scratch")],
)
def test_full_scratch_directory_is_named_with_its_option(tmp_path, monkeypatch, command, option):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    run_command(command)  # and imports the modules, before the limit
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        message = get_command_error(command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message.startswith(f"Error: {tmp_path}: {os.strerror(errno.EFBIG)}: ")
    assert option in message
