#pragma once

#include <algorithm>
#include <cmath>

namespace inshi::objective {

/// log σ(margin), which is finite for any finite margin.
inline double log_sigmoid(double margin) {
  return std::min(margin, 0.0) - std::log1p(std::exp(-std::abs(margin)));
}

}  // namespace inshi::objective
