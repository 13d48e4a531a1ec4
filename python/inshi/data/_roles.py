"""Infers the role of each column of a table: user, item, rating, time, target, outcome and so on.

A role is found by the column's name or, in a table with no header, by its position. Roles that
come from positions are then checked against the values. A role's *option* is the value of the
parameter that names its column, such as ``user="customer"``; its default is the role itself.
"""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from inshi._utils import Parameter, ParameterError
from inshi.data._names import (
    TYPE_SUFFIX,
    find_column,
    format_names,
    has_default_names,
    make_default_names,
    match_column,
    normalize_name,
)
from inshi.data._patterns import DATE_PATTERN, NUMBER_PATTERN

#: The parameters of recommenders that name a column.
ROLES = ("user", "item", "rating", "weight", "time", "tag", "basket")
ID_ROLES = ("user", "item", "tag", "basket")
#: The time option of a model that reads times only if the events have them.
AUTO_TIME = "auto"


def _combine_words(prefixes: str, suffixes: str) -> set[str]:
    return {prefix + suffix for prefix in prefixes.split() for suffix in suffixes.split()}


def _add_id_suffix(words: str) -> set[str]:
    return {*words.split(), *_combine_words(words, "id")}


#: The normalized names that commonly stand for each role.
_SYNONYMS = {
    "user": _add_id_suffix("user u customer client member visitor account reviewer"),
    "item": _add_id_suffix("item i movie film product artist song track book article game video")
    | {"business", "businessid", "asin", "isbn", "sku"},
    "time": {"time", "timestamp", "date", "datetime", "createdat", "eventtime"},
    "tag": {"tag", "tagid", "tags", "tagname", "keyword"},
    "rating": {"rating", "ratings", "stars", "score", "bookrating", "overall"},
}
#: Names in e-commerce exports, in groups of decreasing confidence. A fitted model accepts none of
#: them for its own column: a customer's email is not that customer's id.
_EXPORT_SYNONYMS = {
    "user": [
        _combine_words("user customer client", "number no code"),
        _combine_words("user customer client billing", "email") | {"email"},
    ],
    "item": [
        _combine_words("item lineitem product article stock", "sku code number no"),
        _combine_words("item lineitem product article", "name title"),
    ],
    "time": [
        _combine_words("order purchase invoice transaction event", "date time datetime timestamp")
        | _combine_words("ordered purchased", "at")
    ],
}
_BASKET_NAMES = ("basket", "cart", "order", "invoice", "transaction", "session")
_TARGET_NAMES = ("target", "label", "rating", "click", "clicked", "y")
_ID_NAME = re.compile(
    r"(?i:^(user|item|[ui]id)$|(^|[\W_])id$|^(user|item|movie|product|customer)id$)|[a-z]I[dD]$"
)
_TIME_SUFFIX = re.compile(r"(?i:[\W_](date|timestamp|at)$)|[a-z](Date|Timestamp)$")
#: What R, readr and pandas call a column of row labels that had no name.
_ROW_LABEL_NAME = re.compile(r"(?i:row[._ ]?names?)|\.\.\.1|Unnamed: 0(\.\d+)*|__index_level_\d+__")
#: Narrower than `_SYNONYMS`, since a word such as "book" or "film" may be a value in a first row.
_HEADER_NAME = re.compile(
    r"(?i:(user|item|movie|product|customer|tag)?[ _]?(id|name)?|rating|label|target|title|date"
    r"|time|timestamp)|.+([ _](?i:id)|[a-z]I[dD])"
)
#: The values alone cannot distinguish an outcome from another flag, such as `is_mobile`.
_OUTCOME_NAME = re.compile(
    r"(is|has|was|did)?"
    r"(label|target|y|outcome|response|reward|feedback|rating|positive|relevant|relevance"
    r"|interaction|interacted|engaged|click(s|ed)?|purchase[sd]?|buy|bought|ordered|booked"
    r"|conversions?|converted|liked?|watched|viewed|played|listened|installed|chosen|accepted)"
    r"(flag|label)?"
)
_QUANTITY_NAME = re.compile(r"(line|item|lineitem|order|product)?(quantity|qty)(ordered|sold)?")

