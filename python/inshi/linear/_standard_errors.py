"""Standard errors of a maximum-likelihood fit, from the inverse of Fisher's information.

A factor's levels sum to the intercept's column, and the classes' scores can all be shifted, so such
a fit has many solutions. The one that is reported has zero for each factor's first level, and
coefficients that sum to zero over the classes. Those constraints are a linear map of any solution,
which also maps its covariance.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from inshi.linear._glm_rows import GlmRows
from inshi.linear._matrices import Float64Array
from inshi.linear._solution import PathSolution

#: The eigendecomposition of a larger information matrix would take far longer than the fit.
_MAX_PARAMETER_COUNT = 2000
#: For an information matrix that is scaled to a unit diagonal, smaller eigenvalues are zero.
_MIN_RELATIVE_EIGENVALUE = 1e-12
#: A parameter is not estimable if a larger fraction of it lies in the null space.
_MAX_NULL_FRACTION = 1e-5


def add_standard_errors(
    rows: GlmRows, solution: PathSolution, has_intercept: bool, thread_count: int
) -> PathSolution:
    """Return the reported form of an unpenalized `solution` for one α, with standard errors."""
    feature_count = rows.layout.feature_count
    class_count = rows.family.objective.output_count
    is_shift_free = has_intercept or rows.family.is_survival
    factors = rows.layout.list_factors() if is_shift_free else []
    centers = solution.means * is_shift_free

    def constrain_parameters(centered: Float64Array) -> Float64Array:
        """`centered` is (..., n_outputs, 1 + n_features), with the intercepts at `centers`."""
        parameters = centered.copy()
        intercepts, coefs = parameters[..., 0], parameters[..., 1:]
        intercepts -= coefs @ centers
        for levels in factors:
            intercepts += coefs[..., levels.start]
            coefs[..., levels] -= coefs[..., [levels.start]]
        intercepts *= has_intercept
        return parameters - parameters.mean(axis=-2, keepdims=True) * (class_count > 1)

    coefs = solution.expand_coefs(feature_count)[:, 0]
    centered = np.column_stack([solution.intercepts[:, 0] + coefs @ centers, coefs])
    if factors or class_count > 1:
        parameters = constrain_parameters(centered)[:, None]
        solution = replace(
            solution,
            columns=np.arange(feature_count),
            coefs=parameters[..., 1:],
            intercepts=parameters[..., 0],
        )
    is_underdetermined = feature_count - len(factors) >= rows.total_weight
    if is_underdetermined or class_count * (1 + feature_count) > _MAX_PARAMETER_COUNT:
        return solution

    information, chi_squares = rows.compute_information(centers, centered, thread_count)
    is_free = np.append(has_intercept, (solution.variances > 0) | (not is_shift_free))
    eigenvalues, directions = _decompose_information(information, np.tile(is_free, class_count))
    directions = constrain_parameters(directions.reshape(-1, class_count, 1 + feature_count))
    is_null = eigenvalues <= _MIN_RELATIVE_EIGENVALUE * eigenvalues.max(initial=0)
    squares = directions**2
    variances = np.tensordot(1 / eigenvalues[~is_null], squares[~is_null], 1)
    is_estimable = squares[is_null].sum(axis=0) < _MAX_NULL_FRACTION**2 * squares.sum(axis=0)

    degrees = np.inf
    if rows.family.variance_power is not None:
        degrees = rows.total_weight - np.count_nonzero(~is_null)
        variances = variances * chi_squares[:, None] / (degrees if degrees > 0 else np.nan)
    standard_errors = np.where(is_estimable, np.sqrt(variances), np.nan)
    return replace(solution, standard_errors=standard_errors, residual_degrees=float(degrees))


def _decompose_information(
    information: Float64Array, is_free: NDArray[np.bool_]
) -> tuple[Float64Array, Float64Array]:
    """Return λ and rows d such that Σ d dᵀ / λ is the inverse, over the free parameters."""
    indices = np.flatnonzero(is_free & (information.diagonal() > 0))
    scales = information.diagonal()[indices] ** -0.5
    scaled = information[np.ix_(indices, indices)] * scales * scales[:, None]
    eigenvalues, eigenvectors = np.linalg.eigh(scaled)
    directions = np.zeros((len(indices), len(information)))
    directions[:, indices] = eigenvectors.T * scales
    return eigenvalues, directions
