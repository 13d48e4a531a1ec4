"""Field-aware factorization machines."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import FilePath, check_choice, check_integer, copy_shallow, read_locked
from inshi.base import Seed
from inshi.data import TrainingData, as_matrix, make_read_only
from inshi.encoding import Encoder
from inshi.fm._base import BaseFM
from inshi.fm._classes import ClassWeight
from inshi.fm._classification_mixin import FMClassifierMixin
from inshi.fm._fields import encode_fields, extend_fields, extend_fields_by_position
from inshi.fm._penalties import Regularization
from inshi.fm._regression_mixin import FMRegressorMixin
from inshi.fm._rows import EncodedRows
from inshi.fm._schemas import FFM_CLASSIFIER_SCHEMA, FFM_REGRESSOR_SCHEMA
from inshi.fm._scoring import FMScoringMixin
from inshi.fm._state import InferenceState, get_members, map_class_states
from inshi.fm._training import FMTrainingMixin
from inshi.serialization import write_model


class FieldAwareMixin(FMTrainingMixin, FMScoringMixin):
    """Gives a `BaseFM` an embedding for each pair of a feature and a field."""

    fields: ArrayLike | None
    normalize: bool

    # These are fixed, and not parameters.
    solver = "sgd"
    degree = 2
    n_draws = None

    @property
    def fields_(self) -> NDArray[np.int32]:
        return make_read_only(self._get_first_member().fields)

    @read_locked
    def check_fields(self, fields: ArrayLike) -> None:
        """Raise `ValueError` if `fields`, a label for each column, contradicts `fields_`."""
        model = self._get_first_member()
        extend_fields(model, fields, model.feature_count)

    @read_locked
    def save(
        self, path: FilePath, *, optimizer: bool = False, dtype: DTypeLike = "float32"
    ) -> None:
        """Write the model, with its encoder, to one file that `inshi.load` opens.

        Parameters
        ----------
        path : str or path
            An existing file is replaced atomically.
        optimizer : bool, default=False
            Include the optimizer state, which the loaded model needs to resume training.
        dtype : {"float32", "float16"}, default="float32"
            How the file stores the factors. "float16" halves their size, and rounds them.
        """
        model = copy_shallow(self.check_fitted())
        if not optimizer:
            model._state = map_class_states(
                lambda state: InferenceState(get_members(state)[0]), self._state
            )
        write_model(model, path, dtype)

    def _get_normalize(self) -> bool:
        check_choice("normalize", self.normalize, (True, False))
        return bool(self.normalize)

    def _get_group_labels(self) -> ArrayLike | None:
        return self.fields

    def _resolve_interactions(
        self, data: TrainingData, sample: EncodedRows, previous: Self | None, is_batch: bool
    ) -> _core.Interactions:
        check_integer("n_factors", self.n_factors, 1, _core.MAX_RANK)
        column_count = sample.column_count  # which also validates the shape of X
        encoder = sample.encoder
        if encoder is None and previous is not None:
            model = previous._get_first_member()
            if self.fields is None:
                fields = extend_fields_by_position(model, data.get_position_voter(), column_count)
            else:
                fields = extend_fields(model, self.fields, column_count)
            return _core.Interactions(2, model.interactions.field_count, fields)
        if self.fields is not None:
            fields = encode_fields(self.fields, column_count)
        elif encoder is not None:
            return _core.Interactions(2, len(encoder.features_), encoder.feature_groups_)
        else:
            voter = data.get_position_voter()
            is_sparse_batch = is_batch and sparse.issparse(sample.source)
            if is_sparse_batch and voter.get_fields(column_count) is None:
                raise ValueError(
                    "a sparse matrix's fields cannot be inferred from one batch: pass fields="
                )
            fields = _core.infer_fields(as_matrix(sample.to_matrix()), voter)
        return _core.Interactions(2, int(fields.max()) + 1, fields)


class FFMRegressor(FieldAwareMixin, FMRegressorMixin, BaseFM):
    """A field-aware factorization machine for regression (Juan et al. 2016).

    Its score is
    ``intercept_ + Σ coef_[i] z_i + Σ_{i<j} <factors_[i, f_j], factors_[j, f_i]> z_i z_j``,
    where f is `fields_` and z is ``x − centres_``. It is trained by SGD.

    Parameters
    ----------
    n_factors : int, default=4
        The length of each embedding. A feature has one for each field.
    fields : array-like of shape (n_features,), optional
        Each column's field, as `read_libffm` returns them. By default a field is one of an
        encoder's features or, in a matrix, a run of columns in which no row has two nonzeros,
        or else a position in the lines that `read_libsvm` or `read_stream` read.
    normalize : bool, default=False
        Scale each row to unit length, as libffm and xLearn do.
    loss : {"squared", "poisson", "gamma", "tweedie"}, default="squared"
        "squared" is ``½ (score − y)²``, and the prediction is the score. The others are half their
        family's deviance, and the prediction is ``exp(score)``: "poisson" for counts, "gamma" for
        positive amounts, and "tweedie" for amounts that may be zero.
    power : float, default=1.5
        For the Tweedie loss, the power of the mean that the variance is proportional to: 1 to 2.
    max_iter : int, optional
        The maximum number of epochs; with ``early_stopping=False``, the exact number.
    regularization : "auto", float, list or dict, default="auto"
        λ in ``Σ weight × loss + ½ λ (w² + ‖v‖²)``, summed over rows and features. A list has one
        value for each group; a dict maps group numbers, or an encoder's feature names, to values.
        "auto" selects it on validation rows.
    linear_regularization : "auto", float, list or dict, optional
        λ for the linear weights alone. By default it is `regularization`.
    early_stopping : "auto", bool or str, default="auto"
        Stop when the validation metric no longer improves, and keep the best epoch. The rows are
        `eval_set`; without it a part of X is held out, and the model is then refitted on all of X.
        "auto" stops early unless there are too few rows.
        A string names the metric: "rmse", "mae", "poisson_deviance" for the Poisson loss, or
        "deviance" for the gamma and the Tweedie loss.
    n_iter_no_change : int, default=5
        The number of epochs without improvement that ends training.
    validation_fraction : float, default=0.2
        The fraction of X to hold out.
    learning_rate : "auto" or float, default="auto"
        AdaGrad's initial step size, for values and targets scaled to about 1.
    feature_groups : array-like of int, optional
        A group number for each column of a matrix. An encoder supplies its own.
    encoder : Encoder, optional
        How to encode a frame. By default the features are inferred from its columns.
    n_jobs : int, optional
        The number of threads. By default, all available cores.
    random_state : int, RandomState or Generator, optional
        The same seed and thread count give identical results.
    verbose : "auto", "log" or bool, default="auto"
        Show a progress bar. "auto" shows it on a terminal or in a notebook, for fits of over a
        second. "log" writes a line every few seconds instead.

    Attributes
    ----------
    intercept_ : float
    coef_ : ndarray of shape (n_features,)
    factors_ : ndarray of shape (n_features, n_fields, n_factors)
        It is built on each access, because the model stores none for features that never occurred.
    fields_ : ndarray of shape (n_features,)
    centres_ : ndarray of shape (n_features,)
        The value subtracted from each column. It is 0 for sparse columns.
    encoder_ : Encoder or None
        The fitted encoder, or None for a matrix.
    offset_column_, exposure_column_ : str or None
        The columns that `fit` was given by name, which `predict` reads too.
    history_ : list of dict
        Each epoch's ``epoch``, ``train_loss`` and any ``validation_<metric>``.
    n_iter_ : int
        The number of epochs run.
    best_iteration_ : int
        The position of the best epoch in `history_`, counted from 1.
    regularization_ : dict
        The automatic penalties of a typical feature's ``"linear"`` weight and its ``"factors"``.
    solver_ : str
        The solver that was used.
    """

    schema = FFM_REGRESSOR_SCHEMA

    def __init__(
        self,
        n_factors: int = 4,
        *,
        fields: ArrayLike | None = None,
        normalize: bool = False,
        loss: str = "squared",
        power: float = 1.5,
        max_iter: int | None = None,
        regularization: Regularization = "auto",
        linear_regularization: Regularization | None = None,
        early_stopping: bool | str = "auto",
        n_iter_no_change: int = 5,
        validation_fraction: float = 0.2,
        learning_rate: float | str = "auto",
        feature_groups: ArrayLike | None = None,
        encoder: Encoder | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())


class FFMClassifier(FieldAwareMixin, FMClassifierMixin, BaseFM):
    """A field-aware factorization machine for classification (Juan et al. 2016).

    Its margin, which is positive for ``classes_[1]``, is
    ``intercept_ + Σ coef_[i] z_i + Σ_{i<j} <factors_[i, f_j], factors_[j, f_i]> z_i z_j``,
    where f is `fields_` and z is ``x − centres_``. It is trained by SGD.

    With 3 to 1,000 classes, each has such a margin against the others, and a softmax layer that is
    fitted on out-of-fold margins gives the probabilities. The parameters among the attributes then
    have a first axis of classes, and `history_` and `regularization_` are means over the classes.

    Parameters
    ----------
    n_factors : int, default=4
        The length of each embedding. A feature has one for each field.
    fields : array-like of shape (n_features,), optional
        Each column's field, as `read_libffm` returns them. By default a field is one of an
        encoder's features or, in a matrix, a run of columns in which no row has two nonzeros,
        or else a position in the lines that `read_libsvm` or `read_stream` read.
    normalize : bool, default=False
        Scale each row to unit length, as libffm and xLearn do.
    loss : {"logistic", "hinge"}, default="logistic"
        The hinge loss gives no probabilities.
    class_weight : "balanced" or dict, optional
        A weight for each class. It multiplies the sample weights, also of the validation rows.
    calibrate : bool, default=True
        Rescale the log odds if held-out labels show them to be overconfident or underconfident.
        Those are the rows of early stopping.
        Above two classes, it also fits the softmax layer.
    negative_sampling_rate : float, default=1.0
        The fraction of the rows of ``classes_[0]`` that the training data kept. Predictions are
        for the population before that sampling: log(rate) is added to the log odds.
    max_iter : int, optional
        The maximum number of epochs; with ``early_stopping=False``, the exact number.
    regularization : "auto", float, list or dict, default="auto"
        λ in ``Σ weight × loss + ½ λ (w² + ‖v‖²)``, summed over rows and features. A list has one
        value for each group; a dict maps group numbers, or an encoder's feature names, to values.
        "auto" selects it on validation rows.
    linear_regularization : "auto", float, list or dict, optional
        λ for the linear weights alone. By default it is `regularization`.
    early_stopping : "auto", bool or str, default="auto"
        Stop when the validation metric no longer improves, and keep the best epoch. The rows are
        `eval_set`; without it a part of X is held out, and the model is then refitted on all of X.
        "auto" stops early unless there are too few rows.
        A string names the metric: "log_loss", "hinge_loss", "auc" or "accuracy".
    n_iter_no_change : int, default=5
        The number of epochs without improvement that ends training.
    validation_fraction : float, default=0.2
        The fraction of X to hold out.
    learning_rate : "auto" or float, default="auto"
        AdaGrad's initial step size, for values and targets scaled to about 1.
    feature_groups : array-like of int, optional
        A group number for each column of a matrix. An encoder supplies its own.
    encoder : Encoder, optional
        How to encode a frame. By default the features are inferred from its columns.
    n_jobs : int, optional
        The number of threads. By default, all available cores.
    random_state : int, RandomState or Generator, optional
        The same seed and thread count give identical results.
    verbose : "auto", "log" or bool, default="auto"
        Show a progress bar. "auto" shows it on a terminal or in a notebook, for fits of over a
        second. "log" writes a line every few seconds instead.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    intercept_ : float
    coef_ : ndarray of shape (n_features,)
    factors_ : ndarray of shape (n_features, n_fields, n_factors)
        It is built on each access, because the model stores none for features that never occurred.
    fields_ : ndarray of shape (n_features,)
    centres_ : ndarray of shape (n_features,)
        The value subtracted from each column. It is 0 for sparse columns.
    encoder_ : Encoder or None
        The fitted encoder, or None for a matrix.
    history_ : list of dict
        Each epoch's ``epoch``, ``train_loss`` and any ``validation_<metric>``.
    n_iter_ : int
        The number of epochs run.
    best_iteration_ : int
        The position of the best epoch in `history_`, counted from 1.
    regularization_ : dict
        The automatic penalties of a typical feature's ``"linear"`` weight and its ``"factors"``.
    solver_ : str
        The solver that was used.
    """

    schema = FFM_CLASSIFIER_SCHEMA

    def __init__(
        self,
        n_factors: int = 4,
        *,
        fields: ArrayLike | None = None,
        normalize: bool = False,
        loss: str = "logistic",
        class_weight: ClassWeight = None,
        calibrate: bool = True,
        negative_sampling_rate: float = 1.0,
        max_iter: int | None = None,
        regularization: Regularization = "auto",
        linear_regularization: Regularization | None = None,
        early_stopping: bool | str = "auto",
        n_iter_no_change: int = 5,
        validation_fraction: float = 0.2,
        learning_rate: float | str = "auto",
        feature_groups: ArrayLike | None = None,
        encoder: Encoder | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())
