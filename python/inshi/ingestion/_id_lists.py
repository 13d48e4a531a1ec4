"""Reads the users to recommend to, and the items of a filter, for a fitted recommender."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from inshi.data import (
    find_role_column,
    has_default_names,
    has_role_column,
    is_id_list_header,
    list_basket_options,
    to_arrow_strings,
)
from inshi.ingestion._events import open_table_for_model, select_model_columns
from inshi.ingestion._options import ReaderOptions
from inshi.ingestion._tables import open_table, read_columns
from inshi.io import ColumnSelection, TableFiles, unescape_formulas

if TYPE_CHECKING:
    from inshi.base import IdIndex, Recommender

_logger = logging.getLogger(__name__)

#: A mask has at most this many spellings: True, true, False and false.
_MAX_MASK_VALUES = 4


def get_context_index(model: Recommender) -> IdIndex | None:
    """Return the index of the items if they are part of a query, as they are for a tag model."""
    return None if model.ranked_role == "item" else model.get_entity_indexes().get("item")


def unescape_ids(ids: Sequence[str], index: IdIndex) -> list[str]:
    """Undo the formula escaping of CSV output, whose cells a script may pass back as arguments."""
    column = pa.chunked_array([to_arrow_strings(ids)])
    return list(unescape_formulas(column, index.ids.strings).to_pylist())


def read_user_queries(model: Recommender, path: str, options: ReaderOptions) -> pa.Table:
    """Read a table with the users in its first column, followed by any context columns."""
    context_roles = [] if get_context_index(model) is None else ["item"]
    return _read_ids(model, model.get_entity_indexes()["user"], path, options, context_roles)


def read_item_filter(
    model: Recommender, path: str, options: ReaderOptions, key_role: str
) -> pa.ChunkedArray | pa.Table:
    """Read a value for `allowed` or `blocked`: item ids, or a table of keys and items."""
    index = model.get_entity_indexes()[model.ranked_role]
    items = _read_ids(model, index, path, options)[0]
    if len(items) == 0:
        return items
    if _is_mask(items, index):
        raise ValueError(f"{path} holds a mask: pass the ids of the {index.role}s")
    if pairs := _read_pairs(model, path, options, key_role):
        return pairs
    if (index.find_indices(items) < 0).all():
        _logger.warning(f"The model knows none of the items in {path}, such as {items[0]}")
    return items


def read_baskets(model: Recommender, path: str, options: ReaderOptions) -> pa.Table:
    """Read the columns of baskets and items. Without a header, they are the first two."""
    files = open_table(path, options)
    if has_default_names(files.names) and len(files.names) > 1:
        return _read_keyed_items(model, files, "basket", files.names[0])
    if (name := _find_key_column(model, files, "basket")) is None:
        raise ValueError(
            f"{path} needs a column of items and one named 'basket', but has {files.names}"
        )
    return _read_keyed_items(model, files, "basket", name)


def _find_key_column(model: Recommender, files: TableFiles, key_role: str) -> str | None:
    options: list[str | int] = [key_role]
    if key_role == "basket":
        options = list_basket_options(model.get_interaction_schema().basket)
    matches = (option for option in options if has_role_column(key_role, option, files.names))
    option = next(matches, None)
    return None if option is None else find_role_column(key_role, option, files.names)


def _read_keyed_items(
    model: Recommender, files: TableFiles, key_role: str, key_column: str
) -> pa.Table:
    index = model.get_entity_indexes()[model.ranked_role]
    has_names = not has_default_names(files.names)
    item_column = index.find_column(files.names, model.ranked_role) if has_names else files.names[1]
    features = {key_role: key_column, index.column: item_column}
    known_ids = {index.column: index.ids.strings}
    return read_columns(
        files, ColumnSelection(features, [key_column, item_column], known_ids=known_ids)
    ).X


def _read_ids(
    model: Recommender,
    index: IdIndex,
    path: str,
    options: ReaderOptions,
    context_roles: Sequence[str] = (),
) -> pa.Table:
    """Return the ids of `index`'s role in the first column. A file without a header has them so."""
    if os.path.isfile(path) and os.path.getsize(path) == 0:
        return pa.table({index.column: pa.array([], pa.large_string())})
    files = open_table(path, options)
    if len(files.names) == 1:
        header = options.header
        if header is None:
            header = is_id_list_header(files.names[0], index.role, index.column)
        files = open_table(path, replace(options, header=header), [index.column])
        return _read_first_column(files, index)
    if has_default_names(files.names) and not context_roles:
        cells = files.read(text=files.names)
        if len(cells) == 1:
            first_row = [column[0].as_py() for column in cells]
            if (index.find_indices(first_row) >= 0).all():
                raise ValueError(f"{path} has its {index.role}s on one line: write one per line")
        return _read_first_column(files, index)
    files = open_table_for_model(model, path, options)
    return read_columns(files, select_model_columns(model, files, [index.role], context_roles)).X


def _read_first_column(files: TableFiles, index: IdIndex) -> pa.Table:
    source = files.names[0]
    known_ids = {index.column: index.ids.strings}
    columns = ColumnSelection({index.column: source}, [source], known_ids=known_ids)
    return read_columns(files, columns).X


def _is_mask(items: pa.ChunkedArray, index: IdIndex) -> bool:
    values = {str(value).lower() for value in items.unique()[: _MAX_MASK_VALUES + 1].to_pylist()}
    if values <= {"true", "false"}:
        return bool((index.find_indices(items) < 0).all())
    return values <= {"0", "1"} and 2 < len(items) == len(index)


def _read_pairs(
    model: Recommender, path: str, options: ReaderOptions, key_role: str
) -> pa.Table | None:
    """Return the keys and items of a filter's table, or None if it has no column of keys."""
    files = open_table(path, options)
    if len(files.names) == 1:
        return None
    indexes = [model.get_entity_indexes()[role] for role in ("user", model.ranked_role)]
    if key_role != "user" and (key_column := _find_key_column(model, files, key_role)):
        return _read_keyed_items(model, files, key_role, key_column)
    if has_default_names(files.names):
        sources = files.names[:2]
    elif user_columns := [name for name in files.names if model.is_user_column(name)]:
        sources = [user_columns[0], indexes[1].find_column(files.names, model.ranked_role)]
    else:
        return None
    features = {index.column: source for index, source in zip(indexes, sources, strict=True)}
    known_ids = {index.column: index.ids.strings for index in indexes}
    pairs = read_columns(files, ColumnSelection(features, sources, known_ids=known_ids)).X
    if files.has_header:
        return pairs
    # Without a header, the first column may be the items, and the second their descriptions.
    known_fractions = ((index.find_indices(pairs[index.column]) >= 0).mean() for index in indexes)
    return pairs if min(known_fractions) > 0.5 else None
