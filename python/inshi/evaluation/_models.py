"""Prepares one of inshi's recommenders for evaluation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi._utils import Parameter, ParameterError, read_locked
from inshi.base import IndexedEvents, Recommender
from inshi.evaluation._evaluator import Evaluator, Subject
from inshi.evaluation._event_table import EventTable
from inshi.evaluation._lists import RankedLists
from inshi.evaluation._metric_names import predicts_ratings
from inshi.evaluation._options import EvaluationOptions
from inshi.evaluation._rankings import ItemRanker
from inshi.evaluation._results import Evaluation
from inshi.registry import Task


@read_locked
def evaluate_recommender(
    model: Recommender, test: Any, train: Any, options: EvaluationOptions
) -> Evaluation:
    """Implement `inshi.evaluate` for one of inshi's recommenders."""
    if options.has_task(Task.RATING) and not predicts_ratings(model):
        raise ValueError(f"{type(model).__name__} predicts no ratings, so it has no RMSE or MAE")
    exclude_seen = not options.only_seen and model.resolve_exclude_seen(options.exclude_seen)
    return Evaluator(options, exclude_seen).evaluate(prepare_model(model, test, train, options))


def prepare_model(model: Recommender, test: Any, train: Any, options: EvaluationOptions) -> Subject:
    """Index `test` for a fitted `model`. Without `train`, its own interactions stand for it."""
    events = model.index_events(test)
    history = None
    if (use := options.find_history_use()) is not None:
        if train is None and not model.has_interactions:
            raise ParameterError(
                t"{use} needs the training events, and the model was saved without them: pass "
                t"{Parameter('train')}"
            )
        history = events.get_interactions() if train is None else count_events(model, train)
    errors = None
    if options.has_task(Task.RATING) and predicts_ratings(model):
        errors = model.predict(test) - events.read_ratings()
    ranker: ItemRanker = events
    if options.rules:
        ranker = _RuleRanker(model, test, events, options.rules)
    return Subject(events, ranker, history, events.user_indices < 0, errors)


def count_events(model: Recommender, train: Any) -> sparse.csr_array:
    """Return the (users, items) matrix of the number of positive events, in `model`'s indices."""
    events = model.index_events(train)
    is_counted = events.find_positives() & (events.user_indices >= 0) & (events.item_indices >= 0)
    cells = events.user_indices[is_counted], events.item_indices[is_counted]
    shape = events.user_count, len(events.is_item_known)
    return sparse.csr_array((np.ones(len(cells[0])), cells), shape)


class _RuleRanker:
    """An `ItemRanker` that calls `recommend`, so that the rules act exactly as they do in use."""

    def __init__(
        self, model: Recommender, test: Any, events: IndexedEvents, rules: Mapping[str, Any]
    ) -> None:
        self._model: Any = model
        self._test = test
        self._events = events
        self._rules = rules
        self.score_items = events.score_items

    def find_top_n(
        self, rows: NDArray[np.intp], n: int, excluded: sparse.csr_array | None
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        if sparse.issparse(self._test):
            queries = self._events.user_codes[rows]  # the row indices, which are the ids
        else:
            queries = EventTable(self._test).select_rows(rows)
        top = self._model.recommend(queries, n, exclude_seen=excluded is not None, **self._rules)
        *_, item_index = self._model.get_entity_indexes().values()
        lists = RankedLists(top.query, item_index.find_indices(top.item), top.score)
        return lists.to_padded(np.arange(len(rows)), n)
