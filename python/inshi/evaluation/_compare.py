"""Fits several recommenders on the same splits, and evaluates them beside the baselines."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from inshi._utils import Parameter, ParameterError, check_integer
from inshi.base import MIN_REPEAT_FRACTION, IndexedEvents, Recommender
from inshi.data import (
    AUTO_TIME,
    Frame,
    find_role_column,
    find_time_columns,
    is_frame,
    is_time_type,
    read_required_ids,
    resolve_time_option,
)
from inshi.evaluation._baselines import (
    add_rating_baselines,
    list_filtered_baselines,
    list_ranking_baselines,
)
from inshi.evaluation._evaluator import Evaluator, Subject
from inshi.evaluation._external import is_external, prepare_external
from inshi.evaluation._listed_events import GrowingIndex
from inshi.evaluation._models import count_events, prepare_model
from inshi.evaluation._options import EvaluationOptions
from inshi.evaluation._results import Comparison
from inshi.evaluation._splits import random_split, rolling_splits, time_split
from inshi.registry import Task


@dataclass(frozen=True)
class RecommenderComparison:
    """Implements `inshi.compare` for recommenders."""

    #: By name: inshi's recommenders, and any that `is_external`.
    models: Mapping[str, Any]
    #: An unfitted model that reads the events, if none of `models` is inshi's.
    fallback_reader: Recommender
    options: EvaluationOptions
    attribute_tables: Mapping[str, Any]

    def run(self, events: Any, test: Any, fold_count: int | None) -> Comparison:
        roles = {
            "item" if is_external(model) else model.ranked_role for model in self.models.values()
        }
        if len(roles) > 1:
            raise ValueError("models of tags cannot be compared with models of items")
        if test is not None:
            if fold_count is not None:
                raise ParameterError(t"pass {Parameter('test')} or {Parameter('folds')}, not both")
            return self._compare_on_split(events, test)
        for name, model in self.models.items():
            if not _can_fit(model):
                raise ParameterError(
                    t"{name} cannot be fitted on a new split: pass its own as {Parameter('test')}"
                )
        if not is_frame(events):
            raise TypeError(
                "events is a matrix, which cannot be split: pass its held-out cells as test"
            )
        columns = _find_split_columns(events, self._list_readers(self.models))
        if fold_count is not None:
            return self._compare_on_folds(events, check_integer("folds", fold_count, 1), columns)
        if "time" in columns:
            split, note = time_split(events, **columns), f"The latest by {columns['time']!r} were"
        else:
            split, note = random_split(events, random_state=0, **columns), "A random fifth was"
        comparison = self._compare_on_split(*split)
        comparison.notes.insert(0, f"{note} held out.")
        return comparison

    def _list_readers(self, models: Mapping[str, Any]) -> list[Recommender]:
        """Return the models whose parameters say how the events are read."""
        own_models = [model for model in models.values() if not is_external(model)]
        return own_models or [self.fallback_reader]

    def _compare_on_folds(
        self, events: Any, fold_count: int, columns: dict[str, Any]
    ) -> Comparison:
        if "time" not in columns:
            raise ParameterError(t"{Parameter('folds')} needs a time column, and there is none")
        user_column = find_role_column("user", columns["user"], Frame(events, 1).names)
        users = GrowingIndex(read_required_ids(Frame(events, 1), user_column))
        job, folds = self, []
        for train, test in rolling_splits(events, fold_count, **columns):
            user_codes = users.encode(read_required_ids(Frame(test, 1), user_column))
            folds.append(job._compare_on_split(train, test, user_codes))
            # The first fold decides for all whether repeats count.
            job = replace(self, options=replace(self.options, exclude_seen=folds[0].exclude_seen))
        comparison = Comparison.from_folds(folds)
        comparison.notes.insert(0, f"Means of {fold_count} rolling folds by {columns['time']!r}.")
        return comparison

    def _compare_on_split(
        self, train: Any, test: Any, user_codes: NDArray[Any] | None = None
    ) -> Comparison:
        has_rankings = self.options.has_task(Task.RANKING)
        models = self.models
        if self.options.has_task(Task.RATING):
            models = add_rating_baselines(models)
        fitted_models, fit_seconds = {}, {}
        for name, model in models.items():
            fitted_models[name], fit_seconds[name] = _time_call(self._fit_copy, model, train)

        # The baselines use the ids of the first model, and its definition of a seen item.
        readers = self._list_readers(fitted_models)
        if readers[0] is self.fallback_reader:
            readers = [self._fit_copy(self.fallback_reader, train)]
        reference = readers[0]
        event_counts, counting_seconds = _time_call(count_events, reference, train)
        test_events = reference.index_events(test)
        exclude_seen = self._resolve_exclude_seen(reference, test_events, event_counts)
        options = replace(self.options, exclude_seen=exclude_seen)
        context_keys = _list_context_keys(readers, test) if has_rankings else None
        evaluator = Evaluator(options, exclude_seen, context_keys, user_codes)

        def prepare_subject(model: Any) -> Subject:
            if not is_external(model):
                return prepare_model(model, test, None, options)
            schema = reference.get_interaction_schema()
            return prepare_external(model, test, train, schema, options)[0]

        comparison = Comparison(fitted_models, exclude_seen)
        if any(model.encoder_ is not None for model in readers):
            comparison.notes.append("Every model is queried once for each of a user's contexts.")
        for name, model in fitted_models.items():
            subject, preparation_seconds = _time_call(prepare_subject, model)
            comparison[name], seconds = _time_call(evaluator.evaluate, subject)
            comparison.seconds[name] = fit_seconds[name], preparation_seconds + seconds

        if options.rules:
            baselines = list_filtered_baselines(event_counts, reference, test, train, options)
        else:
            baselines = list_ranking_baselines(event_counts, test_events, reference.n_jobs)
        for name, fit_baseline in baselines.items():
            if has_rankings and name not in models:  # a model replaces a baseline of its name
                subject, baseline_seconds = _time_call(fit_baseline)
                comparison[name], seconds = _time_call(evaluator.evaluate, subject)
                comparison.seconds[name] = counting_seconds + baseline_seconds, seconds
        return comparison

    def _fit_copy(self, model: Any, train: Any) -> Any:
        """Return a fitted copy of `model`, or `model` itself if it has no `fit`."""
        if not _can_fit(model):
            return model
        duplicate = clone(model, safe=False)
        takes_attributes = getattr(duplicate, "accepts_attributes", False)
        duplicate.fit(train, **(self.attribute_tables if takes_attributes else {}))
        return duplicate

    def _resolve_exclude_seen(
        self, reference: Recommender, test_events: IndexedEvents, event_counts: sparse.csr_array
    ) -> bool:
        if self.options.exclude_seen is not None or self.options.only_seen:
            return bool(self.options.exclude_seen)
        return reference.ranked_role == "tag" or not _has_repeats(test_events, event_counts)


def _can_fit(model: Any) -> bool:
    return callable(getattr(model, "fit", None))


def _list_context_keys(models: Iterable[Recommender], test: Any) -> list[NDArray[Any] | None]:
    return [model.index_events(test).compute_context_keys() for model in models]


def _find_split_columns(events: Any, models: list[Recommender]) -> dict[str, Any]:
    """Return the arguments of `time_split` or, if the events have no time, of `random_split`."""
    parameters: dict[str, Any] = {}
    for model in reversed(models):  # so that the first model takes precedence
        parameters |= model.get_params()
    columns = {"user": parameters["user"], "basket": parameters.get("basket")}
    frame = Frame(events, 1)
    time_columns = find_time_columns(
        resolve_time_option(parameters.get("time"), frame.names) or "time",
        frame.names,
        lambda name: is_time_type(frame.get_decoded_column(name).type),
    )
    if len(time_columns) > 1:
        raise ParameterError(
            t"the time column could be any of {time_columns}: split the events, and pass "
            t"{Parameter('test')}"
        )
    if time_columns:
        return columns | {"time": time_columns[0]}
    if any(model.get_interaction_schema().time not in (None, AUTO_TIME) for model in models):
        raise ParameterError(
            t"the events have no time column to split them by: pass the later ones as "
            t"{Parameter('test')}"
        )
    return columns | {"item": parameters["item"]}


def _has_repeats(test_events: IndexedEvents, event_counts: sparse.csr_array) -> bool:
    """Return whether enough positive test events repeat a training pair to make repeats count."""
    is_positive = test_events.find_positives()
    is_known = is_positive & (test_events.user_indices >= 0) & (test_events.item_indices >= 0)
    if not is_known.any():
        return False
    cells = test_events.user_indices[is_known], test_events.item_indices[is_known]
    repeat_count = np.count_nonzero(event_counts[cells])
    return bool(repeat_count >= MIN_REPEAT_FRACTION * np.count_nonzero(is_positive))


def _time_call[**Arguments, Result](
    function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> tuple[Result, float]:
    """Return the result of a call, and its duration in seconds."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start
