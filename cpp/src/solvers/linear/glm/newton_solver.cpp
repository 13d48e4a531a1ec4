#include "solvers/linear/glm/newton_solver.hpp"

#include <algorithm>
#include <cmath>

namespace inshi::linear {
namespace {

/// A step's model is minimized until its estimated decrease is this fraction of the first, if that
/// is not already enough to converge.
constexpr double kImplicitForcing = 1e-2;
constexpr double kGramForcing = 1e-4;
/// This smaller fraction makes the step's decrease a reliable estimate of the remaining one.
constexpr double kDecrementForcing = 1e-8;
/// An estimated decrease below these fractions of the loss is all rounding error, or may be.
constexpr double kNegligibleDecrease = 1e-28;
constexpr double kUnresolvableDecrease = 1e-17;
/// A change of the objective below this fraction of the loss is judged from the gradients.
constexpr double kLossRoundoff = 1e-8;
/// Separable classes have no optimum, but the objective approaches zero. The steps stop at this
/// fraction of the loss.
constexpr double kNegligibleObjective = 1e-8;
constexpr double kSufficientDecrease = 1e-4;
constexpr int kMaxLineSearchSteps = 40;
/// For one α, a Gram matrix serves at most this many steps, whatever it costs.
constexpr int kMaxStepsPerGram = 12;

double dot_difference(const linalg::Vector& vector, const linalg::Vector& to,
                      const linalg::Vector& from) {
  double sum = 0;
  for (std::size_t j = 0; j < vector.size(); ++j) sum += vector[j] * (to[j] - from[j]);
  return sum;
}

}  // namespace

void NewtonSolver::set_coefs(linalg::Vector coefs) {
  point_ = loss_.evaluate(std::move(coefs));
  history_.clear();
  is_model_valid_ = false;
}

void NewtonSolver::add_coordinates() {
  const linalg::Vector gradient = loss_.compute_gradient(std::ssize(point_.coefs));
  // The steps so far did not measure the new gradients. That is harmless for a few coordinates that
  // their penalty holds at zero.
  if (4 * gradient.size() > point_.coefs.size() || penalty_.get_l1(penalty_.groups().back()) == 0)
    history_.clear();
  point_.gradient.insert(point_.gradient.end(), gradient.begin(), gradient.end());
  point_.coefs.resize(point_.gradient.size());
  history_.resize(std::ssize(point_.coefs));
  is_model_valid_ = is_model_valid_ && !is_rebuild_due() && model_.extend();
}

void NewtonSolver::keep_coordinates(linalg::IndexSpan indices) {
  point_.coefs = gather_elements(point_.coefs, indices);
  point_.gradient = gather_elements(point_.gradient, indices);
  history_.keep_coordinates(indices);
  model_.keep_coordinates(indices);
  is_model_valid_ = false;
}

bool NewtonSolver::is_rebuild_due() const {
  if (!is_model_valid_) return true;
  if (is_model_current_) return false;
  if (!model_.has_gram()) return true;
  return !loss_.is_quadratic() && extra_step_cost_ >= model_.estimate_rebuild_cost();
}

void NewtonSolver::rebuild_model() {
  model_.rebuild(point_.loss);
  is_model_valid_ = true;
  is_model_current_ = true;
  extra_step_cost_ = 0;
}

void NewtonSolver::prepare_model() {
  if (!is_model_valid_) rebuild_model();
}

double NewtonSolver::estimate_decrease() {
  prepare_model();
  const linalg::Vector& diagonal = model_.diagonal();
  return penalty_.estimate_decrease(point_.coefs, penalty_.take_proximal_step(point_, diagonal),
                                    diagonal);
}

double NewtonSolver::compute_duality_gap(double max_dual_scale) {
  prepare_model();
  return penalty_.compute_duality_gap(point_, model_.diagonal(), max_dual_scale);
}

double NewtonSolver::compute_slope(const linalg::Vector& target) const {
  return dot_difference(point_.gradient, target, point_.coefs) +
         penalty_.compute_change(point_.coefs, target);
}

linalg::Vector NewtonSolver::propose_step(double tolerance, double loss_scale, bool extrapolates) {
  if (extrapolates && !history_.empty()) {
    linalg::Vector target = model_.minimize(history_.extrapolate(point_, penalty_), point_.coefs,
                                            tolerance, loss_scale);
    if (compute_slope(target) < 0) return target;
    history_.clear();
  }
  return model_.minimize(point_, point_.coefs, tolerance, loss_scale);
}

double NewtonSolver::search_line(const linalg::Vector& target, double loss_scale) {
  const double slope = compute_slope(target);
  if (!(slope < 0)) return 0;
  double step_size = 1;
  for (int trial = 0; trial < kMaxLineSearchSteps; ++trial) {
    linalg::Vector coefs = target;
    for (std::size_t j = 0; j < coefs.size() && trial > 0; ++j)
      coefs[j] = std::lerp(point_.coefs[j], target[j], step_size);
    Point next = loss_.evaluate(std::move(coefs));
    double loss_change = next.loss - point_.loss;
    if (std::abs(loss_change) <= kLossRoundoff * loss_scale) {
      loss_change = (dot_difference(point_.gradient, next.coefs, point_.coefs) +
                     dot_difference(next.gradient, next.coefs, point_.coefs)) /
                    2;
    }
    const double change = loss_change + penalty_.compute_change(point_.coefs, next.coefs);
    if (change <= kSufficientDecrease * step_size * slope) {
      history_.add_step(point_, next);
      point_ = std::move(next);
      is_model_current_ = false;
      return step_size;
    }
    // The minimum of the parabola through both values.
    const double ratio = -step_size * slope / (2 * (change - step_size * slope));
    step_size *= ratio > 0.1 ? std::min(ratio, 0.5) : 0.1;
    if (-step_size * slope <= kUnresolvableDecrease * loss_scale) break;
  }
  point_ = loss_.evaluate(point_.coefs);
  return 0;
}

void NewtonSolver::solve(const NewtonTolerances& tolerances, int max_iterations,
                         Certificate& certificate) {
  // Correlated, unpenalized coordinates can be far from their optimum while each is near its own.
  // With an L2 penalty the gap is tight, so the intercepts' correlation with the rest matters too.
  const bool has_unpenalized_columns = penalty_.count_unpenalized() > loss_.output_count();
  const bool needs_decrement = has_unpenalized_columns || penalty_.has_l2();
  const double loss_scale = tolerances.loss_scale;
  for (int step_count = 0;; ++step_count) {
    const double decrease = estimate_decrease();
    const double gap = compute_duality_gap();
    const double objective =
        point_.loss + penalty_.compute_change(linalg::Vector(point_.coefs.size()), point_.coefs);
    if (!loss_.is_quadratic() && objective <= kNegligibleObjective * loss_scale) {
      certificate.duality_gap = std::max(objective, 0.0);
      certificate.converged = true;
      return;
    }
    const bool is_at_rounding_limit = decrease <= kNegligibleDecrease * loss_scale;
    const bool meets_tolerances =
        (gap <= tolerances.gap && decrease <= tolerances.decrease) || is_at_rounding_limit;
    certificate.duality_gap = gap;
    // The gap alone certifies a solution, unless it lacks the decrement of unpenalized columns.
    certificate.converged = meets_tolerances || (gap <= tolerances.gap && !has_unpenalized_columns);
    if (meets_tolerances && (!needs_decrement || is_at_rounding_limit)) return;
    if (!meets_tolerances && certificate.iteration_count >= max_iterations) return;

    if (step_count > 0) extra_step_cost_ += model_.estimate_step_cost();
    if (step_count > 0 && step_count % kMaxStepsPerGram == 0) {
      model_.require_exact_hessian();
      is_model_valid_ = is_model_valid_ && loss_.is_quadratic();
    }
    if (is_rebuild_due()) rebuild_model();
    // The gap is at worst of first order in the distance to the optimum, and the decrease of
    // second.
    const double sufficient_decrease =
        std::min(tolerances.decrease, decrease * std::pow(tolerances.gap / gap, 2)) / 4;
    const double forcing = model_.has_gram() ? kGramForcing : kImplicitForcing;
    const double tolerance =
        meets_tolerances ? (has_unpenalized_columns ? kDecrementForcing : forcing) * decrease
                         : std::max(sufficient_decrease, forcing * decrease);
    // An exact Hessian needs no correction, but the first step follows the path.
    const bool is_exact = is_model_current_ && model_.is_exact();
    const bool extrapolates = !meets_tolerances && (step_count == 0 || !is_exact);
    const linalg::Vector target = propose_step(
        std::max(tolerance, kNegligibleDecrease * loss_scale), loss_scale, extrapolates);
    if (meets_tolerances) {
      const double squared_decrement = std::max(0.0, -compute_slope(target));
      certificate.duality_gap += squared_decrement;
      if (squared_decrement <= 2 * tolerances.decrease) return;
      certificate.converged = certificate.duality_gap <= tolerances.gap;
      if (certificate.iteration_count >= max_iterations) return;
    }

    ++certificate.iteration_count;
    const double step_size = search_line(target, loss_scale);
    if (step_size == 0 && is_model_current_ && (!extrapolates || history_.empty())) {
      certificate.converged = certificate.duality_gap <= tolerances.gap ||
                              decrease <= kUnresolvableDecrease * loss_scale;
      return;
    }
    if (step_size < 1) history_.clear();
    if (step_size < 0.3) is_model_valid_ = false;
  }
}

}  // namespace inshi::linear
