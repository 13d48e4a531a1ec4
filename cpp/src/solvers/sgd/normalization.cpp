#include "solvers/sgd/normalization.hpp"

#include <cmath>

namespace inshi::sgd {
namespace {

SgdState::Totals add_batch(SgdState::Totals totals, const objective::TargetSummary& batch,
                           std::int64_t row_count) {
  objective::TargetSummary merged = {totals.weight, totals.target_mean, totals.target_variance};
  merged.merge(batch);
  totals.row_count += double(row_count);
  totals.weight = merged.weight;
  totals.target_mean = merged.mean;
  totals.target_variance = merged.variance;
  return totals;
}

SgdState::Feature add_batch(SgdState::Feature feature, double row_count, double mean_square) {
  const double sum_of_squares = double(feature.magnitude) * feature.magnitude * feature.row_count;
  const double total_row_count = feature.row_count + row_count;
  const double magnitude = std::sqrt((sum_of_squares + mean_square * row_count) / total_row_count);
  return {feature.squared_gradients, float(total_row_count),
          float(std::max(magnitude, training::kMinMagnitude))};
}

}  // namespace

SgdNormalization::SgdNormalization(const data::ColumnStatistics& statistics,
                                   const objective::TargetSummary& targets, std::int64_t row_count,
                                   const SlotMap& slots, const SgdState& previous,
                                   const SgdOptions& options, const Execution& execution)
    : objective(options.objective()),
      totals(add_batch(previous.totals, targets, row_count)),
      features(slots.size()),
      mean_weight(totals.weight / totals.row_count),
      transform(objective.fit_target_transform(get_target_moments(), options.biases)) {
  transform.score_offset += options.calibration.get_sampling_offset();
  const Buffer<training::FeatureUsage> usages(slots.size());
  slots.for_each_slot(execution, [&](std::int64_t slot, std::int32_t column) {
    features[slot] =
        add_batch(previous.is_trained() ? previous.features[column] : SgdState::Feature{},
                  statistics.counts[column], statistics.get_mean_square(column));
    usages[slot] = {float(statistics.counts[column]), features[slot].row_count,
                    features[slot].magnitude, false};
  });
  for (const std::int32_t column : statistics.centers.columns)
    usages[slots.column_slots[column]].centered = true;
  training::FeatureScaling::operator=({usages, statistics, row_count, execution});
}

}  // namespace inshi::sgd
