"""Adds the name of the offending argument to an error."""

from inshi._utils import Parameter, ParameterError


def prefix_error(error: TypeError | ValueError, argument: str | Parameter) -> Exception:
    """Return an error of the same kind, whose message starts with `argument`."""
    if isinstance(error, TypeError):
        return TypeError(f"{argument}: {error}")
    return ParameterError(t"{argument}: {error}")
