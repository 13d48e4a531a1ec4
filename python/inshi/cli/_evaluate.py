"""`inshi evaluate`"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import click

from inshi._utils import format_records
from inshi.cli._options import (
    data_argument,
    event_option,
    model_argument,
    output_options,
    pass_metric_options,
    pass_reader_options,
    target_options,
)
from inshi.cli._output import format_json, write_records
from inshi.ingestion import ColumnOptions, ReaderOptions
from inshi.jobs import MetricOptions, reject_options
from inshi.registry import get_spec

if TYPE_CHECKING:
    from inshi.evaluation import Evaluation, SupervisedEvaluation


class _Output(NamedTuple):
    """An evaluation in each output format."""

    document: dict[str, Any]
    file_records: list[dict[str, Any]]
    terminal_records: list[dict[str, Any]]
    terminal_notes: list[str]


@click.command()
@model_argument
@data_argument
@click.option(
    "--train",
    metavar="FILE",
    help="The training events, which say what is seen, popular or cold. A model stores its own.",
)
@click.option("--user", metavar="COLUMN", help="For a table as MODEL: DATA's column of user ids.")
@click.option("--item", metavar="COLUMN", help="For a table as MODEL: DATA's column of item ids.")
@pass_metric_options
@target_options
@event_option
@output_options
@pass_reader_options
def evaluate(
    model_path: str,
    data_paths: Sequence[str],
    train: str | None,
    user: str | None,
    item: str | None,
    metric_options: MetricOptions,
    target: str | None,
    weight: str | None,
    event: str | None,
    out: str | None,
    as_json: bool,
    reader: ReaderOptions,
) -> None:
    """Evaluate a saved MODEL on the held-out rows in DATA.

    If MODEL is named .csv, .tsv or .parquet, it is a table of user, item and rank from any system.

    A recommender's metrics have 95% confidence intervals, from low to high. Its unknown users are
    evaluated on their fallback, and counted. A factorization machine's unknown ids are counted by
    column.
    """
    from inshi.ingestion import has_table_suffix
    from inshi.io import check_output_path, expand_paths, open_atomic
    from inshi.jobs import evaluate_files, evaluate_recommendation_file, load_for_inference

    input_paths = [*data_paths, *filter(None, [train]), *metric_options.list_rule_paths()]
    check_output_path(out, [model_path, *expand_paths(input_paths)])
    if has_table_suffix(model_path):
        reject_options("a table of recommendations", target=target, weight=weight, event=event)
        id_columns = {role: name for role, name in (("user", user), ("item", item)) if name}
        output = _format_recommender_evaluation(
            evaluate_recommendation_file(
                model_path, data_paths, metric_options, id_columns, reader, train
            )
        )
    else:
        reject_options("a saved model", user=user, item=item)
        model = load_for_inference(model_path, reader.n_jobs)
        columns = ColumnOptions(target, weight, event=event)
        evaluation, unknown_row_counts = evaluate_files(
            model, data_paths, metric_options, columns, reader, train
        )
        if get_spec(model).is_recommender:
            output = _format_recommender_evaluation(cast("Evaluation", evaluation))
        else:
            output = _format_supervised_evaluation(cast("SupervisedEvaluation", evaluation))
        if unknown_row_counts:
            output.document["unknown_rows"] = unknown_row_counts

    if as_json or (out or "").lower().endswith(".json"):
        with open_atomic(out) as file:
            file.write(f"{format_json(output.document)}\n".encode())
    elif out:
        write_records(output.file_records, out, as_json=False)
    else:
        click.echo(format_records(output.terminal_records))
        click.echo("\n".join(output.terminal_notes))


def _format_supervised_evaluation(evaluation: SupervisedEvaluation) -> _Output:
    records = [{"metric": name, "value": value} for name, value in evaluation.items()]
    document = {**evaluation, "rows": evaluation.row_count}
    return _Output(document, records, records, [f"{evaluation.row_count:,} rows"])


def _format_recommender_evaluation(evaluation: Evaluation) -> _Output:
    document = {
        **evaluation,
        **evaluation.get_user_summary(),
        "user_counts": evaluation.user_counts,
        "intervals": evaluation.intervals,
    }
    terminal_records = [
        {"metric": name, "value": evaluation[name], "low": low, "high": high}
        for name, (low, high) in evaluation.intervals.items()
    ]
    file_records = [
        record | {"users": evaluation.user_counts[name], "exclude_seen": evaluation.exclude_seen}
        for name, record in zip(evaluation.intervals, terminal_records, strict=True)
    ]
    user_counts = f"{evaluation.users:,} users, {evaluation.unknown_users:,} unknown users"
    notes = [user_counts, *evaluation.format_notes()]
    output = _Output(document, file_records, terminal_records, notes)
    return _add_segments(output, evaluation.segments) if evaluation.segments else output


def _add_segments(output: _Output, segments: Mapping[str, Evaluation]) -> _Output:
    """Nest each segment's document, and give the tables a column that names the segment."""
    outputs = {name: _format_recommender_evaluation(result) for name, result in segments.items()}
    documents = {name: part.document for name, part in outputs.items()}
    records = [
        {"segment": name} | record
        for name, part in ({"all": output} | outputs).items()
        for record in part.file_records
    ]
    terminal_records = [
        {key: record[key] for key in ("segment", "metric", "value", "low", "high")}
        | {"users": f"{record['users']:,}"}
        for record in records
    ]
    document = output.document | {"segments": documents}
    return _Output(document, records, terminal_records, output.terminal_notes)
