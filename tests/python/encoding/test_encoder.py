"""Each type of feature, compared with rows that are written out or computed by a naive loop."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from inshi import Bins, Calendar, Encoder, FMRegressor, History, LastItem, MultiHot, Numeric, OneHot
from named_rows import encode_named_rows


def encode_column(feature, fitted_on, queries=None):
    """Fit `feature` on the column `fitted_on`, and return the named rows of `queries`."""
    encoder = Encoder([feature]).fit({"x": fitted_on})
    return encode_named_rows(encoder, {"x": fitted_on if queries is None else queries})


def test_the_worked_example_of_rendle_2010():
    events = {
        "user": list("AAABBCC"),
        "film": ["TI", "NH", "SW", "SW", "ST", "TI", "SW"],
        "month": [13, 14, 16, 5, 8, 9, 12],
    }
    encoder = Encoder(
        [
            OneHot("user"),
            OneHot("film"),
            History("film", by="user", norm="l1"),
            Numeric("month"),
            LastItem("film", by="user", time="month"),
        ]
    )
    t, h = 1 / 3, 1 / 2  # short, so that the table lines up
    expected = [
        # A B  C  NH ST SW TI NH ST SW TI     NH ST SW TI
        [1, 0, 0, 0, 0, 0, 1, t, 0, t, t, 13, 0, 0, 0, 0],
        [1, 0, 0, 1, 0, 0, 0, t, 0, t, t, 14, 0, 0, 0, 1],
        [1, 0, 0, 0, 0, 1, 0, t, 0, t, t, 16, 1, 0, 0, 0],
        [0, 1, 0, 0, 0, 1, 0, 0, h, h, 0, 5, 0, 0, 0, 0],
        [0, 1, 0, 0, 1, 0, 0, 0, h, h, 0, 8, 0, 0, 1, 0],
        [0, 0, 1, 0, 0, 0, 1, 0, 0, h, h, 9, 0, 0, 0, 0],
        [0, 0, 1, 0, 0, 1, 0, 0, 0, h, h, 12, 0, 0, 0, 1],
    ]
    assert_allclose(encoder.fit_transform(events).toarray(), expected)
    assert encoder.get_feature_names_out()[[0, 3, 7, 11, 15]].tolist() == [
        "user=A",
        "film=NH",
        "film history=NH",
        "month",
        "last film=TI",
    ]
    assert encoder.feature_groups_.tolist() == [0] * 3 + [1] * 4 + [2] * 4 + [3] + [4] * 4


def test_infrequent_missing_and_unseen_values():
    training, queries = ["a", "a", "b", None], ["a", "b", "new", None]
    imputed = {"x=a": 0.5, "x=b": 0.25, "x is missing": 0.25}
    assert encode_column(OneHot("x"), training, queries) == [
        {"x=a": 1},
        {"x=b": 1},
        imputed,
        {"x is missing": 1},
    ]
    rare = {"x is rare": 1}
    imputed = pytest.approx({"x=a": 2 / 3, "x is rare": 1 / 3})
    assert encode_column(OneHot("x", min_count=2), training[:3], queries) == [
        {"x=a": 1},
        rare,
        rare,
        imputed,
    ]
    assert encode_column(OneHot("x"), np.arange(100), [100, None]) == [{}, {}]


@pytest.mark.parametrize(
    ("feature", "values"),
    [
        (OneHot("x"), ["b", "c", "c", "a", "b", "b"]),
        (MultiHot("x", norm="l2"), ["b|c", "c", "b|c", "a|b|c", "b", "b"]),
        (Bins("x", 2), [0, 1, 7, 3, 9, 2]),
    ],
)
def test_a_missing_value_is_imputed_as_the_mean_row_of_all_batches(feature, values):
    model = FMRegressor(solver="sgd", encoder=Encoder([feature]))
    for batch in (values[:3], values[3:]):
        model.partial_fit({"x": batch}, [1, 2, 3])
    rows = model.encoder_.transform({"x": [None, *values]}).toarray()
    assert_allclose(rows[0], rows[1:].mean(axis=0), atol=1e-6)


def test_a_missing_value_has_no_entry_if_fit_saw_one():
    assert encode_column(Bins("x"), [1, 2, None], [None]) == [{}]


@pytest.mark.parametrize(
    "equal_columns",
    [
        ([False, True], [0, 1], [0.0, 1.0], ["0", "1"], ["FALSE", "True"], ["0.0", "+01"]),
        ([7, -12], [7.0, -12.0], ["007", "-12.00"]),
    ],
)
def test_every_form_of_a_value_has_the_same_hash_bucket(equal_columns):
    for fitted_on in equal_columns:
        results = [
            encode_column(OneHot("x", hash_buckets=999), fitted_on, queries)
            for queries in equal_columns
        ]
        assert results == results[:1] * len(results)
        assert results[0][0] != results[0][1]


def test_times_are_not_hashed():
    with pytest.raises(TypeError, match="'x' holds times"):
        encode_column(OneHot("x", hash_buckets=9), ["2024-01-31"], pd.to_datetime(["2024-01-31"]))


def test_hashing_is_uniform_and_needs_no_vocabulary():
    ids = {"x": [f"id{number}" for number in range(8000)]}
    first, second = (Encoder([OneHot("x", hash_buckets=8)]).fit({"x": [value]}) for value in "ab")
    assert (first.transform(ids) != second.transform(ids)).nnz == 0
    assert_allclose(first.transform(ids).sum(axis=0), 1000, rtol=0.12)


@pytest.mark.parametrize(
    "ids",
    [
        [1, 4294967297],
        ["007", "7"],
        pd.array([2**53, 2**53 + 1, None], "Int64"),
        np.array([2**64 - 2, 2**64 - 1], np.uint64),
        [10**30, 10**30 + 1],
        pd.Series([7, "seven"], dtype=object),
    ],
)
def test_ids_stay_distinct_and_keep_their_strings(ids):
    assert encode_column(OneHot("x"), ids)[:2] == [{f"x={value}": 1} for value in ids[:2]]


@pytest.mark.parametrize(
    ("training", "queries"),
    [
        (["7", "8"], [7]),
        ([7, 8], ["7"]),
        ([7, 8], [7.0]),
        ([7.0, None], ["007"]),
        ([7, 8], ["7.0"]),
    ],
)
def test_an_id_is_found_whatever_type_it_was_read_as(training, queries):
    assert encode_column(OneHot("x"), training, queries) == [{"x=7": 1}]


def test_ids_that_parsing_has_changed_are_rejected():
    with pytest.raises(ValueError, match="has 7, but was fitted on strings such as '007'"):
        encode_column(OneHot("x"), ["007", "008"], [7])
    with pytest.raises(ValueError, match="too large to be exact"):
        encode_column(OneHot("x"), [2**60 + 1], [float(2**60 + 1)])


@pytest.mark.parametrize(
    "sets", [["b|a", "a | a", None, ""], [["b", "a"], ["a", "a", None], None, []]]
)
def test_sets_from_strings_and_from_lists(sets):
    assert encode_column(MultiHot("x"), sets) == [{"x=a": 1, "x=b": 1}, {"x=a": 1}, {}, {}]
    assert encode_column(MultiHot("x", norm="l1"), sets)[0] == {"x=a": 0.5, "x=b": 0.5}
    assert encode_column(MultiHot("x", min_count=2), sets, ["b|c|a"]) == [
        {"x=a": 1, "x is rare": 1}
    ]


def test_numeric_values_and_their_errors():
    assert encode_column(Numeric("x"), [1_700_000_001, 0]) == [{"x": 1_700_000_001}, {}]
    rows = encode_column(Numeric("x", standardize=True), [1, 5, None])
    assert rows == [{"x": -1}, {"x": 1}, {"x is imputed": 1}]
    with pytest.raises(ValueError, match="'x' contains infinity at row 1"):
        encode_column(Numeric("x"), [1, np.inf])
    with pytest.raises(ValueError, match="row 1 has 'cheap'"):
        encode_column(Numeric("x"), ["1.5", "cheap"])


def test_bins_interpolate_a_value_between_its_edges():
    rows = encode_column(Bins("x", n_bins=2), [0, 10, 50], [-9, 10, 20, 99])
    between = {"x near 10": 0.75, "x near 50": 0.25}
    assert rows == [{"x near 0": 1}, {"x near 10": 1}, between, {"x near 50": 1}]


def test_the_calendar_uses_the_time_zone_that_fit_saw():
    training = pd.to_datetime(["2024-01-01 09:00", "2024-01-02 23:00"]).tz_localize("Asia/Tokyo")
    rows = encode_column(Calendar("x"), training, ["2024-03-04T00:00:00Z", "2024-03-03T20:00:00Z"])
    assert rows == [
        {"x weekday=Mon": 1, "x hour=9": 1},
        {"x weekday=Mon": 1, "x hour=9": 0.5, "x hour=23": 0.5},
    ]


EVENTS = st.lists(
    st.tuples(*[st.integers(0, maximum) for maximum in (3, 5, 6)]), min_size=1, max_size=30
)


def make_event_frame(events):
    return pd.DataFrame(events, columns=["user", "item", "time"])


@given(EVENTS, EVENTS)
def test_history_and_last_item_see_only_earlier_events(training, queries):
    features = [History("item", by="user", time="time"), LastItem("item", by="user", time="time")]
    encoder = Encoder(features)
    training_rows = encoder.fit_transform(make_event_frame(training))
    assert (training_rows != encoder.transform(make_event_frame(training))).nnz == 0

    rows = encode_named_rows(encoder, make_event_frame(training + queries))
    for (user, _, time), row in zip(training + queries, rows, strict=True):
        earlier = [(t, item) for other, item, t in training if other == user and t < time]
        history = {item for _, item in earlier}
        last = {item for t, item in earlier if t == max(earlier)[0]}
        expected = {f"item history={item}": len(history) ** -0.5 for item in history}
        assert row == pytest.approx(
            expected | {f"last item={item}": 1 / len(last) for item in last}
        )


def test_a_basket_is_last_only_once_it_has_ended():
    events = {"user": [1] * 3, "item": list("abc"), "time": [1, 2, 3], "basket": [8, 8, 9]}
    encoder = Encoder([LastItem("item", by="user", time="time", basket="basket")]).fit(events)
    assert encode_named_rows(encoder, events) == [{}, {}, {"last item=a": 0.5, "last item=b": 0.5}]


def make_mixed_table(row_count=60):
    random = np.random.default_rng(0)
    columns = {
        "user": random.integers(2**60, 2**60 + 5, row_count).tolist(),
        "city": random.choice(["Oslo", "Ōsaka", "NA"], row_count).tolist(),
        "member": (random.random(row_count) < 0.5).tolist(),
        "year": random.integers(1990, 1995, row_count).tolist(),
        "price": random.random(row_count).tolist(),
        "tags": [["a", "b"][: row % 3] for row in range(row_count)],
        "day": [dt.datetime(2024, 1, 1) + dt.timedelta(hours=31 * row) for row in range(row_count)],
    }
    return pa.table({name: [*values, None] for name, values in columns.items()})


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_arrow,
        lambda table: pl.from_arrow(table).cast({"city": pl.Categorical}),
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        lambda table: table.to_pandas(categories=["city"]).assign(
            user=pd.array(table["user"].to_pylist())
        ),
        lambda table: pa.concat_tables([table[:7], table[7:]]),
        lambda table: table.to_batches()[0],
        lambda table: table.to_pydict(),
    ],
)
def test_every_frame_library_gives_the_same_rows(convert):
    table = make_mixed_table()
    expected, actual = Encoder().fit(table), Encoder().fit(convert(table))
    assert encode_named_rows(actual, convert(table)) == encode_named_rows(expected, table)
    assert encode_named_rows(expected, convert(table)) == encode_named_rows(expected, table)


def test_the_order_of_rows_and_columns_does_not_matter():
    table = make_mixed_table()
    reversed_table = table.take(np.arange(len(table))[::-1]).select(table.column_names[::-1])
    expected = Encoder().fit_transform(table).toarray()
    encoder = Encoder().fit(reversed_table.select(table.column_names))
    assert_array_equal(encoder.transform(reversed_table).toarray()[::-1], expected)
    assert encoder.transform(table[:0]).shape == (0, expected.shape[1])


def test_errors_name_their_cause():
    with pytest.raises(NotFittedError):
        Encoder().transform({"x": [1]})
    with pytest.raises(ValueError, match=r"no column 'user'; its columns are \['x'\]"):
        Encoder([OneHot("user")]).fit({"x": [1]})
    with pytest.raises(TypeError, match="must be a list"):
        Encoder(OneHot("x")).fit({"x": [1]})
    with pytest.raises(ValueError, match="'time' has no time at row 1"):
        Encoder([History("x", by="x", time="time")]).fit({"x": [1, 2], "time": [1, None]})


@pytest.mark.parametrize("fitted_on", [[False, True], [0, 1], [0.0, 1.0]])
@pytest.mark.parametrize(
    "queries", [[False, True], [0, 1], [0.0, 1.0], ["0", "1"], ["FALSE", "True"]]
)
def test_true_is_one_and_false_is_zero(fitted_on, queries):
    encoder = Encoder([OneHot("x")]).fit({"x": fitted_on})
    assert_array_equal(encoder.transform({"x": queries}).toarray(), np.eye(2))


@pytest.mark.parametrize(
    ("fitted_on", "queries"), [(["0", "1"], [True]), (["False", "True"], [1]), (["true"], [1.0])]
)
def test_a_boolean_that_was_fitted_as_another_string_is_rejected(fitted_on, queries):
    with pytest.raises(ValueError, match=f"such as '{fitted_on[-1]}': pass it as a string too"):
        encode_column(OneHot("x"), fitted_on, queries)


def test_one_column_is_printed_in_the_singular():
    assert "# 1 column\n" in repr(Encoder([Numeric("x")]).fit({"x": [1, 2]}))


@pytest.mark.parametrize("unit", ["s", "us"])
def test_calendar_components_match_pandas(unit):
    seconds = np.random.default_rng(0).integers(-2 * 10**9, 2 * 10**9, 2000)
    times = pd.to_datetime(seconds, unit="s", utc=True).tz_convert("America/St_Johns").as_unit(unit)
    columns = Encoder([Calendar("x")]).fit_transform({"x": times}).indices.reshape(-1, 3)
    assert_array_equal(columns.T, [times.month - 1, 12 + times.day_of_week, 19 + times.hour])


def test_the_calendar_rounds_down_and_reaches_the_year_9999():
    training = pd.to_datetime(["2024-01-01 00:00", "2024-12-02 23:00", None])
    last_hour = {"x month=12": 1, "x hour=23": 1}
    for time in (np.datetime64("2024-12-31T23:59:59.999999999"), np.datetime64("9999-12-31T23:00")):
        assert encode_column(Calendar("x"), training, np.array([time])) == [last_hour]


@pytest.mark.parametrize("as_lists", [False, True])
def test_sets_that_span_several_tasks_match_a_dense_table(as_lists):
    expected = np.random.default_rng(0).random((10_000, 20)) < 0.4
    sets = [[str(member) for member in row.nonzero()[0][::-1]] for row in expected]
    column = sets if as_lists else ["|".join(members) for members in sets]
    actual = Encoder([MultiHot("x")], n_jobs=2).fit_transform({"x": column})
    assert_array_equal(actual.toarray(), expected)


def test_a_fitted_feature_can_be_pickled_and_modified_after_it_is_compiled():
    encoder = Encoder([Numeric("x", standardize=True)]).fit({"x": [1, 3]})
    assert encode_named_rows(encoder, {"x": [4]}) == [{"x": 2}]
    restored = pickle.loads(pickle.dumps(encoder))
    encoder.features_[0].mean_ = 0.0
    assert encode_named_rows(encoder, {"x": [4]}) == [{"x": 4}]
    assert encode_named_rows(restored, {"x": [4]}) == [{"x": 2}]


def test_a_subclass_of_a_feature_and_a_column_key_of_any_type_compile():
    class CustomOneHot(OneHot):
        pass

    rows = Encoder([CustomOneHot(("a", 1))]).fit_transform({("a", 1): ["p", "q"]})
    assert_array_equal(rows.toarray(), np.eye(2))
