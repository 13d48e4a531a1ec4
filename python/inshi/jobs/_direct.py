"""The direct path of `inshi predict` and `inshi recommend`: plain text, through the C++ core.

It imports no estimator, nor NumPy or Arrow. It applies to one file that needs no reader option,
quote or escape, to users without a context or a filter, and to CSV or TSV output. For any other
request, and for every error, it writes nothing and returns False. The caller then takes the general
path, whose output is the same.
"""

import itertools
import os
from collections.abc import Callable, Sequence
from typing import Any

from inshi import _core
from inshi._utils import resolve_thread_count
from inshi.data import has_default_names, is_id_list_header
from inshi.encoding import UnknownCount
from inshi.ingestion import ReaderOptions, RuleFiles, log_unknown_ids
from inshi.io import PlainTable, detect_sparse_format, read_plain_table, write_plain_table
from inshi.jobs._options import RecommendOptions
from inshi.jobs._outputs import (
    get_class_threshold,
    log_unknown_pairs,
    log_unknown_users,
    name_recommendation_columns,
)
from inshi.jobs._saved_model import SavedIndex, SavedModel

#: The input and the output are held in memory, which the general path avoids.
_MAX_FILE_BYTES = 64 << 20
_MAX_RECOMMENDATION_COUNT = 1 << 19
_EVENT_FEATURES = ("History", "LastItem")

#: The output's columns, and a function that logs the notices about them.
type _Result = tuple[dict[str, list[Any]], Callable[[], None]]


def try_predict(
    model_path: str,
    paths: Sequence[str],
    reader: ReaderOptions,
    keep: Sequence[str],
    out: str | None,
) -> bool:
    """Write what `predict_files` would yield, and return whether that was possible."""
    return _try_job(lambda: _predict(model_path, paths, reader, keep), out)


def try_recommend(
    model_path: str, options: RecommendOptions, reader: ReaderOptions, out: str | None
) -> bool:
    """Write what `recommend_items` would yield, and return whether that was possible."""
    return _try_job(lambda: _recommend(model_path, options, reader), out)


def _try_job(compute_result: Callable[[], _Result], out: str | None) -> bool:
    try:
        columns, log_notices = compute_result()
    except ValueError, OSError:
        return False
    is_written = write_plain_table(columns, out)
    if is_written:
        log_notices()
    return is_written


def _require(is_supported: object) -> None:
    if not is_supported:
        raise ValueError("the request needs the general path")


def _check_input(path: str, reader: ReaderOptions) -> None:
    _require(reader.is_format_inferred and os.path.isfile(path))
    _require(os.path.getsize(path) <= _MAX_FILE_BYTES)


def _get_thread_count(reader: ReaderOptions) -> int:
    """By default OpenMP's count, since finding a container's CPU quota would import joblib."""
    return 0 if reader.n_jobs is None else resolve_thread_count(reader.n_jobs)


# Predictions


def _predict(
    model_path: str, paths: Sequence[str], reader: ReaderOptions, keep: Sequence[str]
) -> _Result:
    (path,) = paths
    _check_input(path, reader)
    thread_count = _get_thread_count(reader)
    columns: dict[str, list[Any]] = {}
    if sparse_format := detect_sparse_format(path):
        _require(sparse_format == "libsvm" and not keep)
        model = _open_single_output_model(model_path)
        _require(not model.predictor.column_names)
        with open(path, "rb") as file:
            text: Any = file.read()  # bytes, which the generated stub calls str
        result = model.predictor.predict_libsvm(text, model.n_features_in_, thread_count)
    else:
        table = read_plain_table(path)
        model = _open_single_output_model(model_path)
        result = _predict_table(model, table, keep, thread_count)
        columns = {name: table.list_cells(name) for name in keep}
    _require(result is not None and columns.keys().isdisjoint(("prediction", "class")))
    assert result is not None

    columns["prediction"] = predictions = result.predictions
    if classes := model.list_classes():
        threshold = get_class_threshold(
            _core.get_objective(model.fields.get("loss_") or model.loss)
        )
        columns["class"] = [classes[prediction > threshold] for prediction in predictions]
    row_count = len(predictions)

    def log_notices() -> None:
        log_unknown_pairs(result.unknown_pair_count, row_count)
        unknown_counts = [
            UnknownCount(count.column, count.row_count, count.has_infrequent, count.is_numeric)
            for count in result.unknown_ids
        ]
        log_unknown_ids(unknown_counts, row_count)

    return columns, log_notices


