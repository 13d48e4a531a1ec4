"""Converts an X of numbers to a matrix that the core reads. A float array is not copied."""

from collections.abc import Collection
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from inshi import _core
from inshi.data import (
    MAX_SMALL_ROW_COUNT,
    Frame,
    as_floats,
    as_matrix,
    check_sparse,
    convert_to_numpy,
    has_column_names,
    is_frame,
    is_pandas_frame,
    try_read_numbers,
)
from inshi.encoding import is_numeric_column

type Float64Array = NDArray[np.float64]
type FeatureNames = NDArray[np.object_]


class EncoderRequiredError(Exception):
    """A training frame has categories or missing values, and so is not a matrix of numbers."""


class Features(NamedTuple):
    #: Dense, CSR or CSC. Its values have not been checked.
    matrix: Any
    names: FeatureNames | None = None
    #: What errors call the columns of a frame, even if they are not names.
    labels: list[str] | None = None


def as_float64(values: Any, name: str) -> Float64Array:
    """Return `values` as a contiguous array. `name` is for error messages."""
    return np.require(as_floats(convert_to_numpy(values, name), name), np.float64, ["C", "A"])


def as_core_vector(values: NDArray[Any] | None, dtype: type = np.float64) -> NDArray[Any]:
    """Return `values` flattened, or the empty array by which the core marks an absent one."""
    return np.empty(0, dtype) if values is None else np.ascontiguousarray(values, dtype).ravel()


def read_training_matrix(X: Any, excluded_names: Collection[str]) -> Features:
    """Return the columns of X other than `excluded_names`.

    Raises
    ------
    EncoderRequiredError
        If X is a frame with a column that does not hold numbers.
    """
    if not is_frame(X):
        return Features(_read_array(X))
    frame = Frame(X, 1).drop(excluded_names)
    matrix = _try_convert_pandas(_try_select_pandas(X, frame.names if excluded_names else None))
    if matrix is None and isinstance(X, dict):  # a frame's small batch would hide its categories
        matrix = try_read_numbers(X, frame.names, frame.row_count)
    if matrix is None:
        if not all(is_numeric_column(frame, name) for name in frame.names):
            raise EncoderRequiredError
        matrix = _read_columns(frame, frame.names)
    names = np.array(frame.names, object) if has_column_names(X) else None
    return Features(matrix, names, frame.names)


def read_matrix(X: Any, fitted_names: FeatureNames | None, period_ordinals: bool) -> Features:
    """Return the matrix to predict for. `fitted_names` selects and orders a frame's columns.

    `period_ordinals` reads pandas periods as their ordinals instead of as timestamps.
    """
    if not is_frame(X):
        return Features(_read_array(X))
    names = fitted_names.tolist() if fitted_names is not None and has_column_names(X) else None
    # With thousands of columns, creating a `Frame` or even reading the dtypes takes far longer.
    selected = _try_select_pandas(X, names)
    is_small = selected is not None and len(selected) <= MAX_SMALL_ROW_COUNT
    if names and is_small and (matrix := selected.to_numpy()).dtype == np.float64:
        return Features(matrix, labels=names)
    frame = Frame(X, 1)
    frame.period_ordinals = period_ordinals
    matrix = _try_convert_pandas(selected)
    names = names or frame.names
    if matrix is None:
        matrix = try_read_numbers(X, names, frame.row_count)
    return Features(_read_columns(frame, names) if matrix is None else matrix, labels=names)


def multiply_matrix(features: Features, coefs: Float64Array, thread_count: int) -> Float64Array:
    """Return ``X @ coefs.T``, after checking that X is finite."""
    matrix = features.matrix
    if sparse.issparse(matrix) or not matrix.size or coefs.size != matrix.shape[1]:
        check_finite(matrix, features.labels)
        return np.asarray(matrix @ coefs.T)
    # An invalid value reaches its row's product, so one pass over X also checks it.
    products = _core.multiply_dense(as_matrix(matrix), coefs.ravel(), thread_count)
    if not np.isfinite(products).all():
        check_finite(matrix, features.labels)
    return products.reshape(-1, *coefs.shape[:-1])


def check_finite(matrix: Any, column_names: list[str] | None = None) -> None:
    """Raise `ValueError` with the row and column of the first NaN or infinity, if there is one."""
    with np.errstate(all="ignore"):
        if np.isfinite((matrix.data if sparse.issparse(matrix) else matrix).sum()):
            return
    entries = sparse.coo_array(matrix)
    invalid_indices = np.flatnonzero(~np.isfinite(entries.data))
    if len(invalid_indices) == 0:  # Only the sum overflowed.
        return
    index = invalid_indices[0]
    value = "NaN" if np.isnan(entries.data[index]) else "infinity"
    column = column_names[entries.col[index]] if column_names else int(entries.col[index])
    raise ValueError(
        f"X contains {value}, at row {entries.row[index]}, column {column!r}"
    ) from None


def _read_array(X: Any) -> Any:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f":
        return X
    if sparse.issparse(X):
        X = check_sparse(X, "X")
        return X if X.format in ("csr", "csc") else X.tocsc()
    return check_array(X, dtype=[np.float64, np.float32], ensure_all_finite=False, input_name="X")


def _read_columns(frame: Frame, names: list[str]) -> Float64Array:
    matrix = np.empty((frame.row_count, len(names)), order="F")
    for index, name in enumerate(names):
        matrix[:, index] = frame.get_numbers(name)
    return matrix


def _try_select_pandas(X: Any, names: list[str] | None) -> Any:
    """Return the columns `names` of X, or all. Return None unless a pandas X has them."""
    if not is_pandas_frame(X):
        return None
    if names is None or np.asarray(X.columns).tolist() == names:
        return X
    if not X.columns.is_unique or (indices := X.columns.get_indexer(names)).min() < 0:
        return None
    return X.take(indices, axis=1)


def _try_convert_pandas(X: Any) -> Any:
    """Return a matrix if X, which may be None, holds only NumPy or sparse numbers.

    pandas may then need no copy.
    """
    if X is None:
        return None
    dtypes = set(X.dtypes.tolist())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return X.to_numpy(np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)
    if all(map(_is_sparse_with_zeros, dtypes)):
        return X.sparse.to_coo().astype(np.float64).tocsc()
    return None


def _is_sparse_with_zeros(dtype: Any) -> bool:
    """Whether `dtype` is a numeric pandas SparseDtype that omits zeros, as SciPy does."""
    fill_value = getattr(dtype, "fill_value", None)
    return isinstance(fill_value, Real | np.bool_) and fill_value == 0 and dtype.kind in "biuf"
