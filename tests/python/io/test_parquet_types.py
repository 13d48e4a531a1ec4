"""Parquet columns keep their types, and several files are concatenated without loss."""

import datetime as dt
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from inshi import read_table
from inshi.io import TableFiles

NOON = dt.datetime(2024, 1, 31, 12)
NOON_UTC = NOON.replace(tzinfo=dt.UTC)
SECOND = dt.timedelta(seconds=1)


def write_columns(directory, *columns):
    paths = [directory / f"{index}.parquet" for index in range(len(columns))]
    for path, column in zip(paths, columns, strict=True):
        pq.write_table(pa.table({"x": column}), path)
    return paths


@pytest.mark.parametrize(
    "column",
    [
        *(pa.array([SECOND, None], pa.duration(unit)) for unit in ("s", "ms", "us", "ns")),
        pa.array([[SECOND], None, []], pa.large_list(pa.duration("ms"))),
        pa.array([NOON_UTC], pa.timestamp("ns", "Asia/Tokyo")),
        pa.array([Decimal("1.50")], pa.decimal256(50, 2)),
        pa.array([1.5], pa.float16()),
        pa.nulls(2),
    ],
    ids=lambda column: str(column.type),
)
def test_a_column_has_the_type_that_was_written(tmp_path, column):
    assert read_table(write_columns(tmp_path, column))["x"] == pa.chunked_array([column])


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([2**53 + 1], [7.0, None], [2**53 + 1, 7, None]),
        (pa.array([2**64 - 1], pa.uint64()), [7], [2**64 - 1, 7]),
        (pa.array([7], pa.uint64()), [-1], [7, -1]),
        (pa.array([2**24 + 1], pa.int32()), pa.array([0.5], pa.float32()), [2**24 + 1, 0.5]),
        ([Decimal(2**53 + 1)], [7.0], [2**53 + 1, 7]),
        ([Decimal("1.25")], [Decimal("100.5")], [1.25, 100.5]),
        ([7], ["007"], ["7", "007"]),
        ([7.0], pa.array(["a"]).dictionary_encode(), ["7", "a"]),
        ([True], [2], [1, 2]),
        (pa.array([1], pa.duration("s")), pa.array([1000], pa.duration("ms")), [SECOND] * 2),
        ([NOON.date()], [NOON], [NOON.replace(hour=0), NOON]),
        (pa.array([NOON_UTC], pa.timestamp("ms", "Asia/Tokyo")), [NOON_UTC], [NOON_UTC] * 2),
        (pa.array([None], pa.float64()), [NOON], [None, NOON]),
        (pa.array([], pa.string()), [7], [7]),
        ([[1], None], [["a"], []], [["1"], None, ["a"], []]),
        ([[]], [[2**53 + 1]], [[], [2**53 + 1]]),
    ],
)
def test_differing_types_are_unified_exactly(tmp_path, first, second, expected):
    files = TableFiles(write_columns(tmp_path, first, second))
    with files.open_batches() as batches:
        assert pa.concat_tables(batches)["x"].to_pylist() == expected
    assert files.read()["x"].to_pylist() == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([2**53 + 1], [0.5]),
        (pa.array([2**64 - 1], pa.uint64()), [-1]),
        ([Decimal(2**53 + 1)], [0.5]),
        ([[2**53 + 1]], [[0.5]]),
        ([SECOND], [1]),
        ([SECOND], ["1"]),
        ([NOON], [NOON_UTC]),
        ([[1]], [1]),
    ],
)
def test_types_that_cannot_be_unified_exactly_are_an_error(tmp_path, first, second):
    with pytest.raises(ValueError, match=r"'x' is .* in .*0\.parquet and .* in .*1\.parquet"):
        read_table(write_columns(tmp_path, first, second))


def test_uuids_are_strings(tmp_path):
    ids = [uuid.UUID(int=2**127 + 0xABC), None, uuid.UUID(int=1)]
    column = pa.array([value and value.bytes for value in ids], pa.uuid())
    expected = [value and str(value) for value in ids]
    assert read_table(write_columns(tmp_path, column))["x"].to_pylist() == expected


def test_a_page_checksum_is_verified(tmp_path):
    path = tmp_path / "table.parquet"
    options = {"compression": None, "write_statistics": False, "write_page_checksum": True}
    pq.write_table(pa.table({"x": ["555555"]}), path, **options)
    path.write_bytes(path.read_bytes().replace(b"555555", b"955555"))
    with pytest.raises(ValueError, match=r"table\.parquet: .*checksum"):
        read_table(path)
