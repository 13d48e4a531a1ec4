"""Converts the caller's arrays for the C++ core, copying only those that it cannot read."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from inshi import _core
from inshi._utils import MAX_INT

type FloatArray = NDArray[np.floating[Any]]

_MAX_SHAPE = {"rows": 2**32 - 1, "columns": MAX_INT}
#: Flags for `np.require`: C-contiguous and aligned.
_CORE_LAYOUT: Any = ["C", "A"]


def make_read_only[Array: NDArray[Any]](array: Array) -> Array:
    """Clear the `writeable` flag of `array`, and return it."""
    array.flags.writeable = False
    return array


def all_true(mask: NDArray[Any]) -> bool:
    """Return ``mask.all()``, several times faster on an array of a few elements."""
    return bool(np.count_nonzero(mask) == mask.size)


def as_floats(numbers: NDArray[Any], name: str) -> FloatArray:
    """Convert the argument `name` to contiguous float32 if that is lossless, or else float64."""
    if numbers.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but {name} is complex")
    fits_float32 = numbers.dtype.kind in "biuf" and np.can_cast(numbers.dtype, np.float32)
    try:
        return np.require(numbers, np.float32 if fits_float32 else np.float64, _CORE_LAYOUT)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None


def convert_to_numpy(values: Any, name: str) -> NDArray[Any]:
    """Convert like `np.asarray`, but first simplify Arrow-backed columns of any type."""
    library = type(values).__module__.partition(".")[0]
    if library == "pandas":
        dtypes = values.dtypes if hasattr(values, "columns") else [values.dtype]
        is_arrow = any(hasattr(dtype, "pyarrow_dtype") for dtype in dtypes)
    else:
        is_arrow = library in ("polars", "pyarrow")
    if not is_arrow:
        return np.asarray(values)
    from inshi.data._buffers import to_numpy  # deferred, because pyarrow takes memory
    from inshi.data._frame import Frame, is_frame

    frame = Frame(values if is_frame(values) else {name: values}, 1)
    columns = []
    for column_name in frame.names:
        column = frame.get_decoded_column(column_name)
        is_decimal = str(column.type).startswith("decimal")
        columns.append(frame.get_numbers(column_name) if is_decimal else to_numpy(column))
    return np.column_stack(columns) if is_frame(values) else columns[0]


def as_vector(values: Any, name: str) -> NDArray[Any]:
    """Convert the argument `name` to one dimension. As in scikit-learn, y may be a column."""
    if values is None:
        raise ValueError(f"fitting requires {name} to be passed, but the target {name} is None")
    vector = convert_to_numpy(values, name)
    if vector.ndim == 1:
        return vector
    if name == "y":
        return np.asarray(column_or_1d(vector, warn=True))
    raise ValueError(f"{name} must have one number for each row, but has shape {vector.shape}")


def as_weights(sample_weight: Any, row_count: int) -> FloatArray:
    """Convert `sample_weight`. None becomes an empty array, which the core reads as all ones."""
    if sample_weight is None:
        return np.empty(0)
    weights = as_floats(as_vector(sample_weight, "sample_weight"), "sample_weight")
    if len(weights) == 0 < row_count:
        raise ValueError("sample_weight is empty; pass None for equal weights")
    return weights


def as_blocks(blocks: Iterable[tuple[Any, NDArray[np.int32] | None]]) -> _core.BlockMatrix:
    """Concatenate matrices by column, without copying.

    Each is paired with None, or, if it is a shared block, with the index of its row for each row
    of the result.
    """
    not_shared = np.empty(0, np.int32)
    return _core.BlockMatrix(
        [
            (as_matrix(X), not_shared if row_indices is None else np.ascontiguousarray(row_indices))
            for X, row_indices in blocks
        ]
    )


def check_sparse(X: Any, name: str) -> Any:
    """Validate the shape and the indices of the sparse matrix `X`, and return it.

    On an invalid matrix, SciPy's conversions write out of bounds or allocate gigabytes of offsets.
    """
    if X.ndim != 2:
        raise ValueError(f"{name} must have two dimensions, but has shape {X.shape}")
    for size, (axis_name, limit) in zip(X.shape, _MAX_SHAPE.items(), strict=True):
        if size > limit:
            raise ValueError(f"{name} has {size} {axis_name}; the limit is {limit}")
    if X.format in ("csr", "csc", "bsr"):
        type(X)((X.data, X.indices, X.indptr), X.shape).check_format()
    elif X.format == "coo":
        type(X)((X.data, X.coords), X.shape)  # the constructor validates the coordinates
    return X


def sum_duplicates(X: Any) -> Any:
    """Return the CSR or CSC matrix `X` in canonical format. It is copied if it must change."""
    result = type(X)((X.data, X.indices, X.indptr), X.shape)
    if not result.has_canonical_format:
        result = result.copy()
        result.sum_duplicates()
    return result


def as_matrix(X: Any) -> _core.Matrix:
    """Wrap a dense or sparse `X`. The core validates each entry as it reads it."""
    if sparse.issparse(X):
        is_csr = X.format == "csr" and X.ndim == 2
        return as_compressed_matrix(X if is_csr else check_sparse(X, "X").tocsr())
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf"):
        X = check_array(X, ensure_all_finite=False, ensure_min_samples=0, input_name="X")
    is_column_major = X.flags.f_contiguous and not X.flags.c_contiguous
    values = as_floats(X.T if is_column_major else X, "X")
    return _core.Matrix.dense(len(X), X.shape[1], values, is_column_major)


def as_compressed_matrix(X: Any) -> _core.Matrix:
    """Wrap the CSR or CSC matrix `X`, in its own layout."""
    offsets, indices = (np.require(array, None, _CORE_LAYOUT) for array in (X.indptr, X.indices))
    is_column_major = X.format == "csc"
    minor_size = X.shape[0 if is_column_major else 1]
    values = as_floats(X.data, "X")
    return _core.Matrix.sparse(minor_size, offsets, indices, values, is_column_major)
