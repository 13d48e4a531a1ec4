"""Tables in several files, in Parquet, in batches, and from public data."""

import csv
import datetime as dt
import gzip
import itertools
import random
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import real_data
from inshi import read_table
from inshi.io import TableFiles, expand_paths
from small_batches import use_small_table_batches


@pytest.fixture
def small_batches(monkeypatch):
    use_small_table_batches(monkeypatch, block_bytes=400)


def write_files(directory, **texts):
    for name, text in texts.items():
        (directory / name).write_text(text)
    return [directory / name for name in texts]


def concatenate_batches(files, **options):
    with files.open_batches(**options) as batches:
        assert list(batches) == list(batches)
        return pa.concat_tables(batches)


def test_globs_are_sorted_and_names_are_not_globs(tmp_path):
    b, a, bracketed = map(str, write_files(tmp_path, b="", a="", **{"[ab]": ""}))
    assert expand_paths([tmp_path / "?", bracketed]) == [a, b, bracketed]
    with pytest.raises(FileNotFoundError, match=r"\*\.csv"):
        expand_paths(tmp_path / "*.csv")


def test_several_files_are_one_table(tmp_path):
    a, b, c = write_files(tmp_path, a="user,x\n7,1\n", b="x;user\n2,5;007\n", c="user,y\n7,1\n")
    assert read_table([a, b]).to_pydict() == {"user": ["7", "007"], "x": [1, 2.5]}
    with pytest.raises(ValueError, match=r"c: its columns differ .* 'x'"):
        read_table([a, c])


def test_only_selected_columns_are_parsed(tmp_path):
    files = TableFiles(write_files(tmp_path, a="day,user,x\n03/04/2024,7,1\n"))
    assert (files.names, files.has_header) == (["day", "user", "x"], True)
    assert files.read(["x", "user"], text=["user"]).to_pylist() == [{"x": 1, "user": "7"}]
    with pytest.raises(ValueError, match="no column 'y'"):
        files.read(["y"])


def test_a_header_alone_is_one_empty_batch(tmp_path):
    assert concatenate_batches(TableFiles(write_files(tmp_path, a="user,x\n"))).to_pydict() == {
        "user": [],
        "x": [],
    }


@pytest.mark.usefixtures("small_batches")
def test_the_last_row_decides_the_type_of_every_batch(tmp_path):
    rows = "7;4;1,234;03/04/2024;;1\n" * 100 + f"007;3.5;0,5;13/04/2024;true;{2**64}\n"
    files = TableFiles(write_files(tmp_path, a=rows))
    with files.open_batches(scratch_directory=tmp_path) as batches:
        first, *_ = batches
        assert [path.name for path in tmp_path.iterdir()] == ["a"]
    assert len(first) < 100
    assert list(first.to_pylist()[0].values()) == [
        "7",
        4,
        1.234,
        dt.datetime(2024, 4, 3),
        None,
        "1",
    ]
    assert first.schema == files.read().schema


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("cell", ['"A" b', '"unclosed'])
def test_no_row_is_lost_or_repeated_around_a_late_stray_quote(tmp_path, monkeypatch, n_jobs, cell):
    use_small_table_batches(monkeypatch, block_bytes=4000)
    names = ["x"] * 2000 + [cell] + ["x"] * 2000
    text = "id,name\n" + "".join(f"{index},{name}\n" for index, name in enumerate(names))
    table = read_table(write_files(tmp_path, a=text), n_jobs=n_jobs)
    assert table.to_pydict() == {"id": list(range(len(names))), "name": names}


@pytest.mark.parametrize("block_bytes", [1, 7, 16])
def test_a_block_may_end_inside_a_character_a_line_break_or_a_cell(
    tmp_path, monkeypatch, block_bytes
):
    use_small_table_batches(monkeypatch, block_bytes)
    text = 'Title\r\n\r\nid,a,b\r\n1,"é\r\n""x""\r\ny","p\r\nq"\r\n2,"r\r\ns",t\r\n'
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode())
    expected = {"id": [1, 2], "a": ['é\n"x"\ny', "r\ns"], "b": ["p\nq", "t"]}
    assert read_table(path).to_pydict() == expected
    path.write_bytes(f"{text}3,u\r\n".encode())
    with pytest.raises(ValueError, match="line 10, '3,u', has 2 cells where line 3 has 3"):
        read_table(path)


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("seed", range(40))
def test_the_output_of_the_csv_module_round_trips(tmp_path, seed):
    rng = random.Random(seed)
    decimal_mark = rng.choice(".,")
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    date_format = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%d.%m.%Y %H:%M"])
    words = ["é", "a b", 'say "x"', "a,b;c|d", "two\nlines", '"', None]
    rows = [["007", 1, 0.5, dt.datetime(2024, 1, 31), "é"]] + [
        [
            str(rng.randrange(99)),
            rng.choice([None, rng.randrange(-(2**63), 2**63)]),
            rng.choice([None, rng.gauss(0, 1) * 10 ** rng.randrange(-8, 8)]),
            dt.datetime(2020, 1, 1) + dt.timedelta(rng.randrange(2000)),
            rng.choice(words),
        ]
        for _ in range(rng.randrange(2, 40))
    ]
    rng.shuffle(rows)
    with rng.choice([open, gzip.open])(tmp_path / "a", "wt", encoding=encoding, newline="") as file:
        writer = csv.writer(
            file,
            delimiter=rng.choice(",;\t|"),
            lineterminator=rng.choice(["\n", "\r\n"]),
            quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        )
        writer.writerows(rng.choice([[], [["Last year"], []]]))
        writer.writerows(rng.choice([[], ["vwxyz"]]))
        for user, count, price, day, word in rows:
            price = None if price is None else repr(price).replace(".", decimal_mark)
            writer.writerow([user, count, price, day.strftime(date_format), word])
            writer.writerows(rng.choice([[], [], [], [[]], [[""] * 5]]))
    files = TableFiles(tmp_path / "a", encoding=encoding)
    table = files.read()
    assert [list(row.values()) for row in table.to_pylist()] == rows
    assert concatenate_batches(files) == table


