// The SVD of an ill-conditioned Z: a Householder QR factorization, and then a one-sided Jacobi SVD
// of its triangular factor.
#include <Eigen/QR>
#include <algorithm>
#include <cmath>

#include "linalg/eigensystem.hpp"
#include "solvers/linear/svd.hpp"

namespace inshi::linear {
namespace {

using Eigen::MatrixXd;
using EigenView = Eigen::Map<MatrixXd, 0, Eigen::OuterStride<>>;

/// Eigen is column-major, so the view's columns are the matrix's rows.
EigenView view_transposed(const linalg::DenseMatrix& matrix) {
  return {matrix[0].data(), matrix.column_count(), matrix.row_count(),
          Eigen::OuterStride<>(matrix.stride())};
}

/// Returns `columns` of Z as rows. They are centered again, to remove their means' rounding error.
linalg::DenseMatrix copy_columns(const Design& design, linalg::IndexSpan columns) {
  const linalg::DenseMatrix copy(std::ssize(columns), design.row_count());
  design.write_columns(columns, copy, 0);
  if (!design.is_centered) return copy;
  linalg::Vector sqrt_weights;
  for (const std::int32_t row : design.rows().indices)
    sqrt_weights.push_back(design.rows().sqrt_weights[row]);
  for (std::int64_t j = 0; j < copy.row_count(); ++j) {
    linalg::add_scaled(copy[j], -linalg::dot(copy[j], sqrt_weights) / design.total_weight,
                       sqrt_weights);
  }
  return copy;
}

/// The SVD, without its null space or projections, of the square matrix whose columns are the rows
/// of `columns`. `magnitudes` is as in `orthogonalize_rows`.
Svd compute_square_svd(const linalg::DenseMatrix& columns, const linalg::Vector& magnitudes,
                       const Execution& execution) {
  const linalg::Eigensystem system = linalg::orthogonalize_rows(columns, magnitudes, execution);
  const std::int64_t size = columns.row_count();
  const auto rank = size - std::ranges::count(system.values, 0.0);
  Svd svd = {{}, linalg::DenseMatrix(rank, size), linalg::DenseMatrix(rank, size), {}};
  for (std::int64_t j = 0; j < size; ++j) {
    if (system.values[j] == 0) continue;
    const std::int64_t next = std::ssize(svd.eigenvalues);
    linalg::add_scaled(svd.left_vectors[next], 1 / std::sqrt(system.values[j]), columns[j]);
    std::ranges::copy(system.vectors[j], svd.right_vectors[next].begin());
    svd.eigenvalues.push_back(system.values[j]);
  }
  return svd;
}

/// Pads each row of `vectors` with zeros, and multiplies it by Q.
template <class Q>
linalg::DenseMatrix multiply_by_q(const Q& q, const linalg::DenseMatrix& vectors) {
  MatrixXd padded = MatrixXd::Zero(q.rows(), vectors.row_count());
  padded.topRows(vectors.column_count()) = view_transposed(vectors);
  padded.applyOnTheLeft(q);
  const linalg::DenseMatrix result(vectors.row_count(), q.rows());
  view_transposed(result) = padded;
  return result;
}

void project_targets(Svd& svd, const linalg::DenseMatrix& targets, const Execution& execution) {
  svd.projections = linalg::DenseMatrix(targets.row_count(), std::ssize(svd.eigenvalues));
  for (std::int64_t target = 0; target < targets.row_count(); ++target) {
    const std::span<double> projections = svd.projections[target];
    linalg::dot_rows(svd.left_vectors.view_rows(), targets[target].data(), projections.data(),
                     execution);
    for (std::size_t i = 0; i < projections.size(); ++i) {
      projections[i] *= std::sqrt(svd.eigenvalues[i]);
    }
  }
}

/// From Z = Q R.
Svd compute_tall_svd(const Design& design, bool needs_left_vectors) {
  const std::int64_t size = design.column_count();
  const linalg::DenseMatrix columns = copy_columns(design, design.all_columns);
  EigenView z = view_transposed(columns);
  const Eigen::HouseholderQR<Eigen::Ref<MatrixXd>> qr(z);  // in place
  const linalg::DenseMatrix triangle(size, size);
  view_transposed(triangle) = z.topRows(size).triangularView<Eigen::Upper>();
  linalg::Vector norms;
  for (const double square : design.squared_norms) norms.push_back(std::sqrt(square));
  Svd svd = compute_square_svd(triangle, norms, design.execution);

  MatrixXd rotated_targets = view_transposed(design.rows().targets);
  rotated_targets.applyOnTheLeft(qr.householderQ().transpose());
  const linalg::DenseMatrix reduced_targets(design.data.target_count(), size);
  view_transposed(reduced_targets) = rotated_targets.topRows(size);
  project_targets(svd, reduced_targets, design.execution);
  svd.left_vectors = needs_left_vectors ? multiply_by_q(qr.householderQ(), svd.left_vectors)
                                        : linalg::DenseMatrix();
  return svd;
}

/// From Zᵀ Π = Q R. Sorting Z's columns by descending norm keeps the small ones accurate (Cox and
/// Higham 1998).
Svd compute_wide_svd(const Design& design) {
  const std::int64_t size = design.row_count();
  std::vector<std::int32_t> order = design.all_columns;
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::int32_t column) { return design.squared_norms[column]; });
  MatrixXd z_transposed = view_transposed(copy_columns(design, order)).transpose();
  const Eigen::ColPivHouseholderQR<Eigen::Ref<MatrixXd>> qr(z_transposed);  // in place
  const linalg::DenseMatrix triangle(size, size);
  const MatrixXd upper = z_transposed.topRows(size).triangularView<Eigen::Upper>();
  view_transposed(triangle) = qr.colsPermutation() * upper.transpose();

  // Row j of R is formed from the sorted columns from j on.
  linalg::Vector magnitudes(size);
  double trailing_squares = 0;
  for (std::int64_t j = design.column_count() - 1; j >= 0; --j) {
    trailing_squares += design.squared_norms[order[j]];
    if (j < size) magnitudes[j] = std::sqrt(trailing_squares);
  }
  Svd svd = compute_square_svd(triangle, magnitudes, design.execution);
  project_targets(svd, design.rows().targets, design.execution);
  const linalg::DenseMatrix sorted = multiply_by_q(qr.householderQ(), svd.right_vectors);
  svd.right_vectors = linalg::DenseMatrix(sorted.row_count(), sorted.column_count());
  for (std::int64_t i = 0; i < sorted.row_count(); ++i) {
    for (std::int64_t j = 0; j < sorted.column_count(); ++j) {
      svd.right_vectors[i][order[j]] = sorted[i][j];
    }
  }
  return svd;
}

}  // namespace

Svd compute_stable_svd(const Design& design, bool needs_left_vectors) {
  return design.row_count() >= design.column_count() ? compute_tall_svd(design, needs_left_vectors)
                                                     : compute_wide_svd(design);
}

}  // namespace inshi::linear
