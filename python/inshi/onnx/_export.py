"""Builds the graph of each family of models: its inputs, its scores and its output."""

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto

from inshi.base import Estimator, FactorizationMachineModel, LinearScoreModel
from inshi.encoding import Encoder
from inshi.onnx._encoder import UnsupportedFeatureError, lower_encoder
from inshi.onnx._fm import compute_class_scores, compute_fm_scores
from inshi.onnx._graph import Graph, Tensor, concatenate_columns
from inshi.onnx._links import INVERSE_LINKS, compute_calibrated_probabilities
from inshi.onnx._rows import SparseRows
from inshi.registry import Capability, Family, find_spec

#: A linear model with more features was almost certainly fitted on a sparse matrix.
_MAX_DENSE_COLUMNS = 2**16

# Sentences of the graph's `doc_string`.
_NAMED_INPUT = "It takes the model's columns by name."
_DENSE_INPUT = "It takes dense rows."
_SPARSE_INPUT = "It takes sparse rows, padded with zeros to one length."
_ENCODED_INPUT = (
    "It takes the sparse rows of model.encoder_.transform, padded with zeros to one length."
)


def export_model(model: Estimator, sparse: bool, offset: bool) -> ModelProto:
    """Implement `inshi.to_onnx`."""
    name = type(model).__name__
    spec = find_spec(model)
    if spec is not None and spec.supports(Capability.ONNX):
        if spec.family is Family.LINEAR:
            return _export_linear(Graph(name), model.check_fitted(), sparse, offset)
        if offset and not spec.supports(Capability.OFFSET):
            raise ValueError(f"offset is for linear models and for regressors, not {name}")
        return _export_fm(Graph(name), model.check_fitted(), sparse, offset)
    if spec is not None and spec.is_recommender:
        raise TypeError(
            f"{name} is a recommender, and ONNX export is for FMs, FFMs and linear models: "
            "serve it from its saved file, or fit an FM on its users and items"
        )
    raise TypeError(f"ONNX export is for inshi's FMs, FFMs and linear models, not {name}")


def _export_fm(
    graph: Graph, model: FactorizationMachineModel, sparse: bool, offset: bool
) -> ModelProto:
    functions = model.get_score_functions()
    members, link, normalize_rows, calibration = functions[0]
    rows, input_description = _add_row_inputs(graph, model.encoder_, sparse)
    if input_description != _NAMED_INPUT:
        rows = rows.sum_duplicates()
    if normalize_rows:
        rows = rows.normalize()
    if layer := model.get_softmax_layer():
        predictions = INVERSE_LINKS[model.objective.link](
            compute_class_scores(functions, layer, rows)
        )
        description = f"{input_description} {_describe_output(model)}"
        return graph.finish(predictions, (layer.class_count,), description)

    scores, offset_description = _add_offsets(compute_fm_scores(members, rows), model, offset, ())
    if calibration is None or calibration == (1, 0):
        predictions = INVERSE_LINKS[link](scores).sum(1) / len(members)
    else:
        predictions = compute_calibrated_probabilities(scores, *calibration)
    description = f"{input_description}{offset_description} {_describe_output(model)}"
    return graph.finish(predictions, (), description)


def _add_row_inputs(graph: Graph, encoder: Encoder | None, sparse: bool) -> tuple[SparseRows, str]:
    """Return the rows to score, and a description of the graph's inputs."""
    description = _SPARSE_INPUT if encoder is None else _ENCODED_INPUT
    if encoder is not None and not sparse:
        try:
            return lower_encoder(graph, encoder), _NAMED_INPUT
        except UnsupportedFeatureError as reason:
            description = f"The encoder is not in the graph: {reason}. {description}"
    return SparseRows.add_inputs(graph), description


def _describe_output(model: FactorizationMachineModel | LinearScoreModel) -> str:
    if not model.objective.is_classification:
        return "It gives the prediction."
    if len(model.classes_) > 2:
        return f"It gives the probability of each of the classes {model.classes_.tolist()}."
    positive_class = model.classes_.tolist()[1]
    if model.objective.has_probabilities:
        return f"It gives the probability of class {positive_class!r}."
    return f"It gives the margin, which is positive for class {positive_class!r}."


def _export_linear(graph: Graph, model: LinearScoreModel, sparse: bool, offset: bool) -> ModelProto:
    """Compute in float64 throughout, because uncentered columns and the intercept cancel."""
    coefs = model.sparse_coef_.toarray()
    output_shape = coefs.shape[:1] if len(coefs) > 1 else ()
    products, description = _multiply_linear_inputs(graph, model, coefs, sparse)
    scores = products + np.asarray(model.intercept_)
    scores, offset_description = _add_offsets(scores, model, offset, output_shape)
    predictions = INVERSE_LINKS[model.objective.link](scores).op("Reshape", [-1, *output_shape])
    description += f"{offset_description} {_describe_output(model)}"
    return graph.finish(predictions, output_shape, description)


def _add_offsets(
    scores: Tensor,
    model: FactorizationMachineModel | LinearScoreModel,
    has_offset_input: bool,
    output_shape: tuple[int, ...],
) -> tuple[Tensor, str]:
    """Return `scores` plus any offsets, and the sentences that describe their inputs."""
    graph = scores.graph
    description = ""
    if name := model.offset_column_:
        scores += graph.add_input(name, np.float64).unsqueeze(1)
        description += f" It adds the offset in {name!r}."
    if name := model.exposure_column_:
        scores += graph.add_input(name, np.float64).unsqueeze(1).op("Log")
        description += f" It multiplies by the exposure in {name!r}."
    if has_offset_input:
        if "offset" in (*getattr(model, "feature_names_in_", ()), model.offset_column_):
            raise ValueError("the model already has an input named 'offset'")
        offsets = graph.add_input("offset", np.float64, *output_shape)
        scores += offsets if output_shape else offsets.unsqueeze(1)
        description += " It adds the input 'offset' to the scores."
    return scores, description


def _multiply_linear_inputs(
    graph: Graph, model: LinearScoreModel, coefs: NDArray[np.float64], sparse: bool
) -> tuple[Tensor, str]:
    """Return the features times `coefs`, [batch, outputs], and a description of the inputs."""
    coefficients = graph.add_constant(coefs.T, np.float64)
    feature_count = coefs.shape[1]
    if model.encoder_ is not None or sparse or feature_count > _MAX_DENSE_COLUMNS:
        rows, description = _add_row_inputs(graph, model.encoder_, sparse)
        return rows.compute_weighted_sum(coefficients[rows.indices]), description
    names = list(getattr(model, "feature_names_in_", []))
    if names and all(names):
        columns = [graph.add_input(name, np.float64).unsqueeze(1) for name in names]
        return concatenate_columns(columns) @ coefficients, _NAMED_INPUT
    return graph.add_input("X", np.float64, feature_count) @ coefficients, _DENSE_INPUT
