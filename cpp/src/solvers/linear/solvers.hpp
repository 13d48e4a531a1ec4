// The solvers for a `Design`. Their coefficients are for the columns of Z, and their objective is
// ½ ‖y − Z b‖² + the penalty. fit.cpp converts to and from the scales of inshi/linear.hpp.
#pragma once

#include "solvers/linear/normal_matrix.hpp"

namespace inshi::linear {

/// How close one solution is to the optimum.
struct Certificate {
  double duality_gap = 0;
  int iteration_count = 0;
  bool converged = true;
};

/// One target's solutions, for each α.
struct PathSolution {
  std::vector<std::int32_t> columns;  ///< the coefficients of all other columns are zero
  linalg::DenseMatrix coefs;          ///< [alphas][columns]
  std::vector<Certificate> certificates;
};

/// The smallest α at which every penalized coefficient of the elastic net is zero, for all targets.
double compute_max_alpha(const Design& design, const LinearOptions& options);

/// Each α is warm-started from the previous solution. `alphas` are on the scale of
/// inshi/linear.hpp.
PathSolution solve_elastic_net(const Design& design, std::int64_t target,
                               std::span<const double> alphas, const LinearOptions& options);

/// Divides each column by the square root of its penalty factor, so that a uniform L2 penalty is
/// equivalent. The two ridge functions below require it.
void absorb_penalty_factors(Design& design, std::span<const double> alphas,
                            const LinearOptions& options);

/// Returns a solution for each target. Unless `certify`, the duality gaps may be left at zero.
/// `dual_matrix` is used if it matches `design`.
std::vector<PathSolution> solve_ridge(const Design& design, std::span<const double> alphas,
                                      const LinearOptions& options, bool certify,
                                      const std::optional<StoredDualMatrix>& dual_matrix);

/// The result of `compute_leave_one_out_residuals`. Unless Z is tall, it also sets `dual_matrix`.
Buffer<double> solve_ridge_leave_one_out(const Design& design, std::span<const double> alphas,
                                         std::optional<StoredDualMatrix>& dual_matrix);

}  // namespace inshi::linear
