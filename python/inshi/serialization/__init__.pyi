from ._codec import encode_state, read_model, write_model
from ._description import StoredArray, StoredObject, read_stored_values
from ._schema import Schema, Serializable, State

__all__ = [
    "Schema",
    "Serializable",
    "State",
    "StoredArray",
    "StoredObject",
    "encode_state",
    "read_model",
    "read_stored_values",
    "write_model",
]
