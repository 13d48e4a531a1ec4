"""Converts a frame of a few rows to Python's own values, with one call for all of its columns."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: With more rows, converting each column to Arrow is faster than converting each cell to Python.
MAX_SMALL_ROW_COUNT = 256


def convert_small_frame(data: Any, read_column_count: int) -> dict[str, Any] | None:
    """Return the columns of `data` as lists, or None unless it is a small frame or a dict.

    A dict may have scalars, and columns of any length. A frame is small if its cells would fill
    `MAX_SMALL_ROW_COUNT` rows of the `read_column_count` columns that the caller needs.
    """
    data_type = type(data)
    if data_type is dict:
        return _convert_arrays(data) if np.ndarray in map(type, data.values()) else data
    library = data_type.__module__.partition(".")[0]
    convert = _CONVERTERS.get((library, data_type.__name__))
    if convert is None:
        return None
    row_count, column_count = data.shape
    max_cell_count = MAX_SMALL_ROW_COUNT * min(read_column_count, column_count)
    if not 0 < row_count * column_count <= max_cell_count:
        return None
    with contextlib.suppress(OverflowError, ValueError):  # such as a date that Python lacks
        names, values = convert(data)
        columns = dict(zip(map(str, names), values, strict=True))
        if len(columns) == column_count:
            return columns
    return None


def try_read_numbers(data: Any, names: Sequence[str], row_count: int) -> NDArray[np.float64] | None:
    """Return the columns `names` of a small frame as a column-major matrix.

    Return None unless every value is a finite float or an integer.
    """
    columns = convert_small_frame(data, len(names)) if row_count <= MAX_SMALL_ROW_COUNT else None
    if columns is None:
        return None
    values: list[Any] = []
    for column in map(columns.get, names):
        cells = column if type(column) is list else [column] * row_count
        if len(cells) != row_count:
            return None
        values += cells
    with contextlib.suppress(OverflowError):
        if set(map(type, values)) <= {float, int}:
            matrix = np.array(values, np.float64).reshape(len(names), row_count).T
            return matrix if np.isfinite(matrix).all() else None
    return None


def _convert_arrays(columns: dict[str, Any]) -> dict[str, Any]:
    def is_convertible(values: Any) -> bool:
        is_vector = type(values) is np.ndarray and values.ndim == 1
        return is_vector and len(values) <= MAX_SMALL_ROW_COUNT and values.dtype.kind in "biufOU"

    return {
        name: values.tolist() if is_convertible(values) else values
        for name, values in columns.items()
    }


type _Columns = tuple[Sequence[Any], Iterable[list[Any]]]


def _convert_pandas(frame: Any) -> _Columns:
    return frame.columns.tolist(), frame.to_numpy(object).T.tolist()


def _convert_polars(frame: Any) -> _Columns:
    if any(getattr(dtype, "time_unit", None) == "ns" for dtype in frame.dtypes):
        raise ValueError("Python's times have no nanoseconds")
    return frame.columns, map(list, zip(*frame.rows(), strict=True))


def _convert_arrow(table: Any) -> _Columns:
    return table.column_names, [column.to_pylist() for column in table.columns]


#: By library and class name, since pandas and Polars are optional.
_CONVERTERS = {
    ("pandas", "DataFrame"): _convert_pandas,
    ("polars", "DataFrame"): _convert_polars,
    ("pyarrow", "Table"): _convert_arrow,
    ("pyarrow", "RecordBatch"): _convert_arrow,
}
