"""Non-negative matrix factorization."""

from inshi.base import Seed
from inshi.recommenders._base import INPUT_KEYS, BaseRecommender
from inshi.recommenders._embedding_mixin import TRAINING_KEYS
from inshi.recommenders._rating_mixin import RATING_PARAMETERS, RatingMixin
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.serialization import Schema


class NMF(RatingMixin, BaseRecommender):
    """Non-negative matrix factorization of ratings or counts, by alternating least squares.

    A score is the inner product of two non-negative vectors. There are no biases, except for the
    interactions within a user's or an item's own attributes.

    Parameters
    ----------
    user, item : str or int
        The id columns. By default, common names such as ``userId`` and ``Movie ID`` are found.
    rating : str or int
        The rating column. By default, common names such as ``stars`` are found.
    n_factors : int
        The length of each user's and each item's vector of factors.
    missing : {"ignore", "zero"}
        Whether a pair with no rating is left out or counts as 0. With "zero", the ratings of a
        repeated pair are summed, and an automatic penalty is 0.
    max_iter : int, optional
        The maximum number of sweeps; with ``early_stopping=False``, the exact number.
    regularization : "auto" or float
        λ in ``Σ ½ (rating − score)² + ½ λ Σ ‖vector‖²``. "auto" chooses it on held-out ratings.
    early_stopping : "auto", bool, "rmse" or "mae"
        Stop when the error on held-out ratings no longer improves. Without `eval_set`, a part is
        held out, and the model is then refitted on all.
    n_iter_no_change : int
        The number of epochs without improvement that ends training.
    validation_fraction : float
        The fraction of the ratings to hold out.
    tol : float
        With ``missing="zero"``, stop when a sweep lowers the objective by less than this fraction.
    n_jobs : int, optional
        The number of threads. By default, every available core.
    random_state : int or RandomState, optional
        The same seed gives the same bits at any number of threads.
    verbose : "auto", "log" or bool
        Show a progress bar. "auto" shows it on a terminal or in a notebook, for fits of over a
        second. "log" writes a line every few seconds instead.

    Attributes
    ----------
    user_ids_, item_ids_ : ndarray
        The ids, in the order of the arrays below.
    user_factors_, item_factors_ : ndarray of shape (ids, n_factors)
    user_biases_, item_biases_ : ndarray of shape (ids,)
    intercept_ : float
        A score is the intercept, plus both biases, plus the inner product of both vectors.
    history_ : list of dict
        Each epoch's ``epoch``, ``train_loss``, ALS's ``objective`` and any ``validation_<metric>``.
    n_iter_, best_iteration_ : int
    regularization_ : dict
        The automatic penalty of a typical bias (``"linear"``) and vector (``"factors"``).
    solver_ : str
    rating_range_ : list of float
        The lowest and the highest training rating.
    """

    schema = Schema(
        "NMF",
        parameters=(*RATING_PARAMETERS, "missing", "tol"),
        attributes=(*InteractionData.KEYS, *TRAINING_KEYS, *INPUT_KEYS, "rating_range_"),
        optional=INPUT_KEYS,
    )

    biases = False
    bias_regularization = 0
    _is_nonnegative = True

    def __init__(
        self,
        user: str | int = "user",
        item: str | int = "item",
        rating: str | int = "rating",
        *,
        n_factors: int = 16,
        missing: str = "ignore",
        max_iter: int | None = None,
        regularization: float | str = "auto",
        early_stopping: bool | str = "auto",
        n_iter_no_change: int = 5,
        validation_fraction: float = 0.2,
        tol: float = 1e-5,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())
