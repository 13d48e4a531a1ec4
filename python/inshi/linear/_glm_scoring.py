"""The criteria by which the core cross-validates a generalized linear model."""

from typing import Any, NamedTuple

from inshi import _core
from inshi._core import Metric
from inshi._utils import Parameter, ParameterError


class Criterion(NamedTuple):
    """A score is `scale` times the metric, and is higher if better. An error is `best` − score."""

    metric: Metric
    description: str
    scale: float = -1
    best: float = 0


_AUC = Criterion(Metric.auc, "1 − AUC", 1, 1)
_MISCLASSIFICATION = Criterion(Metric.accuracy, "misclassification rate", 1, 1)
#: glmnet's measures, which scikit-learn has no name for.
_OWN_CRITERIA = {
    "deviance": Criterion(Metric.deviance, "mean deviance"),
    "auc": _AUC,
    "misclassification": _MISCLASSIFICATION,
    "concordance": Criterion(Metric.concordance, "1 − concordance", 1, 1),
}
#: The scorers that the core computes without a model for each α.
_SKLEARN_CRITERIA = {
    "roc_auc": _AUC,
    "accuracy": _MISCLASSIFICATION,
    "neg_log_loss": Criterion(Metric.deviance, "log loss", -0.5),
    "neg_mean_absolute_error": Criterion(Metric.mae, "mean absolute error"),
    "neg_root_mean_squared_error": Criterion(Metric.rmse, "root mean squared error"),
}


def is_sklearn_scoring(scoring: Any) -> bool:
    return scoring is not None and not (isinstance(scoring, str) and scoring in _OWN_CRITERIA)


def find_criterion(scoring: Any, objective: _core.Objective) -> Criterion | None:
    """Return None if `scoring` needs a scikit-learn scorer."""
    if not isinstance(scoring, str | None):
        return None
    criterion = (_OWN_CRITERIA | _SKLEARN_CRITERIA).get(scoring or "deviance")
    if criterion is None or (scoring == "neg_log_loss" and not objective.is_classification):
        return None
    if criterion.metric in (Metric.deviance, *objective.metrics):
        return criterion
    if is_sklearn_scoring(scoring):
        return None
    raise ParameterError(
        t"{Parameter('scoring', scoring)} does not apply to the {objective.name} loss"
    )
