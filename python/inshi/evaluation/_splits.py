"""Splits of a frame of events into training and test frames, of its type and in its row order."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from inshi._utils import Parameter, ParameterError, check_float, check_integer
from inshi.data import (
    as_numbers,
    as_times,
    convert_to_arrow,
)
from inshi.evaluation._event_table import Column, EventTable


def random_split(
    events: Any,
    test_size: float = 0.2,
    *,
    user: Column = "user",
    item: Column = "item",
    basket: Column | None = None,
    random_state: int | None = None,
) -> tuple[Any, Any]:
    """Hold out a random subset of the rows.

    All rows of one user and item are on the same side, so that a repeat cannot leak.

    Parameters
    ----------
    events : frame
    test_size : float
        The approximate fraction of the rows to hold out.
    user, item : str or int
        The columns of the ids.
    basket : str or int, optional
        The column of basket ids. All rows of one user's basket are on the same side.
    random_state : int, optional

    Returns
    -------
    train, test : frames of the type of `events`
    """
    table = EventTable(events, user, basket)
    groups = table.encode_user_pairs("item", item)
    if basket is not None:
        baskets = table.encode_user_pairs("basket", basket)
        groups = _find_connected_groups(groups, baskets)
        user_count = len(np.unique(table.user_ranks))
        if groups.max() + 1 < min(2 * user_count, (baskets.max() + 1) / 2):
            raise ValueError(
                "repeated items connect most users' baskets, so a random split would hold out "
                "whole users: use time_split or leave_last_out"
            )
    group_sizes = np.bincount(groups)
    order = np.random.default_rng(random_state).permutation(len(group_sizes))
    midpoints = np.cumsum(group_sizes[order]) - group_sizes[order] / 2
    is_test_group = np.empty(len(group_sizes), bool)
    is_test_group[order] = midpoints < _check_test_size(test_size) * len(groups)
    return table.split_rows(is_test_group[groups], "there are too few separate pairs and baskets")


def time_split(
    events: Any,
    test_size: float = 0.2,
    *,
    cutoff: Any = None,
    time: Column = "time",
    user: Column = "user",
    basket: Column | None = None,
) -> tuple[Any, Any]:
    """Hold out the latest rows. Rows with equal times are on the same side.

    Parameters
    ----------
    events : frame
    test_size : float
        The approximate fraction of the rows to hold out, if there is no `cutoff`.
    cutoff : number, date or str, optional
        The first time to hold out. Without a time zone it is in that of the `time` column.
    time, user : str or int
        The columns of the times and the user ids. The latter is read only with `basket`.
    basket : str or int, optional
        The column of basket ids. All rows of a basket have the time of its last row.

    Returns
    -------
    train, test : frames of the type of `events`
    """
    table = EventTable(events, user, basket)
    times = table.read_times(time)
    if cutoff is not None:
        time_type = table.frame.get_decoded_column(table.find_column("time", time)).type
        is_test = times >= _convert_cutoff(cutoff, time_type)
        return table.split_rows(is_test, f"the cutoff, {cutoff}, is outside the range of the times")
    [first_test_time] = _find_cutoffs(times, [_check_test_size(test_size)])
    return table.split_rows(times >= first_test_time, "all rows have the same time")


def rolling_splits(
    events: Any,
    folds: int = 3,
    test_size: float | None = None,
    *,
    time: Column = "time",
    user: Column = "user",
    basket: Column | None = None,
) -> Iterator[tuple[Any, Any]]:
    """Hold out each of the latest periods in turn, with all earlier rows to train on.

    Parameters
    ----------
    events : frame
    folds : int
        The number of consecutive periods.
    test_size : float, optional
        The approximate fraction of the rows in each period. By default a tenth or, for more than
        five folds, an equal part of the later half.
    time, user, basket
        As for `time_split`.

    Returns
    -------
    iterator of (train, test)
        Frames of the type of `events`, with the earliest period first.
    """
    folds = check_integer("folds", folds, 1)
    test_size = min(0.1, 0.5 / folds) if test_size is None else _check_test_size(test_size)
    if folds * test_size >= 1:
        raise ValueError(f"{folds} folds of test_size={test_size} leave no rows to train on")
    table = EventTable(events, user, basket)
    times = table.read_times(time)
    error = ParameterError(
        t"the events have too few distinct times for {Parameter('folds', folds)} periods of "
        t"{test_size:.1%} of the rows each"
    )
    if folds >= len(times):
        raise error
    bounds = [*_find_cutoffs(times, test_size * np.arange(folds, 0, -1)), np.inf]
    if len(set(bounds)) < len(bounds):
        raise error
    return (
        (
            table.select_rows(np.flatnonzero(times < start)),
            table.select_rows(np.flatnonzero((times >= start) & (times < end))),
        )
        for start, end in itertools.pairwise(bounds)
    )


def leave_last_out(
    events: Any,
    n: int = 1,
    *,
    time: Column = "time",
    user: Column = "user",
    basket: Column | None = None,
) -> tuple[Any, Any]:
    """Hold out the rows at each user's last `n` times, but never those at a user's first time.

    Parameters
    ----------
    events : frame
    n : int
        The number of distinct times to hold out for each user.
    time, user : str or int
        The columns of the times and the user ids.
    basket : str or int, optional
        The column of basket ids. All rows of a basket have the time of its last row.

    Returns
    -------
    train, test : frames of the type of `events`
    """
    table = EventTable(events, user, basket)
    time_ranks = np.unique(table.read_times(time), return_inverse=True)[1]
    # A visit is a distinct (user, time). Visits are sorted by user and then by time.
    visits, visit_indices = np.unique(table.user_ranks << 32 | time_ranks, return_inverse=True)
    visit_users = visits >> 32
    offsets = np.cumulative_sum(np.bincount(visit_users), include_initial=True)
    starts, ends = offsets[visit_users], offsets[visit_users + 1]
    positions = np.arange(len(visits))
    is_test_visit = (positions > starts) & (positions >= ends - check_integer("n", n, 1))
    return table.split_rows(is_test_visit[visit_indices], "no user has rows at two times")


def _find_cutoffs(times: NDArray[np.float64], fractions: Iterable[float]) -> list[float]:
    """Return the first time of each latest fraction of the rows, or infinity if all are equal."""
    distinct_times, row_counts = np.unique(times, return_counts=True)
    later_row_counts = len(times) - np.cumsum(row_counts)[:-1]
    return [
        distinct_times[1 + np.abs(later_row_counts - fraction * len(times)).argmin()]
        if len(later_row_counts)
        else np.inf
        for fraction in fractions
    ]


def _check_test_size(test_size: float) -> float:
    if not 0 < check_float("test_size", test_size) < 1:
        raise ValueError(f"test_size must be between 0 and 1, got {test_size}")
    return test_size


def _find_connected_groups(pairs: NDArray[np.intp], baskets: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return each row's component in the graph whose edges join a row's pair to its basket."""
    pair_count = pairs.max() + 1
    node_count = pair_count + baskets.max() + 1
    edges = np.ones(len(pairs), bool), (pairs, pair_count + baskets)
    graph = sparse.csr_array(edges, (node_count, node_count))
    _, components = connected_components(graph, directed=False)
    return np.asarray(components[pairs])


def _convert_cutoff(cutoff: Any, time_type: pa.DataType) -> float:
    """Return `cutoff` as a number. If it has no time zone, it is in that of `time_type`."""
    value = convert_to_arrow([cutoff], "cutoff")
    if zone := getattr(time_type, "tz", None):
        value = as_times(value, "cutoff")
        if not value.type.tz:
            value = pc.assume_timezone(value, zone)
    return float(as_numbers(value, "cutoff")[0])
