"""A frame's encoded features, as one sparse matrix or as blocks whose rows are shared."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi.data import Frame, IdColumn, IndexArray, as_blocks
from inshi.encoding._categorical import OneHot
from inshi.encoding._entries import EntryBlock, assemble_rows
from inshi.encoding._events import History
from inshi.encoding._feature import Feature

#: With fewer rows, the search for shared blocks takes longer than materializing the rows.
MIN_ROWS_FOR_SHARING = 64
#: The widest `OneHot` features are tried as keys, since they are most likely users and items.
_MAX_ONE_HOT_KEYS = 4
#: The cost of a shared block for each row of the frame and for each entry of its own, where an
#: entry of a flat matrix costs 1.
_SHARED_ROW_COST = 2
_SHARED_ENTRY_COST = 4
#: Most candidate keys are rejected by this many rows.
_PRECHECK_ROW_COUNT = 256


class _GroupKey(NamedTuple):
    """Groups the rows by a column of ids, which other features may be functions of."""

    group_indices: IndexArray  # [rows]
    representative_rows: NDArray[np.intp]  # [groups]

    @classmethod
    def from_ids(cls, ids: IdColumn) -> Self:
        group_indices = (np.cumsum(ids.counts > 0, dtype=np.int32) - 1)[ids.codes]
        representative_rows = np.empty(np.count_nonzero(ids.counts), np.intp)
        representative_rows[group_indices] = np.arange(len(group_indices))
        return cls(group_indices, representative_rows)

    def determines(self, values: NDArray[Any]) -> bool:
        """Return whether `values`, indexed by row, is constant within each group."""
        return all(
            np.array_equal(values[rows], values[self.representative_rows[self.group_indices[rows]]])
            for rows in (slice(_PRECHECK_ROW_COUNT), slice(None))
        )


class _EncodedFeature(NamedTuple):
    feature: Feature
    blocks: list[EntryBlock]

    def is_function_of(self, key: _GroupKey) -> bool:
        arrays = (array for block in self.blocks for array in block.compute_fingerprints())
        return all(map(key.determines, arrays))


class EncodedFrame:
    """The entries of fitted `features` for the rows of `frame`."""

    def __init__(self, features: Sequence[Feature], frame: Frame) -> None:
        self._frame = frame
        self._parts = frame.run_in_team(
            lambda: [_EncodedFeature(feature, feature.encode(frame)) for feature in features]
        )

    def to_csr(self) -> sparse.csr_array:
        """Return the encoded matrix."""
        return self._assemble(self._parts, None)

    def to_blocks(self, *, thorough: bool) -> _core.BlockMatrix:
        """Return the encoded matrix, with features that depend on one id stored once for each id.

        Only consecutive features share a block. The ids that are tried are the users of each
        `History` and, if `thorough`, the widest `OneHot` columns.
        """
        keys = self._find_candidate_keys(thorough)
        key_indices: list[int | None] = []  # for each feature
        while len(key_indices) < len(self._parts):
            runs = [self._measure_run(len(key_indices), key) for key in keys]
            saving, length = max(runs, default=(0, 0))
            if saving > 0:
                key_indices += [runs.index((saving, length))] * length
            else:
                key_indices.append(None)

        blocks = []
        parts = iter(self._parts)
        for key_index, run in itertools.groupby(key_indices):
            key = None if key_index is None else keys[key_index]
            matrix = self._assemble([next(parts) for _ in run], key)
            blocks.append((matrix, None if key is None else key.group_indices))
        return as_blocks(blocks)

    def _find_candidate_keys(self, includes_one_hot: bool) -> list[_GroupKey]:
        if self._frame.row_count < MIN_ROWS_FOR_SHARING:
            return []
        features = [part.feature for part in self._parts]
        names = [
            feature.by
            for feature in features
            if isinstance(feature, History) and feature.time is None
        ]
        one_hot = [feature for feature in features if isinstance(feature, OneHot)]
        is_too_sparse = len(one_hot) == len(features) <= _SHARED_ROW_COST
        if includes_one_hot and not is_too_sparse:
            one_hot = [feature for feature in one_hot if feature.get_input_columns()]
            one_hot.sort(key=lambda feature: -feature.width)
            names += [feature.column for feature in one_hot[:_MAX_ONE_HOT_KEYS]]
        distinct_names = dict.fromkeys(map(str, names))
        return [_GroupKey.from_ids(self._frame.get_ids(name)) for name in distinct_names]

    def _measure_run(self, start: int, key: _GroupKey) -> tuple[int, int]:
        """Return the saving and the length of the run from part `start` that `key` determines."""
        parts = map(self._parts.__getitem__, range(start, len(self._parts)))
        run = list(itertools.takewhile(lambda part: part.is_function_of(key), parts))
        if not run:
            return 0, 0
        row_lengths = np.zeros(self._frame.row_count, np.int64)
        for part in run:
            for block in part.blocks:
                row_lengths += block.count_entries()
        shared_entry_count = row_lengths[key.representative_rows].sum()
        cost = _SHARED_ROW_COST * len(row_lengths) + _SHARED_ENTRY_COST * shared_entry_count
        return int(row_lengths.sum() - cost), len(run)

    def _assemble(self, parts: list[_EncodedFeature], key: _GroupKey | None) -> sparse.csr_array:
        """Return the columns of `parts`, with one row for each group if there is a `key`."""
        blocks: list[EntryBlock] = []
        width = 0
        for part in parts:
            blocks += [block.shift_columns(width) for block in part.blocks]
            width += part.feature.width
        row_count = self._frame.row_count
        if key is not None:
            blocks = [block.take(key.representative_rows) for block in blocks]
            row_count = len(key.representative_rows)
        primitives = (primitive for part in parts for primitive in part.feature.compiled.primitives)
        use_float64 = any(primitive.needs_float64 for primitive in primitives)
        thread_count = self._frame.thread_count
        return assemble_rows(blocks, (row_count, width), thread_count, use_float64=use_float64)
