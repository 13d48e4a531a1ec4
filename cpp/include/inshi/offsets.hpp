// Offsets: known terms of a regressor's score, such as the logarithm of a policy's years.
//
// The loss of a row with the offset o equals that of a row without one, whose target is y − o under
// the squared loss, and whose target and weight are y exp(−o) and w exp((2 − power) o) under a log
// link. So every solver trains with offsets, and none reads them.
#pragma once

#include <cstdint>
#include <span>

#include "inshi/buffer.hpp"
#include "inshi/objective.hpp"

namespace inshi {

/// The arrays of a `Dataset`.
struct TargetsAndWeights {
  Buffer<double> targets;
  Buffer<double> weights;  ///< empty for ones
};

/// Returns the targets and weights that are equivalent to these with `offsets`. `weights` may be
/// empty. Throws std::invalid_argument, numbering rows from `first_row`, for an offset that is out
/// of range, and for a classifier's objective.
TargetsAndWeights absorb_offsets(const Objective& objective, const FloatSpan& targets,
                                 const FloatSpan& weights, std::span<const double> offsets,
                                 std::int64_t first_row = 0);

}  // namespace inshi
