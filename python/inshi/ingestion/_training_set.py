"""Reads the training files of a supervised model, into memory or as a stream."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from inshi.data import (
    Frame,
    TrainingData,
    find_column,
    find_survival_columns,
    is_string_type,
    match_column,
)
from inshi.ingestion._input_schema import (
    InputSchema,
    accepts_many_classes,
    get_encoder,
    read_table_examples,
    skips_missing_features,
)
from inshi.ingestion._options import ColumnOptions, ReaderOptions
from inshi.ingestion._tables import open_table, require_complete_rows
from inshi.io import (
    ColumnSelection,
    Examples,
    TableFiles,
    add_path_to_errors,
    check_mixed_type_columns,
    detect_sparse_format,
    expand_paths,
    iter_sparse_batches,
)
from inshi.registry import Family, ModelSpec, Task

if TYPE_CHECKING:
    from inshi.base import Estimator

#: Above this much uncompressed text, rows are streamed from disk by default.
_MAX_IN_MEMORY_BYTES = 1 << 30
_ASSUMED_COMPRESSION_RATIO = 5
_COMPRESSED_SUFFIXES = (".gz", ".parquet", ".pq")
#: The number of leading rows that show which columns an encoder will ignore.
_IGNORED_COLUMN_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class TrainingSet:
    """The arguments of a supervised model's `fit`, and a description of their source."""

    #: `X` may be `TrainingData`, which holds its own targets and weights.
    examples: Examples
    #: The field of each column of libffm text.
    fields: NDArray[np.int32] | None = None
    #: The value for `Estimator.training_schema_`. None for sparse text.
    training_schema: dict[str, Any] | None = None
    #: The columns of X that are arguments of `fit`, such as ``{"offset": "log_years"}``.
    fit_arguments: Mapping[str, str] = field(default_factory=dict)

    @property
    def row_count(self) -> int:
        X, y, _ = self.examples
        return X.n_rows if isinstance(X, TrainingData) else len(y)

    @property
    def has_class_labels(self) -> bool:
        """Whether the targets are strings, booleans, or numbers with exactly two values."""
        X, y, _ = self.examples
        labels = X.labels if isinstance(X, TrainingData) else y
        if labels.dtype.kind != "f":
            return True
        other_labels = labels[labels != labels[0]]
        return len(other_labels) > 0 and bool((other_labels == other_labels[0]).all())

    def get_input_schema(self, specs: Sequence[ModelSpec]) -> InputSchema:
        """Return the schema of held-out files, before a model has been fitted."""
        X = self.examples.X
        sample = X.sample if isinstance(X, TrainingData) else X
        if self.training_schema is None:
            return InputSchema(columns=None, feature_count=sample.shape[1], specs=specs)
        from inshi.encoding import is_unique_id_column

        # If the encoder of all the rows does need such a column, it raises its own error.
        frame = Frame(sample[:_IGNORED_COLUMN_SAMPLE_ROWS], 1)
        ignored_columns = [name for name in frame.names if is_unique_id_column(frame, name)]
        return InputSchema(
            columns={
                name: is_string_type(frame.get_decoded_column(name).type) for name in frame.names
            },
            feature_count=sample.shape[1],
            training_schema=self.training_schema,
            specs=specs,
            ignored_columns=ignored_columns,
        )


def exceeds_memory_threshold(paths: Sequence[str]) -> bool:
    """Return whether the files are large enough to be streamed by default."""

    def estimate_text_bytes(path: str) -> int:
        is_compressed = path.lower().endswith(_COMPRESSED_SUFFIXES)
        return os.path.getsize(path) * (_ASSUMED_COMPRESSION_RATIO if is_compressed else 1)

    return sum(map(estimate_text_bytes, expand_paths(paths))) > _MAX_IN_MEMORY_BYTES


def detect_training_format(
    paths: Sequence[str],
    options: ReaderOptions,
    column_options: ColumnOptions,
    init_model: Estimator | None = None,
) -> str | None:
    """Return "libsvm" or "libffm", or None for a table, and check that the options apply."""
    if init_model is None:
        sparse_format = detect_sparse_format(paths)
    else:
        sparse_format = InputSchema.from_model(init_model).detect_format(paths)
    if sparse_format:
        if not column_options.is_empty:
            raise ValueError(f"{paths[0]} is {sparse_format} text, so it has no columns to name")
        options.check_sparse_format(sparse_format)
    return sparse_format


