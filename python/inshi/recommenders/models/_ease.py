"""A ridge regression of each item on the others."""

from inshi.base import Seed
from inshi.recommenders._base import FEEDBACK_KEYS, FEEDBACK_PARAMETERS, INPUT_KEYS, BaseRecommender
from inshi.recommenders._item_item_mixin import (
    ITEM_ITEM_ATTRIBUTES,
    ITEM_ITEM_PARAMETERS,
    ItemItemMixin,
)
from inshi.recommenders.components._decay import HalfLife
from inshi.serialization import Schema


class EASE(ItemItemMixin, BaseRecommender):
    """A ridge regression of each item on the others (Steck 2019).

    With X the matrix of users × items, a user's scores are their row of X B. B has a zero diagonal,
    and minimizes ``½ ‖X − X B‖² + Σ ½ (λ + ρ ‖X_i‖²) B_ij²``, in which the users are weighted. The
    model has no parameters for a user, so a new history is scored at once.

    Parameters
    ----------
    user, item : str or int
        The id columns. By default, common names such as ``userId`` and ``Movie ID`` are found.
    weight : str or int, optional
        A column of amounts, such as plays. A matrix holds its own. Negative amounts are returns.
        By default each event counts 1, unless an outcome column, such as ``click``, is 0 or -1.
    regularization : "auto" or float
        λ. A number makes "auto" mean 0 for `relative_regularization` and both exponents, which
        gives the published model.
    n_neighbors : "auto", int or None
        Regress each item on at most this many others: those with the greatest shrunk cosine. None
        is the exact model, which needs 4 × items² bytes. "auto" is exact for up to 4,096 items,
        and otherwise at most 200.
    relative_regularization : "auto" or float
        ρ, which penalizes the weights from popular items more.
    degree_exponent : "auto" or float
        A user's row has a weight proportional to ``(number of items) ** -degree_exponent``.
    popularity_exponent : "auto" or float
        The weights to an item are multiplied by ``(number of users) ** -popularity_exponent``.
        "auto" chooses it by leave-one-out validation.
    weight_transform : {"log", "linear", "binary"}
        Where a pair's events have the total weight r, X has log₂(1 + r), r or 1.
    tol : "auto" or float
        Coordinate descent stops when a sweep changes an item's weights by less than this fraction
        of their norm. The exact model is a matrix inverse, and does not use it.
    time : str or int
        The time column, which only `half_life` reads. By default, common names are found.
    half_life : float, str or timedelta, optional
        An event's weight halves for each such period before the latest event, in `fit` and in
        `update`. It is a duration such as "30d", or a number in the units of a numeric time column.
    dislike : str, optional
        A column that is true for the events that are dislikes. Such an item is never recommended
        to that user, and similar items score lower.
    n_jobs : int, optional
        The number of threads. By default, every available core.
    random_state : int or RandomState, optional
        It selects the validation events. A seed gives the same bits at any number of threads.
    verbose : "auto", "log" or bool
        False silences the messages of ``inshi fit``. `fit` itself has no progress to show.

    Attributes
    ----------
    user_ids_, item_ids_ : ndarray
    item_weights_ : ndarray or csr_array of shape (items, items)
        B, in the order of `item_ids_`. It is dense if the model is exact.
    regularization_, relative_regularization_ : float
    degree_exponent_, popularity_exponent_ : float
    n_neighbors_ : int or None
        The values that were used.
    """

    schema = Schema(
        "EASE",
        parameters=(*ITEM_ITEM_PARAMETERS, "time", *FEEDBACK_PARAMETERS),
        attributes=(*ITEM_ITEM_ATTRIBUTES, *FEEDBACK_KEYS),
        optional=(*INPUT_KEYS, "time", *FEEDBACK_PARAMETERS, *FEEDBACK_KEYS),
    )

    _is_nonnegative = False

    def __init__(
        self,
        user: str | int = "user",
        item: str | int = "item",
        weight: str | int | None = None,
        *,
        regularization: float | str = "auto",
        n_neighbors: int | str | None = "auto",
        relative_regularization: float | str = "auto",
        degree_exponent: float | str = "auto",
        popularity_exponent: float | str = "auto",
        weight_transform: str = "log",
        tol: float | str = "auto",
        time: str | int = "time",
        half_life: HalfLife = None,
        dislike: str | None = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())
