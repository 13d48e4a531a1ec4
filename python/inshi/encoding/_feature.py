"""The base class of features. Python fits a feature, and the C++ core compiles and executes it."""

import abc
import copy
import dataclasses
import functools
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.data import Frame, IdColumn, IndexArray, get_string_buffers
from inshi.encoding._entries import EntryBlock
from inshi.encoding._formatting import format_feature_call
from inshi.encoding._vocabulary import IdVocabulary
from inshi.serialization import Schema, Serializable, encode_state

#: A wider imputation row would be slow to score, and the penalty keeps its score near zero anyway.
_MAX_IMPUTATION_WIDTH = 64
#: The parameters that name a column. They may have any type, and are matched by their `str`.
_COLUMN_PARAMETERS = ("column", "by", "time", "basket")

NORMS = (None, "l1", "l2")


def create_feature_schema(
    type_id: str,
    parameters: tuple[str, ...],
    attributes: tuple[str, ...],
    names: dict[str, str] | None = None,
    *,
    optional_parameters: tuple[str, ...] = (),
) -> Schema:
    """Add the keys that every feature has. An unfitted feature lacks all its attributes.

    An older file lacks the `optional_parameters`, which then have their defaults.
    """
    attributes = (*attributes, "usual_", "rows_")
    names = {"usual_": "imputation_row_", "rows_": "imputation_row_count_", **(names or {})}
    return Schema(
        type_id,
        parameters=(*parameters, *optional_parameters),
        attributes=attributes,
        names=names,
        optional=(*optional_parameters, *attributes),
    )


def create_id_input(ids: IdColumn, vocabulary: IdVocabulary) -> _core.InputColumn:
    """Wrap `ids` for a primitive that looks them up in `vocabulary`."""
    buffers = get_string_buffers(vocabulary.match_dates(ids).values)
    return _core.InputColumn.from_ids(*buffers, ids.codes, ids.is_non_string, ids.ticks_per_second)


class Feature(Serializable, abc.ABC):
    """The specification of a group of encoded columns.

    A subclass is a dataclass of parameters. `_fit` sets its fitted attributes, and `_read_inputs`
    converts the columns that it reads. Its transform is in cpp/src/encoding/compiler.cpp, which
    compiles the saved state to primitives.

    Attributes
    ----------
    imputation_row_ : array of shape (width,) or None
        The mean encoded training row, if every training row had an entry. It replaces a row with
        no entry, since the model cannot have learned what such a row means.
    imputation_row_count_ : int
        The number of rows in that mean.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    column: str | int
    imputation_row_: NDArray[np.float64] | None = None
    imputation_row_count_: int = 0
    #: Whether a row with no entry has an unknown value, as opposed to a zero or no history.
    imputes_missing: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """The name of the group, as in ``regularization={"user": 10}``."""
        return str(self.column)

    @property
    @abc.abstractmethod
    def width(self) -> int:
        """The number of encoded columns."""

    @abc.abstractmethod
    def get_column_names(self, columns: NDArray[Any]) -> list[str]:
        """Return a distinct name for each of the ascending indices `columns`."""

    @abc.abstractmethod
    def _fit(self, frame: Frame, previous: Self | None) -> None:
        """Set the fitted attributes, keeping every encoded column that `previous` has."""

    @abc.abstractmethod
    def _read_inputs(self, frame: Frame) -> list[_core.InputColumn]:
        """Return the columns of `get_input_columns`, converted for the primitives."""

    def get_input_columns(self) -> dict[str | int, bool]:
        """Return the columns that the fitted feature reads, and whether each holds string ids."""
        return {self.column: False}

    def fit_copy(self, frame: Frame, previous: Self | None = None) -> Self:
        """Return a copy fitted on `frame`. Call `fit_imputation` on it next."""
        feature = copy.copy(self)
        feature._fit(frame, previous)
        return feature

    def fit_imputation(self, frame: Frame, previous: Self | None) -> None:
        """Set `imputation_row_` from the rows of `frame` and those that `previous` saw."""
        self.imputation_row_ = None
        self.imputation_row_count_ = 0
        if not (self.imputes_missing and 0 < self.width <= _MAX_IMPUTATION_WIDTH):
            return
        if previous is not None and previous.width > 0 and previous.imputation_row_ is None:
            return  # an earlier row had no entry
        blocks = self.encode(frame)
        if not any(block.has_empty_rows() for block in blocks):
            frame.entry_cache[self.compiled] = blocks  # imputation cannot change them
        elif not np.all(sum(block.count_entries() for block in blocks)):
            return
        sums = np.sum([block.sum_columns(self.width, frame.thread_count) for block in blocks], 0)
        row_count = frame.row_count
        if previous is not None and previous.imputation_row_ is not None:
            previous_sums = previous.imputation_row_ * previous.imputation_row_count_
            sums[self.map_columns(previous)] += previous_sums
            row_count += previous.imputation_row_count_
        compiled = self.compiled
        self.imputation_row_ = sums / row_count
        self.imputation_row_count_ = row_count
        compiled.set_imputation_row(self.imputation_row_)  # faster than compiling again
        self.compiled = compiled

    @functools.cached_property
    def compiled(self) -> _core.CompiledFeature:
        """The primitives of the fitted feature. They share its arrays."""
        state = self.to_state()
        state |= {key: str(state[key]) for key in _COLUMN_PARAMETERS if state.get(key) is not None}
        return _core.CompiledFeature(encode_state(self.schema.type_id, state))

    def __setattr__(self, name: str, value: Any) -> None:
        """Invalidate `compiled`."""
        vars(self).pop("compiled", None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "compiled"}

    def encode(self, frame: Frame) -> list[EntryBlock]:
        """Return the entries of each row, with columns counted from the feature's first."""
        if cached := frame.entry_cache.pop(self.compiled, None):
            return list(cached)
        blocks = self.compiled.encode(self._read_inputs(frame), frame.row_count, frame.thread_count)
        return [EntryBlock(*fields) for fields in blocks]

    def count_unknown_rows(self, frame: Frame) -> int:
        """Return the number of rows that have an id which is not in the fitted vocabulary."""
        inputs = self._read_inputs(frame)
        return self.compiled.count_unknown_rows(inputs, frame.row_count, frame.thread_count)

    def map_columns(self, previous: Self) -> IndexArray:
        """Return the index here of each encoded column of `previous`, which this extends."""
        return np.arange(previous.width, dtype=np.int32)

    def find_source_entries(self, frame: Frame) -> list[EntryBlock]:
        """For each training row, return the columns whose fitted state reveals its value."""
        return [block._replace(imputation_row=None) for block in self.encode(frame)]

    def drop_columns(self, drop_mask: NDArray[np.bool_]) -> tuple[Self, NDArray[np.bool_]]:
        """Return a copy that holds no value of the columns in `drop_mask`, and which ones remain.

        A column may remain with its fitted state reset.
        """
        feature = copy.copy(self)
        keep_mask = feature._erase_columns(drop_mask)
        if self.imputation_row_ is not None:
            row = np.where(drop_mask, 0, self.imputation_row_)[keep_mask]
            total = self.imputation_row_.sum()
            feature.imputation_row_ = row * (total / row.sum()) if row.any() else None
        return feature, keep_mask

    def _erase_columns(self, drop_mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Remove the fitted state of the columns in `drop_mask`, and return which ones remain."""
        return np.ones(self.width, bool)

    def format_call(self) -> str:
        """Return the constructor call, without the parameters that have their defaults."""
        defaults = {field.name: field.default for field in dataclasses.fields(self)[1:]}
        return format_feature_call(type(self).__name__, self, defaults)
