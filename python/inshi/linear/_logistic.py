"""Logistic regression, binary and multinomial, at one value of α."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.base import ClassifierMixin

from inshi._utils import check_float, read_locked
from inshi.data import RowValues
from inshi.encoding import Encoder
from inshi.linear._base import LinearModel, make_linear_schema
from inshi.linear._family import ClassWeight, GlmFamily
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._glm import GLM_ATTRIBUTES, GLM_PARAMETERS, GlmMixin
from inshi.linear._matrices import Float64Array
from inshi.linear._options import SolverOptions

#: The stored parameters that this model and its cross-validated form share.
LOGISTIC_PARAMETERS = (
    "fit_intercept",
    "class_weight",
    "solver",
    "dual",
    "intercept_scaling",
    "verbose",
)


class LogisticMixin(ClassifierMixin):
    """Makes a `LinearModel` a classifier, with a score for each class if there are over two."""

    coef_: Any

    def decision_function(self, X: Any, offset: RowValues = None) -> Float64Array:
        """Return the log odds of the second class or, with over two classes, each one's score.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
            If the model was fitted with column names, a frame's columns are matched by name.
        offset : array or str, optional
            Added to the scores. By default, the column that `fit` was given as `offset`.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
        """
        scores: Float64Array = self._compute_scores(X, offset, None)
        return scores[:, 0] if scores.shape[1:] == (1,) else scores

    @read_locked
    def predict(self, X: Any, offset: RowValues = None) -> NDArray[Any]:
        """Return the most probable class. The parameters are those of `decision_function`."""
        scores = self.decision_function(X, offset)
        indices = (scores > 0).view(np.uint8) if scores.ndim == 1 else scores.argmax(axis=1)
        return np.asarray(np.take(self.classes_, indices))

    def predict_proba(self, X: Any, offset: RowValues = None) -> Float64Array:
        """Return a probability for each of `classes_`. See `decision_function`."""
        scores = self.decision_function(X, offset)
        if scores.ndim == 1:
            return np.asarray(special.expit(np.column_stack([-scores, scores])))
        return np.asarray(special.softmax(scores, axis=1))

    def predict_log_proba(self, X: Any, offset: RowValues = None) -> Float64Array:
        """Return the logarithm of `predict_proba`, which is finite even where that is zero."""
        scores = self.decision_function(X, offset)
        if scores.ndim == 1:
            return np.asarray(special.log_expit(np.column_stack([-scores, scores])))
        return np.asarray(special.log_softmax(scores, axis=1))

    def sparsify(self) -> Self:
        """Make `coef_` a sparse matrix, as scikit-learn does."""
        self.coef_ = self.check_fitted().sparse_coef_
        return self

    def densify(self) -> Self:
        """Make `coef_` an array again."""
        self.coef_ = self._get_dense_coefs()
        return self

    def _get_family(self) -> GlmFamily:
        classes = getattr(self, "classes_", None)
        return GlmFamily("logistic", class_weight=self.class_weight, classes=classes)

    def _create_options(self, l1_ratio: float | None) -> SolverOptions:
        options: SolverOptions = super()._create_options(l1_ratio)
        return replace(options, sum_loss=True)


class LogisticRegression(LogisticMixin, GlmMixin, LinearModel):
    """Logistic regression with L1 and L2 penalties. With over two classes it is multinomial.

    As in scikit-learn, the penalty is weighed against the sum of the losses, and not their mean::

        Σ log loss + α ρ ‖b‖₁ + ½ α (1 − ρ) ‖b‖²

    Parameters
    ----------
    alpha : float, default=1.0
        α, the strength of the penalty. At 0 the fit has standard errors.
    C : float, optional
        1 / α, in place of `alpha`.
    l1_ratio : float, default=0.0
        ρ, from 0 to 1.
    class_weight : dict or "balanced", optional
        Multiplies the sample weights of each class. "balanced" makes the classes' totals equal.
    fit_intercept, standardize, penalty_factor, feature_groups, bounds, encoder
        As in `PoissonRegressor`. They apply alike to every class.
    tol, max_iter, warm_start, n_jobs
        As in `PoissonRegressor`.
    solver, dual, intercept_scaling, random_state, verbose
        Accepted for compatibility with scikit-learn, and ignored.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    n_iter_ : ndarray of shape (1,)
    named_coef_, encoder_, dual_gap_, deviance_, null_deviance_
        As in `PoissonRegressor`.
    """

    schema = make_linear_schema(
        "LogisticRegression",
        (
            "alpha",
            "C",
            "l1_ratio",
            "warm_start",
            "random_state",
            *LOGISTIC_PARAMETERS,
            *GLM_PARAMETERS,
        ),
        ("classes_", *GLM_ATTRIBUTES),
    )

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        C: float | None = None,
        l1_ratio: float = 0.0,
        class_weight: ClassWeight = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        tol: float = 1e-4,
        max_iter: int = 100,
        warm_start: bool = False,
        n_jobs: int | None = None,
        solver: str = "auto",
        dual: bool = False,
        intercept_scaling: float = 1,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self._set_parameters(locals())

    def _get_alpha(self) -> float:
        if self.C is None:
            return check_float("alpha", self.alpha)
        if self.alpha != 1:
            raise ValueError(f"set alpha or C, not both: got alpha={self.alpha} and C={self.C}")
        if not check_float("C", self.C) > 0:
            raise ValueError(f"C must be above zero, got {self.C}")
        return float(1 / self.C)
