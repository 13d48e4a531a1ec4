"""Escapes CSV cells with an apostrophe, so that a spreadsheet does not run them as formulas."""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from inshi.data import is_string_type, may_contain

#: Text that already looks escaped gets another apostrophe, so that escaping is reversible.
_FORMULA = r"'*( *[-+=@]|[\t\r])"
_NUMBER = r"^[-+]?\d+(\.\d+)?$"
#: Columns that identify the output of `inshi recommend` and `inshi predict`.
_OUTPUT_COLUMNS = ({"score", "rank"}, {"prediction"}, {"prediction0"})


def escape_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Prefix an apostrophe to each string that a spreadsheet would run as a formula."""
    is_binary = column.type in (pa.binary(), pa.large_binary())
    if not (is_string_type(column.type) or is_binary or pa.types.is_dictionary(column.type)):
        return column
    text = column.cast(pa.large_string())
    pattern = f"^{_FORMULA}"
    if not (
        may_contain(text, b"-+=@\t\r") and pc.any(pc.match_substring_regex(text, pattern)).as_py()
    ):
        return text
    escaped = pc.replace_substring_regex(text, pattern, r"'\0")
    return pc.if_else(pc.match_substring_regex(text, _NUMBER), text, escaped)


def is_escaped_output(column_names: Collection[str]) -> bool:
    """Return whether a text file with these columns was written with `escape_formulas`."""
    return any(names.issubset(column_names) for names in _OUTPUT_COLUMNS)


def unescape_formulas(
    column: pa.ChunkedArray, known_ids: pa.Array | None = None
) -> pa.ChunkedArray:
    """Reverse `escape_formulas`.

    With `known_ids`, a cell changes only if that turns an unknown id into a known one.
    """
    if not (is_string_type(column.type) and may_contain(column, b"'")):
        return column
    is_escaped = pc.match_substring_regex(column, f"^'{_FORMULA}")
    if not pc.any(is_escaped).as_py():
        return column
    unescaped = pc.utf8_slice_codeunits(column, 1)
    if known_ids is not None:
        becomes_known = pc.and_not(pc.is_in(unescaped, known_ids), pc.is_in(column, known_ids))
        is_escaped = pc.and_(is_escaped, becomes_known)
    return pc.if_else(is_escaped, unescaped, column)
