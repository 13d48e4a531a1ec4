"""Grids of α, and the solutions for a grid."""

import mmap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inshi import _core
from inshi._utils import check_float, check_integer
from inshi.linear._matrices import Float64Array, as_float64

DEFAULT_ALPHA_COUNT = 100
#: The fields of `PathSolution` whose leading axes are (n_outputs, n_alphas).
_FIELDS_BY_OUTPUT = ("intercepts", "duality_gaps", "iteration_counts")


class AlphaGrid(NamedTuple):
    """Values of α. Relative ones are resolved by the core: see `Alphas` in inshi/linear.hpp."""

    values: Float64Array
    is_relative: bool = False
    #: Whether the caller gave only a count, so that cross-validation may extend the grid.
    is_automatic: bool = False

    @classmethod
    def from_parameters(cls, alphas: int | ArrayLike | None, eps: float) -> Self:
        """Return a descending grid, from a list of values or from their count."""
        if alphas is None:
            alphas = DEFAULT_ALPHA_COUNT
        if not isinstance(alphas, Integral):
            return cls(-np.sort(-as_alpha_array(alphas)))
        if not 0 < check_float("eps", eps) <= 1:
            raise ValueError(f"eps must be above 0 and at most 1, got {eps}")
        alpha_count = check_integer("alphas", alphas, 1, 10**6)
        return cls(eps ** np.linspace(0, 1, alpha_count), is_relative=True, is_automatic=True)

    @classmethod
    def from_alpha(cls, alpha: float) -> Self:
        return cls(np.array([check_float("alpha", alpha)]))


def as_alpha_array(alphas: ArrayLike) -> Float64Array:
    values = np.atleast_1d(as_float64(alphas, "alphas"))
    if values.ndim != 1:
        raise ValueError(f"alphas must be a list of numbers, but has shape {values.shape}")
    return values


@dataclass(frozen=True, kw_only=True)
class PathSolution:
    """The solutions for a grid. An output is a target of least squares, or a class."""

    alphas: Float64Array
    #: The ascending features that `coefs` has. The coefficients of all others are zero.
    columns: NDArray[Any]
    #: Of shape (n_outputs, n_alphas, len(columns)).
    coefs: Float64Array
    #: These three have shape (n_outputs, n_alphas). The classes have equal gaps and counts.
    intercepts: Float64Array
    duality_gaps: Float64Array
    iteration_counts: NDArray[np.int32]
    #: The weighted moments of every feature. A fold's solution may have empty ones.
    means: Float64Array
    variances: Float64Array
    #: Mean deviances, if the solver gives them: for each α, and of the null model.
    deviances: Float64Array | None = None
    null_deviance: float | None = None
    #: For one unpenalized fit: of shape (n_outputs, 1 + n_features), with the intercept first.
    standard_errors: Float64Array | None = None
    #: The degrees of freedom of their t distribution. Infinite if the dispersion is fixed.
    residual_degrees: float | None = None

    @classmethod
    def from_glm_path(cls, path: _core.GlmPath, output_count: int) -> Self:
        alphas, columns = path.alphas, path.columns
        shape = len(alphas), output_count
        return cls(
            alphas=alphas,
            columns=columns,
            coefs=path.coefs.reshape(*shape, len(columns)).swapaxes(0, 1),
            intercepts=path.intercepts.reshape(shape).T,
            duality_gaps=np.tile(path.gaps, (output_count, 1)),
            iteration_counts=np.tile(path.iterations, (output_count, 1)),
            means=path.means,
            variances=path.variances,
            deviances=path.deviances,
            null_deviance=path.null_deviance,
        )

    @classmethod
    def concatenate(cls, parts: Sequence[PathSolution], axis: int) -> PathSolution:
        """Join solutions for other outputs (axis 0), or for other values of α (axis 1)."""
        first = parts[0]
        if len(parts) == 1:
            return first
        columns = np.unique(np.concatenate([part.columns for part in parts]))
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts], axis)
            for name in _FIELDS_BY_OUTPUT
        }
        for name in ("standard_errors",) if axis == 0 else ("alphas", "deviances"):
            values = [getattr(part, name) for part in parts]
            is_complete = all(value is not None for value in values)
            arrays[name] = np.concatenate(values) if is_complete else None
        coefs = [
            part._scatter_coefs(columns.searchsorted(part.columns), len(columns)) for part in parts
        ]
        return replace(first, columns=columns, coefs=np.concatenate(coefs, axis), **arrays)

    def select_alphas(self, selection: slice | Sequence[int] | NDArray[np.intp]) -> Self:
        arrays = {name: getattr(self, name)[:, selection] for name in ("coefs", *_FIELDS_BY_OUTPUT)}
        deviances = None if self.deviances is None else self.deviances[selection]
        return replace(self, alphas=self.alphas[selection], deviances=deviances, **arrays)

    def expand_coefs(self, feature_count: int) -> Float64Array:
        """Return the coefficients of all features, of shape (n_outputs, n_alphas, n_features)."""
        if len(self.columns) == feature_count:
            return self.coefs
        byte_count = self.intercepts.nbytes * feature_count
        _core.require_memory(byte_count, "the coefficients")
        return self._scatter_coefs(self.columns, feature_count)

    def drop_zero_columns(self) -> Self:
        """Return the same solutions, without the columns whose coefficients are all zero."""
        indices = np.flatnonzero(self.coefs.any(axis=(0, 1)))
        return replace(self, columns=self.columns[indices], coefs=self.coefs[..., indices])

    def compute_entry_order(self) -> NDArray[np.int32]:
        """Rank each output's features from 1 by when they first become nonzero, or give them 0.

        Of those that enter at the same α, the larger standardized coefficient is first.
        """
        is_nonzero = self.coefs != 0
        has_entered = is_nonzero.any(axis=1)
        first_indices = is_nonzero.argmax(axis=1)
        first_coefs = np.take_along_axis(self.coefs, first_indices[:, None], axis=1)[:, 0]
        magnitudes = np.abs(first_coefs) * np.sqrt(self.variances[self.columns])
        ranks = np.lexsort((-magnitudes, first_indices, ~has_entered)).argsort() + 1
        order = np.zeros((len(self.coefs), len(self.variances)), np.int32)
        order[:, self.columns] = ranks * has_entered
        return order

    def _scatter_coefs(self, indices: NDArray[Any], width: int) -> Float64Array:
        # With the features outermost, the pages of those that stay zero are never written.
        # `np.zeros` would request huge pages, each of which has a nonzero feature.
        output_count, alpha_count = self.intercepts.shape
        pages = mmap.mmap(-1, self.intercepts.nbytes * max(width, 1), access=mmap.ACCESS_COPY)
        coefs = np.ndarray((output_count, width, alpha_count), buffer=pages).swapaxes(1, 2)
        coefs[..., indices] = self.coefs
        return coefs
