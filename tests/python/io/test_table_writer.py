"""`write_tables`, checked with Python's own CSV and JSON parsers."""

import csv
import datetime as dt
import json
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

from inshi.io import write_tables

TIME = dt.datetime(2024, 1, 31, 12, 30, 0, 120_000)


@pytest.mark.parametrize(
    ("value", "data_type", "expected"),
    [
        (-3.0, pa.float32(), -3.0),
        (1e20, pa.float64(), 1e20),
        (2**64 - 1, pa.uint64(), 2**64 - 1),
        (True, pa.bool_(), True),
        (None, pa.null(), None),
        (Decimal("1.50"), pa.decimal128(3, 2), 1.5),
        ('\\n"\x1f\té', pa.string_view(), '\\n"\x1f\té'),
        ("a", pa.dictionary(pa.int8(), pa.string()), "a"),
        (b"a\xff\\", pa.binary(), r"a\xFF\x5C"),
        (uuid.UUID(int=5).bytes, pa.uuid(), str(uuid.UUID(int=5))),
        ('{"a": 1}', pa.json_(), {"a": 1}),
        (TIME, pa.timestamp("ns"), "2024-01-31 12:30:00.12"),
        (TIME.replace(microsecond=0), pa.timestamp("s", "Europe/Paris"), "2024-01-31 12:30:00+00"),
        (TIME.date(), pa.date32(), "2024-01-31"),
        (dt.time(10, 20), pa.time64("us"), "10:20:00"),
        (-dt.timedelta(days=2, seconds=3.5), pa.duration("ms"), "-48:00:03.5"),
        ([1, None], pa.list_(pa.int8(), 2), [1, None]),
        ([], pa.list_(pa.string()), []),
        ([{"a": "x"}, None], pa.list_(pa.struct({"a": pa.string()})), [{"a": "x"}, None]),
        ([(1, "a"), (2, None)], pa.map_(pa.int32(), pa.string()), {"1": "a", "2": None}),
    ],
    ids=str,
)
def test_json_holds_every_type(tmp_path, value, data_type, expected):
    column = pa.array([value, None, value], data_type)[1:]
    write_tables([pa.table({"x": column})], str(tmp_path / "out.json"))
    rows = json.loads((tmp_path / "out.json").read_text())
    assert rows == [{"x": None}, {"x": expected}]
    assert type(rows[1]["x"]) is type(expected)


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_blocks_are_written_in_order_at_any_thread_count(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("inshi.io._table_writer._BLOCK_CELLS", 1)
    rows = [{"id": f"u{index}", "a,b": f"x{',' * (index == 4000)}"} for index in range(5000)]
    table = pa.Table.from_pylist(rows)
    paths = [tmp_path / f"{n_jobs}.{suffix}" for n_jobs in (1, 3)]
    for path in paths:
        write_tables([table[:0], table[:1500], table[1500:]], str(path), n_jobs=int(path.stem))
    assert paths[0].read_bytes() == paths[1].read_bytes()
    with paths[0].open() as file:
        assert (json.load(file) if suffix == "json" else list(csv.DictReader(file))) == rows
