// The elastic net restricted to a working set. It minimizes
//
//     ½ ‖y − Z b‖² + Σ (l1 |b| + ½ l2 b²)
//
// Coordinate descent identifies the support. When it converges slowly, as on collinear columns, a
// Newton step solves for all nonzero coefficients at once. A cost model chooses between the two. It
// stops when the duality gap reaches the tolerance, or rounding error prevents further progress.
#pragma once

#include <cmath>

#include "solvers/linear/design.hpp"

namespace inshi::linear {

/// The rounding error of a long inner product, relative to the product of the norms.
inline constexpr double kRelativeRoundoff = 1e-14;

inline linalg::Vector gather_elements(std::span<const double> values, linalg::IndexSpan indices) {
  linalg::Vector elements(indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) elements[i] = values[indices[i]];
  return elements;
}

inline void scatter_elements(std::span<const double> values, linalg::IndexSpan indices,
                             std::span<double> output) {
  for (std::size_t i = 0; i < indices.size(); ++i) output[indices[i]] = values[i];
}

/// A subproblem and its current iterate. Each vector has one element for each column.
struct CoordinateState {
  linalg::Vector l1;
  linalg::Vector l2;
  linalg::Vector squared_norms;        ///< ‖z‖²
  linalg::Vector norms;                ///< ‖z‖
  linalg::Vector target_correlations;  ///< z·y
  linalg::Vector coefs;
  linalg::Vector correlations;  ///< z·(y − Z b)
  double target_squared_norm = 0;
  double residual_squared_norm = 0;
  bool positive = false;  ///< whether the coefficients are constrained to be nonnegative
  /// False for a quadratic that is known only by its Hessian and gradient. It has no dual, so its
  /// gap is estimated, as the sum of the decreases that each coordinate could achieve alone.
  bool is_least_squares = true;

  std::int64_t size() const { return std::ssize(coefs); }
  /// What the KKT condition of a zero coefficient compares with l1: |correlation| or, under the
  /// `positive` constraint, the signed correlation.
  double get_abs_correlation(double correlation) const {
    return positive ? correlation : std::abs(correlation);
  }
  /// The minimizer over coefficient j with the others fixed, by soft thresholding.
  double minimize_coordinate(std::int64_t j, double correlation) const {
    const double partial_correlation = correlation + squared_norms[j] * coefs[j];
    const double excess = get_abs_correlation(partial_correlation) - l1[j];
    return excess > 0 ? std::copysign(excess, partial_correlation) / (squared_norms[j] + l2[j]) : 0;
  }
  /// Defined only for a nonzero coefficient.
  double compute_negative_gradient(std::int64_t j) const {
    return correlations[j] - l2[j] * coefs[j] - std::copysign(l1[j], coefs[j]);
  }
  /// Whether `step` takes a nonzero coefficient to or past a kink or bound at zero.
  bool crosses_zero(std::int64_t j, double step) const {
    return (l1[j] > 0 || positive) && coefs[j] != 0 && (coefs[j] + step) / coefs[j] <= 0;
  }
  /// The rounding error of a correlation is at most this × its column's norm.
  double compute_rounding_tolerance() const;
  /// The dual point is the residual × this, at most 1, so that no correlation exceeds its l1.
  double compute_dual_scale() const;
  double compute_duality_gap() const;
  double sum_coordinate_decreases() const;
};

struct SubproblemResult {
  double duality_gap;
  int sweep_count;
};

class Subproblem {
 public:
  virtual ~Subproblem() = default;

  /// Improves the state's coefficients. Coordinate descent starts from `initial_coefs` instead,
  /// unless that is empty.
  SubproblemResult solve(const linalg::Vector& initial_coefs, double gap_tolerance, int max_sweeps);
  /// Recomputes the state's correlations and residual norm from its coefficients.
  virtual void recompute_residual() = 0;
  /// Drops the other coordinates from the state. Their coefficients must be zero.
  virtual void keep_coordinates(linalg::IndexSpan ascending_indices);

 protected:
  Subproblem(CoordinateState& state, const Execution& execution)
      : state_(state), execution_(execution) {}

  /// One sweep of coordinate descent.
  virtual void run_sweep() = 0;
  /// Steps towards the minimum for the current signs. A coefficient that reaches zero stays there.
  virtual void take_newton_step() = 0;
  /// Both are in multiply-adds.
  virtual double estimate_sweep_cost() const = 0;
  virtual double estimate_newton_cost() const = 0;

  CoordinateState& state_;
  const Execution& execution_;

 private:
  double expected_sweep_count_ = 0;  // for one α, as last measured or predicted
  double cost_since_newton_ = 0;     // of the sweeps since the last Newton step
};

/// A coordinate update costs one row of the columns' Gram matrix.
std::unique_ptr<Subproblem> create_gram_subproblem(CoordinateState& state,
                                                   const linalg::DenseMatrix& gram,
                                                   const Execution& execution);
/// A coordinate update costs one column. For when the Gram matrix would be larger than the columns.
std::unique_ptr<Subproblem> create_residual_subproblem(CoordinateState& state,
                                                       const ColumnSet& columns,
                                                       std::span<const double> target,
                                                       const Execution& execution);

}  // namespace inshi::linear
