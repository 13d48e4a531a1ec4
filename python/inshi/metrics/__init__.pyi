from ._calibration import CALIBRATION_METRICS, compute_calibration_bins
from ._directions import get_metric_sign
from ._estimates import (
    Difference,
    Estimate,
    average_estimates,
    estimate_by_jackknife,
    estimate_difference,
    estimate_mean,
    estimate_rmse,
    find_distinct,
)
from ._ranking import (
    RANKING_METRICS,
    Hits,
    compute_coverage,
    compute_novelty,
    compute_ranking_metric,
    count_concordant_pairs,
    find_hits,
)
from ._supervised import SUPERVISED_METRICS

__all__ = [
    "CALIBRATION_METRICS",
    "RANKING_METRICS",
    "SUPERVISED_METRICS",
    "Difference",
    "Estimate",
    "Hits",
    "average_estimates",
    "compute_calibration_bins",
    "compute_coverage",
    "compute_novelty",
    "compute_ranking_metric",
    "count_concordant_pairs",
    "estimate_by_jackknife",
    "estimate_difference",
    "estimate_mean",
    "estimate_rmse",
    "find_distinct",
    "find_hits",
    "get_metric_sign",
]