#: Position gives a role to four columns. In a wider file, most columns would be ignored.
_MAX_POSITIONAL_COLUMNS = 8
#: With fewer rows, a file of events may have one row for each user by coincidence.
_MIN_ROWS_FOR_REPEATS = 32
#: The number of levels of a rating scale from 0 to 10.
_MAX_RATING_LEVELS = 11
_UNIX_TIME = r"1\d{9}(\d{3})?|[7-9]\d{8}"
#: Two or more tokens, each with a digit.
_ID_LIST = r"[\[(]?{0}([\s,;|]+{0})+[\])]?".format(r"(?=[-\w.:']*\d)[-\w.:']++")
_NAMES_REMEDY = (
    t"pass {Parameter('names', 'a,b,...')} to name each column, with 'user' and 'item' among them"
)


# Roles by name


def _match_role_columns(
    role: str, option: str | int, names: Sequence[str], fitted_name: str | None
) -> list[str]:
    """Return the columns that match the first applicable rule, from the strictest on."""
    requested = [str(option)] if fitted_name is None else [fitted_name, str(option)]
    for name in requested:
        if name in names:
            return [name]
    candidate_groups = [{normalize_name(name)} for name in requested]
    if option == role or fitted_name is not None:
        candidate_groups += [{role, f"{role}id"}, _SYNONYMS.get(role, set())]
    if option == role and fitted_name is None:
        candidate_groups += _EXPORT_SYNONYMS.get(role, [])
    for candidates in candidate_groups:
        if matches := [name for name in names if normalize_name(name) in candidates]:
            return matches
    return []


def has_role_column(
    role: str, option: str | int, names: Sequence[str], fitted_name: str | None = None
) -> bool:
    """Return whether at least one column matches, by the rules of `find_role_column`."""
    return bool(_match_role_columns(role, option, names, fitted_name))


def has_any_role_column(names: Sequence[str]) -> bool:
    """Return whether any of `names` is a recognized name of any role."""
    return any(has_role_column(role, role, names) for role in ROLES)


def find_role_column(
    role: str, option: str | int, names: Sequence[str], fitted_name: str | None = None
) -> str:
    """Return the name of the column that has `role`.

    Parameters
    ----------
    role : str
        One of `ROLES`.
    option : str or int
        The requested column. If it is `role` itself, synonyms of the role match too.
    names : sequence of str
        The table's column names.
    fitted_name : str, optional
        The role's column during `fit`. It matches first, and synonyms match whatever `option` is.
    """
    matches = _match_role_columns(role, option, names, fitted_name)
    if len(matches) == 1:
        return matches[0]
    remedy = t"name it with {Parameter(role, 'COLUMN')}"
    if matches:
        raise ParameterError(t"the {role} column could be any of {matches}: {remedy}")
    message = f"there is no {role} column {fitted_name or str(option)!r} among {list(names)}"
    if option == role and fitted_name is None:
        raise ParameterError(t"{message}: {remedy}")
    raise ValueError(message)


def find_target_column(requested: str | None, names: Sequence[str]) -> str:
    """Return the `requested` column, or else the only one with a conventional target name."""
    if requested is not None:
        return find_column(requested, names)
    matches = [name for target in _TARGET_NAMES if (name := match_column(target, names))]
    if len(matches) != 1:
        raise ParameterError(
            t"pass {Parameter('target')} to say which to predict of {format_names(names)}"
        )
    return matches[0]


def resolve_time_option(option: str | int | None, names: Sequence[str]) -> str | int | None:
    """Replace `AUTO_TIME` with ``"time"`` if a column has such a name, or else with None."""
    if option != AUTO_TIME:
        return option
    return "time" if has_role_column("time", "time", names) else None


def find_time_columns(
    option: str | int, names: Sequence[str], has_time_type: Callable[[str], bool]
) -> list[str]:
    """Return the column with the time role, or else all that have a time's suffix or type."""
    if has_role_column("time", option, names):
        return [find_role_column("time", option, names)]
    return [name for name in names if _TIME_SUFFIX.search(name) or has_time_type(name)]


