"""Matches column names regardless of case, spaces and punctuation."""

import re
from collections.abc import Sequence

#: As in RecBole's `user_id:token` and `rating:float`.
TYPE_SUFFIX = re.compile(
    r"(?<=\w):((token|float)(_seq)?|double|int|integer|long|str|string)$", re.IGNORECASE
)
_MAX_LISTED_NAMES = 20


def normalize_name(name: str) -> str:
    """Return `name` in lower case, without spaces, punctuation or a type suffix."""
    return re.sub(r"[\W_]+", "", TYPE_SUFFIX.sub("", name)).casefold()


def match_column(requested: str, names: Sequence[str]) -> str | None:
    """Return `requested` if it is in `names`, or else the only name that normalizes like it."""
    if requested in names:
        return requested
    normalized = normalize_name(requested)
    matches = [name for name in names if normalize_name(name) == normalized]
    return matches[0] if len(matches) == 1 else None


def find_column(requested: str, names: Sequence[str]) -> str:
    """Return the result of `match_column`, or raise `ValueError` if there is none."""
    name = match_column(requested, names)
    if name is None:
        raise ValueError(f"there is no column {requested!r} among {format_names(names)}")
    return name


def format_names(names: Sequence[str]) -> str:
    """Return the first column names, joined for an error message."""
    listed = ", ".join(names[:_MAX_LISTED_NAMES])
    return f"{listed}, …" if len(names) > _MAX_LISTED_NAMES else listed


def make_default_names(column_count: int) -> list[str]:
    """Return the column names of a table with no header."""
    return [f"column{index}" for index in range(column_count)]


def has_default_names(names: Sequence[str]) -> bool:
    """Return whether `names` are ``column0``, ``column1`` and so on."""
    return len(names) > 0 and list(names) == make_default_names(len(names))
