// Converts the ids of a `Filter` to the indices that a `Scorer` takes.
#pragma once

#include "inference/entity_index.hpp"
#include "retrieval/popularity_scorer.hpp"

namespace inshi::inference {

/// What `PreparedRules` points to.
struct RuleSet {
  std::shared_ptr<const void> model_token;
  retrieval::ResolvedRules rules;
};

/// One thread's working memory. It only grows.
struct FilterBuffers {
  std::vector<std::int32_t> allowed;
  std::vector<std::int32_t> blocked;
  std::vector<std::int32_t> grouped_items;
  std::vector<std::int32_t> groups;
  std::vector<std::int32_t> boosted_items;
  std::vector<double> boosts;
  retrieval::ListBuffer allowed_by_row;
  retrieval::ListBuffer blocked_by_row;
  retrieval::ResolvedRules rules;
};

class FilterResolver {
 public:
  /// Both must outlive it.
  FilterResolver(const EntityIndex& items, const retrieval::PopularityScorer& popularity)
      : items_(items), popularity_(popularity) {}

  PreparedRules prepare_rules(const Filter& filter) const;
  /// Returns a view of `buffers` and of `filter.rules`, without any seen items.
  retrieval::ItemFilter resolve(const Filter& filter, std::size_t row_count,
                                FilterBuffers& buffers) const;

 private:
  retrieval::ItemRules index_rules(const Filter& filter, FilterBuffers& buffers) const;
  void index_groups(std::span<const ItemGroup> groups, FilterBuffers& buffers) const;
  std::span<const std::int32_t> index_items(std::span<const Value> ids,
                                            std::vector<std::int32_t>& indices) const;
  retrieval::QueryLists index_lists(std::string_view name, ValueLists lists, std::size_t row_count,
                                    retrieval::ListBuffer& buffer) const;

  const EntityIndex& items_;
  const retrieval::PopularityScorer& popularity_;
  /// Identifies the model. An address would not, since the next model may reuse it.
  std::shared_ptr<const void> model_token_ = std::make_shared<char>();
};

}  // namespace inshi::inference
