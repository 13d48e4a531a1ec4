"""Selects a table's feature, target and weight columns, and converts them for a model."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inshi.data import (
    NUMBER_PATTERN,
    as_numbers,
    combine_chunks,
    find_column,
    find_row_label_columns,
    find_target_column,
    is_id_name,
    is_string_type,
    match_column,
    may_contain,
    nullify_missing_tokens,
    to_numpy,
)
from inshi.io._formulas import unescape_formulas


class Examples(NamedTuple):
    """The arguments of a supervised model's `fit`."""

    X: Any
    y: Any = None
    weights: NDArray[np.float64] | None = None


class ColumnSelection(NamedTuple):
    """The columns of a table that a model reads."""

    #: Each feature's column in the table, by the model's name for it.
    features: dict[str, str]
    #: The columns that stay strings, so that their type is the same in every file.
    ids: Collection[str]
    target: str | None = None
    weight: str | None = None
    #: A fitted model's ids, by the model's name for their column.
    known_ids: Mapping[str, pa.Array] | None = None
    #: Whether the model was trained on the integer ticks of Parquet durations, and not on seconds.
    durations_as_ticks: bool = False
    #: For a survival model, whose y has `target`, the time, and then this column.
    event: str | None = None
    #: Whether a target of over two distinct strings is classes. With None it is, unless some of
    #: them are numbers.
    is_multiclass: bool | None = None
    #: Whether `ids` become dictionaries, so that a linear model cannot take them for numbers.
    marks_categories: bool = False

    @classmethod
    def for_training(
        cls,
        names: Sequence[str],
        target: str | None,
        weight: str | None,
        ignore: Collection[str],
        ids: Collection[str],
    ) -> Self:
        """Select as features all `names` but the target, the weight, `ignore` and row labels."""
        target = find_target_column(target, names)
        weight = find_column(weight, names) if weight else None
        excluded = {target, weight, *(find_column(name, names) for name in ignore)}
        excluded |= find_row_label_columns(names) - {match_column(name, names) for name in ids}
        features = {name: name for name in names if name not in excluded}
        if not features:
            raise ValueError(f"there is no column to predict {target!r} from")
        requested_ids = {find_column(name, names) for name in ids}
        id_columns = [name for name in features if name in requested_ids or is_id_name(name)]
        return cls(features, id_columns, target, weight)

    @property
    def names(self) -> list[str]:
        """The table's names of all the selected columns."""
        return [*self.features.values(), *self.label_names]

    @property
    def label_names(self) -> list[str]:
        """The table's names of the selected columns that are not features."""
        return list(filter(None, (self.target, self.event, self.weight)))

    @property
    def text_features(self) -> list[str]:
        """The model's names of the features in `ids`."""
        return [name for name, source in self.features.items() if source in self.ids]

    def split(self, table: pa.Table, first_row: int = 0) -> Examples:
        """Split `table` into X, y and weights. Errors number its rows from `first_row`."""
        if self.durations_as_ticks:
            table = pa.table(list(map(_cast_duration_to_ticks, table.columns)), table.column_names)
        known_ids = self.known_ids or {}
        features = {name: table[source] for name, source in self.features.items()}
        for name in self.text_features:
            features[name] = _normalize_ids(features[name], known_ids.get(name))
            if self.marks_categories:
                features[name] = pc.dictionary_encode(features[name])
        y = weights = None
        labels = {name: _get_complete_column(table, name, first_row) for name in self.label_names}
        if self.target and self.event:
            y = np.column_stack(
                [as_numbers(labels[name], name) for name in (self.target, self.event)]
            )
        elif self.target:
            y = _convert_target(labels[self.target], self.target, self.is_multiclass)
        if self.weight:
            weights = as_numbers(labels[self.weight], self.weight)
        return Examples(pa.table(features), y, weights)


def _normalize_ids(column: pa.ChunkedArray, known_ids: pa.Array | None) -> pa.ChunkedArray:
    """Undo formula escapes, and the `7.0` that pandas writes for integers with a missing value.

    A cell that is in `known_ids` never changes.
    """
    if known_ids is not None:
        column = unescape_formulas(column, known_ids)
    if not (
        is_string_type(column.type)
        and may_contain(column, b".")
        and pc.any(pc.ends_with(column, ".0")).as_py()
    ):
        return column
    integers = pc.replace_substring_regex(column, r"^(\d+)\.0$", r"\1")
    if known_ids is None:
        return integers
    return pc.if_else(pc.is_in(column, known_ids), column, integers)


def _cast_duration_to_ticks(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.int64()) if pa.types.is_duration(column.type) else column


def _get_complete_column(table: pa.Table, name: str, first_row: int) -> pa.Array:
    """Return column `name`, decoded if it is a dictionary. It must have no null."""
    column = combine_chunks(table[name])
    if column.null_count:
        row = first_row + pc.index(column.is_null(), True).as_py()
        raise ValueError(f"column {name!r} has no value at row {row}")
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _convert_target(column: pa.Array, name: str, is_multiclass: bool | None) -> Any:
    """Return a NumPy array of booleans, of labels, or of numbers."""
    if pa.types.is_boolean(column.type):
        return to_numpy(column)
    if is_string_type(column.type):
        encoded = pc.dictionary_encode(column)
        labels = encoded.dictionary
        has_classes = is_multiclass or len(labels) <= 2
        if not (has_classes or _has_number(labels)):
            if is_multiclass is False:
                raise ValueError(
                    f"column {name!r} has {len(labels)} different labels, such as "
                    f"{labels[:3].to_pylist()}, but a regressor's target is numbers"
                )
            has_classes = True
        if has_classes:
            return np.array(labels.to_pylist(), str)[to_numpy(encoded.indices)]
    return as_numbers(column, name)


def _has_number(strings: pa.Array) -> bool:
    is_number = pc.match_substring_regex(nullify_missing_tokens(strings), NUMBER_PATTERN)
    return bool(pc.any(is_number).as_py())
