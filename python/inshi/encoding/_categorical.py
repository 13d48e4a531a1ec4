"""Features with a column for each category: one category in a row, or a set of them."""

import abc
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import check_choice, check_integer
from inshi.data import (
    DASK_STRING_ADVICE,
    NO_INDEX,
    Frame,
    IdColumn,
    IndexArray,
    create_string_array,
    fill_null,
    get_string_buffers,
    get_string_bytes,
    is_list_type,
    is_string_type,
    is_stringified_lists,
    is_time_type,
    to_numpy,
)
from inshi.encoding._feature import NORMS, Feature, create_feature_schema, create_id_input
from inshi.encoding._formatting import FEATURE_DEFAULTS
from inshi.encoding._missing_tokens import MISSING_TOKENS, find_tokens, match_tokens, merge_tokens
from inshi.encoding._vocabulary import IdVocabulary

ATTRIBUTE_KEYS = ("known_", "has_rare_", "has_missing_", "missing_tokens_")
ATTRIBUTE_NAMES = {"known_": "categories_", "has_rare_": "has_infrequent_"}


class ValueCounts(NamedTuple):
    """The statistics of a column from which a categorical feature is fitted."""

    ids: IdColumn
    counts: NDArray[Any]  # the number of rows that have each of `ids.values`
    has_missing: bool  # whether any row needs the column for missing values
    missing_tokens: frozenset[str] = frozenset()  # those of `MISSING_TOKENS` that fill a cell


