"""`read_table` on one text file: layouts, types, headers and errors."""

import datetime as dt
import gzip
import re

import pytest

from inshi import read_table

STANDARD_CSV = "user,price,day\n007,3.5,2024-01-31\n7,,2024-02-01\n"
EXPECTED = {
    "user": ["007", "7"],
    "price": [3.5, None],
    "day": [dt.datetime(2024, 1, 31), dt.datetime(2024, 2, 1)],
}


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, name="table.csv", /, **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_table(tmp_path / name, **options).to_pydict()

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        STANDARD_CSV,
        STANDARD_CSV.replace(",", "\t"),
        STANDARD_CSV.replace(",", ";").replace(".", ","),
        STANDARD_CSV.replace(",", ", "),
        STANDARD_CSV.replace(",,", ",NA,"),
        "\ufeff" + STANDARD_CSV.replace("\n", "\r\n"),
        STANDARD_CSV.replace("\n", "\n\n,,\n"),
        STANDARD_CSV.replace("\n", ",\n"),
        "Sales, first quarter\n\n" + STANDARD_CSV,
        "Sales,,\n" + STANDARD_CSV,
        'Sales of 12" records\nExported,2024-03-01,\n\n' + STANDARD_CSV,
        STANDARD_CSV.replace(",", "::"),
        STANDARD_CSV.replace(",", "|"),
        STANDARD_CSV.replace(",,", ",NA,").replace(",", "   "),
        STANDARD_CSV.replace("\n", "\r\n", 1) + " \n",
        STANDARD_CSV.replace("\n", "\r"),
        STANDARD_CSV.replace(",,", ",#DIV/0!,").replace("3.5", "$3.50"),
        STANDARD_CSV.replace("day\n", "day\n,EUR,\n"),
        STANDARD_CSV.replace("day\n", "day\n-,€/kg,-\n"),
        "Sales\n" + STANDARD_CSV.replace("day\n", "day\n(code),(net),(UTC)\n"),
        STANDARD_CSV.replace("\n7", "\nuser,price,day\n7"),
        STANDARD_CSV + "Total,3.5,\n",
        "".join(f",{line}\n" for line in STANDARD_CSV.splitlines()),
        STANDARD_CSV.replace("2024-01-31", "31.01.24").replace("2024-02-01", "1.2.24"),
        STANDARD_CSV.replace("2024-01-31", "31-Jan-24").replace(
            "2024-02-01", "Thu 1st February 2024"
        ),
        STANDARD_CSV.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
        STANDARD_CSV.replace("2024-01-31", "1/31/24").replace("2024-02-01", "2/1/24"),
        STANDARD_CSV.replace("2024-01-31", '"January 31, 2024"').replace(
            "2024-02-01", "Feb 1 2024"
        ),
    ],
)
def test_common_file_variants_give_the_same_table(read_text, text):
    assert read_text(text) == EXPECTED


def test_special_characters_in_a_file_name_are_literal(read_text):
    read_text("other\n1\n", "a.csv")
    assert (
        read_text(STANDARD_CSV, "[a].csv")
        == read_text(gzip.compress(STANDARD_CSV.encode()), "it's *.gz")
        == EXPECTED
    )


def test_types_are_inferred_from_every_row(read_text):
    table = read_text("user,rating\n" + "7,4\n" * 50_000 + "007,3.5\n")
    assert (table["user"][-2:], table["rating"][-2:]) == (["7", "007"], [4, 3.5])


def test_large_ids_are_exact(read_text):
    table = read_text(f"a,b\n{2**53 + 1},{2**64 + 1}\n,1\n")
    assert table == {"a": [2**53 + 1, None], "b": [str(2**64 + 1), "1"]}


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-16", "utf-16-be", "utf-8-sig"])
def test_the_requested_encoding_is_used(read_text, encoding):
    data = "café;prix\r\nthé;1,5\r\n".encode(encoding)
    for content in (data, gzip.compress(data)):
        assert read_text(content, encoding=encoding) == {"café": ["thé"], "prix": [1.5]}


