"""Sparse rows in a graph, and their preprocessing before they are scored."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from inshi.onnx._graph import Graph, Tensor, concatenate_columns


def _drop_first_column(tensor: Tensor) -> Tensor:
    return tensor.op("Slice", [1], [np.iinfo(np.int64).max], [1])


def _drop_last_column(tensor: Tensor) -> Tensor:
    return tensor.op("Slice", [0], [-1], [1])


class SparseRows(NamedTuple):
    """A batch of rows, padded to one length with entries whose value is zero."""

    indices: Tensor  # int64 [batch, entries]
    values: Tensor  # float64 [batch, entries]

    @classmethod
    def add_inputs(cls, graph: Graph) -> Self:
        """Declare the graph inputs ``indices`` and ``values``."""
        return cls(
            graph.add_input("indices", np.int64, "entries"),
            graph.add_input("values", np.float64, "entries"),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[SparseRows]) -> Self:
        """Return rows that have the entries of all the `parts`."""
        return cls(*map(concatenate_columns, zip(*parts, strict=True)))

    def sum_duplicates(self) -> SparseRows:
        """Sum the values of a repeated index. A batch whose indices all ascend skips the sort."""
        is_entry = self.values.op("Abs") > 0
        ascends = _drop_first_column(self.indices) > _drop_last_column(self.indices)
        is_ordered = ascends.op("And", _drop_last_column(is_entry))
        may_repeat = _drop_first_column(is_entry).op("And", is_ordered.op("Not"))
        condition = may_repeat.astype(np.int64).sum(0, 1) > 0
        values = self.values.graph.compute_if(condition, self._merge_values, self.values)
        return SparseRows(self.indices, values)

    def _merge_values(self) -> Tensor:
        """Give each index's first entry the sum of its values, and make the others padding."""
        graph = self.values.graph
        shape = self.values.op("Shape", dtype=np.int64)
        length = shape.op("Slice", [1], [2])
        zeros = graph.add_constant(0, np.float64).op("Expand", shape)
        entry_positions = graph.add_constant(0, np.int64).op("Range", length.op("Squeeze"), 1)
        keys = graph.sort_rows(self.indices * length + entry_positions, length)
        indices, positions = keys / length, keys.op("Mod", length)

        changes = (_drop_first_column(indices) > _drop_last_column(indices)).astype(np.int64)
        is_first = concatenate_columns([changes.repeat_row([1], np.int64), changes])
        groups = is_first.op("CumSum", 1) - 1
        values = self.values.op("GatherElements", positions, axis=1)
        sums = zeros.op("ScatterElements", groups, values, axis=1, reduction="add")
        merged = sums.op("GatherElements", groups, axis=1) * is_first.astype(np.float64)
        return zeros.op("ScatterElements", positions, merged, axis=1)

    def normalize(self) -> SparseRows:
        """Scale each nonzero row to unit L2 norm."""
        norms = (self.values * self.values).sum(1, keepdims=True).op("Sqrt")
        # Multiply by the reciprocal to round as Python does: centering can magnify the last bit.
        scales = norms.replace((norms > 0).op("Not"), 1).op("Reciprocal")
        return SparseRows(self.indices, self.values * scales)

    def center(self, columns: Sequence[int], centers: Sequence[float], width: int) -> SparseRows:
        """Subtract `centers` from `columns`, which then have an entry in every row."""
        if not columns:
            return self
        graph = self.values.graph
        count = len(columns)
        slot_table = np.full(width, count)  # all other columns go to one extra slot
        slot_table[columns] = np.arange(count)
        slots = graph.add_constant(slot_table, np.int32).gather_scalars(self.indices)
        zeros = self.values.repeat_row(np.zeros(count + 1), np.float64)
        dense = zeros.op("ScatterElements", slots, self.values, axis=1, reduction="add")
        values = dense.op("Slice", [0], [count], [1]) - np.array(centers)
        centered = SparseRows(values.repeat_row(columns, np.int64), values)
        others = SparseRows(self.indices, self.values * (slots > count - 1).astype(np.float64))
        return SparseRows.concatenate([others, centered])

    def compute_weighted_sum(self, vectors: Tensor) -> Tensor:
        """Reduce `vectors`, [batch, entries, n], to [batch, n], weighting each by its value."""
        return (self.values.astype(vectors.dtype).unsqueeze(1) @ vectors).op("Squeeze", [1])
