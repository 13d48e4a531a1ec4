"""FMRanker's features: the user, optionally the user's other items, and any encoded context."""

import numpy as np
from scipy import sparse

from inshi._utils import Parameter, ParameterError
from inshi.data import Frame, IndexArray
from inshi.encoding import (
    CategoricalFeature,
    Encoder,
    EventFeature,
    Feature,
    choose_column_features,
)
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._encoded_context import EncodedContext, hash_rows
from inshi.recommenders.components._scorer import Factors
from inshi.recommenders.training._entity_features import build_history_features
from inshi.recommenders.training._ranking_data import (
    ContextFeatures,
    FeatureBlock,
    RankingData,
    compute_column_scales,
)


def get_column_name(feature: str | Feature) -> str:
    return str(feature.column if isinstance(feature, Feature) else feature)


def fit_context_encoder(context: list[str | Feature], data: RankingData) -> Encoder | None:
    """Fit an encoder of `context` on the training events. Returns None if it is empty."""
    if not context:
        return None
    frame = data.training.frame
    if frame is None:
        raise ValueError("context names columns, so the events must be a frame")
    features: list[Feature] = []
    for entry in context:
        column = get_column_name(entry)
        if column == data.users.entities.column:
            raise ValueError(f"context cannot have {entry!r}: the user is already a feature")
        if isinstance(entry, EventFeature) or column == data.items.column:
            raise ParameterError(
                t"context cannot have {entry!r}, which leaks the items to be predicted: "
                t"{Parameter('history', True)} adds a user's other items, and FPMC the last ones"
            )
        features += [entry] if isinstance(entry, Feature) else choose_column_features(frame, column)
    encoder = Encoder(features)
    encoder.fit_frame(frame)
    return encoder


class EncodedFeatures(ContextFeatures):
    def __init__(self, data: RankingData, encoder: Encoder | None, include_history: bool) -> None:
        users, items, training, validation = data
        self._encoder = encoder
        self._user_categories: IndexArray | None = None
        self.blocks = [FeatureBlock(users.rows, training.users, validation.users)]
        if include_history:
            shape = len(users.entities), len(items)
            history = build_history_features(training.users, training.items, shape)
            self.history_block = len(self.blocks)
            self.blocks.append(FeatureBlock(history, training.users, validation.users))
        if encoder is not None:
            self._add_context_block(data, encoder)

    def build_context(
        self, scorer: EmbeddingScorer, block_factors: list[Factors]
    ) -> tuple[EncodedContext, Factors]:
        factors = np.empty((0, scorer.model.rank), np.float32)
        mean_factors = np.zeros(scorer.model.rank, np.float32)
        if self._encoder is not None:
            factors = block_factors[-1] * self._scales[:, None]
            mean_factors = (self._mean_row @ factors).astype(np.float32)
        context = EncodedContext(
            scorer, self._encoder, factors, mean_factors, self._user_categories
        )
        return context, mean_factors

    def _add_context_block(self, data: RankingData, encoder: Encoder) -> None:
        users, _, training, validation = data
        assert training.frame is not None
        if validation.frame is None and len(validation.users):
            raise ParameterError(
                t"{Parameter('eval_set')}: it must be a frame, with the context's columns"
            )
        self._user_categories = _find_user_categories(encoder, training.frame, training.users)
        frames = filter(None, (training.frame, validation.frame))
        encoded = [encoder.encode_frame(frame) for frame in frames]
        self._mean_row = encoded[0].mean(axis=0)
        self._scales = compute_column_scales(encoded[0])
        rows = sparse.vstack(encoded, format="csr") @ sparse.diags_array(self._scales)
        training_rows, validation_rows = np.split(np.arange(rows.shape[0]), [len(training.users)])
        self.blocks.append(FeatureBlock(rows, training_rows, validation_rows))

        # The first block gets a row for each user in each context. A user's items in one context
        # are then negatives in another, without which the context could teach little.
        row_users = np.append(training.users, validation.users).astype(np.int64)
        contexts = np.unique(hash_rows(rows), return_inverse=True)[1]
        keys, groups = np.unique(row_users << 32 | contexts, return_inverse=True)
        self.blocks[0] = FeatureBlock(
            users.rows[keys >> 32], groups[training_rows], groups[validation_rows]
        )


def _find_user_categories(encoder: Encoder, frame: Frame, users: IndexArray) -> IndexArray:
    """Return the distinct (user, categorical column) pairs of the events, as two rows."""
    is_categorical = np.repeat(
        [isinstance(feature, CategoricalFeature) for feature in encoder.features_],
        [feature.width for feature in encoder.features_],
    )
    rows, columns = encoder.find_source_columns(frame).nonzero()
    shape = users.max() + 1, len(is_categorical)
    pairs = sparse.csr_array((is_categorical[columns], (users[rows], columns)), shape)
    return np.array(pairs.nonzero(), np.int32)
