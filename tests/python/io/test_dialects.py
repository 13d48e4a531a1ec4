"""The dialects in which other tools write tables and sparse rows."""

import csv
import io

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import inshi
from inshi.io import detect_sparse_format


@pytest.fixture(scope="module")
def write_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("dialects") / "data"

    def write_file(text):
        path.write_text(text)
        return path

    return write_file


@pytest.fixture(scope="module")
def read_text(write_file):
    return lambda text, **options: inshi.read_table(write_file(text), **options).to_pydict()


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ('"a" "b"\n"1" 0.5 "x y"\n"2" 1.5 "z"\n', [1, 2]),
        ('"a","b"\n"Fiat 128",0.5,"x y"\n"Valiant",1.5,"z"\n', ["Fiat 128", "Valiant"]),
        ("a\tb\nTP53\t0.5\tx y\nEGFR\t1.5\tz\n", ["TP53", "EGFR"]),
        ("a,b\n1,0.5,x y\n2,1.5,z\n", [1, 2]),
        ("a,b\n9,0.5,x y\n4,1.5,z\n", [9, 4]),
    ],
)
def test_a_header_with_one_name_too_few_implies_row_names(read_text, text, labels):
    assert read_text(text) == {"row.names": labels, "a": [0.5, 1.5], "b": ["x y", "z"]}
    assert list(read_text(text, names=["c", "d"])) == ["row.names", "c", "d"]


@pytest.mark.parametrize("text", ["id,price\n1,3,5\n2,4,5\n", "a\tb\n1\t2\t3\n1\t4\t5\n"])
def test_an_extra_cell_is_not_always_a_row_name(read_text, text):
    with pytest.raises(ValueError, match="3 cells under 2 names"):
        read_text(text)


def test_a_truncated_first_row_is_not_a_header(read_text):
    with pytest.raises(ValueError, match="line 2"):
        read_text("ann\t7\nbob\t8\t5\ncy\t9\t4\n")


@pytest.mark.parametrize("header", [[], [["user", "item", "rating", "time"]]])
@pytest.mark.parametrize("prefix", ["", "u"])
@pytest.mark.parametrize("formats", [["{} {} {}\t{}"], ["{}\t{} {}  {}", "{} {}\t{}\t{}"]])
def test_tabs_among_spaces_separate_like_spaces(read_text, header, prefix, formats):
    rows = header + [[f"{prefix}{i % 4}", i % 3, i % 5, 100 + i] for i in range(12)]
    mixed = "".join(formats[i % len(formats)].format(*row) + "\n" for i, row in enumerate(rows))
    assert read_text(mixed) == read_text("".join("{},{},{},{}\n".format(*row) for row in rows))


@pytest.mark.parametrize(
    "text",
    [
        "1\t2024-01-31 10:00\n2\t2024-02-01 11:00\n",
        "1\tApollo 13\n2\tOcean 11\n",
        "1\tSW1A 1AA\n2\tEC1A 1BB\n",
        "1\t1 234\n2\t5 678\n",
        "id\tvector\n1\t0.1 0.2\n2\t0.3 0.4\n",
    ],
)
def test_spaces_within_tab_separated_cells_are_kept(read_text, text):
    assert len(read_text(text)) == 2


TITLES = st.lists(st.text('ab ,;"\\\n', max_size=6).map("x{}".format).map(str.strip), max_size=5)


