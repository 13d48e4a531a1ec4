"""Generates the published model schema from the classes. Run this file to rewrite it."""

import json
import re
from pathlib import Path

import inshi
from inshi.serialization._schema import TYPES_BY_ID

SCHEMA_PATH = Path(__file__).parents[3] / "cpp/src/serialization/model_schema.json"


def build_schema():
    for name in inshi.__all__:
        getattr(inshi, name)  # imports every saved type
    types = {}
    for type_id, cls in sorted(TYPES_BY_ID.items()):
        optional = set(cls.schema.optional)
        required = set(cls.schema.keys) - optional
        types[type_id] = {"required": sorted(required), "optional": sorted(optional)}
    return {"types": types}


def format_json(value):
    """Indent objects, and keep each list on one line."""
    text = json.dumps(value, indent=2)
    return re.sub(r"\[[^][]*\]", lambda match: json.dumps(json.loads(match[0])), text) + "\n"


if __name__ == "__main__":
    SCHEMA_PATH.write_text(format_json(build_schema()))
