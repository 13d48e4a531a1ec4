"""The named file is read exactly once, and only if it is not corrupt."""

import gzip
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import inshi

TABLE = b"x,y\n" + b"1,2\n" * 40_000 + b"555555,3\n"
LIBSVM = b"1 0:1 1:1 2:1\n" * 80_000 + b"1 0:555555\n"
READERS = {
    "table": (TABLE, inshi.read_table),
    "table on one thread": (TABLE, lambda path: inshi.read_table(path, n_jobs=1)),
    "latin-1 table": (TABLE, lambda path: inshi.read_table(path, encoding="latin-1")),
    "table stream": (TABLE, inshi.read_stream),
    "libsvm": (LIBSVM, inshi.read_libsvm),
    "libsvm stream": (LIBSVM, inshi.read_stream),
}


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("text", "count_rows"),
    [
        ("x,y\n1,2\n", lambda paths: len(inshi.read_table(paths))),
        ("1 0:1\n", lambda paths: len(inshi.read_libsvm(paths)[1])),
        ("1 0:1\n", lambda paths: inshi.read_stream(paths).n_rows),
    ],
)
def test_a_file_with_several_names_is_read_once(tmp_path, text, count_rows):
    (tmp_path / "day-1").write_text(text)
    (tmp_path / "copy").write_text(text)
    os.symlink("day-1", "day-latest")
    os.link("day-1", "hard-link")
    assert count_rows(["day-*", "*-1", "./day-1", tmp_path / "day-1", "hard-link"]) == 1
    assert count_rows(["day-1", "copy"]) == 2


@pytest.mark.parametrize("name", ["a\\[b].x", "a\\b*.x", "a\\b.x", "~", os.fsdecode(b"caf\xe9")])
def test_a_file_name_is_not_a_pattern(tmp_path, name):
    (tmp_path / "a").mkdir()
    for other_name in ("a/[b].x", "a/b.x", "a/b*.x"):
        (tmp_path / other_name).write_text("x\n1\n2\n")
    (tmp_path / name).write_text("x\n7\n")
    assert inshi.read_table(name).to_pydict() == {"x": [7]}
    with open(name, "wb") as file:
        pq.write_table(pa.table({"x": [8]}), file)
    assert inshi.read_table(name).to_pydict() == {"x": [8]}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "corrupt",
    [
        pytest.param(lambda data: data.replace(b"555555", b"955555"), id="cell"),
        pytest.param(lambda data: data.replace(b"555555", b"955555") + data, id="first member"),
        pytest.param(lambda data: data[:-1] + b"\x01", id="length"),
        pytest.param(lambda data: data[:-8], id="no trailer"),
    ],
)
def test_a_corrupt_gzip_file_is_an_error(tmp_path, reader, corrupt):
    text, read_file = READERS[reader]
    (tmp_path / "data.gz").write_bytes(corrupt(gzip.compress(text, compresslevel=0)))
    with pytest.raises(ValueError, match=r"^data\.gz: corrupt or truncated gzip file"):
        read_file("data.gz")


def test_every_gzip_member_is_read(tmp_path):
    (tmp_path / "data.gz").write_bytes(b"".join(map(gzip.compress, [b"x\n1\n2", b"", b"3\n4\n"])))
    assert inshi.read_table("data.gz").to_pydict() == {"x": [1, 23, 4]}
