// Exact leave-one-out residuals of ridge. A row's is its ordinary residual ÷ (1 − h), where h is
// its leverage. With the SVD, both are sums over the singular vectors, for every α at once. If Z is
// wide they are also α (Z Zᵀ + α I)⁻¹ y and the diagonal of α (Z Zᵀ + α I)⁻¹, which need no SVD.
#include <algorithm>
#include <cmath>

#include "linalg/shifted_systems.hpp"
#include "runtime/errors.hpp"
#include "solvers/linear/solvers.hpp"
#include "solvers/linear/svd.hpp"

namespace inshi::linear {
namespace {

constexpr std::int64_t kLeaveOneOutRowsPerTask = 384;
/// Without U, 1 − h is computed by subtraction, and a smaller value has lost too many digits.
constexpr double kMinAccurateDenominator = 1e-6;
/// With U, a smaller 1 − h at α = 0 is exactly zero: the row is interpolated.
constexpr double kZeroDenominator = 1e-11;

/// Each singular vector's coefficient in the residuals and in the denominators 1 − h. Both are
/// expressed as a baseline plus a term for each α, and the last column holds the baseline's.
///
/// With U, the baseline is the fit at α = 0, so that a tiny α stays accurate. Without U, it is the
/// intercept-only model, and the last column is zero.
struct SpectralFilter {
  linalg::DenseMatrix residual_coefs;     // [σ][targets][alphas + 1]
  linalg::DenseMatrix denominator_coefs;  // [σ][alphas + 1]

