// Computes the hybrid recommender's signals for one user and any items.
#pragma once

#include <vector>

#include "retrieval/hybrid_signals.hpp"
#include "retrieval/item_scores.hpp"

namespace inshi::retrieval {

/// Sums of sparse weights for one user, with the best items that the user has no event for.
class NeighborScores {
 public:
  /// `inputs` has a weight for each of `sources`.
  void compute(const ItemWeights& weights, std::span<const std::int32_t> sources,
               std::span<const float> inputs, const UserProfile& user, int best_count);

  /// 0 for a negative sum, and for `kUnknownEntity`.
  float get_score(std::int32_t item) const { return item < 0 ? 0 : std::max(scores[item], 0.0f); }
  /// See `NeighborFeatures`.
  float compute_relative_score(std::int32_t item) const;

  std::span<const kernels::Candidate> get_best(std::size_t max_count) const {
    return std::span(best).first(std::min(max_count, best.size()));
  }

  ItemScores scores;
  std::vector<kernels::Candidate> best;  ///< descending
};

/// One thread's working memory. It only grows.
class SignalComputer {
 public:
  /// The most items that one call to `compute` should take, so that they stay in the cache.
  static constexpr std::size_t kBlockSize = 64;

  /// Both must outlive the calls to `compute`. Each `NeighborScores` finds at least `best_count`
  /// items, which does not affect the signals.
  void set_user(const HybridTable& table, const UserProfile& user, int best_count = 1);
  /// Returns a row for each item, which is valid until the next call. An item may be
  /// `kUnknownEntity`. Its row does not depend on the other `items`.
  std::span<const SignalRow> compute(std::span<const std::int32_t> items);
  /// Returns the coefficients of an item's row. The regression has seen no item without events, so
  /// one that has factors from its attributes is scored by those alone.
  std::span<const float> get_coefs(std::int32_t item) const;
  /// Writes each item's score.
  void compute_scores(std::span<const std::int32_t> items, std::span<double> scores);

  NeighborScores item_item;          ///< of the whole history
  NeighborScores two_hop;            ///< of the best items of `item_item`
  NeighborScores recent_transition;  ///< from the recent baskets

 private:
  void compute_neighbor_scores(int best_count);
  /// Sets the sources to the user's items for which `get_input(ItemHistory)` is positive.
  template <class GetInput>
  void select_sources(GetInput get_input);
  RepeatFeatures compute_repeat_features(std::int32_t item) const;
  NeighborFeatures compute_neighbor_features(std::int32_t item) const;

  const HybridTable* table_ = nullptr;
  const UserProfile* user_ = nullptr;
  SignalRow cold_coefs_ = {};
  UserFeatures user_features_;
  ItemScores last_transition_;  ///< from the last basket
  FactorSimilarity factor_similarity_;
  std::vector<std::int32_t> sources_;
  std::vector<float> inputs_;
  std::vector<FactorFeatures> factor_features_;
  std::vector<SignalRow> rows_;
};

}  // namespace inshi::retrieval
