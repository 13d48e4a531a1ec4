// Ridge regression. It minimizes ½ ‖y − Z b‖² + ½ α ‖b‖² by the cheapest method that is accurate:
//
// - A large sparse Z: conjugate gradients, until the duality gap is at most `tolerance`² × ½ ‖y‖².
// - One α: a Cholesky factorization with iterative refinement, in float32 if that is enough.
// - Several values of α: one band reduction of the normal equations.
// - An ill-conditioned Z: the SVD.
#include <algorithm>
#include <cmath>
#include <optional>

#include "linalg/cholesky.hpp"
#include "linalg/conjugate_gradient.hpp"
#include "linalg/shifted_systems.hpp"
#include "solvers/linear/solvers.hpp"
#include "solvers/linear/subproblem.hpp"
#include "solvers/linear/svd.hpp"

namespace inshi::linear {
namespace {

/// A column whose squared norm is this multiple of α is unpenalized, to rounding error.
constexpr double kUnpenalizedRatio = 1e15;
/// Thresholds on the smaller dimension of a sparse Z. Above the first two, conjugate gradients are
/// tried first, for one α and for a path. Above the third, there is no fallback to a direct method.
constexpr std::int64_t kMaxDirectSize = 512;
constexpr std::int64_t kMaxDirectPathSize = 2048;
constexpr std::int64_t kMaxFallbackSize = 8192;
/// A Gram matrix that costs more multiply-adds than this is first tried in float32.
constexpr double kMinFloat32GramCost = 1e8;
/// A pass over Z costs about as much as this many columns of its Gram matrix.
constexpr std::int64_t kGramColumnsPerPass = 64;
/// The smallest pivot ratios at which iterative refinement converges, in each precision.
constexpr double kMinFloat32PivotRatio = 1e-4;
constexpr double kMinFloat64PivotRatio = 1e-9;
/// Above this pivot ratio, a float64 factor needs only one refinement.
constexpr double kWellConditionedPivotRatio = 1e-3;
constexpr double kRefinementTolerance = 1e-11;
constexpr int kMaxRefinements = 5;

linalg::Vector subtract(std::span<const double> a, linalg::Vector b) {
  std::ranges::transform(a, b, b.begin(), std::minus());
  return b;
}

std::vector<PathSolution> allocate_solutions(const Design& design, std::int64_t alpha_count) {
  std::vector<PathSolution> solutions;
  for (std::int64_t target = 0; target < design.data.target_count(); ++target) {
    solutions.push_back({design.all_columns,
                         linalg::DenseMatrix(alpha_count, design.column_count()),
                         std::vector<Certificate>(alpha_count)});
  }
  return solutions;
}

/// Whether a single α is solved through the dual system.
bool prefers_dual(const Design& design) { return design.row_count() < design.column_count(); }

/// The primal or the dual system, for one α.
class NormalEquations {
 public:
  /// `matrix` is factored in place.
  NormalEquations(const Design& design, double alpha, const linalg::DenseMatrix& matrix)
      : design_(design),
        alpha_(alpha),
        is_dual_(prefers_dual(design)),
        factor_(add_to_diagonal(matrix, alpha), kMinFloat64PivotRatio, design.execution) {}

  double min_pivot_ratio() const { return factor_.min_pivot_ratio(); }

  /// Solves, with iterative refinement against Z itself. Returns whether that converged.
  bool solve(std::int64_t target, int max_refinements, std::span<double> coefs,
             Certificate& certificate) const {
    const std::span<const double> y = design_.rows().targets[target];
    linalg::Vector residual =
        is_dual_ ? linalg::Vector(y.begin(), y.end()) : design_.correlate_target(target);
    linalg::Vector x(residual.size()), correction(residual.size());
    // Norms are those that the matrix induces.
    double first_norm = 0, previous_norm = 0;
    bool converged = false;
    for (int step = 0; step <= max_refinements && !converged; ++step) {
      if (step > 0) {
        residual = is_dual_ ? subtract(y, design_.multiply(design_.correlate(x)))
                            : design_.correlate(subtract(y, design_.multiply(x)));
        linalg::add_scaled(residual, -alpha_, x);
      }
      std::ranges::copy(residual, correction.begin());
      factor_.solve(correction);
      const double norm = std::sqrt(std::abs(linalg::dot(correction, residual)));
      const double convergence_rate = step > 0 ? norm / previous_norm : 1;
      if (step == 0) first_norm = norm;
      if (step > 0 && !(convergence_rate < 0.5)) break;
      linalg::add_scaled(x, 1, correction);
      if (step > 0)
        certificate.duality_gap = (is_dual_ ? linalg::dot(residual, residual) : norm * norm) / 2;
      converged = norm * convergence_rate <= kRefinementTolerance * first_norm;
      previous_norm = norm;
    }
    std::ranges::copy(is_dual_ ? design_.correlate(x) : x, coefs.begin());
    return converged;
  }

 private:
  static linalg::DenseMatrix add_to_diagonal(const linalg::DenseMatrix& matrix, double alpha) {
    for (std::int64_t i = 0; i < matrix.row_count(); ++i) matrix[i][i] += alpha;
    return matrix;
  }

