"""Describes fitted features. It imports none, so that a model file can be described quickly."""

from collections.abc import Mapping
from typing import Any

_CATEGORICAL_DEFAULTS = {"min_count": 1, "hash_buckets": None}
#: By type id, each parameter after `column` and its default, which the feature's class takes.
#: A required parameter has `...`.
FEATURE_DEFAULTS: dict[str, dict[str, Any]] = {
    "OneHot": _CATEGORICAL_DEFAULTS,
    "MultiHot": _CATEGORICAL_DEFAULTS | {"sep": "|", "norm": None},
    "Text": _CATEGORICAL_DEFAULTS | {"norm": "l2"},
    "Numeric": {"standardize": False, "clip": False},
    "Bins": {"n_bins": 16, "trim": 0, "impute_above": False},
    "Calendar": {"full_cycles": False},
    "History": {"by": ..., "time": None, "norm": "l2"},
    "LastItem": {"by": ..., "time": ..., "basket": None},
}


def format_feature_call(class_name: str, feature: Any, defaults: Mapping[str, Any]) -> str:
    """Return the constructor call, without the parameters that have their `defaults`."""
    arguments = [
        f"{name}={getattr(feature, name)!r}"
        for name, default in defaults.items()
        if getattr(feature, name, default) != default
    ]
    return f"{class_name}({', '.join([repr(feature.column), *arguments])})"


def format_feature_line(call: str, width: int) -> str:
    """Return a feature's line in the description of an encoder."""
    return f"{call},  # {width:,} {'column' if width == 1 else 'columns'}"
