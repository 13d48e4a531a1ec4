"""The user-item interaction matrix that a recommender keeps."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import resolve_thread_count
from inshi.data import IndexArray
from inshi.serialization import Schema, Serializable, State

#: The core's representation of interaction values that are all 1.
UNIT_VALUES: NDArray[np.float32] = np.empty(0, np.float32)


def get_list_values(lists: _core.InteractionLists) -> NDArray[np.float32]:
    """Return a value for each entry of `lists`, also if they are stored as `UNIT_VALUES`."""
    return lists.values if len(lists.values) else np.ones(len(lists.items), np.float32)


def convert_to_matrix(
    lists: _core.InteractionLists, column_count: int, *, binary: bool = False
) -> sparse.csr_array:
    """Copy `lists` to a matrix with a row for each. With `binary`, every value is 1."""
    values = np.ones(len(lists.items), np.float32) if binary else get_list_values(lists)
    shape = len(lists), column_count
    return sparse.csr_array((values, lists.items, lists.offsets), shape, copy=True)


def convert_to_lists(matrix: sparse.csr_array) -> _core.InteractionLists:
    """Return the rows of a canonical CSR `matrix` as lists."""
    values = _compress_values(matrix.data)
    return _core.InteractionLists(matrix.indptr, matrix.indices, values, matrix.shape[1])


def make_empty_lists(list_count: int) -> _core.InteractionLists:
    offsets = np.zeros(list_count + 1, np.int64)
    return _core.InteractionLists(offsets, np.empty(0, np.int32), UNIT_VALUES, 0)


def _compress_values(values: NDArray[Any]) -> NDArray[np.float32]:
    return UNIT_VALUES if np.all(values == 1) else values.astype(np.float32)


def _group_nonzero_cells(
    offsets: NDArray[Any], items: IndexArray, values: NDArray[np.float32]
) -> _core.InteractionLists:
    user_count = len(offsets) - 1
    users = np.repeat(np.arange(user_count, dtype=np.int32), np.diff(offsets))
    if not values.all():
        is_nonzero = values != 0
        users = users[is_nonzero]
        items = items[is_nonzero]
        values = values[is_nonzero]
    return _core.group_by_user(users, items, values, user_count, False, resolve_thread_count())


class InteractionStore(Serializable):
    """The distinct items of each user, with a value for each.

    Parameters
    ----------
    build_lists : callable
        Returns the initial lists. It is called on first use, so `fit` does not wait for a sort.
    shape : (int, int)
        The numbers of users and items.
    averages_duplicates : bool
        Whether the values of a repeated pair are averaged, and not summed.
    """

    schema = Schema("Seen", attributes=("offsets", "items", "amounts", "width", "average"))

    def __init__(
        self,
        build_lists: Callable[[], _core.InteractionLists],
        shape: tuple[int, int],
        averages_duplicates: bool,
    ) -> None:
        self._build_lists = build_lists
        self.shape = shape
        self.averages_duplicates = averages_duplicates

    @classmethod
    def from_events(
        cls,
        users: IndexArray,
        items: IndexArray,
        values: NDArray[Any],
        shape: tuple[int, int],
        *,
        averages_duplicates: bool,
    ) -> Self:
        """Store a copy of the events, which may be in any order."""
        events = users.copy(), items.copy(), _compress_values(values)

        def group_events() -> _core.InteractionLists:
            thread_count = resolve_thread_count()
            return _core.group_by_user(*events, shape[0], averages_duplicates, thread_count)

        return cls(group_events, shape, averages_duplicates)

    @classmethod
    def from_matrix(cls, matrix: Any) -> Self:
        """Store a copy of the nonzero cells of a CSR `matrix`, which need not be canonical."""
        arrays = (
            matrix.indptr.copy(),
            matrix.indices.astype(np.int32),
            _compress_values(matrix.data),
        )
        return cls(lambda: _group_nonzero_cells(*arrays), matrix.shape, False)

    @functools.cached_property
    def core(self) -> _core.InteractionStore:
        lists = self._build_lists()
        self._build_lists = lambda: lists  # frees the unsorted events
        return _core.InteractionStore(lists, self.averages_duplicates)

    def gather(self, users: IndexArray) -> _core.InteractionLists:
        """Return a copy of the users' lists. `NO_INDEX` has an empty one."""
        return self.core.gather(users)

    def to_matrix(self) -> sparse.csr_array:
        return convert_to_matrix(self.gather_all(), self.shape[1])

    def transpose(self, is_included: NDArray[np.bool_]) -> Self:
        """Return a store of each item's users, in which only the included items have any."""
        lists = self.gather_all()
        entries = np.flatnonzero(is_included[lists.items])
        users = (lists.offsets.searchsorted(entries, "right") - 1).astype(np.int32)
        return self.from_events(
            lists.items[entries],
            users,
            get_list_values(lists)[entries],
            (self.shape[1], self.shape[0]),
            averages_duplicates=self.averages_duplicates,
        )

    def add(
        self, users: IndexArray, lists: _core.InteractionLists, *, drop_zeros: bool = False
    ) -> None:
        """Merge a list into each user's. `drop_zeros` then removes their entries of value 0."""
        self.core.add(users, lists)
        if drop_zeros:
            rows = convert_to_matrix(self.gather(users), self.shape[1])
            rows.eliminate_zeros()
            self.replace(users, convert_to_lists(rows))

    def clear(self, users: IndexArray) -> None:
        self.core.clear(users)

    def replace(self, users: IndexArray, lists: _core.InteractionLists) -> None:
        self.clear(users)
        self.add(users, lists)

    def select_users(self, is_kept: NDArray[np.bool_]) -> Self:
        """Return a new store of the kept users."""
        lists = self.gather(np.flatnonzero(is_kept).astype(np.int32))
        return type(self)(lambda: lists, (len(lists), self.shape[1]), self.averages_duplicates)

    def to_state(self) -> State:
        lists = self.gather_all()
        return {
            "offsets": lists.offsets,
            "items": lists.items,
            "amounts": lists.values,
            "width": self.shape[1],
            "average": self.averages_duplicates,
        }

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive | None = None) -> Self:
        arguments = [state[key] for key in ("offsets", "items", "amounts", "width")]
        build_lists = functools.cache(lambda: _core.InteractionLists(*arguments))
        if archive is None or archive.is_verified:  # a mapped file's lists are checked on first use
            build_lists()
        return cls(build_lists, (len(state["offsets"]) - 1, state["width"]), state["average"])

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.to_state(),)

    def gather_all(self) -> _core.InteractionLists:
        return self.gather(np.arange(self.shape[0], dtype=np.int32))
