"""Fold-in for least-squares models: the ridge regression that the block solver solves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import MAX_INT
from inshi.base import ValueTransform
from inshi.data import IndexArray
from inshi.recommenders.components._derived_cache import Side
from inshi.recommenders.components._embedding_scorer import EmbeddingScorer, Parameters
from inshi.recommenders.components._fold_in import FoldInSolver
from inshi.recommenders.components._interaction_data import InteractionDelta
from inshi.recommenders.components._interaction_store import get_list_values


def resolve_penalties(
    bias_penalty: float | None, factor_penalty: float | None, automatic: dict[str, float]
) -> tuple[float, float]:
    """Replace each penalty that is None with its value in a model's `regularization_`."""
    return (
        automatic["linear"] if bias_penalty is None else bias_penalty,
        automatic["factors"] if factor_penalty is None else factor_penalty,
    )


class _RidgeStep:
    def __init__(
        self, core: _core.FoldIn, initial_parameters: Parameters, transform: ValueTransform | None
    ) -> None:
        self.core = core
        self.initial_parameters = initial_parameters
        self._transform = transform

    def update(self, delta: InteractionDelta, parameters: Parameters, thread_count: int) -> None:
        self.core.update(self._transform_values(delta.after), delta.added, parameters, thread_count)

    def compute_contributions(self, history: _core.InteractionLists, item: int) -> NDArray[Any]:
        return np.array(self.core.compute_contributions(self._transform_values(history), item))

    def _transform_values(self, lists: _core.InteractionLists) -> _core.InteractionLists:
        if self._transform is None:
            return lists
        values = self._transform(get_list_values(lists))
        return _core.InteractionLists(lists.offsets, lists.items, values, MAX_INT)


class RidgeFoldIn(FoldInSolver):
    """One half-sweep of ALS for the entities that changed.

    Parameters
    ----------
    scorer : EmbeddingScorer
    options : _core.FoldInOptions
        The objective that the model was trained on.
    transform : callable, optional
        Maps the stored interaction values to those of the objective.
    """

    def __init__(
        self,
        scorer: EmbeddingScorer,
        options: _core.FoldInOptions,
        transform: ValueTransform | None = None,
    ) -> None:
        super().__init__(scorer)
        self._options = options
        self._transform = transform

    def get_step(self, side: Side) -> _RidgeStep:
        return self.data.cache.get(("step", side), (), lambda: self._build_step(side))

    def refresh_step(self, side: Side, fixed_indices: IndexArray) -> None:
        step: _RidgeStep | None = self.data.cache.find(("step", side))
        if step is not None:
            fixed_side = side.other
            is_known = self.data.get_index(fixed_side).status.take(fixed_indices)
            biases = self.scorer.get_biases(fixed_side)[fixed_indices]
            factors = self.scorer.get_factors(fixed_side)
            step.core.refresh_items(factors, fixed_indices, np.where(is_known, biases, -np.inf))

    def _build_step(self, side: Side) -> _RidgeStep:
        entities = self.data.get_index(side)
        fixed_entities = self.data.get_index(side.other)
        parameters = self.scorer.gather_parameters(side, np.arange(len(entities)))
        core = _core.FoldIn(
            self.scorer.get_factors(side.other),
            fixed_entities.mask_biases(self.scorer.get_biases(side.other)),
            self.scorer.model.intercept,
            self._options,
        )
        return _RidgeStep(core, entities.compute_mean(parameters), self._transform)
