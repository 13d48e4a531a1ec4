"""Reads `allowed` and `blocked`: one set of items for every query, or a set for each query's id."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.data import (
    NO_INDEX,
    Frame,
    IndexArray,
    find_role_column,
    has_role_column,
    is_frame,
    read_required_ids,
)
from inshi.encoding import IdVocabulary
from inshi.recommenders.components._entity_index import EntityIndex
from inshi.recommenders.components._interaction_store import UNIT_VALUES


class KeyColumn(NamedTuple):
    """How to recognize the column of a frame that says which query a row is for."""

    role: str
    #: The parameter that names it, and its name during `fit`.
    option: str | int
    fitted_name: str | None = None

    def find(self, names: Sequence[str]) -> str | None:
        if has_role_column(self.role, self.option, names, self.fitted_name):
            return find_role_column(self.role, self.option, names, self.fitted_name)
        if has_role_column(self.role, self.role, names):
            return find_role_column(self.role, self.role, names)
        return None


class RuleColumns(NamedTuple):
    """What the readers of rules need of a model and a call."""

    items: EntityIndex
    item_option: str | int
    #: The first identifies the call's queries. The last is that of the users.
    keys: tuple[KeyColumn, ...]
    thread_count: int

    def find_key(self, names: Sequence[str]) -> tuple[str, str] | None:
        """Return the role and the name of the first key column among `names`."""
        names = [name for name in names if name != self.items.column]
        found = ((key.role, name) for key in self.keys if (name := key.find(names)) is not None)
        return next(found, None)

    def has_item_column(self, names: Sequence[str]) -> bool:
        return has_role_column(self.items.role, self.item_option, names, self.items.column)

    def is_table(self, source: Any) -> bool:
        """Return whether `source` is a frame. A dict is one only if a key names the item column."""
        if isinstance(source, Mapping) and not self.has_item_column(list(map(str, source))):
            return False
        return is_frame(source)


class KeyedLists(NamedTuple):
    """A list of known items for each of some ids, which the model need not know."""

    role: str
    ids: IdVocabulary
    lists: _core.InteractionLists

    @classmethod
    def from_frame(cls, frame: Frame, role: str, key_column: str, columns: RuleColumns) -> Self:
        keys = read_required_ids(frame, key_column)
        ids = IdVocabulary.fit(keys, keys.counts > 0, None)
        owners = keys.map_rows(ids.find(keys))
        items = columns.items.encode_frame(frame, columns.item_option)
        return cls(role, ids, group_known_items(owners, items, len(ids), columns.thread_count))

    def gather(self, role: str, query_ids: NDArray[Any], thread_count: int) -> Any:
        """Return the list of each query, which is empty if its id has none."""
        if role != self.role:
            raise ValueError(
                f"it has items for each {self.role}, but the queries are not {self.role}s"
            )
        codes: IndexArray | None
        if len(query_ids) == 1 and query_ids[0] is None:
            if len(self.ids) > 1:
                raise ValueError(f"it has {len(self.ids)} {role}s, but the query has no id")
            codes = np.zeros(1, np.int32)
        elif (codes := self.ids.try_find(query_ids)) is None:
            column = Frame({role: query_ids}, thread_count).get_ids(role)
            codes = column.map_rows(self.ids.find(column))
        return _core.InteractionStore(self.lists, False).gather(codes)


def group_known_items(
    owners: IndexArray, items: IndexArray, owner_count: int, thread_count: int
) -> _core.InteractionLists:
    """Return the known `items` of each owner, with the number of times that each occurs."""
    if items.min(initial=0) == NO_INDEX:
        is_known = items != NO_INDEX
        owners = owners[is_known]
        items = items[is_known]
    return _core.group_by_user(owners, items, UNIT_VALUES, owner_count, False, thread_count)


def is_item_collection(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes)


def read_item_set(source: Any, columns: RuleColumns) -> IndexArray | KeyedLists:
    """Return the indices of `source`, with `NO_INDEX` for an unknown id, or a list for each key."""
    if isinstance(source, Mapping) and not columns.is_table(source):
        source = _convert_lists_to_pairs(source, columns)
    if is_frame(source):
        frame = Frame(source, columns.thread_count)
        if key := columns.find_key(frame.names):
            return KeyedLists.from_frame(frame, *key, columns)
    if not (type(source) is list or (type(source) is np.ndarray and source.ndim == 1)):
        _check_layout(source, columns)
    ids, indices, _ = columns.items.resolve(source, columns.item_option, columns.thread_count)
    is_mask_shaped = 2 < len(ids) == len(columns.items) and ids.dtype.kind in "iuf"
    if is_mask_shaped and np.isin(ids, (0, 1)).all():
        raise ValueError("expected ids, but got a mask of 0s and 1s: pass item_ids_[mask == 1]")
    return indices


def _format_layout_error(found: str, columns: RuleColumns) -> str:
    role = columns.items.role
    return f"expected {role} ids or a frame of ({columns.keys[0].role}, {role}), but got {found}"


def _convert_lists_to_pairs(lists: Mapping[Any, Any], columns: RuleColumns) -> dict[str, list[Any]]:
    if getattr(lists, "ndim", 1) > 1 or not all(map(is_item_collection, lists.values())):
        raise TypeError(_format_layout_error("a mapping whose values are not lists", columns))
    return {
        columns.keys[0].role: [key for key, items in lists.items() for _ in range(len(items))],
        columns.items.column: [item for items in lists.values() for item in items],
    }


def _check_layout(source: Any, columns: RuleColumns) -> None:
    """Reject a container whose keys are not a column, which would be pooled over the queries."""
    index_names = [str(name) for name in getattr(getattr(source, "index", None), "names", ())]
    if key := columns.find_key(index_names):
        found = f"the {key[0]}s as an index: call reset_index()"
        raise ValueError(_format_layout_error(found, columns))
    if not is_frame(source) and getattr(source, "ndim", 1) > 1:
        raise TypeError(_format_layout_error(f"an array of shape {source.shape}", columns))
