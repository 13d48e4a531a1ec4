"""The parameters that define a linear model's objective and its stopping rule."""

import os
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from inshi import _core
from inshi._utils import check_choice, check_float, check_integer, resolve_thread_count
from inshi.linear._feature_options import (
    Bounds,
    FeatureGroups,
    PenaltyFactor,
    resolve_bounds,
    resolve_groups,
    resolve_penalty_factors,
)
from inshi.linear._layout import FeatureLayout
from inshi.linear._matrices import Float64Array, as_core_vector, as_float64

DEFAULT_TOLERANCE = 1e-4
_DEFAULT_MAX_ITER = 1000
_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(__file__)) + os.sep


@dataclass(frozen=True, kw_only=True)
class SolverOptions:
    """The estimators' parameters of the same names."""

    #: None selects ridge regression, with its own penalty scale.
    l1_ratio: float | None
    fit_intercept: bool
    standardize: bool
    penalty_factor: PenaltyFactor
    feature_groups: FeatureGroups
    bounds: Bounds
    tol: float
    max_iter: int | None
    n_jobs: int | None
    positive: bool = False
    #: Whether α weighs the penalty against the sum of the losses, and not against their mean.
    sum_loss: bool = False

    @property
    def thread_count(self) -> int:
        return resolve_thread_count(self.n_jobs)

    def is_unpenalized(self, alpha: float, layout: FeatureLayout) -> bool:
        """Whether a fit at `alpha` maximizes the likelihood, with no penalty and no bound."""
        if self.positive or self.bounds is not None:
            return False
        factors = resolve_penalty_factors(self.penalty_factor, layout)
        return alpha == 0 or (factors is not None and not factors.any())

    def create_linear_options(
        self, layout: FeatureLayout, initial_coefs: ArrayLike | None = None
    ) -> _core.LinearOptions:
        resolve_groups(self.feature_groups, layout)  # only to check them: ridge has no L1 term
        return _core.LinearOptions(
            None if self.l1_ratio is None else check_float("l1_ratio", self.l1_ratio),
            check_flag("fit_intercept", self.fit_intercept),
            check_flag("standardize", self.standardize),
            check_flag("positive", self.positive),
            as_core_vector(resolve_penalty_factors(self.penalty_factor, layout)),
            check_float("tol", self.tol),
            self._get_max_iterations(),
            _convert_initial_coefs(initial_coefs),
        )

    def create_glm_options(
        self, layout: FeatureLayout, initial_coefs: ArrayLike | None = None
    ) -> _core.GlmOptions:
        lower, upper = resolve_bounds(self.bounds, check_flag("positive", self.positive), layout)
        return _core.GlmOptions(
            l1_ratio=check_float("l1_ratio", self.l1_ratio),
            intercept=check_flag("fit_intercept", self.fit_intercept),
            standardize=check_flag("standardize", self.standardize),
            penalty_factors=as_core_vector(resolve_penalty_factors(self.penalty_factor, layout)),
            lower_bounds=as_core_vector(lower),
            upper_bounds=as_core_vector(upper),
            groups=as_core_vector(resolve_groups(self.feature_groups, layout), np.int32),
            tolerance=check_float("tol", self.tol),
            max_iterations=self._get_max_iterations(),
            initial_coefs=_convert_initial_coefs(initial_coefs),
            sum_loss=self.sum_loss,
        )

    def _get_max_iterations(self) -> int:
        max_iter = _DEFAULT_MAX_ITER if self.max_iter is None else self.max_iter
        return check_integer("max_iter", max_iter, 1)


def check_flag(name: str, value: bool) -> bool:
    check_choice(name, value, (True, False))
    return bool(value)


def warn_not_converged(duality_gap: float | None) -> None:
    """`duality_gap` is None for a fold of cross-validation."""
    reason = "a fold's duality gap is above tol"
    if duality_gap is not None:
        reason = f"the duality gap is {duality_gap:.3g}"
    warnings.warn(
        f"the solver did not converge: {reason}. Raise max_iter or tol, or set standardize=True",
        ConvergenceWarning,
        skip_file_prefixes=(_PACKAGE_DIRECTORY,),
    )


def _convert_initial_coefs(coefs: ArrayLike | None) -> Float64Array:
    return as_core_vector(None if coefs is None else as_float64(coefs, "the initial coefficients"))
