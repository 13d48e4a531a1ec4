// Reduces a symmetric matrix to band form, A = Q B Qᵀ, by blocks of Householder reflections
// (Bischof, Lang and Sun 2000). Unlike a tridiagonal reduction, it consists of matrix products.
#pragma once

#include "linalg/dense.hpp"

namespace inshi::linalg {

/// A strip is a block of columns, stored as [rows][kBandStripWidth].
class BandReduction {
 public:
  static constexpr auto kBandwidth = std::int64_t(kernels::kBandwidth);
  static constexpr auto kStripWidth = std::int64_t(kernels::kBandStripWidth);

  BandReduction(const DenseMatrix& matrix, const Execution& execution);

  std::int64_t size() const { return band_.row_count(); }
  /// Row i has B's elements in the columns i − kBandwidth .. i.
  const DenseMatrix& band() const { return band_; }

  /// Multiplies the first `column_count` columns of a strip by Q, or by Qᵀ, in place.
  void rotate_strip(double* strip, std::int64_t column_count, bool is_transposed) const;
  /// The same for each row of `vectors`.
  void rotate_rows(const DenseMatrix& vectors, bool is_transposed,
                   const Execution& execution) const;

 private:
  struct Update;

  double& get_element(std::int64_t row, std::int64_t column) const {
    return strips_[column / kStripWidth][row * kStripWidth + column % kStripWidth];
  }
  void copy_to_strips(const DenseMatrix& matrix, double scale, const Execution& execution);
  void factor_panel(std::int64_t first, const DenseMatrix& v);
  void update_strip(std::int64_t strip, std::int64_t top, const Update& update) const;
  void multiply_strip(std::int64_t strip, std::int64_t first, const DenseMatrix& factors,
                      std::span<double> core_term) const;

  // A panel is kBandwidth columns. Its reflections multiply to I − Vᵀ Cᵀ V, where each row of V is
  // a Householder vector.
  DenseMatrix strips_;        // A, whose panels are replaced below the band with their Vᵀ
  DenseMatrix coefficients_;  // [size][kBandwidth]: each panel's C
  DenseMatrix band_;
};

}  // namespace inshi::linalg
