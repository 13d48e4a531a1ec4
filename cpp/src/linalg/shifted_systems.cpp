#include "linalg/shifted_systems.hpp"

#include <algorithm>
#include <cmath>

namespace inshi::linalg {
namespace {

constexpr std::int64_t kBandRowSize = BandReduction::kBandwidth + 1;
constexpr std::int64_t kBandRowsPerTask = 2048;

/// The index of element (row, column) in a band factor.
std::int64_t get_band_index(std::int64_t row, std::int64_t column) {
  return row * kBandRowSize + BandReduction::kBandwidth - (row - column);
}

std::int64_t get_first_band_column(std::int64_t row) {
  return std::max<std::int64_t>(0, row - BandReduction::kBandwidth);
}

/// The Cholesky factor L of B + shift × I, in the layout of `band` and with its diagonal inverted.
/// If the matrix is not positive definite, the last element is not finite.
Vector factor_band(const DenseMatrix& band, double shift) {
  Vector factor(band.row_count() * kBandRowSize);
  for (std::int64_t row = 0; row < band.row_count(); ++row) {
    std::ranges::copy(band[row], &factor[row * kBandRowSize]);
    for (std::int64_t column = get_first_band_column(row); column <= row; ++column) {
      double remainder = factor[get_band_index(row, column)];
      for (std::int64_t k = get_first_band_column(row); k < column; ++k) {
        remainder -= factor[get_band_index(row, k)] * factor[get_band_index(column, k)];
      }
      factor[get_band_index(row, column)] =
          column == row ? 1 / std::sqrt(remainder + shift)
                        : remainder * factor[get_band_index(column, column)];
    }
  }
  return factor;
}

/// Replaces x with (L Lᵀ)⁻¹ x.
void solve_band(const Vector& factor, std::span<double> x) {
  for (std::int64_t row = 0; row < std::ssize(x); ++row) {
    double remainder = x[row];
    for (std::int64_t k = get_first_band_column(row); k < row; ++k) {
      remainder -= factor[get_band_index(row, k)] * x[k];
    }
    x[row] = remainder * factor[get_band_index(row, row)];
  }
  for (std::int64_t row = std::ssize(x) - 1; row >= 0; --row) {
    const double solution = x[row] * factor[get_band_index(row, row)];
    x[row] = solution;
    for (std::int64_t k = get_first_band_column(row); k < row; ++k) {
      x[k] -= factor[get_band_index(row, k)] * solution;
    }
  }
}

}  // namespace

ShiftedSystems::ShiftedSystems(const DenseMatrix& matrix, std::span<const double> shifts,
                               const Execution& execution)
    : execution_(execution),
      reduction_(matrix, execution),
      min_shift_(std::ranges::min(shifts)),
      factors_(shifts.size()) {
  parallel_ranges(execution, std::ssize(shifts), divide_up(kBandRowsPerTask, reduction_.size()),
                  [&](Range range, const Worker&) {
                    for (std::int64_t i = range.first; i < range.last; ++i) {
                      factors_[i] = factor_band(reduction_.band(), shifts[i]);
                    }
                  });
}

bool ShiftedSystems::is_well_conditioned(double min_ratio) const {
  // The largest eigenvalue is within a small factor of the greatest row sum of the band.
  double max_row_sum = 0;
  for (std::int64_t row = 0; row < reduction_.size(); ++row) {
    double row_sum = 0;
    for (const double element : reduction_.band()[row]) row_sum += std::abs(element);
    max_row_sum = std::max(max_row_sum, row_sum);
  }
  return std::isfinite(factor_band(reduction_.band(), min_shift_ - min_ratio * max_row_sum).back());
}

DenseMatrix ShiftedSystems::solve(const DenseMatrix& right_hand_sides) const {
  reduction_.rotate_rows(right_hand_sides, true, execution_);
  const std::int64_t shift_count = std::ssize(factors_);
  const DenseMatrix solutions(right_hand_sides.row_count() * shift_count, reduction_.size());
  parallel_ranges(execution_, solutions.row_count(), divide_up(kBandRowsPerTask, reduction_.size()),
                  [&](Range rows, const Worker&) {
                    for (std::int64_t i = rows.first; i < rows.last; ++i) {
                      std::ranges::copy(right_hand_sides[i / shift_count], solutions[i].begin());
                      solve_band(factors_[i % shift_count], solutions[i]);
                    }
                  });
  reduction_.rotate_rows(solutions, false, execution_);
  return solutions;
}

/// Element i is ‖L⁻¹ Qᵀ eᵢ‖².
DenseMatrix ShiftedSystems::compute_inverse_diagonals() const {
  constexpr std::int64_t kWidth = BandReduction::kStripWidth;
  const std::int64_t size = reduction_.size();
  const DenseMatrix diagonals(std::ssize(factors_), size);
  parallel_ranges(execution_, size, kWidth, [&](Range columns, const Worker&) {
    const Buffer<double> strip(size * kWidth);
    for (std::int64_t j = 0; j < columns.size(); ++j) strip[(columns.first + j) * kWidth + j] = 1;
    reduction_.rotate_strip(strip.data(), columns.size(), true);
    for (std::int64_t i = 0; i < std::ssize(factors_); ++i) {
      double squared_norms[kWidth];
      kernels::get_active().algebra->compute_band_solution_norms(factors_[i].data(), strip.data(),
                                                                 size, squared_norms);
      std::copy_n(squared_norms, columns.size(), &diagonals[i][columns.first]);
    }
  });
  return diagonals;
}

}  // namespace inshi::linalg
