"""Factorized personalized Markov chains, for next-basket recommendation."""

from typing import Any, Unpack, cast

import numpy as np
from scipy import sparse

from inshi import _core
from inshi._utils import check_choice, read_locked, resolve_thread_count
from inshi.base import InteractionSchema, RuleOptions, Seed
from inshi.data import NO_INDEX, IndexArray
from inshi.recommenders._base import FEEDBACK_KEYS, FEEDBACK_PARAMETERS, INPUT_KEYS, BaseRecommender
from inshi.recommenders._embedding_mixin import TRAINING_KEYS
from inshi.recommenders._ranker_mixin import RANKER_PARAMETERS, RankerMixin
from inshi.recommenders._results import Recommendations
from inshi.recommenders.components._basket_weights import fit_basket_weights
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._decay import HalfLife
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._fold_in import FoldInSolver
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._interaction_store import convert_to_lists, convert_to_matrix
from inshi.recommenders.components._last_basket_context import LastBasketContext
from inshi.recommenders.components._regression_fold_in import RegressionFoldIn
from inshi.recommenders.components._scorer import Factors, ItemFilter
from inshi.recommenders.components._sequence_context import read_event_columns
from inshi.recommenders.components._sequence_store import SequenceStore
from inshi.recommenders.rules._prepared import RuleArguments
from inshi.recommenders.training._basket_features import BasketFeatures
from inshi.recommenders.training._ranking_data import Examples, RankingData
from inshi.serialization import Schema, State


