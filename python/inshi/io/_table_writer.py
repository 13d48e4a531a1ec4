"""Writes tables of results as CSV, TSV, JSON or Parquet."""

import contextlib
import gzip
import itertools
import os
from collections.abc import Iterable
from typing import IO, NamedTuple, cast

import pyarrow as pa
import pyarrow.csv

from inshi._utils import Parameter, ParameterError, resolve_thread_count
from inshi.data import get_string_bytes, may_contain, to_arrow_strings
from inshi.io._formulas import escape_formulas
from inshi.io._json import format_json_rows
from inshi.io._output_files import open_atomic
from inshi.io._thread_pool import ThreadPool

_PARQUET_SUFFIXES = (".parquet", ".pq")
_BLOCK_CELLS = 1 << 17
#: Formatting has a fixed cost for each column of a block.
_MIN_BLOCK_ROWS = 1024


def write_tables(
    tables: Iterable[pa.Table],
    path: str | None,
    *,
    as_json: bool = False,
    n_jobs: int | None = None,
) -> None:
    """Write one or more tables of the same schema as one file, or to standard output.

    The suffix of `path` selects the format and any gzip compression. The default is CSV.
    """
    name = (path or "").lower()
    suffix = os.path.splitext(name.removesuffix(".gz"))[1]
    if as_json and suffix in (*_PARQUET_SUFFIXES, ".csv", ".tsv"):
        raise ParameterError(t"{Parameter('as_json', True)} conflicts with the suffix of {path}")
    tables = iter(tables)
    first_table = next(tables)  # so that most errors are raised before anything is written
    tables = itertools.chain([first_table], tables)
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(open_atomic(path))
        if name.endswith(".gz"):
            compressor = gzip.GzipFile(
                filename="", mode="wb", compresslevel=1, fileobj=file, mtime=0
            )
            file = cast(IO[bytes], stack.enter_context(compressor))
        pool = stack.enter_context(contextlib.closing(ThreadPool(resolve_thread_count(n_jobs))))
        if as_json or suffix == ".json":
            _write_json(tables, file, pool)
        elif suffix in _PARQUET_SUFFIXES:
            _write_parquet(tables, first_table.schema, file)
        else:
            _write_csv(tables, first_table.schema, file, "\t" if suffix == ".tsv" else ",", pool)


def _write_json(tables: Iterable[pa.Table], file: IO[bytes], pool: ThreadPool) -> None:
    def format_block(block: pa.Table) -> memoryview:
        return get_string_bytes(format_json_rows(block, prefix=",\n")).data

    is_empty = True
    for rows in pool.map(format_block, itertools.chain.from_iterable(map(_slice_blocks, tables))):
        file.writelines([b"[", rows[1:]] if is_empty else [rows])
        is_empty = False
    file.write(b"[]\n" if is_empty else b"\n]\n")


def _write_parquet(tables: Iterable[pa.Table], schema: pa.Schema, file: IO[bytes]) -> None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for table in tables:
            writer.write_table(table)


def _write_csv(
    tables: Iterable[pa.Table], schema: pa.Schema, file: IO[bytes], separator: str, pool: ThreadPool
) -> None:
    for field in schema:
        if pa.types.is_nested(field.type):
            raise ParameterError(
                f"column {field.name!r} has the type {field.type}, which CSV cannot hold: ",
                t"pass {Parameter('as_json', True)}, or {Parameter('out')} with a .parquet file",
            )
    names = escape_formulas(pa.chunked_array([to_arrow_strings(schema.names)]))
    header = pa.Table.from_arrays([names[i : i + 1] for i in range(len(names))], schema.names)
    file.write(_format_csv_block(_CsvBlock(header, separator, _needs_quotes(names, separator))))
    blocks = (block for table in tables for block in _prepare_csv_blocks(table, separator))
    file.writelines(pool.map(_format_csv_block, blocks))


class _CsvBlock(NamedTuple):
    rows: pa.Table
    separator: str
    #: Arrow's style "needed" quotes every string, so it is used only if some string needs it.
    needs_quotes: bool


def _prepare_csv_blocks(table: pa.Table, separator: str) -> list[_CsvBlock]:
    columns = [
        column.cast(column.type.storage_type) if hasattr(column.type, "storage_type") else column
        for column in table.columns
    ]
    columns = list(map(escape_formulas, columns))
    needs_quotes = any(_needs_quotes(column, separator) for column in columns)
    blocks = _slice_blocks(pa.Table.from_arrays(columns, table.column_names))
    return [_CsvBlock(rows, separator, needs_quotes) for rows in blocks]


def _needs_quotes(column: pa.ChunkedArray, separator: str) -> bool:
    return column.type == pa.large_string() and may_contain(column, f'"{separator}\r\n'.encode())


def _format_csv_block(block: _CsvBlock) -> pa.Buffer:
    options = pyarrow.csv.WriteOptions(
        include_header=False,
        delimiter=block.separator,
        quoting_style="needed" if block.needs_quotes else "none",
    )
    text = pa.BufferOutputStream()
    pyarrow.csv.write_csv(block.rows, text, options)
    return text.getvalue()


def _slice_blocks(table: pa.Table) -> list[pa.Table]:
    """Return the non-empty slices of `table` that a thread formats at a time."""
    row_count = max(_BLOCK_CELLS // table.num_columns, _MIN_BLOCK_ROWS)
    return [table.slice(start, row_count) for start in range(0, len(table), row_count)]
