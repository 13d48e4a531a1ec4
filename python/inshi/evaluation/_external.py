"""Prepares a frame of recommendations, or any object with `recommend`, for evaluation."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inshi._utils import Parameter, ParameterError
from inshi.base import InteractionSchema
from inshi.data import to_arrow, to_numpy
from inshi.evaluation._evaluator import Evaluator, Subject
from inshi.evaluation._list_reader import FILTER_NAMES, ListReader, UnfilteredLists, is_list_table
from inshi.evaluation._listed_events import ListedEvents
from inshi.evaluation._lists import RankedLists, number_within_groups
from inshi.evaluation._options import EvaluationOptions
from inshi.evaluation._results import Evaluation
from inshi.registry import Task, find_spec

#: The most recommendations that one call of an object's `recommend` must return.
_MAX_REQUEST_ENTRIES = 2**22
#: A list that the filters cut too short is requested again, this many times longer.
_LENGTH_GROWTH = 4


def is_external(model: Any) -> bool:
    """Return whether `model` is recommendations, or a recommender that is not one of inshi's."""
    return find_spec(model) is None and (_has_recommend(model) or is_list_table(model))


def evaluate_external(
    source: Any, test: Any, train: Any, schema: InteractionSchema, options: EvaluationOptions
) -> Evaluation:
    """Implement `inshi.evaluate` for a `source` that `is_external`."""
    if options.has_task(Task.RATING) or options.has_metric("auc"):
        raise ValueError("rmse, mae and auc need a model's scores: use a metric such as ndcg@10")
    if train is None:
        _reject_history_uses(options)
    subject, exclude_seen = prepare_external(source, test, train, schema, options)
    return Evaluator(options, exclude_seen).evaluate(subject)


def prepare_external(
    source: Any, test: Any, train: Any, schema: InteractionSchema, options: EvaluationOptions
) -> tuple[Subject, bool]:
    """Return the filtered lists of `source`, and whether they exclude the training items."""
    events = ListedEvents(test, train, schema)
    collector = _ListCollector(events, options)
    if _has_recommend(source):
        parts = list(collector.request_lists(source))
    else:
        parts = [collector.read_table(source)]
    events.lists = RankedLists.from_parts(parts)
    history = events.get_interactions()
    subject = Subject(events, events, history, events.find_unknown_users(), scores_all_items=False)
    return subject, bool(collector.exclude_seen)


def _has_recommend(source: Any) -> bool:
    return callable(getattr(source, "recommend", None))


def _reject_history_uses(options: EvaluationOptions) -> None:
    use = options.find_history_use()
    if options.exclude_seen:
        use = Parameter("exclude_seen", True)
    if options.has_metric("coverage"):
        use = "coverage"
    if use is not None:
        raise ParameterError(t"{use} needs the training events: pass {Parameter('train')}")


class _ListCollector:
    """Reads and filters lists. Unless `exclude_seen` is set, the first lists decide it."""

    def __init__(self, events: ListedEvents, options: EvaluationOptions) -> None:
        self.exclude_seen = options.exclude_seen
        if options.only_seen or not events.has_history:
            self.exclude_seen = False
        self._events = events
        self._options = options
        self._reader = ListReader(events, options.rules)

    def read_table(self, table: Any) -> RankedLists:
        self._check_applicable({}, "given recommendations")
        unfiltered = self._reader.read(table)
        if not unfiltered.lists.count_entries(self._events.user_indices).any():
            raise ValueError("the recommendations have no user of the test: check their ids")
        return self._apply_filters(unfiltered)

    def request_lists(self, model: Any) -> Iterator[RankedLists]:
        """Yield the list of each test user, after as many calls as the filters make necessary."""
        keywords = self._select_keywords(model)
        self._check_applicable(keywords, f"{type(model).__name__}.recommend")
        events, required_length = self._events, self._options.list_length
        pending_rows = np.unique(events.user_indices, return_index=True)[1]
        max_length = len(events.items)
        length = required_length
        while len(pending_rows):
            short_rows = []
            batch_count = min(
                1 + len(pending_rows) * length // _MAX_REQUEST_ENTRIES, len(pending_rows)
            )
            for rows in np.array_split(pending_rows, batch_count):
                users = events.user_indices[rows]
                unfiltered = self._call_recommend(model, rows, length, keywords)
                has_more = (unfiltered.lists.count_entries(users) >= length) & (length < max_length)
                lists = self._apply_filters(unfiltered)
                is_short = has_more & (lists.count_entries(users) < required_length)
                short_rows.append(rows[is_short])
                is_needed = number_within_groups(lists.users) < required_length
                yield lists.select(is_needed & np.isin(lists.users, users[~is_short]))
            pending_rows = np.concatenate(short_rows)
            length *= _LENGTH_GROWTH

    def _call_recommend(
        self, model: Any, rows: NDArray[np.intp], length: int, keywords: Mapping[str, Any]
    ) -> UnfilteredLists:
        column = self._events.test.get_decoded_column(self._events.user_column)
        user_ids = to_numpy(column.take(to_arrow(rows)))
        return self._reader.read(model.recommend(user_ids, length, **keywords), user_ids.tolist())

    def _select_keywords(self, model: Any) -> dict[str, Any]:
        """Return the options that are set and that `model.recommend` takes."""
        keywords = dict(self._options.rules)
        if self._options.exclude_seen is not None:
            keywords["exclude_seen"] = self._options.exclude_seen
        parameters = inspect.signature(model.recommend).parameters if keywords else {}
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            return keywords
        return {name: value for name, value in keywords.items() if name in parameters}

    def _check_applicable(self, keywords: Mapping[str, Any], description: str) -> None:
        for name in self._options.rules:
            if name not in keywords and name not in FILTER_NAMES:
                raise ParameterError(t"{Parameter(name)} cannot be applied to {description}")

    def _apply_filters(self, unfiltered: UnfilteredLists) -> RankedLists:
        if self.exclude_seen is None:
            self.exclude_seen = not self._events.find_repeats(unfiltered.lists).any()
        return self._reader.apply_filters(unfiltered, self.exclude_seen)
