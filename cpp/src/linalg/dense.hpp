// Dense matrices of doubles, and parallel matrix-vector products.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "inshi/buffer.hpp"
#include "kernels/algebra_kernels.hpp"
#include "kernels/kernels.hpp"
#include "runtime/parallel.hpp"

namespace inshi::linalg {

using Vector = std::vector<double>;
using IndexSpan = std::span<const std::int32_t>;

/// The active kernels for matrices whose elements have type T.
template <class T>
const kernels::TypedKernels<T>& get_typed_kernels() {
  if constexpr (std::is_same_v<T, float>) {
    return kernels::get_active().algebra->float32;
  } else {
    return kernels::get_active().algebra->float64;
  }
}

/// A row-major matrix, initially zero. Each row is followed by at least one cache line of zeros,
/// which kernels may overrun into. Like a `Buffer`, copies share the elements, and `const` does not
/// protect them.
class DenseMatrix {
 public:
  DenseMatrix() = default;
  DenseMatrix(std::int64_t row_count, std::int64_t column_count) {
    resize(row_count, column_count);
  }

  std::int64_t row_count() const { return row_count_; }
  std::int64_t column_count() const { return column_count_; }
  std::size_t stride() const { return stride_; }
  std::span<double> operator[](std::int64_t row) const {
    return {elements_.data() + row * stride_, std::size_t(column_count_)};
  }
  kernels::RowsView<double> view_rows() const {
    return {elements_.data(), stride_, std::size_t(row_count_), std::size_t(column_count_)};
  }
  kernels::RowsView<double> view_rows(IndexSpan indices) const {
    return {elements_.data(), stride_, indices.size(), std::size_t(column_count_), indices.data()};
  }

  /// Preserves the elements. The capacity grows geometrically.
  void resize(std::int64_t row_count, std::int64_t column_count);
  /// Returns a matrix that does not share the elements.
  DenseMatrix copy(const Execution& execution) const;
  /// Returns a transposed copy.
  DenseMatrix transpose() const;

 private:
  Buffer<double> elements_;
  std::int64_t row_count_ = 0;
  std::int64_t column_count_ = 0;
  std::int64_t row_capacity_ = 0;
  std::size_t stride_ = 0;
};

inline double dot(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

/// y += scale × x
inline void add_scaled(std::span<double> y, double scale, std::span<const double> x) {
  get_typed_kernels<double>().accumulate_rows({x.data(), 0, 1, x.size()}, &scale, y.data());
}

/// Replaces x with the v of the Householder reflection I − v vᵀ that maps x to a multiple of the
/// first unit vector, and returns that multiple. A negligible x gives v = 0.
double make_householder_vector(std::span<double> x);

/// output = A × vector
template <class T>
void dot_rows(const kernels::RowsView<T>& matrix, const double* vector, double* output,
              const Execution& execution);

/// output += Aᵀ × coefficients
template <class T>
void accumulate_all_rows(const kernels::RowsView<T>& matrix, const double* coefficients,
                         double* output, const Execution& execution);

/// The same, but rows whose coefficient is zero are skipped. `matrix.row_indices` must be null.
template <class T>
void accumulate_rows(const kernels::RowsView<T>& matrix, const double* coefficients, double* output,
                     const Execution& execution);

/// Divides a matrix into tiles for a parallel reduction over its rows. Each block of rows needs its
/// own partial sums; the tiles within a block have disjoint columns. The tiles depend only on the
/// shape, so the sums do not depend on the thread count.
class Tiling {
 public:
  Tiling(std::int64_t row_count, std::int64_t column_count);

  std::int64_t row_block_count() const { return row_block_count_; }
  std::int64_t column_block_count() const { return column_block_count_; }

  /// Calls `visit(rows, columns, row block, column block)` on each tile, in parallel.
  template <class Visitor>
  void for_each_tile(const Execution& execution, Visitor visit) const {
    const std::int64_t tile_count = row_block_count_ * column_block_count_;
    parallel_for(execution, tile_count, [&](std::int64_t tile, const Worker&) {
      const std::int64_t row_block = tile / column_block_count_;
      const std::int64_t column_block = tile % column_block_count_;
      visit(runtime::get_partition_range(row_count_, row_block, row_block_count_),
            runtime::get_partition_range(column_count_, column_block, column_block_count_),
            row_block, column_block);
    });
  }

 private:
  std::int64_t row_count_;
  std::int64_t column_count_;
  std::int64_t row_block_count_;
  std::int64_t column_block_count_;
};

template <class T>
kernels::RowsView<T> slice_view(kernels::RowsView<T> view, Range rows, Range columns) {
  if (view.row_indices) {
    view.row_indices += rows.first;
  } else {
    view.data += rows.first * view.stride;
    if (view.row_shifts) view.row_shifts += rows.first;
  }
  view.data += columns.first;
  if (view.column_shifts) view.column_shifts += columns.first;
  view.row_count = rows.size();
  view.column_count = columns.size();
  return view;
}

}  // namespace inshi::linalg
