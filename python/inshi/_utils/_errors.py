"""Errors that carry the parameters they mention, so that each interface can spell them its way."""

from collections.abc import Callable
from dataclasses import dataclass
from string.templatelib import Template, convert
from typing import Any, Self


@dataclass(frozen=True)
class Parameter:
    """A reference to a parameter in a message, with the value to suggest or report, if any."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


class ParameterError(ValueError):
    """A `ValueError` whose message mentions parameters.

    Parameters
    ----------
    *parts : Template, str or Parameter
        They are concatenated. A template's `Parameter` values stay data, as do those of a
        `ParameterError` in it: ``t"{path}: pass {Parameter('encoding', 'latin-1')}"``.
    """

    def __init__(self, *parts: Template | str | Parameter) -> None:
        self.parts = tuple(flat for part in parts for flat in _flatten_part(part))
        super().__init__(self.format_message(str))

    def format_message(self, format_parameter: Callable[[Parameter], str]) -> str:
        """Return the message, with each parameter spelled by `format_parameter`."""
        return "".join(
            part if isinstance(part, str) else format_parameter(part) for part in self.parts
        )

    def __reduce__(self) -> tuple[type[Self], tuple[str | Parameter, ...]]:
        return type(self), self.parts


def _flatten_part(part: Template | str | Parameter) -> list[str | Parameter]:
    if not isinstance(part, Template):
        return [part]
    parts: list[str | Parameter] = []
    for item in part:
        if isinstance(item, str):
            parts.append(item)
        elif isinstance(item.value, ParameterError):
            parts.extend(item.value.parts)
        elif isinstance(item.value, Template | Parameter):
            parts.extend(_flatten_part(item.value))
        else:
            parts.append(format(convert(item.value, item.conversion), item.format_spec))
    return parts
