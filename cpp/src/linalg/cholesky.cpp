#include "linalg/cholesky.hpp"

#include <algorithm>
#include <cmath>

namespace inshi::linalg {
namespace {

/// The block size of the right-looking factorization: this many rows are factored, and one matrix
/// product then updates the trailing submatrix.
constexpr std::int64_t kPanelRows = 32;
constexpr std::int64_t kRowsPerUpdate = 24;
constexpr std::int64_t kMinElementsPerUpdateTask = 1 << 14;
constexpr std::int64_t kRowsPerSolveBlock = 8;

}  // namespace

Cholesky::Cholesky(DenseMatrix matrix, double pivot_floor, const Execution& execution)
    : upper_(std::move(matrix)), pivot_floor_(pivot_floor) {
  factor_columns(0, execution);
}

void Cholesky::append_variables(std::int64_t count, const RowWriter& write_row,
                                const Execution& execution) {
  if (count == 0) return;
  const std::int64_t old_size = size();
  upper_.resize(old_size + count, old_size + count);
  for (std::int64_t row = 0; row < size(); ++row) write_row(row, upper_[row].subspan(old_size));
  factor_columns(old_size, execution);
}

/// Computes the columns of R from `first_new` on. The earlier ones are already factored.
void Cholesky::factor_columns(std::int64_t first_new, const Execution& execution) {
  const kernels::TypedKernels<double>& kernel = get_typed_kernels<double>();
  const std::int64_t end = size();
  Vector diagonal(end);
  for (std::int64_t i = first_new; i < end; ++i) diagonal[i] = upper_[i][i];

  for (std::int64_t top = 0; top < end; top += kPanelRows) {
    const std::int64_t bottom = std::min(top + kPanelRows, end);
    for (std::int64_t i = top; i < bottom; ++i) {
      const std::span<double> row = upper_[i];
      const std::int64_t left = std::max(i, first_new);
      double coefficients[kPanelRows];
      for (std::int64_t k = top; k < i; ++k) coefficients[k - top] = -upper_[k][i];
      kernel.accumulate_rows(slice_view(upper_.view_rows(), {top, i}, {left, end}), coefficients,
                             &row[left]);
      if (i >= first_new) {
        const double pivot_ratio = row[i] / diagonal[i];
        min_pivot_ratio_ = pivot_ratio > 0 ? std::min(min_pivot_ratio_, pivot_ratio) : 0;
        row[i] = std::sqrt(pivot_ratio > pivot_floor_ ? row[i] : pivot_floor_ * diagonal[i]);
      }
      const double inverse = 1 / row[i];
      for (double& element : row.subspan(std::max(i + 1, first_new))) element *= inverse;
    }

    const std::int64_t width = end - std::max(bottom, first_new);
    const std::int64_t rows_per_task =
        kRowsPerUpdate * divide_up(kMinElementsPerUpdateTask, kRowsPerUpdate * width + 1);
    parallel_ranges(execution, end - bottom, rows_per_task, [&](Range rows, const Worker&) {
      for (std::int64_t i = bottom + rows.first; i < bottom + rows.last; i += kRowsPerUpdate) {
        const std::int64_t left = std::max(i, first_new);
        kernel.multiply_matrices({.left = &upper_[top][i],
                                  .left_row_stride = 1,
                                  .left_column_stride = upper_.stride(),
                                  .right = &upper_[top][left],
                                  .right_stride = upper_.stride(),
                                  .output = &upper_[i][left],
                                  .output_stride = upper_.stride(),
                                  .height = std::size_t(std::min(kRowsPerUpdate, end - i)),
                                  .depth = std::size_t(bottom - top),
                                  .width = std::size_t(divide_up(end - left, 8) * 8),
                                  .scale = -1});
      }
    });
  }
}

void Cholesky::remove_variable(std::int64_t index) {
  // A rank-one update of the trailing submatrix by the removed row, with Givens rotations.
  const std::span<double> removed = upper_[index];
  for (std::int64_t row = index + 1; row < size(); ++row) {
    if (removed[row] == 0) continue;
    const double pivot = upper_[row][row];
    const double inverse_norm = 1 / std::sqrt(pivot * pivot + removed[row] * removed[row]);
    kernels::get_active().algebra->rotate_vectors(
        &upper_[row][row], &removed[row], size() - row,
        {pivot * inverse_norm, removed[row] * inverse_norm});
  }
  std::ranges::fill(removed, 0);
  for (std::int64_t row = 0; row < index; ++row) upper_[row][index] = 0;
  removed[index] = 1;
}

void Cholesky::keep_variables(IndexSpan ascending_indices) {
  const std::int64_t count = std::ssize(ascending_indices);
  for (std::int64_t row = 0; row < size(); ++row) {
    for (std::int64_t column = row; column < count; ++column) {
      upper_[row][column] = upper_[ascending_indices[row]][ascending_indices[column]];
    }
    std::ranges::fill(upper_[row].subspan(count), 0);
  }
  upper_.resize(count, count);
}

void Cholesky::solve(std::span<double> b) const {
  const kernels::TypedKernels<double>& kernel = get_typed_kernels<double>();
  const std::int64_t end = size();
  const std::int64_t block_count = divide_up(end, kRowsPerSolveBlock);
  const auto get_block_rows = [=](std::int64_t block) {
    return Range{block * kRowsPerSolveBlock, std::min(end, (block + 1) * kRowsPerSolveBlock)};
  };
  // Forward substitution with Rᵀ.
  for (std::int64_t block = 0; block < block_count; ++block) {
    const Range rows = get_block_rows(block);
    double coefficients[kRowsPerSolveBlock];
    for (std::int64_t i = rows.first; i < rows.last; ++i) {
      b[i] /= upper_[i][i];
      coefficients[i - rows.first] = -b[i];
      for (std::int64_t j = i + 1; j < rows.last; ++j) b[j] -= upper_[i][j] * b[i];
    }
    kernel.accumulate_rows(slice_view(upper_.view_rows(), rows, {rows.last, end}), coefficients,
                           b.data() + rows.last);
  }
  // Back substitution with R.
  for (std::int64_t block = block_count - 1; block >= 0; --block) {
    const Range rows = get_block_rows(block);
    double solved_terms[kRowsPerSolveBlock];
    kernel.dot_rows(slice_view(upper_.view_rows(), rows, {rows.last, end}), b.data() + rows.last,
                    solved_terms);
    for (std::int64_t i = rows.last - 1; i >= rows.first; --i) {
      double remainder = b[i] - solved_terms[i - rows.first];
      for (std::int64_t j = i + 1; j < rows.last; ++j) remainder -= upper_[i][j] * b[j];
      b[i] = remainder / upper_[i][i];
    }
  }
}

}  // namespace inshi::linalg
