"""The weights between items that are bought together, which `complete_basket` sums."""

from inshi import _core
from inshi.recommenders.components._interaction_store import InteractionStore
from inshi.recommenders.components._sequence_store import SequenceStore


def fit_basket_weights(
    sequences: SequenceStore, item_count: int, thread_count: int
) -> InteractionStore | None:
    """Return a list of weights for each item, or None if too few events share a basket."""
    lists = _core.fit_basket_weights(sequences.core, item_count, thread_count)
    if lists is None:
        return None
    return InteractionStore(lambda: lists, (len(lists), item_count), averages_duplicates=False)
