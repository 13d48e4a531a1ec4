"""Summarizes a fitted model or encoder from its public attributes."""

import contextlib
import os
from collections.abc import Sized
from typing import TYPE_CHECKING, Any

from inshi.jobs._saved_model import SavedModel
from inshi.registry import Capability, Family, ModelSpec, find_spec
from inshi.serialization import StoredObject

if TYPE_CHECKING:
    from inshi.base import Estimator, Recommender
    from inshi.encoding import Encoder

#: A parameter with more elements than this is omitted.
_MAX_PARAMETER_LENGTH = 10
#: Each is reported for the models that have it, without its trailing underscore.
_OPTIONAL_ATTRIBUTES = (
    "classes_",
    "feature_names_in_",
    "solver_",
    "n_iter_",
    "rating_range_",
    "components_",
    "dropped_components_",
    "repeats_",
)


def summarize_file(path: str) -> dict[str, Any]:
    """Return the entries of ``inshi info``: those of `summarize_model`, and the file's size."""
    return summarize_model(_open_model(path)) | {"bytes": os.path.getsize(path)}


def _open_model(path: str) -> Estimator | Encoder | SavedModel:
    """Avoid importing the model's class if the stored values describe it."""
    with contextlib.suppress(ValueError, OSError):  # `load` reports any error
        model = SavedModel(path)
        # Only its class can format an `encoder` parameter, or name encoded or several coefficients.
        has_object = any(isinstance(value, StoredObject) for value in model.get_params().values())
        is_linear = model.spec.family is Family.LINEAR
        if not (has_object or (is_linear and (model.encoder_ or model.coef_.ndim > 1))):
            return model
    from inshi._loading import load

    estimator: Estimator | Encoder = load(path)
    return estimator


def summarize_model(model: Estimator | Encoder | SavedModel) -> dict[str, Any]:
    """Return the size, columns, encoder, fit and parameters."""
    is_saved = isinstance(model, SavedModel)
    spec = model.spec if is_saved else find_spec(model)
    class_name = model.type_id if is_saved else type(model).__name__
    parameters = model.get_params(deep=False)
    summary: dict[str, Any] = {
        "model": spec.command_name if spec else class_name,
        "class": class_name,
    }
    if spec and spec.is_recommender:
        summary |= _summarize_entities(model)
    else:
        summary["features"] = model.n_features_in_
    for name in _OPTIONAL_ATTRIBUTES:
        if hasattr(model, name):
            summary[name.removesuffix("_")] = getattr(model, name)
    if spec is None:
        summary["encoder"] = model.format_features()
    else:
        if spec.supports(Capability.CALLBACKS) and parameters.get("regularization") == "auto":
            summary["regularization"] = model.regularization_
        if target := (model.training_schema_ or {}).get("target"):
            summary["target"] = target
        for name in ("offset", "exposure"):
            if column := getattr(model, f"{name}_column_", None):
                summary[name] = column
        if encoder := getattr(model, "encoder_", None):
            summary["encoder"] = encoder.format_features()
        summary["fit"] = _summarize_fit(model, spec)
        if spec.family is Family.LINEAR and "feature_names_in" in summary:
            summary |= {"intercept": model.intercept_, "coefficients": model.named_coef_}
    summary["options"] = {name: value for name, value in parameters.items() if _is_short(value)}
    return summary


def _summarize_entities(model: Recommender | SavedModel) -> dict[str, Any]:
    indexes = model.get_entity_indexes()
    return {
        "users": len(indexes["user"]),
        f"{model.ranked_role}s": len(indexes[model.ranked_role]),
        "columns": {role: index.column for role, index in indexes.items()},
        "holds_histories": model.has_interactions,
    }


def _summarize_fit(model: Estimator | SavedModel, spec: ModelSpec) -> dict[str, float]:
    """Return the metrics of the epoch that was kept, or those of a linear model's solution."""
    if spec.supports(Capability.CALLBACKS):
        return dict(model.history_[model.best_iteration_ - 1]) if model.history_ else {}
    if spec.family is not Family.LINEAR:
        return {}
    metrics = {}
    alpha = getattr(model, "alpha_", getattr(model, "alpha", None))
    if isinstance(alpha, int | float):
        metrics["alpha"] = alpha
    cv_errors = getattr(model, "cv_mean_", None)
    if cv_errors is not None and cv_errors.ndim == 1 and alpha in model.alphas_.tolist():
        metrics["cv_error"] = cv_errors.tolist()[model.alphas_.tolist().index(alpha)]
    coefficients = model.coef_.ravel().tolist()
    metrics["nonzero_coefficients"] = len(coefficients) - coefficients.count(0)
    return metrics


def _is_short(value: object) -> bool:
    if isinstance(value, str) or not isinstance(value, Sized):
        return True
    return len(value) <= _MAX_PARAMETER_LENGTH
