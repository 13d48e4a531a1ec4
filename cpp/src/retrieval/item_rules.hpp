// The business rules that apply to every query of a search, and their form as arrays over the
// items.
#pragma once

#include <optional>
#include <vector>

#include "inshi/inner_product_index.hpp"

namespace inshi::retrieval {

/// A user or an item that the model does not know. In a pair it gets the mean score of the known
/// ones. In a top-n search, a personalized scorer returns no items for it: see `FallbackScorer`.
inline constexpr std::int32_t kUnknownEntity = -1;

/// Items are indices. An entry whose item is `kUnknownEntity` is ignored.
struct ItemRules {
  std::optional<std::span<const std::int32_t>> allowed = {};
  std::span<const std::int32_t> blocked = {};
  std::span<const std::int32_t> grouped_items = {};
  /// The group of each of `grouped_items`, from 0, or `GroupCap::kNoGroup`. An item has only one.
  std::span<const std::int32_t> groups = {};
  std::optional<int> max_per_group = {};
  std::span<const std::int32_t> boosted_items = {};
  std::span<const double> boosts = {};  ///< added to the score of each of `boosted_items`
  double popularity_penalty = 0;
  /// [items], unless the penalty is 0. A score falls by this times the penalty.
  std::span<const float> log_popularity = {};
};

/// `ItemRules` as arrays, which any number of searches may share. Its memory only grows.
class ResolvedRules {
 public:
  ResolvedRules() = default;
  ResolvedRules(const ResolvedRules&) = delete;
  ResolvedRules& operator=(const ResolvedRules&) = delete;

  /// Replaces the rules with `rules` and those of any `base`, which must outlive this. Only one of
  /// the two may cap groups. An array that `rules` does not change is not copied.
  void assign(std::int32_t item_count, const ItemRules& rules, const ResolvedRules* base = nullptr);

  const ItemArrays& get_arrays() const { return arrays_; }

 private:
  void assign_eligibility(std::int32_t item_count, const ItemRules& rules);
  void assign_score_offsets(std::int32_t item_count, const ItemRules& rules);
  void assign_group_cap(std::int32_t item_count, const ItemRules& rules);

  ItemArrays arrays_;  ///< views of the vectors below, or of the base's
  std::vector<std::uint8_t> is_eligible_;
  std::vector<float> score_offsets_;
  std::vector<std::int32_t> groups_;
  std::vector<std::int32_t> group_sizes_;
};

/// Throws std::invalid_argument unless each of `items` is `kUnknownEntity` or below `item_count`.
void check_items(std::span<const std::int32_t> items, std::int32_t item_count);

}  // namespace inshi::retrieval
