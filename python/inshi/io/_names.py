"""Checks the column names of a table's files."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from inshi._utils import Parameter, ParameterError


def check_same_columns(names_by_path: Mapping[str, Collection[str]]) -> None:
    """Raise `ValueError` unless all files have the column names of the first, in any order."""
    first_path, first_names = next(iter(names_by_path.items()))
    for path, names in names_by_path.items():
        if differing := sorted(set(first_names).symmetric_difference(names)):
            raise ValueError(
                f"{path}: its columns differ from those of {first_path}: "
                f"only one of them has {differing[0]!r}"
            )


def check_distinct_names(names: Sequence[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ParameterError(
            t"more than one column is named {name!r}: rename one, or pass "
            t"{Parameter('names', 'a,b,...')}"
        )


def check_name_count(names: Sequence[str], column_count: int) -> None:
    if len(names) != column_count:
        raise ParameterError(
            t"there are {column_count} columns, but {Parameter('names', ','.join(names))} "
            t"gives {len(names)}"
        )
