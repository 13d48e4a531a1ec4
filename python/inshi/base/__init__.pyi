from ._callbacks import Callbacks, FitObserver, observe_epochs, observe_fit
from ._checkpoint import Checkpoint
from ._distributed_interactions import (
    DistributedInteractions,
    EntitySummary,
    GroupedInteractions,
    ValueTransform,
)
from ._estimator import Estimator
from ._explanation import Explanation
from ._feedback import NET_TOLERANCE, compute_range, has_returns, net_returns
from ._held_out import HeldOutQueries, build_held_out_queries, score_rankings, score_ratings
from ._interaction_schema import (
    DISLIKE_VALUE,
    MAX_PLAIN_ROWS,
    NO_POSITIVES_MESSAGE,
    InteractionSchema,
)
from ._objectives import get_evaluation_metrics, resolve_objective
from ._protocols import (
    FactorizationMachineModel,
    FMScoreFunction,
    LinearScoreModel,
    SupervisedModel,
)
from ._recommender import MIN_REPEAT_FRACTION, IdIndex, IndexedEvents, Recommender
from ._rule_options import RuleOptions
from ._training import (
    EpochRecord,
    HasStoppingParameters,
    Seed,
    build_stopping,
    check_has_draws,
    check_max_iter,
    get_epoch_count,
    get_holdout_fraction,
    record_training,
    resolve_metric,
    resolve_seed,
)

__all__ = [
    "DISLIKE_VALUE",
    "MAX_PLAIN_ROWS",
    "MIN_REPEAT_FRACTION",
    "NET_TOLERANCE",
    "NO_POSITIVES_MESSAGE",
    "Callbacks",
    "Checkpoint",
    "DistributedInteractions",
    "EntitySummary",
    "EpochRecord",
    "Estimator",
    "Explanation",
    "FMScoreFunction",
    "FactorizationMachineModel",
    "FitObserver",
    "GroupedInteractions",
    "HasStoppingParameters",
    "HeldOutQueries",
    "IdIndex",
    "IndexedEvents",
    "InteractionSchema",
    "LinearScoreModel",
    "Recommender",
    "RuleOptions",
    "Seed",
    "SupervisedModel",
    "ValueTransform",
    "build_held_out_queries",
    "build_stopping",
    "check_has_draws",
    "check_max_iter",
    "compute_range",
    "get_epoch_count",
    "get_evaluation_metrics",
    "get_holdout_fraction",
    "has_returns",
    "net_returns",
    "observe_epochs",
    "observe_fit",
    "record_training",
    "resolve_metric",
    "resolve_objective",
    "resolve_seed",
    "score_rankings",
    "score_ratings",
]
