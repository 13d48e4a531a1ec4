"""Fold-in for rankers, whose losses have no closed-form minimum."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer, Parameters
from inshi.recommenders.components._entity_index import Status
from inshi.recommenders.components._fold_in import FoldInSolver
from inshi.recommenders.components._interaction_data import InteractionDelta
from inshi.recommenders.components._interaction_store import (
    convert_to_lists,
    convert_to_matrix,
    get_list_values,
)
from inshi.recommenders.components._scorer import Factors
from inshi.serialization import Schema, Serializable, State

#: More examples than this would add nothing to a regression of a few thousand coefficients.
_MAX_EXAMPLES = 15_000
#: The most subsampled copies of each history that are added to the examples.
_MAX_SUBSAMPLES = 4
#: The ridge penalty is the mean variance of the summaries, times this many examples.
_PENALTY_EXAMPLES = 3
#: The shrunken mean in a summary is that of a history with this many more events at the center.
_PRIOR_EVENT_COUNT = 10


class FoldInRegressor(Serializable):
    """A ridge regression of trained parameters on a summary of each entity's history.

    The optimum of a ranking loss is close to linear in the summary: the mean of the history's
    centered factors, that mean shrunk toward 0 for a short history, and the log of the length. As
    in the loss, an item counts once for each event.

    Parameters
    ----------
    center : ndarray of shape (n_factors,)
    coef : ndarray of shape (2 * n_factors + 1, parameters)
    intercept : ndarray of shape (parameters,)
    """

    schema = Schema(
        "ListMap",
        parameters=("centre", "slopes", "start"),
        names={"centre": "center", "slopes": "coef", "start": "intercept"},
    )

    def __init__(self, center: Factors, coef: Factors, intercept: Parameters) -> None:
        self.center = center
        self.coef = coef
        self.intercept = intercept

    @classmethod
    def fit(
        cls, histories: sparse.csr_array, fixed_factors: Factors, parameters: Parameters
    ) -> Self:
        """Regress `parameters` on the rows of event counts in `histories`."""
        rows = np.flatnonzero(np.diff(histories.indptr))
        rows = rows[:: -(-len(rows) // _MAX_EXAMPLES)]
        sample = histories[rows]
        column_counts = np.bincount(sample.indices, minlength=len(fixed_factors))
        center = (column_counts / sample.nnz).astype(np.float32) @ fixed_factors
        # A new user's history is often shorter than any that was trained on.
        copy_count = min(_MAX_EXAMPLES // len(rows), _MAX_SUBSAMPLES)
        subsamples = [_subsample_events(sample, seed) for seed in range(copy_count)]
        examples = sparse.vstack([sample, *subsamples], format="csr")
        targets = parameters[np.tile(rows, 1 + copy_count)].astype(np.float64)

        summaries = _summarize(examples, fixed_factors, center)
        means = summaries.mean(axis=0)
        summaries -= means
        gram = summaries.T @ summaries
        penalty = _PENALTY_EXAMPLES * (np.trace(gram) / len(gram) / len(targets) + 1e-9)
        coef = np.linalg.solve(gram + penalty * np.eye(len(gram)), summaries.T @ targets)
        intercept = targets.mean(axis=0) - means @ coef
        return cls(center, coef.astype(np.float32), intercept.astype(np.float32))


def _subsample_events(histories: sparse.csr_array, seed: int) -> sparse.csr_array:
    """Return a systematic sample of each row's events, of a random and usually small size."""
    random = np.random.default_rng(seed)
    cumulative_counts = _accumulate_counts(histories)
    starts = cumulative_counts[histories.indptr]
    lengths = np.diff(starts)
    sizes = np.round(np.diff(histories.indptr) ** random.random(len(lengths)) ** 2).astype(int)
    rows = np.repeat(np.arange(len(lengths)), sizes)
    offsets = np.cumulative_sum(sizes, include_initial=True)
    steps = np.arange(len(rows)) - offsets[rows] + random.random(len(lengths))[rows]
    events = starts[rows] + np.floor(steps * lengths[rows] / sizes[rows])
    items = histories.indices[cumulative_counts.searchsorted(events, "right") - 1]
    return sparse.csr_array((np.ones(len(items), np.float32), items, offsets), histories.shape)


def _accumulate_counts(histories: sparse.csr_array) -> NDArray[np.float64]:
    """Return the number of events before each stored entry, and then their total."""
    return np.cumulative_sum(histories.data, dtype=np.float64, include_initial=True)


