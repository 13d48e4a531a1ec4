// Working set of candidate nonzero columns. Also computes Zᵀ r for the excluded columns, for the
// KKT check. What it stores depends on X:
//
// - Tall and dense: the set's Gram matrix.
// - Wide or sparse: the set's columns, and their Gram matrix while that is the cheaper to sweep.
#pragma once

#include <optional>

#include "solvers/linear/quantized_design.hpp"

namespace inshi::linear {

class WorkingSet {
 public:
  /// `alpha_count` is the number of values of α that the set will be used for.
  WorkingSet(const Design& design, std::int64_t alpha_count);

  linalg::IndexSpan columns() const { return columns_; }
  bool contains(std::int64_t column) const { return is_member_[column]; }
  bool has_all_columns() const { return std::ssize(columns_) == design_.column_count(); }
  /// Whether X is tall and dense. Then each batch of new columns, and each KKT check, reads X.
  bool is_tall() const { return !column_set_; }
  bool can_drop_columns() const { return column_set_ && gram_ && !has_all_columns(); }
  /// Null once the set is too large for one.
  const linalg::DenseMatrix* gram() const { return gram_ ? &*gram_ : nullptr; }
  /// Only for a wide or sparse X.
  const ColumnSet& column_set() const { return *column_set_; }

  /// The most efficient number of columns to add at once, if at least `min_count` must be added.
  std::int64_t choose_batch_size(std::int64_t min_count) const;
  void add_columns(linalg::IndexSpan new_columns);
  /// Drops all members but those at `ascending_indices`. Requires `can_drop_columns`.
  void keep_columns(linalg::IndexSpan ascending_indices);

  /// Returns Zᵀ (y − Z b) for every column. `coefs` has one element for each member. If
  /// `error_bounds` is not null the result may be approximate, and its error bounds are then
  /// written there.
  linalg::Vector correlate_residual(std::span<const double> target, const linalg::Vector& coefs,
                                    linalg::Vector* error_bounds);

 private:
  const Design& design_;
  std::vector<std::int32_t> columns_;
  std::vector<std::uint8_t> is_member_;
  std::optional<linalg::DenseMatrix> gram_ = linalg::DenseMatrix();
  std::unique_ptr<ColumnSet> column_set_;
  std::int64_t alpha_count_;
  bool uses_quantization_;
  std::unique_ptr<QuantizedDesign> quantized_design_;  // built on first use
};

}  // namespace inshi::linear
