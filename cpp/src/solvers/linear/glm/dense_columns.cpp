#include "solvers/linear/glm/dense_columns.hpp"

#include <algorithm>

#include "solvers/linear/validated_data.hpp"

namespace inshi::linear {
namespace {

/// Adds the product of `view`, or of its transpose, and `vector` to `output`.
template <class T>
void add_product(const kernels::TypedKernels<T>& kernels, const kernels::RowsView<T>& view,
                 bool is_transposed, const double* vector, double* output) {
  if (is_transposed) return kernels.accumulate_rows(view, vector, output);
  linalg::Vector products(view.row_count);
  kernels.dot_rows(view, vector, products.data());
  linalg::add_scaled({output, products.size()}, 1, products);
}

}  // namespace

DenseColumns DenseColumns::view_transpose(const linalg::DenseMatrix& columns,
                                          const linalg::Vector& centers) {
  linalg::Operand matrix = columns.row_count() > 0
                               ? linalg::Operand::from_matrix(columns).transpose()
                               : linalg::Operand();
  matrix.width.shifts = centers.data();
  return DenseColumns(matrix, false);
}

template <class Visitor>
void DenseColumns::visit_block(Range rows, linalg::IndexSpan slots, Visitor visit) const {
  if (slots.empty()) return;
  matrix_.source.visit([&]<class T>(std::span<const T> values) {
    const T* const data = values.data() + rows.first * matrix_.depth.stride;
    const std::size_t row_count = rows.size();
    const double* const centers = matrix_.width.shifts;
    const std::size_t stride = is_row_major_ ? matrix_.depth.stride : matrix_.width.stride;
    using View = kernels::RowsView<T>;
    visit(linalg::get_typed_kernels<T>(),
          is_row_major_ ? View{data + slots[0], stride, row_count, slots.size(), nullptr, nullptr,
                               centers ? centers + slots[0] : nullptr}
                        : View{data, stride, slots.size(), row_count, slots.data(), centers});
  });
}

void DenseColumns::add_scores(Range rows, linalg::IndexSpan slots, const double* coefs,
                              double* scores) const {
  visit_block(rows, slots, [&](const auto& kernels, const auto& view) {
    add_product(kernels, view, !is_row_major_, coefs, scores + rows.first);
  });
}

void DenseColumns::add_correlations(Range rows, linalg::IndexSpan slots, const double* vector,
                                    double* sums) const {
  visit_block(rows, slots, [&](const auto& kernels, const auto& view) {
    add_product(kernels, view, is_row_major_, vector + rows.first, sums);
  });
}

void DenseColumns::add_weighted_squares(Range rows, linalg::IndexSpan slots, const double* weights,
                                        double* sums) const {
  visit_block(rows, slots, [&](const auto& kernels, auto view) {
    // The kernel needs shifts, and computes two other moments.
    linalg::Vector scratch(2 * slots.size());
    if (!matrix_.width.shifts) view.column_shifts = &scratch[slots.size()];
    kernels.accumulate_moments(view, weights + rows.first, weights + rows.first,
                               {scratch.data(), sums, scratch.data()});
  });
}

linalg::DenseMatrix DenseColumns::compute_weighted_products(linalg::IndexSpan a,
                                                            linalg::IndexSpan b,
                                                            std::span<const double> weights,
                                                            const Execution& execution) const {
  if (a.empty() || b.empty()) return {std::ssize(a), std::ssize(b)};
  linalg::Operand left = matrix_;
  left.width = matrix_.width.select(a);
  if (std::ranges::equal(a, b) && std::ranges::min(weights) >= 0) {
    const Buffer<double> roots = compute_square_roots(weights, execution);
    left.depth.scales = roots.data();
    return linalg::compute_gram(left, linalg::Precision::float64, execution);
  }
  linalg::Operand right = matrix_;
  right.width = matrix_.width.select(b);
  right.depth.scales = weights.data();
  return linalg::compute_cross_product(left, right, execution);
}

}  // namespace inshi::linear