  const Design& design_;
  double alpha_;
  bool is_dual_;
  linalg::Cholesky factor_;
};

/// Returns false if the matrix is too ill-conditioned for `precision`. `stored` is null, or is the
/// dual matrix of `design`.
bool try_cholesky(const Design& design, double alpha, linalg::Precision precision,
                  const StoredDualMatrix* stored, std::vector<PathSolution>& solutions) {
  const auto compute_matrix = prefers_dual(design) ? compute_dual_matrix : compute_primal_matrix;
  const NormalEquations equations(
      design, alpha,
      stored ? stored->matrix.copy(design.execution) : compute_matrix(design, precision));
  const bool is_float32 = precision == linalg::Precision::float32;
  const double pivot_ratio = equations.min_pivot_ratio();
  if (!(pivot_ratio > (is_float32 ? kMinFloat32PivotRatio : kMinFloat64PivotRatio))) return false;
  const int max_refinements =
      !is_float32 && pivot_ratio > kWellConditionedPivotRatio ? 1 : kMaxRefinements;
  for (std::int64_t target = 0; target < std::ssize(solutions); ++target) {
    PathSolution& solution = solutions[target];
    const bool converged =
        equations.solve(target, max_refinements, solution.coefs[0], solution.certificates[0]);
    if (!converged && is_float32) return false;
  }
  return true;
}

/// Returns false if the normal equations are too ill-conditioned.
bool try_band_reduction(const Design& design, std::span<const double> alphas,
                        std::vector<PathSolution>& solutions) {
  const bool is_dual = !design.is_tall();
  const auto compute_matrix = is_dual ? compute_dual_matrix : compute_primal_matrix;
  const linalg::ShiftedSystems systems(compute_matrix(design, linalg::Precision::float64), alphas,
                                       design.execution);
  if (!systems.is_well_conditioned(kMinEigenvalueRatio)) return false;
  for (std::int64_t target = 0; target < std::ssize(solutions); ++target) {
    const linalg::DenseMatrix right_hand_side(1,
                                              is_dual ? design.row_count() : design.column_count());
    if (is_dual) {
      std::ranges::copy(design.rows().targets[target], right_hand_side[0].begin());
      solutions[target].coefs = design.correlate_rows(systems.solve(right_hand_side));
    } else {
      std::ranges::copy(design.correlate_target(target), right_hand_side[0].begin());
      solutions[target].coefs = systems.solve(right_hand_side);
    }
  }
  return true;
}

/// Improves `coefs`. The duality gap is ‖gradient‖² / 2α. That is unbounded as α goes to 0, so a
/// fraction of each column's squared norm serves as a lower limit on α.
Certificate run_ridge_conjugate_gradient(const Design& design, std::int64_t target, double alpha,
                                         const LinearOptions& options, linalg::Vector& coefs) {
  const std::span<const double> y = design.rows().targets[target];
  const bool is_cold_start = std::ranges::count(coefs, 0.0) == design.column_count();
  linalg::Vector negative_gradient = is_cold_start
                                         ? design.correlate_target(target)
                                         : design.correlate(subtract(y, design.multiply(coefs)));
  linalg::add_scaled(negative_gradient, -alpha, coefs);
  linalg::Vector diagonal(design.column_count()), gap_weights(design.column_count());
  for (std::int64_t j = 0; j < design.column_count(); ++j) {
    const double squared_norm = design.squared_norms[j];
    // At α = 0, preconditioning would give a least-squares solution other than the minimum-norm
    // one.
    diagonal[j] = alpha > 0 ? squared_norm + alpha : 1;
    if (squared_norm > 0) gap_weights[j] = 0.5 / std::max(alpha, 1e-6 * squared_norm);
  }
  const double gap_tolerance =
      std::max(options.tolerance * options.tolerance, 1e-20) * linalg::dot(y, y) / 2;
  Certificate result;
  const auto multiply_hessian = [&](const linalg::Vector& vector) {
    linalg::Vector product = design.correlate(design.multiply(vector));
    linalg::add_scaled(product, alpha, vector);
    return product;
  };
  const auto has_converged = [&](const linalg::Vector& gradient) {
    result.duality_gap =
        std::transform_reduce(gradient.begin(), gradient.end(), gap_weights.begin(), 0.0,
                              std::plus(), [](double g, double weight) { return weight * g * g; });
    return result.duality_gap <= gap_tolerance;
  };
  result.iteration_count = linalg::solve_conjugate_gradient(
      multiply_hessian, diagonal, coefs, negative_gradient, options.max_iterations, has_converged);
  result.converged = result.duality_gap <= gap_tolerance;
  return result;
}

/// Returns whether every solution converged.
bool try_conjugate_gradient(const Design& design, std::span<const double> alphas,
                            const LinearOptions& options, std::vector<PathSolution>& solutions) {
  bool converged = true;
  for (std::int64_t target = 0; target < std::ssize(solutions); ++target) {
    PathSolution& solution = solutions[target];
    linalg::Vector coefs(design.column_count());
    for (std::size_t i = 0; i < alphas.size(); ++i) {
      solution.certificates[i] =
          run_ridge_conjugate_gradient(design, target, alphas[i], options, coefs);
      converged &= solution.certificates[i].converged;
      std::ranges::copy(coefs, solution.coefs[i].begin());
    }
  }
  return converged;
}

/// Computes the duality gap at each α.
void certify_path(const Design& design, std::int64_t target, std::span<const double> alphas,
                  PathSolution& solution) {
  const std::span<const double> y = design.rows().targets[target];
  // [alphas][rows]: the predictions, which are then replaced with the weighted residuals
  const linalg::DenseMatrix residuals = design
                                            .predict(design.rows().indices, design.all_columns,
                                                     solution.coefs.transpose(), design.execution)
                                            .transpose();
  const WeightedRows& rows = design.rows();
  for (std::int64_t i = 0; i < residuals.row_count(); ++i) {
    for (std::int64_t row = 0; row < design.row_count(); ++row) {
      residuals[i][row] = y[row] - rows.sqrt_weights[rows.indices[row]] * residuals[i][row];
    }
  }
  const linalg::DenseMatrix correlations = design.correlate_rows(residuals);
  const double target_squared_norm = linalg::dot(y, y);
  const Buffer<double> norms = compute_square_roots(design.squared_norms, design.execution);
  for (std::int64_t i = 0; i < residuals.row_count(); ++i) {
    const CoordinateState state = {
        .l1 = linalg::Vector(design.column_count()),
        .l2 = linalg::Vector(design.column_count(), alphas[i]),
        .squared_norms = design.squared_norms,
        .norms = {norms.begin(), norms.end()},
        .target_correlations = {},
        .coefs = linalg::Vector(solution.coefs[i].begin(), solution.coefs[i].end()),
        .correlations = linalg::Vector(correlations[i].begin(), correlations[i].end()),
        .target_squared_norm = target_squared_norm,
        .residual_squared_norm = linalg::dot(residuals[i], residuals[i])};
    solution.certificates[i] = {.duality_gap = state.compute_duality_gap()};
  }
}

}  // namespace

void absorb_penalty_factors(Design& design, std::span<const double> alphas,
                            const LinearOptions& options) {
  for (std::size_t column = 0; column < options.penalty_factors.size(); ++column) {
    if (design.squared_norms[column] == 0) continue;
    // A factor of zero would need an infinite scale.
    const double negligible_factor = std::min(
        1.0, design.squared_norms[column] / (kUnpenalizedRatio * std::ranges::max(alphas)));
    const double factor = options.penalty_factors[column];
    design.scale_column(column, 1 / std::sqrt(factor > 0 ? factor : negligible_factor));
  }
}

std::vector<PathSolution> solve_ridge(const Design& design, std::span<const double> alphas,
                                      const LinearOptions& options, bool certify,
                                      const std::optional<StoredDualMatrix>& dual_matrix) {
  std::vector<PathSolution> solutions = allocate_solutions(design, std::ssize(alphas));
  const std::int64_t size = std::min(design.row_count(), design.column_count());
  const bool is_path = alphas.size() > 1;
  if (design.data.is_sparse() && size > (is_path ? kMaxDirectPathSize : kMaxDirectSize)) {
    const bool converged = try_conjugate_gradient(design, alphas, options, solutions);
    if (converged || size > kMaxFallbackSize) return solutions;
    for (PathSolution& solution : solutions)
      std::ranges::fill(solution.certificates, Certificate{});
  }

  if (!is_path) {
    // float32 halves the cost of the Gram matrix, but each target then needs more passes over Z.
    const double gram_cost =
        double(design.row_count()) * double(design.column_count()) * double(size);
    const bool is_stored = dual_matrix && prefers_dual(design) && dual_matrix->matches(design);
    const StoredDualMatrix* const stored = is_stored ? &*dual_matrix : nullptr;
    const bool prefers_float32 = !design.data.is_sparse() && !design.gram && !is_stored &&
                                 gram_cost > kMinFloat32GramCost &&
                                 std::ssize(solutions) * kGramColumnsPerPass < size;
    if (prefers_float32 &&
        try_cholesky(design, alphas[0], linalg::Precision::float32, nullptr, solutions)) {
      return solutions;
    }
    if (try_cholesky(design, alphas[0], linalg::Precision::float64, stored, solutions)) {
      return solutions;
    }
  }

  if (!is_path || !try_band_reduction(design, alphas, solutions)) {
    const Svd svd =
        is_path ? compute_svd(design, std::ranges::min(alphas)) : compute_stable_svd(design, false);
    for (std::int64_t target = 0; target < std::ssize(solutions); ++target) {
      solutions[target].coefs = svd.compute_ridge_coefs(design, target, alphas);
    }
  }
  for (std::int64_t target = 0; certify && target < std::ssize(solutions); ++target) {
    certify_path(design, target, alphas, solutions[target]);
  }
  return solutions;
}

}  // namespace inshi::linear
