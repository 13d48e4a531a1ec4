"""The non-personalized baseline."""

from typing import Any, Self

from inshi._utils import copy_on_write
from inshi.base import InteractionSchema
from inshi.recommenders._base import FEEDBACK_KEYS, FEEDBACK_PARAMETERS, INPUT_KEYS, BaseRecommender
from inshi.recommenders._feedback_mixin import FeedbackMixin
from inshi.recommenders.components._components import Components
from inshi.recommenders.components._decay import HalfLife
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._popularity_scorer import PopularityScorer
from inshi.serialization import Schema, State


class Popularity(FeedbackMixin, BaseRecommender):
    """Recommends the items that the most users interacted with.

    An item's score is the fraction of the users who interacted with it, whoever the query's user
    is. It is the baseline that a personalized model must beat.

    Parameters
    ----------
    user, item : str or int
        The id columns. By default, common names such as ``userId`` and ``Movie ID`` are found.
    time : str or int
        The time column, which only `half_life` reads. By default, common names are found.
    half_life : float, str or timedelta, optional
        An event's weight halves for each such period before the latest event, in `fit` and in
        `update`. It is a duration such as "30d", or a number in the units of a numeric time column.
    dislike : str, optional
        A column that is true for the events that are dislikes. Such an item is never recommended
        to that user, and their events for it do not count.
    n_jobs : int, optional
        The number of threads. By default, every available core.
    verbose : "auto", "log" or bool
        False silences the messages of ``inshi fit``. `fit` itself has no progress to show.

    Attributes
    ----------
    user_ids_, item_ids_ : ndarray
    """

    schema = Schema(
        "Popularity",
        parameters=("user", "item", "n_jobs", "verbose", "time", *FEEDBACK_PARAMETERS),
        attributes=(*InteractionData.KEYS, *INPUT_KEYS, "non_outcome_columns_", *FEEDBACK_KEYS),
        optional=(*INPUT_KEYS, "time", *FEEDBACK_PARAMETERS, *FEEDBACK_KEYS),
    )

    def __init__(
        self,
        user: str | int = "user",
        item: str | int = "item",
        *,
        time: str | int = "time",
        half_life: HalfLife = None,
        dislike: str | None = None,
        n_jobs: int | None = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())

    def get_interaction_schema(self) -> InteractionSchema:
        """Return the columns that the model reads, and what their values mean."""
        return self._build_implicit_schema(None)

    @copy_on_write
    def fit(self, events: Any) -> Self:
        """Store the interactions. If this raises, the model is unchanged.

        Parameters
        ----------
        events : frame, or sparse matrix of users × items
            Each row, or positive cell, is an interaction. A row whose outcome column, such as
            ``click``, is 0 or -1 is not. A negative ``quantity`` or cell is a return.

        Returns
        -------
        self
        """
        data = self._read_interaction_matrix(events).build_data()
        self._components = Components(data, PopularityScorer(data))
        self._fit_dislikes(events)
        self.file_fingerprints_ = None  # those of a previous fit
        return self

    def _restore_components(self, data: InteractionData, state: State) -> Components:
        return Components(data, PopularityScorer(data))
