"""Builds tables of top-N recommendations for users, histories, baskets or items."""

import itertools
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from inshi._utils import Parameter, ParameterError
from inshi.data import to_arrow, to_arrow_strings
from inshi.ingestion import (
    ReaderOptions,
    get_context_index,
    read_baskets,
    read_rules,
    read_user_queries,
    unescape_ids,
)
from inshi.jobs._options import RecommendOptions, reject_options
from inshi.jobs._outputs import log_unknown_users, name_recommendation_columns
from inshi.registry import Capability, get_spec

if TYPE_CHECKING:
    from inshi.base import Estimator

_logger = logging.getLogger(__name__)

_MAX_OUTPUT_ROWS_PER_BATCH = 1 << 20


def recommend_items(
    model: Estimator, options: RecommendOptions, reader: ReaderOptions
) -> Iterator[pa.Table]:
    """Yield one or more tables of the same schema, with a row for each recommendation."""
    _check_options(model, options)
    item_index = model.get_entity_indexes()[model.ranked_role]
    if options.similar_to:
        yield _list_similar_items(model, options, reader)
        return
    if options.complete or options.baskets_file:
        yield _complete_baskets(model, options, reader)
        return

    arguments: dict[str, Any] = {
        "n": options.n,
        "exclude_seen": options.exclude_seen,
        "only_seen": options.only_seen,
        "rules": model.prepare_rules(**read_rules(model, options.rules, reader)),
    }
    for name, ids in (("history", options.history), ("basket", options.basket)):
        if ids:
            arguments[name] = unescape_ids(ids, item_index)

    if options.users or options.users_file or options.all_users:
        yield from _recommend_to_users(model, _build_queries(model, options, reader), arguments)
        return
    recommendations = model.recommend(**arguments)
    if recommendations.fallback.any():
        _logger.warning("The model knows none of those items, so these are the most popular")
    yield recommendations.to_arrow().drop_columns(["user", "query"])


def _check_options(model: Estimator, options: RecommendOptions) -> None:
    spec = get_spec(model)
    if not spec.is_recommender:
        raise ValueError(f"{spec.command_name} is not a recommender: use predict")
    if get_context_index(model) is None:
        reject_options(spec.command_name, item=options.item is not None)
    if options.basket and not spec.supports(Capability.BASKET_QUERY):
        raise ParameterError(
            t"{Parameter('basket')} does not apply to {spec.command_name}: ",
            t"pass {Parameter('history')}",
        )
    if not spec.supports(Capability.SIMILAR_ITEMS):
        reject_options(spec.command_name, similar_to=options.similar_to)


def _list_similar_items(
    model: Estimator, options: RecommendOptions, reader: ReaderOptions
) -> pa.Table:
    index = model.get_entity_indexes()[model.ranked_role]
    ids = unescape_ids(options.similar_to, index)
    unknown_ids = list(itertools.compress(ids, index.find_indices(ids) < 0))
    if len(unknown_ids) == len(ids):
        raise ValueError(f"the model knows no {index.role} {ids[0]!r}")
    if unknown_ids:
        _logger.warning(
            f"The model does not know {len(unknown_ids):,} of the {len(ids):,} {index.role}s, such "
            f"as {unknown_ids[0]!r}, so they have no results"
        )
    rules = read_rules(model, options.rules, reader, key_role="to")
    return model.similar_items(ids, options.n, **rules).to_arrow().drop_columns("query")


def _complete_baskets(
    model: Estimator, options: RecommendOptions, reader: ReaderOptions
) -> pa.Table:
    rules = read_rules(model, options.rules, reader, key_role="basket")
    if options.baskets_file:
        baskets = read_baskets(model, options.baskets_file, reader)
    else:
        baskets = unescape_ids(options.complete, model.get_entity_indexes()[model.ranked_role])
    top = model.complete_basket(baskets, options.n, **rules)
    if unknown_count := np.count_nonzero(top.fallback & (top.rank == 1)):
        _logger.warning(
            f"Baskets with no known item get the most popular items: {unknown_count:,} of them"
        )
    return top.to_arrow().drop_columns(["query"] if options.baskets_file else ["basket", "query"])


def _build_queries(model: Estimator, options: RecommendOptions, reader: ReaderOptions) -> pa.Table:
    """Return a table with the users in its first column, followed by any context columns."""
    if options.users_file:
        return read_user_queries(model, options.users_file, reader)
    user_index = model.get_entity_indexes()["user"]
    if options.all_users:
        return pa.table({user_index.column: to_arrow(user_index.labels[user_index.is_known])})
    queries = {user_index.column: unescape_ids(options.users, user_index)}
    if options.item is not None and (context_index := get_context_index(model)) is not None:
        items = [options.item] * len(options.users)
        queries[context_index.column] = unescape_ids(items, context_index)
    return pa.table({name: to_arrow(np.array(ids, object)) for name, ids in queries.items()})


def _recommend_to_users(
    model: Estimator, queries: pa.Table, arguments: dict[str, Any]
) -> Iterator[pa.Table]:
    """Yield each recommendation beside the user and the context of its query."""
    if len(queries) == 0:
        raise ValueError("there are no users to recommend to")
    item_count = len(model.get_entity_indexes()[model.ranked_role])
    batch_size = max(1, _MAX_OUTPUT_ROWS_PER_BATCH // min(arguments["n"], item_count))
    unknown_user_count = 0
    for start in range(0, len(queries), batch_size):
        batch = queries[start : start + batch_size]
        top = model.recommend(batch, **arguments)
        rows = batch.take(to_arrow(top.query))
        items = to_arrow_strings(top.item) if top.item.dtype == object else to_arrow(top.item)
        results = items, to_arrow(top.score), to_arrow(top.rank), to_arrow(top.fallback)
        query_columns = dict(zip(rows.column_names, rows.columns, strict=True))
        yield pa.table(name_recommendation_columns(query_columns, model.ranked_role, results))
        unknown_user_count += int(np.sum(top.fallback & (top.rank == 1)))
    log_unknown_users(unknown_user_count, len(queries))
