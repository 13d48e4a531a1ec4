"""Reads files into the columns that a supervised model was trained on."""

import logging
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from inshi._utils import Parameter, ParameterError
from inshi.data import find_column, find_survival_columns, find_target_column, match_column
from inshi.ingestion._options import ColumnOptions, ReaderOptions
from inshi.ingestion._tables import (
    check_finite_numbers,
    get_known_ids,
    open_table_with_layout,
    read_nonempty_columns,
    require_complete_rows,
)
from inshi.io import (
    BATCH_BYTES,
    ColumnSelection,
    Examples,
    TableFiles,
    add_path_to_errors,
    detect_sparse_format,
    iter_sparse_batches,
    resize_columns,
)
from inshi.registry import Capability, Family, ModelSpec, Task, get_spec

if TYPE_CHECKING:
    from inshi.base import Estimator
    from inshi.encoding import Encoder

_logger = logging.getLogger(__name__)


def get_encoder(model: Estimator) -> Encoder | None:
    """Return the fitted encoder of a model's features or context columns, if it has one."""
    encoder: Encoder | None = model.encoder_
    return encoder


def skips_missing_features(specs: Sequence[ModelSpec], options: ReaderOptions) -> bool:
    """Whether a row that lacks a feature is skipped. A linear model's is, if any row is."""
    return bool(options.skip_incomplete) and any(spec.family is Family.LINEAR for spec in specs)


def accepts_many_classes(specs: Sequence[ModelSpec]) -> bool | None:
    """Whether the models take more than two labels. It is None if only some of them do."""
    answers = {spec.supports(Capability.MULTICLASS) for spec in specs}
    return answers.pop() if len(answers) == 1 else None


def read_table_examples(files: TableFiles, columns: ColumnSelection) -> Examples:
    examples = read_nonempty_columns(files, columns)
    names = [column.name for column in examples.X.schema if pa.types.is_floating(column.type)]
    check_finite_numbers(files, examples.X, names)
    return examples


