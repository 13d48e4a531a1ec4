"""The `inshi` command: it parses arguments, calls `inshi.jobs`, and formats the results.

A subcommand's module is imported only when it runs, and imports the library only in its callback,
so that help and usage errors do not wait for NumPy and scikit-learn.
"""

import importlib
from pathlib import Path
from typing import Any, cast

import click

from inshi import _core
from inshi.cli._process import configure_process

_COMMAND_SUMMARIES = {
    "fit": "Train a model on files, and save it.",
    "predict": "Score each row of a file.",
    "recommend": "List the top items for users.",
    "evaluate": "Evaluate a saved model on held-out rows.",
    "compare": "Fit several models on one split, and evaluate them.",
    "info": "Describe a saved model.",
    "export": "Write a saved model as ONNX.",
    "libfm": "Run with libFM's flags, log and files.",
    "demo": "Train on MovieLens ratings, and recommend films.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMAND_SUMMARIES)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMAND_SUMMARIES.items()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMAND_SUMMARIES:
            return None
        module = importlib.import_module(f"{__name__}._{cmd_name}")
        return cast(click.Command, getattr(module, cmd_name))

    def invoke(self, ctx: click.Context) -> Any:
        from inshi.cli._messages import report_messages

        with report_messages(ctx):
            return super().invoke(ctx)


def _print_cmake_directory(ctx: click.Context, _option: click.Parameter, is_set: bool) -> None:
    if is_set and not ctx.resilient_parsing:
        click.echo(Path(_core.__file__).parent / "lib" / "cmake" / "inshi")
        ctx.exit()


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="inshi")
@click.option(
    "--cmake-dir",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_cmake_directory,
    help="Show the directory in which CMake finds the C++ library, and exit.",
)
def main() -> None:
    """Train factorization machines, recommenders and linear models on files, and use them.

    Results go to standard output and progress to standard error. Any failure exits with a non-zero
    status.
    """


def run() -> None:
    """The console script: `main`, in a process that runs nothing else."""
    with configure_process():
        main(prog_name="inshi")
