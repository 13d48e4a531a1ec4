"""The arguments and options that several commands have.

A decorator named `pass_*` adds a group of options, and passes them to the command as one object.
"""

import dataclasses
import functools
import sys
from collections.abc import Callable
from typing import Any

import click

from inshi.cli._hyperparameters import add_hyperparameter_options, pop_hyperparameters, split_commas
from inshi.cli._messages import hide_progress_messages, record_skipped_rows
from inshi.cli._rule_options import pass_rule_files
from inshi.ingestion import ReaderOptions
from inshi.jobs import MetricOptions, TrainingOptions

type _Callback = Callable[..., None]


def combine_decorators(*decorators: Callable[[Any], Any]) -> Callable[[_Callback], _Callback]:
    def decorate(command: _Callback) -> _Callback:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _pop_fields(options_class: type, arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove from `arguments` those that are fields of a dataclass, and return them."""
    names = [field.name for field in dataclasses.fields(options_class)]
    return {name: arguments.pop(name) for name in names if name in arguments}


model_argument = click.argument(
    "model_path", metavar="MODEL", type=click.Path(exists=True, dir_okay=False)
)
data_argument = click.argument("data_paths", metavar="DATA...", nargs=-1, required=True)

output_options = combine_decorators(
    click.option(
        "--out",
        type=click.Path(dir_okay=False),
        callback=lambda ctx, option, path: None if path == "-" else path,
        help="Write to this file, and not to standard output: .parquet, .json, .tsv, or else CSV.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Write JSON."),
)

exclude_seen_option = click.option(
    "--exclude-seen/--include-seen",
    default=None,
    help="Whether to exclude the items that a user has interacted with. By default they are "
    "excluded, unless interactions repeat.",
)

event_option = click.option(
    "--event",
    metavar="COLUMN",
    help="For cox: 1 where the time ended in an event, and 0 where it was censored. By default, "
    "the column named event or status.",
)

target_options = combine_decorators(
    click.option(
        "--target",
        "--rating",
        metavar="COLUMN",
        help="The column to predict. By default, the one named target, label, rating, click or y.",
    ),
    click.option(
        "--weight",
        metavar="COLUMN",
        help="The column of sample weights; for implicit-als, of amounts such as play counts.",
    ),
    click.option(
        "--skip-incomplete",
        is_flag=True,
        default=None,
        help="Skip, and count, the rows with no target, weight, user or item, or with a missing "
        "value in a linear model's columns. By default the last is imputed, and the others are "
        "an error.",
    ),
)


def pass_reader_options(command: _Callback) -> _Callback:
    """Pass `reader`, a `ReaderOptions`."""

    @click.option("--encoding", default="utf-8", show_default=True, help="A table's text encoding.")
    @click.option("--separator", help="A table's cell separator. By default it is detected.")
    @click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, for numbers like 1,234."
    )
    @click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"]),
        help="The order of day, month and year, for dates like 03/04/24.",
    )
    @click.option(
        "--header/--no-header",
        default=None,
        help="Whether the first row has column names. By default it does, unless it looks like "
        "data.",
    )
    @click.option("--names", metavar="A,B,…", help="Names for a table's columns, in their order.")
    @click.option(
        "--n-fields",
        type=int,
        help="The number of fields, for a libffm file in which each field has its own indices.",
    )
    @click.option(
        "--n-jobs", type=int, help="The number of threads. By default, one for each available core."
    )
    @functools.wraps(command)
    def call_command(**arguments: Any) -> None:
        fields = _pop_fields(ReaderOptions, arguments)
        command(reader=ReaderOptions(**fields, on_rows_skipped=record_skipped_rows), **arguments)

    return call_command


def pass_training_options(command: _Callback) -> _Callback:
    """Pass `training`, a `TrainingOptions` that includes the reader options and hyperparameters."""

    @target_options
    @click.option("--offset", metavar="COLUMN", help="A column that is added to the score.")
    @click.option(
        "--exposure",
        metavar="COLUMN",
        help="For poisson, gamma and tweedie: a column, such as years, that multiplies the mean.",
    )
    @event_option
    @click.option(
        "--strata", metavar="COLUMN", help="For cox: strata with their own baseline hazards."
    )
    @click.option(
        "--user", metavar="COLUMN", help="The column of user ids. By default it is inferred."
    )
    @click.option(
        "--item", metavar="COLUMN", help="The column of item ids. By default it is inferred."
    )
    @click.option(
        "--ignore",
        metavar="COLUMN",
        multiple=True,
        callback=split_commas,
        help="Columns that are not features.",
    )
    @click.option(
        "--ids",
        metavar="COLUMN",
        multiple=True,
        callback=split_commas,
        help="Columns to read as categories, whatever their values look like.",
    )
    @click.option(
        "--user-features", metavar="FILE", help="A recommender's table of user attributes."
    )
    @click.option(
        "--item-features", metavar="FILE", help="A recommender's table of item attributes."
    )
    @click.option(
        "--seed",
        "--random-state",
        "random_state",
        type=int,
        default=0,
        show_default=True,
        help="The random seed. The same seed gives the same model.",
    )
    @click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
    @pass_reader_options
    @add_hyperparameter_options
    @functools.wraps(command)
    def call_command(quiet: bool, **arguments: Any) -> None:
        verbose: bool | str = "auto" if sys.stderr.isatty() else "log"
        if quiet:
            verbose = False
            hide_progress_messages()
        hyperparameters = pop_hyperparameters(arguments)
        fields = _pop_fields(TrainingOptions, arguments)
        training = TrainingOptions(**fields, hyperparameters=hyperparameters, verbose=verbose)
        command(training=training, **arguments)

    return call_command


def pass_metric_options(command: _Callback) -> _Callback:
    """Pass `metric_options`, a `MetricOptions`."""

    @click.option(
        "--metric",
        "--metrics",
        "metrics",
        multiple=True,
        callback=split_commas,
        help="Those of the model's loss, such as rmse, mae and r2, or log_loss, auc, accuracy, "
        "calibration_slope and calibration_error. For a recommender: rmse, mae, auc, and with a "
        "cutoff, as in ndcg@10, precision, recall, hit_rate, ndcg, map, mrr, coverage or novelty.",
    )
    @click.option("--min-rating", type=float, help="The lowest rating of a relevant item.")
    @click.option(
        "--segments",
        is_flag=True,
        help="Also evaluate repeat and new items, and warm and cold users and items, apart.",
    )
    @exclude_seen_option
    @click.option("--only-seen", is_flag=True, help="Rank, and look for, only a user's own items.")
    @pass_rule_files
    @functools.wraps(command)
    def call_command(**arguments: Any) -> None:
        metric_options = MetricOptions(**_pop_fields(MetricOptions, arguments))
        command(metric_options=metric_options, **arguments)

    return call_command
