// The scorer of the hybrid recommender: score(user, item) = Σ coefficient × signal(user, item).
//
// A pair's score is exact, and a search returns the same number. But a search scores only the
// items of `CandidateFinder`, so it may miss one that no single component ranks highly.
#pragma once

#include "inshi/event_sequences.hpp"
#include "retrieval/hybrid_table.hpp"

namespace inshi::retrieval {

/// An unknown user is scored as one with no events, and an unknown item likewise.
class HybridScorer final : public Scorer {
 public:
  struct Explanation {
    ComponentArray<double> terms = {};  ///< they sum to the score
    std::vector<std::int32_t> items;    ///< the user's
    std::vector<double> products;  ///< what each of `items` adds to the item-item model's score
  };

  /// `table` must outlive the scorer. `users` is absent for a model without histories.
  HybridScorer(const HybridTable& table, std::optional<EventSequences> users);

  /// Writes every item's score to `scores`, which is [queries][items].
  void score_all_items(const Queries& queries, std::span<double> scores,
                       const Execution& execution) const;
  Explanation explain(std::int32_t user, std::int32_t item) const;

  std::int32_t get_item_count() const override { return table_.size(); }
  void score_pairs(const Queries& queries, std::span<const std::int32_t> items,
                   std::span<double> scores, const Execution& execution) const override;
  void score_candidates(const Queries& queries, std::int64_t query,
                        std::span<const std::int32_t> items,
                        std::span<double> scores) const override;
  void search(const Queries& queries, const ResolvedFilter& filter, int n, TopItemsView output,
              SearchWorkspace& workspace, const Execution& execution) const override;
  void prepare_pairs(const Queries& queries, std::span<const std::int32_t> items) const override;
  void prepare_search(const Queries& queries) const override;

 private:
  EventSequence get_events(const Queries& queries, std::int32_t user) const;
  void score_items(const EventSequence& events, std::span<const std::int32_t> items,
                   std::span<double> scores) const;
  /// Lists the eligible items that a search scores for every user, and returns the filter for the
  /// components' candidates, which excludes those.
  ItemArrays list_mandatory_items(const ItemArrays& arrays, SearchWorkspace& workspace) const;
  void search_batch(const Queries& queries, Range batch, const ResolvedFilter& filter,
                    const ItemArrays& component_arrays,
                    std::span<const std::int32_t> mandatory_items, int n,
                    TopItemsView output) const;

  const HybridTable& table_;
  std::optional<EventSequences> users_;
};

}  // namespace inshi::retrieval
