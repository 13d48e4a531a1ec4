"""Reads a recommender's tables of events and of user-item pairs. Ids are read as strings."""

import contextlib
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from inshi._utils import Parameter, ParameterError, resolve_thread_count
from inshi.data import (
    ID_ROLES,
    ROLES,
    IdColumn,
    assign_positional_names,
    check_positional_counts,
    check_positional_roles,
    check_positional_time,
    combine_chunks,
    find_column,
    find_role_column,
    has_any_role_column,
    has_default_names,
    has_role_column,
    match_column,
    resolve_time_option,
)
from inshi.ingestion._options import ReaderOptions
from inshi.ingestion._tables import (
    check_finite_numbers,
    get_known_ids,
    open_table,
    open_table_with_layout,
    read_columns,
    read_nonempty_columns,
    require_complete_rows,
)
from inshi.io import (
    ColumnSelection,
    Paths,
    TableFiles,
    add_path_to_errors,
    format_item_lists_remedy,
)
from inshi.registry import get_spec

if TYPE_CHECKING:
    from inshi.base import Recommender

_logger = logging.getLogger(__name__)

#: The roles that identify a pair to score, as far as a model has them.
PAIR_ROLES = ("user", "item", "tag")
_MAX_SAMPLE_LENGTH = 40


def get_role_options(*models: Recommender, names: Sequence[str] = ()) -> dict[str, str]:
    """Return the value of each parameter that names a column, by role, in the order of `ROLES`.

    An automatic time is included if the fitted model has times or, before `fit`, if `names` does.
    """

    def get_option(model: Recommender, role: str) -> str | int | None:
        if role == "time":
            return resolve_time_option(model.get_interaction_schema().time, names)
        return getattr(model, role)  # type: ignore[no-any-return]

    return {
        role: str(option)
        for role in ROLES
        for model in models
        if role in get_spec(model).roles and (option := get_option(model, role)) is not None
    }


def find_role_columns(files: TableFiles, *models: Recommender) -> dict[str, str]:
    """Return the column of each role of the unfitted `models`."""
    return {
        role: find_role_column(role, option, files.names)
        for role, option in get_role_options(*models, names=files.names).items()
    }


def open_events(
    paths: Paths,
    options: ReaderOptions,
    models: Sequence[Recommender],
    *,
    all_columns: bool = False,
    require_times: bool = False,
) -> tuple[TableFiles, ColumnSelection]:
    """Open a table of events, and select the columns that the unfitted `models` train on.

    `all_columns` selects the other columns too. `require_times` makes a missing time an incomplete
    row even if no model reads times, for a table that will be split by time.
    """
    files = open_table(paths, options)
    if len(files.names) == 1:
        raise ParameterError(
            f"{files.paths[0]}: it has one column, but events have a user and an item: ",
            t"pass {Parameter('separator')} or, if each line is a user and all of that user's ",
            f"items, {format_item_lists_remedy()}",
        )
    is_positional = has_default_names(files.names)
    if is_positional:
        names = assign_positional_names(get_role_options(*models), len(files.names))
        files = open_table(paths, options, names)
    with _add_header_hint_to_errors(files):
        role_columns = find_role_columns(files, *models)
        features = {name: name for name in (files.names if all_columns else role_columns.values())}
        for model in models:
            context = model.get_params().get("context") or ()
            features |= {name: find_column(name, files.names) for name in context}
        features |= _find_feedback_columns(files, *models)
    if is_positional:
        with add_path_to_errors(files.paths[0]):
            check_positional_roles(role_columns, files.names, files.read_sample, files.separator)
            check_positional_time(
                role_columns, files.names, lambda name: len(files.read([name])[name].unique())
            )
    columns = ColumnSelection(features, _list_id_columns(role_columns))
    time_columns = []
    if require_times and "time" not in role_columns:
        time_columns = [name for name in files.names if has_role_column("time", "time", [name])]
    _require_roles(files, columns, options, role_columns, time_columns)
    return files, columns


