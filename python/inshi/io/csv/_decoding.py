"""Transcodes a file into blocks of complete UTF-8 lines."""

import codecs
import io
from collections.abc import Iterator
from typing import IO, NamedTuple

from inshi import _core
from inshi._utils import Parameter, ParameterError


class TextBlock(NamedTuple):
    """Zero or more lines of a file, in UTF-8, each ending in a line feed."""

    text: bytes
    #: The number of the first line in the file, from 1.
    first_line: int = 1
    is_last: bool = True


def decode_blocks(
    file: IO[bytes], encoding: str, block_bytes: int, first_line: int = 1
) -> Iterator[TextBlock]:
    """Yield the lines of `file` from `first_line` on, decoding `block_bytes` at a time."""
    transcoder = _Transcoder(encoding)
    line_number = 1
    partial_line = b""
    is_last = False
    while not is_last:
        data = file.read(block_bytes)
        is_last = len(data) < block_bytes
        data = transcoder.transcode(data, is_last, line_number)
        if is_last and (data or partial_line) and not data.endswith(b"\n"):
            data += b"\n"
        if end := data.rfind(b"\n") + 1:
            text = _remove_byte_order_marks(partial_line + memoryview(data)[:end])
            partial_line = data[end:]
        else:
            text = b""
            partial_line += data
        _check_no_nul(text, line_number)

        line_count = _core.count_line_feeds(text)
        skipped_count = min(max(first_line - line_number, 0), line_count)
        yield TextBlock(text.split(b"\n", skipped_count)[-1], line_number + skipped_count, is_last)
        line_number += line_count


class _Transcoder:
    """Converts consecutive parts of a file to UTF-8, and any line break to a line feed."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding
        codec = codecs.lookup(encoding)
        self._is_utf8 = codec.name == "utf-8"
        self._decoder = io.IncrementalNewlineDecoder(codec.incrementaldecoder(), translate=True)

    def transcode(self, data: bytes, is_last: bool, first_line: int) -> bytes:
        """Return the conversion of `data`, which starts within line number `first_line`."""
        is_idle = self._decoder.getstate() == (b"", 0)  # not within a character or a line break
        if self._is_utf8 and is_idle and data.isascii() and b"\r" not in data:
            return data
        try:
            return self._decoder.decode(data, final=is_last).encode()
        except UnicodeDecodeError as error:
            line_number = first_line + error.object.count(b"\n", 0, error.start)
            raise ParameterError(
                t"line {line_number} is not {self._encoding.upper()}, at the byte "
                t"{error.object[error.start]:#04x}: pass {Parameter('encoding', 'latin-1')}, "
                t"or whichever it is"
            ) from None


def _remove_byte_order_marks(text: bytes) -> bytes:
    """Concatenated files have a byte order mark at the start of each."""
    if codecs.BOM_UTF8[0] not in text:  # a search for one byte is much faster
        return text
    return text.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")


def _check_no_nul(text: bytes, first_line: int) -> None:
    if (index := text.find(b"\0")) >= 0:
        line_number = first_line + text.count(b"\n", 0, index)
        raise ParameterError(
            t"line {line_number} has zero bytes: remove them or, if the file is UTF-16, "
            t"pass {Parameter('encoding', 'utf-16')}"
        )
