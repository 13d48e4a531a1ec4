"""Reads a table of recommendations that any system made."""

from typing import TYPE_CHECKING

import pyarrow as pa

from inshi.data import find_role_column
from inshi.ingestion._options import ReaderOptions
from inshi.ingestion._tables import open_table, read_nonempty_columns
from inshi.io import ColumnSelection, add_path_to_errors

if TYPE_CHECKING:
    from inshi.base import Recommender

_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq")


def has_table_suffix(path: str) -> bool:
    """Return whether `path`, which may also be a model's, is named like a table."""
    return path.lower().removesuffix(".gz").endswith(_TABLE_SUFFIXES)


def read_recommendations(model: Recommender, path: str, options: ReaderOptions) -> pa.Table:
    """Read every column. `model` is fitted on the events, and gives their columns and ids."""
    files = open_table(path, options)
    with add_path_to_errors(files.display_name):
        known_ids = {
            find_role_column(role, role, files.names, index.column): index.ids.strings
            for role, index in model.get_entity_indexes().items()
        }
    features = {name: name for name in files.names}
    columns = ColumnSelection(features, list(known_ids), known_ids=known_ids)
    return read_nonempty_columns(files, columns).X
