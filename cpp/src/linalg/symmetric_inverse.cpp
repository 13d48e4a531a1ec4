// The blocked sweep operator (Goodnight 1979): Gauss-Jordan elimination that keeps the symmetry.
// Sweeping the pivot block K, with A_KK = Rᵀ R and C = R⁻ᵀ A_K·, sets
//
//     A −= Cᵀ C outside K,    A_K· = R⁻¹ C,    A_KK = −R⁻¹ R⁻ᵀ
//
// and sweeping every block leaves −A⁻¹. It has the operations of a Cholesky factorization, a
// triangular inverse and their product, but every step is the same large, parallel update.
#include "linalg/symmetric_inverse.hpp"

#include <cstring>

#include "kernels/item_item_kernels.hpp"
#include "linalg/cholesky.hpp"

namespace inshi::linalg {
namespace {

/// The matrix is divided into square tiles, each as wide as a panel.
constexpr auto kTileSize = std::int64_t(kernels::kPanelWidth);
constexpr auto kMaxPivotSize = std::int64_t(kernels::kPanelDepth);
constexpr std::int64_t kTilesPerPivot = kMaxPivotSize / kTileSize;
/// A pivot that has cancelled to this fraction of its diagonal element has about one correct digit.
constexpr double kMinSweepPivotRatio = 2e-6;

/// Stores only the tiles on and below the diagonal.
class SweepOperator {
 public:
  SweepOperator(std::int64_t size, const LowerRowWriter& write_row, const Execution& execution)
      : execution_(execution),
        size_(size),
        tile_count_(divide_up(size, kTileSize)),
        stride_(tile_count_ * kTileSize),
        matrix_(stride_ * stride_),
        panels_(stride_ * kMaxPivotSize),
        diagonal_(stride_, 1) {
    parallel_for(execution, stride_, [&](std::int64_t row, const Worker&) {
      if (row < size) {
        write_row(row, matrix_.subspan(row * stride_, row + 1));
        diagonal_[row] = get_element(row, row);
      }
      get_element(row, row) = diagonal_[row];
    });
  }

  std::optional<Buffer<float>> compute_inverse() {
    for (std::int64_t first = 0; first < tile_count_; first += kTilesPerPivot) {
      pivot_tiles_ = {first, std::min(first + kTilesPerPivot, tile_count_)};
      if (!invert_pivot_factor()) return std::nullopt;
      parallel_for(execution_, tile_count_,
                   [&](std::int64_t tile, const Worker&) { sweep_pivot_rows(tile); });
      parallel_ranges(execution_, tile_count_, kTilesPerPivot,
                      [&](Range tiles, const Worker&) { update_tile_columns(tiles); });
    }
    return release_negated();
  }

 private:
  float& get_element(std::int64_t row, std::int64_t column) const {
    return matrix_[row * stride_ + column];
  }
  /// The columns of C in one tile, as [pivot size][kTileSize].
  float* get_panel(std::int64_t tile) const { return &panels_[tile * kTileSize * kMaxPivotSize]; }
  std::int64_t get_pivot_size() const { return pivot_tiles_.size() * kTileSize; }
  bool is_pivot(std::int64_t tile) const {
    return tile >= pivot_tiles_.first && tile < pivot_tiles_.last;
  }

  /// Sets `inverse_factor_` to R⁻¹, in double precision. Returns false if a pivot is too small.
  bool invert_pivot_factor() {
    const std::int64_t first = pivot_tiles_.first * kTileSize;
    const std::int64_t size = get_pivot_size();
    const DenseMatrix block(size, size);
    for (std::int64_t i = 0; i < size; ++i) {
      for (std::int64_t j = 0; j <= i; ++j) block[j][i] = get_element(first + i, first + j);
    }
    const Cholesky cholesky(block, 0, execution_);
    const DenseMatrix& upper = cholesky.upper();
    const DenseMatrix inverse(size, size);
    for (std::int64_t i = size - 1; i >= 0; --i) {
      const double pivot = upper[i][i];
      if (!(pivot * pivot > kMinSweepPivotRatio * diagonal_[first + i])) return false;
      inverse[i][i] = -1;
      get_typed_kernels<double>().accumulate_rows(
          slice_view(inverse.view_rows(), {i + 1, size}, {i, size}), upper[i].data() + i + 1,
          &inverse[i][i]);
      for (double& element : inverse[i].subspan(i)) element /= -pivot;
      std::ranges::copy(inverse[i], &inverse_factor_[i * kMaxPivotSize]);
    }
    return true;
  }

