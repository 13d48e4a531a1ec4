from ._api import are_recommenders, compare, evaluate
from ._results import Comparison, Evaluation
from ._splits import leave_last_out, random_split, rolling_splits, time_split
from ._supervised import compare_supervised, reject_recommender_options
from ._supervised_results import SupervisedComparison, SupervisedEvaluation

__all__ = [
    "Comparison",
    "Evaluation",
    "SupervisedComparison",
    "SupervisedEvaluation",
    "are_recommenders",
    "compare",
    "compare_supervised",
    "evaluate",
    "leave_last_out",
    "random_split",
    "reject_recommender_options",
    "rolling_splits",
    "time_split",
]
