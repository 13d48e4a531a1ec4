"""Lazy predictions and recommendations, one partition at a time."""

import copy
from functools import partial
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed, is_dask_collection
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from inshi._utils import check_choice, resolve_thread_count
from inshi.base import Estimator, Recommender, net_returns
from inshi.dask._graphs import PiecesByShard, broadcast_value, shuffle_partitions
from inshi.dask._partitions import count_rows, get_partitions, merge_column_chunks
from inshi.dask._ranges import Bounds, compute_balanced_bounds, group_rows_by_range
from inshi.data import NO_INDEX, Frame
from inshi.registry import Family, Task, find_spec, get_spec

_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


def _copy_fitted_model[Model](model: Model, method: str) -> Model:
    """Return a deep copy, so that a later `fit` does not change a result that is still lazy."""
    if find_spec(model) is None or not hasattr(model, method):
        raise TypeError(f"expected an inshi model with a {method} method, got {model!r}")
    check_is_fitted(model)
    return copy.deepcopy(model)


def _make_empty_output(model: Estimator, method: str) -> NDArray[Any]:
    """Return the output of `method` for zero rows, which models reject as input."""
    spec = get_spec(model)
    if "proba" in method:
        return np.empty((0, len(model.classes_)))
    if method == "predict" and spec.task is Task.CLASSIFICATION:
        return np.asarray(model.classes_[:0])
    output_count = model.sparse_coef_.shape[0] if spec.family is Family.LINEAR else 1
    if spec.family is Family.FM:
        output_count = model.objective.output_count
    return np.empty((0, output_count) if output_count > 1 else 0)


def _predict_array(method: str, rows: Any, model: Estimator) -> NDArray[Any]:
    return getattr(model, method)(rows) if count_rows(rows) else _make_empty_output(model, method)


def _predict_frame(method: str, rows: pd.DataFrame, model: Estimator) -> pd.Series | pd.DataFrame:
    output = _predict_array(method, rows, model)
    if output.ndim == 1:
        return pd.Series(output, rows.index, name="prediction")
    is_classifier = get_spec(model).task is Task.CLASSIFICATION
    names = model.classes_ if is_classifier else range(output.shape[1])
    return pd.DataFrame(output, rows.index, list(map(str, names)))  # Parquet needs string names


def predict(model: Estimator, data: Any, *, method: str = "predict") -> Any:
    """Lazily predict for each row.

    Parameters
    ----------
    model : any fitted inshi model
    data : Dask frame or array
        What the model's method takes. A recommender takes pairs of users and items.
    method : {"predict", "predict_proba", "predict_log_proba", "decision_function"}

    Returns
    -------
    Dask series, frame or array
        Partitioned like `data`. A frame gives a series with its index, or a frame if each row has
        several outputs. An array gives an array.
    """
    check_choice("method", method, _METHODS)
    model = _copy_fitted_model(model, method)
    data = merge_column_chunks(data)
    if data.ndim != 2:
        raise ValueError("the data must have two dimensions: rows and columns")
    if isinstance(data, dd.DataFrame):
        meta = _predict_frame(method, data._meta, model)
        return data.map_partitions(
            partial(_predict_frame, method), broadcast_value(model), meta=meta
        )
    if get_spec(model).is_recommender and sparse.issparse(data._meta):
        raise TypeError("a recommender predicts for a frame or an array of pairs, not for a matrix")
    meta = _make_empty_output(model, method)
    shape = {"drop_axis": 1} if meta.ndim == 1 else {"chunks": (data.chunks[0], meta.shape[1:])}
    predict_block = partial(_predict_array, method)
    return da.map_blocks(
        predict_block, data, broadcast_value(model), meta=meta, dtype=meta.dtype, **shape
    )


def _recommend_partition(options: dict[str, Any], users: Any, model: Recommender) -> pd.DataFrame:
    result = model.recommend(users, **options).to_pandas()
    if result.empty:  # pandas cannot infer that the ids are strings
        result = result.astype(dict.fromkeys(result.select_dtypes(object), str))
    return result.set_index(users.index[result.pop("query").to_numpy()])


