"""Which unknown ids are reported. It imports no feature, so that the direct path can use it."""

from collections.abc import Sequence
from typing import NamedTuple


class UnknownCount(NamedTuple):
    """The rows whose id in `column` is outside a vocabulary."""

    column: str
    row_count: int = 0
    #: Whether such an id may have been infrequent during `fit`.
    has_infrequent: bool = False
    #: Whether the column is encoded as a number instead, which has no vocabulary.
    is_numeric: bool = False


def merge_unknown_counts(feature_counts: Sequence[UnknownCount]) -> list[UnknownCount]:
    """Return the greatest of the features' counts for each column in which any is positive.

    An integer that is also encoded as a number is not lost if its category is infrequent, so it
    is not counted.
    """
    numeric_columns = {count.column for count in feature_counts if count.is_numeric}
    infrequent_columns = {count.column for count in feature_counts if count.has_infrequent}
    row_counts: dict[str, int] = {}
    for column, row_count, has_infrequent, _ in feature_counts:
        if not (has_infrequent and column in numeric_columns):
            row_counts[column] = max(row_counts.get(column, 0), row_count)
    return [
        UnknownCount(column, row_count, column in infrequent_columns)
        for column, row_count in row_counts.items()
        if row_count
    ]
