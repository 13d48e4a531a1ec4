"""Finds and opens data files, gzipped or not."""

import contextlib
import errno
import glob
import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, cast

from inshi._utils import FilePath, ParameterError

type Paths = FilePath | Iterable[FilePath]

_GZIP_MAGIC = b"\x1f\x8b"


def expand_paths(paths: Paths) -> list[str]:
    """Return the files that paths or globs name, each once. An existing name is never a glob."""
    files: dict[object, str] = {}
    for argument in [paths] if isinstance(paths, str | os.PathLike) else paths:
        pattern = os.fspath(argument)
        if os.path.exists(pattern):
            matches = [pattern]
        else:
            matches = sorted(glob.glob(pattern, recursive=True))
        if not matches:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), pattern)
        for path in matches:
            files.setdefault(_get_file_identity(path), path)
    if not files:
        raise ValueError("path is an empty list: name at least one file")
    return list(files.values())


def _get_file_identity(path: str) -> object:
    """Return a key that is equal for all links to a file. Some file systems report the inode 0."""
    status = os.stat(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def check_regular_file(path: str) -> None:
    """Reject a directory, and a pipe, whose start would be consumed by detecting its format."""
    if not os.path.isfile(path):
        raise ValueError(
            f"{path} is a directory or a pipe: name a file, or a glob such as 'logs/*.gz'"
        )


def format_paths(paths: list[str]) -> str:
    """Return a short name for `paths`, for a message that may concern any of them."""
    return paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"


@contextlib.contextmanager
def add_path_to_errors(path: FilePath) -> Iterator[None]:
    """Prefix `path` to the message of any error about the file's contents."""
    name = os.fspath(path)
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{name}: corrupt or truncated gzip file: {error}") from None
    except ParameterError as error:
        raise ParameterError(t"{name}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


@contextlib.contextmanager
def open_data(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a file for reading, decompressed if it is gzipped. Errors in the block name `path`."""
    with add_path_to_errors(path), open(path, "rb") as file:
        is_gzipped = file.peek(2).startswith(_GZIP_MAGIC)
        with gzip.open(file) if is_gzipped else file as data:
            yield cast(IO[bytes], data)
