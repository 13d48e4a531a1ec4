"""Distinguishes a header, units and totals from data, by comparing their cells with those below."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from enum import Enum, auto

from inshi.data import DATE_PATTERN, NUMBER_PATTERN, NUMERIC_MISSING_TOKENS, is_header_name

type Cells = Sequence[str]
#: The number of columns that give each kind of evidence.
type EvidenceCounts = Counter[HeaderEvidence | None]

_AMOUNT = r"^[-+\u2212]?[$€£¥₹]?-?\d+([.,'\s]\d{3})*([.,]\d+(e[+-]?\d+)?)?(\s?[$€£¥₹]|-)?$"
_TYPED_VALUE = re.compile(
    "|".join([NUMBER_PATTERN, _AMOUNT, "^(true|false)$", DATE_PATTERN.removeprefix("(?i)")]),
    re.IGNORECASE,
)
_MISSING_TOKENS = frozenset(NUMERIC_MISSING_TOKENS)
_SIMPLE_UNIT = (
    r"([kMGTcdmnµμ]?(m|g|s|l|L|Hz|Wh?|V|A|Pa|J|N|B|mol|bar|cal)|°[CFK]?|[CFK%‰$€£¥₹]|USD|EUR|GBP|JPY"
    r"|h|min|(sec|hr|hour|day|week|month|year|yr|lb|degree|unit|pc)s?|deg|ft|in|mi|oz|t|mph|[brp]pm"
    r"|dB|mmHg)([²³]|\^?[23])?"
)
_BRACKETED = re.compile(r"\(.+\)|\[.+\]")
_UNIT = re.compile(rf"{_BRACKETED.pattern}|{_SIMPLE_UNIT}([/·*]{_SIMPLE_UNIT})*")
_DIGITS = re.compile(r"\d+")
_TOTAL_LABEL = re.compile("(grand )?totals?:?|sum:?", re.IGNORECASE)


class HeaderEvidence(Enum):
    """What one column indicates that its top cell is."""

    #: A word above numbers or dates.
    NAME = auto()
    #: A number or date above others.
    VALUE = auto()
    #: A conventional or expected column name, above strings.
    LIKELY_NAME = auto()
    #: A cell that is missing, recurs below, or has the pattern of those below.
    LIKELY_VALUE = auto()


def is_typed_value(cell: str) -> bool:
    """Return whether `cell` is a number, a date or a boolean."""
    return _TYPED_VALUE.match(cell) is not None


def classify_top_cell(
    top_cell: str, cells_below: Cells, names: Collection[str] = ()
) -> HeaderEvidence | None:
    """Return one column's evidence, if it has any. `names` are the expected column names."""
    values = [cell for cell in set(cells_below) if cell.lower() not in _MISSING_TOKENS]
    are_typed = all(map(is_typed_value, values))
    if is_typed_value(top_cell):
        return HeaderEvidence.VALUE if are_typed else HeaderEvidence.LIKELY_VALUE
    if values and are_typed:
        is_missing = top_cell.lower() in _MISSING_TOKENS
        return HeaderEvidence.LIKELY_VALUE if is_missing else HeaderEvidence.NAME
    if not top_cell:
        return HeaderEvidence.LIKELY_VALUE
    if (top_cell in names or is_header_name(top_cell)) and cells_below.count(top_cell) < 2:
        return HeaderEvidence.LIKELY_NAME
    if top_cell in cells_below or _has_same_pattern(top_cell, values):
        return HeaderEvidence.LIKELY_VALUE
    return None


def _has_same_pattern(top_cell: str, values: Cells) -> bool:
    """Return whether the cells are alike as `u1` and `u23`, two hashes, or two addresses are."""

    def mask_digits(cell: str) -> str:
        return _DIGITS.sub("0", cell)

    if not values:
        return False
    is_code = _DIGITS.search(top_cell) and (len(top_cell) > 5 or top_cell.isupper())
    if is_code and len(top_cell) in map(len, values):
        return True
    if any(mark in top_cell and all(mark in cell for cell in values) for mark in "@/|"):
        return True
    return mask_digits(top_cell) in map(mask_digits, values)