def read_events(
    paths: Paths,
    options: ReaderOptions,
    models: Sequence[Recommender],
    *,
    all_columns: bool = False,
    require_times: bool = False,
) -> pa.Table:
    """Read the columns that `open_events` selects."""
    files, columns = open_events(
        paths, options, models, all_columns=all_columns, require_times=require_times
    )
    return _read_event_columns(files, columns, find_role_columns(files, *models))


def read_training_events(
    paths: Paths, options: ReaderOptions, model: Recommender
) -> tuple[pa.Table, list[str]]:
    """Return the training events of a new model and the table's column names, and log the roles."""
    files, columns = open_events(paths, options, [model])
    role_columns = find_role_columns(files, model)
    events = _read_event_columns(files, columns, role_columns)
    has_names = files.has_header or options.names
    is_user_positional = not has_names and get_role_options(model)["user"] == "user"
    if is_user_positional or _logger.isEnabledFor(logging.INFO):
        id_counts = _count_ids(events, role_columns, options)
        if is_user_positional:
            first_row = [cell for name in files.names for cell in files.read_sample(name)[:1]]
            with add_path_to_errors(files.paths[0]):
                check_positional_counts(first_row, id_counts, len(events))
        log_roles(files, role_columns, id_counts)
    return events, files.names


def open_table_for_model(model: Recommender, paths: Paths, options: ReaderOptions) -> TableFiles:
    """Open a table for a fitted model. Without a header, it is laid out as the training file."""
    training_names = (model.training_schema_ or {}).get("columns", [])
    role_names = _get_fitted_role_names(model)
    prefixes = [training_names[:width] for width in range(len(training_names) + 1)]
    layouts = [names for names in prefixes if {role_names["user"], role_names["item"]} <= {*names}]
    layouts += [assign_positional_names(role_names, width) for width in range(1, len(ROLES))]
    return open_table_with_layout(paths, options, (), layouts)


def select_model_columns(
    model: Recommender,
    files: TableFiles,
    required_roles: Collection[str],
    optional_roles: Collection[str] = (),
) -> ColumnSelection:
    """Select the columns of these roles of a fitted model, and any of its context columns."""
    role_columns = _find_fitted_role_columns(model, files, required_roles, optional_roles)
    features = {name: name for name in role_columns.values()}
    ids = _list_id_columns(role_columns)
    known_ids = get_known_ids(model.encoder_)
    if (encoder := model.encoder_) is not None:
        for name, is_string in encoder.get_input_columns().items():
            if (source := match_column(name, files.names)) is not None:
                features[name] = source
                if is_string:
                    ids.append(source)
    for role, index in model.get_entity_indexes().items():
        if role in role_columns:
            known_ids[role_columns[role]] = index.ids.strings
    return ColumnSelection(features, ids, known_ids=known_ids)


def read_update_events(model: Recommender, paths: Paths, options: ReaderOptions) -> pa.Table:
    """Read events for `update`, with every column that the model was trained on."""
    files = open_table_for_model(model, paths, options)
    columns = select_model_columns(model, files, ROLES)
    columns.features.update(_find_feedback_columns(files, model))
    role_columns = _find_fitted_role_columns(model, files, ROLES)
    _require_roles(files, columns, options, role_columns)
    events = read_columns(files, columns).X
    if _logger.isEnabledFor(logging.INFO):
        log_roles(files, role_columns, _count_ids(events, role_columns, options))
    return events


def read_test_events(
    model: Recommender,
    paths: Paths,
    options: ReaderOptions,
    *,
    has_rating_metric: bool,
    has_min_rating: bool,
) -> pa.Table:
    """Read held-out events. Ratings are required only for a rating metric or a minimum rating."""
    files = open_table_for_model(model, paths, options)
    columns = select_model_columns(model, files, PAIR_ROLES, ("rating", "weight"))
    columns.features.update(_find_feedback_columns(files, model))
    rating_roles = ["rating"] if has_rating_metric or has_min_rating else []
    required = list(_find_fitted_role_columns(model, files, PAIR_ROLES, rating_roles).values())
    if has_min_rating:  # which applies also to a model that was not fitted on ratings
        names = [name for name in files.names if has_role_column("rating", "rating", [name])]
        columns.features.update({name: name for name in names})
        required += names
    require_complete_rows(files, columns, options, required)
    return read_columns(files, columns).X


