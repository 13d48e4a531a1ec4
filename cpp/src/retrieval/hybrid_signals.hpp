// The signals of the hybrid recommender: the columns of its regression. Each is defined here once,
// for training and for serving. A model file stores a coefficient for each, in this order, so a
// change to the table needs a new version of the format.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "retrieval/factor_similarity.hpp"

namespace inshi::retrieval {

/// Natural logarithms, except for `activity`.
struct UserFeatures {
  float item_count = 0;  ///< distinct items, over a typical 20
  float basket_count = 0;
  float basket_size = 0;
  float events_per_item = 0;
  float activity = 0;  ///< the `TimeDecay` weight of the last event
};

/// The user's own events for the item. All is zero if there are none.
struct RepeatFeatures {
  float is_seen = 0;
  float is_in_last_basket = 0;
  float log_count = 0;
  float inverse_count = 0;  ///< 1 / (1 + count)
  float log_age = 0;        ///< of the last event
  float rate = 0;           ///< events for each basket since the first
  /// The fraction of the baskets that have the item, weighted by each of `kBasketDecays`.
  std::array<float, kBasketDecays.size()> frequencies = {};
  float log_medium_frequency = 0;
  float log_slow_frequency = 0;
  float log_basket_share = 0;
};

/// Sums of sparse weights. A "relative" one is log(1 + 20 × sum / the user's greatest sum).
struct NeighborFeatures {
  float item_item = 0;  ///< the square root
  float relative_item_item = 0;
  float relative_two_hop = 0;
  float relative_recent_transition = 0;
  float last_transition = 0;  ///< the square root
};

/// What the signals of one user and one item are computed from.
struct PairFeatures {
  /// The logarithm of the item's users, over a typical 20.
  float get_popularity() const { return item.users - 3; }

