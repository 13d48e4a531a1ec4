#include "solvers/block/alignment.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/eigensystem.hpp"
#include "linalg/products.hpp"

namespace inshi::block {
namespace {

/// An eigenvalue below this fraction of the largest is rounding error.
constexpr double kEigenvalueTolerance = 1e-15;

/// The features × rank matrix of factors, with each row scaled by its magnitude.
linalg::Operand view_factors(const FmModel& model, std::span<const double> magnitudes) {
  const double* const scales = magnitudes.empty() ? nullptr : magnitudes.data();
  return {std::span<const float>(model.embeddings()),
          {model.feature_count(), model.feature_stride(), nullptr, nullptr, scales},
          {model.rank(), 1}};
}

/// M (MᵀM)^−½, the orthogonal matrix that is nearest to M.
linalg::DenseMatrix compute_polar_factor(const linalg::DenseMatrix& matrix,
                                         const Execution& execution) {
  const auto [values, vectors] =
      linalg::compute_eigensystem(linalg::compute_gram(linalg::Operand::from_matrix(matrix),
                                                       linalg::Precision::float64, execution),
                                  execution);
  const double threshold = kEigenvalueTolerance * std::ranges::max(values);
  const linalg::DenseMatrix scaled(vectors.row_count(), vectors.column_count());
  for (std::int64_t i = 0; i < vectors.row_count(); ++i) {
    if (values[i] > threshold) linalg::add_scaled(scaled[i], 1 / std::sqrt(values[i]), vectors[i]);
  }
  return linalg::multiply_matrices(
      matrix,
      linalg::compute_cross_product(linalg::Operand::from_matrix(vectors),
                                    linalg::Operand::from_matrix(scaled), execution),
      execution);
}

}  // namespace

void align_factors(FmModel& model, const FmModel& target, std::span<const double> magnitudes,
                   const Execution& execution) {
  constexpr std::int64_t kFeaturesPerTask = 128;
  if (model.rank() == 0) return;
  const linalg::DenseMatrix rotation = compute_polar_factor(
      linalg::compute_cross_product(view_factors(model, magnitudes),
                                    view_factors(target, magnitudes), execution),
      execution);
  parallel_ranges(
      execution, model.feature_count(), kFeaturesPerTask, [&](Range range, const Worker&) {
        linalg::Vector original(model.rank());
        const linalg::DenseMatrix rotated(1, model.rank());
        for (std::int64_t feature = range.first; feature < range.last; ++feature) {
          const std::span<float> factors = model.factors(feature);
          std::ranges::copy(factors, original.begin());
          std::ranges::fill(rotated[0], 0);
          linalg::get_typed_kernels<double>().accumulate_rows(rotation.view_rows(), original.data(),
                                                              rotated[0].data());
          std::ranges::transform(rotated[0], factors.begin(), [](double x) { return float(x); });
        }
      });
}

}  // namespace inshi::block
