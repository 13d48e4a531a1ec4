"""`inshi.load`, which joins the codec to the classes that a file names."""

import importlib
import os
from typing import Any

from inshi._utils import FilePath
from inshi.io import is_libfm_model, read_libfm_model
from inshi.registry import MODEL_SPECS
from inshi.serialization import read_model


def _import_type(type_id: str) -> None:
    """Import only the module that defines `type_id`, since importing them all is slow."""
    for spec in MODEL_SPECS:
        if spec.type_id == type_id:
            spec.import_class()
            return
    # A model's module imports its own components, but not every feature of an encoder.
    encoding = importlib.import_module("inshi.encoding")
    for name in encoding.__all__:
        getattr(encoding, name)


def load(path: FilePath, *, mmap: bool = False) -> Any:
    """Open a model or an encoder that ``save`` wrote. No code from the file is run.

    libFM's text model opens as an `FMRegressor` that predicts its raw score.

    Parameters
    ----------
    path : str or path
    mmap : bool
        Memory-map the file instead of reading it, so that it opens in constant time and processes
        share one copy. Only the ends of large arrays are then checked for corruption. While the
        model is in use the file may be replaced, as ``save`` does, but not overwritten in place.

    Raises
    ------
    ValueError
        If the file is not a model, or is truncated, corrupt or inconsistent.
    """
    if os.path.isfile(path) and is_libfm_model(os.fspath(path)):
        from inshi.fm import FMRegressor

        return FMRegressor.from_parameters(read_libfm_model(os.fspath(path)))
    return read_model(path, _import_type, mmap=mmap)
