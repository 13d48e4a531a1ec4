"""The results of `evaluate` and `compare` for regressors and classifiers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from inshi._utils import format_cell, format_html
from inshi.evaluation._differences import EstimatedMetrics, PairedComparison, Rows
from inshi.metrics import Estimate

if TYPE_CHECKING:
    from inshi.base import Estimator


class SupervisedEvaluation(EstimatedMetrics):
    """The value of each metric.

    Attributes
    ----------
    row_count : int
        The number of test rows.
    intervals : dict
        In a comparison, each metric's 95% confidence interval. Otherwise they are NaN.
    """

    def __init__(self, estimates: Mapping[str, Estimate], row_count: int) -> None:
        super().__init__(estimates)
        self.row_count = row_count

    def _repr_html_(self) -> str:
        rows = [[label, format_cell(value)] for label, value in self.items()]
        return format_html([[["metric", "value"], *rows]], [f"Over {self.row_count:,} rows."])


class SupervisedComparison(PairedComparison[SupervisedEvaluation]):
    """The evaluation of each model by name, and then of the baseline. It prints as a table.

    Attributes
    ----------
    models : dict
        The fitted copies of the models.
    fit_seconds : dict
        The fit time of each model and of the baseline.
    winner : str or None
        The model whose paired 95% intervals show it to be the best by the first metric.
    """

    def __init__(self) -> None:
        super().__init__()
        self.models: dict[str, Estimator] = {}
        self.fit_seconds: dict[str, float] = {}

    def _build_record(self, name: str) -> dict[str, Any]:
        return {**self[name], "fit_seconds": self.fit_seconds[name]}

    def _build_tables(self) -> list[Rows]:
        leader, metric = self._find_leader(), self._find_deciding_metric()
        rows = [["model", *self.metrics, "fit_seconds", f"{metric} minus {leader}"]]
        for name in self:
            difference = self._format_difference(name, metric)
            if name == leader:
                difference = "wins" if name == self.winner else "no clear winner"
            rows.append([name, *map(format_cell, self._build_record(name).values()), difference])
        return [rows]
