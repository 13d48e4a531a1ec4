"""`inshi fit`"""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from inshi.cli._hyperparameters import ModelCommand
from inshi.cli._options import data_argument, pass_training_options
from inshi.cli._output import format_json
from inshi.jobs import FitOptions, TrainingOptions
from inshi.registry import list_command_names


@click.command(cls=ModelCommand)
@data_argument
@click.option("--out", required=True, type=click.Path(dir_okay=False), help="The model file.")
@click.option(
    "--model",
    type=click.Choice(list_command_names(), case_sensitive=False),
    metavar="NAME",
    is_eager=True,
    help=f"One of {', '.join(list_command_names())}. fm, the default, and ffm classify if the "
    "target has two values. With --help, it shows only that model's options, and their defaults.",
)
@click.option("--validation", "eval_set", metavar="FILE", help="Held-out rows, for early stopping.")
@click.option(
    "--warm-start",
    "init_model",
    metavar="MODEL",
    type=click.Path(exists=True, dir_okay=False),
    help="Update this model with DATA. New ids are added to it. Files that it was already trained "
    "on are skipped.",
)
@click.option("--allow-repeats", is_flag=True, help="With --warm-start, skip no file.")
@click.option(
    "--resume", is_flag=True, help="Resume from the checkpoint, if a killed fit left one."
)
@click.option("--checkpoint", metavar="FILE", help="The checkpoint. By default, OUT.checkpoint.")
@click.option(
    "--checkpoint-every",
    metavar="SECONDS",
    type=click.FloatRange(0),
    help="The interval between checkpoints. By default they take a thirtieth of the time.",
)
@click.option(
    "--stream/--no-stream",
    default=None,
    help="Keep the rows of fm or ffm on disk. By default, above 1 GB of text.",
)
@click.option(
    "--scratch",
    type=click.Path(exists=True, file_okay=False),
    help="The directory for streamed rows, or those that a cluster reads. By default, that of "
    "--out.",
)
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Train on this Dask cluster, whose workers can read DATA and --scratch.",
)
@click.option(
    "--no-save-history",
    "omit_history",
    is_flag=True,
    help="Omit from a recommender's file the items that each user interacted with.",
)
@click.option(
    "--save-dtype",
    type=click.Choice(["float32", "float16"]),
    help="How the file stores the factors. float16 halves their size. By default, float32.",
)
@click.option("--json", "as_json", is_flag=True, help="Write a summary to standard output.")
@pass_training_options
def fit(
    data_paths: Sequence[str], training: TrainingOptions, as_json: bool, **fit_options: Any
) -> None:
    """Train on DATA, and save the model. DATA is files or globs: CSV, TSV, Parquet, libsvm or
    libffm text, gzipped or not.

    Factorization machines and linear models predict --target from every other column. Recommenders
    read users, items, and ratings or times.
    """
    options = FitOptions(**fit_options)
    from inshi.jobs import fit_files, summarize_model

    model, row_count = fit_files(data_paths, options, training)
    is_shown = training.verbose and row_count > 0
    if not (as_json or is_shown):
        return
    summary = summarize_model(model)
    if as_json:
        click.echo(format_json({"out": options.out, "rows": row_count} | summary))
    if is_shown:
        if "encoder" in summary:
            click.echo(model.encoder_, err=True)
        _print_summary(summary, row_count, options.out)


def _print_summary(summary: Mapping[str, Any], row_count: int, path: str) -> None:
    solver = f" ({summary['solver']})" if "epoch" in summary["fit"] else ""
    line = f"Saved {summary['model']}{solver} of {row_count:,} rows to {path}"
    metrics = [f"{name.replace('_', ' ')} {value:.5g}" for name, value in summary["fit"].items()]
    click.echo(f"{line}: {', '.join(metrics)}" if metrics else line, err=True)
