"""EASE and SLIM, against NumPy solves and optimality conditions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import inshi
from inshi import EASE, SLIM

NORMALIZATION = {"relative_regularization": 0.3, "degree_exponent": 0.4, "popularity_exponent": 0.2}
MODELS = {
    "exact-ease": lambda **options: EASE(**options),
    "exact-slim": lambda **options: SLIM(**options),
    "sparse-ease": lambda **options: EASE(n_neighbors=12, **options),
    "sparse-slim": lambda **options: SLIM(n_neighbors=12, **options),
}


@pytest.fixture(params=MODELS)
def make_model(request):
    return MODELS[request.param]


def make_counts(user_count=300, item_count=60, density=0.1):
    """Users prefer one of four groups of items. No row or column is empty."""
    random = np.random.default_rng(0)
    users, items = np.ogrid[:user_count, :item_count]
    probabilities = density * (0.2 + 3 * (users % 4 == items % 4)) * (0.2 + 8 / (4 + items))
    is_nonzero = random.random(probabilities.shape) < probabilities
    is_nonzero |= (users % item_count == items) | (items % user_count == users)
    return is_nonzero * random.integers(1, 4, is_nonzero.shape).astype(float)


def convert_to_events(counts):
    users, items = np.nonzero(counts)
    return pd.DataFrame({"user": users, "item": items})


def get_dense_weights(model):
    weights = model.item_weights_
    return weights.toarray() if sparse.issparse(weights) else weights


def compute_problem(model, counts):
    """Return the Gram matrix, the L2 penalties, and the weights before the popularity scaling."""
    inputs = np.log2(1 + counts)
    degrees = np.count_nonzero(counts, axis=1)
    user_weights = degrees**-model.degree_exponent_
    user_weights *= degrees.sum() / (user_weights @ degrees)
    gram = inputs.T @ (user_weights[:, None] * inputs)
    l2 = model.regularization_ + model.relative_regularization_ * np.diag(gram)
    scales = np.count_nonzero(counts, axis=0) ** model.popularity_exponent_
    return gram, l2, get_dense_weights(model) * scales


def predict_all(model, users, items):
    pairs = pd.MultiIndex.from_product([users, items], names=["user", "item"]).to_frame()
    return model.predict(pairs).reshape(len(users), len(items))


@pytest.mark.parametrize("item_count", [1, 2, 48, 49, 530])
def test_ease_with_a_given_penalty_equals_the_numpy_inverse(item_count):
    inputs = np.sign(make_counts(item_count=item_count))
    inverse = np.linalg.inv(inputs.T @ inputs + 3 * np.eye(item_count))
    expected = np.eye(item_count) - inverse / np.diag(inverse)
    model = EASE(regularization=3).fit(convert_to_events(inputs))
    assert_allclose(model.item_weights_, expected, atol=1e-5)
    assert_allclose(
        predict_all(model, range(9), range(item_count)), inputs[:9] @ expected, atol=1e-5
    )


def test_automatic_ease_equals_the_inverse_of_the_normalized_gram_matrix():
    counts = make_counts()
    model = EASE().fit(sparse.csr_array(counts))
    gram, l2, weights = compute_problem(model, counts)
    inverse = np.linalg.inv(gram + np.diag(l2))
    assert model.n_neighbors_ is None
    assert_allclose(weights, np.eye(len(gram)) - inverse / np.diag(inverse), atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"regularization": 2, "l1_regularization": 0.5}])
@pytest.mark.parametrize("shape", [(300, 60, 0.1), (200, 400, 0.5)])
def test_slim_columns_meet_the_optimality_conditions(options, shape):
    counts = make_counts(*shape)
    model = SLIM(tol=1e-6, **options).fit(sparse.csr_array(counts))
    gram, l2, weights = compute_problem(model, counts)
    descent = gram - gram @ weights - l2[:, None] * weights - model.l1_regularization_
    np.fill_diagonal(descent, 0)
    assert weights.min() == 0
    assert not np.diag(weights).any()
    assert descent.max() < 2e-3
    assert np.abs(descent[weights > 0]).max() < 2e-3


@pytest.mark.parametrize("model_class", [EASE, SLIM])
def test_each_item_is_regressed_on_its_nearest_neighbors(model_class):
    """Some items have more users than there are neighbors, so both kinds of step are taken."""
    counts = make_counts(item_count=120)
    model = model_class(regularization=4, n_neighbors=15, tol=1e-6, **NORMALIZATION)
    gram, l2, weights = compute_problem(model.fit(sparse.csr_array(counts)), counts)
    l1 = getattr(model, "l1_regularization_", 0)
    descent = gram - gram @ weights - l2[:, None] * weights - l1
    cosines = np.where(gram > l1, gram / np.sqrt(np.diag(gram) + l2)[:, None], 0)
    np.fill_diagonal(cosines, 0)
    thresholds = np.sort(cosines, axis=0)[-15]
    assert np.count_nonzero(weights, axis=0).max() == 15
    assert not weights[(cosines < thresholds - 1e-5) | (cosines == 0)].any()
    assert np.abs(descent[weights != 0]).max() < 1e-3
    assert descent[cosines > thresholds + 1e-5].max() < 1e-3


def test_the_model_does_not_depend_on_the_thread_count(make_model):
    matrix = sparse.csr_array(make_counts(item_count=300))
    first, second = (make_model(n_jobs=count).fit(matrix) for count in (1, 3))
    assert_array_equal(get_dense_weights(first), get_dense_weights(second))


@pytest.mark.parametrize("item_count", [60, 3000])
@pytest.mark.parametrize("model_class", [EASE, SLIM])
def test_top_n_equals_a_sort_of_predict(model_class, item_count):
    """In the large catalog a history reaches few items, and the rest follow by popularity."""
    counts = make_counts(600, item_count, 1 / item_count)
    model = model_class(n_neighbors=5).fit(sparse.csr_array(counts))
    scores = predict_all(model, range(8), range(item_count))
    scores[counts[:8] > 0] = -np.inf
    expected = np.argsort(-scores, stable=True)[:, :40]
    top = model.recommend(range(8), 40)
    assert_array_equal(top.item, expected.ravel())
    assert_array_equal(top.score, np.take_along_axis(scores, expected, 1).ravel())
    shuffled = pd.DataFrame({"user": top.user, "item": top.item}).sample(frac=1, random_state=0)
    assert_allclose(model.predict(shuffled), top.score[shuffled.index], atol=1e-7)


def test_the_ranking_does_not_depend_on_the_unit_of_the_weights(make_model):
    expected, actual = (
        make_model(weight_transform="linear").fit(sparse.csr_array(make_counts() * unit))
        for unit in (1, 2.0**-40)
    )
    assert_array_equal(actual.recommend(range(20)).item, expected.recommend(range(20)).item)


def test_an_unknown_id_gets_the_mean_score(make_model):
    model = make_model().fit(sparse.csr_array(make_counts()))
    scores = predict_all(model, [*range(300), -1], [*range(60), -1])
    assert_allclose(scores[-1], scores[:-1].mean(axis=0), atol=1e-6)
    assert_allclose(scores[:, -1], scores[:, :-1].mean(axis=1), atol=1e-6)


def test_explanations_histories_and_similar_items_follow_the_weights(make_model):
    counts = make_counts()
    model = make_model(weight="count").fit(
        convert_to_events(counts).assign(count=counts[counts > 0])
    )
    weights = get_dense_weights(model)
    top = model.recommend(5)
    history = {item: counts[5, item] for item in np.flatnonzero(counts[5])}
    explanation = model.explain(5, top.item[0])
    assert explanation.score == pytest.approx(top.score[0], abs=1e-7)
    expected = {
        item: np.log2(1 + count) * weights[item, top.item[0]] for item, count in history.items()
    }
    assert explanation.history == pytest.approx(expected)
    assert_array_equal(model.recommend(history=history).score, top.score)
    similar = model.similar_items([7, 9], 3)
    assert_allclose(similar.score, -np.sort(-weights[[7, 9]])[:, :3].ravel(), atol=1e-6)
    assert_allclose(similar.score, weights[similar.to, similar.item], atol=1e-6)


def test_validation_chooses_the_popularity_exponent_that_ranks_best(make_model):
    events = convert_to_events(make_counts(1500, 80))
    train, test = inshi.random_split(events, random_state=0)
    automatic = make_model().fit(train)
    scores = [
        make_model(popularity_exponent=exponent).fit(train).score(test)
        for exponent in (-0.2, 0, 0.2, 0.4, 1)
    ]
    assert min(scores) < 0.95 * max(scores) < 0.98 * max(scores) < automatic.score(test)


def test_update_folds_in_a_new_item_and_leaves_the_other_weights(make_model):
    events = convert_to_events(make_counts())
    is_new = events["item"] == 4
    model = make_model(**NORMALIZATION).fit(events[~is_new])
    previous = get_dense_weights(model)
    model.update(events[is_new][:5]).update(events[is_new][5:])
    weights = get_dense_weights(model)
    refitted = get_dense_weights(make_model(**NORMALIZATION).fit(events))
    order = model.item_ids_.astype(int)
    assert_array_equal(weights[:-1, :-1], previous)
    assert_allclose(weights[:, -1], refitted[order, 4], atol=0.25 * refitted[:, 4].max())
    assert np.corrcoef(weights[-1], refitted[4, order])[0, 1] > 0.7
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.recommend(history=[4]).score, model.recommend(history=[4]).score)


def test_a_model_without_histories_serves_only_anonymous_users(make_model, tmp_path):
    train = convert_to_events(make_counts())
    model = make_model().fit(train)
    model.save(tmp_path / "model", history=False)
    loaded = inshi.load(tmp_path / "model")
    assert_array_equal(
        loaded.recommend(history=[3, 7]).score, model.recommend(history=[3, 7]).score
    )
    assert_array_equal(loaded.recommend(-1, exclude_seen=False).item, model.recommend(-1).item)
    # This is how `inshi.dask.recommend` applies its `seen`.
    supplied = loaded.copy_with_interactions(*loaded.index_pairs(train))
    assert_array_equal(supplied.recommend([3, 4]).score, model.recommend([3, 4]).score)
    for call in (
        lambda: loaded.recommend(3, exclude_seen=False),
        lambda: loaded.predict(train),
        lambda: loaded.explain(3, 7),
    ):
        with pytest.raises(ValueError, match="saved without histories"):
            call()


def test_a_long_history_is_sampled_and_a_universal_item_is_kept():
    """Without the limit, the last user alone would give each of its items 20 neighbors."""
    users = np.arange(30_000)
    events = pd.DataFrame(
        {
            "user": np.r_[users, users, np.full(len(users), -1)],
            "item": np.r_[np.full(len(users), -1), users, users],
        }
    )
    model = EASE(n_neighbors=20, popularity_exponent=0).fit(events)
    weights = model.item_weights_
    assert weights.nnz <= 4096 * 20 + len(users) + 20
    assert weights[model.item_ids_ == -1].nnz > 25_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regularization": -1}, "regularization must be from 0"),
        ({"regularization": np.nan}, "regularization must be from 0"),
        ({"regularization": 0}, "singular in single precision: increase regularization"),
        ({"degree_exponent": 9}, "degree_exponent must be from -2 to 2, got 9"),
        ({"n_neighbors": 0}, "n_neighbors must be from 1"),
        ({"n_neighbors": "all"}, "n_neighbors must be an integer, None or 'auto'"),
        ({"weight_transform": "sqrt"}, "weight_transform must be one of"),
    ],
)
def test_an_invalid_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        EASE(**options).fit(sparse.csr_array(make_counts(20, 60)))


def test_an_exact_model_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(MemoryError, match="an exact model of 1000000 items"):
        EASE(n_neighbors=None).fit(sparse.csr_array(np.ones((1, 1_000_000))))
