"""`inshi predict`"""

import contextlib
from collections.abc import Sequence

import click

from inshi.cli._hyperparameters import split_commas
from inshi.cli._options import data_argument, model_argument, output_options, pass_reader_options
from inshi.ingestion import ReaderOptions


@click.command()
@model_argument
@data_argument
@click.option(
    "--keep",
    metavar="COLUMN",
    multiple=True,
    callback=split_commas,
    help="Columns to copy to the output.",
)
@output_options
@pass_reader_options
def predict(
    model_path: str,
    data_paths: Sequence[str],
    keep: Sequence[str],
    out: str | None,
    as_json: bool,
    reader: ReaderOptions,
) -> None:
    """Score each row of DATA, in order, with a saved MODEL. DATA may be larger than memory.

    The column "prediction" has a regressor's value, a recommender's rating or score, or a
    classifier's probability of its second class (its margin, if it has no probabilities). A
    classifier adds the column "class". With more than two classes, each has a column such as
    "probability_red" instead of "prediction". Rows with unknown ids are counted on standard error.
    """
    from inshi.io import check_output_path, expand_paths
    from inshi.jobs import try_predict

    check_output_path(out, [model_path, *expand_paths(data_paths)])
    if not as_json and try_predict(model_path, data_paths, reader, keep, out):
        return
    from inshi.io import write_tables
    from inshi.jobs import load_for_inference, predict_files

    model = load_for_inference(model_path, reader.n_jobs)
    with contextlib.closing(predict_files(model, data_paths, reader, keep)) as tables:
        write_tables(tables, out, as_json=as_json, n_jobs=reader.n_jobs)
