"""Property tests of the encoder, of saving and of top-N recommendations."""

import datetime as dt
import pickle
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import inshi
from families import FM_MODELS, RECOMMENDERS, compute_scores, make_log, make_model, make_queries
from inshi import Bins, Encoder, MultiHot, OneHot
from named_rows import encode_named_rows

#: For the tests that run once for each model.
few_examples = settings(max_examples=8)

WORDS = st.sampled_from(["a", "b", "é", "007", "7", "x y", "NA", '"\\', "\0"])
KINDS = {
    "word": (WORDS, pa.string()),
    "shop_id": (st.integers(2**62, 2**62 + 5), pa.int64()),
    "count": (st.integers(-3, 9) | st.integers(0, 10**9), pa.int64()),
    "price": (st.floats(-1e9, 1e9).map(lambda price: round(price, 3)), pa.float64()),
    "flag": (st.booleans(), pa.bool_()),
    "tags": (st.lists(WORDS, max_size=3), pa.list_(pa.string())),
    "when": (st.datetimes(dt.datetime(1950, 1, 1), dt.datetime(2050, 1, 1)), pa.timestamp("us")),
}


@st.composite
def tables(draw):
    """Tables below and above the size at which values are counted, with missing values."""
    rows = draw(st.sampled_from([2, 9, 70]))
    columns = {"user": np.arange(rows) % 3}
    for name in draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, unique=True)):
        values, kind = KINDS[name]
        pool = pa.array(draw(st.lists(st.none() | values, min_size=1, max_size=6)), kind)
        columns[name] = pool.take(
            np.random.default_rng(draw(st.integers(0, 99))).integers(len(pool), size=rows)
        )
    return pa.table(columns)


