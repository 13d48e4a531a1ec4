"""The options that say how to parse data files, and which columns to use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from inshi._utils import Parameter, ParameterError

_TABLE_OPTIONS = ("separator", "decimal", "date_order", "header", "names", "skip_incomplete")


@dataclass(frozen=True, kw_only=True)
class ReaderOptions:
    """How to parse data files. Most attributes are parameters of `read_table` or `read_libffm`."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header: bool | None = None
    #: Comma-separated.
    names: str | None = None
    n_fields: int | None = None
    n_jobs: int | None = None
    #: Whether to skip the rows that lack a required value, instead of raising an error.
    skip_incomplete: bool | None = None
    #: Called when rows are skipped. Row numbers in later errors then differ from the file's.
    on_rows_skipped: Callable[[], None] | None = None

    @property
    def is_format_inferred(self) -> bool:
        """Whether every option that describes the files has its default."""
        are_set = (getattr(self, name) is not None for name in (*_TABLE_OPTIONS, "n_fields"))
        return self.encoding == "utf-8" and not any(are_set)

    def check_sparse_format(self, sparse_format: str) -> None:
        """Raise if an option is set that does not apply to "libsvm" or "libffm" text."""
        names = _TABLE_OPTIONS if sparse_format == "libffm" else (*_TABLE_OPTIONS, "n_fields")
        for name in names:
            if (value := getattr(self, name)) is not None:
                raise ParameterError(
                    t"{Parameter(name, value)} does not apply to {sparse_format} text"
                )


@dataclass(frozen=True)
class ColumnOptions:
    """The columns that the caller names for a supervised model. The others are inferred."""

    target: str | None = None
    weight: str | None = None
    #: Columns that are not features.
    ignore: Sequence[str] = ()
    #: Columns to read as categories, whatever their values look like.
    ids: Sequence[str] = ()
    #: For a survival model, whose `target` is the time.
    event: str | None = None
    #: The features that are instead arguments of `fit`, such as ``{"offset": "log_years"}``.
    fit_arguments: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not (self.target or self.weight or self.ignore or self.ids or self.fit_arguments)


@dataclass(frozen=True)
class RuleFiles:
    """The rules of `recommend`, with the path of a table for each that lists items."""

    allowed: str | None = None
    blocked: str | None = None
    groups: str | None = None
    max_per_group: int | None = None
    boost: str | None = None
    popularity_penalty: float = 0

    @property
    def paths(self) -> list[str]:
        return list(filter(None, (self.allowed, self.blocked, self.groups, self.boost)))
