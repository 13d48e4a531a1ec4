"""Computes recommenders' metrics on held-out events, and on each segment of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi.base import IndexedEvents, build_held_out_queries
from inshi.evaluation._metric_names import Metric
from inshi.evaluation._options import EvaluationOptions
from inshi.evaluation._rankings import ItemRanker, Rankings
from inshi.evaluation._results import SEGMENT_NAMES, Evaluation, UserSets
from inshi.metrics import Estimate, estimate_mean, estimate_rmse, find_distinct
from inshi.registry import Task

type _Mask = NDArray[np.bool_]


class Subject(NamedTuple):
    """A model, a baseline or given lists, as an `Evaluator` sees it."""

    #: The test events, in the subject's indices.
    events: IndexedEvents
    ranker: ItemRanker
    #: Shape (users, items): nonzero for a training interaction. None unless an option needs it.
    history: sparse.csr_array | None
    #: Shape (events,).
    is_user_unknown: _Mask
    #: Shape (events,). The predicted minus the true ratings, if the subject predicts any.
    rating_errors: NDArray[np.float64] | None = None
    #: Whether `ranker` scores every item, as the AUC needs.
    scores_all_items: bool = True


@dataclass(frozen=True)
class Evaluator:
    """Evaluates any number of subjects on the same test events and queries."""

    options: EvaluationOptions
    exclude_seen: bool
    #: The context keys of all the compared models, or None to use those of the evaluated one.
    context_keys: Sequence[NDArray[Any] | None] | None = None
    #: A code for each event's user that is the same in every fold, or None for a single test.
    user_codes: NDArray[Any] | None = None

    def evaluate(self, subject: Subject) -> Evaluation:
        """Return the metrics of `subject`. Those that it cannot have are NaN."""
        rankings = self._rank_items(subject) if self.options.has_task(Task.RANKING) else None
        all_rows = np.ones(len(subject.is_user_unknown), bool)
        evaluation = self._evaluate_rows(subject, rankings, all_rows)
        if self.options.segments:
            for name, is_selected in _find_segments(subject).items():
                selected = None if rankings is None else rankings.select_events(is_selected)
                segment = self._evaluate_rows(subject, selected, is_selected)
                if segment.users or any(segment.user_counts.values()):
                    evaluation.segments[name] = segment
        return evaluation

    def _rank_items(self, subject: Subject) -> Rankings:
        events, options = subject.events, self.options
        queries = build_held_out_queries(
            events,
            self.context_keys or [events.compute_context_keys()],
            exclude_seen=self.exclude_seen,
            min_rating=options.min_rating,
        )
        if options.only_seen:
            _, queries = queries.select_events(_find_segments(subject)["repeat items"])
            if len(queries.rows) == 0:
                raise ValueError("the test has no item to find: no event repeats a training item")
        return Rankings.from_queries(subject.ranker, queries, options.list_length)

    def _evaluate_rows(
        self, subject: Subject, rankings: Rankings | None, is_selected: _Mask
    ) -> Evaluation:
        user_codes = subject.events.user_codes if self.user_codes is None else self.user_codes
        metrics = self.options.metrics
        tested_users = evaluated_users = find_distinct(user_codes[is_selected])
        estimates = {}
        if subject.rating_errors is not None:
            errors = subject.rating_errors[is_selected]
            estimates[Metric("rmse")] = estimate_rmse(errors, user_codes[is_selected])
            estimates[Metric("mae")] = estimate_mean(np.abs(errors), user_codes[is_selected])
        if rankings is not None:
            query_users = user_codes[rankings.queries.rows]
            evaluated_users = find_distinct(query_users)
            if len(query_users):
                estimates |= self._estimate_ranking_metrics(subject, rankings, query_users)
            if self.options.list_length == 1 and Metric("auc") in estimates:
                evaluated_users = estimates[Metric("auc")].units
        is_unknown = np.isin(evaluated_users, user_codes[subject.is_user_unknown])
        return Evaluation(
            {label: estimates.get(metric, Estimate()) for label, metric in metrics.items()},
            UserSets(tested_users, evaluated_users, evaluated_users[is_unknown]),
            None if rankings is None else self.exclude_seen,
        )

    def _estimate_ranking_metrics(
        self, subject: Subject, rankings: Rankings, query_users: NDArray[Any]
    ) -> dict[Metric, Estimate]:
        is_item_known = subject.events.is_item_known
        estimates = {}
        for metric in self.options.metrics.values():
            if metric.name == "auc" and subject.scores_all_items:
                estimates[metric] = rankings.estimate_auc(query_users, is_item_known)
            elif metric.k is None:
                continue
            elif metric.name == "coverage":
                estimates[metric] = rankings.estimate_coverage(metric.k, query_users, is_item_known)
            elif metric.name == "novelty":
                assert subject.history is not None
                estimates[metric] = rankings.estimate_novelty(
                    metric.k, query_users, subject.history
                )
            else:
                estimates[metric] = rankings.estimate_accuracy(metric.name, metric.k, query_users)
        return estimates


def _find_segments(subject: Subject) -> dict[str, _Mask]:
    """Return the mask of each segment's test events. A cold id has no training interaction."""
    history = subject.history
    assert history is not None
    users, items = subject.events.user_indices, subject.events.item_indices
    # The appended False is for the index −1 of an unknown id.
    is_warm_user = np.append(history.count_nonzero(axis=1) > 0, False)[users]
    is_warm_item = np.append(history.count_nonzero(axis=0) > 0, False)[items]
    is_repeat = is_warm_user & is_warm_item
    if is_repeat.any():
        is_repeat[is_repeat.copy()] = history[users[is_repeat], items[is_repeat]] != 0
    masks = is_repeat, ~is_repeat, is_warm_user, ~is_warm_user, is_warm_item, ~is_warm_item
    return dict(zip(SEGMENT_NAMES, masks, strict=True))
