"""Reads delimited text and Parquet files as Arrow tables, at once or in batches."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from inshi._utils import FilePath, resolve_thread_count
from inshi.io._files import (
    Paths,
    add_path_to_errors,
    check_regular_file,
    expand_paths,
    format_paths,
)
from inshi.io._names import check_distinct_names
from inshi.io._parquet import ParquetSource, is_parquet
from inshi.io._source import BatchReader, TableSource
from inshi.io.csv import CsvOptions, open_csv


def read_table(
    path: Paths,
    *,
    header: bool | None = None,
    names: Sequence[str] | None = None,
    separator: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    date_order: str | None = None,
    text: Collection[str] = (),
    n_jobs: int | None = None,
) -> pa.Table:
    """Read delimited text, gzipped or not, or Parquet, as an Arrow table.

    A column of a text file is parsed as numbers, booleans or dates only if all of its values are,
    so its type is right for every row. Ids with leading zeros stay strings. Parquet columns keep
    their stored types.

    Parameters
    ----------
    path : str, path, or a list of them
        Each may be a glob. Several files form one table, with their columns matched by name.
    header : bool, optional
        Whether the first row names the columns. By default it does, unless it looks like data.
        Without a header the names are ``column0``, ``column1`` and so on.
    names : sequence of str, optional
        The column names by position, which replace any header.
    separator : str, optional
        By default a tab, ``::``, a semicolon, a comma, ``|`` or white space, whichever fits.
    encoding : str, default="utf-8"
        Any of Python's text codecs.
    decimal : {".", ","}, optional
        The decimal mark, for a column such as ``1,234`` that could have either.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, for a column such as ``03/04/2024`` that allows several.
    text : collection of str
        The columns to leave as strings.
    n_jobs : int, optional
        The number of threads. By default, one for each available core.

    Returns
    -------
    pyarrow.Table
    """
    files = TableFiles(
        path,
        header=header,
        names=names,
        separator=separator,
        encoding=encoding,
        decimal=decimal,
        date_order=date_order,
        n_jobs=n_jobs,
    )
    return files.read(text=text)


class TableFiles:
    """The files of one table, with the options of `read_table`. Opening reads only their starts.

    Attributes
    ----------
    paths : list of str
    display_name : str
        The name of the files in error messages.
    source : TableSource
        The reader of the files' format.
    names : list of str
    has_header : bool
    separator : str or None
        That of the first file, or None for Parquet.
    row_filter : callable
        Maps the typed batches to filtered ones, on every pass. It may iterate over its argument
        more than once.
    """

    def __init__(
        self,
        path: Paths,
        *,
        header: bool | None = None,
        names: Sequence[str] | None = None,
        separator: str | None = None,
        encoding: str = "utf-8",
        decimal: str | None = None,
        date_order: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        paths = expand_paths(path)
        for file_path in paths:
            check_regular_file(file_path)
        self.paths = list(filter(os.path.getsize, paths)) or paths
        self.display_name = format_paths(self.paths)
        names = _split_names(names) if names else None
        separator = "\t" if separator == r"\t" else separator  # as a shell passes it
        with add_path_to_errors(self.display_name):
            options = CsvOptions(header, names, separator, encoding, decimal, date_order)
            if names:
                check_distinct_names(names)
        self.source = _open_source(self.paths, options, resolve_thread_count(n_jobs))
        self.names = self.source.names
        self.has_header = self.source.has_header
        self.separator = self.source.separator
        self.row_filter: Callable[[Iterable[pa.Table]], Iterator[pa.Table]] = iter

    def read_sample(self, name: str) -> list[str]:
        """Return the non-empty values of column `name` in the first rows, as strings."""
        return self.source.read_sample(name)

    def read(self, columns: Sequence[str] | None = None, text: Collection[str] = ()) -> pa.Table:
        """Return `columns`, or all of them. The types of those in `text` are not inferred."""
        batches = self.source.read_batches(*self._check_selection(columns, text))
        return pa.concat_tables(self.row_filter(batches))

    @contextlib.contextmanager
    def open_batches(
        self,
        columns: Sequence[str] | None = None,
        text: Collection[str] = (),
        scratch_directory: FilePath | None = None,
    ) -> Iterator[Iterable[pa.Table]]:
        """Provide the result of `read` as one or more batches, for any number of passes.

        Text is split once, on entry, into an unnamed file in `scratch_directory`.
        """
        selection = self._check_selection(columns, text)
        with self.source.open_batches(*selection, scratch_directory) as read_batches:
            yield _RepeatableBatches(lambda: self.row_filter(_RepeatableBatches(read_batches)))

    def _check_selection(
        self, columns: Sequence[str] | None, text: Collection[str]
    ) -> tuple[list[str], set[str]]:
        """Return the distinct `columns` and `text`, which must all be in the table."""
        selected = self.names if columns is None else list(dict.fromkeys(_split_names(columns)))
        text_columns = set(_split_names(text))
        if unknown := sorted(text_columns.union(selected).difference(self.names)):
            raise ValueError(
                f"{self.display_name}: no column {unknown[0]!r} among {self.names[:20]}"
            )
        if not selected:
            raise ValueError(f"{self.display_name}: no column is selected")
        return selected, text_columns


@dataclass(frozen=True)
class _RepeatableBatches:
    read_batches: BatchReader

    def __iter__(self) -> Iterator[pa.Table]:
        return self.read_batches()


def _open_source(paths: list[str], options: CsvOptions, thread_count: int) -> TableSource:
    are_parquet = is_parquet(paths[0])
    for path in paths[1:]:
        if is_parquet(path) != are_parquet:
            raise ValueError(f"{path}: only one of it and {paths[0]} is Parquet")
    if are_parquet:
        return ParquetSource(paths, options.names, thread_count)
    return open_csv(paths, options, thread_count)


def _split_names(names: Iterable[str]) -> list[str]:
    return names.split(",") if isinstance(names, str) else list(names)
