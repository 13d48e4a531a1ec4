// The working set's columns of X − centers, laid out so that one block of rows can be scored and
// then correlated while it is in cache. A column is addressed by its slot, and has all rows of X.
#pragma once

#include "solvers/linear/design.hpp"

namespace inshi::linear {

/// The size of some stored columns.
struct StoredSize {
  double dense_column_count = 0;
  double sparse_entry_count = 0;
};

class ColumnStore {
 public:
  /// `design` must outlive the store.
  static std::unique_ptr<ColumnStore> create(const Design& design);
  virtual ~ColumnStore() = default;

  /// Whether adding columns reads all of X, so that they should be added in few, large batches.
  virtual bool prefers_batches() const = 0;
  /// `columns` must not be empty, and none may have a slot. It may change every column's slot.
  virtual void add_columns(linalg::IndexSpan columns) = 0;
  /// Lets the store drop all but the distinct `columns`. It may change every column's slot.
  virtual void release_other_columns(linalg::IndexSpan /*columns*/) {}
  /// Lets later calls that allow `Precision::float32` read a rounded copy, which is faster.
  virtual void prepare_single_precision() {}
  /// −1 if the column is not stored.
  std::int32_t get_slot(std::int32_t column) const { return slots_[column]; }
  /// The column's mean, or zero if that is small and subtracting it would fill a sparse column.
  virtual double get_center(std::int32_t column) const = 0;

  /// Whether the `slots` of each `add_` method below must be consecutive integers.
  virtual bool needs_consecutive_slots() const { return false; }
  virtual StoredSize get_size(linalg::IndexSpan slots) const = 0;
  /// The `rows` below must be one of the consecutive blocks of this many rows.
  virtual std::int64_t get_block_row_count(std::int64_t used_column_count) const = 0;

  /// scores += Σ coef × column. Here and below, a vector of row values is indexed by the row of X.
  virtual void add_scores(Range rows, linalg::IndexSpan slots, const double* coefs, double* scores,
                          linalg::Precision precision) const = 0;
  /// Adds each column's inner product with `vector` to its element of `sums`.
  virtual void add_correlations(Range rows, linalg::IndexSpan slots, const double* vector,
                                double* sums, linalg::Precision precision) const = 0;
  /// Adds each column's Σ weight × x², perhaps in single precision, to its element of `sums`.
  virtual void add_weighted_squares(Range rows, linalg::IndexSpan slots, const double* weights,
                                    double* sums) const = 0;
  /// Returns Σ weight × x_a × x_b, as [a][b].
  virtual linalg::DenseMatrix compute_weighted_products(linalg::IndexSpan a, linalg::IndexSpan b,
                                                        std::span<const double> weights) const = 0;

 protected:
  explicit ColumnStore(const Design& design) : design_(design), slots_(design.column_count(), -1) {}

  const Design& design_;
  std::vector<std::int32_t> slots_;
};

std::unique_ptr<ColumnStore> create_sparse_store(const Design& design);

}  // namespace inshi::linear
