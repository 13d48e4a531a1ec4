"""What `EASE` and `SLIM` share."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import (
    check_choice,
    check_float_or_auto,
    check_integer,
    copy_on_write,
    read_locked,
    resolve_thread_count,
    with_thread_team,
)
from inshi.base import Explanation, InteractionSchema, Seed, resolve_seed
from inshi.recommenders._base import INPUT_KEYS
from inshi.recommenders._feedback_mixin import FeedbackMixin
from inshi.recommenders._similarity_mixin import SimilarityMixin
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._item_item_scorer import ItemItemScorer
from inshi.recommenders.components._neighbors import NeighborSearch, recommend_for_single_items
from inshi.recommenders.training._interaction_matrix import InteractionMatrix
from inshi.serialization import State

#: The stored keys of both models.
ITEM_ITEM_PARAMETERS = (
    "user",
    "item",
    "weight",
    "regularization",
    "n_neighbors",
    "relative_regularization",
    "degree_exponent",
    "popularity_exponent",
    "weight_transform",
    "tol",
    "n_jobs",
    "random_state",
    "verbose",
)
ITEM_ITEM_ATTRIBUTES = (
    *InteractionData.KEYS,
    *INPUT_KEYS,
    "non_outcome_columns_",
    "regularization_",
    "n_neighbors_",
    "relative_regularization_",
    "degree_exponent_",
    "popularity_exponent_",
)


class ItemItemMixin(FeedbackMixin, SimilarityMixin):
    """Makes a `BaseRecommender` a regression of each item on the others."""

    _is_nonnegative: ClassVar[bool]
    #: The field of `_core.ItemItemOptions` for each parameter that is "auto" or a float. The
    #: resolved value is the attribute of the parameter's name, with a trailing underscore.
    _option_fields: ClassVar[dict[str, str]] = {
        "regularization": "penalty",
        "relative_regularization": "relative_penalty",
        "degree_exponent": "degree_exponent",
        "popularity_exponent": "popularity_exponent",
    }

    weight: str | int | None
    n_neighbors: int | str | None
    weight_transform: str
    tol: float | str
    random_state: Seed
    n_neighbors_: int | None

    # From `BaseRecommender`.
    user: str | int
    item: str | int
    n_jobs: int | None
    non_outcome_columns_: Sequence[str]
    file_fingerprints_: NDArray[np.int64] | None
    _components: Components
    _get_components: Callable[[], Components]
    _read_interaction_matrix: Callable[..., InteractionMatrix]
    _fit_dislikes: Callable[[Any], None]

    @property
    @read_locked
    def item_weights_(self) -> NDArray[np.float32] | sparse.csr_array:
        """The weight from each item (a row) to each other item, in the order of `item_ids_`."""
        return self._get_scorer().convert_to_matrix()

    def get_interaction_schema(self) -> InteractionSchema:
        """Return the columns that the model reads, and what their values mean."""
        return self._build_implicit_schema(self.weight)

    @copy_on_write
    @with_thread_team
    def fit(self, events: Any) -> Self:
        """Train from scratch. If this raises, the model is unchanged.

        Parameters
        ----------
        events : frame, or sparse matrix of users × items

        Returns
        -------
        self
        """
        options = self._build_options()
        data = self._read_interaction_matrix(events).build_data()
        interactions = data.require_interactions("be fitted").gather_all()
        weights, options = _core.fit_item_item(
            interactions, len(data.items), options, resolve_thread_count(self.n_jobs)
        )
        for name, field in self._option_fields.items():
            setattr(self, f"{name}_", getattr(options, field))
        is_exact = options.neighbor_count == _core.ALL_NEIGHBORS
        self.n_neighbors_ = None if is_exact else options.neighbor_count
        self._components = self._restore_components(data, {"item_weights": weights})
        self._fit_dislikes(events)
        self.file_fingerprints_ = None  # those of a previous fit
        return self

    @read_locked
    def explain(self, user: Any, item: Any) -> Explanation:
        """Return named terms that sum to the score that `recommend` gives `item` for `user`.

        Parameters
        ----------
        user, item : one id

        Returns
        -------
        Explanation
            A dict, with the greatest term first. Its ``history`` has the terms of the items that
            the user interacted with, by their ids, and ``score`` is the sum. Each dislike has a
            term too. ``"popularity"`` is at most 10⁻⁶, and breaks ties.
        """
        scorer = self._get_scorer()
        data = scorer.data
        thread_count = resolve_thread_count(self.n_jobs)
        users = data.users.resolve_one(user, self.user, thread_count)
        items = data.items.resolve_one(item, self.item, thread_count)
        item_index = int(items.indices[0])
        history = data.require_interactions("explain a score").gather(users.indices)
        labels = data.items.labels[history.items].tolist()
        history_terms = dict(zip(labels, scorer.compute_terms(history, item_index), strict=True))
        terms = {"popularity": float(scorer.weights.biases[item_index])}
        if data.dislikes is not None:
            dislikes = data.dislikes.gather(users.indices)
            weights = scorer.compute_terms(dislikes, item_index)
            for label, weight in zip(data.items.labels[dislikes.items], weights, strict=True):
                terms[f"disliked {label}"] = _core.DISLIKE_INPUT * weight
        return Explanation(terms, history_terms)

    def _get_neighbor_search(self, side: Side) -> NeighborSearch:
        return functools.partial(recommend_for_single_items, self._get_scorer())

    def _get_scorer(self) -> ItemItemScorer:
        return cast(ItemItemScorer, self._get_components().scorer)

    def _build_options(self) -> _core.ItemItemOptions:
        check_choice("weight_transform", self.weight_transform, _core.InputTransform.__members__)
        self._check_half_life("weight_transform", self.weight_transform)
        neighbor_count: int | None = None
        if self.n_neighbors is None:
            neighbor_count = _core.ALL_NEIGHBORS
        elif not isinstance(self.n_neighbors, str):
            neighbor_count = check_integer("n_neighbors", self.n_neighbors, 1)
        elif self.n_neighbors != "auto":
            raise ValueError(
                f"n_neighbors must be an integer, None or 'auto', got {self.n_neighbors!r}"
            )
        numbers: dict[str, Any] = {
            field: check_float_or_auto(name, getattr(self, name))
            for name, field in self._option_fields.items()
        }
        return _core.ItemItemOptions(
            nonnegative=self._is_nonnegative,
            neighbor_count=neighbor_count,
            tolerance=check_float_or_auto("tol", self.tol),
            transform=_core.InputTransform[self.weight_transform],
            seed=resolve_seed(self.random_state),
            **numbers,
        )

    @classmethod
    def _read_arrays(cls, state: State, archive: _core.Archive) -> State:
        return {"item_weights": _core.ItemWeights.read(archive)}

    def _restore_components(self, data: InteractionData, state: State) -> Components:
        weights = state["item_weights"]
        numbers: dict[str, Any] = {"l1_penalty": 0.0} | {
            field: getattr(self, f"{name}_") for name, field in self._option_fields.items()
        }
        options = _core.ItemItemOptions(
            nonnegative=self._is_nonnegative,
            neighbor_count=self.n_neighbors_ or _core.ALL_NEIGHBORS,
            transform=weights.transform,
            **numbers,
        )
        return Components(data, ItemItemScorer(data, weights, options))
