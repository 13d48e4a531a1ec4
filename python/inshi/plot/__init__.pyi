from ._calibration import calibration_curve
from ._learning_curve import learning_curve
from ._paths import coefficient_path, cv_curve
from ._results import comparison, explanation

__all__ = [
    "calibration_curve",
    "coefficient_path",
    "comparison",
    "cv_curve",
    "explanation",
    "learning_curve",
]
