// Rescales values to about 1, so that one set of defaults serves prices in millions as well as
// one-hot rows, and computes the automatic factor penalty in those units.
#pragma once

#include <span>
#include <vector>

#include "data/column_statistics.hpp"

namespace inshi::training {

inline constexpr double kMinMagnitude = 1 / kMaxMagnitude;

struct FeatureUsage {
  float row_count;        ///< the current training rows that have the feature
  float total_row_count;  ///< including the rows of earlier batches
  float magnitude;        ///< the root mean square of its values
  bool centered;
};

struct FeatureScaling {
  FeatureScaling() = default;
  FeatureScaling(std::span<const FeatureUsage> features, const data::ColumnStatistics& statistics,
                 std::int64_t row_count, const Execution& execution);

  std::vector<float> multipliers;  ///< [features]: what each feature's values are multiplied by
  bool is_identity = true;         ///< whether every multiplier is 1
  double squared_row_norm = 0;     ///< Σ x² of the row that a typical entry is in
  double other_features_squared_norm = 0;  ///< that sum without the entry itself

  /// Noise of unit size gives a feature in n rows a gradient of about √(n ×
  /// other_features_squared_norm). A penalty of that size keeps factors from fitting noise, as in
  /// the square-root lasso. This is its value for a feature of typical frequency.
  double typical_penalty = 0;
  std::vector<float> relative_penalties;  ///< [features]: multiples of `typical_penalty`
  /// The sum over the features of min(Σ x², 1).
  double effective_feature_count = 0;

 private:
  void choose_multipliers(std::span<const FeatureUsage> features,
                          const data::ColumnStatistics& statistics, std::int64_t row_count,
                          const Execution& execution);
  void choose_penalties(std::span<const FeatureUsage> features, const Execution& execution);
};

}  // namespace inshi::training
