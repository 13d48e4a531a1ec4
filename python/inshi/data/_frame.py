"""A uniform view of pandas, Polars and Arrow frames, as named Arrow columns."""

import copy
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from inshi._utils import run_in_team
from inshi.data._arrow import convert_to_arrow
from inshi.data._buffers import fill_null, to_arrow
from inshi.data._ids import IdColumn
from inshi.data._values import as_numbers, is_string_type


def is_pandas_frame(data: Any) -> bool:
    """Wrapping one in Narwhals iterates over its column names, which is slow for thousands."""
    pandas = nw.dependencies.get_pandas()
    return pandas is not None and isinstance(data, pandas.DataFrame)


#: With fewer rows, the core processes each column on one thread.
_MIN_ROWS_FOR_TEAM = 4096


def is_frame(data: Any) -> bool:
    """Return whether `data` has named columns: a data frame, an Arrow table or a dict."""
    if isinstance(data, np.ndarray | list) or sparse.issparse(data):  # a DOK matrix is a dict
        return False
    if isinstance(data, dict | pa.RecordBatch) or is_pandas_frame(data):
        return True
    return isinstance(nw.from_native(data, pass_through=True), nw.DataFrame | nw.LazyFrame)


def has_column_names(X: Any) -> bool:
    """Whether X is a frame with names. Integer labels are pandas' default, and are not names."""
    if is_pandas_frame(X):
        return not all(isinstance(label, int) for label in X.columns)
    return is_frame(X)


class Frame:
    """Named columns, each of which is converted to Arrow once, when it is first read.

    Parameters
    ----------
    data : frame, mapping or two-dimensional array
        In a mapping, a scalar is repeated for every row.
    thread_count : int
        The number of threads that work on its columns.
    names : sequence of str, optional
        The names of an array's columns. By default they are "0", "1", ...

    Attributes
    ----------
    names : list of str
    row_count : int
    period_ordinals : bool
        Whether pandas periods are read as ordinals and not as timestamps, as models that were
        saved without ``period_timestamps_`` expect.
    entry_cache : dict
        For a compiled feature, the entries that fitting it computed, until they are first read.
    """

    def __init__(self, data: Any, thread_count: int, names: Sequence[str] | None = None) -> None:
        keys, self._get_values = _create_column_getter(data, names)
        self._keys_by_name = {str(key): key for key in keys}
        self.names = list(self._keys_by_name)
        if len(self.names) < len(keys):
            duplicate = next(name for name, count in Counter(map(str, keys)).items() if count > 1)
            raise ValueError(f"X has more than one column named {duplicate!r}")
        if not keys:
            raise ValueError("X has no columns")
        self.row_count = len(self._get_values(keys[0]))
        self.thread_count = thread_count
        self.period_ordinals = False
        self.entry_cache: dict[object, Sequence[Any]] = {}
        self._column_cache: dict[str, pa.Array] = {}
        self._id_cache: dict[str, IdColumn] = {}

    def run_in_team[Result](self, function: Callable[[], Result]) -> Result:
        """Call `function`, which processes many columns, inside one OpenMP region."""
        is_small = self.row_count < _MIN_ROWS_FOR_TEAM
        return function() if is_small else run_in_team(function, self.thread_count)

    def get_column(self, name: str | int) -> pa.Array:
        """Return the column as an Arrow array. A categorical column is a dictionary array."""
        name = str(name)
        if name not in self._keys_by_name:
            raise ValueError(f"X has no column {name!r}; its columns are {self.names}")
        if name not in self._column_cache:
            values = self._get_values(self._keys_by_name[name])
            column = convert_to_arrow(values, name, period_ordinals=self.period_ordinals)
            if len(column) != self.row_count:
                raise ValueError(f"column {name!r} has {len(column)} rows, not {self.row_count}")
            self._column_cache[name] = column
        return self._column_cache[name]

    def get_raw_column(self, name: str) -> Any:
        """Return the caller's own object for the column, or None unless it has `row_count` rows."""
        values = self._get_values(self._keys_by_name[name])
        return values if len(values) == self.row_count else None

    def get_decoded_column(self, name: str | int) -> pa.Array:
        """Return the column as an Arrow array without dictionary encoding."""
        column = self.get_column(name)
        if not pa.types.is_dictionary(column.type):
            return column
        return column.dictionary.take(column.indices)

    def get_ids(self, name: str | int) -> IdColumn:
        """Return the column as dictionary-encoded ids."""
        name = str(name)
        if name not in self._id_cache:
            column = self.get_column(name)
            self._id_cache[name] = IdColumn.factorize(column, name, self.thread_count)
        return self._id_cache[name]

    def get_ids_for_lookup(self, name: str | int) -> IdColumn:
        """Return `get_ids`, except that the values of a column of strings may repeat.

        Finding the distinct strings takes longer than looking up every row in a vocabulary.
        """
        name = str(name)
        column = self.get_column(name)
        if name in self._id_cache or not is_string_type(column.type):
            return self.get_ids(name)
        strings = fill_null(column.cast(pa.large_string()), "")
        codes = np.arange(len(strings), dtype=np.int32)
        return IdColumn(name, strings, codes, False, self.thread_count)

    def get_numbers(self, name: str | int) -> NDArray[np.float64]:
        """Return the column as numbers: NaN if missing, and seconds for times and durations."""
        return as_numbers(self.get_decoded_column(name), str(name))

    def drop(self, names: Collection[str]) -> Frame:
        """Return a frame without the columns `names`, each of which must exist."""
        if not names:
            return self
        for name in names:
            self.get_column(name)
        subset = copy.copy(self)
        subset._keys_by_name = {
            name: key for name, key in self._keys_by_name.items() if name not in names
        }
        subset.names = list(subset._keys_by_name)
        if not subset.names:
            raise ValueError(f"X has no columns other than {list(names)}")
        return subset

    def take(self, row_indices: NDArray[Any]) -> Frame:
        """Return a frame of these rows. Each column is copied when it is first read."""
        subset = copy.copy(self)
        subset._get_values = lambda key: self.get_decoded_column(key).take(to_arrow(row_indices))
        subset.row_count = len(row_indices)
        subset.entry_cache = {}
        subset._column_cache = {}
        subset._id_cache = {}
        return subset


