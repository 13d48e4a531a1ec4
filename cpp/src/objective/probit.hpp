// The standard normal distribution function Φ and the probit loss, accurate far into the tails.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "inshi/objective.hpp"

namespace inshi::objective {

/// The approximate ratio of a probability's logit to its probit.
inline constexpr float kLogitsPerProbit = 1.7f;

/// Below this, Φ(x) is close to underflow, and equals φ(x) / |x| to three digits.
inline constexpr double kNormalTail = -35;

inline double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

inline double log_normal_density(double x) {
  constexpr double kLogRootTwoPi = 0.91893853320467274;
  return -x * x / 2 - kLogRootTwoPi;
}

inline double log_normal_cdf(double x) {
  return x > kNormalTail ? std::log(normal_cdf(x)) : log_normal_density(x) - std::log(-x);
}

/// E[Z | Z > bound] for a standard normal Z.
inline double inverse_mills_ratio(double bound) {
  return -bound > kNormalTail ? std::exp(log_normal_density(bound)) / normal_cdf(-bound)
                              : bound + 1 / bound;
}

/// −log Φ(target × score), for a target of ±1.
inline LossDerivatives differentiate_probit_loss(float score, float target) {
  const float margin = target * score;
  const auto ratio = float(inverse_mills_ratio(-margin));
  return {float(-log_normal_cdf(margin)), -target * ratio,
          std::clamp(ratio * (ratio + margin), 0.f, 1.f)};
}

/// Sums each class's probability over several probit scores. The two sums are kept separately,
/// because subtraction from 1 would round a small probability to zero.
struct ClassProbabilitySums {
  double positive = 0;
  double negative = 0;

  /// Returns the probability of the positive class, Φ(score).
  double add(double score) {
    const double smaller = std::max(normal_cdf(-std::abs(score)), 1e-300);
    const double positive_probability = score > 0 ? 1 - smaller : smaller;
    positive += positive_probability;
    negative += score > 0 ? smaller : 1 - smaller;
    return positive_probability;
  }

  double log_odds() const { return std::log(positive / negative); }
};

}  // namespace inshi::objective
