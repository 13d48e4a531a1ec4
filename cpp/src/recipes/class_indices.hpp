#pragma once

#include <cmath>

#include "inshi/variant_span.hpp"
#include "runtime/errors.hpp"

namespace inshi::recipes {

/// Throws std::invalid_argument unless every target is an integer in [0, class_count).
inline void check_class_indices(const FloatSpan& targets, int class_count) {
  for (std::int64_t row = 0; row < targets.size(); ++row) {
    const double target = targets[row];
    require(target >= 0 && target < class_count && target == std::floor(target), "y is ", target,
            " at row ", row, ", but must be a class index below ", class_count);
  }
}

}  // namespace inshi::recipes
