"""Ratings that a model cannot learn from: constant ones, and ones far outside its range."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import inshi
from families import make_log, make_model, make_small_log

NAMES = ["biased-mf-mcmc", "biased-mf-sgd", "svdpp", "nmf"]


@pytest.mark.parametrize("name", NAMES)
def test_constant_ratings_are_rejected(name):
    log = make_small_log().assign(rating=[1.0] * 59 + [5.0])
    with pytest.raises(ValueError, match=r"every rating is 1, .* use ImplicitALS"):
        make_model(name).fit(log[:59])
    with pytest.raises(ValueError, match="every rating is 1"):
        make_model(name).fit(log, sample_weight=log["rating"] == 1)
    with pytest.raises(ValueError, match="every rating is 1"):
        make_model(name).fit(sparse.eye_array(5))


@pytest.mark.parametrize("name", NAMES)
def test_a_rating_far_outside_the_scale_is_rejected_with_its_row(name, tmp_path):
    model = make_model(name).fit(make_small_log())
    model.save(tmp_path / "model", history=False)
    before = model.user_factors_.copy()
    for rating in (50, 10, 1e20):
        log = make_log([0, 0, 0], [98, 2, 99], [4, 5, rating])
        for call in (model.update, model.fold_in, inshi.load(tmp_path / "model").fold_in):
            with pytest.raises(ValueError, match=r"at row 2 .* range, 1 to 5"):
                call(log)
    with pytest.raises(ValueError, match="rating 50 at row 1 "):
        model.recommend(history={1: 4, 2: 50})
    with pytest.raises(ValueError, match="rating 50 at row 7, column 3 "):
        model.update(sparse.coo_array(([4, 50], ([0, 7], [1, 3]))))
    with pytest.raises(ValueError, match=r"-5.* at row 0"):
        model.update(make_log([0], [1], [-5]))
    assert_array_equal(model.user_factors_, before)
    assert 99 in model.update(make_log([0, 1], [99, 99], [0.5, 5.5])).item_ids_


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, size: random.normal(3.5, 1, size),
        lambda random, size: random.poisson(2, size) + 1,
        lambda random, size: random.zipf(2, size),
        lambda random, size: random.lognormal(3, 1.5, size),
        lambda random, size: -random.lognormal(0, 1.5, size),
    ],
    ids=["normal", "poisson", "zipf", "lognormal", "negative tail"],
)
def test_unbounded_values_of_the_same_distribution_are_accepted(draw):
    random = np.random.default_rng(0)
    log = make_log(*random.integers(50, size=(2, 20_000)), draw(random, 20_000))
    model = inshi.BiasedMF(n_factors=2, solver="als", random_state=0).fit(log[:1000])
    assert not log["rating"].between(*model.rating_range_).all()
    assert model.update(log[1000:]).interactions_.to_matrix().nnz == len(
        log.groupby(["user", "item"])
    )


def test_counts_have_no_range():
    model = make_model("nmf-of-counts").fit(make_small_log().assign(rating=1))
    model.update(pd.DataFrame({"user": [99], "item": [1], "rating": [500]}))
    assert not model.recommend(99).fallback.any()
