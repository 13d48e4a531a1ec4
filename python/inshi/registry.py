"""The table of models, and of their hyperparameters. It imports no model.

The command line, evaluation, Dask, ONNX export and `inshi.load` read a model's `ModelSpec` instead
of testing its type. A new model needs one row in `MODEL_SPECS`, and a new hyperparameter needs one
in `HYPERPARAMETERS`.
"""

import enum
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


class Family(enum.Enum):
    """The package that implements a model, which fixes the protocol that it follows."""

    FM = "inshi.fm"
    LINEAR = "inshi.linear"
    RECOMMENDER = "inshi.recommenders"


class Task(enum.Enum):
    """What a model predicts."""

    REGRESSION = enum.auto()
    CLASSIFICATION = enum.auto()
    #: The risk of an event, from times that may be censored.
    SURVIVAL = enum.auto()
    #: Ratings of user-item pairs, and top-N recommendations.
    RATING = enum.auto()
    #: Top-N recommendations only.
    RANKING = enum.auto()


class Capability(enum.Flag):
    """An optional feature of a model. Its parameters may still rule the feature out."""

    NONE = 0
    #: ``fit(callbacks=)``, and so checkpoints. The fitted model has `history_` and `solver_`.
    CALLBACKS = enum.auto()
    #: ``fit(eval_set=)``.
    VALIDATION = enum.auto()
    #: ``fit(read_stream(...))``.
    STREAMING = enum.auto()
    #: `inshi.dask.fit`.
    DISTRIBUTED = enum.auto()
    #: `inshi.to_onnx`.
    ONNX = enum.auto()
    #: ``fit(init_model=)`` for a supervised model, and ``update(events)`` for a recommender.
    WARM_START = enum.auto()
    #: ``fit(offset=)``, which may name a column of X.
    OFFSET = enum.auto()
    #: ``fit(exposure=)``, likewise.
    EXPOSURE = enum.auto()
    #: A classifier of more than two classes.
    MULTICLASS = enum.auto()
    #: The parameter `fields`, and the method `check_fields`.
    FIELDS = enum.auto()
    #: A model that can be warm-started only if it was written by ``save(optimizer=True)``.
    OPTIONAL_OPTIMIZER_STATE = enum.auto()
    #: `similar_items`.
    SIMILAR_ITEMS = enum.auto()
    #: ``recommend(basket=)``.
    BASKET_QUERY = enum.auto()


@dataclass(frozen=True)
class Baseline:
    """Makes a model a baseline that `inshi.compare` adds, for the metrics of the model's task."""

    name: str
    parameters: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelSpec:
    """The description of one model class.

    Attributes
    ----------
    type_id : str
        The permanent id of the class in model files.
    command_name : str
        The name that ``inshi fit --model`` takes.
    import_path : str
        ``package:Class``.
    task : Task
    capabilities : Capability
    roles : tuple of str
        A recommender's parameters that name a column. A supervised model has none.
    group_name : str, optional
        A second command-line name, common to a regressor and a classifier. The target selects one.
    baseline : Baseline, optional
    added_parameters : mapping
        The default of each parameter that an older file, or one that C++ trained, may lack.
    """

    type_id: str
    command_name: str
    import_path: str
    task: Task
    capabilities: Capability = Capability.NONE
    roles: tuple[str, ...] = ()
    group_name: str | None = None
    baseline: Baseline | None = None
    added_parameters: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @property
    def family(self) -> Family:
        return Family(self.import_path.partition(":")[0])

    @property
    def is_recommender(self) -> bool:
        return self.family is Family.RECOMMENDER

    def supports(self, capability: Capability) -> bool:
        return capability in self.capabilities

    def import_class(self) -> Any:
        return pkgutil.resolve_name(self.import_path)

    def get_defaults(self) -> dict[str, Any]:
        """Import the class, and return the default of each of its parameters."""
        parameters = inspect.signature(self.import_class()).parameters
        return {name: parameter.default for name, parameter in parameters.items()}


_FEEDBACK_DEFAULTS = {"half_life": None, "dislike": None}
_TIMED_FEEDBACK_DEFAULTS = {"time": "time", **_FEEDBACK_DEFAULTS}


def _list_linear_specs(
    class_name: str, command_name: str, task: Task, capabilities: Capability
) -> list[ModelSpec]:
    """Return the specs of a linear model and of its cross-validated form."""
    names = (class_name, command_name), (f"{class_name}CV", f"{command_name}-cv")
    return [
        ModelSpec(type_id, command, f"inshi.linear:{type_id}", task, capabilities)
        for type_id, command in names
    ]