def _is_scalar(value: Any) -> bool:
    return isinstance(value, (str, bytes)) or not hasattr(value, "__len__")


def _create_column_getter(
    data: Any, names: Sequence[str] | None
) -> tuple[list[Any], Callable[[Any], Any]]:
    """Return the keys of the columns of `data`, and a function from a key to its values."""
    if isinstance(data, Mapping) and not sparse.issparse(data):
        columns = {key: values for key, values in data.items() if not _is_scalar(values)}
        row_count = len(next(iter(columns.values()))) if columns else 1
        return list(data), lambda key: columns[key] if key in columns else [data[key]] * row_count
    if isinstance(data, pa.RecordBatch | pa.Table):
        return data.column_names, data.column
    if is_pandas_frame(data):
        return data.columns.tolist(), data.__getitem__
    if is_frame(data):
        frame = nw.from_native(data)
        if isinstance(frame, nw.LazyFrame):
            raise TypeError("X is a lazy frame: collect it first")
        return frame.columns, lambda key: frame.get_column(key).to_native()

    array = np.asarray(data, dtype=object if isinstance(data, list) else None)
    if array.shape == (0,) and names is not None:
        array = array.reshape(0, len(names))
    if array.ndim != 2:
        raise TypeError(f"X must be a frame or a two-dimensional array, not {type(data).__name__}")
    keys = list(map(str, range(array.shape[1])) if names is None else names)
    if len(keys) != array.shape[1]:
        raise ValueError(f"X has {array.shape[1]} unnamed columns, but fit saw the columns {keys}")
    column_indices = {key: index for index, key in enumerate(keys)}
    return keys, lambda key: array[:, column_indices[key]]


def wrap_frame(X: Any, argument_name: str, column: str) -> Frame:
    """Return X as a `Frame`, to read the `column` that an argument names."""
    if isinstance(X, Frame):
        return X
    if not is_frame(X):
        raise ValueError(
            f"{argument_name} is the column {column!r}, but X has no named columns: pass a frame, "
            f"or {argument_name} as an array"
        )
    return Frame(X, 1)
