// Scores the items to add to a basket: the sum of the weights from the basket's items.
#pragma once

#include "retrieval/item_item_scorer.hpp"
#include "retrieval/popularity_scorer.hpp"

namespace inshi::retrieval {

/// Owns the scorer for queries whose `histories` are baskets. Popularity breaks ties.
class BasketModel {
 public:
  /// `weights` has a list for each of the first items. `popularity` must outlive the model.
  BasketModel(const InteractionLists& weights, const PopularityScorer& popularity);
  BasketModel(const BasketModel&) = delete;
  BasketModel& operator=(const BasketModel&) = delete;

  const Scorer& get_scorer() const { return scorer_; }

 private:
  ItemTable table_;
  ItemItemScorer item_item_scorer_;
  FallbackScorer scorer_;
};

}  // namespace inshi::retrieval