class FPMC(RankerMixin, BaseRecommender):
    """Next-basket recommendation by factorized personalized Markov chains (Rendle et al. 2010).

    It is the factorization machine whose features are the user, each of the n items of the user's
    previous basket with the value 1/n, and the item. A user's factors include the part of their
    last basket.

    Parameters
    ----------
    user, item : str or int
        The id columns. By default, common names such as ``userId`` and ``Movie ID`` are found.
    time : str, int or None
        The time column. By default, common names such as ``timestamp`` are found. A user's
        rows of one time are a basket. None takes the rows to be in order of time.
    basket : str or int, optional
        A column of basket ids. Baskets that end at one time are then ordered by their ids.
    repeats : "auto" or bool
        Recommend items that the user has already interacted with. "auto" does if 1% of the events
        repeat an item of an earlier basket.
    n_factors : int
        The length of each vector of factors.
    loss : {"softmax", "bpr", "warp"}
        How a positive item is compared with sampled negatives. Softmax is the most accurate, and
        BPR the fastest.
    n_negatives : int, optional
        The number of negatives, rounded up to a multiple of 4. By default 4 for BPR, and
        otherwise 256, or up to 512 where users repeat their choices.
    max_iter : int, optional
        The number of epochs; with early stopping, the maximum. The default depends on the data.
    regularization : "auto" or float
        λ in the penalty ``½ λ 20^¼ n^¾ ‖vector‖²`` of a user, item or feature that has n events.
    learning_rate : "auto" or float
        The initial step size of AdaGrad.
    early_stopping : "auto" or bool
        True chooses an automatic penalty, and when to stop, by the nDCG@100 of held-out events.
        Without `eval_set`, a fraction is held out, and the model is then refitted on all. "auto"
        uses fixed rules instead, and is several times faster.
    n_iter_no_change : int
        The number of epochs without improvement that ends training.
    validation_fraction : float
        The fraction of the events to hold out.
    half_life : float, str or timedelta, optional
        An event's weight halves for each such period before the latest event, in `fit` and in
        `update`. It is a duration such as "30d", or a number in the units of a numeric time column.
    dislike : str, optional
        A column that is true for the events that are dislikes. Such an item is never recommended
        to that user, and similar items score lower.
    n_jobs : int, optional
        The number of threads. By default, every available core.
    random_state : int or RandomState, optional
        The same seed and number of threads give the same bits.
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
        Each epoch's ``epoch``, ``train_loss`` and any ``validation_ndcg``.
    n_iter_, best_iteration_ : int
    regularization_ : dict
        The automatic penalty of a typical bias (``"linear"``) and vector (``"factors"``).
    solver_ : str
    repeats_ : bool
        The resolved value of `repeats`.
    last_item_factors_ : ndarray of shape (items, n_factors)
        What each item adds to a user's factors if it is the entire last basket.
    """

    _component_keys = (*InteractionData.KEYS, *RegressionFoldIn.KEYS, *LastBasketContext.KEYS)
    schema = Schema(
        "FPMC",
        parameters=(
            "user",
            "item",
            "time",
            "basket",
            "repeats",
            *RANKER_PARAMETERS,
            *FEEDBACK_PARAMETERS,
        ),
        attributes=(
            *_component_keys,
            *TRAINING_KEYS,
            *INPUT_KEYS,
            "non_outcome_columns_",
            *FEEDBACK_KEYS,
            "basket_weights_",
        ),
        optional=(
            *INPUT_KEYS,
            "non_outcome_columns_",
            *FEEDBACK_PARAMETERS,
            *FEEDBACK_KEYS,
            "basket_weights_",
        ),
    )

    time: str | int | None
    basket: str | int | None
    repeats: bool | str
    half_life: HalfLife
    dislike: str | None

    def __init__(
        self,
        user: str | int = "user",
        item: str | int = "item",
        time: str | int | None = "time",
        basket: str | int | None = None,
        *,
        repeats: bool | str = "auto",
        n_factors: int = 128,
        loss: str = "softmax",
        n_negatives: int | None = None,
        max_iter: int | None = None,
        regularization: float | str = "auto",
        learning_rate: float | str = "auto",
        early_stopping: bool | str = "auto",
        n_iter_no_change: int = 5,
        validation_fraction: float = 0.1,
        half_life: HalfLife = None,
        dislike: str | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())

    @property
    def repeats_(self) -> bool:
        """Whether the model recommends items that the user has already interacted with."""
        return self._get_context().recommends_repeats

    @property
    @read_locked
    def last_item_factors_(self) -> Factors:
        """What each item adds to a user's factors if it is the entire last basket."""
        return self._get_context().factors

    def get_interaction_schema(self) -> InteractionSchema:
        """Return the columns that the model reads, and what their values mean."""
        return InteractionSchema(
            self.user,
            self.item,
            "weight",
            None,
            ignored_columns=tuple(self.non_outcome_columns_),
            counts_cells=True,
            time=self.time,
            basket=self.basket,
            half_life=self.half_life,
            dislike=self.dislike,
        )

    @read_locked
    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        basket: Any = None,
        history: Any = None,
        exclude_seen: bool | None = None,
        only_seen: bool = False,
        **rules: Unpack[RuleOptions],
    ) -> Recommendations:
        """Return the top n items for each user's next basket.

        Parameters
        ----------
        users, n, exclude_seen, only_seen, **rules
            As in `BiasedMF.recommend`.
        basket : item ids, optional
            Replaces the last basket of each of `users` or, without them, of an anonymous user. Its
            items count as seen.
        history : item ids, or a frame of one user's events, optional
            As in `BiasedMF.recommend`. Its last basket is its last item, or those of its last time.

        Returns
        -------
        Recommendations
        """
        if basket is None:
            return super().recommend(
                users, n, history=history, exclude_seen=exclude_seen, only_seen=only_seen, **rules
            )
        if history is not None:
            raise ValueError("pass basket or history, not both")
        context = self._get_context()
        data = context.data
        schema = self.get_interaction_schema()
        thread_count = resolve_thread_count(self.n_jobs)
        needs_seen = self._needs_seen_items(exclude_seen, only_seen)
        items = data.items.resolve(basket, self.item, thread_count).indices
        items = np.unique(items[items != NO_INDEX])
        resolved = data.users.resolve(users, self.user, thread_count)
        indices = None if users is None else resolved.indices

        fold_in = cast(FoldInSolver, self._components.fold_in)
        basket_list = self._read_history(basket, schema, thread_count)
        queries = context.build_basket_queries(
            indices, items, fold_in.embed_history(basket_list, thread_count)
        )
        if users is None:
            resolved = resolved._replace(indices=queries.users)
        seen = None
        if needs_seen:
            seen = basket_list if indices is None else _append_basket(data, indices, items)
        item_filter = self._apply_rules(
            ItemFilter(seen, only_seen), RuleArguments(**rules), resolved.ids
        )
        return self._build_recommendations(resolved, queries, item_filter, n, thread_count)

    def _get_context(self) -> LastBasketContext:
        return cast(LastBasketContext, self._get_components().context)

    def _build_features(self, data: RankingData) -> BasketFeatures:
        check_choice("repeats", self.repeats, ("auto", True, False))
        repeats = None if self.repeats == "auto" else bool(self.repeats)
        return BasketFeatures(data, self.get_interaction_schema(), repeats)

    def _fit_basket_weights(self, examples: Examples, thread_count: int) -> None:
        data = self._components.data
        columns = read_event_columns(examples.items, examples.frame, self.get_interaction_schema())
        sequences = SequenceStore.from_events(
            examples.users, columns, len(data.users), thread_count
        )
        data.basket_weights = fit_basket_weights(sequences, len(data.items), thread_count)

    def _restore_components(self, data: InteractionData, state: State) -> Components:
        scorer = EmbeddingScorer.from_state(data, state)
        fold_in = RegressionFoldIn.from_state(scorer, state)
        return Components(data, scorer, fold_in, LastBasketContext.from_state(scorer, state))


def _append_basket(
    data: InteractionData, users: IndexArray, items: IndexArray
) -> _core.InteractionLists:
    """Return each user's seen items together with the distinct, ascending `items`."""
    seen = convert_to_matrix(data.gather_seen_items(users), len(data.items), binary=True)
    offsets = len(items) * np.arange(len(users) + 1)
    cells = np.ones(offsets[-1], np.float32), np.tile(items, len(users)), offsets
    return convert_to_lists(seen + sparse.csr_array(cells, seen.shape))
