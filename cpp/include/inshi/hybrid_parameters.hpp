// The parameters of the hybrid recommender. Its score is a linear function of signals, which are
// computed from the user's events and from these parameters. It has none for a user.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "inshi/archive.hpp"
#include "inshi/fm.hpp"
#include "inshi/item_weights.hpp"

namespace inshi {

/// A group of signals, which a fit keeps or drops as a whole.
enum class HybridComponent {
  baseline,  ///< what depends only on the user, and so does not affect a ranking
  popularity,
  recent_popularity,
  repeats,
  item_item,
  transitions,
  factors,
};
inline constexpr auto kHybridComponentNames =
    std::to_array<std::string_view>({"baseline", "popularity", "recent popularity", "repeats",
                                     "item-item", "transitions", "factors"});

/// A value for each `HybridComponent`.
template <class T>
struct ComponentArray : std::array<T, kHybridComponentNames.size()> {
  T& operator[](HybridComponent component) { return this->at(std::size_t(component)); }
  const T& operator[](HybridComponent component) const { return this->at(std::size_t(component)); }
};

/// Each count is stored as log(1 + count), so all are 0 for an item with no events.
struct ItemStatistics {
  float users = 0;
  float events = 0;
  float basket_shares = 0;  ///< recent events, each divided by the size of its basket
  float last_events = 0;    ///< events in users' last baskets
  float last_shares = 0;    ///< the same, each divided by the size of its basket
  float recent_events = 0;  ///< events, halved for each later basket of their user
  float trend = 0;          ///< events, weighted by `TimeDecay`
  float repeat_rate = 0;    ///< log of repeats for each later basket, over that of all items
};

/// Weights a time by its distance from the end of the training events.
struct TimeDecay {
  /// 1 from `end_time` on.
  double compute_weight(double time) const;

  double end_time = 0;
  double half_life = 0;
};

/// Copies share the arrays. A component that was dropped has no weights, or factors of rank 0.
struct HybridParameters {
  std::int32_t item_count() const { return std::int32_t(statistics.size()); }
  /// Throws std::invalid_argument unless the arrays are consistent and finite.
  void check() const;

  void write(Archive& archive) const;
  /// Throws BadModel. The arrays of a mapped file are not checked: call `check` before using them.
  static HybridParameters read(const Archive& archive);

  bool is_ordered = false;   ///< whether any signal reads the order of a user's events
  Buffer<float> coefs = {};  ///< one for each signal
  Buffer<ItemStatistics> statistics = {};  ///< [items]
  TimeDecay time_decay = {};
  ItemWeights item_weights = {};
  double popularity_exponent = 0;  ///< that of `item_weights`, for the items that are added later
  InteractionLists transitions = {};  ///< for each of the first items, those that follow it
  /// A bias and a vector for each item. The vectors are scaled for user vectors of unit length.
  std::shared_ptr<const FmModel> factors = {};
};

}  // namespace inshi
