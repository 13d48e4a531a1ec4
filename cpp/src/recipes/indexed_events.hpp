// Converts an `EventTable`'s raw ids to indices, as the Python recommenders do.
#pragma once

#include <vector>

#include "inshi/interactions.hpp"
#include "inshi/vocabulary.hpp"
#include "recipes/model_writer.hpp"

namespace inshi::recipes {

/// The distinct users or items, in the order of `argsort_ids`, and each event's index among them.
class EntityColumn {
 public:
  /// `role` is "user" or "item". If `values` is not empty, only events with a positive value
  /// contribute ids, and an event whose id is in none of those has a negative index.
  EntityColumn(const char* role, std::span<const Value> ids, std::span<const float> values);

  std::int32_t size() const { return vocabulary_.size(); }
  std::vector<std::int64_t> count_events() const;
  /// A shared block that gives each id its own feature.
  Block view_as_block() const;
  /// The stored `EntityIndex`. An id is unknown if it has no event, unless `are_all_known`.
  Json describe(ModelWriter& writer, const std::optional<std::vector<double>>& mean_weights,
                bool are_all_known) const;

  std::vector<std::int32_t> indices;  ///< [events]

 private:
  const char* role_;
  Vocabulary vocabulary_;
  bool is_non_string_ = true;
  // The identity matrix.
  std::vector<std::int32_t> sequence_;
  std::vector<float> ones_;
};

struct IndexedEvents {
  /// With `only_positive_ids`, an id is left out if none of its values is positive. Then
  /// `subtract_returns` must be called next.
  IndexedEvents(const EventTable& events, bool only_positive_ids);

  /// Subtracts each (user, item) pair's negative values from its positive ones, in proportion, and
  /// removes the events that are not left positive.
  void subtract_returns();
  /// Each user's distinct items. `event_values` is `values`, or empty to count each event as 1.
  InteractionLists group_events(std::span<const float> event_values, DuplicatePolicy policy,
                                const Execution& execution) const;

  EntityColumn users;
  EntityColumn items;
  std::span<const float> values;  ///< [events], or empty for ones
  std::vector<double> times;      ///< [events], if the caller sets them

 private:
  std::vector<float> net_values_;
};

}  // namespace inshi::recipes
