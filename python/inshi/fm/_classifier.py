"""The factorization machine for classification."""

from numpy.typing import ArrayLike

from inshi.base import Seed
from inshi.encoding import Encoder
from inshi.fm._base import BaseFM
from inshi.fm._classes import ClassWeight
from inshi.fm._classification_mixin import FMClassifierMixin
from inshi.fm._compression import FMCompressionMixin
from inshi.fm._penalties import Regularization
from inshi.fm._schemas import FM_CLASSIFIER_SCHEMA


class FMClassifier(FMClassifierMixin, FMCompressionMixin, BaseFM):
    """A factorization machine for classification (Rendle 2010).

    Its margin, which is positive for ``classes_[1]``, is
    ``intercept_ + Σ coef_[i] x_i + Σ_{i<j} <factors_[i], factors_[j]> x_i x_j``.

    With 3 to 1,000 classes, each has such a margin against the others, and a softmax layer that is
    fitted on out-of-fold margins gives the probabilities. The parameters among the attributes then
    have a first axis of classes, and `history_` and `regularization_` are means over the classes.

    Parameters
    ----------
    n_factors : int, default=16
        The length of each feature's embedding. 0 gives a linear model.
    loss : {"logistic", "hinge"}, default="logistic"
        The hinge loss gives no probabilities, and needs SGD. ALS and MCMC minimize the probit
        loss in place of the logistic: for them the probability of ``classes_[1]`` is Φ(margin).
    class_weight : "balanced" or dict, optional
        A weight for each class. It multiplies the sample weights, also of the validation rows.
    calibrate : bool, default=True
        Rescale the log odds if held-out labels show them to be overconfident or underconfident.
        Those are the rows of early stopping or, with MCMC, labels that are hidden at first.
        Above two classes, it also fits the softmax layer.
    negative_sampling_rate : float, default=1.0
        The fraction of the rows of ``classes_[0]`` that the training data kept. Predictions are
        for the population before that sampling: log(rate) is added to the log odds.
    degree : int, default=2
        The highest order of interactions. Each order has its own factors. Above 2 it needs SGD.
    solver : {"auto", "mcmc", "als", "sgd"}, default="auto"
        Gibbs sampling, alternating least squares, or stochastic gradient descent. "auto" is MCMC,
        the most accurate, if the data is small enough and no parameter rules it out; else SGD.
    max_iter : int, optional
        The maximum number of epochs or sweeps; with ``early_stopping=False``, the exact number.
    regularization : "auto", float, list or dict, default="auto"
        λ in ``Σ weight × loss + ½ λ (w² + ‖v‖²)``, summed over rows and features. A list has one
        value for each group; a dict maps group numbers, or an encoder's feature names, to values.
        With "auto", MCMC learns it, and the other solvers select it on validation rows.
    linear_regularization : "auto", float, list or dict, optional
        λ for the linear weights alone. By default it is `regularization`.
    early_stopping : "auto", bool or str, default="auto"
        Stop when the validation metric no longer improves, and keep the best epoch. The rows are
        `eval_set`; without it a part of X is held out, and the model is then refitted on all of X.
        "auto" stops early unless there are too few rows, or the solver is MCMC.
        A string names the metric: "log_loss", "hinge_loss", "auc" or "accuracy".
    n_iter_no_change : int, default=5
        The number of epochs without improvement that ends training.
    validation_fraction : float, default=0.2
        The fraction of X to hold out.
    learning_rate : "auto" or float, default="auto"
        AdaGrad's initial step size, for values and targets scaled to about 1.
    n_draws : int, optional
        The number of draws that MCMC keeps, by default 32. The model's size and prediction time
        are proportional to it. Unless it is given, draws of over 100 MB are replaced by one FM of
        4 × `n_factors` (see `compress`), and four are kept for `draws_` and ``return_std``.
    feature_groups : array-like of int, optional
        A group number for each column of a matrix. An encoder supplies its own.
    encoder : Encoder, optional
        How to encode a frame. By default the features are inferred from its columns.
    n_jobs : int, optional
        The number of threads. By default, all available cores.
    random_state : int, RandomState or Generator, optional
        The same seed gives identical results at any thread count; with SGD, at the same count.
    verbose : "auto", "log" or bool, default="auto"
        Show a progress bar. "auto" shows it on a terminal or in a notebook, for fits of over a
        second. "log" writes a line every few seconds instead.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    intercept_ : float
    coef_ : ndarray of shape (n_features,)
    factors_ : ndarray of shape (n_features, n_factors)
        With MCMC, `intercept_`, `coef_` and `factors_` are the means of the draws. Predictions
        average over the draws themselves, which is more accurate.
    higher_factors_ : ndarray of shape (degree − 2, n_features, n_factors)
        Order l adds ``Σ_{i1<…<il} Σ_f Π higher_factors_[l − 3, i, f] x_i``.
    centres_ : ndarray of shape (n_features,)
        Above degree 2, x in the formulas means ``x − centres_``. Otherwise it is zero.
    draws_ : list of (intercept, coef, factors)
        With MCMC only.
    encoder_ : Encoder or None
        The fitted encoder, or None for a matrix.
    history_ : list of dict
        Each epoch's ``epoch``, ``train_loss``, ALS's ``objective`` and any ``validation_<metric>``.
    n_iter_ : int
        The number of epochs run.
    best_iteration_ : int
        The position of the best epoch in `history_`, counted from 1.
    regularization_ : dict
        The automatic penalties of a typical feature's ``"linear"`` weight and its ``"factors"``.
    solver_ : str
        The solver that was used.
    """

    schema = FM_CLASSIFIER_SCHEMA

    def __init__(
        self,
        n_factors: int = 16,
        *,
        loss: str = "logistic",
        class_weight: ClassWeight = None,
        calibrate: bool = True,
        negative_sampling_rate: float = 1.0,
        degree: int = 2,
        solver: str = "auto",
        max_iter: int | None = None,
        regularization: Regularization = "auto",
        linear_regularization: Regularization | None = None,
        early_stopping: bool | str = "auto",
        n_iter_no_change: int = 5,
        validation_fraction: float = 0.2,
        learning_rate: float | str = "auto",
        n_draws: int | None = None,
        feature_groups: ArrayLike | None = None,
        encoder: Encoder | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())
