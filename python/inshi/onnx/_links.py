"""Inverse link functions, in float64 and with full relative precision for small probabilities."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from inshi._core import MAX_LOG_MEAN, Link
from inshi.onnx._graph import Tensor

_NORMAL_TAIL_DEGREE = 11
#: The core's probabilities are at least Φ of minus this, 10⁻³⁰⁰.
_MAX_PROBIT = 37.0471


def _compute_exponential(scores: Tensor) -> Tensor:
    return scores.op("Clip", -MAX_LOG_MEAN, MAX_LOG_MEAN).op("Exp")


def _compute_logistic(scores: Tensor) -> Tensor:
    return (scores.op("Neg").op("Exp") + 1).op("Reciprocal")


def _compute_softmax(scores: Tensor) -> Tensor:
    return scores.op("Softmax", axis=1)


def _compute_normal_cdf(scores: Tensor) -> Tensor:
    """Return Φ, to seven digits in either tail.

    ONNX has no erfc, and 1 + erf rounds a small probability to zero. With t = 1 / (1 + |x| / 4),
    Φ(−|x|) is t exp(−x² / 2) times a smooth function of t, which a polynomial approximates.
    """
    approximation = Chebyshev.interpolate(
        lambda t: erfcx((4 / t - 4) / np.sqrt(2)) / (2 * t), _NORMAL_TAIL_DEGREE, [0, 1]
    )
    *lower_coefficients, leading_coefficient = approximation.convert(kind=Polynomial).coef
    t = (scores.op("Abs") / 4 + 1).op("Reciprocal")
    polynomial: Tensor = t * leading_coefficient
    for coefficient in reversed(lower_coefficients):  # Horner's rule, with one more factor of t
        polynomial = (polynomial + coefficient) * t
    tail = polynomial * (scores * scores * -0.5).op("Exp")
    return tail.replace(scores > 0, 1 - tail)


def compute_calibrated_log_odds(scores: Tensor, scale: float, offset: float) -> Tensor:
    """Return scale × logit(mean Φ(scores)) + offset, for probit scores [batch, members]."""
    scores = scores.op("Clip", -_MAX_PROBIT, _MAX_PROBIT)
    positive = _compute_normal_cdf(scores).sum(1)
    negative = _compute_normal_cdf(scores.op("Neg")).sum(1)  # 1 − Φ would round to zero
    return (positive / negative).op("Log") * scale + offset


def compute_calibrated_probabilities(scores: Tensor, scale: float, offset: float) -> Tensor:
    """Return the logistic function of `compute_calibrated_log_odds`."""
    return _compute_logistic(compute_calibrated_log_odds(scores, scale, offset))


def compute_log_logistic(margins: Tensor) -> Tensor:
    """Return log σ(margins), which is finite for any finite margin."""
    magnitudes = margins.op("Abs")
    return (margins - magnitudes) / 2 - (magnitudes.op("Neg").op("Exp") + 1).op("Log")


#: The function from scores to predictions, for each link of an objective.
INVERSE_LINKS: dict[Link, Callable[[Tensor], Tensor]] = {
    Link.identity: lambda scores: scores,
    Link.log: _compute_exponential,
    Link.logit: _compute_logistic,
    Link.probit: _compute_normal_cdf,
    Link.softmax: _compute_softmax,
}
