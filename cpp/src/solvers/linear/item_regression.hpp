// Regresses one item on its nearest neighbors, by coordinate descent.
//
// A step for a source costs its number of users if it goes through the fitted values, and the
// number of neighbors if it goes through the Gram matrix. So the popular items, the head, take
// their Gram rows from a table that all targets share, and only the tail uses the fitted values. An
// item that every user has then costs no more than any other.
#pragma once

#include "kernels/item_item_kernels.hpp"
#include "retrieval/top_k_selector.hpp"
#include "solvers/linear/item_design.hpp"

namespace inshi::linear {

/// Dense rows of Zᵀ Z, for the items with the most users.
class HeadGram {
 public:
  /// It has at most `max_size` rows, each of an item with at least `min_user_count` users.
  HeadGram(const ItemDesign& design, std::int64_t max_size, int min_user_count,
           const Execution& execution);

  bool contains(std::int32_t item) const { return row_indices_[item] >= 0; }
  std::span<const float> get_row(std::int32_t item) const {
    return rows_.subspan(row_indices_[item] * row_indices_.size(), row_indices_.size());
  }

 private:
  std::vector<std::int32_t> row_indices_;  // [items]: −1 outside the head
  Buffer<float> rows_;
};

/// One thread's solver. No result depends on its previous targets.
class ItemRegressor {
 public:
  /// The arguments must outlive it. With `kAllNeighbors`, every item must be in `head`, and the
  /// coefficients must be nonnegative.
  ItemRegressor(const ItemDesign& design, const HeadGram& head, const ItemItemOptions& options);

  /// Returns the sources and their coefficients, some of which may be zero. They are valid until
  /// the next call.
  InteractionList solve(std::int32_t target);
  /// The same, as if the entry were zero in the target.
  InteractionList solve_without(const DesignEntry& entry);

 private:
  void set_target(std::int32_t target);
  InteractionList solve_target();
  /// z·y − l1
  float get_penalized_correlation(std::int32_t source) const;
  std::span<const kernels::Candidate> find_neighbors(int count);
  /// Returns the items outside the sources that most violate the optimality conditions.
  std::span<const kernels::Candidate> find_violators();
  /// Drops the sources whose coefficient is zero, and adds `items`, with coefficients of zero.
  void replace_zero_sources(std::span<const kernels::Candidate> items);
  void run_coordinate_descent();
  void clear_fitted_values();

  const ItemDesign& design_;
  const HeadGram& head_;
  const ItemItemOptions& options_;
  std::int32_t target_ = 0;
  retrieval::SparseAccumulator target_correlations_;
  retrieval::SparseAccumulator residual_correlations_;
  retrieval::TopKSelector selector_;
  std::vector<std::int32_t> sources_;  // the head first
  std::vector<std::int32_t> order_;

  // The arrays of a `kernels::ItemRegression`.
  std::vector<float> head_grams_;
  std::vector<kernels::SparseVector> tail_columns_;
  std::vector<float> correlations_;
  std::vector<float> l2_;
  std::vector<float> coefs_;
  std::vector<float> head_products_;
  std::vector<float> fitted_values_;  // zero between calls
};

}  // namespace inshi::linear