def _compute_event_weights(lengths: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return one event's weight in the mean and in the shrunken mean of a summary."""
    return 1 / np.maximum(lengths, 1), 1 / (lengths + _PRIOR_EVENT_COUNT)


def _summarize(
    histories: sparse.csr_array, fixed_factors: Factors, center: Factors
) -> NDArray[Any]:
    lengths = np.diff(_accumulate_counts(histories)[histories.indptr])[:, None]
    sums = histories @ fixed_factors - lengths * center
    means = [weight * sums for weight in _compute_event_weights(lengths)]
    return np.hstack([*means, np.log1p(lengths)])


class RegressionStep:
    """Moves parameters by the change in a `FoldInRegressor`'s prediction."""

    def __init__(self, regressor: FoldInRegressor, fixed_factors: Factors) -> None:
        self._regressor = regressor
        self._fixed_factors = fixed_factors
        self.initial_parameters = regressor.intercept

    def update(self, delta: InteractionDelta, parameters: Parameters, thread_count: int) -> None:
        change = self._summarize_lists(delta.after) - self._summarize_lists(delta.before)
        parameters += change @ self._regressor.coef

    def compute_contributions(self, history: _core.InteractionLists, item: int) -> NDArray[Any]:
        factor_coef = self._regressor.coef[:-1, :-1]
        directions = (factor_coef @ self._fixed_factors[item]).reshape(2, -1)
        counts = get_list_values(history)
        weights = np.array(_compute_event_weights(np.array(counts.sum(), np.float64)))
        centered = self._fixed_factors[history.items] - self._regressor.center
        return np.asarray(counts * (centered @ (weights @ directions)))

    def _summarize_lists(self, lists: _core.InteractionLists) -> NDArray[Any]:
        # Only the listed vectors are copied, so the time does not grow with the catalog.
        listed, columns = np.unique(lists.items, return_inverse=True)
        arrays = get_list_values(lists), columns, lists.offsets
        histories = sparse.csr_array(arrays, (len(lists), len(listed)))
        return _summarize(histories, self._fixed_factors[listed], self._regressor.center)


class RegressionFoldIn(FoldInSolver):
    """Fold-in by a `FoldInRegressor`.

    Parameters
    ----------
    scorer : EmbeddingScorer
    user_regressor : FoldInRegressor or None
        None if it has not been fitted. It is then fitted on first use, as the items' always is.
    counts_duplicates : bool
        False for the first release's models, whose regressors were fitted on distinct items.
    """

    KEYS = ("user_map_", "counts_repeats_")

    def __init__(
        self,
        scorer: EmbeddingScorer,
        user_regressor: FoldInRegressor | None,
        counts_duplicates: bool = True,
    ) -> None:
        super().__init__(scorer)
        self._user_regressor = user_regressor
        self.counts_duplicates = counts_duplicates
        self._user_offsets: Factors | None = None

    @classmethod
    def from_training(cls, scorer: EmbeddingScorer, user_offsets: Factors) -> Self:
        """Defer the users' regression until the model folds in, changes or is saved.

        `user_offsets` is the context's part of the users' factors, which it must not predict.
        """
        solver = cls(scorer, None)
        solver._user_offsets = user_offsets
        return solver

    @classmethod
    def from_state(cls, scorer: EmbeddingScorer, state: State) -> Self:
        return cls(scorer, state["user_map_"], state["counts_repeats_"])

    def finish_training(self) -> None:
        if (offsets := self._user_offsets) is not None:
            self._user_regressor = self._fit_regressor(Side.USERS, offsets)
            self._user_offsets = None

    def to_state(self) -> State:
        self.finish_training()
        return {"user_map_": self._user_regressor, "counts_repeats_": self.counts_duplicates}

    def get_step(self, side: Side) -> RegressionStep:
        self.finish_training()
        regressor = self._user_regressor
        if side is Side.ITEMS or regressor is None:
            regressor = self.data.cache.get(
                ("regressor", side), (), lambda: self._fit_regressor(side)
            )
        return RegressionStep(regressor, self.scorer.get_factors(side.other))

    def compute_event_steps(
        self, histories: _core.InteractionLists, added: _core.InteractionLists, thread_count: int
    ) -> Parameters:
        """The longer a history is, the less an event contributes."""
        item_count = len(self.data.items)
        matrix = convert_to_matrix(histories, item_count) + convert_to_matrix(added, item_count)
        delta = InteractionDelta(histories, added, convert_to_lists(matrix))
        steps = np.zeros((len(added), self.scorer.model.rank + 1), np.float32)
        self.get_step(Side.USERS).update(delta, steps, thread_count)
        return steps

    def _fit_regressor(self, side: Side, offsets: Factors | float = 0) -> FoldInRegressor:
        entities = self.data.get_index(side)
        trained = np.flatnonzero(entities.status == Status.TRAINED)
        matrix = self.data.require_interactions(f"fold in new {entities.role}s").to_matrix()
        histories = (matrix if side is Side.USERS else matrix.T.tocsr())[trained]
        if not self.counts_duplicates:
            histories = histories.sign()
        factors = self.scorer.get_factors(side) - offsets
        parameters = np.column_stack([factors, self.scorer.get_biases(side)])[trained]
        fixed_factors = np.ascontiguousarray(self.scorer.get_factors(side.other))
        return FoldInRegressor.fit(histories, fixed_factors, parameters)