  const UserFeatures& user;
  const ItemStatistics& item;
  RepeatFeatures own;
  NeighborFeatures neighbors;
  const FactorFeatures& factors;
};

/// The flags of what a signal needs of the training events, besides what its component needs.
enum SignalRequirement { kNothing = 0, kOrder = 1, kRepeats = 2 };

struct Signal {
  HybridComponent component;
  std::string_view name;
  int requirements;
  /// What the penalty shrinks the coefficient towards, and so its value if nothing can be held out.
  float prior;
  /// It is scaled so that a useful coefficient is of order 1.
  float (*compute)(const PairFeatures&);
};

// One row for each signal reads better than the formatter's layout.
// clang-format off
#define INSHI_SIGNAL(component, name, requirements, prior, formula) \
  Signal{HybridComponent::component, name, requirements, prior, \
         [](const PairFeatures& pair) -> float { \
           [[maybe_unused]] const auto& [user, item, own, neighbors, factors] = pair; \
           return formula; \
         }}

inline constexpr std::array kSignals = {
  INSHI_SIGNAL(baseline, "intercept", kNothing, 0, 1),
  INSHI_SIGNAL(baseline, "user's items", kNothing, 0, user.item_count),
  INSHI_SIGNAL(baseline, "user's baskets", kOrder, 0, user.basket_count),
  INSHI_SIGNAL(baseline, "user's events per item", kRepeats, 0, user.events_per_item),
  INSHI_SIGNAL(baseline, "user's activity", kOrder, 0, user.activity),

  INSHI_SIGNAL(popularity, "users", kNothing, 0.2, pair.get_popularity()),
  INSHI_SIGNAL(popularity, "users²", kNothing, 0, 0.2f * pair.get_popularity() * pair.get_popularity()),
  INSHI_SIGNAL(popularity, "users × user's items", kNothing, 0, 0.3f * pair.get_popularity() * user.item_count),
  INSHI_SIGNAL(popularity, "events", kRepeats, 0, item.events - item.users),
  INSHI_SIGNAL(popularity, "repeat rate", kRepeats, 0, item.repeat_rate),

  INSHI_SIGNAL(recent_popularity, "events in last baskets", kOrder, 0, item.last_events - item.events),
  INSHI_SIGNAL(recent_popularity, "events in recent baskets", kOrder, 0, item.recent_events - item.events),
  INSHI_SIGNAL(recent_popularity, "share of last baskets", kOrder, 0, item.last_shares - item.events),
  INSHI_SIGNAL(recent_popularity, "share of recent baskets", kOrder, 0, item.basket_shares - item.events),
  INSHI_SIGNAL(recent_popularity, "trend", kOrder, 0, item.trend - item.events),
  INSHI_SIGNAL(recent_popularity, "trend × user's activity", kOrder, 0, (item.trend - item.events) * user.activity),

  INSHI_SIGNAL(repeats, "seen", kRepeats, 2, own.is_seen),
  INSHI_SIGNAL(repeats, "count", kRepeats, 0.5, own.log_count),
  INSHI_SIGNAL(repeats, "in last basket", kRepeats | kOrder, 0, own.is_in_last_basket),
  INSHI_SIGNAL(repeats, "age", kRepeats | kOrder, 0, own.log_age),
  INSHI_SIGNAL(repeats, "rate since first event", kRepeats | kOrder, 0, own.rate),
  INSHI_SIGNAL(repeats, "short-term frequency", kRepeats | kOrder, 0, own.frequencies[0]),
  INSHI_SIGNAL(repeats, "medium-term frequency", kRepeats | kOrder, 0, own.frequencies[1]),
  INSHI_SIGNAL(repeats, "long-term frequency", kRepeats | kOrder, 0, own.frequencies[2]),
  INSHI_SIGNAL(repeats, "log medium-term frequency", kRepeats | kOrder, 0.4, own.log_medium_frequency),
  INSHI_SIGNAL(repeats, "log long-term frequency", kRepeats | kOrder, 0, own.log_slow_frequency),
  INSHI_SIGNAL(repeats, "share of user's baskets", kRepeats, 0, own.log_basket_share),
  INSHI_SIGNAL(repeats, "seen × repeat rate", kRepeats, 0.5, own.is_seen * item.repeat_rate),
  INSHI_SIGNAL(repeats, "repeat rate / count", kRepeats, 0, own.inverse_count * item.repeat_rate),
  INSHI_SIGNAL(repeats, "seen × users", kRepeats, 0, own.is_seen * pair.get_popularity()),
  INSHI_SIGNAL(repeats, "seen × events in recent baskets", kRepeats | kOrder, 0, own.is_seen * (item.recent_events - item.events)),
  INSHI_SIGNAL(repeats, "seen × share of recent baskets", kRepeats | kOrder, 0, own.is_seen * (item.basket_shares - item.events)),
  INSHI_SIGNAL(repeats, "seen × user's baskets", kRepeats | kOrder, 0, own.is_seen * user.basket_count),
  INSHI_SIGNAL(repeats, "seen × user's basket size", kRepeats, 0, own.is_seen * user.basket_size),
  INSHI_SIGNAL(repeats, "seen × user's events per item", kRepeats, 0, own.is_seen * user.events_per_item),

  INSHI_SIGNAL(item_item, "item-item", kNothing, 0, 3 * neighbors.item_item),
  INSHI_SIGNAL(item_item, "relative item-item", kNothing, 0.5, neighbors.relative_item_item),
  INSHI_SIGNAL(item_item, "two-hop item-item", kNothing, 0.3, neighbors.relative_two_hop),
  INSHI_SIGNAL(item_item, "item-item × users", kNothing, 0, 0.3f * neighbors.relative_item_item * pair.get_popularity()),
  INSHI_SIGNAL(item_item, "two-hop × users", kNothing, 0, 0.3f * neighbors.relative_two_hop * pair.get_popularity()),
  INSHI_SIGNAL(item_item, "item-item × user's items", kNothing, 0, 0.3f * neighbors.relative_item_item * user.item_count),
  INSHI_SIGNAL(item_item, "two-hop × user's items", kNothing, 0, 0.3f * neighbors.relative_two_hop * user.item_count),
  INSHI_SIGNAL(item_item, "item-item × seen", kRepeats, 0, neighbors.relative_item_item * own.is_seen),

  INSHI_SIGNAL(transitions, "from last basket", kOrder, 0.5, 3 * neighbors.last_transition),
  INSHI_SIGNAL(transitions, "from recent baskets", kOrder, 0.2, neighbors.relative_recent_transition),
  INSHI_SIGNAL(transitions, "from recent baskets × seen", kRepeats | kOrder, 0, neighbors.relative_recent_transition * own.is_seen),

  INSHI_SIGNAL(factors, "factor score", kNothing, 0.3, factors.norm * factors.mean_cosine),
  INSHI_SIGNAL(factors, "factor bias", kNothing, 0.3, factors.bias),
  INSHI_SIGNAL(factors, "factor norm", kNothing, 0, 0.5f * factors.norm),
  INSHI_SIGNAL(factors, "mean cosine", kNothing, 0, 5 * factors.mean_cosine),
  INSHI_SIGNAL(factors, "recent cosine", kOrder, 0, 5 * factors.recent_cosine),
  INSHI_SIGNAL(factors, "maximum cosine", kNothing, 0, 5 * factors.max_cosine),
  INSHI_SIGNAL(factors, "density", kNothing, 0, factors.broad_density),
  INSHI_SIGNAL(factors, "density of rare items", kNothing, 0, factors.rare_density),
  INSHI_SIGNAL(factors, "density of recent items", kOrder, 0, factors.recent_density),
  INSHI_SIGNAL(factors, "mean cosine × users", kNothing, 0, factors.mean_cosine * pair.get_popularity()),
  INSHI_SIGNAL(factors, "density of rare items × users", kNothing, 0, 0.2f * factors.rare_density * pair.get_popularity()),
  INSHI_SIGNAL(factors, "mean cosine × user's items", kNothing, 0, factors.mean_cosine * user.item_count),
  INSHI_SIGNAL(factors, "density of rare items × user's items", kNothing, 0, 0.2f * factors.rare_density * user.item_count),
  INSHI_SIGNAL(factors, "mean cosine × seen", kRepeats, 0, 5 * factors.mean_cosine * own.is_seen),
};
#undef INSHI_SIGNAL
// clang-format on

inline constexpr std::size_t kSignalCount = kSignals.size();
using SignalRow = std::array<float, kSignalCount>;

consteval std::size_t find_signal(std::string_view name) {
  return std::ranges::find(kSignals, name, &Signal::name) - kSignals.begin();
}

double compute_blend_score(const SignalRow& row, std::span<const float> coefs);

}  // namespace inshi::retrieval
