#include "linalg/band_reduction.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace inshi::linalg {
namespace {

constexpr std::int64_t kBandwidth = BandReduction::kBandwidth;
constexpr std::int64_t kBandStripWidth = BandReduction::kStripWidth;
static_assert(kBandStripWidth % kBandwidth == 0, "a panel must lie within one strip");
constexpr Range kPanelRange = {0, kBandwidth};
/// A smaller matrix is reduced on one thread.
constexpr std::int64_t kMinParallelBandSize = 128;

/// A view of a matrix, with any strides, as the left operand of a product.
struct LeftOperand {
  const double* data;
  std::size_t row_stride;
  std::size_t column_stride;
  std::int64_t row_count;
  std::int64_t column_count;

  LeftOperand transpose() const {
    return {data, column_stride, row_stride, column_count, row_count};
  }
};

LeftOperand view_block(const DenseMatrix& matrix, Range rows, Range columns) {
  return {&matrix[rows.first][columns.first], matrix.stride(), 1, rows.size(), columns.size()};
}

/// Rows of a strip, or of a matrix from some column on.
struct StridedRows {
  double* data;
  std::size_t stride = kBandStripWidth;
};

StridedRows view_from(const DenseMatrix& matrix, std::int64_t row, std::int64_t column) {
  return {&matrix[row][column], matrix.stride()};
}

/// output = left × right or, with a `scale`, output += scale × left × right.
void multiply_block(LeftOperand left, StridedRows right, StridedRows output,
                    std::optional<double> scale = {}, std::int64_t width = kBandStripWidth) {
  get_typed_kernels<double>().multiply_matrices({.left = left.data,
                                                 .left_row_stride = left.row_stride,
                                                 .left_column_stride = left.column_stride,
                                                 .right = right.data,
                                                 .right_stride = right.stride,
                                                 .output = output.data,
                                                 .output_stride = output.stride,
                                                 .height = std::size_t(left.row_count),
                                                 .depth = std::size_t(left.column_count),
                                                 .width = std::size_t(width),
                                                 .scale = scale.value_or(1),
                                                 .accumulate = scale.has_value()});
}

}  // namespace

/// What a panel's reflections subtract from the trailing matrix: Vᵀ (Y − M V) + Yᵀ V, where
/// Y = C V A and M = Y Vᵀ Cᵀ.
struct BandReduction::Update {
  explicit Update(std::int64_t width) : factors(2 * kBandwidth, width) {}

  DenseMatrix factors;  // V above Y, which are zero outside the trailing columns
  DenseMatrix core{kBandwidth, kStripWidth};  // M
};

// Each update is delayed, to share a pass over the strips with the next panel's product.
BandReduction::BandReduction(const DenseMatrix& matrix, const Execution& execution)
    : coefficients_(matrix.row_count() + kBandwidth, kBandwidth),
      band_(matrix.row_count(), kBandwidth + 1) {
  const Execution team = {size() < kMinParallelBandSize ? 1 : execution.thread_count,
                          execution.poll};
  // Scaling the elements to at most 1 keeps their squares in range.
  double scale = std::numeric_limits<double>::min();
  for (std::int64_t i = 0; i < size(); ++i) scale = std::max(scale, matrix[i][i]);
  copy_to_strips(matrix, 1 / scale, team);

  const std::int64_t strip_count = strips_.row_count();
  Update previous(strip_count * kStripWidth), current(strip_count * kStripWidth);
  // Each strip's term of M, as [kBandwidth][kBandwidth]
  const DenseMatrix core_terms(strip_count, kBandwidth * kBandwidth);
  for (std::int64_t first = 0; first < size(); first += kBandwidth) {
    const std::int64_t panel_strip = first / kStripWidth;
    update_strip(panel_strip, first, previous);
    factor_panel(first, current.factors);
    if (first + kBandwidth >= size()) break;

    const std::int64_t task_count = strip_count - (first + kBandwidth) / kStripWidth;
    parallel_for(team, task_count, [&](std::int64_t task, const Worker&) {
      // Counting from the end keeps each strip's task index, and so its cache, between panels.
      const std::int64_t strip = strip_count - 1 - task;
      if (strip != panel_strip) update_strip(strip, first, previous);
      multiply_strip(strip, first, current.factors, core_terms[task]);
    });
    for (std::int64_t task = 1; task < task_count; ++task) {
      add_scaled(core_terms[0], 1, core_terms[task]);
    }
    for (std::int64_t i = 0; i < kBandwidth; ++i) {
      std::copy_n(&core_terms[0][i * kBandwidth], kBandwidth, current.core[i].begin());
    }
    std::swap(previous, current);
  }
  for (std::int64_t i = 0; i < size(); ++i) {
    for (double& element : band_[i]) element *= scale;
  }
}

void BandReduction::copy_to_strips(const DenseMatrix& matrix, double scale,
                                   const Execution& execution) {
  strips_ = DenseMatrix(divide_up(size(), kStripWidth), size() * kStripWidth);
  parallel_ranges(execution, size(), kStripWidth, [&](Range columns, const Worker&) {
    for (std::int64_t row = 0; row < size(); ++row) {
      std::ranges::transform(matrix[row].subspan(columns.first, columns.size()),
                             &get_element(row, columns.first), [=](double x) { return scale * x; });
    }
  });
}

