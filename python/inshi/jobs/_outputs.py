"""What the direct and the general path of `inshi predict` and `inshi recommend` both output."""

import logging

from inshi import _core

_logger = logging.getLogger(__name__)


def get_class_threshold(objective: _core.Objective) -> float:
    """Return the prediction above which a classifier's second class is reported."""
    return 0.5 if objective.has_probabilities else 0


def name_recommendation_columns[Column](
    queries: dict[str, Column], ranked_role: str, results: tuple[Column, Column, Column, Column]
) -> dict[str, Column]:
    """`queries` are the users and any contexts; `results` the items, scores, ranks and flags."""
    (_, users), *contexts = queries.items()
    names = ranked_role, "score", "rank", "fallback"
    return {"user": users} | dict(contexts) | dict(zip(names, results, strict=True))


def log_unknown_pairs(unknown_count: int, row_count: int) -> None:
    if unknown_count:
        _logger.warning(
            f"{unknown_count:,} of {row_count:,} rows have an unknown user or item, "
            "and got a mean score"
        )


def log_unknown_users(unknown_count: int, user_count: int) -> None:
    if unknown_count:
        _logger.warning(
            f"{unknown_count:,} of {user_count:,} users are unknown, and got popular items"
        )
