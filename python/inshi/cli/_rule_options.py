"""The flags of a recommender's business rules."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from inshi.ingestion import RuleFiles


def pass_rule_files(command: Callable[..., None]) -> Callable[..., None]:
    """Pass `rules`, a `RuleFiles`."""

    @click.option(
        "--allowed",
        metavar="FILE",
        help="Recommend only the items in this table. With a column of users, each has their own.",
    )
    @click.option("--blocked", metavar="FILE", help="Never recommend the items in such a table.")
    @click.option("--groups", metavar="FILE", help="A table of items and their groups.")
    @click.option(
        "--max-per-group", type=click.IntRange(1), help="The most items of one group in a list."
    )
    @click.option(
        "--boost",
        metavar="FILE",
        help="A table of items, and an amount to add to each one's score.",
    )
    @click.option(
        "--popularity-penalty",
        default=0.0,
        help="What the most popular item's score loses. Other items lose less.",
    )
    @functools.wraps(command)
    def call_command(**arguments: Any) -> None:
        rules = RuleFiles(**{field.name: arguments.pop(field.name) for field in fields(RuleFiles)})
        command(rules=rules, **arguments)

    return call_command
