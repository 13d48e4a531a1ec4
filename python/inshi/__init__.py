"""Fast factorization machines, matrix factorization, ridge and lasso, with a C++ core."""

import importlib
from typing import Any

import lazy_loader

from inshi._utils import restore_cpu_affinity

restore_cpu_affinity()  # before the core's OpenMP runtime counts the CPUs
# Loaded eagerly, because threadpoolctl can limit only the libraries that are already loaded.
importlib.import_module("inshi._core")
restore_cpu_affinity()

# Each name in __init__.pyi is imported on first use: scikit-learn alone takes most of a second.
_get_export, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    # These need extras, so `from inshi import *` must not import them.
    if name in ("dask", "plot"):
        return importlib.import_module(f"{__name__}.{name}")
    globals()[name] = _get_export(name)
    return globals()[name]
