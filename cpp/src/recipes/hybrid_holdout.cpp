#include "recipes/hybrid_holdout.hpp"

#include <algorithm>
#include <numeric>

#include "inshi/hybrid.hpp"
#include "runtime/errors.hpp"
#include "runtime/random.hpp"

namespace inshi::recipes {
namespace {

/// More users or events than these would not improve a regression of a few dozen coefficients.
constexpr std::size_t kMaxHeldOutUsers = 16'000;
constexpr std::int64_t kMaxHeldOutEvents = 40'000;
/// With times, random events only adjust the blend, and the components' first fit has to do
/// without.
constexpr std::int64_t kMaxRandomEventsWithTimes = 10'000;
/// The most events of a user that are held out, unless the last basket has more.
constexpr std::int64_t kMaxEventsPerUser = 12;

template <class T>
Buffer<T> copy_buffer(const Buffer<T>& buffer) {
  return buffer.copy_resized(buffer.size());
}

/// Returns the number of events before the held-out ones. It is 0 if there is one basket.
std::int64_t split_by_time(const EventSequence& events) {
  const std::int64_t min_count = events.size() - std::min(events.size() / 10, kMaxEventsPerUser);
  std::int64_t count = events.find_basket_start(events.size() - 1);
  while (count > 0 && events.find_basket_start(count - 1) >= min_count)
    count = events.find_basket_start(count - 1);
  return count;
}

/// Moves random events of `user` to the end of the user's range, and returns the number of the
/// others, which keep their order. With `splits_repeats`, one item may be on both sides.
std::int64_t split_at_random(const EventSequences& sequences, std::int32_t user,
                             bool splits_repeats, runtime::Random random) {
  const std::int64_t start = sequences.starts[user];
  const std::int64_t stop = sequences.stops[user];
  const double fraction = std::min(0.2, double(kMaxEventsPerUser) / double(stop - start));
  const std::uint64_t key = random.next_bits();
  std::int64_t boundary = start;
  for (std::int64_t event = start; event < stop; ++event) {
    runtime::Random item_random(key, runtime::RandomStream::holdout, sequences.items[event]);
    if ((splits_repeats ? random : item_random).uniform() <= fraction) continue;
    const auto move_to_boundary = [&](const auto& column) {
      if (!column.empty()) std::swap(column[event], column[boundary]);
    };
    move_to_boundary(sequences.items);
    move_to_boundary(sequences.times);
    move_to_boundary(sequences.basket_ids);
    ++boundary;
  }
  return boundary - start;
}

/// The users who have at least two events, in random order.
std::vector<std::int32_t> shuffle_users(const EventSequences& sequences, std::uint64_t seed) {
  std::vector<std::int32_t> users(sequences.size());
  std::iota(users.begin(), users.end(), 0);
  runtime::Random(seed, runtime::RandomStream::order).shuffle(std::span(users));
  std::erase_if(users, [&](std::int32_t user) { return sequences[user].size() < 2; });
  return users;
}

class HoldoutBuilder {
 public:
  HoldoutBuilder(const EventSequences& sequences, std::int64_t max_event_count)
      : holdout{sequences, {}}, max_event_count_(max_event_count) {
    holdout.training.stops = copy_buffer(sequences.stops);
  }

  bool is_sample_full() const {
    return holdout.users.size() == kMaxHeldOutUsers || event_count_ >= max_event_count_;
  }

  /// Holds out all but the first `training_count` events, unless that leaves a side empty.
  void split_user(std::int32_t user, std::int64_t training_count) {
    const EventSequence events = holdout.training[user];
    if (training_count == 0 || training_count == events.size()) return;
    holdout.training.stops[user] = holdout.training.starts[user] + training_count;
    if (is_sample_full()) return;
    holdout.users.push_back({user, events.items.subspan(training_count)});
    event_count_ += std::min(events.size() - training_count, kMaxEventsPerUser);
  }

  HybridHoldout holdout;

 private:
  std::int64_t max_event_count_;
  std::int64_t event_count_ = 0;
};

}  // namespace

EventPattern detect_event_pattern(const EventSequences& sequences, std::int32_t item_count) {
  std::int64_t event_count = 0;
  std::int64_t pair_count = 0;
  std::int64_t copy_count = 0;  // the greatest common divisor of the pairs' event counts
  std::int64_t multi_event_users = 0;
  std::int64_t multi_basket_users = 0;
  std::vector<std::int64_t> counts(item_count);
  for (std::int32_t user = 0; user < sequences.size(); ++user) {
    const EventSequence events = sequences[user];
    for (const std::int32_t item : events.items) {
      require(item >= 0 && item < item_count, "user ", user, " has item ", item,
              ", which is outside 0 to ", item_count - 1);
      pair_count += counts[item]++ == 0;
    }
    for (const std::int32_t item : events.items)
      copy_count = std::gcd(copy_count, std::exchange(counts[item], 0));
    event_count += events.size();
    if (events.size() < 2) continue;
    ++multi_event_users;
    multi_basket_users += events.find_basket_start(events.size() - 1) > 0;
  }
  require(event_count > 0, "there are no events to learn from");
  // With no times, rows that were all read twice would look like repeats.
  if (sequences.times.empty()) event_count /= copy_count;
  return {.is_ordered = multi_basket_users > multi_event_users / 10,
          .has_repeats = 1 - double(pair_count) / double(event_count) >= kMinRepeatFraction};
}

HybridHoldout hold_out_latest_events(const EventSequences& sequences, std::uint64_t seed) {
  HoldoutBuilder builder(sequences, kMaxHeldOutEvents);
  // Every user's latest events are held out, even beyond the sample. Otherwise the others' would
  // reveal what was popular at the time of the sample's, which no model in use can know.
  for (const std::int32_t user : shuffle_users(sequences, seed))
    builder.split_user(user, split_by_time(sequences[user]));
  return std::move(builder.holdout);
}

HybridHoldout hold_out_random_events(const EventSequences& sequences, EventPattern pattern,
                                     std::uint64_t seed) {
  const EventSequences copy = {sequences.starts, sequences.stops, copy_buffer(sequences.items),
                               copy_buffer(sequences.times), copy_buffer(sequences.basket_ids)};
  HoldoutBuilder builder(copy, pattern.is_ordered ? kMaxRandomEventsWithTimes : kMaxHeldOutEvents);
  for (const std::int32_t user : shuffle_users(sequences, seed)) {
    if (builder.is_sample_full()) break;
    const runtime::Random random(seed, runtime::RandomStream::holdout, user);
    builder.split_user(user, split_at_random(copy, user, pattern.has_repeats, random));
  }
  return std::move(builder.holdout);
}

}  // namespace inshi::recipes
