"""Whether a metric is better when higher or when lower."""

_LOSSES = ("rmse", "mae", "log_loss", "calibration_error")


def get_metric_sign(label: str) -> int:
    """Return 1 if higher is better, −1 if lower is, and 0 if the best value is in between."""
    name = label.strip().lower()
    if name == "calibration_slope":
        return 0
    return -1 if name in _LOSSES or name.endswith("_deviance") else 1
