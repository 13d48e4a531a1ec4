#include "training/feature_scaling.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/map_ranges.hpp"

namespace inshi::training {
namespace {

/// In rows of two entries, a penalty that grows with a feature's count spares the rare users and
/// items (the weighted trace norm of Salakhutdinov and Srebro 2010). In longer rows a rare feature
/// can overfit through its interactions with frequent ones, so the exponent falls to zero.
constexpr double kCountExponent = 0.6;
/// Keeps the penalty positive in rows of one entry, so that the random initial factors decay.
constexpr double kMinOtherFeaturesSquaredNorm = 0.1;
/// Values within this factor of each other may be in the same units.
constexpr float kSameUnitRatio = 16;
/// In a bag of words, small entries outnumber centered ones by more than this. With binned and
/// numeric columns they do not.
constexpr double kBagOfWordsEntryRatio = 10;
/// Values are small if their x²-weighted mean square is below this. One-hot ids next to a history
/// stay above it.
constexpr double kSmallMeanSquare = 0.4;
constexpr std::int64_t kScaledFeaturesPerTask = 1 << 13;

}  // namespace

FeatureScaling::FeatureScaling(std::span<const FeatureUsage> features,
                               const data::ColumnStatistics& statistics, std::int64_t row_count,
                               const Execution& execution)
    : multipliers(features.size(), 1), relative_penalties(features.size()) {
  if (statistics.entry_count == 0) return;
  choose_multipliers(features, statistics, row_count, execution);
  choose_penalties(features, execution);
}

void FeatureScaling::choose_multipliers(std::span<const FeatureUsage> features,
                                        const data::ColumnStatistics& statistics,
                                        std::int64_t row_count, const Execution& execution) {
  const auto entry_counts =
      runtime::sum_terms(execution, std::ssize(features), [&](std::int64_t index) {
        const FeatureUsage& feature = features[index];
        const bool is_small = feature.magnitude < 1 && !feature.centered;
        return std::array<double, 2>{is_small ? feature.row_count : 0,
                                     feature.centered ? feature.row_count : 0};
      });
  const double small_entry_count = entry_counts[0];
  const double centered_entry_count = entry_counts[1];
  // Small values are often intentional, as with 1/√n over a history. They are scaled up only until
  // their squared norm in a row reaches 1.
  const auto min_magnitude =
      float(1 / std::sqrt(std::max(1.0, small_entry_count / double(row_count))));
  // A centered column is standardized, unless it is only a frequent one of the small-valued
  // features, like a stop word in a bag of words.
  const auto is_standardized = [&](const FeatureUsage& feature) {
    const bool is_small_valued = feature.magnitude >= min_magnitude / kSameUnitRatio &&
                                 feature.magnitude * feature.magnitude < kSmallMeanSquare;
    return feature.centered &&
           !(is_small_valued && small_entry_count >= kBagOfWordsEntryRatio * centered_entry_count);
  };
  const auto clamp_magnitude = [&](const FeatureUsage& feature) -> double {
    return std::clamp(feature.magnitude, min_magnitude, 1.f);
  };
  // If most other values are small, as in normalized rows, all are scaled until a typical one is 1.
  const auto [square_sum, fourth_power_sum] =
      runtime::sum_terms(execution, std::ssize(features), [&](std::int64_t index) {
        const FeatureUsage& feature = features[index];
        const double square = is_standardized(feature) ? 0 : std::pow(clamp_magnitude(feature), 2);
        return std::array{square * feature.row_count, square * square * feature.row_count};
      });
  const double global_scale = fourth_power_sum < kSmallMeanSquare * square_sum
                                  ? std::sqrt(square_sum / fourth_power_sum)
                                  : 1;

  const auto [scaled_square_sum] =
      runtime::sum_terms(execution, std::ssize(features), [&](std::int64_t index) {
        const FeatureUsage& feature = features[index];
        if (feature.row_count == 0) return std::array{0.0};
        const auto target_magnitude =
            float(is_standardized(feature) ? 1 : global_scale * clamp_magnitude(feature));
        multipliers[index] = target_magnitude / feature.magnitude;
        return std::array{double(target_magnitude) * target_magnitude * feature.row_count};
      });
  is_identity = std::ranges::count(multipliers, 1.f) == std::ssize(multipliers);

  const double typical_row_length =
      statistics.squared_row_length_sum / double(statistics.entry_count);
  const double mean_square = scaled_square_sum / double(statistics.entry_count);
  squared_row_norm = mean_square * typical_row_length;
  other_features_squared_norm = mean_square * (typical_row_length - 1);
}

void FeatureScaling::choose_penalties(std::span<const FeatureUsage> features,
                                      const Execution& execution) {
  // Each row is weighted by the feature's squared scaled magnitude.
  const auto compute_scaled_square = [&](std::size_t index) {
    return std::pow(features[index].magnitude * multipliers[index], 2.f);
  };
  const auto [root_sum, inverse_root_sum, feature_count] =
      runtime::sum_terms(execution, std::ssize(features), [&](std::int64_t index) {
        if (features[index].row_count == 0) return std::array<double, 3>{};
        const double root =
            std::sqrt(features[index].total_row_count * compute_scaled_square(index));
        const double weight = features[index].row_count * compute_scaled_square(index);
        return std::array{weight * root, weight / root, std::min(root * root, 1.0)};
      });
  effective_feature_count = feature_count;
  const double typical_row_count = root_sum / inverse_root_sum;
  typical_penalty = std::sqrt(typical_row_count *
                              std::max(other_features_squared_norm, kMinOtherFeaturesSquaredNorm));

  const auto exponent = float(kCountExponent / std::max(1.0, other_features_squared_norm));
  parallel_ranges(
      execution, std::ssize(features), kScaledFeaturesPerTask, [&](Range range, const Worker&) {
        for (std::int64_t index = range.first; index < range.last; ++index) {
          const double ratio =
              features[index].total_row_count * compute_scaled_square(index) / typical_row_count;
          relative_penalties[index] = std::pow(float(ratio), exponent);
        }
      });
}

}  // namespace inshi::training
