// score(user, item) = the fraction of the users who interacted with the item.
#pragma once

#include <functional>

#include "retrieval/scorer.hpp"
#include "runtime/lazy.hpp"

namespace inshi::retrieval {

/// Returns each item's popularity, in which a user counts by their value for it, up to 1. It is for
/// values that decay with time.
Buffer<double> compute_decayed_popularity(const InteractionStore& interactions,
                                          std::int32_t user_count, std::int32_t item_count);

/// It is the same for every query, whether or not the user is known.
class PopularityScorer final : public Scorer {
 public:
  /// `item_status` is 0 for an unknown item. `compute_popularity` returns a fraction for each item.
  /// It may take a pass over all interactions, so it is called only on first use.
  PopularityScorer(Buffer<std::uint8_t> item_status, std::int32_t user_count,
                   std::function<Buffer<double>()> compute_popularity);

  const Buffer<std::uint8_t>& get_item_status() const { return item_status_; }
  const Buffer<double>& get_popularity() const { return get_cache().popularity; }
  /// For each item, log(1 + its users) / log(1 + the most users of any item).
  std::span<const float> get_log_popularity() const;

  std::int32_t get_item_count() const override { return std::int32_t(item_status_.size()); }
  void score_pairs(const Queries& queries, std::span<const std::int32_t> items,
                   std::span<double> scores, const Execution& execution) const override;
  void score_candidates(const Queries& queries, std::int64_t query,
                        std::span<const std::int32_t> items,
                        std::span<double> scores) const override;
  void search(const Queries& queries, const ResolvedFilter& filter, int n, TopItemsView output,
              SearchWorkspace& workspace, const Execution& execution) const override;
  void prepare_pairs(const Queries&, std::span<const std::int32_t>) const override { get_cache(); }
  void prepare_search(const Queries&) const override { get_cache(); }

 private:
  struct Cache {
    Buffer<double> popularity;
    double mean_popularity;   ///< of the known items
    InnerProductIndex index;  ///< of rank 0, with the popularity as the bias
  };

  const Cache& get_cache() const;

  Buffer<std::uint8_t> item_status_;
  std::int32_t user_count_;
  std::function<Buffer<double>()> compute_popularity_;
  runtime::Lazy<Cache> cache_;
  runtime::Lazy<std::vector<float>> log_popularity_;
};

}  // namespace inshi::retrieval
