// SGD's default step sizes, initial values and penalties.
#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"
#include "solvers/sgd/normalization.hpp"
#include "training/penalty_rules.hpp"

namespace inshi::sgd {

// In training units, and for rows of two ones. They were tuned together, on ratings, click logs,
// census tables and dense planted models.
inline constexpr double kFactorRate = 1.1;
inline constexpr double kWeightRate = 0.15;
inline constexpr double kInitialFactorNorm = 0.02;
inline constexpr float kInitialSquaredGradients = 1;
/// For a field-aware or higher-order model. One accumulator serves all of a feature's vectors, so
/// each vector gets a smaller part of the step.
inline constexpr double kMultiVectorRate = 3;
inline constexpr double kInitialFieldAwareNorm = 0.3;
/// The initial variance of the terms of each order above 2.
inline constexpr double kInitialOrderVariance = 0.02;

/// No gradient changes an accumulator this large, so AdaGrad's step size stays constant.
inline constexpr float kSaturatedAccumulator = 0x1p60f;

/// Multiplies both automatic penalties. With fewer than two rows for each feature an FM can overfit
/// the noise, which does more harm the larger the fraction of the target that is noise.
inline double compute_regularization_multiplier(const SgdNormalization& normalization, double noise,
                                                double baseline_noise) {
  const double feature_row_ratio =
      2 * normalization.effective_feature_count / normalization.totals.row_count;
  return std::pow(std::max(feature_row_ratio, 1.0), std::min(noise / baseline_noise, 1.0) / 2);
}

/// Scales the learning rates and initial factors. A step changes a longer row's score more.
inline double compute_row_length_scale(const SgdNormalization& normalization) {
  return std::sqrt(2 / std::max(normalization.squared_row_norm, 1.0));
}

/// The half-width of the uniform distribution of initial factors whose vector has about this norm.
inline float compute_initial_half_width(const SgdNormalization& normalization, double norm,
                                        int rank) {
  return float(norm * compute_row_length_scale(normalization) * std::sqrt(3.0 / std::max(rank, 1)));
}

/// All of a row's vectors take their first steps in one direction, so Σ v x grows with the row's
/// length and the score with its square. A larger accumulator shortens only those first steps. For
/// field-aware and higher-order models, the kernels limit each step themselves.
inline float get_initial_accumulator(const SgdNormalization& normalization, const FmModel& model) {
  constexpr double kLongRowNorm = 40;
  const double excess = model.is_second_order() && model.rank() > 0
                            ? normalization.squared_row_norm / kLongRowNorm
                            : 1;
  return kInitialSquaredGradients * float(std::max(std::pow(excess, 3), 1.0));
}

/// The mean squared gradient of the loss for the best constant prediction.
inline double get_baseline_noise(const SgdNormalization& normalization, const SgdOptions& options) {
  if (!options.biases) return 1;
  return normalization.objective.compute_initial_noise(normalization.get_target_moments());
}

/// For a typical feature, in training units.
inline Penalty compute_automatic_penalty(const SgdNormalization& normalization,
                                         const FmModel& model, const SgdOptions& options,
                                         PenaltyStrength strength, double noise) {
  // A field-aware vector interacts with only one field's fraction of the other features.
  const double other_field_count =
      std::clamp<double>(model.interactions().field_count - 1, 1,
                         std::max(normalization.other_features_squared_norm, 1.0));
  const double multiplier = compute_regularization_multiplier(
      normalization, noise, get_baseline_noise(normalization, options));
  return {strength.linear * multiplier *
              training::compute_base_linear_penalty(noise, normalization.objective),
          strength.factors * multiplier *
              training::compute_base_factor_penalty(normalization, noise / other_field_count)};
}

/// The penalty that `options` sets for `column`, in training units. `multiplier` scales the
/// column's values.
inline Penalty get_explicit_penalty(const SgdOptions& options,
                                    const SgdNormalization& normalization, std::int32_t column,
                                    double multiplier) {
  const std::size_t group = options.penalties.size() == 1 ? 0 : options.groups[column];
  require(group < options.penalties.size(), "feature_groups has no penalty for column ", column);
  const double to_training = multiplier * multiplier / normalization.get_penalty_scale();
  Penalty penalty = options.penalties[group];
  if (penalty.linear) *penalty.linear *= to_training;
  if (penalty.factors)
    penalty.factors = *penalty.factors * to_training / normalization.transform.score_scale;
  return penalty;
}

}  // namespace inshi::sgd
