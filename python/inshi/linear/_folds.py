"""Splits rows into the folds of cross-validation.

A number of folds gives those of scikit-learn's `KFold` or `StratifiedKFold`, whose module takes
longer to import than most fits take to run.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from inshi._utils import Parameter, ParameterError, check_integer
from inshi.data import Frame, read_required_ids
from inshi.linear._data import RegressionData, to_sample_major

#: The training rows and the test rows of each fold.
type Folds = Sequence[tuple[NDArray[np.intp], NDArray[np.intp]]]

_DEFAULT_FOLD_COUNT = 5


class Splitter(Protocol):
    """A scikit-learn cross-validator, such as `KFold`."""

    def split(self, X: Any, y: Any = ..., groups: Any = ...) -> Iterable[tuple[Any, Any]]: ...


#: The type of the parameter `cv`: a count, a splitter, the splits, or each row's fold id.
type CvParameter = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]] | ArrayLike | None


class FoldRequest(NamedTuple):
    """The folds that a cluster is to make. By default there is one, of all rows."""

    fold_count: int = 1
    #: None for unshuffled folds.
    seed: int | None = None


@dataclass
class FoldSplitter:
    """A model's parameters of the same names, and the arguments for its splitter."""

    cv: Any
    shuffle: bool
    random_state: Any
    split_arguments: dict[str, Any]

    def __post_init__(self) -> None:
        if self.cv is None:
            self.cv = _DEFAULT_FOLD_COUNT
        elif isinstance(self.cv, Iterator):  # a frame with missing values is split twice
            self.cv = list(self.cv)

    def split(self, data: RegressionData) -> Folds:
        """A classifier's folds are stratified by class, and those of Cox's model by event."""
        cv = self.cv
        is_classification = data.family.objective.is_classification
        if isinstance(cv, Integral) and 2 <= int(cv) <= data.row_count and not self.split_arguments:
            strata = data.targets[0] if is_classification else data.events
            return list_folds(self._assign_folds(data.row_count, strata), range(cv))
        if hasattr(cv, "__len__") and not isinstance(cv, str) and _has_scalars(cv):
            return _list_folds_by_id(cv, data.row_count)

        from sklearn.model_selection import check_cv

        y = to_sample_major(data.targets)
        splitter = check_cv(cv, y, classifier=is_classification)
        # Indexing converts masks and negative indices, and checks the bounds.
        rows = np.arange(data.row_count)
        try:
            labels = y if data.events is None else data.events
            splits = splitter.split(data.features, labels, **self.split_arguments)
            return [(rows[train], rows[test]) for train, test in splits]
        except IndexError as error:
            raise ValueError(
                f"cv has a fold with invalid indices for X's {data.row_count} rows: {error}"
            ) from None

    def create_request(self) -> FoldRequest:
        """Return the folds to make on a cluster. Raise `ValueError` if it cannot make them."""
        from sklearn.model_selection import KFold

        cv = self.cv
        if type(cv) is KFold and not cv.shuffle:
            return FoldRequest(cv.n_splits)
        if not isinstance(cv, Integral):
            raise ParameterError(
                t"on a cluster, the workers make the folds, so {Parameter('cv')} must be their "
                t"number, got {cv!r}: a splitter lists every row in one process"
            )
        seed = check_random_state(self.random_state).randint(2**31 - 1) if self.shuffle else None
        return FoldRequest(check_integer("cv", cv, 2), seed)

    def _assign_folds(self, row_count: int, strata: NDArray[Any] | None) -> NDArray[np.intp]:
        random = check_random_state(self.random_state) if self.shuffle else None
        fold_indices = np.empty(row_count, np.intp)
        if strata is None:
            rows = slice(None) if random is None else random.permutation(row_count)
            fold_indices[rows] = np.repeat(range(self.cv), count_fold_rows(0, row_count, self.cv))
            return fold_indices
        rows_by_stratum = [np.flatnonzero(strata == value) for value in np.unique(strata)]
        start = 0
        for rows in sorted(rows_by_stratum, key=lambda rows: rows[0]):
            indices = np.repeat(range(self.cv), count_fold_rows(start, len(rows), self.cv))
            fold_indices[rows] = indices if random is None else random.permutation(indices)
            start += len(rows)
        return fold_indices


def count_fold_rows(start: int, row_count: int, fold_count: int) -> NDArray[np.int64]:
    """Return each fold's number of a stratum's rows, if the earlier strata have `start` rows.

    The remainders rotate from one stratum to the next, so the folds' sizes differ by at most 1.
    """
    size, remainder = divmod(row_count, fold_count)
    return np.asarray(size + ((np.arange(fold_count) - start) % fold_count < remainder))


def list_folds(fold_indices: NDArray[Any], folds: Iterable[int]) -> Folds:
    """Return the training rows and the test rows of `folds`, given the fold of each row."""
    test_masks = (fold_indices == fold for fold in folds)
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in test_masks]


def _has_scalars(values: Any) -> bool:
    return not hasattr(first := next(iter(values), ()), "__len__") or isinstance(first, str)


def _list_folds_by_id(fold_ids: Any, row_count: int) -> Folds:
    """As for `PredefinedSplit`, the folds are sorted by id, and −1 is in no test set."""
    if len(fold_ids) != row_count:
        raise ValueError(f"X has {row_count} rows, but cv has {len(fold_ids)} fold ids")
    read_required_ids(Frame({"cv": fold_ids}, 1), "cv")
    ids, fold_indices = np.unique(np.asarray(fold_ids), return_inverse=True)
    if len(ids) < 2:
        raise ValueError(f"cv must have at least two different fold ids, got only {ids.item(0)!r}")
    return list_folds(fold_indices, (i for i, value in enumerate(ids.tolist()) if value != -1))