@given(TITLES, st.sampled_from(",;"), st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
def test_backslash_escapes_round_trip(read_text, titles, separator, quoting):
    titles = ['The "Blue" House', *titles]
    text = io.StringIO()
    options = {"escapechar": "\\", "doublequote": False, "lineterminator": "\n"}
    writer = csv.writer(text, delimiter=separator, quoting=quoting, **options)
    writer.writerows([["id", "title", "year"], *([7, title, 2001] for title in titles)])
    assert read_text(text.getvalue())["title"] == titles


@given(TITLES, st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
@example(titles=["x\n;"] * 3, quoting=csv.QUOTE_ALL)
def test_backslashes_are_literal_if_quotes_are_doubled(read_text, titles, quoting):
    titles = ["C:\\a,b\\", *titles]
    text = io.StringIO()
    writer = csv.writer(text, quoting=quoting, lineterminator="\n")
    writer.writerows([["id", "title", "note"], *([7, title, title] for title in titles)])
    assert read_text(text.getvalue())["note"] == titles


@pytest.mark.parametrize("title", ['The "Blue" House', 'On "Red"; a tale', '12"', '12"; wide'])
@pytest.mark.parametrize("last_cells", [';"2002"', ";2002"])
def test_the_first_backslash_escape_may_be_beyond_the_sample(read_text, title, last_cells):
    escaped = title.replace('"', '\\"')
    text = "title;year\n" + '"Book";2001\n' * 1500 + f'"{escaped}"{last_cells}\n'
    assert read_text(text)["title"][-2:] == ["Book", title]


@pytest.mark.parametrize("separator", [",", "::", "<SEP>", " "])
def test_a_quoted_cell_keeps_its_separators(read_text, separator):
    names = [f"a{separator}{separator}b", 'x"y"z', '12"', "c\td"]
    cells = [f'"{names[0]}"', *names[1:3], f'"{names[3]}"']
    text = "".join(f"{index}{separator}{cell}\n" for index, cell in enumerate(cells))
    assert read_text(text, separator=separator)["column1"] == names


@pytest.mark.parametrize("padding", [" ", "  "])
def test_spaces_may_surround_a_quoted_cell(read_text, padding):
    text = f'id,name\n{padding}"1",{padding}"a,b"\n2,"c,d"{padding}\n'
    assert read_text(text) == {"id": [1, 2], "name": ["a,b", "c,d"]}


def test_a_separator_may_be_escaped(read_text):
    assert read_text("id,name\n1,Doe\\, J\n2,Roe\n")["name"] == ["Doe, J", "Roe"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1 2\n1 5 6 7 8\n2 3 4 9\n", "3 to 5 cells, .* one line for each user"),
        ("u0 i1 i2\nu1\nu2 i3 i4 i9\nu3\n", "1 to 4 cells, .* one line for each user"),
        ("0,1,2,3\n1,5\n2,3,4\n", "awk -F ','"),
        ("2\n3\n0\t1\t5\n0\t2\t4\n1\t1\t3\n", r"line 1, '2', .* line 3: .*tail -n \+3"),
        ("2 2\n0 1 5\n0 2 4\n1 1 3\n", r"line 1, '2 2', .* line 2"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n", "Matrix Market"),
    ],
)
def test_an_error_names_an_unsupported_layout(read_text, text, message):
    with pytest.raises(ValueError, match=message):
        read_text(text)


@pytest.mark.parametrize("separator", [" ", "\t", ",", ", "])
@pytest.mark.parametrize("targets", [["1", "-1"], []])
@pytest.mark.parametrize("file_format", ["libsvm", "libffm"])
def test_sparse_rows_may_have_commas_and_no_targets(write_file, separator, targets, file_format):
    rows = (
        [["2:1"], ["0:0.5", "1:2"]]
        if file_format == "libsvm"
        else [["1:2:1"], ["0:0:0.5", "0:1:2"]]
    )
    lines = [separator.join(targets[i : i + 1] + row) for i, row in enumerate(rows)]
    path = write_file("\n".join(lines))
    X, y, *_ = getattr(inshi, f"read_{file_format}")(path)
    assert detect_sparse_format(path) == file_format
    assert X.toarray().tolist() == [[0, 0, 1], [0.5, 2, 0]]
    np.testing.assert_array_equal(y, [1, -1] if targets else [np.nan] * 2)


@pytest.mark.parametrize("text", ["5,12:30\n", "12:30,13:45\n", "12:30:00,7\n", "1:2\n3:4\n"])
def test_times_and_composite_ids_are_a_table(write_file, text):
    assert detect_sparse_format(write_file(text)) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0:1\n1,0 2:2.5\n", "line 2: expected one target .multi-label.*found '1,0'"),
        ("1 0:1\n2:1\n", "row 1 has no target, but row 0 has one"),
        ("1 0:1,5\n", "line 1: expected index:value, found '5'"),
    ],
)
def test_a_sparse_row_with_the_wrong_number_of_targets_is_an_error(write_file, text, message):
    with pytest.raises(ValueError, match=message):
        inshi.read_libsvm(write_file(text))
