"""Converts objects to a JSON description with its arrays beside it, and back."""

import json
import math
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from inshi import _core
from inshi._utils import FilePath, check_choice
from inshi.serialization._description import ARRAY_FORMATS, DESCRIPTION_KEY, Decoder
from inshi.serialization._schema import TYPES_BY_ID, Serializable, State


def _encode_value(value: Any, name: str, archive: _core.Archive) -> Any:
    """Return `value` as JSON data. Its arrays go to `archive`, under names prefixed by `name`."""
    match value:
        case np.ndarray() if (dtype := value.dtype.name) in ARRAY_FORMATS:
            archive.put(name, np.ascontiguousarray(value, dtype).ravel())
            return {"array": name, "dtype": dtype, "shape": value.shape}
        case np.ndarray():
            items = value.astype(str) if value.dtype.kind in "SMm" else value
            # NumPy cannot parse its own `dtype.str` for variable-width strings.
            dtype = "T" if value.dtype.kind == "T" else value.dtype.str
            return {"items": _encode_value(items.tolist(), name, archive), "dtype": dtype}
        case np.generic():
            return _encode_value(value.item(), name, archive)
        case float() if not math.isfinite(value):  # JSON has no NaN or infinity
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple() | range():
            return [_encode_value(item, f"{name}.{i}", archive) for i, item in enumerate(value)]
        case Mapping():
            return {"pairs": _encode_value(list(value.items()), name, archive)}
        case Serializable() if type(value) in TYPES_BY_ID.values():
            value.write_arrays(archive)
            description = _encode_object(value.schema.type_id, value.to_state(), name, archive)
            if attributes := value.get_user_attributes():
                description["user_attributes"] = _encode_items(attributes, name, archive)
            return description
        case _ if hasattr(value, "__array__"):
            return _encode_value(np.asarray(value), name, archive)
    raise TypeError(f"a model file cannot hold {name}, a {type(value).__name__}; pickle can")


def _encode_items(state: State, name: str, archive: _core.Archive) -> dict[str, Any]:
    return {key: _encode_value(item, f"{name}.{key}", archive) for key, item in state.items()}


def _encode_object(type_id: str, state: State, name: str, archive: _core.Archive) -> Any:
    return {"type": type_id, "fields": _encode_items(state, name, archive)}


def encode_state(type_id: str, state: State) -> _core.Archive:
    """Return an in-memory archive of one object, for the C++ core. It shares the arrays."""
    archive = _core.Archive()
    description = _encode_object(type_id, state, DESCRIPTION_KEY, archive)
    archive.put_text(DESCRIPTION_KEY, json.dumps(description))
    return archive


class _ModelDecoder(Decoder):
    """Creates NumPy arrays, and instances of the types in `TYPES_BY_ID`."""

    def __init__(self, archive: _core.Archive, import_type: Callable[[str], object]) -> None:
        super().__init__(archive)
        self._import_type = import_type

    def create_array(self, name: str, dtype: str, shape: list[int]) -> Any:
        return getattr(self.archive, f"get_{dtype}")(name).reshape(shape)

    def create_array_from_items(self, items: list[Any], dtype: str) -> Any:
        return np.array(items, dtype)

    def create_object(self, type_id: str, description: dict[str, Any]) -> Serializable:
        if type_id not in TYPES_BY_ID:
            self._import_type(type_id)
        if type_id not in TYPES_BY_ID:
            raise ValueError(f"the type {type_id!r} is unknown")
        cls = TYPES_BY_ID[type_id]
        state = self.decode_items(description["fields"])
        cls.schema.check_keys(state)
        restored = cls.from_state(state, self.archive)
        for key, item in self.decode_items(description.get("user_attributes", {})).items():
            restored.add_user_attribute(key, item)
        return restored


def _decode_model(archive: _core.Archive, import_type: Callable[[str], object]) -> Any:
    try:
        model = _ModelDecoder(archive, import_type).decode_root()
    except (TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError(error) from error
    if not hasattr(model, "save"):
        raise ValueError(f"it holds a {type(model).__name__}, not a model")
    return model


def write_model(model: Serializable, path: FilePath, dtype: DTypeLike = "float32") -> None:
    """Write `model` to `path` atomically, after checking that it would load.

    `dtype` is that of the factors in the file.
    """
    if isinstance(dtype, type | np.dtype):
        dtype = np.dtype(dtype).name
    check_choice("dtype", dtype, ("float32", "float16"))
    archive = _core.Archive()
    archive.put_text(DESCRIPTION_KEY, json.dumps(_encode_value(model, DESCRIPTION_KEY, archive)))
    try:
        _decode_model(archive, import_type=lambda type_id: None)
    except ValueError as error:
        message = f"{os.fspath(path)} was not written, since the model would not load: {error}"
        raise ValueError(message) from error
    if dtype == "float16":
        archive = archive.narrow_factors()
    archive.save(os.fspath(path))


def read_model(path: FilePath, import_type: Callable[[str], object], *, mmap: bool) -> Any:
    """Read the model at `path`. `import_type` imports the module that defines a type id."""
    try:
        return _decode_model(_core.Archive.load(os.fspath(path), mmap), import_type)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)} is not a usable inshi model: {error}") from error
