"""What `TableFiles` requires of a file format, and the helpers that the formats have in common."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol

import pyarrow as pa

from inshi._utils import FilePath

#: Starts a new pass over a table's batches.
type BatchReader = Callable[[], Iterator[pa.Table]]

_BATCH_BYTES = 24 << 20


class TableSource(Protocol):
    """The files of one table, in one format. Columns in `text` stay strings if they are stored so.

    A table has at least one batch, and only a sole batch can be empty.
    """

    names: list[str]
    has_header: bool
    separator: str | None

    def read_sample(self, name: str) -> list[str]:
        """Return the non-empty values of a column in the first rows, as strings."""

    def read_batches(self, columns: list[str], text: Collection[str]) -> list[pa.Table]:
        """Return all the batches, in memory."""

    def open_batches(
        self, columns: list[str], text: Collection[str], scratch_directory: FilePath | None
    ) -> AbstractContextManager[BatchReader]:
        """Prepare for any number of passes that each hold one batch in memory."""


def merge_batches(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Concatenate one or more `tables` into contiguous batches of about `_BATCH_BYTES`."""
    pending: list[pa.Table] = []
    pending_bytes = 0
    for table in tables:
        if pending_bytes >= _BATCH_BYTES and len(table):
            batch = pa.concat_tables(pending).combine_chunks()
            pending, pending_bytes = [], 0
            yield batch
        pending.append(table)
        pending_bytes += table.nbytes
    yield pa.concat_tables(pending).combine_chunks()
