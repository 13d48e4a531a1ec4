"""The default recommender: a learned blend of factors, item-item weights and histories."""

import functools
import sys
from collections.abc import Iterator
from typing import Any, Self, cast

import numpy as np

from inshi import _core
from inshi._utils import (
    check_choice,
    check_float_or_auto,
    check_integer,
    copy_on_write,
    is_verbose,
    read_locked,
    resolve_thread_count,
    with_thread_team,
)
from inshi.base import Explanation, InteractionSchema, Seed, observe_epochs, resolve_seed
from inshi.data import AUTO_TIME, Frame, find_role_column, resolve_time_option
from inshi.encoding import Encoder
from inshi.recommenders._attributes import fit_attributes, read_training_attributes
from inshi.recommenders._base import INPUT_KEYS, BaseRecommender
from inshi.recommenders._similarity_mixin import SimilarityMixin
from inshi.recommenders.components._basket_weights import fit_basket_weights
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._hybrid_scorer import HybridScorer
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._interaction_store import UNIT_VALUES, InteractionStore
from inshi.recommenders.components._neighbors import (
    CosineIndex,
    NeighborSearch,
    recommend_for_single_items,
)
from inshi.recommenders.components._scorer import Queries
from inshi.recommenders.components._sequence_context import SequenceContext, read_event_columns
from inshi.recommenders.components._sequence_store import SequenceStore
from inshi.recommenders.training._entity_features import AttributeSource
from inshi.recommenders.training._ranking_data import read_positive_events
from inshi.serialization import Schema, State

_REPORT_KEYS = ("time_column_", "components_", "dropped_components_", "n_held_out_")
_NEXT_WEIGHT_KEYS = ("next_weight", "next_weight_")


