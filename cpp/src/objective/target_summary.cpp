#include "objective/target_summary.hpp"

#include <algorithm>
#include <vector>

namespace inshi::objective {

void TargetSummary::merge(const TargetSummary& other) {
  if (other.weight == 0) return;
  const double fraction = other.weight / (weight + other.weight);
  const double delta = other.mean - mean;
  variance = (1 - fraction) * (variance + fraction * delta * delta) + fraction * other.variance;
  mean += fraction * delta;
  weight += other.weight;
  positive_count += other.positive_count;
}

TargetSummary summarize_targets(const data::Selection& rows, const Objective& objective,
                                const Execution& execution) {
  constexpr std::int64_t kRowsPerTask = 1 << 16;
  const Dataset& data = rows.data;
  objective.check_targets(data.targets, 0);
  const bool binarize = objective.is_classification();
  std::vector<TargetSummary> summaries(divide_up(data.features.row_count(), kRowsPerTask));
  parallel_ranges(
      execution, data.features.row_count(), kRowsPerTask, [&](Range range, const Worker&) {
        // The sums are relative to the first target, to avoid cancellation when the mean is large.
        double origin = 0;
        double total_weight = 0;
        double sum = 0;
        double sum_of_squares = 0;
        std::int64_t positive_count = 0;
        for (std::int64_t row = range.first; row < range.last; ++row) {
          if (!rows.contains(row)) continue;
          double target = data.targets[row];
          if (binarize) target = target > 0 ? 1 : -1;
          const double weight = data.weights.empty() ? 1 : data.weights[row];
          if (total_weight == 0) origin = target;
          total_weight += weight;
          sum += weight * (target - origin);
          sum_of_squares += weight * (target - origin) * (target - origin);
          positive_count += target > 0;
        }
        if (total_weight == 0) return;
        const double shift = sum / total_weight;
        const double variance = std::max(0.0, sum_of_squares / total_weight - shift * shift);
        summaries[range.first / kRowsPerTask] = {total_weight, origin + shift, variance,
                                                 positive_count};
      });
  TargetSummary total;
  for (const TargetSummary& summary : summaries) total.merge(summary);
  return total;
}

TargetSummary summarize_targets(const data::Segments& rows, const Objective& objective,
                                const Execution& execution) {
  TargetSummary total;
  rows.for_each(
      [&](const data::Selection& segment) {
        total.merge(summarize_targets(segment, objective, execution));
      },
      /*with_entries=*/false);
  return total;
}

}  // namespace inshi::objective
