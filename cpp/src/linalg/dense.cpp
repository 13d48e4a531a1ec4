#include "linalg/dense.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"
#include "runtime/pages.hpp"

namespace inshi::linalg {
namespace {

constexpr std::int64_t kDoublesPerCacheLine = 8;
constexpr std::int64_t kElementsPerTask = 1 << 16;
/// The partial sums of a tile this wide stay in the L1 cache.
constexpr std::int64_t kMaxTileColumns = 2048;
constexpr std::int64_t kTargetTileCount = 64;
constexpr std::int64_t kMinRowsPerBlock = 64;

}  // namespace

void DenseMatrix::resize(std::int64_t row_count, std::int64_t column_count) {
  const bool needs_rows = row_count > row_capacity_;
  const bool needs_columns = column_count + kDoublesPerCacheLine > std::int64_t(stride_);
  if (needs_rows || needs_columns) {
    const std::int64_t row_capacity =
        needs_rows ? std::max(row_count, 2 * row_count_) : row_capacity_;
    // An odd number of cache lines distributes a column over all cache sets.
    const std::int64_t cache_line_count =
        (divide_up(std::max(column_count, 2 * column_count_), kDoublesPerCacheLine) + 1) | 1;
    const std::size_t stride = needs_columns ? cache_line_count * kDoublesPerCacheLine : stride_;
    if (double(row_count) * double(column_count) > 1e8) {
      require_memory(double(row_count) * double(column_count) * sizeof(double),
                     concat("a matrix of ", row_count, " by ", column_count));
    }
    // To limit peak memory, spare capacity is not committed, and old pages are released as they are
    // copied.
    const bool has_spare_columns =
        std::int64_t(stride) > column_count + column_count / 8 + 3 * kDoublesPerCacheLine;
    const Buffer<double> elements = has_spare_columns
                                        ? runtime::allocate_lazily(row_capacity * stride)
                                        : Buffer<double>(row_capacity * stride);
    const std::int64_t rows_per_release = divide_up(kElementsPerTask * 4, stride_ + 1);
    for (std::int64_t row = 0; row < row_count_; ++row) {
      std::ranges::copy((*this)[row], &elements[row * stride]);
      if ((row + 1) % rows_per_release == 0 && elements_.memory().use_count() == 1) {
        runtime::release_pages(std::as_writable_bytes(
            elements_.subspan((row + 1 - rows_per_release) * stride_, rows_per_release * stride_)));
      }
    }
    elements_ = elements;
    row_capacity_ = row_capacity;
    stride_ = stride;
  }
  row_count_ = row_count;
  column_count_ = column_count;
}

DenseMatrix DenseMatrix::copy(const Execution& execution) const {
  const DenseMatrix result(row_count_, column_count_);
  parallel_ranges(execution, row_count_, divide_up(kElementsPerTask, column_count_ + 1),
                  [&](Range rows, const Worker&) {
                    for (std::int64_t row = rows.first; row < rows.last; ++row) {
                      std::ranges::copy((*this)[row], result[row].begin());
                    }
                  });
  return result;
}

DenseMatrix DenseMatrix::transpose() const {
  const DenseMatrix result(column_count_, row_count_);
  for (std::int64_t first = 0; first < row_count_; first += kDoublesPerCacheLine) {
    const std::int64_t last = std::min(first + kDoublesPerCacheLine, row_count_);
    for (std::int64_t column = 0; column < column_count_; ++column) {
      for (std::int64_t row = first; row < last; ++row) result[column][row] = (*this)[row][column];
    }
  }
  return result;
}

double make_householder_vector(std::span<double> x) {
  const double signed_norm = std::copysign(std::sqrt(dot(x, x)), x[0]);
  x[0] += signed_norm;
  const double scale = std::abs(signed_norm) > 1e-100 ? 1 / std::sqrt(signed_norm * x[0]) : 0;
  for (double& element : x) element *= scale;
  return -signed_norm;
}

Tiling::Tiling(std::int64_t row_count, std::int64_t column_count)
    : row_count_(row_count), column_count_(column_count) {
  const std::int64_t max_tiles =
      std::max<std::int64_t>(1, row_count * column_count / kElementsPerTask);
  column_block_count_ =
      std::clamp<std::int64_t>(divide_up(column_count, kMaxTileColumns), 1, max_tiles);
  row_block_count_ = std::max<std::int64_t>(
      1, std::min({kTargetTileCount / column_block_count_, max_tiles / column_block_count_,
                   row_count / kMinRowsPerBlock}));
}

template <class T>
void dot_rows(const kernels::RowsView<T>& matrix, const double* vector, double* output,
              const Execution& execution) {
  const auto column_count = std::int64_t(matrix.column_count);
  // A multiple of 4, since the kernel takes four rows at a time.
  const std::int64_t rows_per_task = 4 * divide_up(kElementsPerTask / 4, column_count + 1);
  parallel_ranges(execution, std::int64_t(matrix.row_count), rows_per_task,
                  [&](Range rows, const Worker&) {
                    get_typed_kernels<T>().dot_rows(slice_view(matrix, rows, {0, column_count}),
                                                    vector, output + rows.first);
                  });
}

template <class T>
void accumulate_all_rows(const kernels::RowsView<T>& matrix, const double* coefficients,
                         double* output, const Execution& execution) {
  const auto column_count = std::int64_t(matrix.column_count);
  const Tiling tiling(std::int64_t(matrix.row_count), column_count);
  // The first block of rows accumulates directly into the output.
  const std::int64_t extra_block_count = tiling.row_block_count() - 1;
  const DenseMatrix partial_sums(extra_block_count, extra_block_count > 0 ? column_count : 0);
  tiling.for_each_tile(
      execution, [&](Range rows, Range columns, std::int64_t row_block, std::int64_t) {
        double* const sums = row_block == 0 ? output : partial_sums[row_block - 1].data();
        get_typed_kernels<T>().accumulate_rows(slice_view(matrix, rows, columns),
                                               coefficients + rows.first, sums + columns.first);
      });
  for (std::int64_t block = 0; block < extra_block_count; ++block) {
    add_scaled({output, matrix.column_count}, 1, partial_sums[block]);
  }
}

template <class T>
void accumulate_rows(const kernels::RowsView<T>& matrix, const double* coefficients, double* output,
                     const Execution& execution) {
  // With no zero, a long list of the rows would be built for nothing.
  if (std::ranges::count(coefficients, coefficients + matrix.row_count, 0.0) == 0) {
    return accumulate_all_rows(matrix, coefficients, output, execution);
  }
  std::vector<std::int32_t> nonzero_rows;
  Vector nonzero_coefficients;
  for (std::size_t row = 0; row < matrix.row_count; ++row) {
    if (coefficients[row] == 0) continue;
    nonzero_rows.push_back(std::int32_t(row));
    nonzero_coefficients.push_back(coefficients[row]);
  }
  kernels::RowsView<T> selection = matrix;
  selection.row_indices = nonzero_rows.data();
  selection.row_count = nonzero_rows.size();
  accumulate_all_rows(selection, nonzero_coefficients.data(), output, execution);
}

template void accumulate_all_rows(const kernels::RowsView<float>&, const double*, double*,
                                  const Execution&);
template void accumulate_all_rows(const kernels::RowsView<double>&, const double*, double*,
                                  const Execution&);
template void dot_rows(const kernels::RowsView<float>&, const double*, double*, const Execution&);
template void dot_rows(const kernels::RowsView<double>&, const double*, double*, const Execution&);
template void accumulate_rows(const kernels::RowsView<float>&, const double*, double*,
                              const Execution&);
template void accumulate_rows(const kernels::RowsView<double>&, const double*, double*,
                              const Execution&);

}  // namespace inshi::linalg
