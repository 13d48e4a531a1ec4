// The stored keys that every recommender has.
#pragma once

#include "recipes/indexed_events.hpp"

namespace inshi::recipes {

inline Json describe_lists(ModelWriter& writer, const InteractionLists& lists,
                           std::int32_t item_count, DuplicatePolicy policy) {
  return describe_object("Seen", {{"offsets", writer.add_array<std::int64_t>(lists.offsets)},
                                  {"items", writer.add_array<std::int32_t>(lists.items)},
                                  {"amounts", writer.add_array<float>(lists.values)},
                                  {"width", item_count},
                                  {"average", policy == DuplicatePolicy::average}});
}

/// Each user's distinct items, as the model stores them.
class StoredInteractions {
 public:
  StoredInteractions(const IndexedEvents& events, std::span<const float> values,
                     DuplicatePolicy policy, const Execution& execution)
      : lists_(events.group_events(values, policy, execution)),
        item_count_(events.items.size()),
        policy_(policy) {}

  const InteractionLists& get_lists() const { return lists_; }

  /// The users × items matrix.
  Matrix view_as_matrix() {
    if (lists_.values.empty()) ones_.assign(lists_.items.size(), 1);
    const FloatSpan values = lists_.values.empty() ? FloatSpan(ones_) : FloatSpan(lists_.values);
    return Matrix::sparse(item_count_, lists_.offsets, lists_.items, values);
  }

  Json describe(ModelWriter& writer) const {
    return describe_lists(writer, lists_, item_count_, policy_);
  }

 private:
  InteractionLists lists_;
  std::int32_t item_count_;
  DuplicatePolicy policy_;
  std::vector<float> ones_;
};

/// The fields that every recommender has. `rating_options` is null except for a rating model.
inline void set_recommender_fields(ModelWriter& writer, const IndexedEvents& events,
                                   const StoredInteractions& interactions,
                                   const RatingOptions* rating_options = nullptr) {
  const auto describe_entities = [&](const EntityColumn& column) {
    if (!rating_options) return column.describe(writer, std::nullopt, /*are_all_known=*/false);
    return column.describe(writer, compute_mean_weights(*rating_options, column.count_events()),
                           /*are_all_known=*/rating_options->missing_as_zero);
  };
  writer.set_fields({{"user", "user"},
                     {"item", "item"},
                     {"users_", describe_entities(events.users)},
                     {"items_", describe_entities(events.items)},
                     {"seen_", interactions.describe(writer)},
                     {"popularity_", nullptr}});
}

}  // namespace inshi::recipes
