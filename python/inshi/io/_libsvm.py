"""Reads libsvm, svmlight, libFM and libffm text."""

import math
import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import check_integer, resolve_thread_count
from inshi.io._files import Paths, expand_paths, format_paths, open_data

#: The amount of text in one batch of a stream.
BATCH_BYTES = 32 << 20
#: Each thread parses this much text at a time, so that it stays in cache.
_CHUNK_BYTES = 2 << 20
_MAX_FIELD_COUNT = 2**16
#: This many entries at the start of libsvm text decide whether its order is kept.
_ORDER_SAMPLE_ENTRIES = 100_000


class SparseRows(NamedTuple):
    X: sparse.csr_array
    y: NDArray[np.float64]
    #: The field of each column, for libffm text.
    fields: NDArray[np.int32] | None


def read_libsvm(
    path: Paths, *, n_features: int | None = None, n_jobs: int | None = None
) -> tuple[sparse.csr_array, NDArray[np.float64]]:
    """Read lines of ``target [qid:n] index:value ... [# comment]``, gzipped or not.

    An index is the column number, whether the file counts from 0 or from 1. The values of a
    repeated index are added. Spaces, tabs or commas separate the tokens.

    Parameters
    ----------
    path : str, path, or a list of them
        Each may be a glob. The files' rows are concatenated.
    n_features : int, optional
        The number of columns of X; by default, the largest index plus one. For a test file, pass
        that of the training file. Larger indices are dropped, since a model has no weight for them.
    n_jobs : int, optional
        The number of threads. By default, one for each available core.

    Returns
    -------
    X : csr_array of shape (n_rows, n_features)
        If each index keeps one position in the lines, the rows keep the written order, from which
        an FFM takes its fields. Otherwise they are sorted.
    y : ndarray of shape (n_rows,)
        All NaN if no row has a target.
    """
    rows = _read_all_rows(path, "libsvm", n_features, None, n_jobs)
    return rows.X, rows.y


def read_libffm(
    path: Paths,
    *,
    n_features: int | None = None,
    n_fields: int | None = None,
    n_jobs: int | None = None,
) -> tuple[sparse.csr_array, NDArray[np.float64], NDArray[np.int32]]:
    """Read lines of ``target field:index:value ...``, gzipped or not.

    An index is the column number. If hashing has put it in several fields, it is assigned to the
    field that has most of its entries.

    Parameters
    ----------
    path, n_features, n_jobs
        As for `read_libsvm`.
    n_fields : int, optional
        The number of fields, for a file in which each field numbers its indices separately. The
        column is then ``index × n_fields + field``.

    Returns
    -------
    X : csr_array of shape (n_rows, n_features)
    y : ndarray of shape (n_rows,)
    fields : ndarray of shape (n_features,)
        The field of each column.
    """
    rows = _read_all_rows(path, "libffm", n_features, n_fields, n_jobs)
    assert rows.fields is not None
    return rows.X, rows.y, rows.fields


def _read_all_rows(
    path: Paths, file_format: str, n_features: int | None, n_fields: int | None, n_jobs: int | None
) -> SparseRows:
    paths = expand_paths(path)
    (rows,) = iter_sparse_batches(
        paths, file_format, n_features, n_fields, n_jobs, allow_missing_targets=True
    )
    if (is_missing := np.isnan(rows.y)).any() and not is_missing.all():
        raise ValueError(
            f"{format_paths(paths)}: row {is_missing.argmax()} has no target, but row "
            f"{is_missing.argmin()} has one: give a target in every row, or in none"
        )
    return rows


def iter_sparse_batches(
    path: Paths,
    file_format: str,
    n_features: int | None = None,
    n_fields: int | None = None,
    n_jobs: int | None = None,
    batch_bytes: float = math.inf,
    *,
    allow_missing_targets: bool = False,
) -> Iterator[SparseRows]:
    """Yield the rows of about `batch_bytes` of "libsvm" or "libffm" text at a time.

    Without `n_features`, each batch has the columns of all the batches so far.
    """
    paths = expand_paths(path)
    thread_count = resolve_thread_count(n_jobs)
    if n_features is not None:
        check_integer("n_features", n_features, 1)
    if n_fields is not None:
        n_fields = check_integer("n_fields", n_fields, 1, _MAX_FIELD_COUNT)
    has_fields = file_format == "libffm"
    reader = _core.LibsvmReader(has_fields, n_fields or 0, allow_missing_targets)

    keeps_order = False

    def release_batch() -> SparseRows:
        nonlocal keeps_order
        batch = _release_rows(reader, has_fields)
        if not batch.X.has_canonical_format:
            keeps_order = keeps_order or (not has_fields and _has_position_fields(batch.X))
            if not keeps_order:
                batch.X.sum_duplicates()
        return resize_columns(batch, n_features or batch.X.shape[1], n_fields)

    chunk = np.empty(_CHUNK_BYTES * thread_count, np.uint8)
    remaining_bytes = sum(map(os.path.getsize, paths))
    pending_bytes = 0
    has_rows = False
    for file_path in paths:
        with open_data(file_path) as file:
            while byte_count := file.readinto(chunk):  # type: ignore[attr-defined]
                if pending_bytes >= batch_bytes and len((batch := release_batch()).y):
                    pending_bytes = 0
                    has_rows = True
                    yield batch
                if pending_bytes == 0:
                    reader.reserve(int(min(remaining_bytes, batch_bytes)))
                reader.read(chunk[:byte_count], thread_count)
                remaining_bytes -= byte_count
                pending_bytes += byte_count
            reader.end_file()
    if len((batch := release_batch()).y):
        yield batch
    elif not has_rows:
        raise ValueError(f"{paths[0]}: there are no rows")


def _release_rows(reader: _core.LibsvmReader, has_fields: bool) -> SparseRows:
    """Move the rows that `reader` has parsed into a CSR matrix, in the written order."""
    rows = reader.release_rows()
    values, indices, offsets, y, fields = rows.arrays
    if offsets[-1] < 2**31:  # SciPy would copy the indices to the type of the offsets
        offsets = offsets.astype(np.int32)
    X = sparse.csr_array((values, indices, offsets), shape=(len(y), max(rows.columns, 1)))
    X.has_canonical_format = rows.ascending
    return SparseRows(X, y, fields if has_fields else None)


def _has_position_fields(X: sparse.csr_array) -> bool:
    """Return whether the columns of the first rows keep their positions in those rows."""
    offsets = X.indptr[: X.indptr.searchsorted(_ORDER_SAMPLE_ENTRIES) + 1]
    # Renumbering bounds the voter's memory, which is proportional to the column count.
    columns, indices = np.unique(X.indices[: offsets[-1]], return_inverse=True)
    voter = _core.PositionVoter()
    values = X.data[: len(indices)]
    voter.add_rows(_core.Matrix.sparse(len(columns), offsets, indices, values, False))
    return voter.get_fields(len(columns)) is not None


def resize_columns(rows: SparseRows, column_count: int, n_fields: int | None) -> SparseRows:
    """Resize `rows.X` in place to `column_count` columns, and return it with a field for each."""
    X, y, fields = rows
    if column_count != X.shape[1]:
        X.resize(len(y), column_count)
    if fields is None:
        return rows
    if column_count <= len(fields):
        return SparseRows(X, y, fields[:column_count])
    added_fields = np.arange(len(fields), column_count, dtype=np.int32) % (n_fields or 1)
    return SparseRows(X, y, np.append(fields, added_fields))
