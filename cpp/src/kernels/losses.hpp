// The loss functions that the kernels inline. Classification targets are −1 or 1. Each struct has
//
//     value(score, target)
//     gradient(score, target)     the derivative with respect to the score
//     step_ratio(gain, gradient)  for a step that changes the score by gain × gradient, its size
//                                 divided by the largest size that is stable
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vector.hpp"

namespace inshi::kernels::INSHI_LEVEL {

/// exp(−x) for x ≥ −80. A call to expf would spill every vector register in the training loop.
INSHI_INLINE float exp_negative(float x) {
  constexpr float kLog2E = 1.44269504f;
  constexpr float kLn2 = 0.693147181f;
  constexpr float kRounder = 0x1.8p23f;  // adding it leaves the nearest integer in the low bits
  x = minimum(x, 80);
  // exp(−x) = 2ⁿ exp(r), with |r| ≤ ½ ln 2 and a Taylor polynomial for exp(r).
  const float rounded = kRounder - x * kLog2E;
  const float r = -x - (rounded - kRounder) * kLn2;
  const float power_of_two =
      __builtin_bit_cast(float, (__builtin_bit_cast(std::uint32_t, rounded) + 127) << 23);
  const float r2 = r * r;
  const float high_terms = (1.f / 24 + r * (1.f / 120)) + r2 * (1.f / 720);
  return power_of_two * ((1 + r) + r2 * ((0.5f + r * (1.f / 6)) + r2 * high_terms));
}

/// log(1 + x) for 0 ≤ x ≤ 1, by the series of 2 artanh(x / (2 + x)).
INSHI_INLINE float log_one_plus(float x) {
  const float z = x / (2 + x);
  const float z2 = z * z;
  return 2 * z * (1 + z2 * (1.f / 3 + z2 * (0.2f + z2 * (1.f / 7 + z2 * (1.f / 9 + z2 / 11)))));
}

struct SquaredLoss {
  INSHI_INLINE static float value(float score, float target) {
    return 0.5f * (score - target) * (score - target);
  }
  INSHI_INLINE static float gradient(float score, float target) { return score - target; }
  INSHI_INLINE static float step_ratio(float gain, float) {
    constexpr float kMaxResidualFraction = 0.3f;
    return gain / kMaxResidualFraction;
  }
};

/// A loss with a bounded gradient cannot diverge, and converges fastest with large steps.
struct BoundedGradientLoss {
  INSHI_INLINE static float step_ratio(float gain, float gradient) {
    constexpr float kMaxMarginChange = 50;
    return gain * __builtin_fabsf(gradient) / kMaxMarginChange;
  }
};

struct LogisticLoss : BoundedGradientLoss {
  INSHI_INLINE static float value(float score, float target) {
    return maximum(0, -target * score) + log_one_plus(exp_negative(__builtin_fabsf(score)));
  }
  /// σ(score) − (target + 1) / 2, written without a branch on the score's sign.
  INSHI_INLINE static float gradient(float score, float target) {
    const float odds = exp_negative(__builtin_fabsf(score));
    const float sign = __builtin_copysignf(1, score);
    return 0.5f * (sign - target) - sign * odds / (1 + odds);
  }
};

struct HingeLoss : BoundedGradientLoss {
  INSHI_INLINE static float value(float score, float target) {
    return maximum(0, 1 - target * score);
  }
  INSHI_INLINE static float gradient(float score, float target) {
    return -target * (0.5f - __builtin_copysignf(0.5f, target * score - 1));
  }
};

/// The losses whose mean is exp(score).
struct LogLinkLoss {
  /// The mean curvature is the squared loss's. A step in the score is also bounded, since the
  /// curvature changes exponentially with it.
  INSHI_INLINE static float step_ratio(float gain, float gradient) {
    constexpr float kMaxScoreChange = 1;
    return maximum(SquaredLoss::step_ratio(gain, gradient),
                   gain * __builtin_fabsf(gradient) / kMaxScoreChange);
  }
};

/// Half the deviance.
struct PoissonLoss : LogLinkLoss {
  INSHI_INLINE static float value(float score, float target) {
    score = minimum(score, kMaxLogScore);
    const float log_ratio = target > 0 ? __builtin_logf(target) - score : 0;
    // Rounding can make the sum negative where the mean equals the target.
    return maximum(exp_negative(-score) - target + target * log_ratio, 0);
  }
  INSHI_INLINE static float gradient(float score, float target) {
    return exp_negative(-minimum(score, kMaxLogScore)) - target;
  }
};

/// Half the deviance, ∫ (y − t) / t^power dt from the mean to y, for a power in [1, 2].
struct TweedieLoss : LogLinkLoss {
  /// It is not inlined, since every training loop would otherwise have a copy.
  [[gnu::noinline]] float value(float score, float target) const {
    score = clamp_score(score);
    const float curvature = exp_negative((power - 2) * score);
    if (target <= 0) return curvature / (2 - power);
    const float log_ratio = __builtin_logf(target) - score;
    return maximum(target * exp_negative((power - 1) * score) * box_cox(log_ratio, 1 - power) -
                       curvature * box_cox(log_ratio, 2 - power),
                   0);
  }
  INSHI_INLINE float gradient(float score, float target) const {
    score = clamp_score(score);
    return exp_negative((power - 2) * score) - target * exp_negative((power - 1) * score);
  }

  INSHI_INLINE static float clamp_score(float score) {
    return maximum(minimum(score, kMaxLogScore), -kMaxLogScore);
  }
  /// (x^exponent − 1) / exponent, which stays accurate as the exponent approaches zero.
  INSHI_INLINE static float box_cox(float log_x, float exponent) {
    return exponent == 0 ? log_x : __builtin_expm1f(minimum(exponent * log_x, 80)) / exponent;
  }

  float power;
};

/// Calls `function` with the struct of `loss`.
template <class Function>
INSHI_INLINE auto with_loss(LossFunction loss, Function function) {
  switch (loss.type) {
    case Loss::squared:
      return function(SquaredLoss{});
    case Loss::logistic:
      return function(LogisticLoss{});
    case Loss::hinge:
      return function(HingeLoss{});
    case Loss::poisson:
      return function(PoissonLoss{});
    case Loss::gamma:
    case Loss::tweedie:
      return function(TweedieLoss{{}, loss.power});
    default:  // each solver checks the loss against its own list
      __builtin_unreachable();
  }
}

/// Σ weight × loss, over `count` rows.
inline double compute_total_loss(LossFunction loss, const float* scores, const Labels& labels,
                                 std::size_t count) {
  return with_loss(loss, [&](auto loss_function) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (std::size_t row = 0; row < count; ++row) {
      const float value = loss_function.value(scores[row], labels.targets[row]);
      total += labels.weights ? labels.weights[row] * value : value;
    }
    return total;
  });
}

}  // namespace inshi::kernels::INSHI_LEVEL