def test_parquet_keeps_its_types(tmp_path):
    table = pa.table(
        {
            "id": pa.array([2**64 - 1, None], pa.uint64()),
            'a "b"': ["7", "8"],
            "tags": [["x", "y"], []],
            "time": [dt.datetime(2024, 1, 31), None],
        }
    )
    directory = tmp_path / "id=3"
    directory.mkdir()
    pq.write_table(table, directory / "it's [a]")
    pq.write_table(table.select([3, 2, 1, 0]), directory / "next.csv")
    files = TableFiles(directory / "*")
    assert files.read().to_pylist() == table.to_pylist() * 2
    assert concatenate_batches(files, columns=["tags", "id"]) == files.read(["tags", "id"])
    assert read_table(directory / "*", names=list("abcd"))["b"].to_pylist() == ["7", "8"] * 2

    (directory / "truncated").write_bytes((directory / "next.csv").read_bytes()[:-9])
    with pytest.raises(ValueError, match="truncated: "):
        read_table(directory / "truncated")


def test_clean_tables_are_read_and_written_without_slow_imports(tmp_path):
    text = 'user,n,x,is_new,day\n"a,b",1,0.5,true,2024-01-31\n 007,,NA,false,\n,,,,\n'
    (path,) = write_files(tmp_path, a=text)
    script = """if True:
        import sys
        from inshi.io import read_table, write_tables

        for suffix in (".csv", ".json"):
            write_tables([read_table(sys.argv[1])], sys.argv[1] + suffix)
        assert not {"pandas", "scipy", "sklearn"}.intersection(sys.modules)"""
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_reading_needs_no_pandas(tmp_path):
    (path,) = write_files(tmp_path, a="user;x;day\n007;1,5;31/01/2024\n")
    script = """if True:
        import sys

        class NoPandas:
            def find_spec(self, name, *_):
                if name == "pandas":
                    raise ModuleNotFoundError(name)

        sys.meta_path.insert(0, NoPandas())
        from inshi import read_table
        assert read_table(sys.argv[1])["x"].to_pylist() == [1.5]"""
    subprocess.run([sys.executable, "-c", script, path], check=True)


@pytest.mark.skipif(real_data.get_data_directory() is None, reason="INSHI_DATA is not set")
@pytest.mark.parametrize(
    ("name", "encoding", "shape", "column", "value"),
    [
        ("adult/adult.data.gz", "utf-8", (32561, 15), "column1", "State-gov"),
        ("avazu/train_head10k.csv.gz", "utf-8", (9999, 24), "id", "10000169349117863715"),
        ("criteo/train_head10k.tsv.gz", "utf-8", (10000, 40), "column5", 1382),
        ("formats/libmf/real_matrix.tr.txt", "utf-8", (5000, 3), "column2", 3.6),
        ("frappe/frappe.csv.gz", "utf-8", (96203, 11), "country", "United States"),
        ("hetrec2011-lastfm-2k/artists.dat.gz", "utf-8", (17632, 4), "name", '"Weird Al" Yankovic'),
        ("leukemia/leukemia_train.csv.gz", "utf-8", (38, 7130), "V1", -214),
        ("ml-100k/u.item", "latin-1", (1682, 24), "column2", dt.datetime(1995, 1, 1)),
        ("ml-1m/movies.dat", "latin-1", (3883, 3), "column1", "Misérables, Les (1995)"),
        ("ml-1m/ratings_no_timestamp.dat.gz", "utf-8", (1000209, 3), "column1", 1193),
        ("ml-latest-small/links.csv", "utf-8", (9742, 3), "imdbId", "0114709"),
    ],
)
def test_public_tables_have_their_known_shapes_and_values(name, encoding, shape, column, value):
    table = read_table(real_data.get_data_directory() / name, encoding=encoding)
    assert table.shape == shape
    assert value in table[column].to_pylist()


@pytest.mark.parametrize(
    "time_strings",
    [
        *itertools.permutations(
            ["2024-03-01 10:00:00", "2024-03-01T11:00+01:00", "1 March 2024 10:00"], 2
        )
    ],
)
def test_the_time_format_may_change_in_a_later_batch(tmp_path, monkeypatch, time_strings):
    use_small_table_batches(monkeypatch, block_bytes=1200)
    rows = "".join(f"{index},{time}\n" for time in time_strings for index in range(100))
    times = read_table(write_files(tmp_path, log=f"order,time\n{rows}"))["time"]
    assert times.cast(pa.timestamp("us")).to_pylist() == [dt.datetime(2024, 3, 1, 10)] * 200


def test_threads_and_forked_processes_can_read(tmp_path):
    (path,) = write_files(tmp_path, a="x,y\n1,2\n")
    script = """if True:
        import os, sys
        from concurrent.futures import ThreadPoolExecutor
        from inshi import read_table

        with ThreadPoolExecutor(4) as pool:
            assert list(map(len, pool.map(read_table, [sys.argv[1]] * 8))) == [1] * 8
        if os.fork() == 0:
            os._exit(len(read_table(sys.argv[1])) + 10)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 11"""
    subprocess.run([sys.executable, "-c", script, path], check=True, timeout=120)
