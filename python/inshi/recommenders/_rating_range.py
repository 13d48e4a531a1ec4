"""What the range of the training ratings implies: whether they vary, and which can follow them."""

import math

#: The range of few ratings understates their scale, so the margin is doubled at this many.
_SMALL_SAMPLE_SIZE = 20


def check_ratings_vary(rating_range: list[float], rating_count: int) -> None:
    minimum, maximum = rating_range
    if minimum == maximum and rating_count > 1:
        raise ValueError(
            f"every rating is {minimum:g}, so a rating model would score all items equally: for "
            "purchases or clicks use ImplicitALS (on the command line, --model implicit-als)"
        )


def compute_rating_limits(
    minimum: float, maximum: float, mean: float, rating_count: float
) -> tuple[float, float]:
    """Return exclusive bounds on a new rating, from the training range and the mean score.

    The margin is half the range's width. Counts and prices have no upper bound, and a mean near
    `minimum`, so the upper margin is multiplied by ((maximum − mean) / (mean − minimum))² if that
    is above 1. If there are negative ratings, the lower margin is multiplied by the reciprocal.
    """
    margin = (maximum - minimum) / 2 * (1 + _SMALL_SAMPLE_SIZE / rating_count)
    if not minimum < mean < maximum:
        return -math.inf, math.inf
    upper_skew = ((maximum - mean) / (mean - minimum)) ** 2
    lower_skew = 1 / upper_skew if minimum < 0 else 1
    return minimum - margin * max(lower_skew, 1), maximum + margin * max(upper_skew, 1)
