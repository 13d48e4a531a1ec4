"""Attributes of users and items: their cost, their encoders, and changes to them in `update`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import inshi
from inshi import NMF, BiasedMF, FMRanker, HybridRecommender, ImplicitALS
from planted import CLUSTER_COUNT, make_positives

EVENTS = make_positives().query("item < 72 and user < 190")
IMPLICIT_MODELS = [FMRanker, ImplicitALS, HybridRecommender]
KINDS = np.array(["milk", "dog food", "tea", "soap"])


def make_attributes(role, ids, shift=0):
    """The titles are distinct, and only their words reveal the cluster."""
    kinds = KINDS[(np.array(ids) + shift) % CLUSTER_COUNT]
    titles = [f"New {kind}, no. {index}" for index, kind in zip(ids, kinds, strict=True)]
    return pd.DataFrame({role: ids, "title": titles})


USERS = make_attributes("user", range(200))
ITEMS = make_attributes("item", range(80))


def fit_model(model_class, *tables, **arguments):
    return model_class(n_factors=8, n_jobs=1, random_state=0).fit(EVENTS, *tables, **arguments)


def compute_cluster_precision(top):
    return np.mean(top.item % CLUSTER_COUNT == top.user % CLUSTER_COUNT)


def predict_items(model, items):
    users, items = np.meshgrid(range(190), items, indexing="ij")
    return model.predict({"user": users.ravel(), "item": items.ravel()}).reshape(users.shape)


@pytest.fixture(scope="module", params=IMPLICIT_MODELS)
def fitted(request):
    return fit_model(request.param, USERS, ITEMS)


@pytest.fixture
def model(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    return inshi.load(tmp_path / "model")


def test_ids_without_events_are_ranked_from_their_titles(model):
    model.update(
        user_features=make_attributes("user", range(200, 204)),
        item_features=make_attributes("item", range(80, 84)),
    )
    assert compute_cluster_precision(model.recommend(range(190), 3, allowed=range(72, 84))) > 0.95
    assert compute_cluster_precision(model.recommend(range(190, 204), 5, allowed=range(72))) > 0.95


@pytest.mark.parametrize("model_class", [ImplicitALS, HybridRecommender])
def test_attributes_do_not_change_the_scores_of_trained_ids(model_class):
    models = fit_model(model_class), fit_model(model_class, USERS, ITEMS)
    assert_array_equal(*(predict_items(model, range(72)) for model in models))


def test_unchanged_attributes_change_nothing(model):
    expected = predict_items(model, range(80))
    model.update(user_features=USERS[::-1], item_features=ITEMS[::-1])
    assert_array_equal(predict_items(model, range(80)), expected)


def test_changed_attributes_move_an_item_and_can_be_reverted(model):
    before = predict_items(model, range(80))
    model.update(item_features=make_attributes("item", [0, 72], shift=1))
    changes = predict_items(model, [0, 72]) - before[:, [0, 72]]
    assert (changes[0::CLUSTER_COUNT].mean(axis=0) < 0).all()
    assert (changes[1::CLUSTER_COUNT].mean(axis=0) > 0).all()
    model.update(item_features=ITEMS)
    assert_allclose(predict_items(model, range(80)), before, atol=1e-3)


def test_trained_id_moves_as_a_cold_one_does():
    ratings = EVENTS.assign(rating=1 + EVENTS["item"] % CLUSTER_COUNT)
    model = BiasedMF(n_factors=4, max_iter=5, random_state=0).fit(ratings, item_features=ITEMS)
    before = model.item_factors_.copy()
    steps = model.update(item_features=make_attributes("item", [0, 72], 1)).item_factors_ - before
    assert steps[0].any()
    assert_allclose(steps[0], steps[72], atol=1e-6)


def test_failed_update_keeps_the_stored_attributes(model):
    expected = pickle.dumps(model)
    with pytest.raises(ValueError, match="item_features: item '3' has more than one row"):
        model.update(None, make_attributes("user", [0], 1), make_attributes("item", [3, 3]))
    assert pickle.dumps(model) == expected


def test_forget_keeps_the_other_users_attributes(model):
    expected = model.forget([0, 195]).recommend([5, 196]).to_arrow()
    model.update(user_features=USERS[1:195])
    assert model.recommend([5, 196]).to_arrow() == expected


def test_first_event_replaces_a_proxy_history():
    model = fit_model(HybridRecommender, USERS)
    model.update({"user": [195, 900], "item": [2, 2]})
    assert_array_equal(model.recommend(195).score, model.recommend(900).score)
    with pytest.raises(ValueError, match="need factors, but n_factors is 0"):
        HybridRecommender(n_factors=0).fit(EVENTS, USERS)


def test_automatic_encoder_is_exposed(model):
    assert [feature.format_call() for feature in model.item_encoder_.features_] == [
        "Text('title', min_count=2)"
    ]
    assert "title=milk" in model.user_encoder_.get_feature_names_out()


@pytest.mark.parametrize("model_class", IMPLICIT_MODELS)
def test_given_encoder_is_copied_and_used(model_class):
    encoder = inshi.Encoder([inshi.OneHot("title")])
    model = fit_model(model_class, None, ITEMS, item_encoder=encoder)
    assert model.item_encoder_.n_features_out_ == len(ITEMS)
    assert model.user_encoder_ is None
    assert not hasattr(encoder, "features_")
    with pytest.raises(ValueError, match="user_encoder needs a frame as user_features"):
        fit_model(model_class, user_encoder=encoder)
    with pytest.raises(ValueError, match="item_features: none of the ids in column 'item'"):
        fit_model(model_class, None, ITEMS[72:])


def test_nonnegative_model_rejects_an_encoder_with_negative_values():
    table = {"item": [0, 1], "price": [1.5, -2.5]}
    encoder = inshi.Encoder([inshi.Numeric("price")])
    with pytest.raises(ValueError, match="'price' is encoded as a negative value"):
        NMF().fit(
            EVENTS.assign(rating=EVENTS["item"] % 5), item_features=table, item_encoder=encoder
        )
