"""Lowers the primitives of a fitted encoder to a graph from named columns to sparse rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from inshi import _core
from inshi.data import MAX_EXACT_FLOAT, NO_INDEX, all_match, create_string_array
from inshi.encoding import MISSING_TOKENS, Encoder
from inshi.onnx._graph import Graph, Tensor, concatenate_columns
from inshi.onnx._rows import SparseRows
from inshi.onnx._words import find_word_codes


class UnsupportedFeatureError(Exception):
    """The encoder does something that ONNX operators cannot reproduce exactly."""


class _InputType(NamedTuple):
    dtype: type
    is_set: bool = False


_NUMBER_INPUT = _InputType(np.float64)


def lower_encoder(graph: Graph, encoder: Encoder) -> SparseRows:
    """Add the encoder's inputs and transforms to `graph`, and return the encoded rows.

    Raises
    ------
    UnsupportedFeatureError
        Before anything is added to `graph`.
    """
    inputs = {
        name: graph.add_input(name, dtype, f"{name} members")
        if is_set
        else graph.add_input(name, dtype).unsqueeze(1)
        for name, (dtype, is_set) in _choose_input_types(encoder).items()
    }
    any_input = next(iter(inputs.values()))  # a constant needs one for the batch size
    parts = []
    for feature, offset in zip(encoder.features_, encoder.get_column_offsets(), strict=True):
        names = feature.compiled.input_names
        for primitive in feature.compiled.primitives:
            if primitive.width == 0:
                continue
            column = inputs[names[primitive.inputs[0]]] if primitive.inputs else any_input
            rows = _LOWERINGS[type(primitive)](primitive, column)
            if primitive.imputation_row is not None:
                rows = _impute_empty_rows(rows, primitive.imputation_row)
            parts.append(SparseRows(rows.indices + (offset + primitive.first_column), rows.values))
    return SparseRows.concatenate(parts)


def _choose_input_types(encoder: Encoder) -> dict[str, _InputType]:
    input_types: dict[str, _InputType] = {}
    for feature in encoder.features_:
        for name in feature.compiled.input_names:
            # A feature with no primitives still declares its input.
            for input_type in set(map(_get_input_type, feature.compiled.primitives)) or {
                _NUMBER_INPUT
            }:
                if input_type is None or not name:
                    raise UnsupportedFeatureError(f"ONNX cannot express {feature.format_call()}")
                if input_types.setdefault(name, input_type) != input_type:
                    raise UnsupportedFeatureError(f"its features read {name!r} as two types")
    if not input_types:
        raise UnsupportedFeatureError("it reads no column")
    return input_types


def _get_input_type(primitive: _core.Primitive) -> _InputType | None:
    """Return the type of the primitive's graph input, or None if it cannot be lowered."""
    if isinstance(primitive, _core.Lookup | _core.SetLookup):
        keys = _get_lookup_keys(primitive.categories)
        is_set = isinstance(primitive, _core.SetLookup) and bool(primitive.separator)
        return None if keys is None else _InputType(keys.dtype.type, is_set)
    if isinstance(primitive, _core.DatePart) and primitive.utc_offsets.any():
        return None
    return _NUMBER_INPUT if type(primitive) in _LOWERINGS else None


def _impute_empty_rows(rows: SparseRows, imputation_row: NDArray[np.float64]) -> SparseRows:
    graph = rows.values.graph
    columns = np.flatnonzero(imputation_row)
    is_empty = (rows.values.sum(1, keepdims=True) > 0).op("Not").astype(np.float64)
    # A batch with no empty row gets no more entries, and so costs no more to score.
    entry_count = is_empty.sum(0).op("Min", 1).astype(np.int64) * len(columns)
    imputed = graph.add_constant(imputation_row[columns], np.float64).op("Slice", [0], entry_count)
    indices = rows.indices.repeat_row(columns, np.int64).op("Slice", [0], entry_count, [1])
    return SparseRows.concatenate([rows, SparseRows(indices, is_empty * imputed)])


def _get_lookup_keys(categories: _core.CategoryMap) -> NDArray[Any] | None:
    """Return the ids and then the missing value, or None if ONNX cannot look them up.

    They are float64 if `fit` saw booleans, or integers that it holds exactly, and else strings.
    """
    if categories.bucket_count is not None:
        return None
    vocabulary = categories.vocabulary
    strings = create_string_array(*vocabulary.get_strings())
    if vocabulary.is_non_string:
        if all_match(strings, "^(true|false)$"):
            return np.append(np.asarray(strings.cast(pa.bool_())), np.nan)
        if not all_match(strings, r"^-?\d+$"):
            return None  # the string of a fraction or a time depends on its source type
        numbers = np.asarray(strings.cast(pa.float64()))
        if np.all(np.abs(numbers) < MAX_EXACT_FLOAT):
            return np.append(numbers / (vocabulary.ticks_per_second or 1), np.nan)
    return np.array([*strings.to_pylist(), ""], object)


def _get_token_aliases(categories: _core.CategoryMap) -> dict[str, str]:
    """Map each missing-value token that `fit` did not see to the one that replaces it."""
    targets = {token: categories.resolve_alias(token) for token in MISSING_TOKENS}
    return {token: target for token, target in targets.items() if target != token}


def _look_up_codes(categories: _core.CategoryMap, ids: Tensor, aliases: dict[str, str]) -> Tensor:
    keys = _get_lookup_keys(categories)
    assert keys is not None
    codes = np.append(np.arange(len(keys) - 1), categories.missing_code)
    if keys.dtype == object and aliases:
        table = dict(zip(keys, codes, strict=True))
        table |= {
            alias: table.get(target, categories.unknown_code) for alias, target in aliases.items()
        }
        keys, codes = np.array(list(table), object), np.array(list(table.values()), np.int64)
    return ids.look_up(keys, codes, categories.unknown_code)


