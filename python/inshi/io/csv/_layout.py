"""Infers from a sample where a file's table starts, and which columns it has."""

from collections.abc import Sequence
from dataclasses import dataclass

from inshi._utils import Parameter, ParameterError
from inshi.data import make_default_names, normalize_name
from inshi.io._names import check_distinct_names, check_name_count
from inshi.io.csv._dialect import Dialect
from inshi.io.csv._header import (
    HeaderEvidence,
    collect_evidence,
    infer_header,
    is_typed_value,
    is_unlike_data,
    starts_with_units,
)
from inshi.io.csv._options import CsvOptions
from inshi.io.csv._rows import Row
from inshi.io.csv._sample import Sample
from inshi.io.csv._separator import infer_dialect
from inshi.io.csv._title import count_title_rows
from inshi.io.csv._unsupported import check_no_count_lines, check_no_item_lists

_ROW_NAMES = "row.names"


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    #: The cells of the header, if there is one.
    header: list[str] | None
    #: Whether a later row that equals the header is a repetition of it, and not data.
    is_header_unlike_data: bool
    #: The row that sets the expected number of cells: the header, or else the first row of data.
    reference_row: Row
    #: The number of the line at which the data starts.
    first_data_line: int
    #: The index of each column's cell in a row. The other cells must be empty.
    columns: dict[str, int]
    #: The first rows of data.
    sample_rows: list[list[str]]

    @property
    def width(self) -> int:
        """The number of cells that every row must have."""
        return max(self.columns.values()) + 1

    def get_sample_cells(self, name: str) -> list[str]:
        index = self.columns[name]
        return [row[index] for row in self.sample_rows if index < len(row)]


def infer_layout(sample: Sample, options: CsvOptions) -> Layout:
    """Return the layout of the file that starts with `sample`. `options` override inference."""
    dialect = infer_dialect(sample, options.separator)
    rows = sample.split_rows(dialect)
    if not rows:
        raise ValueError("the file has no rows")
    rows = rows[count_title_rows(rows, options.names or ()) :]
    cells = [row.cells for row in rows]
    first_line = sample.lines[rows[0].line - 1]
    if options.header is not False and _has_row_names(cells, first_line, dialect.separator):
        return _build_row_names_layout(rows, dialect, options.names)
    if not options.header:
        check_no_count_lines(rows, dialect.separator)
        check_no_item_lists(rows, sample, dialect.separator)

    has_header, is_header_unlike_data = _resolve_header(rows, options)
    heading_row_count = 0
    if has_header:
        heading_row_count = 2 if starts_with_units(cells[1:]) else 1
    data_rows = rows[heading_row_count:]
    return Layout(
        dialect,
        header=cells[0] if has_header else None,
        is_header_unlike_data=is_header_unlike_data,
        reference_row=rows[0],
        first_data_line=data_rows[0].line if data_rows else len(sample.lines) + 1,
        columns=_find_columns(cells, has_header, options.names),
        sample_rows=cells[heading_row_count:],
    )


def _resolve_header(rows: list[Row], options: CsvOptions) -> tuple[bool, bool]:
    """Return whether the first row is a header, and whether it is one that is unlike any data."""
    if options.header is not None and not options.header:
        return False, False
    cells = [row.cells for row in rows]
    evidence = collect_evidence(cells)
    has_header = options.header or infer_header(
        cells, collect_evidence(cells, options.names) if options.names else evidence
    )
    if has_header is None and evidence[HeaderEvidence.VALUE]:
        raise ParameterError(
            t"line {rows[0].line}, which starts with {cells[0][:4]}, could be a header or data: "
            t"pass {Parameter('header', True)} or {Parameter('header', False)}"
        )
    if has_header is None:
        has_header = options.names is None
    return has_header, has_header and is_unlike_data(evidence)


def _has_row_names(rows: list[list[str]], header_line: str, separator: str) -> bool:
    """Return whether the header lacks a name for a first column of unique labels, as R's does."""
    header, *data = rows
    labels = [row[0] for row in data]
    if {len(row) for row in data} != {len(header) + 1} or len(set(labels)) < len(labels):
        return False
    if not (all(header) and any(row[-1] for row in data)) or any(map(is_typed_value, header)):
        return False  # a trailing separator, or a truncated row of data
    # The extra cell may instead come from a space in a name, or from a decimal comma.
    if separator == "\t" or header_line.startswith('"'):
        return True
    is_numbered = labels == [str(number) for number in range(1, len(labels) + 1)]
    has_points = any("." in cell for row in data for cell in row[1:])
    is_numeric = all(is_typed_value(row[1]) for row in data) and (separator != "," or has_points)
    return (is_numbered or is_numeric) and normalize_name(header[0]) != "id"


def _build_row_names_layout(
    rows: list[Row], dialect: Dialect, names: Sequence[str] | None
) -> Layout:
    if names and len(names) == len(rows[0].cells):
        names = [_ROW_NAMES, *names]
    header = [_ROW_NAMES, *rows[0].cells]
    sample_rows = [row.cells for row in rows[1:]]
    return Layout(
        dialect,
        header=header,
        is_header_unlike_data=False,
        reference_row=rows[1],
        first_data_line=rows[1].line,
        columns=_find_columns([header, *sample_rows], True, names),
        sample_rows=sample_rows,
    )


def _find_columns(
    rows: list[list[str]], has_header: bool, names: Sequence[str] | None
) -> dict[str, int]:
    """Return the cell index of each column, by name.

    A column with neither a name nor a value is dropped. Without a header, positions identify the
    columns, so such a column is dropped only at the left or right edge.
    """
    first_row = rows[0]
    indices = [
        index
        for index in range(len(first_row))
        if any(index < len(row) and row[index] for row in rows)
    ]
    if not has_header:
        indices = list(range(indices[0], indices[-1] + 1))
    if names is None:
        names = make_default_names(len(indices))
        if has_header:
            header = [" ".join(first_row[index].splitlines()) for index in indices]
            names = [name or default for name, default in zip(header, names, strict=True)]
    elif len(names) != len(indices) and len(names) in map(len, rows[:2]):
        indices = list(range(len(names)))
    check_name_count(names, len(indices))
    check_distinct_names(names)
    return dict(zip(names, indices, strict=True))
