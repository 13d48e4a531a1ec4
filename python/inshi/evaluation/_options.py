"""What `evaluate` and `compare` are asked to measure for recommenders."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from inshi._utils import Parameter, ParameterError, check_choice, check_float
from inshi.base import RuleOptions
from inshi.evaluation._metric_names import Metric
from inshi.registry import Task

_RULE_NAMES = frozenset(RuleOptions.__annotations__) | {"only_seen"}


@dataclass(frozen=True)
class EvaluationOptions:
    """The parameters of `inshi.evaluate`, with `metrics` parsed and keyed by label."""

    metrics: dict[str, Metric]
    exclude_seen: bool | None
    min_rating: float | None
    segments: bool
    #: The keyword arguments of `recommend` that are set, from `select_rules`.
    rules: Mapping[str, Any]

    def __post_init__(self) -> None:
        check_choice("exclude_seen", self.exclude_seen, (None, True, False))
        check_choice("segments", self.segments, (True, False))
        if self.min_rating is not None:
            check_float("min_rating", self.min_rating)
        if self.only_seen and self.exclude_seen:
            raise ParameterError(
                t"{Parameter('only_seen', True)} contradicts {Parameter('exclude_seen', True)}"
            )
        if self.rules and self.has_metric("auc"):
            raise ParameterError(
                t"auc ranks every item, so {Parameter(next(iter(self.rules)))} does not apply to "
                t"it: use a metric with a cutoff, such as ndcg@10"
            )

    @property
    def only_seen(self) -> bool:
        return bool(self.rules.get("only_seen"))

    @property
    def list_length(self) -> int:
        """One item past the largest cutoff shows whether the last ones tie with those left out."""
        return 1 + max((metric.k or 0 for metric in self.metrics.values()), default=0)

    def has_metric(self, name: str) -> bool:
        return any(metric.name == name for metric in self.metrics.values())

    def has_task(self, task: Task) -> bool:
        return any(metric.task is task for metric in self.metrics.values())

    def find_history_use(self) -> Parameter | str | None:
        """Return an option or a metric that needs the training interactions, if there is one."""
        if self.segments:
            return Parameter("segments", True)
        if self.only_seen:
            return Parameter("only_seen", True)
        return "novelty" if self.has_metric("novelty") else None


def select_rules(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the `keywords` of `recommend` that differ from their defaults."""
    if unknown := sorted(keywords.keys() - _RULE_NAMES):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    rules = _drop_defaults(keywords)
    # Filters apply to baselines and to given lists one by one, so prepared rules are unpacked.
    if hasattr(rules.get("rules"), "get_keywords"):
        prepared = _drop_defaults(rules.pop("rules").get_keywords())
        if repeated := sorted(rules.keys() & prepared.keys()):
            raise ParameterError(t"{Parameter('rules')} already has {Parameter(repeated[0])}")
        rules |= prepared
    # Each model reads the rules again, and an iterator can be read only once.
    return {
        name: list(value) if isinstance(value, Iterator) else value for name, value in rules.items()
    }


def _drop_defaults(keywords: Mapping[str, Any]) -> dict[str, Any]:
    rules = {name: value for name, value in keywords.items() if value is not None}
    for name in ("only_seen", "popularity_penalty"):
        if not rules.get(name, True):
            del rules[name]
    return rules
