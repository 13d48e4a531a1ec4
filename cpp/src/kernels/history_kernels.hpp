// The SIMD kernels of `block::HistorySampler`, and the raw views that they take.
#pragma once

#include "kernels/block_kernels.hpp"

namespace inshi::kernels {

/// A feature's parameters are its factors and then its linear weight. A slice is this many of them.
inline constexpr int kSliceWidth = 8;

/// One row's part of twice the loss is, for each parameter of the slice,
///
///     precision × residual² + curvature × sum² − 2 × linear_term × sum
struct alignas(64) RowSlice {
  float sum[kSliceWidth];  ///< q = Σ v x; 1 for the linear weight
  float residual[kSliceWidth];
  float curvature[kSliceWidth];
  float linear_term[kSliceWidth];
};

struct alignas(64) FeatureSlice {
  float parameter[kSliceWidth];
  float penalty[kSliceWidth];
  float prior_mean[kSliceWidth];
  float noise[kSliceWidth];  ///< normal random numbers
};

/// One slice of all rows, and of the features to draw.
struct SliceView {
  RowSlice* rows;
  const float* row_precisions;
  FeatureSlice* features;
  const ColumnEntries* columns;  ///< [feature_count]
  std::size_t feature_count;
  int factor_count;      ///< of the parameters from this slice on
  float overrelaxation;  ///< see `SolveBatch`
};

/// Each matrix is [rank][gram_stride], and each vector [gram_stride], padded with zeros.
struct HistoryKernels {
  /// Draws each feature's slice in turn, and updates the rows.
  void (*draw_slice)(const SliceView&);
  /// Writes a `diagonal` D and an upper triangular `root` U such that D − `scatter` = UᵀU. Returns
  /// the mean ratio of D to the diagonal of `scatter`, whose rows have the total `weight`.
  float (*bound_scatter)(const SystemLayout&, const float* scatter, float weight, float* diagonal,
                         float* root);
  /// output += matrix × vector
  void (*add_product)(const SystemLayout&, const float* matrix, const float* vector, float* output);
  /// output += matrixᵀ × vector
  void (*add_transposed_product)(const SystemLayout&, const float* matrix, const float* vector,
                                 float* output);
};

}  // namespace inshi::kernels
