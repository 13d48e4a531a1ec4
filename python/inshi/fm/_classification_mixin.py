"""The methods of the FM classifiers, field-aware or not."""

from collections.abc import Sequence
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from inshi import _core
from inshi._utils import (
    Parameter,
    ParameterError,
    check_choice,
    check_float,
    read_locked,
    write_locked,
)
from inshi.base import Callbacks, Explanation
from inshi.data import (
    TargetEncoder,
    TrainingData,
    as_training_data,
)
from inshi.fm._base import BaseFM
from inshi.fm._classes import ClassWeight, compute_class_weights, fit_classes
from inshi.fm._scoring import FMScoringMixin, Scores
from inshi.fm._training import FMTrainingMixin
from inshi.serialization import State


def _check_has_probabilities(model: BaseFM) -> bool:
    if not model.objective.has_probabilities:
        raise AttributeError(
            f"the {model.objective.name} loss gives no probabilities: use decision_function"
        )
    return True


class FMClassifierMixin(ClassifierMixin, FMTrainingMixin, FMScoringMixin):
    """Makes a `BaseFM` a classifier."""

    _task = _core.TaskType.binary_classification

    class_weight: ClassWeight
    calibrate: bool
    negative_sampling_rate: float
    classes_: NDArray[Any]

    def _build_calibration_options(self) -> _core.CalibrationOptions:
        check_choice("calibrate", self.calibrate, (True, False))
        rate = check_float("negative_sampling_rate", self.negative_sampling_rate)
        return _core.CalibrationOptions(enabled=bool(self.calibrate), negative_sampling_rate=rate)

    def _fit_target_encoder(
        self, data: TrainingData, previous: Self | None, classes: NDArray[Any] | None = None
    ) -> TargetEncoder:
        if previous is not None:
            if classes is not None and not np.array_equal(classes, previous.classes_):
                raise ValueError(
                    f"classes is {classes.tolist()}, but the model has {previous.classes_.tolist()}"
                )
            classes = previous.classes_
        elif classes is None:
            classes = fit_classes(data.labels, data.n_rows)
        if len(classes) > 2 and self.negative_sampling_rate != 1:
            raise ParameterError(
                t"{Parameter('negative_sampling_rate')} is for two classes, but y has "
                t"{len(classes)}: correct for sampling with {Parameter('class_weight')}"
            )
        objective = self._resolve_objective()
        weights = compute_class_weights(self.class_weight, classes, data.labels, data.label_weights)
        return TargetEncoder(objective, classes, weights)

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        eval_set: Sequence[Any] | None = None,
        callbacks: Callbacks = (),
        *,
        init_model: Self | None = None,
    ) -> Self:
        """Train from scratch, or from `init_model`. If this raises, the estimator is unchanged.

        Parameters
        ----------
        X : sparse matrix, array, pandas, Polars or Arrow frame, or stream
            A stream from `read_stream` has its own targets and weights, and is trained by SGD.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
        eval_set : (X, y) or (X, y, sample_weight), optional
            Validation rows, which are scored after each epoch.
        callbacks : callable or list of callables
            Each receives every new record of `history_`, and may return True to stop training.
            The list may include a `Checkpoint`. Above two classes, it instead receives the records
            of each class in turn, with their ``class_index``.
        init_model : fitted model of this class, optional
            The model to warm-start from. It acts as a prior as strong as the rows that it was
            trained on, and is not modified. Its encoder is kept, and new ids, or a sparse matrix's
            new columns, are added.

        Returns
        -------
        self
        """
        data = as_training_data(X, y, sample_weight)
        return self._fit(data, eval_set, callbacks, init_model)

    @available_if(FMTrainingMixin._check_supports_partial_fit)  # type: ignore[untyped-decorator]
    @write_locked
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train for one epoch on a batch. A frame's new ids are added to the model.

        Parameters
        ----------
        X : sparse matrix, array or frame
        y : array-like of shape (n_samples,)
        classes : array-like of shape (n_classes,), optional
            It is needed only if the first batch lacks one of them.
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        self
        """
        if self.class_weight == "balanced":
            raise ValueError("one batch cannot balance the classes: give class_weight as a dict")
        sorted_classes = None if classes is None else fit_classes(np.asarray(classes))
        return self._partial_fit(X, y, sample_weight, sorted_classes)

    def decision_function(self, X: Any) -> Scores:
        """Return the log odds of ``classes_[1]`` for any solver; for the hinge, the margin.

        Above two classes, return scores of shape (n_samples, n_classes), whose softmax is
        `predict_proba`.
        """
        return self._compute_scores(X)

    @overload
    def predict(self, X: Any, return_std: Literal[False] = ...) -> NDArray[Any]: ...
    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[NDArray[Any], Scores]: ...

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict each row's class.

        Parameters
        ----------
        X : sparse matrix, array or frame
        return_std : bool, default=False
            Also return the standard deviation of each probability over the draws. It needs MCMC
            and two classes.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        std : ndarray of shape (n_samples,)
            Only with `return_std`.
        """
        if not return_std:
            return self._to_labels(self._compute_scores(X))
        scores, std = self._compute_scores_and_std(X)
        return self._to_labels(scores), std

    def _to_labels(self, scores: Scores) -> NDArray[Any]:
        indices = scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).view(np.uint8)
        return np.asarray(self.classes_.take(indices))

    @available_if(_check_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the probabilities of `classes_`, of shape (n_samples, n_classes)."""
        scores = self._compute_scores(X)
        return np.asarray(
            softmax(scores, 1) if scores.ndim == 2 else expit(scores[:, None] * [-1, 1])
        )

    @available_if(_check_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the logarithm of `predict_proba`, which is finite even where that rounds to 0."""
        scores = self._compute_scores(X)
        if scores.ndim == 2:
            return np.asarray(log_softmax(scores, 1))
        return np.asarray(log_expit(scores[:, None] * [-1, 1]))

    @read_locked
    def explain(self, X: Any, label: Any = None) -> Explanation:
        """Decompose one row's score into the intercept, each feature's term and each pair's.

        Parameters
        ----------
        X : sparse matrix, array or frame
            Exactly one row.
        label : optional
            Above two classes, the class whose score is explained: by default, the predicted one.

        Returns
        -------
        Explanation
            A dict of the terms by name, which sum to `decision_function`. Above two classes they
            are those of the class's own FM, and ``"(softmax layer)"`` for the remainder.
        """
        if self.check_fitted().get_softmax_layer() is None:
            if label is not None:
                raise ValueError(
                    "label is for more than two classes: with two, classes_[1] is explained"
                )
            return super().explain(X)
        labels = self.classes_.tolist()
        check_choice("label", label, (None, *labels))
        scores = self._compute_scores(X[None] if getattr(X, "ndim", 2) == 1 else X)[0]
        index = int(scores.argmax()) if label is None else labels.index(label)
        terms = self._split_classes()[index].explain(X)
        return Explanation(terms | {"(softmax layer)": float(scores[index]) - terms.score})

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive) -> Self:
        """Create the model from `state` and the arrays in `archive`."""
        model = super().from_state(state, archive)
        layer = model.get_softmax_layer()
        class_count = 2 if layer is None else layer.class_count
        if model.classes_.shape != (class_count,):
            raise ValueError(
                f"it does not have {class_count} classes: classes_ is {model.classes_.tolist()}"
            )
        return model