_COX = Capability.ONNX | Capability.OFFSET
_LINEAR = _COX | Capability.DISTRIBUTED
_LOG_LINEAR = _LINEAR | Capability.EXPOSURE
_FM = (
    Capability.CALLBACKS
    | Capability.VALIDATION
    | Capability.STREAMING
    | Capability.DISTRIBUTED
    | Capability.ONNX
    | Capability.WARM_START
)
_OFFSETS = Capability.OFFSET | Capability.EXPOSURE
_FFM = _FM | Capability.FIELDS | Capability.OPTIONAL_OPTIMIZER_STATE
_POWER_DEFAULTS = {"power": 1.5}
_CALIBRATION_DEFAULTS = {"calibrate": True, "negative_sampling_rate": 1.0}
_FACTOR_RECOMMENDER = Capability.CALLBACKS | Capability.WARM_START | Capability.SIMILAR_ITEMS

MODEL_SPECS = (
    ModelSpec(
        "FMRegressor",
        "fm-regressor",
        "inshi.fm:FMRegressor",
        Task.REGRESSION,
        _FM | _OFFSETS,
        group_name="fm",
        added_parameters=_POWER_DEFAULTS,
    ),
    ModelSpec(
        "FMClassifier",
        "fm-classifier",
        "inshi.fm:FMClassifier",
        Task.CLASSIFICATION,
        _FM | Capability.MULTICLASS,
        group_name="fm",
        added_parameters=_CALIBRATION_DEFAULTS,
    ),
    ModelSpec(
        "FFMRegressor",
        "ffm-regressor",
        "inshi.fm:FFMRegressor",
        Task.REGRESSION,
        _FFM | _OFFSETS,
        group_name="ffm",
        added_parameters=_POWER_DEFAULTS,
    ),
    ModelSpec(
        "FFMClassifier",
        "ffm-classifier",
        "inshi.fm:FFMClassifier",
        Task.CLASSIFICATION,
        _FFM | Capability.MULTICLASS,
        group_name="ffm",
        added_parameters=_CALIBRATION_DEFAULTS,
    ),
    ModelSpec(
        "HybridRecommender",
        "hybrid",
        "inshi.recommenders:HybridRecommender",
        Task.RANKING,
        Capability.WARM_START | Capability.SIMILAR_ITEMS,
        roles=("user", "item", "time", "basket"),
        added_parameters={"next_weight": "auto", "dislike": None},
    ),
    ModelSpec(
        "BiasedMF",
        "biased-mf",
        "inshi.recommenders:BiasedMF",
        Task.RATING,
        _FACTOR_RECOMMENDER | Capability.VALIDATION | Capability.DISTRIBUTED,
        roles=("user", "item", "rating"),
        baseline=Baseline("biases alone", {"n_factors": 0, "random_state": 0}),
    ),
    ModelSpec(
        "SVDpp",
        "svdpp",
        "inshi.recommenders:SVDpp",
        Task.RATING,
        _FACTOR_RECOMMENDER | Capability.VALIDATION,
        roles=("user", "item", "rating"),
    ),
    ModelSpec(
        "NMF",
        "nmf",
        "inshi.recommenders:NMF",
        Task.RATING,
        _FACTOR_RECOMMENDER | Capability.VALIDATION | Capability.DISTRIBUTED,
        roles=("user", "item", "rating"),
    ),
    ModelSpec(
        "ImplicitALS",
        "implicit-als",
        "inshi.recommenders:ImplicitALS",
        Task.RANKING,
        _FACTOR_RECOMMENDER | Capability.DISTRIBUTED,
        roles=("user", "item", "weight", "time"),
        added_parameters=_TIMED_FEEDBACK_DEFAULTS,
    ),
    ModelSpec(
        "FMRanker",
        "fm-ranker",
        "inshi.recommenders:FMRanker",
        Task.RANKING,
        _FACTOR_RECOMMENDER | Capability.VALIDATION,
        roles=("user", "item", "time"),
        added_parameters=_TIMED_FEEDBACK_DEFAULTS,
    ),
    ModelSpec(
        "FPMC",
        "fpmc",
        "inshi.recommenders:FPMC",
        Task.RANKING,
        _FACTOR_RECOMMENDER | Capability.VALIDATION | Capability.BASKET_QUERY,
        roles=("user", "item", "time", "basket"),
        added_parameters=_FEEDBACK_DEFAULTS,
    ),
    ModelSpec(
        "PITF",
        "pitf",
        "inshi.recommenders:PITF",
        Task.RANKING,
        _FACTOR_RECOMMENDER | Capability.VALIDATION,
        roles=("user", "item", "tag"),
    ),
    ModelSpec(
        "EASE",
        "ease",
        "inshi.recommenders:EASE",
        Task.RANKING,
        Capability.WARM_START | Capability.SIMILAR_ITEMS,
        roles=("user", "item", "weight", "time"),
        added_parameters=_TIMED_FEEDBACK_DEFAULTS,
    ),
    ModelSpec(
        "SLIM",
        "slim",
        "inshi.recommenders:SLIM",
        Task.RANKING,
        Capability.WARM_START | Capability.SIMILAR_ITEMS,
        roles=("user", "item", "weight", "time"),
        added_parameters=_TIMED_FEEDBACK_DEFAULTS,
    ),
    ModelSpec(
        "Popularity",
        "popularity",
        "inshi.recommenders:Popularity",
        Task.RANKING,
        Capability.WARM_START,
        roles=("user", "item", "time"),
        added_parameters=_TIMED_FEEDBACK_DEFAULTS,
        baseline=Baseline("popularity"),
    ),
    *_list_linear_specs("Ridge", "ridge", Task.REGRESSION, _LINEAR),
    *_list_linear_specs("Lasso", "lasso", Task.REGRESSION, _LINEAR),
    *_list_linear_specs("ElasticNet", "elastic-net", Task.REGRESSION, _LINEAR),
    *_list_linear_specs(
        "LogisticRegression", "logistic", Task.CLASSIFICATION, _LINEAR | Capability.MULTICLASS
    ),
    *_list_linear_specs("PoissonRegressor", "poisson", Task.REGRESSION, _LOG_LINEAR),
    *_list_linear_specs("GammaRegressor", "gamma", Task.REGRESSION, _LOG_LINEAR),
    *_list_linear_specs("TweedieRegressor", "tweedie", Task.REGRESSION, _LOG_LINEAR),
    *_list_linear_specs("CoxRegressor", "cox", Task.SURVIVAL, _COX),
)

