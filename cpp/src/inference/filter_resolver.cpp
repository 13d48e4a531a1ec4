#include "inference/filter_resolver.hpp"

#include <algorithm>
#include <map>

namespace inshi::inference {

PreparedRules FilterResolver::prepare_rules(const Filter& filter) const {
  require(!filter.exclude_seen && !filter.only_seen && !filter.allowed_by_row &&
              filter.blocked_by_row.empty() && !filter.rules,
          "exclude_seen, only_seen, allowed_by_row, blocked_by_row and rules cannot be prepared: "
          "pass them to each call");
  const auto rule_set = std::make_shared<RuleSet>();
  rule_set->model_token = model_token_;
  FilterBuffers buffers;
  rule_set->rules.assign(items_.size(), index_rules(filter, buffers));
  return rule_set;
}

retrieval::ItemFilter FilterResolver::resolve(const Filter& filter, std::size_t row_count,
                                              FilterBuffers& buffers) const {
  require(!filter.rules || filter.rules->model_token == model_token_,
          "the rules were prepared by another model: call prepare_rules on this one");
  buffers.rules.assign(items_.size(), index_rules(filter, buffers),
                       filter.rules ? &filter.rules->rules : nullptr);
  retrieval::ItemFilter result = {.arrays = buffers.rules.get_arrays()};
  if (filter.allowed_by_row) {
    result.allowed =
        index_lists("allowed_by_row", *filter.allowed_by_row, row_count, buffers.allowed_by_row);
  }
  if (!filter.blocked_by_row.empty()) {
    result.blocked =
        index_lists("blocked_by_row", filter.blocked_by_row, row_count, buffers.blocked_by_row);
  }
  return result;
}

retrieval::ItemRules FilterResolver::index_rules(const Filter& filter,
                                                 FilterBuffers& buffers) const {
  index_groups(filter.groups, buffers);
  buffers.boosted_items.clear();
  buffers.boosts.clear();
  for (const auto& [item, amount] : filter.boosts) {
    buffers.boosted_items.push_back(items_.find_index(item));
    buffers.boosts.push_back(amount);
  }
  retrieval::ItemRules rules = {.blocked = index_items(filter.blocked, buffers.blocked),
                                .grouped_items = buffers.grouped_items,
                                .groups = buffers.groups,
                                .max_per_group = filter.max_per_group,
                                .boosted_items = buffers.boosted_items,
                                .boosts = buffers.boosts,
                                .popularity_penalty = filter.popularity_penalty};
  if (filter.allowed) rules.allowed = index_items(*filter.allowed, buffers.allowed);
  if (filter.popularity_penalty != 0) rules.log_popularity = popularity_.get_log_popularity();
  return rules;
}

void FilterResolver::index_groups(std::span<const ItemGroup> groups, FilterBuffers& buffers) const {
  buffers.grouped_items.clear();
  buffers.groups.clear();
  if (groups.empty()) return;
  std::map<std::string, std::int32_t> group_indices = {{"", GroupCap::kNoGroup}};
  encoding::IdFormatter formatter;
  for (const auto& [item, group] : groups) {
    const auto entry = group_indices.try_emplace(std::string(formatter.format(group, "group")),
                                                 std::int32_t(group_indices.size()));
    buffers.grouped_items.push_back(items_.find_index(item));
    buffers.groups.push_back(entry.first->second);
  }
}

std::span<const std::int32_t> FilterResolver::index_items(
    std::span<const Value> ids, std::vector<std::int32_t>& indices) const {
  indices.resize(ids.size());
  std::ranges::transform(ids, indices.begin(),
                         [&](const Value& id) { return items_.find_index(id); });
  return indices;
}

retrieval::QueryLists FilterResolver::index_lists(std::string_view name, ValueLists lists,
                                                  std::size_t row_count,
                                                  retrieval::ListBuffer& buffer) const {
  require(lists.size() == row_count, name, " has ", lists.size(), " lists for ", row_count,
          " rows");
  buffer.clear();
  for (const std::span<const Value> ids : lists) {
    for (const Value& id : ids) {
      const std::int32_t item = items_.find_index(id);
      if (item != retrieval::kUnknownEntity) buffer.items.push_back(item);
    }
    const auto list = std::span(buffer.items).subspan(buffer.offsets.back());
    std::ranges::sort(list);
    buffer.items.resize(buffer.items.size() - std::ranges::unique(list).size());
    buffer.finish_list();
  }
  return buffer.get_view();
}

}  // namespace inshi::inference
