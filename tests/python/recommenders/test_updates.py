"""Fold-in and explanations, against NumPy's solves and against planted kinds."""

import copy
import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse

import inshi
from inshi import FPMC, NMF, BiasedMF, FMRanker, ImplicitALS, SVDpp
from planted import CLUSTER_COUNT, make_positives

LIKED = make_positives().assign(rating=5.0)
EVENTS = pd.concat(
    [
        LIKED,
        make_positives(seed=1).assign(
            item=lambda t: (t["item"] + 1 + t.index % 3) % 80, rating=1.0
        ),
    ]
)
MODELS = {
    "mcmc": (lambda: BiasedMF(n_factors=6), EVENTS),
    "svdpp": (lambda: SVDpp(n_factors=6, solver="als"), EVENTS),
    "nmf": (lambda: NMF(n_factors=6, regularization=1), EVENTS),
    "counts": (lambda: NMF(n_factors=5, missing="zero", tol=0), LIKED),
    "implicit": (lambda: ImplicitALS(n_factors=4), LIKED),
    "ranker": (lambda: FMRanker(n_factors=8), LIKED),
    "fpmc": (lambda: FPMC(n_factors=8, time=None), LIKED),
}


@functools.cache
def fit_model(name):
    make_model, events = MODELS[name]
    return make_model().set_params(random_state=0).fit(events)


@pytest.fixture(params=MODELS)
def model(request):
    return copy.deepcopy(fit_model(request.param))


def make_likes(user, items):
    return pd.DataFrame({"user": user, "item": items, "rating": 5.0})


def test_a_new_user_equals_an_anonymous_history_and_changes_no_other_user(model):
    expected_others, items = model.recommend(range(200)).to_pandas(), [1, 5, 9, 13, 17, 21]
    anonymous = model.recommend(history=items, n=5)
    assert (anonymous.item % CLUSTER_COUNT == 1).all()
    assert not anonymous.fallback.any()
    if getattr(model, "missing", None) == "zero":
        anonymous = model.recommend(history=make_likes(0, items), n=5)
    top = model.update(make_likes(1000, items)).recommend(1000, 5)
    assert_array_equal(top.item, anonymous.item)
    assert_allclose(top.score, anonymous.score, atol=1e-3)
    assert_allclose(
        model.predict(top.to_pandas(), **get_unclipped_options(model)), top.score, atol=1e-4
    )
    pd.testing.assert_frame_equal(model.recommend(range(200)).to_pandas(), expected_others)


def get_unclipped_options(model):
    return {"clip": False} if hasattr(model, "rating") else {}


@pytest.mark.parametrize("name", ["mcmc", "nmf", "counts", "implicit"])
def test_refreshed_caches_give_the_results_of_rebuilt_caches(name):
    """A deep copy has no caches. A batch of users is searched without the quantized index."""
    model = copy.deepcopy(fit_model(name))
    model.update(make_likes([0, 1, 2, 500], [100, 101, 102, 3]))
    random = np.random.default_rng(0)
    for step in range(12):
        users = random.choice([0, 1, 7, 500], 2)
        events = make_likes(users, random.choice([3, 100, 101, 102], 2))
        if name == "implicit" and step % 4 == 3:
            events["quantity"] = -1
        rebuilt = copy.deepcopy(model).update(events)
        top = model.update(events).recommend(5, 100)
        assert_allclose(model.item_factors_, rebuilt.item_factors_, atol=2e-3)
        assert_allclose(model.user_factors_, rebuilt.user_factors_, atol=2e-3)
        expected = copy.deepcopy(model).recommend([5, 5], 100)
        assert_array_equal(top.item, expected.item[expected.query == 0])
        assert_array_equal(top.score, expected.score[expected.query == 0])


