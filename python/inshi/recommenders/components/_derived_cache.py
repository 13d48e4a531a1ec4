"""The two sides of a recommender, and the cache of values that are derived from them."""

import enum
from collections.abc import Callable, Hashable, Iterable
from typing import Any, cast


class Side(enum.IntEnum):
    USERS = 0
    ITEMS = 1

    @property
    def other(self) -> Side:
        return Side.USERS if self else Side.ITEMS


BOTH_SIDES = (Side.USERS, Side.ITEMS)


class DerivedCache:
    """Values that are built on first use, and dropped when a side that they depend on changes.

    A value that is costly to rebuild lists no side, and its owner updates it in place.
    """

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._keys_by_side: tuple[set[Hashable], set[Hashable]] = (set(), set())

    def get[Value](self, key: Hashable, sides: Iterable[Side], build: Callable[[], Value]) -> Value:
        value = self._values.get(key)
        if value is None:
            for side in sides:
                self._keys_by_side[side].add(key)
            value = self._values[key] = build()
        return cast(Value, value)

    def find(self, key: Hashable) -> Any:
        """Return the value if it has been built, or else None."""
        return self._values.get(key)

    def invalidate(self, side: Side) -> None:
        for key in self._keys_by_side[side]:
            self._values.pop(key, None)

    def clear(self) -> None:
        self._values.clear()
