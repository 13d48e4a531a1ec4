// The user-item interaction matrix: the distinct items of each user, with a value for each.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "inshi/buffer.hpp"
#include "inshi/execution.hpp"

namespace inshi {

/// A view of one user's items, ascending.
struct InteractionList {
  std::span<const std::int32_t> items = {};
  std::span<const float> values = {};  ///< empty if all are 1
};

/// Lists in compressed sparse row form: list i is items[offsets[i] .. offsets[i + 1]], ascending.
struct InteractionLists {
  Buffer<std::int64_t> offsets = {};  ///< [lists + 1]
  Buffer<std::int32_t> items = {};    ///< [entries]
  Buffer<float> values = {};          ///< [entries], or empty if all are 1

  std::int64_t size() const { return offsets.empty() ? 0 : std::ssize(offsets) - 1; }
  std::span<const std::int32_t> operator[](std::int64_t list) const {
    return items.subspan(offsets[list], offsets[list + 1] - offsets[list]);
  }
  InteractionList get_list(std::int64_t list) const {
    const auto list_items = (*this)[list];
    if (values.empty()) return {list_items};
    return {list_items, values.subspan(offsets[list], list_items.size())};
  }
  float get_value(std::int64_t entry) const { return values.empty() ? 1 : values[entry]; }

  /// Throws std::invalid_argument unless the arrays are consistent, each list strictly ascends,
  /// every item is below `item_count`, and every value is finite.
  void check(std::int64_t item_count) const;
};

/// Events as parallel arrays of indices, in any order.
struct InteractionEvents {
  std::span<const std::int32_t> users;
  std::span<const std::int32_t> items;
  std::span<const float> values = {};  ///< empty if all are 1
};

/// How the values of a repeated (user, item) pair are reduced to one.
enum class DuplicatePolicy { add, average };

/// Returns a list for each user from 0 to `user_count` − 1.
InteractionLists group_by_user(const InteractionEvents& events, std::int64_t user_count,
                               DuplicatePolicy policy, const Execution& execution = {});

/// Interactions that can be modified in time proportional to the lists that change.
class InteractionStore {
 public:
  InteractionStore(InteractionLists lists, DuplicatePolicy policy)
      : initial_lists_(std::move(lists)), policy_(policy) {}

  /// A user with no events, or −1, has an empty list. It is valid until the store changes.
  InteractionList find_list(std::int32_t user) const;
  /// Returns a copy of the users' lists.
  InteractionLists gather(std::span<const std::int32_t> users) const;

  /// Returns, for each item, the fraction of the first `user_count` users who interacted with it.
  Buffer<double> compute_popularity(std::int32_t user_count, std::int32_t item_count) const;

  /// Merges `lists[i]` into the list of `users[i]`. With `DuplicatePolicy::average`, a stored value
  /// and a new one have equal weight.
  void add(std::span<const std::int32_t> users, const InteractionLists& lists);
  void clear(std::span<const std::int32_t> users);

 private:
  struct ModifiedList {
    std::vector<std::int32_t> items;
    std::vector<float> values;  ///< empty if all are 1
  };

  InteractionLists initial_lists_;
  /// By user. Each replaces that user's initial list, which may be in a mapped file.
  std::unordered_map<std::int32_t, ModifiedList> modified_lists_;
  DuplicatePolicy policy_;
};

}  // namespace inshi
