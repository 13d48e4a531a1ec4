// The SIMD kernels of item-item models, and the raw views that they take.
#pragma once

#include <cstddef>
#include <cstdint>

namespace inshi::kernels {

/// The dense vectors of an `ItemRegression` are padded with zeros to a multiple of this.
inline constexpr std::size_t kSourcePadding = 16;

struct SparseVector {
  const std::int32_t* indices;  ///< distinct
  const float* values;
  std::size_t length;
};

/// Minimizes ½ bᵀ (Zᵀ Z + L2) b − correlations·b, for the source items Z of one target. The matrix
/// has a unit diagonal. The first sources, the head, are known by their rows of Zᵀ Z, and the rest,
/// the tail, by their columns of Z.
struct ItemRegression {
  std::size_t source_count;
  std::size_t head_count;
  std::size_t stride;                ///< `source_count`, padded
  const float* head_grams;           ///< [head_count][stride]
  const SparseVector* tail_columns;  ///< [source_count − head_count]
  const float* correlations;         ///< [source_count]
  const float* l2;                   ///< [source_count]
  bool nonnegative;

  float* coefs;          ///< [stride]: b
  float* head_products;  ///< [stride]: Zᵀ Z_head b_head
  float* fitted_values;  ///< [users]: Z_tail b_tail
};

/// A panel is a block of columns, stored as [kPanelDepth][kPanelWidth].
inline constexpr std::size_t kPanelWidth = 48;
inline constexpr std::size_t kPanelDepth = 5 * kPanelWidth;

/// output −= leftᵀ × right. The fixed shapes let the kernel prefetch all three operands at an even
/// rate, which the general product cannot.
struct PanelUpdate {
  const float* left;   ///< one panel
  const float* right;  ///< `right_count` consecutive panels
  std::size_t right_count;
  float* output;  ///< [kPanelWidth][right_count × kPanelWidth]
  std::size_t output_stride;
};

/// The number of interleaved classes in which `compute_class_maxima` divides a vector.
inline constexpr std::size_t kMaximumClassCount = 256;

struct ItemItemKernels {
  void (*subtract_panel_products)(const PanelUpdate&);
  /// y += scale × x
  void (*add_scaled)(float* y, float scale, const float* x, std::size_t length);
  void (*add_sparse)(float* y, float scale, SparseVector x);
  /// Writes the indices in [first, last) of the values that are at least `threshold`, and returns
  /// their number.
  std::size_t (*find_reaching)(const float* values, std::int32_t first, std::int32_t last,
                               float threshold, std::int32_t* indices);
  /// Sets each `maxima[i]` to the greatest of 0 and the values whose index is i modulo
  /// `kMaximumClassCount`. `length` must be a multiple of that.
  void (*compute_class_maxima)(const float* values, std::size_t length, float* maxima);
  /// Computes `head_products` and `fitted_values` over zeros. Returns bᵀ (Zᵀ Z + L2) b.
  float (*compute_products)(const ItemRegression&);
  /// One sweep of coordinate descent over the sources in `order`. Returns Σ step².
  float (*run_sweep)(const ItemRegression&, const std::int32_t* order);
};

}  // namespace inshi::kernels
