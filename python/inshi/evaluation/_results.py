"""The results of `evaluate` and `compare` for recommenders."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inshi._utils import format_html, format_table
from inshi.evaluation._differences import EstimatedMetrics, PairedComparison, Rows
from inshi.metrics import Estimate, average_estimates, find_distinct

SEGMENT_NAMES = (
    "repeat items",
    "new items",
    "warm users",
    "cold users",
    "warm items",
    "cold items",
)


class UserSets(NamedTuple):
    """Distinct user codes. Each set includes the next."""

    tested: NDArray[np.intp]
    evaluated: NDArray[np.intp]
    unknown: NDArray[np.intp]


class Evaluation(EstimatedMetrics):
    """The value of each metric.

    Attributes
    ----------
    intervals : dict
        Each metric's 95% confidence interval, with users as the sampling unit.
    user_counts : dict
        The number of users that each metric is computed over.
    users : int
        That number for the ranking metrics or, without any, for the rating metrics.
    unknown_users : int
        How many of those users the model does not know.
    skipped_users : int
        The number of other test users, who have no relevant item.
    exclude_seen : bool or None
        Whether users' training items were excluded. None without a ranking metric.
    segments : dict
        With ``segments=True``, the `Evaluation` of each kind of test event that occurs.
    """

    def __init__(
        self, estimates: Mapping[str, Estimate], user_sets: UserSets, exclude_seen: bool | None
    ) -> None:
        super().__init__(estimates)
        self.user_counts = {label: len(estimate.units) for label, estimate in estimates.items()}
        self.users = len(user_sets.evaluated)
        self.unknown_users = len(user_sets.unknown)
        self.skipped_users = len(user_sets.tested) - self.users
        self.exclude_seen = exclude_seen
        self.segments: dict[str, Evaluation] = {}
        self._user_sets = user_sets

    @classmethod
    def from_folds(cls, folds: Sequence[Evaluation]) -> Evaluation:
        """Return the mean of the evaluations of several folds, which share their user codes."""
        estimates = {
            label: average_estimates([fold.estimates[label] for fold in folds])
            for label in folds[0]
        }
        sets_by_kind = zip(*(fold._user_sets for fold in folds), strict=True)
        user_sets = UserSets(*(find_distinct(np.concatenate(sets)) for sets in sets_by_kind))
        mean = cls(estimates, user_sets, folds[0].exclude_seen)
        for name in SEGMENT_NAMES:
            if parts := [fold.segments[name] for fold in folds if name in fold.segments]:
                mean.segments[name] = cls.from_folds(parts)
        return mean

    def __repr__(self) -> str:
        line = " ".join([super().__repr__(), f"over {self.format_users()}.", *self.format_notes()])
        return "\n".join([line, *format_table(self._build_table())]) if self.segments else line

    def _repr_html_(self) -> str:
        notes = [f"95% intervals over {self.format_users()}.", *self.format_notes()]
        return format_html([self._build_table()], notes)

    def get_user_summary(self) -> dict[str, int | bool | None]:
        """Return `users`, `unknown_users`, `skipped_users` and `exclude_seen`, by name."""
        return {
            "users": self.users,
            "unknown_users": self.unknown_users,
            "skipped_users": self.skipped_users,
            "exclude_seen": self.exclude_seen,
        }

    def format_users(self) -> str:
        return f"{self.users:,} users, {self.unknown_users:,} unknown"

    def format_notes(self) -> list[str]:
        """Return sentences that state which users and items the metrics include."""
        notes = []
        if self.skipped_users:
            notes.append(f"{self.skipped_users:,} more had no item to find.")
        for label, user_count in self.user_counts.items():
            if user_count not in (0, self.users):
                notes.append(f"{label} is over {user_count:,} users.")
        if self.exclude_seen is not None:
            notes.append("Seen items are excluded." if self.exclude_seen else "Seen items count.")
        return notes

    def _build_table(self) -> Rows:
        return _tabulate_evaluations("", {"all": self} | self.segments)


class Comparison(PairedComparison[Evaluation]):
    """The `Evaluation` of each model by name, and then of each baseline. It prints as a table.

    Attributes
    ----------
    models : dict
        The fitted copies of the models. With folds, those of the last one.
    seconds : dict
        The fit time and the evaluation time of each model and baseline.
    exclude_seen : bool
        Whether users' training items were excluded.
    winner : str or None
        The model whose paired 95% intervals show it to be the best by the first metric.
    folds : list of Comparison
        With ``folds=``, the comparison on each fold, earliest first.
    """

    def __init__(self, models: Mapping[str, Any], exclude_seen: bool) -> None:
        super().__init__()
        self.models = dict(models)
        self.seconds: dict[str, tuple[float, float]] = {}
        self.exclude_seen = exclude_seen
        self.folds: list[Comparison] = []
        #: Sentences about the split and the queries.
        self.notes: list[str] = []

    @classmethod
    def from_folds(cls, folds: Sequence[Comparison]) -> Comparison:
        """Return the mean of the comparisons on several folds, with their total times."""
        mean = cls(folds[-1].models, folds[-1].exclude_seen)
        mean.folds = list(folds)
        mean.notes = list(folds[-1].notes)
        for name in folds[-1]:
            mean[name] = Evaluation.from_folds([fold[name] for fold in folds])
            fit_seconds, seconds = np.sum([fold.seconds[name] for fold in folds], axis=0).tolist()
            mean.seconds[name] = fit_seconds, seconds
        return mean

    def __repr__(self) -> str:
        return "\n".join(
            [super().__repr__(), "", self.format_conclusion(), " ".join(self._format_notes())]
        )

    def _build_record(self, name: str) -> dict[str, Any]:
        evaluation = self[name]
        record: dict[str, Any] = {}
        for label, (low, high) in evaluation.intervals.items():
            record |= {label: evaluation[label], f"{label} low": low, f"{label} high": high}
        record["fit_seconds"], record["evaluate_seconds"] = self.seconds[name]
        for segment in self._list_segments():
            values = evaluation.segments.get(segment, dict.fromkeys(evaluation, np.nan))
            record |= {f"{label} {segment}": value for label, value in values.items()}
        return record | evaluation.get_user_summary()

    def _list_segments(self) -> list[str]:
        names = {name for evaluation in self.values() for name in evaluation.segments}
        return [name for name in SEGMENT_NAMES if name in names]

    def _build_tables(self) -> list[Rows]:
        rows = [["", *self.metrics, "fit", "evaluate"]]
        for name, evaluation in self.items():
            times = (f"{seconds:.2f} s" for seconds in self.seconds[name])
            rows.append([name, *map(evaluation.format_estimate, self.metrics), *times])
        leader = self._find_leader()
        differences = [
            [name, *(self._format_difference(name, label) for label in self.metrics)]
            for name in self
            if name != leader
        ]
        tables = [rows, [[f"minus {leader}", *self.metrics], *differences]]
        for segment in self._list_segments():
            results = {
                name: evaluation.segments[segment]
                for name, evaluation in self.items()
                if segment in evaluation.segments
            }
            tables.append(_tabulate_evaluations(segment, results))
        return tables

    def _format_notes(self) -> list[str]:
        # A metric that does not apply to a model has no users there.
        evaluation = max(self.values(), key=lambda result: sum(result.user_counts.values()))
        users = f"95% intervals over {evaluation.format_users()}."
        return [*self.notes, users, *evaluation.format_notes()]


def _tabulate_evaluations(title: str, evaluations: Mapping[str, Evaluation]) -> Rows:
    labels = list(next(iter(evaluations.values())))
    rows = [
        [name, *map(evaluation.format_estimate, labels), f"{evaluation.users:,}"]
        for name, evaluation in evaluations.items()
    ]
    return [[title, *labels, "users"], *rows]
