"""The ids that a model saw during `fit`. The C++ core matches other forms of an id to them."""

import functools
import re
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inshi import _core
from inshi.data import (
    NO_INDEX,
    IdColumn,
    IndexArray,
    compute_value_keys,
    convert_dates_to_iso,
    create_string_array,
    get_string_buffers,
    get_string_bytes,
    to_arrow,
)
from inshi.serialization import Schema, Serializable, State

#: Up to this many ids are found faster one by one than as a column.
_MAX_IDS_FOR_SCALAR_LOOKUP = 4096


class IdVocabulary(Serializable):
    """An immutable list of distinct ids. An id's code is its index.

    Parameters
    ----------
    offsets, data : array
        The ids' strings, in Arrow's layout.
    is_non_string : bool
        Whether they were formatted from numbers, booleans or times, so that "007" is the id 7.
    ticks_per_second : int, optional
        The unit, if they are the ticks of durations.
    """

    schema = Schema(
        "Ids",
        parameters=("offsets", "data", "typed", "ticks_per_second"),
        attributes=("slots",),
        names={"typed": "is_non_string"},
    )

    def __init__(
        self,
        offsets: NDArray[np.int64],
        data: NDArray[np.uint8],
        is_non_string: bool,
        ticks_per_second: int | None = None,
    ) -> None:
        self.offsets = offsets
        self.data = data
        self.is_non_string = is_non_string
        self.ticks_per_second = ticks_per_second
        self._is_validated = True

    @classmethod
    def fit(cls, column: IdColumn, mask: NDArray[np.bool_], previous: IdVocabulary | None) -> Self:
        """Return the union of `previous` and the distinct values of `column` that `mask` selects.

        The ids are sorted, so that their codes do not depend on the order of the rows.
        """
        strings = column.values.filter(to_arrow(mask & ~column.is_missing))
        if previous is not None:
            converted = previous._convert_ids(replace(column, values=strings))
            strings = pc.unique(pa.concat_arrays([previous.strings, converted]))
        elif column.is_non_string and _core.depends_on_source_type(get_string_bytes(strings)):
            # A column that was merged from batches may have one time in several units or zones.
            keys = compute_value_keys(strings)
            strings = strings.take(pc.index_in(pc.unique(keys), keys))
        strings = strings.take(to_arrow(_core.argsort_ids(*get_string_buffers(strings))))
        source = column if previous is None else previous
        return cls(*get_string_buffers(strings), source.is_non_string, source.ticks_per_second)

    @classmethod
    def from_range(cls, count: int) -> Self:
        """Return the integers below `count`. It avoids Arrow, whose first use takes memory."""
        max_digits = len(str(count))
        # The peak is three arrays of offsets, and two copies of the digits with a mask.
        _core.require_memory(count * 3 * (8 + max_digits), f"naming {count:,} rows or columns")
        # Formatting each number with `astype` takes ten times as long.
        digits = np.zeros((count, max_digits), np.uint8)  # with 0 for a leading zero
        lengths = np.zeros(count, np.int64)
        for exponent in range(max_digits):
            first = 10**exponent if exponent else 0
            quotients = np.arange(first, count) // 10**exponent
            digits[first:, -1 - exponent] = ord("0") + quotients % 10
            lengths[first:] += 1
        offsets = np.cumulative_sum(lengths, include_initial=True)
        return cls(offsets, digits[digits > 0], is_non_string=True)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def strings(self) -> pa.Array:
        """The ids, as an Arrow array."""
        if not self._is_validated:
            self._validate()
        return create_string_array(self.offsets, self.data)

    def find(self, column: IdColumn) -> IndexArray:
        """Return the code of each distinct value of `column`, or `NO_INDEX`.

        Raises
        ------
        ValueError
            If `column` has a number that this has only as another string, such as 7 for "007".
        """
        if not (self.is_non_string or column.is_non_string):  # strings match only exactly
            return self._hash_table.find(*get_string_buffers(column.values), column.thread_count)
        return self._find_in_core(self.match_dates(column))

    def find_vocabulary(self, other: IdVocabulary) -> IndexArray:
        """Return the code of each id of `other`, by its exact string."""
        return self._hash_table.find(other.offsets, other.data, 1)

    def find_missing_id(self) -> int:
        """Return the code of the only id that is a token such as "NA", or else `NO_INDEX`.

        pandas reads such an id as a missing value, so a missing value denotes it.
        """
        return self._matcher.find_missing_id()

    def try_find(self, ids: Any) -> IndexArray | None:
        """Return the codes of a few Python or NumPy `ids` quickly, without Arrow.

        Return None unless all are known, and are integers or strings as they were during `fit`.
        """
        if isinstance(ids, np.ndarray):
            if ids.size > _MAX_IDS_FOR_SCALAR_LOOKUP or ids.dtype.kind not in "iuUO":
                return None
            if self.is_non_string and ids.ndim == 1 and ids.dtype.kind == "i":
                return self._hash_table.try_find_integers(ids)
            ids = ids.tolist()
        elif isinstance(ids, np.generic):
            ids = ids.item() if ids.dtype.kind in "iuU" else None
        if isinstance(ids, str | int):
            ids = [ids]
        if isinstance(ids, list) and len(ids) <= _MAX_IDS_FOR_SCALAR_LOOKUP:
            return self._hash_table.try_find_objects(ids, self.is_non_string)
        return None

    def extend(self, column: IdColumn) -> IdVocabulary:
        """Return a copy with the new ids of `column` appended, or `self` if there is none."""
        is_new = (self.find(column) == NO_INDEX) & (column.counts > 0)
        if not is_new.any():
            return self
        new_ids = pc.unique(
            self._convert_ids(replace(column, values=column.values.filter(to_arrow(is_new))))
        )
        extended = self._replace_strings(pa.concat_arrays([self.strings, new_ids]))
        extended._hash_table = self._hash_table.copy()  # much faster than hashing them again
        extended._hash_table.add(*get_string_buffers(new_ids), 1)
        return extended

    def select(self, mask: NDArray[np.bool_]) -> IdVocabulary:
        """Return a vocabulary of the ids that `mask` selects."""
        return self._replace_strings(self.strings.filter(mask))

    def match_dates(self, column: IdColumn) -> IdColumn:
        """Return `column` with each date that denotes one of these ids replaced by that id.

        The core matches only ISO 8601. Other formats, such as "1 Jan 2024" or "1/2/2024", are
        parsed here, because the order of their fields is inferred from the whole column. They
        match only where the other side holds real timestamps.
        """
        if self.is_non_string == column.is_non_string:
            return column
        formatted = self.data if self.is_non_string else get_string_bytes(column.values)
        if not re.match(rb"\d{4}-\d\d-", formatted[:8].tobytes()):
            return column
        is_unknown = (self._find_in_core(column) == NO_INDEX) & ~column.is_missing
        if not is_unknown.any():
            return column
        unknown = column.values.filter(is_unknown)
        keys, known_keys = (
            compute_value_keys(convert_dates_to_iso(strings, column.name))
            for strings in (unknown, self.strings)
        )
        matches = pc.coalesce(self.strings.take(pc.index_in(keys, known_keys)), unknown)
        return replace(column, values=pc.replace_with_mask(column.values, is_unknown, matches))

    def to_state(self) -> State:
        """Include the hash table, so that C++ can serve from a mapped file without building it."""
        return super().to_state() | {"slots": self._hash_table.get_slots().view(np.int32)}

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive) -> Self:
        vocabulary = cls(*(state[key] for key in cls.schema.parameters))
        vocabulary._is_validated = False
        if archive.is_verified:  # a mapped file's ids are validated on first use
            vocabulary._validate()
        return vocabulary

    def __getstate__(self) -> dict[str, Any]:
        caches = ("_hash_table", "_matcher")
        return {name: value for name, value in vars(self).items() if name not in caches}

    @functools.cached_property
    def _hash_table(self) -> _core.Vocabulary:
        table = _core.Vocabulary()
        table.add(self.offsets, self.data, 1)
        return table

    @functools.cached_property
    def _matcher(self) -> _core.IdVocabulary:
        return _core.IdVocabulary(self._hash_table, self.is_non_string, self.ticks_per_second)

    def _validate(self) -> None:
        create_string_array(self.offsets, self.data).validate(full=True)
        if (distinct_count := len(self._hash_table)) != len(self):
            raise ValueError(f"a vocabulary of {len(self)} ids has {distinct_count} distinct ones")
        self._is_validated = True

    def _replace_strings(self, strings: pa.Array) -> IdVocabulary:
        return IdVocabulary(*get_string_buffers(strings), self.is_non_string, self.ticks_per_second)

    def _find_in_core(self, column: IdColumn) -> IndexArray:
        return self._matcher.find(
            *get_string_buffers(column.values),
            column.is_non_string,
            column.ticks_per_second,
            column.name,
            column.thread_count,
        )

    def _convert_ids(self, column: IdColumn) -> pa.Array:
        """Return the string under which each distinct value of `column` is or would be stored."""
        buffers = self._matcher.convert_ids(
            *get_string_buffers(self.match_dates(column).values),
            column.is_non_string,
            column.ticks_per_second,
            column.name,
        )
        return create_string_array(*buffers)
