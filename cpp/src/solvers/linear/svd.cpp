#include "solvers/linear/svd.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "linalg/cholesky.hpp"
#include "linalg/eigensystem.hpp"
#include "solvers/linear/normal_matrix.hpp"

namespace inshi::linear {
namespace {

/// A smaller Cholesky pivot ratio indicates nearly dependent columns.
constexpr double kMinSvdPivotRatio = 1e-7;

/// From the eigensystem of Zᵀ Z.
Svd make_right_svd(const Design& design, linalg::Eigensystem system) {
  Svd svd = {.eigenvalues = std::move(system.values),
             .left_vectors = {},
             .right_vectors = system.vectors,
             .projections = linalg::DenseMatrix(design.data.target_count(), design.column_count())};
  for (std::int64_t target = 0; target < design.data.target_count(); ++target) {
    linalg::dot_rows(svd.right_vectors.view_rows(), design.correlate_target(target).data(),
                     svd.projections[target].data(), design.execution);
  }
  return svd;
}

/// A Jacobi SVD of the Cholesky factor of Zᵀ Z + α I. Unlike the QL algorithm, it stays accurate
/// when the columns' scales differ widely.
std::optional<Svd> try_cholesky_svd(const Design& design, linalg::DenseMatrix gram,
                                    double min_alpha) {
  for (std::int64_t j = 0; j < gram.row_count(); ++j) gram[j][j] += min_alpha;
  const linalg::Cholesky factor(std::move(gram), kMinSvdPivotRatio, design.execution);
  if (factor.min_pivot_ratio() <= kMinSvdPivotRatio) return std::nullopt;
  const linalg::DenseMatrix lower = factor.upper().transpose();
  const std::int64_t size = lower.row_count();
  for (std::int64_t j = 0; j < size; ++j) std::ranges::fill(lower[j].subspan(j + 1), 0);
  linalg::Eigensystem system =
      linalg::orthogonalize_rows(lower, linalg::Vector(size), design.execution);
  for (double& value : system.values) value -= min_alpha;
  return make_right_svd(design, std::move(system));
}

std::optional<Svd> try_gram_svd(const Design& design, double min_alpha) {
  const linalg::DenseMatrix gram = compute_primal_matrix(design, linalg::Precision::float64);
  linalg::Eigensystem system = linalg::compute_eigensystem(gram.transpose(), design.execution);
  const auto [smallest, largest] = std::ranges::minmax(system.values);
  if (smallest + min_alpha > kMinEigenvalueRatio * largest) {
    return make_right_svd(design, std::move(system));
  }
  return try_cholesky_svd(design, gram, min_alpha);
}

}  // namespace

Svd compute_svd(const Design& design, double min_alpha) {
  std::optional<Svd> svd = design.is_tall() ? try_gram_svd(design, min_alpha) : std::nullopt;
  return svd ? std::move(*svd) : compute_stable_svd(design, false);
}

linalg::DenseMatrix Svd::compute_ridge_coefs(const Design& design, std::int64_t target,
                                             std::span<const double> alphas) const {
  const linalg::DenseMatrix coordinates(std::ssize(alphas), std::ssize(eigenvalues));
  for (std::size_t i = 0; i < alphas.size(); ++i) {
    std::ranges::transform(projections[target], eigenvalues, coordinates[i].begin(),
                           [&](double projection, double eigenvalue) {
                             return projection / (eigenvalue + alphas[i]);
                           });
  }
  return linalg::multiply_matrices(coordinates, right_vectors, design.execution);
}

}  // namespace inshi::linear
