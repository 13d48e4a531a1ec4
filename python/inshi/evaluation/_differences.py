"""Paired differences between the models of a comparison, and the winner that they show."""

import math
from collections.abc import Mapping
from typing import Any

from inshi._utils import check_choice, format_html, format_table
from inshi.metrics import Difference, Estimate, estimate_difference, get_metric_sign

type Rows = list[list[str]]


class EstimatedMetrics(dict[str, float]):
    """The value of each metric by label, with its interval."""

    def __init__(self, estimates: Mapping[str, Estimate]) -> None:
        super().__init__({label: float(estimate.value) for label, estimate in estimates.items()})
        self.estimates = dict(estimates)
        self.intervals = {
            label: (float(estimate.low), float(estimate.high))
            for label, estimate in estimates.items()
        }

    def format_estimate(self, label: str) -> str:
        return _format_interval(self[label], *self.intervals[label])


class PairedComparison[Result: EstimatedMetrics](dict[str, Result]):
    """Each model's metrics by name, on the same test data."""

    @property
    def metrics(self) -> list[str]:
        """The labels of the metrics."""
        return list(next(iter(self.values())))

    @property
    def winner(self) -> str | None:
        """The model that is significantly better than every other by the first metric, if any."""
        leads = self._compute_leads()
        is_clear = leads and all(lead.low > 0 for lead in leads.values())
        return self._find_leader() if is_clear else None

    def get_difference(self, first: str, second: str, metric: str | None = None) -> Difference:
        """Return one model's value of a metric minus another's, with a paired 95% interval.

        Parameters
        ----------
        first, second : str
            The names of models or baselines.
        metric : str, optional
            By default, the one that decides `winner`.

        Returns
        -------
        Difference
            The named tuple ``(value, low, high)``.
        """
        metric = self._find_deciding_metric() if metric is None else metric
        check_choice("first", first, self)
        check_choice("second", second, self)
        check_choice("metric", metric, self.metrics)
        return estimate_difference(self[first].estimates[metric], self[second].estimates[metric])

    def format_conclusion(self) -> str:
        """Return a sentence that names the winner, or the two models that cannot be told apart."""
        leads = self._compute_leads()
        if not leads:
            return "There are no two models to rank."
        rival = min(leads, key=lambda name: leads[name].low)
        leader, metric = self._find_leader(), self._find_deciding_metric()
        margin = f"leads {rival} by {_format_interval(*leads[rival])}."
        if self.winner is None:
            return f"No clear winner on {metric}: {leader} {margin}"
        return f"{leader} wins on {metric}: it {margin}"

    def to_records(self) -> list[dict[str, Any]]:
        """Return a dict for each model, with its paired differences from the leading one."""
        leader, winner = self._find_leader(), self.winner
        records = []
        for name in self:
            record = {"model": name} | self._build_record(name)
            for label in self.metrics:
                keys = (f"{label} difference{suffix}" for suffix in ("", " low", " high"))
                record |= zip(keys, self.get_difference(name, leader, label), strict=True)
            records.append(record | {"winner": name == winner})
        return records

    def to_pandas(self) -> Any:
        """Return `to_records` as a pandas frame, indexed by model."""
        import pandas as pd

        return pd.DataFrame(self.to_records()).set_index("model")

    def __repr__(self) -> str:
        return "\n\n".join("\n".join(format_table(rows)) for rows in self._build_tables())

    def _repr_html_(self) -> str:
        return format_html(self._build_tables(), [self.format_conclusion(), *self._format_notes()])

    def _build_record(self, name: str) -> dict[str, Any]:
        """Return the model's own columns of `to_records`."""
        raise NotImplementedError

    def _build_tables(self) -> list[Rows]:
        """Return the tables to show, each with a header row."""
        raise NotImplementedError

    def _format_notes(self) -> list[str]:
        return []

    def _format_difference(self, name: str, label: str) -> str:
        """Return the model's value of a metric minus the leader's, with its interval."""
        return _format_interval(*self.get_difference(name, self._find_leader(), label))

    def _find_deciding_metric(self) -> str:
        """Return the first metric that has a direction and an interval, or else the first."""
        for label in self.metrics:
            estimates = (result.estimates[label] for result in self.values())
            if get_metric_sign(label) and any(item.influences is not None for item in estimates):
                return label
        return self.metrics[0]

    def _get_signed_values(self) -> dict[str, float]:
        """Return the defined values of the deciding metric, with the better ones greater."""
        metric = self._find_deciding_metric()
        sign = get_metric_sign(metric)
        values = {name: sign * result[metric] for name, result in self.items()}
        return {name: value for name, value in values.items() if sign and not math.isnan(value)}

    def _find_leader(self) -> str:
        values = self._get_signed_values()
        return max(values, key=values.__getitem__, default=next(iter(self)))

    def _compute_leads(self) -> dict[str, Difference]:
        """Return by how much the leader is better than each other model."""
        leader = self._find_leader()
        is_higher_better = get_metric_sign(self._find_deciding_metric()) > 0
        return {
            name: self.get_difference(*((leader, name) if is_higher_better else (name, leader)))
            for name in self._get_signed_values()
            if name != leader
        }


def _format_interval(value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return ""
    if math.isnan(low):
        return f"{value:.4f}"
    return f"{value:.4f} ({low:.4f} to {high:.4f})"
