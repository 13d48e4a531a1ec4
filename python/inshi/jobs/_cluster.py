"""Reads the files of a fit job into Dask partitions, and trains its model on a cluster."""

import contextlib
import os
import tempfile
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from inshi._utils import Parameter, ParameterError
from inshi.dask import (
    ClusterSession,
    DistributedRows,
    Partitions,
    build_sparse_partitions,
    build_table_partitions,
    check_supported,
    fit_partitions,
)
from inshi.ingestion import (
    TrainingSet,
    build_training_schema,
    detect_training_format,
    find_role_columns,
    log_roles,
    open_events,
    open_training_table,
)
from inshi.io import (
    BATCH_BYTES,
    ColumnSelection,
    Examples,
    TableFiles,
    add_directory_to_errors,
    is_parquet,
    iter_sparse_batches,
)
from inshi.jobs._estimators import create_estimator, create_supervised_estimator, select_spec
from inshi.jobs._training import FitTask
from inshi.registry import Capability

if TYPE_CHECKING:
    from inshi.base import Estimator


def train_recommender_on_cluster(task: FitTask) -> tuple[Estimator, int]:
    """Return the fitted recommender, and the number of events."""
    model = task.create_recommender()
    check_supported(model, eval_set=task.options.eval_set)
    files, columns = open_events(task.paths, task.training.reader, [model])
    eval_set = task.read_validation_events(model)
    history = False if task.options.omit_history else "auto"
    with _connect(task) as (session, scratch_directory):
        partitions, row_count = _partition_table(task, files, columns, scratch_directory)
        fit_partitions(model, session, partitions, eval_set, [task.checkpoint], history)
    # The roles are logged after the fit, since only the workers read all the ids.
    id_counts = {role: len(index) for role, index in model.get_entity_indexes().items()}
    log_roles(files, find_role_columns(files, model), id_counts)
    model.training_schema_ = {"columns": files.names}
    if history and not model.has_interactions:
        warnings.warn(
            "there are too many events to keep users' histories in the model", stacklevel=1
        )
    return model, row_count


def train_supervised_on_cluster(task: FitTask) -> tuple[Estimator, int]:
    """Return the fitted regressor or classifier, and the number of rows."""
    training = task.training
    reader = training.reader
    # The parameters are checked before the targets are read. A classifier takes all of them.
    spec = select_spec(task.specs, training, has_class_labels=True)
    model = create_estimator(spec, training.hyperparameters, training.runtime_parameters)
    check_supported(model)
    fields = None
    training_schema = None
    with _connect(task) as (session, scratch_directory):
        if sparse_format := detect_training_format(task.paths, reader, training.columns):
            batches = iter_sparse_batches(
                task.paths,
                sparse_format,
                n_fields=reader.n_fields,
                n_jobs=reader.n_jobs,
                batch_bytes=BATCH_BYTES,
            )
            partitions, row_count, fields = build_sparse_partitions(
                batches, task.paths[0], scratch_directory
            )
        else:
            files, columns, fit_arguments = open_training_table(
                task.paths, reader, training.columns, task.specs
            )
            partitions, row_count = _partition_table(task, files, columns, scratch_directory)
            partitions = partitions._replace(fit_arguments=fit_arguments)
            training_schema = build_training_schema(files, columns)

        if task.supports(Capability.STREAMING):
            rows = DistributedRows(session, partitions)
            training_set = TrainingSet(Examples(rows), fields, training_schema)
            model = create_supervised_estimator(task.specs, training_set, training)
            arguments = task.build_fit_arguments(task.read_validation_examples(training_set))
            model.fit(rows, **partitions.fit_arguments or {}, **arguments)
        else:
            fit_partitions(model, session, partitions, None, (), False)
    if training_schema:
        model.training_schema_ = training_schema
    return model, row_count


@contextlib.contextmanager
def _connect(task: FitTask) -> Iterator[tuple[ClusterSession, str]]:
    """Yield a session on the job's cluster, and a temporary directory that the workers can read."""
    import distributed  # after inshi.dask, whose error says how to install it

    parent_directory = os.path.abspath(task.scratch_directory)
    with add_directory_to_errors(parent_directory):
        temporary_directory = tempfile.TemporaryDirectory(prefix="inshi-", dir=parent_directory)
    with (
        temporary_directory as directory,
        distributed.Client(task.options.scheduler) as client,
        ClusterSession(client) as session,
    ):
        try:
            yield session, directory
        except distributed.KilledWorker as error:
            raise MemoryError(f"workers keep dying, perhaps out of memory: {error}") from None
        except OSError as error:
            if error.filename == directory:  # which is about to be removed
                error.filename = parent_directory
            raise


def _partition_table(
    task: FitTask, files: TableFiles, columns: ColumnSelection, scratch_directory: str
) -> tuple[Partitions, int]:
    if task.training.reader.skip_incomplete and is_parquet(files.paths[0]):
        raise ParameterError(
            t"{Parameter('skip_incomplete', True)} does not apply to Parquet on a cluster"
        )
    return build_table_partitions(files, columns, scratch_directory)
