// The factorization of a matrix whose missing entries are zeros, such as counts or implicit
// feedback.
#pragma once

#include "solvers/block/mf_sweep.hpp"

namespace inshi::block {

struct InteractionSummary {
  double pair_count = 0;  ///< users × items
  std::int64_t nonzero_count = 0;
  double sum = 0;
  double sum_of_squares = 0;
};

/// A users × items matrix, in memory or on a cluster.
class InteractionMatrix {
 public:
  InteractionMatrix(std::int64_t user_count, std::int64_t item_count)
      : user_count(user_count), item_count(item_count) {}
  virtual ~InteractionMatrix() = default;

  /// Must be called first. Throws std::invalid_argument for an invalid entry.
  virtual InteractionSummary compute_summary(bool allows_negative) const = 0;
  /// Also writes to `value_sums` the sum of each user's entries, and then of each item's.
  virtual SideSolvers make_side_solvers(int cg_steps, std::vector<double>& value_sums) const = 0;
  virtual std::uint64_t compute_hash() const = 0;

  const std::int64_t user_count;
  const std::int64_t item_count;
};

/// The default of `FullMatrixOptions::confidence_scale`.
double choose_confidence_scale(const InteractionSummary& summary);

Problem make_full_matrix_problem(const InteractionMatrix& matrix, const BlockOptions& options,
                                 const FullMatrixOptions& matrix_options);

}  // namespace inshi::block
