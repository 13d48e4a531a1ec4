"""Nearest neighbors: by the cosine between factors, or by a scorer of histories."""

from collections.abc import Callable

import numpy as np

from inshi import _core
from inshi.data import IndexArray
from inshi.recommenders.components._entity_index import EntityIndex
from inshi.recommenders.components._scorer import (
    Factors,
    ItemFilter,
    Queries,
    Scorer,
    Scores,
    search_scorer,
)

#: Takes a filter whose seen lists each have only the query's own entity, n and a thread count.
#: Returns a row of other entities for each query, and a row of their scores.
type NeighborSearch = Callable[[ItemFilter, int, int], tuple[IndexArray, Scores]]


def recommend_for_single_items(
    scorer: Scorer, item_filter: ItemFilter, n: int, thread_count: int
) -> tuple[IndexArray, Scores]:
    """A `NeighborSearch` that treats each item as a history."""
    assert item_filter.seen is not None
    users = np.arange(len(item_filter.seen), dtype=np.int32)
    return scorer.find_top_n(
        Queries(users, histories=item_filter.seen), item_filter, n, thread_count
    )


def normalize_rows(vectors: Factors) -> Factors:
    """Scale each nonzero row to unit length."""
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(norms > 0, norms, 1), np.float32)


class CosineIndex:
    """A scorer whose users and items are both the known entities' unit vectors."""

    def __init__(self, entities: EntityIndex, factors: Factors) -> None:
        model = _core.FmModel(*factors.shape)
        model.factors[:] = normalize_rows(factors)
        table = _core.EmbeddingTable(model, 0, entities.status, None)
        self._core = _core.EmbeddingScorer(table, table)

    def find_neighbors(
        self, item_filter: ItemFilter, n: int, thread_count: int
    ) -> tuple[IndexArray, Scores]:
        """A `NeighborSearch` whose scores are cosines."""
        assert item_filter.seen is not None
        return search_scorer(
            self._core, Queries(item_filter.seen.items), item_filter, n, thread_count
        )
