"""Rewrites text as RFC 4180 CSV, so that Arrow splits only that dialect.

Arrow drops stray quotes or lets them enclose rows, and it has neither padding around quotes nor
separators longer than one byte. Only text with those features or with backslash escapes is
rewritten, and no line break is added or removed, so line numbers still hold.

Every cell of normalized text has an even number of quotes. So a separator or a line break is inside
a cell exactly if an odd number of quotes precede it.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inshi import _core
from inshi.io.csv._decoding import TextBlock

#: The separator that stands for any run of spaces and tabs.
WHITE_SPACE = " "
#: Writers of these separators rarely quote, so two stray quotes must not enclose the rows between.
_RARELY_QUOTED_SEPARATORS = ("\t", "::")
#: A quote that is not closed on its line or within this many bytes is a literal character.
_MAX_MULTILINE_BYTES = 1 << 21
#: Replaces a separator of several bytes.
_UNIT_SEPARATOR = "\x1f"
#: An unquoted cell that contains quotes, each after a backslash.
_ONLY_ESCAPED_QUOTES = re.compile(rb'(?:[^"\\]|\\[^"])*\\"(?:[^"\\]|\\.)*')


class Dialect(NamedTuple):
    separator: str
    #: Whether a backslash escapes the next character. Otherwise it does so only in a cell whose
    #: quotes have no other explanation.
    has_backslash_escapes: bool = False

    @property
    def delimiter(self) -> str:
        """The separator in normalized text."""
        return self.separator if len(self.separator.encode()) == 1 else _UNIT_SEPARATOR


def normalize_blocks(blocks: Iterable[TextBlock], dialect: Dialect) -> Iterator[TextBlock]:
    """Yield the normalized text of `blocks`, in non-empty blocks of complete rows."""
    quote_normalizer = _QuoteNormalizer(dialect)
    # If a block ends inside a quoted cell: the start of its row, normalized, and the cell so far.
    partial_row = open_cell = b""
    for block in blocks:
        first_line = block.first_line - partial_row.count(b"\n") - open_cell.count(b"\n")
        text, open_cell = quote_normalizer.normalize(open_cell + block.text, block.is_last)
        text = partial_row + text
        end = _find_last_row_start(text) if open_cell else len(text)
        partial_row = text[end:]
        if end:
            yield TextBlock(_normalize_separators(text[:end], dialect), first_line, block.is_last)


def has_escaped_quote(text: str, separator: str) -> bool:
    """Return whether `text` has a quote that only a backslash escape explains."""
    quote_normalizer = _QuoteNormalizer(Dialect(separator))
    quote_normalizer.normalize(text.encode(), is_last=True)
    return quote_normalizer.has_seen_escaped_quote


def _find_last_row_start(text: bytes) -> int:
    """Return the index at which the last row starts, in text that ends between two cells."""
    start = text.rfind(b"\n") + 1
    while text.count(b'"', start) % 2:
        start = text.rfind(b"\n", 0, text.rfind(b'"', 0, start)) + 1
    return start


def _normalize_separators(text: bytes, dialect: Dialect) -> bytes:
    if dialect.separator != WHITE_SPACE and dialect.separator == dialect.delimiter:
        return text
    spans = text.split(b'"')  # the even ones are outside quotes
    unquoted = b"\0".join(spans[::2])
    if dialect.separator == WHITE_SPACE:
        unquoted = _collapse_white_space(unquoted)
    else:
        unquoted = unquoted.replace(dialect.separator.encode(), dialect.delimiter.encode())
    spans[::2] = unquoted.split(b"\0")
    return b'"'.join(spans)


def _collapse_white_space(text: bytes) -> bytes:
    """Return `text` with one space for each run of spaces and tabs, and none around a line."""
    text = text.replace(b"\t", b" ")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.replace(b" \n", b"\n").replace(b"\n ", b"\n").removeprefix(b" ")


class _OpenCellError(Exception):
    """The text ends inside quotes that the next block may close."""


class _CellPatterns(NamedTuple):
    #: The ways to read a cell. Each has the groups "content" and "end", which is its terminator.
    doubled_cell: re.Pattern[bytes]
    escaped_cell: re.Pattern[bytes]
    unquoted_cell: re.Pattern[bytes]
    escape: re.Pattern[bytes]
    #: Matches if the next quote on the line does not start a cell.
    stray_quote: re.Pattern[bytes]


def _compile_cell_patterns(dialect: Dialect) -> _CellPatterns:
    if dialect.separator == WHITE_SPACE:
        separator = separator_character = r"[ \t]"
        padding = ""
    else:
        separator = re.escape(dialect.separator)
        separator_character = "|".join(map(re.escape, dialect.separator))
        padding = " *"
    end = rf"(?P<end>{separator}|\n)"
    closing = rf'(?:"{padding}{end}|\Z)'
    character = r"(?>\\.|.)" if dialect.has_backslash_escapes else "."

    def compile_pattern(pattern: str) -> re.Pattern[bytes]:
        return re.compile(pattern.encode())

    return _CellPatterns(
        compile_pattern(rf'{padding}"(?P<content>(?:[^"]++|"")*+){closing}'),
        compile_pattern(rf'{padding}"(?P<content>(?:[^"\\]++|\\(?s:.))*+){closing}'),
        compile_pattern(rf"(?P<content>{character}*?){end}"),
        compile_pattern(rf'\\([\\"\n]|{separator_character})'),
        compile_pattern(rf'(?!(?:[^"\n]*{separator})? *")[^"\n]*"'),
    )


class _QuoteNormalizer:
    """Requotes the cells that Arrow would misread. Quotes count only around an entire cell."""

    def __init__(self, dialect: Dialect) -> None:
        self.has_seen_escaped_quote = False
        self._dialect = dialect
        self._is_rarely_quoted = dialect.separator in _RARELY_QUOTED_SEPARATORS
        self._core_dialect = _core.CsvDialect(
            dialect.separator,
            has_backslash_escapes=dialect.has_backslash_escapes,
            allows_multiline_cells=not self._is_rarely_quoted,
            max_quoted_length=_MAX_MULTILINE_BYTES,
        )

    @functools.cached_property
    def _patterns(self) -> _CellPatterns:
        """Standard text needs none of them."""
        return _compile_cell_patterns(self._dialect)

    def normalize(self, text: bytes, is_last: bool) -> tuple[bytes, bytes]:
        """Return the normalized `text`, and the unprocessed quoted cell that it ends in, if any."""
        parts = []
        position = 0
        while True:
            standard_end = _core.skip_standard_cells(text, position, self._core_dialect)
            parts.append(text[position:standard_end])
            if standard_end == len(text):
                break
            try:
                value, cell = self._parse_cell(text, standard_end, is_last)
            except _OpenCellError:
                break
            parts += b'"', value.replace(b'"', b'""'), b'"', cell["end"]
            position = cell.end()
        return b"".join(parts), text[standard_end:]

    def _parse_cell(self, text: bytes, start: int, is_last: bool) -> tuple[bytes, re.Match[bytes]]:
        """Return the value of the cell at `start`, and its match, which includes its terminator."""
        has_escapes = self._dialect.has_backslash_escapes
        doubled = self._match_quoted_cell(self._patterns.doubled_cell, text, start, is_last)
        # In "12\", wide" the quote after the backslash only appears to close the cell.
        is_malformed = doubled is None or (
            doubled["content"].endswith(b"\\")
            and doubled["end"] != b"\n"
            and self._patterns.stray_quote.match(text, doubled.end())
        )
        if (has_escapes or is_malformed) and (
            escaped := self._match_quoted_cell(self._patterns.escaped_cell, text, start, is_last)
        ):
            self.has_seen_escaped_quote = True
            return self._patterns.escape.sub(rb"\1", escaped["content"]), escaped
        if doubled:
            return doubled["content"].replace(b'""', b'"'), doubled

        unquoted = self._patterns.unquoted_cell.match(text, start)
        assert unquoted is not None, "the text ends in a line feed"
        value = unquoted["content"]
        if has_escapes or (not self._is_rarely_quoted and _ONLY_ESCAPED_QUOTES.fullmatch(value)):
            self.has_seen_escaped_quote = True
            value = self._patterns.escape.sub(rb"\1", value)
        return value, unquoted

    def _match_quoted_cell(
        self, pattern: re.Pattern[bytes], text: bytes, start: int, is_last: bool
    ) -> re.Match[bytes] | None:
        cell = pattern.match(text, start)
        if cell is None:
            return None
        content = cell["content"]
        if b"\n" in content and (
            len(content) > _MAX_MULTILINE_BYTES
            or (self._is_rarely_quoted and self._dialect.separator.encode() in content)
        ):
            return None
        if cell["end"] is None and not is_last:
            raise _OpenCellError
        return None if cell["end"] is None else cell
