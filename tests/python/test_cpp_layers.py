"""The C++ sources include only earlier layers, and each directory declares its own namespace."""

import re
from pathlib import Path, PurePosixPath

import pytest

CPP_DIRECTORY = Path(__file__).parents[2] / "cpp"

SOLVERS = ["sgd", "block", "ranking", "linear"]
#: A layer may include itself, these layers, and whatever they may include.
DEPENDENCIES = {
    "runtime": [],
    "kernels": ["runtime"],
    "linalg": ["kernels"],
    "data": ["kernels"],
    "serialization": ["kernels"],
    "objective": ["linalg", "data", "serialization"],
    "encoding": ["linalg", "data", "serialization"],
    "models": ["objective", "encoding"],
    "retrieval": ["models"],
    "inference": ["retrieval"],
    "training": ["retrieval"],
    **{solver: ["training"] for solver in SOLVERS},
    "distributed": SOLVERS,
    "recipes": ["distributed", "inference"],
}
#: The layer of each header in include/inshi.
PUBLIC_HEADERS = {
    "runtime": ["buffer", "errors", "execution", "variant_span"],
    "kernels": ["loss"],
    "data": ["fields", "libsvm", "matrix", "row_store", "vocabulary"],
    "serialization": ["archive"],
    "objective": ["calibration", "metrics", "objective", "offsets"],
    "encoding": ["value"],
    "models": ["ensemble", "fm", "softmax_layer"],
    "retrieval": [
        "event_sequences",
        "hybrid_parameters",
        "inner_product_index",
        "interactions",
        "item_weights",
    ],
    "inference": ["model"],
    "training": ["compression", "sgd_state", "training"],
    "sgd": ["sgd", "warm_start"],
    "block": ["block_solver", "feature_groups", "fold_in"],
    "ranking": ["ranker"],
    "linear": ["glm", "item_item", "linear"],
    "recipes": [
        "hybrid",
        "inshi",
        "multiclass",
        "recipes",
        "train",
        "train_ffm",
        "train_glm",
        "train_item_item",
    ],
}


def get_layer(path):
    """Return the layer of `path`, spelled as in an #include, or None if it has none."""
    path = PurePosixPath(path)
    if path.parent.name == "inshi":
        return next((layer for layer, names in PUBLIC_HEADERS.items() if path.stem in names), None)
    return next((parent.name for parent in path.parents if parent.name in DEPENDENCIES), None)


def get_allowed_layers(layer):
    return {layer}.union(*map(get_allowed_layers, DEPENDENCIES[layer]))


def find_include_violations(path, source):
    is_public = path.startswith("inshi/")
    allowed_layers = get_allowed_layers(get_layer(path))
    for header in re.findall(r'^#include (?:"|<(?=inshi/))(.*\.hpp)[">]', source, re.MULTILINE):
        if get_layer(header) not in allowed_layers:
            yield f"{path} includes {header}, which is not in its own or an earlier layer"
        elif is_public and not header.startswith("inshi/"):
            yield f"{path} is public, but includes the internal header {header}"


def find_namespace_violations(path, source):
    """Plain `inshi` is for the public API: its declarations, and its definitions in .cpp files."""
    is_public = path.startswith("inshi/")
    expected = "inshi" if is_public else f"inshi::{get_layer(path)}"
    blocks = re.findall(r"^namespace (inshi\S*) \{$(.*?)^\}  // namespace \1$", source, re.M | re.S)
    if not blocks and not is_public:
        yield f"{path} does not open namespace {expected}"
    for name, body in blocks:
        if name == expected or (not is_public and name.startswith(f"{expected}::")):
            continue
        has_only_using_declarations = not re.sub(r"//.*|using [\w:]+;", "", body).strip()
        if name != "inshi" or not (path.endswith(".cpp") or has_only_using_declarations):
            yield f"{path} declares names in namespace {name}, expected {expected}"


def find_violations(path, source):
    if get_layer(path) is None:
        return [f"{path} has no layer: add it to DEPENDENCIES or PUBLIC_HEADERS"]
    return [*find_include_violations(path, source), *find_namespace_violations(path, source)]


def test_sources_follow_the_layers():
    sources = {
        path.relative_to(root).as_posix(): path.read_text(encoding="utf-8")
        for root in (CPP_DIRECTORY / "include", CPP_DIRECTORY / "src")
        for path in root.rglob("*.[ch]pp")
    }
    assert {get_layer(path) for path in sources} >= DEPENDENCIES.keys()
    messages = [line for item in sources.items() for line in find_violations(*item)]
    assert not messages, "\n".join(messages)


@pytest.mark.parametrize(
    ("path", "include", "namespace", "expected"),
    [
        ("runtime/a.cpp", '"kernels/a.hpp"', "inshi::runtime", "earlier layer"),
        ("data/a.cpp", '"inshi/archive.hpp"', "inshi::data", "earlier layer"),
        ("data/a.cpp", "<inshi/fm.hpp>", "inshi::data", "earlier layer"),
        ("solvers/block/a.cpp", '"solvers/sgd/a.hpp"', "inshi::block", "earlier layer"),
        ("inference/a.cpp", '"inshi/training.hpp"', "inshi::inference", "earlier layer"),
        ("inshi/fm.hpp", '"runtime/errors.hpp"', "inshi", "internal header"),
        ("inshi/unlisted.hpp", "<span>", "inshi", "no layer"),
        ("data/a.hpp", "<span>", "inshi", "expected inshi::data"),
        ("data/a.cpp", "<span>", "inshi::models", "expected inshi::data"),
        ("data/a.cpp", "<span>", "other", "does not open"),
    ],
)
def test_violation_is_reported(path, include, namespace, expected):
    source = f"#include {include}\nnamespace {namespace} {{\nint a;\n}}  // namespace {namespace}\n"
    [message] = find_violations(path, source)
    assert expected in message
