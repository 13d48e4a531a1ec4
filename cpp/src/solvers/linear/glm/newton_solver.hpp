// Proximal Newton's method on a working set. Each step minimizes a `QuadraticModel` with the
// penalty, and then searches the line. The model is recomputed once the extra steps that its age
// causes have cost as much as that would.
#pragma once

#include "solvers/linear/glm/quadratic_model.hpp"
#include "solvers/linear/glm/secant_history.hpp"
#include "solvers/linear/solvers.hpp"

namespace inshi::linear {

/// A solution must meet both tolerances, which are in the units of the loss.
struct NewtonTolerances {
  double gap;
  /// For `GroupPenalty::estimate_decrease`. With an L2 penalty the gap is of second order in the
  /// coefficients' error, so it alone would leave them inaccurate.
  double decrease;
  double loss_scale;  ///< what rounding error is relative to
};

class NewtonSolver {
 public:
  /// `loss` and `penalty` must outlive the solver, and have the same coordinates.
  NewtonSolver(SmoothLoss& loss, const GroupPenalty& penalty, std::int64_t alpha_count,
               const Execution& execution)
      : loss_(loss), penalty_(penalty), model_(loss, penalty, alpha_count, execution) {}

  /// It is also the loss's current point.
  const Point& point() const { return point_; }
  void set_coefs(linalg::Vector coefs);
  /// Gives the coordinates that were appended to the working set coefficients of zero.
  void add_coordinates();
  /// Follows a working set that kept only the coordinates at `indices`.
  void keep_coordinates(linalg::IndexSpan indices);
  /// Whether the next step would recompute the model, so that a change of coordinates is free.
  bool is_rebuild_due() const;

  /// `GroupPenalty::estimate_decrease` at the current point.
  double estimate_decrease();
  double compute_duality_gap(double max_dual_scale = 1);
  /// Takes steps until the tolerances are met, or `certificate` counts `max_iterations`.
  void solve(const NewtonTolerances& tolerances, int max_iterations, Certificate& certificate);

 private:
  void prepare_model();
  void rebuild_model();
  /// The objective's change to `target`, to first order in the loss.
  double compute_slope(const linalg::Vector& target) const;
  /// Returns the model's minimizer, to within `tolerance`.
  linalg::Vector propose_step(double tolerance, double loss_scale, bool extrapolates);
  /// Moves towards `target`. Returns the fraction of the step, or zero if no step is a decrease.
  double search_line(const linalg::Vector& target, double loss_scale);

  SmoothLoss& loss_;
  const GroupPenalty& penalty_;
  QuadraticModel model_;
  SecantHistory history_;
  Point point_;
  bool is_model_valid_ = false;
  bool is_model_current_ = false;  // whether it has the Hessian at `point_`
  double extra_step_cost_ = 0;     // since the model was built
};

}  // namespace inshi::linear
