"""FPMC's features: the items of the user's previous basket, and the user."""

import numpy as np
from scipy import sparse

from inshi.base import InteractionSchema
from inshi.data import NO_INDEX
from inshi.recommenders.components._baskets import Baskets, normalize_baskets
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._interaction_store import UNIT_VALUES, InteractionStore
from inshi.recommenders.components._last_basket_context import LastBasketContext, LastBaskets
from inshi.recommenders.components._scorer import Factors
from inshi.recommenders.training._ranking_data import ContextFeatures, FeatureBlock, RankingData

#: Each event is trained on the whole previous basket, which would be quadratic in a basket's size.
MAX_TRAINING_BASKET_SIZE = 128


class BasketFeatures(ContextFeatures):
    """A row for each training basket, and then one for each user's next basket.

    `repeats` is None to decide from the data whether the model recommends repeats.
    """

    def __init__(self, data: RankingData, schema: InteractionSchema, repeats: bool | None) -> None:
        users, items, training, validation = data
        baskets = Baskets.from_events(*training, schema, len(items))
        self._repeats = baskets.has_repeats() if repeats is None else repeats
        basket_count = len(baskets.users)
        all_users = np.arange(len(users.entities))
        has_previous = np.append(False, baskets.users[1:] == baskets.users[:-1])
        previous = np.where(has_previous, np.arange(basket_count) - 1, NO_INDEX)
        last = baskets.find_last_baskets(len(all_users))

        # Each array gets a last entry for the empty basket, which `NO_INDEX` selects.
        empty_basket = sparse.csr_array((1, len(items)), dtype=np.float32)
        basket_items = sparse.vstack([baskets.items, empty_basket], format="csr")
        self._last_items = basket_items[last]
        self._last_times = np.append(baskets.times, -np.inf)[last]
        self._last_id_hashes = np.append(baskets.id_hashes, NO_INDEX)[last]

        previous_items = _subsample_baskets(basket_items)[np.append(previous, last)]
        user_rows = users.rows[np.append(baskets.users, all_users)]
        rows = sparse.hstack([previous_items, user_rows], format="csr")
        self.blocks = [FeatureBlock(rows, baskets.event_baskets, basket_count + validation.users)]

    def build_context(
        self, scorer: EmbeddingScorer, block_factors: list[Factors]
    ) -> tuple[LastBasketContext, Factors]:
        factors = block_factors[0][: len(scorer.data.items)].copy()
        users, items = self._last_items.tocoo().coords
        store = InteractionStore.from_events(
            users, items, UNIT_VALUES, scorer.data.shape, averages_duplicates=True
        )
        last_baskets = LastBaskets(store, self._last_times, self._last_id_hashes)
        context = LastBasketContext(scorer, factors, last_baskets, self._repeats)
        return context, self._last_items @ factors


def _subsample_baskets(baskets: sparse.csr_array) -> sparse.csr_array:
    """Reduce each larger basket to `MAX_TRAINING_BASKET_SIZE` random items that sum to 1."""
    sizes = np.diff(baskets.indptr)
    if sizes.max() <= MAX_TRAINING_BASKET_SIZE:
        return baskets
    sampled = baskets.copy()
    random = np.random.default_rng(0)
    for row in np.flatnonzero(sizes > MAX_TRAINING_BASKET_SIZE):
        dropped = random.permutation(sizes[row])[MAX_TRAINING_BASKET_SIZE:]
        sampled.data[sampled.indptr[row] + dropped] = 0
    sampled.eliminate_zeros()
    return normalize_baskets(sampled)