@dataclass
class CategoricalFeature(Feature):
    """Columns for the categories or the hash buckets, then for infrequent and for missing values.

    Attributes
    ----------
    categories_ : IdVocabulary
        With `hash_buckets` it is empty, and records only the type of the ids.
    has_infrequent_, has_missing_ : bool
        Whether those two columns exist.
    missing_tokens_ : list of str
        The tokens such as "NA" that `fit` saw. Some model files lack it.
    """

    column: str | int
    _: KW_ONLY
    min_count: int = FEATURE_DEFAULTS["OneHot"]["min_count"]
    hash_buckets: int | None = FEATURE_DEFAULTS["OneHot"]["hash_buckets"]

    imputes_missing = True

    @abc.abstractmethod
    def count_values(self, frame: Frame) -> ValueCounts:
        """Count the categories in one batch of rows."""

    def _fit(self, frame: Frame, previous: Self | None) -> None:
        self.fit_value_counts(self.count_values(frame), previous)

    def fit_value_counts(self, value_counts: ValueCounts, previous: Self | None) -> None:
        """Set the fitted attributes, keeping every encoded column that `previous` has."""
        ids, counts, has_missing, tokens = value_counts
        previous_tokens = [] if previous is None else previous._get_missing_tokens()
        if previous is not None and previous.categories_.is_non_string:
            tokens &= {""}  # among numbers, no token is a category
        self.missing_tokens_: list[str] = merge_tokens(previous_tokens, tokens)
        if aliases := value_counts.missing_tokens.difference(self.missing_tokens_):
            counts = np.where(match_tokens(ids, aliases), 0, counts)
            has_missing = has_missing and "" not in aliases

        is_category = counts >= check_integer("min_count", self.min_count, 1)
        if self.hash_buckets is not None:
            check_integer("hash_buckets", self.hash_buckets, 1)
            if self.min_count > 1:
                raise ValueError(
                    f"column {self.name!r} can have min_count or hash_buckets, not both: got "
                    f"min_count={self.min_count} and hash_buckets={self.hash_buckets}"
                )
            is_category[:] = False
        is_infrequent = (counts > 0) & ~is_category & ~ids.is_missing
        has_infrequent = self.min_count > 1 and bool(is_infrequent.any())

        previous_categories = previous.categories_ if previous else None
        self.categories_: IdVocabulary = _fit_categories(ids, is_category, previous_categories)
        self.has_infrequent_: bool = has_infrequent or bool(previous and previous.has_infrequent_)
        self.has_missing_: bool = has_missing or bool(previous and previous.has_missing_)

    def _get_missing_tokens(self) -> list[str]:
        """Return `missing_tokens_`, or the tokens that the compiler infers in its absence."""
        if hasattr(self, "missing_tokens_"):
            return self.missing_tokens_
        (primitive,) = self.compiled.primitives
        if isinstance(primitive, _core.Lookup | _core.SetLookup):
            return primitive.categories.missing_tokens
        return []

    def get_input_columns(self) -> dict[str | int, bool]:
        return {self.column: not self.categories_.is_non_string}

    @property
    def _category_count(self) -> int:
        return self.hash_buckets or len(self.categories_)

    @property
    def width(self) -> int:
        return self._category_count + self.has_infrequent_ + self.has_missing_

    def get_column_names(self, columns: NDArray[Any]) -> list[str]:
        codes = columns[columns < self._category_count]
        if self.hash_buckets:
            names = [f"{self.name} in bucket {code}" for code in codes.tolist()]
        else:
            categories = self.categories_.strings.take(codes).to_pylist()
            names = [f"{self.name}={category}" for category in categories]
        for column in columns[len(codes) :]:
            is_infrequent = self.has_infrequent_ and column == self._category_count
            names.append(f"{self.name} is {'rare' if is_infrequent else 'missing'}")
        return names

    def map_columns(self, previous: Self) -> IndexArray:
        if self.hash_buckets:
            return super().map_columns(previous)
        trailing_columns = []
        if previous.has_infrequent_:
            trailing_columns.append(self._category_count)
        if previous.has_missing_:
            trailing_columns.append(self.width - 1)
        codes = self.categories_.find_vocabulary(previous.categories_)
        return np.append(codes, np.array(trailing_columns, np.int32))

    def _erase_columns(self, drop_mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        keep_mask = ~drop_mask
        keep_mask[len(self.categories_) :] = True
        self.categories_ = self.categories_.select(keep_mask[: len(self.categories_)])
        return keep_mask

    def _read_cells(self, frame: Frame) -> IdColumn:
        data_type = frame.get_column(self.column).type
        if not hasattr(self, "categories_") and pa.types.is_dictionary(data_type):
            data_type = data_type.value_type  # only before fit: a saved model may have hashed them
        if self.hash_buckets and is_time_type(data_type):
            raise TypeError(
                f"column {self.name!r} holds times, whose strings depend on their unit and zone, "
                "so hash_buckets cannot apply: pass them as strings, or use Calendar and Bins"
            )
        return frame.get_ids(self.column)


@dataclass
class OneHot(CategoricalFeature):
    """A column for each user, item or category.

    Missing values have their own column if `fit` saw any. A value that `fit` did not see is
    encoded as infrequent, if any value was. Otherwise either is imputed as the mean training row.

    Parameters
    ----------
    column : str
    min_count : int, default=1
        Values in fewer rows than this are infrequent, and share one column.
    hash_buckets : int, optional
        Hash the values into this many columns, and store no vocabulary.
    """

    schema = create_feature_schema(
        "OneHot", ("column", "min_count", "hash_buckets"), ATTRIBUTE_KEYS, ATTRIBUTE_NAMES
    )

    def get_input_columns(self) -> dict[str | int, bool]:
        """Return no column if every value was infrequent, since all rows then encode alike."""
        is_constant = self.has_infrequent_ and self.width == 1
        return {} if is_constant else super().get_input_columns()

    def count_values(self, frame: Frame) -> ValueCounts:
        ids = self._read_cells(frame)
        has_missing = bool(ids.counts[ids.is_missing].any())
        return ValueCounts(ids, ids.counts, has_missing, find_tokens(ids))

    def _read_inputs(self, frame: Frame) -> list[_core.InputColumn]:
        if not self.get_input_columns():
            return []
        if self.hash_buckets or self.categories_.is_non_string:
            return [create_id_input(self._read_cells(frame), self.categories_)]
        return [create_id_input(frame.get_ids_for_lookup(self.column), self.categories_)]

    def count_unknown_rows(self, frame: Frame) -> int:
        if self.get_input_columns():
            self._read_cells(frame)  # `frame` caches the distinct ids, so each is tested once
        return super().count_unknown_rows(frame)


@dataclass
class MultiHot(CategoricalFeature):
    """A column for each member of a row's set, such as a film's genres.

    A repeated member counts once, and a missing value is the empty set. If `fit` saw no empty set,
    a row with no known member is imputed as the mean training row.

    Parameters
    ----------
    column : str
        A column of lists, or of strings to split.
    sep : str, default="|"
        The separator of the members in a string. Whitespace around a member is removed.
    norm : {None, "l1", "l2"}, default=None
        Each of a row's n members has the value 1, 1/n or 1/√n.
    min_count : int, default=1
        Members in fewer rows than this are infrequent, and share one column.
    hash_buckets : int, optional
        Hash the members into this many columns, and store no vocabulary.
    """

    sep: str = FEATURE_DEFAULTS["MultiHot"]["sep"]
    norm: str | None = FEATURE_DEFAULTS["MultiHot"]["norm"]

    schema = create_feature_schema(
        "MultiHot",
        ("column", "sep", "norm", "min_count", "hash_buckets"),
        ATTRIBUTE_KEYS,
        ATTRIBUTE_NAMES,
    )

    def count_values(self, frame: Frame) -> ValueCounts:
        check_choice("norm", self.norm, NORMS)
        if not (isinstance(self.sep, str) and self.sep):
            raise ValueError(f"sep must be a non-empty string, got {self.sep!r}")
        if is_list_type(frame.get_column(self.column).type):
            members, set_sizes = self._flatten_lists(frame)
            counts = count_member_rows(members, set_sizes, np.ones(frame.row_count))
            # No library reads a list as a token, so none needs to be an alias.
            return ValueCounts(members, counts, False, frozenset(MISSING_TOKENS))
        cells = self._read_cells(frame)
        members, set_sizes = split_cells(cells, self.sep)
        counts = count_member_rows(members, set_sizes, cells.counts)
        return ValueCounts(members, counts, False, find_tokens(cells))

    def _read_inputs(self, frame: Frame) -> list[_core.InputColumn]:
        if not is_list_type(frame.get_column(self.column).type):
            return [create_id_input(self._read_cells(frame), self.categories_)]
        members, set_sizes = self._flatten_lists(frame)
        offsets = np.cumulative_sum(set_sizes, include_initial=True)
        member_input = create_id_input(members, self.categories_)
        return [_core.InputColumn.from_id_lists(member_input, offsets)]

    def _flatten_lists(self, frame: Frame) -> tuple[IdColumn, NDArray[Any]]:
        """Return the members of all the rows' lists, and the size of each list."""
        lists = frame.get_column(self.column)
        sizes = to_numpy(fill_null(pc.list_value_length(lists).cast(pa.int64()), 0))
        return IdColumn.factorize(lists.flatten(), self.name, frame.thread_count), sizes

    def _read_cells(self, frame: Frame) -> IdColumn:
        cells = super()._read_cells(frame)
        if is_string_type(frame.get_column(self.column).type):
            self._reject_stringified_lists(cells)
        return cells

    def _reject_stringified_lists(self, cells: IdColumn) -> None:
        """Raise for cells such as "['a', 'b']", unless `fit` saw one of their members."""
        last_byte = get_string_bytes(cells.values)[-1:].tobytes()
        if last_byte not in b"])}":  # avoids compiling the regular expression
            return
        if not is_stringified_lists(cells.values.filter(~cells.is_missing)):
            return
        if hasattr(self, "categories_"):
            members, _ = split_cells(cells, self.sep)
            if (self.categories_.find(members) != NO_INDEX).any():
                return
        raise ValueError(
            f"column {self.name!r} holds lists that were converted to strings. "
            f"{DASK_STRING_ADVICE}. In a text file, join the members with sep={self.sep!r}"
        )


def _fit_categories(
    ids: IdColumn, is_category: NDArray[np.bool_], previous: IdVocabulary | None
) -> IdVocabulary:
    """Reuse `previous` if it has every category, which saves sorting and hashing it again."""
    if previous is not None:
        is_new = (previous.find(ids) == NO_INDEX) & is_category & ~ids.is_missing
        if not is_new.any():
            return previous
    return IdVocabulary.fit(ids, is_category, previous)


def split_cells(cells: IdColumn, separator: str) -> tuple[IdColumn, NDArray[Any]]:
    """Return the members of all the distinct cells, and the number in each cell.

    With an empty `separator`, the members are the words of free text.
    """
    sizes, buffers = _core.split_cells(*get_string_buffers(cells.values), separator)
    members = create_string_array(*buffers)
    return IdColumn.factorize(members, cells.name, cells.thread_count), sizes


def count_member_rows(
    members: IdColumn, set_sizes: NDArray[Any], set_row_counts: NDArray[Any]
) -> NDArray[Any]:
    """Return the number of rows that have each distinct member, counting it once in a set."""
    set_indices = np.repeat(np.arange(len(set_sizes), dtype=np.int64), set_sizes)
    pairs = np.sort(set_indices << 32 | members.codes)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return np.bincount(pairs.astype(np.int32), set_row_counts[pairs >> 32], len(members.values))
