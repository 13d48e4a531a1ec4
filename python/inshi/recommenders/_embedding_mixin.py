"""The public attributes and methods of recommenders whose scorer is an `EmbeddingScorer`."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import read_locked, resolve_thread_count
from inshi.base import EpochRecord, Explanation, InteractionSchema, Seed, get_epoch_count
from inshi.recommenders._results import SimilarUsers
from inshi.recommenders._similarity_mixin import SimilarityMixin
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._neighbors import CosineIndex, NeighborSearch
from inshi.recommenders.components._scorer import Factors, Queries
from inshi.recommenders.rules._prepared import RuleArguments
from inshi.serialization import State

#: The stored keys that record a training run.
TRAINING_KEYS = ("solver_", "regularization_", "history_", "best_iteration_")


class EmbeddingMixin(SimilarityMixin):
    """Adds factors, neighbors and explanations to a `BaseRecommender`."""

    n_factors: int
    max_iter: int | None
    regularization: float | str
    early_stopping: bool | str
    n_jobs: int | None
    random_state: Seed
    verbose: bool | str

    solver_: str
    regularization_: dict[str, float]
    history_: list[EpochRecord]
    best_iteration_: int

    # From `BaseRecommender`.
    _components: Components
    _get_components: Callable[[], Components]
    _build_history_query: Callable[..., tuple[Queries, _core.InteractionLists]]
    get_interaction_schema: Callable[[], InteractionSchema]
    get_params: Callable[..., dict[str, Any]]

    @property
    @read_locked
    def user_factors_(self) -> Factors:
        """A read-only view of shape (users, n_factors), in the order of `user_ids_`."""
        return self._get_scorer().get_factors(Side.USERS)

    @property
    @read_locked
    def item_factors_(self) -> Factors:
        """A read-only view of shape (items, n_factors), in the order of `item_ids_`."""
        return self._get_scorer().get_factors(Side.ITEMS)

    @property
    @read_locked
    def user_biases_(self) -> NDArray[np.float32]:
        """A read-only view of shape (users,)."""
        return self._get_scorer().get_biases(Side.USERS)

    @property
    @read_locked
    def item_biases_(self) -> NDArray[np.float32]:
        """A read-only view of shape (items,)."""
        return self._get_scorer().get_biases(Side.ITEMS)

    @property
    @read_locked
    def intercept_(self) -> float:
        """A score is this, plus both biases, plus the inner product of both vectors of factors."""
        return np.float64(self._get_scorer().model.intercept)

    @property
    def n_iter_(self) -> int:
        """The number of epochs or sweeps that were run."""
        self._get_components()  # raises if the model is not fitted
        return get_epoch_count(self.history_)

    @read_locked
    def fold_in(self, history: Any) -> Factors:
        """Return the factors of an anonymous user. The model does not change.

        Parameters
        ----------
        history : item ids, a dict of their ratings, or a frame of one user's events

        Returns
        -------
        ndarray of shape (n_factors,)
        """
        scorer = self._get_scorer()
        thread_count = resolve_thread_count(self.n_jobs)
        query, items = self._build_history_query(
            history, self.get_interaction_schema(), thread_count
        )
        if len(items.items) == 0:
            raise ValueError("the model knows none of the items in the history")
        return np.asarray(scorer.compute_query_factors(query)[0])

    @read_locked
    def explain(self, user: Any, item: Any) -> Explanation:
        """Return named terms that sum to the score that `recommend` gives `item` for `user`.

        Parameters
        ----------
        user : one id, or a frame of one row with the user and any context
        item : one id

        Returns
        -------
        Explanation
            A dict, with the greatest term first. Its ``history`` has the terms of the items that
            the user interacted with, by their ids, and ``score`` is the sum.
        """
        scorer = self._get_scorer()
        data, _, fold_in, context = self._components
        schema = self.get_interaction_schema()
        thread_count = resolve_thread_count(self.n_jobs)
        users = data.users.resolve_one(user, schema.user, thread_count)
        items = data.items.resolve_one(item, schema.item, thread_count)
        item_index = int(items.indices[0])
        item_factors = scorer.get_factors(Side.ITEMS)[item_index].astype(np.float64)
        query = self._components.build_queries(users.indices, users.frame, schema)

        history_terms: dict[Any, float] = {}
        if data.interactions is not None and fold_in is not None:
            history = data.interactions.gather(users.indices)
            contributions = fold_in.get_step(Side.USERS).compute_contributions(history, item_index)
            labels = data.items.labels[history.items]
            history_terms = dict(zip(labels.tolist(), contributions.tolist(), strict=True))
        terms = {} if context is None else context.explain(users, item_factors, schema)
        inner_product = scorer.compute_query_factors(query)[0] @ item_factors
        remainder = inner_product - sum(history_terms.values()) - sum(terms.values())
        biases = {
            "intercept": self.intercept_,
            "user bias": float(scorer.get_biases(Side.USERS)[users.indices[0]]),
            f"{data.items.role} bias": float(scorer.get_biases(Side.ITEMS)[item_index]),
        }
        terms |= {name: value for name, value in biases.items() if value}
        return Explanation(terms | {"rest of the user's taste": float(remainder)}, history_terms)

    @read_locked
    def similar_users(self, users: Any, n: int = 10) -> SimilarUsers:
        """Return the n other users whose factors have the greatest cosine with each of `users`.

        Parameters
        ----------
        users : one id, a collection of ids, or a frame with a user column
            An unknown id is treated as in `similar_items`.
        n : int
        """
        return SimilarUsers(*self._list_neighbors(Side.USERS, users, n, RuleArguments()))

    @read_locked
    def ranking_vectors(self) -> tuple[Factors, Factors]:
        """Return user and item vectors whose inner products rank each user's items as scores do.

        They suit a nearest-neighbor index, and are in the order of `user_ids_` and `item_ids_`.
        """
        users = self.user_factors_
        return (
            np.column_stack([users, np.ones(len(users), np.float32)]),
            np.column_stack([self.item_factors_, self.item_biases_]),
        )

    @classmethod
    def _read_arrays(cls, state: State, archive: _core.Archive) -> State:
        return EmbeddingScorer.read_arrays(archive, has_draws=state["solver_"] == "mcmc")

    def _get_scorer(self) -> EmbeddingScorer:
        return cast(EmbeddingScorer, self._get_components().scorer)

    def _get_neighbor_search(self, side: Side) -> NeighborSearch:
        scorer = self._get_scorer()
        entities = scorer.data.get_index(side)
        return scorer.data.cache.get(
            ("neighbors", side), (side,), lambda: CosineIndex(entities, scorer.get_factors(side))
        ).find_neighbors
