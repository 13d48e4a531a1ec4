"""Weighted matrix factorization of implicit feedback."""

from typing import Any, Self

import numpy as np

from inshi import _core
from inshi._utils import (
    check_choice,
    check_float,
    check_float_or_auto,
    check_integer,
    copy_on_write,
    resolve_thread_count,
    with_thread_team,
)
from inshi.base import (
    Callbacks,
    DistributedInteractions,
    InteractionSchema,
    Seed,
    ValueTransform,
    check_max_iter,
    observe_epochs,
    record_training,
    resolve_seed,
)
from inshi.encoding import Encoder
from inshi.recommenders._attributes import fit_attributes, read_training_attributes
from inshi.recommenders._base import FEEDBACK_KEYS, FEEDBACK_PARAMETERS, INPUT_KEYS, BaseRecommender
from inshi.recommenders._embedding_mixin import TRAINING_KEYS, EmbeddingMixin
from inshi.recommenders._feedback_mixin import FeedbackMixin
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._decay import HalfLife
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._ridge_fold_in import RidgeFoldIn, resolve_penalties
from inshi.recommenders.training._distributed import reject_arguments
from inshi.recommenders.training._engines import TrainedEmbeddings
from inshi.recommenders.training._entity_features import AttributeSource
from inshi.serialization import Schema, State

_CONFIDENCE_TRANSFORMS: dict[str, ValueTransform | None] = {
    "linear": None,
    "log": np.log1p,
    "binary": np.sign,
}
#: A vector's length reflects its events. At full length, items with none would displace those that
#: have some.
_COLD_SHRINKAGE = 0.5