def test_a_rankers_new_item_does_not_depend_on_how_its_events_are_batched():
    """The users' later moves are small, since each has many other events."""
    events = make_likes(np.arange(1, 60, CLUSTER_COUNT), 100)
    batched = copy.deepcopy(fit_model("ranker")).update(events)
    single = copy.deepcopy(fit_model("ranker"))
    for row in range(len(events)):
        single.update(events[row : row + 1])
    expected = batched.item_factors_[-1]
    assert np.linalg.norm(single.item_factors_[-1] - expected) < 0.2 * np.linalg.norm(expected)


def test_an_event_extends_the_history_and_invalidates_caches(model):
    before, neighbors = model.recommend(3, 100), model.similar_users(3)
    model.update(make_likes(3, before.item[-1:]))
    assert set(model.recommend(3, 100).item) == set(before.item[:-1])
    assert model.explain(3, before.item[-1]).score > before.score[-1]
    assert not np.array_equal(model.similar_users(3).score, neighbors.score)


def test_a_new_item_is_folded_in_from_its_users_and_then_its_new_users_from_it(model):
    dislikes = make_likes(
        range(3, 120 * (getattr(model, "missing", "") == "ignore"), 4), 500
    ).assign(rating=1.0)
    model.update(pd.concat([make_likes(range(2, 120, 4), 500), dislikes, make_likes(1000, [500])]))
    scores = model.predict(
        {"user": np.arange(120, 200), "item": 500}, **get_unclipped_options(model)
    )
    assert scores[2::CLUSTER_COUNT].mean() > scores[3::CLUSTER_COUNT].mean() + 0.2
    top = model.recommend(1000, 80)
    assert not top.fallback.any()
    assert 500 not in top.item


def test_a_new_user_of_only_a_new_item_leaves_both_unknown(model):
    model.update(make_likes(1000, [500]))
    assert model.recommend(1000).fallback.all()
    assert 500 not in model.recommend(0, 100).item
    assert model.recommend(history=[500, 501]).fallback.all()
    assert 1000 not in model.forget(1000).user_ids_


def test_an_updated_model_survives_saving_and_pickling(model, tmp_path):
    for user in range(1000, 1040):
        model.update(make_likes(user, [user % 80, 600 + user % 3]))
    users = [0, 1000, 1039]
    model.save(tmp_path / "model")
    for restored in (inshi.load(tmp_path / "model", mmap=True), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(
            restored.recommend(users).to_pandas(), model.recommend(users).to_pandas()
        )
        assert 7 not in restored.update(make_likes(0, [7])).recommend(0, 100).item


@pytest.mark.parametrize(
    "events", [make_likes([1000, None], 3), make_likes(["new"], 3), {"user": [1000], "what": [3]}]
)
def test_invalid_events_change_nothing(model, events):
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="column"):
        model.update(events)
    assert pickle.dumps(model) == before


def test_the_parts_of_an_explanation_sum_to_the_score_served(model):
    top = model.recommend(6, 3)
    for item, score in zip(top.item, top.score, strict=True):
        parts = model.explain(6, item)
        assert sum(parts.values()) == pytest.approx(score, abs=1e-4)
        assert set(parts.history) >= set(LIKED.query("user == 6")["item"])
    assert next(iter(model.explain(6, top.item[0]).history)) % CLUSTER_COUNT == 2
    with pytest.raises(ValueError, match="knows no item 999"):
        model.explain(6, 999)


def test_a_model_without_histories_folds_in_but_rejects_updates(model, tmp_path):
    model.save(tmp_path / "model", history=False)
    restored = inshi.load(tmp_path / "model")
    assert_allclose(restored.fold_in([1, 5]), model.fold_in([1, 5]))
    assert restored.explain(1, 2).score == pytest.approx(model.explain(1, 2).score)
    with pytest.raises(ValueError, match="without histories"):
        restored.update(make_likes(1, [2]))


