// The preconditioned conjugate gradient method.
#pragma once

#include "linalg/dense.hpp"

namespace inshi::linalg {

/// Improves `x` as a solution of A x = b, for a positive semidefinite A. `multiply(v)` returns A v,
/// `precondition(v)` replaces v with M⁻¹ v, and `residual` holds b − A x, on entry and on return.
/// Stops when `has_converged(residual, residualᵀ M⁻¹ residual)` or after `max_steps`, and returns
/// the number of steps.
template <class Multiply, class Precondition, class HasConverged>
int solve_preconditioned(Multiply multiply, Precondition precondition, Vector& x, Vector& residual,
                         int max_steps, HasConverged has_converged) {
  Vector preconditioned;
  Vector direction(x.size());
  double previous_rho = 1;
  int step_count = 0;
  for (; step_count < max_steps; ++step_count) {
    preconditioned = residual;
    precondition(preconditioned);
    const double rho = dot(residual, preconditioned);
    // The next step would divide by a zero residual.
    if (!(rho > 0) || has_converged(residual, rho)) break;
    const double beta = rho / previous_rho;
    for (std::size_t i = 0; i < x.size(); ++i)
      direction[i] = preconditioned[i] + beta * direction[i];
    const Vector product = multiply(direction);
    const double curvature = dot(direction, product);
    if (!(curvature > 0)) break;
    add_scaled(x, rho / curvature, direction);
    add_scaled(residual, -rho / curvature, product);
    previous_rho = rho;
  }
  return step_count;
}

/// `solve_preconditioned` with M = diag(`diagonal`), which stops when `has_converged(residual)`.
/// Elements of x whose `diagonal` is zero are not changed.
template <class Multiply, class HasConverged>
int solve_conjugate_gradient(Multiply multiply, const Vector& diagonal, Vector& x, Vector& residual,
                             int max_steps, HasConverged has_converged) {
  Vector inverse_diagonal(x.size());
  for (std::size_t i = 0; i < x.size(); ++i)
    inverse_diagonal[i] = diagonal[i] > 0 ? 1 / diagonal[i] : 0;
  const auto precondition = [&](Vector& vector) {
    for (std::size_t i = 0; i < vector.size(); ++i) vector[i] *= inverse_diagonal[i];
  };
  return solve_preconditioned(
      multiply, precondition, x, residual, max_steps,
      [&](const Vector& current, double) { return has_converged(current); });
}

}  // namespace inshi::linalg