def open_training_table(
    paths: Sequence[str],
    options: ReaderOptions,
    column_options: ColumnOptions,
    specs: Sequence[ModelSpec],
) -> tuple[TableFiles, ColumnSelection, dict[str, str]]:
    """Open the training table of new models, and select its features, targets and weight.

    Also return ``column_options.fit_arguments``, with the names as the table spells them.
    """
    files = open_table(paths, options)
    target, event = column_options.target, None
    with add_path_to_errors(files.paths[0]):
        if specs[0].task is Task.SURVIVAL:
            target, event = find_survival_columns(target, column_options.event, files.names)
        ignore = [*column_options.ignore, *filter(None, [event])]
        columns = ColumnSelection.for_training(
            files.names, target, column_options.weight, ignore, column_options.ids
        )
        fit_arguments = {
            name: find_column(column, files.names)
            for name, column in column_options.fit_arguments.items()
        }
    columns = columns._replace(
        features=columns.features | {name: name for name in fit_arguments.values()},
        event=event,
        is_multiclass=accepts_many_classes(specs),
        marks_categories=any(spec.family is Family.LINEAR for spec in specs),
    )
    required = columns.features if skips_missing_features(specs, options) else fit_arguments
    require_complete_rows(files, columns, options, required.values())
    return files, columns, fit_arguments


def build_training_schema(files: TableFiles, columns: ColumnSelection) -> dict[str, Any]:
    """Return the value of `Estimator.training_schema_`. Its keys are stored in model files."""
    event = {"event": columns.event} if columns.event else {}
    return event | {
        "columns": files.names,
        "target": columns.target,
        "weight": columns.weight,
        "durations_as_ticks": columns.durations_as_ticks,
    }


def read_training_set(
    paths: Sequence[str],
    options: ReaderOptions,
    column_options: ColumnOptions,
    specs: Sequence[ModelSpec],
    *,
    init_model: Estimator | None = None,
    scratch_directory: str | None = None,
) -> TrainingSet:
    """Read the training rows of a new model, or of a warm start from `init_model`.

    With a `scratch_directory`, the rows stay on disk there.
    """
    if sparse_format := detect_training_format(paths, options, column_options, init_model):
        return _read_sparse_set(paths, sparse_format, options, scratch_directory)

    fit_arguments: dict[str, str] = {}
    if init_model is None:
        files, columns, fit_arguments = open_training_table(paths, options, column_options, specs)
    else:
        _check_offset_columns(column_options, init_model)
        files, columns = _open_warm_start_table(paths, options, column_options, init_model)
    training_schema = build_training_schema(files, columns)
    if scratch_directory is not None:
        from inshi.fm import TableStream

        stream = TableStream(files, columns, scratch_directory)
        return TrainingSet(
            Examples(stream), training_schema=training_schema, fit_arguments=fit_arguments
        )

    examples = read_table_examples(files, columns)
    if init_model is None:
        with add_path_to_errors(files.paths[0]):
            check_mixed_type_columns(examples.X, columns.text_features)
    return TrainingSet(examples, training_schema=training_schema, fit_arguments=fit_arguments)


def _read_sparse_set(
    paths: Sequence[str], sparse_format: str, options: ReaderOptions, scratch_directory: str | None
) -> TrainingSet:
    if scratch_directory is None:
        (rows,) = iter_sparse_batches(
            paths, sparse_format, n_fields=options.n_fields, n_jobs=options.n_jobs
        )
        return TrainingSet(Examples(rows.X, rows.y), rows.fields)
    from inshi.fm import SparseStream

    stream = SparseStream(paths, sparse_format, options.n_fields, scratch_directory, options.n_jobs)
    return TrainingSet(Examples(stream), stream.fields)


def _check_offset_columns(column_options: ColumnOptions, init_model: Estimator) -> None:
    for name, column in column_options.fit_arguments.items():
        fitted_column = getattr(init_model, f"{name}_column_")
        if fitted_column is None or match_column(column, [fitted_column]) is None:
            raise ValueError(
                f"a warm start cannot change the {name} column from {fitted_column!r} to {column!r}"
            )


def _open_warm_start_table(
    paths: Sequence[str],
    options: ReaderOptions,
    column_options: ColumnOptions,
    init_model: Estimator,
) -> tuple[TableFiles, ColumnSelection]:
    """Select the columns that `init_model` was trained on, which the options cannot change."""
    schema = InputSchema.from_model(init_model)
    weight = column_options.weight or schema.training_schema.get("weight")
    files, columns = schema.open_labeled_table(
        paths, options, replace(column_options, weight=weight)
    )
    with add_path_to_errors(files.paths[0]):
        excluded = {find_column(name, files.names) for name in column_options.ignore}
        requested_ids = {find_column(name, files.names) for name in column_options.ids}

    # The encoder ignores a column in which no value repeated, but its values may repeat now.
    features = dict(columns.features)
    ids = list(columns.ids)
    available_names = [name for name in files.names if name not in excluded]
    encoder = get_encoder(init_model)
    for name, is_string in encoder.get_constant_columns().items() if encoder else ():
        source = match_column(name, available_names)
        if source is not None and source not in columns.names:
            features[name] = source
            if is_string:
                ids.append(source)
    columns = columns._replace(features=features, ids=ids)

    conflicts = excluded.intersection(columns.names) | (requested_ids - excluded).difference(ids)
    if conflicts:
        raise ValueError(f"a warm start cannot change how column {min(conflicts)!r} is read")
    return files, columns
