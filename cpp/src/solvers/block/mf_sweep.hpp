// The sweep for matrix factorization. A user's system depends only on the vectors of that user's
// items, so no state is kept for each row. All users are solved in parallel, and then all items.
#pragma once

#include "solvers/block/problem.hpp"
#include "solvers/block/side_solver.hpp"

namespace inshi::block {

/// For stored entries with values r and scores s, twice the loss is
///
///     constant + Σ_entries weight × (curvature(r) s² − 2 linear_term(r) s)
struct QuadraticLoss {
  kernels::Affine curvature;
  kernels::Affine linear_term;
  double constant;
  /// Adds Σ s² over all pairs of a user and an item. The intercept then keeps its initial value.
  bool includes_all_pairs = false;

  /// The squared error, where `sum_of_squares` is Σ weight × r².
  static QuadraticLoss make_squared_error(double sum_of_squares) {
    return {{0, 1}, {1, 0}, sum_of_squares};
  }
};

class MfSweep final : public SweepStrategy {
 public:
  /// `uses_eigenbasis` must be true if the sides take conjugate-gradient steps.
  MfSweep(SideSolvers sides, const QuadraticLoss& loss, bool uses_eigenbasis = false)
      : sides_(std::move(sides)), loss_(loss), uses_eigenbasis_(uses_eigenbasis) {}

  double run_sweep(ParameterUpdater& updater) override;

 private:
  kernels::FixedFactors view_fixed_factors(const ParameterUpdater& updater,
                                           const SideSolver& fixed) const;
  double build_common_system(ParameterUpdater& updater, const SideSolver& fixed,
                             std::vector<float>& system) const;

  SideSolvers sides_;
  QuadraticLoss loss_;
  bool uses_eigenbasis_;
};

}  // namespace inshi::block
