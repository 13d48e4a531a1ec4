"""The `fit` of the rankers. Each model says which features make up a context."""

import abc
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from inshi import _core
from inshi._utils import (
    check_choice,
    check_float_or_auto,
    check_integer,
    copy_on_write,
    resolve_thread_count,
    with_thread_team,
)
from inshi.base import (
    Callbacks,
    InteractionSchema,
    build_stopping,
    observe_epochs,
    record_training,
    resolve_seed,
)
from inshi.data import FloatArray, as_matrix
from inshi.encoding import Encoder
from inshi.recommenders._embedding_mixin import EmbeddingMixin
from inshi.recommenders.components._cold_start import compute_implicit_weights
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._interaction_store import UNIT_VALUES, InteractionStore
from inshi.recommenders.components._regression_fold_in import RegressionFoldIn
from inshi.recommenders.components._scorer import Factors
from inshi.recommenders.training._entity_features import (
    AttributeSource,
    EntityFeatures,
    build_entity_features,
)
from inshi.recommenders.training._events import decay_events
from inshi.recommenders.training._ranking_data import (
    NO_EXAMPLES,
    ContextFeatures,
    Examples,
    RankingData,
    read_positive_events,
    read_validation_examples,
    scale_attributes,
)

#: The stored keys of the parameters that every ranker has.
RANKER_PARAMETERS = (
    "n_factors",
    "loss",
    "n_negatives",
    "max_iter",
    "regularization",
    "learning_rate",
    "early_stopping",
    "n_iter_no_change",
    "validation_fraction",
    "n_jobs",
    "random_state",
    "verbose",
)