/// Applies `update` to the rows of a strip from `top` on.
void BandReduction::update_strip(std::int64_t strip, std::int64_t top, const Update& update) const {
  const std::int64_t column = strip * kStripWidth;
  alignas(64) double right[2 * kBandwidth * kStripWidth];  // Y − M V above V
  for (std::int64_t i = 0; i < 2 * kBandwidth; ++i) {
    std::copy_n(&update.factors[(i + kBandwidth) % (2 * kBandwidth)][column], kStripWidth,
                right + i * kStripWidth);
  }
  multiply_block(view_block(update.core, kPanelRange, kPanelRange),
                 view_from(update.factors, 0, column), {right}, -1);
  multiply_block(view_block(update.factors, {0, 2 * kBandwidth}, {top, size()}).transpose(),
                 {right}, {&get_element(top, column)}, -1);
}

/// Writes a strip's columns of Y to `factors`, and its term of M, for the panel at `first`.
void BandReduction::multiply_strip(std::int64_t strip, std::int64_t first,
                                   const DenseMatrix& factors, std::span<double> core_term) const {
  const std::int64_t column = strip * kStripWidth;
  const Range trailing = {first + kBandwidth, size()};
  const LeftOperand c = view_block(coefficients_, {first, trailing.first}, kPanelRange);
  alignas(64) double product[kBandwidth * kStripWidth];
  multiply_block(view_block(factors, kPanelRange, trailing), {&get_element(trailing.first, column)},
                 {product});
  multiply_block(c, {product}, view_from(factors, kBandwidth, column));
  multiply_block(c, view_from(factors, 0, column), {product});
  for (std::int64_t i = 0; i < kBandwidth; ++i) {
    double* const y = &factors[kBandwidth + i][column];
    std::fill_n(y, std::max<std::int64_t>(0, trailing.first - column), 0);
    get_typed_kernels<double>().dot_rows({product, kStripWidth, kBandwidth, kStripWidth}, y,
                                         &core_term[i * kBandwidth]);
  }
}

/// The QR factorization of the part of the columns from `first` on that is below their diagonal
/// block. R goes to the band, and the Householder vectors to the strip and to `v`, where they are
/// padded with zeros.
void BandReduction::factor_panel(std::int64_t first, const DenseMatrix& v) {
  const kernels::TypedKernels<double>& kernel = get_typed_kernels<double>();
  const std::int64_t count = std::min(kBandwidth, size() - first);
  for (std::int64_t row = first; row < size(); ++row) {
    const double* const elements = &get_element(row, first);
    for (std::int64_t j = 0; j < count; ++j) v[j][row] = elements[j];
  }
  for (std::int64_t j = 0; j < count; ++j) {
    const std::int64_t column = first + j;
    const std::int64_t pivot = std::min(column + kBandwidth, size());
    for (std::int64_t row = column; row < pivot; ++row) {
      band_[row][kBandwidth - (row - column)] = v[j][row];
    }
    std::fill(&v[j][first / kStripWidth * kStripWidth], v[j].data() + pivot, 0);
    if (pivot == size()) continue;

    const std::span<double> vector = v[j].subspan(pivot, size() - pivot);
    band_[pivot][0] = make_householder_vector(vector);
    double products[kBandwidth];
    kernel.dot_rows(slice_view(v.view_rows(), {0, count}, {pivot, size()}), vector.data(),
                    products);
    coefficients_[column][j] = 1;
    for (std::int64_t k = 0; k < j; ++k) {
      add_scaled(coefficients_[column], -products[k], coefficients_[first + k]);
    }
    for (std::int64_t k = j + 1; k < count; ++k) {
      add_scaled(v[k].subspan(pivot), -products[k], vector);
    }
  }
  for (std::int64_t row = first + kBandwidth; row < size(); ++row) {
    double* const elements = &get_element(row, first);
    for (std::int64_t j = 0; j < kBandwidth; ++j) elements[j] = v[j][row];
  }
}

void BandReduction::rotate_strip(double* strip, std::int64_t column_count,
                                 bool is_transposed) const {
  const std::int64_t width = divide_up(column_count, 8) * 8;
  const std::int64_t panel_count = (size() - 1) / kBandwidth;
  alignas(64) double projections[kBandwidth * kStripWidth];
  alignas(64) double combinations[kBandwidth * kStripWidth];
  for (std::int64_t step = 0; step < panel_count; ++step) {
    const std::int64_t first = kBandwidth * (is_transposed ? step : panel_count - 1 - step);
    const std::int64_t top = first + kBandwidth;
    const LeftOperand v_transposed = {&get_element(top, first), kStripWidth, 1, size() - top,
                                      kBandwidth};
    const LeftOperand c = view_block(coefficients_, {first, top}, kPanelRange);
    const StridedRows rows = {strip + top * kStripWidth};
    multiply_block(v_transposed.transpose(), rows, {projections}, {}, width);
    multiply_block(is_transposed ? c : c.transpose(), {projections}, {combinations}, {}, width);
    multiply_block(v_transposed, {combinations}, rows, -1, width);
  }
}

void BandReduction::rotate_rows(const DenseMatrix& vectors, bool is_transposed,
                                const Execution& execution) const {
  parallel_ranges(execution, vectors.row_count(), kStripWidth, [&](Range rows, const Worker&) {
    const Buffer<double> strip(size() * kStripWidth);
    const auto for_each_element = [&](auto visit) {
      for (std::int64_t j = 0; j < rows.size(); ++j) {
        const std::span<double> vector = vectors[rows.first + j];
        for (std::int64_t i = 0; i < size(); ++i) visit(vector[i], strip[i * kStripWidth + j]);
      }
    };
    for_each_element([](double element, double& copy) { copy = element; });
    rotate_strip(strip.data(), rows.size(), is_transposed);
    for_each_element([](double& element, double copy) { element = copy; });
  });
}

}  // namespace inshi::linalg
