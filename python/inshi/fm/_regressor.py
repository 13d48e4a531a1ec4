from typing import Any, Literal, Self, overload

from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from inshi import _core
from inshi._utils import write_locked
from inshi.data import FloatArray, as_floats, convert_to_numpy
from inshi.fm._base import FactorizationMachine
from inshi.fm._docs import SHARED_DOCS
from inshi.fm._fitted import Scores
from inshi.fm._targets import Targets
from inshi.fm._trained import Frozen
from inshi.serialization import Schema


class _Numbers(Targets):
    loss = _core.Loss.squared
    metrics = ("rmse", "mae")

    def read(self, y: NDArray[Any], weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        return as_floats(y, "y"), weights


class FMRegressor(RegressorMixin, FactorizationMachine):
    __doc__ = f"""A factorization machine for numbers (Rendle 2010).

    It predicts ``intercept_ + Σ coef_[i] x_i + Σ_{{i<j}} <factors_[i], factors_[j]> x_i x_j``, and
    its loss is ``½ (prediction − y)²``. Early stopping can follow "rmse" or "mae".

    Parameters
    ----------
    {SHARED_DOCS}"""

    schema = Schema(
        "FMRegressor",
        parameters=(
            "n_factors",
            "degree",
            "solver",
            "max_iter",
            "regularization",
            "linear_regularization",
            "early_stopping",
            "n_iter_no_change",
            "validation_fraction",
            "learning_rate",
            "n_draws",
            "feature_groups",
            "encoder",
            "n_jobs",
            "random_state",
            "verbose",
        ),
        attributes=(
            "encoder_",
            "n_features_in_",
            "feature_names_in_",
            "solver_",
            "regularization_",
            "history_",
            "best_iteration_",
            "source_",
            "file_fingerprints_",
        ),
        optional=("feature_names_in_", "source_", "file_fingerprints_"),
    )

    def _targets(self, y: NDArray[Any], weights: FloatArray, classes: Any = None) -> Targets:
        return _Numbers()

    @available_if(FactorizationMachine._takes_batches)  # type: ignore[untyped-decorator]
    @write_locked
    def partial_fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train for one epoch on a batch. A frame's new ids join the model."""
        return self._partial_fit(X, y, sample_weight, None)

    @overload
    def predict(self, X: Any, return_std: Literal[False] = ...) -> Scores: ...
    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[Scores, Scores]: ...

    def predict(self, X: Any, return_std: bool = False) -> Scores | tuple[Scores, Scores]:
        """One number for each row. It is not clipped to the range of the training targets.

        With `return_std`, which needs MCMC, also each target's standard deviation. That includes
        `noise_`.
        """
        return self._scores_and_spreads(X) if return_std else self._scores(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of `predict(X)`. `y` may be of any type that `fit` takes."""
        return float(super().score(X, convert_to_numpy(y, "y"), sample_weight))

    @property
    def noise_(self) -> float:
        return self._sampled().noise

    @classmethod
    def _of_parameters(cls, parameters: _core.FmModel) -> Self:
        """A model that was trained elsewhere."""
        model = cls(parameters.rank)
        model._trained = Frozen(parameters)
        model.encoder_, model.n_features_in_ = None, parameters.features
        model.solver_, model.history_, model.best_iteration_ = "sgd", [], 0
        return model
