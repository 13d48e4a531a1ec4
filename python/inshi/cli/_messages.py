"""Shows the library's log records and errors on standard error, with parameters as flags."""

import contextlib
import copy
import errno
import functools
import logging
import os
import shlex
from collections.abc import Iterator
from typing import cast

import click

from inshi._utils import Parameter, ParameterError
from inshi.registry import HYPERPARAMETERS, MODEL_SPECS

_logger = logging.getLogger("inshi")

_ROWS_SKIPPED_KEY = "inshi.rows_skipped"
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)


class _StandardErrorHandler(logging.Handler):
    """Prints each record, and spells any `Parameter` among its arguments as a flag."""

    def __init__(self, ctx: click.Context) -> None:
        super().__init__()
        self._ctx = ctx

    def emit(self, record: logging.LogRecord) -> None:
        record = copy.copy(record)
        record.args = tuple(
            _format_parameter(self._ctx, value) if isinstance(value, Parameter) else value
            for value in record.args or ()
        )
        click.echo(record.getMessage(), err=True)


@contextlib.contextmanager
def report_messages(ctx: click.Context) -> Iterator[None]:
    """Print log records, and turn errors into short messages. `ctx` is the group's context."""
    handler = _StandardErrorHandler(ctx)
    previous_level = _logger.level
    _logger.addHandler(handler)
    _logger.setLevel(logging.INFO)
    try:
        yield
    except BrokenPipeError:  # click exits quietly, as `inshi predict | head` should
        raise
    except OSError as error:
        raise click.ClickException(_format_os_error(ctx, error)) from error
    except (ValueError, TypeError, MemoryError, ImportError) as error:
        message = str(error) or "there is not enough memory"
        if isinstance(error, ParameterError):
            message = error.format_message(functools.partial(_format_parameter, ctx))
        if _ROWS_SKIPPED_KEY in ctx.meta and isinstance(error, ValueError):
            message += " (row numbers do not count the incomplete rows)"
        raise click.ClickException(message) from error
    finally:
        _logger.removeHandler(handler)
        _logger.setLevel(previous_level)


def hide_progress_messages() -> None:
    """Show only warnings for the rest of the command."""
    _logger.setLevel(logging.WARNING)


def record_skipped_rows() -> None:
    """Make a later error say that its row numbers differ from the file's."""
    click.get_current_context().meta[_ROWS_SKIPPED_KEY] = True


def format_flag(parameter_name: str) -> str:
    return "--" + parameter_name.replace("_", "-")


def _list_options(ctx: click.Context) -> list[click.Option]:
    """Return the options of the subcommand that was invoked."""
    command = cast(click.Group, ctx.command).get_command(ctx, ctx.invoked_subcommand or "")
    parameters = command.params if command else []
    return [parameter for parameter in parameters if isinstance(parameter, click.Option)]


def _format_os_error(ctx: click.Context, error: OSError) -> str:
    if not (error.filename and error.strerror):
        return str(error)
    message = f"{error.filename}: {error.strerror}"
    # A write error names a directory only if it is of a scratch file, which has no name.
    if error.errno not in _WRITE_ERRORS or not os.path.isdir(error.filename):
        return message
    has_scratch_option = any(option.name == "scratch" for option in _list_options(ctx))
    remedy = "pass --scratch with" if has_scratch_option else "set TMPDIR to"
    return f"{message}: {remedy} another directory for the scratch files"


def _format_parameter(ctx: click.Context, parameter: Parameter) -> str:
    """Spell `parameter` as its flag, or as in Python if no command has one for it."""
    flag = format_flag(parameter.name)
    options = _list_options(ctx)
    option = next(
        (item for item in options if flag in item.opts or item.name == parameter.name), None
    )
    if option is None:
        # Every command may mention a parameter of the model, which `inshi fit` sets.
        is_role = any(parameter.name in spec.roles for spec in MODEL_SPECS)
        if not (is_role or parameter.name in HYPERPARAMETERS):
            return str(parameter)
    elif option.secondary_opts and parameter.value is False:
        return option.secondary_opts[0]
    elif option.is_flag:
        return option.opts[0]
    elif flag not in option.opts:
        flag = option.opts[0]
    return flag if parameter.value is ... else f"{flag} {_format_value(parameter.value)}"


def _format_value(value: object) -> str:
    """Spell `value` as a shell argument that its flag would parse back."""
    if value is None or isinstance(value, bool):
        return str(value).lower()
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return "','" if text == "," else shlex.quote(text)  # a bare comma would read as punctuation
