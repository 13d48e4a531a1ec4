"""Opens tables with `ReaderOptions`, and reads a selection of their columns."""

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from inshi._utils import Parameter, ParameterError
from inshi.data import as_numbers, combine_chunks, has_default_names
from inshi.ingestion._incomplete_rows import IncompleteRowFilter
from inshi.ingestion._options import ReaderOptions
from inshi.io import (
    ColumnSelection,
    Examples,
    Paths,
    TableFiles,
    add_path_to_errors,
    detect_sparse_format,
    expand_paths,
)

if TYPE_CHECKING:
    from inshi.encoding import Encoder


def open_table(
    paths: Paths, options: ReaderOptions, names: Sequence[str] | None = None
) -> TableFiles:
    """Open the files of one table. `names` overrides ``options.names``."""
    if options.separator is None and (sparse_format := detect_sparse_format(paths)):
        raise ParameterError(
            f"the model reads named columns, but {expand_paths(paths)[0]} is {sparse_format} ",
            t"text: if it is a table, pass {Parameter('separator')}",
        )
    if options.n_fields is not None:
        raise ParameterError(t"{Parameter('n_fields')} is for libffm text, not a table")
    return TableFiles(
        paths,
        header=options.header,
        names=names or options.names,
        separator=options.separator,
        encoding=options.encoding,
        decimal=options.decimal,
        date_order=options.date_order,
        n_jobs=options.n_jobs,
    )


def open_table_with_layout(
    paths: Paths,
    options: ReaderOptions,
    training_names: Sequence[str],
    layouts: Iterable[Sequence[str]],
) -> TableFiles:
    """Open a table for a fitted model, whose training file had the columns `training_names`.

    If either file has no header, columns are matched by position: they get the first list of names
    in `layouts` that has the right length.
    """
    files = open_table(paths, options)
    if options.names or not (has_default_names(files.names) or has_default_names(training_names)):
        return files
    for names in layouts:
        if len(names) == len(files.names):
            return open_table(paths, options, names)
    raise ParameterError(
        f"{files.paths[0]}: its {len(files.names)} columns cannot be matched by position with ",
        t"those of the training file: name them with {Parameter('names')}",
    )


def require_complete_rows(
    files: TableFiles,
    columns: ColumnSelection,
    options: ReaderOptions,
    required_features: Iterable[str] = (),
    *,
    nullable_id: str | None = None,
    classes: Collection[object] = (),
) -> None:
    """Make later reads of `files` require the targets, the weight and `required_features`.

    See `IncompleteRowFilter` for `nullable_id` and `classes`.
    """
    required = [*required_features, *columns.label_names]
    files.row_filter = IncompleteRowFilter(
        files.display_name,
        options,
        required,
        target=columns.target,
        nullable_id=nullable_id,
        classes=classes,
    )


def get_known_ids(encoder: Encoder | None) -> dict[str, pa.Array]:
    """Return the categories of a fitted encoder, as a value of `ColumnSelection.known_ids`."""
    vocabularies = {} if encoder is None else encoder.get_vocabularies()
    return {name: vocabulary.strings for name, vocabulary in vocabularies.items()}


def read_columns(files: TableFiles, columns: ColumnSelection) -> Examples:
    table = files.read(columns.names, columns.ids)
    with add_path_to_errors(files.display_name):
        return columns.split(table)


def read_nonempty_columns(files: TableFiles, columns: ColumnSelection) -> Examples:
    examples = read_columns(files, columns)
    if len(examples.X) == 0:
        raise ValueError(f"{files.display_name} has a header but no rows")
    return examples


def check_finite_numbers(files: TableFiles, table: pa.Table, names: Iterable[str]) -> None:
    """Validate numeric columns here, since the model's own error could not name the file."""
    with add_path_to_errors(files.display_name):
        for name in names:
            as_numbers(combine_chunks(table[name]), name)
