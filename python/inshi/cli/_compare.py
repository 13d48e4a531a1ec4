"""`inshi compare`"""

from collections.abc import Sequence

import click

from inshi.cli._hyperparameters import ModelCommand, split_commas
from inshi.cli._options import (
    data_argument,
    output_options,
    pass_metric_options,
    pass_training_options,
)
from inshi.cli._output import write_records
from inshi.jobs import MetricOptions, TrainingOptions
from inshi.registry import list_command_names


@click.command(cls=ModelCommand)
@data_argument
@click.option(
    "--model",
    "--models",
    "model",
    metavar="NAME",
    multiple=True,
    is_eager=True,
    callback=split_commas,
    help=f"Required, and repeatable: {', '.join(list_command_names())}. Each gets the options "
    "that it takes.",
)
@click.option(
    "--test",
    metavar="FILE",
    help="The held-out rows. By default a fifth of DATA: the latest, or at random.",
)
@click.option(
    "--folds",
    type=click.IntRange(1),
    help="For recommenders, instead of --test: hold out each of this many latest periods in turn.",
)
@click.option(
    "--recommendations",
    "recommendation_paths",
    metavar="FILE",
    multiple=True,
    help="Repeatable: a table of user, item and rank from any system, to compare on --test too.",
)
@pass_metric_options
@output_options
@pass_training_options
def compare(
    data_paths: Sequence[str],
    model: Sequence[str],
    test: str | None,
    folds: int | None,
    recommendation_paths: Sequence[str],
    metric_options: MetricOptions,
    training: TrainingOptions,
    out: str | None,
    as_json: bool,
) -> None:
    """Fit several models on one split of DATA, and evaluate them beside simple baselines.

    They are all recommenders, or all predict a target. The first metric decides which one wins,
    by paired differences with 95% confidence intervals.
    """
    if not model:  # click's own check of an eager option would precede --help
        raise click.UsageError("Missing option '--model'.")
    from inshi.io import check_output_path, expand_paths
    from inshi.jobs import compare_files

    input_paths = [*data_paths, *filter(None, [test]), *recommendation_paths]
    check_output_path(out, expand_paths([*input_paths, *metric_options.list_rule_paths()]))
    model_names = [name.lower() for name in model]
    comparison = compare_files(
        model_names,
        data_paths,
        test,
        metric_options,
        training,
        folds=folds,
        recommendation_paths=recommendation_paths,
    )
    if out or as_json:
        write_records(comparison.to_records(), out, as_json)
    else:
        click.echo(repr(comparison))
