"""Trains with libFM's conventions for penalties, logs and files, on inshi's solvers."""

import contextlib
import io
import time
from collections.abc import Callable
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, ndtr

from inshi import _core
from inshi._utils import resolve_thread_count
from inshi.io import (
    add_path_to_errors,
    check_output_path,
    expand_paths,
    iter_sparse_batches,
    open_atomic,
    open_in_place,
    read_libfm_model,
    write_libfm_model,
)
from inshi.jobs._libfm_config import LibfmConfig

type _WriteLine = Callable[[str], None]
type _Penalty = tuple[float | None, float | None]

#: A penalty that holds a parameter at zero.
_INFINITE_PENALTY = 1e30
#: This fraction of MCMC's first draws is excluded from the mean prediction.
_BURN_IN_FRACTION = 0.1


class _Rows(NamedTuple):
    X: sparse.csr_array
    y: NDArray[np.float64]

    def to_block_matrix(self) -> _core.BlockMatrix:
        X = self.X
        matrix = _core.Matrix.sparse(X.shape[1], X.indptr, X.indices, X.data, False)
        return _core.BlockMatrix([(matrix, np.empty(0, np.int32))])

    def to_dataset(self) -> _core.Dataset:
        return _core.Dataset(self.to_block_matrix(), self.y, np.empty(0))


def run_libfm(config: LibfmConfig, write_line: _WriteLine) -> None:
    """Train, and write the files that `config` names. `write_line` gets libFM's standard output."""
    _check_output_paths(config)
    train = _read_rows("train", config.train_path, write_line)
    test = _read_rows("test", config.test_path, write_line, allow_missing_targets=True)
    validation = None
    if config.validation_path:
        validation = _read_rows("validation set", config.validation_path, write_line)
    all_rows = [rows for rows in (train, test, validation) if rows is not None]
    initial_model = _create_initial_model(config, max(rows.X.shape[1] for rows in all_rows))
    for rows in all_rows:
        rows.X.resize(len(rows.y), initial_model.feature_count)

    with contextlib.ExitStack() as stack:
        log_file = None
        if config.log_path:  # it is read while it grows, so it is not replaced atomically
            log_file = stack.enter_context(
                io.TextIOWrapper(open_in_place(config.log_path), "utf-8", line_buffering=True)
            )
        logger = _EpochLogger(config, train, test, initial_model, write_line, log_file)
        if config.iteration_count > 0:
            _train_model(config, train, validation, initial_model, logger)
    if not config.uses_block_solver:
        write_line(f"Final\t{logger.format_metrics()}")
    if config.predictions_path:
        with open_atomic(config.predictions_path) as file:
            np.savetxt(file, logger.predictions, "%.7g")
    if config.save_model_path:
        with open_atomic(config.save_model_path) as file:
            write_libfm_model(logger.model, file, config.has_intercept, config.has_linear_weights)


def _check_output_paths(config: LibfmConfig) -> None:
    paths = config.train_path, config.test_path, config.validation_path, config.groups_path
    input_paths = expand_paths(filter(None, paths))
    check_output_path(config.save_model_path, input_paths)
    for path in (config.predictions_path, config.log_path):
        check_output_path(path, [*input_paths, config.load_model_path])


def _read_rows(
    label: str, path: str, write_line: _WriteLine, *, allow_missing_targets: bool = False
) -> _Rows:
    write_line(f"Loading {label}...\t")
    ((X, y, _),) = iter_sparse_batches(path, "libsvm", allow_missing_targets=allow_missing_targets)
    write_line(
        f"num_rows={len(y)}\tnum_values={X.nnz}\tnum_features={X.shape[1]}\t"
        f"min_target={y.min():g}\tmax_target={y.max():g}"
    )
    return _Rows(X, y)


def _create_initial_model(config: LibfmConfig, feature_count: int) -> _core.FmModel:
    """Return a random model, or the loaded one with zeros for any additional features."""
    if config.load_model_path is None:
        model = _core.FmModel(feature_count, config.rank)
        rng = np.random.default_rng(config.seed)
        model.factors[:] = rng.standard_normal(model.factors.shape, np.float32)
        model.factors[:] *= config.initial_stddev
        return model
    model = read_libfm_model(config.load_model_path)
    if model.rank != config.rank:
        raise ValueError(
            f"{config.load_model_path} has {model.rank} factors, but -dim has {config.rank}"
        )
    indices = np.arange(max(feature_count, model.feature_count), dtype=np.int32)
    return model.select(np.where(indices < model.feature_count, indices, -1))


def _read_groups(path: str | None, feature_count: int) -> NDArray[np.int32]:
    if path is None:
        return np.zeros(feature_count, np.int32)
    with add_path_to_errors(path), open(path, encoding="utf-8-sig") as file:
        groups = np.array(file.read().split()).astype(np.int64)
        if len(groups) < feature_count or not 0 <= groups.min() <= groups.max() < len(groups):
            raise ValueError(f"each of the {feature_count} features needs a group number, from 0")
    return groups.astype(np.int32)


def _compute_penalties(
    config: LibfmConfig, X: sparse.csr_array
) -> tuple[list[_Penalty], NDArray[np.int32]]:
    """Return the distinct (linear, factors) penalties, and each feature's index into them."""
    groups = _read_groups(config.groups_path, X.shape[1])
    penalties: list[_Penalty] = [*config.get_group_penalties(int(groups.max()) + 1)]
    groups = groups[: X.shape[1]]
    if config.method in ("mcmc", "sgda"):  # which learn their penalties
        penalties = [(None, None)]
    elif config.method == "sgd":
        # libFM applies λ on each row that has the feature, and inshi once for all rows. So a
        # feature's λ is multiplied by its row count, and each (count, group) is a new group.
        row_counts = np.bincount(X.indices, minlength=len(groups))
        keys, key_indices = np.unique(row_counts * len(penalties) + groups, return_inverse=True)
        key_row_counts, key_groups = np.divmod(keys, len(penalties))
        penalties = (np.array(penalties)[key_groups] * key_row_counts[:, None]).tolist()
        groups = key_indices.astype(np.int32)
    if config.method == "mcmc" and config.groups_path is None:
        groups = groups[:0]  # the sampler then infers the groups
    if config.has_linear_weights:
        return [(linear, factors) for linear, factors in penalties], groups
    return [(_INFINITE_PENALTY, factors) for _, factors in penalties], groups


