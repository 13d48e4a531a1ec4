"""Detects a column of numbers or dates that stayed strings because of a few invalid cells."""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from inshi._utils import Parameter, ParameterError
from inshi.data import (
    DATE_PATTERN,
    NUMBER_PATTERN,
    is_string_type,
    nullify_missing_tokens,
    parse_dates_by_order,
)

_PATTERNS = {"numbers": rf"{NUMBER_PATTERN}|^[+-]?\d*[.,]\d+$", "dates": DATE_PATTERN}
#: With a larger fraction of other cells, a column is taken to be categorical.
_MAX_INVALID_FRACTION = 0.05
_PROBE_LENGTH = 256


def check_mixed_type_columns(X: pa.Table, ids: Collection[str], first_row: int = 0) -> None:
    """Reject a string column, other than `ids`, that is almost all numbers or dates.

    Each of its values would otherwise be encoded as a category. Errors number the rows of `X`
    from `first_row`.
    """
    for name, column in zip(X.column_names, X.columns, strict=True):
        if name in ids or not is_string_type(column.type):
            continue
        if problem := _describe_mixed_types(column, first_row):
            raise ParameterError(
                t"column {name!r} holds {problem}: correct it or, if they are categories, "
                t"pass {Parameter('ids', name)}"
            )


def _describe_mixed_types(column: pa.ChunkedArray, first_row: int) -> str | None:
    probe = nullify_missing_tokens(column[:_PROBE_LENGTH])
    for content, pattern in _PATTERNS.items():
        if _compute_match_fraction(probe, pattern) < 0.5:
            continue
        cells = nullify_missing_tokens(column)
        if _compute_match_fraction(cells, r"^0\d+$") > 0:  # codes, such as postal codes
            return None
        fraction = _compute_match_fraction(cells, pattern)
        if 1 - _MAX_INVALID_FRACTION <= fraction < 1:
            row = pc.index(pc.match_substring_regex(cells, pattern), False).as_py()
            return f"{content}, but row {first_row + row} has {column[row].as_py()!r}"
        if fraction == 1 and _has_mixed_formats(cells, content):
            return f"{content}, but they are not all written in one way"
    return None


def _compute_match_fraction(cells: pa.ChunkedArray, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(cells, pattern)).as_py() or 0)


def _has_mixed_formats(cells: pa.ChunkedArray, content: str) -> bool:
    if content == "dates":
        return not parse_dates_by_order(pc.unique(cells).drop_null())
    return _compute_match_fraction(cells, ",") > 0 and _compute_match_fraction(cells, r"\.") > 0
