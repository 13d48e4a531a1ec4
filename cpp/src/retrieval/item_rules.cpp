#include "retrieval/item_rules.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"

namespace inshi::retrieval {
namespace {

/// Sums of offsets and scores stay far below the largest float.
constexpr double kMaxScoreOffset = 1e30;

void check_score_offset(const char* name, double offset) {
  require(std::abs(offset) <= kMaxScoreOffset, name, " must be a number from ", -kMaxScoreOffset,
          " to ", kMaxScoreOffset, ", got ", offset);
}

}  // namespace

void check_items(std::span<const std::int32_t> items, std::int32_t item_count) {
  for (const std::int32_t item : items) {
    require(item >= kUnknownEntity && item < item_count, "item ", item, " is outside 0 to ",
            item_count - 1);
  }
}

void ResolvedRules::assign(std::int32_t item_count, const ItemRules& rules,
                           const ResolvedRules* base) {
  arrays_ = base ? base->arrays_ : ItemArrays();
  arrays_.check(item_count);
  if (rules.allowed || !rules.blocked.empty()) assign_eligibility(item_count, rules);
  if (!rules.boosted_items.empty() || rules.popularity_penalty != 0)
    assign_score_offsets(item_count, rules);
  if (rules.max_per_group || !rules.grouped_items.empty()) assign_group_cap(item_count, rules);
}

void ResolvedRules::assign_eligibility(std::int32_t item_count, const ItemRules& rules) {
  if (rules.allowed) {
    check_items(*rules.allowed, item_count);
    is_eligible_.assign(item_count, 0);
    for (const std::int32_t item : *rules.allowed) {
      if (item != kUnknownEntity) is_eligible_[item] = arrays_.permits(item);
    }
  } else if (arrays_.is_eligible.empty()) {
    is_eligible_.assign(item_count, 1);
  } else {
    is_eligible_.assign(arrays_.is_eligible.begin(), arrays_.is_eligible.end());
  }
  check_items(rules.blocked, item_count);
  for (const std::int32_t item : rules.blocked) {
    if (item != kUnknownEntity) is_eligible_[item] = 0;
  }
  arrays_.is_eligible = is_eligible_;
}

void ResolvedRules::assign_score_offsets(std::int32_t item_count, const ItemRules& rules) {
  require(rules.boosts.size() == rules.boosted_items.size(), "there are ", rules.boosts.size(),
          " boosts for ", rules.boosted_items.size(), " items");
  check_items(rules.boosted_items, item_count);
  score_offsets_.assign(arrays_.score_offsets.begin(), arrays_.score_offsets.end());
  score_offsets_.resize(item_count);
  for (std::size_t i = 0; i < rules.boosts.size(); ++i) {
    check_score_offset("a boost", rules.boosts[i]);
    if (rules.boosted_items[i] != kUnknownEntity)
      score_offsets_[rules.boosted_items[i]] += float(rules.boosts[i]);
  }
  if (rules.popularity_penalty != 0) {
    check_score_offset("popularity_penalty", rules.popularity_penalty);
    require(std::ssize(rules.log_popularity) == item_count, "log_popularity has ",
            rules.log_popularity.size(), " values for ", item_count, " items");
    const auto penalty = float(rules.popularity_penalty);
    for (std::int32_t item = 0; item < item_count; ++item)
      score_offsets_[item] -= penalty * rules.log_popularity[item];
  }
  arrays_.score_offsets = score_offsets_;
}

void ResolvedRules::assign_group_cap(std::int32_t item_count, const ItemRules& rules) {
  require(arrays_.group_cap.groups.empty(),
          "the prepared rules already have groups and max_per_group: pass them only once");
  require(rules.max_per_group.has_value(), "groups needs max_per_group");
  const int max_per_group = *rules.max_per_group;
  require(max_per_group > 0, "max_per_group must be at least 1, got ", max_per_group);
  require(rules.groups.size() == rules.grouped_items.size(), "there are ", rules.groups.size(),
          " groups for ", rules.grouped_items.size(), " items");
  check_items(rules.grouped_items, item_count);
  groups_.assign(item_count, GroupCap::kNoGroup);
  std::int32_t group_count = 0;
  for (std::size_t i = 0; i < rules.groups.size(); ++i) {
    const std::int32_t item = rules.grouped_items[i];
    const std::int32_t group = rules.groups[i];
    if (item == kUnknownEntity || group < 0) continue;
    require(groups_[item] == GroupCap::kNoGroup || groups_[item] == group, "groups: row ", i,
            " gives its item a second group, but an item may have only one");
    groups_[item] = group;
    group_count = std::max(group_count, group + 1);
  }

  group_sizes_.assign(group_count, 0);
  std::int64_t max_total = 0;
  for (std::int32_t item = 0; item < item_count; ++item) {
    if (!arrays_.permits(item)) continue;
    const std::int32_t group = groups_[item];
    max_total += group == GroupCap::kNoGroup || ++group_sizes_[group] <= max_per_group;
  }
  arrays_.group_cap = {groups_, max_per_group, max_total};
}

}  // namespace inshi::retrieval
