#include "retrieval/user_profile.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/errors.hpp"

namespace inshi::retrieval {
namespace {

constexpr float kRecencyDecay = 0.7;

/// A negligible weight becomes zero, since arithmetic on subnormal numbers is slow.
float decay_weight(float weight, float decay) { return weight > 1e-12f ? weight * decay : 0; }

/// `earlier` must be of one event that is no later than those of `history`.
void add_earlier_event(ItemHistory& history, const ItemHistory& earlier) {
  history.count += 1;
  history.first_age = earlier.first_age;
  for (std::size_t i = 0; i < kBasketDecays.size(); ++i)
    history.decayed_counts[i] += earlier.decayed_counts[i];
  history.basket_share += earlier.basket_share;
  history.recency += earlier.recency;
}

}  // namespace

void UserProfile::assign(const EventSequence& events, std::int32_t item_count) {
  baskets_.clear();
  keys_.clear();
  decayed_basket_counts = {};
  std::array<float, kBasketDecays.size()> weights;
  weights.fill(1);
  float recency = 1;
  for (std::int64_t stop = events.size(), start = 0; stop > 0; stop = start) {
    start = events.find_basket_start(stop - 1);
    for (const std::int32_t item : events.items.subspan(start, stop - start)) {
      require(item >= 0 && item < item_count, "a history has item ", item,
              ", which is outside 0 to ", item_count - 1);
      keys_.push_back(std::uint64_t(item) << 32 | baskets_.size());
    }
    const auto size = float(stop - start);
    const auto age = float(baskets_.size() + 1);
    baskets_.push_back({1, age, age, weights, weights.back() / size, recency / std::sqrt(size)});
    for (std::size_t i = 0; i < weights.size(); ++i) {
      decayed_basket_counts[i] += weights[i];
      weights[i] = decay_weight(weights[i], kBasketDecays[i]);
    }
    recency = decay_weight(recency, kRecencyDecay);
  }
  event_count = events.size();
  basket_count = std::ssize(baskets_);
  last_basket_size = event_count > 0 ? event_count - events.find_basket_start(event_count - 1) : 0;
  last_time = events.times.empty() ? std::numeric_limits<double>::infinity() : events.times.back();

  std::ranges::sort(keys_);
  items.clear();
  histories.clear();
  for (const std::uint64_t key : keys_) {
    const auto item = std::int32_t(key >> 32);
    const ItemHistory& event = baskets_[std::uint32_t(key)];
    if (!items.empty() && items.back() == item) {
      add_earlier_event(histories.back(), event);
    } else {
      items.push_back(item);
      histories.push_back(event);
    }
  }
}

const ItemHistory* UserProfile::find_history(std::int32_t item) const {
  const auto found = std::ranges::lower_bound(items, item);
  return found != items.end() && *found == item ? &histories[found - items.begin()] : nullptr;
}

}  // namespace inshi::retrieval
