#include "solvers/linear/glm/smooth_loss.hpp"

namespace inshi::linear {

linalg::DenseMatrix SmoothLoss::compute_exact_hessian_columns(std::int64_t first,
                                                              std::int64_t coordinate_count) {
  if (has_exact_hessian_columns()) return compute_hessian_columns(first);
  const linalg::DenseMatrix columns(coordinate_count, coordinate_count - first);
  for (std::int64_t j = first; j < coordinate_count; ++j) {
    linalg::Vector unit_vector(coordinate_count);
    unit_vector[j] = 1;
    const linalg::Vector product = multiply_hessian(unit_vector);
    for (std::int64_t i = 0; i < coordinate_count; ++i) columns[i][j - first] = product[i];
  }
  return columns;
}

}  // namespace inshi::linear
