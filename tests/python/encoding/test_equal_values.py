"""A time or a decimal is the same category in any unit, time zone or scale."""

import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import inshi
from inshi import Encoder, OneHot
from inshi.data import IdColumn
from inshi.encoding import IdVocabulary
from interfaces import predict_with_command, predict_with_cpp, requires_probe

DATES = ["2024-01-01", "2024-06-02", "2024-06-03"]
DAYS = pa.array(DATES).cast(pa.timestamp("s"))
NUMBERS = ["0", "0.0000001", "12345678901.5"]
DECIMALS = list(map(Decimal, NUMBERS))
SECONDS = pa.array([1, 60, 1000], pa.duration("s"))
EQUAL_COLUMNS = {
    "dates": [
        DAYS,
        DAYS.cast(pa.date32()),
        DAYS.cast(pa.timestamp("ns")),
        DAYS.cast(pa.timestamp("ms", "UTC")).dictionary_encode(),
        DAYS.cast(pa.timestamp("us", "America/St_Johns")),
    ],
    "decimals": [
        pa.array(DECIMALS, pa.decimal64(18, 7)),
        pa.array(DECIMALS, pa.decimal128(38, 18)),
        pa.array(map(float, NUMBERS)),
    ],
    "durations": [SECONDS, SECONDS.cast(pa.duration("ms")), SECONDS.cast(pa.duration("ns"))],
    "times of day": [
        pa.array([0, 1500, 2000], pa.time32("ms")),
        pa.array([0, 1_500_000, 2_000_000], pa.time64("us")),
    ],
}
#: The same values as C++ takes them.
CPP_VALUES = {
    "dates": ["2024-01-01", "2024-06-02T02:00:00.000+02:00", 1717372800.0],
    "decimals": ["0.00", 1e-7, "12345678901.50"],
    "durations": [1.0, 60.0, 1000.0],
    "times of day": ["00:00:00", "00:00:01.5", "00:00:02.000000000"],
}


def fit_model(column):
    model = inshi.FMRegressor(0, solver="als", regularization=1e-4, encoder=Encoder([OneHot("x")]))
    return model.set_params(early_stopping=False, max_iter=5).fit({"x": column}, [1, 2, 9])


@pytest.mark.parametrize("name", EQUAL_COLUMNS)
def test_equal_values_are_one_category(name):
    for fitted, served in itertools.permutations(EQUAL_COLUMNS[name], 2):
        encoder = Encoder([OneHot("x")]).fit({"x": fitted})
        expected = encoder.transform({"x": fitted}).toarray()
        assert_array_equal(encoder.transform({"x": served}).toarray(), expected)


@requires_probe
@pytest.mark.parametrize("name", EQUAL_COLUMNS)
def test_cpp_finds_equal_values(name, tmp_path):
    for column in EQUAL_COLUMNS[name]:
        fit_model(column).save(tmp_path / "model")
        rows = [{"x": value} for value in CPP_VALUES[name]]
        assert_allclose(predict_with_cpp(tmp_path / "model", rows), [1, 2, 9], 0.01)


def test_dates_match_strings_in_either_direction():
    for strings in (DATES, ["1 Jan 2024", "2 June 2024", "2024-06-03T00:00Z"]):
        assert_allclose(fit_model(DAYS).predict({"x": strings}), [1, 2, 9], 0.01)
        assert_allclose(fit_model(strings).predict({"x": DAYS}), [1, 2, 9], 0.01)


def test_an_invalid_date_does_not_affect_other_rows():
    served = {"x": ["2024-06-03", "2024-02-30", "2024-01-01"]}
    assert_allclose(fit_model(DAYS).predict(served), [9, 4, 1], 0.01)


def test_instants_a_nanosecond_apart_stay_distinct():
    fitted = pa.array([1, 2, 1000], pa.timestamp("ns"))
    served = pa.array([2, 3, 0, 1000], pa.timestamp("ns", "Asia/Tokyo"))
    assert_allclose(fit_model(fitted).predict({"x": served}), [2, 4, 4, 9], 0.01)


def test_a_decimal_saved_with_an_exponent_is_found():
    saved = IdColumn.factorize(pa.array(["0E-8", "1.0E-7"]), "x", 1)
    ids = IdVocabulary.fit(saved, saved.counts > 0, None)
    ids.is_non_string = True
    served = IdColumn.factorize(pa.array([0, 1e-7]), "x", 1)
    assert ids.find(served)[served.codes].tolist() == [0, 1]


def test_a_further_batch_in_another_unit_adds_no_category():
    model = inshi.FMRegressor(encoder=Encoder([OneHot("x")]))
    for column in EQUAL_COLUMNS["dates"]:
        model.partial_fit({"x": column}, [1, 2, 9])
    assert model.encoder_.n_features_out_ == 3


def test_dates_as_recommender_ids(tmp_path):
    events = pd.DataFrame({"user": list("aaabbb"), "item": DAYS.to_pylist() * 2})
    model = inshi.BiasedMF(n_factors=0).fit(events.assign(rating=[1, 2, 5, 1, 3, 5]))
    expected = model.predict(events)
    zoned = events.assign(item=events["item"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    assert_allclose(model.predict(zoned), expected)
    model.save(tmp_path / "model")
    events.to_csv(tmp_path / "events.csv", index=False)
    assert_allclose(
        predict_with_command(tmp_path / "model", tmp_path / "events.csv"), expected, 1e-6
    )
    assert len(np.unique(model.update(zoned.assign(rating=3)).item_ids_)) == 3


def test_categorical_times_cannot_be_hashed():
    with pytest.raises(TypeError, match="holds times"):
        Encoder([OneHot("x", hash_buckets=8)]).fit({"x": DAYS.dictionary_encode()})


@pytest.mark.parametrize(
    ("string", "number"), [("-007", -7), ("+7", 7), ("07.50", 7.5), ("0" * 30 + "7", 7)]
)
def test_a_number_that_was_fitted_as_another_string_is_rejected(string, number):
    encoder = Encoder([OneHot("x")]).fit({"x": [string, "other"]})
    with pytest.raises(ValueError, match="pass it as a string too"):
        encoder.transform({"x": [number]})
