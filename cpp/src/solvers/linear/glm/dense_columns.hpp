// Products with the centered columns of a dense matrix in either order. The methods are those of
// `ColumnStore`, and a slot is a column's index in the matrix. Those of a pass over a row-major
// matrix must be consecutive.
#pragma once

#include "linalg/products.hpp"

namespace inshi::linear {

class DenseColumns {
 public:
  /// `matrix` has a depth for each row, and unless it is row-major, a shift for each column.
  DenseColumns(const linalg::Operand& matrix, bool is_row_major)
      : matrix_(matrix), is_row_major_(is_row_major) {}
  /// `columns` has a row for each column.
  static DenseColumns view_transpose(const linalg::DenseMatrix& columns,
                                     const linalg::Vector& centers);

  void add_scores(Range rows, linalg::IndexSpan slots, const double* coefs, double* scores) const;
  void add_correlations(Range rows, linalg::IndexSpan slots, const double* vector,
                        double* sums) const;
  void add_weighted_squares(Range rows, linalg::IndexSpan slots, const double* weights,
                            double* sums) const;
  linalg::DenseMatrix compute_weighted_products(linalg::IndexSpan a, linalg::IndexSpan b,
                                                std::span<const double> weights,
                                                const Execution& execution) const;

 private:
  /// Calls `visit(kernels, view)`, with a view of the block or, if the matrix is column-major, of
  /// its transpose.
  template <class Visitor>
  void visit_block(Range rows, linalg::IndexSpan slots, Visitor visit) const;

  linalg::Operand matrix_;
  bool is_row_major_;
};

}  // namespace inshi::linear
