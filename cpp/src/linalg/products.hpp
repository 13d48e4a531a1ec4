// Products of large matrices. Blocks are centered, scaled and converted as they are packed for the
// kernel, so no operand is ever copied whole; a BLAS routine would need that copy.
#pragma once

#include "inshi/variant_span.hpp"
#include "linalg/dense.hpp"

namespace inshi::linalg {

enum class Precision { float32, float64 };

/// A lazily transformed view of a matrix, with shape [depth][width]. A product sums over the depth.
/// Each element is (the source's element − both axes' shifts) × both axes' scales.
struct Operand {
  struct Axis {
    std::int64_t count;
    std::int64_t stride;
    const std::int32_t* indices = nullptr;  ///< [count], into the source; null for 0 .. count − 1
    const double* shifts = nullptr;         ///< indexed like the source; null for zeros
    const double* scales = nullptr;         ///< indexed like the source; null for ones

    Axis select(IndexSpan source_indices) const {
      return {std::ssize(source_indices), stride, source_indices.data(), shifts, scales};
    }
    std::int64_t get_index(std::int64_t i) const { return indices ? indices[i] : i; }
    /// Copies the elements of `values`, which is indexed like the source, for `range` of this axis.
    void gather(const double* values, Range range, double* output) const {
      for (std::int64_t i = range.first; i < range.last; ++i) *output++ = values[get_index(i)];
    }
  };

  /// A column that is not in the source. Its elements are (value − shift) × its own scale × the
  /// depth's scales.
  struct ExtraColumn {
    const double* values;  ///< indexed like the source's depth; null for ones
    double shift = 0;
    double scale = 1;
  };

  static Operand from_matrix(const DenseMatrix& matrix);
  Operand transpose() const { return {source, width, depth}; }
  std::int64_t column_count() const { return width.count + std::ssize(extra_columns); }

  FloatSpan source;
  Axis depth;
  Axis width;
  std::span<const ExtraColumn> extra_columns = {};  ///< after those of `width`
};

/// Returns aᵀ b.
DenseMatrix compute_cross_product(const Operand& a, const Operand& b, const Execution& execution);
/// Returns aᵀ a, accumulated in `precision`.
DenseMatrix compute_gram(const Operand& a, Precision precision, const Execution& execution);
/// Returns the Gram matrix of each range of the depth, from one parallel loop.
std::vector<DenseMatrix> compute_grams(const Operand& a, std::span<const Range> depth_ranges,
                                       Precision precision, const Execution& execution);

/// Returns a b.
inline DenseMatrix multiply_matrices(const DenseMatrix& a, const DenseMatrix& b,
                                     const Execution& execution) {
  return compute_cross_product(Operand::from_matrix(a).transpose(), Operand::from_matrix(b),
                               execution);
}

/// Writes aᵀ to `output`, starting at row `first_row`.
void write_transpose(const Operand& a, const DenseMatrix& output, std::int64_t first_row);

}  // namespace inshi::linalg
