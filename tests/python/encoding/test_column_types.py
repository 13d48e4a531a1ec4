"""A column of a wrapped or uncommon type gives the same results as a standard one."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import inshi
from inshi.data import convert_to_arrow

FLOATS = [0.5, 0.0, 1.5, 0.0, 2.25] * 8
INTEGERS = [3, 0, 7, 0, 1] * 8
BOOLEANS = [value > 0 for value in INTEGERS]
STRINGS = list("abcba") * 8
LISTS = [["a"], ["b", "c"], [], None, ["c"]] * 8
DECIMALS = [Decimal(value) for value in FLOATS]
PERIODS = pd.period_range("2023-11", periods=5, freq="M").repeat(8)
TIMESTAMPS = PERIODS.to_timestamp()

#: Each column, and its equivalent of a standard type.
NUMERIC_COLUMNS = {
    "sparse float": (pd.Series(FLOATS, dtype=pd.SparseDtype(float, 0)), FLOATS),
    "sparse with a fill value": (pd.Series(FLOATS, dtype=pd.SparseDtype(float, 0.5)), FLOATS),
    "sparse bool": (pd.Series(BOOLEANS, dtype=pd.SparseDtype(bool)), BOOLEANS),
    "decimal32": (pa.array(DECIMALS, pa.decimal32(5, 2)), FLOATS),
    "decimal64": (pa.array(DECIMALS, pa.decimal64(12, 8)), FLOATS),
    "float16": (pa.array(np.array(FLOATS, np.float16)), FLOATS),
    "long double": (pd.Series(np.array(FLOATS, np.longdouble)), FLOATS),
    "fractions": (pd.Series(map(Fraction, FLOATS)), FLOATS),
    "Int128": (pl.Series(INTEGERS, dtype=pl.Int128), INTEGERS),
    "Polars objects": (pl.Series(INTEGERS, dtype=pl.Object), INTEGERS),
    "run ends": (pc.run_end_encode(pa.array([9.0, 9.0, *FLOATS]))[2:], FLOATS),
    "run ends in pandas": (
        pd.Series(pd.arrays.ArrowExtensionArray(pc.run_end_encode(pa.array(FLOATS)))),
        FLOATS,
    ),
    "bool8": (pa.bool8().wrap_array(pa.array(INTEGERS, pa.int8())), BOOLEANS),
}
COLUMNS = NUMERIC_COLUMNS | {
    "sparse string": (pd.Series(pd.arrays.SparseArray(STRINGS)), STRINGS),
    "string view": (pa.array(STRINGS, pa.string_view()), STRINGS),
    "JSON": (pa.array(STRINGS, pa.json_()), STRINGS),
    "list view": (pa.array(LISTS, pa.list_view(pa.string())), LISTS),
    "list of views": (pa.array(LISTS, pa.list_(pa.string_view())), LISTS),
    "period": (pd.Series(PERIODS), TIMESTAMPS),
    "period objects": (pd.Series(PERIODS).astype(object), TIMESTAMPS),
    "categorical period": (pd.Series(PERIODS, dtype="category"), pd.Categorical(TIMESTAMPS)),
    "huge Int128": (pl.Series([2**100] * 40, dtype=pl.Int128), [2**100] * 40),
    "mixed with pd.NA": (pd.Series(["a", 1, pd.NA, None] * 10), ["a", "1", None, None] * 10),
}


def make_frame(column, **others):
    if isinstance(column, pa.Array):
        return pa.table({"x": column} | others)
    return (pl if isinstance(column, pl.Series) else pd).DataFrame({"x": column} | others)


@pytest.mark.parametrize("name", COLUMNS)
def test_encoding_matches_that_of_the_standard_type(name):
    column, standard = COLUMNS[name]
    actual, expected = inshi.Encoder().fit(make_frame(column)), inshi.Encoder().fit({"x": standard})
    assert_array_equal(actual.get_feature_names_out(), expected.get_feature_names_out())
    assert_array_equal(
        expected.transform(make_frame(column)).toarray(),
        expected.transform({"x": standard}).toarray(),
    )


@pytest.mark.parametrize("name", COLUMNS)
def test_a_split_keeps_the_values_and_the_frame_type(name):
    column, standard = COLUMNS[name]
    frame = make_frame(column, time=np.arange(40))
    _, test = inshi.time_split(frame, cutoff=33)
    assert type(test) is type(frame)
    expected = convert_to_arrow(standard, "x")[33:].to_pylist()
    assert convert_to_arrow(test["x"], "x").to_pylist() == expected


@pytest.mark.parametrize("name", NUMERIC_COLUMNS)
def test_features_targets_and_weights_match_the_standard_type(name):
    column, standard = NUMERIC_COLUMNS[name]
    standard, X = np.array(standard, float), np.random.default_rng(0).normal(size=(40, 2))
    assert_allclose(
        inshi.Ridge().fit(make_frame(column), X).coef_,
        inshi.Ridge().fit(standard[:, None], X).coef_,
    )
    for model in (inshi.Ridge(), inshi.FMRegressor(max_iter=2, solver="als", random_state=0)):
        expected = model.fit(X, standard, standard).predict(X)
        assert_allclose(model.fit(X, column, column).predict(X), expected, rtol=1e-5)


@pytest.mark.filterwarnings("ignore:.*(BDay|PeriodDtype.B.)")
@pytest.mark.parametrize(
    "frequency", ["Y", "Y-JUN", "Q", "Q-FEB", "M", "2M", "W", "W-WED", "B", "D", "h", "min", "ns"]
)
def test_a_period_is_its_start_time(frequency):
    periods = pd.PeriodIndex(["1969-03-05 07:08", None, "2024-02-29 23:59"], freq=frequency)
    actual = convert_to_arrow(pd.Series(periods), "x")
    assert actual.equals(pa.array(periods.start_time).cast(actual.type))


def test_a_cutoff_may_be_a_date_or_a_period():
    for cutoff in ("2024-02-01", pd.Period("2024-02")):
        _, test = inshi.time_split(pd.DataFrame({"time": PERIODS}), cutoff=cutoff)
        assert test["time"].tolist() == PERIODS[24:].tolist()


def test_models_saved_without_the_period_key_still_read_ordinals():
    ordinals, periods = pd.DataFrame({"x": PERIODS.asi8}), pd.DataFrame({"x": PERIODS})
    model = inshi.Ridge().fit(ordinals, np.arange(40))
    encoder = inshi.Encoder([inshi.Numeric("x")]).fit(ordinals)
    del model.period_timestamps_, encoder.period_timestamps_
    assert_allclose(model.predict(periods), model.predict(ordinals))
    assert_array_equal(encoder.transform(periods).toarray(), ordinals)


def test_booleans_match_categories_fitted_as_capitalized_strings():
    encoder = inshi.Encoder().fit({"x": ["False", "True"]})
    assert_array_equal(encoder.transform({"x": [False, True]}).toarray(), np.eye(2))


@pytest.mark.parametrize("model", [inshi.Lasso(0.01), inshi.FMRegressor(random_state=0)])
def test_a_dok_matrix_matches_csr(model):
    X = sparse.random_array((40, 5), density=0.5, rng=0, format="csr")
    y = X @ np.arange(5.0)
    expected = model.fit(X, y).predict(X)
    assert_allclose(model.fit(X.todok(), y).predict(X.todok()), expected)


@pytest.mark.parametrize("cell", ["['a', 'b']", "['a' 'b']", "[1 2]", "('a',)", "{'a', 'b'}"])
def test_lists_converted_to_strings_are_rejected(cell):
    encoder = inshi.Encoder([inshi.MultiHot("x")])
    with pytest.raises(ValueError, match=r"dataframe\.convert-string"):
        encoder.fit({"x": [cell, "[]", None]})
    with pytest.raises(ValueError, match=r"dataframe\.convert-string"):
        encoder.fit({"x": LISTS}).transform({"x": [cell]})


def test_members_in_brackets_are_not_lists():
    encoder = inshi.Encoder([inshi.MultiHot("x")])
    for cell in ("(no genres listed)", "[draft]", "(1995)"):
        assert encoder.fit({"x": [cell]}).get_feature_names_out().tolist() == [f"x={cell}"]
