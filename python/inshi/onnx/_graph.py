"""Builds an ONNX graph from NumPy-like expressions."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

#: The versions of onnx 1.15, the first whose LabelEncoder takes float64 keys.
_IR_VERSION = 9
_OPSETS = {"": 20, "ai.onnx.ml": 4}
#: Protobuf's size limit, less a margin for the nodes.
MAX_BYTES = 2**31 - 2**24
#: The size of a lookup table's entry, apart from the bytes of a string key.
_BYTES_PER_KEY = 16


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. Each operation on it adds a node."""

    graph: Graph
    name: str
    dtype: DTypeLike

    def op(
        self, op_type: str, *others: Any, dtype: DTypeLike | None = None, **attributes: Any
    ) -> Tensor:
        """Apply an ONNX operator. `dtype` is the type of its result, by default this tensor's."""
        operands = [self, *map(self._to_operand, others)]
        return self.graph.add_node(op_type, operands, dtype or self.dtype, **attributes)

    def _to_operand(self, value: Any) -> Tensor:
        """A list, of axes or sizes, becomes int64. Other constants take this tensor's type."""
        if isinstance(value, Tensor):
            return value
        return self.graph.add_constant(value, np.int64 if isinstance(value, list) else self.dtype)

    def __add__(self, other: Any) -> Tensor:
        return self.op("Add", other)

    def __sub__(self, other: Any) -> Tensor:
        return self.op("Sub", other)

    def __rsub__(self, other: Any) -> Tensor:
        return self._to_operand(other) - self

    def __mul__(self, other: Any) -> Tensor:
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> Tensor:
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> Tensor:
        return self.op("MatMul", other)

    def __gt__(self, other: Any) -> Tensor:
        return self.op("Greater", other, dtype=np.bool_)

    def __getitem__(self, indices: Tensor) -> Tensor:
        return self.op("Gather", indices)

    def gather_scalars(self, indices: Tensor) -> Tensor:
        """Return ``self[indices]`` for a one-dimensional tensor, on which Gather is slow."""
        flat_result = self.op("GatherElements", indices.op("Reshape", [-1]))
        return flat_result.op("Reshape", indices.op("Shape", dtype=np.int64), allowzero=True)

    def take(self, indices: Tensor, axis: int) -> Tensor:
        return self.op("Gather", indices, axis=axis)

    def astype(self, dtype: DTypeLike) -> Tensor:
        return (
            self if dtype == self.dtype else self.op("Cast", dtype=dtype, to=_get_onnx_type(dtype))
        )

    def unsqueeze(self, *axes: int) -> Tensor:
        return self.op("Unsqueeze", list(axes))

    def sum(self, *axes: int, keepdims: bool = False) -> Tensor:
        return self.op("ReduceSum", list(axes), keepdims=keepdims)

    def repeat_row(self, row: Any, dtype: DTypeLike) -> Tensor:
        """Return the constant `row` once for each of this tensor's rows: [batch, len(row)]."""
        shape = self.op("Shape", dtype=np.int64, end=1).op("Concat", [len(row)], axis=0)
        return self.graph.add_constant(row, dtype).op("Expand", shape)

    def is_nan(self) -> Tensor:
        return self.op("IsNaN", dtype=np.bool_)

    def replace(self, mask: Tensor, other: Any) -> Tensor:
        """Return `other` where `mask` is true, and this tensor elsewhere."""
        return self.graph.add_node("Where", [mask, self._to_operand(other), self], self.dtype)

    def look_up(self, keys: NDArray[Any], values: NDArray[np.int64], default: int) -> Tensor:
        """Map each element from `keys` to `values`, or to `default` if it is not a key."""
        string_bytes = sum(len(key.encode()) for key in keys) if keys.dtype == object else 0
        self.graph.reserve_bytes(string_bytes + _BYTES_PER_KEY * len(keys))
        return self.op(
            "LabelEncoder",
            dtype=np.int64,
            domain="ai.onnx.ml",
            keys_tensor=numpy_helper.from_array(keys),
            values_tensor=numpy_helper.from_array(values),
            default_tensor=numpy_helper.from_array(np.array([default], np.int64)),
        )


