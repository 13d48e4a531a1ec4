"""Detects the rows of a title above a table."""

from collections.abc import Sequence

from inshi.io.csv._header import (
    HeaderEvidence,
    classify_top_cell,
    collect_evidence,
    infer_header,
    is_unlike_data,
)
from inshi.io.csv._rows import Row
from inshi.io.csv._sample import MAX_TITLE_ROWS, find_modal_width


def count_title_rows(rows: Sequence[Row], names: Sequence[str]) -> int:
    """Return the number of rows above the table. `names` are the expected column names, if any.

    Any rows above a clear header are a title. Without one, each must look like a title.
    """
    header_index = find_header_below_title(rows, names)
    if header_index is not None:
        return header_index
    width = find_modal_width(rows)[0]
    max_count = min(MAX_TITLE_ROWS, len(rows) - 1) if width > 1 else 0
    count = 0
    while count < max_count and _starts_with_title(rows[count:], width):
        count += 1
    return count


def find_header_below_title(rows: Sequence[Row], names: Sequence[str]) -> int | None:
    """Return the index of the last clear header that has more cells than all the rows above it."""
    header_index = None
    max_cell_count = 0
    for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        cell_count = _count_non_empty_cells(row)
        follows_blank_line = index > 0 and row.line > rows[index - 1].line + 1
        if index > 0 and cell_count > 1 and cell_count + follows_blank_line > max_cell_count:
            table = [table_row.cells for table_row in rows[index:]]
            evidence = collect_evidence(table, names)
            if is_unlike_data(evidence) and infer_header(table, evidence):
                header_index = index
        max_cell_count = max(max_cell_count, cell_count)
    return header_index


def _count_non_empty_cells(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _starts_with_title(rows: Sequence[Row], table_width: int) -> bool:
    first_row = rows[0]
    is_short = len(first_row.cells) < table_width
    has_several_cells = _count_non_empty_cells(first_row) > 1
    if has_several_cells and not is_short:
        return False
    top_cell = first_row.cells[0]
    cells_below = [row.cells[0] for row in rows[1:] if _count_non_empty_cells(row) > 1]
    evidence = classify_top_cell(top_cell, cells_below)
    if not cells_below or evidence in (HeaderEvidence.VALUE, HeaderEvidence.LIKELY_VALUE):
        return False
    is_set_apart = rows[1].line > first_row.line + 1 or top_cell.startswith("#")
    if has_several_cells:
        return is_set_apart
    is_phrase_above_words = " " in top_cell and not any(" " in cell for cell in cells_below[1:])
    return is_short or is_set_apart or evidence is HeaderEvidence.NAME or is_phrase_above_words
