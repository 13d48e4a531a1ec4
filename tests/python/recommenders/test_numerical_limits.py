"""Singular systems for conjugate gradients, and baskets too large to train on in full."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from inshi import FPMC, ImplicitALS, _core
from inshi.recommenders.training._basket_features import MAX_TRAINING_BASKET_SIZE


@pytest.mark.parametrize("biases", [False, True])
@pytest.mark.parametrize(("regularization", "cg_steps"), [(0, 2), (1e-12, 10)])
@pytest.mark.parametrize(
    "cells",
    [np.ones((5, 5)), np.eye(10), np.kron(np.eye(3), np.ones((4, 5)))],
    ids=["ones", "identity", "blocks"],
)
def test_conjugate_gradients_stop_at_an_exact_fit(simd, cells, regularization, cg_steps, biases):
    options = {"regularization": regularization, "cg_steps": cg_steps, "biases": biases}
    model = ImplicitALS(n_factors=32, max_iter=60, early_stopping=False, random_state=0, n_jobs=1)
    model.set_params(**options).fit(sparse.csr_array(cells))
    scores = model.predict(sparse.csr_array(np.ones(cells.shape)))
    assert_allclose(scores.reshape(cells.shape), cells, atol=0.01)


def test_fpmc_trains_on_a_bounded_sample_of_a_basket_and_serves_all_of_it(monkeypatch):
    row_lengths = []
    sparse_matrix = _core.Matrix.sparse

    def record_row_lengths(width, offsets, *arguments):
        row_lengths.append(np.diff(offsets))
        return sparse_matrix(width, offsets, *arguments)

    monkeypatch.setattr(_core.Matrix, "sparse", record_row_lengths)
    log = pd.DataFrame({"user": 0, "item": range(2000), "time": np.arange(2000) // 1000})
    model = FPMC(n_factors=4, max_iter=1, random_state=0).fit(log, eval_set=log[:5])
    assert row_lengths[0].max() == MAX_TRAINING_BASKET_SIZE + 1  # and the user

    stored = model.recommend(0, 5, exclude_seen=False)
    explicit = model.recommend(0, 5, basket=range(1000, 2000), exclude_seen=False)
    assert_allclose(explicit.score, stored.score, atol=1e-5)
    assert model._components.context.last_baskets.items.to_matrix().nnz == 1000
