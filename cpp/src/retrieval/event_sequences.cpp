#include "inshi/event_sequences.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "runtime/errors.hpp"
#include "runtime/parallel.hpp"

namespace inshi {
namespace {

/// The order of the fields is that of a sequence.
struct BasketEvent {
  double time;
  std::int32_t basket_id;
  std::int32_t item;

  auto operator<=>(const BasketEvent&) const = default;
};

void check_timed_events(const TimedEvents& events, std::int32_t user_count) {
  const std::size_t count = events.users.size();
  require(events.items.size() == count && (events.times.empty() || events.times.size() == count) &&
              (events.basket_ids.empty() || events.basket_ids.size() == events.times.size()),
          "there are ", count, " users, ", events.items.size(), " items, ", events.times.size(),
          " times and ", events.basket_ids.size(), " basket ids, expected one for each event");
  for (std::size_t event = 0; event < count; ++event) {
    require(events.users[event] >= 0 && events.users[event] < user_count, "event ", event,
            " has user ", events.users[event], ", which is outside 0 to ", user_count - 1);
    require(events.times.empty() || std::isfinite(events.times[event]), "the time of event ", event,
            " is not finite");
  }
}

/// Gives each event that has a basket id the latest time of that id.
void assign_basket_end_times(std::span<BasketEvent> events) {
  std::ranges::sort(events, {},
                    [](BasketEvent event) { return std::pair(event.basket_id, -event.time); });
  for (std::size_t i = 1; i < events.size(); ++i) {
    if (events[i].basket_id != kNoBasketId && events[i].basket_id == events[i - 1].basket_id)
      events[i].time = events[i - 1].time;
  }
}

}  // namespace

std::int64_t EventSequence::find_basket_start(std::int64_t event) const {
  if (times.empty()) return 0;
  while (event > 0 && times[event - 1] == times[event] &&
         (basket_ids.empty() || basket_ids[event - 1] == basket_ids[event])) {
    --event;
  }
  return event;
}

EventSequence EventSequence::get_prefix(std::int64_t count) const {
  return {items.first(count), times.first(times.empty() ? 0 : count),
          basket_ids.first(basket_ids.empty() ? 0 : count)};
}

EventSequence EventSequences::operator[](std::int32_t user) const {
  require(user >= 0 && user < size() && stops.size() == starts.size(), "user ", user,
          " is outside the ", size(), " starts or the ", stops.size(), " stops of the sequences");
  const std::int64_t start = starts[user];
  const std::int64_t stop = stops[user];
  const auto slice = [&]<class T>(const Buffer<T>& array) -> std::span<const T> {
    require(0 <= start && start <= stop && stop <= std::ssize(array), "the sequence of user ", user,
            " is from ", start, " to ", stop, ", but there are ", array.size(), " events");
    return array.subspan(start, stop - start);
  };
  EventSequence sequence = {slice(items)};
  if (!times.empty()) sequence.times = slice(times);
  if (!basket_ids.empty()) sequence.basket_ids = slice(basket_ids);
  return sequence;
}

EventSequences group_into_sequences(const TimedEvents& events, std::int32_t user_count,
                                    const Execution& execution) {
  constexpr std::int64_t kUsersPerTask = 256;
  check_timed_events(events, user_count);
  const bool has_times = !events.times.empty();
  const bool has_basket_ids = !events.basket_ids.empty();

  std::vector<std::int64_t> offsets(user_count + 1);
  for (const std::int32_t user : events.users) ++offsets[user];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const Buffer<BasketEvent> grouped(events.users.size());
  for (std::int64_t i = std::ssize(grouped) - 1; i >= 0; --i) {
    grouped[--offsets[events.users[i]]] = {has_times ? events.times[i] : 0,
                                           has_basket_ids ? events.basket_ids[i] : kNoBasketId,
                                           events.items[i]};
  }

  std::vector<std::span<BasketEvent>> sorted(user_count);
  parallel_ranges(execution, user_count, kUsersPerTask, [&](Range users, const Worker&) {
    for (std::int64_t user = users.first; user < users.last; ++user) {
      const auto sequence = grouped.subspan(offsets[user], offsets[user + 1] - offsets[user]);
      if (has_basket_ids) assign_basket_end_times(sequence);
      std::ranges::sort(sequence);
      const std::size_t duplicate_count = has_times ? std::ranges::unique(sequence).size() : 0;
      sorted[user] = sequence.first(sequence.size() - duplicate_count);
    }
  });

  std::size_t count = 0;
  for (const auto sequence : sorted) count += sequence.size();
  const EventSequences sequences = {Buffer<std::int64_t>(user_count),
                                    Buffer<std::int64_t>(user_count), Buffer<std::int32_t>(count),
                                    Buffer<double>(has_times ? count : 0),
                                    Buffer<std::int32_t>(has_basket_ids ? count : 0)};
  std::int64_t index = 0;
  for (std::int32_t user = 0; user < user_count; ++user) {
    sequences.starts[user] = index;
    for (const BasketEvent& event : sorted[user]) {
      if (has_times) sequences.times[index] = event.time;
      if (has_basket_ids) sequences.basket_ids[index] = event.basket_id;
      sequences.items[index++] = event.item;
    }
    sequences.stops[user] = index;
  }
  return sequences;
}

}  // namespace inshi
