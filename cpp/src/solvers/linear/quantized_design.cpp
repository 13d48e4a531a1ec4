#include "solvers/linear/quantized_design.hpp"

#include <algorithm>
#include <cmath>

namespace inshi::linear {
namespace {

constexpr std::int64_t kMinAlphasToQuantize = 8;
constexpr double kMinElementsToQuantize = 1 << 18;
constexpr std::int64_t kColumnsPerBlock = 48;
constexpr std::int64_t kBlocksPerTask = 8;
constexpr std::int64_t kCodesPerTask = 1 << 18;
constexpr double kFloatRoundoff = 0x1p-24;

class QuantizedDenseDesign final : public QuantizedDesign {
 public:
  explicit QuantizedDenseDesign(const Design& design);

  linalg::Vector correlate(const linalg::Vector& vector, linalg::IndexSpan columns) const override;

 private:
  void quantize_column(std::int32_t column, std::span<const double> values);

  std::int64_t stride_;
  Buffer<std::int16_t> codes_;  // [columns][stride]
};

QuantizedDenseDesign::QuantizedDenseDesign(const Design& design)
    : QuantizedDesign(design),
      stride_(divide_up(design.row_count(), 32) * 32),
      codes_(stride_ * design.column_count()) {
  const auto quantize_columns = [&](Range range, const Worker&) {
    const linalg::DenseMatrix block(kColumnsPerBlock, design.row_count());
    for (std::int64_t first = range.first; first < range.last; first += kColumnsPerBlock) {
      const linalg::IndexSpan columns =
          linalg::IndexSpan(design.all_columns)
              .subspan(first, std::min(kColumnsPerBlock, range.last - first));
      design.write_columns(columns, block, 0);
      for (const std::int32_t column : columns) quantize_column(column, block[column - first]);
    }
  };
  parallel_ranges(design.execution, design.column_count(), kColumnsPerBlock * kBlocksPerTask,
                  quantize_columns);
}

void QuantizedDenseDesign::quantize_column(std::int32_t column, std::span<const double> values) {
  const double max_magnitude = std::transform_reduce(
      values.begin(), values.end(), kMinMagnitude,
      [](double a, double b) { return std::max(a, b); }, [](double x) { return std::abs(x); });
  step_sizes_[column] = max_magnitude / kMaxCode;
  const double inverse_step = 1 / step_sizes_[column];
  std::ranges::transform(values, &codes_[column * stride_],
                         [=](double x) { return std::int16_t(x * inverse_step); });
  // Each code is off by less than a step. The second term bounds the rounding error of the kernel,
  // which has at least four float32 accumulators.
  const auto row_count = double(design_.row_count());
  error_bounds_[column] =
      step_sizes_[column] * std::sqrt(row_count) +
      (row_count / 4 + 20) * kFloatRoundoff * std::sqrt(design_.squared_norms[column]);
}

linalg::Vector QuantizedDenseDesign::correlate(const linalg::Vector& vector,
                                               linalg::IndexSpan columns) const {
  const double norm = std::sqrt(linalg::dot(vector, vector)) + 1e-300;
  const Buffer<float> unit_vector(stride_);
  std::ranges::transform(vector, unit_vector.begin(), [=](double x) { return float(x / norm); });
  linalg::Vector correlations(columns.size());
  const auto correlate_columns = [&](Range range, const Worker&) {
    std::vector<float> products(range.size());
    const std::size_t stride = stride_;
    kernels::get_active().algebra->dot_quantized_rows(
        {codes_.data(), stride, products.size(), stride, &columns[range.first]}, unit_vector.data(),
        products.data());
    for (std::int64_t j = range.first; j < range.last; ++j) {
      correlations[j] = norm * step_sizes_[columns[j]] * products[j - range.first];
    }
  };
  parallel_ranges(design_.execution, std::ssize(columns), 4 * divide_up(kCodesPerTask / 4, stride_),
                  correlate_columns);
  return correlations;
}

}  // namespace

bool QuantizedDesign::is_worthwhile(const Design& design, std::int64_t alpha_count) {
  return design.column_count() > design.row_count() && alpha_count >= kMinAlphasToQuantize &&
         double(design.data.matrix.values().size()) >= kMinElementsToQuantize;
}

std::unique_ptr<QuantizedDesign> QuantizedDesign::create(const Design& design) {
  if (design.data.is_sparse()) return quantize_sparse_design(design);
  return std::make_unique<QuantizedDenseDesign>(design);
}

}  // namespace inshi::linear
