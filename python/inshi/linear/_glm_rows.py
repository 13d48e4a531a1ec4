"""The rows that the proximal Newton solver fits, in this process or on a cluster."""

import abc
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.linear._data import RegressionData
from inshi.linear._family import GlmFamily, Response
from inshi.linear._folds import Folds
from inshi.linear._layout import FeatureLayout
from inshi.linear._matrices import Features, Float64Array, as_core_vector, multiply_matrix
from inshi.linear._solution import AlphaGrid

#: The path of all rows, the path of each fold, and the flattened scores of the folds.
type CoreCrossValidation = tuple[_core.GlmPath, Sequence[_core.GlmPath], Float64Array]


class Information(NamedTuple):
    """What standard errors need of some rows. Those of disjoint sets of rows add up."""

    #: Fisher's information times the dispersion: [outputs × (1 + features)] squared. Targets of
    #: least squares share one.
    matrix: Float64Array
    #: Pearson's χ² for each target. It is zero if the dispersion is fixed.
    chi_squares: Float64Array


class GlmRows(abc.ABC):
    """Training rows, and their folds if they are to be cross-validated."""

    layout: FeatureLayout
    family: GlmFamily
    total_weight: float

    @abc.abstractmethod
    def fit_path(
        self, grid: AlphaGrid, options: _core.GlmOptions, thread_count: int
    ) -> _core.GlmPath: ...

    @abc.abstractmethod
    def cross_validate(
        self, grid: AlphaGrid, metric: _core.Metric, options: _core.GlmOptions, thread_count: int
    ) -> CoreCrossValidation: ...

    @abc.abstractmethod
    def compute_information(
        self, centers: Float64Array, parameters: Float64Array, thread_count: int
    ) -> Information:
        """The scores are ``parameters[:, 0] + (x − centers) @ parameters[:, 1:].T``."""


class LocalGlmRows(GlmRows):
    def __init__(self, data: RegressionData, folds: Folds = ()) -> None:
        self.data = data
        self.folds = folds
        self.layout = data.layout
        self.family = data.family
        self.total_weight = data.total_weight

    def fit_path(
        self, grid: AlphaGrid, options: _core.GlmOptions, thread_count: int
    ) -> _core.GlmPath:
        problem = self.family.objective, self.data.glm_data
        return _core.fit_glm(*problem, grid.values, grid.is_relative, options, thread_count)

    def cross_validate(
        self, grid: AlphaGrid, metric: _core.Metric, options: _core.GlmOptions, thread_count: int
    ) -> CoreCrossValidation:
        problem = self.family.objective, self.data.glm_data, self.folds
        return _core.cross_validate_glm(
            *problem, grid.values, grid.is_relative, metric, options, thread_count
        )

    def compute_information(
        self, centers: Float64Array, parameters: Float64Array, thread_count: int
    ) -> Information:
        data = self.data
        objective = self.family.objective
        if data.column_shifts is not None:
            centers = centers - data.column_shifts
        chi_squares = np.zeros(data.target_count)
        if (power := self.family.variance_power) is not None:
            coefs = parameters[:, 1:]
            intercepts = parameters[:, 0] - coefs @ centers
            if data.target_shifts is not None:
                intercepts -= data.target_shifts
            means = compute_row_scores(data, coefs, intercepts, thread_count)
            objective.transform_scores(means.reshape(-1))
            squares = (data.targets - means) ** 2 / means**power
            chi_squares = np.average(squares, 1, data.weights) * data.total_weight
            # The Hessian is linear in y, so at y = μ it equals its expectation.
            data = replace(data, targets=means).select_targets(slice(1))
            parameters = parameters[:1]
        *_, hessian = _core.differentiate_glm(
            objective, data.glm_data, centers, as_core_vector(parameters), thread_count
        )
        return Information(hessian.reshape(parameters.size, -1), chi_squares)


def compute_row_scores(
    data: RegressionData, coefs: Float64Array, intercepts: Float64Array, thread_count: int
) -> Float64Array:
    """Return the linear predictors, with the offsets, of shape (n_outputs, n_samples)."""
    products = multiply_matrix(Features(data.features), coefs, thread_count)
    scores = np.ascontiguousarray((products + intercepts).T)
    return scores if data.offsets is None else scores + data.offsets


def evaluate_scores(
    objective: _core.Objective,
    metric: _core.Metric,
    scores: Float64Array,
    response: RegressionData | Response,
    strata: NDArray[np.int32] | None = None,
) -> float:
    """Return `metric` of linear predictors of shape (n_outputs, n_samples)."""
    return _core.evaluate_glm_scores(
        objective,
        metric,
        as_core_vector(scores),
        as_core_vector(response.targets),
        as_core_vector(response.weights),
        as_core_vector(response.events),
        as_core_vector(strata, np.int32),
    )
