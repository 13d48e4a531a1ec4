"""Arrow string arrays: their raw buffers, and checks that avoid visiting every value."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

#: A check of a column tries this many values first, which is enough to reject most columns.
PREFIX_LENGTH = 64


def get_string_offsets(strings: pa.LargeStringArray) -> NDArray[np.int64]:
    """Return a view of the ``len(strings) + 1`` offsets into the data buffer."""
    if len(strings) == 0:
        return np.zeros(1, np.int64)
    return np.frombuffer(strings.buffers()[1], np.int64, len(strings) + 1, 8 * strings.offset)


def get_string_buffers(strings: pa.LargeStringArray) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Return views of the offsets and of the data buffer, as the C++ core takes them."""
    data = strings.buffers()[2] if len(strings) else None
    return get_string_offsets(strings), np.frombuffer(data or b"", np.uint8)


def get_string_bytes(strings: pa.LargeStringArray) -> NDArray[np.uint8]:
    """Return a view of the bytes of all the values, concatenated."""
    offsets, data = get_string_buffers(strings)
    return data[offsets[0] : offsets[-1]]


def create_string_array(offsets: NDArray[np.int64], data: Any) -> pa.Array:
    """Wrap `offsets` and the bytes of `data` as a large string array, without copying."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, data)))


def may_contain(column: pa.ChunkedArray, characters: bytes) -> bool:
    """Return False only if no string in `column` contains any of the ASCII `characters`."""
    chunks = (get_string_bytes(chunk).tobytes() for chunk in column.cast(pa.large_string()).chunks)
    return any(character in chunk for chunk in chunks for character in characters)


def all_match(strings: pa.Array, pattern: str) -> bool:
    """Return whether every non-null value matches the regular expression `pattern`."""
    parts = strings[:PREFIX_LENGTH], strings[PREFIX_LENGTH:]
    return all(
        pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py()
        for part in filter(len, parts)
    )


def find_first_mismatch(strings: pa.Array, pattern: str) -> int:
    """Return the index of the first non-null value that does not match `pattern`, or -1."""
    return int(pc.index(pc.match_substring_regex(strings, pattern), False).as_py())


def combine_chunks(column: pa.ChunkedArray) -> pa.Array:
    """Return `column` as one array. Unlike Arrow's method, it does not copy a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
