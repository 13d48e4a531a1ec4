"""Reads the files of a recommender's business rules."""

from typing import TYPE_CHECKING

from inshi.ingestion._attributes import read_attribute_table
from inshi.ingestion._id_lists import read_item_filter
from inshi.ingestion._options import ReaderOptions, RuleFiles

if TYPE_CHECKING:
    from inshi.base import Recommender, RuleOptions


def read_rules(
    model: Recommender, files: RuleFiles, options: ReaderOptions, key_role: str = "user"
) -> RuleOptions:
    """Return the keywords for `recommend` of the rules that are set.

    `key_role` is the column that identifies a query in a filter for each query.
    """
    rules: RuleOptions = {}
    if files.allowed is not None:
        rules["allowed"] = read_item_filter(model, files.allowed, options, key_role)
    if files.blocked is not None:
        rules["blocked"] = read_item_filter(model, files.blocked, options, key_role)
    if files.groups is not None:
        rules["groups"] = read_attribute_table(model, model.ranked_role, files.groups, options)
    if files.boost is not None:
        rules["boost"] = read_attribute_table(model, model.ranked_role, files.boost, options)
    if files.max_per_group is not None:
        rules["max_per_group"] = files.max_per_group
    if files.popularity_penalty:
        rules["popularity_penalty"] = files.popularity_penalty
    return rules
