// Weighted statistics of the training targets, which can be merged across segments and shards.
#pragma once

#include <cstdint>

#include "data/segments.hpp"
#include "inshi/objective.hpp"

namespace inshi::objective {

struct TargetSummary {
  double weight = 0;  ///< the sum of the sample weights
  double mean = 0;
  double variance = 0;
  std::int64_t positive_count = 0;  ///< rows with a target above zero

  void merge(const TargetSummary& other);
};

/// Class labels count as −1 or 1. Every solver calls this before it trains, so it also throws
/// std::invalid_argument if a target is outside the objective's domain.
TargetSummary summarize_targets(const data::Selection& rows, const Objective& objective,
                                const Execution& execution);
TargetSummary summarize_targets(const data::Segments& rows, const Objective& objective,
                                const Execution& execution);

}  // namespace inshi::objective
