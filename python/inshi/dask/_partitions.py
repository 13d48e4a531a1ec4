"""A Dask collection, with its targets and weights, as lazy partitions of complete rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask import delayed
from dask.delayed import Delayed

from inshi._utils import ParameterError
from inshi.data import find_column, is_frame
from inshi.io import Examples


def count_rows(rows: Any) -> int:
    return len(rows) if is_frame(rows) else int(rows.shape[0])


def merge_column_chunks(data: Any, name: str = "data") -> Any:
    """Validate a Dask collection, and rechunk an array so that each chunk has complete rows."""
    if isinstance(data, dd.DataFrame | dd.Series):
        return data
    if not isinstance(data, da.Array):
        raise TypeError(f"{name} must be a Dask frame or array, not {type(data).__name__}")
    if data.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, but has shape {data.shape}")
    return data.rechunk({1: -1}) if data.ndim == 2 and data.numblocks[1] > 1 else data


def get_partitions(data: Any) -> list[Delayed]:
    return list(data.to_delayed().ravel() if isinstance(data, da.Array) else data.to_delayed())


def _check_partition_count(expected: int, actual: int, name: str) -> None:
    if actual != expected:
        raise ValueError(
            f"the data has {expected} partitions, but {name} has {actual}: they must be "
            "partitioned identically, unless the data is an array and both lengths are known"
        )


def _align_partitions(data: Any, partition_count: int, values: Any, name: str) -> list[Any]:
    """Return the partition of `values` that matches each partition of `data`."""
    if values is None:
        return [None] * partition_count
    lengths = data.chunks[0] if isinstance(data, da.Array) else (np.nan,)
    if not np.isnan(sum(lengths)) and not isinstance(values, dd.Series | dd.DataFrame):
        values = values if isinstance(values, da.Array) else da.from_array(np.asarray(values))
        if values.ndim and values.shape[0] == sum(lengths):
            values = values.rechunk({0: lengths})
        elif not values.ndim or not np.isnan(values.shape[0]):
            raise ValueError(
                f"the data has {sum(lengths)} rows, but {name} has shape {values.shape}"
            )
    partitions = get_partitions(merge_column_chunks(values, name))
    _check_partition_count(partition_count, len(partitions), name)
    return partitions


def _make_tuple(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def _zip_frames(data: Any, labels: dict[str, Any]) -> dict[str, list[Delayed]]:
    """Return the partitions of `data` as "X", and of those `labels` that are frames or series.

    Dask optimizes each collection separately, and may then partition or order their rows
    differently. So they become one collection, and skip the tuning stage, which would fuse small
    files for one collection but not for another.
    """
    frames = {
        name: values
        for name, values in labels.items()
        if isinstance(values, dd.Series | dd.DataFrame)
    }
    if not (frames and isinstance(data, dd.DataFrame)):
        return {"X": get_partitions(data)}
    for name, frame in frames.items():
        _check_partition_count(data.npartitions, frame.npartitions, name)
    zipped = dd.map_partitions(
        _make_tuple,
        data,
        *frames.values(),
        meta=(None, object),
        align_dataframes=False,
        enforce_metadata=False,
        clear_divisions=True,
    )
    tuples = zipped.simplify().to_delayed(optimize_graph=False)
    return {name: [item[i] for item in tuples] for i, name in enumerate(["X", *frames])}


def _find_named_columns(argument: Any, columns: Sequence[Any]) -> list[Any]:
    """Return the columns that a string or a list of strings names. Other values name none."""
    names = argument if isinstance(argument, list) else [argument]
    if not all(isinstance(name, str) for name in names):
        return []
    by_name = {str(column): column for column in columns}
    return [by_name[find_column(name, list(by_name))] for name in names]


def _apply_to_partition(
    function: Callable[..., Any], name: str, X: Any, y: Any, weights: Any, *arguments: Any
) -> Any:
    try:
        labels = {"y": y, "sample_weight": weights}
        lengths = {key: count_rows(values) for key, values in labels.items() if values is not None}
        row_count = next(iter(lengths.values())) if X is None else count_rows(X)
        for key, length in lengths.items():
            if length != row_count:
                raise ValueError(f"there are {row_count} rows, but {key} has {length}")
        return function(Examples(X, y, weights), *arguments) if row_count else None
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None
    except ValueError as error:
        raise ParameterError(t"{name}: {error}") from None


class Partitions(NamedTuple):
    """Lazy partitions of the features, targets and weights. Each sequence has one item for each."""

    X: Sequence[Any]
    #: Each is None if there are no targets.
    y: Sequence[Any]
    #: Each is None if there are no sample weights.
    weights: Sequence[Any]
    #: What error messages call each partition.
    names: Sequence[str]
    #: The shape of an array, which a recommender reads as users × items. None for a frame.
    shape: tuple[float, ...] | None = None
    #: The further arguments of `fit`. Each names a column of X, or has partitions.
    fit_arguments: Mapping[str, str | Sequence[Any]] | None = None

    @classmethod
    def from_collection(
        cls,
        data: Any,
        y: Any,
        sample_weight: Any,
        *,
        select_columns: Callable[[Sequence[Any]], list[Any]] | None = None,
        **fit_arguments: Any,
    ) -> Self:
        """Partition a Dask frame or array.

        A string or a list of strings in `y` or `sample_weight` names columns of `data`. The
        features are all other columns, or those that `select_columns` returns.
        """
        data = merge_column_chunks(data)
        labels = {"y": y, "sample_weight": sample_weight}
        if data.ndim != 2:
            raise ValueError("the data must have two dimensions: rows and columns")
        if isinstance(data, dd.DataFrame):
            columns = list(data.columns)
            label_columns = []
            for key, argument in labels.items():
                if found := _find_named_columns(argument, columns):
                    labels[key] = data[found if isinstance(argument, list) else found[0]]
                    label_columns += found
            others = [column for column in columns if column not in label_columns]
            data = data[select_columns(columns) if select_columns else others]
        elif names := [argument for argument in labels.values() if isinstance(argument, str)]:
            raise ValueError(f"an array has no column {names[0]!r}")
        labels |= {key: value for key, value in fit_arguments.items() if not isinstance(value, str)}
        zipped = _zip_frames(data, labels)
        count = len(zipped["X"])
        aligned = {
            key: zipped.get(key) or _align_partitions(data, count, values, key)
            for key, values in labels.items()
        }
        y, weights = aligned.pop("y"), aligned.pop("sample_weight")
        names = [f"partition {i}" for i in range(count)]
        shape = data.shape if isinstance(data, da.Array) else None
        return cls(zipped["X"], y, weights, names, shape, fit_arguments | aligned)

    def map(
        self, function: Callable[..., Any], *common: Any, each: Sequence[Any] | None = None
    ) -> list[Delayed]:
        """Lazily call ``function(examples, *common, each[i])`` on every partition i.

        An empty partition gives None. An error is prefixed with the partition's name, and its row
        numbers are relative to that partition.
        """
        extras = [()] * len(self.X) if each is None else [(argument,) for argument in each]
        return [
            delayed(partial(_apply_to_partition, function, name))(X, y, weights, *common, *extra)
            for X, y, weights, name, extra in zip(*self[:4], extras, strict=True)
        ]

    def drop_features(self) -> Self:
        """Return partitions with None for X, which is not read if y is a separate collection."""
        return self._replace(X=[None] * len(self.X))

    def check_targets(self) -> None:
        if self.y[0] is None:
            raise ValueError("this model needs y: a column's name, or a Dask series or array")


def check_row_count(row_count: int) -> None:
    if row_count == 0:
        raise ValueError("the data has no rows, or none whose weight is above zero")


def compute_offsets(row_counts: Sequence[int | None]) -> list[int]:
    """Return each partition's first row, followed by the total. None counts as 0."""
    offsets = np.cumsum([0, *(count or 0 for count in row_counts)]).tolist()
    check_row_count(offsets[-1])
    return list(offsets)
