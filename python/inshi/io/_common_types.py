"""Lossless conversions between the Arrow types that one column has in several files."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inshi.data import create_string_array, is_list_type, is_string_type, is_time_type


def normalize_type(data_type: pa.DataType) -> pa.DataType:
    """Return the same logical type with 64-bit offsets and no dictionary. UUIDs are strings."""
    if pa.types.is_dictionary(data_type):
        return normalize_type(data_type.value_type)
    if data_type == pa.binary_view():  # which few kernels support
        return pa.large_binary()
    if is_list_type(data_type):
        return pa.large_list(normalize_type(data_type.value_type))
    if is_string_type(data_type) or isinstance(data_type, pa.UuidType | pa.JsonType):
        return pa.large_string()
    return data_type


def list_candidate_types(types: Sequence[pa.DataType]) -> list[pa.DataType]:
    """Return the types that may hold the values of all the normalized `types`, best first."""
    types = [data_type for data_type in dict.fromkeys(types) if data_type != pa.null()]
    if len(types) <= 1:
        return types or [pa.null()]
    if all(map(pa.types.is_large_list, types)):
        element_types = [list_type.value_type for list_type in types]
        return list(map(pa.large_list, list_candidate_types(element_types)))
    if any(map(is_string_type, types)):
        # A duration's string would have no unit.
        are_convertible = all(
            is_string_type(data_type) or _is_numeric(data_type) or is_time_type(data_type)
            for data_type in types
        )
        return [pa.large_string()] if are_convertible else []
    schemas = [pa.schema([("column", _get_promotable_type(data_type))]) for data_type in types]
    try:
        candidates = pa.unify_schemas(schemas, promote_options="permissive").types
    except pa.ArrowTypeError, pa.ArrowInvalid:
        candidates = []
    # Ids above 2^53 may be integers in one file, and small ones floats in another.
    integer_types = [pa.int64(), pa.uint64()] if all(map(_is_numeric, types)) else []
    return [*candidates, *integer_types]


def _is_numeric(data_type: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(data_type) for test in tests)


def _get_promotable_type(data_type: pa.DataType) -> pa.DataType:
    """Return a type that Arrow can unify: it does not promote booleans, dates or time zones."""
    if pa.types.is_boolean(data_type):
        return pa.uint8()
    if pa.types.is_date(data_type):
        return pa.timestamp("s")
    if pa.types.is_timestamp(data_type) and data_type.tz:
        return pa.timestamp(data_type.unit, "UTC")
    return data_type


def cast_exactly(values: pa.Array, data_type: pa.DataType) -> pa.Array:
    """Return `values` as `data_type`. Raise `ArrowInvalid` if any value would change."""
    if values.type == data_type:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), data_type)
    if is_list_type(values.type):
        lengths = values.value_lengths().fill_null(0).cast(pa.int64())
        offsets = pa.concat_arrays([pa.array([0]), pc.cumulative_sum(lengths)])
        elements = cast_exactly(values.flatten(), data_type.value_type)
        return pa.LargeListArray.from_arrays(offsets, elements, data_type, mask=values.is_null())
    if isinstance(values.type, pa.UuidType):
        return _format_uuids(values.storage)
    converted = values.cast(data_type)
    # Arrow's safe cast checks integers, but rounds decimals.
    is_rounded = pa.types.is_decimal(values.type) and pa.types.is_floating(data_type)
    if is_rounded and converted.cast(values.type) != values:
        raise pa.ArrowInvalid(f"{values.type} has more digits than {data_type}")
    return converted


def _format_uuids(values: pa.FixedSizeBinaryArray) -> pa.Array:
    data = values.buffers()[1][16 * values.offset : 16 * (values.offset + len(values))]
    digits = np.frombuffer(data.hex().lower(), np.uint8).reshape(-1, 32)
    text = np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1)
    strings = create_string_array(np.arange(len(values) + 1) * text.shape[1], text.ravel())
    return pc.if_else(values.is_valid(), strings, None)
