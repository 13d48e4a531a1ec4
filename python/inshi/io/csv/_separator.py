"""Infers the separator and the escape convention from a sample."""

import re
from collections.abc import Iterable

from inshi.io.csv._dialect import WHITE_SPACE, Dialect, has_escaped_quote
from inshi.io.csv._header import is_typed_value
from inshi.io.csv._rows import Row
from inshi.io.csv._sample import Sample, find_modal_width
from inshi.io.csv._title import count_title_rows, find_header_below_title

#: Of two that split a sample equally well, the earlier is less likely to be part of a cell.
SEPARATORS = ("\t", "::", ";", ",", "|")
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_NUMBERED_ID = re.compile(r"[A-Za-z][-\w]*\d")
_SPACE_GROUPED_NUMBER = re.compile(r"[-+]?\d{1,3}( \d{3})+([.,]\d+)?")


def infer_dialect(sample: Sample, separator: str | None) -> Dialect:
    """Return the dialect of `sample`. Its separator is inferred unless `separator` is set."""
    separator = separator or _infer_separator(sample)
    return Dialect(separator, _has_backslash_escapes(sample, separator))


def _has_backslash_escapes(sample: Sample, separator: str) -> bool:
    """Return whether a quote requires backslash escapes, or they make fewer rows ragged."""

    def count_ragged_rows(has_backslash_escapes: bool) -> int:
        rows = sample.split_rows(Dialect(separator, has_backslash_escapes))
        return len(rows) - find_modal_width(rows)[1]

    if '\\"' not in sample.text and f"\\{separator}" not in sample.text:
        return False
    return has_escaped_quote(sample.text, separator) or (
        count_ragged_rows(has_backslash_escapes=True) < count_ragged_rows(False)
    )


def _infer_separator(sample: Sample) -> str:
    """Return the separator that gives the most rows one width. A single column gets a tab."""
    lines = list(filter(None, map(str.strip, sample.lines)))
    if not lines or _is_name_above_numbers(lines):
        return "\t"
    best_separator, best_row_count, best_fraction = "\t", 0, 0.0
    for separator in SEPARATORS:
        if best_fraction == 1 or separator not in sample.text:
            continue
        rows = sample.split_rows(Dialect(separator))
        regular_row_count = find_modal_width(rows)[1]
        # A fraction, since a wrong separator also splits a quoted cell at its line breaks.
        fraction = regular_row_count / max(len(rows), 1)
        if fraction > best_fraction and _is_table(rows):
            best_separator, best_row_count, best_fraction = separator, regular_row_count, fraction

    # Spaces are common within cells, so they separate only what looks like numbers or ids.
    if best_row_count == 0:
        is_white_space = _has_spaced_ids(sample)
    elif best_separator == ",":  # which may be a decimal mark
        # Checking one token first avoids splitting long text into a column for each word.
        starts_with_value = is_typed_value(lines[-1].split()[0].strip('"'))
        is_white_space = starts_with_value and _has_spaced_values(sample, best_row_count)
    else:
        is_white_space = best_separator == "\t" and _has_mixed_white_space(sample)
    return WHITE_SPACE if is_white_space else best_separator


def _is_name_above_numbers(lines: list[str]) -> bool:
    """Return whether `lines` are one column, in which any commas belong to the numbers."""
    name, *values = lines
    return bool(values) and all(map(is_typed_value, values)) and bool(_IDENTIFIER.fullmatch(name))


def _is_table(rows: list[Row]) -> bool:
    """Return whether half of the rows have several cells, or a header does below a long title."""
    split_row_count = sum(len(row.cells) > 1 for row in rows)
    is_majority = 2 * split_row_count >= len(rows) if split_row_count > 1 else len(rows) == 1
    return is_majority or find_header_below_title(rows, ()) is not None


def _split_at_white_space(sample: Sample) -> list[Row]:
    has_white_space = " " in sample.text or "\t" in sample.text
    return sample.split_rows(Dialect(WHITE_SPACE)) if has_white_space else []


def _get_data_cells(rows: list[Row]) -> list[list[str]]:
    """Return the cells of the second half of `rows`, which is below any title and header."""
    return [row.cells for row in rows[len(rows) // 2 :]]


def _has_spaced_values(sample: Sample, min_row_count: int) -> bool:
    """Return whether white space separates numbers or dates in `min_row_count` rows of a width."""
    rows = _split_at_white_space(sample)
    return find_modal_width(rows)[1] >= min_row_count and all(
        len(cells) > 1 and all(map(is_typed_value, cells)) for cells in _get_data_cells(rows)
    )


def _has_spaced_ids(sample: Sample) -> bool:
    """Return whether white space separates numbers, or regular rows with a column of ids."""
    if _has_spaced_values(sample, min_row_count=1):
        return True
    rows = _split_at_white_space(sample)
    width = find_modal_width(rows)[0]
    data = _get_data_cells(rows)
    if width == 1 or len(rows[0].cells) == 1 or any(len(cells) != width for cells in data):
        return False
    if all(is_typed_value(" ".join(cells)) for cells in data):
        return False  # dates, such as 1 March 2024
    return any(all(re.search(r"\d", cell) for cell in column) for column in zip(*data, strict=True))


def _has_mixed_white_space(sample: Sample) -> bool:
    """Return whether tabs leave several numbers or ids in a cell, and all white space does not."""
    tab_rows = sample.split_rows(Dialect("\t"))
    # Checking one row first avoids splitting long text into a column for each word.
    if " " not in sample.text or not all(map(_is_id_or_value, _list_spaced_tokens(tab_rows[-1:]))):
        return False
    rows = _split_at_white_space(sample)
    rows = rows[count_title_rows(rows, ()) :]
    if len({len(row.cells) for row in rows}) != 1:
        return False
    tab_rows = [row for row in tab_rows if row.line >= rows[0].line]
    tokens = _list_spaced_tokens(tab_rows[1:] or tab_rows)  # below any header
    return bool(tokens) and all(map(_is_id_or_value, tokens))


def _list_spaced_tokens(rows: Iterable[Row]) -> list[str]:
    """Return the tokens of the cells that contain spaces, except for numbers such as 1 234."""
    cells = (cell for row in rows for cell in row.cells if " " in cell)
    return " ".join(cell for cell in cells if not _SPACE_GROUPED_NUMBER.fullmatch(cell)).split()


def _is_id_or_value(token: str) -> bool:
    return is_typed_value(token) or _NUMBERED_ID.fullmatch(token) is not None
