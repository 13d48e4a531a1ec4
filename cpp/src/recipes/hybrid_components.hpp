// Fits the components of the hybrid recommender, whose signals its regression then weights.
#pragma once

#include "inshi/hybrid.hpp"
#include "inshi/item_item.hpp"

namespace inshi::recipes {

/// Each user's distinct items, with the number of their events.
InteractionLists count_pairs(const EventSequences& sequences, const Execution& execution);

/// SLIM on each item's nearest neighbors. An absent `popularity_exponent` is searched for.
ItemItemOptions make_hybrid_item_item_options(const InteractionLists& pairs,
                                              std::int32_t item_count,
                                              std::optional<double> popularity_exponent);

/// Its second fit reuses what the first has searched for.
class ComponentTrainer {
 public:
  /// The references must outlive it.
  ComponentTrainer(std::int32_t item_count, bool is_ordered, const HybridOptions& options,
                   const Execution& execution, const EpochCallback& callback);

  /// Fits the `components` that are kept. The coefficients of the result are zero.
  HybridParameters fit(const EventSequences& sequences,
                       const ComponentArray<ComponentReport>& components, Stage stage);

 private:
  ItemWeights fit_item_weights(const InteractionLists& pairs);
  FmModel fit_factors(const InteractionLists& pairs, Stage stage) const;

  std::int32_t item_count_;
  bool is_ordered_;
  const HybridOptions& options_;
  const Execution& execution_;
  const EpochCallback& callback_;
  std::optional<double> popularity_exponent_;
};

}  // namespace inshi::recipes
