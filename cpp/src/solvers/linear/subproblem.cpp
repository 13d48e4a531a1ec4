#include "solvers/linear/subproblem.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace inshi::linear {
namespace {

/// A Newton step of at most this many multiply-adds is always taken. Such a small problem is solved
/// to rounding error, if that takes at most `kMaxExactSweeps`.
constexpr double kNegligibleCost = 1e5;
constexpr int kMaxExactSweeps = 4;
/// The fraction of the cost of earlier sweeps that may be spent on an expensive first
/// factorization, which later values of α reuse.
constexpr double kFactorizationBudget = 0.25;
constexpr double kMaxPredictedSweeps = 200;

}  // namespace

double CoordinateState::compute_rounding_tolerance() const {
  const double magnitude = std::sqrt(target_squared_norm);
  return kRelativeRoundoff * (magnitude + sum_scaled_norms(coefs, norms));
}

double CoordinateState::compute_dual_scale() const {
  const double rounding_tolerance = compute_rounding_tolerance();
  double dual_scale = 1;
  for (std::int64_t j = 0; j < size(); ++j) {
    const double abs_correlation = get_abs_correlation(correlations[j] - l2[j] * coefs[j]);
    if (abs_correlation * dual_scale <= l1[j]) continue;
    const double lower_bound = abs_correlation - rounding_tolerance * norms[j];
    if (lower_bound * dual_scale > l1[j]) dual_scale = l1[j] / lower_bound;
  }
  return dual_scale;
}

double CoordinateState::sum_coordinate_decreases() const {
  double sum = 0;
  for (std::int64_t j = 0; j < size(); ++j) {
    const double step = minimize_coordinate(j, correlations[j]) - coefs[j];
    sum += (squared_norms[j] + l2[j]) * step * step / 2;
  }
  return sum;
}

/// The L2 penalty is treated as extra rows of Z, which makes this a lasso. If every l1 is zero, the
/// unscaled residual gives a second bound.
double CoordinateState::compute_duality_gap() const {
  if (!is_least_squares) return sum_coordinate_decreases();
  const double dual_scale = compute_dual_scale();
  double l1_penalty = 0, coefs_dot_correlations = 0, twice_l2_penalty = 0;
  for (std::int64_t j = 0; j < size(); ++j) {
    const double b = coefs[j];
    const double correlation = correlations[j] - l2[j] * b;
    l1_penalty += l1[j] * std::abs(b);
    coefs_dot_correlations += b * correlation;
    twice_l2_penalty += l2[j] * b * b;
  }
  const double gap =
      (1 - dual_scale) * (1 - dual_scale) * (residual_squared_norm + twice_l2_penalty) / 2 +
      l1_penalty - dual_scale * coefs_dot_correlations;
  if (std::ranges::any_of(l1, [](double penalty) { return penalty > 0; })) {
    return std::max(0.0, gap);
  }

  const double rounding_tolerance = compute_rounding_tolerance();
  double ridge_gap = 0;
  for (std::int64_t j = 0; j < size(); ++j) {
    const double negative_gradient = correlations[j] - l2[j] * coefs[j];
    const double violation =
        (coefs[j] != 0 ? std::abs(negative_gradient) : get_abs_correlation(negative_gradient)) -
        rounding_tolerance * norms[j];
    if (violation > 0) ridge_gap += violation * violation / (2 * l2[j]);
  }
  return std::min(ridge_gap, std::max(0.0, gap));
}

void Subproblem::keep_coordinates(linalg::IndexSpan ascending_indices) {
  for (linalg::Vector* vector :
       {&state_.l1, &state_.l2, &state_.squared_norms, &state_.norms, &state_.target_correlations,
        &state_.coefs, &state_.correlations}) {
    *vector = gather_elements(*vector, ascending_indices);
  }
}

SubproblemResult Subproblem::solve(const linalg::Vector& initial_coefs, double gap_tolerance,
                                   int max_sweeps) {
  const auto is_newton_cheaper = [&](double sweep_count) {
    return estimate_newton_cost() <= kNegligibleCost + sweep_count * estimate_sweep_cost() +
                                         kFactorizationBudget * cost_since_newton_;
  };
  bool uses_newton = is_newton_cheaper(expected_sweep_count_);
  if (!uses_newton && !initial_coefs.empty()) {
    state_.coefs = initial_coefs;
    recompute_residual();
  }

  double gap = state_.compute_duality_gap();
  int sweep_count = 0;
  const bool is_small = estimate_newton_cost() <= kNegligibleCost;
  const auto has_converged = [&] {
    return gap <= (is_small && sweep_count < kMaxExactSweeps
                       ? std::min(gap_tolerance, kRelativeRoundoff * state_.target_squared_norm)
                       : gap_tolerance);
  };
  for (; sweep_count < max_sweeps && !has_converged(); ++sweep_count) {
    if (execution_.poll) execution_.poll();
    // The nonzero coefficients are updated for the new α first, so that the sweep sees which other
    // columns should enter the support.
    if (uses_newton && sweep_count == 0) {
      take_newton_step();
      gap = state_.compute_duality_gap();
      if (has_converged()) break;
    }
    run_sweep();
    cost_since_newton_ += estimate_sweep_cost();
    const double previous_gap = std::exchange(gap, state_.compute_duality_gap());
    if (!uses_newton && sweep_count > 0 && gap > gap_tolerance) {
      // Extrapolates the last sweep's rate of linear convergence.
      const double extrapolated = gap < previous_gap
                                      ? std::log(gap_tolerance / gap) / std::log(gap / previous_gap)
                                      : sweep_count;
      const double remaining_sweeps =
          std::min(std::max<double>(extrapolated, sweep_count), kMaxPredictedSweeps + sweep_count);
      uses_newton = is_newton_cheaper(remaining_sweeps);
      expected_sweep_count_ = sweep_count + remaining_sweeps;
    }
    if (uses_newton && !has_converged()) {
      take_newton_step();
      cost_since_newton_ = 0;
      gap = state_.compute_duality_gap();
      const double rounding_tolerance = state_.compute_rounding_tolerance();
      const bool is_limited_by_rounding =
          gap >= previous_gap && gap <= rounding_tolerance * rounding_tolerance / kRelativeRoundoff;
      if (is_limited_by_rounding) return {gap, sweep_count + 1};
    }
  }
  if (!uses_newton && sweep_count > 1) expected_sweep_count_ = sweep_count;
  return {gap, sweep_count};
}

}  // namespace inshi::linear
