#include "inshi/offsets.hpp"

#include <cmath>

#include "runtime/errors.hpp"

namespace inshi {

TargetsAndWeights absorb_offsets(const Objective& objective, const FloatSpan& targets,
                                 const FloatSpan& weights, std::span<const double> offsets,
                                 std::int64_t first_row) {
  require(objective.task() == TaskType::regression,
          "an FM takes an offset only for regression, not for the ", objective.name(), " loss");
  const std::int64_t row_count = targets.size();
  require(std::ssize(offsets) == row_count && (weights.empty() || weights.size() == row_count),
          "targets, offsets and any weights must have the same length, got ", row_count, ", ",
          offsets.size(), " and ", weights.size());
  const bool has_log_link = objective.link() == Link::log;
  // Half of the range of a score, which leaves the other half to the features.
  const double max_offset = has_log_link ? kMaxLogMean / 2 : kMaxMagnitude;
  const double weight_exponent = has_log_link ? 2 - objective.parameters().power : 0;
  const bool has_weights = weight_exponent != 0 || !weights.empty();

  TargetsAndWeights result = {Buffer<double>(row_count),
                              Buffer<double>(has_weights ? row_count : 0)};
  for (std::int64_t row = 0; row < row_count; ++row) {
    const double offset = offsets[row];
    require(std::abs(offset) <= max_offset, "offset is ", offset, " at row ", first_row + row,
            ", but must be within ±", max_offset,
            has_log_link ? ": it is added to the logarithm of the mean" : "");
    result.targets[row] = has_log_link ? targets[row] * std::exp(-offset) : targets[row] - offset;
    if (has_weights)
      result.weights[row] =
          (weights.empty() ? 1 : weights[row]) * std::exp(weight_exponent * offset);
  }
  return result;
}

}  // namespace inshi