@dataclass(frozen=True, kw_only=True)
class InputSchema:
    """What a supervised model, fitted or about to be fitted, requires of a data file."""

    #: The feature columns of a table, and whether each holds string ids. None for sparse text.
    columns: Mapping[str, bool] | None
    feature_count: int
    #: The training file's "columns" and "target", if the model was trained from a file.
    training_schema: Mapping[str, Any] = field(default_factory=dict)
    #: The models, of which a comparison has several.
    specs: Sequence[ModelSpec]
    #: The `columns` that cannot have a missing value, such as all those of a model with no encoder.
    required_columns: Collection[str] = ()
    #: Training columns that a file may lack. The encoder ignores them, since no value repeats.
    ignored_columns: Collection[str] = ()
    #: The fitted model, if there is one.
    model: Estimator | None = None

    @classmethod
    def from_model(cls, model: Estimator) -> Self:
        encoder = get_encoder(model)
        names = getattr(model, "feature_names_in_", None)
        columns: dict[str, bool] | None = None
        if encoder is not None:
            columns = encoder.get_input_columns()
        elif names is not None:
            columns = dict.fromkeys(names, False)
        offsets = (getattr(model, name, None) for name in ("offset_column_", "exposure_column_"))
        offset_columns = dict.fromkeys(filter(None, offsets), False)
        if columns is not None:
            columns |= offset_columns
        return cls(
            columns=columns,
            feature_count=model.n_features_in_,
            training_schema=model.training_schema_ or {},
            specs=[get_spec(model)],
            required_columns=offset_columns if encoder else columns or (),
            ignored_columns=() if names is None else set(names).difference(columns or ()),
            model=model,
        )

    def detect_format(self, paths: Sequence[str]) -> str | None:
        """Return "libsvm" or "libffm", or None if the model takes a table."""
        if self.columns is not None:
            return None
        sparse_format = detect_sparse_format(paths, expect_sparse=True)
        if sparse_format is None:
            raise ValueError(f"the model takes libsvm or libffm text, but {paths[0]} is neither")
        return sparse_format

    def read_examples(
        self, paths: Sequence[str], options: ReaderOptions, column_options: ColumnOptions
    ) -> Examples:
        """Read the features, targets and any weights of all the rows."""
        if sparse_format := self.detect_format(paths):
            (examples,) = self.iter_sparse_examples(
                paths, sparse_format, options, math.inf, allow_missing_targets=False
            )
            return examples
        return read_table_examples(*self.open_labeled_table(paths, options, column_options))

    def open_table(
        self, paths: Sequence[str], options: ReaderOptions, *, has_target: bool = False
    ) -> tuple[TableFiles, ColumnSelection]:
        """Open a table and select its feature columns."""
        assert self.columns is not None
        training_names = self.training_schema.get("columns", [])
        files = open_table_with_layout(
            paths, options, training_names, self._list_layouts(has_target)
        )
        with add_path_to_errors(files.paths[0]):
            features = {
                name: find_column(name, files.names)
                for name in self.columns
                if name not in self.ignored_columns or match_column(name, files.names)
            }
        encoder = None if self.model is None else get_encoder(self.model)
        return files, ColumnSelection(
            features,
            [source for name, source in features.items() if self.columns[name]],
            known_ids=get_known_ids(encoder),
            # Models that the command line saved without this key were trained on ticks.
            durations_as_ticks=self.training_schema.get("durations_as_ticks", bool(training_names)),
        )

    def open_labeled_table(
        self, paths: Sequence[str], options: ReaderOptions, column_options: ColumnOptions
    ) -> tuple[TableFiles, ColumnSelection]:
        """Open a table and select its features, target and weight. Rows must be complete."""
        files, columns = self.open_table(paths, options, has_target=True)
        training_target = self.training_schema.get("target")
        target = column_options.target
        if not target and training_target:
            target = match_column(training_target, files.names)
        with add_path_to_errors(files.paths[0]):
            weight = column_options.weight and find_column(column_options.weight, files.names)
            event = column_options.event or self.training_schema.get("event")
            if self.specs[0].task is Task.SURVIVAL:
                target, event = find_survival_columns(target, event, files.names)
            target = find_target_column(target, files.names)
        is_multiclass = accepts_many_classes(self.specs)
        columns = columns._replace(
            target=target, weight=weight, event=event, is_multiclass=is_multiclass
        )
        classes: Sequence[object] = getattr(self.model, "classes_", ())
        # String labels stay strings, even if those in this file all look like numbers.
        if len(classes) > 2 and isinstance(classes[0], str):
            columns = columns._replace(ids=[*columns.ids, target])
        is_all_required = skips_missing_features(self.specs, options)
        required_features = [
            source
            for name, source in columns.features.items()
            if is_all_required or name in self.required_columns
        ]
        require_complete_rows(files, columns, options, required_features, classes=classes)
        return files, columns

    def iter_sparse_examples(
        self,
        paths: Sequence[str],
        sparse_format: str,
        options: ReaderOptions,
        batch_bytes: float = BATCH_BYTES,
        *,
        allow_missing_targets: bool = True,
    ) -> Iterator[Examples]:
        """Yield batches of exactly `feature_count` columns. Larger indices are dropped."""
        options.check_sparse_format(sparse_format)
        row_count = 0
        truncated_row_count = 0
        for rows in iter_sparse_batches(
            paths,
            sparse_format,
            n_fields=options.n_fields,
            n_jobs=options.n_jobs,
            batch_bytes=batch_bytes,
            allow_missing_targets=allow_missing_targets,
        ):
            row_count += len(rows.y)
            if rows.X.shape[1] > self.feature_count:
                unknown_entry_counts = np.diff(rows.X[:, self.feature_count :].indptr)
                truncated_row_count += int(np.count_nonzero(unknown_entry_counts))
            X, y, fields = resize_columns(rows, self.feature_count, options.n_fields)
            if fields is not None:
                self._check_fields(fields, paths[0])
            yield Examples(X, y)
        if truncated_row_count and self.model is not None:
            _logger.warning(
                f"{truncated_row_count:,} of {row_count:,} rows have an unknown feature, "
                f"with an index of {self.feature_count:,} or more"
            )

    def _check_fields(self, fields: Any, path: str) -> None:
        if self.model is None or not get_spec(self.model).supports(Capability.FIELDS):
            return
        try:
            self.model.check_fields(fields)
        except ValueError as error:
            raise ParameterError(
                t"{path}: {error}: pass the same {Parameter('n_fields')} as for training"
            ) from None

    def _list_layouts(self, has_target: bool) -> list[list[str]]:
        """Return the column orders that a file without a header may have, the likeliest first."""
        training_names = self.training_schema.get("columns", [])
        layouts = [training_names]
        if not has_target:
            target = self.training_schema.get("target")
            layouts.append([name for name in training_names if name != target])
        layouts.append([name for name in training_names if name not in self.ignored_columns])
        layouts.append(list(self.columns or ()))
        layouts.append(list(getattr(self.model, "feature_names_in_", ())))
        return layouts
