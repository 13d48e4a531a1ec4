// Sufficient statistics of the rows that share one row of a block, so that the block's features
// never visit those rows one by one.
//
// Updating such a feature changes the scores of all these rows by the same affine function of each
// row's q = Σ v x. Their loss therefore depends only on their total weight, their means of q and of
// the residual, and their scatter about those means: they act as one weighted row and a matrix.
#pragma once

#include "solvers/block/normal_equations.hpp"

namespace inshi::block {

class SharedRowStatistics {
 public:
  /// Column i of `members` lists the rows that use row i of the block.
  SharedRowStatistics(SparseColumns members, int rank);

  /// Computes the statistics of `rows`. The block's features then update the returned state.
  kernels::RowState gather(const kernels::RowState& rows, NormalEquationBuilder& builder);
  /// Applies to `rows` the changes that were made to that state since `gather`.
  void scatter(const kernels::RowState& rows, NormalEquationBuilder& builder) const;

 private:
  /// `system` has the members' raw moments about `origin`.
  void store_statistics(const kernels::SystemLayout& layout, std::int64_t block_row,
                        const float* system, const float* origin) const;

  SparseColumns members_;
  LevelSchedule schedule_;
  // For each row of the block.
  Buffer<float> weights_;
  Buffer<float> mean_sums_;  // of q
  Buffer<float> mean_residuals_;
  Buffer<float> scatter_matrices_;    // Σ weight × q qᵀ, about the mean
  Buffer<float> cross_moments_;       // Σ weight × residual × q, about the means
  Buffer<float> gathered_sums_;       // `mean_sums_` at the time of `gather`
  Buffer<float> gathered_residuals_;  // `mean_residuals_` at the time of `gather`
};

}  // namespace inshi::block
