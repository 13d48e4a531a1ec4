"""Fits features on data in batches: categories from all the rows, and the rest from a sample."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from inshi import _core
from inshi.data import Frame, create_string_array, get_string_buffers, to_arrow
from inshi.encoding._categorical import CategoricalFeature, ValueCounts
from inshi.encoding._events import EventFeature
from inshi.encoding._feature import Feature

_SAMPLED_CELLS = 1 << 21
_MIN_SAMPLED_ROWS = 1000

#: Returns each feature's value counts over the full data set.
type CountValues = Callable[[Sequence[CategoricalFeature]], list[ValueCounts]]


def get_sample_size(cells_per_row: float) -> int:
    """Return the number of rows to sample for fitting an encoder."""
    return max(_MIN_SAMPLED_ROWS, int(_SAMPLED_CELLS / max(cells_per_row, 1)))


class ReservoirSampler:
    """A uniform sample of a stream of rows: those with the lowest random priorities."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._priorities: NDArray[np.float64] = np.empty(0)
        self._tables: list[pa.Table] = []
        self._max_priority = 1.0

    def add(self, batch: pa.Table) -> None:
        """Sample from `batch`. The sample is halved when it exceeds twice `get_sample_size`."""
        priorities = self._random.random(len(batch))
        keep_mask = priorities <= self._max_priority
        self._priorities = np.append(self._priorities, priorities[keep_mask])
        self._tables.append(batch.filter(to_arrow(keep_mask)))
        if len(self._priorities) > 2 * get_sample_size(batch.num_columns):
            self._max_priority = float(np.median(self._priorities))
            keep_mask = self._priorities <= self._max_priority
            self._priorities = self._priorities[keep_mask]
            self._tables = [self.get_sample().filter(to_arrow(keep_mask))]

    def get_sample(self) -> pa.Table:
        """Return the sampled rows."""
        return pa.concat_tables(self._tables)


class _ValueCountAccumulator:
    """Sums one feature's `ValueCounts` over batches."""

    def __init__(self, feature: CategoricalFeature) -> None:
        self._stores_ids = feature.hash_buckets is None
        self._vocabulary = _core.Vocabulary()
        self._counts = np.zeros(0)  # with spare capacity
        self._has_missing = False
        self._missing_tokens = frozenset[str]()

    def add(self, batch: ValueCounts) -> None:
        self._last_ids = batch.ids
        self._has_missing |= batch.has_missing
        self._missing_tokens |= batch.missing_tokens
        if not self._stores_ids:
            return
        codes = self._vocabulary.add(*get_string_buffers(batch.ids.values), batch.ids.thread_count)
        if len(self._vocabulary) > len(self._counts):
            self._counts = np.pad(self._counts, (0, 2 * len(self._vocabulary) - len(self._counts)))
        self._counts[codes] += batch.counts

    def get_total(self) -> ValueCounts:
        values = create_string_array(*self._vocabulary.get_strings())
        ids = replace(self._last_ids, values=values, codes=self._last_ids.codes[:0])
        counts = self._counts[: len(values)]
        return ValueCounts(ids, counts, self._has_missing, self._missing_tokens)


def merge_value_counts(
    features: Sequence[CategoricalFeature], batches: Iterable[list[ValueCounts]]
) -> list[ValueCounts]:
    """Sum `batches`, each of which has the value counts of every feature."""
    accumulators = [_ValueCountAccumulator(feature) for feature in features]
    for batch in batches:
        for accumulator, value_counts in zip(accumulators, batch, strict=True):
            accumulator.add(value_counts)
    return [accumulator.get_total() for accumulator in accumulators]


def count_values(
    features: Sequence[CategoricalFeature], batches: Iterable[Any], thread_count: int
) -> list[ValueCounts]:
    """Return each feature's value counts over `batches`, which are frames."""
    frames = (Frame(batch, thread_count) for batch in batches)
    batch_counts = ([feature.count_values(frame) for feature in features] for frame in frames)
    return merge_value_counts(features, batch_counts)


def fit_features(
    features: Sequence[Feature], frame: Frame, count_all: CountValues | None, *, extend: bool
) -> list[Feature]:
    """Return fitted copies of `features`.

    Parameters
    ----------
    count_all : callable, optional
        Counts the categories in the full data, of which `frame` is then only a sample.
    extend : bool
        Whether `features` are already fitted, and keep their encoded columns.
    """
    if count_all is not None:
        reject_event_features(features)
    previous = {index: feature if extend else None for index, feature in enumerate(features)}
    fitted = {
        index: feature.fit_copy(frame, previous[index])
        for index, feature in enumerate(features)
        # New rows may lack a column that the fitted model does not read.
        if not extend or feature.get_input_columns() or str(feature.column) in frame.names
    }
    if count_all is not None:
        categorical = {
            index: feature
            for index, feature in enumerate(features)
            if index in fitted
            and isinstance(feature, CategoricalFeature)
            and not _has_only_unique_values(feature, frame)
        }
        totals = count_all(list(categorical.values())) if categorical else []
        for (index, feature), value_counts in zip(categorical.items(), totals, strict=True):
            fitted[index] = refitted = copy.copy(feature)
            refitted.fit_value_counts(value_counts, feature if extend else None)
    for index, fitted_feature in fitted.items():
        fitted_feature.fit_imputation(frame, previous[index])
    return [fitted.get(index, feature) for index, feature in enumerate(features)]


def reject_event_features(features: Iterable[Feature]) -> None:
    """Raise `ValueError` if any feature needs all the rows in memory."""
    for feature in features:
        if isinstance(feature, EventFeature):
            raise ValueError(
                f"{feature!r} holds every event, so it cannot be fitted on a stream or a cluster"
            )


def _has_only_unique_values(feature: CategoricalFeature, sample: Frame) -> bool:
    """Counting such a column in full would exhaust memory, only to find every value infrequent."""
    return feature.min_count > 1 and feature.count_values(sample).counts.max(initial=0) <= 1
