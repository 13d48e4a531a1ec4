// A copy of some columns of a sparse matrix, divided into blocks of rows. Within a block a row's
// index has 16 bits, and a column of ones stores no values. So a categorical column, whose levels
// are such columns, takes two bytes for each row.
#pragma once

#include "solvers/linear/validated_data.hpp"

namespace inshi::linear {

/// The entries of one column in one block.
struct ColumnPiece {
  const std::uint16_t* rows;
  const double* values;  ///< null for ones
  std::int32_t size;

  /// Calls `visit(row in the block, value)`.
  template <class Visitor>
  void for_each_entry(Visitor visit) const {
    if (values) {
#pragma GCC unroll 4
      for (std::int32_t i = 0; i < size; ++i) visit(rows[i], values[i]);
    } else {
#pragma GCC unroll 4
      for (std::int32_t i = 0; i < size; ++i) visit(rows[i], 1.0);
    }
  }

  double dot(const double* vector) const {
    return values ? sum_terms([=, this](std::int32_t i) { return values[i] * vector[rows[i]]; })
                  : sum_terms([=, this](std::int32_t i) { return vector[rows[i]]; });
  }

 private:
  /// Four partial sums hide the latency of an addition.
  template <class GetTerm>
  double sum_terms(GetTerm get_term) const {
    double sums[4] = {};
    std::int32_t i = 0;
    for (; i + 4 <= size; i += 4) {
      for (int lane = 0; lane < 4; ++lane) sums[lane] += get_term(i + lane);
    }
    for (; i < size; ++i) sums[0] += get_term(i);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
};

class SparseColumns {
 public:
  explicit SparseColumns(const ValidatedData& data);

  std::int64_t block_row_count() const { return block_row_count_; }
  std::int64_t block_count() const { return std::ssize(piece_starts_) - 1; }
  std::int64_t column_count() const { return std::ssize(columns_); }
  Range get_block_rows(std::int64_t block) const {
    return {block * block_row_count_, std::min((block + 1) * block_row_count_, data_.row_count())};
  }
  std::int32_t count_entries(std::int32_t index) const { return piece_starts_.back()[index]; }
  ColumnPiece get_piece(std::int64_t block, std::int32_t index) const {
    const std::int32_t first = piece_starts_[block][index];
    const auto [rows, values] = columns_[index];
    return {rows + first, values ? values + first : nullptr,
            piece_starts_[block + 1][index] - first};
  }

  /// Appends `columns`, and writes `dense_columns` to the last rows of `dense_output`, in the same
  /// passes over X.
  void add_columns(linalg::IndexSpan columns, linalg::IndexSpan dense_columns,
                   const linalg::DenseMatrix& dense_output, const Execution& execution);

  /// Returns Σ weight × x_a × x_b, as [a][b].
  linalg::DenseMatrix compute_weighted_products(linalg::IndexSpan a, linalg::IndexSpan b,
                                                std::span<const double> weights,
                                                const Execution& execution) const;

 private:
  struct Column {
    std::uint16_t* rows;
    double* values;
  };

  /// Calls `visit(index in columns, row, value)` for the entries of `columns` in `rows`, with each
  /// column's in order. `indices` is the inverse of `columns`, and −1 for any other column.
  template <class Visitor>
  void read_entries(Range rows, linalg::IndexSpan columns, linalg::IndexSpan indices,
                    Visitor visit) const;
  /// Adds one block's part of `compute_weighted_products`. If `is_symmetric`, only the lower
  /// triangle.
  void add_block_products(std::int64_t block, linalg::IndexSpan a, linalg::IndexSpan b,
                          bool is_symmetric, const double* weights,
                          const linalg::DenseMatrix& products) const;

  const ValidatedData& data_;
  std::int64_t block_row_count_;
  std::vector<Column> columns_;
  std::vector<std::vector<std::int32_t>> piece_starts_;  // [blocks + 1][columns]
  std::vector<Buffer<std::uint16_t>> row_buffers_;
  std::vector<Buffer<double>> value_buffers_;
};

}  // namespace inshi::linear