def collect_evidence(rows: Sequence[Cells], names: Collection[str] = ()) -> EvidenceCounts:
    """Count the columns' evidence about the first row, until no other column could outweigh it.

    `names` are the expected column names.
    """
    first_row = rows[0]
    # Concatenated files repeat their header.
    data = [row for row in rows[1:] if row != first_row]
    evidence: EvidenceCounts = Counter()
    if len(data) < len(rows) - 1:
        evidence[HeaderEvidence.LIKELY_VALUE] += 1
    if starts_with_units(data):
        data = data[1:]
    may_have_value = any(map(is_typed_value, first_row))
    columns = itertools.zip_longest(first_row, *data, fillvalue="")
    for index, (top_cell, *cells_below) in enumerate(columns):
        if top_cell or (index > 0 and any(cells_below)):  # a frame's index column has no name
            evidence[classify_top_cell(top_cell, cells_below, names)] += 1
        if evidence[HeaderEvidence.NAME] and not may_have_value:
            break
    return evidence


def is_unlike_data(evidence: EvidenceCounts) -> bool:
    """Return whether no row of data is expected to equal the first row."""
    return evidence[HeaderEvidence.NAME] > 0 or evidence[HeaderEvidence.LIKELY_NAME] > 1


def infer_header(rows: Sequence[Cells], evidence: EvidenceCounts) -> bool | None:
    """Return whether the first row is a header, or None if `evidence` is absent or conflicting."""
    if _starts_with_column_numbers(rows):
        return True
    name_count = evidence[HeaderEvidence.NAME]
    likely_name_count = evidence[HeaderEvidence.LIKELY_NAME]
    if value_count := evidence[HeaderEvidence.VALUE]:
        numbers = [int(cell) for cell in rows[0] if cell.isdecimal()]
        are_years = len(numbers) == value_count and all(1900 < number < 2100 for number in numbers)
        if name_count > value_count or (are_years and name_count + likely_name_count > 0):
            return True
        return None if name_count else False
    if name_count:
        return True
    likely_value_count = evidence[HeaderEvidence.LIKELY_VALUE]
    if likely_name_count == likely_value_count == 0:
        return None
    return likely_name_count >= likely_value_count


def _starts_with_column_numbers(rows: Sequence[Cells]) -> bool:
    """Return whether the first row is 0, 1, ..., as pandas writes it for unnamed columns."""
    labels = [cell for cell in rows[0] if cell]
    if len(labels) < 2 or len(rows) < 2 or labels != list(map(str, range(len(labels)))):
        return False
    # 0,1,2 above integers may be a user, an item and a rating.
    first_index = rows[0].index("0")
    return len(labels) > 3 or not any(
        row[first_index].isdecimal() for row in rows[1:] if len(row) > max(first_index, 1)
    )


def starts_with_units(rows: Sequence[Cells]) -> bool:
    """Return whether the first of the rows below a header holds units or dashes, and not data."""
    if len(rows) < 2 or any(map(is_typed_value, rows[0])):
        return False
    if not "".join(rows[0]).strip("-"):  # no column has a unit, or the header is underlined
        return any(map(is_typed_value, rows[1]))
    cells_above_numbers = []
    has_other_words = False
    for top_cell, *cells_below in itertools.zip_longest(*rows, fillvalue=""):
        if not top_cell.strip("-"):
            continue
        if classify_top_cell(top_cell, cells_below) is HeaderEvidence.NAME:
            cells_above_numbers.append(top_cell)
        else:
            has_other_words = True
    unit_count = sum(_UNIT.fullmatch(cell) is not None for cell in cells_above_numbers)
    if has_other_words:  # in a row that also has "shirt", a single "m" is a size
        return unit_count > 1 or any(map(_BRACKETED.fullmatch, cells_above_numbers))
    return unit_count > 0 or (len(rows) > 2 and not rows[0][0])


def is_total_row(row: Cells, sample_rows: Sequence[Cells]) -> bool:
    """Return whether `row` is "Total" and numbers, in a shape that no row of data has."""
    label, *sums = filter(None, row)
    if not (_TOTAL_LABEL.fullmatch(label) and sums and all(map(is_typed_value, sums))):
        return False
    data = [cells for cells in sample_rows if not any(map(_TOTAL_LABEL.fullmatch, cells))]
    return any(
        classify_top_cell(cell, column) is HeaderEvidence.NAME if cell else all(column)
        for cell, column in zip(row, zip(*data, strict=False), strict=False)
    )
