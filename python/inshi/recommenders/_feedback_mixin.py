"""The parameters of implicit models that weight events by time, and that mark dislikes."""

from collections.abc import Sequence
from typing import Any

from inshi._utils import Parameter, ParameterError
from inshi.base import InteractionSchema
from inshi.recommenders.components._decay import HalfLife


class FeedbackMixin:
    """For a `BaseRecommender` that reads times only for its half-life."""

    time: str | int
    half_life: HalfLife
    dislike: str | None

    # From `BaseRecommender`.
    user: str | int
    item: str | int
    non_outcome_columns_: Sequence[str]

    def _check_half_life(self, name: str, transform: str) -> None:
        """`name` is the parameter that selects the `transform` of the events' values."""
        if transform == "binary" and self.half_life is not None:
            raise ParameterError(
                t"{Parameter('half_life')} has no effect with {Parameter(name, transform)}"
            )

    def _build_implicit_schema(self, weight: str | int | None, **fields: Any) -> InteractionSchema:
        return InteractionSchema(
            self.user,
            self.item,
            "weight",
            weight,
            ignored_columns=(*fields.pop("ignored_columns", ()), *self.non_outcome_columns_),
            time=None if self.half_life is None else self.time,
            half_life=self.half_life,
            dislike=self.dislike,
            **fields,
        )
