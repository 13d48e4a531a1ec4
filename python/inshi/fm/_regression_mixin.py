"""The methods of the FM regressors, field-aware or not."""

from collections.abc import Sequence
from typing import Any, Literal, Self, overload

from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from inshi import _core
from inshi._utils import (
    Parameter,
    ParameterError,
    read_locked,
    write_locked,
)
from inshi.base import Callbacks
from inshi.data import (
    Offsets,
    RowValues,
    TargetEncoder,
    TrainingData,
    as_training_data,
    check_exposure,
    convert_to_numpy,
)
from inshi.fm._scoring import FMScoringMixin, Scores
from inshi.fm._training import FMTrainingMixin
from inshi.serialization import State


class FMRegressorMixin(RegressorMixin, FMTrainingMixin, FMScoringMixin):
    """Makes a `BaseFM` a regressor."""

    _task = _core.TaskType.regression

    def _fit_target_encoder(
        self, data: TrainingData, previous: Self | None, classes: NDArray[Any] | None = None
    ) -> TargetEncoder:
        objective = self._resolve_objective()
        if previous is not None and previous.objective.link is not objective.link:
            raise ParameterError(
                t"cannot resume training with {Parameter('loss', self.loss)}, since the model "
                t"was fitted with {previous.objective.name!r}, whose scores are on another scale"
            )
        return TargetEncoder(objective)

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        eval_set: Sequence[Any] | None = None,
        callbacks: Callbacks = (),
        *,
        init_model: Self | None = None,
        offset: RowValues = None,
        exposure: RowValues = None,
    ) -> Self:
        """Train from scratch, or from `init_model`. If this raises, the estimator is unchanged.

        Parameters
        ----------
        X : sparse matrix, array, pandas, Polars or Arrow frame, or stream
            A stream from `read_stream` has its own targets and weights, and is trained by SGD.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
        eval_set : (X, y), (X, y, sample_weight) or (X, y, sample_weight, offset), optional
            Validation rows, which are scored after each epoch. They need the last form if `offset`
            or `exposure` is an array.
        callbacks : callable or list of callables
            Each receives every new record of `history_`, and may return True to stop training.
            The list may include a `Checkpoint`.
        init_model : fitted model of this class, optional
            The model to warm-start from. It acts as a prior as strong as the rows that it was
            trained on, and is not modified. Its encoder is kept, and new ids, or a sparse matrix's
            new columns, are added.
        offset : array-like of shape (n_samples,) or str, optional
            A known term of each row's score. A string names a column of X, which is then not a
            feature, and which `predict` and a warm start read too.
        exposure : array-like of shape (n_samples,) or str, optional
            For a log link: multiplies the mean, as an offset of its logarithm does.

        Returns
        -------
        self
        """
        data = as_training_data(X, y, sample_weight)
        return self._fit(data, eval_set, callbacks, init_model, Offsets(offset, exposure))

    @available_if(FMTrainingMixin._check_supports_partial_fit)  # type: ignore[untyped-decorator]
    @write_locked
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: RowValues = None,
        exposure: RowValues = None,
    ) -> Self:
        """Train for one epoch on a batch. A frame's new ids are added to the model.

        Parameters
        ----------
        X : sparse matrix, array or frame
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
        offset, exposure : array-like of shape (n_samples,) or str, optional
            As for `fit`. By default, the columns that the model was fitted with.

        Returns
        -------
        self
        """
        return self._partial_fit(X, y, sample_weight, offsets=Offsets(offset, exposure))

    @overload
    def predict(
        self,
        X: Any,
        return_std: Literal[False] = ...,
        *,
        offset: RowValues = ...,
        exposure: RowValues = ...,
    ) -> Scores: ...
    @overload
    def predict(
        self,
        X: Any,
        return_std: Literal[True],
        *,
        offset: RowValues = ...,
        exposure: RowValues = ...,
    ) -> tuple[Scores, Scores]: ...

    @read_locked
    def predict(
        self,
        X: Any,
        return_std: bool = False,
        *,
        offset: RowValues = None,
        exposure: RowValues = None,
    ) -> Scores | tuple[Scores, Scores]:
        """Predict each row's mean target. It is not clipped to the range of the training targets.

        Parameters
        ----------
        X : sparse matrix, array or frame
        return_std : bool, default=False
            Also return each target's standard deviation, which includes `noise_`. It needs MCMC.
        offset, exposure : float, array-like of shape (n_samples,) or str, optional
            As for `fit`. By default, any columns that `fit` was given by name.

        Returns
        -------
        predictions : ndarray of shape (n_samples,)
        std : ndarray of shape (n_samples,)
            Only with `return_std`.
        """
        check_exposure(self.objective, exposure)
        scores, std = (
            self._compute_scores_and_std(X) if return_std else (self._compute_scores(X), None)
        )
        offsets = Offsets(offset, exposure).fill_from(self._get_offset_columns())
        if (values := offsets.read(X, scores.shape)) is not None:
            scores += values
        self.objective.transform_scores(scores)
        return scores if std is None else (scores, std)

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        offset: RowValues = None,
        exposure: RowValues = None,
    ) -> float:
        """Return the R² of `predict`. `y` may be of any type that `fit` takes."""
        from sklearn.metrics import r2_score  # deferred, because it is slow to import

        predictions = self.predict(X, offset=offset, exposure=exposure)
        return float(r2_score(convert_to_numpy(y, "y"), predictions, sample_weight=sample_weight))

    def to_state(self) -> State:
        """Return the values to store. Tweedie's power is the fitted one, like the loss."""
        is_tweedie = self.objective.loss is _core.Loss.tweedie
        return super().to_state() | {"power": self.objective.power if is_tweedie else self.power}

    @property
    def noise_(self) -> float:
        return self._get_draws().noise
