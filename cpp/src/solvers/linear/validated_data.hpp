// The caller's data, validated once and shared by every fold.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "inshi/linear.hpp"
#include "linalg/products.hpp"

namespace inshi::linear {

/// The largest magnitude of an input value. It keeps sums of squares, and their products, finite.
inline constexpr double kMaxLinearValue = 1e60;

inline double compute_median(double a, double b, double c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

/// Σ |coef| × norm, which the rounding error of a combination of vectors is relative to.
inline double sum_scaled_norms(std::span<const double> coefs, std::span<const double> norms) {
  return std::transform_reduce(coefs.begin(), coefs.end(), norms.begin(), 0.0, std::plus(),
                               [](double coef, double norm) { return std::abs(coef) * norm; });
}

/// Throws an error that locates the first value which is not finite, or is too large. `values` has
/// one or more vectors of `row_count` elements.
void check_row_values(const char* name, std::span<const double> values, std::int64_t row_count);

Buffer<double> compute_square_roots(std::span<const double> values, const Execution& execution);

/// The values of X are checked later, by `Design`, in the pass that computes their moments.
class ValidatedData {
 public:
  ValidatedData(const LinearData& data, const Execution& execution);

  std::int64_t row_count() const { return matrix.rows(); }
  std::int64_t column_count() const { return matrix.columns(); }
  bool is_sparse() const { return matrix.is_sparse(); }
  std::int64_t target_count() const { return std::ssize(targets_) / row_count(); }
  std::span<const double> get_target(std::int64_t target) const {
    return targets_.subspan(target * row_count(), row_count());
  }
  double get_column_offset(std::int64_t column) const {
    return column_offsets.empty() ? 0 : column_offsets[column];
  }

  /// Empty for ones.
  std::span<const double> sample_weights() const { return weights_; }

  /// For a dense X: a view of it, with a depth for each row.
  linalg::Operand make_operand() const;
  /// For a dense X: each column's median over three rows. That is close enough to the mean that,
  /// with it subtracted, a single pass gives accurate variances.
  linalg::Vector compute_column_medians(std::array<std::int64_t, 3> rows) const;

  /// For a sparse X: calls `visit(row, column, index into the values)` for each entry in `rows` and
  /// `columns`. Each column's rows ascend.
  template <class Visitor>
  void for_each_entry(Range rows, Range columns, Visitor visit) const;

  /// Returns each row's sample weight.
  Buffer<double> make_weights() const;
  /// Returns each row's sample weight × the number of times that it occurs in `rows`.
  Buffer<double> make_weights(std::span<const std::int64_t> rows) const;

  /// A sparse column with an entry in every row can have a mean far larger than its range, and
  /// centering it after the sums would then cancel catastrophically. If there is such a column,
  /// this copies the values and subtracts `column_offsets` from them.
  void shift_large_mean_columns();

  /// Throws an error that locates a value in `column` which is not finite, or is too large.
  [[noreturn]] void throw_invalid_column(std::int64_t column) const;

  Matrix matrix;
  linalg::Vector
      column_offsets;  ///< [columns], already subtracted from `matrix`; or empty for zeros
  std::vector<std::int32_t> column_entry_counts;  ///< only for a sparse matrix

 private:
  /// Also fills `column_entry_counts`.
  void check_sparse_structure(const Execution& execution);
  /// Each column's first value, if it is far larger than the column's range in `rows`, or else
  /// zero. Empty if all are zero.
  linalg::Vector find_column_offsets(Range rows) const;

  std::span<const double> targets_;
  std::span<const double> weights_;
  linalg::Vector shifted_values_;
};

template <class Visitor>
void ValidatedData::for_each_entry(Range rows, Range columns, Visitor visit) const {
  const bool is_csr = matrix.layout() == Layout::sparse_rows;
  const Range outer_range = is_csr ? rows : columns;
  const Range inner_range = is_csr ? columns : rows;
  matrix.indices().visit([&](auto indices) {
    for (std::int64_t outer = outer_range.first; outer < outer_range.last; ++outer) {
      const auto last = indices.begin() + matrix.offsets()[outer + 1];
      auto entry =
          std::lower_bound(indices.begin() + matrix.offsets()[outer], last, inner_range.first);
      for (; entry != last && *entry < inner_range.last; ++entry)
        visit(is_csr ? outer : *entry, is_csr ? *entry : outer, entry - indices.begin());
    }
  });
}

}  // namespace inshi::linear
