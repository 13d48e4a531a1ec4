// Each user's events in order of time, grouped into baskets.
#pragma once

#include <cstdint>
#include <span>

#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"

namespace inshi {

/// The basket id of an event that has none. A user's such events of one time form a basket.
inline constexpr std::int32_t kNoBasketId = -1;

/// A view of one user's events. Without times they are all one basket, which may repeat an item.
struct EventSequence {
  std::int64_t size() const { return std::ssize(items); }
  /// The index of the first event of the basket that `event` is in. It is linear in their distance.
  std::int64_t find_basket_start(std::int64_t event) const;
  /// The first `count` events.
  EventSequence get_prefix(std::int64_t count) const;

  std::span<const std::int32_t> items = {};
  std::span<const double> times = {};             ///< of each event's basket, ascending; or empty
  std::span<const std::int32_t> basket_ids = {};  ///< or empty
};

/// User u has the events from `starts[u]` to before `stops[u]`. The arrays may have other events,
/// so that a sequence can be replaced by appending to them.
struct EventSequences {
  std::int32_t size() const { return std::int32_t(starts.size()); }
  /// Throws std::invalid_argument if the sequence is not within the arrays.
  EventSequence operator[](std::int32_t user) const;

  Buffer<std::int64_t> starts = {};
  Buffer<std::int64_t> stops = {};
  Buffer<std::int32_t> items = {};
  Buffer<double> times = {};             ///< or empty
  Buffer<std::int32_t> basket_ids = {};  ///< or empty
};

/// Events as parallel arrays, in any order.
struct TimedEvents {
  std::span<const std::int32_t> users;
  std::span<const std::int32_t> items;
  std::span<const double> times = {};             ///< finite; or empty
  std::span<const std::int32_t> basket_ids = {};  ///< or empty; they need `times`
};

/// Returns a sequence for each user from 0 to `user_count` − 1, with no unused events between them.
/// A basket has the time of its last event, and each of its items once. The result does not depend
/// on the order of `events`.
EventSequences group_into_sequences(const TimedEvents& events, std::int32_t user_count,
                                    const Execution& execution = {});

}  // namespace inshi
