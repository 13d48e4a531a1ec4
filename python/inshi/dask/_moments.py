"""The sufficient statistics of least squares: the total weight, the means and the Gram matrix."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from inshi.linear import Float64Array

#: For a Gram matrix scaled to a unit diagonal. Below this, forming it loses too many digits.
_MIN_RECIPROCAL_CONDITION = 1e-6


def _compute_gram_root(rows: Float64Array) -> Float64Array:
    """Return R with ``R.T @ R == rows.T @ rows``, and no more rows than columns.

    It is the Cholesky factor or, if the Gram matrix is ill-conditioned, the R factor of QR.
    """
    if len(rows) <= rows.shape[1]:
        return rows[rows.any(axis=1)]
    gram = rows.T @ rows
    nonzero_columns = np.flatnonzero(gram.diagonal())
    root = np.zeros((len(nonzero_columns), len(gram)))
    if len(nonzero_columns) == 0:
        return root
    norms = np.sqrt(gram.diagonal()[nonzero_columns])
    scaled_gram = gram[np.ix_(nonzero_columns, nonzero_columns)] / norms / norms[:, None]
    factor, error_code = linalg.lapack.dpotrf(scaled_gram)
    matrix_norm = np.abs(scaled_gram).sum(axis=0).max()
    if not error_code and linalg.lapack.dpocon(factor, matrix_norm)[0] >= _MIN_RECIPROCAL_CONDITION:
        root[:, nonzero_columns] = factor * norms
    else:
        root[:, nonzero_columns] = np.linalg.qr(rows[:, nonzero_columns], mode="r")
    return root


class Moments(NamedTuple):
    """The weighted first and second moments of a set of rows.

    The means are stored as ``origin + mean_offsets``, which preserves the precision of a column
    whose values are far from zero.
    """

    total_weight: float
    #: One of the rows.
    origin: Float64Array
    mean_offsets: Float64Array
    #: ``gram_root.T @ gram_root`` is the weighted Gram matrix of the centered rows.
    gram_root: Float64Array

    @classmethod
    def from_rows(cls, rows: Float64Array, weights: Float64Array) -> Self:
        """Compute the moments, overwriting `rows`. At least one weight must be positive."""
        origin = rows[weights.argmax()].copy()
        total_weight = float(weights.sum())
        rows -= origin
        mean_offsets = weights @ rows / total_weight
        rows -= mean_offsets
        if (weights != 1).any():
            rows *= np.sqrt(weights)[:, None]
        return cls(total_weight, origin, mean_offsets, _compute_gram_root(rows))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """Add the scatter within `parts` to that between their means (Chan, Golub and LeVeque)."""
        if len(parts) == 1:
            return parts[0]
        origin = parts[0].origin
        means = np.array([part.origin - origin + part.mean_offsets for part in parts])
        between = cls.from_rows(means, np.array([part.total_weight for part in parts]))
        roots = np.vstack([between.gram_root, *(part.gram_root for part in parts)])
        return cls(between.total_weight, origin, between.means, _compute_gram_root(roots))

    @property
    def means(self) -> Float64Array:
        return self.origin + self.mean_offsets

    @property
    def variances(self) -> Float64Array:
        return np.asarray((self.gram_root**2).sum(axis=0) / self.total_weight)

    def compute_standard_errors(self) -> Float64Array:
        """Return the standard error of each mean, for rows of weight 1. A single row gives NaN."""
        return np.asarray(np.sqrt(self.variances / (self.total_weight - 1 or np.nan)))

    def make_surrogate_rows(self, offsets: Float64Array) -> tuple[Float64Array, Float64Array]:
        """Return a few rows with these moments, minus `offsets`, and the rows' weights."""
        row_count = len(self.gram_root) + 1
        rows = np.vstack([self.gram_root, np.zeros(len(offsets))])
        if row_count > 1:
            # A Householder reflection from the last axis to the all-ones direction preserves the
            # Gram matrix, and makes every column sum to zero.
            normal = np.full(row_count, row_count**-0.5)
            normal[-1] -= 1
            rows -= np.outer(normal, 2 * (normal @ rows) / (normal @ normal))
        rows *= np.sqrt(row_count / self.total_weight)
        weights = np.full(row_count, self.total_weight / row_count)
        return rows + (self.origin - offsets + self.mean_offsets), weights
