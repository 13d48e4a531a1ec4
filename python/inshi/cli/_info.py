"""`inshi info`"""

from typing import Any

import click

from inshi.cli._options import model_argument
from inshi.cli._output import format_json

_MAX_LIST_LENGTH = 10


@click.command()
@model_argument
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
def info(model_path: str, as_json: bool) -> None:
    """Describe a saved MODEL: its type, size, columns, options and fit."""
    from inshi.jobs import summarize_file

    summary = summarize_file(model_path)
    if as_json:
        click.echo(format_json(summary))
        return
    if summary.get("holds_histories"):
        summary["holds_histories"] = (
            "yes: the file lists each user's history of items, and any attributes"
        )
    coefficients = summary.get("coefficients", {})
    if len(coefficients) > _MAX_LIST_LENGTH:
        summary["coefficients"] = [
            f"{name}={_format_value(value)}" for name, value in coefficients.items() if value != 0
        ]
    label_width = max(map(len, summary)) + 2
    for name, value in summary.items():
        lines = value if name == "encoder" else [_format_value(value)]
        label = name.replace("_", " ")
        for line in filter(None, lines):
            click.echo(f"{label:<{label_width}}{line}")
            label = ""


def _format_value(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return ", ".join(f"{name}={_format_value(item)}" for name, item in value.items())
    if isinstance(value, list):
        text = ", ".join(map(_format_value, value[:_MAX_LIST_LENGTH]))
        return f"{text}, …" if len(value) > _MAX_LIST_LENGTH else text
    return f"{value:.6g}" if isinstance(value, float) else str(value)
