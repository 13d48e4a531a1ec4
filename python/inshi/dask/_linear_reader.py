"""Converts partitions to a linear model's `RegressionData` on the workers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from dask import delayed
from dask.delayed import Delayed
from numpy.typing import NDArray

from inshi._utils import resolve_thread_count
from inshi.dask._graphs import broadcast_value
from inshi.dask._partitions import Partitions, check_row_count, count_rows
from inshi.dask._sampling import check_sample, count_all_values, draw_sample
from inshi.dask._session import ClusterSession
from inshi.data import Frame
from inshi.encoding import Encoder, Numeric
from inshi.io import Examples
from inshi.linear import (
    EncoderRequiredError,
    FitArguments,
    Float64Array,
    GlmFamily,
    RegressionData,
    fit_encoder,
    read_data,
)

type _ProcessData = Callable[[RegressionData, Any], Any]


class PartitionReader:
    """Reads `partitions` for a model whose parameter is `encoder`.

    Without an encoder, it takes a frame to be all numbers until a partition shows otherwise, so
    that such a frame is read only once.
    """

    def __init__(
        self, session: ClusterSession, partitions: Partitions, encoder: Encoder | None
    ) -> None:
        self.session = session
        self.partitions = partitions
        self._arguments = partitions.fit_arguments or {}
        self._row_counts: NDArray[np.int64] | None = None
        self._encoder = None if encoder is None else self._fit_encoder(encoder)

    def count_partition_rows(self) -> NDArray[np.int64]:
        if self._row_counts is None:
            tasks = self.partitions.drop_features().map(lambda examples: count_rows(examples.y))
            self._row_counts = np.array([count or 0 for count in self.session.compute(tasks)])
            check_row_count(int(self._row_counts.sum()))
        return self._row_counts

    def submit(
        self, family: GlmFamily, function: _ProcessData, each: Sequence[Any] | None = None
    ) -> list[Any]:
        """Start the tasks of `map`, and again with the default encoder if a partition needs it."""
        futures = self.session.submit(self.map(family, function, each))
        if self._encoder is not None or self.partitions.shape is not None:
            return futures
        if not any(self.session.compute(list(map(delayed(_is_encoder_required), futures)))):
            return futures
        self._encoder = self._fit_encoder(None)
        return self.session.submit(self.map(family, function, each))

    def map(
        self, family: GlmFamily, function: _ProcessData, each: Sequence[Any] | None = None
    ) -> list[Delayed]:
        """Lazily call ``function(data, each[i])`` on every partition i that has rows."""
        extras = [
            (
                {
                    name: value if isinstance(value, str) else value[index]
                    for name, value in self._arguments.items()
                },
                None if each is None else each[index],
            )
            for index in range(len(self.partitions.X))
        ]
        process = partial(_process_partition, family, function)
        return self.partitions.map(process, broadcast_value(self._encoder), each=extras)

    def _fit_encoder(self, encoder: Encoder | None) -> Encoder:
        session, partitions = self.session, self.partitions
        sample = draw_sample(session, partitions, int(self.count_partition_rows().sum()))
        check_sample(sample, encoder)
        named_columns = [name for name in self._arguments.values() if isinstance(name, str)]
        frame = Frame(sample, resolve_thread_count()).drop(named_columns)
        fitted = fit_encoder(encoder, frame, partial(count_all_values, session, partitions))

        # The sample may have none of a column's missing values, and has another mean.
        numeric = [feature for feature in fitted.features_ if isinstance(feature, Numeric)]
        tasks = partitions.map(partial(_sum_columns, [feature.column for feature in numeric]))
        totals = np.sum([sums for sums in session.compute(tasks) if sums is not None], axis=0)
        for feature, (total, count, missing_count) in zip(numeric, totals, strict=True):
            feature.mean_ = float(total / max(count, 1))
            feature.has_missing_ = bool(missing_count)
        return fitted


def _process_partition(
    family: GlmFamily,
    function: _ProcessData,
    examples: Examples,
    encoder: Encoder | None,
    extras: tuple[dict[str, Any], Any],
) -> Any:
    """Return the `EncoderRequiredError` of a frame, since raising it would fail the whole graph."""
    arguments, extra = extras
    try:
        data = read_data(
            FitArguments(*examples, **arguments), family, encoder, resolve_thread_count()
        )
        if data.column_labels:
            data.check_features()
    except EncoderRequiredError as error:
        return error.with_traceback(None)
    return function(data, extra)


def _is_encoder_required(result: Any) -> bool:
    return isinstance(result, EncoderRequiredError)


def _sum_columns(names: Sequence[str | int], examples: Examples) -> Float64Array:
    """Return, for each column, its sum, and its numbers of present and of missing values."""
    frame = Frame(examples.X, 1)
    sums = np.empty((len(names), 3))
    for index, name in enumerate(names):
        numbers = frame.get_numbers(name)
        missing_count = np.isnan(numbers).sum()
        sums[index] = np.nansum(numbers), len(numbers) - missing_count, missing_count
    return sums
