"""Fits a model on files and saves it, so that the job is safe to kill, repeat or start twice."""

import logging
import os
import tempfile
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from inshi._utils import resolve_thread_count
from inshi.base import Checkpoint
from inshi.ingestion import get_fingerprints, select_new_files, set_fingerprints, start_hashing
from inshi.io import check_output_path, copy_atomic, expand_paths, is_special_file
from inshi.jobs._estimators import check_parameter_names, load_estimator, set_parameters
from inshi.jobs._lock import lock_output
from inshi.jobs._options import FitOptions, TrainingOptions, reject_options
from inshi.jobs._training import FitTask, train_recommender, train_supervised
from inshi.registry import Capability, ModelSpec, get_spec, get_specs_by_name

if TYPE_CHECKING:
    from inshi.base import Estimator

_logger = logging.getLogger(__name__)

_DEFAULT_MODEL_NAME = "fm"


class FitResult(NamedTuple):
    model: Estimator
    #: 0 if a warm start had no new file, and so left the model unchanged.
    row_count: int


def fit_files(paths: Sequence[str], options: FitOptions, training: TrainingOptions) -> FitResult:
    """Train on the files or globs of `paths`, and atomically replace ``options.out``."""
    if options.scheduler:
        reject_options(
            "a cluster",
            init_model=options.init_model,
            stream=options.stream,
            **training.attribute_paths,
        )
    input_paths = expand_paths(
        [*paths, *filter(None, [options.eval_set]), *training.attribute_paths.values()]
    )
    if is_special_file(options.out):
        scratch_directory = options.scratch or tempfile.gettempdir()
        base_path = os.path.join(scratch_directory, f"inshi-{os.getpid()}")
    else:
        scratch_directory = options.scratch or os.path.dirname(os.path.realpath(options.out))
        base_path = options.out
    checkpoint_path = options.checkpoint or f"{base_path}.checkpoint"
    checkpoint = Checkpoint(checkpoint_path, every=options.checkpoint_every)
    check_output_path(options.out, input_paths)
    check_output_path(checkpoint_path, input_paths)

    with lock_output(base_path), checkpoint:
        init_model = load_estimator(options.init_model) if options.init_model else None
        name, specs = _select_model(options, init_model)
        training = training.resolve_roles(specs, name)
        check_parameter_names(training.hyperparameters, specs, name)

        fingerprints = [] if init_model is None else get_fingerprints(init_model)
        hash_futures = []
        if init_model is None or options.allow_repeats:
            hash_futures = start_hashing(expand_paths(paths))  # concurrently with the fit
        else:
            assert options.init_model is not None
            thread_count = resolve_thread_count(training.reader.n_jobs)
            new_files = select_new_files(
                expand_paths(paths), fingerprints, options.init_model, thread_count
            )
            if not new_files:
                _copy_model(options.init_model, options.out)
                return FitResult(init_model, 0)
            paths = list(new_files.values())
            fingerprints += new_files

        _prepare_checkpoint(checkpoint, options.resume)
        task = FitTask(
            paths, name, specs, init_model, options, training, checkpoint, scratch_directory
        )
        model, row_count = _train_model(task)
        # The progress display and the thread count belong to this run, and not to the model.
        set_parameters(model, {"n_jobs": None}, {"verbose": "auto"})
        set_fingerprints(model, fingerprints + [future.result()[-1] for future in hash_futures])
        _save_model(model, options, scratch_directory)
    return FitResult(model, row_count)


def _select_model(options: FitOptions, init_model: Estimator | None) -> tuple[str, list[ModelSpec]]:
    """Return the model's name and its specs, of which a group name has several."""
    if init_model is None:
        name = options.model or _DEFAULT_MODEL_NAME
        return name, get_specs_by_name(name)
    spec = get_spec(init_model)
    if options.model and spec not in get_specs_by_name(options.model):
        raise ValueError(f"{options.init_model} holds {spec.command_name}, not {options.model}")
    if not spec.supports(Capability.WARM_START):
        reject_options(spec.command_name, init_model=options.init_model)
    return spec.command_name, [spec]


def _prepare_checkpoint(checkpoint: Checkpoint, resume: bool) -> None:
    if not resume:
        checkpoint.discard()
    elif checkpoint.list_files():
        _logger.info(f"Resuming from {checkpoint.path}")
    else:
        _logger.info("No checkpoint: starting")


def _train_model(task: FitTask) -> tuple[Estimator, int]:
    task.check_options()
    is_recommender = task.specs[0].is_recommender
    if not task.options.scheduler:
        return train_recommender(task) if is_recommender else train_supervised(task)
    from inshi.jobs._cluster import train_recommender_on_cluster, train_supervised_on_cluster

    if is_recommender:
        return train_recommender_on_cluster(task)
    return train_supervised_on_cluster(task)


def _copy_model(source_path: str, output_path: str) -> None:
    if not (os.path.exists(output_path) and os.path.samefile(source_path, output_path)):
        copy_atomic(source_path, output_path)


def _save_model(model: Estimator, options: FitOptions, scratch_directory: str) -> None:
    spec = get_spec(model)
    save_options: dict[str, Any] = {}
    if options.save_dtype:
        save_options["dtype"] = options.save_dtype
    if spec.is_recommender:
        save_options["history"] = not options.omit_history
    if spec.supports(Capability.OPTIONAL_OPTIMIZER_STATE):
        save_options["optimizer"] = True  # for a later warm start
    if not is_special_file(options.out):
        model.save(options.out, **save_options)
        return
    # `save` replaces its file by renaming, so a pipe or a descriptor gets a copy.
    with tempfile.TemporaryDirectory(prefix="inshi-", dir=scratch_directory) as directory:
        path = os.path.join(directory, "model")
        model.save(path, **save_options)
        copy_atomic(path, options.out)
