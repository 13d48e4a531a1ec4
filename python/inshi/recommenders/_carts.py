"""Reads the argument of `complete_basket`: the items of one basket, or of many."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from inshi import _core
from inshi.data import (
    Frame,
    IndexArray,
    is_frame,
    is_id_name,
    read_required_ids,
    to_arrow,
    to_numpy,
)
from inshi.recommenders.rules._item_sets import (
    RuleColumns,
    group_known_items,
    is_item_collection,
)


class Carts(NamedTuple):
    """The baskets to complete."""

    #: Shape (baskets,). Each one's id or, if it has none, its index.
    ids: NDArray[Any]
    #: The known items of each.
    lists: _core.InteractionLists


def read_carts(source: Any, columns: RuleColumns) -> Carts:
    """Read ids, a list or a dict of lists of ids, or a frame with any column of `columns.keys`."""
    if isinstance(source, Iterator):
        source = list(source)
    elif isinstance(source, pa.Array | pa.ChunkedArray):
        source = source.to_pylist()
    if columns.is_table(source):
        return _read_frame(Frame(source, columns.thread_count), columns)
    if isinstance(source, Mapping):
        if all(map(is_item_collection, source.values())):
            return _read_lists(np.fromiter(source, object), list(source.values()), columns)
        source = list(source)  # a dict of quantities
    if is_item_collection(source) and is_item_collection(next(iter(source), None)):
        lists = list(source)
        is_pandas_series = hasattr(source, "iloc")
        ids = np.asarray(source.index) if is_pandas_series else np.arange(len(lists))
        return _read_lists(ids, lists, columns)
    return _group_items(np.zeros(1, int), None, _index_items(source, columns), columns)


def _index_items(ids: Any, columns: RuleColumns) -> IndexArray:
    return columns.items.resolve(ids, columns.item_option, columns.thread_count).indices


def _group_items(
    ids: NDArray[Any], owners: NDArray[Any] | None, items: IndexArray, columns: RuleColumns
) -> Carts:
    owners = np.zeros_like(items) if owners is None else owners
    return Carts(ids, group_known_items(owners, items, len(ids), columns.thread_count))


def _read_lists(ids: NDArray[Any], lists: list[Any], columns: RuleColumns) -> Carts:
    for index, items in enumerate(lists):
        if not is_item_collection(items) or is_frame(items):
            raise TypeError(f"basket {index} must be a list of ids, got {type(items).__name__}")
    owners = np.arange(len(lists)).repeat([len(items) for items in lists])
    indices = _index_items([item for items in lists for item in items], columns)
    return _group_items(ids, owners, indices, columns)


def _read_frame(frame: Frame, columns: RuleColumns) -> Carts:
    items = columns.items.encode_frame(frame, columns.item_option)
    if (key := columns.find_key(frame.names)) is None:
        item_column = columns.items.find_column(frame.names, columns.item_option)
        if names := [name for name in frame.names if name != item_column and is_id_name(name)]:
            raise ValueError(
                f"column {names[0]!r} may identify baskets: name it 'basket' if it does, and "
                "otherwise drop it"
            )
        return _group_items(np.zeros(1, int), None, items, columns)
    _, name = key
    codes = read_required_ids(frame, name).codes
    _, first_rows, owners = np.unique(codes, return_index=True, return_inverse=True)
    order = first_rows.argsort()
    ids = to_numpy(frame.get_decoded_column(name).take(to_arrow(first_rows[order])))
    return _group_items(ids, order.argsort()[owners], items, columns)
