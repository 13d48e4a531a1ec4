"""Training data that stays on disk."""

import contextlib
import math
import os
import tempfile
import weakref
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from inshi import _core
from inshi._utils import FilePath, resolve_thread_count
from inshi.data import (
    EncodedSample,
    LabelCounter,
    LoadOptions,
    TargetEncoder,
    TrainingData,
    as_blocks,
    as_matrix,
    as_targets_and_weights,
)
from inshi.encoding import CountValues, Encoder, ReservoirSampler, count_values
from inshi.io import (
    BATCH_BYTES,
    ColumnSelection,
    Examples,
    Paths,
    TableFiles,
    add_path_to_errors,
    check_mixed_type_columns,
    detect_sparse_format,
    iter_sparse_batches,
)


def read_stream(
    path: Paths,
    *,
    target: str | None = None,
    weight: str | None = None,
    ignore: Collection[str] = (),
    ids: Collection[str] = (),
    n_fields: int | None = None,
    folder: FilePath | None = None,
    n_jobs: int | None = None,
    **table_options: Any,
) -> TrainingData:
    """Parse files that may be larger than memory, once, for an FM's or an FFM's ``fit(stream)``.

    The rows are stored in anonymous temporary files, which are deleted with the stream.

    Parameters
    ----------
    path : str, path, or a list of them
        libsvm or libffm text, or tables. Each may be a glob.
    target : str, optional
        A table's column to predict. By default, the one named target, label, rating, click or y.
    weight : str, optional
        A table's column of sample weights.
    ignore : collection of str
        A table's columns to exclude.
    ids : collection of str
        A table's columns to treat as ids, whatever their names.
    n_fields : int, optional
        As for `read_libffm`.
    folder : str or path, optional
        The directory of the temporary files. By default the system's, which may be in memory.
    n_jobs : int, optional
        The number of threads. By default, all available cores.
    **table_options
        As for `read_table`.

    Returns
    -------
    TrainingData
        It has the attributes `n_rows`, `labels` (up to 1,001 distinct targets) and, for libffm
        text, `fields`.
    """
    directory = tempfile.gettempdir() if folder is None else os.fspath(folder)
    if sparse_format := detect_sparse_format(path):
        if target or weight or ignore or ids or table_options:
            raise ValueError(f"{path} is {sparse_format} text, so a table's options do not apply")
        return SparseStream(path, sparse_format, n_fields, directory, n_jobs)
    files = TableFiles(path, n_jobs=n_jobs, **table_options)
    with add_path_to_errors(files.paths[0]):
        columns = ColumnSelection.for_training(files.names, target, weight, ignore, ids)
    return TableStream(files, columns, directory)


class SparseStream(TrainingData):
    """libsvm or libffm text, parsed into a row store. Its `sample` has a 1 for each entry."""

    def __init__(
        self,
        path: Paths,
        sparse_format: str,
        n_fields: int | None,
        directory: str,
        n_jobs: int | None,
    ) -> None:
        thread_count = resolve_thread_count(n_jobs)
        self._store = _core.RowStore(directory)
        # The store shuffles the rows, so a target outside the objective's domain is located now.
        self._min_target_and_row = (math.inf, 0)
        self.n_rows = 0
        self._position_voter = _core.PositionVoter()
        label_counter = LabelCounter()
        batches = iter_sparse_batches(path, sparse_format, None, n_fields, n_jobs, BATCH_BYTES)
        for X, y, self.fields in batches:
            self._store.append(_core.Dataset(as_blocks([(X, None)]), y, np.empty(0)), thread_count)
            self._position_voter.add_rows(as_matrix(X))
            label_counter.add_batch(y, None)
            if len(y):
                batch_minimum = float(y.min()), self.n_rows + int(y.argmin())
                self._min_target_and_row = min(self._min_target_and_row, batch_minimum)
            self.n_rows += len(y)
        self.labels, self.label_weights = label_counter.to_arrays()

        offsets, indices = self._store.sample_entries(thread_count)
        ones = np.ones(len(indices), np.float32)
        shape = len(offsets) - 1, self._store.columns
        self.sample = sparse.csr_array((ones, indices, offsets), shape)

    def check_encoder(self, encoder: Encoder | None, *, is_warm_start: bool) -> None:
        if encoder is not None:
            raise ValueError("the model encodes named columns, but the stream has none")

    def get_position_voter(self) -> _core.PositionVoter:
        return self._position_voter

    def load(
        self, sample: EncodedSample, target_encoder: TargetEncoder, options: LoadOptions
    ) -> _core.RowStore:
        """Configure the store, which normalizes rows and encodes labels as it reads them."""
        self._store.columns = sample.column_count
        self._store.normalize_rows = sample.batch_encoder.normalize
        if target_encoder.classes is None:
            min_target, row = self._min_target_and_row
            target_encoder.objective.check_targets(np.array([min_target]), row)
            self._store.set_classes(None)
        else:
            labels = target_encoder.classes.astype(float).tolist()
            weights = target_encoder.class_weights
            by_label = {} if weights is None else dict(zip(labels, weights.tolist(), strict=True))
            self._store.set_classes((float(target_encoder.positive_label), by_label))
        return self._store


class TableStream(TrainingData):
    """Tables, spilled to disk as Arrow batches, and encoded into a new row store for each fit."""

    def __init__(self, files: TableFiles, columns: ColumnSelection, directory: str) -> None:
        self._columns = columns
        self._directory = directory
        self._path = files.paths[0]
        resources = contextlib.ExitStack()
        weakref.finalize(self, resources.close)
        self._batches = resources.enter_context(
            files.open_batches(columns.names, columns.ids, directory)
        )

        self.n_rows = 0
        sampler = ReservoirSampler()
        label_counter = LabelCounter()
        for first_row, (X, y, weights) in self._iter_examples():
            with add_path_to_errors(self._path):
                check_mixed_type_columns(X, columns.text_features, first_row)
            sampler.add(X)
            label_counter.add_batch(y, weights)
            self.n_rows += len(y)
        if self.n_rows == 0:
            raise ValueError(f"{self._path}: there are no rows")
        self.labels, self.label_weights = label_counter.to_arrays()
        self.sample = sampler.get_sample()

    def _iter_examples(self) -> Iterator[tuple[int, Examples]]:
        """Yield the index of each batch's first row, and the batch split into X, y and weights."""
        first_row = 0
        for batch in self._batches:
            with add_path_to_errors(self._path):
                examples = self._columns.split(batch, first_row)
            yield first_row, examples
            first_row += len(batch)

    def check_encoder(self, encoder: Encoder | None, *, is_warm_start: bool) -> None:
        if is_warm_start and encoder is None:
            raise ValueError("the model was fitted on a matrix, but the stream is a table")

    def get_value_counter(self, thread_count: int) -> CountValues:
        return lambda features: count_values(
            features, (examples.X for _, examples in self._iter_examples()), thread_count
        )

    def load(
        self, sample: EncodedSample, target_encoder: TargetEncoder, options: LoadOptions
    ) -> _core.RowStore:
        thread_count = resolve_thread_count(options.n_jobs)
        store = _core.RowStore(self._directory)
        for first_row, (X, y, weights) in self._iter_examples():
            rows = as_blocks([(sample.batch_encoder.encode_matrix(X, thread_count), None)])
            batch = target_encoder.build_dataset(
                rows, X, *as_targets_and_weights(y, weights), first_row
            )
            store.append(batch, thread_count)
        return store
