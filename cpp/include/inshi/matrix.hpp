// Read-only views of the caller's arrays. They copy nothing, so the arrays must outlive them.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "inshi/variant_span.hpp"

namespace inshi {

inline constexpr std::int64_t kMaxColumns = std::numeric_limits<std::int32_t>::max();
/// The largest magnitude of a value, target or weight: parameters are float32.
inline constexpr double kMaxMagnitude = 1e30;

enum class Layout { sparse_rows, sparse_columns, row_major, column_major };

/// The factories check the arrays' sizes; their contents are checked as they are read.
class Matrix {
 public:
  /// Compressed sparse rows: row r has the entries [offsets[r], offsets[r + 1]). A row's indices
  /// may be unsorted, and the values of duplicates are summed.
  static Matrix sparse(std::int64_t column_count, Indices offsets, Indices indices,
                       FloatSpan values);
  /// Compressed sparse columns, which only the linear models accept.
  static Matrix sparse_columns(std::int64_t row_count, Indices offsets, Indices indices,
                               FloatSpan values);
  static Matrix dense(std::int64_t row_count, std::int64_t column_count, FloatSpan values,
                      Layout layout = Layout::row_major);

  std::int64_t rows() const { return row_count_; }
  std::int64_t columns() const { return column_count_; }
  Layout layout() const { return layout_; }
  bool is_sparse() const {
    return layout_ == Layout::sparse_rows || layout_ == Layout::sparse_columns;
  }
  const Indices& offsets() const { return offsets_; }
  const Indices& indices() const { return indices_; }
  const FloatSpan& values() const { return values_; }

 private:
  Matrix(std::int64_t row_count, std::int64_t column_count, Layout layout, FloatSpan values);

  std::int64_t row_count_;
  std::int64_t column_count_;
  Layout layout_;
  Indices offsets_;
  Indices indices_;
  FloatSpan values_;
};

/// A range of columns of a design matrix. If many rows are equal in them, as all of a user's rows
/// are in that user's history, each distinct row is stored and processed once (Rendle 2013).
struct Block {
  Matrix matrix;
  /// For each row of the design matrix, its row in `matrix`. Empty for the identity mapping.
  std::span<const std::int32_t> row_indices = {};

  bool is_shared() const { return !row_indices.empty(); }
};

/// The horizontal concatenation of blocks.
class BlockMatrix {
 public:
  BlockMatrix(const Matrix& matrix) : BlockMatrix(std::vector<Block>{{matrix}}) {}
  explicit BlockMatrix(std::vector<Block> blocks);

  std::int64_t row_count() const { return row_count_; }
  std::int64_t column_count() const { return first_columns_.back(); }
  std::span<const Block> blocks() const { return blocks_; }
  std::int64_t first_column(std::size_t block) const { return first_columns_[block]; }

  bool is_flat() const { return blocks_.size() == 1 && !blocks_[0].is_shared(); }
  /// The only block's matrix, for solvers that do not support blocks. Throws unless `is_flat`.
  const Matrix& get_flat_matrix() const;

 private:
  std::vector<Block> blocks_;
  std::vector<std::int64_t> first_columns_ = {0};
  std::int64_t row_count_ = 0;
};

/// Values that are subtracted from some columns of a matrix.
struct Centers {
  std::vector<std::int32_t> columns;  ///< ascending
  std::vector<double> values;         ///< one for each of `columns`

  /// The centers of columns [first, first + count), with `first` subtracted from their indices.
  Centers slice_columns(std::int64_t first, std::int64_t count) const;
  bool operator==(const Centers&) const = default;
};

struct Dataset {
  BlockMatrix features;
  FloatSpan targets;       ///< [rows]; for classification, above zero is the positive class
  FloatSpan weights = {};  ///< [rows], or empty for all ones; rows of weight zero are excluded
};

}  // namespace inshi
