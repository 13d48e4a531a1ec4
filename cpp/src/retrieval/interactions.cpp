#include "inshi/interactions.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "runtime/counting_sort.hpp"
#include "runtime/errors.hpp"
#include "runtime/parallel.hpp"

namespace inshi {
namespace {

constexpr std::int64_t kUsersPerTask = 64;

struct ListEntry {
  std::int32_t item;
  float value;
};

bool has_nonunit_value(std::span<const ListEntry> entries) {
  return std::ranges::any_of(entries, [](ListEntry entry) { return entry.value != 1; });
}

/// Sorts `entries` by item and reduces duplicates in place. Returns the number of distinct items.
std::int64_t merge_duplicates(std::span<ListEntry> entries, DuplicatePolicy policy) {
  if (!std::ranges::is_sorted(entries, {}, &ListEntry::item)) {
    std::ranges::sort(entries, {}, &ListEntry::item);
  }
  std::int64_t distinct_count = 0;
  for (auto first = entries.begin(), last = first; first != entries.end(); first = last) {
    double sum = 0;
    for (; last != entries.end() && last->item == first->item; ++last) sum += last->value;
    const double value = policy == DuplicatePolicy::add ? sum : sum / double(last - first);
    entries[distinct_count++] = {first->item, float(value)};
  }
  return distinct_count;
}

/// On entry `lists.offsets[i + 1]` is the length of list i. Turns the lengths into offsets.
void allocate_entries(InteractionLists& lists, bool has_values) {
  std::partial_sum(lists.offsets.begin(), lists.offsets.end(), lists.offsets.begin());
  lists.items = Buffer<std::int32_t>(lists.offsets.back());
  if (has_values) lists.values = Buffer<float>(lists.offsets.back());
}

}  // namespace

void InteractionLists::check(std::int64_t item_count) const {
  require(!offsets.empty() && offsets[0] == 0 && std::ranges::is_sorted(offsets) &&
              offsets.back() == std::ssize(items),
          "the offsets of the interaction lists must ascend from 0 to the number of entries, ",
          items.size());
  require(values.empty() || values.size() == items.size(), "the interaction lists have ",
          items.size(), " entries but ", values.size(), " values");
  for (std::int64_t index = 0; index < size(); ++index) {
    const auto list = (*this)[index];
    require(list.empty() || (list.front() >= 0 && list.back() < item_count &&
                             std::ranges::adjacent_find(list, std::greater_equal()) == list.end()),
            "interaction list ", index, " is not strictly ascending, or has an item outside 0 to ",
            item_count - 1);
  }
  require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
          "an interaction value is not finite");
}

InteractionLists group_by_user(const InteractionEvents& events, std::int64_t user_count,
                               DuplicatePolicy policy, const Execution& execution) {
  const std::size_t event_count = events.users.size();
  require(events.items.size() == event_count &&
              (events.values.empty() || events.values.size() == event_count),
          "the events have ", event_count, " users, ", events.items.size(), " items and ",
          events.values.size(), " values");

  runtime::CountingSort sort(
      {std::int64_t(event_count), user_count, std::int64_t(event_count)}, execution,
      [&](Range range, const Worker&, std::span<std::int64_t> counts) {
        for (const std::int32_t user : events.users.subspan(range.first, range.size())) {
          require(user >= 0 && user < user_count, "user ", user, " is outside 0 to ",
                  user_count - 1);
          ++counts[user];
        }
      });
  const Buffer<ListEntry> entries(event_count);
  sort.scatter([&](Range range, const Worker&, std::span<std::int64_t> cursors) {
    for (std::int64_t event = range.first; event < range.last; ++event) {
      const float value = events.values.empty() ? 1 : events.values[event];
      entries[cursors[events.users[event]]++] = {events.items[event], value};
    }
  });

  const Buffer<std::int64_t>& starts = sort.offsets();
  InteractionLists lists = {Buffer<std::int64_t>(user_count + 1)};
  std::atomic<bool> has_values = false;
  parallel_ranges(execution, user_count, kUsersPerTask, [&](Range range, const Worker&) {
    for (std::int64_t user = range.first; user < range.last; ++user) {
      const auto list = entries.subspan(starts[user], starts[user + 1] - starts[user]);
      lists.offsets[user + 1] = merge_duplicates(list, policy);
      if (!has_values && has_nonunit_value(list.first(lists.offsets[user + 1]))) has_values = true;
    }
  });
  allocate_entries(lists, has_values);
  parallel_ranges(execution, user_count, kUsersPerTask, [&](Range range, const Worker&) {
    for (std::int64_t user = range.first; user < range.last; ++user) {
      const ListEntry* entry = entries.data() + starts[user];
      for (std::int64_t i = lists.offsets[user]; i < lists.offsets[user + 1]; ++i, ++entry) {
        lists.items[i] = entry->item;
        if (!lists.values.empty()) lists.values[i] = entry->value;
      }
    }
  });
  return lists;
}

