"""Training data that other processes hold. A linear model's `fit` takes it in place of X and y.

Least squares depends on the rows only through their total weight, means and Gram matrix. So the
source reduces each fold to a few surrogate rows with the same moments, and `fit` solves for those.
Any other likelihood needs a pass over the rows for each Newton step.
"""

import abc
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inshi.encoding import Encoder
from inshi.linear._data import RegressionData
from inshi.linear._family import GlmFamily
from inshi.linear._folds import FoldRequest
from inshi.linear._glm_rows import GlmRows
from inshi.linear._matrices import Float64Array

#: Returns the leave-one-out errors of the rows that it is given, with shape (n_errors, n_samples).
#: It can be pickled.
type ComputeRowErrors = Callable[[RegressionData], Float64Array]


class SurrogateData(NamedTuple):
    """Weighted rows whose moments equal those of the training data, within each fold."""

    data: RegressionData
    #: The fold of each row of `data`.
    fold_indices: NDArray[np.intp]


class LeaveOneOutSummary(NamedTuple):
    """Surrogate rows for all the training data, and statistics of the real rows' errors."""

    data: RegressionData
    #: Both have shape (n_errors,).
    mean_errors: Float64Array
    standard_errors: Float64Array


class DistributedRegressionData(abc.ABC):
    """The source of a distributed fit. It carries y, weights and offsets. `fit` calls one method.

    `encoder` is the model's parameter. With `center`, which is valid only for a model with an
    intercept, a method shifts the columns and targets to preserve precision, and records the shifts
    in its `RegressionData`.
    """

    @abc.abstractmethod
    def compute_surrogate(
        self, encoder: Encoder | None, folds: FoldRequest, *, center: bool
    ) -> SurrogateData:
        """Split the rows into folds, and reduce each fold to surrogate rows."""

    @abc.abstractmethod
    def summarize_leave_one_out(
        self, encoder: Encoder | None, compute_errors: ComputeRowErrors, *, center: bool
    ) -> LeaveOneOutSummary:
        """Call `compute_errors` on each partition, together with surrogates of all other rows."""

    @abc.abstractmethod
    def load_glm_rows(
        self, encoder: Encoder | None, family: GlmFamily, folds: FoldRequest
    ) -> GlmRows:
        """Encode the rows, split them into folds, and keep them on the workers."""
