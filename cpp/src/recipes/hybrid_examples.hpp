// The rows of the hybrid recommender's regression: whether a user's held-out events have an item.
#pragma once

#include <vector>

#include "recipes/hybrid_holdout.hpp"
#include "retrieval/hybrid_signals.hpp"

namespace inshi::recipes {

struct HybridExamples {
  void append(const HybridExamples& other);

  std::vector<retrieval::SignalRow> signals;
  std::vector<double> targets;  ///< 1 for a held-out item, and otherwise 0
  std::vector<double> weights;  ///< inversely proportional to the user's held-out items
  /// They correct for the sampling of the rows and for the number of the user's held-out items, so
  /// that a score is the log odds that one event of the user has the item.
  std::vector<double> offsets;
  std::vector<std::size_t> user_row_counts;  ///< a user's rows are consecutive, the positives first
};

/// Returns the rows of both, weighted so that `first`'s users have `first_weight` of the total.
HybridExamples mix_examples(HybridExamples first, HybridExamples second, double first_weight);

/// The negative rows are a sample of each user's candidates, and a smaller one of all other items.
/// Without those, nothing would keep the scores of the other items below those of the candidates.
HybridExamples sample_examples(const retrieval::HybridTable& table, const HybridHoldout& holdout,
                               bool repeats, std::uint64_t seed, const Execution& execution);

}  // namespace inshi::recipes