InteractionList InteractionStore::find_list(std::int32_t user) const {
  if (const auto modified = modified_lists_.find(user); modified != modified_lists_.end()) {
    return {modified->second.items, modified->second.values};
  }
  if (user < 0 || user >= initial_lists_.size()) return {};
  return initial_lists_.get_list(user);
}

InteractionLists InteractionStore::gather(std::span<const std::int32_t> users) const {
  InteractionLists lists = {Buffer<std::int64_t>(users.size() + 1)};
  bool has_values = false;
  for (std::size_t i = 0; i < users.size(); ++i) {
    const InteractionList list = find_list(users[i]);
    lists.offsets[i + 1] = std::ssize(list.items);
    has_values |= !list.values.empty();
  }
  allocate_entries(lists, has_values);
  std::ranges::fill(lists.values, 1);
  for (std::size_t i = 0; i < users.size(); ++i) {
    const InteractionList list = find_list(users[i]);
    std::ranges::copy(list.items, lists.items.begin() + lists.offsets[i]);
    if (has_values) std::ranges::copy(list.values, lists.values.begin() + lists.offsets[i]);
  }
  return lists;
}

Buffer<double> InteractionStore::compute_popularity(std::int32_t user_count,
                                                    std::int32_t item_count) const {
  const Buffer<double> popularity(item_count);
  for (std::int32_t user = 0; user < user_count; ++user) {
    for (const std::int32_t item : find_list(user).items) {
      require(item >= 0 && item < item_count, "item ", item, " is outside 0 to ", item_count - 1);
      ++popularity[item];
    }
  }
  for (double& fraction : popularity) fraction /= user_count;
  return popularity;
}

void InteractionStore::clear(std::span<const std::int32_t> users) {
  for (const std::int32_t user : users) {
    if (user >= 0) modified_lists_[user] = {};
  }
}

void InteractionStore::add(std::span<const std::int32_t> users, const InteractionLists& lists) {
  lists.check(std::numeric_limits<std::int32_t>::max());
  require(lists.size() == std::ssize(users), "there are ", lists.size(), " lists for ",
          users.size(), " users");
  for (const std::int32_t user : users) require(user >= 0, "user ", user, " is negative");

  std::vector<ListEntry> entries;
  for (std::int64_t list = 0; list < lists.size(); ++list) {
    const InteractionList stored = find_list(users[list]);
    entries.clear();
    for (std::size_t i = 0; i < stored.items.size(); ++i) {
      entries.push_back({stored.items[i], stored.values.empty() ? 1 : stored.values[i]});
    }
    for (std::int64_t i = lists.offsets[list]; i < lists.offsets[list + 1]; ++i) {
      entries.push_back({lists.items[i], lists.get_value(i)});
    }
    std::ranges::inplace_merge(entries, entries.begin() + std::ssize(stored.items), {},
                               &ListEntry::item);
    entries.resize(merge_duplicates(entries, policy_));

    ModifiedList merged = {std::vector<std::int32_t>(entries.size()), {}};
    std::ranges::transform(entries, merged.items.begin(), &ListEntry::item);
    if (has_nonunit_value(entries)) {
      merged.values.resize(entries.size());
      std::ranges::transform(entries, merged.values.begin(), &ListEntry::value);
    }
    modified_lists_[users[list]] = std::move(merged);
  }
}

}  // namespace inshi
