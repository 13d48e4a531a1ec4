"""
The C++ core. Private: use the names in `inshi`. `make stub` generates the stub.
"""

from __future__ import annotations

import collections.abc
import enum
import os
import typing

import numpy
import numpy.typing

__all__: list[str] = [
    "ALL_NEIGHBORS",
    "DISLIKE_INPUT",
    "LINEAR_ONLY_GROUP",
    "MAX_BLOCK_RANK",
    "MAX_CLASS_COUNT",
    "MAX_COMPRESSED_RANK",
    "MAX_DEGREE",
    "MAX_FIELDS",
    "MAX_LOG_MEAN",
    "MAX_RANK",
    "MEAN_USER",
    "MIN_REPEAT_FRACTION",
    "NO_BASKET_ID",
    "WORD_SEPARATORS",
    "Affine",
    "Archive",
    "BasketModel",
    "BlockFit",
    "BlockMatrix",
    "BlockOptions",
    "BlockUpdateRule",
    "CalibrationOptions",
    "CategoryMap",
    "Checkpoint",
    "Cluster",
    "CompiledFeature",
    "ComponentReport",
    "Constant",
    "CsvDialect",
    "Dataset",
    "DatePart",
    "DictEncoder",
    "EmbeddingScorer",
    "EmbeddingTable",
    "Epoch",
    "EventRange",
    "EventSequences",
    "FallbackScorer",
    "FitCallbacks",
    "FmEnsemble",
    "FmModel",
    "FmOptions",
    "FoldIn",
    "FoldInOptions",
    "FullMatrixOptions",
    "GlmData",
    "GlmOptions",
    "GlmPath",
    "GroupedEvents",
    "HybridFit",
    "HybridOptions",
    "HybridParameters",
    "HybridScorer",
    "HybridTable",
    "IdVocabulary",
    "ImplicitOptions",
    "ImplicitSolver",
    "InputColumn",
    "InputTransform",
    "InteractionLists",
    "InteractionStore",
    "Interactions",
    "ItemItemOptions",
    "ItemItemScorer",
    "ItemTable",
    "ItemWeights",
    "Job",
    "LibsvmReader",
    "LibsvmRows",
    "LinearData",
    "LinearOptions",
    "Link",
    "Lookup",
    "LoopRecord",
    "Loss",
    "Matrix",
    "Message",
    "Metric",
    "MissingIndicator",
    "Objective",
    "OwnedRows",
    "PiecewiseLinear",
    "PlainCells",
    "PlainType",
    "PopularityScorer",
    "PositionVoter",
    "Predictor",
    "Primitive",
    "RankerOptions",
    "RankingLoss",
    "RatingOptions",
    "ResolvedRules",
    "RowStore",
    "Scorer",
    "SetLookup",
    "SetNorm",
    "SgdModel",
    "SgdOptions",
    "SgdState",
    "ShardedRows",
    "SoftmaxLayer",
    "SolverType",
    "Stage",
    "Stopping",
    "TaskType",
    "TextPredictions",
    "TrainingReport",
    "UnknownIdCount",
    "Vocabulary",
    "aggregate_embeddings",
    "argsort_ids",
    "assemble_rows",
    "average_reports",
    "check_partition",
    "compress",
    "compute_confidence_scale",
    "compute_leave_one_out_residuals",
    "compute_mean_weights",
    "compute_value_keys",
    "convert_to_sgd_model",
    "count_codes",
    "count_line_feeds",
    "create_objective",
    "cross_fit_softmax_layer",
    "cross_validate",
    "cross_validate_glm",
    "depends_on_source_type",
    "differentiate_glm",
    "evaluate_glm_scores",
    "factorize_integers",
    "fit_basket_weights",
    "fit_blocks",
    "fit_full_matrix",
    "fit_glm",
    "fit_hybrid",
    "fit_item_item",
    "fit_linear",
    "fit_ranker",
    "fit_remote_glm",
    "fit_softmax_layer",
    "flatten_top_items",
    "fold_in_hybrid_items",
    "fold_in_items",
    "format_float_ids",
    "format_plain_rows",
    "get_class_prefix",
    "get_missing_tokens",
    "get_numeric_missing_tokens",
    "get_objective",
    "group_by_user",
    "group_into_sequences",
    "has_padded_cell",
    "hash_to_buckets",
    "infer_fields",
    "is_incremental",
    "limit_draw_count",
    "list_objectives",
    "make_block_options",
    "make_full_matrix_options",
    "make_holdout_mask",
    "make_sgd_options",
    "map_codes",
    "may_select_block_solver",
    "multiply_dense",
    "parse_plain_cells",
    "partial_fit_sgd",
    "require_memory",
    "resize_features",
    "run_in_team",
    "run_job",
    "select_solver",
    "set_simd_level",
    "simd_level",
    "simd_levels",
    "skip_standard_cells",
    "split_cells",
    "start_task_recording",
    "stop_task_recording",
    "thread_limit",
    "train_sgd",
    "warm_start",
]

class LoopRecord:
    @property
    def function_type(self) -> str: ...
    @property
    def start_seconds(self) -> float: ...
    @property
    def task_seconds(self) -> list[float]: ...
    @property
    def thread_count(self) -> int: ...

class Archive:
    @staticmethod
    def load(path: os.PathLike | str | bytes, mmap: bool) -> Archive: ...
    def __init__(self) -> None: ...
    def contains(self, name: str) -> bool: ...
    def get_bytes(self, name: str) -> bytes: ...
    def get_float32(self, name: str) -> numpy.typing.NDArray[numpy.float32]: ...
    def get_float64(self, name: str) -> numpy.typing.NDArray[numpy.float64]: ...
    def get_int32(self, name: str) -> numpy.typing.NDArray[numpy.int32]: ...
    def get_int64(self, name: str) -> numpy.typing.NDArray[numpy.int64]: ...
    def get_nested(self, prefix: str) -> Archive: ...
    def get_text(self, name: str) -> str: ...
    def get_uint8(self, name: str) -> numpy.typing.NDArray[numpy.uint8]: ...
    def narrow_factors(self) -> Archive: ...
    @typing.overload
    def put(self, name: str, numbers: numpy.typing.NDArray[numpy.uint8]) -> None: ...
    @typing.overload
    def put(self, name: str, numbers: numpy.typing.NDArray[numpy.int32]) -> None: ...
    @typing.overload
    def put(self, name: str, numbers: numpy.typing.NDArray[numpy.int64]) -> None: ...
    @typing.overload
    def put(self, name: str, numbers: numpy.typing.NDArray[numpy.float32]) -> None: ...
    @typing.overload
    def put(self, name: str, numbers: numpy.typing.NDArray[numpy.float64]) -> None: ...
    def put_nested(self, prefix: str, nested: Archive) -> None: ...
    def put_text(self, name: str, text: str) -> None: ...
    def save(self, path: os.PathLike | str | bytes) -> None: ...
    @property
    def is_verified(self) -> bool: ...

class Matrix:
    @staticmethod
    def dense(
        row_count: typing.SupportsInt | typing.SupportsIndex,
        column_count: typing.SupportsInt | typing.SupportsIndex,
        values: numpy.ndarray,
        is_column_major: bool,
    ) -> Matrix: ...
    @staticmethod
    def sparse(
        inner_size: typing.SupportsInt | typing.SupportsIndex,
        offsets: numpy.ndarray,
        indices: numpy.ndarray,
        values: numpy.ndarray,
        is_column_major: bool,
    ) -> Matrix: ...
    @property
    def columns(self) -> int: ...
    @property
    def rows(self) -> int: ...

class BlockMatrix:
    def __init__(self, blocks: list[tuple[Matrix, numpy.typing.NDArray[numpy.int32]]]) -> None: ...
    @property
    def columns(self) -> int: ...
    @property
    def is_flat(self) -> bool: ...
    @property
    def rows(self) -> int: ...