def test_special_characters_in_a_column_name_are_literal(read_text):
    assert read_text('"a"", b",A,a,*\n1,2,3,4\n') == {'a", b': [1], "A": [2], "a": [3], "*": [4]}


def test_stray_quotes_are_literal(read_text):
    names = ['"Weird Al" Yankovic', '"Heroes', "Low", '12"']
    text = "id\tname\n" + "".join(f"{index}\t{name}\n" for index, name in enumerate(names))
    assert read_text(text)["name"] == names
    assert read_text(text.replace('"Weird Al" ', ""))["name"] == ["Yankovic", *names[1:]]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234", "5"], {"decimal": ","}, [1.234, 5]),
        (["1,234", "5"], {"decimal": "."}, [1234, 5]),
        (["1.234", "5"], {}, [1.234, 5]),
        (["1.234", "5"], {"decimal": ","}, [1234, 5]),
        (["1.234", "1.234,5", "1,5E-1"], {}, [1234, 1234.5, 0.15]),
        (["1 234", "+1", "−2"], {}, [1234, 1, -2]),
        (["(1,234.50)", "7.25-", "$3"], {}, [-1234.5, -7.25, 3]),
        (["0x1F", "2"], {}, ["0x1F", "2"]),
        (["TRUE", "false", "?"], {}, [True, False, None]),
        (["NA", "ZA"], {}, ["NA", "ZA"]),
        (["03/04/2024"], {"date_order": "dmy"}, [dt.datetime(2024, 4, 3)]),
        (["03/04/2024"], {"date_order": "mdy"}, [dt.datetime(2024, 3, 4)]),
        (["24/03/04"], {"date_order": "ymd"}, [dt.datetime(2024, 3, 4)]),
        (["04/04/2024"], {}, [dt.datetime(2024, 4, 4)]),
        (["30/02/2024"], {}, ["30/02/2024"]),
        (["1/13/99 12:05 AM"], {}, [dt.datetime(1999, 1, 13, 0, 5)]),
        (["2024/1/2 3:04:05.5 -03:30"], {}, [dt.datetime(2024, 1, 2, 6, 34, 5, 500_000, dt.UTC)]),
    ],
)
def test_number_and_date_formats_are_parsed(read_text, cells, options, expected):
    assert (
        read_text("id\tx\n" + "".join(f"1\t{cell}\n" for cell in cells), **options)["x"] == expected
    )


def test_another_column_resolves_an_ambiguous_format(read_text):
    table = read_text("a;b;c;d\n1,5;1.234;13/01/2024;03/04/2024\n")
    assert (table["b"], table["d"]) == ([1234], [dt.datetime(2024, 4, 3)])


@pytest.mark.parametrize(
    "text",
    [
        "a,1\nb,2\n",
        "0,1,2\n0,2,3\n",
        "7,x\nb7,y\n",
        "u1,i1\nu2,i2\n",
        "ann,book\nbob,pen\nann,cup\n",
        "ann,,\nbob,1,2\ncy,2,3\n",
        "ann,NA\nbob,2\n",
        "ann,2024-01-31\nbob,2024-02-01\n",
        "A1B2C3D4,book\nZZ9QQ12X,pen\n",
        "ann@example.org,book\nbob@example.org,pen\n",
        "1 2 3,5\n4 5 2,5\n",
        "ann,5\n",
    ],
)
def test_a_first_row_of_data_is_kept(read_text, text):
    assert len(read_text(text)["column0"]) == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "who,what\nann,pen\n",
        "user,2019,2020\nann,1,2\n",
        "0,1\n0.5,1.5\n",
        "user\n",
        "x1,x2\n1,2\n",
    ],
)
def test_a_header_is_detected(read_text, text):
    assert ",".join(read_text(text)) == text.split("\n")[0]


def test_options_name_the_columns(read_text):
    assert read_text("a,1\nb,2\n", header=True, text=["1"]) == {"a": ["b"], "1": ["2"]}
    assert read_text("a,b\n1,2\n", names=["x", "y"]) == {"x": [1], "y": [2]}
    assert read_text("b\tc\n1\t2\t3\n", names=["x", "y", "z"]) == {"x": [1], "y": [2], "z": [3]}
    assert read_text("ann,pen\n", names=["x", "y"]) == {"x": ["ann"], "y": ["pen"]}
    assert read_text("a:b\n1:2\n", separator=":") == {"a": [1], "b": [2]}


