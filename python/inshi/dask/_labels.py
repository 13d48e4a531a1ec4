"""The targets and weights of a shard's rows, and the choice of rows to hold out."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.base import HasStoppingParameters, get_holdout_fraction
from inshi.dask._shards import narrow_losslessly, split_by_precision
from inshi.data import FloatArray


class Labels(NamedTuple):
    """The per-row arrays of the C++ struct `ShardLabels`."""

    targets: FloatArray
    #: Empty for unit weights.
    weights: FloatArray
    #: 1 for a row that early stopping holds out.
    held_out: NDArray[np.uint8]

    @classmethod
    def concatenate(cls, pieces: Sequence[Self]) -> Self:
        empty = cls(np.empty(0, np.float32), np.empty(0, np.float32), np.empty(0, np.uint8))
        return cls(*map(np.concatenate, zip(empty, *pieces, strict=True)))

    def take(self, row_indices: Any) -> Self:
        weights = self.weights[row_indices] if len(self.weights) else self.weights
        return type(self)(self.targets[row_indices], weights, self.held_out[row_indices])

    def to_arrays(self) -> tuple[NDArray[Any], ...]:
        """Return the arrays of a message, in the order of the C++ fields."""
        return *split_by_precision(self.targets), *split_by_precision(self.weights), self.held_out


class HoldOut(NamedTuple):
    """Stratified sampling of validation rows. By default no row is held out."""

    #: The fraction to hold out of each stratum: of each class, or else of all rows.
    fractions: tuple[float, ...] = (0,)
    seed: int = 0

    @classmethod
    def for_estimator(cls, estimator: HasStoppingParameters, eval_set: object, seed: int) -> Self:
        return cls((get_holdout_fraction(estimator, eval_set),), seed)

    def limit_rows(self, max_row_count: float, stratum_sizes: NDArray[np.int64]) -> Self:
        """Return a copy with a fraction for each stratum, that holds out at most `max_row_count`.

        The rarer class may take half of that, because in proportion to its size it might get none.
        """
        fractions = np.empty(len(stratum_sizes))
        remaining = max_row_count
        for done_count, stratum in enumerate(stratum_sizes.argsort()):
            quota = remaining / (len(stratum_sizes) - done_count)
            fractions[stratum] = min(self.fractions[0], quota / max(stratum_sizes[stratum], 1))
            remaining -= fractions[stratum] * stratum_sizes[stratum]
        return self._replace(fractions=tuple(fractions.tolist()))

    def create_labels(
        self, targets: FloatArray, weights: FloatArray, stratum_offsets: Sequence[int]
    ) -> Labels:
        """Choose one partition's validation rows.

        `stratum_offsets` counts each stratum's rows of positive weight in the earlier partitions.
        """
        held_out = np.zeros(len(targets), np.uint8)
        strata = enumerate(zip(self.fractions, stratum_offsets, strict=True))
        for stratum, (fraction, start) in strata:
            if not fraction:
                continue
            mask = weights > 0 if len(weights) else np.ones(len(targets), bool)
            if len(self.fractions) > 1:
                mask &= targets == stratum
            stop = start + int(np.count_nonzero(mask))
            held_out[mask] = _core.make_holdout_mask(start, stop, fraction, self.seed)
        return Labels(narrow_losslessly(targets), narrow_losslessly(weights), held_out)

    def reweight(self, validation: Labels) -> FloatArray:
        """Return weights that give the validation rows the training rows' class proportions."""
        if len(set(self.fractions)) == 1:
            return validation.weights
        training_rows_per_row = 1 / np.array(self.fractions) - 1
        multipliers: FloatArray = training_rows_per_row[validation.targets.astype(np.intp)]
        return multipliers * validation.weights if len(validation.weights) else multipliers
