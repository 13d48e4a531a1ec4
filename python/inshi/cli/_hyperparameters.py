"""A flag for each hyperparameter in the registry. The estimators validate the values."""

import json
from collections.abc import Callable
from typing import Any

import click

from inshi.cli._messages import format_flag
from inshi.registry import COMMAND_DEFAULTS, HYPERPARAMETERS, MODEL_SPECS, ModelSpec, Task

_ROLES = {role for spec in MODEL_SPECS for role in spec.roles}


class ModelCommand(click.Command):
    """A command whose help shows only the hyperparameters of the models that --model names."""

    def get_help_option(self, ctx: click.Context) -> click.Option | None:
        option = super().get_help_option(ctx)
        if option is not None:
            option.is_eager = False  # so that --model, which is eager, is processed first
        return option


class _HyperparameterOption(click.Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        record = super().get_help_record(ctx)
        specs = _get_selected_specs(ctx)
        if record is None or not specs:
            return record
        all_defaults = [spec.get_defaults() for spec in specs]
        values = {
            str((defaults | COMMAND_DEFAULTS)[self.name])
            for defaults in all_defaults
            if self.name in defaults
        }
        if self.name == "time" and any(spec.task is Task.SURVIVAL for spec in specs):
            return record
        if not values:
            return None
        if len(values) > 1 or values == {"None"}:
            return record
        usage, description = record
        return usage, f"{description}  [default: {values.pop()}]"


class _ValueType(click.ParamType):  # type: ignore[type-arg]
    """A number, true, false, none, JSON, a comma-separated list, or else a string."""

    name = "value"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        keyword = value.lower().replace("none", "null")
        for parse, text in (
            (int, value),
            (float, value),
            (json.loads, value),
            (json.loads, keyword),
        ):
            try:
                return _convert_integer_keys(parse(text))
            except ValueError:
                continue
        if "," in value:
            return [self.convert(part, param, ctx) for part in value.split(",")]
        return value


def split_commas(
    _ctx: click.Context, _option: click.Parameter, values: tuple[str, ...]
) -> list[str]:
    """The callback of an option that may be repeated, or take a comma-separated list."""
    return [part.strip() for value in values for part in value.split(",")]


def add_hyperparameter_options[Command: Callable[..., Any]](command: Command) -> Command:
    for name, description in reversed(HYPERPARAMETERS.items()):
        settings: dict[str, Any] = {"type": _ValueType()}
        if name == "context":
            settings = {"metavar": "COLUMN", "multiple": True, "callback": split_commas}
        elif name in _ROLES or name == "dislike":
            settings = {"metavar": "COLUMN"}
        add_option = click.option(
            format_flag(name), name, cls=_HyperparameterOption, help=description, **settings
        )
        command = add_option(command)
    return command


def pop_hyperparameters(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove every hyperparameter from a command's `arguments`, and return those that were set."""
    ctx = click.get_current_context()
    hyperparameters = {}
    for name in HYPERPARAMETERS:
        value = arguments.pop(name)
        if ctx.get_parameter_source(name) is click.ParameterSource.COMMANDLINE:
            hyperparameters[name] = None if name == "time" and value.lower() == "none" else value
    return hyperparameters


def _get_selected_specs(ctx: click.Context) -> list[ModelSpec]:
    names = ctx.params.get("model") or ()
    names = {names} if isinstance(names, str) else {name.lower() for name in names}
    return [spec for spec in MODEL_SPECS if names & {spec.command_name, spec.group_name}]


def _convert_integer_keys(value: Any) -> Any:
    """JSON's keys are strings, but class labels and group numbers are often integers."""
    if isinstance(value, dict) and all(key.removeprefix("-").isdecimal() for key in value):
        return {int(key): item for key, item in value.items()}
    return value
