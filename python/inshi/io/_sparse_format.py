"""Distinguishes libsvm and libffm text from delimited tables."""

import itertools
import re

from inshi.io._files import Paths, check_regular_file, expand_paths, open_data

_SAMPLE_BYTES = 1 << 20
_SAMPLE_LINES = 100
_SAMPLE_TOKENS_PER_LINE = 100
_TARGET = re.compile(rb"[-+.\deE]*")
#: Several targets match too, so that the parser can report them as the error.
_TARGETS_AND_ENTRY = re.compile(rb"([-+.\deE]+|\d+(,\d+)+)[ \t]+\w+:[^\s,]*(\s|$)")
_ENTRY_PATTERNS = {
    "libsvm": re.compile(rb"(qid|\d+):[^\s:,;]*"),
    "libffm": re.compile(rb"\d+:\d+:[^\s:,;]*"),
}
_TIME_OF_DAY = re.compile(rb"[012]?\d(:[0-5]\d){1,2}(\.\d+)?")


def detect_sparse_format(path: Paths, *, expect_sparse: bool = False) -> str | None:
    """Return "libsvm" or "libffm", or None for a table.

    The first lines that have more than a comment or a target decide. Text that could be either is
    a table, unless `expect_sparse` is set.
    """
    for file_path in expand_paths(path):
        check_regular_file(file_path)
        with open_data(file_path) as file:
            text = file.read(_SAMPLE_BYTES).removeprefix(b"\xef\xbb\xbf")
        lines = (line.partition(b"#")[0].strip() for line in text.splitlines())
        lines_with_entries = itertools.filterfalse(_TARGET.fullmatch, lines)
        if sample := list(itertools.islice(lines_with_entries, _SAMPLE_LINES)):
            return _classify_lines(sample, expect_sparse)
    return None


def _classify_lines(lines: list[bytes], expect_sparse: bool) -> str | None:
    first_entries = _split_entries(lines[0])
    for file_format, entry_pattern in _ENTRY_PATTERNS.items():
        if not (first_entries and entry_pattern.fullmatch(first_entries[0])):
            continue
        if expect_sparse or _TARGETS_AND_ENTRY.match(lines[0]):
            return file_format
        # After a comma, or with no target, `12:30` may be a table's time of day or composite id.
        rows = list(map(_split_entries, lines))
        if (
            any(len(row) > 1 for row in rows)
            and all(map(entry_pattern.fullmatch, itertools.chain.from_iterable(rows[:2])))
            and not all(map(_TIME_OF_DAY.fullmatch, itertools.chain.from_iterable(rows)))
        ):
            return file_format
    return None


def _split_entries(line: bytes) -> list[bytes]:
    """Return the first tokens of `line` after its targets."""
    tokens = line.replace(b",", b" ").split(None, _SAMPLE_TOKENS_PER_LINE)
    return list(itertools.dropwhile(_TARGET.fullmatch, tokens[:_SAMPLE_TOKENS_PER_LINE]))
