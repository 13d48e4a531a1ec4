"""Scores the rows of data files, one batch at a time."""

import contextlib
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from inshi.data import find_column, to_arrow
from inshi.ingestion import (
    PAIR_ROLES,
    InputSchema,
    ReaderOptions,
    UnknownIdCounter,
    get_encoder,
    open_table_for_model,
    select_model_columns,
)
from inshi.io import add_path_to_errors, expand_paths, format_paths
from inshi.jobs._outputs import get_class_threshold, log_unknown_pairs
from inshi.registry import Task, get_spec

if TYPE_CHECKING:
    from inshi.base import Estimator

#: The model's input, and the columns to copy to the output.
type _Batch = tuple[Any, dict[str, pa.ChunkedArray]]


def predict_files(
    model: Estimator, paths: Sequence[str], options: ReaderOptions, keep: Sequence[str] = ()
) -> Generator[pa.Table]:
    """Yield tables with the `keep` columns and the predictions, in the order of the rows.

    After the last, log how many rows had unknown ids.
    """
    is_recommender = get_spec(model).is_recommender
    display_name = format_paths(expand_paths(paths))
    unknown_ids = UnknownIdCounter(get_encoder(model), options.n_jobs)
    row_count = 0
    unknown_pair_count = 0
    with contextlib.closing(_read_batches(model, paths, options, keep)) as batches:
        for X, kept_columns in batches:
            location = f"{display_name}, counting from row {row_count}"
            with add_path_to_errors(location if row_count else display_name):
                if X.shape[0] == 0:
                    predictions = {"prediction": pa.nulls(0, pa.float64())}
                elif is_recommender:
                    unknown_ids.count_rows(X)
                    predictions = {"prediction": to_arrow(model.predict(X))}
                    user_indices, item_indices = model.index_pairs(X)
                    unknown_pair_count += int(np.sum((user_indices < 0) | (item_indices < 0)))
                else:
                    predictions = _predict_supervised(model, unknown_ids.count_rows(X))
                if conflicts := kept_columns.keys() & predictions.keys():
                    raise ValueError(
                        f"column {min(conflicts)!r} cannot be kept: the output has one of that name"
                    )
            yield pa.table(kept_columns | predictions)
            row_count += X.shape[0]
    log_unknown_pairs(unknown_pair_count, row_count)
    unknown_ids.log_counts()


def _read_batches(
    model: Estimator, paths: Sequence[str], options: ReaderOptions, keep: Sequence[str]
) -> Generator[_Batch]:
    if get_spec(model).is_recommender:
        files = open_table_for_model(model, paths, options)
        columns = select_model_columns(model, files, PAIR_ROLES)
    else:
        schema = InputSchema.from_model(model)
        if sparse_format := schema.detect_format(paths):
            if keep:
                raise ValueError(f"{paths[0]} is {sparse_format} text, with no columns to keep")
            for examples in schema.iter_sparse_examples(paths, sparse_format, options):
                yield examples.X, {}
            return
        files, columns = schema.open_table(paths, options)

    with add_path_to_errors(files.paths[0]):
        kept_names = [find_column(name, files.names) for name in keep]
    string_columns = [*columns.ids, *(name for name in kept_names if name not in columns.names)]
    with files.open_batches([*columns.names, *kept_names], string_columns) as batches:
        for batch in batches:
            yield columns.split(batch).X, {name: batch[name] for name in kept_names}


def _predict_supervised(model: Estimator, X: Any) -> dict[str, pa.Array]:
    if get_spec(model).task is not Task.CLASSIFICATION:
        predictions = model.predict(X)
        if predictions.ndim == 1:
            return {"prediction": to_arrow(predictions)}
        return {
            f"prediction{index}": to_arrow(column) for index, column in enumerate(predictions.T)
        }
    if len(model.classes_) > 2:
        probabilities = model.predict_proba(X)
        labels = to_arrow(model.classes_)
        names = (f"probability_{label}" for label in labels.cast(pa.string()).to_pylist())
        classes = labels.take(to_arrow(probabilities.argmax(axis=1)))
        return {"class": classes} | dict(zip(names, map(to_arrow, probabilities.T), strict=True))
    has_probabilities = model.objective.has_probabilities
    scores = model.predict_proba(X)[:, 1] if has_probabilities else model.decision_function(X)
    is_positive = scores > get_class_threshold(model.objective)
    classes = to_arrow(model.classes_).take(to_arrow(is_positive.view(np.uint8)))
    return {"prediction": to_arrow(scores), "class": classes}
