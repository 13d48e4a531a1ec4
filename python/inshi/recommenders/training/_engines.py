"""Runs the block solver or SGD, and returns one embedding for each user and each item."""

from typing import NamedTuple

import numpy as np

from inshi import _core
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.training._rating_data import RatingData, RatingRows


class TrainedEmbeddings(NamedTuple):
    """The features of `model`, and of any `draws`, are the users and then the items."""

    model: _core.FmModel
    draws: _core.FmEnsemble | None
    report: _core.TrainingReport

    @classmethod
    def from_block_fit(cls, fit: _core.BlockFit) -> TrainedEmbeddings:
        draws = fit.model if fit.model.noise > 0 else None  # only MCMC estimates the noise
        return cls(fit.mean or fit.model.members[0], draws, fit.report)

    def build_scorer(self, data: InteractionData) -> EmbeddingScorer:
        return EmbeddingScorer(data, self.model, self.draws)


def train_ratings(
    data: RatingData,
    options: _core.RatingOptions,
    solver: _core.SolverType,
    stopping: _core.Stopping,
    fit_callbacks: _core.FitCallbacks,
    thread_count: int,
) -> TrainedEmbeddings:
    """Train the FM over user and item features, and sum each entity's into one embedding."""
    groups = data.compute_groups()
    rows = data.rows
    if solver is not _core.SolverType.sgd:
        dataset = rows.build_dataset(thread_count) if isinstance(rows, RatingRows) else rows
        block_options = _core.make_block_options(options, solver, groups)
        fit = _core.fit_blocks(dataset, block_options, stopping, thread_count, fit_callbacks)
        return TrainedEmbeddings.from_block_fit(fit)
    assert isinstance(rows, RatingRows)
    materialized = rows.build_dataset(thread_count, materialize=True)
    trained = _core.SgdModel(
        len(groups), options.rank, _core.Interactions(2, 0, np.empty(0, np.int32))
    )
    report = _core.train_sgd(
        trained,
        materialized,
        _core.make_sgd_options(options, groups),
        stopping,
        thread_count,
        fit_callbacks,
    )
    model = _core.aggregate_embeddings(trained.model, rows.build_blocks(), thread_count)
    return TrainedEmbeddings(model, None, report)
