"""Reading and writing tables, beside Polars."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import workloads
from harness import THREAD_COUNT, WORK_DIRECTORY, print_table
from inshi.io import read_table, write_tables
from jobs.job import measure_best_seconds

os.environ["POLARS_MAX_THREADS"] = str(THREAD_COUNT)  # which Polars reads on import

import polars as pl

ROW_COUNTS = (200, 20_000, 200_000, 2_000_000)
ROUND_COUNT = 9


def _iter_tables(row_count: int) -> Iterator[tuple[str, pa.Table, str]]:
    """Yield the title, the table and the quoting style of each shape."""
    events = pa.table(workloads.make_string_events(row_count))
    yield "Events", events, "none"
    yield "Events, all quoted", events, "all_valid"
    yield "40 mixed columns", pa.table(workloads.make_mixed_columns(row_count // 10)), "none"


def _compare_times(call: Callable[[], object], polars_call: Callable[[], object]) -> str:
    rounds = [
        [measure_best_seconds(each, 1) for each in (call, polars_call)] for _ in range(ROUND_COUNT)
    ]
    milliseconds, polars_milliseconds = 1e3 * np.min(rounds, axis=0)
    ratio = milliseconds / polars_milliseconds
    return f"{milliseconds:,.1f} / {polars_milliseconds:,.1f}: {ratio:.2f}"


def _compare_csv_reading(table: pa.Table, quoting_style: str = "none") -> str:
    path = WORK_DIRECTORY / "table.csv"
    options = pyarrow.csv.WriteOptions(quoting_style=quoting_style, quoting_header=quoting_style)
    pyarrow.csv.write_csv(table, path, options)
    # Polars is told which columns are dates, since its own search for them is slow.
    date_types = {field.name: pl.Date for field in table.schema if field.type == pa.date32()}
    return _compare_times(
        lambda: read_table(path, n_jobs=THREAD_COUNT),
        lambda: pl.read_csv(path, schema_overrides=date_types or None),
    )


def _compare_writing(table: pa.Table, path: Path) -> str:
    write_polars = getattr(pl.from_arrow(table), f"write_{path.suffix[1:]}")
    return _compare_times(
        lambda: write_tables([table], str(path), n_jobs=THREAD_COUNT), lambda: write_polars(path)
    )


def _compare_other_operations(table: pa.Table) -> list[str]:
    paths = [WORK_DIRECTORY / f"table.{suffix}" for suffix in ("csv", "json", "parquet")]
    cells = [_compare_writing(table, path) for path in paths]
    parquet_reading = _compare_times(
        lambda: read_table(paths[-1], n_jobs=THREAD_COUNT), lambda: pl.read_parquet(paths[-1])
    )
    return [*cells, parquet_reading]


def main() -> None:
    cells_by_title: dict[str, list[str]] = {}
    for row_count in ROW_COUNTS:
        for title, table, quoting_style in _iter_tables(row_count):
            cells_by_title.setdefault(title, []).append(_compare_csv_reading(table, quoting_style))
    print_table(
        "Reading CSV, ms: inshi / Polars. The mixed table has a tenth of the rows",
        ["Rows", *(f"{row_count:,}" for row_count in ROW_COUNTS)],
        [[title, *cells] for title, cells in cells_by_title.items()],
    )
    wide_table = pa.table(workloads.make_many_columns())
    print(f"\n200 rows of 5,000 columns: {_compare_csv_reading(wide_table)}")

    tables = {
        "500,000 events": pa.table(workloads.make_string_events(500_000)),
        "50,000 mixed rows": pa.table(workloads.make_mixed_columns(50_000)),
        "200 rows of 5,000 columns": wide_table,
    }
    print_table(
        "Other operations, ms: inshi / Polars",
        ["", "Write CSV", "Write JSON", "Write Parquet", "Read Parquet"],
        [[title, *_compare_other_operations(table)] for title, table in tables.items()],
    )
