"""The keywords of a recommender's business rules, for the functions that pass them on."""

from typing import Any, TypedDict


class RuleOptions(TypedDict, total=False):
    """`BiasedMF.recommend` describes each."""

    allowed: Any
    blocked: Any
    groups: Any
    max_per_group: int | None
    boost: Any
    popularity_penalty: float
    rules: Any
