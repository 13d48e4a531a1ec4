// `Subproblem` on the working set's columns and an explicit residual. Its Newton step is truncated:
// conjugate gradients give the direction, and backtracking the step size.
#include <algorithm>
#include <utility>

#include "linalg/conjugate_gradient.hpp"
#include "solvers/linear/subproblem.hpp"

namespace inshi::linear {
namespace {

/// Conjugate gradients stop after this many steps, or at this fraction of the initial gradient
/// norm.
constexpr int kMaxNewtonCgSteps = 40;
constexpr double kNewtonCgTolerance = 0.03;
constexpr int kMaxBacktrackingSteps = 12;

class ResidualSubproblem final : public Subproblem {
 public:
  ResidualSubproblem(CoordinateState& state, const ColumnSet& columns,
                     std::span<const double> target, const Execution& execution)
      : Subproblem(state, execution), columns_(columns), target_(target) {}

  void recompute_residual() override {
    residual_ = compute_residual(state_.coefs);
    state_.residual_squared_norm = linalg::dot(residual_, residual_);
    state_.correlations = columns_.correlate(residual_);
  }

 private:
  linalg::Vector compute_residual(const linalg::Vector& coefs) const {
    linalg::Vector residual = columns_.multiply(coefs);
    std::ranges::transform(target_, residual, residual.begin(), std::minus());
    return residual;
  }

  double compute_objective(const linalg::Vector& coefs, const linalg::Vector& residual) const {
    double objective = linalg::dot(residual, residual) / 2;
    for (std::int64_t j = 0; j < state_.size(); ++j) {
      objective += state_.l1[j] * std::abs(coefs[j]) + state_.l2[j] * coefs[j] * coefs[j] / 2;
    }
    return objective;
  }

  void run_sweep() override {
    columns_.sweep(residual_, [&](std::int64_t j, double correlation) {
      const double coef = state_.minimize_coordinate(j, correlation);
      return coef - std::exchange(state_.coefs[j], coef);
    });
    recompute_residual();
  }

  double estimate_sweep_cost() const override { return 3 * columns_.get_pass_cost(); }
  double estimate_newton_cost() const override {
    return kMaxNewtonCgSteps * columns_.get_pass_cost();
  }

  void take_newton_step() override {
    // A zero on the diagonal keeps a coefficient outside the support fixed.
    linalg::Vector negative_gradient(state_.size()), diagonal(state_.size()),
        direction(state_.size());
    for (std::int64_t j = 0; j < state_.size(); ++j) {
      if (state_.coefs[j] == 0) continue;
      negative_gradient[j] = state_.compute_negative_gradient(j);
      diagonal[j] = state_.squared_norms[j] + state_.l2[j];
    }
    const auto compute_scaled_squared_norm = [&](const linalg::Vector& gradient) {
      double sum = 0;
      for (std::int64_t j = 0; j < state_.size(); ++j) {
        sum += diagonal[j] > 0 ? gradient[j] * gradient[j] / diagonal[j] : 0;
      }
      return sum;
    };
    const double threshold =
        kNewtonCgTolerance * kNewtonCgTolerance * compute_scaled_squared_norm(negative_gradient);
    const auto multiply_hessian = [&](const linalg::Vector& vector) {
      linalg::Vector product = columns_.correlate(columns_.multiply(vector));
      for (std::int64_t j = 0; j < state_.size(); ++j) product[j] += state_.l2[j] * vector[j];
      return product;
    };
    linalg::solve_conjugate_gradient(multiply_hessian, diagonal, direction, negative_gradient,
                                     kMaxNewtonCgSteps, [&](const linalg::Vector& gradient) {
                                       return compute_scaled_squared_norm(gradient) <= threshold;
                                     });

    // Near the optimum, a decrease is smaller than the objective's rounding error.
    const double max_objective = compute_objective(state_.coefs, residual_) * (1 + 1e-14);
    linalg::Vector candidate(state_.size());
    for (int halving_count = 0; halving_count < kMaxBacktrackingSteps; ++halving_count) {
      for (std::int64_t j = 0; j < state_.size(); ++j) {
        const double step = std::ldexp(direction[j], -halving_count);
        candidate[j] = state_.crosses_zero(j, step) ? 0 : state_.coefs[j] + step;
      }
      if (compute_objective(candidate, compute_residual(candidate)) > max_objective) continue;
      state_.coefs = candidate;
      return recompute_residual();
    }
  }

  const ColumnSet& columns_;
  std::span<const double> target_;
  linalg::Vector residual_;
};

}  // namespace

std::unique_ptr<Subproblem> create_residual_subproblem(CoordinateState& state,
                                                       const ColumnSet& columns,
                                                       std::span<const double> target,
                                                       const Execution& execution) {
  return std::make_unique<ResidualSubproblem>(state, columns, target, execution);
}

}  // namespace inshi::linear
