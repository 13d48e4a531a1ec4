// The base penalties of which the strength in an `SgdState` is a multiple, in training units. SGD
// applies them, and the block solver expresses its final penalties in them for a warm start.
// `noise` is the mean squared gradient of the loss with respect to the score.
#pragma once

#include <cmath>

#include "inshi/objective.hpp"
#include "training/feature_scaling.hpp"

namespace inshi::training {

inline constexpr double kMinGradientNoise = 1e-12;

inline double compute_base_linear_penalty(double noise, const Objective& objective) {
  constexpr double kPenaltyPerDispersion = 3;
  return kPenaltyPerDispersion * objective.estimate_dispersion(noise);
}

inline double compute_base_factor_penalty(const FeatureScaling& scaling, double noise) {
  return scaling.typical_penalty * std::sqrt(noise);
}

}  // namespace inshi::training
