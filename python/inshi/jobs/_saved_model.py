"""A model file that is opened by the C++ core alone.

An estimator's class imports scikit-learn, SciPy, NumPy and Arrow, which takes far longer than
describing a model or answering a few queries.
"""

import os
from typing import Any

from inshi import _core
from inshi.encoding import FEATURE_DEFAULTS, format_feature_call, format_feature_line
from inshi.registry import MODEL_SPECS
from inshi.serialization import StoredArray, StoredObject, read_stored_values

#: The keys of a recommender's entity indexes, with the ranked role last.
_INDEX_KEYS = ("users_", "tagged_", "items_")


class SavedIndex(StoredObject):
    """The ids of one role."""

    def __len__(self) -> int:
        return len(self.known)

    def list_known_ids(self) -> list[str]:
        data = self.ids.data.tobytes()
        offsets = self.ids.offsets.tolist()
        return [
            data[offsets[index] : offsets[index + 1]].decode()
            for index, status in enumerate(self.known.tobytes())
            if status
        ]


class SavedEncoder:
    """The fitted features of a model."""

    def __init__(self, features: list[StoredObject], predictor: _core.Predictor) -> None:
        self.features_ = features
        self._predictor = predictor

    def format_features(self) -> list[str]:
        calls = (
            format_feature_call(feature.type_id, feature, FEATURE_DEFAULTS[feature.type_id])
            for feature in self.features_
        )
        widths = self._predictor.get_feature_widths()
        return list(map(format_feature_line, calls, widths, strict=True))


class SavedModel(StoredObject):
    """The attributes of a fitted estimator that `summarize_model` reads, and the core's predictor.

    Raises
    ------
    ValueError
        If `path` is invalid, or holds anything that only `inshi.load` opens.
    """

    def __init__(self, path: str) -> None:
        if not os.path.isfile(path):  # a pipe could not be read again
            raise ValueError(f"{path} is not a regular file")
        archive = _core.Archive.load(path, False)
        self.predictor = _core.Predictor(archive)
        root = read_stored_values(archive)
        super().__init__(root.type_id, root.fields)
        self.spec = next(spec for spec in MODEL_SPECS if spec.type_id == self.type_id)
        self.training_schema_ = self.fields.get("source_")
        encoder = self.fields.get("encoder_")
        self.encoder_ = encoder and SavedEncoder(encoder.features_, self.predictor)
        if (history := self.fields.get("history_")) is not None:
            self.n_iter_ = int(history[-1]["epoch"]) if history else 0

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        fields = {**self.spec.added_parameters, **self.fields}
        return {key: fields[key] for key in sorted(fields) if not key.endswith("_")}

    def get_entity_indexes(self) -> dict[str, SavedIndex]:
        indexes = filter(None, map(self.fields.get, _INDEX_KEYS))
        return {index.role: SavedIndex(index.type_id, index.fields) for index in indexes}

    @property
    def ranked_role(self) -> str:
        return str(self.items_.role)

    @property
    def has_interactions(self) -> bool:
        return self.seen_ is not None

    @property
    def named_coef_(self) -> dict[str, float]:
        return dict(zip(self.feature_names_in_, self.coef_.tolist(), strict=True))

    def list_classes(self) -> list[Any]:
        """Return a classifier's labels, and none for another model."""
        classes = self.fields.get("classes_", [])
        return list(classes.tolist() if isinstance(classes, StoredArray) else classes)
