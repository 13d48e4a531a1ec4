"""Reads and writes libFM's text model: a bias, and each feature's weight and factors."""

import io
import re
from typing import IO

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import FilePath
from inshi.io._files import open_data

_BIAS = "#global bias W0"
_WEIGHTS = "#unary interactions Wj"
_FACTORS = "#pairwise interactions Vj,f"
_HEADING = re.compile(f"({_BIAS}|{_WEIGHTS}|{_FACTORS})[ \t]*(?:\n|$)")


def is_libfm_model(path: FilePath) -> bool:
    with open(path, "rb") as file:
        start = file.read(64).removeprefix(b"\xef\xbb\xbf")
    return start.startswith((_BIAS.encode(), _WEIGHTS.encode(), _FACTORS.encode()))


def read_libfm_model(path: FilePath) -> _core.FmModel:
    """Read a model that libFM's ``-save_model`` wrote. An absent bias or weights are zero."""
    with open_data(path) as file, io.TextIOWrapper(file, "utf-8-sig") as text:
        preamble, *parts = _HEADING.split(text.read())
        sections = dict(zip(parts[::2], parts[1::2], strict=True))
        if preamble.strip() or _FACTORS not in sections or 2 * len(sections) != len(parts):
            raise ValueError(f"a libFM model has each heading once, the last being {_FACTORS!r}")
        bias, weights, factors = (
            _parse_section(heading, sections.get(heading, ""))
            for heading in (_BIAS, _WEIGHTS, _FACTORS)
        )
        if _BIAS in sections and bias.shape != (1, 1):
            raise ValueError(f"{_BIAS!r} must be followed by one number")
        # With no factors, each feature still has an empty line.
        feature_count = len(factors) or sections[_FACTORS].count("\n") or len(weights)
        if _WEIGHTS in sections and weights.shape != (feature_count, 1):
            raise ValueError(
                f"it has {weights.size} weights, but factors for {feature_count} features"
            )
        model = _core.FmModel(feature_count, factors.shape[1])
    model.intercept = float(bias.sum())
    model.weights[: len(weights)] = weights.ravel()
    model.factors[: len(factors)] = factors
    return model


def _parse_section(heading: str, text: str) -> NDArray[np.float64]:
    """Return the matrix in `text`, whose values must be finite in float32."""
    if not text.strip():
        return np.empty((0, 0))
    try:
        values = np.loadtxt(io.StringIO(text), ndmin=2, comments=None)
    except ValueError as error:
        raise ValueError(f"under {heading!r}: {str(error).partition(';')[0]}") from None
    invalid_cells = np.argwhere(~(np.abs(values) <= np.finfo(np.float32).max))
    if len(invalid_cells):
        row, column = invalid_cells[0]
        raise ValueError(f"under {heading!r}: row {row} has {values[row, column]}")
    return values


def write_libfm_model(model: _core.FmModel, file: IO[bytes], bias: bool, linear: bool) -> None:
    """Write `model`, with its intercept if `bias` is set, and its weights if `linear` is."""
    if bias:
        file.write(f"{_BIAS}\n{model.intercept!r}\n".encode())
    if linear:
        np.savetxt(file, model.weights, "%.9g", header=_WEIGHTS, comments="")
    np.savetxt(file, model.factors, "%.9g", header=_FACTORS, comments="")