@pytest.mark.parametrize("units", ["s,m/s²", "min,°C", "[s],[furlongs]", "h,lux", "-,", "---,---"])
@pytest.mark.parametrize("names", [None, ["x", "y"]])
def test_a_row_of_units_is_skipped(read_text, units, names):
    assert list(read_text(f"t,v\n{units}\n1,2.5\n", names=names).values()) == [[1], [2.5]]


@pytest.mark.parametrize("row", ["shirt,m,unknown", "shirt,m,3", "-,large,cheap"])
def test_words_among_numbers_may_be_data(read_text, row):
    assert len(read_text(f"name,size,price\n{row}\nshoe,42,5\nboot,43,6\n")["name"]) == 3


def test_a_row_named_total_may_be_data(read_text):
    assert read_text("brand,sales\nShell,5\nTotal,4\n")["brand"] == ["Shell", "Total"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("a,a\n1,2\n", "more than one column is named 'a'"),
        ("a,b\n1,2\n3,4\n5\n6,7\n", "line 4, '5', has 1 cell where line 1 has 2"),
        ("a,b\n" + "1,2\n" * 5000 + "1,2,3\n", "line 5002, '1,2,3', has 3 cells"),
        ("a,,b\n" + "1,,2\n" * 5000 + "1,2,3\n", "no name: pass names="),
        ("a,b\n" + "1,2\n" * 5000 + "1,2,,5\n", "line 5002, '1,2,,5', has 4 cells"),
        ("a,b\n" + '1,"x\n\ny"\n\n' * 500 + "1\n", "line 2002, '1', has 1 cell"),
        ("a b\n" + "1 2\n" * 5000 + "1 \n", "line 5002, '1', has 1 cell"),
        ("a,b\n" + "1,2\n" * 50_000 + "1,\0\n", "line 50002 has zero bytes"),
        ("a,b\n1,2,3\n4,5,6\n", "3 cells under 2 names: pass names="),
        ("x,1,5\n2,2,3\n", "pass header=True or header=False"),
        ("a,day\n1,03/04/2024\n", "month-first: pass date_order='dmy' or date_order='mdy'"),
        ("a,day\n1,24-01-31\n", "pass date_order='dmy' or date_order='ymd'"),
        ("a;b\n1;1,234\n", "column 'b' has '1,234'"),
        ("a;b\n1;1.234\n", "thousands: pass decimal='.' or decimal=','"),
        (b"a,b\n1,caf\xe9\n", "line 2 is not UTF-8, at the byte 0xe9: pass encoding='latin-1'"),
        (b"a,b\n" + b"1,x\n" * 50_000 + b"1,caf\xe9\n", "line 50002 is not UTF-8"),
        ("a,b\n1,2\n".encode("utf-16-le"), "pass encoding="),
        (gzip.compress(b"1,2\n" * 50_000)[:-20], "corrupt or truncated gzip file"),
        ('{"user": 1, "item": 2}\n', "this is JSON"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_an_error_names_the_file_and_the_cause(read_text, tmp_path, text, message):
    prefix = re.escape(f"{tmp_path / 'table.csv'}: ")
    with pytest.raises(ValueError, match=f"^{prefix}.*{re.escape(message)}"):
        read_text(text)


@pytest.mark.parametrize("separator", ['"', "\n"])
def test_a_quote_or_a_line_break_is_rejected_as_the_separator(read_text, separator):
    with pytest.raises(ValueError, match=r"separator=.* contains a quote, a line break"):
        read_text(STANDARD_CSV, separator=separator)


def test_empty_cells_may_follow_a_row_beyond_the_sample(read_text):
    table = read_text("a,b\n" + "1,2\n" * 2000 + ',,,,\n \n3,"x,""y""", ,\n')
    assert (len(table["a"]), table["a"][-1], table["b"][-1]) == (2001, 3, 'x,"y"')
