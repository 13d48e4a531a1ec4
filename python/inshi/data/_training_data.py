"""The rows of a fit, in memory, on disk or on a cluster, behind one interface.

An estimator's ``fit`` is the only driver. It fits its encoder on `TrainingData.sample`, finds the
classes in `TrainingData.labels`, and then calls `TrainingData.load` for the rows to train on.
"""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from inshi import _core
from inshi.data._arrays import FloatArray, as_matrix
from inshi.data._targets import TargetEncoder, as_targets_and_weights

#: A target with more distinct values than this is not a class label, so counting them stops.
_MAX_LABELS = _core.MAX_CLASS_COUNT

type CoreRows = _core.Dataset | _core.RowStore | _core.ShardedRows


class BatchEncoder(Protocol):
    """Encodes any batch of a fit's X. It can be pickled, and holds no rows."""

    @property
    def normalize(self) -> bool:
        """Whether it scales each row to unit length."""

    def encode_matrix(self, X: Any, thread_count: int) -> Any:
        """Return the batch as an array or a sparse matrix."""


class EncodedSample(Protocol):
    """`TrainingData.sample`, once the estimator has fitted an encoder on it."""

    @property
    def batch_encoder(self) -> BatchEncoder: ...

    @property
    def column_count(self) -> int: ...

    @property
    def flat_matrix(self) -> _core.BlockMatrix: ...

    @property
    def block_matrix(self) -> _core.BlockMatrix: ...

    def to_matrix(self) -> Any: ...


class LoadOptions(NamedTuple):
    """What `TrainingData.load` needs to know about the fit."""

    #: Whether the solver takes shared blocks. Only rows in memory have them.
    use_blocks: bool
    #: The fraction of the rows that early stopping may hold out, or 0. Workers draw their own.
    holdout_fraction: float
    seed: int
    #: The estimator's parameter, which each process resolves to a thread count for itself.
    n_jobs: int | None


class TrainingData(abc.ABC):
    """Rows with their targets and weights, which an FM's ``fit`` takes in place of X and y.

    Attributes
    ----------
    n_rows : int
    sample : frame, array or sparse matrix
        All of X if it is in memory, and otherwise a random sample of its rows.
    labels : ndarray
        All of y if it is in memory, and otherwise its distinct values, or the first 1,001 of them.
    label_weights : ndarray
        The total sample weight of each entry of `labels`. It is empty for unit weights.
    fields : ndarray or None
        For libffm text, the field of each column, to pass to an FFM as ``fields=``.
    """

    #: Only rows in memory can be trained by ALS or MCMC.
    is_in_memory: ClassVar[bool] = False

    n_rows: int
    sample: Any
    labels: NDArray[Any]
    label_weights: FloatArray
    fields: NDArray[np.int32] | None = None

    @abc.abstractmethod
    def check_encoder(self, encoder: Any, *, is_warm_start: bool) -> None:
        """Raise `ValueError` if these rows cannot be trained on with the estimator's `encoder`.

        It is the fitted encoder in a warm start, and otherwise the parameter. Either may be None.
        """

    def get_value_counter(self, thread_count: int) -> Callable[[Sequence[Any]], list[Any]] | None:
        """Return a function that counts categorical features' values over all rows.

        It is None if `sample` is all that an encoder needs.
        """
        return None

    def get_position_voter(self) -> _core.PositionVoter:
        """Return the votes of all rows for fields by position. By default there are none."""
        return _core.PositionVoter()

    @abc.abstractmethod
    def load(
        self, sample: EncodedSample, target_encoder: TargetEncoder, options: LoadOptions
    ) -> CoreRows:
        """Encode all rows in the same way as `sample`, and return them in the core's form."""


class InMemoryData(TrainingData):
    """The arguments of an ordinary call of ``fit``."""

    is_in_memory = True

    def __init__(self, X: Any, y: ArrayLike | None, sample_weight: ArrayLike | None) -> None:
        self.sample = X
        self.labels, self.label_weights = as_targets_and_weights(y, sample_weight)
        self.n_rows = len(self.labels)

    def check_encoder(self, encoder: Any, *, is_warm_start: bool) -> None:
        """Accept any encoder, since it checks X when it reads it."""

    def get_position_voter(self) -> _core.PositionVoter:
        voter = _core.PositionVoter()
        if sparse.issparse(self.sample) and self.sample.format == "csr":
            voter.add_rows(as_matrix(self.sample))
        return voter

    def load(
        self, sample: EncodedSample, target_encoder: TargetEncoder, options: LoadOptions
    ) -> _core.Dataset:
        rows = sample.block_matrix if options.use_blocks else sample.flat_matrix
        return target_encoder.build_dataset(rows, self.sample, self.labels, self.label_weights)


def as_training_data(X: Any, y: ArrayLike | None, sample_weight: ArrayLike | None) -> TrainingData:
    """Return the arguments of ``fit`` as one `TrainingData`."""
    if not isinstance(X, TrainingData):
        return InMemoryData(X, y, sample_weight)
    if y is not None or sample_weight is not None:
        raise ValueError("X is a stream, which has its own y and sample_weight: pass neither")
    return X


def sum_label_weights(y: NDArray[Any], weights: NDArray[Any] | None) -> dict[Any, float]:
    """Return the total weight of each distinct value of `y`, or of the smallest 1,001."""
    labels, indices = np.unique(y, return_inverse=True)
    totals = np.bincount(indices, weights).astype(float)
    return dict(zip(labels[: _MAX_LABELS + 1].tolist(), totals.tolist(), strict=False))


class LabelCounter:
    """Accumulates `TrainingData.labels` and `TrainingData.label_weights` over batches."""

    def __init__(self) -> None:
        self._totals: dict[Any, float] = {}

    def add_batch(self, y: NDArray[Any], weights: NDArray[Any] | None) -> None:
        if len(self._totals) <= _MAX_LABELS:
            self.add_totals(sum_label_weights(y, weights))

    def add_totals(self, totals: Mapping[Any, float]) -> None:
        for label, total in totals.items():
            if len(self._totals) <= _MAX_LABELS:
                self._totals[label] = self._totals.get(label, 0) + total

    def to_arrays(self) -> tuple[NDArray[Any], FloatArray]:
        return np.array(list(self._totals)), np.array(list(self._totals.values()))
