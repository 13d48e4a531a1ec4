"""Property tests: generated rows round-trip in any format, and arbitrary bytes do not crash."""

import csv
import gzip
import io
from collections import Counter
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import inshi
from inshi.io import _libsvm

FIELD_COUNT = 3


@pytest.fixture(scope="module")
def write_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("readers") / "the-file"

    def write_file(data):
        path.write_bytes(data)
        return path

    return write_file


def sample_from(*values):
    return st.sampled_from(values)


#: Python's `float` parses each of these formats, and so gives the expected value.
NUMBERS = sample_from("1", "+1", ".5", "2.", "-0", "1e-50", "1E+3") | st.builds(
    str.format, sample_from("{!r}", "{:+g}", "{:.3f}", "{:.17e}"), st.floats(-1e20, 1e20)
)
ROWS = st.lists(
    st.tuples(
        NUMBERS, st.lists(st.tuples(st.integers(0, 9) | st.integers(0, 10**5), NUMBERS), max_size=6)
    ),
    min_size=1,
    max_size=8,
)


@st.composite
def generate_sparse_text(draw, rows, format_entry, extra_tokens=("",)):
    lines = []
    for target, entries in rows:
        tokens = [
            target,
            draw(sample_from(*extra_tokens)),
            *(format_entry(*entry) for entry in entries),
        ]
        lines += draw(sample_from([], [""], ["# 1 2:3"]))
        lines.append(
            draw(sample_from(" ", "\t", "  ")).join(tokens) + draw(sample_from("", " ", " # 4:5"))
        )
    line_end = draw(sample_from("\n", "\r\n"))
    text = draw(sample_from("", "\ufeff")) + line_end.join(lines) + draw(sample_from("", line_end))
    return draw(sample_from(bytes, gzip.compress))(text.encode())


def assert_rows_equal(X, y, rows):
    assert y.tolist() == [float(target) for target, _ in rows]
    for row_index, (_, entries) in enumerate(rows):
        expected, magnitudes = Counter(), Counter()
        for index, value in entries:
            expected[index] += float(value)
            magnitudes[index] += abs(float(value))
        row = X[[row_index]]
        assert row.indices.tolist() == sorted(expected)
        for column, value in zip(row.indices, row.data, strict=True):
            assert abs(value - expected[column]) <= 1e-15 * magnitudes[column]


@given(ROWS, st.integers(1, 200), st.data())
def test_libsvm_text_round_trips_at_any_chunk_size(write_file, rows, chunk_bytes, data):
    text = data.draw(generate_sparse_text(rows, "{}:{}".format, ("", "qid:12345678901234567")))
    with mock.patch.object(_libsvm, "_CHUNK_BYTES", chunk_bytes):
        assert_rows_equal(*inshi.read_libsvm(write_file(text)), rows)


@given(ROWS, st.integers(1, 200), st.booleans(), st.data())
def test_libffm_text_round_trips_with_its_fields(
    write_file, rows, chunk_bytes, has_per_field_indices, data
):
    def format_entry(index, value):
        index_in_field, field = divmod(index, FIELD_COUNT)
        return f"{field}:{index_in_field if has_per_field_indices else index}:{value}"

    with mock.patch.object(_libsvm, "_CHUNK_BYTES", chunk_bytes):
        path = write_file(data.draw(generate_sparse_text(rows, format_entry)))
        X, y, fields = inshi.read_libffm(
            path, n_fields=FIELD_COUNT if has_per_field_indices else None
        )
    assert_rows_equal(X, y, rows)
    assert fields.shape == X.shape[1:]
    assert fields[X.indices].tolist() == (X.indices % FIELD_COUNT).tolist()


@given(
    st.integers(0, 300),
    sample_from("3:", "3:x", "-3:1", "3:nan", "3:1e999", "3:1:1:1", "3"),
    st.booleans(),
)
def test_an_error_names_the_line_of_an_invalid_entry(
    write_file, valid_row_count, entry, has_fields
):
    read, field = (inshi.read_libffm, "0:") if has_fields else (inshi.read_libsvm, "")
    valid_row = f"1 {field}2:1\n\n"
    path = write_file(f"{valid_row * valid_row_count}1 {field}{entry}\n{valid_row}".encode())
    with (
        mock.patch.object(_libsvm, "_CHUNK_BYTES", 64),
        pytest.raises(ValueError, match=f"the-file: line {2 * valid_row_count + 1}: expected"),
    ):
        read(path)


#: Separators, quotes and line ends, in cells that no type fits.
STRINGS = st.text("ab é,;|:\"'\t\n#\\", max_size=6).map("x{}z".format)
COLUMN_STRATEGIES = sample_from(
    STRINGS,
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    st.booleans(),
    st.datetimes().filter(lambda time: time.year >= 1000),
    st.integers(0, 999).map("0{}".format),
)


@st.composite
def generate_tables(draw):
    row_count = draw(st.integers(1, 8))
    column_strategies = draw(st.lists(COLUMN_STRATEGIES, min_size=1, max_size=4))
    return {"user_id": list(range(row_count))} | {
        name: draw(st.lists(st.none() | strategy, min_size=row_count, max_size=row_count))
        for name, strategy in zip("abcd", column_strategies, strict=False)
    }


@given(
    generate_tables(),
    sample_from(*",;|\t"),
    sample_from("\n", "\r\n"),
    sample_from(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
)
def test_a_table_round_trips_with_its_types(write_file, table, separator, line_end, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([table, *zip(*table.values(), strict=True)])
    result = inshi.read_table(write_file(text.getvalue().encode()), decimal=".")
    assert result.to_pydict() == table


@given(st.lists(sample_from(*b'0123456789 \n\n,,;"\t\r:.-eab\xff\0'), max_size=40).map(bytes))
def test_any_bytes_give_no_more_rows_than_lines_or_an_error_that_names_the_file(write_file, data):
    path = write_file(data)
    for read in (inshi.read_table, inshi.read_libsvm, inshi.read_libffm):
        try:
            result = read(path)
        except ValueError as error:
            message = str(error)
        else:
            row_count = len(result[1] if isinstance(result, tuple) else result)
            assert row_count <= len(data.splitlines())
            continue
        assert "the-file" in message
