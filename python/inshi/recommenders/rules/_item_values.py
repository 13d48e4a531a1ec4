"""Reads `groups` and `boost`, each of which has a value for some items."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inshi.data import NO_INDEX, Frame, IndexArray, has_role_column
from inshi.recommenders.rules._item_sets import RuleColumns


def read_groups(source: Any, columns: RuleColumns) -> tuple[IndexArray, IndexArray]:
    """Return each row's item and its group's code, which is `NO_INDEX` for a missing value."""
    frame, items, name = _read_item_values(source, "group", columns)
    groups = frame.get_ids(name)
    codes = np.where(groups.is_missing, NO_INDEX, np.arange(len(groups.values)))
    return items, groups.map_rows(codes.astype(np.int32))


def read_boosts(source: Any, columns: RuleColumns) -> tuple[IndexArray, NDArray[np.float64]]:
    """Return each row's item and its boost."""
    frame, items, name = _read_item_values(source, "boost", columns)
    boosts = frame.get_numbers(name)
    if (is_invalid := ~np.isfinite(boosts)).any():
        row = is_invalid.argmax()
        raise ValueError(f"expected finite numbers, but row {row} has {boosts[row]}")
    return items, boosts


def _read_item_values(
    source: Any, role: str, columns: RuleColumns
) -> tuple[Frame, IndexArray, str]:
    """Return a frame of `source`, the index of each row's item, and the column of the values."""
    items = columns.items
    if not columns.is_table(source):
        if isinstance(source, Mapping):
            source = {items.column: list(source), role: list(source.values())}
        elif hasattr(source, "to_frame") and hasattr(source, "index"):  # a pandas series
            source = {items.column: source.index, role: source.reset_index(drop=True)}
        else:
            raise TypeError(
                f"expected a frame of ({items.role}, {role}), or a dict or a series from each "
                f"{items.role} to its {role}, but got {type(source).__name__}"
            )
    frame = Frame(source, columns.thread_count)
    item_column = items.find_column(frame.names, columns.item_option)
    names = [name for name in frame.names if name != item_column]
    if len(names) > 1 and (key := columns.find_key(names)):
        raise ValueError(f"it applies to every {key[0]}, so drop the column {key[1]!r}")
    if len(names) > 1:
        names = [name for name in names if has_role_column(role, role, [name])]
    if len(names) != 1:
        raise ValueError(
            f"expected {item_column!r} and one other column, or a column {role!r}, but got "
            f"{frame.names}"
        )
    return frame, items.encode_frame(frame, columns.item_option), names[0]
