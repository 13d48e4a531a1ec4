"""Reads a recommender's tables of user attributes and item attributes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from inshi._utils import Parameter, ParameterError
from inshi.data import find_key_column, find_row_label_columns
from inshi.ingestion._events import get_role_options
from inshi.ingestion._options import ReaderOptions
from inshi.ingestion._tables import open_table, read_columns, require_complete_rows
from inshi.io import ColumnSelection, add_path_to_errors

if TYPE_CHECKING:
    from inshi.base import Recommender


def read_attribute_tables(
    model: Recommender, paths: Mapping[str, str], options: ReaderOptions
) -> dict[str, pa.Table]:
    """Read the files of "user_features" and "item_features", as keyword arguments of `fit`."""
    tables = {}
    for parameter_name, path in paths.items():
        if not model.accepts_attributes:
            raise ParameterError(t"{Parameter(parameter_name)} does not apply to this model")
        role = "user" if parameter_name == "user_features" else model.ranked_role
        tables[parameter_name] = read_attribute_table(model, role, path, options)
    return tables


def read_attribute_table(
    model: Recommender, role: str, path: str, options: ReaderOptions
) -> pa.Table:
    """Read a table that has a column of the ids of `role`, and values for each."""
    # `names` and `header` describe the table of events.
    files = open_table(path, replace(options, names=None, header=None))
    role_option = get_role_options(model)[role]
    with add_path_to_errors(path):
        key_column = find_key_column(role, role_option, files.names)
    row_labels = find_row_label_columns(files.names) - {key_column}
    features = {
        role_option if name == key_column else name: name
        for name in files.names
        if name not in row_labels
    }
    index = model.get_entity_indexes().get(role)
    known_ids = None if index is None else {role_option: index.ids.strings}
    columns = ColumnSelection(features, [key_column], known_ids=known_ids)
    require_complete_rows(files, columns, options, [key_column])
    return read_columns(files, columns).X
