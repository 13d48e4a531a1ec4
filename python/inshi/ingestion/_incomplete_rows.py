"""Rejects or skips the rows that lack a value which the model requires."""

import logging
from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inshi._utils import Parameter, ParameterError
from inshi.data import (
    all_match,
    is_string_type,
    nullify_missing_tokens,
    to_arrow,
    to_arrow_strings,
    to_numpy,
)
from inshi.ingestion._options import ReaderOptions

_logger = logging.getLogger(__name__)

#: pandas writes the integer 7 as 7.0 in a column that has a missing value.
_INTEGER_ID_PATTERN = r"^\d+(\.0)?$"
#: The number of leading ids that are tested before a column is scanned in full.
_ID_SAMPLE_SIZE = 64


class IncompleteRowFilter:
    """A `TableFiles.row_filter` that passes the rows which have all the `required` columns.

    Any other row is an error, unless ``options.skip_incomplete`` is set. A token such as NA is a
    missing value among integer ids or beside two class labels, and otherwise an ordinary string.

    Parameters
    ----------
    display_name : str
        The name of the table in messages.
    options : ReaderOptions
    required : collection of str
    target : str, optional
        The one of `required` that holds the target.
    nullable_id : str, optional
        An id column that a row may lack. Its missing-value tokens become nulls.
    classes : collection
        A fitted classifier's labels, none of which is a missing value.
    """

    def __init__(
        self,
        display_name: str,
        options: ReaderOptions,
        required: Collection[str],
        *,
        target: str | None = None,
        nullable_id: str | None = None,
        classes: Collection[object] = (),
    ) -> None:
        self._display_name = display_name
        self._options = options
        self._required = set(required)
        self._target = target
        self._nullable_id = nullable_id
        self._classes = set(classes)
        # For each column, whether tokens such as NA are missing values. It takes a full pass.
        self._are_tokens_missing: dict[str, bool] = {}
        # A stream makes several passes, and the count is logged only after the first.
        self._is_reported = False

    def __call__(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        row_count = 0
        skipped_count = 0
        incomplete_columns: set[str] = set()
        for batch in batches:
            batch = self._nullify_missing_ids(batch, batches)
            masks = {
                name: to_numpy(mask)
                for name in self._required.intersection(batch.column_names)
                if pc.any(mask := self._find_missing(name, batch, batches)).as_py()
            }
            if masks and not self._options.skip_incomplete:
                row, name = min((int(mask.argmax()), name) for name, mask in masks.items())
                raise ParameterError(
                    f"{self._display_name}: column {name!r} has no value at row {row_count + row}",
                    t": fill it in, or pass {Parameter('skip_incomplete', True)} to skip such rows",
                )
            row_count += len(batch)
            if not masks:
                yield batch
                continue
            if self._options.on_rows_skipped:
                self._options.on_rows_skipped()
            complete_rows = batch.filter(to_arrow(~np.any(list(masks.values()), axis=0)))
            skipped_count += len(batch) - len(complete_rows)
            incomplete_columns.update(masks)
            if len(complete_rows):
                yield complete_rows
        if skipped_count:
            self._report_skipped_rows(skipped_count, row_count, incomplete_columns)

    def _report_skipped_rows(self, skipped_count: int, row_count: int, columns: set[str]) -> None:
        names = " or ".join(map(repr, sorted(columns)))
        if skipped_count == row_count:
            raise ValueError(f"{self._display_name}: every row lacks a value in {names}")
        if not self._is_reported:
            self._is_reported = True
            _logger.warning(
                f"{self._display_name}: skipped {skipped_count:,} of {row_count:,} rows, "
                f"with no value in {names}"
            )

    def _nullify_missing_ids(self, batch: pa.Table, all_batches: Iterable[pa.Table]) -> pa.Table:
        name = self._nullable_id
        if name is None or name not in batch.column_names:
            return batch
        ids = pc.if_else(self._find_missing(name, batch, all_batches), pa.NA, batch[name])
        return batch.set_column(batch.column_names.index(name), name, ids)

    def _find_missing(
        self, name: str, batch: pa.Table, all_batches: Iterable[pa.Table]
    ) -> pa.ChunkedArray:
        """Return whether each row of `batch` has no value in the column `name`."""
        column = batch[name]
        is_null = pc.is_null(column, nan_is_null=True)
        if not is_string_type(column.type):
            return is_null
        is_target = name == self._target
        tokens = _find_missing_tokens(column if is_target else _select_non_integer_ids(column))
        if is_target and self._classes:
            tokens = [token for token in tokens if token not in self._classes]
        elif tokens:
            if name not in self._are_tokens_missing:
                predicate = _has_two_labels if is_target else _has_only_integer_ids
                self._are_tokens_missing[name] = predicate(table[name] for table in all_batches)
            if not self._are_tokens_missing[name]:
                tokens = []
        return pc.or_(is_null, pc.is_in(column, to_arrow_strings(["", *tokens])))


def _find_missing_tokens(column: pa.ChunkedArray) -> list[str]:
    """Return the distinct strings of `column` that can denote a missing value."""
    values = pc.unique(column).drop_null()
    return list(values.filter(nullify_missing_tokens(values).is_null()).to_pylist())


def _has_two_labels(columns: Iterable[pa.ChunkedArray]) -> bool:
    """Beside two labels a token is missing. Beside one it is the other class, as "-" is to "+"."""
    labels: set[str] = set()
    for column in columns:
        labels.update(nullify_missing_tokens(pc.unique(column)).drop_null()[:2].to_pylist())
        if len(labels) >= 2:
            return True
    return False


def _select_non_integer_ids(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the ids that are not all digits, or only a leading sample if that has a word in it."""
    sample = ids[:_ID_SAMPLE_SIZE]
    if not all_match(nullify_missing_tokens(sample), _INTEGER_ID_PATTERN):
        return sample
    return ids.filter(pc.invert(pc.ascii_is_decimal(ids)))


def _has_only_integer_ids(columns: Iterable[pa.ChunkedArray]) -> bool:
    """Among integers, NA and NULL are missing values. Among words, NA may be Namibia."""
    candidates = (pc.unique(_select_non_integer_ids(column)) for column in columns)
    return all(all_match(nullify_missing_tokens(ids), _INTEGER_ID_PATTERN) for ids in candidates)
