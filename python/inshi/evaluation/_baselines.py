"""The simple models that `compare` evaluates beside the given ones."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from inshi import recommenders
from inshi.base import IndexedEvents, Recommender
from inshi.evaluation._buy_again import BuyAgainRanker
from inshi.evaluation._evaluator import Subject
from inshi.evaluation._external import prepare_external
from inshi.evaluation._list_reader import FILTER_NAMES
from inshi.evaluation._metric_names import predicts_ratings
from inshi.evaluation._options import EvaluationOptions
from inshi.evaluation._rankings import ItemRanker
from inshi.registry import MODEL_SPECS, Baseline, ModelSpec, Task

_BUY_AGAIN_NAME = "buy again"


def add_rating_baselines(models: Mapping[str, Any]) -> dict[str, Any]:
    """Return `models`, and baselines that read the same columns as the first rating model."""
    reference = next(filter(predicts_ratings, models.values()), None)
    if reference is None:
        raise ValueError("none of the models predicts ratings, so there is no RMSE or MAE")
    parameters = reference.get_params()
    extended = dict(models)
    for spec, baseline in _list_baselines(Task.RATING):
        inherited = {
            name: parameters[name] for name in (*spec.roles, "n_jobs") if name in parameters
        }
        extended.setdefault(baseline.name, spec.import_class()(**inherited, **baseline.parameters))
    return extended


def list_ranking_baselines(
    event_counts: sparse.csr_array, test_events: IndexedEvents, n_jobs: int | None
) -> dict[str, Callable[[], Subject]]:
    """Return the function that fits each ranking baseline, by name."""

    def build_subject(ranker: ItemRanker) -> Subject:
        return Subject(test_events, ranker, event_counts, test_events.user_indices < 0)

    def fit_model(spec: ModelSpec, baseline: Baseline) -> Subject:
        # A model that is fitted on a matrix uses its positions, and so the indices of the test.
        # One more user, who has every known item, keeps an item with no events eligible. It
        # changes neither the order of the items nor their ties.
        extra_user = sparse.csr_array(test_events.is_item_known[None], dtype=event_counts.dtype)
        model: Recommender = spec.import_class()(n_jobs=n_jobs, **baseline.parameters)
        model.fit(sparse.vstack([event_counts, extra_user], format="csr"))
        pairs = {"user": test_events.user_indices, "item": test_events.item_indices}
        return build_subject(model.index_events(pairs))

    baselines: dict[str, Callable[[], Subject]] = {
        baseline.name: partial(fit_model, spec, baseline)
        for spec, baseline in _list_baselines(Task.RANKING)
    }
    baselines[_BUY_AGAIN_NAME] = lambda: build_subject(
        BuyAgainRanker(event_counts, test_events.user_indices, test_events.is_item_known)
    )
    return baselines


def list_filtered_baselines(
    event_counts: sparse.csr_array,
    reference: Recommender,
    test: Any,
    train: Any,
    options: EvaluationOptions,
) -> dict[str, Callable[[], Subject]]:
    """As `list_ranking_baselines`, under the filters among the rules, which name items by id.

    `event_counts` has the indices of `reference`. Boosts and penalties are on a model's own scale,
    so they do not apply.
    """
    if reference.ranked_role == "tag":
        return {}  # a seen tag depends on the tagged item, and these have one list for each user
    filters = {name: value for name, value in options.rules.items() if name in FILTER_NAMES}
    options = replace(options, rules=filters)
    schema = reference.get_interaction_schema()

    def fit_baseline(repeats_first: bool) -> Subject:
        model = _FilteredBaseline(event_counts, reference, repeats_first)
        return prepare_external(model, test, train, schema, options)[0]

    return {"popularity": lambda: fit_baseline(False), _BUY_AGAIN_NAME: lambda: fit_baseline(True)}


def _list_baselines(task: Task) -> list[tuple[ModelSpec, Baseline]]:
    return [(spec, spec.baseline) for spec in MODEL_SPECS if spec.baseline and spec.task is task]


class _FilteredBaseline:
    """Popular items or, with `repeats_first`, the ranking of `BuyAgainRanker`."""

    def __init__(
        self, event_counts: sparse.csr_array, reference: Recommender, repeats_first: bool
    ) -> None:
        self._user_index, *_, self._item_index = reference.get_entity_indexes().values()
        self._event_counts = event_counts
        self._repeats_first = repeats_first
        users, items = event_counts.tocoo().coords
        pairs = {
            self._user_index.column: self._user_index.labels[users],
            self._item_index.column: self._item_index.labels[items],
        }
        self._popularity = recommenders.Popularity(*pairs, n_jobs=reference.n_jobs).fit(pairs)

    def recommend(self, users: Any, n: int, **filters: Any) -> dict[str, Any]:
        """Return candidates with scores, which include the top `n` once the caller filters them."""
        if not self._repeats_first or filters.get("exclude_seen"):
            top = self._popularity.recommend(users, n, **filters)
            return {"user": top.user, "item": top.item, "score": top.score}
        # Under a group limit, each repeat displaces at most one popular item.
        filters |= {"only_seen": False, "exclude_seen": True}
        top = self._popularity.recommend(users, 2 * n, **filters)
        indices = self._user_index.find_indices(users)
        counts = self._event_counts[indices[indices >= 0]].tocoo()
        users_per_item = self._event_counts.count_nonzero(axis=0)
        popularity = users_per_item / (self._event_counts.shape[0] + 1)
        return {
            "user": np.concatenate([users[indices >= 0][counts.row], top.user]),
            "item": np.concatenate([self._item_index.labels[counts.col], top.item]),
            "score": np.concatenate([1 + counts.data + popularity[counts.col], top.score]),
        }
