"""A scratch file of table batches."""

import contextlib
import mmap
import os
import tempfile
from collections.abc import Iterator

import pyarrow as pa

from inshi._utils import FilePath


@contextlib.contextmanager
def add_directory_to_errors(directory: FilePath) -> Iterator[None]:
    """Make an `OSError` name `directory`, since scratch files are unnamed or short-lived."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, os.strerror(error.errno), os.fspath(directory)) from None


class SpillFile:
    """An unnamed file in `directory` that stores batches in Arrow's IPC format."""

    def __init__(self, directory: FilePath | None) -> None:
        self._directory = directory or tempfile.gettempdir()
        with add_directory_to_errors(self._directory):
            self._file = tempfile.TemporaryFile(dir=self._directory)  # noqa: SIM115
        #: The offset and size of each batch, in bytes.
        self._extents: list[tuple[int, int]] = []

    def close(self) -> None:
        with add_directory_to_errors(self._directory):  # closing retries a failed write
            self._file.close()

    def clear(self) -> None:
        self._extents.clear()
        self._file.truncate(self._file.seek(0))

    def append(self, batch: pa.Table) -> None:
        with add_directory_to_errors(self._directory):
            end = self._file.tell()
            offset = self._file.seek(end + -end % mmap.ALLOCATIONGRANULARITY)
            with pa.ipc.new_stream(self._file, batch.schema) as writer:
                writer.write_table(batch)
            self._file.flush()
        self._extents.append((offset, self._file.tell() - offset))

    def __iter__(self) -> Iterator[pa.Table]:
        """Yield each batch from its own memory map, which is released with the batch."""
        for offset, size in self._extents:
            view = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=offset)
            yield pa.ipc.open_stream(pa.py_buffer(view)).read_all()
