"""A factorization machine that ranks items in a context."""

from collections.abc import Sequence
from typing import cast

from inshi._utils import check_choice, read_locked
from inshi.base import InteractionSchema, Seed
from inshi.encoding import Feature
from inshi.recommenders._base import FEEDBACK_KEYS, FEEDBACK_PARAMETERS, INPUT_KEYS, BaseRecommender
from inshi.recommenders._embedding_mixin import TRAINING_KEYS
from inshi.recommenders._feedback_mixin import FeedbackMixin
from inshi.recommenders._ranker_mixin import RANKER_PARAMETERS, RankerMixin
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._decay import HalfLife
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._encoded_context import EncodedContext
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._regression_fold_in import RegressionFoldIn
from inshi.recommenders.components._scorer import Factors
from inshi.recommenders.training._encoded_features import (
    EncodedFeatures,
    fit_context_encoder,
    get_column_name,
)
from inshi.recommenders.training._ranking_data import RankingData
from inshi.serialization import Schema, State


class FMRanker(FeedbackMixin, RankerMixin, BaseRecommender):
    """A factorization machine that ranks items, trained on clicks, plays or purchases.

    Its features are the user, any context, the item, and any attributes of both. A user's factors
    include the parts of their attributes, of any history and of the mean context. Only the
    differences between one context's scores are meaningful.

    Parameters
    ----------
    user, item : str or int
        The id columns. By default, common names such as ``userId`` and ``Movie ID`` are found.
    context : list of str or features, optional
        Columns of the events that are known before the interaction, such as the device or the hour.
        A name is encoded automatically, and a feature such as ``inshi.Bins("hour")`` as it says.
    history : bool
        Add a feature for each item that the user interacted with. An event's own item is left out.
    n_factors : int
        The length of each vector of factors.
    loss : {"softmax", "bpr", "warp"}
        How a positive item is compared with sampled negatives. Softmax is the most accurate, and
        BPR the fastest.
    n_negatives : int, optional
        The number of negatives, rounded up to a multiple of 4. By default 256, and 4 for BPR.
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
    encoder_ : Encoder or None
        The encoder of the context.
    context_factors_ : ndarray of shape (encoded context columns, n_factors)
    """

    _component_keys = (*InteractionData.KEYS, *RegressionFoldIn.KEYS, *EncodedContext.KEYS)
    schema = Schema(
        "FMRanker",
        parameters=(
            "user",
            "item",
            "context",
            "history",
            *RANKER_PARAMETERS,
            "time",
            *FEEDBACK_PARAMETERS,
        ),
        attributes=(
            *_component_keys,
            *TRAINING_KEYS,
            *INPUT_KEYS,
            "non_outcome_columns_",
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

    context: Sequence[str | Feature] | None
    history: bool

    def __init__(
        self,
        user: str | int = "user",
        item: str | int = "item",
        *,
        context: Sequence[str | Feature] | None = None,
        history: bool = False,
        n_factors: int = 64,
        loss: str = "softmax",
        n_negatives: int | None = None,
        max_iter: int | None = None,
        regularization: float | str = "auto",
        learning_rate: float | str = "auto",
        early_stopping: bool | str = "auto",
        n_iter_no_change: int = 5,
        validation_fraction: float = 0.1,
        time: str | int = "time",
        half_life: HalfLife = None,
        dislike: str | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())

    @property
    @read_locked
    def context_factors_(self) -> Factors:
        """The factors of each column that `encoder_` outputs."""
        return cast(EncodedContext, self._get_components().context).factors

    def get_interaction_schema(self) -> InteractionSchema:
        """Return the columns that the model reads, and what their values mean."""
        context = tuple(map(get_column_name, self._list_context()))
        return self._build_implicit_schema(None, ignored_columns=context, counts_cells=True)

    def _list_context(self) -> list[str | Feature]:
        if self.context is None:
            return []
        return [self.context] if isinstance(self.context, str | Feature) else list(self.context)

    def _build_features(self, data: RankingData) -> EncodedFeatures:
        check_choice("history", self.history, (True, False))
        encoder = fit_context_encoder(self._list_context(), data)
        return EncodedFeatures(data, encoder, include_history=bool(self.history))

    def _restore_components(self, data: InteractionData, state: State) -> Components:
        scorer = EmbeddingScorer.from_state(data, state)
        fold_in = RegressionFoldIn.from_state(scorer, state)
        return Components(data, scorer, fold_in, EncodedContext.from_state(scorer, state))
