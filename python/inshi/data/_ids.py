"""Columns of ids. An id is identified by its string: 7, 7.0 and "7" are one id, "007" another."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inshi import _core
from inshi.data._arrow import OPAQUE_EXTENSIONS, get_extension_name
from inshi.data._buffers import fill_null, to_arrow, to_numpy
from inshi.data._indices import IndexArray
from inshi.data._strings import create_string_array, get_string_buffers, get_string_offsets
from inshi.data._values import TICKS_PER_SECOND, is_string_type

#: Above this, a float64 cannot represent every integer.
MAX_EXACT_FLOAT = 2.0**53
#: With fewer rows, hashing is as fast as a table of the integers' range.
_MIN_ROWS_FOR_RANGE_TABLE = 4096


@dataclass(frozen=True)
class IdColumn:
    """A dictionary-encoded column of ids.

    Attributes
    ----------
    name : str
    values : large string array
        The distinct ids, where "" is a missing value. Some may be in no row.
    codes : array of shape (rows,)
        Each row's index into `values`.
    is_non_string : bool
        Whether `values` were formatted from numbers, booleans or times.
    thread_count : int
    ticks_per_second : int, optional
        The unit, if `values` are the ticks of durations.
    """

    name: str
    values: pa.Array
    codes: IndexArray
    is_non_string: bool
    thread_count: int
    ticks_per_second: int | None = None

    @classmethod
    def factorize(cls, column: pa.Array, name: str, thread_count: int) -> Self:
        """Find the distinct values of `column`, and format them as strings."""
        if is_string_type(column.type):
            strings = fill_null(column.cast(pa.large_string()), "")
            vocabulary = _core.Vocabulary()
            codes = vocabulary.add(*get_string_buffers(strings), thread_count)
            values = create_string_array(*vocabulary.get_strings())
            return cls(name, values, codes, False, thread_count)
        if get_extension_name(column.type) in OPAQUE_EXTENSIONS:
            return cls.factorize(_format_ids(column, name), name, thread_count)
        if pa.types.is_nested(column.type):
            raise TypeError(f"column {name!r} holds {column.type}; for lists use MultiHot")

        if (factorized := _factorize_by_range_table(column, thread_count)) is not None:
            integers, codes = factorized
            values = _format_ids(_append_null(to_arrow(integers)), name)
            return cls(name, values, codes, True, thread_count)

        if not pa.types.is_dictionary(column.type):
            column = pc.dictionary_encode(column)
        dictionary = _append_null(column.dictionary)
        is_non_string = not is_string_type(dictionary.type)
        strings = _format_ids(dictionary, name) if is_non_string else dictionary
        distinct = cls.factorize(strings, name, thread_count)  # 0.0 and -0.0 are both "0"
        indices = to_numpy(fill_null(column.indices.cast(pa.int32()), len(dictionary) - 1))
        is_duration = pa.types.is_duration(dictionary.type)
        ticks_per_second = TICKS_PER_SECOND[dictionary.type.unit] if is_duration else None
        codes = _core.map_codes(indices, distinct.codes, thread_count)
        return cls(name, distinct.values, codes, is_non_string, thread_count, ticks_per_second)

    @functools.cached_property
    def is_missing(self) -> NDArray[np.bool_]:
        """Whether each of `values` is the missing value."""
        return np.asarray(np.diff(get_string_offsets(self.values)) == 0)

    @functools.cached_property
    def counts(self) -> NDArray[np.int64]:
        """The number of rows that have each of `values`."""
        return _core.count_codes(self.codes, len(self.values), self.thread_count)

    @property
    def has_missing_rows(self) -> bool:
        return bool(self.is_missing.any() and self.counts[self.is_missing].any())

    def map_rows(self, table: IndexArray) -> IndexArray:
        """Return each row's element of `table`, which has one for each of `values`."""
        return _core.map_codes(self.codes, table, self.thread_count)

    def hash_to_buckets(self, bucket_count: int) -> IndexArray:
        """Return the hash bucket of each of `values`."""
        buffers = get_string_buffers(self.values)
        return _core.hash_to_buckets(*buffers, bucket_count, self.thread_count)


def compute_value_keys(strings: pa.Array) -> pa.Array:
    """Return strings that are equal where `strings` denote the same number or ISO 8601 time.

    The key of a number is its shortest form without an exponent.
    """
    return create_string_array(*_core.compute_value_keys(*get_string_buffers(strings)))


def _append_null(values: pa.Array) -> pa.Array:
    return pa.concat_arrays([values, pa.nulls(1, values.type)])


def _factorize_by_range_table(
    column: pa.Array, thread_count: int
) -> tuple[NDArray[Any], IndexArray] | None:
    """Return the distinct values and the codes of integers in a narrow range, without hashing."""
    fits_int64 = pa.types.is_integer(column.type) and column.type != pa.uint64()
    if len(column) < _MIN_ROWS_FOR_RANGE_TABLE or column.null_count or not fits_int64:
        return None
    return _core.factorize_integers(to_numpy(column), thread_count)


def _format_ids(values: pa.Array, name: str) -> pa.Array:
    """Format the non-string `values` of column `name` as ids, with "" for a missing value."""
    if isinstance(values.type, pa.BaseExtensionType):  # such as the intervals of pandas.cut
        strings = ["" if value is None else str(value) for value in values.to_pylist()]
        return pa.array(strings, pa.large_string())
    if pa.types.is_floating(values.type):
        numbers = to_numpy(values)
        return create_string_array(*_core.format_float_ids(numbers, name))
    try:
        strings = fill_null(values.cast(pa.large_string()), "")
    except pa.ArrowException:
        raise TypeError(f"column {name!r} cannot be used as ids: it holds {values.type}") from None
    return compute_value_keys(strings) if pa.types.is_decimal(values.type) else strings
