"""FMRanker's context: any columns of a query, through an `Encoder`."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi._utils import UndoLog
from inshi.base import InteractionSchema
from inshi.data import Frame, IndexArray, is_frame, match_column
from inshi.encoding import Encoder
from inshi.recommenders.components._cold_start import renumber_pairs
from inshi.recommenders.components._context import ContextModel
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._entity_index import ResolvedIds
from inshi.recommenders.components._scorer import Factors, Scores
from inshi.recommenders.components._undo import log_attributes
from inshi.serialization import State


def hash_rows(rows: sparse.csr_array) -> NDArray[np.float64]:
    """Return a random projection of each row. Equal rows share it, and others almost never do."""
    return np.asarray(rows @ np.random.default_rng(0).random(rows.shape[1]))


class EncodedContext(ContextModel):
    """A context of encoded columns.

    Parameters
    ----------
    scorer : EmbeddingScorer
    encoder : Encoder or None
        None if the model has no context columns.
    factors : ndarray of shape (encoded columns, n_factors)
    mean_factors : ndarray of shape (n_factors,)
        The mean context of the training events. Each stored user's factors include it, and a
        query's own context replaces it.
    user_category_indices : ndarray of shape (2, pairs) or None
        Each user, and the column of a category that occurred in their events. For `forget`.
    """

    KEYS = ("encoder_", "context_factors_", "usual_context_", "user_context_indices_")

    def __init__(
        self,
        scorer: EmbeddingScorer,
        encoder: Encoder | None,
        factors: Factors,
        mean_factors: Factors,
        user_category_indices: IndexArray | None,
    ) -> None:
        super().__init__(scorer.data, factors)
        self.encoder = encoder
        self._mean_factors = mean_factors
        self._user_category_indices = user_category_indices

    @classmethod
    def from_state(cls, scorer: EmbeddingScorer, state: State) -> Self:
        return cls(scorer, *(state[key] for key in cls.KEYS))

    def to_state(self, *, include_history: bool) -> State:
        categories = self._user_category_indices if include_history else None
        values = self.encoder, self.factors, self._mean_factors, categories
        return dict(zip(self.KEYS, values, strict=True))

    def encode(self, frame: Frame, schema: InteractionSchema) -> sparse.csr_array | None:
        if self.encoder is None:
            return None
        sources = {
            name: match_column(name, frame.names) for name in self.encoder.get_input_columns()
        }
        if not any(sources.values()):
            return None
        columns = {name: frame.get_column(source or name) for name, source in sources.items()}
        return self.encoder.encode_frame(Frame(columns, frame.thread_count))

    def compute_offsets(self, features: sparse.csr_array) -> Factors:
        return np.asarray(features @ self.factors - self._mean_factors, np.float32)

    def compute_keys(self, frame: Frame, schema: InteractionSchema) -> NDArray[Any] | None:
        features = self.encode(frame, schema)
        return None if features is None else hash_rows(features)

    def compute_history_offset(
        self, history: Any, schema: InteractionSchema, thread_count: int
    ) -> Factors | None:
        """Return the context of the history's last row or, if it has none, the mean context."""
        if self.encoder is None:
            return None
        features = self.encode(Frame(history, thread_count), schema) if is_frame(history) else None
        if features is None:
            return self._mean_factors[None]
        return np.asarray(features[[-1]] @ self.factors, np.float32)

    def explain(
        self, user: ResolvedIds, item_factors: Scores, schema: InteractionSchema
    ) -> dict[str, float]:
        if self.encoder is None:
            return {}
        row = None if user.frame is None else self.encode(user.frame, schema)
        if row is None:
            return {"average context": float(self._mean_factors @ item_factors)}
        terms = row.data * (self.factors[row.indices] @ item_factors)
        return dict(zip(self.encoder.get_column_names(row.indices), terms.tolist(), strict=True))

    def select_users(self, is_kept: NDArray[np.bool_], undo_log: UndoLog) -> None:
        """Also remove the categories that occurred only in the other users' events."""
        pairs = self._user_category_indices
        if self.encoder is None or pairs is None:
            return
        log_attributes(undo_log, self)
        users, columns = pairs[:, is_kept[pairs[0]]]
        is_orphaned = np.zeros(len(self.factors), bool)
        is_orphaned[pairs[1]] = True
        is_orphaned[columns] = False
        is_remaining = ~is_orphaned
        if is_orphaned.any():
            encoder, is_remaining = self.encoder.drop_columns(is_orphaned)
            self.encoder = encoder if is_remaining.any() else None
            self.factors = (self.factors * ~is_orphaned[:, None])[is_remaining]
        self._user_category_indices = renumber_pairs(users, columns, is_kept, is_remaining)