def find_key_column(role: str, option: str | int, names: Sequence[str]) -> str:
    """Return the column of ids in a table of user or item attributes."""
    if has_default_names(names) or normalize_name(names[0]) == "id":
        return names[0]
    return find_role_column(role, option, names)


def list_basket_options(option: str | int | None) -> list[str | int]:
    """Return the names to try in turn for the column of basket ids. `option` is a model's own."""
    names = [name + suffix for name in _BASKET_NAMES for suffix in ("", "_id")]
    return [*([] if option is None else [option]), *names]


def find_row_label_columns(names: Sequence[str]) -> set[str]:
    """Return the columns that hold pandas' unnamed index or R's row names."""
    labels = set(filter(_ROW_LABEL_NAME.fullmatch, names))
    if names[0] == "column0" and not has_default_names(names):
        labels.add(names[0])
    return labels


class FeedbackColumns(NamedTuple):
    """Columns named like outcomes and quantities. Their values decide whether they are used."""

    outcomes: tuple[str, ...] = ()
    quantities: tuple[str, ...] = ()


@functools.lru_cache(maxsize=64)
def match_feedback_columns(names: tuple[str, ...], ignored: tuple[str, ...]) -> FeedbackColumns:
    """Return the outcome and quantity columns among `names`, except the `ignored` ones."""
    excluded = set(map(normalize_name, ignored))
    candidates = [name for name in names if normalize_name(name) not in excluded]
    return FeedbackColumns(
        tuple(name for name in candidates if _OUTCOME_NAME.fullmatch(normalize_name(name))),
        tuple(name for name in candidates if _QUANTITY_NAME.fullmatch(normalize_name(name))),
    )


def is_time_name(name: str) -> bool:
    """Return whether `name` suggests the time of an event, as "timestamp" and "paid_at" do."""
    return has_role_column("time", "time", [name]) or bool(_TIME_SUFFIX.search(name))


def is_id_name(name: str) -> bool:
    """Return whether a column of this name holds ids, even if its values are numbers."""
    name = name.strip()
    if name.endswith(":token") or _ROW_LABEL_NAME.fullmatch(name):
        return True
    return _ID_NAME.search(TYPE_SUFFIX.sub("", name)) is not None


def is_header_name(cell: str) -> bool:
    """Return whether a cell of a first row is a conventional column name."""
    return bool(_HEADER_NAME.fullmatch(cell) or TYPE_SUFFIX.search(cell))


def is_id_list_header(cell: str, role: str, fitted_name: str) -> bool:
    """Return whether the first cell of a one-column file of ids is a header, and not an id."""
    plural_names = ("id", "ids", f"{role}s", f"{role}ids")
    return has_role_column(role, role, [cell], fitted_name) or normalize_name(cell) in plural_names


# Roles by position


def assign_positional_names(options: Mapping[str, str], column_count: int) -> list[str]:
    """Return names for the columns of a headerless table of events.

    The order is that of MovieLens: user, item, rating and time. `options` has the option of each
    role that the model reads. A role whose option is a name such as ``column2`` keeps that column.
    """
    if column_count == 3 and "time" in options:
        roles = ["user", "item", "time"]
    else:
        third = next((role for role in ("tag", "rating", "weight") if role in options), "rating")
        roles = ["user", "item", third, "time"]
    names = make_default_names(column_count)
    for index, role in enumerate(roles[:column_count]):
        if names[index] not in options.values() and options.get(role) not in names:
            names[index] = options.get(role, role)
    return names