def log_roles(
    files: TableFiles, role_columns: Mapping[str, str], id_counts: Mapping[str, int]
) -> None:
    """Log each role with its column, a sample value and its number of distinct ids."""
    suffix = "" if files.has_header else ", which has no header"
    _logger.info(f"Columns of {files.display_name}{suffix}:")
    for role, name in role_columns.items():
        label = repr(name) if files.has_header else f"column{files.names.index(name)}"
        sample = next(iter(files.read_sample(name)), "")[:_MAX_SAMPLE_LENGTH]
        line = f"  {role:<8}{label}, such as {sample!r}"
        if role in id_counts:
            line += ", 1 id" if id_counts[role] == 1 else f", {id_counts[role]:,} ids"
        _logger.info(line)


def _get_fitted_role_names(model: Recommender) -> dict[str, str]:
    """Return `get_role_options`, with the names that the id columns had during `fit`."""
    indexes = model.get_entity_indexes()
    return get_role_options(model) | {role: index.column for role, index in indexes.items()}


def _find_fitted_role_columns(
    model: Recommender,
    files: TableFiles,
    required_roles: Collection[str],
    optional_roles: Collection[str] = (),
) -> dict[str, str]:
    role_options = get_role_options(model)
    role_columns = {}
    for role, name in _get_fitted_role_names(model).items():
        fitted_name = name if role in ID_ROLES else None
        query = role, role_options[role], files.names, fitted_name
        if role in required_roles or (role in optional_roles and has_role_column(*query)):
            with _add_header_hint_to_errors(files):
                role_columns[role] = find_role_column(*query)
    return role_columns


def _find_feedback_columns(files: TableFiles, *models: Recommender) -> dict[str, str]:
    """Return the outcome and quantity columns, as entries of `ColumnSelection.features`."""
    return {
        name: name
        for model in models
        for name in model.get_interaction_schema().list_feedback_columns(files.names)
    }


def _list_id_columns(role_columns: Mapping[str, str]) -> list[str]:
    return [name for role, name in role_columns.items() if role in ID_ROLES]


def _require_roles(
    files: TableFiles,
    columns: ColumnSelection,
    options: ReaderOptions,
    role_columns: Mapping[str, str],
    other_columns: Sequence[str] = (),
) -> None:
    """Require a value for every role but the basket, since an event may be in no basket."""
    required = [name for role, name in role_columns.items() if role != "basket"]
    require_complete_rows(
        files, columns, options, [*required, *other_columns], nullable_id=role_columns.get("basket")
    )


def _read_event_columns(
    files: TableFiles, columns: ColumnSelection, role_columns: Mapping[str, str]
) -> pa.Table:
    events = read_nonempty_columns(files, columns).X
    value_columns = [name for role, name in role_columns.items() if role in ("rating", "weight")]
    check_finite_numbers(files, events, value_columns)
    return events


def _count_ids(
    events: pa.Table, role_columns: Mapping[str, str], options: ReaderOptions
) -> dict[str, int]:
    """Return the number of distinct ids of each role that has ids."""
    id_counts = {}
    for role, name in role_columns.items():
        if role in ID_ROLES:
            ids = IdColumn.factorize(
                combine_chunks(events[name]), name, resolve_thread_count(options.n_jobs)
            )
            id_counts[role] = len(ids.values) - int(ids.is_missing.sum())
    return id_counts


@contextlib.contextmanager
def _add_header_hint_to_errors(files: TableFiles) -> Iterator[None]:
    """Add the path to an error, and a hint if no column has the name of any role."""
    with add_path_to_errors(files.paths[0]):
        try:
            yield
        except ValueError as error:
            if not files.has_header or has_any_role_column(files.names):
                raise
            raise ParameterError(
                t"{error}; if the first row is data, pass {Parameter('header', False)}"
            ) from None
