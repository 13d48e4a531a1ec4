#include "solvers/linear/normal_matrix.hpp"

#include <algorithm>

namespace inshi::linear {
namespace {

constexpr std::int64_t kDualRowsPerTask = 64;

}  // namespace

linalg::DenseMatrix compute_primal_matrix(const Design& design, linalg::Precision precision) {
  const linalg::DenseMatrix matrix = design.compute_gram(design.all_columns, precision);
  const double max_squared_norm = std::ranges::max(design.squared_norms);
  for (std::int64_t j = 0; j < matrix.row_count(); ++j) {
    if (design.squared_norms[j] == 0) matrix[j][j] = max_squared_norm > 0 ? max_squared_norm : 1;
  }
  return matrix;
}

double get_intercept_eigenvalue(const Design& design) {
  const double trace = std::reduce(design.squared_norms.begin(), design.squared_norms.end());
  return trace / double(design.row_count());
}

linalg::DenseMatrix compute_dual_matrix(const Design& design, linalg::Precision precision) {
  const linalg::DenseMatrix matrix = design.compute_kernel_matrix(precision);
  if (!design.is_centered) return matrix;
  const linalg::Vector sqrt_weights =
      design.rows().gather_weighted(linalg::Vector(design.data.row_count(), 1));
  const double scale = get_intercept_eigenvalue(design) / design.total_weight;
  parallel_ranges(design.execution, matrix.row_count(), kDualRowsPerTask,
                  [&](Range rows, const Worker&) {
                    for (std::int64_t i = rows.first; i < rows.last; ++i) {
                      linalg::add_scaled(matrix[i], scale * sqrt_weights[i], sqrt_weights);
                    }
                  });
  return matrix;
}

StoredDualMatrix::StoredDualMatrix(const Design& design)
    : matrix(compute_dual_matrix(design, linalg::Precision::float64)),
      is_centered(design.is_centered),
      scales(design.scales) {}

bool StoredDualMatrix::matches(const Design& design) const {
  return is_centered == design.is_centered && scales == design.scales;
}

}  // namespace inshi::linear