  /// output = R⁻¹ × input or R⁻ᵀ × input, for two panels. It skips the factor's zero tiles.
  void multiply_by_inverse_factor(const float* input, bool is_transposed, float* output) const {
    for (std::int64_t top = 0; top < get_pivot_size(); top += kTileSize) {
      const Range depth = is_transposed ? Range{0, top + kTileSize} : Range{top, get_pivot_size()};
      get_typed_kernels<float>().multiply_matrices(
          {.left = &inverse_factor_[depth.first * kMaxPivotSize + top],
           .left_row_stride = std::size_t(is_transposed ? 1 : kMaxPivotSize),
           .left_column_stride = std::size_t(is_transposed ? kMaxPivotSize : 1),
           .right = input + depth.first * kTileSize,
           .right_stride = kTileSize,
           .output = output + top * kTileSize,
           .output_stride = kTileSize,
           .height = kTileSize,
           .depth = std::size_t(depth.size()),
           .width = kTileSize,
           .accumulate = false});
    }
  }

  /// Calls `visit(element of the matrix, element of the panel)` for one tile's columns of A_K·.
  template <class Visitor>
  void visit_pivot_rows(std::int64_t tile, float* panel, Visitor visit) const {
    const std::int64_t top = pivot_tiles_.first * kTileSize;
    const std::int64_t left = tile * kTileSize;
    if (tile < pivot_tiles_.last) {
      for (std::int64_t i = 0; i < get_pivot_size(); ++i) {
        float* const row = &get_element(top + i, left);
        for (std::int64_t j = 0; j < kTileSize; ++j) visit(row[j], panel[i * kTileSize + j]);
      }
    } else {
      for (std::int64_t j = 0; j < kTileSize; ++j) {
        float* const row = &get_element(left + j, top);
        for (std::int64_t i = 0; i < get_pivot_size(); ++i) visit(row[i], panel[i * kTileSize + j]);
      }
    }
  }

  /// Computes one tile's panel of C, and its part of the new A_K·.
  void sweep_pivot_rows(std::int64_t tile) const {
    alignas(64) float rows[kMaxPivotSize * kTileSize] = {};
    if (is_pivot(tile)) {  // with −I in place of A_KK, the same products give −R⁻¹ R⁻ᵀ
      float* const block = rows + (tile - pivot_tiles_.first) * kTileSize * kTileSize;
      for (std::int64_t i = 0; i < kTileSize; ++i) block[i * kTileSize + i] = -1;
    } else {
      visit_pivot_rows(tile, rows, [](float element, float& copy) { copy = element; });
    }
    multiply_by_inverse_factor(rows, /*is_transposed=*/true, get_panel(tile));
    std::fill(get_panel(tile) + get_pivot_size() * kTileSize, get_panel(tile) + std::size(rows),
              0.0f);
    multiply_by_inverse_factor(get_panel(tile), /*is_transposed=*/false, rows);
    visit_pivot_rows(tile, rows, [](float& element, float result) { element = result; });
  }

  /// A −= Cᵀ C, outside the pivot's rows and columns. The panels of `columns`, which is the range
  /// of some pivot, stay in the L2 cache.
  void update_tile_columns(Range columns) const {
    if (is_pivot(columns.first)) return;
    for (std::int64_t row = columns.first; row < tile_count_; ++row) {
      if (is_pivot(row)) continue;
      kernels::get_active().item_item->subtract_panel_products(
          {.left = get_panel(row),
           .right = get_panel(columns.first),
           .right_count = std::size_t(std::min(row + 1, columns.last) - columns.first),
           .output = &get_element(row * kTileSize, columns.first * kTileSize),
           .output_stride = std::size_t(stride_)});
    }
  }

  /// Returns −A with both triangles, and without the padding.
  Buffer<float> release_negated() const {
    parallel_for(execution_, tile_count_, [&](std::int64_t tile, const Worker&) {
      const Range rows = {tile * kTileSize, (tile + 1) * kTileSize};
      for (std::int64_t column = 0; column < rows.last; ++column) {
        for (std::int64_t row = std::max(rows.first, column); row < rows.last; ++row) {
          const float element = -get_element(row, column);
          get_element(row, column) = element;
          get_element(column, row) = element;
        }
      }
    });
    for (std::int64_t row = 1; row < size_; ++row) {
      std::memmove(&matrix_[row * size_], &matrix_[row * stride_], size_ * sizeof(float));
    }
    return matrix_.prefix(size_ * size_);
  }

  const Execution& execution_;
  std::int64_t size_;
  std::int64_t tile_count_;
  std::int64_t stride_;
  Buffer<float> matrix_;  // padded with the identity to whole tiles
  Buffer<float> panels_;
  std::vector<float> diagonal_;  // before the first sweep
  Buffer<float> inverse_factor_{kMaxPivotSize * kMaxPivotSize};
  Range pivot_tiles_ = {};
};

}  // namespace

std::optional<Buffer<float>> invert_symmetric(std::int64_t size, const LowerRowWriter& write_row,
                                              const Execution& execution) {
  return SweepOperator(size, write_row, execution).compute_inverse();
}

}  // namespace inshi::linalg
