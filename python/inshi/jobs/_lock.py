"""Serializes the jobs that write one output file, so that none loses another's update."""

import contextlib
import logging
import os
import sys
import time
from collections.abc import Iterator

_logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1

if sys.platform == "win32":

    def _try_lock(path: str, cleanup: contextlib.ExitStack) -> bool:
        try:
            descriptor = os.open(path, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            return False
        cleanup.callback(os.close, descriptor)
        return True

else:
    import fcntl

    def _try_lock(path: str, cleanup: contextlib.ExitStack) -> bool:
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(open(path, "ab"))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder may have unlinked the file, and its lock then excludes nothing.
                if not os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                    return False
            except BlockingIOError, FileNotFoundError:
                return False
            stack.callback(os.remove, path)
            cleanup.push(stack.pop_all())
            return True


@contextlib.contextmanager
def lock_output(path: str) -> Iterator[None]:
    """Wait for exclusive use of `path`. The system releases the lock however the process ends."""
    directory, name = os.path.split(os.path.realpath(path))
    lock_path = os.path.join(directory, f".{name}.inshi-lock")
    with contextlib.ExitStack() as cleanup:
        if not _try_lock(lock_path, cleanup):
            _logger.warning(f"Waiting for another job that writes {path}")
            while not _try_lock(lock_path, cleanup):
                time.sleep(_POLL_SECONDS)
        yield
