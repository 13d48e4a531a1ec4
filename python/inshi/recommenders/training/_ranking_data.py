"""Positive interactions as the ranker's examples: blocks of context features, and an item."""

import abc
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import Parameter
from inshi.base import NO_POSITIVES_MESSAGE, InteractionSchema, net_returns
from inshi.data import NO_INDEX, FloatArray, Frame, IndexArray, as_blocks, as_weights
from inshi.recommenders._errors import prefix_error
from inshi.recommenders.components._components import index_pairs
from inshi.recommenders.components._context import ContextModel
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._entity_index import EntityIndex
from inshi.recommenders.components._events import Events
from inshi.recommenders.components._scorer import Factors
from inshi.recommenders.training._entity_features import EntityFeatures
from inshi.recommenders.training._events import as_event_frame, read_events

#: The length of an entity's attributes, beside 1 for its id. An attribute gets the gradients of all
#: its entities, so at full length it would override what their ids learn.
_ATTRIBUTE_NORM = 0.15


class Examples(NamedTuple):
    """Positive interactions to train on, or to validate with."""

    users: IndexArray
    items: IndexArray
    #: Their rows, unless they came from a matrix.
    frame: Frame | None


NO_EXAMPLES = Examples(np.empty(0, np.int32), np.empty(0, np.int32), None)


class RankingData(NamedTuple):
    """What a ranker builds its features from."""

    users: EntityFeatures
    items: EntityIndex
    training: Examples
    validation: Examples


class FeatureBlock(NamedTuple):
    """Feature rows that examples share, and the row of each example."""

    matrix: sparse.csr_array
    training_rows: NDArray[Any]
    validation_rows: NDArray[Any]


class ContextFeatures(abc.ABC):
    """One ranker's features, for one fit.

    The first block's last columns are the users' features. Examples that share a row of it never
    have each other's items as negatives.
    """

    blocks: list[FeatureBlock]
    #: The index of the block, if any, that lists each user's items.
    history_block: int | None = None

    @abc.abstractmethod
    def build_context(
        self, scorer: EmbeddingScorer, block_factors: list[Factors]
    ) -> tuple[ContextModel, Factors]:
        """Return the trained context, and what to add to each stored user's factors."""

    def build_training_set(self, examples: Examples, weights: FloatArray) -> _core.Dataset:
        rows = [block.training_rows for block in self.blocks]
        return self._build_dataset(rows, examples, weights)

    def build_validation_set(self, examples: Examples) -> _core.Dataset:
        rows = [block.validation_rows for block in self.blocks]
        return self._build_dataset(rows, examples, np.empty(0))

    def _build_dataset(
        self, rows: list[NDArray[Any]], examples: Examples, weights: FloatArray
    ) -> _core.Dataset:
        matrix = as_blocks(
            (block.matrix, indices.astype(np.int32, copy=False))
            for block, indices in zip(self.blocks, rows, strict=True)
        )
        return _core.Dataset(matrix, examples.items.astype(np.float64), weights)


def compute_column_scales(columns: sparse.csr_array) -> NDArray[np.float32]:
    """Return scales that bring the RMS of each column's entries to at most 1, as the steps need."""
    entry_counts = np.maximum(np.bincount(columns.indices, minlength=columns.shape[1]), 1)
    squares = np.bincount(columns.indices, columns.data.astype(np.float64) ** 2, len(entry_counts))
    return np.asarray(np.maximum(squares / entry_counts, 1) ** -0.5, np.float32)


def scale_attributes(rows: sparse.csr_array) -> sparse.csr_array:
    """Balance the columns, and give the nonempty rows an RMS norm of `_ATTRIBUTE_NORM`."""
    rows = rows @ sparse.diags_array(compute_column_scales(rows))
    if (square_sum := rows.power(2).sum(dtype=np.float64)) == 0:
        return rows
    row_count = np.count_nonzero(np.diff(rows.indptr))
    return rows * np.float32(_ATTRIBUTE_NORM * np.sqrt(row_count / square_sum))


def read_positive_events(
    source: Any, sample_weight: Any, schema: InteractionSchema, thread_count: int
) -> tuple[Events, FloatArray]:
    """Return the events whose value and weight are positive net of returns, and their weights."""
    events = read_events(source, schema, thread_count)
    weights = as_weights(sample_weight, len(events.values))
    is_kept = events.values > 0
    if len(weights):
        if len(weights) != len(is_kept):
            raise ValueError(f"sample_weight has {len(weights)} entries for {len(is_kept)} events")
        if invalid := schema.find_invalid_value(weights):
            row, description = invalid
            raise ValueError(f"sample_weight has {description} at row {row}")
        weights = net_returns(events.user_indices, events.item_indices, weights)
        is_kept &= weights > 0
    if is_kept.all():
        return events, weights
    if not is_kept.any():
        raise ValueError(NO_POSITIVES_MESSAGE)
    return events.select(is_kept), weights[is_kept] if len(weights) else weights


def read_validation_examples(
    eval_set: Any,
    users: EntityIndex,
    items: EntityIndex,
    schema: InteractionSchema,
    thread_count: int,
) -> Examples:
    """Return the positive interactions in `eval_set` whose user and item are known."""
    try:
        frame = None if sparse.issparse(eval_set) else as_event_frame(eval_set, thread_count)
        user_indices, item_indices, _ = index_pairs(eval_set, users, items, schema, thread_count)
        is_positive = schema.find_positives(frame or eval_set, user_indices, item_indices)
        rows = np.flatnonzero(is_positive & (user_indices != NO_INDEX) & (item_indices != NO_INDEX))
        if len(rows) == 0:
            raise ValueError(f"no positive event in it has a known user and a known {items.role}")
    except (TypeError, ValueError) as error:
        raise prefix_error(error, Parameter("eval_set")) from None
    return Examples(user_indices[rows], item_indices[rows], frame and frame.take(rows))
