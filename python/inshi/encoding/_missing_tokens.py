"""Records which strings such as "NA" a column has during `fit`.

pandas reads these tokens as missing values and other libraries as strings. The C++ core treats a
token that `fit` did not see as an alias of one that it did: see encoding/missing_tokens.hpp.
"""

import functools
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.data import NO_INDEX, IdColumn, IndexArray, get_string_buffers, to_arrow_strings

#: The default `na_values` of `pandas.read_csv`, of which "" is a missing value proper.
MISSING_TOKENS = tuple(_core.get_missing_tokens())


@functools.cache
def _get_token_vocabulary() -> _core.Vocabulary:
    vocabulary = _core.Vocabulary()
    vocabulary.add(*get_string_buffers(to_arrow_strings(MISSING_TOKENS)), 1)
    return vocabulary


def _find_token_indices(column: IdColumn) -> IndexArray:
    """Return the index in `MISSING_TOKENS` of each distinct value of `column`, or `NO_INDEX`."""
    return _get_token_vocabulary().find(*get_string_buffers(column.values), column.thread_count)


def match_tokens(column: IdColumn, tokens: Collection[str]) -> NDArray[np.bool_]:
    """Return whether each distinct value of `column` is one of these `MISSING_TOKENS`."""
    indices = [MISSING_TOKENS.index(token) for token in tokens]
    return np.isin(_find_token_indices(column), indices)


def find_tokens(column: IdColumn) -> frozenset[str]:
    """Return those of `MISSING_TOKENS` that occur in the rows of `column`."""
    indices = _find_token_indices(column)
    indices = indices[(indices != NO_INDEX) & (column.counts > 0)]
    return frozenset(MISSING_TOKENS[index] for index in indices)


def merge_tokens(previous: Sequence[str], new: frozenset[str]) -> list[str]:
    """Return the tokens that a feature distinguishes after a batch that has the `new` ones.

    If one side has only missing values and the other only strings, the readers differ and not the
    data, so the `new` tokens remain aliases.
    """
    if previous and new.isdisjoint(previous) and ([""] in (list(previous), list(new))):
        return list(previous)
    return [token for token in MISSING_TOKENS if token in new or token in previous]
