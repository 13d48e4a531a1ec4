"""Rules for the Python package that import-linter, which `make lint` runs, does not check."""

import ast
import inspect
from collections import defaultdict
from pathlib import Path

import pytest

import inshi
from inshi.registry import MODEL_SPECS

ROOT = Path(inshi.__file__).parent
MAX_INHERITANCE_DEPTH = 4
#: Private by their spelling, but documented by NamedTuple, Dask or the standard library.
EXTERNAL_NAMES = {"_replace", "_asdict", "_fields", "_make", "_meta", "_exit"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def parse_packages():
    trees = defaultdict(list)
    for path in ROOT.rglob("*.py"):
        trees[path.relative_to(ROOT).parts[0]].append(ast.parse(path.read_text("utf-8")))
    return trees


def find_private_imports(package, tree):
    """Yield each import that bypasses the exports of another package."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module:
            parts = node.module.split(".")
            if parts[0] == "inshi" and len(parts) > 2 and parts[1] != package:
                yield node.module


def find_foreign_private_attributes(trees):
    """Return the private attributes that `trees` access on other objects, and do not define."""
    defined, accessed = set(EXTERNAL_NAMES), set()
    for node in (node for tree in trees for node in ast.walk(tree)):
        match node:
            case ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                defined.add(name)
            case ast.Attribute(
                value=ast.Name(id="self" | "cls") | ast.Call(func=ast.Name("super"))
            ):
                defined.add(node.attr)
            case ast.Attribute(attr=name) if is_private(name):
                accessed.add(name)
    return accessed - defined


def compute_depth(cls):
    bases = [base for base in cls.__bases__ if base.__module__.startswith("inshi.")]
    return 1 + max(map(compute_depth, bases), default=0)


PACKAGES = parse_packages()


@pytest.mark.parametrize("package", sorted(PACKAGES))
def test_package_uses_only_the_exports_of_others(package):
    trees = PACKAGES[package]
    assert [name for tree in trees for name in find_private_imports(package, tree)] == []
    assert find_foreign_private_attributes(trees) == set()


def test_checks_detect_violations():
    tree = ast.parse("from inshi.fm._base import BaseFM\nmodel._state\nself._cache\nother._cache")
    assert list(find_private_imports("cli", tree)) == ["inshi.fm._base"]
    assert find_foreign_private_attributes([tree]) == {"_state"}


@pytest.mark.parametrize("spec", MODEL_SPECS, ids=lambda spec: spec.type_id)
def test_model_class_is_shallow_and_has_a_literal_docstring(spec):
    cls = spec.import_class()
    assert compute_depth(cls) <= MAX_INHERITANCE_DEPTH
    assert ast.get_docstring(ast.parse(inspect.getsource(cls)).body[0]), "it must be a literal"