class RankerMixin(EmbeddingMixin):
    """Trains a `BaseRecommender` on positive interactions, against sampled negatives."""

    loss: str
    n_negatives: int | None
    learning_rate: float | str
    n_iter_no_change: int
    validation_fraction: float

    # From `BaseRecommender`.
    _fit_schema: Callable[[Any], InteractionSchema]
    _fit_dislikes: Callable[[Any], None]

    @abc.abstractmethod
    def _build_features(self, data: RankingData) -> ContextFeatures: ...

    @property
    def accepts_attributes(self) -> bool:
        """Whether `fit` takes `user_features` and `item_features`."""
        return True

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
            Each row, or positive cell, is one positive interaction. A row whose outcome column,
            such as ``click``, is 0 or -1 is not. A negative ``quantity`` or cell is a return.
        user_features, item_features : frame, optional
            A row for each id, whose other columns are encoded automatically. Ids that have no
            events are scored from these. For ids numbered from 0, a matrix is also accepted.
        user_encoder, item_encoder : Encoder, optional
            The features of those frames, in place of the automatic ones. A copy is fitted.
        sample_weight : array of shape (events,), optional
            A negative weight is a return: it is subtracted from that user's weights for the item.
        eval_set : like `events`, optional
            Held-out events, evaluated after each epoch. Those of unknown ids are left out.
        callbacks : callable or list of callables
            Each receives every new record of `history_`, and may return True to stop training.
            A `Checkpoint` may be among them.

        Returns
        -------
        self
        """
        thread_count = resolve_thread_count(self.n_jobs)
        check_choice("early_stopping", self.early_stopping, ("auto", True, False))
        check_choice("loss", self.loss, _core.RankingLoss.__members__)
        schema = self._fit_schema(events)
        positives, weights = read_positive_events(events, sample_weight, schema, thread_count)
        positives, decay = decay_events(positives, schema)
        values = UNIT_VALUES if decay is None else positives.values
        if decay is not None:  # a mean of 1 keeps the strength of the penalty
            weights = (weights if len(weights) else 1) * values / values.mean()
        users, items = (
            build_entity_features(*side, nonnegative=False, thread_count=thread_count)
            for side in (
                (
                    positives.users,
                    positives.user_indices,
                    AttributeSource(user_features, user_encoder),
                    schema.user,
                ),
                (
                    positives.items,
                    positives.item_indices,
                    AttributeSource(item_features, item_encoder),
                    schema.item,
                ),
            )
        )
        if users.attributes is not None:
            attributes = scale_attributes(users.attributes.rows)
            ids = users.rows[:, attributes.shape[1] :]
            users = users._replace(rows=sparse.hstack([attributes, ids], format="csr"))
        if items.attributes is None:
            item_attributes = sparse.csr_array((len(items.entities), 0))
        else:
            item_attributes = scale_attributes(items.attributes.rows)

        training = Examples(users.event_indices, items.event_indices, positives.frame)
        validation = NO_EXAMPLES
        if eval_set is not None:
            validation = read_validation_examples(
                eval_set, users.entities, items.entities, schema, thread_count
            )
        features = self._build_features(RankingData(users, items.entities, training, validation))
        dataset = features.build_training_set(training, weights)
        validation_set = None if eval_set is None else features.build_validation_set(validation)

        metric = _core.Metric.ndcg
        options = self._build_options(features.history_block)
        stopping = build_stopping(self, metric, validation_set)
        with observe_epochs(self, metric, callbacks) as fit_callbacks:
            context_model, item_model, report = _core.fit_ranker(
                dataset, as_matrix(item_attributes), options, stopping, thread_count, fit_callbacks
            )
        self._components = _build_components(
            users, items, features, context_model.factors, item_model, values
        )
        self._components.data.decay = decay
        self._fit_basket_weights(training, thread_count)
        self._fit_dislikes(events)
        record_training(self, "sgd", report, metric)
        return self

    def _fit_basket_weights(self, examples: Examples, thread_count: int) -> None:
        """A ranker that reads baskets learns which items share them."""

    def _build_options(self, history_block: int | None) -> _core.RankerOptions:
        count = self.n_negatives
        return _core.RankerOptions(
            rank=check_integer("n_factors", self.n_factors, 1, _core.MAX_BLOCK_RANK),
            loss=_core.RankingLoss[self.loss],
            negative_count=None if count is None else check_integer("n_negatives", count, 1),
            learning_rate=check_float_or_auto("learning_rate", self.learning_rate),
            penalty=check_float_or_auto("regularization", self.regularization),
            history_block=history_block,
            seed=resolve_seed(self.random_state),
        )


def _build_components(
    users: EntityFeatures,
    items: EntityFeatures,
    features: ContextFeatures,
    feature_factors: Factors,
    item_model: _core.FmModel,
    event_values: FloatArray,
) -> Components:
    """Sum the trained features' factors into one embedding for each user and each item."""
    shape = user_count, _ = len(users.entities), len(items.entities)
    block_starts = np.cumsum([block.matrix.shape[1] for block in features.blocks[:-1]])
    block_factors = np.split(feature_factors, block_starts)
    model = _core.FmModel(sum(shape), item_model.rank)
    user_factors, item_factors = np.split(model.factors, [user_count])
    user_biases, item_biases = np.split(model.weights, [user_count])
    user_feature_factors = block_factors[0][-users.rows.shape[1] :]
    user_factors[:] = (
        user_feature_factors if users.attributes is None else users.rows @ user_feature_factors
    )
    if (block := features.history_block) is not None:
        user_factors += features.blocks[block].matrix @ block_factors[block]
    item_factors[:] = item_model.factors
    item_biases[:] = item_model.weights
    for side, factors, biases in (
        (users, user_factors, user_biases),
        (items, item_factors, item_biases),
    ):
        counts = np.bincount(side.event_indices, minlength=len(side.entities))
        side.initialize_cold_entities(counts > 0, factors, biases, compute_implicit_weights(counts))

    store = InteractionStore.from_events(
        users.event_indices, items.event_indices, event_values, shape, averages_duplicates=False
    )
    scorer = EmbeddingScorer(InteractionData(users.entities, items.entities, store), model)
    context, user_offsets = features.build_context(scorer, block_factors)
    if user_offsets.any():
        user_factors += user_offsets
    fold_in = RegressionFoldIn.from_training(scorer, user_offsets)
    return Components(scorer.data, scorer, fold_in, context)
