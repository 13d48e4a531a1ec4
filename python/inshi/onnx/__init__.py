"""Exports fitted models as ONNX graphs. It needs the ``onnx`` extra."""

import importlib.util
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnx import ModelProto

    from inshi.base import Estimator

__all__ = ["to_onnx"]


def to_onnx(model: Estimator, *, sparse: bool = False, offset: bool = False) -> ModelProto:
    """Export a fitted FM, FFM or linear model as an ONNX graph with one output, ``prediction``.

    The output is a regressor's prediction, or a classifier's probability of ``classes_[1]`` (its
    margin, with the hinge loss; that of every class, with over two). The inputs depend on
    the model:

    - A model fitted on a frame takes its columns by name. If ONNX cannot express its encoder, as
      with hashing or a history, it takes the sparse rows of ``model.encoder_.transform``.
    - A linear model fitted on a matrix takes dense rows, ``X``, of up to 65,536 columns.
    - Any other takes sparse rows: ``indices`` and ``values``, padded with zeros to one length.

    Parameters
    ----------
    model : estimator
    sparse : bool, default=False
        Take sparse rows, whatever the model was fitted on.
    offset : bool, default=False
        Give a linear model or a regressor an input ``offset``, which is added to its scores. An
        offset or exposure column that `fit` was given by name is always an input.

    Returns
    -------
    onnx.ModelProto
        Its ``doc_string`` describes the inputs and the output.
    """
    if importlib.util.find_spec("onnx") is None:
        raise ImportError("exporting to ONNX needs the onnx package: pip install onnx")
    from inshi.onnx._export import export_model

    return export_model(model, sparse, offset)
