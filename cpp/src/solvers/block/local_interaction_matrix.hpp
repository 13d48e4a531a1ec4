// A users × items matrix in this process's memory.
#pragma once

#include "solvers/block/full_matrix.hpp"

namespace inshi::block {

class LocalInteractionMatrix final : public InteractionMatrix {
 public:
  LocalInteractionMatrix(const Matrix& matrix, const Execution& execution)
      : InteractionMatrix(matrix.rows(), matrix.columns()),
        matrix_(matrix),
        execution_(execution) {}

  InteractionSummary compute_summary(bool allows_negative) const override;
  SideSolvers make_side_solvers(int cg_steps, std::vector<double>& value_sums) const override;
  std::uint64_t compute_hash() const override { return data::compute_fingerprint(matrix_); }

 private:
  struct ScanResult : InteractionSummary {
    bool is_all_ones = true;
    bool is_canonical = true;  ///< whether `RowReader` left every row unchanged
  };

  /// The matrix in CSC form or, with `transpose`, in CSR form, which may view the caller's arrays.
  SparseColumns compress(bool transpose) const;

  const Matrix& matrix_;
  const Execution& execution_;
  mutable ScanResult scan_;  // set by `compute_summary`
};

}  // namespace inshi::block
