"""Process-wide settings of the command, which a library must not impose on its caller."""

import contextlib
import errno
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import click


class _StandardOutput(io.FileIO):
    """Reports a failed write as a short error that names the stream."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:  # click exits quietly, as `inshi predict | head` should
            raise
        except OSError as error:
            _redirect_to_null(self.fileno(), os.O_WRONLY)  # the flush at exit would fail again
            cause = "it is closed" if error.errno == errno.EBADF else error.strerror
            raise click.ClickException(f"cannot write to standard output: {cause}") from error


def _redirect_to_null(descriptor: int, flags: int) -> None:
    if (null_descriptor := os.open(os.devnull, flags)) != descriptor:
        os.dup2(null_descriptor, descriptor)
        os.close(null_descriptor)


def _configure_streams() -> None:
    """Reserve a closed stream's descriptor, which the next opened file would otherwise get."""
    if sys.stderr is None:
        _redirect_to_null(2, os.O_WRONLY)
        sys.stderr = io.TextIOWrapper(io.FileIO(2, "w", closefd=False), "utf-8", "backslashreplace")
    if sys.stdout is None:
        _redirect_to_null(1, os.O_RDONLY)  # so that writes still fail
    if sys.stdout is None or not sys.stdout.isatty():
        codec = (sys.stdout.encoding, sys.stdout.errors) if sys.stdout else ("utf-8", "strict")
        buffer = io.BufferedWriter(_StandardOutput(1, "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, *codec)


def _exit_on_signal(signal_number: int, _frame: object) -> None:
    """Raise `SystemExit`, so that a partly written output file is removed."""
    print("Terminated.", file=sys.stderr)
    sys.exit(128 + signal_number)


@contextlib.contextmanager
def configure_process() -> Iterator[None]:
    """Set up the standard streams, SIGTERM and warnings, and the garbage collector."""
    _configure_streams()
    gc.set_threshold(200_000)  # imports allocate many objects, and leave little garbage
    signal.signal(signal.SIGTERM, _exit_on_signal)
    warnings.formatwarning = lambda message, *_: f"Warning: {message}\n"
    try:
        yield
    finally:
        gc.freeze()  # otherwise the final collection would traverse every object
