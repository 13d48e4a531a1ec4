"""Converts between NumPy and Arrow through their buffers.

Arrow's own conversions import pandas if it is installed, which takes longer than a small fit.
They are `pa.array`, `pa.scalar`, `to_numpy` and `np.asarray`, and any Arrow call that is passed a
Python or NumPy value in place of an Arrow one, as in ``fill_null("")`` or ``take(indices)``.
"""

from collections.abc import Collection
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from inshi.data._strings import combine_chunks, create_string_array


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """Return what ``pa.array(values)`` does for a vector."""
    if values.dtype.kind not in "biuf":
        items = values.tolist()
        item_types = set(map(type, items))
        if item_types == {str}:
            return to_arrow_strings(items).cast(pa.string())
        return pa.nulls(len(items)) if item_types == {NoneType} else pa.array(values)
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffer = pa.py_buffer(np.ascontiguousarray(data))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_arrow_strings(strings: Collection[str]) -> pa.Array:
    """Return `strings` as a large string array."""
    encoded = list(map(str.encode, strings))
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    return create_string_array(np.cumulative_sum(lengths, include_initial=True), b"".join(encoded))


def to_arrow_scalar(value: str | float) -> pa.Scalar:
    """Return a string, a boolean or a number as an Arrow scalar."""
    array = to_arrow_strings([value]) if isinstance(value, str) else to_arrow(np.array([value]))
    return array[0]


def fill_null(array: pa.Array, value: str | float) -> pa.Array:
    """Return `array` with `value` in place of each null."""
    return array.fill_null(to_arrow_scalar(value).cast(array.type)) if array.null_count else array


def to_numpy(array: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """Return what ``array.to_numpy(zero_copy_only=False)`` does, which may be a read-only view."""
    if isinstance(array, pa.ChunkedArray):
        array = combine_chunks(array)
    if pa.types.is_floating(array.type):
        return np.from_dlpack(fill_null(array, np.nan))
    if pa.types.is_integer(array.type) and array.null_count == 0:
        return np.from_dlpack(array)
    if pa.types.is_boolean(array.type) and array.null_count == 0:
        return np.from_dlpack(array.cast(pa.uint8())).view(bool)
    if array.type in (pa.string(), pa.large_string()):
        return np.fromiter(array.to_pylist(), object, len(array))
    return np.asarray(array.to_numpy(zero_copy_only=False))