@pytest.mark.parametrize("confidence", ["linear", "log"])
def test_implicit_fold_in_solves_the_papers_system(simd, confidence):
    options = {
        "n_factors": 19,
        "confidence": confidence,
        "confidence_scale": 3,
        "regularization": 0.01,
    }
    model = ImplicitALS(weight="rating", random_state=0, **options).fit(LIKED)
    items = LIKED.query("user == 4")["item"].to_numpy()
    model.update(pd.DataFrame({"user": 4, "item": [items[0], 1, 1], "rating": [2, 1, 3]}))
    weights = np.zeros(80)
    weights[items], weights[items[0]], weights[1] = 5, 7, 4
    c = 1 + 3 * (np.log1p(weights) if confidence == "log" else weights)
    Y = model.item_factors_.astype(float)
    contributions = np.linalg.solve(
        Y.T * c @ Y + 0.01 * c.sum() * np.eye(19), Y.T * c * (weights > 0)
    )
    assert_allclose(model.user_factors_[4], contributions.sum(axis=1), atol=1e-4)
    parts = model.explain(4, 9)
    assert_allclose(
        list(parts.history.values()), (Y[9] @ contributions)[list(parts.history)], atol=1e-4
    )


def test_a_new_rating_gives_the_ridge_solution_on_all_of_a_users_ratings(simd):
    model = BiasedMF(
        n_factors=5,
        solver="als",
        regularization=2,
        early_stopping=False,
        max_iter=300,
        random_state=0,
    )
    events = EVENTS.drop_duplicates(["user", "item"])
    item = model.fit(events).recommend(8, 1).item
    model.update({"user": 8, "item": item, "rating": 0.0})
    rated = pd.concat([events.query("user == 8"), pd.DataFrame({"item": item, "rating": 0})])
    X = np.column_stack([model.item_factors_[rated["item"]], np.ones(len(rated))])
    y = rated["rating"] - model.intercept_ - model.item_biases_[rated["item"]]
    expected = np.linalg.solve(X.T @ X + 2 * np.eye(6), X.T @ y)
    assert_allclose([*model.user_factors_[8], model.user_biases_[8]], expected, atol=5e-3)


def test_counts_are_folded_in_by_nonnegative_least_squares():
    model = NMF(n_factors=4, missing="zero", random_state=0).fit(LIKED)
    row = np.bincount([1, 1, 2, 5], minlength=80)
    assert_allclose(
        model.fold_in([1, 1, 2, 5]), optimize.nnls(model.item_factors_, row)[0], atol=1e-4
    )


def test_mcmc_draws_move_with_an_update():
    model = BiasedMF(n_factors=4, random_state=0).fit(EVENTS).update(make_likes(1000, [1, 5]))
    stddevs = model.predict([[1000, 9], [1, 9]], return_std=True)[1]
    assert stddevs[0] > stddevs[1] > 0


def test_a_matrix_updates_a_model_of_a_matrix():
    cells = sparse.csr_array((LIKED["rating"], (LIKED["user"], LIKED["item"])))
    model = ImplicitALS(n_factors=4, random_state=0).fit(cells)
    model.update(sparse.coo_array(([5, 5, 0], ([200, 200, 200], [3, 7, 11])), (201, 80)))
    top = model.recommend(200, 18)
    assert set(top.item) == set(range(11, 80, 4))


@pytest.mark.parametrize("model_class", [BiasedMF, FMRanker])
def test_new_ids_are_embedded_from_their_attributes_after_saving(model_class, tmp_path):
    def make_attributes(role, ids):
        return pd.DataFrame({role: ids, "kind": [f"kind {index % CLUSTER_COUNT}" for index in ids]})

    events = EVENTS if model_class is BiasedMF else LIKED
    model = model_class(n_factors=6, random_state=0).fit(
        events, make_attributes("user", range(200)), make_attributes("item", range(80))
    )
    model.save(tmp_path / "model")
    model, before = inshi.load(tmp_path / "model"), model.item_factors_
    model.update(
        user_features=make_attributes("user", range(198, 208)),
        item_features=make_attributes("item", range(78, 84)),
    )
    top = model.recommend(range(208), 1, allowed=range(80, 84))
    assert np.mean(top.item % CLUSTER_COUNT == top.user % CLUSTER_COUNT) > 0.95
    assert_array_equal(model.item_factors_[:80], before)
    with pytest.raises(ValueError, match="item_features: the model was fitted without them"):
        model_class(n_factors=2).fit(events).update(item_features=make_attributes("item", [90]))


