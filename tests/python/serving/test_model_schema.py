"""The published schema, and its enforcement by the Python and C++ loaders."""

import inspect
import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from test_cpp import run_probe

import inshi
from inshi import _core
from inshi.registry import MODEL_SPECS
from interfaces import requires_probe
from model_schema import SCHEMA_PATH, build_schema
from released_models import DIRECTORY


def test_published_schema_matches_the_classes():
    assert json.loads(SCHEMA_PATH.read_text()) == build_schema(), "run support/model_schema.py"


@pytest.mark.parametrize("spec", MODEL_SPECS, ids=lambda spec: spec.type_id)
def test_every_parameter_is_saved(spec):
    cls = spec.import_class()
    assert cls.schema.type_id == spec.type_id
    saved = {cls.schema.get_name(key) for key in cls.schema.parameters}
    assert saved == set(inspect.signature(cls).parameters)


def test_format_1_is_migrated_on_load_and_saved_as_the_latest(tmp_path):
    def read_metadata(path):
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
        return metadata["inshi.format"], json.loads(metadata["model"])["fields"]

    inshi.load(DIRECTORY / "cpp-ratings.inshi").save(tmp_path / "model")
    old_version, old_fields = read_metadata(DIRECTORY / "cpp-ratings.inshi")
    new_version, new_fields = read_metadata(tmp_path / "model")
    assert (old_version, new_version) == ("1", "2")
    assert "validation_fraction" not in old_fields
    assert new_fields["validation_fraction"] == 0.2


#: The first release wrote this file, and predicted these values for these rows.
USER_ATTRIBUTES_PATH = DIRECTORY / "attributes-set-by-user.inshi"
USER_ATTRIBUTES_ROWS = pd.DataFrame({"city": ["a", "b"], "size": [1.5, 2.5]})
USER_ATTRIBUTES_PREDICTIONS = pytest.approx([3.286219, 3.721801], abs=1e-5)


def test_user_attributes_of_format_1_survive_loading_and_saving(tmp_path):
    inshi.load(USER_ATTRIBUTES_PATH).save(tmp_path / "model")
    for path in (USER_ATTRIBUTES_PATH, tmp_path / "model"):
        model = inshi.load(path)
        assert model.version_ == 3
        assert model.thresholds_.tolist() == [0.25, 0.75]
        assert model.encoder_.owner_ == {"team": "search"}
        assert model.predict(USER_ATTRIBUTES_ROWS) == USER_ATTRIBUTES_PREDICTIONS


@requires_probe
def test_cpp_serves_a_model_with_user_attributes():
    result = run_probe(USER_ATTRIBUTES_ROWS, "predict", path=USER_ATTRIBUTES_PATH)
    assert list(map(float, result.stdout.split())) == USER_ATTRIBUTES_PREDICTIONS


@pytest.mark.parametrize(
    "path", sorted(DIRECTORY.parent.glob("*.inshi")), ids=lambda path: path.stem
)
def test_no_attribute_of_inshi_is_saved_as_a_user_attribute(path, tmp_path):
    inshi.load(path).save(tmp_path / "model")
    assert "user_attributes" not in _core.Archive.load(tmp_path / "model", False).get_text("model")


def load_in_python(path):
    with pytest.raises(ValueError, match="not a usable inshi model") as caught:
        inshi.load(path)
    return str(caught.value)


def load_in_cpp(path):
    command = [os.environ["INSHI_PROBE"], str(path), "predict"]
    return subprocess.run(command, input="", capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    "load", [load_in_python, pytest.param(load_in_cpp, marks=requires_probe)], ids=["python", "cpp"]
)
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda fields: fields.update(offset_=1), "Ridge has the unknown key 'offset_'"),
        (lambda fields: fields.pop("alpha"), "Ridge lacks the key 'alpha'"),
        (
            lambda fields: fields.update(alpha={"type": "Popen", "fields": {}}),
            "the type 'Popen' is unknown",
        ),
    ],
    ids=["unknown key", "missing key", "unknown type"],
)
def test_schema_violation_is_an_error(load, edit, message, tmp_path):
    path = tmp_path / "model"
    inshi.Ridge().fit(np.eye(3), [1, 2, 3]).save(path)
    archive = _core.Archive.load(path, False)
    description = json.loads(archive.get_text("model"))
    edit(description["fields"])
    archive.put_text("model", json.dumps(description))
    archive.save(path)
    assert message in load(path)
