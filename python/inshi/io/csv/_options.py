"""The options for reading delimited text."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from inshi._utils import Parameter, ParameterError
from inshi.data import DATE_ORDERS

DECIMAL_MARKS = (".", ",")


@dataclass(frozen=True)
class CsvOptions:
    """The validated options of `read_table`. None leaves an option to be inferred."""

    header: bool | None
    names: Sequence[str] | None
    separator: str | None
    encoding: str
    decimal: str | None
    date_order: str | None

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            encoding = Parameter("encoding", self.encoding)
            raise ParameterError(t"{encoding} is not a text encoding") from None
        if self.separator and not set(self.separator).isdisjoint('"\r\n\0'):
            separator = Parameter("separator", self.separator)
            raise ParameterError(t"{separator} contains a quote, a line break or a NUL")
        for option, choices in (
            (Parameter("decimal", self.decimal), DECIMAL_MARKS),
            (Parameter("date_order", self.date_order), DATE_ORDERS),
        ):
            if option.value not in (None, *choices):
                raise ParameterError(t"{option} is not one of {choices}")
