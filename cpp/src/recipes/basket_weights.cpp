#include "recipes/basket_weights.hpp"

#include <vector>

#include "inshi/item_item.hpp"

namespace inshi::recipes {
namespace {

constexpr int kBasketNeighborCount = 64;
/// If a smaller fraction of the events share a basket, whole histories say more than baskets do.
constexpr double kMinSharedEventFraction = 0.25;

}  // namespace

std::optional<InteractionLists> fit_basket_weights(const EventSequences& sequences,
                                                   std::int32_t item_count,
                                                   const Execution& execution) {
  if (sequences.times.empty()) return std::nullopt;
  std::vector<std::int32_t> baskets;
  std::vector<std::int32_t> items;
  std::int32_t basket_count = 0;
  std::int64_t shared_event_count = 0;
  for (std::int32_t user = 0; user < sequences.size(); ++user) {
    const EventSequence events = sequences[user];
    for (std::int64_t stop = events.size(), start = 0; stop > 0; stop = start) {
      start = events.find_basket_start(stop - 1);
      items.insert(items.end(), events.items.begin() + start, events.items.begin() + stop);
      baskets.resize(items.size(), basket_count++);
      if (stop - start > 1) shared_event_count += stop - start;
    }
  }
  if (double(shared_event_count) < kMinSharedEventFraction * double(items.size()))
    return std::nullopt;
  const InteractionLists lists =
      group_by_user({baskets, items}, basket_count, DuplicatePolicy::add, execution);
  const ItemItemOptions options = {.nonnegative = true,
                                   .popularity_exponent = 0,
                                   .neighbor_count = kBasketNeighborCount,
                                   .transform = InputTransform::binary};
  return fit_item_item(lists, item_count, options, execution).weights.sparse;
}

}  // namespace inshi::recipes
