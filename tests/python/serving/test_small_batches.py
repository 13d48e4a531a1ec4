"""A few rows skip Arrow. Each result and each error must be that of the batch path."""

import copy
import datetime as dt
import decimal
import pickle
import random
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import inshi
from inshi import Bins, Calendar, Encoder, History, LastItem, MultiHot, Numeric, OneHot

ROW_COUNT = 200
START = dt.datetime(2024, 3, 1, 23, 30)
TOKYO = zoneinfo.ZoneInfo("Asia/Tokyo")
FEATURES = [
    OneHot("user"),
    OneHot("code", min_count=2),
    OneHot("count", min_count=2),
    Bins("count"),
    OneHot("flag"),
    OneHot("hashed", hash_buckets=7),
    OneHot("day"),
    MultiHot("tags", norm="l2"),
    MultiHot("numbers"),
    Calendar("time"),
    Bins("time"),
    Calendar("zoned"),
    History("count", "user"),
    LastItem("count", "user", "time"),
]
#: Each is tried in every column.
UNUSUAL_VALUES = [
    *(None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"), np.inf, -0.0, 2.5, 7.0, 1e17, 1e40),
    *(True, np.False_, 1, 7, -3, 2**53 + 1, 2**63, 10**30),
    *(
        "",
        " ",
        "NA",
        "nan",
        "?",
        "7",
        "007",
        "7.0",
        "+7",
        "+-7",
        "1e3",
        "1,5",
        " 7",
        "0x10",
        "true",
    ),
    *("a|b", " a | z", "['a']", "(b)", "é", "\ud800", b"a", "1/2/2024", "2024-02-30"),
    *("2024-03-02", "2024-03-02Z", "2024-03-02 10:15", "2024-03-02T10:15:01.5", "2024-03-02T10"),
    *("2024-03-02T10:15:00+09:00", "2024-03-02T10:15.5", "2024-03-02T10:15:00.123456789"),
    *(np.int8(7), np.uint64(2**63), np.float32(0.1), np.longdouble(2), np.str_("u1")),
    *(np.datetime64(START, unit) for unit in ("D", "h", "s", "ns")),
    *(np.timedelta64(5, "s"), dt.timedelta(5), dt.time(5), decimal.Decimal("2.5"), 1j),
    *(START, START.date(), START.replace(tzinfo=dt.UTC), START.replace(tzinfo=TOKYO)),
    *(pd.Timestamp(START), pd.Timestamp("2024-03-02 10:15:01.1").as_unit("ns"), pd.Period("2024")),
    *([], ["a"], ["b", "a", "b", ""], [1, 9], [1, "a"], [None], [2.0], [True], ("a",), {"a"}),
    *(np.array(["a", "c"]), np.array([1, 2]), {"a": 1}),
]


def make_frame():
    generator = np.random.default_rng(0)
    offsets = pd.to_timedelta(generator.integers(10**13, size=ROW_COUNT), "us")
    times = (pd.Timestamp(START) + offsets).as_unit("us")
    return pd.DataFrame(
        {
            "user": generator.choice(["u1", "u2", "u3", "NA"], ROW_COUNT),
            "code": generator.choice(["007", "a", "True", None], ROW_COUNT),
            "count": generator.integers(80, size=ROW_COUNT),
            "flag": generator.random(ROW_COUNT) < 0.5,
            "hashed": generator.integers(20, size=ROW_COUNT),
            "day": times.floor("D").strftime("%Y-%m-%d"),
            "tags": [["a", "b", "c"][:size] for size in generator.integers(4, size=ROW_COUNT)],
            "numbers": [[1, 2, 3][:size] for size in generator.integers(1, 4, size=ROW_COUNT)],
            "time": times,
            "zoned": times.tz_localize("UTC").tz_convert("Europe/Paris"),
            "price": np.where(
                generator.random(ROW_COUNT) < 0.1, np.nan, generator.random(ROW_COUNT)
            ),
        }
    )


FRAME = make_frame()
RECORDS = FRAME.to_dict("records")
MODELS = {
    "mcmc": inshi.FMClassifier(3, solver="mcmc", n_draws=2, encoder=Encoder(FEATURES)),
    "sgd": inshi.FMRegressor(3, solver="sgd", encoder=Encoder([*FEATURES, Numeric("price")])),
    "ffm": inshi.FFMClassifier(2, normalize=True, encoder=Encoder([*FEATURES, Numeric("price")])),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    targets = np.arange(ROW_COUNT) % 3 == 0
    return MODELS[request.param].set_params(max_iter=3, random_state=0).fit(FRAME, targets)


def compute_outcome(model, X):
    try:
        return getattr(model, "predict_proba", model.predict)(X).tobytes()
    except Exception as error:
        return type(error), str(error)


def check_equals_batch_path(model, X):
    """Return whether the small-batch path took `X`."""
    if model.encoder_.try_encode_small_batch(X, False) is None:
        return False
    outcome = compute_outcome(model, X)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Encoder, "try_encode_small_batch", lambda *_: None)
        assert outcome == compute_outcome(model, X), X
    return True


def test_every_value_in_every_column(model):
    names = list(model.encoder_.get_input_columns())
    row = {name: [value] for name, value in RECORDS[0].items()}
    cases = [row | {name: [value]} for name in names for value in UNUSUAL_VALUES]
    if model is not MODELS["sgd"]:  # the values are converted alike for every model
        cases = cases[::7]
    assert sum(check_equals_batch_path(model, case) for case in cases) > len(cases) / 4


def test_columns_that_mix_values(model):
    generator = random.Random(0)
    accepted_count = 0
    for _ in range(300):
        rows = [dict(row) for row in generator.sample(RECORDS, generator.randint(2, 3))]
        name = generator.choice(list(FRAME))
        for row in rows[generator.randint(0, 1) :]:
            row[name] = generator.choice(UNUSUAL_VALUES)
        columns = {name: [row[name] for row in rows] for name in FRAME}
        accepted_count += check_equals_batch_path(model, columns)
    assert accepted_count > 20


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("row_count", [1, 5, 63])
def test_frames_take_the_small_batch_path(model, convert, row_count):
    assert check_equals_batch_path(model, convert(FRAME[:row_count]))


def test_frames_of_other_dtypes(model):
    rows = FRAME[:4]
    dtypes = {"user": "category", "count": "Int64", "flag": "boolean", "price": "float32"}
    assert check_equals_batch_path(model, rows.astype(dtypes))
    assert check_equals_batch_path(model, rows.astype({"count": float}).assign(unread=1j))
    nanoseconds = rows.astype({"time": "M8[ns]"})
    for frame in (
        nanoseconds,
        pl.from_pandas(nanoseconds),
        pd.concat([rows, rows["user"]], axis=1),
    ):
        assert not check_equals_batch_path(model, frame)


def test_scalars_are_repeated_for_every_row(model):
    row = RECORDS[0] | {"tags": "a|b", "numbers": 2}
    assert check_equals_batch_path(model, row)
    assert check_equals_batch_path(model, row | {"count": [1, 2, 3], "user": np.array(["u1"] * 3)})
    for columns in ({"count": [1, 2], "user": ["u1"]}, {"unread": (1, 2)}, {"count": []}, {0: 1}):
        assert not check_equals_batch_path(model, row | columns)


def test_encoder_stays_copyable_and_follows_its_features():
    frame = FRAME[["user", "price"]]
    model = inshi.FMRegressor(2, solver="sgd", max_iter=2).fit(frame, FRAME["count"])
    row = {"user": "new", "price": 0.5}
    expected = model.predict(row)
    assert pickle.loads(pickle.dumps(model)).predict(row) == copy.deepcopy(model).predict(row)
    model.encoder_.features_[1].mean_ += 1
    assert model.predict(row) != expected
    model.partial_fit(frame.assign(user="new"), FRAME["count"])
    assert check_equals_batch_path(model, row)


def test_linear_model_reads_a_small_frame_as_a_large_one(monkeypatch):
    model = inshi.Ridge().fit({"a": [1, 2, 4], "b": [0.5, 0, 1]}, [1, 2, 3])
    inputs = [{"b": b, "a": 1} for value in UNUSUAL_VALUES for b in (value, [0.5, value])]
    outcomes = [compute_outcome(model, X) for X in inputs]
    monkeypatch.setattr("inshi.linear._matrices.try_read_numbers", lambda *_: None)
    assert outcomes == [compute_outcome(model, X) for X in inputs]
