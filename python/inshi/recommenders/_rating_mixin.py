"""The `fit` and `predict` of rating models, which are FMs over user and item features."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from inshi import _core
from inshi._utils import (
    Parameter,
    ParameterError,
    check_choice,
    check_float,
    check_float_or_auto,
    check_integer,
    copy_on_write,
    read_locked,
    resolve_thread_count,
    with_thread_team,
)
from inshi.base import (
    Callbacks,
    DistributedInteractions,
    IndexedEvents,
    InteractionSchema,
    build_stopping,
    check_has_draws,
    compute_range,
    observe_epochs,
    record_training,
    resolve_metric,
    resolve_seed,
    score_ratings,
)
from inshi.data import NO_INDEX, FloatArray, IndexArray, all_true
from inshi.encoding import Encoder
from inshi.recommenders._embedding_mixin import EmbeddingMixin
from inshi.recommenders._rating_range import check_ratings_vary, compute_rating_limits
from inshi.recommenders._rating_uncertainty import compute_standard_deviations
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._entity_index import Status
from inshi.recommenders.components._events import Events
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._ridge_fold_in import RidgeFoldIn, resolve_penalties
from inshi.recommenders.components._scorer import Queries, Scores
from inshi.recommenders.training._distributed import reject_arguments
from inshi.recommenders.training._engines import TrainedEmbeddings, train_ratings
from inshi.recommenders.training._entity_features import (
    AttributeSource,
    EntityFeatures,
    build_entity_features,
)
from inshi.recommenders.training._events import read_events
from inshi.recommenders.training._interaction_matrix import InteractionMatrix
from inshi.recommenders.training._rating_data import (
    RatingData,
    RatingRows,
    group_ratings,
    read_validation_ratings,
    summarize_ratings,
)
from inshi.serialization import State

#: The stored keys of the parameters that every rating model has.
RATING_PARAMETERS = (
    "user",
    "item",
    "rating",
    "n_factors",
    "max_iter",
    "regularization",
    "early_stopping",
    "n_iter_no_change",
    "validation_fraction",
    "n_jobs",
    "random_state",
    "verbose",
)

_METRICS = (_core.Metric.rmse, _core.Metric.mae)


class RatingMixin(EmbeddingMixin):
    """Trains a `BaseRecommender` on ratings by least squares.

    The class attributes are the values for a model that lacks that parameter.
    """

    _is_nonnegative: ClassVar[bool] = False

    user: str | int
    item: str | int
    rating: str | int
    solver: str = "als"
    biases: bool = True
    missing: str = "ignore"
    bias_regularization: float | str | None = None
    learning_rate: float | str = "auto"
    n_draws: int | None = None
    n_iter_no_change: int
    validation_fraction: float
    tol: float = 0

    rating_range_: list[float]

    # From `BaseRecommender`.
    _read_interaction_matrix: Callable[..., InteractionMatrix]
    index_events: Callable[[Any], IndexedEvents]
    index_pairs: Callable[[Any], tuple[IndexArray, IndexArray]]

    def _add_user_features(self, users: EntityFeatures, items: EntityFeatures) -> EntityFeatures:
        """Return `users` with the features that the model has beside ids and attributes."""
        return users

    @property
    def accepts_attributes(self) -> bool:
        """Whether `fit` takes `user_features` and `item_features`, with the current parameters."""
        return self.missing != "zero"

    def get_interaction_schema(self) -> InteractionSchema:
        """Return the columns that the model reads, and what their values mean."""
        return InteractionSchema(
            self.user,
            self.item,
            "rating",
            self.rating,
            is_signed=not self._is_nonnegative,
            averages_duplicates=self.missing != "zero",
        )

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
        sample_weight: ArrayLike | None = None,
        eval_set: Any = None,
        callbacks: Callbacks = (),
    ) -> Self:
        """Train from scratch. If this raises, the model is unchanged.

        Parameters
        ----------
        events : frame, or sparse matrix of users × items
            Each row, or stored cell, is one rating.
        user_features, item_features : frame, optional
            A row for each id, whose other columns are encoded automatically. Ids that have no
            ratings are scored from these. For ids numbered from 0, a matrix is also accepted.
        user_encoder, item_encoder : Encoder, optional
            The features of those frames, in place of the automatic ones. A copy is fitted.
        sample_weight : array of shape (events,), optional
        eval_set : like `events`, optional
            Held-out ratings, evaluated after each epoch. Those of unknown ids are left out.
        callbacks : callable or list of callables
            Each receives every new record of `history_`, and may return True to stop training.
            A `Checkpoint` may be among them.

        Returns
        -------
        self
        """
        self._check_arguments(
            user_features, item_features, user_encoder, item_encoder, sample_weight, eval_set
        )
        if is_distributed := isinstance(events, DistributedInteractions):
            self.check_distributed_fit(eval_set=eval_set)
            reject_arguments(
                self,
                user_features=user_features,
                item_features=item_features,
                sample_weight=sample_weight,  # the source carries its own
            )
        options = self._build_options(resolve_seed(self.random_state))
        if self.missing == "zero":
            self._fit_full_matrix(events, options, callbacks)
            return self

        if is_distributed:
            fraction = check_float("validation_fraction", self.validation_fraction)
            fraction = fraction if self.early_stopping and eval_set is None else 0
            data = group_ratings(events, self.get_interaction_schema(), fraction, options.seed)
        else:
            data = self._read_ratings(
                events,
                AttributeSource(user_features, user_encoder),
                AttributeSource(item_features, item_encoder),
                sample_weight,
            )
        self._fit_ratings(data, options, eval_set, callbacks)
        return self

    def check_distributed_fit(self, *, sample_weight: Any = None, eval_set: Any = None) -> None:
        """Raise `ValueError` if the parameters, or an argument, rule out a fit on a cluster."""
        self._check_arguments()
        if self.solver not in ("auto", "als"):
            raise ValueError(
                f"on a cluster the solver must be als or auto, not {self.solver}: only its sweeps "
                "are divided among workers"
            )
        if check_float_or_auto("learning_rate", self.learning_rate) is not None:
            raise ValueError(
                f"learning_rate is for SGD, and on a cluster {type(self).__name__} is fitted by ALS"
            )
        if self.missing == "zero":
            reject_arguments(self, sample_weight=sample_weight, eval_set=eval_set)

    @overload
    def predict(
        self, pairs: Any, *, clip: bool = ..., return_std: Literal[False] = ...
    ) -> Scores: ...
    @overload
    def predict(
        self, pairs: Any, *, clip: bool = ..., return_std: Literal[True]
    ) -> tuple[Scores, Scores]: ...

    @read_locked
    def predict(
        self, pairs: Any, *, clip: bool = True, return_std: bool = False
    ) -> Scores | tuple[Scores, Scores]:
        """Return the predicted rating of each pair.

        An unknown user gets the mean rating of the known users, and an unknown item that of the
        known items.

        Parameters
        ----------
        pairs : frame, array of shape (pairs, 2), or sparse matrix
            Users and items. A matrix stands for its stored cells, in the order of ``tocoo()``.
        clip : bool
            Keep the predictions within the range of the training ratings.
        return_std : bool
            Also return each rating's standard deviation, including the noise. It needs MCMC.

        Returns
        -------
        ratings : ndarray of shape (pairs,)
        standard_deviations : ndarray of shape (pairs,)
            Only with `return_std`.
        """
        scorer = self._get_scorer()
        thread_count = resolve_thread_count(self.n_jobs)
        users, items = self.index_pairs(pairs)
        ratings = scorer.score_pairs(Queries(users), items, thread_count)
        if clip:
            np.clip(ratings, self.rating_range_[0], self.rating_range_[1], out=ratings)
        if not return_std:
            return ratings
        check_has_draws(self.solver_)
        return ratings, compute_standard_deviations(scorer, users, items, thread_count)

    @read_locked
    def score(self, events: Any, y: None = None) -> float:
        """Return minus the RMSE of held-out `events`, for scikit-learn's searches."""
        return score_ratings(self.index_events(events), self.predict(events))

    def _check_arguments(self, *row_arguments: Any) -> None:
        """`row_arguments` are those of `fit` that only a model of individual ratings takes."""
        check_choice("missing", self.missing, ("ignore", "zero"))
        check_choice("solver", self.solver, ("auto", "als", "mcmc", "sgd"))
        if self.missing == "zero" and (
            self.solver == "sgd" or any(argument is not None for argument in row_arguments)
        ):
            raise ParameterError(
                t"{Parameter('missing', 'zero')} fits every cell with equal weight, by ALS or "
                t"MCMC: it takes no attributes, sample_weight or {Parameter('eval_set')}"
            )

    def _build_options(self, seed: int) -> _core.RatingOptions:
        check_choice("biases", self.biases, (True, False))
        max_rank = _core.MAX_BLOCK_RANK if self._is_nonnegative else _core.MAX_RANK
        bias_penalty = penalty = check_float_or_auto("regularization", self.regularization)
        if self.bias_regularization is not None:
            bias_penalty = check_float_or_auto("bias_regularization", self.bias_regularization)
        return _core.RatingOptions(
            rank=check_integer("n_factors", self.n_factors, 0 if self.biases else 1, max_rank),
            solver=None if self.solver == "auto" else _core.SolverType[self.solver],
            biases=bool(self.biases),
            nonnegative=self._is_nonnegative,
            missing_as_zero=self.missing == "zero",
            penalty=penalty,
            bias_penalty=bias_penalty,
            learning_rate=check_float_or_auto("learning_rate", self.learning_rate),
            draw_count=None if self.n_draws is None else check_integer("n_draws", self.n_draws, 1),
            tolerance=check_float("tol", self.tol),
            seed=seed,
        )

    def _build_full_matrix_options(self, options: _core.RatingOptions) -> _core.FullMatrixOptions:
        return _core.make_full_matrix_options(
            options, build_stopping(self, _core.Metric.rmse, None)
        )

    def _read_ratings(
        self,
        source: Any,
        user_source: AttributeSource,
        item_source: AttributeSource,
        sample_weight: Any,
    ) -> RatingData:
        thread_count = resolve_thread_count(self.n_jobs)
        events = read_events(source, self.get_interaction_schema(), thread_count)
        users, items = (
            build_entity_features(
                *side, nonnegative=self._is_nonnegative, thread_count=thread_count
            )
            for side in (
                (events.users, events.user_indices, user_source, self.user),
                (events.items, events.item_indices, item_source, self.item),
            )
        )
        users = self._add_user_features(users, items)
        return summarize_ratings(users, items, events.values, sample_weight, thread_count)

    def _fit_ratings(
        self, data: RatingData, options: _core.RatingOptions, eval_set: Any, callbacks: Callbacks
    ) -> None:
        """Fit the observed ratings. Absent pairs are left out."""
        thread_count = resolve_thread_count(self.n_jobs)
        check_ratings_vary(data.rating_range, int(data.counts[0].sum()))
        metric = resolve_metric(self.early_stopping, _METRICS)
        solver = _core.SolverType.als  # the only one whose sweeps can be distributed
        if isinstance(data.rows, RatingRows):
            dataset = data.rows.build_dataset(thread_count)
            stopping = build_stopping(self, metric, None)
            solver = _core.select_solver(dataset, options, stopping, thread_count)
        validation = None
        if eval_set is not None:
            schema = self.get_interaction_schema()
            rows = read_validation_ratings(eval_set, data, schema, thread_count)
            validation = rows.build_dataset(
                thread_count, materialize=solver is _core.SolverType.sgd
            )
        stopping = build_stopping(self, metric, validation)
        with observe_epochs(self, metric, callbacks) as fit_callbacks:
            trained = train_ratings(data, options, solver, stopping, fit_callbacks, thread_count)

        sides = data.users, data.items
        factors = np.split(trained.model.factors, [len(data.users.entities)])
        biases = np.split(trained.model.weights, [len(data.users.entities)])
        for side, counts, side_factors, side_biases in zip(
            sides, data.counts, factors, biases, strict=True
        ):
            side.entities.mean_weights = _core.compute_mean_weights(options, counts)
            side.initialize_cold_entities(
                counts > 0,
                side_factors,
                side_biases,
                side.entities.mean_weights,
                nonnegative=self._is_nonnegative,
            )
        self.rating_range_ = data.rating_range
        record_training(self, solver.name, trained.report, metric)
        fitted = InteractionData(data.users.entities, data.items.entities, data.collect_history())
        self._components = self._compose(trained.build_scorer(fitted))

    def _fit_full_matrix(
        self, events: Any, options: _core.RatingOptions, callbacks: Callbacks
    ) -> None:
        """Fit every cell of the matrix. Absent pairs are zeros."""
        thread_count = resolve_thread_count(self.n_jobs)
        solver = _core.select_solver(options)
        check_choice("early_stopping", self.early_stopping, ("auto", True, False))
        block_options = _core.make_block_options(options, solver, np.empty(0, np.int32))
        matrix_options = self._build_full_matrix_options(options)
        matrix = self._read_interaction_matrix(events)
        for entities in (matrix.users, matrix.items):
            entities.status[:] = Status.TRAINED  # an empty row is a row of zeros
        metric = _core.Metric.rmse
        with observe_epochs(self, metric, callbacks) as fit_callbacks:
            fit = _core.fit_full_matrix(
                matrix.cells, block_options, matrix_options, thread_count, fit_callbacks
            )
        trained = TrainedEmbeddings.from_block_fit(fit)
        self.rating_range_ = matrix.compute_value_range()
        record_training(self, solver.name, trained.report, metric)
        self._components = self._compose(trained.build_scorer(matrix.build_data()))

    def _restore_components(self, data: InteractionData, state: State) -> Components:
        return self._compose(EmbeddingScorer.from_state(data, state))

    def _compose(self, scorer: EmbeddingScorer) -> Components:
        options = self._build_options(seed=0)
        fold_in_options = _core.FoldInOptions(
            *resolve_penalties(options.bias_penalty, options.penalty, self.regularization_),
            options.biases,
            options.nonnegative,
            self._build_full_matrix_options(options) if options.missing_as_zero else None,
        )
        return Components(scorer.data, scorer, RidgeFoldIn(scorer, fold_in_options))

    def _get_default_value(self) -> float:
        """An item that a history lists without a rating gets the highest one."""
        return 1 if self.missing == "zero" else self.rating_range_[1]

    def _check_values(self, values: FloatArray, events: Events | None = None) -> None:
        """Reject a rating that is far outside the training range."""
        fitted_minimum, fitted_maximum = self.rating_range_
        minimum, maximum = compute_range(values)
        if self.missing == "zero" or (fitted_minimum <= minimum and maximum <= fitted_maximum):
            return
        data, scorer, _, _ = self._components
        unknown = np.full(1, NO_INDEX, np.int32)
        mean_rating = scorer.score_pairs(Queries(unknown), unknown, 1).item()
        rating_count = data.get_popularity().sum() * len(data.users)
        lower, upper = compute_rating_limits(
            fitted_minimum, fitted_maximum, mean_rating, rating_count
        )
        is_accepted = (lower < values) & (values < upper)
        if all_true(is_accepted):
            return
        row = int(is_accepted.argmin())
        location = f"row {row}"
        if events is not None and events.frame is None:
            user = events.users.labels[events.user_indices[row]]
            location = f"row {user}, column {events.items.labels[events.item_indices[row]]}"
        raise ValueError(
            f"the rating {values[row]:g} at {location} is far outside the training range, "
            f"{fitted_minimum:g} to {fitted_maximum:g}: correct it, or fit again if the scale has "
            "changed"
        )
