"""Records which data files a model was trained on, so that a warm start applies none twice."""

import hashlib
import logging
import math
import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from inshi._utils import Parameter, ParameterError
from inshi.io import open_data

if TYPE_CHECKING:
    from inshi.base import Estimator

_logger = logging.getLogger(__name__)

#: A model records this many files, the most recent ones.
MAX_RECORDED_FILES = 10_000
#: A shorter file may be a prefix of another by chance, as a lone header is.
_MIN_PREFIX_BYTES = 4096
_CHUNK_BYTES = 1 << 20


class Fingerprint(NamedTuple):
    """Identifies a file's decompressed contents, so its name and gzip header do not matter."""

    byte_count: int
    #: The first 63 bits of the SHA-1 digest.
    digest: int


def get_fingerprints(model: Estimator) -> list[Fingerprint]:
    if model.file_fingerprints_ is None:
        return []
    return [Fingerprint(*row) for row in model.file_fingerprints_.tolist()]


def set_fingerprints(model: Estimator, fingerprints: Sequence[Fingerprint]) -> None:
    model.file_fingerprints_ = np.array(fingerprints[-MAX_RECORDED_FILES:], np.int64)


def _hash_prefixes(path: str, byte_counts: Sequence[int]) -> list[Fingerprint]:
    """Hash the prefixes of the ascending `byte_counts` that the file has, and last all of it."""
    if not os.path.isfile(path):  # reading a pipe here would consume the rows before the fit
        raise ValueError(f"{path} is a directory or a pipe: name a file or a glob")
    hasher = hashlib.sha1(usedforsecurity=False)  # twice as fast as SHA-256 without SHA-NI
    fingerprints = []
    offset = 0
    with open_data(path) as file:
        for end in [*byte_counts, math.inf]:
            while offset < end and (chunk := file.read(int(min(_CHUNK_BYTES, end - offset)))):
                hasher.update(chunk)
                offset += len(chunk)
            fingerprints.append(Fingerprint(offset, int.from_bytes(hasher.digest()[:8]) >> 1))
            if offset < end:
                break
    return fingerprints


def start_hashing(
    paths: Sequence[str], byte_counts: Sequence[int] = (), thread_count: int = 1
) -> list[Future[list[Fingerprint]]]:
    """Run `_hash_prefixes` on daemon threads, so that a job that fails does not wait for them."""
    futures: list[Future[list[Fingerprint]]] = [Future() for _ in paths]

    def hash_files(thread_index: int) -> None:
        for index in range(thread_index, len(paths), thread_count):
            try:
                futures[index].set_result(_hash_prefixes(paths[index], byte_counts))
            except Exception as error:
                futures[index].set_exception(error)

    for thread_index in range(min(thread_count, len(paths))):
        threading.Thread(target=hash_files, args=(thread_index,), daemon=True).start()
    return futures


def select_new_files(
    paths: Sequence[str], recorded: Sequence[Fingerprint], model_path: str, thread_count: int
) -> dict[Fingerprint, str]:
    """Return the distinct files whose contents are not among `recorded`, and log the others.

    A recorded file with more rows appended to it is an error.
    """
    recorded_set = set(recorded)
    byte_counts = sorted({count for count, _ in recorded if count >= _MIN_PREFIX_BYTES})
    new_files: dict[Fingerprint, str] = {}
    for path, future in zip(paths, start_hashing(paths, byte_counts, thread_count), strict=True):
        *prefixes, fingerprint = future.result()
        if fingerprint in recorded_set:
            _logger.warning(
                "Skipping %s: %s already has its rows (%s would apply them again)",
                path,
                model_path,
                Parameter("allow_repeats", True),
            )
        elif fingerprint in new_files:
            _logger.warning(f"Skipping {path}: it is a copy of {new_files[fingerprint]}")
        elif overlap := recorded_set.intersection(prefixes):
            raise ParameterError(
                f"{path}: its first {max(overlap).byte_count:,} bytes are a file that {model_path} "
                "already has: pass only the rows after them, or fit without ",
                Parameter("init_model"),
            )
        else:
            new_files[fingerprint] = path
    return new_files
