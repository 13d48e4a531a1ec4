// A shard's targets, sample weights and validation mask.
#pragma once

#include "data/selection.hpp"
#include "distributed/message.hpp"
#include "objective/target_summary.hpp"

namespace inshi::distributed {

/// float32 or float64 values. At least one of the buffers is empty.
struct FloatBuffer {
  Buffer<float> float32_values;
  Buffer<double> float64_values;

  FloatSpan view() const {
    return float64_values.empty() ? FloatSpan(std::span<const float>(float32_values))
                                  : FloatSpan(std::span<const double>(float64_values));
  }
};

inline auto tie_fields(FloatBuffer& value) {
  return std::tie(value.float32_values, value.float64_values);
}

struct ShardLabels {
  FloatBuffer targets;
  FloatBuffer weights;            ///< empty for unit weights
  Buffer<std::uint8_t> held_out;  ///< [rows], never set for a row of weight zero

  /// Returns the training rows: those of positive weight that are not held out.
  data::Selection select_rows(const Matrix& features, bool hold_out) const {
    const Dataset data = {features, targets.view(), weights.view()};
    if (!hold_out && data.weights.empty()) return {data, {}, features.rows()};
    const Buffer<std::uint8_t> mask(features.rows());
    for (std::int64_t row = 0; row < features.rows(); ++row)
      mask[row] = !(hold_out && held_out[row]) && (data.weights.empty() || data.weights[row] > 0);
    return {data, mask, std::ranges::count(mask, 1)};
  }
};

inline auto tie_fields(ShardLabels& value) {
  return std::tie(value.targets, value.weights, value.held_out);
}

/// The statistics of the training rows.
struct LabelStatistics {
  std::int64_t row_count = 0;
  objective::TargetSummary targets;

  void merge(const LabelStatistics& other) {
    row_count += other.row_count;
    targets.merge(other.targets);
  }
};

}  // namespace inshi::distributed
