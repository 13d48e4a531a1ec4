"""Pairwise interaction tensor factorization, for tag recommendation."""

from typing import Any, ClassVar, cast

from numpy.typing import NDArray

from inshi._utils import read_locked
from inshi.base import InteractionSchema, Seed
from inshi.recommenders._base import INPUT_KEYS, BaseRecommender
from inshi.recommenders._embedding_mixin import TRAINING_KEYS
from inshi.recommenders._ranker_mixin import RANKER_PARAMETERS, RankerMixin
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._regression_fold_in import RegressionFoldIn
from inshi.recommenders.components._scorer import Factors
from inshi.recommenders.components._tagged_item_context import TaggedItemContext
from inshi.recommenders.training._ranking_data import RankingData
from inshi.recommenders.training._tagging_features import TaggingFeatures
from inshi.serialization import Schema, State


class PITF(RankerMixin, BaseRecommender):
    """Tags for a user and an item, by pairwise interaction tensor factorization.

    It is the factorization machine whose features are the user, the item and the tag (Rendle and
    Schmidt-Thieme 2010). It ranks tags, so a recommendation's ``item``, `item_ids_`,
    `item_factors_` and `item_features` all refer to tags. The seen tags of a query are those that
    its user gave its item.

    Parameters
    ----------
    user, item : str or int
        The id columns. By default, common names such as ``userId`` and ``Movie ID`` are found.
    tag : str or int
        The tag column. By default, common names such as ``keyword`` are found.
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
    context_ids_ : ndarray
        The items that were tagged.
    context_factors_ : ndarray of shape (tagged items, n_factors)
    """

    _component_keys = (*InteractionData.KEYS, *RegressionFoldIn.KEYS, *TaggedItemContext.KEYS)
    schema = Schema(
        "PITF",
        parameters=("user", "item", "tag", *RANKER_PARAMETERS),
        attributes=(*_component_keys, *TRAINING_KEYS, *INPUT_KEYS, "non_outcome_columns_"),
        optional=(*INPUT_KEYS, "non_outcome_columns_"),
    )

    ranked_role: ClassVar[str] = "tag"

    tag: str | int

    def __init__(
        self,
        user: str | int = "user",
        item: str | int = "item",
        tag: str | int = "tag",
        *,
        n_factors: int = 64,
        loss: str = "softmax",
        n_negatives: int | None = None,
        max_iter: int | None = None,
        regularization: float | str = "auto",
        learning_rate: float | str = "auto",
        early_stopping: bool | str = "auto",
        n_iter_no_change: int = 5,
        validation_fraction: float = 0.1,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())

    @property
    @read_locked
    def context_ids_(self) -> NDArray[Any]:
        """The id of each item that has been tagged."""
        return self._get_context().items.labels

    @property
    @read_locked
    def context_factors_(self) -> Factors:
        """The factors of the items in `context_ids_`."""
        return self._get_context().factors

    def get_interaction_schema(self) -> InteractionSchema:
        """Return the columns that the model reads, and what their values mean."""
        return InteractionSchema(
            self.user,
            self.tag,
            "weight",
            None,
            item_role="tag",
            ignored_columns=tuple(self.non_outcome_columns_),
            counts_cells=True,
            context_item=self.item,
        )

    def _get_context(self) -> TaggedItemContext:
        return cast(TaggedItemContext, self._get_components().context)

    def _build_features(self, data: RankingData) -> TaggingFeatures:
        return TaggingFeatures(data, self.item)

    def _restore_components(self, data: InteractionData, state: State) -> Components:
        scorer = EmbeddingScorer.from_state(data, state)
        fold_in = RegressionFoldIn.from_state(scorer, state)
        return Components(data, scorer, fold_in, TaggedItemContext.from_state(scorer, state))
