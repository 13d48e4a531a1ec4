"""Runs a saved model through the command line and the C++ probe."""

import json
import os
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

from inshi.cli import main

requires_probe = pytest.mark.skipif(
    "INSHI_PROBE" not in os.environ, reason="INSHI_PROBE is not set"
)


def run_command(arguments, exit_code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == exit_code, result.stderr
    return result


def get_command_error(arguments, exit_code=1):
    return run_command(arguments, exit_code).stderr


def get_command_json(arguments):
    """Run with --json. NaN and infinity, which are not JSON, fail the test."""
    return json.loads(run_command(f"{arguments} --json").stdout, parse_constant=pytest.fail)


def predict_with_command(model_path, data_path):
    output = run_command(["predict", str(model_path), str(data_path)]).stdout
    return np.array(output.split()[1:], float)


def predict_with_cpp(model_path, rows):
    """Each row is a dict of strings and floats."""
    lines = [
        "\t".join(f"{name}={'s' if isinstance(value, str) else 'f'}{value}" for name, value in row)
        for row in map(dict.items, rows)
    ]
    command = [os.environ["INSHI_PROBE"], str(model_path), "predict"]
    result = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return np.array(result.stdout.split(), float)
