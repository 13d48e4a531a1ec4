"""The core's one-pass parser agrees with the general parser, in blocks of any size."""

import random

import pyarrow as pa
import pytest

from inshi import read_table
from inshi.io import TableFiles
from inshi.io.csv._cell_parsing import _parse_distinct_cells, convert_cells, parse_cells
from small_batches import use_small_table_batches

EDGE_CASES = [
    *("0", "-0", "00", "-07", "+7", "0x1F", "1 234", "NA", "-", "1.#IND", "nan", "-inf", "x"),
    *(".", ".5", "5.", "0.123", "1.234", "-12,500", "1234.567", "1.5.3", "1,5.3", "1e", "--1"),
    *("1e5", "1.234e5", "1e999", "1e-999", "9007199254740993", "0.1234567890123456789"),
    *(str(2**63 - 1), str(2**63), str(-(2**63)), str(-(2**63) - 1)),
]


def generate_cells(rng):
    number_format = rng.choice(["{!r}", "{:.0f}", "{:.3f}", "{:.12f}", "{:g}"])
    mark = rng.choice(".,")
    numbers = (rng.gauss(0, 1) * 10 ** rng.choice([2, 2, rng.randint(-9, 20)]) for _ in range(3))
    cells = [number_format.format(number).replace(".", mark) for number in numbers]
    cells += rng.sample([None, *EDGE_CASES], rng.randrange(3))
    return pa.array(rng.sample(cells, len(cells)), pa.large_string())


def list_values_by_format(cells, parsed):
    if parsed.values.type != cells.type:
        return dict.fromkeys(parsed.types, parsed.values)
    return {
        name: convert_cells(cells, name, data_type)
        for name, data_type in parsed.types.items()
        if data_type != cells.type
    }


def test_plain_numbers_have_the_types_and_values_of_the_general_parser():
    rng = random.Random(0)
    for _ in range(400):
        cells = generate_cells(rng)
        actual, expected = parse_cells(cells), _parse_distinct_cells(cells)
        assert actual.types == expected.types, cells
        assert actual.ambiguous_values == expected.ambiguous_values, cells
        assert list_values_by_format(cells, actual) == list_values_by_format(cells, expected), cells


def test_floats_are_correctly_rounded():
    rng = random.Random(0)
    cells = [f"{rng.uniform(-1, 1) * 10 ** rng.randrange(9):.{i % 18}f}" for i in range(20_000)]
    values = parse_cells(pa.array(cells, pa.large_string())).values
    assert values.to_pylist() == list(map(float, cells))


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("1.50", "x", ["1.50", "x"]),
        ("TRUE", "1", ["TRUE", "1"]),
        ("2024-01-31", "5", ["2024-01-31", "5"]),
        ("1.5", "2,5", ["1.5", "2,5"]),
        ("7", str(2**64), ["7", str(2**64)]),
        ("0.5", str(2**64), [0.5, 2.0**64]),
        (str(2**53 + 1), "0.5", [2.0**53, 0.5]),
        ("NA", "true", [None, True]),
        ("NA", "ZA", ["NA", "ZA"]),
        ("1.234", "0.5", [1.234, 0.5]),
        ("1.234", "0,5", [1234, 0.5]),
    ],
)
def test_blocks_of_different_types_get_one_type(
    tmp_path, monkeypatch, n_jobs, first, last, expected
):
    use_small_table_batches(monkeypatch, block_bytes=1)  # a block for each row
    path = tmp_path / "table.tsv"
    for step in (1, -1):
        path.write_text("user\tx\n" + "".join(f"1\t{cell}\n" for cell in [first, last][::step]))
        table = read_table(path, n_jobs=n_jobs)
        assert table.to_pydict() == {"user": [1, 1], "x": expected[::step]}
        with TableFiles(path, n_jobs=n_jobs).open_batches() as batches:
            assert pa.concat_tables(batches) == table


def test_a_cell_may_be_longer_than_a_block(tmp_path):
    cell = "a,b\n" * 300_000 + "c"
    path = tmp_path / "table.csv"
    path.write_text(f"id,text\n1,{'x' * 200_000}\n" + "2,y\n" * 40 + f'3,"{cell}"\n4,z,\n')
    assert read_table(path)["text"].to_pylist() == ["x" * 200_000, *"y" * 40, cell, "z"]