def recommend(
    model: Recommender, users: Any, n: int = 10, *, seen: Any = None, **options: Any
) -> Any:
    """Lazily recommend the top n items to each user.

    Parameters
    ----------
    model : any fitted recommender
    users : Dask series or array of ids, or a frame with a column of them and any context
    n : int
    seen : Dask frame of events, optional
        The pairs to exclude, in place of the model's stored interactions. It and `users` are then
        shuffled by user, so the result has another order.
    **options
        `exclude_seen` and the rules, as in the model's `recommend`. A Dask series or frame among
        them is computed immediately.

    Returns
    -------
    Dask frame
        The columns user, item, score, rank and fallback, with the index of the query's row.
    """
    model = _copy_fitted_model(model, "recommend")
    users = merge_column_chunks(users, "users")
    if isinstance(users, da.Array):
        if users.ndim != 1:
            raise ValueError(f"an array of users must have one dimension, not {users.ndim}")
        users = dd.from_dask_array(users)
    elif isinstance(users, dd.Index):
        users = users.to_series()
    options = {
        name: value.compute() if is_dask_collection(value) else value
        for name, value in options.items()
    }
    if seen is not None:
        return _recommend_with_seen(model, users, seen, {"n": n, "exclude_seen": True} | options)
    function = partial(_recommend_partition, options | {"n": n})
    meta = function(users._meta, model)
    return users.map_partitions(function, broadcast_value(model), meta=meta, clear_divisions=False)


def _split_users(bounds: Bounds, users: Any, model: Recommender) -> PiecesByShard:
    indices = model.get_entity_indexes()["user"].find_indices(users)
    rows_by_shard = group_rows_by_range(indices, bounds)
    return {shard: [users.iloc[rows]] for shard, rows in rows_by_shard.items()}


def _split_events(bounds: Bounds, events: Any, model: Recommender) -> PiecesByShard:
    """Each piece is an array of (user index, item index, value) rows."""
    users, items = model.index_pairs(events)
    frame = Frame(events, resolve_thread_count(model.n_jobs))
    values = model.get_interaction_schema().read_interaction_values(frame)
    triples = np.column_stack([users, items, values])[(users != NO_INDEX) & (items != NO_INDEX)]
    rows_by_shard = group_rows_by_range(triples[:, 0].astype(np.int32), bounds)
    return {shard: [triples[rows]] for shard, rows in rows_by_shard.items()}


def _recommend_shard(
    options: dict[str, Any],
    empty_users: Any,
    user_pieces: list[Any],
    event_pieces: list[NDArray[np.float64]],
    model: Recommender,
) -> pd.DataFrame:
    events = np.vstack([np.empty((0, 3)), *event_pieces])
    users, items = events[:, :2].T.astype(np.int32)
    is_positive = net_returns(users, items, events[:, 2]) > 0
    shard_model = model.copy_with_interactions(users[is_positive], items[is_positive])
    return _recommend_partition(options, pd.concat(user_pieces or [empty_users]), shard_model)


def _recommend_with_seen(model: Recommender, users: Any, seen: Any, options: dict[str, Any]) -> Any:
    """Shuffle `users` and `seen` into the same ranges of users, and recommend for each range."""
    if not isinstance(seen, dd.DataFrame):
        raise TypeError(f"seen must be a Dask frame of events, not {type(seen).__name__}")
    recommend_shard = partial(_recommend_shard, options, users._meta)
    meta = recommend_shard([], [], model)
    costs = np.ones(len(model.get_entity_indexes()["user"]), np.int64)
    bounds = compute_balanced_bounds(costs, max(users.npartitions, seen.npartitions))
    _split_events(bounds, seen._meta, model)  # raises now if a column is missing
    broadcast = broadcast_value(model)
    user_shards, event_shards = (
        shuffle_partitions(
            [delayed(partial(split, bounds))(piece, broadcast) for piece in get_partitions(data)],
            len(bounds) - 1,
        )
        for split, data in ((_split_users, users), (_split_events, seen))
    )
    results = [
        delayed(recommend_shard)(user_pieces, event_pieces, broadcast)
        for user_pieces, event_pieces in zip(user_shards, event_shards, strict=True)
    ]
    return dd.from_delayed(results, meta=meta, verify_meta=False)