def _encode_one_hot(codes: Tensor) -> SparseRows:
    """`NO_INDEX` becomes padding."""
    return SparseRows(codes.op("Max", 0), (codes > NO_INDEX).astype(np.float64))


def _lower_constant(primitive: _core.Constant, column: Tensor) -> SparseRows:
    return _encode_one_hot(column.repeat_row([0], np.int64))


def _lower_lookup(primitive: _core.Lookup, ids: Tensor) -> SparseRows:
    categories = primitive.categories
    return _encode_one_hot(_look_up_codes(categories, ids, _get_token_aliases(categories)))


def _resolve_set_aliases(members: Tensor, aliases: dict[str, str]) -> Tensor:
    """Apply `aliases`, which are for a whole cell, to the sets of at most one member."""
    if members.dtype is not np.object_ or not aliases:
        return members
    tokens = [token for token in aliases if token]
    # A row's sum is 0 if it is all padding, 1 if it has only an alias, and otherwise more.
    scores = np.array([0] + [1] * len(tokens), np.int64)
    members = concatenate_columns([members, members.repeat_row([""], object)])
    sums = members.look_up(np.array(["", *tokens], object), scores, 2).sum(1, keepdims=True)
    is_alias = (sums > 1).op("Not") if "" in aliases else sums.op("Equal", 1, dtype=np.bool_)
    return members.replace(is_alias, next(iter(aliases.values())))


def _find_member_codes(categories: _core.CategoryMap, members: Tensor) -> Tensor:
    """Return the code of each member, or `NO_INDEX` if its set has that code again."""
    members = _resolve_set_aliases(members, _get_token_aliases(categories))
    codes = _look_up_codes(categories, members, aliases={})
    is_equal = codes.unsqueeze(1).op("Equal", codes.unsqueeze(2), dtype=np.bool_)
    is_duplicate = is_equal.astype(np.float32).op("Trilu").sum(2) > 1
    return codes.replace(is_duplicate, NO_INDEX)


def _lower_set_lookup(primitive: _core.SetLookup, cells: Tensor) -> SparseRows:
    categories = primitive.categories
    if primitive.separator:
        codes = _find_member_codes(categories, cells)
    else:
        codes = find_word_codes(
            cells, lambda words: _look_up_codes(categories, words, aliases={}), primitive.width
        )
    indices, values = _encode_one_hot(codes)
    if primitive.norm is not _core.SetNorm.none:
        sizes = values.sum(1, keepdims=True).op("Max", 1)
        values /= sizes if primitive.norm is _core.SetNorm.l1 else sizes.op("Sqrt")
    return SparseRows(indices, values)


def _lower_affine(primitive: _core.Affine, numbers: Tensor) -> SparseRows:
    values = numbers.replace(numbers.is_nan(), primitive.mean)
    if np.isfinite(primitive.bounds).any():
        values = values.op("Clip", *primitive.bounds)
    if primitive.tolerance:
        is_near_mean = ((values - primitive.mean).op("Abs") > primitive.tolerance).op("Not")
        values = values.replace(is_near_mean, primitive.mean)
    if (primitive.offset, primitive.scale) != (0, 1):
        values = (values - primitive.offset) / primitive.scale
    return SparseRows(numbers.repeat_row([0], np.int64), values)


def _lower_missing_indicator(primitive: _core.MissingIndicator, numbers: Tensor) -> SparseRows:
    return SparseRows(numbers.repeat_row([0], np.int64), numbers.is_nan().astype(np.float64))


def _lower_piecewise_linear(primitive: _core.PiecewiseLinear, numbers: Tensor) -> SparseRows:
    edges = primitive.edges
    is_missing = numbers.is_nan()
    if np.isfinite(primitive.limit):
        is_missing = is_missing.op("Or", numbers > primitive.limit)
    # The fraction of each bin that is below the number. The last bin is unbounded, so its is 0.
    bin_fractions = (numbers.replace(is_missing, edges[0]) - edges) / np.diff(edges, append=np.inf)
    position = bin_fractions.op("Clip", 0, 1).sum(1, keepdims=True)
    lower = position.astype(np.int64)
    upper = (lower + 1).op("Min", primitive.width - 1)
    upper_weight = position - position.op("Floor")
    lower_weight = is_missing.op("Not").astype(np.float64) - upper_weight
    return SparseRows.concatenate(
        [SparseRows(lower, lower_weight), SparseRows(upper, upper_weight)]
    )


def _lower_date_part(primitive: _core.DatePart, seconds: Tensor) -> SparseRows:
    cycle = primitive.get_codes()
    is_missing = seconds.is_nan()
    steps = (seconds.replace(is_missing, 0) / primitive.step_seconds).op("Floor").astype(np.int64)
    codes = seconds.graph.add_constant(cycle, np.int8)[steps.op("Mod", len(cycle))]
    return _encode_one_hot(codes.astype(np.int64).replace(is_missing, NO_INDEX))


#: Each returns entries whose indices count from the primitive's first column.
_LOWERINGS: dict[type[_core.Primitive], Callable[[Any, Tensor], SparseRows]] = {
    _core.Constant: _lower_constant,
    _core.Lookup: _lower_lookup,
    _core.SetLookup: _lower_set_lookup,
    _core.Affine: _lower_affine,
    _core.MissingIndicator: _lower_missing_indicator,
    _core.PiecewiseLinear: _lower_piecewise_linear,
    _core.DatePart: _lower_date_part,
}