class Dataset:
    def __init__(
        self, features: BlockMatrix, targets: numpy.ndarray, weights: numpy.ndarray
    ) -> None: ...
    @property
    def features(self) -> BlockMatrix: ...

class PositionVoter:
    def __init__(self) -> None: ...
    def add_rows(self, rows: Matrix) -> None: ...
    def get_fields(
        self, column_count: typing.SupportsInt | typing.SupportsIndex
    ) -> numpy.typing.NDArray[numpy.int32] | None: ...

class CsvDialect:
    def __init__(
        self,
        separator: str,
        has_backslash_escapes: bool,
        allows_multiline_cells: bool,
        max_quoted_length: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...

class PlainType(enum.Enum):
    boolean: typing.ClassVar[PlainType]
    decimal: typing.ClassVar[PlainType]
    integer: typing.ClassVar[PlainType]
    missing: typing.ClassVar[PlainType]
    other: typing.ClassVar[PlainType]
    @classmethod
    def __new__(cls, value): ...

class PlainCells:
    @property
    def decimal_mark(self) -> str: ...
    @property
    def example_index(self) -> int: ...
    @property
    def type(self) -> PlainType: ...

class LibsvmRows:
    @property
    def arrays(
        self,
    ) -> tuple[
        numpy.typing.NDArray[numpy.float64],
        numpy.typing.NDArray[numpy.int32],
        numpy.typing.NDArray[numpy.int64],
        numpy.typing.NDArray[numpy.float64],
        numpy.typing.NDArray[numpy.int32],
    ]: ...
    @property
    def ascending(self) -> bool: ...
    @property
    def columns(self) -> int: ...

class LibsvmReader:
    def __init__(
        self,
        with_fields: bool,
        field_count: typing.SupportsInt | typing.SupportsIndex,
        allow_missing_targets: bool,
    ) -> None: ...
    def end_file(self) -> None: ...
    def read(
        self,
        text: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def release_rows(self) -> LibsvmRows: ...
    def reserve(self, byte_count: typing.SupportsInt | typing.SupportsIndex) -> None: ...

class RowStore:
    normalize_rows: bool
    def __init__(self, directory: os.PathLike | str | bytes) -> None: ...
    def append(
        self, batch: Dataset, thread_count: typing.SupportsInt | typing.SupportsIndex
    ) -> None: ...
    def sample_entries(
        self, thread_count: typing.SupportsInt | typing.SupportsIndex
    ) -> tuple[numpy.typing.NDArray[numpy.int64], numpy.typing.NDArray[numpy.int32]]: ...
    def set_classes(
        self,
        positive_and_weights: tuple[
            typing.SupportsFloat | typing.SupportsIndex,
            collections.abc.Mapping[
                typing.SupportsFloat | typing.SupportsIndex,
                typing.SupportsFloat | typing.SupportsIndex,
            ],
        ]
        | None,
    ) -> None: ...
    @property
    def columns(self) -> int: ...
    @columns.setter
    def columns(self, arg0: typing.SupportsInt | typing.SupportsIndex) -> None: ...

class Vocabulary:
    def __init__(self) -> None: ...
    def __len__(self) -> int: ...
    def add(
        self,
        offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> numpy.typing.NDArray[numpy.int32]: ...
    def copy(self) -> Vocabulary: ...
    def find(
        self,
        offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> numpy.typing.NDArray[numpy.int32]: ...
    def get_slots(self) -> numpy.typing.NDArray[numpy.uint32]:
        """
        A view of the hash table, which `add` invalidates.
        """
    def get_strings(self) -> tuple[numpy.typing.NDArray[numpy.int64], bytes]: ...
    def try_find_integers(
        self, ids: typing.Annotated[numpy.typing.ArrayLike, numpy.int64]
    ) -> numpy.typing.NDArray[numpy.int32] | None: ...
    def try_find_objects(
        self, ids: list, expects_integers: bool
    ) -> numpy.typing.NDArray[numpy.int32] | None: ...

class IdVocabulary:
    """
    A view of `ids`, which `add` invalidates.
    """
    def __init__(
        self,
        ids: Vocabulary,
        is_non_string: bool,
        ticks_per_second: typing.SupportsInt | typing.SupportsIndex | None,
    ) -> None: ...
    def convert_ids(
        self,
        offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        is_non_string: bool,
        ticks_per_second: typing.SupportsInt | typing.SupportsIndex | None,
        column: str,
    ) -> tuple[numpy.typing.NDArray[numpy.int64], bytes]: ...
    def find(
        self,
        offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        is_non_string: bool,
        ticks_per_second: typing.SupportsInt | typing.SupportsIndex | None,
        column: str,
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> numpy.typing.NDArray[numpy.int32]: ...
    def find_missing_id(self) -> int: ...
    def get_strings(self) -> tuple[numpy.typing.NDArray[numpy.int64], bytes]: ...
    @property
    def is_non_string(self) -> bool: ...
    @property
    def ticks_per_second(self) -> int | None: ...

class InputColumn:
    @staticmethod
    def from_id_lists(
        members: InputColumn, offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64]
    ) -> InputColumn: ...
    @staticmethod
    def from_ids(
        offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        codes: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        is_non_string: bool,
        ticks_per_second: typing.SupportsInt | typing.SupportsIndex | None,
    ) -> InputColumn: ...
    @staticmethod
    def from_numbers(
        values: typing.Annotated[numpy.typing.ArrayLike, numpy.float64], is_local_time: bool = False
    ) -> InputColumn: ...

class Primitive:
    @property
    def first_column(self) -> int: ...
    @property
    def imputation_row(self) -> numpy.typing.NDArray[numpy.float64] | None: ...
    @property
    def inputs(self) -> list[int]: ...
    @property
    def needs_float64(self) -> bool: ...
    @property
    def width(self) -> int: ...

class CategoryMap:
    def resolve_alias(self, cell: str) -> str: ...
    @property
    def bucket_count(self) -> int | None: ...
    @property
    def missing_code(self) -> int: ...
    @property
    def missing_tokens(self) -> list[str]: ...
    @property
    def unknown_code(self) -> int: ...
    @property
    def vocabulary(self) -> IdVocabulary: ...

class SetNorm(enum.Enum):
    l1: typing.ClassVar[SetNorm]
    l2: typing.ClassVar[SetNorm]
    none: typing.ClassVar[SetNorm]
    @classmethod
    def __new__(cls, value): ...

class Constant(Primitive):
    pass

class Lookup(Primitive):
    @property
    def categories(self) -> CategoryMap: ...

class SetLookup(Primitive):
    @property
    def categories(self) -> CategoryMap: ...
    @property
    def norm(self) -> SetNorm: ...
    @property
    def separator(self) -> str: ...

class EventRange(Primitive):
    pass

class Affine(Primitive):
    @property
    def bounds(self) -> tuple[float, float]: ...
    @property
    def mean(self) -> float: ...
    @property
    def offset(self) -> float: ...
    @property
    def scale(self) -> float: ...
    @property
    def tolerance(self) -> float: ...

class MissingIndicator(Primitive):
    pass

class PiecewiseLinear(Primitive):
    @property
    def edges(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def limit(self) -> float: ...

class DatePart(Primitive):
    def get_codes(self) -> numpy.typing.NDArray[numpy.int32]: ...
    @property
    def step_seconds(self) -> int: ...
    @property
    def utc_offsets(self) -> numpy.typing.NDArray[numpy.int64]: ...

class CompiledFeature:
    def __init__(self, archive: Archive) -> None: ...
    def count_unknown_rows(
        self,
        columns: collections.abc.Sequence[InputColumn],
        row_count: typing.SupportsInt | typing.SupportsIndex,
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> int: ...
    def encode(
        self,
        columns: collections.abc.Sequence[InputColumn],
        row_count: typing.SupportsInt | typing.SupportsIndex,
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> list[
        tuple[
            int,
            numpy.typing.NDArray[numpy.int32],
            numpy.typing.NDArray[numpy.int64] | None,
            numpy.typing.NDArray[numpy.int64] | None,
            numpy.typing.NDArray[numpy.float64] | None,
            numpy.typing.NDArray[numpy.float64] | None,
        ]
    ]: ...
    def set_imputation_row(
        self, row: typing.Annotated[numpy.typing.ArrayLike, numpy.float64]
    ) -> None: ...
    @property
    def input_names(self) -> list[str]: ...
    @property
    def primitives(self) -> list[Primitive]: ...

class Loss(enum.Enum):
    cox: typing.ClassVar[Loss]
    gamma: typing.ClassVar[Loss]
    hinge: typing.ClassVar[Loss]
    logistic: typing.ClassVar[Loss]
    multinomial: typing.ClassVar[Loss]
    poisson: typing.ClassVar[Loss]
    squared: typing.ClassVar[Loss]
    tweedie: typing.ClassVar[Loss]
    @classmethod
    def __new__(cls, value): ...

class Metric(enum.Enum):
    accuracy: typing.ClassVar[Metric]
    auc: typing.ClassVar[Metric]
    concordance: typing.ClassVar[Metric]
    deviance: typing.ClassVar[Metric]
    hinge_loss: typing.ClassVar[Metric]
    log_loss: typing.ClassVar[Metric]
    mae: typing.ClassVar[Metric]
    ndcg: typing.ClassVar[Metric]
    poisson_deviance: typing.ClassVar[Metric]
    rmse: typing.ClassVar[Metric]
    @classmethod
    def __new__(cls, value): ...

class TaskType(enum.Enum):
    binary_classification: typing.ClassVar[TaskType]
    multiclass_classification: typing.ClassVar[TaskType]
    regression: typing.ClassVar[TaskType]
    survival: typing.ClassVar[TaskType]
    @classmethod
    def __new__(cls, value): ...

class Link(enum.Enum):
    identity: typing.ClassVar[Link]
    log: typing.ClassVar[Link]
    logit: typing.ClassVar[Link]
    probit: typing.ClassVar[Link]
    softmax: typing.ClassVar[Link]
    @classmethod
    def __new__(cls, value): ...

class Objective:
    def __reduce__(self) -> tuple[collections.abc.Callable, tuple[str, float, int]]: ...
    def __repr__(self) -> str: ...
    def absorb_offsets(
        self,
        targets: numpy.ndarray,
        weights: numpy.ndarray,
        offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        first_row: typing.SupportsInt | typing.SupportsIndex,
    ) -> tuple[numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64]]: ...
    def check_targets(
        self, targets: numpy.ndarray, first_row: typing.SupportsInt | typing.SupportsIndex
    ) -> None: ...
    def transform_scores(self, scores: numpy.typing.NDArray[numpy.float64]) -> None: ...
    @property
    def default_metric(self) -> Metric: ...
    @property
    def has_probabilities(self) -> bool: ...
    @property
    def is_classification(self) -> bool: ...
    @property
    def is_supported_by_factor_models(self) -> bool: ...
    @property
    def link(self) -> Link: ...
    @property
    def loss(self) -> Loss: ...
    @property
    def metrics(self) -> list[Metric]: ...
    @property
    def name(self) -> str: ...
    @property
    def output_count(self) -> int: ...
    @property
    def power(self) -> float: ...
    @property
    def task(self) -> TaskType: ...

class Stage(enum.Enum):
    refit: typing.ClassVar[Stage]
    search: typing.ClassVar[Stage]
    train: typing.ClassVar[Stage]
    @classmethod
    def __new__(cls, value): ...

class Interactions:
    def __init__(
        self,
        degree: typing.SupportsInt | typing.SupportsIndex,
        field_count: typing.SupportsInt | typing.SupportsIndex,
        fields: numpy.typing.NDArray[numpy.int32],
    ) -> None: ...
    @property
    def degree(self) -> int: ...
    @property
    def field_count(self) -> int: ...

class FmModel:
    @staticmethod
    def read(archive: Archive) -> FmModel: ...
    def __getstate__(self, /) -> bytes: ...
    def __init__(
        self,
        feature_count: typing.SupportsInt | typing.SupportsIndex,
        rank: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def __setstate__(self, arg0: bytes) -> None: ...
    def predict(
        self, rows: BlockMatrix, thread_count: typing.SupportsInt | typing.SupportsIndex
    ) -> numpy.typing.NDArray[numpy.float64]: ...
    def select(
        self, features: typing.Annotated[numpy.typing.ArrayLike, numpy.int32]
    ) -> FmModel: ...
    def write(self, archive: Archive) -> None: ...
    @property
    def centers(self) -> tuple[list[int], list[float]]: ...
    @property
    def embedding_indices(self) -> numpy.typing.NDArray[numpy.int32]: ...
    @property
    def embeddings(self) -> numpy.typing.NDArray[numpy.float32]: ...
    @property
    def factors(self) -> numpy.typing.NDArray[numpy.float32]: ...
    @property
    def feature_count(self) -> int: ...
    @property
    def fields(self) -> numpy.typing.NDArray[numpy.int32]: ...
    @property
    def interactions(self) -> Interactions: ...
    @property
    def intercept(self) -> float: ...
    @intercept.setter
    def intercept(self, arg0: typing.SupportsFloat | typing.SupportsIndex) -> None: ...
    @property
    def rank(self) -> int: ...
    @property
    def weights(self) -> numpy.typing.NDArray[numpy.float32]: ...

class SgdState:
    @staticmethod
    def read(archive: Archive) -> SgdState: ...
    def __getstate__(self, /) -> bytes: ...
    def __setstate__(self, arg0: bytes) -> None: ...
    def write(self, archive: Archive) -> None: ...
    @property
    def row_count(self) -> float: ...

class SgdModel:
    @staticmethod
    def read(archive: Archive) -> SgdModel: ...
    def __getstate__(self, /) -> bytes: ...
    def __init__(
        self,
        feature_count: typing.SupportsInt | typing.SupportsIndex,
        rank: typing.SupportsInt | typing.SupportsIndex,
        interactions: Interactions,
    ) -> None: ...
    def __setstate__(self, arg0: bytes) -> None: ...
    def resize_features(
        self,
        feature_count: typing.SupportsInt | typing.SupportsIndex,
        columns: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        interactions: Interactions,
    ) -> SgdModel: ...
    def write(self, archive: Archive) -> None: ...
    @property
    def model(self) -> FmModel: ...
    @property
    def state(self) -> SgdState: ...

class SgdOptions:
    constant_rate: bool
    def __init__(
        self,
        rank: typing.SupportsInt | typing.SupportsIndex,
        loss: Loss,
        learning_rate: typing.SupportsFloat | typing.SupportsIndex | None,
        penalties: collections.abc.Sequence[
            tuple[
                typing.SupportsFloat | typing.SupportsIndex | None,
                typing.SupportsFloat | typing.SupportsIndex | None,
            ]
        ],
        groups: numpy.typing.NDArray[numpy.int32],
        seed: typing.SupportsInt | typing.SupportsIndex,
        biases: bool,
        interactions: Interactions,
    ) -> None: ...
    def start_from(self, model: FmModel, fixed_intercept: bool) -> None: ...

class Stopping:
    def __init__(
        self,
        max_epochs: typing.SupportsInt | typing.SupportsIndex | None,
        early: bool | None,
        metric: Metric | None,
        max_stalled_epochs: typing.SupportsInt | typing.SupportsIndex,
        validation: Dataset | None,
        validation_fraction: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...
    def set_holdout(
        self, mask: numpy.typing.NDArray[numpy.uint8], features: BlockMatrix | None
    ) -> None: ...

class Epoch:
    @property
    def max_epochs(self) -> int: ...
    @property
    def number(self) -> int: ...
    @property
    def objective(self) -> float | None: ...
    @property
    def stage(self) -> Stage: ...
    @property
    def train_loss(self) -> float: ...
    @property
    def validation(self) -> float | None: ...

class TrainingReport:
    @property
    def best_epoch(self) -> int: ...
    @property
    def history(self) -> list[Epoch]: ...
    @property
    def selected_penalty(self) -> tuple[float, float]: ...

class Checkpoint:
    def __init__(
        self,
        path: os.PathLike | str | bytes,
        identity: str,
        interval_seconds: typing.SupportsFloat | typing.SupportsIndex | None,
    ) -> None: ...

class FitCallbacks:
    def __init__(
        self,
        callback: collections.abc.Callable[[Epoch, collections.abc.Callable[[], FmModel]], bool],
        checkpoint: Checkpoint | None,
    ) -> None: ...

class EventSequences:
    def __init__(
        self,
        starts: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        stops: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        items: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        times: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        basket_ids: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    ) -> None: ...

class InteractionLists:
    def __init__(
        self,
        offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        items: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        values: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        item_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def __len__(self) -> int: ...
    @property
    def items(self) -> numpy.typing.NDArray[numpy.int32]: ...
    @property
    def offsets(self) -> numpy.typing.NDArray[numpy.int64]: ...
    @property
    def values(self) -> numpy.typing.NDArray[numpy.float32]: ...

class InteractionStore:
    def __init__(self, lists: InteractionLists, average: bool) -> None: ...
    def add(
        self, users: typing.Annotated[numpy.typing.ArrayLike, numpy.int32], lists: InteractionLists
    ) -> None: ...
    def clear(self, users: typing.Annotated[numpy.typing.ArrayLike, numpy.int32]) -> None: ...
    def gather(
        self, users: typing.Annotated[numpy.typing.ArrayLike, numpy.int32]
    ) -> InteractionLists: ...

class Scorer:
    def find_top_n(
        self,
        users: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        user_embeddings: tuple[
            typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
            typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        ]
        | None,
        context_offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.float32] | None,
        histories: InteractionLists | EventSequences | None,
        seen: InteractionLists | None,
        only_seen: bool,
        allowed: InteractionLists | None,
        blocked: InteractionLists | None,
        disliked: InteractionLists | None,
        rules: ResolvedRules | None,
        n: typing.SupportsInt | typing.SupportsIndex,
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> tuple[numpy.typing.NDArray[numpy.int32], numpy.typing.NDArray[numpy.float64]]: ...
    def score_pairs(
        self,
        users: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        user_embeddings: tuple[
            typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
            typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        ]
        | None,
        context_offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.float32] | None,
        histories: InteractionLists | EventSequences | None,
        items: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> numpy.typing.NDArray[numpy.float64]: ...

class PopularityScorer(Scorer):
    @typing.overload
    def __init__(
        self,
        item_status: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        popularity: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        user_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    @typing.overload
    def __init__(
        self,
        item_status: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        interactions: InteractionStore,
        user_count: typing.SupportsInt | typing.SupportsIndex,
        is_decayed: bool,
    ) -> None: ...
    def get_popularity(self) -> numpy.typing.NDArray[numpy.float64]: ...

class ResolvedRules:
    def __init__(
        self,
        base: ResolvedRules | None,
        popularity: PopularityScorer,
        allowed: typing.Annotated[numpy.typing.ArrayLike, numpy.int32] | None,
        blocked: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        grouped_items: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        groups: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        max_per_group: typing.SupportsInt | typing.SupportsIndex | None,
        boosted_items: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        boosts: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        popularity_penalty: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class FallbackScorer(Scorer):
    def __init__(self, primary: Scorer, fallback: Scorer) -> None: ...

class EmbeddingTable:
    def __init__(
        self,
        model: FmModel,
        first_feature: typing.SupportsInt | typing.SupportsIndex,
        status: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        mean_weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
    ) -> None: ...
    def refresh(self, entities: typing.Annotated[numpy.typing.ArrayLike, numpy.int32]) -> None: ...

class EmbeddingScorer(Scorer):
    def __init__(self, users: EmbeddingTable, items: EmbeddingTable) -> None: ...
    def compute_query_factors(
        self,
        users: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        user_embeddings: tuple[
            typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
            typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        ]
        | None,
        context_offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.float32] | None,
        histories: InteractionLists | EventSequences | None,
    ) -> numpy.typing.NDArray[numpy.float32]: ...

class InputTransform(enum.Enum):
    binary: typing.ClassVar[InputTransform]
    linear: typing.ClassVar[InputTransform]
    log: typing.ClassVar[InputTransform]
    @classmethod
    def __new__(cls, value): ...

class ItemWeights:
    @staticmethod
    def read(archive: Archive) -> ItemWeights: ...
    def __getstate__(self, /) -> bytes: ...
    def __setstate__(self, arg0: bytes) -> None: ...
    def compute_terms(
        self, history: InteractionLists, target: typing.SupportsInt | typing.SupportsIndex
    ) -> list[float]: ...
    def copy_resized(
        self, item_count: typing.SupportsInt | typing.SupportsIndex
    ) -> ItemWeights: ...
    def write(self, archive: Archive) -> None: ...
    @property
    def biases(self) -> numpy.typing.NDArray[numpy.float32]: ...
    @property
    def dense(self) -> numpy.typing.NDArray[numpy.float32]: ...
    @property
    def folded_in(self) -> InteractionLists: ...
    @property
    def item_count(self) -> int: ...
    @property
    def sparse(self) -> InteractionLists: ...
    @property
    def transform(self) -> InputTransform: ...

class ItemItemOptions:
    def __init__(
        self,
        *,
        nonnegative: bool = False,
        penalty: typing.SupportsFloat | typing.SupportsIndex | None = None,
        relative_penalty: typing.SupportsFloat | typing.SupportsIndex | None = None,
        l1_penalty: typing.SupportsFloat | typing.SupportsIndex | None = None,
        degree_exponent: typing.SupportsFloat | typing.SupportsIndex | None = None,
        popularity_exponent: typing.SupportsFloat | typing.SupportsIndex | None = None,
        neighbor_count: typing.SupportsInt | typing.SupportsIndex | None = None,
        tolerance: typing.SupportsFloat | typing.SupportsIndex | None = None,
        transform: InputTransform = ...,
        seed: typing.SupportsInt | typing.SupportsIndex = 0,
    ) -> None: ...
    @property
    def degree_exponent(self) -> float | None: ...
    @property
    def l1_penalty(self) -> float | None: ...
    @property
    def neighbor_count(self) -> int | None: ...
    @property
    def nonnegative(self) -> bool: ...
    @property
    def penalty(self) -> float | None: ...
    @property
    def popularity_exponent(self) -> float | None: ...
    @property
    def relative_penalty(self) -> float | None: ...
    @property
    def seed(self) -> int: ...
    @property
    def tolerance(self) -> float | None: ...
    @property
    def transform(self) -> InputTransform: ...

class ItemTable:
    def __init__(
        self, weights: ItemWeights, status: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8]
    ) -> None: ...
    def check(self) -> None: ...

class ItemItemScorer(Scorer):
    def __init__(
        self,
        items: ItemTable,
        interactions: InteractionStore | None,
        dislikes: InteractionStore | None,
        user_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def score_all_items(
        self,
        users: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> numpy.typing.NDArray[numpy.float32]: ...

class BasketModel:
    def __init__(self, weights: InteractionLists, popularity: PopularityScorer) -> None: ...
    def get_scorer(self) -> Scorer: ...

class FmEnsemble:
    @staticmethod
    def read(archive: Archive) -> FmEnsemble: ...
    def __getstate__(self, /) -> bytes: ...
    def __setstate__(self, arg0: bytes) -> None: ...
    def mean(self) -> FmModel: ...
    def predict(
        self, rows: BlockMatrix, thread_count: typing.SupportsInt | typing.SupportsIndex
    ) -> numpy.typing.NDArray[numpy.float64]: ...
    def predict_with_std(
        self, rows: BlockMatrix, thread_count: typing.SupportsInt | typing.SupportsIndex
    ) -> tuple[numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64]]: ...
    def select(
        self, features: typing.Annotated[numpy.typing.ArrayLike, numpy.int32]
    ) -> FmEnsemble: ...
    def write(self, archive: Archive) -> None: ...
    @property
    def calibration(self) -> tuple[float, float]: ...
    @property
    def compressed(self) -> FmModel | None: ...
    @property
    def feature_count(self) -> int: ...
    @property
    def link(self) -> Link: ...
    @property
    def members(self) -> list[FmModel]: ...
    @property
    def noise(self) -> float: ...

class BlockUpdateRule(enum.Enum):
    als: typing.ClassVar[BlockUpdateRule]
    gibbs: typing.ClassVar[BlockUpdateRule]
    nonnegative: typing.ClassVar[BlockUpdateRule]
    @classmethod
    def __new__(cls, value): ...

class BlockOptions:
    def __init__(
        self,
        rank: typing.SupportsInt | typing.SupportsIndex,
        update_rule: BlockUpdateRule,
        loss: Loss,
        biases: bool,
        penalties: collections.abc.Sequence[
            tuple[
                typing.SupportsFloat | typing.SupportsIndex | None,
                typing.SupportsFloat | typing.SupportsIndex | None,
            ]
        ],
        groups: numpy.typing.NDArray[numpy.int32],
        draw_count: typing.SupportsInt | typing.SupportsIndex | None,
        aggregate_by_entity: bool,
        seed: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def start_from(self, model: FmModel, fixed_intercept: bool) -> None: ...

class FullMatrixOptions:
    pass

class BlockFit:
    @property
    def mean(self) -> FmModel | None: ...
    @property
    def model(self) -> FmEnsemble: ...
    @property
    def report(self) -> TrainingReport: ...
    @property
    def state(self) -> SgdState: ...

class FoldInOptions:
    def __init__(
        self,
        bias_penalty: typing.SupportsFloat | typing.SupportsIndex,
        factor_penalty: typing.SupportsFloat | typing.SupportsIndex,
        biases: bool,
        nonnegative: bool,
        full_matrix: FullMatrixOptions | None,
    ) -> None: ...

class FoldIn:
    def __init__(
        self,
        factors: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        biases: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        intercept: typing.SupportsFloat | typing.SupportsIndex,
        options: FoldInOptions,
    ) -> None: ...
    def compute_contributions(
        self, interactions: InteractionLists, item: typing.SupportsInt | typing.SupportsIndex
    ) -> list[float]: ...
    def refresh_items(
        self,
        factors: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        indices: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        biases: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    ) -> None: ...
    def update(
        self,
        interactions: InteractionLists,
        added: InteractionLists,
        parameters: numpy.typing.NDArray[numpy.float32],
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...

class RankingLoss(enum.Enum):
    bpr: typing.ClassVar[RankingLoss]
    softmax: typing.ClassVar[RankingLoss]
    warp: typing.ClassVar[RankingLoss]
    @classmethod
    def __new__(cls, value): ...

class RankerOptions:
    def __init__(
        self,
        rank: typing.SupportsInt | typing.SupportsIndex,
        loss: RankingLoss,
        negative_count: typing.SupportsInt | typing.SupportsIndex | None,
        learning_rate: typing.SupportsFloat | typing.SupportsIndex | None,
        penalty: typing.SupportsFloat | typing.SupportsIndex | None,
        history_block: typing.SupportsInt | typing.SupportsIndex | None,
        seed: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...

class HybridParameters:
    @staticmethod
    def read(archive: Archive) -> HybridParameters: ...
    def __getstate__(self, /) -> bytes: ...
    def __setstate__(self, arg0: bytes) -> None: ...
    def unshare_factors(self) -> HybridParameters: ...
    def write(self, archive: Archive) -> None: ...
    @property
    def coefs(self) -> list[tuple[str, str, float]]: ...
    @property
    def end_time(self) -> float: ...
    @property
    def factors(self) -> FmModel: ...
    @property
    def is_ordered(self) -> bool: ...
    @property
    def item_count(self) -> int: ...

class HybridOptions:
    def __init__(
        self,
        *,
        repeats: bool | None = None,
        next_weight: typing.SupportsFloat | typing.SupportsIndex | None = None,
        rank: typing.SupportsInt | typing.SupportsIndex = 64,
        requires_factors: bool = False,
        seed: typing.SupportsInt | typing.SupportsIndex = 0,
    ) -> None: ...
    @property
    def next_weight(self) -> float | None: ...
    @property
    def rank(self) -> int: ...
    @property
    def repeats(self) -> bool | None: ...

class ComponentReport:
    @property
    def gain(self) -> float: ...
    @property
    def is_kept(self) -> bool: ...
    @property
    def is_tried(self) -> bool: ...

class HybridFit:
    @property
    def components(self) -> list[tuple[str, ComponentReport]]: ...
    @property
    def held_out_count(self) -> int: ...
    @property
    def next_weight(self) -> float: ...
    @property
    def parameters(self) -> HybridParameters: ...
    @property
    def repeats(self) -> bool: ...

class HybridTable:
    def __init__(
        self,
        parameters: HybridParameters,
        status: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
    ) -> None: ...

class HybridScorer(Scorer):
    def __init__(self, table: HybridTable, users: EventSequences | None) -> None: ...
    def explain(
        self,
        user: typing.SupportsInt | typing.SupportsIndex,
        item: typing.SupportsInt | typing.SupportsIndex,
    ) -> tuple[list[tuple[str, float]], list[int], list[float]]: ...
    def score_all_items(
        self,
        users: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> numpy.typing.NDArray[numpy.float64]: ...

class SolverType(enum.Enum):
    als: typing.ClassVar[SolverType]
    mcmc: typing.ClassVar[SolverType]
    sgd: typing.ClassVar[SolverType]
    @classmethod
    def __new__(cls, value): ...

class ImplicitSolver(enum.Enum):
    cg: typing.ClassVar[ImplicitSolver]
    exact: typing.ClassVar[ImplicitSolver]
    @classmethod
    def __new__(cls, value): ...

class CalibrationOptions:
    def __init__(
        self, *, enabled: bool, negative_sampling_rate: typing.SupportsFloat | typing.SupportsIndex
    ) -> None: ...

class FmOptions:
    def __init__(
        self,
        *,
        rank: typing.SupportsInt | typing.SupportsIndex,
        loss: Loss,
        solver: SolverType | None,
        learning_rate: typing.SupportsFloat | typing.SupportsIndex | None,
        penalties: collections.abc.Sequence[
            tuple[
                typing.SupportsFloat | typing.SupportsIndex | None,
                typing.SupportsFloat | typing.SupportsIndex | None,
            ]
        ],
        groups: numpy.typing.NDArray[numpy.int32],
        draw_count: typing.SupportsInt | typing.SupportsIndex | None,
        seed: typing.SupportsInt | typing.SupportsIndex,
        interactions: Interactions,
        calibration: CalibrationOptions,
        power: typing.SupportsFloat | typing.SupportsIndex = 1.5,
    ) -> None: ...
    @property
    def interactions(self) -> Interactions: ...
    @property
    def loss(self) -> Loss: ...
    @property
    def rank(self) -> int: ...
    @property
    def seed(self) -> int: ...
    @property
    def solver(self) -> SolverType | None: ...

class RatingOptions:
    def __init__(
        self,
        *,
        rank: typing.SupportsInt | typing.SupportsIndex,
        solver: SolverType | None = None,
        biases: bool = True,
        nonnegative: bool = False,
        missing_as_zero: bool = False,
        penalty: typing.SupportsFloat | typing.SupportsIndex | None = None,
        bias_penalty: typing.SupportsFloat | typing.SupportsIndex | None = None,
        learning_rate: typing.SupportsFloat | typing.SupportsIndex | None = None,
        draw_count: typing.SupportsInt | typing.SupportsIndex | None = None,
        tolerance: typing.SupportsFloat | typing.SupportsIndex = 1e-05,
        seed: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    @property
    def bias_penalty(self) -> float | None: ...
    @property
    def biases(self) -> bool: ...
    @property
    def draw_count(self) -> int | None: ...
    @property
    def learning_rate(self) -> float | None: ...
    @property
    def missing_as_zero(self) -> bool: ...
    @property
    def nonnegative(self) -> bool: ...
    @property
    def penalty(self) -> float | None: ...
    @property
    def rank(self) -> int: ...
    @property
    def seed(self) -> int: ...
    @property
    def solver(self) -> SolverType | None: ...
    @property
    def tolerance(self) -> float: ...

class ImplicitOptions:
    def __init__(
        self,
        *,
        rank: typing.SupportsInt | typing.SupportsIndex,
        confidence_scale: typing.SupportsFloat | typing.SupportsIndex | None,
        penalty: typing.SupportsFloat | typing.SupportsIndex | None,
        max_sweeps: typing.SupportsInt | typing.SupportsIndex | None,
        seed: typing.SupportsInt | typing.SupportsIndex,
        frequency_scaling: typing.SupportsFloat | typing.SupportsIndex,
        biases: bool,
        solver: ImplicitSolver | None,
        cg_steps: typing.SupportsInt | typing.SupportsIndex,
        tolerance: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...
    @property
    def biases(self) -> bool: ...
    @property
    def cg_steps(self) -> int: ...
    @property
    def confidence_scale(self) -> float | None: ...
    @confidence_scale.setter
    def confidence_scale(
        self, arg0: typing.SupportsFloat | typing.SupportsIndex | None
    ) -> None: ...
    @property
    def frequency_scaling(self) -> float: ...
    @property
    def max_sweeps(self) -> int | None: ...
    @property
    def penalty(self) -> float | None: ...
    @property
    def rank(self) -> int: ...
    @property
    def seed(self) -> int: ...
    @property
    def solver(self) -> ImplicitSolver | None: ...
    @property
    def tolerance(self) -> float: ...

class SoftmaxLayer:
    @staticmethod
    def read(archive: Archive) -> SoftmaxLayer: ...
    def __getstate__(self, /) -> bytes: ...
    def __init__(self, class_count: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def __setstate__(self, arg0: bytes) -> None: ...
    def compute_scores(
        self,
        margins: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> numpy.typing.NDArray[numpy.float64]: ...
    def write(self, archive: Archive) -> None: ...
    @property
    def class_count(self) -> int: ...
    @property
    def coefficients(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def intercepts(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def log_probability_weight(self) -> float: ...

class LinearData:
    def __init__(
        self,
        features: Matrix,
        targets: numpy.typing.NDArray[numpy.float64],
        weights: numpy.typing.NDArray[numpy.float64],
        column_offsets: numpy.typing.NDArray[numpy.float64],
    ) -> None: ...
    def get_moments(
        self,
    ) -> tuple[numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64]]: ...

class LinearOptions:
    def __init__(
        self,
        l1_ratio: typing.SupportsFloat | typing.SupportsIndex | None,
        intercept: bool,
        standardize: bool,
        positive: bool,
        penalty_factors: numpy.typing.NDArray[numpy.float64],
        tolerance: typing.SupportsFloat | typing.SupportsIndex,
        max_iterations: typing.SupportsInt | typing.SupportsIndex,
        initial_coefs: numpy.typing.NDArray[numpy.float64],
    ) -> None: ...

class GlmData:
    def __init__(
        self,
        features: Matrix,
        targets: numpy.typing.NDArray[numpy.float64],
        weights: numpy.typing.NDArray[numpy.float64],
        offsets: numpy.typing.NDArray[numpy.float64],
        events: numpy.typing.NDArray[numpy.float64],
        strata: numpy.typing.NDArray[numpy.int32],
    ) -> None: ...

class GlmOptions:
    def __init__(
        self,
        *,
        penalty_factors: numpy.typing.NDArray[numpy.float64],
        lower_bounds: numpy.typing.NDArray[numpy.float64],
        upper_bounds: numpy.typing.NDArray[numpy.float64],
        groups: numpy.typing.NDArray[numpy.int32],
        initial_coefs: numpy.typing.NDArray[numpy.float64],
        l1_ratio: typing.SupportsFloat | typing.SupportsIndex,
        intercept: bool,
        standardize: bool,
        sum_loss: bool = False,
        tolerance: typing.SupportsFloat | typing.SupportsIndex,
        max_iterations: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...

class GlmPath:
    @property
    def alphas(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def coefs(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def columns(self) -> numpy.typing.NDArray[numpy.int32]: ...
    @property
    def converged(self) -> numpy.typing.NDArray[numpy.uint8]: ...
    @property
    def deviances(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def gaps(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def intercepts(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def iterations(self) -> numpy.typing.NDArray[numpy.int32]: ...
    @property
    def means(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def null_deviance(self) -> float: ...
    @property
    def variances(self) -> numpy.typing.NDArray[numpy.float64]: ...

class Message:
    def __getstate__(self, /) -> list[numpy.typing.NDArray[numpy.uint8]]: ...
    def __init__(
        self,
        arrays: collections.abc.Sequence[typing.Annotated[numpy.typing.ArrayLike, numpy.uint8]],
    ) -> None: ...
    def __setstate__(
        self, arg0: collections.abc.Sequence[typing.Annotated[numpy.typing.ArrayLike, numpy.uint8]]
    ) -> None: ...
    @property
    def arrays(self) -> list[numpy.typing.NDArray[numpy.uint8]]: ...

class Job(enum.Enum):
    compute_row_statistics: typing.ClassVar[Job]
    compute_squared_products: typing.ClassVar[Job]
    count_events: typing.ClassVar[Job]
    count_rows: typing.ClassVar[Job]
    evaluate_validation: typing.ClassVar[Job]
    group_events: typing.ClassVar[Job]
    pack_rows: typing.ClassVar[Job]
    solve_side: typing.ClassVar[Job]
    train_rows: typing.ClassVar[Job]
    @classmethod
    def __new__(cls, value): ...

class Cluster:
    def __init__(
        self,
        run_on_input_shards: collections.abc.Callable[
            [Job, list[int], Message, list[Message]], collections.abc.Sequence[Message]
        ],
        prepare: collections.abc.Callable[[Job, Message], None],
        run_on_prepared_shards: collections.abc.Callable[
            [Job, list[int], Message, list[Message]], collections.abc.Sequence[Message]
        ],
    ) -> None: ...

class GroupedEvents:
    def __init__(
        self,
        cluster: Cluster,
        bounds: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
        user_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...

class ShardedRows:
    def __init__(
        self,
        cluster: Cluster,
        shard_count: typing.SupportsInt | typing.SupportsIndex,
        round_count: typing.SupportsInt | typing.SupportsIndex,
        fetch_validation_set: collections.abc.Callable[[], Dataset],
    ) -> None: ...

class OwnedRows(BlockMatrix):
    def copy_csr_arrays(
        self,
    ) -> tuple[
        numpy.typing.NDArray[numpy.float64],
        numpy.typing.NDArray[numpy.int32],
        numpy.typing.NDArray[numpy.int64],
    ]: ...

class DictEncoder:
    def __init__(self, features: list) -> None: ...
    def encode(
        self,
        columns: dict,
        max_row_count: typing.SupportsInt | typing.SupportsIndex,
        normalize: bool,
    ) -> OwnedRows | None: ...

class UnknownIdCount:
    @property
    def column(self) -> str: ...
    @property
    def has_infrequent(self) -> bool: ...
    @property
    def is_numeric(self) -> bool: ...
    @property
    def row_count(self) -> int: ...

class TextPredictions:
    @property
    def predictions(self) -> list[float]: ...
    @property
    def unknown_ids(self) -> list[UnknownIdCount]: ...
    @property
    def unknown_pair_count(self) -> int: ...

class Predictor:
    def __init__(self, archive: Archive) -> None: ...
    def get_feature_widths(self) -> list[int]: ...
    def predict_libsvm(
        self,
        text: str,
        feature_count: typing.SupportsInt | typing.SupportsIndex,
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> TextPredictions | None: ...
    def predict_table(
        self,
        lines: str,
        separator: str,
        cell_count: typing.SupportsInt | typing.SupportsIndex,
        cell_indices: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
        is_text: collections.abc.Sequence[bool],
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> TextPredictions | None: ...
    def recommend(
        self,
        user_column: str,
        users: collections.abc.Sequence[str],
        n: typing.SupportsInt | typing.SupportsIndex,
        exclude_seen: bool | None,
        thread_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> tuple[list[int], list[str], list[float], list[int], list[bool]]: ...
    @property
    def column_names(self) -> list[str]: ...

def aggregate_embeddings(
    model: FmModel, rows: BlockMatrix, thread_count: typing.SupportsInt | typing.SupportsIndex
) -> FmModel: ...
def argsort_ids(
    offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
    data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
) -> numpy.typing.NDArray[numpy.int32]: ...
def assemble_rows(
    blocks: collections.abc.Sequence[
        tuple[
            typing.SupportsInt | typing.SupportsIndex,
            typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64] | None,
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64] | None,
            typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
            typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
        ]
    ],
    row_count: typing.SupportsInt | typing.SupportsIndex,
    use_float64: bool,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[numpy.ndarray, numpy.ndarray, numpy.ndarray]: ...
def average_reports(reports: collections.abc.Sequence[TrainingReport]) -> TrainingReport: ...
def check_partition(
    data: Dataset, thread_count: typing.SupportsInt | typing.SupportsIndex
) -> None: ...
@typing.overload
def compress(
    ensemble: FmEnsemble,
    state: SgdState,
    rank: typing.SupportsInt | typing.SupportsIndex,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> SgdModel: ...
@typing.overload
def compress(
    trained: SgdModel,
    rank: typing.SupportsInt | typing.SupportsIndex,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> SgdModel: ...
@typing.overload
def compute_confidence_scale(
    matrix: Matrix, thread_count: typing.SupportsInt | typing.SupportsIndex
) -> float: ...
@typing.overload
def compute_confidence_scale(
    matrix: GroupedEvents, thread_count: typing.SupportsInt | typing.SupportsIndex
) -> float: ...
def compute_leave_one_out_residuals(
    data: LinearData,
    alphas: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    options: LinearOptions,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.float64]: ...
def compute_mean_weights(
    options: RatingOptions, event_counts: typing.Annotated[numpy.typing.ArrayLike, numpy.int64]
) -> numpy.typing.NDArray[numpy.float64] | None: ...
def compute_value_keys(
    offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
    data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
) -> tuple[numpy.typing.NDArray[numpy.int64], bytes]: ...
def convert_to_sgd_model(ensemble: FmEnsemble, state: SgdState) -> SgdModel: ...
def count_codes(
    codes: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    code_count: typing.SupportsInt | typing.SupportsIndex,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.int64]: ...
def count_line_feeds(text: bytes) -> int: ...
def create_objective(
    name: str,
    power: typing.SupportsFloat | typing.SupportsIndex = 1.5,
    class_count: typing.SupportsInt | typing.SupportsIndex = 2,
) -> Objective: ...
def cross_fit_softmax_layer(
    data: Dataset,
    class_count: typing.SupportsInt | typing.SupportsIndex,
    seed: typing.SupportsInt | typing.SupportsIndex,
    compute_margins: collections.abc.Callable[
        [int, Dataset], typing.Annotated[numpy.typing.ArrayLike, numpy.float64]
    ],
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> SoftmaxLayer: ...
def cross_validate(
    data: LinearData,
    folds: collections.abc.Sequence[
        tuple[
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        ]
    ],
    alphas: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    is_relative: bool,
    options: LinearOptions,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64], bool]: ...
def cross_validate_glm(
    objective: Objective,
    data: GlmData,
    folds: collections.abc.Sequence[
        tuple[
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        ]
    ],
    alphas: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    is_relative: bool,
    metric: Metric,
    options: GlmOptions,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[GlmPath, list[GlmPath], numpy.typing.NDArray[numpy.float64]]: ...
def depends_on_source_type(data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8]) -> bool: ...
def differentiate_glm(
    objective: Objective,
    data: GlmData,
    centers: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    parameters: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[float, numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64]]: ...
def evaluate_glm_scores(
    objective: Objective,
    metric: Metric,
    scores: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    targets: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    events: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    strata: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
) -> float: ...
@typing.overload
def factorize_integers(
    values: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[numpy.typing.NDArray[numpy.int64], numpy.typing.NDArray[numpy.int32]] | None: ...
@typing.overload
def factorize_integers(
    values: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[numpy.typing.NDArray[numpy.int64], numpy.typing.NDArray[numpy.int32]] | None: ...
def fit_basket_weights(
    sequences: EventSequences,
    item_count: typing.SupportsInt | typing.SupportsIndex,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> InteractionLists | None: ...
@typing.overload
def fit_blocks(
    data: Dataset,
    options: BlockOptions,
    stopping: Stopping,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
    callbacks: FitCallbacks,
) -> BlockFit: ...
@typing.overload
def fit_blocks(
    data: GroupedEvents,
    options: BlockOptions,
    stopping: Stopping,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
    callbacks: FitCallbacks,
) -> BlockFit: ...
@typing.overload
def fit_full_matrix(
    matrix: Matrix,
    options: BlockOptions,
    matrix_options: FullMatrixOptions,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
    callbacks: FitCallbacks,
) -> BlockFit: ...
@typing.overload
def fit_full_matrix(
    matrix: GroupedEvents,
    options: BlockOptions,
    matrix_options: FullMatrixOptions,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
    callbacks: FitCallbacks,
) -> BlockFit: ...
def fit_glm(
    objective: Objective,
    data: GlmData,
    alphas: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    is_relative: bool,
    options: GlmOptions,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> GlmPath: ...
def fit_hybrid(
    sequences: EventSequences,
    item_count: typing.SupportsInt | typing.SupportsIndex,
    options: HybridOptions,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
    callbacks: FitCallbacks,
) -> HybridFit: ...
def fit_item_item(
    interactions: InteractionLists,
    item_count: typing.SupportsInt | typing.SupportsIndex,
    options: ItemItemOptions,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[ItemWeights, ItemItemOptions]: ...
def fit_linear(
    data: LinearData,
    alphas: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    is_relative: bool,
    options: LinearOptions,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[
    numpy.typing.NDArray[numpy.float64],
    numpy.typing.NDArray[numpy.float64],
    numpy.typing.NDArray[numpy.float64],
    numpy.typing.NDArray[numpy.float64],
    numpy.typing.NDArray[numpy.int32],
    numpy.typing.NDArray[numpy.uint8],
]: ...
def fit_ranker(
    examples: Dataset,
    attributes: Matrix,
    options: RankerOptions,
    stopping: Stopping,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
    callbacks: FitCallbacks,
) -> tuple[FmModel, FmModel, TrainingReport]: ...
def fit_remote_glm(
    objective: Objective,
    total_weight: typing.SupportsFloat | typing.SupportsIndex,
    means: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    variances: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    differentiate: collections.abc.Callable[
        [numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64]],
        tuple[
            typing.SupportsFloat | typing.SupportsIndex,
            typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
            typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        ],
    ],
    alphas: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    is_relative: bool,
    options: GlmOptions,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> GlmPath: ...
def fit_softmax_layer(
    margins: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    data: Dataset,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> SoftmaxLayer: ...
def flatten_top_items(
    items: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    scores: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
) -> tuple[
    numpy.typing.NDArray[numpy.int64],
    numpy.typing.NDArray[numpy.int64],
    numpy.typing.NDArray[numpy.int64],
    numpy.typing.NDArray[numpy.float64],
]: ...
def fold_in_hybrid_items(
    fitted: HybridParameters,
    sequences: EventSequences,
    is_trained: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
    changed_items: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> HybridParameters: ...
def fold_in_items(
    weights: ItemWeights,
    options: ItemItemOptions,
    interactions: InteractionLists,
    is_trained: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
    items: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> ItemWeights: ...
@typing.overload
def format_float_ids(
    numbers: numpy.typing.NDArray[numpy.float32], column: str
) -> tuple[numpy.typing.NDArray[numpy.int64], bytes]: ...
@typing.overload
def format_float_ids(
    numbers: typing.Annotated[numpy.typing.ArrayLike, numpy.float64], column: str
) -> tuple[numpy.typing.NDArray[numpy.int64], bytes]: ...
def format_plain_rows(columns: collections.abc.Sequence[list], separator: str) -> bytes | None: ...
def get_class_prefix(class_index: typing.SupportsInt | typing.SupportsIndex) -> str: ...
def get_missing_tokens() -> list[str]: ...
def get_numeric_missing_tokens() -> list[str]: ...
@typing.overload
def get_objective(name: str) -> Objective: ...
@typing.overload
def get_objective(loss: Loss, power: typing.SupportsFloat | typing.SupportsIndex) -> Objective: ...
def group_by_user(
    users: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    items: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    values: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    user_count: typing.SupportsInt | typing.SupportsIndex,
    average: bool,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> InteractionLists: ...
def group_into_sequences(
    users: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    items: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    times: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    basket_ids: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    user_count: typing.SupportsInt | typing.SupportsIndex,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[
    numpy.typing.NDArray[numpy.int64],
    numpy.typing.NDArray[numpy.int64],
    numpy.typing.NDArray[numpy.int32],
    numpy.typing.NDArray[numpy.float64],
    numpy.typing.NDArray[numpy.int32],
]: ...
def has_padded_cell(
    offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
    data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
) -> bool: ...
def hash_to_buckets(
    offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
    data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
    bucket_count: typing.SupportsInt | typing.SupportsIndex,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.int32]: ...
def infer_fields(sample: Matrix, voter: PositionVoter) -> numpy.typing.NDArray[numpy.int32]: ...
def is_incremental(
    state: SgdState, row_count: typing.SupportsInt | typing.SupportsIndex
) -> bool: ...
def limit_draw_count(
    feature_count: typing.SupportsInt | typing.SupportsIndex,
    rank: typing.SupportsInt | typing.SupportsIndex,
    class_count: typing.SupportsInt | typing.SupportsIndex,
) -> int | None: ...
def list_objectives() -> list[Objective]: ...
@typing.overload
def make_block_options(options: FmOptions, solver: SolverType) -> BlockOptions: ...
@typing.overload
def make_block_options(
    options: RatingOptions, solver: SolverType, groups: numpy.typing.NDArray[numpy.int32]
) -> BlockOptions: ...
@typing.overload
def make_block_options(options: ImplicitOptions) -> BlockOptions: ...
@typing.overload
def make_full_matrix_options(options: RatingOptions, stopping: Stopping) -> FullMatrixOptions: ...
@typing.overload
def make_full_matrix_options(options: ImplicitOptions) -> FullMatrixOptions: ...
def make_holdout_mask(
    first: typing.SupportsInt | typing.SupportsIndex,
    last: typing.SupportsInt | typing.SupportsIndex,
    fraction: typing.SupportsFloat | typing.SupportsIndex,
    seed: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.uint8]: ...
@typing.overload
def make_sgd_options(options: FmOptions) -> SgdOptions: ...
@typing.overload
def make_sgd_options(
    options: RatingOptions, groups: numpy.typing.NDArray[numpy.int32]
) -> SgdOptions: ...
def map_codes(
    codes: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    table: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.int32]: ...
def may_select_block_solver(options: FmOptions, stopping: Stopping) -> bool: ...
def multiply_dense(
    features: Matrix,
    coefs: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.float64]: ...
def parse_plain_cells(
    offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
    data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
    values: numpy.typing.NDArray[numpy.int64],
    validity: numpy.typing.NDArray[numpy.uint8],
) -> PlainCells: ...
def partial_fit_sgd(
    sgd_model: SgdModel,
    batch: Dataset,
    options: SgdOptions,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> TrainingReport: ...
def require_memory(bytes: typing.SupportsFloat | typing.SupportsIndex, purpose: str) -> None: ...
def resize_features(
    model: FmEnsemble,
    state: SgdState,
    feature_count: typing.SupportsInt | typing.SupportsIndex,
    columns: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
) -> tuple[FmEnsemble, SgdState]: ...
def run_in_team(
    function: collections.abc.Callable, thread_count: typing.SupportsInt | typing.SupportsIndex
) -> typing.Any: ...
def run_job(
    job: Job,
    shard: Message,
    common: Message,
    specific: Message,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> Message: ...
@typing.overload
def select_solver(
    data: Dataset,
    options: FmOptions,
    stopping: Stopping,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> SolverType: ...
@typing.overload
def select_solver(
    data: Dataset,
    options: RatingOptions,
    stopping: Stopping,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
) -> SolverType: ...
@typing.overload
def select_solver(options: RatingOptions) -> SolverType: ...
@typing.overload
def select_solver(options: ImplicitOptions) -> ImplicitSolver: ...
def set_simd_level(level: str) -> None: ...
def simd_level() -> str: ...
def simd_levels() -> list[str]: ...
def skip_standard_cells(
    text: bytes, start: typing.SupportsInt | typing.SupportsIndex, dialect: CsvDialect
) -> int: ...
def split_cells(
    offsets: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
    data: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
    separator: str,
) -> tuple[numpy.typing.NDArray[numpy.int32], tuple[numpy.typing.NDArray[numpy.int64], bytes]]: ...
def start_task_recording() -> None: ...
def stop_task_recording() -> list[LoopRecord]: ...
def thread_limit() -> int: ...
@typing.overload
def train_sgd(
    trained: SgdModel,
    rows: Dataset,
    options: SgdOptions,
    stopping: Stopping,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
    callbacks: FitCallbacks,
) -> TrainingReport: ...
@typing.overload
def train_sgd(
    trained: SgdModel,
    rows: RowStore,
    options: SgdOptions,
    stopping: Stopping,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
    callbacks: FitCallbacks,
) -> TrainingReport: ...
@typing.overload
def train_sgd(
    trained: SgdModel,
    rows: ShardedRows,
    options: SgdOptions,
    stopping: Stopping,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
    callbacks: FitCallbacks,
) -> TrainingReport: ...
@typing.overload
def warm_start(
    model: FmEnsemble,
    state: SgdState,
    rows: Dataset,
    options: SgdOptions,
    stopping: Stopping,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
    callbacks: FitCallbacks,
) -> TrainingReport: ...
@typing.overload
def warm_start(
    model: FmEnsemble,
    state: SgdState,
    rows: RowStore,
    options: SgdOptions,
    stopping: Stopping,
    thread_count: typing.SupportsInt | typing.SupportsIndex,
    callbacks: FitCallbacks,
) -> TrainingReport: ...

ALL_NEIGHBORS: int = 0
DISLIKE_INPUT: float = -0.5
LINEAR_ONLY_GROUP: int = -1
MAX_BLOCK_RANK: int = 1024
MAX_CLASS_COUNT: int = 1000
MAX_COMPRESSED_RANK: int = 1024
MAX_DEGREE: int = 32
MAX_FIELDS: int = 1024
MAX_LOG_MEAN: float = 80.0
MAX_RANK: int = 4096
MEAN_USER: int = -2
MIN_REPEAT_FRACTION: float = 0.01
NO_BASKET_ID: int = -1
WORD_SEPARATORS: str = (
    " \t\n\x0b\x0c\r!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\xa0\u3000¡¿«»®™–—‘’“”„…•、。，"
)
