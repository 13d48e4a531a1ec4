"""Every key that the first release wrote still has its meaning, in Python and in C++."""

import io
import json
import os
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open
from test_cpp import run_probe

import inshi
from released_models import DIRECTORY, RECIPES, compute_outputs

#: Another instruction set rounds differently.
TOLERANCE = 2e-5
needs_probe = pytest.mark.skipif("INSHI_PROBE" not in os.environ, reason="INSHI_PROBE is not set")
NAMES = [pytest.param(name, marks=[needs_probe] * name.startswith("cpp-")) for name in RECIPES]


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_record(name):
    record = json.loads((DIRECTORY / f"{name}.json").read_text())
    return DIRECTORY / f"{name}.inshi", record["rows"], record["outputs"]


def list_keys(path):
    """Each "Type.field" of the description, and the name of each array of the C++ core."""
    with safe_open(path, "numpy") as file:
        description = file.metadata()["model"]
        names = file.keys()
    keys = {re.sub(r"\d+", "N", name) for name in names if not name.startswith("model.")}

    def collect(node):
        if "type" in node:
            keys.update(f"{node['type']}.{field}" for field in node["fields"])
        return node

    json.loads(description, object_hook=collect)
    return keys


@pytest.mark.parametrize("name", RECIPES)
def test_outputs_are_the_releases_also_after_saving_again(name, tmp_path):
    path, rows, expected = read_record(name)
    inshi.load(path, mmap=True).save(tmp_path / path.name)
    for source in (path, tmp_path / path.name):
        outputs = compute_outputs(source, rows)
        for key, values in expected.items():
            if isinstance(values[0], float):
                assert_allclose(outputs[key], values, TOLERANCE, TOLERANCE, err_msg=key)
            else:
                assert_array_equal(outputs[key], values, key)


@pytest.mark.parametrize("name", [name for name in NAMES if name.values != ("fm-continued",)])
def test_no_key_is_loaded_under_a_name_that_is_no_longer_written(name):
    """A renamed attribute would load without an error, and its value would be ignored."""
    RECIPES[name]()
    inshi.load("model").save("current")
    inshi.load(read_record(name)[0]).save("released")
    assert list_keys("released") - list_keys("current") == set()


@needs_probe
@pytest.mark.parametrize("name", RECIPES)
def test_cpp_gives_the_releases_outputs(name):
    path, rows, expected = read_record(name)
    frame = pd.DataFrame(rows).astype(object)

    def serve(*arguments):
        result = run_probe(frame, *arguments, path=path)
        assert result.returncode == 0, result.stderr
        return pd.read_csv(io.StringIO(result.stdout), sep="\t", header=None)

    predictions = np.array(expected.get("chances", expected["predictions"]))
    assert_allclose(
        serve("dense" if isinstance(rows, list) else "predict")[0], predictions, atol=TOLERANCE
    )
    if "top item" in expected:
        top = serve("recommend", 3, *["include_seen"] * name.endswith("without-history"))
        assert top[1].tolist() == expected["top item"]
        assert_allclose(top[2], expected["top score"], atol=TOLERANCE)
