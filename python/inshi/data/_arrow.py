"""Converts any library's column to an Arrow array of a type that the compute kernels support."""

import contextlib
import json
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inshi.data._buffers import fill_null, to_arrow, to_numpy
from inshi.data._periods import convert_periods
from inshi.data._values import is_list_type

_WIDER_TYPES = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
#: Extension types whose storage does not identify the value.
OPAQUE_EXTENSIONS = ("arrow.uuid", "pandas.interval")
_PERIOD = "pandas.period"


def convert_to_arrow(values: Any, name: str, *, period_ordinals: bool = False) -> pa.Array:
    """Return the column `name` as one array, simplified by `simplify_array`."""
    array = _convert_column(values, name)
    if isinstance(array, pa.Array):
        return simplify_array(array, period_ordinals=period_ordinals)
    if array.type == pa.string():  # concatenated, its 32-bit offsets could overflow
        array = array.cast(pa.large_string())
    chunks = [
        simplify_array(chunk, period_ordinals=period_ordinals)
        for chunk in array.chunks or [pa.nulls(0, array.type)]
    ]
    return chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks).combine_chunks()


def get_extension_name(data_type: pa.DataType) -> str | None:
    return getattr(data_type, "extension_name", None)


def simplify_array(array: pa.Array, *, period_ordinals: bool = False) -> pa.Array:
    """Return the same values without run ends, views, small decimals or extension types.

    A period becomes the timestamp of its start or, with `period_ordinals`, pandas' ordinal.
    A dictionary stays encoded, unless its values are lists.
    """
    data_type = array.type
    if isinstance(array, pa.DictionaryArray):
        values = simplify_array(array.dictionary, period_ordinals=period_ordinals)
        if is_list_type(values.type):
            return values.take(array.indices)
        if values.type == data_type.value_type:
            return array
        return pa.DictionaryArray.from_arrays(array.indices, values)
    if isinstance(array, pa.RunEndEncodedArray):
        runs = pa.RunEndEncodedArray.from_arrays(array.run_ends, np.arange(len(array.values)))
        run_indices = pc.run_end_decode(runs.slice(array.offset, len(array)))
        return simplify_array(array.values).take(run_indices)
    if isinstance(array, pa.ExtensionArray):
        return _simplify_extension(array, period_ordinals)
    if isinstance(array, pa.UnionArray):
        return convert_to_arrow(array.to_pylist(), "union")
    if isinstance(array, pa.Decimal32Array | pa.Decimal64Array):
        return array.cast(pa.decimal128(data_type.precision, data_type.scale))
    if is_list_type(data_type):
        return _simplify_lists(array)
    return array.cast(_WIDER_TYPES[data_type]) if data_type in _WIDER_TYPES else array


def _simplify_extension(array: pa.ExtensionArray, period_ordinals: bool) -> pa.Array:
    extension_name = get_extension_name(array.type)
    if extension_name in OPAQUE_EXTENSIONS:
        return array
    if extension_name == "arrow.bool8":
        return array.storage.cast(pa.bool_())
    if extension_name == _PERIOD and not period_ordinals:
        frequency = json.loads(array.type.__arrow_ext_serialize__())["freq"]
        return convert_periods(array.storage, frequency)
    return simplify_array(array.storage)


def _simplify_lists(lists: pa.Array) -> pa.Array:
    members = simplify_array(lists.flatten())
    is_view = isinstance(lists, pa.ListViewArray | pa.LargeListViewArray)
    if not is_view and members.type == lists.type.value_type:
        return lists
    lengths = to_numpy(fill_null(pc.list_value_length(lists).cast(pa.int64()), 0))
    offsets = np.cumulative_sum(lengths, include_initial=True)
    return pa.LargeListArray.from_arrays(offsets, members, mask=lists.is_null())


def _convert_column(values: Any, name: str) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if nw.dependencies.is_polars_series(values):
        return _convert_polars_series(values, name)
    dtype = getattr(values, "dtype", None)
    if nw.dependencies.is_pandas_series(values):
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            values = values.to_numpy()  # Arrow would look up several absent attributes, slowly
    elif hasattr(values, "to_arrow"):
        return values.to_arrow()
    if hasattr(dtype, "fill_value"):  # pandas.SparseDtype
        values = np.asarray(values)
        dtype = values.dtype
    if isinstance(dtype, np.dtype) and (supported := _get_supported_dtype(dtype)) != dtype:
        values = values.astype(supported)
    try:
        if getattr(dtype, "name", None) == "category":
            return _convert_categorical(getattr(values, "array", values))
        return pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError, TypeError:
        return _convert_objects([_convert_scalar(value) for value in values], name)


def _convert_categorical(values: Any) -> pa.DictionaryArray:
    """Arrow builds a bitmap of the missing values one row at a time, even if there are none."""
    if values.codes.min(initial=0) < 0:
        return pa.array(values, from_pandas=True)
    categories = pa.array(values[:0], from_pandas=True).dictionary
    return pa.DictionaryArray.from_arrays(to_arrow(values.codes), categories, safe=False)


def _get_supported_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind == "f" and dtype.itemsize > 8:
        return np.dtype(np.float64)
    if dtype.kind in "mM" and np.datetime_data(dtype)[0] not in ("s", "ms", "us", "ns"):
        return dtype if dtype == "M8[D]" else np.dtype(f"{dtype.kind}8[s]")
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def _convert_polars_series(series: Any, name: str) -> pa.Array | pa.ChunkedArray:
    """Arrow has no 128-bit integers. Values past 64 bits become strings, as Python's do."""
    import polars as pl

    if series.dtype == pl.Object:
        return _convert_column(series.to_list(), name)
    inner_dtype = getattr(series.dtype, "inner", None)
    if (inner_dtype or series.dtype) not in (pl.Int128, pl.UInt128):
        return series.to_arrow()
    for dtype in (pl.Int64, pl.UInt64):
        with contextlib.suppress(pl.exceptions.InvalidOperationError):
            return series.cast(pl.List(dtype) if inner_dtype else dtype).to_arrow()
    return series.cast(pl.List(pl.String) if inner_dtype else pl.String).to_arrow()


def _convert_scalar(value: Any) -> Any:
    """Return a standard Python object for a scalar whose type Arrow cannot infer."""
    if type(value).__name__ in ("NAType", "NaTType"):  # by name, because pandas is optional
        return None
    if type(value).__name__ == "Period":
        return value.start_time
    if isinstance(value, np.datetime64):
        return value.astype("M8[us]").item()
    if isinstance(value, Real) and not isinstance(value, int | np.generic):  # such as a Fraction
        return float(value)
    return value


def _convert_objects(values: list[Any], name: str) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        if not all(np.isscalar(value) or value is None for value in values):
            raise TypeError(f"column {name!r} cannot be read: {error}") from None
    if all(value is None or type(value) is int for value in values):
        with contextlib.suppress(pa.ArrowException, OverflowError):  # Arrow infers only int64
            return pa.array(values, pa.uint64())
    # Mixed types, or integers past 64 bits: an id is identified by its string.
    return pa.array([_format_scalar(value) for value in values], pa.large_string())


def _format_scalar(value: Any) -> str | None:
    if value is None or value != value:
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
