"""Parses the names of recommenders' metrics, such as "ndcg@10"."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from inshi.metrics import RANKING_METRICS
from inshi.registry import Task, find_spec

_RATING_METRICS = ("rmse", "mae")
_UNCUT_METRICS = (*_RATING_METRICS, "auc")
_TOP_K_METRICS = (*RANKING_METRICS, "coverage", "novelty")
_DEFAULT_RANKING_METRICS = ("recall@10", "ndcg@10")


class Metric(NamedTuple):
    name: str
    #: The cutoff of a top-k metric.
    k: int | None = None

    @property
    def task(self) -> Task:
        return Task.RATING if self.name in _RATING_METRICS else Task.RANKING


def predicts_ratings(model: object) -> bool:
    spec = find_spec(model)
    return spec is not None and spec.task is Task.RATING


def parse_metrics(
    metrics: str | Sequence[str] | None, models: Sequence[object]
) -> dict[str, Metric]:
    """Return each metric by its label in `metrics`. None selects the defaults for `models`."""
    if metrics is None:
        are_ratings = all(map(predicts_ratings, models))
        metrics = _RATING_METRICS if are_ratings else _DEFAULT_RANKING_METRICS
    labels = [metrics] if isinstance(metrics, str) else metrics
    if len(labels) == 0:
        raise ValueError("metrics is empty: pass None for the default ones")
    return {label: _parse_metric(label) for label in labels}


def _parse_metric(label: str) -> Metric:
    if match := re.fullmatch(r"([a-z_]+)(?:@([1-9]\d{0,8}))?", str(label).strip().lower()):
        name = "hit_rate" if match[1] == "hr" else match[1]
        k = int(match[2]) if match[2] else None
        if name in (_UNCUT_METRICS if k is None else _TOP_K_METRICS):
            return Metric(name, k)
    choices = ", ".join([*_UNCUT_METRICS, *(f"{name}@k" for name in _TOP_K_METRICS)])
    raise ValueError(f"there is no metric {label!r}; there are {choices}")
