"""What a model file stores for each type. Type ids and keys are permanent; Python names are not."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Self

from inshi import _core

#: An object's stored values, by key.
type State = dict[str, Any]


@dataclass(frozen=True)
class Schema:
    """The stored form of one type.

    Parameters
    ----------
    type_id : str
        The type's name in files.
    parameters : sequence of str
        The keys of the constructor's arguments.
    attributes : sequence of str
        The keys of all other values, such as fitted attributes.
    names : mapping of str to str
        The Python name for each key that differs from it.
    optional : collection of str
        The keys that an object may lack, such as the feature names of a model fitted on an array.

    Notes
    -----
    cpp/src/serialization/model_schema.json is generated from these schemas. A new required key
    also needs a value for older files, in the migration beside it.
    """

    type_id: str
    _: KW_ONLY
    parameters: Sequence[str] = ()
    attributes: Sequence[str] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    optional: Collection[str] = ()

    @property
    def keys(self) -> list[str]:
        return [*self.parameters, *self.attributes]

    def get_name(self, key: str) -> str:
        """Return the name of the attribute or argument that is stored under `key`."""
        return self.names.get(key, key)

    def check_keys(self, state: State) -> None:
        """Raise `ValueError` if `state` has an unknown key or lacks a required one."""
        if unknown := sorted(state.keys() - set(self.keys)):
            raise ValueError(f"{self.type_id} has the unknown key {unknown[0]!r}")
        if missing := sorted(set(self.keys) - state.keys() - set(self.optional)):
            raise ValueError(f"{self.type_id} lacks the key {missing[0]!r}")


#: Loading creates these types and plain values, and nothing else.
TYPES_BY_ID: dict[str, type[Serializable]] = {}


class Serializable:
    """An object that a model file can hold. Each concrete subclass declares its own `schema`."""

    schema: ClassVar[Schema]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "schema" in vars(cls) and cls.__module__.startswith("inshi."):
            TYPES_BY_ID[cls.schema.type_id] = cls

    def to_state(self) -> State:
        """Return the value for each key of the schema, from the attribute that it names."""
        names = {key: self.schema.get_name(key) for key in self.schema.keys}
        return {key: getattr(self, name) for key, name in names.items() if hasattr(self, name)}

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive) -> Self:
        """Create the object from a state whose keys have been checked.

        An override reads what `write_arrays` wrote to `archive`, and raises `ValueError` if the
        values are inconsistent.
        """
        schema = cls.schema
        parameters = [key for key in schema.parameters if key in state]
        restored = cls(**{schema.get_name(key): state[key] for key in parameters})
        for key in schema.attributes:
            if key in state:
                setattr(restored, schema.get_name(key), state[key])
        return restored

    def get_user_attributes(self) -> State:
        """Return the attributes that are named like fitted ones, but are not inshi's."""
        return {name: value for name, value in vars(self).items() if self._is_user_attribute(name)}

    def add_user_attribute(self, name: str, value: Any) -> None:
        """Restore one of `get_user_attributes`. It never replaces an attribute of inshi's."""
        if self._is_user_attribute(name):
            vars(self).setdefault(name, value)

    def _is_user_attribute(self, name: str) -> bool:
        if not name.endswith("_") or name.startswith("_") or hasattr(type(self), name):
            return False
        return name not in map(self.schema.get_name, self.schema.keys)

    def write_arrays(self, archive: _core.Archive) -> None:
        """Add the arrays that the C++ core owns, such as factors, to `archive`."""
