"""The forms of the values in a model file's JSON description. It does not import NumPy."""

import abc
import json
import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from inshi import _core

DESCRIPTION_KEY = "model"
#: The dtypes that an archive holds, each with its `struct` format.
ARRAY_FORMATS: dict[str, Literal["B", "i", "q", "f", "d"]] = {
    "uint8": "B",
    "int32": "i",
    "int64": "q",
    "float32": "f",
    "float64": "d",
}


class Decoder(abc.ABC):
    """Converts the description in `archive` to values. A subclass creates arrays and objects."""

    def __init__(self, archive: _core.Archive) -> None:
        self.archive = archive

    @abc.abstractmethod
    def create_array(self, name: str, dtype: str, shape: list[int]) -> Any:
        """Return the array that the archive holds under `name`."""

    @abc.abstractmethod
    def create_array_from_items(self, items: list[Any], dtype: str) -> Any:
        """Return an array of a dtype that an archive cannot hold."""

    @abc.abstractmethod
    def create_object(self, type_id: str, description: dict[str, Any]) -> Any:
        """Return an object. The values in `description` are not decoded yet."""

    def decode_root(self) -> Any:
        return self.decode(json.loads(self.archive.get_text(DESCRIPTION_KEY)))

    def decode_items(self, items: dict[str, Any]) -> dict[str, Any]:
        return {key: self.decode(item) for key, item in items.items()}

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self.decode, value))
        if not isinstance(value, dict):
            return value
        match value:
            case {"array": str(name), "dtype": str(dtype), "shape": list(shape)} if (
                dtype in ARRAY_FORMATS
            ):
                return self.create_array(name, dtype, shape)
            case {"items": list(items), "dtype": str(dtype)}:
                return self.create_array_from_items(items, dtype)
            case {"float": str(text)}:
                return float(text)
            case {"pairs": list(pairs)}:
                return dict(self.decode(pairs))
            case {"type": str(type_id), "fields": dict()}:
                return self.create_object(type_id, value)
        raise ValueError(f"an object with the keys {sorted(value)} is of no known form")


@dataclass(frozen=True)
class StoredArray:
    """An array in an archive, with the few methods of NumPy's that need no computation."""

    archive: _core.Archive
    name: str
    dtype: str
    shape: tuple[int, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def ravel(self) -> Self:
        return replace(self, shape=(math.prod(self.shape),))

    def tobytes(self) -> bytes:
        return self.archive.get_bytes(self.name)

    def tolist(self) -> Any:
        if 0 in self.shape:
            return []
        return memoryview(self.tobytes()).cast(ARRAY_FORMATS[self.dtype], self.shape).tolist()


class StoredObject:
    """An object's type id, and its stored values as attributes that are named by their keys."""

    def __init__(self, type_id: str, fields: dict[str, Any]) -> None:
        self.type_id = type_id
        self.fields = fields

    def __getattr__(self, key: str) -> Any:
        if key not in self.fields:
            raise AttributeError(f"the stored {self.type_id} has no key {key!r}")
        return self.fields[key]


class _StoredValueDecoder(Decoder):
    def create_array(self, name: str, dtype: str, shape: list[int]) -> StoredArray:
        return StoredArray(self.archive, name, dtype, tuple(shape))

    def create_array_from_items(self, items: list[Any], dtype: str) -> list[Any]:
        if dtype.lstrip("<>|").startswith(("S", "M", "m")):  # they are stored as strings
            raise ValueError(f"an array of dtype {dtype} needs NumPy")
        return items

    def create_object(self, type_id: str, description: dict[str, Any]) -> StoredObject:
        return StoredObject(type_id, self.decode_items(description["fields"]))


def read_stored_values(archive: _core.Archive) -> StoredObject:
    """Return the root of a valid description, without importing or creating any of its types."""
    root: StoredObject = _StoredValueDecoder(archive).decode_root()
    return root