class ImplicitALS(FeedbackMixin, EmbeddingMixin, BaseRecommender):
    """Matrix factorization of clicks, plays or purchases (Hu, Koren and Volinsky 2008).

    Over every pair of a user and an item it minimizes ``Σ ½ c (p − score)² + Σ ½ λ ‖vector‖²``.
    Where a pair's events have the total weight r > 0, ``p = 1`` and ``c = 1 + α f(r)``; elsewhere
    ``p = 0`` and ``c = 1``. So most scores are between 0 and 1.

    Parameters
    ----------
    user, item : str or int
        The id columns. By default, common names such as ``userId`` and ``Movie ID`` are found.
    weight : str or int, optional
        A column of amounts, such as plays. A matrix holds its own. Negative amounts are returns.
        By default each event counts 1, unless an outcome column, such as ``click``, is 0 or -1.
    n_factors : int
        The length of each user's and each item's vector of factors.
    confidence : {"linear", "log", "binary"}
        f(r) is r, log(1 + r) or 1.
    confidence_scale : "auto" or float
        α. "auto" grows with the sparsity of the data, and is divided by the mean of f(r).
    regularization : "auto" or float
        The factor of λ that `frequency_scaling` describes.
    frequency_scaling : float
        A user's or item's λ is ``regularization × (Σ c over all its pairs) ** frequency_scaling``.
        0 is the 2008 paper, and 1 is Rendle et al. 2022.
    biases : bool
        Add an intercept, and a bias for each user and item.
    solver : {"auto", "cg", "exact"}
        Each vector takes `cg_steps` conjugate-gradient steps in a sweep, or is solved for exactly.
    cg_steps : int
    max_iter : int, optional
        The maximum number of sweeps (default 15); with ``early_stopping=False``, the exact number.
    early_stopping : "auto" or bool
        Stop when a sweep lowers the objective by less than the fraction `tol`.
    tol : float
    time : str or int
        The time column, which only `half_life` reads. By default, common names are found.
    half_life : float, str or timedelta, optional
        An event's weight halves for each such period before the latest event, in `fit` and in
        `update`. It is a duration such as "30d", or a number in the units of a numeric time column.
    dislike : str, optional
        A column that is true for the events that are dislikes. Such an item is never recommended
        to that user, and similar items score lower.
    n_jobs : int, optional
        The number of threads. By default, every available core.
    random_state : int or RandomState, optional
        The same seed gives the same bits at any number of threads.
    verbose : "auto", "log" or bool
        Show a progress bar. "auto" shows it on a terminal or in a notebook, for fits of over a
        second. "log" writes a line every few seconds instead.

    Attributes
    ----------
    user_ids_, item_ids_ : ndarray
        The ids, in the order of the arrays below.
    user_factors_, item_factors_ : ndarray of shape (ids, n_factors)
    user_biases_, item_biases_ : ndarray of shape (ids,)
    intercept_ : float
        A score is the intercept, plus both biases, plus the inner product of both vectors.
    history_ : list of dict
        Each epoch's ``epoch``, ``train_loss`` and ``objective``.
    n_iter_, best_iteration_ : int
    regularization_ : dict
        The automatic penalty of a typical bias (``"linear"``) and vector (``"factors"``).
    solver_ : str
    confidence_scale_ : float
        The α that was used.
    """

    schema = Schema(
        "ImplicitALS",
        parameters=(
            "user",
            "item",
            "weight",
            "n_factors",
            "confidence",
            "confidence_scale",
            "regularization",
            "frequency_scaling",
            "biases",
            "solver",
            "cg_steps",
            "max_iter",
            "early_stopping",
            "tol",
            "n_jobs",
            "random_state",
            "verbose",
            "time",
            *FEEDBACK_PARAMETERS,
        ),
        attributes=(
            *InteractionData.KEYS,
            *TRAINING_KEYS,
            *INPUT_KEYS,
            "non_outcome_columns_",
            "confidence_scale_",
            *FEEDBACK_KEYS,
        ),
        optional=(
            *INPUT_KEYS,
            "non_outcome_columns_",
            "time",
            *FEEDBACK_PARAMETERS,
            *FEEDBACK_KEYS,
        ),
    )

    weight: str | int | None
    confidence: str
    confidence_scale: float | str
    frequency_scaling: float
    biases: bool
    solver: str
    cg_steps: int
    tol: float
    confidence_scale_: float

    def __init__(
        self,
        user: str | int = "user",
        item: str | int = "item",
        weight: str | int | None = None,
        *,
        n_factors: int = 128,
        confidence: str = "linear",
        confidence_scale: float | str = "auto",
        regularization: float | str = "auto",
        frequency_scaling: float = 1.0,
        biases: bool = False,
        solver: str = "auto",
        cg_steps: int = 2,
        max_iter: int | None = None,
        early_stopping: bool | str = "auto",
        tol: float = 1e-4,
        time: str | int = "time",
        half_life: HalfLife = None,
        dislike: str | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())

    @property
    def accepts_attributes(self) -> bool:
        """Whether `fit` takes `user_features` and `item_features`."""
        return True

    def get_interaction_schema(self) -> InteractionSchema:
        """Return the columns that the model reads, and what their values mean."""
        return self._build_implicit_schema(self.weight)

    @copy_on_write
    @with_thread_team
    def fit(
        self,
        events: Any,
        user_features: Any = None,
        item_features: Any = None,
        *,
        user_encoder: Encoder | None = None,
        item_encoder: Encoder | None = None,
        callbacks: Callbacks = (),
    ) -> Self:
        """Train from scratch. If this raises, the model is unchanged.

        Parameters
        ----------
        events : frame, or sparse matrix of users × items
        user_features, item_features : frame, optional
            A row for each id, whose other columns are encoded automatically. Ids that have no
            events are scored from these. For ids numbered from 0, a matrix is also accepted.
        user_encoder, item_encoder : Encoder, optional
            The features of those frames, in place of the automatic ones. A copy is fitted.
        callbacks : callable or list of callables
            Each receives every new record of `history_`, and may return True to stop training.
            A `Checkpoint` may be among them.

        Returns
        -------
        self
        """
        thread_count = resolve_thread_count(self.n_jobs)
        options = self._build_options(resolve_seed(self.random_state))
        if isinstance(events, DistributedInteractions):
            reject_arguments(self, user_features=user_features, item_features=item_features)
        matrix = self._read_interaction_matrix(events, _CONFIDENCE_TRANSFORMS[self.confidence])
        attributes = [
            read_training_attributes(*side, thread_count)
            for side in (
                (matrix.users, AttributeSource(user_features, user_encoder), self.user),
                (matrix.items, AttributeSource(item_features, item_encoder), self.item),
            )
        ]
        scale = options.confidence_scale
        if scale is None:
            scale = _core.compute_confidence_scale(matrix.cells, thread_count)
        self.confidence_scale_ = options.confidence_scale = scale
        block_options = _core.make_block_options(options)
        matrix_options = _core.make_full_matrix_options(options)
        metric = _core.Metric.rmse
        with observe_epochs(self, metric, callbacks) as fit_callbacks:
            fit = _core.fit_full_matrix(
                matrix.cells, block_options, matrix_options, thread_count, fit_callbacks
            )
        trained = TrainedEmbeddings.from_block_fit(fit)
        record_training(self, _core.select_solver(options).name, trained.report, metric)
        self._components = self._compose(trained.build_scorer(matrix.build_data()))
        fit_attributes(self._components, *attributes, shrinkage=_COLD_SHRINKAGE)
        self._fit_dislikes(events)
        return self

    def check_distributed_fit(self, *, sample_weight: Any = None, eval_set: Any = None) -> None:
        """Raise `ValueError` if an argument rules out a fit on a cluster."""
        reject_arguments(self, sample_weight=sample_weight, eval_set=eval_set)

    def _build_options(self, seed: int) -> _core.ImplicitOptions:
        check_choice("confidence", self.confidence, _CONFIDENCE_TRANSFORMS)
        self._check_half_life("confidence", self.confidence)
        check_choice("biases", self.biases, (True, False))
        check_choice("solver", self.solver, ("auto", "cg", "exact"))
        check_choice("early_stopping", self.early_stopping, ("auto", True, False))
        return _core.ImplicitOptions(
            rank=check_integer("n_factors", self.n_factors, 1, _core.MAX_BLOCK_RANK),
            confidence_scale=check_float_or_auto("confidence_scale", self.confidence_scale),
            penalty=check_float_or_auto("regularization", self.regularization),
            frequency_scaling=check_float("frequency_scaling", self.frequency_scaling),
            biases=bool(self.biases),
            solver=None if self.solver == "auto" else _core.ImplicitSolver[self.solver],
            cg_steps=check_integer("cg_steps", self.cg_steps, 0),
            max_sweeps=check_max_iter(self.max_iter),
            tolerance=check_float("tol", self.tol) if self.early_stopping else 0,
            seed=seed,
        )

    def _restore_components(self, data: InteractionData, state: State) -> Components:
        return self._compose(EmbeddingScorer.from_state(data, state))

    def _compose(self, scorer: EmbeddingScorer) -> Components:
        options = self._build_options(seed=0)
        options.confidence_scale = self.confidence_scale_
        fold_in_options = _core.FoldInOptions(
            *resolve_penalties(options.penalty, options.penalty, self.regularization_),
            options.biases,
            False,
            _core.make_full_matrix_options(options),
        )
        fold_in = RidgeFoldIn(scorer, fold_in_options, _CONFIDENCE_TRANSFORMS[self.confidence])
        return Components(scorer.data, scorer, fold_in)
