"""The feature for free text: a bag of words."""

from dataclasses import dataclass

import pyarrow.compute as pc

from inshi import _core
from inshi._utils import check_choice
from inshi.data import Frame, is_id_name
from inshi.encoding._categorical import (
    ATTRIBUTE_KEYS,
    ATTRIBUTE_NAMES,
    CategoricalFeature,
    ValueCounts,
    count_member_rows,
    split_cells,
)
from inshi.encoding._feature import NORMS, create_feature_schema, create_id_input
from inshi.encoding._formatting import FEATURE_DEFAULTS
from inshi.encoding._missing_tokens import MISSING_TOKENS, match_tokens

#: Whitespace between two letters, which dates, addresses of pages and codes lack.
_PHRASE_PATTERN = r"\pL.*\s.*\pL"


@dataclass
class Text(CategoricalFeature):
    """A column for each word of a title or a description.

    Words end at whitespace and punctuation, and ASCII letters are compared without their case. A
    repeated word counts once, and a missing value has no words.

    Parameters
    ----------
    column : str
    norm : {"l2", "l1", None}, default="l2"
        Each of a row's n words has the value 1/√n, 1/n or 1.
    min_count : int, default=1
        Words in fewer rows than this are infrequent, and share one column.
    hash_buckets : int, optional
        Hash the words into this many columns, and store no vocabulary.
    """

    norm: str | None = FEATURE_DEFAULTS["Text"]["norm"]

    schema = create_feature_schema(
        "Text", ("column", "norm", "min_count", "hash_buckets"), ATTRIBUTE_KEYS, ATTRIBUTE_NAMES
    )

    def count_values(self, frame: Frame) -> ValueCounts:
        check_choice("norm", self.norm, NORMS)
        cells = self._read_cells(frame)
        words, word_counts = split_cells(cells, "")
        row_counts = cells.counts * ~match_tokens(cells, MISSING_TOKENS)
        return ValueCounts(words, count_member_rows(words, word_counts, row_counts), False)

    def _read_inputs(self, frame: Frame) -> list[_core.InputColumn]:
        return [create_id_input(self._read_cells(frame), self.categories_)]


def is_free_text(frame: Frame, name: str) -> bool:
    """Return whether most values of column `name` are distinct, and have several words."""
    if is_id_name(name) or (cells := frame.get_ids(name)).is_non_string:
        return False
    is_present = (cells.counts > 0) & ~cells.is_missing
    distinct_count = int(is_present.sum())
    if 2 * distinct_count <= cells.counts[is_present].sum():
        return False
    phrase_count = pc.match_substring_regex(cells.values, _PHRASE_PATTERN).true_count
    return bool(2 * phrase_count > distinct_count)
