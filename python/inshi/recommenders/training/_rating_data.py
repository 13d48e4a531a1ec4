"""Ratings as rows of an FM with two shared blocks: the user's features and the item's."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import Parameter
from inshi.base import DistributedInteractions, InteractionSchema, compute_range
from inshi.data import NO_INDEX, FloatArray, IndexArray, as_blocks, as_floats, as_weights
from inshi.encoding import EntryBlock, assemble_rows
from inshi.recommenders._errors import prefix_error
from inshi.recommenders.components._components import index_pairs
from inshi.recommenders.components._interaction_data import History
from inshi.recommenders.components._interaction_store import InteractionStore
from inshi.recommenders.training._distributed import build_entity_index, fetch_history
from inshi.recommenders.training._entity_features import EntityFeatures
from inshi.recommenders.training._events import as_event_frame


class RatingRows(NamedTuple):
    """Ratings that are in memory."""

    users: EntityFeatures
    items: EntityFeatures
    ratings: FloatArray
    #: Empty if all are 1.
    weights: FloatArray

    def build_blocks(self) -> _core.BlockMatrix:
        """Return the rows in the block solver's form, which stores each entity's features once."""
        return as_blocks([(side.rows, side.event_indices) for side in (self.users, self.items)])

    def build_dataset(self, thread_count: int, *, materialize: bool = False) -> _core.Dataset:
        """With `materialize`, each row has a copy of its features, as SGD needs."""
        rows = self._materialize_rows(thread_count) if materialize else self.build_blocks()
        return _core.Dataset(rows, self.ratings, self.weights)

    def _materialize_rows(self, thread_count: int) -> _core.BlockMatrix:
        sides = self.users, self.items
        if all(side.rows.shape[1] == len(side.entities) for side in sides):
            shape = len(self.users.entities), len(self.items.entities)
            users, items = (side.event_indices for side in sides)
            return build_pair_rows(users, items, shape, thread_count)
        rows = sparse.hstack([side.rows[side.event_indices] for side in sides], format="csr")
        return as_blocks([(rows, None)])


class RatingData(NamedTuple):
    """Training ratings that are in memory or distributed, and their statistics."""

    users: EntityFeatures
    items: EntityFeatures
    rows: RatingRows | _core.GroupedEvents
    #: For the users and for the items, the number of each one's ratings of positive weight.
    counts: tuple[NDArray[np.intp], NDArray[np.intp]]
    rating_range: list[float]
    collect_history: Callable[[], History]

    def compute_groups(self) -> IndexArray:
        """Return the regularization group of each feature of the users, and then of the items."""
        return np.append(self.users.groups, self.users.groups.max() + 1 + self.items.groups)


def build_pair_rows(
    users: IndexArray, items: IndexArray, shape: tuple[int, int], thread_count: int
) -> _core.BlockMatrix:
    """Return one-hot rows over the users and then the items. `NO_INDEX` has no entry."""
    entries = [EntryBlock(0, users), EntryBlock(shape[0], items)]
    return as_blocks([(assemble_rows(entries, (len(users), sum(shape)), thread_count), None)])


def summarize_ratings(
    users: EntityFeatures,
    items: EntityFeatures,
    ratings: FloatArray,
    sample_weight: Any,
    thread_count: int,
) -> RatingData:
    """Return the training data for ratings that are in memory."""
    rows = RatingRows(users, items, ratings, as_weights(sample_weight, len(ratings)))
    if len(rows.weights) not in (0, len(ratings)):
        raise ValueError(
            f"sample_weight has {len(rows.weights)} entries for {len(ratings)} ratings"
        )
    is_counted = rows.weights > 0 if len(rows.weights) else slice(None)
    user_counts, item_counts = (
        _core.count_codes(side.event_indices[is_counted], len(side.entities), thread_count)
        for side in (users, items)
    )

    def collect_history() -> History:
        shape = len(users.entities), len(items.entities)
        return InteractionStore.from_events(
            users.event_indices, items.event_indices, ratings, shape, averages_duplicates=True
        )

    rating_range = list(compute_range(ratings[is_counted]))
    return RatingData(users, items, rows, (user_counts, item_counts), rating_range, collect_history)


def group_ratings(
    source: DistributedInteractions,
    schema: InteractionSchema,
    validation_fraction: float,
    seed: int,
) -> RatingData:
    """Return the training data for distributed ratings, whose only features are the ids."""
    grouped = source.group_events(schema, validation_fraction, seed)
    users, items = (
        EntityFeatures.from_ids(build_entity_index(role, summary), np.empty(0, np.int32))
        for role, summary in (("user", grouped.users), ("item", grouped.items))
    )
    return RatingData(
        users,
        items,
        grouped.events,
        (grouped.users.counts, grouped.items.counts),
        list(grouped.value_range),
        lambda: fetch_history(grouped, schema),
    )


def read_validation_ratings(
    eval_set: Any, training: RatingData, schema: InteractionSchema, thread_count: int
) -> RatingRows:
    """Return the ratings in `eval_set` whose user and item are known."""
    try:
        frame = None if sparse.issparse(eval_set) else as_event_frame(eval_set, thread_count)
        users, items, _ = index_pairs(
            eval_set, training.users.entities, training.items.entities, schema, thread_count
        )
        if frame is None:
            ratings = as_floats(eval_set.tocoo().data, "the matrix")
        else:
            ratings = schema.read_values(frame)
        is_known = (users != NO_INDEX) & (items != NO_INDEX)
        if not is_known.any():
            raise ValueError("no rating in it has a known user and a known item")
    except (TypeError, ValueError) as error:
        raise prefix_error(error, Parameter("eval_set")) from None
    return RatingRows(
        training.users._replace(event_indices=users[is_known]),
        training.items._replace(event_indices=items[is_known]),
        ratings[is_known],
        np.empty(0),
    )
