"""`inshi.dask.fit`, which passes a Dask collection to a model's own `fit` as its training data."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import distributed
from sklearn.base import clone

from inshi._utils import Parameter, ParameterError, check_choice
from inshi.base import Callbacks, Estimator, InteractionSchema
from inshi.dask._interactions import DaskInteractions
from inshi.dask._linear import DistributedLinearData
from inshi.dask._partitions import Partitions
from inshi.dask._rows import DistributedRows
from inshi.dask._session import ClusterSession
from inshi.data import find_role_column
from inshi.registry import MODEL_SPECS, Capability, Family, find_spec, get_spec


def fit[Model: Estimator](
    model: Model,
    data: Any,
    y: Any = None,
    client: distributed.Client | None = None,
    *,
    sample_weight: Any = None,
    offset: Any = None,
    exposure: Any = None,
    eval_set: Any = None,
    callbacks: Callbacks = (),
    history: bool | str = "auto",
) -> Model:
    """Train the model on a cluster.

    Parameters
    ----------
    model : BiasedMF, NMF, ImplicitALS, a factorization machine, or a linear model other than Cox's
    data : Dask frame or array
        It is read several times, and must give the same rows each time. An array's chunks may be
        SciPy sparse; a recommender then reads it as a matrix of users × items.
    y, sample_weight : the name of a column, or a Dask series or array, optional
        A named column is not a feature. A linear model's y may be a list of names.
    offset, exposure : the name of a column, or a Dask series or array, optional
        As in the model's own `fit`. A factorization machine takes only a name.
    client : distributed.Client, optional
        By default, the current one.
    eval_set, callbacks
        As in the model's own `fit`. Both are in this process.
    history : "auto" or bool
        Whether to fetch the items that each of a recommender's users interacted with. "auto" does
        for up to 2²⁵ events.

    Returns
    -------
    model
        The same object, which is then an ordinary fitted model.
    """
    check_supported(model, y=y, sample_weight=sample_weight, eval_set=eval_set, callbacks=callbacks)
    fit_arguments = _drop_absent(offset=offset, exposure=exposure)
    if fit_arguments and not get_spec(model).supports(Capability.OFFSET):
        raise ParameterError(t"{type(model).__name__} takes no {Parameter(min(fit_arguments))}")
    check_choice("history", history, ("auto", True, False))
    select_columns = None
    if get_spec(model).is_recommender:
        # A fitted model's schema would ignore the non-outcome columns of its previous data.
        select_columns = partial(_select_event_columns, clone(model).get_interaction_schema())
    partitions = Partitions.from_collection(
        data, y, sample_weight, select_columns=select_columns, **fit_arguments
    )
    with ClusterSession(client) as session:
        fit_partitions(model, session, partitions, eval_set, callbacks, history)
    return model


def fit_partitions(
    model: Estimator,
    session: ClusterSession,
    partitions: Partitions,
    eval_set: Any = None,
    callbacks: Callbacks = (),
    history: bool | str = "auto",
) -> None:
    """Fit a model that has passed `check_supported` on `partitions`."""
    data: object
    arguments = _drop_absent(eval_set=eval_set, callbacks=callbacks or None)
    match get_spec(model).family:
        case Family.FM:
            data = DistributedRows(session, partitions)
            arguments |= partitions.fit_arguments or {}
        case Family.LINEAR:
            data = DistributedLinearData(session, partitions)
        case Family.RECOMMENDER:
            data = DaskInteractions(session, partitions, model.n_jobs, history)
    model.fit(data, **arguments)


def check_supported(
    model: Estimator,
    *,
    y: Any = None,
    sample_weight: Any = None,
    eval_set: Any = None,
    callbacks: Callbacks = (),
) -> None:
    """Raise before any data is read if a cluster cannot fit `model` with these arguments."""
    spec = find_spec(model)
    name = type(model).__name__
    if spec is None or not spec.supports(Capability.DISTRIBUTED):
        supported = [spec.type_id for spec in MODEL_SPECS if spec.supports(Capability.DISTRIBUTED)]
        raise TypeError(
            f"{name} cannot train on a cluster. These models of inshi can: {', '.join(supported)}"
        )
    unsupported = _drop_absent(
        y=y if spec.is_recommender else None,
        eval_set=None if spec.supports(Capability.VALIDATION) else eval_set,
        callbacks=None if spec.supports(Capability.CALLBACKS) else callbacks or None,
    )
    for argument in unsupported:
        raise ParameterError(t"{name} takes no {Parameter(argument)}")
    if spec.is_recommender:
        model.check_distributed_fit(sample_weight=sample_weight, eval_set=eval_set)
    else:
        model.check_distributed_fit()


def _drop_absent(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _select_event_columns(schema: InteractionSchema, columns: Sequence[Any]) -> list[Any]:
    """Return the columns that a recommender reads, so that Dask loads no others."""
    by_name = {str(column): column for column in columns}
    names = list(by_name)
    selected = list(schema.find_id_columns(names))
    if schema.value is not None:
        selected.append(find_role_column(schema.value_role, schema.value, names))
    selected += schema.list_feedback_columns(names)
    return [by_name[name] for name in dict.fromkeys(selected)]
