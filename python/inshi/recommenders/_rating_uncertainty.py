"""The posterior standard deviation of ratings, from MCMC's draws."""

import numpy as np

from inshi.data import NO_INDEX, IndexArray
from inshi.recommenders.components._derived_cache import BOTH_SIDES
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer
from inshi.recommenders.components._entity_index import Status
from inshi.recommenders.components._scorer import Scores
from inshi.recommenders.training._rating_data import build_pair_rows


def compute_standard_deviations(
    scorer: EmbeddingScorer, users: IndexArray, items: IndexArray, thread_count: int
) -> Scores:
    """Return the standard deviation, including the noise, of each pair's rating."""
    assert scorer.draws is not None
    rows = build_pair_rows(users, items, (scorer.first_item, len(scorer.data.items)), thread_count)
    variances = scorer.draws.predict_with_std(rows, thread_count)[1] ** 2

    # An untrained entity could resemble any other, so the covariance of their parameters adds to
    # the variance.
    for side, indices, partners in zip(BOTH_SIDES, (users, items), (items, users), strict=True):
        status = scorer.data.get_index(side).status
        is_untrained = (indices == NO_INDEX) | (status[indices] != Status.TRAINED)
        if not is_untrained.any():
            continue
        parameters = np.column_stack([scorer.get_biases(side), scorer.get_factors(side)])
        covariance = np.atleast_2d(np.cov(parameters.T, bias=True))
        other_factors = scorer.get_factors(side.other)
        partner_factors = np.where(
            partners[is_untrained, None] == NO_INDEX,
            other_factors.mean(axis=0),
            other_factors[partners[is_untrained]],
        )
        gradients = np.column_stack([np.ones(len(partner_factors)), partner_factors])
        variances[is_untrained] += np.sum(gradients @ covariance * gradients, axis=1)
    return np.sqrt(variances)
