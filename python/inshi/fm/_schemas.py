"""The keys that the FM estimators store in model files."""

from collections.abc import Sequence

from inshi.serialization import Schema

_COMMON_PARAMETERS = (
    "n_factors",
    "loss",
    "max_iter",
    "regularization",
    "linear_regularization",
    "early_stopping",
    "n_iter_no_change",
    "validation_fraction",
    "learning_rate",
    "feature_groups",
    "encoder",
    "n_jobs",
    "random_state",
    "verbose",
)
_COMMON_ATTRIBUTES = (
    "encoder_",
    "n_features_in_",
    "solver_",
    "regularization_",
    "history_",
    "best_iteration_",
)
_OPTIONAL_ATTRIBUTES = ("feature_names_in_", "source_", "file_fingerprints_")
_OFFSET_ATTRIBUTES = ("offset_column_", "exposure_column_")
_FM_PARAMETERS = ("degree", "solver", "n_draws")
_FFM_PARAMETERS = ("fields", "normalize")
_CALIBRATION_PARAMETERS = ("calibrate", "negative_sampling_rate")


def _make_schema(
    type_id: str, parameters: Sequence[str], attributes: Sequence[str], optional: Sequence[str] = ()
) -> Schema:
    return Schema(
        type_id,
        parameters=(*_COMMON_PARAMETERS, *parameters),
        attributes=(*_COMMON_ATTRIBUTES, *attributes, *_OPTIONAL_ATTRIBUTES),
        # An imported libFM model has no `regularization_`.
        optional=(*_OPTIONAL_ATTRIBUTES, "regularization_", *optional),
    )


def _make_regressor_schema(type_id: str, parameters: Sequence[str]) -> Schema:
    return _make_schema(
        type_id, (*parameters, "power"), _OFFSET_ATTRIBUTES, ("power", *_OFFSET_ATTRIBUTES)
    )


def _make_classifier_schema(type_id: str, parameters: Sequence[str]) -> Schema:
    return _make_schema(
        type_id,
        (*parameters, "class_weight", *_CALIBRATION_PARAMETERS),
        ("classes_",),
        _CALIBRATION_PARAMETERS,
    )


FM_REGRESSOR_SCHEMA = _make_regressor_schema("FMRegressor", _FM_PARAMETERS)
FFM_REGRESSOR_SCHEMA = _make_regressor_schema("FFMRegressor", _FFM_PARAMETERS)
FM_CLASSIFIER_SCHEMA = _make_classifier_schema("FMClassifier", _FM_PARAMETERS)
FFM_CLASSIFIER_SCHEMA = _make_classifier_schema("FFMClassifier", _FFM_PARAMETERS)
