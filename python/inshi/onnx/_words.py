"""Splits free text into words, and looks them up, as the core does."""

from collections.abc import Callable

import numpy as np

from inshi import _core
from inshi.data import NO_INDEX
from inshi.encoding import MISSING_TOKENS
from inshi.onnx._graph import Tensor


def find_word_codes(texts: Tensor, look_up: Callable[[Tensor], Tensor], width: int) -> Tensor:
    """Return the distinct codes of each text's words, padded with `NO_INDEX`: [batch, words].

    `look_up` maps words to codes below `width`, or to `NO_INDEX`.
    """
    texts = texts.op("Reshape", [-1])
    tokens = np.array(MISSING_TOKENS, object)
    texts = texts.replace(texts.look_up(tokens, np.ones(len(tokens), np.int64), 0) > 0, "")
    # Several operators mishandle an empty tensor, so an extra last row has a word and a code.
    row_count = texts.op("Shape", dtype=np.int64)
    words, rows = _split_words(texts.op("Concat", np.array(["x"], object), axis=0))
    codes = look_up(words).replace(rows > row_count - 1, 0)
    keys = (rows * width + codes).op("Compress", codes > NO_INDEX).op("Unique")
    rows = keys / width

    indices = _enumerate_elements(keys)
    zeros = rows.graph.add_constant(0, np.int64).op("Expand", row_count + 1)
    counts = zeros.op("ScatterElements", rows, rows * 0 + 1, reduction="add")
    positions = indices - counts.op("CumSum", 0, exclusive=True).gather_scalars(rows)
    shape = (row_count + 1).op("Concat", counts.op("ReduceMax"), axis=0)
    cells = rows.unsqueeze(1).op("Concat", positions.unsqueeze(1), axis=1)
    padding = rows.graph.add_constant(NO_INDEX, np.int64).op("Expand", shape)
    return padding.op("ScatterND", cells, keys.op("Mod", width)).op("Slice", [0], [-1])


def _enumerate_elements(vector: Tensor) -> Tensor:
    length = vector.op("Size", dtype=np.int64)
    return vector.graph.add_constant(0, np.int64).op("Range", length, 1)


def _split_words(texts: Tensor) -> tuple[Tensor, Tensor]:
    """Return all the words, and the row of each. Padding is removed after each separator."""
    graph = texts.graph
    rows = _enumerate_elements(texts)
    words = texts.op("StringNormalizer", case_change_action="LOWER", locale="C")
    for separator in _core.WORD_SEPARATORS:
        pieces = words.op("StringSplit", delimiter=separator)
        graph.add_unused_output()
        is_word = pieces.op("Equal", "", dtype=np.bool_).op("Not").op("Reshape", [-1])
        piece_rows = rows.unsqueeze(1).op("Expand", pieces.op("Shape", dtype=np.int64))
        words = pieces.op("Compress", is_word)
        rows = piece_rows.op("Compress", is_word)
    return words, rows
