#include "inshi/matrix.hpp"

#include <algorithm>

#include "runtime/errors.hpp"

namespace inshi {

Matrix::Matrix(std::int64_t row_count, std::int64_t column_count, Layout layout, FloatSpan values)
    : row_count_(row_count), column_count_(column_count), layout_(layout), values_(values) {
  require(row_count >= 0 && column_count >= 0, "a matrix cannot be ", row_count, " by ",
          column_count);
  require(column_count <= kMaxColumns, "X has ", column_count, " columns; the limit is ",
          kMaxColumns);
}

Matrix Matrix::sparse(std::int64_t column_count, Indices offsets, Indices indices,
                      FloatSpan values) {
  require(!offsets.empty(), "offsets is empty: a sparse matrix needs row_count + 1 row offsets");
  require(indices.size() == values.size(), "X has ", indices.size(), " indices but ", values.size(),
          " values");
  Matrix matrix(offsets.size() - 1, column_count, Layout::sparse_rows, values);
  matrix.offsets_ = offsets;
  matrix.indices_ = indices;
  return matrix;
}

Matrix Matrix::sparse_columns(std::int64_t row_count, Indices offsets, Indices indices,
                              FloatSpan values) {
  Matrix matrix(row_count, sparse(0, offsets, indices, values).rows(), Layout::sparse_columns,
                values);
  matrix.offsets_ = offsets;
  matrix.indices_ = indices;
  return matrix;
}

Matrix Matrix::dense(std::int64_t row_count, std::int64_t column_count, FloatSpan values,
                     Layout layout) {
  require(layout == Layout::row_major || layout == Layout::column_major,
          "the layout of a dense matrix must be row_major or column_major");
  require(double(row_count) * double(column_count) == double(values.size()), "X is ", row_count,
          " by ", column_count, " but has ", values.size(), " values");
  return {row_count, column_count, layout, values};
}

BlockMatrix::BlockMatrix(std::vector<Block> blocks) : blocks_(std::move(blocks)) {
  require(!blocks_.empty(), "a matrix needs at least one block");
  const auto count_rows = [](const Block& block) {
    return block.is_shared() ? std::ssize(block.row_indices) : block.matrix.rows();
  };
  row_count_ = count_rows(blocks_[0]);
  for (const Block& block : blocks_) {
    const std::size_t block_index = first_columns_.size() - 1;
    require(count_rows(block) == row_count_, "block ", block_index, " has ", count_rows(block),
            " rows, not ", row_count_);
    std::uint32_t max_row = 0;
    for (const std::uint32_t row : block.row_indices) max_row = std::max(max_row, row);
    require(!block.is_shared() || max_row < std::min(block.matrix.rows(), kMaxColumns), "block ",
            block_index, " points to row ", std::int32_t(max_row), " of ", block.matrix.rows());
    first_columns_.push_back(column_count() + block.matrix.columns());
  }
  require(column_count() <= kMaxColumns, "X has ", column_count(), " columns; the limit is ",
          kMaxColumns);
}

const Matrix& BlockMatrix::get_flat_matrix() const {
  require(is_flat(), "only ALS and Gibbs sampling take a matrix in blocks");
  return blocks_[0].matrix;
}

Centers Centers::slice_columns(std::int64_t first, std::int64_t count) const {
  Centers slice;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (columns[index] < first || columns[index] >= first + count) continue;
    slice.columns.push_back(std::int32_t(columns[index] - first));
    slice.values.push_back(values[index]);
  }
  return slice;
}

}  // namespace inshi
