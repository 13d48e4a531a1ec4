"""PITF's features: the tagged item, and the user."""

import numpy as np
from scipy import sparse

from inshi.data import find_role_column, read_required_ids
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._entity_index import EntityIndex
from inshi.recommenders.components._regression_fold_in import FoldInRegressor
from inshi.recommenders.components._scorer import Factors
from inshi.recommenders.components._tag_assignments import TagAssignments, pack_pairs, unpack_pairs
from inshi.recommenders.components._tagged_item_context import (
    TaggedItemContext,
    encode_one_hot,
    require_triples,
)
from inshi.recommenders.training._ranking_data import ContextFeatures, FeatureBlock, RankingData


class TaggingFeatures(ContextFeatures):
    """A row for each distinct (user, item) pair. `item_option` names the items' column."""

    def __init__(self, data: RankingData, item_option: str | int) -> None:
        users, tags, training, validation = data
        frame = require_triples(training.frame)
        column = find_role_column("item", item_option, frame.names)
        if column in (users.entities.column, tags.column):
            raise ValueError(f"column {column!r} cannot hold the items as well as users or tags")
        self._items = items = EntityIndex.from_column("item", read_required_ids(frame, column))
        training_items = row_items = items.encode_frame(frame, item_option)
        if len(validation.users):
            validation_items = items.encode_frame(require_triples(validation.frame), item_option)
            row_items = np.append(training_items, validation_items)

        # Items are shifted by 1, so that the key of an unknown item still holds its user.
        keys = pack_pairs(np.append(training.users, validation.users), row_items + 1)
        keys, example_rows = np.unique(keys, return_inverse=True)
        pair_users, shifted_items = unpack_pairs(keys)
        columns = [encode_one_hot(shifted_items - 1, len(items)), users.rows[pair_users]]
        training_rows, validation_rows = np.split(example_rows, [len(training.users)])
        self.blocks = [
            FeatureBlock(sparse.hstack(columns, format="csr"), training_rows, validation_rows)
        ]

        training_keys = pack_pairs(training.users, training_items)
        self._assignments = TagAssignments.from_events(training_keys, training.items)
        cells = np.ones(len(training_items)), (training_items, training.items)
        self._item_tag_counts = sparse.csr_array(cells, (len(items), len(tags)))

    def build_context(
        self, scorer: EmbeddingScorer, block_factors: list[Factors]
    ) -> tuple[TaggedItemContext, Factors]:
        factors = block_factors[0][: len(self._items)].copy()
        tag_factors = np.ascontiguousarray(scorer.get_factors(Side.ITEMS))
        regressor = FoldInRegressor.fit(self._item_tag_counts, tag_factors, factors)
        context = TaggedItemContext(scorer, self._items, factors, regressor, self._assignments)
        return context, np.zeros(scorer.model.rank, np.float32)