def test_fold_in_works_for_a_history_shorter_than_any_in_training():
    model = FMRanker(random_state=0).fit(make_positives(400, 200, 30))
    is_same_kind = [
        model.recommend(history={item: 1}).item % CLUSTER_COUNT == item % CLUSTER_COUNT
        for item in range(40)
    ]
    assert np.mean(is_same_kind) > 0.95
    with pytest.raises(ValueError, match="one user's events"):
        model.recommend(history=LIKED)


def test_a_matrixs_rows_are_still_ids_after_one_is_forgotten():
    cells = sparse.csr_array((LIKED["rating"], (LIKED["user"], LIKED["item"])))
    model = ImplicitALS(n_factors=4, random_state=0).fit(cells)
    before, kept = model.predict(cells), cells.tocoo().row != 3
    assert_array_equal(model.forget(3).predict(cells)[kept], before[kept])


@pytest.mark.parametrize("model_class", [BiasedMF, FMRanker])
def test_a_category_of_only_a_forgotten_user_is_not_in_the_file(model_class, tmp_path):
    towns = ["Secretville", *np.resize(["Oslo", "Lima"], 199)]
    attributes = {"user": np.arange(200), "town": towns, "clubs": [[town] for town in towns]}
    model = model_class(n_factors=2, max_iter=2).fit(EVENTS, user_features=attributes)
    model.forget(0).save(tmp_path / "model")
    saved = (tmp_path / "model").read_bytes()
    assert b"Oslo" in saved
    assert b"Secretville" not in saved


@pytest.mark.parametrize("model_class", [BiasedMF, NMF, FMRanker])
@pytest.mark.parametrize("calls", [[[3, 50, 70]], [[50], [3], [70]]])
def test_attributes_of_only_forgotten_users_are_not_in_the_file(model_class, calls, tmp_path):
    attributes = pd.DataFrame({"user": range(200), "town": np.resize(["Oslo", "Lima"], 200)})
    attributes["debt"] = np.nan
    attributes.loc[[3, 50, 70], ["town", "debt"]] = "Secretville", 98765.4321
    attributes["clubs"] = [[town] for town in attributes["town"]]
    secrets = b"Secretville", b"98765.432", np.float64(98765.4321).tobytes()
    new_user, path = attributes[:1].assign(user=900), tmp_path / "model"

    model = model_class(n_factors=2, max_iter=2).fit(EVENTS, user_features=attributes)
    model.update(user_features=new_user).save(path)
    before = model.user_factors_[-1]
    for users in calls:
        assert b"Secretville" in path.read_bytes()
        model = inshi.load(path).forget(users)
        model.save(path)
    assert not any(secret in path.read_bytes() + pickle.dumps(model) for secret in secrets)
    model.update(user_features=new_user.assign(user=901))
    assert_allclose(model.user_factors_[-1], before, atol=1e-6)

    model.save(path, history=False)
    assert b"Oslo" not in path.read_bytes()
    inshi.load(path).forget(0)
    model.update(user_features=new_user.assign(user=902))


def test_a_context_category_is_removed_with_its_last_user(tmp_path):
    towns = np.where(LIKED["user"].isin([3, 50]), "Secretville", np.resize(["Oslo", "Lima"], 2000))
    log = LIKED.assign(town=towns, clubs=[[town] for town in towns], price=np.linspace(1, 9, 2000))
    other_events, path = log[towns != "Secretville"], tmp_path / "model"
    model = FMRanker(context=["town", "clubs", "price"], n_factors=2, max_iter=2).fit(log)
    expected = model.predict(other_events)
    model.save(path)
    for user in (3, 50):
        assert b"Secretville" in path.read_bytes()
        model = inshi.load(path).forget(user)
        model.save(path)
    assert b"Secretville" not in path.read_bytes() + pickle.dumps(model)
    assert_allclose(inshi.load(path).predict(other_events), expected, atol=1e-6)