class HybridRecommender(SimilarityMixin, BaseRecommender):
    """The default recommender for purchases, plays and clicks. It learns what matters in the data.

    A score is a penalized logistic regression on signals from a factor model, an item-item model,
    transitions between baskets, overall and recent popularity, and the frequency and recency of the
    user's own items. The regression is fitted on held-out events: random ones and, if there are
    times, each user's latest. Components that do not help are dropped, and the others are fitted
    again on all events.

    `predict` is exact. `recommend` scores the user's own items and each component's best, so its
    scores are those of `predict`, but it may miss an item that no component ranks highly.

    Parameters
    ----------
    user, item : str or int
        The id columns. By default, common names such as ``userId`` and ``Movie ID`` are found.
    time : str, int or None
        The time column. "auto" uses one with a common name such as ``timestamp``, if there is one.
        A user's rows of one time are a basket. Without times, the events have no order.
    basket : str or int, optional
        A column of basket ids. Without times, the baskets are in the order of their rows.
    repeats : "auto" or bool
        Recommend items that the user has already interacted with. "auto" does if 1% of the events
        repeat an item of an earlier basket.
    next_weight : "auto" or float
        With times, the weight from 0 to 1 of users' latest events in the regression. Random events
        have the rest. 1 is best at predicting the very next event, and 0 on a random split. "auto"
        is the greatest weight at which random events are ranked as well as by the best component.
    n_factors : int
        The length of each item's vector of factors. 0 leaves out the factor model, which takes most
        of the time of a fit.
    dislike : str, optional
        A column that is true for the events that are dislikes. Such an item is never recommended
        to that user, and their events for it do not count.
    n_jobs : int, optional
        The number of threads. By default, every available core.
    random_state : int or RandomState, optional
        The same seed and number of threads give the same bits.
    verbose : "auto", "log" or bool
        Show a progress bar, and then print `summary` to standard error. "auto" does so on a
        terminal. "log" writes a line every few seconds in place of the bar.

    Attributes
    ----------
    user_ids_, item_ids_ : ndarray
    components_ : dict
        The gain of each component that was kept: the log-likelihood of a
        held-out event that would be lost without it.
    dropped_components_ : list of str
        Those that were tried, and did not help.
    coef_ : dict
        For each component that was kept, the coefficient of each of its signals by name.
    repeats_ : bool
        The resolved value of `repeats`.
    next_weight_ : float
        The resolved value of `next_weight`. It is 0 if the events have no order.
    time_column_ : str or None
        The resolved value of `time`.
    n_held_out_ : int
        The number of events that the regression was fitted on.
    """

    _component_keys = (*InteractionData.KEYS, *SequenceContext.KEYS)
    schema = Schema(
        "HybridRecommender",
        parameters=(
            *("user", "item", "time", "basket", "repeats", "next_weight"),
            *("n_factors", "n_jobs", "random_state", "verbose"),
            "dislike",
        ),
        attributes=(
            *_component_keys,
            *_REPORT_KEYS,
            *INPUT_KEYS,
            "non_outcome_columns_",
            "next_weight_",
            "dislikes_",
            "basket_weights_",
        ),
        optional=(
            *INPUT_KEYS,
            "non_outcome_columns_",
            *_NEXT_WEIGHT_KEYS,
            "dislike",
            "dislikes_",
            "basket_weights_",
        ),
    )

    time: str | int | None
    basket: str | int | None
    repeats: bool | str
    next_weight: float | str
    dislike: str | None
    n_factors: int
    random_state: Seed
    verbose: bool | str

    time_column_: str | None
    components_: dict[str, float]
    dropped_components_: list[str]
    n_held_out_: int
    next_weight_: float

    def __init__(
        self,
        user: str | int = "user",
        item: str | int = "item",
        time: str | int | None = "auto",
        basket: str | int | None = None,
        *,
        repeats: bool | str = "auto",
        next_weight: float | str = "auto",
        n_factors: int = 64,
        dislike: str | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())

    @property
    def repeats_(self) -> bool:
        """Whether the model recommends items that the user has already interacted with."""
        return not self.resolve_exclude_seen(None)

    @property
    @read_locked
    def coef_(self) -> dict[str, dict[str, float]]:
        """For each component that was kept, the coefficient of each of its signals by name."""
        coefs: dict[str, dict[str, float]] = {}
        for component, signal, coef in self._get_scorer().parameters.coefs:
            if coef:
                coefs.setdefault(component, {})[signal] = coef
        return coefs

    @property
    def accepts_attributes(self) -> bool:
        """Whether `fit` takes `user_features` and `item_features`."""
        return True

    def get_interaction_schema(self) -> InteractionSchema:
        """Return the columns that the model reads, and what their values mean."""
        return InteractionSchema(
            self.user,
            self.item,
            "weight",
            None,
            ignored_columns=tuple(self.non_outcome_columns_),
            counts_cells=True,
            time=getattr(self, "time_column_", self.time),
            basket=self.basket,
            dislike=self.dislike,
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
    ) -> Self:
        """Train from scratch. If this raises, the model is unchanged.

        Parameters
        ----------
        events : frame, or sparse matrix of users × items
            Each row, or positive cell, is one interaction. A row whose outcome column, such as
            ``click``, is 0 or -1 is not. A negative ``quantity`` or cell is a return.
        user_features, item_features : frame, optional
            A row for each id, whose other columns are encoded automatically. Ids that have no
            events are scored from these. For ids numbered from 0, a matrix is also accepted.
        user_encoder, item_encoder : Encoder, optional
            The features of those frames, in place of the automatic ones. A copy is fitted.

        Returns
        -------
        self
        """
        thread_count = resolve_thread_count(self.n_jobs)
        check_choice("repeats", self.repeats, ("auto", True, False))
        has_attributes = user_features is not None or item_features is not None
        options = _core.HybridOptions(
            repeats=None if self.repeats == "auto" else bool(self.repeats),
            next_weight=check_float_or_auto("next_weight", self.next_weight),
            rank=check_integer("n_factors", self.n_factors, 0, _core.MAX_BLOCK_RANK),
            requires_factors=has_attributes,
            seed=resolve_seed(self.random_state),
        )
        if has_attributes and options.rank == 0:
            raise ValueError("user_features and item_features need factors, but n_factors is 0")
        positives, _ = read_positive_events(events, None, self._fit_schema(events), thread_count)
        users, items, user_indices, item_indices, _, frame = positives
        for index, indices in ((users, user_indices), (items, item_indices)):
            index.status[:] = np.bincount(indices, minlength=len(index)) > 0
        attributes = [
            read_training_attributes(*side, thread_count)
            for side in (
                (users, AttributeSource(user_features, user_encoder), self.user),
                (items, AttributeSource(item_features, item_encoder), self.item),
            )
        ]
        self.time_column_ = self._find_time_column(frame)
        columns = read_event_columns(item_indices, frame, self.get_interaction_schema())
        sequences = SequenceStore.from_events(user_indices, columns, len(users), thread_count)
        with observe_epochs(self, _core.Metric.ndcg, ()) as callbacks:
            fit = _core.fit_hybrid(sequences.core, len(items), options, thread_count, callbacks)

        store = InteractionStore.from_events(
            user_indices, item_indices, UNIT_VALUES, positives.shape, averages_duplicates=False
        )
        data = InteractionData(users, items, store)
        scorer = HybridScorer(data, fit.parameters, sequences)
        self._components = Components(data, scorer, None, SequenceContext(scorer, fit.repeats))
        data.basket_weights = fit_basket_weights(sequences, len(items), thread_count)
        fit_attributes(self._components, *attributes)
        self._fit_dislikes(events)
        self._record_choices(fit)
        self.file_fingerprints_ = None  # those of a previous fit
        if is_verbose(self.verbose):
            print(self.summary(), file=sys.stderr)
        return self

    def summary(self) -> str:
        """Return a description of what `fit` chose, for people to read."""
        repeats = "Repeats are recommended." if self.repeats_ else "Seen items are left out."
        lines = [f"Components, and their gains on {self.n_held_out_:,} events held out:"]
        lines += [f"  {name:<19}{gain:.3f}" for name, gain in self.components_.items()]
        lines += [f"  {name:<19}dropped" for name in self.dropped_components_]
        if self.next_weight_:
            lines.append(f"Users' latest events have a weight of {self.next_weight_:.0%}.")
        return "\n".join([*lines, repeats])

    @read_locked
    def explain(self, user: Any, item: Any) -> Explanation:
        """Return named terms that sum to the score that `recommend` gives `item` for `user`.

        Parameters
        ----------
        user, item : one id each

        Returns
        -------
        Explanation
            A dict with a term for each component, the greatest first, whose ``score`` is the sum.
            The item-item model's term is divided among the user's items that lead to `item`, in
            proportion to their weights. Its ``history`` has those parts, by the items' ids.
        """
        scorer = self._get_scorer()
        thread_count = resolve_thread_count(self.n_jobs)
        [user_index] = scorer.data.users.resolve_one(user, self.user, thread_count).indices
        [item_index] = scorer.data.items.resolve_one(item, self.item, thread_count).indices
        component_terms, items, products = scorer.get_core().explain(user_index, item_index)
        terms = {name: term for name, term in component_terms if term}
        history_terms = {}
        if total := sum(products):
            scale = terms.pop("item-item", 0) / total
            labels = scorer.data.items.labels[items].tolist()
            history_terms = {
                label: scale * product
                for label, product in zip(labels, products, strict=True)
                if product
            }
        return Explanation(terms, history_terms)

    def _get_neighbor_search(self, side: Side) -> NeighborSearch:
        scorer = self._get_scorer()
        factors = scorer.parameters.factors
        if factors.rank == 0:
            return functools.partial(recommend_for_single_items, scorer)
        return scorer.data.cache.get(
            "neighbors", (side,), lambda: CosineIndex(scorer.data.items, factors.factors)
        ).find_neighbors

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive) -> Self:
        """Create the model. A file without `next_weight` held out only one kind of event."""
        model = super().from_state({"next_weight": "auto"} | state, archive)
        model.__dict__.setdefault("next_weight_", float(model._get_scorer().parameters.is_ordered))
        return model

    @classmethod
    def _read_arrays(cls, state: State, archive: _core.Archive) -> State:
        return HybridScorer.read_arrays(archive)

    def _restore_components(self, data: InteractionData, state: State) -> Components:
        scorer = HybridScorer.from_state(data, state)
        return Components(data, scorer, None, SequenceContext(scorer, state["repeats_"]))

    def _get_scorer(self) -> HybridScorer:
        return cast(HybridScorer, self._get_components().scorer)

    def _find_time_column(self, frame: Frame | None) -> str | None:
        """Resolve `time`, and check that the events have the columns that are named."""
        if frame is None:
            if self.time not in (AUTO_TIME, None) or self.basket is not None:
                raise TypeError("time and basket name columns, so the events must be a frame")
            return None
        if self.basket is not None:
            find_role_column("basket", self.basket, frame.names)
        option = resolve_time_option(self.time, frame.names)
        return None if option is None else find_role_column("time", option, frame.names)

    def _record_choices(self, fit: _core.HybridFit) -> None:
        _, *components = fit.components  # the first is the baseline, which ranks nothing
        self.components_ = {name: report.gain for name, report in components if report.is_kept}
        self.dropped_components_ = [
            name for name, report in components if report.is_tried and not report.is_kept
        ]
        self.n_held_out_ = fit.held_out_count
        self.next_weight_ = fit.next_weight

    def _build_history_query(
        self, history: Any, schema: InteractionSchema, thread_count: int
    ) -> tuple[Queries, _core.InteractionLists]:
        if isinstance(history, Iterator):  # it is read twice
            history = list(history)
        lists = self._read_history(history, schema, thread_count)
        query = self._components.build_history_query(lists, thread_count)
        if len(lists.items):
            context = cast(SequenceContext, self._components.context)
            query = query._replace(histories=context.read_history(history, schema, thread_count))
        return query, lists