#: The command line's defaults that differ from the estimators'. A file's rows are often sorted.
COMMAND_DEFAULTS: dict[str, Any] = {"shuffle": True}

#: The help text of each hyperparameter that has a command-line flag. A model takes those that are
#: in its constructor's signature.
HYPERPARAMETERS = {
    "n_factors": "The length of each embedding. 0 gives a linear model.",
    "next_weight": "The weight, from 0 to 1, of predicting the next event and not a random one.",
    "degree": "The highest order of feature interactions. Above 2 it needs SGD.",
    "loss": "FM regressors: squared, poisson, gamma or tweedie. FM classifiers: logistic or hinge. "
    "Ranking models: softmax, bpr or warp.",
    "class_weight": "balanced, or a JSON object with a weight for each class.",
    "calibrate": "Calibrate a classifier's probabilities on held-out labels.",
    "negative_sampling_rate": "The fraction of the negative rows that the training data kept.",
    "normalize": "Scale each row to unit length, as libffm and xLearn do.",
    "solver": "auto, mcmc, als or sgd. For implicit-als: auto, cg or exact.",
    "max_iter": "The maximum number of epochs or sweeps; with --early-stopping false, the exact "
    "number.",
    "tol": "The convergence tolerance.",
    "regularization": "The L2 penalty: auto or a number. An FM also takes a list with one for each "
    "feature group, or a JSON object by group number or feature name.",
    "linear_regularization": "The L2 penalty of the linear weights. By default, --regularization.",
    "bias_regularization": "The L2 penalty of the biases. By default, --regularization.",
    "feature_groups": "For an FM, a group number for each column of libsvm or libffm text. For a "
    "linear model, the group lasso: columns keeps each factor's levels together; or a JSON object "
    "of groups by column name.",
    "early_stopping": "auto, true, false or a metric. Stop when the validation metric no longer "
    "improves, and keep the best epoch.",
    "n_iter_no_change": "The number of epochs without improvement that ends training.",
    "validation_fraction": "The fraction of the rows to hold out if there is no --validation.",
    "learning_rate": "auto, or AdaGrad's initial step size.",
    "n_draws": "The number of draws that MCMC keeps, by default 32. The model's size and "
    "prediction time grow with it.",
    "biases": "Fit a bias for each user and each item.",
    "missing": "ignore or zero: whether a pair with no rating is left out or counts as 0.",
    "confidence": "linear, log or binary: the confidence of a weight r grows as r, log(1 + r) "
    "or 1.",
    "confidence_scale": "auto, or the multiplier of the confidence.",
    "frequency_scaling": "The exponent by which a user's or item's penalty grows with its total "
    "confidence.",
    "cg_steps": "The number of conjugate-gradient steps for each embedding in a sweep.",
    "n_neighbors": "auto, the most items that each item is regressed on, or none for all.",
    "relative_regularization": "auto, or the L2 penalty per unit of an item's sum of squares.",
    "l1_regularization": "auto, or the L1 penalty.",
    "degree_exponent": "auto, or the exponent by which a user's weight falls with their number of "
    "items.",
    "popularity_exponent": "auto, or the exponent by which an item's scores fall with its number "
    "of users.",
    "weight_transform": "log, linear or binary: the input for a total weight r is log2(1 + r), r "
    "or 1.",
    "half_life": "The period in which an event loses half its weight, such as 30d, or a number in "
    "the units of the time column.",
    "dislike": "A column that is 1 or true for the events that are dislikes.",
    "context": "Columns that are known before the interaction, such as the device. Repeatable.",
    "history": "Add a feature for each item that the user has interacted with.",
    "n_negatives": "The number of sampled negative items. By default 256 to 512, and 4 for BPR.",
    "time": "The column of times. With none, fpmc follows the order of the rows, and hybrid "
    "uses no order.",
    "basket": "The column of basket ids. By default, a basket is a user's rows of one time.",
    "repeats": "auto, true or false: whether to recommend items that the user has interacted with.",
    "tag": "The column of tags.",
    "alpha": "The strength of the penalty.",
    "l1_ratio": "The L1 fraction of the penalty, from 0 to 1.",
    "l1_ratios": "The values of --l1-ratio for logistic-cv.",
    "power": "The power of the mean that the variance is proportional to, such as 1.5.",
    "link": "auto, identity or log.",
    "fit_intercept": "Fit an unpenalized intercept.",
    "standardize": "Penalize the coefficients as if each column had unit variance.",
    "penalty_factor": "A multiplier of each column's penalty: a list, or a JSON object by column "
    "name. 0 leaves a column unpenalized.",
    "positive": "Constrain the coefficients to be non-negative.",
    "bounds": "Limits on the coefficients: LOWER,UPPER, or a JSON object of such pairs by "
    "column name.",
    "alphas": "The values of alpha to cross-validate. Except for ridge-cv, also the size of an "
    "automatic grid.",
    "eps": "The ratio of the automatic grid's smallest alpha to its largest.",
    "cv": "The number of folds. By default 5, and leave-one-out for ridge-cv.",
    "shuffle": "Assign the rows to the folds at random, by --seed.",
    "scoring": "deviance, auc, misclassification, concordance, or a scikit-learn scorer.",
    "rule": "min selects the alpha of least error, and 1se the largest within one standard error "
    "of it.",
    "alpha_per_target": "Select alpha separately for each target.",
    "store_cv_results": "Keep each row's leave-one-out result in the model.",
}


def find_spec(model: object) -> ModelSpec | None:
    """Return the spec of the model's class or of its nearest registered base class, or None."""
    for model_class in type(model).__mro__:
        for spec in MODEL_SPECS:
            package, _, class_name = spec.import_path.partition(":")
            if model_class.__name__ == class_name and model_class.__module__.startswith(package):
                return spec
    return None


def get_spec(model: object) -> ModelSpec:
    """Return the spec that `find_spec` finds. Raise `TypeError` if there is none."""
    spec = find_spec(model)
    if spec is None:
        raise TypeError(f"expected an inshi model, got {type(model).__name__}")
    return spec


def list_command_names() -> list[str]:
    """Return every name that ``--model`` takes, with each group's name before its members'."""
    names = (name for spec in MODEL_SPECS for name in (spec.group_name, spec.command_name))
    return list(dict.fromkeys(filter(None, names)))


def get_specs_by_name(name: str) -> list[ModelSpec]:
    """Return the one spec of a command-line name, or the specs of a group name."""
    specs = [spec for spec in MODEL_SPECS if name in (spec.command_name, spec.group_name)]
    if not specs:
        raise ValueError(f"model must be one of {', '.join(list_command_names())}, got {name!r}")
    return specs
