"""Opens outputs: files that are replaced atomically, and descriptors, pipes and devices."""

import contextlib
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from typing import IO

_DESCRIPTOR_DIRECTORIES = ("/dev/fd", "/proc/self/fd", "/proc/thread-self/fd")
_MAX_SYMLINKS = 40  # Linux's limit


def is_special_file(path: str) -> bool:
    """Return whether `path` is a descriptor, a pipe or a device, which cannot be replaced."""
    return _find_descriptor(path) is not None or _is_non_regular_file(path)


def open_in_place(path: str) -> IO[bytes]:
    """Open `path` for writing. A descriptor keeps its offset: reopening would truncate a log."""
    descriptor = _find_descriptor(path)
    with _add_path_to_os_errors(path):
        return open(path if descriptor is None else os.dup(descriptor), "wb")


def check_output_path(path: str | None, input_paths: Iterable[str | None]) -> None:
    """Raise, before any work is done, if `path` is not writable or is one of `input_paths`."""
    if path is None or _is_non_regular_file(path):
        return
    directory = os.path.dirname(os.path.realpath(path))
    if _find_descriptor(path) is not None:
        open_in_place(path).close()
    elif not (os.path.isdir(directory) and os.access(directory, os.W_OK)):
        raise OSError(f"cannot write {path}: {directory} is not a writable directory")
    if not os.path.exists(path):
        return
    for input_path in filter(None, input_paths):
        if os.path.exists(input_path) and os.path.samefile(path, input_path):
            raise ValueError(f"{path} would overwrite the input file {input_path}")


@contextlib.contextmanager
def open_atomic(path: str | None) -> Iterator[IO[bytes]]:
    """Open a temporary file that replaces `path` only if the block succeeds.

    A special file is written in place. None is standard output.
    """
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if is_special_file(path):
        with _add_path_to_os_errors(path), open_in_place(path) as file:
            yield file
        return
    real_path = os.path.realpath(path)
    temporary_path = os.path.join(os.path.dirname(real_path), f".inshi-{uuid.uuid4().hex}")
    try:
        with _add_path_to_os_errors(path, temporary_path):
            with open(temporary_path, "xb") as file:
                if os.path.exists(real_path):
                    shutil.copymode(real_path, temporary_path)
                yield file
            os.replace(temporary_path, real_path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(temporary_path)


def copy_atomic(source_path: str, output_path: str) -> None:
    with open(source_path, "rb") as source, open_atomic(output_path) as output:
        shutil.copyfileobj(source, output)


def _is_non_regular_file(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def _find_descriptor(path: str) -> int | None:
    """Return the descriptor that `path` names, as /dev/stdout and /dev/fd/1 name 1, or None."""
    descriptor_directories = set(map(os.path.realpath, _DESCRIPTOR_DIRECTORIES))
    for _ in range(_MAX_SYMLINKS):
        directory, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(directory) in descriptor_directories:
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(directory, os.readlink(path))
    return None


@contextlib.contextmanager
def _add_path_to_os_errors(path: str, temporary_path: str | None = None) -> Iterator[None]:
    """Report an error that names no file, or the temporary file, as one of `path`."""
    try:
        yield
    except OSError as error:
        if error.filename not in (None, temporary_path) or error.errno is None:
            raise
        raise OSError(error.errno, os.strerror(error.errno), path) from error
