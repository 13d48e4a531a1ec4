"""Infers the one type that fits all the blocks of a column."""

import itertools
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import pyarrow as pa

from inshi._utils import Parameter, ParameterError
from inshi.data import select_likely_orders
from inshi.io.csv._cell_parsing import ParsedCells, convert_cells

#: By the last of the candidate formats.
_AMBIGUITY_REASONS = {
    ",": "whose mark could be for decimals or thousands",
    "mdy": "which could be day-first or month-first",
    "ymd": "which could start or end with the year",
}
_STRING = pa.large_string()
#: Of the types that one format gives to different blocks, the column has the last in this list.
#: Integers that overflow int64 can only be ids, so they stay strings unless they are among floats.
_PROMOTION_ORDER = (
    *(pa.bool_(), pa.int64(), _STRING, pa.float64()),
    *(pa.timestamp("us"), pa.timestamp("us", "UTC")),
)


class FileConventions(NamedTuple):
    """What the rest of the table indicates about an ambiguous column."""

    #: The formats that the sample of some column requires.
    formats: Collection[str]
    #: Semicolon separators suggest decimal commas. Without them, 1.234 has a decimal point.
    has_semicolons: bool


class ColumnType:
    """The type of one column. Call `observe` on all blocks, `choose_format`, and then `convert`."""

    def __init__(self, name: str, *, is_text: bool) -> None:
        self._name = name
        #: The type under each format that fits all values so far, or None before the first value.
        self._types: Mapping[str, pa.DataType] | None = {} if is_text else None
        self._ambiguous_values: dict[tuple[str, str], str] = {}
        self._has_converted_block = False

    @property
    def is_text(self) -> bool:
        """Whether the values so far rule out every format."""
        return self._types == {}

    @property
    def data_type(self) -> pa.DataType:
        return next(iter(self._types.values())) if self._types else _STRING

    @property
    def has_lost_strings(self) -> bool:
        """Whether the column is strings, though a block of it was converted."""
        return self._has_converted_block and self.data_type == _STRING

    def observe(self, cells: ParsedCells) -> None:
        """Discard the formats that do not fit `cells`, and widen the types of the others."""
        if cells.types is None:
            return
        if self._types is None or self._types == cells.types:
            self._types = cells.types
        else:
            self._types = {
                name: max(data_type, cells.types[name], key=_PROMOTION_ORDER.index)
                for name, data_type in self._types.items()
                if name in cells.types
            }
        self._ambiguous_values = {**cells.ambiguous_values, **self._ambiguous_values}
        self._has_converted_block |= cells.values.type != _STRING

    def choose_format(
        self,
        requested_formats: Collection[str | None],
        get_conventions: Callable[[], FileConventions],
    ) -> None:
        """Keep only formats that agree on the values: by the options, or else by convention."""
        if not self._find_ambiguous_value():
            return
        self._prefer_formats(requested_formats)
        if value := self._find_ambiguous_value():
            self._prefer_formats(select_likely_orders(self._formats, value))
        if self._find_ambiguous_value() and "ymd" not in self._formats:
            self._prefer_formats(get_conventions().formats)
        if "." in (self._find_ambiguous_value() or "") and not get_conventions().has_semicolons:
            self._prefer_formats(["."])
        if value := self._find_ambiguous_value():
            option = "decimal" if "." in self._formats else "date_order"
            first, *others = (Parameter(option, choice) for choice in self._formats)
            reason = _AMBIGUITY_REASONS[self._formats[-1]]
            raise ParameterError(
                t"column {self._name!r} has {value!r}, {reason}: pass {first}",
                *(t" or {other}" for other in others),
            )

    def convert(self, values: pa.Array) -> pa.Array:
        """Convert the `values` of an observed block to `data_type`."""
        if values.type == self.data_type:
            return values
        if values.type == _STRING:
            return convert_cells(values, self._formats[0], self.data_type)
        return values.cast(self.data_type, safe=False)  # which rounds integers as parsing does

    @property
    def _formats(self) -> list[str]:
        return list(self._types or ())

    def _prefer_formats(self, formats: Collection[str | None]) -> None:
        """Keep only the formats that are in `formats`, if there are any."""
        types = self._types or {}
        if preferred := {name: types[name] for name in types if name in formats}:
            self._types = preferred

    def _find_ambiguous_value(self) -> str | None:
        for pair in itertools.combinations(self._formats, 2):
            if pair in self._ambiguous_values:
                return self._ambiguous_values[pair]
        return None