def _open_single_output_model(path: str) -> SavedModel:
    model = SavedModel(path)
    _require(len(model.list_classes()) <= 2)
    return model


def _predict_table(
    model: SavedModel, table: PlainTable, keep: Sequence[str], thread_count: int
) -> _core.TextPredictions | None:
    names = model.predictor.column_names
    # If the training file had no header, the general path matches columns by position.
    _require(not has_default_names((model.training_schema_ or {}).get("columns", [])))
    _require(table.has_header and set(names).issubset(table.names))
    text_columns = _list_text_columns(model)
    if typed_columns := set(names) - text_columns:
        _require(not table.may_have_decimal_commas and typed_columns.isdisjoint(keep))
    cell_indices = {name: index for index, name in enumerate(table.names)}
    return model.predictor.predict_table(
        table.lines,  # type: ignore[arg-type]  # The core also takes UTF-8 bytes.
        table.separator,
        len(table.names),
        [cell_indices[name] for name in names],
        [name in text_columns for name in names],
        thread_count,
    )


def _list_text_columns(model: SavedModel) -> set[str]:
    """Return the columns of ids that were strings during `fit`. Their type is not inferred."""
    if model.spec.is_recommender:
        _require(model.encoder_ is None)
        return set(model.predictor.column_names)
    features = model.encoder_.features_ if model.encoder_ else []
    _require(not any(feature.type_id in _EVENT_FEATURES for feature in features))
    return {
        str(feature.column)
        for feature in features
        if "known_" in feature.fields and not feature.known_.typed
    }


# Recommendations


def _recommend(model_path: str, options: RecommendOptions, reader: ReaderOptions) -> _Result:
    _require(not (options.history or options.basket or options.similar_to))
    _require(not (options.complete or options.baskets_file))
    _require(options.item is None and not options.only_seen and options.rules == RuleFiles())
    model = SavedModel(model_path)
    _require(model.spec.is_recommender)
    user_index, *_, item_index = model.get_entity_indexes().values()
    users = _list_users(user_index, options, reader)
    _require(0 < len(users) * options.n <= _MAX_RECOMMENDATION_COUNT)

    query_indices, items, scores, ranks, fallbacks = model.predictor.recommend(
        user_index.column, users, options.n, options.exclude_seen, _get_thread_count(reader)
    )
    labels = _convert_to_labels(users, user_index) if options.all_users else users
    queries = {user_index.column: [labels[index] for index in query_indices]}
    results = _convert_to_labels(items, item_index), scores, ranks, fallbacks
    unknown_count = sum(rank == 1 for rank in itertools.compress(ranks, fallbacks))
    columns = name_recommendation_columns(queries, model.ranked_role, results)
    return columns, lambda: log_unknown_users(unknown_count, len(users))


def _list_users(index: SavedIndex, options: RecommendOptions, reader: ReaderOptions) -> list[str]:
    if options.all_users:
        _require(len(index) * options.n <= _MAX_RECOMMENDATION_COUNT)
        return index.list_known_ids()
    users = list(options.users)
    if path := options.users_file:
        _check_input(path, reader)
        _require(detect_sparse_format(path) is None)
        table = read_plain_table(path)
        (name,) = table.names
        _require(not table.has_header or is_id_list_header(name, index.role, index.column))
        users = table.list_cells(name)
    # The general path undoes the escaping of formulas, and reads 7.0 in a file as 7.
    _require(not any(user.startswith("'") or user.endswith(".0") for user in users))
    return users


def _convert_to_labels(ids: list[str], index: SavedIndex) -> list[Any]:
    """Return `ids` as integers if `fit` read them so."""
    if not index.ids.typed:
        return ids
    _require(index.ids.data.tobytes().isdigit())
    labels = list(map(int, ids))
    _require(max(labels, default=0) < 2**63)
    return labels