  SpectralFilter(const Svd& svd, std::span<const double> alphas) {
    const std::int64_t alpha_count = std::ssize(alphas);
    const std::int64_t target_count = svd.projections.row_count();
    const std::int64_t rank = std::ssize(svd.eigenvalues);
    const bool has_u = svd.has_left_vectors();
    residual_coefs = linalg::DenseMatrix(rank, target_count * (alpha_count + 1));
    denominator_coefs = linalg::DenseMatrix(rank, alpha_count + 1);
    for (std::int64_t k = 0; k < rank; ++k) {
      const double eigenvalue = svd.eigenvalues[k];
      for (std::int64_t i = 0; i < alpha_count; ++i) {
        denominator_coefs[k][i] = (has_u ? alphas[i] : -1) / (eigenvalue + alphas[i]);
      }
      denominator_coefs[k][alpha_count] = has_u ? -1 : 0;
      // The projections include a factor of σ, which U's terms must not have.
      const double scale = has_u ? 1 / std::sqrt(eigenvalue) : 1;
      for (std::int64_t target = 0; target < target_count; ++target) {
        linalg::add_scaled(residual_coefs[k].subspan(target * (alpha_count + 1)),
                           scale * svd.projections[target][k], denominator_coefs[k]);
      }
    }
  }
};

/// Returns the `range` of rows of U, or of Z V if the SVD has no U. `basis` is U, or V.
linalg::DenseMatrix compute_row_coordinates(const Design& design, const Svd& svd,
                                            const linalg::DenseMatrix& basis, Range range,
                                            const Execution& execution) {
  if (svd.has_left_vectors()) {
    const linalg::DenseMatrix coordinates(range.size(), basis.column_count());
    for (std::int64_t i = 0; i < range.size(); ++i) {
      std::ranges::copy(basis[range.first + i], coordinates[i].begin());
    }
    return coordinates;
  }
  const linalg::IndexSpan rows =
      linalg::IndexSpan(design.rows().indices).subspan(range.first, range.size());
  const linalg::DenseMatrix coordinates =
      design.predict(rows, design.all_columns, basis, execution);
  for (std::int64_t i = 0; i < range.size(); ++i) {
    const double sqrt_weight = design.rows().sqrt_weights[rows[i]];
    for (double& element : coordinates[i]) element *= sqrt_weight;
  }
  return coordinates;
}

/// Returns false if the SVD is not accurate enough.
bool try_write_residuals(const Design& design, const Svd& svd, std::span<const double> alphas,
                         std::span<double> output) {
  const SpectralFilter filter(svd, alphas);
  const std::int64_t alpha_count = std::ssize(alphas);
  const bool has_u = svd.has_left_vectors();
  const linalg::DenseMatrix basis = (has_u ? svd.left_vectors : svd.right_vectors).transpose();
  std::atomic<bool> is_accurate = true;
  const auto write_rows = [&](Range range, const Worker& worker) {
    const Execution serial = {1, [&] { worker.throw_if_cancelled(); }};
    const linalg::DenseMatrix coordinates =
        compute_row_coordinates(design, svd, basis, range, serial);
    const linalg::DenseMatrix residuals =
        linalg::multiply_matrices(coordinates, filter.residual_coefs, serial);
    for (std::int64_t i = 0; i < range.size(); ++i) {
      for (double& element : coordinates[i]) element *= element;
    }
    const linalg::DenseMatrix denominators =
        linalg::multiply_matrices(coordinates, filter.denominator_coefs, serial);

    for (std::int64_t i = 0; i < range.size(); ++i) {
      const std::int32_t row = design.rows().indices[range.first + i];
      const double baseline_denominator =
          1 - design.is_centered * design.rows().weights[row] / design.total_weight +
          denominators[i][alpha_count];
      // An interpolated row's baseline terms are only rounding error.
      const double baseline_weight = !has_u || baseline_denominator > kZeroDenominator ? 1 : 0;
      for (std::int64_t target = 0; target < design.data.target_count(); ++target) {
        const std::span<const double> terms = residuals[i].subspan(target * (alpha_count + 1));
        const double baseline_residual =
            design.rows().targets[target][range.first + i] + terms[alpha_count];
        for (std::int64_t alpha = 0; alpha < alpha_count; ++alpha) {
          const double denominator =
              baseline_weight * baseline_denominator + denominators[i][alpha];
          if (!has_u && denominator < kMinAccurateDenominator) is_accurate = false;
          const double residual = baseline_weight * baseline_residual + terms[alpha];
          output[(target * alpha_count + alpha) * design.data.row_count() + row] =
              residual / denominator / design.rows().sqrt_weights[row];
        }
      }
    }
  };
  parallel_ranges(design.execution, design.row_count(), kLeaveOneOutRowsPerTask, write_rows);
  return is_accurate;
}

/// Returns false if the dual system is not accurate enough.
bool try_write_dual_residuals(const Design& design, const linalg::DenseMatrix& dual_matrix,
                              std::span<const double> alphas, std::span<double> output) {
  const linalg::ShiftedSystems systems(dual_matrix, alphas, design.execution);
  if (!systems.is_well_conditioned(kMinEigenvalueRatio)) return false;
  const WeightedRows& rows = design.rows();
  const linalg::DenseMatrix diagonals = systems.compute_inverse_diagonals();
  const double intercept_eigenvalue = get_intercept_eigenvalue(design);
  // The intercept is not penalized, so its eigenvector's term is removed from the inverse.
  for (std::int64_t alpha = 0; design.is_centered && alpha < std::ssize(alphas); ++alpha) {
    const double scale = 1 / design.total_weight / (intercept_eigenvalue + alphas[alpha]);
    for (std::int64_t i = 0; i < design.row_count(); ++i) {
      const double intercept_term = scale * rows.weights[rows.indices[i]];
      diagonals[alpha][i] -= intercept_term;
      if (!(diagonals[alpha][i] > kMinAccurateDenominator * intercept_term)) return false;
    }
  }
  const linalg::DenseMatrix solutions = systems.solve(rows.targets.copy(design.execution));
  for (std::int64_t fit = 0; fit < solutions.row_count(); ++fit) {
    const std::span<const double> diagonal = diagonals[fit % std::ssize(alphas)];
    for (std::int64_t i = 0; i < design.row_count(); ++i) {
      const std::int32_t row = rows.indices[i];
      output[fit * design.data.row_count() + row] =
          solutions[fit][i] / diagonal[i] / rows.sqrt_weights[row];
    }
  }
  return true;
}

}  // namespace

Buffer<double> solve_ridge_leave_one_out(const Design& design, std::span<const double> alphas,
                                         std::optional<StoredDualMatrix>& dual_matrix) {
  const double min_alpha = std::ranges::min(alphas);
  require(min_alpha > 0, "leave-one-out requires every alpha to be above zero, got ", min_alpha);
  require(design.row_count() > 1,
          "leave-one-out requires at least two rows with a positive weight, got 1 sample");
  const Buffer<double> residuals(design.data.target_count() * alphas.size() *
                                 design.data.row_count());
  const bool is_accurate =
      design.is_tall()
          ? try_write_residuals(design, compute_svd(design, min_alpha), alphas, residuals)
          : try_write_dual_residuals(design, dual_matrix.emplace(design).matrix, alphas, residuals);
  if (!is_accurate)
    try_write_residuals(design, compute_stable_svd(design, true), alphas, residuals);
  return residuals;
}

}  // namespace inshi::linear
