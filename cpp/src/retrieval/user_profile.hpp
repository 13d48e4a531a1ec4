// What the hybrid recommender reads from one user's events: the frequency and recency of each item.
#pragma once

#include <array>
#include <vector>

#include "inshi/event_sequences.hpp"

namespace inshi::retrieval {

/// An event's weight is multiplied by these for each later basket of its user.
inline constexpr std::array<float, 3> kBasketDecays = {0.5, 0.8, 0.95};

/// One user's events for one item. All is zero if there are none. An age is a count of baskets,
/// which is 1 for the last.
struct ItemHistory {
  float count = 0;
  float last_age = 0;
  float first_age = 0;
  std::array<float, kBasketDecays.size()> decayed_counts = {};
  float basket_share = 0;  ///< the slowest of those, with each event divided by its basket's size
  float recency = 0;       ///< a decayed count in which every basket has unit length
};

/// Its memory only grows.
class UserProfile {
 public:
  /// Throws std::invalid_argument unless every item is from 0 to `item_count` − 1.
  void assign(const EventSequence& events, std::int32_t item_count);

  /// Returns null if the user has no event for `item`.
  const ItemHistory* find_history(std::int32_t item) const;

  std::vector<std::int32_t> items;     ///< distinct and ascending
  std::vector<ItemHistory> histories;  ///< one for each of `items`
  /// The sum over all baskets of each of `kBasketDecays`' weights.
  std::array<float, kBasketDecays.size()> decayed_basket_counts = {};
  std::int64_t event_count = 0;
  std::int64_t basket_count = 0;
  std::int64_t last_basket_size = 0;
  double last_time = 0;  ///< +infinity without times

 private:
  std::vector<ItemHistory> baskets_;  ///< from the last: the history of an item only in that basket
  std::vector<std::uint64_t> keys_;   ///< item << 32 | index in `baskets_`, for each event
};

}  // namespace inshi::retrieval
