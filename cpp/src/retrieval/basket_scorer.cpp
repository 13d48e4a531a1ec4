#include "retrieval/basket_scorer.hpp"

#include <algorithm>

namespace inshi::retrieval {
namespace {

ItemWeights add_popularity_biases(const InteractionLists& weights,
                                  std::span<const double> popularity) {
  constexpr double kMaxBias = 1e-6;
  const Buffer<float> biases(popularity.size());
  std::ranges::transform(popularity, biases.begin(),
                         [](double fraction) { return float(kMaxBias * fraction); });
  return {.transform = InputTransform::binary, .biases = biases, .sparse = weights};
}

}  // namespace

BasketModel::BasketModel(const InteractionLists& weights, const PopularityScorer& popularity)
    : table_(add_popularity_biases(weights, popularity.get_popularity()),
             popularity.get_item_status()),
      item_item_scorer_(
          table_, [] { return UserStores(); }, 0),
      scorer_(item_item_scorer_, popularity) {}

}  // namespace inshi::retrieval
