"""Matrix factorization of ratings, with biases."""

from inshi.base import Seed
from inshi.recommenders._base import INPUT_KEYS, BaseRecommender
from inshi.recommenders._embedding_mixin import TRAINING_KEYS
from inshi.recommenders._rating_mixin import RATING_PARAMETERS, RatingMixin
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.serialization import Schema


class BiasedMF(RatingMixin, BaseRecommender):
    """Matrix factorization of ratings (Koren, Bell and Volinsky 2009).

    It is the factorization machine whose features are the user and the item.

    Parameters
    ----------
    user, item : str or int
        The id columns. By default, common names such as ``userId`` and ``Movie ID`` are found.
    rating : str or int
        The rating column. By default, common names such as ``stars`` are found.
    n_factors : int
        The length of each user's and each item's vector of factors.
    solver : {"auto", "mcmc", "als", "sgd"}
        "auto" is MCMC, the most accurate, if the data is small and no parameter rules it out.
    biases : bool
        Without biases there is no intercept either. A score is then the inner product alone, plus
        any interactions within a user's or an item's own attributes.
    missing : {"ignore", "zero"}
        Whether a pair with no rating is left out or counts as 0. With "zero", the ratings of a
        repeated pair are summed, and an automatic penalty is 0.
    max_iter : int, optional
        The maximum number of sweeps or epochs; with ``early_stopping=False``, the exact number.
    regularization : "auto" or float
        λ in ``Σ ½ (rating − score)² + ½ λ Σ ‖vector‖²``. MCMC learns it, and the other solvers
        choose it on held-out ratings.
    bias_regularization : "auto" or float, optional
        λ for the biases alone. By default it is `regularization`.
    early_stopping : "auto", bool, "rmse" or "mae"
        Stop when the error on held-out ratings no longer improves. Without `eval_set`, a part is
        held out, and the model is then refitted on all. "auto" does not stop MCMC early.
    n_iter_no_change : int
        The number of epochs without improvement that ends training.
    validation_fraction : float
        The fraction of the ratings to hold out.
    tol : float
        With ``missing="zero"``, stop when a sweep lowers the objective by less than this fraction.
    learning_rate : "auto" or float
        The step size of SGD.
    n_draws : int, optional
        The number of draws that MCMC keeps for ``return_std``. By default 16.
    n_jobs : int, optional
        The number of threads. By default, every available core.
    random_state : int or RandomState, optional
        The same seed gives the same bits at any number of threads; with SGD, at the same number.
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
        "BiasedMF",
        parameters=(
            *RATING_PARAMETERS,
            "solver",
            "biases",
            "missing",
            "bias_regularization",
            "tol",
            "learning_rate",
            "n_draws",
        ),
        attributes=(*InteractionData.KEYS, *TRAINING_KEYS, *INPUT_KEYS, "rating_range_"),
        optional=INPUT_KEYS,
    )

    def __init__(
        self,
        user: str | int = "user",
        item: str | int = "item",
        rating: str | int = "rating",
        *,
        n_factors: int = 32,
        solver: str = "auto",
        biases: bool = True,
        missing: str = "ignore",
        max_iter: int | None = None,
        regularization: float | str = "auto",
        bias_regularization: float | str | None = None,
        early_stopping: bool | str = "auto",
        n_iter_no_change: int = 5,
        validation_fraction: float = 0.2,
        tol: float = 1e-5,
        learning_rate: float | str = "auto",
        n_draws: int | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool | str = "auto",
    ) -> None:
        self._set_parameters(locals())
