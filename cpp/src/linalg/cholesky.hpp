// An updatable Cholesky factorization A = Rᵀ R. Adding or removing a variable (a row and its
// column) costs O(size²).
#pragma once

#include <functional>

#include "linalg/dense.hpp"

namespace inshi::linalg {

class Cholesky {
 public:
  /// `write_row(row, output)` writes that row's elements in the new columns.
  using RowWriter = std::function<void(std::int64_t, std::span<double>)>;

  /// A pivot below `pivot_floor` × its diagonal element is raised to that, which regularizes a
  /// singular matrix.
  explicit Cholesky(double pivot_floor) : pivot_floor_(pivot_floor) {}
  /// Factors the upper triangle of `matrix` in place.
  Cholesky(DenseMatrix matrix, double pivot_floor, const Execution& execution);

  std::int64_t size() const { return upper_.row_count(); }
  /// The smallest ratio of a pivot to its diagonal element, or 0 after a NaN. A small ratio means
  /// that the matrix is ill-conditioned.
  double min_pivot_ratio() const { return min_pivot_ratio_; }
  /// R in the upper triangle. The elements below the diagonal are unspecified.
  const DenseMatrix& upper() const { return upper_; }

  /// Appends `count` variables. `write_row` is called for every row, old and new.
  void append_variables(std::int64_t count, const RowWriter& write_row, const Execution& execution);
  /// Replaces the variable's row and column with those of the identity, so no index changes.
  void remove_variable(std::int64_t index);
  /// Shrinks the factor to the variables in `ascending_indices`. The others must have been removed,
  /// unless none is kept.
  void keep_variables(IndexSpan ascending_indices);

  /// Replaces b with A⁻¹ b.
  void solve(std::span<double> b) const;

 private:
  void factor_columns(std::int64_t first_new, const Execution& execution);

  DenseMatrix upper_;
  double pivot_floor_;
  double min_pivot_ratio_ = 1;
};

}  // namespace inshi::linalg
