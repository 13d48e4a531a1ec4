// The history sampler's kernels. Compiled once for each instruction set; see kernels.cpp.
#include "kernels/history_kernels.hpp"

#include "kernels/lanes.hpp"

namespace inshi::kernels::INSHI_LEVEL {
namespace {

constexpr int kSliceLanes = kLanes < kSliceWidth ? kLanes : kSliceWidth;
using SliceVector = FloatVector<kSliceLanes>::Type;

/// A variance per unit of weight that is added to each factor's. It keeps the correlations finite,
/// and bounds a step in a direction that neither the data nor the prior constrains.
constexpr float kVarianceFloor = 1e-4f;
/// The margin of diagonal dominance, as a fraction of the variance. It far exceeds rounding errors.
constexpr float kDominanceMargin = 0.01f;

/// Draws the `kSliceLanes` parameters of one feature that start at `lane`. Each has its own
/// regression, with the regressor x (q − x v) for a factor, and x for the linear weight.
template <class GetValue>
INSHI_INLINE void draw_feature(const SliceView& view, const ColumnEntries& entries, int lane,
                               SliceVector is_factor, FeatureSlice& feature, GetValue get_value) {
  const auto load_lanes = [lane](const float* slice) { return load<kSliceLanes>(slice + lane); };
  const SliceVector parameter = load_lanes(feature.parameter);
  const SliceVector factor = is_factor * parameter;
  SliceVector curvature = load_lanes(feature.penalty);
  SliceVector rhs = curvature * (load_lanes(feature.prior_mean) - parameter);
  for (std::size_t entry = 0; entry < entries.count; ++entry) {
    const RowSlice& row = view.rows[entries.rows[entry]];
    const float x = get_value(entry);
    const SliceVector sum = load_lanes(row.sum);
    const SliceVector row_curvature = load_lanes(row.curvature);
    const SliceVector regressor = sum - x * factor;
    const SliceVector weighted = view.row_precisions[entries.rows[entry]] * regressor;
    curvature += (x * x) * (weighted * regressor + row_curvature);
    rhs += x * (load_lanes(row.linear_term) - row_curvature * sum +
                weighted * load_lanes(row.residual));
  }

  SliceVector root = {};
  for (int i = 0; i < kSliceLanes; ++i) root[i] = __builtin_sqrtf(curvature[i]);
  const SliceVector scaled_step =
      (1 + view.overrelaxation) * rhs + root * load_lanes(feature.noise);
  const SliceVector step = curvature > 0 ? scaled_step / curvature : SliceVector{};
  store(feature.parameter + lane, parameter + step);

  const SliceVector factor_step = is_factor * step;
  for (std::size_t entry = 0; entry < entries.count; ++entry) {
    RowSlice& row = view.rows[entries.rows[entry]];
    const float x = get_value(entry);
    const SliceVector sum = load_lanes(row.sum);
    store(row.residual + lane, load_lanes(row.residual) - (x * step) * (sum - x * factor));
    store(row.sum + lane, sum + x * factor_step);
  }
}

void draw_slice(const SliceView& arguments) {
  [[maybe_unused]] const FlushSubnormals flush;
  const SliceView view = arguments;  // a local copy, which no store can alias
  for (int lane = 0; lane < kSliceWidth && lane <= view.factor_count; lane += kSliceLanes) {
    SliceVector is_factor = {};
    for (int i = 0; i < kSliceLanes; ++i) is_factor[i] = lane + i < view.factor_count ? 1 : 0;
    for (std::size_t feature = 0; feature < view.feature_count; ++feature) {
      const ColumnEntries entries = view.columns[feature];
      draw_feature(view, entries, lane, is_factor, view.features[feature],
                   [&](std::size_t entry) { return entries.values ? entries.values[entry] : 1.f; });
    }
  }
}

/// The `kLanes` elements from `column` on of Σ_{row < row_count} coefficient(row) × matrix[row].
template <class GetCoefficient>
INSHI_INLINE Vector combine_rows(const float* matrix, std::size_t stride, int row_count, int column,
                                 GetCoefficient get_coefficient) {
  const auto get_term = [&](int row) {
    return get_coefficient(row) * load_vector(matrix + row * stride + column);
  };
  Vector even_sum = {};
  Vector odd_sum = row_count % 2 ? get_term(row_count - 1) : Vector{};
  for (int row = 0; row + 1 < row_count; row += 2) {
    even_sum += get_term(row);
    odd_sum += get_term(row + 1);
  }
  return even_sum + odd_sum;
}

/// D makes the correlation matrix of D − S diagonally dominant, so D − S is positive definite
/// (Gershgorin). A bound from the largest eigenvalue would cost more, and is hardly smaller.
float bound_scatter(const SystemLayout& layout, const float* scatter, float weight, float* diagonal,
                    float* root) {
  [[maybe_unused]] const FlushSubnormals flush;
  const int rank = layout.rank;
  const int stride = layout.gram_stride;
  float inverse_stddevs[kMaxSystemRank];
  for (int k = 0; k < stride; ++k)
    inverse_stddevs[k] = k < rank ? __builtin_fabsf(scatter[k * stride + k]) : 0;
  for (int column = 0; column < stride; column += kLanes) {
    const Vector variances = load_vector(inverse_stddevs + column) + kVarianceFloor * weight;
    store(inverse_stddevs + column, 1 / square_root(variances));
  }
  Vector ratio_sums = {};
  for (int column = 0; column < stride; column += kLanes) {
    Vector sums = {};
    for (int row = 0; row < rank; ++row) {
      const Vector elements = load_vector(scatter + row * stride + column);
      sums += inverse_stddevs[row] * (elements < 0 ? -elements : elements);
    }
    const Vector scales = load_vector(inverse_stddevs + column);
    ratio_sums += sums * scales;
    store(diagonal + column, (sums * scales + kDominanceMargin) / (scales * scales));
  }

  // The Cholesky factorization, row by row.
  Vector lane_indices = {};
  for (int lane = 0; lane < kLanes; ++lane) lane_indices[lane] = float(lane);
  for (int row = 0; row < rank; ++row) {
    float inverse_pivot = 0;
    for (int column = row / kLanes * kLanes; column < stride; column += kLanes) {
      const Vector indices = lane_indices + float(column);
      const Vector elements =
          (indices == float(row) ? load_vector(diagonal + column) : Vector{}) -
          load_vector(scatter + row * stride + column) -
          combine_rows(root, stride, row, column, [&](int k) { return root[k * stride + row]; });
      if (column <= row) inverse_pivot = 1 / __builtin_sqrtf(elements[row - column]);
      store(root + row * stride + column,
            indices >= float(row) ? elements * inverse_pivot : Vector{});
    }
  }
  return rank > 0 ? sum_lanes(ratio_sums) / float(rank) : 0;
}

void add_product(const SystemLayout& layout, const float* matrix, const float* vector,
                 float* output) {
  const int stride = layout.gram_stride;
  for (int row = 0; row < layout.rank; ++row) {
    Vector sums = {};
    for (int column = 0; column < stride; column += kLanes)
      sums += load_vector(matrix + row * stride + column) * load_vector(vector + column);
    output[row] += sum_lanes(sums);
  }
}

void add_transposed_product(const SystemLayout& layout, const float* matrix, const float* vector,
                            float* output) {
  for (int column = 0; column < layout.gram_stride; column += kLanes) {
    const Vector product = combine_rows(matrix, layout.gram_stride, layout.rank, column,
                                        [&](int row) { return vector[row]; });
    store(output + column, load_vector(output + column) + product);
  }
}

}  // namespace

extern const HistoryKernels kHistoryKernels = {
    .draw_slice = draw_slice,
    .bound_scatter = bound_scatter,
    .add_product = add_product,
    .add_transposed_product = add_transposed_product,
};

}  // namespace inshi::kernels::INSHI_LEVEL