def concatenate_columns(tensors: Sequence[Tensor]) -> Tensor:
    return tensors[0].op("Concat", *tensors[1:], axis=1)


def _get_onnx_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _create_batch_info(
    name: str, dtype: DTypeLike, row_shape: Sequence[int | str]
) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _get_onnx_type(dtype), ["batch", *row_shape])


class Graph:
    """An ONNX model under construction. Every input and output has a leading batch axis."""

    def __init__(self, name: str) -> None:
        # Filled in place: onnx's helpers would copy the parameters at each level.
        self._model = onnx.ModelProto(ir_version=_IR_VERSION, producer_name="inshi")
        self._graph = self._model.graph
        self._graph.name = name
        self._byte_count = 0
        self._node_numbers = itertools.count()

    def add_input(self, name: str, dtype: DTypeLike, *row_shape: int | str) -> Tensor:
        self._graph.input.append(_create_batch_info(name, dtype, row_shape))
        return Tensor(self, name, dtype)

    def check_capacity(self, byte_count: int) -> None:
        """Raise `ValueError` if `byte_count` more bytes would exceed the size limit."""
        if (total := self._byte_count + byte_count) > MAX_BYTES:
            raise ValueError(
                f"the model needs at least {total / 2**30:.1f} GB, and an ONNX file holds under "
                "2 GB: fit it with fewer factors, features or draws"
            )

    def reserve_bytes(self, byte_count: int) -> None:
        self.check_capacity(byte_count)
        self._byte_count += byte_count

    def add_constant(self, values: Any, dtype: DTypeLike) -> Tensor:
        self.reserve_bytes(np.size(values) * np.dtype(dtype).itemsize)
        name = f"inshi/constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return Tensor(self, name, dtype)

    def add_node(
        self, op_type: str, operands: Sequence[Tensor], dtype: DTypeLike, **attributes: Any
    ) -> Tensor:
        name = f"inshi/{op_type}{next(self._node_numbers)}"
        inputs = [operand.name for operand in operands]
        self._graph.node.append(helper.make_node(op_type, inputs, [name], name, **attributes))
        return Tensor(self, name, dtype)

    def sort_rows(self, tensor: Tensor, length: Tensor) -> Tensor:
        """Sort each row in ascending order. `length`, of shape [1], is the length of a row."""
        result = tensor.op("TopK", length, largest=False)
        self.add_unused_output()
        return result

    def add_unused_output(self) -> None:
        """Name a second output of the last node, which its operator requires."""
        outputs = self._graph.node[-1].output
        outputs.append(f"{outputs[0]}/unused")

    def compute_if(self, condition: Tensor, build: Callable[[], Tensor], default: Tensor) -> Tensor:
        """Return the result of `build` if the scalar `condition` is true, and else `default`.

        The nodes that `build` adds run only in that case.
        """
        branches = {}
        for name, add_nodes in (("then_branch", build), ("else_branch", lambda: default)):
            first_node = len(self._graph.node)
            result = add_nodes().op("Identity")
            output = helper.make_tensor_value_info(result.name, _get_onnx_type(result.dtype), None)
            branches[name] = helper.make_graph(self._graph.node[first_node:], name, [], [output])
            del self._graph.node[first_node:]
        return self.add_node("If", [condition], default.dtype, **branches)

    def finish(
        self, prediction: Tensor, row_shape: Sequence[int], description: str
    ) -> onnx.ModelProto:
        """Declare `prediction` as the output, and return the model."""
        name = "prediction"
        while any(name == graph_input.name for graph_input in self._graph.input):
            name += "_"
        self._graph.node.append(helper.make_node("Identity", [prediction.name], [name]))
        self._graph.output.append(_create_batch_info(name, prediction.dtype, row_shape))
        for domain in sorted({node.domain for node in self._graph.node}):
            self._model.opset_import.add(domain=domain, version=_OPSETS[domain])
        self._model.doc_string = description
        return self._model