def _train_model(
    config: LibfmConfig,
    train: _Rows,
    validation: _Rows | None,
    initial_model: _core.FmModel,
    logger: _EpochLogger,
) -> None:
    loss = _core.Loss.logistic if config.is_classification else _core.Loss.squared
    has_biases = config.has_intercept or config.has_linear_weights
    stopping = _core.Stopping(
        max_epochs=config.iteration_count,
        early=validation is not None,
        metric=None,
        max_stalled_epochs=config.iteration_count,
        validation=None if validation is None else validation.to_dataset(),
        validation_fraction=0.5,
    )
    penalties, groups = _compute_penalties(config, train.X)
    fit_callbacks = _core.FitCallbacks(logger.on_epoch, None)
    thread_count = resolve_thread_count()
    if config.uses_block_solver:
        update_rule = _core.BlockUpdateRule["als" if config.method == "als" else "gibbs"]
        block_options = _core.BlockOptions(
            config.rank,
            update_rule,
            loss,
            has_biases,
            penalties,
            groups,
            1,
            False,
            config.seed,
        )
        block_options.start_from(initial_model, not config.has_intercept)
        _core.fit_blocks(train.to_dataset(), block_options, stopping, thread_count, fit_callbacks)
        return
    interactions = _core.Interactions(2, 0, groups[:0])
    sgd_options = _core.SgdOptions(
        config.rank,
        loss,
        config.learning_rate,
        penalties,
        groups,
        config.seed,
        has_biases,
        interactions,
    )
    sgd_options.constant_rate = config.learning_rate is not None
    sgd_options.start_from(initial_model, not config.has_intercept)
    model = _core.SgdModel(initial_model.feature_count, config.rank, interactions)
    try:
        _core.train_sgd(
            model, train.to_dataset(), sgd_options, stopping, thread_count, fit_callbacks
        )
    except ValueError as error:
        if config.learning_rate is None:
            raise
        raise ValueError(f"with -learn_rate {config.learning_rate:g}: {error}") from None


class _EpochLogger:
    """Logs each epoch, and keeps the `model` and test `predictions` that a run would end with."""

    def __init__(
        self,
        config: LibfmConfig,
        train: _Rows,
        test: _Rows,
        initial_model: _core.FmModel,
        write_line: _WriteLine,
        log_file: IO[str] | None,
    ) -> None:
        self._config = config
        self._train = train
        self._test = test
        self._write_line = write_line
        self._log_file = log_file
        self._target_range = train.y.min(), train.y.max()
        self._best_validation_loss = np.inf
        self._epoch_start_time = time.perf_counter()
        self.model = initial_model
        self.predictions = self._predict(test) if config.iteration_count == 0 else np.empty(0)

    def on_epoch(self, epoch: _core.Epoch, take_snapshot: Callable[[], _core.FmModel]) -> bool:
        """The solver's callback. It never requests a stop."""
        if epoch.stage is not _core.Stage.train:
            return False
        seconds = time.perf_counter() - self._epoch_start_time
        if epoch.validation is None or epoch.validation < self._best_validation_loss:
            self._best_validation_loss = epoch.validation or 0
            self.model = take_snapshot()
            predictions = self._predict(self._test)
            draw_count = epoch.number - int(_BURN_IN_FRACTION * epoch.max_epochs)
            if self._config.method == "mcmc" and draw_count > 1:  # a running mean of the draws
                predictions = self.predictions + (predictions - self.predictions) / draw_count
            self.predictions = predictions
        self._write_line(f"#Iter={epoch.number - 1:3d}\t{self.format_metrics()}")
        if self._log_file:
            row = self._compute_metrics(self.predictions, self._test.y) | {"time_learn": seconds}
            if epoch.number == 1:
                print(*row, sep="\t", file=self._log_file)
            print(*(f"{value:g}" for value in row.values()), sep="\t", file=self._log_file)
        self._epoch_start_time = time.perf_counter()
        return False

    def format_metrics(self) -> str:
        train_metric, *_ = self._compute_metrics(self._predict(self._train), self._train.y).values()
        test_metric, *_ = self._compute_metrics(self.predictions, self._test.y).values()
        return f"Train={train_metric:g}\tTest={test_metric:g}"

    def _predict(self, rows: _Rows) -> NDArray[np.float64]:
        scores = self.model.predict(rows.to_block_matrix(), resolve_thread_count())
        if not self._config.is_classification:
            return scores.clip(*self._target_range, out=scores)
        inverse_link = ndtr if self._config.uses_block_solver else expit
        return np.asarray(inverse_link(scores))

    def _compute_metrics(
        self, predictions: NDArray[np.float64], y: NDArray[np.float64]
    ) -> dict[str, float]:
        """Return libFM's metrics, the main one first. They are NaN for rows without targets."""
        if self._config.is_classification:
            is_correct = (predictions >= 0.5) == (y > 0)
            return {"accuracy": float(np.where(np.isnan(y), np.nan, is_correct).mean())}
        errors = np.abs(predictions - y)
        return {"rmse": float(np.sqrt(np.square(errors).mean())), "mae": float(errors.mean())}
