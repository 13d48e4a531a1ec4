"""Checkpoints, from which an interrupted fit resumes."""

import glob
import importlib.metadata
import os
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

from inshi import _core
from inshi._utils import FilePath, Parameter, ParameterError, check_float

#: Every checkpoint has this within its first `_HEADER_BYTES` bytes.
_SIGNATURE = b'{"__metadata__":{"checkpoint":'
_HEADER_BYTES = 64
_PART_SUFFIX = ".part"
#: A fit can resume with other values of these. The core checks the thread count where it matters.
_IGNORED_PARAMETERS = ("n_jobs", "verbose")


class Checkpoint:
    """A callback that saves a factor model's training state to a file between epochs.

    If the file exists, `fit` resumes from it, and returns the same model as an uninterrupted fit.
    A file written for other data or parameters is rejected. Used as a context manager, it removes
    the file once the block has succeeded.

    Parameters
    ----------
    path : str or path
        The checkpoint file. A classifier of more than two classes instead writes one for each of
        its binary fits, with ``.part`` and a number after this path.
    every : float, optional
        Seconds between writes. By default, writing takes a thirtieth of the training time.
    """

    def __init__(self, path: FilePath, *, every: float | None = None) -> None:
        if every is not None and not check_float("every", every) >= 0:
            raise ValueError(f"every must not be negative, got {every}")
        self.path = os.fspath(path)
        self.every = every

    def list_files(self) -> list[str]:
        """Return the paths of this checkpoint's files that exist."""
        prefix = self.path + _PART_SUFFIX
        parts = [
            path for path in glob.glob(f"{glob.escape(prefix)}*") if path[len(prefix) :].isdigit()
        ]
        return [self.path, *parts] if os.path.lexists(self.path) else parts

    def discard(self) -> None:
        """Remove the files, so that the next fit starts from scratch.

        Raises
        ------
        ValueError
            If a file exists and is not a checkpoint. It is left unchanged.
        """
        for path in self.list_files():
            with open(path, "rb") as file:
                if _SIGNATURE not in file.read(_HEADER_BYTES):
                    raise ValueError(f"{path} is not a checkpoint, and would be overwritten")
            os.remove(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type is None:
            self.discard()

    def _to_core(
        self, estimator_type: type, parameters: Mapping[str, Any], part_index: int | None = None
    ) -> _core.Checkpoint:
        """Return the core's options, which tie the file to this version, type and `parameters`."""
        import joblib

        if not isinstance(seed := parameters["random_state"], Integral):
            raise ParameterError(
                t"a checkpoint needs an integer {Parameter('random_state')}, got {seed!r}"
            )
        relevant = {
            name: value for name, value in parameters.items() if name not in _IGNORED_PARAMETERS
        }
        version = importlib.metadata.version("inshi")
        identity = f"{version} {estimator_type.__name__} {joblib.hash(relevant)}"
        path = self.path if part_index is None else f"{self.path}{_PART_SUFFIX}{part_index}"
        return _core.Checkpoint(path, identity, self.every)
