"""Counts the rows with ids that a model's encoder did not see during `fit`."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from inshi._utils import resolve_thread_count
from inshi.encoding import UnknownCount, merge_unknown_counts

if TYPE_CHECKING:
    from inshi.encoding import Encoder

_logger = logging.getLogger(__name__)


class UnknownIdCounter:
    """Accumulates over batches the rows that have an unknown id.

    It counts nothing if `encoder` is None.
    """

    def __init__(self, encoder: Encoder | None, n_jobs: int | None) -> None:
        self._encoder = encoder
        self._thread_count = resolve_thread_count(n_jobs)
        self._row_count = 0
        self._feature_counts: list[UnknownCount] = []

    @property
    def counts(self) -> dict[str, int]:
        """The number of such rows in each column that has any."""
        merged_counts = merge_unknown_counts(self._feature_counts)
        return {count.column: count.row_count for count in merged_counts}

    def count_rows(self, X: Any) -> Any:
        """Count a batch, and return it as a `Frame` whose ids need not be hashed again."""
        encoder = self._encoder
        if encoder is None or len(X) == 0:
            return X
        if not encoder.get_input_columns().keys() <= set(X.column_names):
            return X
        frame = encoder.create_frame(X, self._thread_count)
        self._row_count += len(X)
        counts = encoder.count_unknown_rows(frame)
        for index, previous in enumerate(self._feature_counts):
            counts[index] = previous._replace(
                row_count=previous.row_count + counts[index].row_count
            )
        self._feature_counts = counts
        return frame

    def log_counts(self) -> None:
        log_unknown_ids(self._feature_counts, self._row_count)


def log_unknown_ids(feature_counts: Sequence[UnknownCount], row_count: int) -> None:
    """Log for each column how many of `row_count` rows have an id outside its vocabulary."""
    for count in merge_unknown_counts(feature_counts):
        description = "unknown or rare" if count.has_infrequent else "unknown"
        _logger.warning(
            f"{count.row_count:,} of {row_count:,} rows have an {description} value "
            f"in column {count.column!r}"
        )
