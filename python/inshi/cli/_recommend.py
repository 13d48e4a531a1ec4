"""`inshi recommend`"""

from typing import Any

import click

from inshi.cli._options import (
    exclude_seen_option,
    model_argument,
    output_options,
    pass_reader_options,
)
from inshi.cli._rule_options import pass_rule_files
from inshi.ingestion import ReaderOptions
from inshi.jobs import RecommendOptions


@click.command()
@model_argument
@click.option("--user", "users", metavar="ID", multiple=True, help="A user. Repeatable.")
@click.option("--users", "users_file", metavar="FILE", help="A table of users, with any context.")
@click.option("--all-users", is_flag=True, help="Every user that the model knows.")
@click.option(
    "--history",
    metavar="ID",
    multiple=True,
    help="An item that a new user has interacted with. Repeatable.",
)
@click.option(
    "--basket",
    metavar="ID",
    multiple=True,
    help="For fpmc: an item in the basket of --user, or of a new user. Repeatable.",
)
@click.option(
    "--similar-to", metavar="ID", multiple=True, help="List items like this one. Repeatable."
)
@click.option(
    "--complete", metavar="ID", multiple=True, help="An item of a basket to complete. Repeatable."
)
@click.option(
    "--baskets",
    "baskets_file",
    metavar="FILE",
    help="A table of baskets and their items, to complete.",
)
@click.option("--item", metavar="ID", help="For pitf: the item that --user is tagging.")
@click.option(
    "-n",
    "--n",
    default=10,
    show_default=True,
    type=click.IntRange(1),
    help="The number of items for each query.",
)
@exclude_seen_option
@click.option("--only-seen", is_flag=True, help="Choose only among each user's own items.")
@pass_rule_files
@output_options
@pass_reader_options
def recommend(
    model_path: str, out: str | None, as_json: bool, reader: ReaderOptions, **recommend_options: Any
) -> None:
    """List the top items for users, from a saved MODEL.

    The columns are user, item, score, rank and fallback. An unknown user gets the most popular
    items, and fallback is then true.
    """
    options = RecommendOptions(**recommend_options)
    _check_usage(options)
    from inshi.io import check_output_path
    from inshi.jobs import try_recommend

    check_output_path(
        out, [model_path, options.users_file, options.baskets_file, *options.rules.paths]
    )
    if not as_json and try_recommend(model_path, options, reader, out):
        return
    from inshi.io import write_tables
    from inshi.jobs import load_for_inference, recommend_items

    model = load_for_inference(model_path, reader.n_jobs)
    write_tables(
        recommend_items(model, options, reader), out, as_json=as_json, n_jobs=reader.n_jobs
    )


def _check_usage(options: RecommendOptions) -> None:
    queries = (
        options.users or options.basket,
        options.users_file,
        options.all_users,
        options.history,
        options.similar_to,
        options.complete,
        options.baskets_file,
    )
    if sum(map(bool, queries)) != 1:
        raise click.UsageError(
            "pass one of --user, --users, --all-users, --history, --basket, --similar-to, "
            "--complete or --baskets"
        )
    if options.item is not None and not options.users:
        raise click.UsageError("--item requires --user")
    has_no_user = options.similar_to or options.complete or options.baskets_file
    if has_no_user and (options.exclude_seen is not None or options.only_seen):
        raise click.UsageError(
            "--similar-to, --complete and --baskets have no user, and so no seen items"
        )
