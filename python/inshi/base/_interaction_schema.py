"""Which columns hold a recommender's events, and how their values are read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inshi._utils import MAX_INT
from inshi.base._feedback import (
    compute_range,
    find_non_outcomes,
    net_returns,
    read_feedback,
    read_flags,
)
from inshi.data import (
    FeedbackColumns,
    FloatArray,
    Frame,
    IdColumn,
    IndexArray,
    all_true,
    as_floats,
    check_sparse,
    find_role_column,
    has_role_column,
    match_column,
    match_feedback_columns,
)

#: Up to this many rows, as in one user's update, a column is read faster without Arrow.
MAX_PLAIN_ROWS = 256
NO_POSITIVES_MESSAGE = (
    "every outcome, quantity or weight is zero or negative, so there is nothing to learn from"
)
_MAX_MAGNITUDE = 1e30
#: A dislike is read as a return of everything, so that its pair is no interaction.
DISLIKE_VALUE = -_MAX_MAGNITUDE


class InteractionSchema(NamedTuple):
    """The columns of a recommender's events, as its parameters name them, and their meaning."""

    user: str | int
    item: str | int
    #: "rating" or "weight".
    value_role: str
    #: None counts each event as 1, unless its outcome or quantity columns say otherwise.
    value: str | int | None
    #: Whether a negative value is an ordinary value, and neither a return nor an error.
    is_signed: bool = False
    item_role: str = "item"
    #: Whether a repeated pair is stored with the mean of its values, and not their sum.
    averages_duplicates: bool = False
    #: Columns that are neither outcomes nor quantities, whatever their names.
    ignored_columns: tuple[str, ...] = ()
    #: Whether a matrix cell counts 1, whatever its magnitude.
    counts_cells: bool = False
    #: The columns that order a user's events into baskets, for a model that reads them.
    time: str | int | None = None
    basket: str | int | None = None
    #: The column of the item that is tagged, if `item_role` is "tag".
    context_item: str | int = "item"
    #: The period in which an event loses half its value. It needs `time`.
    half_life: Any = None
    #: The column that flags the events that are dislikes.
    dislike: str | int | None = None

    @property
    def is_implicit(self) -> bool:
        return self.value_role == "weight"

    @property
    def nets_returns(self) -> bool:
        """Whether a negative value is a return, which cancels purchases of the same item."""
        return not (self.averages_duplicates or self.is_signed)

    def find_id_columns(self, names: Sequence[str]) -> tuple[str, str]:
        """Return the user column and the item column among `names`."""
        user_column = find_role_column("user", self.user, names)
        item_column = find_role_column(self.item_role, self.item, names)
        if user_column == item_column:
            raise ValueError(
                f"column {user_column!r} cannot hold both the users and the {self.item_role}s"
            )
        return user_column, item_column

    def find_feedback_columns(self, names: Sequence[str]) -> FeedbackColumns:
        """Return the candidate outcome and quantity columns. A `value` column overrides both."""
        if self.value is not None:
            return FeedbackColumns()
        ignored = (str(self.user), str(self.item), str(self.dislike), *self.ignored_columns)
        return match_feedback_columns(tuple(names), ignored)

    def list_feedback_columns(self, names: Sequence[str]) -> list[str]:
        """Return the columns that a reader must keep, beside those that the parameters name."""
        outcomes, quantities = self.find_feedback_columns(names)
        dislike = None if self.dislike is None else match_column(str(self.dislike), names)
        return [*outcomes, *quantities, *filter(None, [dislike])]

    def find_non_outcome_columns(self, frame: Frame) -> list[str]:
        """Return the columns of `frame` that are named like outcomes, but are not binary."""
        return find_non_outcomes(frame, self.find_feedback_columns(frame.names).outcomes)

    def ignore_columns(self, names: Sequence[str]) -> InteractionSchema:
        """Return a schema in which `names` are neither outcomes nor quantities."""
        return self._replace(ignored_columns=(*self.ignored_columns, *names))

    def read_values(self, frame: Frame, *, is_dict: bool = False) -> FloatArray:
        """Return each event's validated value. `is_dict` enables a fast path for short columns."""
        return self._mark_dislikes(frame, self._read_amounts(frame, is_dict))

    def find_dislikes(self, frame: Frame) -> NDArray[np.bool_] | None:
        """Return whether each event is a dislike, or None if `frame` has no such column."""
        name = None if self.dislike is None else match_column(str(self.dislike), frame.names)
        return None if name is None else read_flags(frame, name)

    def _mark_dislikes(self, frame: Frame, values: FloatArray) -> FloatArray:
        is_dislike = self.find_dislikes(frame)
        return values if is_dislike is None else np.where(is_dislike, DISLIKE_VALUE, values)

    def _read_amounts(self, frame: Frame, is_dict: bool) -> FloatArray:
        if self.value is None:
            return read_feedback(frame, self.find_feedback_columns(frame.names))
        name = find_role_column(self.value_role, self.value, frame.names)
        values = _convert_plain_numbers(frame.get_raw_column(name)) if is_dict else None
        if values is None:
            values = frame.get_numbers(name)
        if invalid := self.find_invalid_value(values):
            row, description = invalid
            raise ValueError(f"column {name!r} has {description} at row {row}")
        return values

    def read_optional_values(self, frame: Frame, default: float) -> FloatArray:
        """Return each event's value, or `default` if the frame lacks the value column."""
        if self.value is None or has_role_column(self.value_role, self.value, frame.names):
            return self.read_values(frame)
        return self._mark_dislikes(frame, np.full(frame.row_count, default, np.float32))

    def read_interaction_values(self, frame: Frame) -> FloatArray:
        """Return a positive value for an interaction, a negative one for a return, or else 0."""
        if self.averages_duplicates:
            return np.ones(frame.row_count, np.float32)
        return self.read_optional_values(frame, 1)

    def find_positives(
        self, events: Any, users: IndexArray, items: IndexArray
    ) -> NDArray[np.bool_]:
        """Return which `events`, a `Frame` or a sparse matrix, `fit` would take as interactions."""
        if isinstance(events, Frame):
            values = self.read_interaction_values(events)
        else:
            values = as_floats(events.tocoo().data, "the matrix")
        if self.averages_duplicates:
            return values != 0
        return net_returns(users, items, values) > 0

    def net_values(
        self, users: IndexArray, items: IndexArray, values: FloatArray, is_matrix: bool
    ) -> FloatArray:
        """Return what each event adds to its pair. A return beyond the purchases stays negative."""
        if not self.nets_returns:
            return values
        values = net_returns(users, items, values)
        is_counted = self.counts_cells if is_matrix else self.value is None
        return np.sign(values) if is_counted else values

    def select_training_ids(self, ids: IdColumn, values: FloatArray) -> IdColumn:
        """Drop the rows whose ids are not learned: for implicit feedback, those not positive."""
        if not self.is_implicit or all_true(values > 0):
            return ids
        return replace(ids, codes=ids.codes[values > 0])

    def find_invalid_value(self, values: FloatArray) -> tuple[int, str] | None:
        """Return the index and a description of the first value that is out of range, if any."""
        lower_limit = -_MAX_MAGNITUDE if self.is_signed or self.nets_returns else 0
        minimum, maximum = compute_range(values)
        if minimum >= lower_limit and maximum <= _MAX_MAGNITUDE:
            return None
        doubles = values.astype(np.float64)
        index = int(np.argmin((doubles >= lower_limit) & (doubles <= _MAX_MAGNITUDE)))
        value = doubles[index]
        if np.isnan(value):
            return index, "no value (NaN)"
        if abs(value) > _MAX_MAGNITUDE:
            return index, f"{value:g} (the limit is ±{_MAX_MAGNITUDE:g})"
        return index, f"a negative {self.value_role}, {value:g},"

    def validate_matrix(self, matrix: Any) -> Any:
        """Check a sparse (users, items) matrix, and return it in CSR, CSC or COO format."""
        matrix = check_sparse(matrix, "the matrix")
        if (id_count := sum(matrix.shape)) > MAX_INT:
            raise ValueError(f"the matrix has {id_count} users and items; the limit is {MAX_INT}")
        if matrix.format not in ("csr", "csc", "coo"):
            matrix = matrix.tocoo()
        if matrix.nnz == 0:
            raise ValueError("the matrix has no stored cells")
        if invalid := self.find_invalid_value(as_floats(matrix.data, "the matrix")):
            index, description = invalid
            row, column = (indices[index] for indices in matrix.tocoo().coords)
            raise ValueError(f"the matrix has {description} at row {row}, column {column}")
        return matrix


def _convert_plain_numbers(column: Any) -> FloatArray | None:
    """Convert a short list or array of numbers without Arrow. Returns None for anything else."""
    if type(column) is np.ndarray and column.ndim == 1 and column.dtype.kind in "iuf":
        return column.astype(np.float64) if len(column) <= MAX_PLAIN_ROWS else None
    if (
        type(column) is list
        and len(column) <= MAX_PLAIN_ROWS
        and set(map(type, column)) <= {int, float}
    ):
        return np.array(column, np.float64)
    return None