@pytest.fixture(scope="module")
def make_copies(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model"

    def make_copies(model):
        model.save(path)
        return inshi.load(path), inshi.load(path, mmap=True), pickle.loads(pickle.dumps(model))

    return make_copies


def impute_empty_rows(rows, training_count):
    """Replace each empty row with the mean of the first `training_count` rows."""
    names = set().union(*rows[:training_count])
    mean_row = {
        name: np.mean([row.get(name, 0) for row in rows[:training_count]]) for name in names
    }
    return [pytest.approx(row or mean_row) for row in rows]


@given(st.lists(WORDS, min_size=1), st.lists(WORDS), st.integers(1, 3))
def test_one_hot_rows_follow_from_the_counts(seen, queries, min_count):
    counts = Counter(seen)
    rare = {"x is rare": 1} if min(counts.values()) < min_count else {}
    encoder = Encoder([OneHot("x", min_count=min_count)]).fit({"x": seen})
    rows = [{f"x={word}": 1} if counts[word] >= min_count else rare for word in seen + queries]
    if "NA" not in counts:  # it is then a missing value
        rows = [{} if word == "NA" else row for word, row in zip(seen + queries, rows, strict=True)]
    assert encode_named_rows(encoder, {"x": seen + queries}) == impute_empty_rows(rows, len(seen))


@given(st.lists(st.lists(WORDS, min_size=1), min_size=1), st.lists(st.lists(WORDS)), st.booleans())
def test_a_set_has_its_known_members_at_unit_length(seen, queries, as_text):
    def make_column(sets):
        return {"x": ["|".join(members) for members in sets] if as_text else sets}

    encoder, known = Encoder([MultiHot("x", norm="l2")]).fit(make_column(seen)), set().union(*seen)
    # In text, the cell "NA" and the empty cell both stand for the one that fit saw, or else none.
    aliased_cells = [[], ["NA"]] if as_text else []
    target = {"NA"} if ["NA"] in seen else set()
    sets = [
        target if cell in aliased_cells else known.intersection(cell) for cell in seen + queries
    ]
    rows = [{f"x={word}": len(kept) ** -0.5 for word in kept} for kept in sets]
    assert encode_named_rows(encoder, make_column(seen + queries)) == impute_empty_rows(
        rows, len(seen)
    )


@given(*[st.lists(st.integers(-(10**6), 10**6), min_size=1)] * 2, st.integers(1, 20))
def test_bin_weights_interpolate_the_value(seen, queries, count):
    encoder = Encoder([Bins("x", count)]).fit({"x": seen})
    edges = [float(name.split()[-1]) for name in encoder.get_feature_names_out()]
    rows = encoder.transform({"x": queries})
    assert_allclose(rows.sum(axis=1), 1, 1e-6)
    assert_allclose(rows @ edges, np.clip(queries, min(seen), max(seen)), atol=0.2)


@given(tables(), st.randoms(use_true_random=False))
def test_a_rows_encoding_depends_on_no_order_and_on_no_other_row(table, random):
    order = random.sample(range(len(table)), len(table))
    encoder = Encoder().fit(table)
    expected = encoder.transform(table).toarray()
    assert np.isfinite(expected).all()
    assert len(set(encoder.get_feature_names_out())) == expected.shape[1]
    assert_array_equal(Encoder().fit_transform(table.take(order)).toarray(), expected[order])
    assert_array_equal(encoder.transform(table.take(order[:1])).toarray(), expected[order[:1]])


@given(tables(), st.sampled_from(list(FM_MODELS)), st.integers(1, 20))
def test_saved_fm_gives_the_same_bits(make_copies, table, name, rank):
    model = make_model(name, n_factors=rank, max_iter=3).fit(table, np.arange(len(table)) % 2)
    for copy in make_copies(model):
        assert_array_equal(compute_scores(copy, table), compute_scores(model, table))
        assert repr(copy.encoder_) == repr(model.encoder_)


@given(tables(), st.sampled_from(list(FM_MODELS)), st.booleans())
def test_an_explanation_sums_to_the_score_even_if_names_repeat(table, name, twice):
    encoder = Encoder(Encoder().fit(table).features_ * (1 + twice))
    model = make_model(name, encoder=encoder, max_iter=3).fit(table, np.arange(len(table)) % 2)
    total = sum(model.explain(table[:1]).values())
    assert total == pytest.approx(compute_scores(model, table[:1])[0], rel=1e-4, abs=1e-4)


IDS = st.integers(0, 11)
PAIRS = st.lists(st.tuples(IDS, IDS), min_size=1, max_size=40)


def fit_and_update(name, pairs, later, as_text):
    def log(pair_list):
        return make_log(*np.array(pair_list).T.astype(str if as_text else int))

    return make_model(name, max_iter=3).fit(log(pairs)).update(log(later))


@pytest.mark.parametrize("name", RECOMMENDERS)
@few_examples
@given(PAIRS, PAIRS, st.booleans(), st.booleans())
def test_saved_recommender_gives_the_same_top_n(make_copies, name, pairs, later, as_text, forgets):
    model = fit_and_update(name, pairs, later, as_text)
    if forgets and len({user for user, _ in pairs}) > 1:
        model.forget(pairs[0][0])
    expected = model.recommend(make_queries(range(13))).to_arrow()
    for copy in make_copies(model):
        assert copy.recommend(make_queries(range(13))).to_arrow() == expected


@pytest.mark.parametrize("name", RECOMMENDERS)
@few_examples
@given(
    PAIRS,
    st.integers(1, 14),
    st.booleans(),
    st.none() | st.sets(IDS),
    st.sets(IDS, max_size=3),
    st.data(),
)
def test_top_n_is_the_best_of_the_eligible_items(name, pairs, n, exclude, allowed, blocked, data):
    users, items = (sorted(set(side)) for side in zip(*pairs, strict=True))
    later = data.draw(st.lists(st.tuples(*map(st.sampled_from, (users, items))), min_size=1))
    model = fit_and_update(name, pairs, later, False)
    top = model.recommend(
        make_queries(users), n, exclude_seen=exclude, allowed=allowed, blocked=blocked
    )
    for user in users:
        seen = {item for owner, item in pairs + later if owner == user and exclude}
        eligible = set(items if allowed is None else allowed.intersection(items)) - seen - blocked
        item_scores = dict(
            zip(items, compute_scores(model, make_queries(user) | {"item": items}), strict=True)
        )
        listed, served = top.item[top.user == user], top.score[top.user == user]
        assert len(eligible.intersection(listed)) == len(listed) == min(n, len(eligible))
        assert_allclose(served, [item_scores[item] for item in listed], atol=1e-4)
        assert_allclose(served, sorted(map(item_scores.get, eligible))[::-1][:n], atol=1e-4)


@given(
    st.sampled_from([np.int8, np.int32, np.int64]),
    st.sampled_from([0, 0.5, 1]),
    st.integers(1, 20_000),
)
def test_integers_across_their_range_equal_their_strings_as_ids(kind, position, span):
    lowest, highest = np.iinfo(kind).min, np.iinfo(kind).max
    span = min(span, highest - lowest)
    first = {0: lowest, 0.5: -(span // 2) - 1, 1: highest - span}[position]
    numbers = np.random.default_rng(span).integers(first, first + span, 5000, kind, endpoint=True)
    actual, expected = (inshi.Encoder([inshi.OneHot("id")]) for _ in range(2))
    rows = actual.fit_transform({"id": numbers})
    assert (rows != expected.fit_transform({"id": numbers.astype(str)})).nnz == 0
    assert actual.get_feature_names_out().tolist() == expected.get_feature_names_out().tolist()
