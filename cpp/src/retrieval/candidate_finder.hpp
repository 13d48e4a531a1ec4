// The items that the hybrid recommender scores in a search, and learns from in a fit: a user's own
// items, and the best others by each of its components.
#pragma once

#include <vector>

#include "retrieval/signal_computer.hpp"

namespace inshi::retrieval {

/// One thread's working memory. It only grows.
class CandidateFinder {
 public:
  /// The users of a batch share one pass over the items' factors.
  static constexpr std::int64_t kBatchSize = 48;

  /// `filter` has a list for each of `users`. A user gets at least `n` candidates, or else every
  /// item that is known and that `filter` permits. `table` and `filter` must outlive the batch.
  void start_batch(const HybridTable& table, std::span<const EventSequence> users,
                   const ResolvedFilter& filter, int n);

  /// Returns the candidates of a user of the batch, ascending, and sets that user in `signals`.
  /// They are valid until the next call.
  std::span<const std::int32_t> find_candidates(std::size_t user, SignalComputer& signals);

  const UserProfile& get_profile(std::size_t user) const { return profiles_[user]; }

 private:
  ExcludedItems get_skipped_items() const { return {skipped_offsets_, skipped_items_}; }
  bool is_eligible(std::int32_t item) const;
  void search_factors(std::size_t user_count);
  void add_popular_items(std::span<const std::int32_t> skipped);

  const HybridTable* table_ = nullptr;
  ResolvedFilter filter_;
  int count_ = 0;  ///< of each component's candidates
  std::vector<UserProfile> profiles_;
  /// For each user, what no component proposes: the user's own items, and the excluded ones.
  std::vector<std::int64_t> skipped_offsets_;
  std::vector<std::int32_t> skipped_items_;
  std::vector<float> directions_;  ///< [users][2][rank]
  std::vector<std::int32_t> query_indices_;
  std::vector<std::int32_t> factor_items_;  ///< [users][count_]
  std::vector<double> factor_scores_;
  TopKSelector selector_;
  std::vector<std::int32_t> candidates_;
};

}  // namespace inshi::retrieval
