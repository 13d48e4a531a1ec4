"""Ranked lists, as parallel arrays with one entry for each recommendation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inshi._utils import MAX_HTML_ROWS, format_cell, format_html


class _ResultTable:
    score: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.score)

    def _repr_html_(self) -> str:
        columns = [
            map(format_cell if name == "score" else str, values[:MAX_HTML_ROWS].tolist())
            for name, values in vars(self).items()
        ]
        note = f"The first {MAX_HTML_ROWS} of {len(self):,} rows."
        rows = [list(vars(self)), *zip(*columns, strict=True)]
        return format_html([rows], [note] if len(self) > MAX_HTML_ROWS else [])

    def to_pandas(self) -> Any:
        """Return the arrays as the columns of a pandas frame."""
        import pandas as pd

        return pd.DataFrame(vars(self))

    def to_arrow(self) -> Any:
        """Return the arrays as the columns of an Arrow table."""
        import pyarrow as pa

        from inshi.data import to_arrow

        return pa.table({name: to_arrow(values) for name, values in vars(self).items()})


@dataclass(eq=False)
class Recommendations(_ResultTable):
    """The result of `recommend`.

    Attributes
    ----------
    user, item : ndarray
    score : ndarray
        Unclipped. In a fallback, the fraction of the users who interacted with the item.
    rank : ndarray
        Starts at 1 for each query.
    query : ndarray
        The index of the user among those that were passed.
    fallback : ndarray of bool
        Whether the user was unknown, and so got the most popular items.
    """

    user: NDArray[Any]
    item: NDArray[Any]
    score: NDArray[np.float64]
    rank: NDArray[np.intp]
    query: NDArray[np.intp]
    fallback: NDArray[np.bool_]


@dataclass(eq=False)
class BasketCompletions(_ResultTable):
    """The result of `complete_basket`.

    Attributes
    ----------
    basket : ndarray
        The basket's id or, if it has none, its index.
    item, score, rank, query : ndarray
        As in `Recommendations`.
    fallback : ndarray of bool
        Whether the basket had no known item, and so got the most popular items.
    """

    basket: NDArray[Any]
    item: NDArray[Any]
    score: NDArray[np.float64]
    rank: NDArray[np.intp]
    query: NDArray[np.intp]
    fallback: NDArray[np.bool_]


@dataclass(eq=False)
class SimilarItems(_ResultTable):
    """The result of `similar_items`.

    Attributes
    ----------
    to, item : ndarray
        The queried item, and its neighbor.
    score : ndarray
        The cosine between their factors or, in an item-item model, the weight from `to` to `item`.
    rank, query : ndarray
        As in `Recommendations`.
    """

    to: NDArray[Any]
    item: NDArray[Any]
    score: NDArray[np.float64]
    rank: NDArray[np.intp]
    query: NDArray[np.intp]


@dataclass(eq=False)
class SimilarUsers(_ResultTable):
    """The result of `similar_users`, with `user` where `SimilarItems` has `item`."""

    to: NDArray[Any]
    user: NDArray[Any]
    score: NDArray[np.float64]
    rank: NDArray[np.intp]
    query: NDArray[np.intp]
