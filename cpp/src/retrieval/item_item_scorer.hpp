// The scorer of EASE and SLIM: score(user, item) = (x B)_item + bias_item, where x is the user's
// history. The score is linear in x, so the mean history gives an unknown user the mean score of
// the known ones.
#pragma once

#include <functional>

#include "retrieval/item_scores.hpp"
#include "retrieval/scorer.hpp"
#include "runtime/lazy.hpp"

namespace inshi::retrieval {

/// An item-item model's weights, with the caches that do not depend on its users.
class ItemTable {
 public:
  /// `status` has an entry for each item, which is 0 if it is unknown.
  ItemTable(ItemWeights weights, Buffer<std::uint8_t> status);

  std::int32_t size() const { return weights_.item_count(); }
  bool is_known(std::int32_t item) const { return status_[item] != 0; }
  /// The first call of either checks the weights, which may be in a mapped file.
  const ItemWeights& get_weights() const;
  /// The known items, by descending bias and then by ascending index.
  std::span<const std::int32_t> get_items_by_bias() const;

 private:
  ItemWeights weights_;
  Buffer<std::uint8_t> status_;
  runtime::Lazy<std::vector<std::int32_t>> items_by_bias_;
};

/// What a model stores about its users. Each is null if it has none.
struct UserStores {
  const InteractionStore* interactions = nullptr;
  const InteractionStore* dislikes = nullptr;
};

class ItemItemScorer final : public Scorer {
 public:
  using GetStores = std::function<UserStores()>;

  /// `items` must outlive the scorer.
  ItemItemScorer(const ItemTable& items, GetStores get_stores, std::int32_t user_count);

  /// Writes every item's score to `scores`, which is [queries][items].
  void score_all_items(const Queries& queries, std::span<float> scores,
                       const Execution& execution) const;

  std::int32_t get_item_count() const override { return items_.size(); }
  void score_pairs(const Queries& queries, std::span<const std::int32_t> items,
                   std::span<double> scores, const Execution& execution) const override;
  void check_queries(const Queries& queries) const override;
  void score_candidates(const Queries& queries, std::int64_t query,
                        std::span<const std::int32_t> items,
                        std::span<double> scores) const override;
  void search(const Queries& queries, const ResolvedFilter& filter, int n, TopItemsView output,
              SearchWorkspace& workspace, const Execution& execution) const override;
  void prepare_pairs(const Queries& queries, std::span<const std::int32_t> items) const override;
  void prepare_search(const Queries& queries) const override;

 private:
  const InteractionStore& require_interactions() const;
  /// `user` must not be negative.
  InteractionList get_history(const Queries& queries, std::int32_t user) const;
  std::span<const std::int32_t> get_dislikes(const Queries& queries, std::int32_t user) const;
  const ItemScores& get_mean_scores() const;
  /// The result is valid until this thread's next call.
  const ItemScores& compute_scores(const Queries& queries, std::int32_t user) const;
  /// Scores pairs that all have the same `user`.
  void score_user_pairs(const Queries& queries, std::int32_t user,
                        std::span<const std::int32_t> items, std::span<double> scores) const;
  void find_best_items(const ItemScores& scores, std::span<const std::int32_t> excluded,
                       const ItemArrays& arrays, TopItemsView output) const;

  const ItemTable& items_;
  GetStores get_stores_;
  std::int32_t user_count_;
  runtime::Lazy<ItemScores> mean_scores_;
};

}  // namespace inshi::retrieval
