"""The scorer that ranks items by the fraction of the users who interacted with them."""

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.recommenders.components._scorer import Queries, Scorer


class PopularityScorer(Scorer):
    """It has no parameters: the core counts the interactions of `data` on first use."""

    def get_core(self) -> _core.PopularityScorer:
        return self.data.get_popularity_scorer()

    def score_all_items(self, queries: Queries) -> NDArray[np.floating]:
        return np.tile(self.data.get_popularity(), (len(queries.users), 1))

    def _build_ranking_core(self) -> _core.Scorer:
        return self.get_core()  # it is the fallback itself