def check_positional_roles(
    columns: Mapping[str, str],
    names: Sequence[str],
    read_sample: Callable[[str], list[str]],
    separator: str | None,
) -> None:
    """Reject a headerless table whose first rows do not fit the roles of their positions.

    Parameters
    ----------
    columns : mapping
        The column of each role. Those that the user chose, as ``column2``, are not checked.
    names : sequence of str
        The result of `assign_positional_names`.
    read_sample : callable
        Returns the non-empty cells of a column in the first rows.
    separator : str or None
        The file's separator.
    """
    columns = {role: name for role, name in columns.items() if not re.fullmatch(r"column\d+", name)}
    if "user" in columns and "item" in columns and len(names) > _MAX_POSITIONAL_COLUMNS:
        raise ParameterError(
            t"it has no header and {len(names)} columns, too many to be user, item, rating and "
            t"time: write one row for each user and item, or pass {Parameter('user', 'column0')} "
            t"{Parameter('item', 'column1')} with the right columns"
        )
    for role, name in columns.items():
        cells = read_sample(name)
        if cells and (content := _describe_implausible_cells(role, cells, separator)):
            raise ParameterError(
                t"it has no header, so column{names.index(name)} would be the {role}, but it "
                t"holds {content}, such as {cells[0][:40]!r}: {_NAMES_REMEDY}, and "
                t"{Parameter('separator')} if its cells are split wrongly"
            )


def _describe_implausible_cells(
    role: str, cells: Sequence[str], separator: str | None
) -> str | None:
    """Return what `cells` hold instead of values of `role`, or None if they are plausible."""

    def compute_match_fraction(pattern: str) -> float:
        return sum(re.fullmatch(pattern, cell) is not None for cell in cells) / len(cells)

    if role == "time":
        return None
    if compute_match_fraction(DATE_PATTERN) == 1:
        return "dates"
    if role == "rating" and compute_match_fraction(_UNIX_TIME) == 1:
        return "Unix times"
    if role not in ID_ROLES or role == "tag":  # a tag is free text
        return None
    if (
        compute_match_fraction(NUMBER_PATTERN) == 1
        and compute_match_fraction(r".*\.\d*[1-9].*") > 0
    ):
        return "fractions"
    if separator == "|" and _has_namespaces(cells):
        return "Vowpal Wabbit features"
    has_other_separator = separator == "\t" and compute_match_fraction(r"\S+( +\S+)+ +[-\d.]+") == 1
    if has_other_separator or compute_match_fraction(_ID_LIST) > 0.5:
        return "several values"
    return None


def _has_namespaces(cells: Sequence[str]) -> bool:
    """Return whether every cell is one namespace and its features, or has `name:value` features."""
    token_lists = [cell.split() for cell in cells]
    first_tokens = {tokens[0] for tokens in token_lists}
    has_namespace = len(first_tokens) == 1 and min(map(len, token_lists)) > 1
    return has_namespace or all(re.search(r"\w:[-.\d]", cell) for cell in cells)


def check_positional_time(
    columns: Mapping[str, str], names: Sequence[str], count_distinct: Callable[[str], int]
) -> None:
    """Reject a headerless table whose third and last column has too few values to be times."""
    is_time_inferred = len(names) == 3 and columns.get("time") == "time"
    if is_time_inferred and count_distinct("time") <= _MAX_RATING_LEVELS:
        raise ParameterError(
            t"its third column could be ratings or times: pass "
            t"{Parameter('names', 'user,item,time')}, or {Parameter('time', 'none')} for the "
            t"order of the rows"
        )


def check_positional_counts(
    first_row: Sequence[str], id_counts: Mapping[str, int], row_count: int
) -> None:
    """Reject a headerless table whose first column is row numbers, or whose first row is counts.

    `id_counts` has the number of distinct ids of each role, `first_row` included.
    """
    if id_counts["user"] == row_count >= _MIN_ROWS_FOR_REPEATS:
        raise ParameterError(
            t"it has no header, so column0 would be the user, but its {row_count:,} values all "
            t"differ, as row numbers do: {_NAMES_REMEDY}"
        )
    if len(first_row) != 3 or not all(map(str.isdecimal, first_row)):
        return
    user_count, item_count, event_count = map(int, first_row)
    if (
        event_count == row_count - 1 >= _MIN_ROWS_FOR_REPEATS
        and user_count >= id_counts["user"] - 1
        and item_count >= id_counts.get("item", 0) - 1
    ):
        raise ParameterError(
            t"its first row, {' '.join(first_row)!r}, counts the users, items and rows below it: "
            t"remove that line or, if it is an event, {_NAMES_REMEDY}"
        )
