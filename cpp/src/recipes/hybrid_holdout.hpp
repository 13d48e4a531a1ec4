// Splits users' events for the hybrid recommender's regression.
#pragma once

#include <vector>

#include "inshi/event_sequences.hpp"

namespace inshi::recipes {

struct EventPattern {
  bool is_ordered;   ///< whether enough users have several baskets to learn from their order
  bool has_repeats;  ///< see `HybridOptions::repeats`
};

/// Throws std::invalid_argument unless there is an event, and every item is below `item_count`.
EventPattern detect_event_pattern(const EventSequences& sequences, std::int32_t item_count);

struct HybridHoldout {
  struct User {
    std::int32_t index;
    std::span<const std::int32_t> items;  ///< held out; a view of `training.items`
  };

  EventSequences training;
  /// A random sample, of bounded size, of the users who have both kinds of events.
  std::vector<User> users;
};

/// Holds out each user's last basket, and any others that fit within a tenth of their events.
HybridHoldout hold_out_latest_events(const EventSequences& sequences, std::uint64_t seed);

/// Holds out a random fifth of the events of some users. With `pattern.has_repeats`, a held-out
/// item may also be among its user's training events.
HybridHoldout hold_out_random_events(const EventSequences& sequences, EventPattern pattern,
                                     std::uint64_t seed);

}  // namespace inshi::recipes
